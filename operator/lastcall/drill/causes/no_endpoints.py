from collections.abc import Iterator

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Fit,
    Match,
    Window,
    requests,
    seconds,
)
from lastcall.drill.recording.record import Record, Span
from lastcall.drill.recording.stops import stops
from lastcall.drill.recording.symptoms import Symptom
from lastcall.model.checks import CheckName
from lastcall.model.drill import PodTimeline
from lastcall.model.lag import KUBE_PROXY_LAG

LOCAL_FIX = (
    "With internalTrafficPolicy: Local, each node needs a ready pod at all times: run a DaemonSet with "
    "maxUnavailable 0 and maxSurge 1, or remove that policy."
)


def windows(record: Record) -> Iterator[Window]:
    # A proxy with nowhere to send a request answers by itself, and not always with a 5xx.
    seen_as: list[Symptom] = ["connect", "error"] if record.proxied else ["connect"]
    for start, end in record.outages:
        pods = [
            stop.pod for stop in stops(record) if stop.deleted <= end and stop.ended >= start - record.slack
        ]
        for symptom in seen_as:
            for pod in pods:
                # Routing takes as long to learn of the first new pod as of any other change.
                yield Window(symptom, start - record.slack, end + KUBE_PROXY_LAG, Fit.PROVEN, pod, True)


def real_outages(record: Record) -> list[Span]:
    """With no ready endpoint, kube-proxy falls back on those that are terminating but still serve."""
    stopped = [time for pod in record.pods if (time := pod.listener_closed or pod.exited) is not None]
    return [(start, end) for start, end in record.outages if max(stopped, default=start) < end]


def seen_in(record: Record) -> list[PodTimeline]:
    """Only without load. Under load the drops show the fault, and an outage with none is a near miss."""
    outages = [] if record.loaded else real_outages(record)
    return [
        stop.pod
        for stop in stops(record)
        if any(stop.deleted <= end and stop.ended >= start - record.slack for start, end in outages)
    ]


def describe(record: Record, matches: list[Match]) -> Description:
    longest = max(end - start for start, end in record.outages)
    hit = f": {requests(matches)} had nowhere to go" if matches else ""
    if record.nodes_left_empty:
        return Description(f"A runner's node had no ready endpoint for {seconds(longest)}{hit}.", LOCAL_FIX)
    return Description(
        f"The Service had no ready endpoint for {seconds(longest)}{hit}.",
        "Keep a pod ready at all times: run at least 2 replicas, and roll with the strategy RollingUpdate, "
        "maxUnavailable 0 and maxSurge 1. For node drains, add a PodDisruptionBudget.",
    )


CAUSE = CauseRule(
    summary="For a time no pod was ready.",
    explanation=(
        "The last old pod stopped before the first new one was ready. The strategy Recreate does this on "
        "every deploy; so does a maxUnavailable that covers all replicas, or a single replica that is "
        "evicted or belongs to a StatefulSet."
    ),
    windows=windows,
    check=CheckName.ACCEPTS_CONNECTIONS,
    describe=describe,
    seen_in=seen_in,
)
