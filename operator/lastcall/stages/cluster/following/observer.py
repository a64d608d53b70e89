"""Translate Pod, EndpointSlice and Event objects into a drill's events. Pure."""

from collections.abc import Iterator
from dataclasses import dataclass

from lastcall.drill.recording import events
from lastcall.model.base import KubeObject
from lastcall.model.drill import ContainerTimeline
from lastcall.model.kubelet import AT_DEADLINE_SECONDS
from lastcall.objects.fields.paths import dig
from lastcall.objects.pods import containers_of, serving_container
from lastcall.servers import recognise
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.routes.services import ServicePort


@dataclass
class _Followed:
    """What has been reported of a pod, so that each change is reported once."""

    name: str
    main: str
    port: int | None
    reported: set[object]
    address: str | None = None
    ready: bool = False
    restarts: int = 0
    deleted: float = 0
    deadline: float | None = None
    """As first seen, since the kubelet's last deletion moves it. None while the pod runs."""
    deletion_stamp: float | None = None

    def is_news(self, what: object) -> bool:
        known = what in self.reported
        self.reported.add(what)
        return not known


class Observer:
    """Each method takes an object as a watch gives it, the time to put on its events, and whether it is gone.

    It follows every pod that it is shown, even one that is first seen as it stops.
    """

    def __init__(self, port: ServicePort | None = None) -> None:
        self._port = port
        self._pods: dict[str, _Followed] = {}
        self._slices: dict[str, KubeObject] = {}
        self._routed: dict[str, str] = {}
        """The names of the ready endpoints' pods, by UID."""
        self._event_versions: set[str] = set()

    def follows(self, uid: str) -> bool:
        return uid in self._pods

    def see_pod(self, pod: KubeObject, time: float, gone: bool = False) -> list[events.Event]:
        uid = pod["metadata"]["uid"]
        found: list[events.Event] = [] if uid in self._pods else [self._follow(pod, time)]
        known = self._pods[uid]
        ip = dig(pod, "status", "podIP")
        if known.port and ip and (address := pods.host_port(ip, known.port)) != known.address:
            known.address = address
            found.append(events.PodAddressed(time, uid, address))
        if gone or pods.is_deleted(pod) or not pods.is_live(pod):
            if pods.is_ready(pod) and known.is_news(events.PodReady):
                found.append(events.PodReady(time, uid))
            return [*found, *_stopping(pod, known, time, gone)]
        return [*found, *_running(pod, known, time)]

    def see_event(self, event: KubeObject, time: float, gone: bool = False) -> list[events.Event]:
        uid, version = event["involvedObject"].get("uid"), event["metadata"]["resourceVersion"]
        if gone or event.get("reason") != "FailedPreStopHook" or version in self._event_versions:
            return []
        self._event_versions.add(version)
        container = event["involvedObject"].get("fieldPath", "").rstrip("}").partition("{")[2]
        return [events.HookFailed(time, uid, container)] if uid in self._pods else []

    def see_slice(self, endpoints: KubeObject, time: float, gone: bool = False) -> list[events.Event]:
        self._slices[endpoints["metadata"]["name"]] = {} if gone else endpoints
        ready = list(self._ready_endpoints())
        by_uid = {dig(endpoint, "targetRef", "uid"): endpoint for endpoint, _ in ready}
        found: list[events.Event] = [
            events.EndpointWithdrawn(time, uid)
            if uid in self._pods
            else events.OutsideChange(time, f"{name}, of another workload, left the Service")
            for uid, name in self._routed.items()
            if uid not in by_uid
        ]
        found += [
            events.EndpointAdded(time, uid) for uid in by_uid if uid not in self._routed and uid in self._pods
        ]
        self._routed = {uid: dig(endpoint, "targetRef", "name") for uid, endpoint in by_uid.items()}
        found.append(
            events.EndpointsChanged(time, tuple(each.get("nodeName", "") for each in by_uid.values()))
        )
        if self._port and self._port.headless:
            addresses = tuple(pods.host_port(endpoint["addresses"][0], port) for endpoint, port in ready)
            found.append(events.RoutingChanged(time, self._port.route_name, addresses))
        return found

    def _ready_endpoints(self) -> Iterator[tuple[KubeObject, int]]:
        for each in self._slices.values():
            for port in each.get("ports") or []:
                if not self._port or port.get("name", "") == self._port.port.get("name", ""):
                    for endpoint in each.get("endpoints") or []:
                        if dig(endpoint, "conditions", "ready") is not False:
                            yield endpoint, port["port"]

    def _follow(self, pod: KubeObject, time: float) -> events.PodCreated:
        main, port = serving_container(pod, self._port.target if self._port else None)
        uid, name = pod["metadata"]["uid"], pod["metadata"]["name"]
        self._pods[uid] = _Followed(name, main.name, port, set())
        containers = tuple(
            ContainerTimeline(
                name=each.name,
                serves=bool(self._port) and each.name == main.name,
                sidecar=each.native,
                server=server.name if (server := recognise(each)) else None,
                hook_seconds=each.hook.length,
                hook_outlives_server=each.hook.outlives_server,
            )
            for each in containers_of(pod)
        )
        grace = pod["spec"].get("terminationGracePeriodSeconds")
        # A pod is not ready before its startup probe has passed either.
        probed = bool({"readinessProbe", "startupProbe"} & main.spec.keys())
        return events.PodCreated(time, uid, name, containers, main.name, grace, probed)


