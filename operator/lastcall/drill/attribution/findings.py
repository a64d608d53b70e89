"""The causes that a record shows, and which of them fail the drill. Pure."""

from dataclasses import dataclass, replace

from lastcall.drill.attribution.claims import drops_by_cause
from lastcall.drill.cause import Match, total
from lastcall.drill.causes import CAUSES
from lastcall.drill.recording.record import Record
from lastcall.model.checks import CauseName
from lastcall.model.drill import Cause


@dataclass(frozen=True)
class Finding:
    name: CauseName
    cause: Cause
    blamed: bool
    excused: bool
    seen: bool
    """A pod showed the fault, whether or not a request was hit."""
    routes: frozenset[str]
    """Those on which it dropped requests."""
    only_through: frozenset[str]
    """The same, if they all lead through a proxy and nothing else showed it. Otherwise empty."""


def find(record: Record, max_dropped: int = 0) -> list[Finding]:
    """With the most drops first. Without load, they come from the pods' timelines alone."""
    if record.starved:
        # A runner that is held up reads late, connects to stale addresses and keeps pods from draining.
        unmatched = [Match(drop, []) for drop in record.drops]
        return [_finding(CauseName.UNEXPLAINED, unmatched, record)] if unmatched else []
    matches, reused_ports = drops_by_cause(record)
    findings = []
    # A container that must outlast the server must also outlast a sleep that is advised for the server.
    for name in sorted(CAUSES, key=lambda name: name == CauseName.CONTAINER_STOPPED_FIRST):
        if matches[name] or CAUSES[name].seen_in(record):
            findings.append(finding := _finding(name, matches[name], record, reused_ports[name]))
            if finding.cause.advice and (sleep := finding.cause.advice.sleep_seconds):
                record = replace(record, advised_sleep=max(sleep, record.advised_sleep))
    over_budget = sum(finding.cause.dropped for finding in findings if finding.blamed) > max_dropped
    for finding in findings:
        cause, when_seen = finding.cause, CAUSES[finding.name].when_seen
        uncovered = when_seen == "fails" or not (
            cause.dropped or (when_seen == "within-any-budget" and max_dropped)
        )
        cause.fails = finding.blamed and ((over_budget and cause.dropped > 0) or (finding.seen and uncovered))
    return sorted(findings, key=lambda each: (each.excused, -each.cause.dropped, not each.cause.fails))


def counted(findings: list[Finding]) -> int:
    """The drops that count against the budget."""
    return sum(finding.cause.dropped for finding in findings if not finding.excused)


def _finding(name: CauseName, matches: list[Match], record: Record, reused_ports: int = 0) -> Finding:
    rule = CAUSES[name]
    # Connections that reused a port do not show how long routing took, so the fix ignores them.
    description = rule.describe(record, matches)
    later = (
        f" {reused_ports:,} more failed to connect later, probably because of stale conntrack entries from "
        "those."
    )
    traced = [] if name == CauseName.UNEXPLAINED else matches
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
    routes = frozenset(match.drop.route for match in matches)
    behind_proxies = not seen and routes <= record.proxied and not any(match.drop.pod for match in matches)
    blamed, excused = rule.blames(record, matches), rule.excuses(record, matches)
    return Finding(
        name, cause, blamed, excused, bool(seen), routes, routes if behind_proxies else frozenset()
    )
