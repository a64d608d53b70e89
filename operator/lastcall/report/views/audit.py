"""An audit."""

from collections import Counter
from dataclasses import replace

from lastcall.model.audit import SEVERITIES, AuditResult, Finding, InputProblem
from lastcall.model.plural import count
from lastcall.report.view import Issue, View

RANKS = {severity: rank for rank, severity in enumerate(SEVERITIES)}
STDIN = ("-", "<stdin>")


def view(result: AuditResult) -> View:
    findings = sorted(result.findings, key=lambda finding: RANKS[finding.severity])
    failing = -1 if result.fail_on == "never" else RANKS[result.fail_on]
    issues = [_issue(finding, RANKS[finding.severity] <= failing) for finding in findings]
    return replace(summary(result), issues=[*map(_problem, result.problems), *issues])


def summary(result: AuditResult) -> View:
    """The view without its issues."""
    found = Counter(finding.severity for finding in result.findings)
    counted = f"{count(found['error'], 'error')} and {count(found['warning'], 'warning')}"
    subjects = [str(workload) for workload in result.workloads]
    left_out = {
        "Exempted": (len(result.exemptions), "finding"),
        "In the baseline": (result.baselined, "finding"),
        "Left open, since the objects do not say": (len(result.unknowns), "check"),
        "Listed with another of the same name": (len(subjects) - len(set(subjects)), "workload"),
    }
    return View(
        kind="audit",
        title="Shutdown audit",
        verdict=result.verdict,
        headline=f"{counted} in {count(len(result.workloads), 'workload')}",
        subjects=subjects,
        reasons=["Some input could not be audited."] if result.problems else [],
        facts={label: count(number, noun) for label, (number, noun) in left_out.items() if number},
        notes=[f"Not checked: {check}" for check in result.skipped_checks],
    )


def _issue(finding: Finding, fails: bool) -> Issue:
    in_file = finding.file not in (None, *STDIN)
    return Issue(
        finding.rule,
        finding.severity,
        str(finding.workload),
        finding.message,
        finding.fix,
        fails,
        detail=f"container {finding.container}" if finding.container else "",
        key=f"{finding.container} {finding.object} {finding.field}",
        file=finding.file if in_file else finding.template,
        line=finding.line if in_file else None,
    )


def _problem(problem: InputProblem) -> Issue:
    file = None if problem.file in STDIN else problem.file
    subject = file or "input"
    return Issue(
        "unreadable-input",
        "error",
        subject,
        problem.message,
        key=problem.message,
        file=file,
        line=problem.line,
    )
