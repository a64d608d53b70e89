"""Write a strategic merge patch of one workload into the files that it comes from."""

from collections.abc import Iterable, Sequence
from typing import Any

from lastcall.audit.engine import DEFAULT_POLICY
from lastcall.files.edit.editing import Change, Left, edit
from lastcall.files.edit.fixing import Fixed, left_to_the_user
from lastcall.files.edit.harm import built_workloads, harm_done
from lastcall.files.edit.surroundings import with_surroundings
from lastcall.files.read.written import RenderOptions, Written, written_of
from lastcall.files.render.layers import Built, LayerId
from lastcall.files.render.manifests import Manifests, load, read_files
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.errors import InputError
from lastcall.objects.fields import dig
from lastcall.objects.values import Named, NamedPath, child, differences, listed

_MERGED_BY_NAME = ("containers", "initContainers", "env", "volumes")
_MOST_ATTEMPTS = 3


class WorkloadFiles:
    """The files under some paths that define a live workload. Raises InputError unless there is one such."""

    def __init__(
        self, paths: Sequence[str], workload: WorkloadRef, options: RenderOptions | None = None
    ) -> None:
        given = load(read_files(paths, options or RenderOptions(namespace=workload.namespace)))
        written = _find(given, workload, ", ".join(paths))
        self._manifests = with_surroundings(given)
        self._written = written
        self._given = given

    def patched(self, patch: KubeObject, live: KubeObject | None = None) -> Fixed:
        """The files with the patch, unwritten. Where that cannot be done, `left` says why and what to set.

        `live` is the workload that the patch was made for.
        """
        written = self._written
        change = Change(written, dict(differences(written.obj, merged(written.obj, patch))))
        avoid: dict[LayerId, str] = {}
        reason = "no edit was found that suits every overlay"
        for _ in range(_MOST_ATTEMPTS if change.edits else 0):
            edited = edit(self._manifests, [change], avoid)
            reason = edited.refused.get(change) or self._harm(change, edited.sources)
            if not reason and live and (field := _differing_field(written.obj, live, change.edits)):
                reason = f"{field} differs from the live workload, for which the patch was made"
                break
            if not reason:
                return Fixed([(self._manifests.source(each.name), each) for each in edited.sources], 1)
            if edited.refused:
                break
            avoid |= {owner.layer.id: reason for owner in edited.made[change]}
        left = left_to_the_user(self._given, {change: reason}) if change.edits else []
        return Fixed(left=[Left(each.place, each.reason, each.details or change.lines) for each in left])

    def _harm(self, change: Change, sources: Sequence[Any]) -> str:
        written = change.written
        if reason := self._manifests.why_not_to_edit(written.file):
            return reason
        if not isinstance(written, Built):
            return ""
        before, after = self._manifests, self._manifests.reloaded(sources)
        harmed = harm_done(before, after, change.edits, lambda *_: [DEFAULT_POLICY])
        # What was proven for this workload needs no second opinion from the rules.
        others = [reason for built, reason in harmed.items() if built.identity != written.identity]
        own = self._given.reloaded(sources)
        now = next((each for each in built_workloads(own) if each.identity == written.identity), None)
        if now is None or dict(differences(written.obj, now.obj)) != change.edits:
            return f"{written.deployed_by} would not render with just this change"
        return next(iter(others), "")


def _differing_field(written: KubeObject, live: KubeObject, edited: Iterable[NamedPath]) -> str | None:
    """A field to edit that the file has in another form, such as with a `${VARIABLE}` or a later change."""
    for path in edited:
        named = [index for index, step in enumerate(path) if isinstance(step, Named)]
        if named and child(written, *path[: named[0] + 1]) is None:
            return "the list of containers"
        # A container's field, or one of its variables, is compared whole.
        field = path[: named[1] + 1 if named[1:] else named[0] + 2] if named else path
        in_file, in_cluster = child(written, *field), child(live, *field)
        # The API server fills in defaults and drops empty values, but adds no hook, probe or argument.
        is_missing = named and in_cluster and not in_file
        if is_missing or any(value for _, value in differences(in_cluster, in_file)):
            return next(step for step in reversed(field) if isinstance(step, str))
    return None


def _find(manifests: Manifests, workload: WorkloadRef, where: str) -> Written:
    entries = [entry for _, entry in manifests.workloads() if entry.key.kind == workload.kind]
    found = [entry for entry in entries if entry.key.name == workload.name]
    found = [entry for entry in found if entry.key.namespace == workload.namespace] or found
    # A chart's names begin with its release's, which the files do not say.
    found = found or [
        entry
        for entry in entries
        if written_of(entry).read_only and written_of(entry).template
        if len(entries) == 1 or workload.name.endswith("-" + entry.key.name.partition("-")[2])
    ]
    if not found:
        problems = "".join(f"; {problem.message}" for problem in manifests.problems[:3])
        raise InputError(f"{where} does not define {workload}{problems}")
    if len(found) > 1:
        origins = ", ".join(written_of(entry).deployed_by for entry in found[:5])
        raise InputError(f"{where} defines {workload} more than once ({origins}): name the one to change")
    return written_of(found[0])


def merged(value: Any, patch: Any, field: str = "") -> Any:
    """As the API server applies a strategic merge patch to a pod template."""
    if field in _MERGED_BY_NAME and isinstance(patch, list):
        items = {dig(item, "name"): item for item in listed(value)}
        for item in patch:
            items[item["name"]] = merged(items.get(item["name"]), item)
        return [item for item in items.values() if item is not None]
    if not isinstance(patch, dict):
        return patch
    if patch.get("$patch") == "delete":
        return None
    old = value if isinstance(value, dict) and patch.get("$patch") != "replace" else {}
    kept = {key: inner for key, inner in old.items() if key in patch.get("$retainKeys", old)}
    for key, inner in patch.items():
        if not key.startswith("$"):
            kept[key] = merged(child(old, key), inner, key)
    return {key: inner for key, inner in kept.items() if inner is not None or key not in patch}
