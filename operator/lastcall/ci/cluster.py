"""The cluster and namespace of a CI run. What the run creates, it deletes."""

import os
import secrets
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from lastcall.ci.kind import Kind
from lastcall.ci.programs import Finished, run_program
from lastcall.kube.client import ApiError, Kube, connect
from lastcall.kube.resources import NAMESPACES, QUOTAS, WORKLOADS
from lastcall.kube.waiting import wait_for
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.stages.cluster.following.workload import unsteadiness


def unique_name() -> str:
    return f"lastcall-ci-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Cluster:
    kube: Kube
    namespace: str
    environment: dict[str, str]
    """For the programs that reach it. A kind cluster has a KUBECONFIG of its own."""

    @property
    def flags(self) -> list[str]:
        return [f"--context={self.kube.context}", f"--namespace={self.namespace}"]

    async def apply(self, manifests: bytes) -> list[KubeObject]:
        """The objects as the API server stored them."""
        applied = await self._kubectl("apply", "--filename=-", "--output=json", stdin=manifests)
        if applied.exit_code:
            raise InputError("kubectl refused the manifests; its message is in the log")
        found: KubeObject = orjson.loads(applied.stdout)
        return found["items"] if found["kind"] == "List" else [found]

    async def wait_until_ready(self, workload: KubeObject, timeout: float) -> None:
        kind, name = workload["kind"], workload["metadata"]["name"]
        latest = await wait_for(
            self.kube, WORKLOADS[kind], self.namespace, name, lambda now: not unsteadiness(now), timeout
        )
        if problem := unsteadiness(latest):
            listed = await self._kubectl("get", "pods,events")
            print(listed.stdout.decode(errors="replace"), file=sys.stderr)
            raise EnvironmentFailedError(f"{kind.lower()}/{name} did not become ready: it {problem}")

    async def may_have_quota(self) -> bool:
        with suppress(ApiError):
            return bool(await self.kube.items(QUOTAS, self.namespace))
        return True

    async def _kubectl(self, *arguments: str, stdin: bytes = b"") -> Finished:
        return await run_program(["kubectl", *self.flags, *arguments], self.environment, stdin=stdin)


@asynccontextmanager
async def open_cluster(
    context: str | None, namespace: str, kind_config: str | None, images: Sequence[str]
) -> AsyncIterator[Cluster]:
    """The given context, or else a new kind cluster, with the images loaded and the namespace there."""
    async with AsyncExitStack() as cleanup:
        environment, kubeconfig = dict(os.environ), None
        name = context.removeprefix("kind-") if context else unique_name()
        kind = Kind(name, environment)
        if not context:
            folder = cleanup.enter_context(TemporaryDirectory(prefix="lastcall-"))
            kubeconfig = environment["KUBECONFIG"] = str(Path(folder, "kubeconfig"))
            await kind.require_engine()
            cleanup.push_async_callback(kind.delete, kubeconfig)
            await kind.create(kubeconfig, kind_config)
        # One at a time: older releases of kind load the first and ignore the rest.
        for image in images:
            await kind.load(image)
        kube = await cleanup.enter_async_context(connect(kubeconfig, context or f"kind-{name}"))
        if await _create_namespace(kube, namespace) and context:
            cleanup.push_async_callback(kube.delete, NAMESPACES, None, namespace)
        yield Cluster(kube, namespace, environment)


async def _create_namespace(kube: Kube, name: str) -> bool:
    """False if it was there already."""
    try:
        await kube.get(NAMESPACES, None, name)
    except ApiError as error:
        if error.status != 404:
            raise
        await kube.create(NAMESPACES, None, {"metadata": {"name": name}})
        return True
    return False
