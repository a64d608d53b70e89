"""Keeps a fault that may come from the seal or the changed labels from being blamed on the service. Pure."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.model.drill import Cause, PodTimeline
from lastcall.objects.fields import dig
from lastcall.objects.pods import containers_of
from lastcall.stages.cluster.copy.sealing import all_containers

# The kubelet can begin a stop before we hear of it, and the runner reports a name only so often.
SLACK_SECONDS = 0.5
RETRY_SECONDS = 0.5
"""Questions for one name that span more than this are retries, which can hold up a start."""
STOP_CAUSES = {
    *("hook-failed", "killed-at-deadline", "errors-while-draining", "cut-in-flight"),
    *("closed-while-routed", "closed-idle-connection", "container-stopped-first"),
}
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
        if cause.cause in STOP_CAUSES:
            doubts = at_stop
        elif cause.cause == "no-endpoints" and outage:
            doubts = []
        else:
            doubts = [each for pod in own for each in _of_life(pod, cause, asked.get(pod.name, {}), known)]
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
    waited = pod.killed or any(each.fails and each.cause == "errors-while-draining" for each in causes)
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


def _of_life(
    pod: PodTimeline, cause: Cause, asked: Mapping[str, Sequence[float]], known: Differences
) -> list[Doubt]:
    names = list(asked)
    listens_late = pod.ready is not None and (pod.listener_opened or 0) > pod.ready
    if cause.cause == "routed-before-ready" and listens_late and not pod.readiness_probed:
        # A refusal comes at once, so only retries can have made it late.
        opened = pod.listener_opened or 0
        names = [n for n, times in asked.items() if any(times[0] + RETRY_SECONDS < t < opened for t in times)]
    return [*refusals(names), *filter(None, [known.out_of_reach])]


def refusals(names: list[str]) -> list[Doubt]:
    return [Doubt(f"it could not reach {name}", (f"--connect {name}",), name) for name in names]
