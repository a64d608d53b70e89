"""One team's part of an audit."""

from dataclasses import replace

from lastcall.model.audit import SEVERITIES, AuditedWorkload, AuditResult, Finding
from lastcall.model.base import Verdict
from lastcall.model.errors import InputError

MAX_TEAMS_NAMED = 20


def only_team(result: AuditResult, team: str) -> AuditResult:
    """The team's workloads and findings, with a verdict of their own. Input that was not checked stays."""
    if not result.team_label:
        raise InputError("this audit was not grouped by team: run it again with --team-label KEY")
    workloads = [workload for workload in result.workloads if workload.team == team]
    if not workloads:
        known = sorted({workload.team for workload in result.workloads if workload.team})[:MAX_TEAMS_NAMED]
        raise InputError(f"no workload has {result.team_label}={team}. Teams: {', '.join(known) or 'none'}")
    return _only(result, workloads, team)


def team_in_both(before: AuditResult, after: AuditResult, team: str) -> list[AuditResult]:
    """A workload that has changed teams counts for its new one, so that it is neither gone nor new."""
    teams = {
        each.id: each.team for result in (before, after) if result.team_label for each in result.workloads
    }
    if team not in teams.values():
        only_team(after if after.team_label else before, team)  # It says what is wrong.
    return [
        _only(result, [each for each in result.workloads if teams.get(each.id) == team], team)
        for result in (before, after)
    ]


def _only(result: AuditResult, workloads: list[AuditedWorkload], team: str) -> AuditResult:
    ids = {workload.id for workload in workloads}

    def own(findings: list[Finding]) -> list[Finding]:
        return [
            replace(finding, affects=[each for each in finding.affects if each in ids])
            for finding in findings
            if not ids.isdisjoint(finding.workload_ids)
        ]

    findings, baselined = own(result.findings), own(result.baselined_findings)
    failing = () if result.fail_on == "never" else SEVERITIES[: SEVERITIES.index(result.fail_on) + 1]
    verdict: Verdict = "inconclusive" if result.verdict != "pass" and result.gaps else "pass"
    return replace(
        result,
        verdict="fail" if any(finding.severity in failing for finding in findings) else verdict,
        workloads=workloads,
        findings=findings,
        baselined=len(baselined),
        baselined_findings=baselined,
        exemptions=[each for each in result.exemptions if each.workload_id in ids],
        unknowns=[each for each in result.unknowns if each.workload_id in ids],
        sources=[f"team {team}", *result.sources],
    )
