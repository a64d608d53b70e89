"""Turn the API server's watches into the scene's timelines."""

import asyncio
from collections.abc import Callable
from math import inf

from lastcall.drill.scene import Pod, Scene
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import ENDPOINT_SLICES, EVENTS, PODS, WORKLOADS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.objects.fields import dig
from lastcall.objects.hooks import hook_seconds
from lastcall.stages.cluster import pods
from lastcall.stages.cluster.services import ServicePort
from lastcall.stages.cluster.workload import owns, pod_selector

Handler = Callable[[KubeObject, bool], None]
"""Takes an object, and whether it is gone."""

KILLED = 137
# The kubelet counts in whole seconds.
ROUNDING_SECONDS = 1.5


class Observer:
    def __init__(
        self, kube: Kube, scene: Scene, workload: KubeObject, port: ServicePort | None, notes: list[str]
    ) -> None:
        self.workload = workload
        self.objects: dict[str, KubeObject] = {}
        """The pods that exist, by UID."""
        self.timelines: dict[str, Pod] = {}
        self.addresses: list[str] = []
        """The Service port's ready endpoints."""
        self.is_ours: Callable[[KubeObject], bool] = lambda _: False
        """Whether the drill caused this pod's deletion."""
        self.client_nodes: set[str] = set()
        """Where the runners are, if the Service routes to pods on the same node only."""
        self._kube = kube
        self._scene = scene
        self._port = port
        self._notes = notes
        self._target_port = port.target if port else None
        self._slices: dict[str, KubeObject] = {}
        self._routed: dict[str, str] = {}
        self._deadlines: dict[str, float] = {}
        """As first seen: the kubelet's last deletion moves it."""
        self._seen_events: set[str] = set()

    async def start(self) -> None:
        name = self.workload["metadata"]["name"]
        await self._watch(PODS, self._see_pod, labelSelector=pod_selector(self.workload))
        watches = [
            self._watch(
                WORKLOADS[self.workload["kind"]], self._see_workload, fieldSelector=f"metadata.name={name}"
            ),
            self._watch(EVENTS, self._see_hook_failure, fieldSelector="reason=FailedPreStopHook"),
        ]
        if self._port:
            selector = f"kubernetes.io/service-name={self._port.name}"
            watches.append(self._watch(ENDPOINT_SLICES, self._see_slice, labelSelector=selector))
        await asyncio.gather(*watches)

    def stopping(self) -> list[Pod]:
        return [pod for pod in self.timelines.values() if pod.deleted is not None and pod.gone is None]

    def running(self) -> dict[str, Pod]:
        return {uid: pod for uid, pod in self.timelines.items() if pod.deleted is None}

    async def _watch(self, resource: Resource, see: Handler, **query: str) -> None:
        self._scene.spawn(self._follow(resource, see, await self._list(resource, see, query), query))

    async def _list(self, resource: Resource, see: Handler, query: dict[str, str]) -> str:
        version = ""
        async for page in self._kube.pages(resource, self.workload["metadata"]["namespace"], **query):
            version = page["metadata"]["resourceVersion"]
            for item in page["items"]:
                see(item, False)
        return version

    async def _follow(self, resource: Resource, see: Handler, version: str, query: dict[str, str]) -> None:
        """A watch that broke is not taken up again: what it then told would come with wrong times."""
        namespace = self.workload["metadata"]["namespace"]
        try:
            while True:
                async for change, item in self._kube.watch(resource, namespace, version, **query):
                    version = item["metadata"]["resourceVersion"]
                    if change != "BOOKMARK":
                        see(item, change == "DELETED")
                if resource == EVENTS:
                    # Their watch gets no bookmarks, so its version would lapse within minutes.
                    version = await self._list(resource, see, query)
        except ApiError as error:
            raise EnvironmentFailedError(f"the watch on {resource.plural} was lost: {error}") from error

    def _see_workload(self, workload: KubeObject, gone: bool) -> None:
        if gone or "deletionTimestamp" in workload["metadata"]:
            raise EnvironmentFailedError(f"someone deleted the {workload['kind']}")
        self.workload = workload

    def _see_hook_failure(self, event: KubeObject, gone: bool) -> None:
        uid, version = event["involvedObject"].get("uid"), event["metadata"]["resourceVersion"]
        known = version in self._seen_events
        self._seen_events.add(version)
        pod = self.timelines.get(uid)
        # A container that a liveness probe stopped earlier has run its hook too.
        if not pod or gone or known or pod.foreign or not self._scene.record.disrupted_at:
            return
        # The message is left out: older kubelets quote the command, which may hold a secret.
        kind, _, name = event["involvedObject"].get("fieldPath", "").rstrip("}").partition("{")
        if kind == "spec.initContainers":
            self._notes.append(f"The preStop hook of the native sidecar {name} failed.")
        elif not pod.hook_failure:
            pod.hook_failure = f"FailedPreStopHook in container {name}" if name else "FailedPreStopHook"
            pod.hook_overran = self._is_overdue(pod, 0)

    def _is_overdue(self, pod: Pod, margin: float) -> bool:
        """Whether its grace period can have ended. The kubelet may have heard of the deletion before us."""
        deadline = (pod.deleted or inf) + (pod.grace_seconds or 0)
        return self._scene.now() >= deadline - self._scene.record.slack - margin

    def _see_pod(self, found: KubeObject, gone: bool) -> None:
        scene, uid = self._scene, found["metadata"]["uid"]
        if uid not in self.timelines:
            if gone or not pods.is_live(found) or pods.is_stuck(found) or not owns(self.workload, found):
                return
            self.timelines[uid] = scene.add(self._new_pod(found))
        pod, before = self.timelines[uid], self.objects.get(uid)
        self.objects[uid] = found
        container, number = pods.serving_container(found, self._target_port)
        if number and (ip := dig(found, "status", "podIP")):
            pod.address = pods.host_port(ip, number)
        if gone or pods.is_deleted(found) or not pods.is_live(found):
            self._see_stop(
                pod, found, container["name"], gone or not (pods.is_live(found) or pods.is_deleted(found))
            )
        else:
            self._see_life(pod, found, before, container["name"])
        if gone:
            del self.objects[uid]

    def _new_pod(self, found: KubeObject) -> Pod:
        container, _ = pods.serving_container(found, self._target_port)
        return Pod(
            name=found["metadata"]["name"],
            new=True,
            hook_seconds=hook_seconds(container),
            readiness_probed="readinessProbe" in container,
            grace_seconds=found["spec"].get("terminationGracePeriodSeconds"),
        )

    def _see_life(self, pod: Pod, found: KubeObject, before: KubeObject | None, container: str) -> None:
        self._scene.mark(pod, "created")
        if dig(pods.statuses(found), container, "state", "running"):
            self._scene.mark(pod, "started")
        if pods.is_ready(found):
            self._scene.mark(pod, "ready")
        if before and pods.is_ready(before) and _restarts(found) > _restarts(before):
            self._scene.churn(f"a container of {pod.name} restarted")
        elif before and pods.is_ready(before) and not pods.is_ready(found):
            self._scene.churn(f"{pod.name} ceased to be ready")

    def _see_stop(self, pod: Pod, found: KubeObject, container: str, gone: bool) -> None:
        scene = self._scene
        if pod.deleted is None:
            if not (pods.is_deleted(found) and self.is_ours(found)):
                pod.foreign = True
                scene.churn(f"{pod.name} was stopped by something else")
            pod.grace_seconds = found["metadata"].get("deletionGracePeriodSeconds", pod.grace_seconds)
            self._deadlines[found["metadata"]["uid"]] = pods.deadline(found)
        scene.mark(pod, "deleted")
        ends = {name: dig(status, "state", "terminated") for name, status in pods.statuses(found).items()}
        # For a container that it cannot find, the kubelet makes up the code 137.
        known = {
            name: end for name, end in ends.items() if end and end.get("reason") != "ContainerStatusUnknown"
        }
        if not pod.foreign:
            self._see_kills(pod, found, container, known)
        if container in known:
            pod.exit_code = known[container]["exitCode"]
            scene.mark(pod, "exited")
        if gone:
            scene.mark(pod, "gone")

    def _see_kills(self, pod: Pod, found: KubeObject, serving: str, ends: dict[str, KubeObject]) -> None:
        deadline = self._deadlines[found["metadata"]["uid"]] - ROUNDING_SECONDS
        killed = {
            name
            for name, end in ends.items()
            if end["exitCode"] == KILLED and end.get("reason") != "OOMKilled"
            # The objects' own times hold however late the watch is, and ours whatever the node's clock says.
            if pods.unix_time(end.get("finishedAt"), 0) >= deadline or self._is_overdue(pod, ROUNDING_SECONDS)
        }
        # They are signalled only once the others have ended, so their end cuts no request.
        sidecars = killed & {each["name"] for each in pods.native_sidecars(found)} - {serving}
        for name in sorted(sidecars):
            self._notes.append(f"The native sidecar {name} was killed at the deadline.")
        if killed := killed - sidecars:
            pod.killed = True
            pod.killed_beside = None if serving in killed else min(killed)

    def _see_slice(self, found: KubeObject, gone: bool) -> None:
        assert self._port
        self._slices[found["metadata"]["name"]] = {} if gone else found
        ready = [
            (endpoint, port["port"])
            for each in self._slices.values()
            for port in each.get("ports") or []
            if port.get("name", "") == self._port.port.get("name", "")
            for endpoint in each.get("endpoints") or []
            if endpoint["conditions"].get("ready", True)
        ]
        routed = {dig(each, "targetRef", "uid"): dig(each, "targetRef", "name") for each, _ in ready}
        for uid in self._routed.keys() - routed.keys():
            if uid in self.timelines:
                self._scene.mark(self.timelines[uid], "endpoint_withdrawn")
            else:
                self._scene.churn(f"{self._routed[uid]}, of another workload, left the Service")
        for uid in routed.keys() & self.timelines.keys():
            self.timelines[uid].endpoint_withdrawn = None
        self._routed = routed
        nodes = [endpoint.get("nodeName") for endpoint, _ in ready]
        self._scene.count_endpoints(min(map(nodes.count, self.client_nodes), default=len(routed)))
        self.addresses = [pods.host_port(endpoint["addresses"][0], port) for endpoint, port in ready]
        if self._port.headless:
            self._scene.on_addresses(self.addresses)


def _restarts(pod: KubeObject) -> int:
    return sum(status["restartCount"] for status in pods.statuses(pod).values())
