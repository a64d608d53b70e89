"""The check that stopping pods finish their requests. Each pod needs evidence of its own."""

import math

from lastcall.drill.cause import seconds
from lastcall.drill.checks.reasons import Doubt, Outcome, Proof
from lastcall.drill.checks.slow_path import finished_young_request
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import CONTAINER_EXIT_DELAY, EXIT_REPORT_DELAY, Stop, least_life, stops
from lastcall.model.drill import PodTimeline
from lastcall.model.traffic import ALWAYS_OPEN_SECONDS

# Pods that cannot be probed pass only if the load was this likely to hit an abrupt exit.
CERTAINTY = 0.95
# Latency counts from a request's planned time, and timers add up to this much.
TIMER_SECONDS = 0.002
# Replies this long need a pod that was seen to wait for most of their time.
LONG_REPLY_SECONDS = 1
MOST_OF_A_REPLY = 0.7
# The last request that a pod gets can have begun this long before the pod stops.
HEAD_START_SECONDS = 0.9


def finishes_requests(record: Record) -> Outcome | None:
    clients, stopped = record.clients, stops(record)
    if not record.loaded:
        return Doubt.NO_LOAD() if record.least_delay else None
    if not stopped:
        return Doubt.NO_STOP()
    if clients.drain_probed:
        outcome = _probed(stopped, record)
    elif clients.streams and record.unsized:
        outcome = Doubt.NO_LENGTH()
    else:
        outcome = _cut_would_hide(stopped, record) or _chance_of_the_load(len(stopped), record)
    return (isinstance(outcome.reason, Proof) and _long_replies(stopped, record)) or outcome


def _probed(stopped: list[Stop], record: Record) -> Outcome:
    doubts = [(stop, doubt) for stop in stopped if (doubt := _doubt_about(stop, record))]
    # A further round makes up for bad luck if it stops as many pods again. It never outweighs a bad sign.
    if doubts and all(doubt.reason == Doubt.NONE_OPEN for _, doubt in doubts):
        last_round = [stop for stop in stopped if stop.deleted >= record.disrupted_at[-1]]
        if len(last_round) >= max(1, record.clients.replicas):
            doubts = [(stop, doubt) for stop, doubt in doubts if stop.deleted >= record.disrupted_at[-1]]
    if doubts:
        return min((doubt for _, doubt in doubts), key=lambda doubt: doubt.reason == Doubt.NONE_OPEN)
    slow = 0 if record.clients.streams else record.clients.slow_seconds
    if slow and not any(
        finished_young_request(stop, record) or _waited(stop, record) >= slow for stop in stopped
    ):
        return Doubt.NO_YOUNG_SLOW_REQUEST()
    lasting = any(stop.pod.drain and stop.pod.drain.outcome != "no-keep-alive" for stop in stopped)
    return Proof.DRAINED() if lasting else Proof.NO_LASTING_CLIENTS()


def _doubt_about(stop: Stop, record: Record) -> Outcome | None:
    pod, drain = stop.pod, stop.pod.drain
    match drain.outcome if drain else None:
        case "drained" | "sent-away":
            return None
        case "no-keep-alive" if drain:
            # Only what is open when routing has moved on can be cut.
            needed, waited = max(record.reply_seconds, record.clients.slow_seconds), _waited(stop, record)
            if not drain.requests or waited >= needed:
                return None
            if drain.broke_off:
                return Doubt.SHORT_DRAIN(needed=seconds(needed), pod=pod.name, waited=seconds(waited))
            if needed < ALWAYS_OPEN_SECONDS or drain.longest_finished >= MOST_OF_A_REPLY * needed:
                return None
        case "no-length" if drain:
            ended_in_order = record.clients.streams and _earliest_exit(pod, record) > (drain.stopped or 0)
            return None if ended_in_order else Doubt.NO_LENGTH()
        case "too-quick":
            return Doubt.TOO_QUICK(pod=pod.name)
    return Doubt.RATE_LIMITED() if drain and drain.throttled else Doubt.NONE_OPEN(pod=pod.name)


