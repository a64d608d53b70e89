"""Run every rule on a workload, and apply the profile and the exemptions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from lastcall.audit import patches
from lastcall.audit.blind_spots import blind_spots
from lastcall.audit.excerpts import excerpt
from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import Rule
from lastcall.audit.rules import RULES
from lastcall.audit.timing import time_budget
from lastcall.model.audit import (
    SEVERITIES,
    Answer,
    AuditedWorkload,
    AuditResult,
    DrillEvidence,
    Exemption,
    FailOn,
    Finding,
    InputProblem,
    Severity,
    Unknown,
    WorkloadId,
)
from lastcall.model.base import Verdict, WorkloadRef
from lastcall.model.policy import Policy
from lastcall.objects.fields.paths import dotted
from lastcall.objects.inventory.index import Entry, Inventory, Key
from lastcall.objects.workload import Workload
from lastcall.servers import recognise

DEFAULT_POLICY = Policy()
EXEMPT_FROM_ALL = "lastcall.dev/exempt"
EXEMPT_FROM_RULE = "exempt.lastcall.dev/"
_NUMBER = re.compile(r"(?<![\w-])\d+(?![\w-])")
_NO_REASON = ("", "true", "false", "yes", "no")


@dataclass(slots=True)
class WorkloadAudit:
    workload: AuditedWorkload
    findings: list[Finding] = field(default_factory=list)
    exemptions: list[Exemption] = field(default_factory=list)
    unknowns: list[Unknown] = field(default_factory=list)
    baselined: list[Finding] = field(default_factory=list)
    written_name: str | None = None
    """The workload's name in its file, before an overlay changed it."""

    @property
    def answer(self) -> Answer:
        if any(finding.severity != "info" for finding in (*self.findings, *self.baselined)):
            return "finding"
        return "unknown" if self.unknowns else "clear"


def audit_workload(
    inventory: Inventory, entry: Entry, policy: Policy = DEFAULT_POLICY, evidence: DrillEvidence | None = None
) -> WorkloadAudit:
    workload = Workload(inventory, entry, policy, evidence)
    key = entry.key
    ref = _ref(key)
    rollouts = history.rollouts if (history := inventory.histories.get(key)) else []
    origin = entry.origin.deployed_by if entry.origin else None
    file, line, _ = entry.origin.locate(()) if entry.origin else (None, None, None)
    audited = AuditedWorkload(
        **key._asdict(),
        origin=origin,
        file=file,
        line=line,
        budget=time_budget(workload),
        last_drill=evidence,
        rollouts=rollouts,
        ignored_rules=[name for name, severity in policy.rules.items() if severity == "ignore"],
    )
    result = WorkloadAudit(audited, written_name=entry.origin.written_name if entry.origin else None)
    affects = [audited.id] if origin else []
    for rule, reports in (*run_rules(workload), *_unseen(workload)):
        if reason := exemption(workload, rule):
            if any(isinstance(report, Problem) for report in reports):
                result.exemptions.append(
                    Exemption(workload=ref, origin=origin, rule=rule.name, reason=reason)
                )
            continue
        for report in reports:
            if isinstance(report, Problem):
                result.findings.append(_finding(workload, ref, affects, rule, report))
            else:
                unknown = Unknown(workload=ref, origin=origin, rule=rule.name, message=report.message)
                result.unknowns.append(unknown)
    result.findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    # Only objects that came from no file can change afterwards.
    if entry.origin is None:
        inventory.record_reads(key, workload.view.tokens)
    return result


def run_rules(workload: Workload) -> Iterator[tuple[Rule, list[Problem | Doubt]]]:
    if workload.is_only_a_template:
        return
    severities, unread = workload.policy.rules, workload.inventory.unread
    for name, rule in RULES.items():
        if severities.get(name) == "ignore" or not unread.isdisjoint(rule.needs):
            continue
        if reports := [*rule.check(workload)]:
            yield rule, reports


def _unseen(workload: Workload) -> Iterator[tuple[Rule, list[Problem | Doubt]]]:
    for name, doubt in blind_spots(workload):
        if workload.policy.rules.get(name) != "ignore":
            yield RULES[name], [doubt]


