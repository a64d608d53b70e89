"""Judge a change in the real workload, with its affinity, mesh and neighbours.

`fix` and `prove` make no change that this objects to.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lastcall.audit.engine import exemption, run_rules, severity_of
from lastcall.audit.problems import Problem
from lastcall.model.audit import Severity
from lastcall.objects.rollout import must_surge, obstacle_to_surge
from lastcall.objects.workload import Workload


class Found(NamedTuple):
    rule: str
    problem: Problem
    severity: Severity


class Standing(NamedTuple):
    """What the audit says of one form of a workload."""

    found: list[Found]
    may_hang: str | None
    """Why its rollout may wait for ever for room for a new pod."""

    @classmethod
    def of(cls, workloads: Iterable[Workload]) -> Standing:
        """`workloads` are one workload under each of its profiles."""
        found, may_hang = list[Found](), None
        for workload in workloads:
            found += _found(workload)
            if workload.replicas and must_surge(workload.entry.obj, workload.replicas.fewest):
                may_hang = obstacle_to_surge(workload.pod_spec)
        return cls(found, may_hang)


def objection(before: Standing, after: Standing) -> str | None:
    """Why a change must not be made, as a clause. None if nothing speaks against it."""
    if after.may_hang and not before.may_hang:
        return f"the rollout could hang, since a new pod may have to wait for {after.may_hang}"
    known = {(rule, problem.container, severity) for rule, problem, severity in before.found}
    for rule, problem, severity in after.found:
        as_bad = {(rule, problem.container, severity), (rule, problem.container, "error")}
        if severity != "info" and known.isdisjoint(as_bad):
            return f"the change would bring the finding {rule}"
    return None


def _found(workload: Workload) -> Iterator[Found]:
    for rule, reports in run_rules(workload):
        if not exemption(workload, rule):
            problems = (report for report in reports if isinstance(report, Problem))
            yield from (Found(rule.name, each, severity_of(workload, rule, each)) for each in problems)
