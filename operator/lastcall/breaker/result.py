"""Builds the result and its verdict from a recording."""

from datetime import datetime

from lastcall.breaker import timeline
from lastcall.breaker.checks import CHECKS, Evidence
from lastcall.breaker.measure import measure
from lastcall.breaker.recording import Recording
from lastcall.model.base import Verdict
from lastcall.model.breaker import BreakerResult, Check
from lastcall.model.policy import BreakerPolicy


def build_result(
    recording: Recording, policy: BreakerPolicy, command: str, started_at: datetime
) -> BreakerResult:
    evidence = Evidence(measure(recording), policy, recording)
    can_be_judged = recording.of("outage") and not recording.stray_calls
    checks = [check(evidence) for check in CHECKS] if can_be_judged else []
    verdict, reasons = judge(checks, recording.stopped)
    bucket_seconds, buckets = timeline.buckets(recording)
    return BreakerResult(
        verdict=verdict,
        reasons=reasons,
        command=command,
        started_at=started_at,
        duration=round(recording.duration, 3),
        requests=len(recording.exchanges),
        calls=sum(len(exchange.calls) for exchange in recording.exchanges),
        measurements=evidence.seen,
        checks=checks,
        dependency_states=timeline.dependency_spans(recording),
        breaker_states=timeline.breaker_spans(recording),
        bucket_seconds=bucket_seconds,
        buckets=buckets,
        notes=_notes(evidence),
    )


def judge(checks: list[Check], stopped: str | None) -> tuple[Verdict, list[str]]:
    required = [check for check in checks if check.required]
    failed = [f"{check.name}: {check.measured}" for check in required if check.status == "fail"]
    unknown = [
        f"{check.name} is unknown: {check.measured}" for check in required if check.status == "unknown"
    ]
    doubts = [stopped] if stopped else unknown
    if failed:
        return "fail", failed + doubts
    if doubts:
        return "inconclusive", doubts
    return "pass", ["Every required check passed."]


def _notes(evidence: Evidence) -> list[str]:
    recording, notes = evidence.recording, []
    if evidence.seen.opens:
        successes = len(recording.of("baseline")) + 1
        notes.append(
            "With other traffic, a breaker that uses a failure rate or a warm-up opens after a different"
            f" number of failures. Here {successes} successes came before the outage."
        )
    if recording.of("outage") and recording.retry_target is None:
        notes.append("A healthy request repeats its call, so retries and trial calls cannot be counted.")
    if recording.capacity and recording.capacity.queued:
        notes.append(
            f"The service makes its calls {recording.capacity.passed} at a time, and queues the rest."
        )
    return notes
