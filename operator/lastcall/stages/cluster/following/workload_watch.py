"""Watch a workload, its pods, their endpoints and their failed hooks, and emit what happens to them."""

import asyncio
from collections.abc import Callable

from lastcall.drill.recording.events import WatchResumed
from lastcall.drill.recording.pod_state import PodState
from lastcall.drill.recording.reducer import LONGEST_STALL
from lastcall.drill.running.state import DrillState
from lastcall.kube.client import Kube
from lastcall.kube.informer import Informer
from lastcall.kube.resources import ENDPOINT_SLICES, EVENTS, PODS, WORKLOADS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.objects.inventory.references import Key
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.observer import Observer
from lastcall.stages.cluster.following.workload import owns, pod_selector
from lastcall.stages.cluster.routes.services import ServicePort

type Handler = Callable[[KubeObject, bool], None]
"""Takes an object, and whether it is gone."""


class WorkloadWatch:
    def __init__(self, kube: Kube, state: DrillState, workload: KubeObject, port: ServicePort | None) -> None:
        self.workload = workload
        self.objects: dict[str, KubeObject] = {}
        """The pods that exist, by UID."""
        self._kube = kube
        self._state = state
        self._port = port
        self._observer = Observer(port)
        self._pod_handlers: list[Handler] = []

    async def start(self) -> None:
        name = self.workload["metadata"]["name"]
        await self._watch(PODS, self._see_pod, labelSelector=pod_selector(self.workload))
        watches = [
            self._watch(
                WORKLOADS[self.workload["kind"]], self._see_workload, fieldSelector=f"metadata.name={name}"
            ),
            self._watch(EVENTS, self._see_event, fieldSelector="reason=FailedPreStopHook"),
        ]
        if self._port:
            selector = f"kubernetes.io/service-name={self._port.name}"
            watches.append(self._watch(ENDPOINT_SLICES, self._see_slice, labelSelector=selector))
        await asyncio.gather(*watches)

    def show_pods(self, see: Handler) -> None:
        """Show it the pods as they are, and each change from now on."""
        self._pod_handlers.append(see)
        for pod in self.objects.values():
            see(pod, False)

    def stopping(self) -> list[PodState]:
        return [pod for pod in self._state.seen.pods.values() if pod.stopping]

    def running(self) -> list[PodState]:
        return [pod for pod in self._state.seen.pods.values() if pod.deleted is None]

    async def _watch(self, resource: Resource, see: Handler, **query: str) -> None:
        latest: dict[Key, KubeObject] = {}

        def on_change(key: Key, found: KubeObject | None) -> None:
            if found:
                latest[key] = found
            see(found or latest.pop(key), found is None)

        def on_gap(seconds: float) -> None:
            self._state.emit(WatchResumed(self._state.now(), seconds))

        namespace = self.workload["metadata"]["namespace"]
        informer = Informer(self._kube, resource, namespace, on_change, lambda _: None, on_gap, **query)
        await informer.list()
        self._state.spawn(informer.run(longest_gap=LONGEST_STALL))

    def _see_workload(self, workload: KubeObject, gone: bool) -> None:
        if gone or "deletionTimestamp" in workload["metadata"]:
            raise EnvironmentFailedError(f"someone deleted the {workload['kind']}")
        self.workload = workload

    def _see_pod(self, pod: KubeObject, gone: bool) -> None:
        uid = pod["metadata"]["uid"]
        if not self._observer.follows(uid) and (
            gone or not pods.is_live(pod) or pods.is_stuck(pod) or not owns(self.workload, pod)
        ):
            return
        self.objects[uid] = pod
        self._state.emit(*self._observer.see_pod(pod, self._state.now(), gone))
        for see in self._pod_handlers:
            see(pod, gone)
        if gone:
            del self.objects[uid]

    def _see_event(self, event: KubeObject, gone: bool) -> None:
        self._state.emit(*self._observer.see_event(event, self._state.now(), gone))

    def _see_slice(self, endpoints: KubeObject, gone: bool) -> None:
        self._state.emit(*self._observer.see_slice(endpoints, self._state.now(), gone))
