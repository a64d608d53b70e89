import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Fit,
    Match,
    Window,
    likeliest_pod,
    named,
    requests,
    seconds,
    serving_container,
    sleep_advice,
    sleep_for,
    total,
)
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import Stop, stops
from lastcall.model.checks import CheckName
from lastcall.model.drill import Advice, PodTimeline
from lastcall.model.lag import KUBE_PROXY_LAG

# A drop this long after an endpoint's withdrawal can still be due to it. Load balancers take over a minute.
LONGEST_SERVICE_LAG = 15
LONGEST_PROXY_LAG = 120
RUN_GAP = 0.5


def closing_windows(record: Record, *, after_failed_hook: bool) -> Iterator[Window]:
    failed = sorted(
        drop.sent for drop in record.drops if {"connect", "unaccepted"} & {*record.symptoms(drop)}
    )
    # If kept-alive connections hang too, the fault is not that the server stopped accepting.
    hung = [drop.sent for drop in record.drops if drop.outcome == "timeout" and drop.connected < drop.sent]
    for stop in stops(record):
        if stop.pod.hook_broke == after_failed_hook:
            hangs = any(stop.spans(time, record.slack) for time in hung)
            yield from _routed_after_closing(stop, record, failed, hangs=hangs)


def _routed_after_closing(
    stop: Stop, record: Record, failed: list[float], *, hangs: bool
) -> Iterator[Window]:
    seen = stop.pod.listener_closed is not None
    longest = stop.withdrawn + (LONGEST_PROXY_LAG if record.proxied else LONGEST_SERVICE_LAG)
    # A server may stop accepting at the signal and close its listener later.
    stopped_accepting = min(stop.closed[0], (stop.signalled or stop.deleted) - record.slack)
    if not hangs:
        end = _end_of_run(stop.withdrawn + KUBE_PROXY_LAG, failed, longest)
        yield Window("unaccepted", stopped_accepting, end, Fit.CLOSE, stop.pod, False)
    if stop.closed[0] <= longest:
        end = _end_of_run(
            max(stop.withdrawn + KUBE_PROXY_LAG, stop.closed[1] + record.slack), failed, longest
        )
        for until, fit in ((end, Fit.CLOSE), (longest, Fit.LOOSE)):
            yield Window("connect", stop.closed[0], until, fit, stop.pod, seen, sent_from=stopped_accepting)


def _end_of_run(end: float, failed: list[float], longest: float) -> float:
    """Extend `end` for as long as the drops go on without a gap, which is how slow routing shows."""
    for time in failed[bisect_left(failed, end - RUN_GAP) :]:
        if time > min(end + RUN_GAP, longest):
            break
        end = max(end, time)
    return end


def stopped_too_soon(record: Record) -> list[PodTimeline]:
    """The pods that stopped listening before routing could catch up."""
    # Under load we time the close from when we heard of the deletion. Without, the end is an upper bound.
    lag = record.least_delay - (record.slack if record.loaded else 0)
    # Someone else's deletion may have left the pod no time.
    ours = (stop for stop in stops(record) if not stop.pod.foreign)
    pods = (stop.pod for stop in ours if not (record.loaded and _deletion_seen_late(stop, record)))
    return [pod for pod in pods if (after := stopped_after(pod)) is not None and after < lag]


def _deletion_seen_late(stop: Stop, record: Record) -> bool:
    """Whether the cluster's own times, in whole seconds, show a longer stop than the watch did."""
    return (stop.pod.exited_after or 0) - 1 > stop.ended - stop.deleted + record.slack


def stopped_after(pod: PodTimeline) -> float | None:
    """How long after its deletion the pod was seen to stop listening."""
    closed = pod.listener_closed or pod.exited
    return None if pod.deleted is None or closed is None else closed - pod.deleted


def seen_in(record: Record) -> list[PodTimeline]:
    """Under load, an outage of the whole Service is the cause to name: no sleep would mend it."""
    if record.loaded and any(
        stop.deleted - record.slack <= end for stop in stops(record) for _, end in record.outages
    ):
        return []
    return [pod for pod in stopped_too_soon(record) if not pod.hook_broke]


