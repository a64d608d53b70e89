from bisect import bisect_left
from collections.abc import Iterator
from functools import partial

from lastcall.drill.cause import (
    Account,
    CauseRule,
    Fit,
    Match,
    Window,
    likeliest_pod,
    requests,
    seconds,
    sleep_for,
)
from lastcall.drill.record import Record
from lastcall.drill.stops import Stop, stops

# kube-proxy syncs at most once a second by default; a cloud load balancer can take over a minute.
USUAL_LAG = 2
LONGEST_SERVICE_LAG = 15
LONGEST_PROXY_LAG = 120
RUN_GAP = 0.5


def _routed_after_closing(stop: Stop, record: Record, failed_connects: list[float]) -> Iterator[Window]:
    seen = stop.pod.listener_closed is not None
    longest = stop.withdrawn + (LONGEST_PROXY_LAG if record.proxied else LONGEST_SERVICE_LAG)
    if stop.closed[0] > longest:
        return
    # Slow routing shows as one unbroken run of drops from the moment that the listener closes.
    end = max(stop.withdrawn + USUAL_LAG, stop.closed[1] + record.slack)
    for time in failed_connects[bisect_left(failed_connects, end - RUN_GAP) :]:
        if time > min(end + RUN_GAP, longest):
            break
        end = max(end, time)
    # A server may stop accepting at the signal and close its listener later.
    deaf = min(stop.closed[0], (stop.signalled or stop.deleted) - record.slack)
    for until, fit in ((end, Fit.CLOSE), (longest, Fit.LOOSE)):
        yield Window("connect", stop.closed[0], until, fit, stop.pod, seen, sent_from=deaf)


def closing_windows(record: Record, *, after_failed_hook: bool) -> Iterator[Window]:
    failed_connects = sorted(drop.sent for drop in record.drops if "connect" in record.symptoms(drop))
    for stop in stops(record):
        if stop.pod.hook_broke == after_failed_hook:
            yield from _routed_after_closing(stop, record, failed_connects)


def routing_lag(matches: list[Match]) -> float:
    """The longest that a request was sent after the deletion of the pod that it points to."""
    pods = ((match.drop, match.windows[0].pod) for match in matches)
    return max(drop.sent - pod.deleted for drop, pod in pods if pod and pod.deleted is not None)


def describe(record: Record, matches: list[Match]) -> Account:
    pod, own = likeliest_pod(matches)
    deleted = pod.deleted or 0
    more = 0 if pod.listener_closed is None else max(match.drop.sent for match in own) - pod.listener_closed
    if pod.listener_closed is None or more < 0:
        story = f"{pod.name} had stopped but was routed to until {seconds(routing_lag(own))} after deletion"
    else:
        story = (
            f"{pod.name} closed its listener {seconds(pod.listener_closed - deleted)} after deletion "
            f"but was routed to for {seconds(more)} more"
        )
    sleep = sleep_for(routing_lag(matches))
    fix = f"Add a preStop sleep of {sleep} s."
    if pod.hook_seconds:
        sleep = max(sleep, int(pod.hook_seconds) + 1)
        fix = (
            f"Lengthen the preStop sleep from {pod.hook_seconds:g} s to {sleep} s, and the grace period too."
        )
    elif pod.hook_seconds is None:
        fix = f"Begin the preStop hook with a sleep of {sleep} s, and lengthen the grace period with it."
    others = f", {requests(matches)} over all pods" if len(own) < len(matches) else ""
    routes = {match.drop.route for match in matches}
    through = (
        f" All came by the route {routes.pop()}." if len(routes) == 1 and routes <= record.proxied else ""
    )
    return Account(f"{story}: {requests(own)} not accepted{others}.{through}", fix)


CAUSE = CauseRule(
    summary="The pod stopped listening while new connections were still sent to it.",
    explanation=(
        "Kubernetes signals a pod and withdraws its endpoint at the same time, and kube-proxy, Ingress "
        "controllers and load balancers each learn of that later. A server that closes its listener on the "
        "signal refuses what they send in between. Delay the signal with a preStop sleep, or keep serving "
        "for some seconds after it. `lastcall calibrate` measures how long is needed."
    ),
    windows=partial(closing_windows, after_failed_hook=False),
    describe=describe,
)
