"""A breaker test."""

from collections import Counter
from itertools import groupby

from lastcall.model.audit import Severity
from lastcall.model.breaker import BreakerResult, BreakerState, Check, DependencyState
from lastcall.model.plural import count
from lastcall.report.timeline import Chart, Span, Timeline, Tone, Track
from lastcall.report.view import Issue, Measurement, Status, View
from lastcall.report.words import moment, seconds

TONES: dict[DependencyState | BreakerState, Tone] = {
    "healthy": "good",
    "failing": "bad",
    "refusing": "shut",
    "hanging": "uneasy",
    "flaky": "waiting",
    "closed": "good",
    "open": "shut",
    "half-open": "uneasy",
    "unknown": "waiting",
}


def view(result: BreakerResult) -> View:
    failed = [check for check in result.checks if check.status == "fail"]
    failed.sort(key=lambda check: not check.required)
    shown_as_issues = {f"{check.name}: {check.measured}" for check in failed}
    load = f"{count(result.requests, 'request')} and {count(result.calls, 'call')} to the dependency"
    return View(
        kind="breaker",
        title=f"Breaker test of {result.command}",
        verdict=result.verdict,
        headline=_headline(result.checks),
        subjects=[result.command],
        reasons=[reason for reason in result.reasons if reason not in shown_as_issues],
        issues=[_issue(check, result) for check in failed],
        measurements=[
            Measurement(check.name, _status(check), check.measured, check.expected) for check in result.checks
        ],
        facts=_openings(result)
        | {"Load": f"{load} in {seconds(result.duration)}", "Started": moment(result.started_at)},
        notes=result.notes,
        time=result.started_at,
        timeline=_timeline(result) if result.buckets else None,
    )


def _opened_at(result: BreakerResult) -> list[float]:
    """Each time that it went from closed to open. A trial call that fails does not open it anew."""
    known = [span for span in result.breaker_states if span.state in ("open", "closed")]
    states = [(state, next(spans).start) for state, spans in groupby(known, lambda span: span.state)]
    return [start for state, start in states if state == "open"]


def _openings(result: BreakerResult) -> dict[str, str]:
    times = " · ".join(f"{time:.1f} s" for time in _opened_at(result))
    return {"Breaker seen to open at": times} if times else {}


def _status(check: Check) -> Status:
    return "warning" if check.status == "fail" and not check.required else check.status


def _headline(checks: list[Check]) -> str:
    if not checks:
        return "Nothing was measured"
    found = Counter(map(_status, checks))
    applicable = len(checks) - found["not-applicable"]
    words: dict[Status, str] = {"fail": "failed", "warning": "warned", "unknown": "unknown"}
    rest = "".join(f", {found[status]} {word}" for status, word in words.items() if found[status])
    return f"{found['pass']} of {count(applicable, 'check')} passed{rest}"


def _issue(check: Check, result: BreakerResult) -> Issue:
    severity: Severity = "error" if check.required else "warning"
    detail = f"expected: {check.expected}" if check.expected else ""
    return Issue(check.name, severity, result.command, check.measured, check.fix, check.required, detail)


def _timeline(result: BreakerResult) -> Timeline:
    line, buckets = Timeline.over(result.duration, result.bucket_seconds, result.started_at), result.buckets
    failed = line.sums((bucket.start, bucket.failed) for bucket in buckets)
    requests = line.sums((bucket.start, bucket.requests) for bucket in buckets)
    calls = line.sums((bucket.start, bucket.calls) for bucket in buckets)
    line.charts = [
        Chart("requests", "rate", {"": requests}, f"{result.requests:,}"),
        Chart("failed", "drops", {"error or no reply": failed} if any(failed) else {}, f"{sum(failed):,.0f}"),
        Chart("calls", "rate", {"": calls}, f"{result.calls:,}"),
    ]
    for name, states in (("dependency", result.dependency_states), ("breaker", result.breaker_states)):
        if spans := [Span(span.state, TONES[span.state], span.start, span.end) for span in states]:
            line.tracks.append(Track(name, spans, group=name))
    line.marks = [(time, "open") for time in _opened_at(result)]
    return line
