"""Work out what a workload is like once all its safe fixes are made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lastcall.audit.engine import is_fixable
from lastcall.audit.guard import Standing, objection
from lastcall.audit.problems import Problem
from lastcall.model.base import KubeObject
from lastcall.model.policy import Policy
from lastcall.objects.fields.paths import Path
from lastcall.objects.fields.values import changed
from lastcall.objects.inventory.index import Entry, Inventory
from lastcall.objects.workload import Workload

# One fix can call for another, as a sleep does for an `exec` in the start command.
_MOST_ROUNDS = 5

type Policies = Callable[[Inventory, Entry], Sequence[Policy]]


@dataclass
class SafeFix:
    entry: Entry
    """The workload, or the one whose pod template it uses."""
    obj: KubeObject
    """With the fixes."""
    problems: list[Problem] = field(default_factory=list)


def safe_fix(inventory: Inventory, entry: Entry, policies: Policies) -> list[SafeFix]:
    """Empty where nothing can be fixed, or where the guard objects to the fixes."""
    originals: dict[Entry, KubeObject] = {}
    fixes: dict[Entry, SafeFix] = {}
    chosen = policies(inventory, entry)
    first = now = standing(inventory, entry, chosen)
    try:
        for _ in range(_MOST_ROUNDS):
            edits: dict[tuple[Entry, Path], object] = {}
            for problem in (problem for _, problem, severity in now.found if is_fixable(problem, severity)):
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
            now = standing(inventory, entry, chosen)
    finally:
        for holder, obj in originals.items():
            holder.obj = obj
    return [] if objection(first, now) else list(fixes.values())


def standing(inventory: Inventory, entry: Entry, policies: Sequence[Policy]) -> Standing:
    return Standing.of(Workload(inventory, entry, policy) for policy in policies)


def _larger(one: object, other: object) -> object:
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _larger(one.get(key), value) for key, value in other.items()}
    return max(one, other) if isinstance(one, int) and isinstance(other, int) else other
