"""Set aside the findings that an earlier audit already had."""

from collections.abc import Callable, Sequence
from functools import cache
from os.path import commonprefix
from typing import NamedTuple

from lastcall.audit.engine import WorkloadAudit
from lastcall.model.audit import SEVERITIES, AuditResult, Finding
from lastcall.model.base import WorkloadRef

type Resolve = Callable[[str], str | None]
"""An origin's or a file's real path, or None if nothing is there."""


class _Known(NamedTuple):
    namespace: str
    origin: str | None
    by_file: bool
    """It is from release 0.1, which knew a finding's file but not its overlay."""
    rank: int


def set_aside_known(audits: Sequence[WorkloadAudit], baseline: AuditResult, resolve: Resolve) -> None:
    """Move them from `findings` to `baselined`. A finding that has become more severe is new."""
    resolve = cache(resolve)

    def place(name: str | None) -> str | None:
        return name and (resolve(name) or name)

    known: dict[object, list[_Known]] = {}
    for finding in baseline.findings:
        for each in finding.workload_ids:
            entry = _Known(each.namespace, each.origin or finding.file, not finding.affects, _rank(finding))
            known.setdefault(_fault(finding, each, each.name), []).append(entry)
    audited_then = {(each.kind, each.name, place(each.origin)) for each in baseline.workloads if each.origin}
    used: set[tuple[object, _Known]] = set()
    moved: dict[object, list[tuple[WorkloadAudit, Finding]]] = {}
    for audit in audits:
        workload = audit.workload
        for finding in audit.findings:
            fault, files = (
                _fault(finding, workload, workload.name),
                {place(finding.file), place(workload.file)},
            )
            written = known.get(_fault(finding, workload, audit.written_name), ())
            same = [k for k in known.get(fault, ()) if k.namespace == workload.namespace]
            same = [k for k in same if place(k.origin) == place(workload.origin)]
            is_plain = workload.origin == workload.file
            same += (
                k
                for k in written
                if k.by_file
                and place(k.origin) in files
                and (k.namespace == workload.namespace or not is_plain)
            )
            used.update((fault, each) for each in same)
            if any(each.rank <= _rank(finding) for each in same):
                audit.baselined.append(finding)
            elif not same and (workload.kind, workload.name, place(workload.origin)) not in audited_then:
                moved.setdefault(fault, []).append((audit, finding))
    for fault, candidates in moved.items():
        for entry in (each for each in known.get(fault, ()) if (fault, each) not in used):
            _follow_move(entry, candidates, resolve)
    for audit in audits:
        gone = set(map(id, audit.baselined))
        audit.findings = [finding for finding in audit.findings if id(finding) not in gone]


def _follow_move(entry: _Known, candidates: list[tuple[WorkloadAudit, Finding]], resolve: Resolve) -> None:
    """A file that was moved, or piped in, keeps its findings. One that is still there excuses no other."""
    is_gone = not (entry.origin and resolve(entry.origin))
    fitting = [
        (audit, finding)
        for audit, finding in candidates
        if audit.workload.namespace == entry.namespace and entry.rank <= _rank(finding)
        if is_gone or not (audit.workload.origin and resolve(audit.workload.origin))
    ]

    def shared_ending(each: tuple[WorkloadAudit, Finding]) -> int:
        names = [(entry.origin or "")[::-1], (each[0].workload.origin or "")[::-1]]
        return len(commonprefix(names))  # noqa: RUF071 - reversed, these are no paths.

    if chosen := max(fitting, key=shared_ending, default=None):
        chosen[0].baselined.append(chosen[1])
        candidates[:] = [each for each in candidates if each[1] is not chosen[1]]


def _fault(finding: Finding, workload: WorkloadRef, name: str | None) -> object:
    return finding.rule, finding.container, workload.kind, name


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)
