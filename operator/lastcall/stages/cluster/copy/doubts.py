"""Keeps a fault that may come from the seal or the changed labels from being blamed on the service. Pure."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.model.checks import CauseName
from lastcall.model.drill import Cause, PodTimeline
from lastcall.objects.fields.paths import dig
from lastcall.objects.pods import containers_of
from lastcall.stages.cluster.copy.sealing import all_containers

# The kubelet can begin a stop before we hear of it, and the runner reports a name only so often.
SLACK_SECONDS = 0.5
START_CAUSES = {CauseName.ROUTED_BEFORE_READY, CauseName.NEW_POD_CRASHED, CauseName.NO_ENDPOINTS}
_LABEL_FIELD = re.compile(r"metadata\.labels\['(.+)'\]")
# What a script does cannot be seen, nor what a server does when its hook's path is called.
_OPAQUE_HOOK = re.compile(r'"httpGet"|\.(sh|py|js|rb)\b')


class Doubt(NamedTuple):
    why: str
    """A clause, such as "it has no API token"."""
    options: tuple[str, ...]
    name: str | None = None
    """The name that was refused."""


@dataclass
class Differences:
    """How a copy differs from the live pods, in ways that can cause a fault."""

    busy_hooks: set[str] = field(default_factory=set)
    """The containers whose preStop hook does more than sleep."""
    labels: Doubt | None = None
    token: Doubt | None = None
    opaque_hook: bool = False
    out_of_reach: Doubt | None = None
    """What it cannot reach, though the name server hears nothing of it."""


type Asked = Mapping[str, Mapping[str, Sequence[float]]]
"""By pod and then by refused name, the drill's times at which it was asked for."""


def differences(
    live: KubeObject,
    spec: KubeObject,
    changed: Mapping[str, str],
    out_of_reach: Doubt | None,
    *,
    sealed: bool,
) -> Differences:
    """`spec` is the copy's, and `changed` has the live value of each label that it does not keep."""
    containers = containers_of({"metadata": {"name": "copy"}, "spec": spec})
    busy = [each for each in containers if each.hook.kind == "other" and not each.hook.only_sleeps]
    has_token = any(each["name"].startswith("kube-api-access") for each in live["spec"].get("volumes") or [])
    # The default service account has no rights to speak of.
    lost_token = sealed and has_token and live["spec"].get("serviceAccountName", "default") != "default"
    return Differences(
        busy_hooks={each.name for each in busy},
        labels=_labels_read(spec, changed),
        token=Doubt("it has no API token", ("--connect all",)) if lost_token else None,
        opaque_hook=any(_OPAQUE_HOOK.search(json.dumps(each.spec["lifecycle"]["preStop"])) for each in busy),
        out_of_reach=out_of_reach,
    )


def _labels_read(spec: KubeObject, changed: Mapping[str, str]) -> Doubt | None:
    variables = {
        each["name"]: found[1]
        for container in all_containers(spec)
        for each in container.get("env") or []
        if (found := _LABEL_FIELD.fullmatch(dig(each, "valueFrom", "fieldRef", "fieldPath") or ""))
        and found[1] in changed
    }
    if variables:
        keys = " and ".join(dict.fromkeys(variables.values()))
        options = tuple(f"--env {name}={changed[key]}" for name, key in variables.items())
        return Doubt(f"it reads its label {keys}, which is changed in a copy", options)
    paths = re.findall(r'"fieldPath": "([^"]*)"', json.dumps(spec.get("volumes") or []))
    if changed and {"metadata.labels", *(f"metadata.labels['{key}']" for key in changed)} & set(paths):
        return Doubt("it reads its labels from a volume, and they are changed in a copy", ())
    return None


def doubts_about(
    causes: list[Cause], pods: list[PodTimeline], asked: Asked, known: Differences, *, outage: bool
) -> dict[str, list[Doubt]]:
    """By cause, why it may not be the service's own. `outage`: the strategy alone leaves no pod ready."""
    # One fault in a stop brings on others: a hook that fails no longer delays the signal.
    at_stop = [doubt for pod in pods for doubt in _of_stop(pod, causes, asked.get(pod.name, {}), known)]
    found = {}
    for cause in causes:
        own = [pod for pod in pods if pod.name in cause.pods] or pods
        unprobed = not all(pod.readiness_probed for pod in own)
        if cause.cause not in START_CAUSES:
            doubts = at_stop
        elif cause.cause == CauseName.NO_ENDPOINTS and outage:
            doubts = []
        elif cause.cause == CauseName.ROUTED_BEFORE_READY and unprobed:
            doubts = []  # The live pods lack the probe too.
        else:
            doubts = refusals([name for pod in own for name in asked.get(pod.name, {})])
            doubts += filter(None, [known.out_of_reach])
            if cause.cause == CauseName.NEW_POD_CRASHED:
                doubts += filter(None, [known.token, known.labels])
        if cause.fails and doubts:
            found[cause.cause] = list(dict.fromkeys(doubts))
    return found


def _of_stop(
    pod: PodTimeline, causes: list[Cause], asked: Mapping[str, Sequence[float]], known: Differences
) -> list[Doubt]:
    if pod.deleted is None:
        return []
    begun = pod.deleted - SLACK_SECONDS
    hook_failed = any(each.hook_failure and each.name in known.busy_hooks for each in pod.containers)
    crashed = any(0 < (each.exit_code or 0) < 128 for each in pod.containers)
    waited = pod.killed or any(
        each.fails and each.cause == CauseName.ERRORS_WHILE_DRAINING for each in causes
    )
    # A name that the pod was asking for all along explains only a stop that hangs or ends in an error.
    names = [
        name
        for name, times in asked.items()
        if crashed or (times[-1] >= begun and (times[0] >= begun or hook_failed or waited))
    ]
    doubts = [
        *refusals(names),
        known.labels if hook_failed or crashed else None,
        known.token if hook_failed and known.opaque_hook else None,
        known.out_of_reach if hook_failed or crashed or waited else None,
    ]
    return [each for each in doubts if each]


def refusals(names: list[str]) -> list[Doubt]:
    return [Doubt(f"it could not reach {name}", (f"--connect {name}",), name) for name in names]
