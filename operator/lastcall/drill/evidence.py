"""What a pass needs besides the absence of drops. Each function says what is missing, in sentences. Pure."""

import math

from lastcall.drill.cause import seconds
from lastcall.drill.causes.closed_while_routed import stopped_after, stopped_too_soon
from lastcall.drill.causes.no_endpoints import LOCAL_FIX, real_outages
from lastcall.drill.record import Record
from lastcall.drill.stops import CONTAINER_EXIT_DELAY, EXIT_REPORT_DELAY, Stop, stops
from lastcall.model.drill import PodTimeline
from lastcall.model.traffic import TOO_QUICK_SECONDS

CERTAINTY = 0.95
# Latency counts from a request's planned time, and timers add up to this much.
TIMER_SECONDS = 0.002
LONG_REPLY_SECONDS = 1
# The last request that a pod gets can have begun this long before the pod stops.
HEAD_START_SECONDS = 0.9
MOST_OF_A_REPLY = 0.7
NO_LENGTH = (
    "A reply or stream ended just as its pod exited. It had no Content-Length and was not chunked, so it "
    "may have been cut. Send it chunked, and end it before the process exits."
)
NONE_OPEN = (
    "No request was open on a pod as it stopped, so an abrupt exit would have gone unseen. "
    "Add --slow-path with a path that takes 50 ms or more, or --repeat."
)


def missing_evidence(record: Record, measured: set[str]) -> list[str]:
    """Why the drill cannot pass. `measured` names the causes that dropped requests: they are judged apart."""
    if not stops(record):
        return ["No pod was seen to stop."]
    missing = [
        f"{pod.name} used up its grace period, and Kubernetes did not say how it ended."
        for pod in record.pods
        if _may_have_been_killed(pod)
    ][:1]
    if record.loaded:
        missing += _near_misses(record, measured)[:1]
        missing += [
            f"The new pod {pod.name} was never seen to serve a request."
            for pod in unproven_new_pods(record)[:1]
        ]
        if not (missing or "cut-in-flight" in measured):
            missing += _unproven_drain(record) or _short_drain(record)
    elif record.least_delay:
        missing.append("No load was sent, so dropped requests could not be seen.")
    return missing


def limits(record: Record) -> list[str]:
    """What a drill with enough evidence still did not test."""
    if {pod.drain.outcome for pod in record.pods if pod.drain} - {"unseen"} != {"too-quick"}:
        return []
    return [
        f"Replies took under {TOO_QUICK_SECONDS * 1000:.0f} ms, too short a time for an exit to cut one. "
        "To test that slower requests are finished, name one with --slow-path."
    ]


def unproven_new_pods(record: Record) -> list[PodTimeline]:
    """The new pods that have yet to serve a direct request."""
    return [
        pod
        for pod in record.pods
        if record.clients.pods_reached
        and pod.ready is not None
        and pod.deleted is None
        and not any(sample.served for sample in record.samples_of(pod, pod.ready - record.slack, math.inf))
    ]


def _may_have_been_killed(pod: PodTimeline) -> bool:
    """Whether it lasted until its deadline and has no exit code, which the kubelet sometimes loses."""
    if pod.exit_code is not None or pod.gone is None or not pod.grace_seconds:
        return False
    return pod.gone >= pod.deadline


def _near_misses(record: Record, measured: set[str]) -> list[str]:
    """Faults that dropped nothing only by luck, as can happen with many replicas or little load."""
    misses = []
    if "no-endpoints" not in measured:
        misses += [
            f"The Service had no ready endpoint for {seconds(end - start)}, though no request was hit."
            for start, end in real_outages(record)
        ]
        if record.nodes_left_empty and not record.outages:
            misses.append(
                f"Node {min(record.nodes_left_empty)} was left with no ready endpoint, but no load came "
                f"from it. {LOCAL_FIX}"
            )
    if not measured & {"closed-while-routed", "no-endpoints"}:
        misses += [
            f"{pod.name} stopped listening {seconds(stopped_after(pod) or 0)} after deletion, "
            "too soon for routing to catch up. Only by luck was no request hit. Add a preStop sleep."
            for pod in stopped_too_soon(record)
        ]
    if "routed-before-ready" not in measured:
        misses += [
            f"{pod.name} began to listen {seconds(pod.listener_opened - pod.ready)} after it became ready. "
            "Only by luck was no request hit. Add a readiness probe on the serving port."
            for pod in record.pods
            if pod.ready is not None
            and pod.listener_opened is not None
            and pod.listener_opened - pod.ready > record.least_delay + record.slack
        ]
    return misses


