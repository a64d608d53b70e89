"""Find misspelt shutdown settings, which the API server drops or refuses."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import Path, dig
from lastcall.objects.fields.schema import Cutter, cutter

UNKNOWN_FIELDS = "lastcall.dev/unknown-fields"
"""The key under which a trimmed container or pod spec lists their paths."""
GRACE = "terminationGracePeriodSeconds"

# All that Kubernetes has under `lifecycle`.
_FIELDS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("lifecycle",): ("preStop", "postStart", "stopSignal"),
    ("lifecycle", "preStop"): ("exec", "httpGet", "sleep", "tcpSocket"),
    ("lifecycle", "preStop", "exec"): ("command",),
    ("lifecycle", "preStop", "sleep"): ("seconds",),
}
# Containers and pods gain fields with each release, so there only a near miss of these is known to be wrong.
_SETTINGS = ("lifecycle", "preStop", "readinessProbe", GRACE)
_HOMES = {
    GRACE: "the pod's spec, beside `containers`",
    "lifecycle": "a container",
    "readinessProbe": "a container",
    "preStop": "the container's `lifecycle`",
}


def noting_unknown(shape: dict[str, Any]) -> Cutter:
    """Cut a container or a pod's spec, and list its unknown fields under UNKNOWN_FIELDS."""
    cut = cutter(shape)

    def noting(value: Any) -> Any:
        kept = cut(value)
        unknown = [[key] for key in value if key not in shape and _resembled_setting(key)]
        if "lifecycle" in value and "containers" not in shape:
            unknown += _under_lifecycle(value)
        if unknown:
            kept[UNKNOWN_FIELDS] = unknown
        return kept

    return noting


def unknown_fields(workload: KubeObject) -> Iterator[Path]:
    """The paths of a trimmed workload's misspelt and misplaced shutdown settings."""
    spec = workload["spec"]
    template = spec.get("template") or {}
    pod, at = template.get("spec") or {}, ("spec", "template", "spec")
    for holder, path in ((spec, at[:1]), (template, at[:2])):
        if GRACE in holder:
            yield (*path, GRACE)
    yield from ((*at, *path) for path in pod.get(UNKNOWN_FIELDS, ()))
    for field in ("containers", "initContainers"):
        for index, container in enumerate(pod.get(field, ())):
            yield from ((*at, field, index, *path) for path in container.get(UNKNOWN_FIELDS, ()))


def correction(path: Path) -> str:
    """What to do about one of `unknown_fields`."""
    name = str(path[-1])
    above = path[path.index("lifecycle") : -1] if "lifecycle" in path[:-1] else ()
    if name in _HOMES:
        return f"Move it to {_HOMES[name]}."
    if choices := _FIELDS.get(tuple(map(str, above))):
        meant = _nearest(name, choices, 0.6)
        return f"Rename it to {meant}." if meant else f"Use one of {', '.join(choices)}."
    return f"Write it as {(meant := _resembled_setting(name))}, in {_HOMES[str(meant)]}."


def _under_lifecycle(container: KubeObject) -> Iterator[list[str]]:
    for path, known in _FIELDS.items():
        if isinstance(fields := dig(container, *path), dict):
            yield from ([*path, key] for key in fields if key not in known)


@lru_cache(maxsize=256)
def _resembled_setting(name: str) -> str | None:
    # livenessProbe and readinessGates are the nearest real fields, at 0.74 and 0.71.
    return _nearest(name, _SETTINGS, 0.77)


def _nearest(name: str, choices: tuple[str, ...], cutoff: float) -> str | None:
    lowered = {choice.lower(): choice for choice in choices}
    return next((lowered[each] for each in get_close_matches(name.lower(), lowered, 1, cutoff)), None)