def _running(pod: KubeObject, known: _Followed, time: float) -> Iterator[events.Event]:
    uid, statuses, ready = pod["metadata"]["uid"], pods.statuses(pod), pods.is_ready(pod)
    restarts = sum(status["restartCount"] for status in statuses.values())
    if dig(statuses, known.main, "state", "running") and known.is_news(events.PodStarted):
        yield events.PodStarted(time, uid)
    for name, status in statuses.items():
        end = dig(status, "state", "terminated") or dig(status, "lastState", "terminated")
        if end and known.is_news((name, end.get("containerID"))):
            yield events.ContainerCrashed(time, uid, name, end["exitCode"], end.get("reason") == "OOMKilled")
    if ready and known.is_news(events.PodReady):
        yield events.PodReady(time, uid)
    if known.ready and restarts > known.restarts:
        yield events.OutsideChange(time, f"a container of {known.name} restarted")
    elif known.ready and not ready:
        yield events.OutsideChange(time, f"{known.name} became unready")
    known.ready, known.restarts = ready, restarts


def _stopping(pod: KubeObject, known: _Followed, time: float, gone: bool) -> Iterator[events.Event]:
    uid = pod["metadata"]["uid"]
    if known.deadline is None:
        known.deadline, known.deleted = pods.deadline(pod), time
        grace = pod["metadata"].get("deletionGracePeriodSeconds")
        known.deletion_stamp = pods.deletion_time(pod) if grace else None
        yield events.PodDeleted(time, uid, grace, pods.forced_by(pod))
    finished = pods.finish_times(pod)
    for name, end in pods.container_ends(pod).items():
        if known.is_news(name):
            # The kubelet reports all containers when the last has ended. Its times, in whole seconds, show
            # how much sooner this one ended at the least.
            sooner = max(0, max(finished.values()) - finished[name] - 1) if finished[name] else 0
            at_deadline = finished[name] >= known.deadline - AT_DEADLINE_SECONDS
            exited = max(time - sooner, known.deleted)
            after = finished[name] - known.deletion_stamp if finished[name] and known.deletion_stamp else None
            yield events.ContainerExited(
                exited, uid, name, end["exitCode"], at_deadline, end.get("reason") == "OOMKilled", after
            )
    # A pod that ended without being deleted stays listed.
    if (gone or not pods.is_deleted(pod)) and known.is_news(events.PodGone):
        yield events.PodGone(time, uid)
