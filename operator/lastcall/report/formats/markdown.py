"""GitHub-flavoured Markdown, for pull requests and job summaries."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap
from textwrap import indent
from typing import TYPE_CHECKING

from lastcall.report.markdown_syntax import (
    as_many_as_fit,
    code_block,
    details,
    escape,
    inline_code,
    prose,
    table,
)
from lastcall.report.text.terminal import PLAIN
from lastcall.report.text.timeline import draw
from lastcall.report.timeline import Timeline, on_one_scale
from lastcall.report.view import WORST_FIRST, Issue, Patch, Table, View, worst_verdict
from lastcall.report.views import comparison_of, view_of, views_of
from lastcall.report.views.audit_changes import CHANGE_NAMES, AuditChanges, Change, changes_between
from lastcall.report.words import as_python, moment, without_commands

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


def render(result: Result) -> str:
    return _document(_report(view_of(result), "##", share=1))


def render_several(results: Sequence[Result]) -> str:
    """A table of all verdicts, then the reports that fit, with those that did not pass first."""
    views = sorted(views_of(results), key=lambda view: WORST_FIRST.index(view.verdict))
    passed = sum(view.verdict == "pass" for view in views)
    rows = [[_signed(view), view.title, view.headline] for view in views]
    blocks = [f"## {SIGNS[worst_verdict(views)]} lastcall: {passed:,} of {len(views):,} passed"]
    blocks += table(["Verdict", "Run", "Result"], rows[:MAX_ROWS])
    share = 1 / min(max(len(views), 2), 8)
    reports = ("\n\n".join(_folded_if_passed(view, _report(view, "###", share))) for view in views)
    room = MAX_CHARACTERS - sum(map(len, blocks))
    return _document([*blocks, *as_many_as_fit(reports, len(views), room)])


def compare(before: Result, after: Result) -> str:
    if before.kind == "audit" and after.kind == "audit":
        return _document(_audit_changes(changes_between(before, after)))
    comparison = comparison_of(before, after)
    sides, pair = comparison.sides, comparison.sides.values()
    labels = dict.fromkeys(label for view in pair for label in view.facts)
    rows = [
        ["Verdict", *map(_signed, pair)],
        ["Result", *(view.headline for view in pair)],
        *([label, *(view.facts.get(label, "") for view in pair)] for label in labels),
    ]
    heading = " → ".join(f"{label} {_signed(view)}" for label, view in sides.items())
    blocks = [f"## {heading}", prose(comparison.caveat), *table(["", *sides], rows)]
    for (label, view), timeline in zip(sides.items(), comparison.timelines, strict=True):
        blocks += [f"### {label}: {escape(view.title)}", *_verdict(view)]
        blocks += [*_issues(view.issues, MAX_ISSUE_CHARACTERS // 2), *_timeline(timeline)]
        blocks += [*_measurements(view), *_notes(view, MAX_NOTE_CHARACTERS)]
    return _document(blocks)


def _audit_changes(changes: AuditChanges) -> list[str]:
    sides = [[label, _signed(view), view.headline] for label, view in changes.sides.items()]
    blocks = [
        f"## {changes.headline}",
        *map(prose, changes.caveats),
        *table(["", "Verdict", "Result"], sides),
    ]
    teams = {team: found for team, found in changes.teams.items() if any(found.values())}
    room = max(MAX_ISSUE_CHARACTERS // max(len(teams), 1), MIN_TEAM_CHARACTERS)

    def section(team: str, found: dict[Change, list[Issue]]) -> str:
        parts = [team and f"### {escape(team)}", *(["**New**"] if found["new"] else ())]
        parts += _issues(found["new"], room // 2)
        for change in ("fixed", "unconfirmed", "unchanged"):
            parts += _folded(CHANGE_NAMES[change], found[change], room // 6)
        return "\n\n".join(filter(None, parts))

    sections = as_many_as_fit(starmap(section, teams.items()), len(teams), MAX_ISSUE_CHARACTERS * 4 // 3)
    return [*blocks, *_titled_table(changes.table, MAX_TABLE_ROWS), *sections]


def _report(view: View, heading_marks: str, share: float) -> list[str]:
    """`share` is the part of a comment that its issues and notes may fill."""
    return [
        f"{heading_marks} {SIGNS[view.status]} {escape(view.title)}",
        *_verdict(view),
        *(block for each in view.tables for block in _titled_table(each, int(share * MAX_TABLE_ROWS))),
        *(_patch(view.patch, heading_marks + "#") if view.patch else ()),
        *_rule_counts(view.own_issues),
        *(_by_team if view.issues_by_team else _all_issues)(view, int(share * MAX_ISSUE_CHARACTERS)),
        *_folded("In the baseline", view.baselined, int(share * MAX_NOTE_CHARACTERS)),
        *_timeline(*on_one_scale([view.timeline])),
        *_rounds(view, heading_marks + "#"),
        *_measurements(view),
        *_facts(view),
        *_notes(view, int(share * MAX_NOTE_CHARACTERS)),
        *_parts(view, heading_marks + "#", share),
    ]


def _parts(view: View, heading_marks: str, share: float) -> list[str]:
    blocks = (_report(replace(part, compared={}), heading_marks, share / 8) for part in view.parts)
    reports = ("\n\n".join(filter(None, each)) for each in blocks)
    return as_many_as_fit(reports, len(view.parts), int(share * MAX_ISSUE_CHARACTERS))


def _patch(patch: Patch, heading_marks: str) -> list[str]:
    blocks = [f"{heading_marks} {patch.title}"]
    for change in patch.changes:
        blocks.append(f"**{escape(change.fix.strip())}**\\\n{prose(change.message)}")
        blocks.append(change.code and code_block(change.code, "yaml"))
    return [*blocks, escape(patch.how_to_apply), patch.command and code_block(patch.command, "sh")]


def _rounds(view: View, heading_marks: str) -> list[str]:
    blocks = []
    timelines = on_one_scale([each.view.timeline for each in view.compared.values()])
    for (label, each), timeline in zip(view.compared.items(), timelines, strict=True):
        blocks += [
            f"{heading_marks} {label}: round {each.number}",
            *_verdict(each.view),
            *_timeline(timeline),
        ]
    rows = [
        [str(each.number), each.title, _signed(each.view), each.view.headline, each.causes]
        for each in view.rounds
    ]
    return [*blocks, *table(["Round", "Tried", "Verdict", "Result", "Causes"], rows)]


def _facts(view: View) -> list[str]:
    facts = view.facts | ({"Started": moment(view.time)} if view.time else {})
    return table(["Detail", "Value"], [[label, value] for label, value in facts.items()])


def _folded_if_passed(view: View, blocks: list[str]) -> list[str]:
    if view.status != "pass" or view.faults:
        return blocks
    return [blocks[0], *details("Details", blocks[1:])]


def _signed(view: View) -> str:
    return f"{SIGNS[view.status]} {view.status}"


def _document(blocks: list[str]) -> str:
    return without_commands("\n\n".join(filter(None, blocks)) + "\n", as_python)


def _verdict(view: View) -> list[str]:
    return [f"**{view.status.capitalize()}:** {escape(view.headline)}", *map(prose, view.reasons)]


def _rule_counts(issues: list[Issue]) -> list[str]:
    if len(issues) <= OPEN_ISSUES:
        return []
    counts = Counter((issue.severity, issue.rule) for issue in issues)
    rows = [[severity, rule, f"{found:,}"] for (severity, rule), found in counts.items()]
    return table(["Severity", "Rule", "Found"], rows)


def _all_issues(view: View, room: int) -> list[str]:
    """What was not checked has room of its own, so that findings cannot crowd it out."""
    findings = [issue for issue in view.own_issues if not issue.skipped]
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
        "\n\n".join([f"#### {escape(team)}", *_issues(issues, each - SECTION_CHARACTERS)])
        for team, issues in teams.items()
    )
    return [*blocks, *as_many_as_fit(sections, len(teams), room)]


def _issues(issues: list[Issue], room: int) -> list[str]:
    """The first few in full, and the others folded and without their code."""
    texts = (_issue(issue, with_code=index < OPEN_ISSUES) for index, issue in enumerate(issues))
    items = as_many_as_fit(texts, len(issues), room)
    return [*items[:OPEN_ISSUES], *details(f"{len(issues) - OPEN_ISSUES:,} more", items[OPEN_ISSUES:])]


def _folded(title: str, issues: list[Issue], room: int) -> list[str]:
    items = as_many_as_fit((_issue(issue, with_code=False) for issue in issues), len(issues), room)
    return details(f"{title}: {len(issues):,}", items)


def _issue(issue: Issue, with_code: bool) -> str:
    subjects = ", ".join(map(inline_code, (issue.subject, *issue.other_subjects)))
    about = ["" if issue.subject == issue.file else subjects, escape(issue.detail), inline_code(issue.place)]
    lines = [
        f"- **{escape(issue.rule)}** ({issue.severity}) {' · '.join(filter(None, about))}",
        prose(issue.message),
        issue.fix and f"**Fix:** {prose(issue.fix)}",
    ]
    code = "\n" + indent(code_block(issue.code), "  ") if issue.code and with_code else ""
    return "\\\n  ".join(filter(None, lines)) + code


def _titled_table(data: Table, most: int) -> list[str]:
    if not data.rows:
        return []
    more = f" (the first {most:,} of {len(data.rows):,})" if len(data.rows) > most else ""
    return [f"**{escape(data.title)}**{more}", *table(data.header, data.rows[:most])]


def _measurements(view: View) -> list[str]:
    rows = [[row.name, row.status, row.measured, row.expected] for row in view.measurements]
    columns = 4 if any(row.expected for row in view.measurements) else 3
    return table(["Check", "Status", "Measured", "Expected"][:columns], [row[:columns] for row in rows])


def _notes(view: View, room: int) -> list[str]:
    items = (f"> {prose(note)}" for note in view.notes)
    return as_many_as_fit(items, len(view.notes), room)


def _timeline(timeline: Timeline | None) -> list[str]:
    if timeline is None:
        return []
    return [code_block("\n".join(draw(timeline, PLAIN)))]
