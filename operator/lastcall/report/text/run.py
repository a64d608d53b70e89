"""The terminal form of every result that has a timeline."""

import textwrap
from typing import TYPE_CHECKING

from lastcall.report.text.terminal import PLAIN, VERDICT_STYLES, Terminal
from lastcall.report.text.timeline import draw
from lastcall.report.view import Issue, Measurement, Status, View, longest_duration
from lastcall.report.views import view_of
from lastcall.report.words import as_python, printable, without_commands

if TYPE_CHECKING:
    from lastcall.model.results import Result

SIGNS: dict[Status, tuple[str, str]] = {
    "pass": ("✓", "green"),
    "fail": ("✕", "bold red"),
    "warning": ("▲", "yellow"),
    "unknown": ("?", "yellow"),
    "not-applicable": ("○", "dim"),
}


def render(result: "Result", terminal: Terminal = PLAIN) -> str:
    return _document(_lines(view_of(result), terminal))


def compare(before: "Result", after: "Result", terminal: Terminal = PLAIN) -> str:
    """One above the other, on one time scale."""
    views = {"Before": view_of(before), "After": view_of(after)}
    seconds = longest_duration(views.values())
    lines = []
    for label, view in views.items():
        lines += [terminal.paint(f"── {label} ".ljust(terminal.width, "─"), "dim")]
        lines += [*_lines(view, terminal, seconds), ""]
    return _document([*lines, *(f"{label:<7}{_verdict(view, terminal)}" for label, view in views.items())])


def _document(lines: list[str]) -> str:
    return without_commands("\n".join(lines) + "\n", as_python)


def _lines(view: View, terminal: Terminal, seconds: float | None = None) -> list[str]:
    """The verdict and the fix come last, where a terminal leaves the eye."""
    margin = max(map(len, view.facts), default=0) + 2
    blocks = [
        [terminal.paint(printable(view.title), "bold")],
        draw(view.timeline, terminal, seconds) if view.timeline else [],
        _measurements(view.measurements, terminal),
        [
            line
            for label, value in view.facts.items()
            for line in _wrap(value, terminal, f"  {label:<{margin}}", "dim")
        ],
        [terminal.paint(line, "dim") for note in view.notes for line in _wrap(note, terminal, "  · ")],
        [_verdict(view, terminal), *(line for reason in view.reasons for line in _wrap(reason, terminal))],
        *(_issue(issue, terminal) for issue in view.issues),
    ]
    return [line for block in blocks if block for line in ("", *block)][1:]


def _verdict(view: View, terminal: Terminal) -> str:
    word = f" {view.verdict.upper()} " if terminal.colour else f"{view.verdict.upper()}:"
    badge = terminal.paint(word, f"bold reverse {VERDICT_STYLES[view.verdict]}")
    return f"{badge} {terminal.paint(printable(view.headline), 'bold')}"


def _measurements(measurements: list[Measurement], terminal: Terminal) -> list[str]:
    margin = max((len(printable(row.name)) for row in measurements), default=0) + 2
    lines = []
    for row in measurements:
        sign, style = SIGNS[row.status]
        expected = f" (expected: {row.expected})" if row.expected and row.status != "pass" else ""
        lines += _wrap(row.measured + expected, terminal, f"  {sign} {printable(row.name):<{margin}}", style)
    return lines


def _issue(issue: Issue, terminal: Terminal) -> list[str]:
    name = terminal.paint(printable(issue.rule), "bold red" if issue.fails else "bold yellow")
    return [
        f"  {name}  {terminal.paint(printable(issue.detail), 'dim')}".rstrip(),
        *_wrap(issue.message, terminal, "    "),
        *_wrap(issue.fix, terminal, "    Fix: ", "bold green"),
    ]


def _wrap(text: str, terminal: Terminal, lead: str = "  ", lead_style: str = "") -> list[str]:
    wrapped = textwrap.wrap(
        printable(text), max(terminal.width - len(lead), 20), break_long_words=False, break_on_hyphens=False
    )
    painted, indent = terminal.paint(lead, lead_style), " " * len(lead)
    return [(indent if number else painted) + line for number, line in enumerate(wrapped)]
