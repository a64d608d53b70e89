"""Measures the number of retries, their backoff and their jitter."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from lastcall.breaker.recording import Recording
from lastcall.model.breaker import Backoff, Range

MIN_SAMPLES = 12
MANY_SAMPLES = 40
MAX_DELAYS = 10
NO_JITTER_SHARE = 0.04
"""Delays that differ by less than this share have no jitter."""
TIMER_SECONDS = 0.003
SIGMAS = 3.5  # wide, since the test is repeated after each sample


@dataclass(frozen=True)
class Retries:
    attempts: Range | None = None
    delays: list[float] = field(default_factory=list)
    backoff: Backoff | None = None
    jitter: bool | None = None
    settled: bool = True
    """More samples would show nothing more."""


def measure_retries(recording: Recording) -> Retries:
    target = recording.retry_target
    failing = recording.of("outage", "sample")
    if target is None or not failing:
        return Retries()
    attempts = _attempts(recording, target)
    by_retry: dict[int, list[float]] = defaultdict(list)
    for exchange in failing:
        for number, (call, retry) in enumerate(pairwise(exchange.calls_to(target)[: MAX_DELAYS + 1])):
            if call.outcome == "failed" and call.ended and not recording.stalled(call.ended, retry.arrived):
                by_retry[number].append(retry.arrived - call.ended)
    series = [by_retry[number] for number in sorted(by_retry)]
    well_sampled = [delays for delays in series if len(delays) >= MIN_SAMPLES]
    # No timer runs between a request and its first call, so the spread of that time is the machine's noise.
    lags = [exchange.calls[0].arrived - exchange.sent for exchange in failing if exchange.calls]
    jitter = has_jitter(well_sampled, noise=_spread(lags, 0.75)) if well_sampled else None
    backoff = backoff_shape(well_sampled, jitter)
    counted = attempts.high is not None or bool(recording.of("sample"))
    known = (attempts.low < 2 or jitter is not None) and (attempts.low < 3 or backoff is not None)
    medians = [statistics.median(delays) for delays in series]
    return Retries(attempts, medians, backoff, jitter, settled=counted and known)


def _attempts(recording: Recording, target: str) -> Range:
    most = max(len(exchange.calls_to(target)) for exchange in recording.of("outage", "sample"))
    # A breaker that opens cuts retries short. Use samples, and requests after which it was still closed.
    whole = [first for first, following in pairwise(recording.of("outage")) if following.calls]
    whole += [exchange for exchange in recording.of("sample") if exchange.calls]
    gave_up = any(
        exchange.ended is not None and all(call.outcome == "failed" for call in exchange.calls)
        for exchange in whole
    )
    return Range(low=most, high=most if gave_up else None)


def has_jitter(series: list[list[float]], noise: float) -> bool | None:
    """`series` holds the delays seen before the first retry, the second, and so on."""
    if any(_spread(delays, 0.5) > _no_jitter_width(delays) + 3 * noise for delays in series):
        return True
    longest = max(series, key=statistics.median)
    # Half of a few jittered delays can fall together by chance; half of many cannot.
    share = 0.5 if len(longest) >= MANY_SAMPLES else 0.75
    return False if _spread(longest, share) <= _no_jitter_width(longest) else None


def backoff_shape(series: list[list[float]], jitter: bool | None) -> Backoff | None:
    """Telling linear from exponential takes three retries, and strong jitter hides the difference."""
    if len(series) < 2:
        return None
    values, errors = zip(*(_estimate(delays, jitter) for delays in series), strict=True)
    growth, error = values[-1] - values[0], math.hypot(errors[0], errors[-1])
    if growth - error <= 0.05 * values[0] + TIMER_SECONDS:
        return "fixed" if growth + error < 0.3 * values[0] + 2 * TIMER_SECONDS else None
    if values[0] < 0.1 * values[1]:  # some libraries make the first retry at once
        values, errors = values[1:], errors[1:]
    if len(values) < 3:
        return "growing"
    curve = values[2] - 2 * values[1] + values[0]
    error, flat = math.hypot(errors[0], 2 * errors[1], errors[2]), 0.1 * values[0] + TIMER_SECONDS
    if curve - error > flat:
        return "exponential"
    return "linear" if abs(curve) + error < flat else "growing"


def _estimate(delays: list[float], jitter: bool | None) -> tuple[float, float]:
    """The typical delay, and how far that may be off."""
    if jitter is False:
        low, high = _tightest(delays, 0.5)
        return (low + high) / 2, (high - low) / 2
    return statistics.fmean(delays), SIGMAS * statistics.stdev(delays) / math.sqrt(len(delays))


def _no_jitter_width(delays: list[float]) -> float:
    return max(NO_JITTER_SHARE * statistics.median(delays), TIMER_SECONDS)


def _spread(values: list[float], share: float) -> float:
    low, high = _tightest(values, share)
    return high - low


def _tightest(values: list[float], share: float) -> tuple[float, float]:
    """The shortest interval that holds this share of the values. Outliers do not move it."""
    ordered = sorted(values)
    windows = zip(ordered, ordered[int(share * len(ordered)) :], strict=False)
    return min(windows, key=lambda window: window[1] - window[0])
