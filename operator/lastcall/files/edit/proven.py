"""Find the files of live workloads, and write proven patches into them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lastcall.audit.engine import DEFAULT_POLICY
from lastcall.audit.fingerprint import field_name, fingerprint
from lastcall.audit.guard import objection
from lastcall.audit.patches import edited, edits_in
from lastcall.audit.safe_fixes import standing
from lastcall.files.edit.editing import Change, Left
from lastcall.files.edit.fixing import Fixed, write
from lastcall.files.edit.surroundings import with_surroundings
from lastcall.files.read.written import written_of
from lastcall.files.render.manifests import Manifests, Unit
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import InputError
from lastcall.model.prove import ProveResult
from lastcall.objects.fields.kinds import trim
from lastcall.objects.fields.values import differences
from lastcall.objects.inventory.index import Entry

_MOST_NAMED = 5


class UnclearError(InputError):
    """It cannot be told which of the files define a workload."""


class Definition(NamedTuple):
    unit: Unit
    entry: Entry

    @property
    def identity(self) -> tuple[object, ...]:
        """It stays the same when the files are edited."""
        return written_of(self.entry).deployed_by, self.entry.key

    @property
    def namespace(self) -> str | None:
        """None if that is left to whoever applies the files."""
        target = self.unit.rendered.target if self.unit.rendered else None
        in_gitops = target and target.gitops and target.namespace
        is_set = in_gitops or "namespace" in written_of(self.entry).obj["metadata"]
        return self.entry.key.namespace if is_set else None


class WorkloadFiles:
    def __init__(self, given: Manifests, where: str) -> None:
        """`where` names the paths that were read."""
        self._given, self._where = given, where

    def definition(self, workload: WorkloadRef) -> Definition:
        """Raises InputError unless exactly one definition can be the live workload's."""
        if unread := self._given.problems:
            problems = "; ".join(f"{each.file}: {each.message}" for each in unread[:_MOST_NAMED])
            raise UnclearError(f"cannot tell which file under {self._where} defines {workload}: {problems}")
        alike = [each for each in _definitions(self._given.units) if each.entry.key.kind == workload.kind]
        named = [each for each in alike if each.entry.key.name == workload.name] or [
            each for each in alike if _may_be_released_as(each.entry, workload.name, alone=len(alike) == 1)
        ]
        found = [each for each in named if each.namespace == workload.namespace]
        found = found or [each for each in named if each.namespace is None]
        if len(found) == 1:
            return found[0]
        if found:
            origins = ", ".join(written_of(each.entry).deployed_by for each in found[:_MOST_NAMED])
            raise UnclearError(
                f"{self._where} defines {workload} more than once ({origins}): name the one to change"
            )
        hints = [f"{written_of(each.entry).deployed_by} is for namespace {each.namespace}" for each in named]
        hints += (f"not read: {each.file}: {each.message}" for each in self._given.not_checked)
        raise InputError("; ".join([f"{self._where} does not define {workload}", *hints[:_MOST_NAMED]]))

    def patched(self, proofs: Sequence[ProveResult], *, strict: bool = False) -> Fixed:
        """The files with the proofs' patches, not yet saved. `left` has those that cannot go in, and why.

        The fields that a patch sets must be as they were in the cluster. If `strict`, so must all others.
        """
        manifests = with_surroundings(self._given)
        wanted, left = {}, []
        for proof in proofs:
            found = self.definition(proof.target)
            change = _change(found.entry, proof)
            # A chart is not edited: its advice is tried out with Helm.
            if reason := not change.written.template and _why_not(found, change, proof, strict=strict):
                left.append(Left(change.written.locate(()), reason, change.lines))
            else:
                wanted[found.identity] = proof

        def changes(units: list[Unit]) -> Iterator[tuple[Change, set[object]]]:
            for each in _definitions(units):
                if (proof := wanted.get(each.identity)) and (change := _change(each.entry, proof)).edits:
                    yield change, {(str(proof.target), part.summary) for part in proof.changes}

        fixed = write(manifests, changes, lambda *_: [DEFAULT_POLICY])
        fixed.left += left
        return fixed


def _definitions(units: Sequence[Unit]) -> Iterator[Definition]:
    return (Definition(unit, entry) for unit in units for entry in unit.inventory.workloads())


def _may_be_released_as(entry: Entry, name: str, *, alone: bool) -> bool:
    """A chart's names begin with its release's, which the files do not say."""
    written = written_of(entry)
    is_in_chart = bool(written.read_only and written.template)
    return is_in_chart and (alone or name.endswith("-" + entry.key.name.partition("-")[2]))


def _change(entry: Entry, proof: ProveResult) -> Change:
    written = written_of(entry)
    edits = dict(differences(written.obj, edited(written.obj, edits_in(proof.patch))))
    return Change(written, edits, proven=str(proof.target))


def _why_not(found: Definition, change: Change, proof: ProveResult, *, strict: bool) -> str | None:
    if not change.edits:
        return None
    now, then = fingerprint(change.written.obj), proof.fingerprint
    names = now | then if strict else dict.fromkeys(["containers", *map(field_name, change.edits)])
    if differing := [name for name in names if now.get(name) != then.get(name)]:
        return f"the patch was proven for a workload with another {', '.join(differing[:_MOST_NAMED])}"
    entry, inventory = found.entry, found.unit.inventory
    before, original = standing(inventory, entry, [DEFAULT_POLICY]), entry.obj
    # The rules read the inventory, so it holds the patched object for a moment.
    entry.obj = trim(edited(change.written.obj, change.edits.items()))
    try:
        return objection(before, standing(inventory, entry, [DEFAULT_POLICY]))
    finally:
        entry.obj = original
