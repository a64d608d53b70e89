"""Compare overlays as built before and after an edit."""

from collections.abc import Collection, Iterator
from typing import Any

from lastcall.audit.guard import objection
from lastcall.audit.safe_fixes import Policies, standing
from lastcall.files.read.written import written_of
from lastcall.files.render.layers import Built
from lastcall.files.render.manifests import Manifests
from lastcall.objects.fields.kinds import CONTAINERS
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import NamedPath, differences, listed, mapped
from lastcall.objects.inventory.index import Entry, Inventory

_POD = CONTAINERS[:-1]


def built_workloads(manifests: Manifests) -> dict[Built, tuple[Inventory, Entry]]:
    units = (unit for unit in manifests.units if unit.rendered)
    found = (
        (written_of(entry), unit.inventory, entry) for unit in units for entry in unit.inventory.workloads()
    )
    return {built: (inventory, entry) for built, inventory, entry in found if isinstance(built, Built)}


def harm_done(
    before: Manifests,
    after: Manifests,
    paths: Collection[NamedPath],
    policies: Policies,
    proven: Collection[object],
) -> dict[Built, str]:
    """The workloads of `before` that edits to these fields made worse, each with how.

    `proven` has the identities of those that were drilled with their new sleep and grace period.
    """
    if after is before:
        return {}
    now = {built.identity: (built, place) for built, place in built_workloads(after).items()}
    # A renderer that ran out of time has not shown that the edit is at fault.
    stalled = {each.target.name: each.error for each in after.renders if each.error and not each.error.output}
    harmed = {}
    for old, old_place in built_workloads(before).items():
        if old.identity not in now:
            error = stalled.get(old.deployed_by)
            outcome = f"could not be built again: {error}" if error else "would no longer render"
            harmed[old] = f"{old.deployed_by} {outcome}"
            continue
        new, place = now[old.identity]
        if new.obj == old.obj:
            continue
        standings = (standing(*each, policies(*each)) for each in (old_place, place))
        if reason := next(_harms(old.obj, new.obj, paths, old.identity in proven), None) or objection(
            *standings
        ):
            harmed[old] = f"in {old.deployed_by}, {reason}"
    return harmed


def _harms(old: Any, new: Any, paths: Collection[NamedPath], drilled: bool) -> Iterator[str]:
    if has_two_handlers(new) and not has_two_handlers(old):
        yield "a hook or probe would have two handlers"
    names = [[dig(each, "name") for each in listed(obj, *CONTAINERS)] for obj in (old, new)]
    if names[0] != names[1] or any(path not in paths for path, _ in differences(old, new)):
        yield "other fields would change too"
    if not drilled and lost_seconds(old, new):
        yield "the sleep would leave less of the grace period"


def has_two_handlers(obj: Any) -> bool:
    handlers = {"exec", "httpGet", "tcpSocket", "grpc", "sleep"}
    places = (("lifecycle", "preStop"), ("readinessProbe",))
    return any(
        len(handlers.intersection(mapped(each, *at))) > 1 for each in _containers(obj) for at in places
    )


def lost_seconds(old: Any, new: Any) -> int:
    """How much of the time that a pod had after its sleep a longer sleep has taken."""
    (old_grace, old_sleep), (grace, sleep) = _times(old), _times(new)
    return max(0, (old_grace - old_sleep) - (grace - sleep)) if sleep > old_sleep else 0


def _times(obj: Any) -> tuple[int, int]:
    grace = dig(obj, *_POD, "terminationGracePeriodSeconds")
    sleeps = (dig(each, "lifecycle", "preStop", "sleep", "seconds") for each in _containers(obj))
    return grace if isinstance(grace, int) else 30, max((s for s in sleeps if isinstance(s, int)), default=0)


def _containers(obj: Any) -> list[Any]:
    return listed(obj, *CONTAINERS) + listed(obj, *_POD, "initContainers")
