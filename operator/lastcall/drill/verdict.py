"""From what a drill saw to its causes, its checks and its verdict. Pure."""

from dataclasses import dataclass

from lastcall.drill.attribution.claims import attribute
from lastcall.drill.attribution.findings import Finding, counted, find
from lastcall.drill.cause import total
from lastcall.drill.causes import CAUSES
from lastcall.drill.checks import list_checks
from lastcall.drill.checks.reasons import Doubt, slug
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import stops
from lastcall.model.base import Verdict
from lastcall.model.checks import Check, CheckName, verdict_of
from lastcall.model.drill import Cause
from lastcall.model.plural import count


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reasons: list[str]
    causes: list[Cause]
    checks: list[Check]


def judge(record: Record, max_dropped: int) -> Judgement:
    findings = find(record, max_dropped)
    checks = list_checks(record, findings, max_dropped)
    verdict, failures = verdict_of(checks), _failures(findings, max_dropped)
    doubts = [each for each in checks if each.state == "not-measured" and each.reason != slug(Doubt.SPOILED)]
    if verdict == "pass":
        jobs = [each.detail for each in checks if each.check == CheckName.FINISHES_JOBS]
        reasons = [_why_it_passed(record, findings, max_dropped), *jobs]
    elif verdict == "fail":
        unseen = [each.detail for each in doubts if each.check == CheckName.ROLLOUT_SEEN]
        reasons = failures + record.abort_reasons + unseen
    else:
        reasons = record.abort_reasons + [each.detail for each in doubts] + failures
    return Judgement(verdict, list(dict.fromkeys(reasons)), [each.cause for each in findings], checks)


def find_causes(record: Record) -> list[Cause]:
    return [finding.cause for finding in find(record)]


def counted_drops(record: Record) -> int:
    """The drops that count against the budget."""
    return counted(find(record))


def needs_more_background(record: Record, max_dropped: int) -> bool:
    """Whether more load after the rollout could tell its drops from background errors."""
    claims = attribute(record)
    sure = sum(total(claim.matches) for claim in claims if claim.sure)
    timed = sum(total(claim.matches) for claim in claims if not claim.by_kind)
    seen = any(rule.seen_in(record) for rule in CAUSES.values() if rule.when_seen == "fails")
    return not seen and sure <= max_dropped < timed


def needs_another_round(record: Record, max_dropped: int) -> bool:
    """Whether only bad luck, with nothing open as a pod stopped, stands in the way of a verdict."""
    lacking = {each.reason for each in judge(record, max_dropped).checks if each.state != "proven"}
    bad_luck = (Doubt.NONE_OPEN, Doubt.NO_YOUNG_SLOW_REQUEST, Doubt.NO_JOB_OPEN)
    return bool(lacking) and lacking <= set(map(slug, bad_luck))


def _failures(findings: list[Finding], max_dropped: int) -> list[str]:
    failing = [finding for finding in findings if finding.cause.fails]
    if not failing:
        return []
    reasons = [CAUSES[failing[0].name].summary]
    blamed, dropped = sum(finding.cause.dropped for finding in failing), counted(findings)
    if 2 * blamed < dropped:
        reasons.insert(
            0,
            f"The rollout's faults explain only {blamed:,} of {dropped:,} drops; the rest have another "
            "cause.",
        )
    if blamed > max_dropped > 0:
        reasons.append(f"{count(blamed, 'request')} dropped, over the budget of {max_dropped}.")
    return reasons + [CAUSES[finding.name].summary for finding in failing if finding.seen]


def _why_it_passed(record: Record, findings: list[Finding], max_dropped: int) -> str:
    stopped = count(len(stops(record)), "pod")
    if not record.loaded:
        return f"{stopped} stopped within the grace period, and no hook failed."
    if dropped := counted(findings):
        return (
            f"{count(dropped, 'request')} dropped, within the budget of {max_dropped}, while {stopped} "
            "stopped."
        )
    if excused := sum(finding.cause.dropped for finding in findings):
        return (
            f"{count(excused, 'request')} dropped while {stopped} stopped, but the cause does not count "
            "against the service."
        )
    return f"No request was dropped while {stopped} stopped."
