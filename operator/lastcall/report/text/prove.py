"""A run of `lastcall prove` for the terminal."""

from lastcall.model.prove import ProveResult
from lastcall.report.text.run import divider, document, issue_lines, spaced, summary_blocks, wrap
from lastcall.report.text.terminal import VERDICT_STYLES, Terminal
from lastcall.report.text.timeline import draw
from lastcall.report.timeline import on_one_scale
from lastcall.report.view import Issue
from lastcall.report.views import prove
from lastcall.report.words import printable

SIGNS = {"pass": "✓", "fail": "✕", "inconclusive": "?"}


def render(result: ProveResult, terminal: Terminal) -> str:
    view = prove.view(result)
    timelines = on_one_scale([each.view.timeline for each in view.compared.values()])
    pictures = [
        [divider(f"{label}: round {each.number}", terminal), *draw(timeline, terminal)]
        for (label, each), timeline in zip(view.compared.items(), timelines, strict=True)
        if timeline
    ]
    lines = spaced(
        [terminal.paint(printable(view.title), "bold")],
        *pictures,
        [line for each in view.rounds for line in round_lines(each, terminal)],
        *summary_blocks(view, terminal),
        *_patch(view, terminal),
        *(issue_lines(issue, terminal) for issue in view.code_fixes),
    )
    return document(lines)


def round_lines(finished: prove.Round, terminal: Terminal) -> list[str]:
    verdict = finished.view.verdict
    lead = f"{SIGNS[verdict]} Round {finished.number}  "
    causes = f": {finished.causes}" if finished.causes else ""
    reason = f". {finished.view.reasons[0]}" if verdict == "inconclusive" and finished.view.reasons else ""
    return [
        *wrap(finished.title or verdict, terminal, lead, VERDICT_STYLES[verdict]),
        *wrap(finished.view.headline + causes + reason, terminal, " " * len(lead)),
    ]


def _patch(view: prove.ProveView, terminal: Terminal) -> list[list[str]]:
    if not view.changes:
        return []
    # The command stays on one line, so that it can be copied.
    command = [f"    {printable(view.command)}"] if view.command else []
    return [
        [terminal.paint(view.patch_title, "bold")],
        *(_change(change, terminal) for change in view.changes),
        [*wrap(view.how_to_apply, terminal), *command],
    ]


def _change(change: Issue, terminal: Terminal) -> list[str]:
    return [
        *(terminal.paint(line, "bold") for line in wrap(change.fix, terminal)),
        *(terminal.paint(line, "dim") for line in wrap(change.message, terminal)),
        *(f"    {terminal.paint(line, 'green')}" for line in change.code_lines),
    ]
