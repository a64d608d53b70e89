"""The states and the traffic over time, for drawing."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from lastcall.breaker.recording import Recording
from lastcall.model.breaker import BreakerSpan, BreakerState, CallBucket, DependencySpan

MAX_BUCKETS = 600


def dependency_spans(recording: Recording) -> list[DependencySpan]:
    spans = _spans(recording.dependency_states, recording.duration)
    return [DependencySpan(start=start, end=end, state=state) for start, end, state in spans]


def breaker_spans(recording: Recording) -> list[BreakerSpan]:
    spans = _spans(list(_breaker_states(recording)), recording.duration)
    if recording.stray_calls or all(state != "open" for _, _, state in spans):
        return []
    return [BreakerSpan(start=start, end=end, state=state) for start, end, state in spans]


def buckets(recording: Recording) -> tuple[float, list[CallBucket]]:
    """Returns the length of a bucket in seconds, and the buckets."""
    width = (math.floor(10 * recording.duration / MAX_BUCKETS) + 1) / 10
    found = [CallBucket(start=round(n * width, 3)) for n in range(int(recording.duration / width) + 1)]
    for exchange in recording.exchanges:
        bucket = found[int(exchange.sent / width)]
        bucket.requests += 1
        bucket.failed += not exchange.succeeded
        for call in exchange.calls:
            found[min(int(call.arrived / width), len(found) - 1)].calls += 1
    return width, found


def _breaker_states(recording: Recording) -> Iterator[tuple[float, BreakerState]]:
    state: BreakerState = "closed"
    for exchange in recording.exchanges:
        if exchange.step in ("capacity", "surge"):
            continue
        if exchange.step == "wave":
            state = "unknown"
        elif exchange.step == "trial":
            state = "half-open"
        elif exchange.short_circuited:
            state = "open"
        elif exchange.calls:
            state = "half-open" if state == "open" else "closed"
        yield exchange.sent, state


def _spans[State](changes: list[tuple[float, State]], end: float) -> list[tuple[float, float, State]]:
    starts = [(round(next(run)[0], 3), state) for state, run in groupby(changes, key=itemgetter(1))]
    ends = [*(start for start, _ in starts[1:]), round(end, 3)]
    return [(start, until, state) for (start, state), until in zip(starts, ends, strict=False)]
