"""Judge the measurements. Each function makes one check; CHECKS lists them as they are shown."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from lastcall.breaker.recording import Recording
from lastcall.breaker.requirements import (
    DEFAULT_ATTEMPTS,
    DEFAULT_HALF_OPEN_CALLS,
    DEFAULT_TIMEOUT_SECONDS,
    tolerance,
)
from lastcall.model.breaker import Check, CheckStatus, Measurements, Range
from lastcall.model.plural import count
from lastcall.model.policy import Bound, BreakerPolicy

SLOW_REJECTION_SECONDS = 0.25  # an open breaker answers at once; much more is a retry or a queue
NOT_SHOWN = "not measured"
NEVER_OPENED = "no breaker opened in this run"

_STATUSES: dict[bool | None, CheckStatus] = {True: "pass", False: "fail", None: "unknown"}


@dataclass(frozen=True)
class Evidence:
    seen: Measurements
    policy: BreakerPolicy
    recording: Recording


def within(figure: Range | None, bound: Bound | None, timed: bool = False) -> bool | None:
    """None if the figure's range lies on both sides of the bound."""
    if figure is None:
        return None
    lowest = bound.min if bound and bound.min is not None else 0
    highest = bound.max if bound and bound.max is not None else float("inf")
    if timed:
        lowest, highest = lowest - tolerance(lowest), highest + tolerance(highest)
    high = float("inf") if figure.high is None else figure.high
    if figure.low > highest or high < lowest:
        return False
    return True if lowest <= figure.low and high <= highest else None


def _check(name: str, holds: bool | None, required: bool, measured: str, expected: str, fix: str) -> Check:
    return Check(
        name=name,
        status=_STATUSES[holds],
        required=required,
        measured=measured or NOT_SHOWN,
        expected=expected,
        fix=fix if holds is False else "",
    )


def _skipped(name: str, why: str) -> Check:
    return Check(name=name, status="not-applicable", required=False, measured=why)


def _either(value: bool | None, yes: str, no: str) -> str:
    return {True: yes, False: no, None: ""}[value]


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{round(seconds, 1):g} s"


def _duration(figure: Range | None) -> str:
    if figure is None:
        return ""
    if figure.high is None:
        return f"more than {_time(figure.low)}"
    if figure.high - figure.low <= tolerance(figure.low):
        return _time((figure.low + figure.high) / 2)
    return f"{_time(figure.low)} to {_time(figure.high)}"


def _number(figure: Range | None, noun: str) -> str:
    if figure is None:
        return ""
    nouns = noun if (figure.high or figure.low) == 1 else f"{noun}s"
    if figure.high is None:
        return f"at least {figure.low:g} {nouns}"
    if figure.low == figure.high:
        return f"{figure.low:g} {nouns}"
    return f"{figure.low:g} to {figure.high:g} {nouns}"


def _limits(bound: Bound | None, unit: str = "") -> str:
    ends = [("at least", bound.min), ("at most", bound.max)] if bound else []
    return " and ".join(f"{words} {value:g}{unit}" for words, value in ends if value is not None)


def _or_default(bound: Bound | None, default: Bound) -> Bound:
    return bound if bound and _limits(bound) else default


def _setting(bound: Bound | None, words: str) -> str:
    return f"{words} ({bound.env})" if bound and bound.env else words


def survives(evidence: Evidence) -> Check:
    holds, measured = (None, "") if evidence.recording.stopped else (True, "kept running")
    if crash := evidence.recording.crash:
        holds, measured = False, crash
    fix = "Catch every error that the call can raise."
    return _check("survives", holds, True, measured, "keeps running", fix)


def breaker_opens(evidence: Evidence) -> Check:
    seen, outage = evidence.seen, evidence.recording.of("outage", "surge")
    calls = sum(len(exchange.calls) for exchange in outage)
    lasted = (outage[-1].ended or evidence.recording.duration) - outage[0].sent if outage else 0
    extent = f"{count(calls, 'failed call')} in {_time(lasted)}"
    measured = {
        True: f"calls stopped after {extent}",
        False: f"still calling after {extent}",
        None: f"still calling after {extent}, too few to rule out a breaker that needs more traffic",
    }[seen.opens]
    fix = "Put a circuit breaker around the call. If there is one, make it count 5xx replies and open sooner."
    return _check("breaker-opens", seen.opens, evidence.policy.required, measured, "calls stop", fix)


def failure_threshold(evidence: Evidence) -> Check:
    seen, bound = evidence.seen, evidence.policy.failure_threshold
    if seen.opens is False and not _limits(bound):
        return _skipped("failure-threshold", NEVER_OPENED)
    noun = {"calls": "failed call", "requests": "failed request", None: "failure"}[seen.counts]
    holds = within(seen.failures_to_open, bound) if seen.opens or _limits(bound) else None
    fix = f"Change {_setting(bound, 'the number of failures that opens the breaker')}."
    measured = _number(seen.failures_to_open, noun)
    return _check("failure-threshold", holds, bool(_limits(bound)), measured, _limits(bound), fix)


def fails_fast(evidence: Evidence) -> Check:
    if evidence.seen.opens is False:
        return _skipped("fails-fast", NEVER_OPENED)
    figure = evidence.seen.fail_fast_seconds
    healthy = [
        exchange.ended - exchange.sent for exchange in evidence.recording.of("baseline") if exchange.ended
    ]
    limit = statistics.median(healthy or [0]) + SLOW_REJECTION_SECONDS
    expected = f"at most {_time(SLOW_REJECTION_SECONDS)} over a healthy reply"
    fix = "Do not retry or queue a call that the open breaker has refused."
    holds = within(figure, Bound(max=limit))
    return _check("fails-fast", holds, evidence.policy.required, _duration(figure), expected, fix)


