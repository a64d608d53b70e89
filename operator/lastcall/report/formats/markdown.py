"""GitHub-flavoured Markdown, for pull requests and job summaries."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from lastcall.model.plural import count
from lastcall.report.text.terminal import PLAIN
from lastcall.report.text.timeline import draw
from lastcall.report.view import Issue, View, longest_duration
from lastcall.report.views import view_of
from lastcall.report.words import as_python, code_spans, printable, without_commands

if TYPE_CHECKING:
    from lastcall.model.results import Result

# A pull request's comment holds 65,536 characters.
MAX_ISSUE_CHARACTERS = 40_000
MAX_NOTE_CHARACTERS = 5_000
OPEN_ISSUES = 5
SIGNS = {"pass": "✅", "fail": "❌", "inconclusive": "❔"}
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
# Markup, and what GitHub makes links, lists or emoji of.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$]|:(?=[^\s\d])|(?<=www)\.|^[-+=]", re.IGNORECASE)


def render(result: "Result") -> str:
    view = view_of(result)
    heading = f"## {SIGNS[view.verdict]} {_text(view.title)}"
    facts = [[label, value] for label, value in view.facts.items()]
    return _document(
        [
            heading,
            *_verdict(view),
            *_rule_counts(view.issues),
            *_issues(view.issues, MAX_ISSUE_CHARACTERS),
            *_timeline(view),
            *_measurements(view),
            *_table(["Detail", "Value"], facts),
            *_notes(view),
        ]
    )


def compare(before: "Result", after: "Result") -> str:
    views = {"Before": view_of(before), "After": view_of(after)}
    pair = views.values()
    labels = dict.fromkeys(label for view in pair for label in view.facts)
    rows = [
        ["Verdict", *(f"{SIGNS[view.verdict]} {view.verdict}" for view in pair)],
        ["Result", *(view.headline for view in pair)],
        *([label, *(view.facts.get(label, "") for view in pair)] for label in labels),
    ]
    blocks = ["## Before and after", *_table(["", *views], rows)]
    for label, view in views.items():
        blocks += [f"### {label}: {_text(view.title)}", *_verdict(view)]
        blocks += [*_issues(view.issues, MAX_ISSUE_CHARACTERS // 2), *_timeline(view, longest_duration(pair))]
        blocks += [*_measurements(view), *_notes(view)]
    return _document(blocks)


def _document(blocks: list[str]) -> str:
    return without_commands("\n\n".join(blocks) + "\n", as_python)


def _verdict(view: View) -> list[str]:
    return [f"**{view.verdict.capitalize()}:** {_text(view.headline)}", *map(_prose, view.reasons)]


def _rule_counts(issues: list[Issue]) -> list[str]:
    if len(issues) <= OPEN_ISSUES:
        return []
    counts = Counter((issue.severity, issue.rule) for issue in issues)
    rows = [[severity, rule, f"{found:,}"] for (severity, rule), found in counts.items()]
    return _table(["Severity", "Rule", "Found"], rows)


def _issues(issues: list[Issue], room: int) -> list[str]:
    items = _as_many_as_fit(map(_issue, issues), len(issues), room)
    shown, folded = items[:OPEN_ISSUES], items[OPEN_ISSUES:]
    if not folded:
        return shown
    return [*shown, f"<details><summary>{len(issues) - len(shown):,} more</summary>", *folded, "</details>"]


def _issue(issue: Issue) -> str:
    about = [_code(issue.subject), _text(issue.detail), _code(issue.place)]
    lines = [
        f"- **{_text(issue.rule)}** ({issue.severity}) {' · '.join(filter(None, about))}",
        _prose(issue.message),
        issue.fix and f"**Fix:** {_prose(issue.fix)}",
    ]
    return "\\\n  ".join(filter(None, lines))


def _measurements(view: View) -> list[str]:
    rows = [[row.name, row.status, row.measured, row.expected] for row in view.measurements]
    return _table(["Check", "Status", "Measured", "Expected"], rows)


def _notes(view: View) -> list[str]:
    items = (f"> {_prose(note)}" for note in view.notes)
    return _as_many_as_fit(items, len(view.notes), MAX_NOTE_CHARACTERS)


def _as_many_as_fit(items: Iterable[str], total: int, room: int) -> list[str]:
    kept: list[str] = []
    for item in items:
        room -= len(item) + 2
        if room < 0:
            return [
                *kept,
                f"{count(total - len(kept), 'other')} did not fit here. The JSON result has them all.",
            ]
        kept.append(item)
    return kept


def _timeline(view: View, seconds: float | None = None) -> list[str]:
    if view.timeline is None:
        return []
    picture = "\n".join(draw(view.timeline, PLAIN, seconds))
    fence = _longer_backticks(picture, 3)
    return [f"{fence}text\n{picture}\n{fence}"]


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return ["\n".join(f"| {' | '.join(line)} |" for line in lines)] if rows else []


def _prose(text: str) -> str:
    return "".join(_code(piece) if is_code else _text(piece) for piece, is_code in code_spans(text.strip()))


def _text(text: str) -> str:
    escaped = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(text)))
    # No escape stops a mention; a space of no width does.
    return escaped.replace("@", "@&#8203;")


def _code(text: str) -> str:
    fence = _longer_backticks(text, 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}" if text else ""


def _longer_backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
