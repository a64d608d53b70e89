"""Whether a drain outlasts the slow path. Only a request that began just before the stop can show that."""

from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import Stop, stops

YOUNG_SECONDS = 0.5
"""A drain that is too short still finishes a request that was well under way."""
SAME_MOMENT_SECONDS = 0.1


def finished_young_request(stop: Stop, record: Record) -> bool:
    sent = stop.pod.drain.slow_sent if stop.pod.drain else None
    return sent is not None and sent >= _last_chance(stop, record) - YOUNG_SECONDS


def slow_request_delay(record: Record) -> float:
    """How long after its deletion a pod should get its first slow request, going by the pods before it."""
    probed = [stop for stop in stops(record) if stop.pod.drain]
    if not probed or any(finished_young_request(stop, record) for stop in probed):
        return 0
    latest = max(probed, key=lambda stop: stop.deleted)
    return _last_chance(latest, record) - latest.deleted - YOUNG_SECONDS / 2


def _last_chance(stop: Stop, record: Record) -> float:
    """The latest time at which a real client's request can have begun on the pod."""
    drain = stop.pod.drain
    if not drain or drain.stopped is None:
        return max(stop.withdrawn, stop.deleted + record.least_delay)
    # A server with one worker shows its stop only when the request that it had at the signal is done.
    silent = (drain.last_reply or 0) < drain.stopped + SAME_MOMENT_SECONDS
    if silent and stop.signalled is not None and drain.slow_sent is not None:
        return stop.signalled if drain.slow_sent <= stop.signalled + YOUNG_SECONDS else drain.stopped
    return drain.stopped
