"""Any result but an audit for the terminal."""

import textwrap
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from lastcall.report.text.terminal import PLAIN, VERDICT_STYLES, Terminal
from lastcall.report.text.timeline import draw
from lastcall.report.timeline import Timeline, on_one_scale
from lastcall.report.view import STATUSES, Comparison, Issue, Measurement, Patch, Round, Status, View
from lastcall.report.views import view_of
from lastcall.report.words import as_python, printable, without_commands

if TYPE_CHECKING:
    from lastcall.model.results import Result

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
SIGNS: dict[Status, tuple[str, str]] = {
    "pass": ("✓", "green"),
    "fail": ("✕", "bold red"),
    "warning": ("▲", "yellow"),
    "unknown": ("?", "yellow"),
    "not-applicable": ("○", "dim"),
}


def render(result: Result, terminal: Terminal = PLAIN) -> str:
    view = view_of(result)
    (timeline,) = on_one_scale([view.timeline])
    return document(_lines(view, timeline, terminal))


def compare(comparison: Comparison, terminal: Terminal = PLAIN) -> str:
    """One run above the other. Both verdicts come first, and again at the end."""
    sides = comparison.sides
    lines = [" → ".join(f"{label} {_badge(view, terminal).rstrip(':')}" for label, view in sides.items())]
    lines += [*wrap(comparison.caveat, terminal, ""), ""]
    for (label, view), timeline in zip(sides.items(), comparison.timelines, strict=True):
        lines += [divider(label, terminal)]
        lines += [*_lines(view, timeline, terminal), ""]
    return document([*lines, *(f"{label:<7}{verdict_line(view, terminal)}" for label, view in sides.items())])


def document(lines: list[str]) -> str:
    return without_commands("\n".join(lines) + "\n", as_python)


def _lines(view: View, timeline: Timeline | None, terminal: Terminal) -> list[str]:
    """The verdict and the fix come last, so that they stay on the screen."""
    timelines = on_one_scale([each.view.timeline for each in view.compared.values()])
    return spaced(
        *(_lines(replace(part, compared={}), None, terminal) for part in view.parts),
        [terminal.paint(printable(view.title), "bold")],
        draw(timeline, terminal),
        *(
            [divider(f"{label}: round {each.number}", terminal), *draw(picture, terminal)]
            for (label, each), picture in zip(view.compared.items(), timelines, strict=True)
            if picture
        ),
        _rounds(view, terminal),
        _measurements(view.measurements, terminal),
        *summary_blocks(view, terminal),
        *(_patch_blocks(view.patch, terminal) if view.patch else ()),
        *(issue_lines(issue, terminal) for issue in view.own_issues),
    )


def _rounds(view: View, terminal: Terminal) -> list[str]:
    """A title can list several changes, so rounds that share one print it once."""
    lines, first = [], dict[str, int]()
    for each in view.rounds:
        earlier = first.setdefault(each.title, each.number)
        like = f"Like round {earlier}"
        is_repeat = earlier != each.number and len(each.title) > len(like)
        lines += round_lines(replace(each, title=like) if is_repeat else each, terminal, view.reasons)
    return lines


def round_lines(finished: Round, terminal: Terminal, told: Collection[str] = ()) -> list[str]:
    """`told` are reasons that the report gives elsewhere."""
    verdict = finished.view.verdict
    lead = f"{SIGNS[STATUSES[verdict]][0]} Round {finished.number}  "
    causes = f": {finished.causes}" if finished.causes else ""
    reasons = finished.view.reasons[:1] if verdict == "inconclusive" else []
    reason = "".join(f". {each}" for each in reasons if each not in told)
    return [
        *wrap(finished.title or verdict, terminal, lead, VERDICT_STYLES[verdict]),
        *wrap(finished.view.headline + causes + reason, terminal, " " * len(lead)),
    ]


def _patch_blocks(patch: Patch, terminal: Terminal) -> list[list[str]]:
    changes = (
        [
            *(terminal.paint(line, "bold") for line in wrap(change.fix, terminal)),
            *(terminal.paint(line, "dim") for line in wrap(change.message, terminal)),
            *(f"    {terminal.paint(line, 'green')}" for line in change.code_lines),
        ]
        for change in patch.changes
    )
    # The command stays on one line, so that it can be copied.
    command = [f"    {printable(patch.command)}"] if patch.command else []
    return [[terminal.paint(patch.title, "bold")], *changes, [*wrap(patch.how_to_apply, terminal), *command]]


def spaced(*blocks: list[str]) -> list[str]:
    """The blocks, with an empty line between them."""
    return [line for block in blocks if block for line in ("", *block)][1:]


def summary_blocks(view: View, terminal: Terminal) -> list[list[str]]:
    """The facts, the notes and the verdict."""
    margin = max(map(len, view.facts), default=0) + 2
    facts = (wrap(value, terminal, f"  {label:<{margin}}", "dim") for label, value in view.facts.items())
    return [
        [line for lines in facts for line in lines],
        [terminal.paint(line, "dim") for note in view.notes for line in wrap(note, terminal, "  · ")],
        [verdict_line(view, terminal), *(line for reason in view.reasons for line in wrap(reason, terminal))],
    ]


def divider(label: str, terminal: Terminal) -> str:
    return terminal.paint(f"── {printable(label)} ".ljust(terminal.width, "─"), "dim")


def _badge(view: View, terminal: Terminal) -> str:
    word = f" {view.verdict.upper()} " if terminal.colour else f"{view.verdict.upper()}:"
    return terminal.paint(word, f"bold reverse {VERDICT_STYLES[view.verdict]}")


def verdict_line(view: View, terminal: Terminal) -> str:
    return f"{_badge(view, terminal)} {terminal.paint(printable(view.headline), 'bold')}"


def _measurements(measurements: list[Measurement], terminal: Terminal) -> list[str]:
    margin = max((len(printable(row.name)) for row in measurements), default=0) + 2
    lines = []
    for row in measurements:
        sign, style = SIGNS[row.status]
        expected = f" (expected: {row.expected})" if row.expected and row.status != "pass" else ""
        lines += wrap(row.measured + expected, terminal, f"  {sign} {printable(row.name):<{margin}}", style)
    return lines


def issue_lines(issue: Issue, terminal: Terminal) -> list[str]:
    name = terminal.paint(printable(issue.rule), SEVERITY_STYLES[issue.severity])
    return [
        f"  {name}  {terminal.paint(printable(issue.detail), 'dim')}".rstrip(),
        *wrap(issue.message, terminal, "    "),
        *wrap(issue.fix, terminal, "    Fix: ", "bold green"),
        *(f"         {terminal.paint(line, 'green')}" for line in issue.code_lines),
    ]


def wrap(text: str, terminal: Terminal, lead: str = "  ", lead_style: str = "") -> list[str]:
    wrapped = textwrap.wrap(
        printable(text), max(terminal.width - len(lead), 20), break_long_words=False, break_on_hyphens=False
    )
    painted, indent = terminal.paint(lead, lead_style), " " * len(lead)
    return [(indent if number else painted) + line for number, line in enumerate(wrapped)]
