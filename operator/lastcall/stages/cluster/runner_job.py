"""The load runners as a Job, reached through pods/attach."""

import asyncio
from contextlib import AsyncExitStack

import aiohttp

from lastcall.kube.client import Kube
from lastcall.kube.resources import JOBS
from lastcall.load.link import RunnerLink
from lastcall.model.base import KubeObject
from lastcall.model.options import RUN_LABEL, RunnerSettings
from lastcall.objects.fields import dig
from lastcall.objects.pods import mesh_of
from lastcall.stages.cluster import pods
from lastcall.stages.cluster.own_pods import confine, wait_for_pods

CONTAINER = "runner"
HEADERS_DIR = "/var/run/lastcall/headers"
STDIN, STDOUT, STDERR = b"\x00", b"\x01", b"\x02"
FRAME_BYTES = 32_000
SPARE_SECONDS = 120
CLOSE_SECONDS = 1

# What a pod says for itself about its mesh. What its namespace says holds for the runner too.
MESH_KEYS = ("sidecar.istio.io/inject", "istio.io/rev", "istio.io/dataplane-mode", "linkerd.io/inject")
# A proxy that is a native sidecar starts before the runner and ends with it.
NATIVE_SIDECAR = {
    "sidecar.istio.io/nativeSidecar": "true",
    "config.alpha.linkerd.io/proxy-enable-native-sidecar": "true",
}


def runner_job(
    run_id: str, count: int, seconds: float, settings: RunnerSettings, peer: KubeObject
) -> KubeObject:
    """`peer` is a pod of the target, whose mesh the runners join."""
    container: KubeObject = {
        "name": CONTAINER,
        "image": settings.image,
        "command": ["python3", "-m", "lastcall.load"],
        "stdin": True,
        "stdinOnce": True,
    }
    metadata = {
        field: {key: value for key, value in peer["metadata"].get(field, {}).items() if key in MESH_KEYS}
        for field in ("labels", "annotations")
    }
    if mesh_of(peer):
        metadata["annotations"] |= NATIVE_SIDECAR
    spec = {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 2,
        "containers": [container],
        # Never ready, so that a Service which selects its labels sends it nothing.
        "readinessGates": [{"conditionType": "lastcall.dev/never"}],
    }
    if settings.headers_secret:
        spec["volumes"] = [{"name": "headers", "secret": {"secretName": settings.headers_secret}}]
        container["volumeMounts"] = [{"name": "headers", "mountPath": HEADERS_DIR, "readOnly": True}]
    template = {"metadata": metadata, "spec": spec}
    confine(template, settings, run_id)
    return {
        "metadata": {"name": f"lastcall-runner-{run_id}"[:56].rstrip("-."), "labels": {RUN_LABEL: run_id}},
        "spec": {
            "completionMode": "Indexed",
            "completions": count,
            "parallelism": count,
            "backoffLimit": 0,
            # These two remove a Job whose drill was killed.
            "activeDeadlineSeconds": int(seconds) + SPARE_SECONDS,
            "ttlSecondsAfterFinished": 0,
            "template": template,
        },
    }


async def start_runners(
    kube: Kube, namespace: str, job: KubeObject, cleanup: AsyncExitStack
) -> list["AttachLink"]:
    made = await kube.create(JOBS, namespace, job)
    links = []
    for pod in await wait_for_pods(kube, made, job["spec"]["completions"], "the load runner", _is_running):
        socket = await kube.attach(namespace, pod["metadata"]["name"], CONTAINER)
        links.append(link := AttachLink(socket, pod))
        cleanup.push_async_callback(link.close)
    return links


def _is_running(pod: KubeObject) -> bool:
    return bool(dig(pods.statuses(pod), CONTAINER, "state", "running"))


class AttachLink(RunnerLink):
    def __init__(self, socket: aiohttp.ClientWebSocketResponse[bool], pod: KubeObject) -> None:
        self.node: str = pod["spec"]["nodeName"]
        self._socket = socket
        self._pod = pod["metadata"]["name"]
        self._last_words = b""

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
                self._last_words = (self._last_words + data)[-300:]
        return b""

    async def describe_end(self) -> str:
        said = self._last_words.decode(errors="replace").strip()
        return f"the load runner {self._pod} ended, or the connection to it was lost" + (
            f": {said}" if said else ""
        )

    async def close(self) -> None:
        await asyncio.wait([asyncio.create_task(self._socket.close())], timeout=CLOSE_SECONDS)
