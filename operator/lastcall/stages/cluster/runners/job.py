"""The load runners as a Job, reached through pods/attach."""

import asyncio
from contextlib import AsyncExitStack, aclosing

import aiohttp

from lastcall.kube.client import Kube
from lastcall.kube.resources import JOBS
from lastcall.load.runner.bundle import launch_command, launch_input
from lastcall.load.runner.link import RunnerLink
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import RUN_LABEL, RunnerSettings
from lastcall.objects.fields.paths import dig
from lastcall.objects.pods import containers_of, mesh_of
from lastcall.objects.routing.mesh import MESH_BY_ROLE
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.runners.own_pods import (
    NODE_SECONDS,
    START_SECONDS,
    NamespaceRules,
    confine,
    pods_as_they_start,
)
from lastcall.stages.cluster.runners.quota import PodDemand, require_room

CONTAINER = "runner"
HEADERS_DIR = "/var/run/lastcall/headers"
STDIN, STDOUT, STDERR = b"\x00", b"\x01", b"\x02"
FRAME_BYTES = 32_000
CLOSE_SECONDS = 1
NODE_LABEL = "kubernetes.io/hostname"

# Copied from the workload's pod, so that the runner joins the same mesh.
MESH_KEYS = ("sidecar.istio.io/inject", "istio.io/rev", "istio.io/dataplane-mode", "linkerd.io/inject")
# A proxy that is a native sidecar starts before the runner and ends with it.
NATIVE_SIDECAR = {
    "sidecar.istio.io/nativeSidecar": "true",
    "config.alpha.linkerd.io/proxy-enable-native-sidecar": "true",
}
# An autoscaler that packs nodes would evict the runner in the middle of a drill.
STAY_ON_NODE = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}


def runner_job(
    run_id: str,
    count: int,
    seconds: float,
    settings: RunnerSettings,
    peer: KubeObject,
    rules: NamespaceRules,
    same_node: KubeObject | None = None,
) -> KubeObject:
    """The runners join the mesh of `peer`. They run on the nodes of the pods that `same_node` selects."""
    name = f"lastcall-runner-{run_id}"[:56].rstrip("-.")
    container: KubeObject = {
        "name": CONTAINER,
        "command": launch_command(stock_image=not settings.image),
        # When lastcall goes, stdin closes, the runner ends, and the Job is deleted with all that it owns.
        "stdin": True,
        "stdinOnce": True,
    }
    metadata = {
        field: {key: value for key, value in peer["metadata"].get(field, {}).items() if key in MESH_KEYS}
        for field in ("labels", "annotations")
    }
    metadata["annotations"] |= STAY_ON_NODE
    if mesh_of(peer):
        metadata["annotations"] |= NATIVE_SIDECAR
    spec = {
        "restartPolicy": "Never",
        # Never 0: that is a forced deletion, and one of a pod that is starting can crash kubelet 1.34.
        "terminationGracePeriodSeconds": 2,
        "containers": [container],
        "affinity": _affinity(name, same_node),
        # Never ready, so that a Service which selects its labels sends it nothing.
        "readinessGates": [{"conditionType": "lastcall.dev/never"}],
    }
    if settings.headers_secret:
        spec["volumes"] = [{"name": "headers", "secret": {"secretName": settings.headers_secret}}]
        container["volumeMounts"] = [{"name": "headers", "mountPath": HEADERS_DIR, "readOnly": True}]
    template = {"metadata": metadata, "spec": spec}
    confine(template, settings, run_id, rules)
    return {
        "metadata": {"name": name, "labels": settings.labels | {RUN_LABEL: run_id}},
        "spec": {
            "completionMode": "Indexed",
            "completions": count,
            "parallelism": count,
            "backoffLimit": 0,
            # For a runner whose stdin never closes, as when the laptop goes to sleep.
            "activeDeadlineSeconds": NODE_SECONDS + START_SECONDS + int(seconds),
            "ttlSecondsAfterFinished": 0,
            "template": template,
        },
    }