def open_seconds(evidence: Evidence) -> Check:
    if evidence.seen.opens is False:
        return _skipped("open-seconds", NEVER_OPENED)
    figure, bound = evidence.seen.open_seconds, evidence.policy.open_seconds
    holds = within(figure, bound, timed=True) if _limits(bound) or (figure and figure.high) else None
    fix = f"Change {_setting(bound, 'how long the breaker stays open')}."
    return _check("open-seconds", holds, bool(_limits(bound)), _duration(figure), _limits(bound, " s"), fix)


def half_open_calls(evidence: Evidence) -> Check:
    if evidence.seen.opens is False:
        return _skipped("half-open-calls", NEVER_OPENED)
    figure, given = evidence.seen.half_open_calls, evidence.policy.half_open_calls
    bound, trial = _or_default(given, DEFAULT_HALF_OPEN_CALLS), evidence.recording.trial
    every = figure is not None and trial is not None and figure.low >= trial.size
    measured = _number(figure, "trial call") + (": every call passes" if every else "")
    fix = (
        f"Limit {_setting(given, 'the trial calls')}, or a recovering dependency gets the whole load at once."
    )
    return _check("half-open-calls", within(figure, bound), given is not None, measured, _limits(bound), fix)


def recovers(evidence: Evidence) -> Check:
    seen = evidence.seen
    figure, holds = seen.close_seconds, None
    if figure and figure.high is not None:
        holds = True
    elif figure and seen.open_seconds and seen.open_seconds.high is not None:
        # A breaker may lengthen its open time after a failed trial, so allow it four times as long.
        holds = False if figure.low > 4 * seen.open_seconds.high + 5 else None
    fix = "Let a trial call that succeeds close the breaker, and replace connections that have failed."
    return _check("recovers", holds, True, _duration(figure), "serves again after the outage", fix)


def opens_on_refusals(evidence: Evidence) -> Check:
    return _opens_on("refusals", evidence.seen.opens_on_refusals, evidence.seen)


def opens_on_timeouts(evidence: Evidence) -> Check:
    return _opens_on("timeouts", evidence.seen.opens_on_timeouts, evidence.seen)


def _opens_on(failures: str, opens: bool | None, seen: Measurements) -> Check:
    if seen.opens is False and not opens:
        return _skipped(f"opens-on-{failures}", NEVER_OPENED)
    measured, fix = _either(opens, "calls stopped", "calls went on"), f"Count {failures} as failures too."
    return _check(f"opens-on-{failures}", opens, False, measured, "calls stop", fix)


def attempts(evidence: Evidence) -> Check:
    figure, given = evidence.seen.attempts, evidence.policy.attempts
    bound = _or_default(given, DEFAULT_ATTEMPTS)
    measured = f"{_number(figure, 'call')} per request" if figure else ""
    fix = f"Change {_setting(given, 'the number of tries')}: each one multiplies the load of an outage."
    return _check("attempts", within(figure, bound), bool(_limits(given)), measured, _limits(bound), fix)


def backoff(evidence: Evidence) -> Check:
    seen = evidence.seen
    if seen.attempts and seen.attempts.high in (1, 2):
        return _skipped("backoff", "no retries" if seen.attempts.high == 1 else "only one retry")
    holds = None if seen.backoff is None else seen.backoff != "fixed"
    delays = ", ".join(map(_time, seen.retry_delay_seconds))
    measured = f"{seen.backoff}: {delays}" if seen.backoff else ""
    fix = "Double the delay with each retry."
    return _check("backoff", holds, evidence.policy.require_backoff, measured, "delays grow", fix)


def jitter(evidence: Evidence) -> Check:
    seen = evidence.seen
    if seen.attempts and seen.attempts.high == 1:
        return _skipped("jitter", "no retries")
    measured = _either(seen.jitter, "delays vary", "the same delay every time")
    fix = "Add random jitter to each delay, so that callers that failed together do not retry together."
    return _check("jitter", seen.jitter, evidence.policy.require_jitter, measured, "delays vary", fix)


def timeout(evidence: Evidence) -> Check:
    figure, given = evidence.seen.timeout_seconds, evidence.policy.timeout_seconds
    bound = _or_default(given, Bound(max=DEFAULT_TIMEOUT_SECONDS))
    holds, measured = within(figure, bound, timed=True), _duration(figure)
    if figure and figure.high is None:
        holds, measured = False, f"none within {_time(figure.low)}"
    fix = f"Set {_setting(given, 'the timeout of the call')} to {_limits(bound, ' s')}."
    return _check("timeout", holds, given is not None, measured, _limits(bound, " s"), fix)


def connection_reuse(evidence: Evidence) -> Check:
    reuses = evidence.seen.reuses_connections
    measured = _either(reuses, "kept alive", "a new connection for each call")
    fix = "Share one client with keep-alive between requests."
    return _check("connection-reuse", reuses, False, measured, "kept alive", fix)


CHECKS: tuple[Callable[[Evidence], Check], ...] = (
    breaker_opens,
    failure_threshold,
    fails_fast,
    open_seconds,
    half_open_calls,
    recovers,
    opens_on_refusals,
    opens_on_timeouts,
    attempts,
    backoff,
    jitter,
    timeout,
    connection_reuse,
    survives,
)
