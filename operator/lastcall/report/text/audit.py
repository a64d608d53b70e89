"""An audit for the terminal: each finding with its source line, why it matters, and its fix."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import UTC
from functools import lru_cache

from lastcall.model.audit import (
    SEVERITIES,
    AuditResult,
    Exemption,
    Finding,
    InputProblem,
    WorkloadId,
)
from lastcall.model.plural import count
from lastcall.report.text.terminal import PLAIN, Terminal
from lastcall.report.views.gaps import describe_unknowns, shortened
from lastcall.report.words import printable

_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_HEADLINE_STYLES = {"PASS": "green", "AT RISK": "yellow", "INCONCLUSIVE": "yellow", "FAIL": "red"}
_LARGE = 20
_MOST_ORIGINS = 20
_UNBROKEN_SPACE = "\N{NO-BREAK SPACE}"


def render(result: AuditResult, terminal: Terminal = PLAIN) -> str:
    blocks: list[Iterable[str]] = []
    if len(result.findings) > _LARGE:
        blocks.append(_table("Namespace", result, lambda finding: finding.workload.namespace, terminal))
        blocks.append(_table("Rule", result, lambda finding: finding.rule, terminal))
    for severity in SEVERITIES:
        findings = [finding for finding in result.findings if finding.severity == severity]
        if severity == "info":
            blocks += (_advice(group, terminal) for group in _grouped(findings, _same_words))
        else:
            blocks += (_finding(group, terminal) for group in _grouped(findings, _same_fault))
    blocks += (
        _unknowns(result, terminal),
        _exemptions(result, terminal),
        _rollouts(result, terminal),
        _gaps(result, terminal),
    )
    blocks.append(_tally(result, terminal))
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks))) + "\n"


def describe_problem(problem: InputProblem) -> str:
    return ": ".join(filter(None, (_location(problem.file, problem.line), problem.message)))


def _grouped[T](items: Iterable[T], key: Callable[[T], Hashable]) -> Iterable[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups.values()


def _same_words(finding: Finding) -> Hashable:
    return finding.rule, finding.message, finding.fix


def _same_fault(finding: Finding) -> Hashable:
    """One line or one Helm chart is one place to fix, however many workloads come of it."""
    if finding.template:
        return finding.template.rpartition("/templates/")[0], _same_words(finding)
    if finding.line and _origins(finding.affects, finding.file):
        # Each overlay gives a base's workload a namespace, and perhaps a name, of its own.
        return finding.file, finding.line, finding.container, _same_words(finding)
    return finding.file, finding.line, finding.object or finding.workload, finding.field, _same_words(finding)


def _location(file: str | None, line: int | None) -> str:
    name = "<stdin>" if file == "-" else file or ""
    return f"{name}:{line}" if line else name


def _subject(finding: Finding) -> str:
    return (
        f"{finding.workload}, container {finding.container}" if finding.container else str(finding.workload)
    )


def _where(finding: Finding) -> str:
    if finding.file is None:
        return f"{finding.object}: {finding.field}" if finding.object else finding.field
    place, template = _location(finding.file, finding.line), finding.template
    # A chart's own template is the file. One that was piped in, or is in an archive, is named beside it.
    is_file = template is None or finding.file.endswith(template[template.rfind("/templates/") + 1 :])
    return place if is_file else f"{place} ({template})"


def _origins(workloads: Iterable[WorkloadId], file: str | None) -> str:
    """The overlays, charts and GitOps objects that deploy them. A plain file needs no second mention."""
    names = list(dict.fromkeys(each.origin for each in workloads if each.origin not in (None, file)))
    more = f" and {len(names) - _MOST_ORIGINS:,} more" if len(names) > _MOST_ORIGINS else ""
    return ", ".join(map(str, names[:_MOST_ORIGINS])) + more


def _heading(finding: Finding, text: str, terminal: Terminal) -> str:
    label = terminal.paint(f"{finding.severity}[{printable(finding.rule)}]", _STYLES[finding.severity])
    return f"{label}: {terminal.paint(printable(text), 'bold')}"


@lru_cache(maxsize=1024)
def _wrapped(label: str, text: str, margin: str, width: int) -> str:
    lines = textwrap.fill(
        re.sub(r"(?<=\d) (?=s\b)", _UNBROKEN_SPACE, printable(text)),
        width,
        initial_indent=f"{margin} = {label}: ",
        subsequent_indent=margin + " " * (len(label) + 5),
        break_on_hyphens=False,
        break_long_words=False,
    )
    return lines.replace(_UNBROKEN_SPACE, " ")


def _finding(group: list[Finding], terminal: Terminal) -> Iterator[str]:
    first = group[0]
    margin = " " * max(len(str(first.line or "")), 2)
    elsewhere = [each for each in group[1:] if each.template or _where(each) != _where(first)]
    more = f", and {len(elsewhere):,} more" if elsewhere else ""
    yield _heading(first, _subject(first) + more, terminal)
    yield f"{margin}{terminal.paint('-->', 'blue')} {printable(_where(first))}"
    if first.source:
        bar, text = terminal.paint("|", "blue"), printable(first.source.expandtabs(2))
        marks = " " * (len(text) - len(text.lstrip())) + "^" * len(text.lstrip())
        yield f"{margin} {bar}"
        yield f"{terminal.paint(str(first.line).rjust(len(margin)), 'blue')} {bar} {text}"
        yield f"{margin} {bar} {terminal.paint(marks, _STYLES[first.severity])}"
    if origins := _origins((each for finding in group for each in finding.affects), first.file):
        yield _wrapped("in", origins, margin, terminal.width)
    yield _wrapped("why", first.message, margin, terminal.width)
    yield _wrapped("fix", f"{first.fix} [*]" if first.fixable else first.fix, margin, terminal.width)
    if first.owner:
        yield f"{margin} = owner: {printable(first.owner)}; change it there, or the fix will be undone"
    if first.command:
        yield f"{margin} = run: {printable(first.command)}"
    elif first.snippet and (first.owner or first.template or not first.file):
        yield from (
            f"{margin}        {terminal.paint(printable(line), 'green')}"
            for line in first.snippet.split("\n")
        )
    yield from (f"{margin} = also: {printable(f'{_subject(each)} at {_where(each)}')}" for each in elsewhere)


def _advice(group: list[Finding], terminal: Terminal) -> Iterator[str]:
    first, several = group[0], len(group) > 1
    yield _heading(first, count(len(group), "place") if several else _subject(first), terminal)
    for finding in group:
        subject = f"  {_subject(finding)}" if several else ""
        if origins := _origins(finding.affects, finding.file):
            subject += f"  in {origins}"
        yield f"  {terminal.paint('-->', 'blue')} {printable(_where(finding) + subject)}"
    yield _wrapped("why", first.message, "  ", terminal.width)
    yield _wrapped("fix", first.fix, "  ", terminal.width)


def _table(
    title: str, result: AuditResult, key: Callable[[Finding], str], terminal: Terminal
) -> Iterator[str]:
    counts = Counter((key(finding), finding.severity) for finding in result.findings)
    rows = {printable(name): [counts[name, severity] for severity in SEVERITIES] for name, _ in counts}
    width = max(map(len, (title, *rows)))
    yield terminal.paint(f"{title:{width}}  {'errors':>8}  {'warnings':>8}  {'advice':>8}", "bold")
    for name in sorted(sorted(rows), key=rows.__getitem__, reverse=True):
        yield "  ".join(
            [f"{name:{width}}", *(f"{number:8,}" if number else f"{'-':>8}" for number in rows[name])]
        )


def _unknowns(result: AuditResult, terminal: Terminal) -> Iterator[str]:
    if result.unknowns:
        yield terminal.paint("Unknown", "bold")
    yield from (f"  {printable(line)}" for line in describe_unknowns(result))


def _exemptions(result: AuditResult, terminal: Terminal) -> Iterator[str]:
    if not result.exemptions:
        return
    yield terminal.paint("Exempted", "bold")
    files = {(each.kind, each.name, each.origin): each.file for each in result.workloads}

    def line(note: Exemption) -> str:
        return f"  {note.workload}: {note.reason} [{note.rule}]"

    for group in _grouped(result.exemptions, line):
        first = group[0]
        file = files.get((first.workload.kind, first.workload.name, first.origin))
        origins = _origins((each.workload_id for each in group), file if len(group) == 1 else None)
        yield printable(line(first) + (f" in {origins}" if origins else ""))


def _rollouts(result: AuditResult, terminal: Terminal) -> Iterator[str]:
    """There was no load, so nothing here speaks of requests."""
    latest = [(each, each.rollouts[0]) for each in result.workloads if each.rollouts]
    if latest:
        yield terminal.paint("Last stops that the operator saw", "bold")
    for workload, seen in latest:
        faults = ", ".join(
            f"{each.pods} {each.cause}" + (f" ({each.container})" if each.container else "")
            for each in seen.faults
        )
        outcome = faults or ("not judged" if seen.unjudged == seen.stopped else "no fault seen")
        when = f"{seen.started_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
        yield printable(f"  {workload}: {seen.trigger} of {count(seen.stopped, 'pod')} at {when}: {outcome}")


def _gaps(result: AuditResult, terminal: Terminal) -> Iterator[str]:
    for check in (*map(describe_problem, shortened(result.not_checked)), *result.skipped_checks):
        yield f"{terminal.paint('not checked', 'bold yellow')}: {printable(check)}"
    for problem in result.problems:
        yield f"{terminal.paint('error', 'bold red')}: {printable(describe_problem(problem))}"


def _tally(result: AuditResult, terminal: Terminal) -> Iterator[str]:
    found = Counter(finding.severity for finding in result.findings)
    others = {
        "info": found["info"],
        "exempted": len(result.exemptions),
        "in the baseline": result.baselined,
        "not checked": result.gaps,
    }
    parts = [count(found["error"], "error"), count(found["warning"], "warning")]
    parts += (f"{number:,} {label}" for label, number in others.items() if number)
    if fixable := sum(finding.fixable for finding in result.findings):
        yield f"[*] `lastcall fix` can fix {count(fixable, 'finding')}."
    if found["warning"]:
        yield "A warning is a risk that `lastcall drill` can confirm. `lastcall explain RULE` tells more."
    headline = terminal.paint(result.headline, f"bold {_HEADLINE_STYLES[result.headline]}")
    answers = Counter(each.answer for each in result.workloads)
    workloads = {"at risk": len(result.at_risk), "unknown": answers["unknown"]}
    parts[:0] = (f"{number:,} {label}" for label, number in workloads.items() if number)
    yield f"{headline}  {count(len(result.workloads), 'workload')}: {', '.join(parts)}"
