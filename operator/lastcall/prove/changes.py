"""The changes that `prove` can make to a workload, and the edits that they come to. Pure."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import ceil
from typing import Any, Literal, get_args

from lastcall.audit.exec_fix import exec_edits
from lastcall.audit.patches import Edits, edited, edits_in
from lastcall.audit.problems import Edit, Problem
from lastcall.audit.rules import RULES
from lastcall.audit.sleep_fix import sleep_fix
from lastcall.audit.timing import has_native_sleep, shutdown_of
from lastcall.drill.causes.job_faults import SPARE_SECONDS
from lastcall.model.base import KubeObject
from lastcall.objects.containers import shell
from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import dig
from lastcall.objects.workload import Workload
from lastcall.servers import Remedy, Server, recognise, settings_patch, signal_hook

# In the order in which they are made: a later one can build on an earlier one.
type Kind = Literal["exec", "settings", "timeout", "probe", "strategy", "hook", "sleep", "signal", "grace"]
type Reader = Callable[[KubeObject], Workload]
"""Gives a workload's object its neighbours: Services, routes and ConfigMaps. The next call ends the
result's life."""

# Sleeps that take no more of the grace period than this leave it as it is.
SPARE_SHARE_OF_GRACE = 0.2


@dataclass(frozen=True)
class Change:
    """What to change, and not how, so that any set of changes can be made together."""

    kind: Kind
    container: str | None
    value: Any = field(hash=False)
    cause: str = field(compare=False)
    summary: str = field(compare=False)
    note: str | None = field(default=None, compare=False)

    @property
    def slot(self) -> tuple[Kind, str | None]:
        """Changes of one slot are alternatives."""
        return self.kind, self.container


type Changes = tuple[Change, ...]


def with_changes(changes: Changes, *new: Change) -> Changes:
    """Each takes the place of an earlier one in its slot."""
    return in_order({each.slot: each for each in (*changes, *new)}.values())


def without(changes: Changes, *left_out: Change) -> Changes:
    return tuple(each for each in changes if each not in left_out)


def in_order(changes: Iterable[Change]) -> Changes:
    return tuple(sorted(changes, key=lambda each: get_args(Kind.__value__).index(each.kind)))


def changed(original: KubeObject, changes: Iterable[Change], read: Reader) -> KubeObject:
    obj = original
    for change in in_order(changes):
        before, obj = obj, edited(obj, list(_edits(read(obj), change)))
        if change.kind in ("hook", "sleep", "signal") and obj != before:
            obj = edited(obj, list(_keep_mesh_proxy(read(obj))))
    return obj


def container_named(workload: Workload, name: str | None) -> Container | None:
    """None also for an injected container, which the workload's manifest does not hold."""
    return next((each for each in workload.containers if each.name == name and workload.owns(each)), None)


def whole_spec(obj: KubeObject, container: Container) -> KubeObject:
    """The container with every field. `container.spec` has only the fields that audits read."""
    spec: KubeObject = dig(obj, *container.place.path)
    return spec


def _edits(workload: Workload, change: Change) -> Edits:
    if change.kind == "strategy":
        surge = dig(workload.entry.spec, "strategy", "rollingUpdate", "maxSurge")
        pace = {"maxSurge": 1 if surge in (None, 0, "0%") else surge, "maxUnavailable": 0}
        yield ("spec", "strategy"), {"type": "RollingUpdate", "rollingUpdate": pace}
    elif change.kind == "grace":
        yield workload.grace_place.path, max(change.value, workload.declared_grace)
    elif container := container_named(workload, change.container):
        yield from _container_edits(workload, container, change)


def _container_edits(workload: Workload, container: Container, change: Change) -> Edits:
    match change.kind:
        case "exec":
            yield from exec_edits(container)
        case "settings" if server := recognise(container):
            yield from edits_in(settings_patch(server.remedy_for(container), container), container.place.path)
        case "timeout" if server := recognise(container):
            yield from _timeout_edits(workload, container, server, change.value)
        case "probe":
            yield container.place.at("readinessProbe").path, change.value
        case "hook":
            yield container.hook_place.path, _sleep_hook(workload, change.value)
        case "sleep":
            yield from _sleep_edits(workload, container, change.value)
        case "signal" if _only_waits(container):
            command = signal_hook(change.value, ceil(container.hook.seconds))
            yield container.hook_place.path, {"exec": {"command": command}}


def _timeout_edits(workload: Workload, container: Container, server: Server, seconds: int) -> Edits:
    """A worker's own limit on its drain, and a grace period that outlasts it."""
    if patch := settings_patch(Remedy(flags=server.drain_flags(seconds)), container):
        yield from edits_in(patch, container.place.path)
        grace = container.hook.seconds + seconds + max(server.hand_back_seconds, SPARE_SECONDS)
        yield workload.grace_place.path, max(ceil(grace), workload.declared_grace)


def _keep_mesh_proxy(workload: Workload) -> Edits:
    """The audit's annotations, where a hook now outlasts the mesh's proxy."""
    for report in RULES["sidecar-exits-first"].check(workload):
        if isinstance(report, Problem) and report.place.entry is workload.entry:
            yield from (edit for edit in report.edits if "annotations" in edit.path)


def _sleep_edits(workload: Workload, container: Container, seconds: int) -> list[Edit]:
    """Sleeps for the container and for all that it may need, or none at all."""
    fix = sleep_fix(workload, container, seconds)
    longer = {each: sleep for each, sleep in fix.sleeps.items() if sleep > each.hook.seconds}
    hooks = {each: _longer_hook(workload, each, sleep) for each, sleep in longer.items()}
    if not hooks or not all(hook and workload.owns(each) for each, hook in hooks.items()):
        return []
    edits = [Edit(each.hook_place.path, hook) for each, hook in hooks.items()]
    grace = workload.declared_grace
    added = {each: sleep - each.hook.seconds for each, sleep in longer.items()}
    if max(longer.values()) > grace * SPARE_SHARE_OF_GRACE or any(
        shutdown_of(workload, each).total + more > grace for each, more in added.items()
    ):
        edits.append(Edit(workload.grace_place.path, fix.grace))
    return edits


def _only_waits(container: Container) -> bool:
    return container.hook.kind != "other" or container.hook.only_sleeps


def _sleep_hook(workload: Workload, seconds: int) -> KubeObject:
    if has_native_sleep(workload):
        return {"sleep": {"seconds": seconds}}
    return {"exec": {"command": ["sleep", str(seconds)]}}


def _longer_hook(workload: Workload, container: Container, seconds: int) -> KubeObject | None:
    """The container's hook with a sleep of this length. What else the hook does is kept, and comes after."""
    if _only_waits(container):
        return _sleep_hook(workload, seconds)
    if not (command := list(dig(container.spec, "lifecycle", "preStop", "exec", "command") or ())):
        return None
    first = f"sleep {ceil(seconds - container.hook.seconds)}; "
    if (index := shell.script_index(command)) is None:
        return {"exec": {"command": ["sh", "-c", first + shlex.join(command)]}}
    command[index] = first + command[index]
    return {"exec": {"command": command}}