def exemption(workload: Workload, rule: Rule) -> str:
    """The reason for which a workload is exempt from a rule. Without a reason it is not."""
    if not (notes := workload.entry.annotations) or not workload.policy.allow_exemptions:
        return ""
    reasons = (notes.get(name, "").strip() for name in (EXEMPT_FROM_RULE + rule.name, EXEMPT_FROM_ALL))
    return next((reason for reason in reasons if reason.lower() not in _NO_REASON), "")


def severity_of(workload: Workload, rule: Rule, problem: Problem) -> Severity:
    chosen = workload.policy.rules.get(rule.name)
    return chosen if chosen and chosen != "ignore" else problem.severity or rule.severity


def is_fixable(problem: Problem, severity: Severity) -> bool:
    return problem.safe and bool(problem.edits) and severity != "info"


def summarize(
    audits: Iterable[WorkloadAudit],
    fail_on: FailOn = "error",
    problems: Sequence[InputProblem] = (),
    skipped_checks: Sequence[str] = (),
    not_checked: Sequence[InputProblem] = (),
) -> AuditResult:
    audits = list(audits)
    findings = _merged([finding for each in audits for finding in each.findings])
    baselined = _merged([finding for each in audits for finding in each.baselined])
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on != "never" else ()
    verdict: Verdict = "pass" if audits and not problems and not not_checked else "inconclusive"
    return AuditResult(
        verdict="fail" if any(finding.severity in failing for finding in findings) else verdict,
        fail_on=fail_on,
        workloads=[replace(each.workload, answer=each.answer) for each in audits],
        findings=findings,
        exemptions=[exempt for each in audits for exempt in each.exemptions],
        unknowns=[unknown for each in audits for unknown in each.unknowns],
        problems=list(problems),
        not_checked=list(not_checked),
        skipped_checks=list(skipped_checks),
        baselined=len(baselined),
        baselined_findings=baselined,
    )


def _merged(findings: list[Finding]) -> list[Finding]:
    """A fault in a base or a chart is one finding, however many overlays or releases have it."""
    merged: list[Finding] = []
    first: dict[object, Finding] = {}
    seen = Counter[object]()
    for finding in findings:
        origin = finding.affects[0].origin if finding.affects else None
        if origin in (None, finding.file):
            merged.append(finding)
            continue
        # Names differ between overlays, but a message with other numbers describes another fault.
        numbers = tuple(_NUMBER.findall(finding.message))
        fault = finding.rule, finding.severity, finding.file, finding.line, finding.container, finding.snippet
        seen[fault, numbers, origin] += 1
        key = fault, numbers, seen[fault, numbers, origin]
        if key in first:
            first[key].affects = first[key].affects + finding.affects
        else:
            first[key] = replace(finding)
            merged.append(first[key])
    return merged


def _ref(key: Key) -> WorkloadRef:
    return WorkloadRef(kind=key.kind, namespace=key.namespace, name=key.name)


def _programs(workload: Workload) -> Iterator[str]:
    return (each.launch.program for each in workload.containers if recognise(each))


def _finding(
    workload: Workload, ref: WorkloadRef, affects: list[WorkloadId], rule: Rule, problem: Problem
) -> Finding:
    holder, path, written = problem.place
    origin = holder.origin
    file, line, source = written or (origin.locate(path) if origin else (None, None, None))
    severity = severity_of(workload, rule, problem)
    live = workload.inventory.live
    owner = patches.owner(holder) if live else None
    return Finding(
        rule=rule.name,
        severity=severity,
        workload=ref,
        affects=affects,
        container=problem.container,
        object=None if holder is workload.entry else _ref(holder.key),
        field=dotted(path),
        file=file,
        line=line,
        source=excerpt(source, problem, _programs(workload) if written else ()),
        message=problem.message,
        fix=problem.fix,
        fixable=origin is not None and not origin.read_only and is_fixable(problem, severity),
        template=origin.template if origin else None,
        command=patches.command(holder, problem.edits) if live and problem.edits and not owner else None,
        owner=owner,
        snippet=patches.snippet(holder, problem.edits) if problem.edits else None,
    )
