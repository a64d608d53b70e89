"""GitHub-flavoured Markdown, for pull requests and job summaries."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from textwrap import indent
from typing import TYPE_CHECKING

from lastcall.model.plural import count
from lastcall.report.text.terminal import PLAIN
from lastcall.report.text.timeline import draw
from lastcall.report.timeline import Timeline, on_one_scale
from lastcall.report.view import WORST_FIRST, Issue, Table, View, worst_verdict
from lastcall.report.views import comparison_of, view_of, views_of
from lastcall.report.words import as_python, code_spans, moment, printable, printable_lines, without_commands

if TYPE_CHECKING:
    from lastcall.model.results import Result

# A pull request's comment holds 65,536 characters.
MAX_CHARACTERS = 60_000
MAX_ISSUE_CHARACTERS = 36_000
MAX_NOTE_CHARACTERS = 5_000
MAX_ROWS = 100
MAX_TABLE_ROWS = 40
MIN_TEAM_CHARACTERS = 1500
SECTION_CHARACTERS = 250  # for a heading, a fold and a line on what did not fit
OPEN_ISSUES = 5
SIGNS = {"pass": "✅", "fail": "❌", "inconclusive": "❔", "at risk": "⚠️"}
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
        f"{heading_marks} {SIGNS[view.status]} {_text(view.title)}",
        *_verdict(view),
        *(block for table in view.tables for block in _titled_table(table, int(share * MAX_TABLE_ROWS))),
        *_rule_counts(view.issues),
        *(_by_team if view.issues_by_team else _all_issues)(view, int(share * MAX_ISSUE_CHARACTERS)),
        *_folded("In the baseline", view.baselined, int(share * MAX_NOTE_CHARACTERS)),
        *_timeline(*on_one_scale([view.timeline])),
        *_measurements(view),
        *_table(["Detail", "Value"], [[label, value] for label, value in _facts(view).items()]),
        *_notes(view, int(share * MAX_NOTE_CHARACTERS)),
    ]


def _facts(view: View) -> dict[str, str]:
    return view.facts | ({"Started": moment(view.time)} if view.time else {})


def _folded_if_passed(view: View, blocks: list[str]) -> list[str]:
    if view.status != "pass" or view.issues:
        return blocks
    return [blocks[0], *_details("Details", blocks[1:])]


def _signed(view: View) -> str:
    return f"{SIGNS[view.status]} {view.status}"


def _document(blocks: list[str]) -> str:
    return without_commands("\n\n".join(filter(None, blocks)) + "\n", as_python)


def _verdict(view: View) -> list[str]:
    return [f"**{view.status.capitalize()}:** {_text(view.headline)}", *map(_prose, view.reasons)]


def _rule_counts(issues: list[Issue]) -> list[str]:
    if len(issues) <= OPEN_ISSUES:
        return []
    counts = Counter((issue.severity, issue.rule) for issue in issues)
    rows = [[severity, rule, f"{found:,}"] for (severity, rule), found in counts.items()]
    return _table(["Severity", "Rule", "Found"], rows)


def _all_issues(view: View, room: int) -> list[str]:
    """What was not checked has room of its own, so that findings cannot crowd it out."""
    findings = [issue for issue in view.issues if not issue.skipped]
    return [*_issues(findings, room * 9 // 10), *_not_checked(view, room // 10)]


def _not_checked(view: View, room: int) -> list[str]:
    return _issues([issue for issue in view.issues if issue.skipped], room)


def _by_team(view: View, room: int) -> list[str]:
    teams = {team: issues for team, issues in view.issues_by_team.items() if issues}
    of_a_team = {id(issue) for issues in teams.values() for issue in issues}
    blocks = _issues([issue for issue in view.issues if id(issue) not in of_a_team], room // 10)
    room = room * 9 // 10
    each = max(room // max(len(teams), 1), MIN_TEAM_CHARACTERS)
    sections = (
        "\n\n".join([f"#### {_text(team)}", *_issues(issues, each - SECTION_CHARACTERS)])
        for team, issues in teams.items()
    )
    return [*blocks, *_as_many_as_fit(sections, len(teams), room)]


def _issues(issues: list[Issue], room: int) -> list[str]:
    """The first few in full, and the others folded and without their code."""
    texts = (_issue(issue, with_code=index < OPEN_ISSUES) for index, issue in enumerate(issues))
    items = _as_many_as_fit(texts, len(issues), room)
    return [*items[:OPEN_ISSUES], *_details(f"{len(issues) - OPEN_ISSUES:,} more", items[OPEN_ISSUES:])]


def _folded(title: str, issues: list[Issue], room: int) -> list[str]:
    items = _as_many_as_fit((_issue(issue, with_code=False) for issue in issues), len(issues), room)
    return _details(f"{title}: {len(issues):,}", items)


def _details(summary: str, blocks: list[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *blocks, "</details>"] if blocks else []


def _issue(issue: Issue, with_code: bool) -> str:
    subjects = ", ".join(map(_code, (issue.subject, *issue.other_subjects)))
    about = [subjects, _text(issue.detail), _code(issue.place)]
    lines = [
        f"- **{_text(issue.rule)}** ({issue.severity}) {' · '.join(filter(None, about))}",
        _prose(issue.message),
        issue.fix and f"**Fix:** {_prose(issue.fix)}",
    ]
    code = "\n" + indent(_code_block(issue.code), "  ") if issue.code and with_code else ""
    return "\\\n  ".join(filter(None, lines)) + code


def _titled_table(table: Table, most: int) -> list[str]:
    if not table.rows:
        return []
    more = f" (the first {most:,} of {len(table.rows):,})" if len(table.rows) > most else ""
    return [f"**{_text(table.title)}**{more}", *_table(table.header, table.rows[:most])]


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
    return [_code_block("\n".join(draw(timeline, PLAIN)))]


def _code_block(code: str, language: str = "text") -> str:
    fence = _longer_backticks(code, 3)
    return f"{fence}{language}\n{printable_lines(code.expandtabs(4)).rstrip()}\n{fence}"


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
