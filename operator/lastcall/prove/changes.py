"""The changes that `prove` can make to a workload, and the patch that they add up to. Pure."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from math import ceil
from typing import Any, Literal, get_args

from lastcall.audit.exec_fix import exec_edits
from lastcall.audit.patches import apply
from lastcall.audit.problems import Edit
from lastcall.audit.sleep_fix import sleep_fix
from lastcall.audit.timing import has_native_sleep, shutdown_of
from lastcall.model.base import KubeObject
from lastcall.objects import shell
from lastcall.objects.containers import Container
from lastcall.objects.fields import dig
from lastcall.objects.workload import Workload
from lastcall.servers import recognise, settings_patch, signal_hook

# In the order in which they are made: a later one can build on an earlier one.
Kind = Literal["exec", "settings", "probe", "strategy", "hook", "sleep", "signal", "grace"]
type Reader = Callable[[KubeObject], Workload]
"""Gives a workload's object its neighbours: Services, routes and ConfigMaps."""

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
    required: bool = field(default=False, compare=False)
    """The live routes need it, though a copy can pass without it."""


type Changes = tuple[Change, ...]


def with_change(changes: Changes, new: Change) -> Changes:
    """Add a change, in place of any earlier one of the same kind to the same container."""
    return (*(each for each in changes if (each.kind, each.container) != (new.kind, new.container)), new)


def changed(original: KubeObject, changes: Iterable[Change], read: Reader) -> KubeObject:
    obj = deepcopy(original)
    for change in sorted(changes, key=lambda each: get_args(Kind).index(each.kind)):
        for path, value in list(_edits(obj, read(obj), change)):
            if value is None:
                (dig(obj, *path[:-1]) or {}).pop(path[-1], None)
            else:
                apply(obj, Edit(path, value))
    return obj


def merge_patch(before: KubeObject, after: KubeObject) -> KubeObject:
    """The strategic merge patch from one to the other. No container or variable may have been removed."""
    patch: KubeObject = dict.fromkeys(before.keys() - after.keys())
    for key, value in after.items():
        if (old := before.get(key)) == value:
            continue
        if isinstance(value, dict) and isinstance(old, dict):
            value = merge_patch(old, value)
        elif key in ("containers", "initContainers", "env"):
            was = {each["name"]: each for each in old or ()}
            differing = (each for each in value if was.get(each["name"]) != each)
            value = [
                {"name": each["name"]} | merge_patch(was.get(each["name"], {}), each) for each in differing
            ]
        patch[key] = value
    return patch


def container_named(workload: Workload, name: str | None) -> Container | None:
    """None also for an injected container, which the workload's manifest does not hold."""
    return next((each for each in workload.containers if each.name == name and workload.owns(each)), None)


def whole_spec(obj: KubeObject, container: Container) -> KubeObject:
    """The container with every field. `container.spec` has only the fields that audits read."""
    spec: KubeObject = dig(obj, *container.place.path)
    return spec


def _edits(obj: KubeObject, workload: Workload, change: Change) -> Iterator[Edit]:
    if change.kind == "strategy":
        pace = {"maxSurge": 1, "maxUnavailable": 0}
        given = dig(workload.entry.spec, "strategy", "rollingUpdate") or {}
        pace["maxSurge"] = given["maxSurge"] if given.get("maxSurge") not in (None, 0, "0%") else 1
        yield Edit(("spec", "strategy"), {"type": "RollingUpdate", "rollingUpdate": pace})
    elif change.kind == "grace":
        yield Edit(workload.grace_place.path, max(change.value, workload.declared_grace))
    elif container := container_named(workload, change.container):
        yield from _container_edits(obj, workload, container, change)


def _container_edits(
    obj: KubeObject, workload: Workload, container: Container, change: Change
) -> Iterator[Edit]:
    match change.kind:
        case "exec":
            yield from exec_edits(container)
        case "settings" if server := recognise(container):
            patch = settings_patch(server.remedy_for(container), container)
            if "args" in patch:
                yield Edit(container.place.at("args").path, patch["args"])
            if "env" in patch:
                variables = {each["name"]: each for each in whole_spec(obj, container).get("env", ())}
                variables |= {
                    each["name"]: {key: each[key] for key in ("name", "value")} for each in patch["env"]
                }
                yield Edit(container.place.at("env").path, list(variables.values()))
        case "probe":
            yield Edit(container.place.at("readinessProbe").path, change.value)
        case "hook":
            yield Edit(container.hook_place.path, _sleep_hook(workload, change.value))
        case "sleep":
            yield from _sleep_edits(workload, container, change.value)
        case "signal" if _only_waits(container):
            command = signal_hook(change.value, ceil(container.hook.seconds))
            yield Edit(container.hook_place.path, {"exec": {"command": command}})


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
