"""From what a drill saw to its causes and its verdict. Pure."""

from dataclasses import dataclass, field, replace

from lastcall.drill.attribution import attribute, drops_by_cause
from lastcall.drill.cause import Match, total
from lastcall.drill.causes import CAUSES
from lastcall.drill.evidence import NONE_OPEN, limits, missing_evidence
from lastcall.drill.record import Record
from lastcall.model.base import Verdict
from lastcall.model.drill import Cause
from lastcall.model.plural import count


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reasons: list[str]
    causes: list[Cause]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Finding:
    cause: Cause
    blamed: bool
    excused: bool
    seen: bool
    """A pod showed the fault, whether or not a request was hit."""


def judge(record: Record, max_dropped: int) -> Judgement:
    if record.starved:
        # A runner that is held up reads late, connects to stale addresses and keeps pods from draining.
        unmatched = [Match(drop, []) for drop in record.drops]
        reasons = [*record.abort_reasons, f"{record.starved}, so the service cannot be judged."]
        return Judgement(
            "inconclusive", reasons, [_find("unexplained", unmatched, record).cause] if unmatched else []
        )
    findings = _findings(record, max_dropped)
    causes = [finding.cause for finding in findings]
    failures = _failures(findings, max_dropped)
    if record.abort_reasons:
        return Judgement("inconclusive", record.abort_reasons + failures, causes)
    if failures:
        return Judgement("fail", failures, causes)
    measured = {cause.cause for cause in causes if cause.dropped}
    if doubts := _unblamed_drops(findings, max_dropped) + missing_evidence(record, measured):
        return Judgement("inconclusive", doubts, causes)
    return Judgement("pass", _why_it_passed(record, findings, max_dropped), causes, limits(record))


def find_causes(record: Record, max_dropped: int = 0) -> list[Cause]:
    """The causes, with the most drops first. Without load, they come from the pods' timelines alone."""
    return [finding.cause for finding in _findings(record, max_dropped)]


def counted_drops(record: Record) -> int:
    """The drops that count against the budget."""
    return _counted(_findings(record, 0))


def needs_more_background(record: Record, max_dropped: int) -> bool:
    """Whether more load after the rollout could tell its drops from background errors."""
    claims = attribute(record)
    sure = sum(total(claim.matches) for claim in claims if claim.sure)
    timed = sum(total(claim.matches) for claim in claims if not claim.by_kind)
    seen = any(rule.seen_in(record) for rule in CAUSES.values() if rule.when_seen == "fails")
    return not seen and sure <= max_dropped < timed


def needs_another_round(record: Record, max_dropped: int) -> bool:
    """Whether only bad luck, with no request open as a pod stopped, stands in the way of a verdict."""
    return judge(record, max_dropped).reasons == [NONE_OPEN]


def _findings(record: Record, max_dropped: int) -> list[_Finding]:
    matches, reused_ports = drops_by_cause(record)
    findings = []
    # A container that must outlast the server must also outlast a sleep that is advised for the server.
    for name in sorted(CAUSES, key=lambda name: name == "container-stopped-first"):
        if matches[name] or CAUSES[name].seen_in(record):
            findings.append(finding := _find(name, matches[name], record, reused_ports[name]))
            if finding.cause.advice and (sleep := finding.cause.advice.sleep_seconds):
                record = replace(record, advised_sleep=max(sleep, record.advised_sleep))
    over_budget = sum(finding.cause.dropped for finding in findings if finding.blamed) > max_dropped
    for finding in findings:
        cause, when_seen = finding.cause, CAUSES[finding.cause.cause].when_seen
        uncovered = when_seen == "fails" or not (
            cause.dropped or (when_seen == "within-any-budget" and max_dropped)
        )
        cause.fails = finding.blamed and ((over_budget and cause.dropped > 0) or (finding.seen and uncovered))
    return sorted(findings, key=lambda each: (each.excused, -each.cause.dropped, not each.cause.fails))


def _find(name: str, matches: list[Match], record: Record, reused_ports: int = 0) -> _Finding:
    rule = CAUSES[name]
    # Connections that reused a port do not show how long routing took, so the fix ignores them.
    description = rule.describe(record, matches)
    later = (
        f" {reused_ports:,} more failed to connect later, probably because of stale conntrack entries from "
        "those."
    )
    traced = [] if name == "unexplained" else matches
    seen = [pod.name for pod in rule.seen_in(record)]
    suspects = [window.pod.name for match in traced for window in match.windows if window.pod]
    observed = total(
        match for match in traced if match.drop.pod or not match.windows or match.windows[0].observed
    )
    cause = Cause(
        cause=name,
        dropped=total(matches) + reused_ports,
        pods=list(dict.fromkeys(seen + suspects)),
        container=description.container.name if description.container else None,
        evidence=description.evidence + (later if reused_ports else ""),
        basis="observed" if seen or 2 * observed > total(matches) else "inferred",
        fix=description.fix,
        advice=description.advice,
        fails=False,
    )
    return _Finding(cause, rule.blames(record, matches), rule.excuses(record, matches), bool(seen))


def _failures(findings: list[_Finding], max_dropped: int) -> list[str]:
    failing = [finding.cause for finding in findings if finding.cause.fails]
    if not failing:
        return []
    reasons = [CAUSES[failing[0].cause].summary]
    blamed, dropped = sum(cause.dropped for cause in failing), _counted(findings)
    if 2 * blamed < dropped:
        reasons.insert(
            0,
            f"The rollout's faults explain only {blamed:,} of {dropped:,} drops; the rest have another "
            "cause.",
        )
    if blamed > max_dropped > 0:
        reasons.append(f"{count(blamed, 'request')} dropped, over the budget of {max_dropped}.")
    seen = [finding.cause for finding in findings if finding.cause.fails and finding.seen]
    return list(dict.fromkeys(reasons + [CAUSES[cause.cause].summary for cause in seen]))


def _counted(findings: list[_Finding]) -> int:
    return sum(finding.cause.dropped for finding in findings if not finding.excused)


def _unblamed_drops(findings: list[_Finding], max_dropped: int) -> list[str]:
    if (dropped := _counted(findings)) <= max_dropped:
        return []
    unblamed = [finding.cause.cause for finding in findings if not (finding.blamed or finding.excused)]
    if "errors-while-draining" in unblamed:
        return [
            "The drilled path is the readiness route, which a good service fails on purpose as it stops. "
            "Drill a path that does real work."
        ]
    if unblamed[:1] == ["overloaded-by-drill"]:
        return [f"{count(dropped, 'request')} dropped, but the drill's own load may be the cause."]
    return [f"{count(dropped, 'request')} dropped, but the rollout was not shown to be the cause."]


def _why_it_passed(record: Record, findings: list[_Finding], max_dropped: int) -> list[str]:
    stopped = count(sum(pod.deleted is not None for pod in record.pods), "pod")
    if not record.loaded:
        return [f"{stopped} stopped within the grace period, and no hook failed."]
    if dropped := _counted(findings):
        return [
            f"{count(dropped, 'request')} dropped, within the budget of {max_dropped}, while {stopped} "
            "stopped."
        ]
    if excused := sum(finding.cause.dropped for finding in findings):
        return [
            f"{count(excused, 'request')} dropped while {stopped} stopped, but the cause does not count "
            "against the service."
        ]
    return [f"No request was dropped while {stopped} stopped."]