def _affinity(job: str, same_node: KubeObject | None) -> KubeObject:
    """Spread the runners, since each node's kube-proxy has a lag of its own."""
    apart = {"topologyKey": NODE_LABEL, "labelSelector": {"matchLabels": {"job-name": job}}}
    preferred = [{"weight": 100, "podAffinityTerm": apart}]
    affinity: KubeObject = {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    if same_node:
        required = [{"topologyKey": NODE_LABEL, "labelSelector": same_node}]
        affinity["podAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": required}
    return affinity


async def check_runners(
    kube: Kube,
    namespace: str,
    job: KubeObject,
    rules: NamespaceRules,
    peer: KubeObject,
    beside: list[PodDemand],
) -> PodDemand:
    """Fail before anything is made, if the Job would be refused or leave no room for the pods `beside` it."""
    spec = job["spec"]["template"]["spec"]
    # The runner will be given a mesh proxy like the peer's.
    names = {each.name for each in containers_of(peer) if each.role in MESH_BY_ROLE}
    containers = [*peer["spec"]["containers"], *peer["spec"].get("initContainers", [])]
    proxies = [each for each in containers if each["name"] in names]
    pod = {"spec": spec | {"containers": spec["containers"] + proxies}}
    runners = PodDemand("the load runner", pod, job["spec"]["completions"])
    require_room(rules.quotas, [runners, *beside], ", or send the load from this machine with --url")
    await kube.create(JOBS, namespace, job, dryRun="All")
    return runners


async def start_runners(
    kube: Kube, namespace: str, job: KubeObject, settings: RunnerSettings, cleanup: AsyncExitStack
) -> tuple[KubeObject, list[AttachLink]]:
    """The owner reference that names the Job, and a link to each runner."""
    made = await kube.create(JOBS, namespace, job)
    links, code = [], launch_input(stock_image=not settings.image)
    # Each is attached to at once, since a runner that hears nothing soon ends.
    starting = pods_as_they_start(kube, made, job["spec"]["completions"], "the load runner", _is_running)
    async with aclosing(starting):
        async for pod in starting:
            socket = await kube.attach(namespace, pod["metadata"]["name"], CONTAINER)
            links.append(link := AttachLink(socket, pod))
            cleanup.push_async_callback(link.close)
            await link.send_bytes(code)
    return JOBS.type_fields | {key: made["metadata"][key] for key in ("name", "uid")}, links


def _is_running(pod: KubeObject) -> bool:
    return bool(dig(pods.statuses(pod), CONTAINER, "state", "running"))


class AttachLink(RunnerLink):
    def __init__(self, socket: aiohttp.ClientWebSocketResponse[bool], pod: KubeObject) -> None:
        self.node: str = pod["spec"]["nodeName"]
        self._socket = socket
        self._pod = pod["metadata"]["name"]
        self._stderr_tail = b""

    async def write(self, data: bytes) -> None:
        for start in range(0, len(data), FRAME_BYTES):
            await self._socket.send_bytes(STDIN + data[start : start + FRAME_BYTES])

    async def read(self) -> bytes:
        async for frame in self._socket:
            if frame.type is not aiohttp.WSMsgType.BINARY:
                break
            channel, data = frame.data[:1], bytes(frame.data[1:])
            if channel == STDOUT and data:
                return data
            if channel == STDERR:
                self._stderr_tail = (self._stderr_tail + data)[-300:]
        return b""

    async def end_error(self) -> EnvironmentFailedError:
        return EnvironmentFailedError(
            f"the load runner {self._pod} ended, or the connection to it was lost",
            output=self._stderr_tail.decode(errors="replace").strip(),
        )

    async def close(self) -> None:
        await asyncio.wait([asyncio.create_task(self._socket.close())], timeout=CLOSE_SECONDS)
