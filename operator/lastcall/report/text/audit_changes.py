"""The changes between two audits, for the terminal."""

from collections.abc import Iterator

from lastcall.report.text.run import SEVERITY_STYLES, divider, document, spaced, wrap
from lastcall.report.text.terminal import Terminal
from lastcall.report.view import Issue, Table
from lastcall.report.views.audit_changes import CHANGE_NAMES, AuditChanges, Change
from lastcall.report.words import printable


def render(changes: AuditChanges, terminal: Terminal) -> str:
    """The totals come last, so that they stay on the screen."""
    blocks = []
    for team, found in changes.teams.items():
        if team and any(found.values()):
            blocks.append([divider(team, terminal)])
        blocks += (list(_section(change, issues, terminal)) for change, issues in found.items() if issues)
    sides = (
        wrap(f"{view.status.upper()}: {view.headline}", terminal, f"{label:<7}")
        for label, view in changes.sides.items()
    )
    summary = [
        *(line for lines in sides for line in lines),
        *(line for caveat in changes.caveats for line in wrap(caveat, terminal, "")),
        terminal.paint(changes.headline, "bold"),
    ]
    return document(spaced(*blocks, _table(changes.table), summary))


def _section(change: Change, issues: list[Issue], terminal: Terminal) -> Iterator[str]:
    yield terminal.paint(CHANGE_NAMES[change], "bold")
    for issue in issues:
        about = ", ".join((issue.subject, *issue.other_subjects))
        about += f" ({issue.detail})" if issue.detail else ""
        lead = f"  {issue.severity}[{printable(issue.rule)}] "
        yield terminal.paint(lead, SEVERITY_STYLES[issue.severity]) + printable(
            f"{about} {issue.place}".rstrip()
        )
        if change == "new":
            yield from wrap(issue.message, terminal, "    ")
            yield from wrap(issue.fix, terminal, "    Fix: ", "bold green")


def _table(table: Table) -> list[str]:
    rows = [list(map(printable, row)) for row in (table.header, *table.rows)] if table.rows else []
    first, *widths = [max(map(len, column)) for column in zip(*rows, strict=True)] or [0]
    return [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]) for name, *cells in rows
    ]
