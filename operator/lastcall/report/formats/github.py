"""Workflow commands, which GitHub Actions shows as annotations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lastcall.report.view import Issue, View, alerts_of
from lastcall.report.views import views_of
from lastcall.report.words import as_python, printable, without_commands

if TYPE_CHECKING:
    from lastcall.model.results import Result

COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
IN_MESSAGE = {"%": "%25", "\n": "%0A"}
MESSAGE_ESCAPES = str.maketrans(IN_MESSAGE)
PROPERTY_ESCAPES = str.maketrans(IN_MESSAGE | {":": "%3A", ",": "%2C"})


def render(result: Result) -> str:
    return render_several([result])


def render_several(results: Sequence[Result]) -> str:
    views = views_of(results)
    verdicts = (printable(line) + "\n" for view in views for line in _verdict(view))
    return "".join(map(_annotation, alerts_of(views))) + without_commands("".join(verdicts), as_python)


def _verdict(view: View) -> list[str]:
    return [
        f"{view.status.upper()}: {view.title}: {view.headline}",
        *(f"- {row}" for row in view.measurements),
    ]


def _annotation(issue: Issue) -> str:
    properties = {"file": issue.file, "line": issue.file and issue.line, "title": issue.rule}
    listed = ",".join(
        f"{name}={printable(str(value)).translate(PROPERTY_ESCAPES)}"
        for name, value in properties.items()
        if value
    )
    rest = without_commands(f"{listed}::{issue.text.translate(MESSAGE_ESCAPES)}", as_python)
    return f"::{COMMANDS[issue.severity]} {rest}\n"
