"""For the terminal."""

from typing import TYPE_CHECKING

from lastcall.report.text.terminal import PLAIN, Terminal
from lastcall.report.views import comparison_of
from lastcall.report.words import as_python, without_commands

if TYPE_CHECKING:
    from lastcall.model.results import Result


def render(result: Result, terminal: Terminal = PLAIN) -> str:
    if result.kind == "audit":
        from lastcall.report.text import audit

        return without_commands(audit.render(result, terminal), as_python)
    from lastcall.report.text import run

    return run.render(result, terminal)


def compare(before: Result, after: Result, terminal: Terminal = PLAIN) -> str:
    from lastcall.report.text import audit_changes, run
    from lastcall.report.views.audit_changes import changes_between

    if before.kind == "audit" and after.kind == "audit":
        return audit_changes.render(changes_between(before, after), terminal)
    return run.compare(comparison_of(before, after), terminal)