def _unproven_drain(record: Record) -> list[str]:
    """Why draining was not shown, if so. The pods run the same code, so one pod is enough to show it."""
    clients = record.clients
    if not clients.pods_reached:
        if clients.streams and record.unsized:
            return [NO_LENGTH]
        return _unlikely_to_hit(record) if clients.kept_alive_share else []
    if not clients.drain_probed:
        return []
    probed = [(pod, pod.drain) for pod in record.pods if pod.drain]
    for pod, drain in probed:
        if drain.outcome == "no-length" and _earliest_exit(pod, record) <= (drain.stopped or 0):
            return [NO_LENGTH]
    if any(drain.outcome != "unseen" for _, drain in probed):
        return []
    if any(drain.throttled for _, drain in probed):
        return [
            "A rate limit kept lastcall from having requests open on the pods as they stopped, so an abrupt "
            "exit would have gone unseen. Add --slow-path, or drill a path that has no limit."
        ]
    return [NONE_OPEN]


def _unlikely_to_hit(record: Record) -> list[str]:
    """For pods that cannot be probed: say so if the load alone would probably miss an abrupt exit."""
    clients, stopped = record.clients, len(stops(record))
    reply_seconds = max(record.reply_seconds - TIMER_SECONDS, record.reply_seconds / 10, 1e-4)
    rate = clients.route_rate * clients.kept_alive_share
    chance = chance_of_hit(max(clients.streams, rate * reply_seconds), clients.replicas, stopped)
    if chance >= CERTAINTY:
        return []
    needed = next(
        each for each in range(1, 10**6) if chance_of_hit(each, clients.replicas, stopped) >= CERTAINTY
    )
    # Replies vary, so the advice leaves room.
    factor = 1.25 * needed / (rate * reply_seconds)
    return [
        f"The pods could not be probed directly, and the load would have hit an abrupt exit with a chance of "
        f"only {math.floor(chance * 100)}%. Use --rate "
        f"{_rounded_up(factor * clients.route_rate * clients.routes)}, or a --path that takes "
        f"{_rounded_up(factor * reply_seconds * 1000)} ms or more."
    ]


def chance_of_hit(open_requests: float, replicas: int, stopped: int) -> float:
    """The probability that some pod has a request open as it stops, if requests are spread evenly."""
    whole, part = divmod(open_requests, 1)
    share = 1 / max(replicas, 1)
    return float(1 - ((1 - share) ** whole * (1 - share * part)) ** stopped)


def _rounded_up(number: float) -> int:
    """Round up to two significant digits."""
    step = int(10 ** max(0, len(str(math.ceil(number))) - 2))
    return math.ceil(number / step) * step


def _short_drain(record: Record) -> list[str]:
    """Say so if the drain lost nothing here, but is too short for replies that are rare or have no length."""
    drains, usual = [pod.drain for pod in record.pods if pod.drain], record.reply_seconds
    waited = max(_waited(stop, record) for stop in stops(record))
    too_short = f"no pod was seen to wait more than {seconds(waited)} for its open requests"
    # On kept-alive connections, the probe has shown that a usual request is finished.
    unshown = (
        record.unsized
        if not drains
        else all(each.outcome == "no-keep-alive" and each.requests for each in drains)
    )
    if (
        unshown
        and waited < usual
        and not any(each.longest_finished >= MOST_OF_A_REPLY * usual for each in drains)
    ):
        hidden = (
            " They have no Content-Length and are not chunked, so a cut reply looks complete."
            * record.unsized
        )
        return [
            f"Replies take {seconds(usual)}, but {too_short}.{hidden} Let it finish them before it exits."
        ]
    longest = max([record.longest_reply, *(drain.longest_reply for drain in drains)])
    needed = min(MOST_OF_A_REPLY * longest, longest - HEAD_START_SECONDS)
    if longest >= max(LONG_REPLY_SECONDS, 2 * usual) and waited < needed:
        return [
            f"Some replies took up to {seconds(longest)}, but {too_short}, so such replies may be cut as it "
            "exits. Name a path that is always this slow with --slow-path."
        ]
    return []


def _waited(stop: Stop, record: Record) -> float:
    """The least time for which the pod kept running after it got its last request."""
    pod, drain = stop.pod, stop.pod.drain
    alive = max(_earliest_exit(pod, record), pod.listener_closed or 0, (drain and drain.last_reply) or 0)
    if drain and drain.stopped is not None:
        return alive - drain.stopped
    return alive - max(stop.withdrawn, stop.deleted + record.least_delay)


def _earliest_exit(pod: PodTimeline, record: Record) -> float:
    delay = CONTAINER_EXIT_DELAY if pod.containers[1:] else EXIT_REPORT_DELAY
    return (pod.exited or 0) - delay - record.clock_error
