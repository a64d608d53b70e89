"""Work out what a workload is like once all its safe fixes are made."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lastcall.audit.engine import exemption, is_fixable, run_rules, severity_of
from lastcall.audit.problems import Problem
from lastcall.model.audit import Severity
from lastcall.model.base import KubeObject
from lastcall.model.policy import Policy
from lastcall.objects.fields import Path
from lastcall.objects.inventory import Entry, Inventory
from lastcall.objects.values import changed
from lastcall.objects.workload import Workload

# One fix can call for another, as a sleep does for an `exec` in the start command.
_MOST_ROUNDS = 5

type Policies = Callable[[Inventory, Entry], Sequence[Policy]]
type Faults = set[tuple[str, str | None, Severity]]
"""Errors and warnings, by rule and container."""


@dataclass
class SafeFix:
    entry: Entry
    """The workload, or the one whose pod template it uses."""
    obj: KubeObject
    """With the fixes."""
    problems: list[Problem] = field(default_factory=list)


def safe_fix(inventory: Inventory, entry: Entry, policies: Policies) -> list[SafeFix]:
    """Empty where nothing can be fixed, or where the fixes would bring a new finding."""
    originals: dict[Entry, KubeObject] = {}
    fixes: dict[Entry, SafeFix] = {}
    chosen = policies(inventory, entry)
    first = found = list(_problems(inventory, entry, chosen))
    try:
        for _ in range(_MOST_ROUNDS):
            edits: dict[tuple[Entry, Path], object] = {}
            for problem in (problem for _, problem, severity in found if is_fixable(problem, severity)):
                holder = problem.place.entry
                originals.setdefault(holder, holder.obj)
                fixes.setdefault(holder, SafeFix(holder, holder.obj)).problems.append(problem)
                for path, value in problem.edits:
                    edits[holder, path] = _larger(edits.get((holder, path)), value)
            if not edits:
                break
            # The rules read the inventory, so it holds the fixed objects for a moment.
            for (holder, path), value in edits.items():
                fixes[holder].obj = holder.obj = changed(holder.obj, path, value)
            found = list(_problems(inventory, entry, chosen))
    finally:
        for holder, obj in originals.items():
            holder.obj = obj
    return [] if new_faults(_faults(first), _faults(found)) else list(fixes.values())


def faults(inventory: Inventory, entry: Entry, policies: Policies) -> Faults:
    return _faults(list(_problems(inventory, entry, policies(inventory, entry))))


def new_faults(before: Faults, after: Faults) -> list[str]:
    """The rules that find more, or something more severe."""
    return sorted(rule for rule, container, _ in after - before if (rule, container, "error") not in before)


def _faults(found: list[tuple[str, Problem, Severity]]) -> Faults:
    return {(rule, problem.container, severity) for rule, problem, severity in found if severity != "info"}


def _problems(
    inventory: Inventory, entry: Entry, policies: Sequence[Policy]
) -> Iterator[tuple[str, Problem, Severity]]:
    for policy in policies:
        workload = Workload(inventory, entry, policy)
        for rule, reports in run_rules(workload):
            if not exemption(workload, rule):
                problems = (report for report in reports if isinstance(report, Problem))
                yield from ((rule.name, each, severity_of(workload, rule, each)) for each in problems)


def _larger(one: object, other: object) -> object:
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _larger(one.get(key), value) for key, value in other.items()}
    return max(one, other) if isinstance(one, int) and isinstance(other, int) else other
