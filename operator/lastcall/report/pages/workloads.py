"""The audit's page. Its script draws only the rows in view, from the data made here."""

from collections import Counter
from typing import Any

from lastcall.model.audit import AuditResult
from lastcall.report.pages import fill
from lastcall.report.view import Issue
from lastcall.report.views import audit
from lastcall.report.views.history import describe_drill, describe_rollout, drill_drops, drill_status
from lastcall.report.views.workloads import STATE_NAMES, Row, Workloads
from lastcall.report.words import moment, printable, printable_lines

ROWS_WITHOUT_SCRIPT = 200


class _Texts(dict[str | None, int]):
    """Numbers each distinct text, since a large audit repeats a few texts many times. 0 is no text."""

    def __missing__(self, text: str | None) -> int:
        self[text] = len(self)
        return self[text]


def audit_page(result: AuditResult) -> str:
    workloads = Workloads(result)
    view, rows, texts = audit.view(result, workloads), workloads.worst_first(), _Texts({"": 0})
    state_names = dict(STATE_NAMES)
    nothing_found = "Nothing was found."
    if result.baselined > len(result.baselined_findings):  # Version 0.1 kept only their number.
        state_names["clear"] = "Nothing new"
        nothing_found = "Nothing new was found. It may have findings in the baseline."
    data = {
        "workloads": [_row(row, texts) for row in rows],
        "stateNames": state_names,
        "nothingFound": nothing_found,
        "texts": [printable_lines(text or "") for text in texts],
    }
    return fill(
        "audit",
        title=view.title,
        time=view.time,
        view=view,
        result=result,
        states=Counter(row.state for row in rows),
        state_names=state_names,
        static_rows=[(row, [*row.findings, *_remarks(row)]) for row in rows[:ROWS_WITHOUT_SCRIPT]],
        data=data,
    )


def _remarks(row: Row) -> list[Issue]:
    """What an open row shows below its findings."""
    remarks = [*row.baselined, *row.exempted, *row.unknown]
    if drill := row.workload.last_drill:
        has_fix = any(issue.rule == "drill-failed" for issue in row.findings)
        fix = "" if has_fix else drill.fix or ""
        detail = f"{drill.name}, {moment(drill.finished_at)}"
        remarks.append(Issue("last drill", "info", row.subject, describe_drill(drill), fix, detail=detail))
    for seen in row.workload.rollouts:
        detail = f"{moment(seen.started_at)}, seen without load"
        remarks.append(Issue(seen.trigger, "info", row.subject, describe_rollout(seen), detail=detail))
    return remarks


def _row(row: Row, texts: _Texts) -> dict[str, Any]:
    workload = row.workload
    budget, drill = workload.budget, workload.last_drill
    counts = {"in the baseline": row.baselined, "exempted": row.exempted, "unknown": row.unknown}
    fields: dict[str, Any] = {
        "name": printable(workload.name),
        "namespace": texts[workload.namespace],
        "kind": texts[workload.kind],
        "origin": texts[workload.origin or ""],
        "team": texts[row.team],
        "state": row.state,
        "findings": [_issue(issue, texts) for issue in row.findings],
    }
    optional = {
        "budget": row.copies == 1
        and budget
        and (budget.grace, budget.routing_lag, budget.hook, budget.drain, budget.sidecar),
        "faults": any(faults := row.faults) and faults,
        "copies": row.copies > 1 and row.copies,
        "drill": drill and (*drill_status(drill), drill_drops(drill)),
        "remarks": [_issue(issue, texts) for issue in _remarks(row)],
        "aside": ", ".join(f"{len(issues)} {label}" for label, issues in counts.items() if issues),
    }
    return fields | {name: value for name, value in optional.items() if value}


def _issue(issue: Issue, texts: _Texts) -> list[int]:
    """In the order of ISSUE_FIELDS in the script."""
    fields = (issue.severity, issue.rule, issue.detail, issue.place, issue.message, issue.fix, issue.code)
    return [texts[field] for field in fields]
