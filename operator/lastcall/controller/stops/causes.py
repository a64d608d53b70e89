"""What went wrong in one real stop: its objects go through the drill's own observer, reducer and causes."""

from lastcall.audit.dependencies import callers, tiers
from lastcall.audit.evidence import digest
from lastcall.controller.stops.follower import GRACEFUL_DISRUPTIONS, Stop
from lastcall.drill.cause import serving_container as main_container
from lastcall.drill.recording import events
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.reducer import Reducer
from lastcall.drill.verdict import find_causes
from lastcall.model.base import KubeObject
from lastcall.model.checks import CauseName
from lastcall.model.drill import Cause
from lastcall.objects.drill_annotations import holds_no_jobs
from lastcall.objects.fields.paths import dig
from lastcall.objects.pods import serving_container
from lastcall.objects.routing.mesh import MESH_BY_ROLE
from lastcall.objects.routing_lag import routing_lag
from lastcall.objects.workload import Workload
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.observer import Observer
from lastcall.stages.cluster.routes.services import ServicePort, ports_in_front, ways_in

ENDED_TOO_SOON = (CauseName.CLOSED_WHILE_ROUTED, CauseName.CONTAINER_STOPPED_FIRST)
LONGEST_REPORT_DELAY = 4
"""If a pod's own times put its end this much before we heard of it, its node's clock may be off."""


def causes_of(stop: Stop, workload: Workload) -> list[Cause] | None:
    """None where the stop says nothing of the workload."""
    if not _can_be_judged(stop):
        return None
    found: dict[tuple[str, str | None], Cause] = {}
    for port in _serving_ports(stop.first, workload) or [None]:
        record = _replay(stop, workload, port)
        (pod,) = record.pods
        main = main_container(pod)
        pod.containers = [
            each
            for each in pod.containers
            if each is main or each.killed or each.hook_failure or _may_be_needed(each.name, workload)
        ]
        for cause in find_causes(record):
            found.setdefault((cause.cause, cause.container), cause)
    # Without the pod's own times, an early end may have been missed.
    return list(found.values()) if found or _lifetime(stop) is not None else None


def idle_spec(stop: Stop, workload: Workload) -> str | None:
    """For a worker, which may be idle as it stops: a digest of all that decides how its pod stops."""
    if _serving_ports(stop.first, workload) or holds_no_jobs(workload.entry.obj):
        return None
    spec = stop.first["spec"]
    fields = ("image", "command", "args", "env", "envFrom", "lifecycle")
    containers = [[each.get(name) for name in fields] for each in spec["containers"]]
    return digest(spec.get("terminationGracePeriodSeconds"), containers)


def hook_may_have_failed(stop: Stop, causes: list[Cause]) -> bool:
    """Whether a container ended too soon despite a hook that can fail, and no Event says that it did."""
    early = {each.container for each in causes if each.cause in ENDED_TOO_SOON}
    containers = (each for each in stop.first["spec"]["containers"] if each["name"] in early)
    hooks = (dig(each, "lifecycle", "preStop") for each in containers)
    return not stop.hook_failures and any(hook and "sleep" not in hook for hook in hooks)


def _can_be_judged(stop: Stop) -> bool:
    """Not after a lost node, a forced deletion, an OOM kill or a gap, nor if the pod was not ready."""
    ends, grace = pods.container_ends(stop.last), stop.first["spec"].get("terminationGracePeriodSeconds", 0)
    return (
        stop.watched
        and pods.is_ready(stop.first)
        and stop.first["metadata"].get("deletionGracePeriodSeconds", 0) >= grace
        and all(pods.forced_by(pod) in (None, *GRACEFUL_DISRUPTIONS) for pod in (stop.first, stop.last))
        and all(container["name"] in ends for container in stop.first["spec"]["containers"])
        and all(end.get("reason") != "OOMKilled" for end in ends.values())
    )


def _serving_ports(pod: KubeObject, workload: Workload) -> list[ServicePort | None]:
    """One port for each container that takes requests."""
    services = [route.service.obj for route in workload.routes]
    ports = (
        [port for port in ways_in(ports_in_front(services, [pod])) if port.takes_requests] if services else []
    )
    return list({serving_container(pod, port.target)[0].name: port for port in reversed(ports)}.values())


def _replay(stop: Stop, workload: Workload, port: ServicePort | None) -> Record:
    # Neither a sleep nor a second replica mends a lone database, and a headless Service routes nothing.
    routed = port is not None and not port.headless and not workload.is_single_writer and stop.replicas > 0
    lifetime, observer, reducer = _lifetime(stop) or stop.ended - stop.deleted, Observer(port), Reducer()
    happened: list[events.Event] = [
        events.Started(0, least_delay=routing_lag(workload).seconds if routed else 0),
        events.Disrupted(0, "trigger"),
        *observer.see_pod(stop.first, 0),
    ]
    for time, event in stop.hook_failures:
        happened += observer.see_event(event, max(0, time - stop.deleted))
    if routed and workload.sole_routes:
        happened += (
            events.EndpointsChanged(time - stop.deleted, ("",) * ready) for time, ready in stop.ready_counts
        )
    for each in (*happened, *observer.see_pod(stop.last, lifetime, gone=True)):
        reducer.apply(each)
    # An outage that is still open lasts beyond the pod's end.
    return reducer.record(max(lifetime, stop.ended - stop.deleted) + 1)


def _lifetime(stop: Stop) -> float | None:
    """The longest that the pod can have lived after its deletion, by its own times, if they are credible.

    Those hold however late the watch is.
    """
    # Both are rounded down to the second.
    by_stamps = max(pods.finish_times(stop.last).values()) + 0.99 - pods.deletion_time(stop.first)
    by_watch = stop.ended - stop.deleted
    least = 0 if stop.node_clock_trusted else max(0, by_watch - LONGEST_REPORT_DELAY)
    return by_stamps if by_stamps > least else None


def _may_be_needed(name: str, workload: Workload) -> bool:
    """A log shipper or a metrics exporter may end first."""
    order = tiers(workload)
    return any(
        each.role in MESH_BY_ROLE or (each in order and any(callers(order, each)))
        for each in workload.containers
        if each.name == name
    )
