"""What has changed between two audits. A fault is fixed only if the second one looked for it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from posixpath import dirname
from typing import Literal

from lastcall.model.audit import AuditResult, InputProblem
from lastcall.report.view import Issue, Table, View
from lastcall.report.views import audit
from lastcall.report.views.workloads import RANKS, Row, Workloads, once_per_place

Change = Literal["new", "fixed", "unconfirmed", "unchanged"]
CHANGE_NAMES: dict[Change, str] = {
    "new": "New",
    "fixed": "Fixed",
    "unconfirmed": "Not known to be fixed",
    "unchanged": "Unchanged",
}


@dataclass
class AuditChanges:
    title: str
    headline: str
    sides: dict[str, View]
    caveats: list[str]
    teams: dict[str, dict[Change, list[Issue]]]
    """The errors and warnings. Without teams, all are under the empty name."""

    @property
    def table(self) -> Table:
        rows = [
            [team, *(f"{len(found[each]):,}" for each in CHANGE_NAMES)] for team, found in self.teams.items()
        ]
        return Table("By team", ["Team", *CHANGE_NAMES.values()], [] if "" in self.teams else rows)


def changes_between(before: AuditResult, after: AuditResult) -> AuditChanges:
    old, new = Workloads(before), Workloads(after)
    by_team = bool(before.team_label or after.team_label)
    teams: dict[str, dict[Change, list[Issue]]] = {}
    known = set(map(_gap, (*before.problems, *before.not_checked)))
    gaps = [each for each in (*after.problems, *after.not_checked) if _gap(each) not in known]
    skipped = bool(set(after.skipped_checks) - set(before.skipped_checks))
    for was, now in _paired(old.rows, new.rows):
        row = now if now and (after.team_label or not was) else was
        assert row
        # A repository may keep each kind of object in a folder of its own.
        lost_service = was and now and was.workload.budget and not now.workload.budget
        unseen = skipped or any(lost_service or _is_near(each, row) for each in gaps)
        found = teams.setdefault(row.team if by_team else "", {each: [] for each in CHANGE_NAMES})
        for change, issue in _changes(was, now, unseen=unseen):
            found[change].append(issue)
    for found in teams.values():
        for change, issues in found.items():
            found[change] = once_per_place(sorted(issues, key=lambda issue: RANKS[issue.severity]))
    totals = {change: sum(len(found[change]) for found in teams.values()) for change in CHANGE_NAMES}
    counted = (
        f"{totals[each]:,} {name.lower()}"
        for each, name in CHANGE_NAMES.items()
        if totals[each] or each != "unconfirmed"
    )
    order: tuple[Change, ...] = ("new", "unchanged", "unconfirmed", "fixed")
    worst_first = sorted(sorted(teams), key=lambda team: [-len(teams[team][each]) for each in order])
    return AuditChanges(
        "Changes between two audits",
        f"Errors and warnings: {', '.join(counted)}",
        {"Before": audit.view(before, old), "After": audit.view(after, new)},
        list(_caveats(before, after)),
        {team: teams[team] for team in worst_first},
    )


def _caveats(before: AuditResult, after: AuditResult) -> Iterator[str]:
    if (
        before.audited_at
        and after.audited_at
        and after.audited_at.timestamp() < before.audited_at.timestamp()
    ):
        yield "The second audit is the older one."
    if before.sources != after.sources and before.sources and after.sources:
        yield f"They read different input: {', '.join(before.sources)}, and then {', '.join(after.sources)}."
    if before.baselined > len(before.baselined_findings) or after.baselined > len(after.baselined_findings):
        yield "An audit by release 0.1 does not list what its baseline accepted, so that is not compared."


def _paired(old: list[Row], new: list[Row]) -> Iterator[tuple[Row | None, Row | None]]:
    """By name and origin. A workload whose file has moved is found by its name, if no other has that."""
    later = {row.workload.id: row for row in new}
    namesakes = Counter((side, str(row.workload)) for side, rows in enumerate((old, new)) for row in rows)
    by_name = {str(row.workload): row.workload.id for row in new}
    for row in old:
        name = str(row.workload)
        is_unique = namesakes[0, name] == namesakes[1, name] == 1
        yield row, later.pop(by_name[name] if is_unique else row.workload.id, None)
    yield from ((None, row) for row in later.values())


def _faults(row: Row | None) -> dict[tuple[str, str, int], Issue]:
    """Of any severity. A finding in the baseline is still there."""
    faults, seen = {}, Counter[tuple[str, str]]()
    issues = sorted((*row.findings, *row.baselined), key=lambda each: RANKS[each.severity]) if row else ()
    for issue in issues:
        # Not by its field or its words, which change with a fix that falls short.
        seen[issue.rule, issue.container] += 1
        own = replace(issue, subject=row.subject if row else "", other_subjects=())
        faults[issue.rule, issue.container, seen[issue.rule, issue.container]] = own
    return faults


def _changes(was: Row | None, now: Row | None, *, unseen: bool) -> Iterator[tuple[Change, Issue]]:
    old, new = _faults(was), _faults(now)
    for key, issue in new.items():
        earlier = old.get(key)
        if issue.severity == "info":
            continue
        if earlier and RANKS[earlier.severity] <= RANKS[issue.severity]:
            yield "unchanged", issue
        else:
            yield (
                "new",
                _remarked(issue, f"was {earlier.severity}" if earlier else "" if was else "new workload"),
            )
    for key, issue in old.items():
        if issue.severity == "info" or (key in new and new[key].severity != "info"):
            continue
        why = "it is still found, as advice" if key in new else _why_unconfirmed(issue, now, unseen=unseen)
        yield "unconfirmed" if why else "fixed", replace(_remarked(issue, why), fix="", code="")


def _why_unconfirmed(issue: Issue, now: Row | None, *, unseen: bool) -> str:
    if now is None:
        return "the workload is gone, or was not audited"
    if any(each.rule == issue.rule for each in now.exempted):
        return "it is now exempted"
    if issue.rule in now.workload.ignored_rules:
        return "a profile now ignores the rule"
    if any(each.rule == issue.rule for each in now.unknown):
        return "the rule can no longer decide"
    return "input that it may depend on was not checked" if unseen else ""


def _remarked(issue: Issue, remark: str) -> Issue:
    return replace(issue, detail="; ".join(filter(None, (issue.detail, remark))))


def _gap(problem: InputProblem) -> tuple[str | None, str]:
    return problem.file, problem.message


def _is_near(problem: InputProblem, row: Row) -> bool:
    """Whether it may have hidden the workload's Service, say, and with that a finding."""
    workload = row.workload
    if not (problem.file and workload.file):
        # On a cluster it begins with the object's kind and name, and its namespace if it has one.
        return f" {workload.namespace}/" in problem.message or "/" not in problem.message.partition(":")[0]
    return dirname(workload.file) == dirname(problem.file)
