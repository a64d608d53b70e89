"""Tell whether a workload, in a file or a cluster, is the one that a patch was proven for. Pure."""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from lastcall.model.base import KubeObject
from lastcall.model.kubelet import DEFAULT_GRACE
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.values import Named, NamedPath, leaves, listed, mapped
from lastcall.objects.rollout import DEFAULT_PACE

# A command or a variable may hold a password. With so few digits, thousands of guesses fit each digest.
DIGITS = 4
_POD = ("spec", "template", "spec")
_GRACE = "terminationGracePeriodSeconds"
_PROBES = ("readinessProbe", "livenessProbe", "startupProbe")
# What the API server fills in, by the field's name.
_DEFAULTS = DEFAULT_PACE | {
    _GRACE: DEFAULT_GRACE,
    "type": "RollingUpdate",
    "scheme": "HTTP",
    "path": "/",
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
    "initialDelaySeconds": 0,
}


def fingerprint(workload: KubeObject) -> dict[str, str]:
    """A digest of each field that bears on a rollout and is not at its default, by the field's name."""
    digests = {}
    for path, value in _fields(workload):
        given = [
            (json.dumps(place), leaf)
            for place, leaf in leaves(value)
            if leaf not in (None, {}, [], _DEFAULTS.get(str((*path, *place)[-1])))
        ]
        if given:
            digests[field_name(path)] = sha256(json.dumps(sorted(given)).encode()).hexdigest()[:DIGITS]
    return digests


def field_name(path: NamedPath) -> str:
    """The name of the fingerprint's entry that covers a path, such as `web.lifecycle` or `web.env.PORT`."""
    named = [index for index, step in enumerate(path) if isinstance(step, Named)]
    if not named:
        return str(path[3] if path[:3] == _POD else path[1])
    steps = path[named[0] : named[1] + 1 if named[1:] else named[0] + 2]
    return ".".join(step.name if isinstance(step, Named) else str(step) for step in steps)


def _fields(workload: KubeObject) -> Iterator[tuple[NamedPath, Any]]:
    pod = mapped(workload, *_POD)
    yield ("spec", "strategy"), dig(workload, "spec", "strategy")
    yield (*_POD, _GRACE), pod.get(_GRACE)
    yield (*_POD, "affinity"), pod.get("affinity")
    for kind in ("containers", "initContainers"):
        yield (*_POD, kind), sorted(str(dig(each, "name")) for each in listed(pod, kind))
        for container in listed(pod, kind):
            at = (*_POD, kind, Named(str(dig(container, "name"))))
            for field in ("image", "command", "args", "lifecycle", *_PROBES):
                yield (*at, field), dig(container, field)
            for variable in listed(container, "env"):
                yield (*at, "env", Named(str(dig(variable, "name")))), dig(variable, "value") or None
