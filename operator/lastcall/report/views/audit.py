"""An audit."""

from collections import Counter

from lastcall.model.audit import AuditResult, InputProblem
from lastcall.model.plural import count
from lastcall.report.view import STDIN, Issue, Table, View
from lastcall.report.views.gaps import describe_unknowns
from lastcall.report.views.history import describe_rollout
from lastcall.report.views.workloads import STATE_NAMES, Row, Workloads, file_and_line, once_per_place
from lastcall.report.words import moment

MAX_SOURCES_IN_TITLE = 3


def view(result: AuditResult, workloads: Workloads | None = None) -> View:
    workloads = workloads or Workloads(result)
    rows = workloads.rows
    left_out = {
        "Exempted": (len(result.exemptions), "finding"),
        "Merged into a row with the same name": (sum(row.copies - 1 for row in rows), "workload"),
    }
    teams = _teams(workloads) if result.team_label else {}
    findings = once_per_place(workloads.findings)
    return View(
        kind="audit",
        title=_title(result.sources),
        verdict=result.verdict,
        shown_as=result.headline.lower(),
        headline=_headline(result, sum(row.state == "unknown" for row in rows)),
        subjects=[row.subject for row in rows],
        reasons=["Some input could not be read, so its workloads are missing."] if result.problems else [],
        issues=[
            *(_input_issue(problem, skipped=False) for problem in result.problems),
            *findings,
            *(_input_issue(problem, skipped=True) for problem in result.not_checked),
        ],
        facts={label: count(number, noun) for label, (number, noun) in left_out.items() if number},
        notes=[
            *(f"Not checked: {check}" for check in result.skipped_checks),
            *(f"Unknown: {line}" for line in describe_unknowns(result)),
        ],
        time=result.audited_at,
        baselined=workloads.baselined,
        issues_by_team=_issues_by_team(teams, findings),
        tables=[_team_table(teams, result), _rollout_table(rows)],
    )


def _title(sources: list[str]) -> str:
    names = ["standard input" if source in STDIN else source for source in sources[:MAX_SOURCES_IN_TITLE]]
    more = f" and {len(sources) - len(names):,} more" if len(sources) > len(names) else ""
    return f"Shutdown audit of {', '.join(names)}{more}" if names else "Shutdown audit"


def _headline(result: AuditResult, unknown: int) -> str:
    found = Counter(finding.severity for finding in result.findings)
    total, affected = len(result.workloads), len(result.at_risk)
    # Before workloads had origins, those of one name could not be counted apart.
    part = f"{affected:,} of " if 0 < affected < total == len({each.id for each in result.workloads}) else ""
    counted = f"{count(found['error'], 'error')} and {count(found['warning'], 'warning')}"
    inputs = len(result.problems) + len(result.not_checked)
    parts = [
        f"{counted} in {part}{count(total, 'workload')}",
        f"{count(unknown, 'workload')} unknown" if unknown else "",
        f"{count(result.baselined, 'finding')} in the baseline" if result.baselined else "",
        f"{count(inputs, 'input')} not checked" if inputs else "",
        f"{count(len(result.skipped_checks), 'check')} skipped" if result.skipped_checks else "",
    ]
    return "; ".join(filter(None, parts))


def _input_issue(problem: InputProblem, skipped: bool) -> Issue:
    file = None if problem.file in STDIN else problem.file
    return Issue(
        "not-checked" if skipped else "unreadable-input",
        "warning" if skipped else "error",
        file or "input",
        problem.message,
        fails=not skipped,
        key=problem.message,
        file=file,
        line=problem.line,
        place=file_and_line(problem.file, problem.line),
        skipped=skipped,
    )


def _teams(workloads: Workloads) -> dict[str, list[Row]]:
    """Each team's workloads. The team with the most errors comes first, and then that with most warnings."""
    teams: dict[str, list[Row]] = {}
    for row in workloads.worst_first():
        teams.setdefault(row.team, []).append(row)
    return dict(sorted(teams.items(), key=lambda team: _fault_counts(team[1]), reverse=True))


def _fault_counts(rows: list[Row]) -> list[int]:
    return [sum(counts) for counts in zip(*(row.faults for row in rows), strict=True)]


def _state_counts(rows: list[Row]) -> list[int]:
    states = Counter(row.state for row in rows)
    return [states[state] for state in STATE_NAMES]


def _issues_by_team(teams: dict[str, list[Row]], findings: list[Issue]) -> dict[str, list[Issue]]:
    team_of = {row.subject: team for team, rows in teams.items() for row in rows}
    found: dict[str, list[Issue]] = {team: [] for team in teams}
    for issue in findings if teams else ():
        for team in {team_of[subject] for subject in (issue.subject, *issue.other_subjects)}:
            found[team].append(issue)
    return found


def _team_table(teams: dict[str, list[Row]], result: AuditResult) -> Table:
    rows = [
        [team, *(f"{number:,}" for number in (*_state_counts(members), *_fault_counts(members)))]
        for team, members in teams.items()
    ]
    return Table(
        f"Workloads by {result.team_label}", ["Team", *STATE_NAMES.values(), "Errors", "Warnings"], rows
    )


def _rollout_table(rows: list[Row]) -> Table:
    last = [(row.subject, row.workload.rollouts[0]) for row in rows if row.workload.rollouts]
    last.sort(key=lambda item: not item[1].faults)
    cells = [
        [subject, moment(seen.started_at), seen.trigger, describe_rollout(seen)] for subject, seen in last
    ]
    return Table("Last rollouts, seen without load", ["Workload", "When", "Why", "Seen"], cells)
