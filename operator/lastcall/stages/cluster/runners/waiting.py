"""Runners that wait in a namespace, so that load can begin in the instant in which a deploy does."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial

from lastcall.audit.evidence import digest
from lastcall.drill.running.shared_runner import SharedRunner
from lastcall.drill.stage import Plan
from lastcall.kube.client import Kube
from lastcall.kube.resources import JOBS
from lastcall.load.runner import shared
from lastcall.load.runner.link import RunnerLink
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError, LastcallError
from lastcall.model.options import DrillOptions, RunnerSettings
from lastcall.objects.inventory.references import Key, key_of
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.runners.job import STAY_ON_NODE, check_runners, runner_job, start_runners
from lastcall.stages.cluster.runners.own_pods import NamespaceRules
from lastcall.stages.cluster.runners.quota import PodDemand

type Started = asyncio.Future[SharedRunner | LastcallError]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WaitingRunner:
    run_id: str
    started: Started
    life: asyncio.Task[None]
    """Cancel it to remove the runner."""


class WaitingRunners:
    """Workloads of a namespace share one, unless they need another mesh, header Secret or node."""

    def __init__(
        self,
        kube: Kube,
        run_prefix: str,
        priority_class: str | None,
        rollouts_need: Callable[[str], Awaitable[list[PodDemand]]],
        on_lost: Callable[[str], None],
    ) -> None:
        """Both functions take a namespace. The first gives the pods for which its quotas must keep room."""
        self._kube, self._run_prefix, self._priority_class = kube, run_prefix, priority_class
        self._rollouts_need, self._on_lost = rollouts_need, on_lost
        self._runners: dict[tuple[str, str], WaitingRunner] = {}
        self._users: dict[Key, tuple[str, str]] = {}
        self._lives: set[asyncio.Task[None]] = set()

    def run_ids(self, namespace: str | None = None) -> list[str]:
        return [each.run_id for (home, _), each in self._runners.items() if namespace in (None, home)]

    async def find(
        self, workload: Key, settings: RunnerSettings, peer: KubeObject, same_node: KubeObject | None
    ) -> SharedRunner:
        """The runner that suits the workload of the pod `peer`. It is started if there is none."""
        namespace = workload.namespace
        rules = await NamespaceRules.read(self._kube, namespace)

        def job(run_id: str) -> KubeObject:
            return self._as_waiting(runner_job(run_id, 1, 0, settings, peer, rules, same_node))

        async def start(run_id: str, cleanup: AsyncExitStack) -> RunnerLink:
            beside = await self._rollouts_need(namespace) if rules.quotas else []
            await check_runners(self._kube, namespace, made := job(run_id), rules, peer, beside)
            cleanup.push_async_callback(self._kube.delete, JOBS, namespace, made["metadata"]["name"])
            return (await start_runners(self._kube, namespace, made, settings, cleanup))[1][0]

        key = (namespace, digest(job("")))
        if self._users.get(workload) != key:
            self.release(workload)
            self._users[workload] = key
        if key not in self._runners:
            run_id = f"{self._run_prefix}waiting-{secrets.token_hex(3)}"
            started: Started = asyncio.Future()
            # Eagerly, since a task that is cancelled before its first step would not clean up.
            life = asyncio.create_task(self._live(key, partial(start, run_id), started), eager_start=True)
            self._runners[key] = WaitingRunner(run_id, started, life)
            self._lives.add(life)
            life.add_done_callback(self._lives.discard)
        found = await asyncio.shield(self._runners[key].started)
        if isinstance(found, LastcallError):
            raise found
        return found

    def remove(self, namespace: str) -> None:
        for (home, _), each in self._runners.items():
            if home == namespace:
                each.life.cancel()

    def release(self, workload: Key) -> None:
        """The workload needs no runner any more. Its runner is removed unless another has asked for it."""
        key = self._users.pop(workload, None)
        if key in self._runners and key not in self._users.values():
            self._runners[key].life.cancel()

    async def close(self) -> None:
        for each in self._runners.values():
            each.life.cancel()
        await asyncio.gather(*self._lives, return_exceptions=True)

    def _as_waiting(self, job: KubeObject) -> KubeObject:
        """It has no deadline, keeps no node from being removed, and gives way to any other pod."""
        del job["spec"]["activeDeadlineSeconds"]
        template = job["spec"]["template"]
        for name in STAY_ON_NODE:
            del template["metadata"]["annotations"][name]
        # Its emptyDir alone would make the Cluster Autoscaler keep the node.
        template["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "true"
        template["spec"]["containers"][0]["command"].append(shared.ARGUMENT)
        if self._priority_class:
            template["spec"]["priorityClassName"] = self._priority_class
        return job

    async def _live(
        self, key: tuple[str, str], start: Callable[[AsyncExitStack], Awaitable[RunnerLink]], started: Started
    ) -> None:
        cleanup = AsyncExitStack()
        problem: LastcallError = EnvironmentFailedError("the waiting runner was removed")
        try:
            runner = SharedRunner(await start(cleanup))
            await runner.run(lambda: started.set_result(runner))
        except LastcallError as error:
            problem = error
        finally:
            del self._runners[key]
            if started.done():
                log.info("in namespace %s, %s", key[0], problem)
                self._on_lost(key[0])
            else:
                started.set_result(problem)
            # If the role was taken away, the runner ends with its stdin, and its Job with it.
            with suppress(EnvironmentFailedError):
                await cleanup.aclose()


class WaitingLoad:
    """A load source: a session on a waiting runner."""

    needs: Sequence[rights.Right] = rights.TO_RUN_RUNNERS

    def __init__(self, runners: WaitingRunners, settings: RunnerSettings) -> None:
        self._runners, self._settings = runners, settings
        self.runner: SharedRunner | None = None

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions, plan: Plan) -> None:
        """Unlike other sources, it starts the runner here, where there is time for that."""
        same_node = workload["spec"]["selector"] if plan.node_local else None
        self.runner = await self._runners.find(key_of(workload), self._settings, pod, same_node)

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]:
        assert self.runner
        link = self.runner.open()
        cleanup.push_async_callback(link.close)
        return [link]
