"""The audit's page. The script draws the rows that are in view, from the data made here."""

from collections import Counter, defaultdict
from typing import Any

from lastcall.model.audit import AuditedWorkload, AuditResult, Finding
from lastcall.model.base import WorkloadRef
from lastcall.report.pages import fill
from lastcall.report.views.audit import RANKS, summary
from lastcall.report.words import printable, printable_lines


class _Texts(dict[str | None, int]):
    """Gives each distinct text a number: a large audit repeats few of them many times."""

    def __missing__(self, text: str | None) -> int:
        self[text] = len(self)
        return self[text]


def audit_page(result: AuditResult) -> str:
    texts = _Texts()
    findings: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(result.findings, key=lambda finding: RANKS[finding.severity]):
        findings[_key(finding.workload)].append(finding)
    asides = defaultdict(list)
    for exempt in result.exemptions:
        asides[_key(exempt.workload)].append(("exempted", texts[exempt.rule], texts[exempt.reason]))
    for unknown in result.unknowns:
        asides[_key(unknown.workload)].append(("unknown", texts[unknown.rule], texts[unknown.message]))
    # Folders of manifests can hold one workload in several variants; they share a row.
    workloads = {_key(workload): workload for workload in result.workloads}
    for key in findings.keys() - workloads.keys():
        workloads[key] = AuditedWorkload(namespace=key[0], name=key[1], kind=key[2])
    worst_first = sorted(workloads, key=lambda key: (_weight(workloads[key], findings[key]), key))
    rows = [_row(workloads[key], findings[key], texts) | {"asides": asides[key]} for key in worst_first]
    view = summary(result)
    return fill(
        "audit",
        title=view.title,
        time=view.time,
        view=view,
        problems=result.problems,
        states=Counter(row["state"] for row in rows),
        data={"workloads": rows, "texts": [printable_lines(text or "") for text in texts]},
    )


def _key(workload: WorkloadRef) -> tuple[str, str, str]:
    return workload.namespace, workload.name, workload.kind


def _weight(workload: AuditedWorkload, findings: list[Finding]) -> tuple[bool, int, int]:
    """The worst is the least. A measured drop outweighs any finding."""
    severities = [finding.severity for finding in findings]
    return not _failed_its_drill(workload), -severities.count("error"), -severities.count("warning")


def _state(workload: AuditedWorkload, findings: list[Finding]) -> str:
    severities = {finding.severity for finding in findings}
    if "error" in severities or _failed_its_drill(workload):
        return "failing"
    return "at-risk" if "warning" in severities else "clear"


def _failed_its_drill(workload: AuditedWorkload) -> bool:
    return workload.last_drill is not None and workload.last_drill.verdict == "fail"


def _row(workload: AuditedWorkload, findings: list[Finding], texts: _Texts) -> dict[str, Any]:
    budget, drill = workload.budget, workload.last_drill
    return {
        "name": printable(workload.name),
        "namespace": texts[workload.namespace],
        "kind": texts[workload.kind],
        "budget": budget and (budget.grace, budget.routing_lag, budget.hook, budget.drain, budget.sidecar),
        "drill": drill
        and {
            name: printable(value) if isinstance(value, str) else value
            for name, value in drill.model_dump(mode="json").items()
        },
        "findings": [_finding(finding, texts) for finding in findings],
        "state": _state(workload, findings),
    }


def _finding(finding: Finding, texts: _Texts) -> list[int]:
    """In the order of FINDING_FIELDS in the script."""
    place = f"{finding.file}:{finding.line}" if finding.file and finding.line else finding.file
    fields = (
        finding.severity,
        finding.rule,
        finding.container,
        finding.template or place or str(finding.object or ""),
        finding.message,
        finding.fix,
        finding.command or finding.snippet,
        finding.owner,
    )
    return [texts[field] for field in fields]