def _cut_would_hide(stopped: list[Stop], record: Record) -> Outcome | None:
    """The cut of a reply that has no length looks like its end, so each pod must outlast such replies."""
    needed = max(record.reply_seconds, record.clients.slow_seconds)
    for stop in stopped if record.unsized else ():
        if (waited := _waited(stop, record)) < needed:
            return Doubt.SHORT_DRAIN(needed=seconds(needed), pod=stop.pod.name, waited=seconds(waited))
    return None


def _chance_of_the_load(stopped: int, record: Record) -> Outcome:
    """For pods that were not probed: whether the load alone would have hit an abrupt exit."""
    clients = record.clients
    if not clients.kept_alive_share:
        return Proof.NO_LASTING_CLIENTS()
    reply_seconds = max(record.reply_seconds - TIMER_SECONDS, record.reply_seconds / 10, 1e-4)
    rate = clients.route_rate * clients.kept_alive_share
    chance = chance_of_hit(max(clients.streams, rate * reply_seconds), clients.replicas, stopped)
    if chance >= CERTAINTY:
        return Proof.LIKELY_TO_HIT(chance=math.floor(chance * 100))
    needed = next(
        each for each in range(1, 10**6) if chance_of_hit(each, clients.replicas, stopped) >= CERTAINTY
    )
    # Replies vary, so the advice leaves room.
    factor = 1.25 * needed / (rate * reply_seconds)
    return Doubt.UNLIKELY_TO_HIT(
        chance=math.floor(chance * 100),
        rate=_rounded_up(factor * clients.route_rate * clients.routes),
        milliseconds=_rounded_up(factor * reply_seconds * 1000),
    )


def chance_of_hit(open_requests: float, replicas: int, stopped: int) -> float:
    """The probability that some pod has a request open as it stops, if requests are spread evenly."""
    whole, part = divmod(open_requests, 1)
    share = 1 / max(replicas, 1)
    return float(1 - ((1 - share) ** whole * (1 - share * part)) ** stopped)


def _rounded_up(number: float) -> int:
    """Round up to two significant digits."""
    step = int(10 ** max(0, len(str(math.ceil(number))) - 2))
    return math.ceil(number / step) * step


def _long_replies(stopped: list[Stop], record: Record) -> Outcome | None:
    """A doubt if the drain lost nothing here, but may be too short for replies that are rare."""
    drains = [stop.pod.drain for stop in stopped if stop.pod.drain]
    waited = max(_waited(stop, record) for stop in stopped)
    probed = (drain.longest_reply for drain in drains if drain.outcome != "no-keep-alive")
    longest = max([record.longest_reply, *probed])
    needed = min(MOST_OF_A_REPLY * longest, longest - HEAD_START_SECONDS)
    if longest >= max(LONG_REPLY_SECONDS, 2 * record.reply_seconds) and waited < needed:
        return Doubt.RARE_LONG_REPLIES(longest=seconds(longest), waited=seconds(waited))
    return None


def _waited(stop: Stop, record: Record) -> float:
    """The least time for which the pod kept running after it got its last request."""
    pod, drain = stop.pod, stop.pod.drain
    alive = max(_earliest_exit(pod, record), pod.listener_closed or 0, (drain and drain.last_reply) or 0)
    if drain and drain.broke_off:
        alive = min(alive, drain.ended)
    if drain and drain.stopped is not None:
        return alive - drain.stopped
    return alive - max(stop.withdrawn, stop.deleted + record.least_delay)


def _earliest_exit(pod: PodTimeline, record: Record) -> float:
    delay = CONTAINER_EXIT_DELAY if pod.containers[1:] else EXIT_REPORT_DELAY
    return min((pod.exited or 0) - delay, (pod.deleted or 0) + least_life(pod)) - record.clock_error
