"""JUnit XML: one test case for each workload."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lastcall.report.view import Issue, View
from lastcall.report.views import views_of
from lastcall.report.words import as_entity, printable, without_commands

if TYPE_CHECKING:
    from lastcall.model.results import Result

COUNTS = ("tests", "failures", "errors", "time")


def render(result: Result) -> str:
    return render_several([result])


def render_several(results: Sequence[Result]) -> str:
    suites = [_suite(view) for view in views_of(results)]
    totals = {name: sum(float(suite.attrib[name]) for suite in suites) for name in COUNTS}
    root = Element("testsuites", {name: f"{total:.10g}" for name, total in totals.items()}, name="lastcall")
    root.extend(suites)
    indent(root)
    document = f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
    return without_commands(document, as_entity)


def _suite(view: View) -> Element:
    by_subject: dict[str, list[Issue]] = {subject: [] for subject in view.subjects}
    for issue in (*view.alerts(), *view.baselined):
        for subject in (issue.subject, *issue.other_subjects):
            by_subject.setdefault(subject, []).append(issue)
    cases = [_case(subject, issues, view) for subject, issues in by_subject.items()]
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(case.find("failure") is not None for case in cases)),
        "errors": str(sum(case.find("error") is not None for case in cases)),
        "time": f"{view.timeline.duration if view.timeline else 0:.3f}",
    }
    skipped = sum(case.find("skipped") is not None for case in cases)
    suite = Element("testsuite", counts, name=printable(view.title), skipped=str(skipped))
    suite.extend(cases)
    summary = [
        view.headline,
        *map(str, view.measurements),
        *(f"{label}: {value}" for label, value in view.facts.items()),
        *view.notes,
    ]
    SubElement(suite, "system-out").text = "\n".join(map(printable, summary))
    return suite


def _case(subject: str, issues: list[Issue], view: View) -> Element:
    case = Element("testcase", classname=f"lastcall.{view.kind}", name=printable(subject))
    if failing := [issue for issue in issues if issue.fails]:
        tag = "error" if view.verdict == "inconclusive" else "failure"
        first = failing[0]
        outcome = SubElement(case, tag, type=printable(first.rule), message=printable(first.message))
        outcome.text = _describe(failing)
    elif skipped := [issue for issue in issues if issue.skipped]:
        SubElement(case, "skipped", message=printable(skipped[0].message))
    if others := [issue for issue in issues if not issue.fails]:
        SubElement(case, "system-out").text = _describe(others)
    return case


def _describe(issues: list[Issue]) -> str:
    return "\n\n".join(
        f"{printable(f'{issue.severity}[{issue.rule}] {issue.place}').rstrip()}\n{issue.text}"
        for issue in issues
    )
