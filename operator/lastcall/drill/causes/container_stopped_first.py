import math

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Match,
    likeliest_pod,
    requests,
    seconds,
    serving_container,
    sleep_advice,
    with_remedy,
    wrong_answers,
)
from lastcall.drill.causes.closed_while_routed import grace_clause
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import CONTAINER_EXIT_DELAY
from lastcall.drill.recording.symptoms import GATEWAY_STATUSES, moment
from lastcall.model.checks import CheckName
from lastcall.model.drill import ContainerTimeline, PodTimeline

LEAST_MARGIN = 2
# Two containers that end together can have times that are one second apart.
LEAST_LEAD = 1.5


def stopped_container(pod: PodTimeline, matches: list[Match], record: Record) -> ContainerTimeline | None:
    """The container whose stop set off a pod's errors, if it was not the one that serves."""
    serving = serving_container(pod)
    first = min(moment(match.drop, "error") for match in matches)
    others = [each for each in pod.containers if each is not serving and _stopped_by(each, first, record)]
    if not (serving and others):
        return None
    nearest = min(others, key=lambda each: _distance(each, first))
    lead = _distance(serving, first) - _distance(nearest, first)
    if not _stopped_by(serving, first, record) or lead > record.slack:
        return nearest
    # If both fit the timing, a 502 or 504 points to the container behind the proxy. A 503 could be either's.
    by_proxy = all(match.drop.status in GATEWAY_STATUSES and match.drop.status != 503 for match in matches)
    return nearest if by_proxy else None


def _stopped_by(container: ContainerTimeline, time: float, record: Record) -> bool:
    if container.signalled is not None:
        return container.signalled - record.slack <= time
    return container.exited is not None and container.exited - CONTAINER_EXIT_DELAY - record.slack <= time


def _distance(container: ContainerTimeline, time: float) -> float:
    """How far `time` is from the container's signal or exit. The exit is reported late."""
    distances = [math.inf if container.signalled is None else abs(time - container.signalled)]
    if container.exited is not None:
        distances.append(max(0, time - container.exited, container.exited - CONTAINER_EXIT_DELAY - time))
    return min(distances)


def _ended_first(pod: PodTimeline) -> ContainerTimeline | None:
    serving = serving_container(pod)
    if pod.deleted is None or not serving or serving.exited is None:
        return None
    latest = serving.exited - LEAST_LEAD
    return next((each for each in pod.containers if pod.deleted <= (each.exited or -1) < latest), None)


def seen_in(record: Record) -> list[PodTimeline]:
    """Only without load. Under load, errors show whether the server needed that container."""
    return [] if record.loaded else [pod for pod in record.pods if _ended_first(pod)]


def describe(record: Record, matches: list[Match]) -> Description:
    pod, own = likeliest_pod(matches) if matches else (seen_in(record)[0], [])
    container = stopped_container(pod, own, record) if own else _ended_first(pod)
    serving, deleted = serving_container(pod), pod.deleted or 0
    assert container
    assert serving
    stopped = container.signalled if container.signalled is not None else container.exited or 0
    evidence = (
        f"Container {container.name} of {pod.name} stopped {seconds(stopped - deleted)} after deletion, "
    )
    if matches:
        evidence += (
            f"while {serving.name} still needed it: {requests(matches)} ended in {wrong_answers(matches)}."
        )
    else:
        evidence += f"and {serving.name} ran until {seconds((serving.exited or 0) - deleted)} after deletion."
    # It must outlast the server's delay and the last request. A cut request would have taken longer.
    longest = max([record.longest_reply, *(2 * (match.drop.ended - match.drop.sent) for match in matches)])
    served_for = max(record.advised_sleep, (pod.listener_closed or serving.exited or deleted) - deleted)
    sleep = round(max(served_for, container.hook_seconds or 0) + max(LEAST_MARGIN, longest))
    advice = sleep_advice(pod, container, sleep)
    start = "Container" if matches else f"If {serving.name} needs it, container"
    fix = (
        f"{start} {container.name} must outlast "
        f"{serving.name}: make it a native sidecar, or give it a preStop sleep of {sleep} "
        f"s{grace_clause(advice)}"
    )
    return Description(evidence, with_remedy(fix, container), container, advice)


CAUSE = CauseRule(
    summary="A container that the server needs stopped before the server did.",
    explanation=(
        "Kubernetes stops the containers of a pod at the same time, and a preStop hook delays only its own "
        "container. So php-fpm behind nginx, or a database proxy beside an application, can be gone while "
        "requests still need it. Make it a native sidecar, which is stopped last, or give it a longer sleep "
        "and let it finish its open requests. Without load this is only reported, since nothing shows "
        "whether the server needs that container."
    ),
    check=CheckName.FINISHES_REQUESTS,
    describe=describe,
    seen_in=seen_in,
    blames=lambda _, matches: bool(matches),
)
