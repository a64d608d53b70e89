"""Computes the measurements from a recording. Each is a range that the traffic proves, or None."""

import statistics
from collections import Counter
from itertools import takewhile
from typing import Literal

from lastcall.breaker.outage import never_opened
from lastcall.breaker.recording import Burst, Exchange, Recording
from lastcall.breaker.retries import measure_retries
from lastcall.model.breaker import Measurements, Range

MIN_CALLS_FOR_REUSE = 24  # each of a service's workers has connections of its own
MIN_WAIT_SECONDS = 0.5


def measure(recording: Recording) -> Measurements:
    if recording.stray_calls:
        return Measurements()
    retries = measure_retries(recording)
    open_seconds = _open_seconds(recording)
    counts = _counts(recording, open_seconds)
    return Measurements(
        opens=_opens(recording),
        failures_to_open=_failures_to_open(recording, counts),
        counts=counts,
        fail_fast_seconds=_fail_fast_seconds(recording),
        open_seconds=open_seconds,
        half_open_calls=_half_open_calls(recording),
        close_seconds=_close_seconds(recording),
        opens_on_refusals=recording.opens_on.get("refusing"),
        opens_on_timeouts=recording.opens_on.get("hanging"),
        attempts=retries.attempts,
        retry_delay_seconds=[round(delay, 3) for delay in retries.delays],
        backoff=retries.backoff,
        jitter=retries.jitter,
        timeout_seconds=_timeout_seconds(recording, retries.delays),
        reuses_connections=_reuses_connections(recording),
    )


def _seconds(low: float, high: float | None) -> Range:
    return Range(low=round(max(0, low), 3), high=None if high is None else round(high, 3))


def _failed_requests(recording: Recording) -> list[Exchange]:
    return [exchange for exchange in recording.of("outage") if exchange.calls]


def _opens(recording: Recording) -> bool | None:
    outage = recording.of("outage")
    if not outage:
        return None
    if outage[-1].short_circuited:
        return True
    return False if never_opened(recording) else None


def _counts(recording: Recording, open_seconds: Range | None) -> Literal["calls", "requests"] | None:
    """Whether the breaker counts calls or whole requests.

    If the retries run inside it, no request's retries are cut short, and a failed trial call is retried.
    """
    sizes = {len(exchange.calls) for exchange in _failed_requests(recording)}
    if open_seconds is None:
        return None
    if sizes == {1}:
        return "calls"
    if (trial := recording.trial) is None or recording.calls_per_request > 1:  # each may have its own breaker
        return None
    if len(sizes) > 1 or trial.next_call is None:
        return "calls"
    too_soon_for_a_trial = trial.next_call - trial.released < open_seconds.low / 2
    return "requests" if too_soon_for_a_trial and not trial.queued else None


def _failures_to_open(recording: Recording, counts: str | None) -> Range | None:
    failed = _failed_requests(recording)
    requests, calls = len(failed), sum(len(exchange.calls) for exchange in failed)
    if not failed:
        return None
    surge = recording.of("surge")
    if not _opens(recording):
        return Range(low=requests + len(surge))
    if surge:
        return Range(low=requests, high=calls + sum(len(exchange.calls) for exchange in surge))
    if counts is None:
        return Range(low=requests, high=calls)
    exact = calls if counts == "calls" else requests
    return Range(low=exact, high=exact)


def _short_circuited(recording: Recording) -> list[Exchange]:
    return [exchange for exchange in recording.of("outage", "open") if exchange.short_circuited]


def _fail_fast_seconds(recording: Recording) -> Range | None:
    spans = [(exchange.sent, exchange.ended) for exchange in _short_circuited(recording) if exchange.ended]
    if not spans:
        return None
    return _seconds(
        statistics.median(end - start - recording.stalled(start, end) for start, end in spans),
        statistics.median(end - start for start, end in spans),
    )


def _open_seconds(recording: Recording) -> Range | None:
    failed, short_circuited = _failed_requests(recording), _short_circuited(recording)
    if not failed or not short_circuited:
        return None
    calls = [call for exchange in recording.of("outage", "surge") for call in exchange.calls]
    earliest = failed[-1].calls[-1].arrived
    latest = max(call.ended or call.arrived for call in calls)
    trial = next((exchange.calls[0].arrived for exchange in recording.of("trial") if exchange.calls), None)
    low = short_circuited[-1].sent - latest - recording.stalled(latest, short_circuited[0].sent)
    return _seconds(low, trial and trial - earliest)


def _half_open_calls(recording: Recording) -> Range | None:
    trial = recording.trial
    if trial is None or recording.retry_target is None:
        return None
    exact = trial.passed < trial.size and (not trial.queued or _queued_by_breaker(trial, recording))
    return Range(low=trial.passed, high=trial.passed if exact else None)


def _queued_by_breaker(trial: Burst, recording: Recording) -> bool:
    """Whether the requests that neither called nor ended were waiting for the trial, and not just slow."""
    if (capacity := recording.capacity) is None:
        return False
    if capacity.queued:
        return capacity.passed == trial.passed
    waited = trial.released - trial.sent - recording.stalled(trial.sent, trial.released)
    return waited > max(MIN_WAIT_SECONDS, 3 * (capacity.released - capacity.sent))


def _close_seconds(recording: Recording) -> Range | None:
    if not recording.recoveries:
        return None
    last = recording.recoveries[-1]
    if not last.complete:
        return _seconds(last.ended - last.began, None)
    first = recording.recoveries[0]
    streak = list(takewhile(lambda exchange: exchange.served, reversed(first.exchanges)))
    before = first.exchanges[: -len(streak)]
    return _seconds(before[-1].sent - first.began if before else 0, streak[-1].calls[0].arrived - first.began)


def _timeout_seconds(recording: Recording, retry_delays: list[float]) -> Range | None:
    exchange = next(iter(recording.of("hang")), None)
    if exchange is None or not exchange.calls or (limit := recording.hang_ended) is None:
        return None
    call, *repeats = exchange.calls_to(exchange.calls[0].target)
    # Each sign that the service stopped waiting, and how much earlier the timeout may have fired.
    signs = [(exchange.ended, 0.0), (call.ended if call.outcome == "abandoned" else None, 0.0)]
    if repeats and call.target == recording.retry_target:
        signs.append((repeats[0].arrived, 2 * retry_delays[0] if retry_delays else limit))
    seen = [(moment, lead) for moment, lead in signs if moment is not None and moment <= limit]
    if not seen:
        return _seconds(limit - call.arrived, None)
    moment, lead = min(seen)
    stalled = recording.stalled(call.arrived, moment)
    return _seconds(moment - lead - call.arrived - stalled, moment - exchange.sent)


def _reuses_connections(recording: Recording) -> bool | None:
    exchanges = recording.of("baseline", "recovery")
    uses = Counter(call.connection for exchange in exchanges for call in exchange.calls)
    if uses and max(uses.values()) > 1:
        return True
    return False if uses.total() >= MIN_CALLS_FOR_REUSE else None
