"""GitHub-flavoured Markdown, for pull requests and job summaries."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from lastcall.model.plural import count
from lastcall.report.text.terminal import PLAIN
from lastcall.report.text.timeline import draw
from lastcall.report.timeline import Timeline, on_one_scale
from lastcall.report.view import WORST_FIRST, Issue, View, worst_verdict
from lastcall.report.views import comparison_of, view_of, views_of
from lastcall.report.words import as_python, code_spans, printable, without_commands

if TYPE_CHECKING:
    from lastcall.model.results import Result

# A pull request's comment holds 65,536 characters.
MAX_CHARACTERS = 60_000
MAX_ISSUE_CHARACTERS = 40_000
MAX_NOTE_CHARACTERS = 5_000
MAX_ROWS = 100
OPEN_ISSUES = 5
SIGNS = {"pass": "✅", "fail": "❌", "inconclusive": "❔"}
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
# Markup, and what GitHub makes links, lists or emoji of.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$]|:(?=[^\s\d])|(?<=www)\.|^[-+=]", re.IGNORECASE)


def render(result: "Result") -> str:
    return _document(_report(view_of(result), "##", share=1))


def render_several(results: Sequence["Result"]) -> str:
    """A table of all verdicts, then the reports that fit, with those that did not pass first."""
    views = sorted(views_of(results), key=lambda view: WORST_FIRST.index(view.verdict))
    passed = sum(view.verdict == "pass" for view in views)
    rows = [[_signed(view), view.title, view.headline] for view in views]
    blocks = [f"## {SIGNS[worst_verdict(views)]} lastcall: {passed:,} of {len(views):,} passed"]
    blocks += _table(["Verdict", "Run", "Result"], rows[:MAX_ROWS])
    share = 1 / min(max(len(views), 2), 8)
    reports = ("\n\n".join(_folded_if_passed(view, _report(view, "###", share))) for view in views)
    room = MAX_CHARACTERS - sum(map(len, blocks))
    return _document([*blocks, *_as_many_as_fit(reports, len(views), room)])


def compare(before: "Result", after: "Result") -> str:
    comparison = comparison_of(before, after)
    sides, pair = comparison.sides, comparison.sides.values()
    labels = dict.fromkeys(label for view in pair for label in view.facts)
    rows = [
        ["Verdict", *map(_signed, pair)],
        ["Result", *(view.headline for view in pair)],
        *([label, *(view.facts.get(label, "") for view in pair)] for label in labels),
    ]
    heading = " → ".join(f"{label} {_signed(view)}" for label, view in sides.items())
    blocks = [f"## {heading}", _prose(comparison.caveat), *_table(["", *sides], rows)]
    for (label, view), timeline in zip(sides.items(), comparison.timelines, strict=True):
        blocks += [f"### {label}: {_text(view.title)}", *_verdict(view)]
        blocks += [*_issues(view.issues, MAX_ISSUE_CHARACTERS // 2), *_timeline(timeline)]
        blocks += [*_measurements(view), *_notes(view, MAX_NOTE_CHARACTERS)]
    return _document(blocks)


def _report(view: View, heading_marks: str, share: float) -> list[str]:
    """`share` is the part of a comment that its issues and notes may fill."""
    return [
        f"{heading_marks} {SIGNS[view.verdict]} {_text(view.title)}",
        *_verdict(view),
        *_rule_counts(view.issues),
        *_issues(view.issues, int(share * MAX_ISSUE_CHARACTERS)),
        *_timeline(*on_one_scale([view.timeline])),
        *_measurements(view),
        *_table(["Detail", "Value"], [[label, value] for label, value in view.facts.items()]),
        *_notes(view, int(share * MAX_NOTE_CHARACTERS)),
    ]


def _folded_if_passed(view: View, blocks: list[str]) -> list[str]:
    if view.verdict != "pass" or view.issues:
        return blocks
    return [blocks[0], "<details><summary>Details</summary>", *blocks[1:], "</details>"]


def _signed(view: View) -> str:
    return f"{SIGNS[view.verdict]} {view.verdict}"


def _document(blocks: list[str]) -> str:
    return without_commands("\n\n".join(filter(None, blocks)) + "\n", as_python)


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


def _notes(view: View, room: int) -> list[str]:
    items = (f"> {_prose(note)}" for note in view.notes)
    return _as_many_as_fit(items, len(view.notes), room)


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


def _timeline(timeline: Timeline | None) -> list[str]:
    if timeline is None:
        return []
    picture = "\n".join(draw(timeline, PLAIN))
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