def routing_lag(matches: list[Match]) -> float:
    """The longest time from a pod's deletion to the sending of a request that it dropped."""
    pods = ((match.drop, match.windows[0].pod) for match in matches)
    return max(drop.sent - pod.deleted for drop, pod in pods if pod and pod.deleted is not None)


def describe(record: Record, matches: list[Match]) -> Description:
    if not matches:
        pod = seen_in(record)[0]
        who, after = named(pod, serving_container(pod)), seconds(stopped_after(pod) or 0)
        if record.loaded:
            evidence = (
                f"{who} stopped listening {after} after deletion, and routing can take "
                f"{seconds(record.least_delay)} to catch up. No request was dropped this time."
            )
        else:
            evidence = f"{who} ended within {after} of deletion, before routing could catch up."
        return _with_fix(evidence, pod, max(KUBE_PROXY_LAG, math.ceil(record.least_delay)))
    pod, own = likeliest_pod(matches)
    others = f" ({total(matches):,} across all pods)" if len(own) < len(matches) else ""
    routes = {match.drop.route for match in matches}
    through = (
        f" All of them went through {routes.pop()}." if len(routes) == 1 and routes <= record.proxied else ""
    )
    evidence = f"{_what_happened(pod, own)}: {requests(own)} not accepted{others}.{through}"
    return _with_fix(evidence, pod, sleep_for(routing_lag(matches)))


def _what_happened(pod: PodTimeline, own: list[Match]) -> str:
    who, deleted, closed = named(pod, serving_container(pod)), pod.deleted or 0, pod.listener_closed
    first, last = min(match.drop.sent for match in own), max(match.drop.sent for match in own)
    if own[0].windows[0].symptom == "unaccepted" and (closed is None or closed - first > RUN_GAP):
        return (
            f"{who} stopped accepting {seconds(first - deleted)} after deletion with its listener still "
            f"open, but got new connections for another {seconds(last - first)}"
        )
    if closed is None or last < closed:
        return f"{who} had stopped but got new connections until {seconds(last - deleted)} after deletion"
    return (
        f"{who} closed its listener {seconds(closed - deleted)} after deletion "
        f"but got new connections for another {seconds(last - closed)}"
    )


def _with_fix(evidence: str, pod: PodTimeline, sleep: int) -> Description:
    container = serving_container(pod)
    sleep = max(sleep, int(pod.hook_seconds or 0) + 1)
    advice = sleep_advice(pod, container, sleep)
    others = [each.name for each in pod.containers if each is not container and not each.sidecar]
    where = f" in container {container.name}" if container and pod.containers[1:] else ""
    if pod.hook_seconds:
        fix = f"Lengthen the preStop sleep{where} from {pod.hook_seconds:g} s to {sleep} s"
    elif pod.hook_seconds is None:
        fix = f"Begin the preStop hook{where} with a sleep of {sleep} s"
    else:
        fix = f"Add a preStop sleep of {sleep} s{where}"
    fix += grace_clause(advice)
    if others:
        fix += (
            f" If it depends on {' or '.join(others)}, give that container a longer sleep, or more requests "
            "will fail."
        )
    return Description(evidence, fix, container, advice)


def grace_clause(advice: Advice) -> str:
    """The end of a sentence that advises a sleep."""
    return (
        f", and raise terminationGracePeriodSeconds to {advice.grace_seconds}."
        if advice.grace_seconds
        else "."
    )


CAUSE = CauseRule(
    summary="The pod stopped listening while new connections were still sent to it.",
    explanation=(
        "Kubernetes signals a pod and withdraws its endpoint at the same time, and kube-proxy, Ingress "
        "controllers and load balancers each learn of that later. A server that closes its listener on the "
        "signal refuses what they send in between, and one that only stops accepting leaves it unanswered. "
        "Delay the signal with a preStop sleep, or keep serving for some seconds after it. "
        "`lastcall calibrate` measures how long is needed."
    ),
    windows=partial(closing_windows, after_failed_hook=False),
    check=CheckName.ACCEPTS_CONNECTIONS,
    describe=describe,
    seen_in=seen_in,
    when_seen="within-any-budget",
)
