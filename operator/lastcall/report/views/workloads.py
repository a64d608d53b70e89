"""Each workload of an audit, with everything that the audit says about it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

from lastcall.model.audit import SEVERITIES, AuditedWorkload, AuditResult, Finding
from lastcall.model.base import WorkloadRef
from lastcall.report.view import STDIN, Issue

State = Literal["failing", "at-risk", "baselined", "unknown", "clear"]
STATE_NAMES: dict[State, str] = {
    "failing": "Failing",
    "at-risk": "At risk",
    "baselined": "In baseline",
    "unknown": "Unknown",
    "clear": "Clear",
}
NO_TEAM = "(no team)"
RANKS = {severity: rank for rank, severity in enumerate(SEVERITIES)}

type Key = tuple[str, str, str, str]


@dataclass(slots=True)
class Row:
    workload: AuditedWorkload
    subject: str
    """Its kind and name, and its origin if another workload has the same name."""
    copies: int = 1
    """Results of version 0.1 do not tell workloads of one name apart, so those share a row."""
    findings: list[Issue] = field(default_factory=list)
    baselined: list[Issue] = field(default_factory=list)
    exempted: list[Issue] = field(default_factory=list)
    unknown: list[Issue] = field(default_factory=list)

    @property
    def team(self) -> str:
        return self.workload.team or NO_TEAM

    @property
    def state(self) -> State:
        drill = self.workload.last_drill
        severities = {issue.severity for issue in self.findings}
        if "error" in severities or self.failed_its_drill:
            return "failing"
        if "warning" in severities or (drill and drill.verdict == "fail"):
            return "at-risk"
        if any(issue.severity != "info" for issue in self.baselined):
            return "baselined"
        return "unknown" if self.unknown else "clear"

    @property
    def faults(self) -> tuple[int, int]:
        """Its errors and warnings. A failed drill counts, also where its finding is exempted."""
        found = Counter(issue.severity for issue in self.findings)
        return max(found["error"], self.state == "failing"), max(found["warning"], self.state == "at-risk")

    @property
    def failed_its_drill(self) -> bool:
        drill = self.workload.last_drill
        return drill is not None and drill.verdict == "fail" and not drill.earlier_release


class Workloads:
    def __init__(self, result: AuditResult) -> None:
        self._failing_rank = -1 if result.fail_on == "never" else RANKS[result.fail_on]
        self._rows: dict[Key, Row] = {}
        keys = [_key(workload, workload.origin) for workload in result.workloads]
        self._namesakes = Counter(key[:3] for key in set(keys))
        for key, workload in zip(keys, result.workloads, strict=True):
            if key in self._rows:
                self._rows[key].copies += 1
            else:
                self._add(key, workload)
        self.findings = [self._record(finding, baselined=False) for finding in _worst_first(result.findings)]
        self.baselined = [
            self._record(finding, baselined=True) for finding in _worst_first(result.baselined_findings)
        ]
        for exempt in result.exemptions:
            row = self._row(exempt.workload, exempt.origin)
            row.exempted.append(Issue(exempt.rule, "info", row.subject, exempt.reason, detail="exempted"))
        for unknown in result.unknowns:
            row = self._row(unknown.workload, unknown.origin)
            row.unknown.append(Issue(unknown.rule, "info", row.subject, unknown.message, detail="unknown"))

    @property
    def rows(self) -> list[Row]:
        """In the order of the result."""
        return list(self._rows.values())

    def worst_first(self) -> list[Row]:
        """A failed drill outranks any finding, since its drops were measured."""
        states = list(STATE_NAMES)

        def rank(key: Key) -> tuple[bool, int, int, int, Key]:
            row = self._rows[key]
            severities = [issue.severity for issue in row.findings]
            errors, warnings = severities.count("error"), severities.count("warning")
            return not row.failed_its_drill, states.index(row.state), -errors, -warnings, key

        return [self._rows[key] for key in sorted(self._rows, key=rank)]

    def _add(self, key: Key, workload: AuditedWorkload) -> Row:
        shared_name = workload.origin and self._namesakes[key[:3]] > 1
        self._rows[key] = Row(workload, f"{workload} ({workload.origin})" if shared_name else str(workload))
        return self._rows[key]

    def _row(self, ref: WorkloadRef, origin: str | None) -> Row:
        """A finding can also be about an object that is no workload, such as a Service."""
        key = _key(ref, origin)
        return self._rows.get(key) or self._add(
            key, AuditedWorkload(kind=ref.kind, namespace=ref.namespace, name=ref.name, origin=origin)
        )

    def _record(self, finding: Finding, baselined: bool) -> Issue:
        rows = [self._row(each, each.origin) for each in finding.affects]
        rows = rows or [self._row(finding.workload, None)]
        in_file = finding.file not in (None, *STDIN)
        details = [finding.container and f"container {finding.container}", baselined and "in the baseline"]
        issue = Issue(
            finding.rule,
            finding.severity,
            rows[0].subject,
            finding.message,
            f"{finding.fix} Change it in {finding.owner}." if finding.owner else finding.fix,
            fails=not baselined and RANKS[finding.severity] <= self._failing_rank,
            detail=", ".join(detail for detail in details if detail),
            key=f"{finding.container} {finding.object} {finding.field}",
            container=finding.container or "",
            file=finding.file if in_file else finding.template,
            line=finding.line if in_file else None,
            place=_place(finding),
            code=finding.command or finding.snippet or "",
            other_subjects=tuple(row.subject for row in rows[1:]),
        )
        for row in rows:
            (row.baselined if baselined else row.findings).append(issue)
        return issue


def once_per_place(issues: list[Issue]) -> list[Issue]:
    """A fault in a base is told once, with the overlays that have it. The code goes if theirs differs."""
    merged: dict[object, list[Issue]] = {}
    for issue in issues:
        words = (issue.rule, issue.severity, issue.place, issue.detail, issue.message, issue.fix)
        merged.setdefault(words if issue.line else id(issue), []).append(issue)
    return [_as_one(same) if same[1:] else same[0] for same in merged.values()]


def _as_one(issues: list[Issue]) -> Issue:
    first, *others = dict.fromkeys(name for each in issues for name in (each.subject, *each.other_subjects))
    code = issues[0].code if len({each.code for each in issues}) == 1 else ""
    return replace(issues[0], subject=first, other_subjects=tuple(others), code=code)


def file_and_line(file: str | None, line: int | None) -> str:
    name = "<stdin>" if file in STDIN else file or ""
    return f"{name}:{line}" if name and line else name


def _key(ref: WorkloadRef, origin: str | None) -> Key:
    return ref.namespace, ref.name, ref.kind, origin or ""


def _worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: RANKS[finding.severity])


def _place(finding: Finding) -> str:
    if finding.file is None:
        return finding.template or str(finding.object or "")
    place = file_and_line(finding.file, finding.line)
    # Helm's name for a template starts with the chart's name, which need not be its folder's.
    is_template = finding.template and finding.file.endswith(
        finding.template.partition("/")[2] or finding.template
    )
    return f"{place} ({finding.template})" if finding.template and not is_template else place
