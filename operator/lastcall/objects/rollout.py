"""How many pods a rollout takes away at once, by the controllers' own arithmetic."""

from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import Path, dig, scaled

AUTOSCALERS = ("HorizontalPodAutoscaler", "ScaledObject")
DEFAULT_PACE: KubeObject = {"maxSurge": "25%", "maxUnavailable": "25%"}


class Outage(NamedTuple):
    reason: str
    path: Path
    surges: bool = False
    """New pods already start beside the old ones."""
    waits: bool = False
    """New pods start only when the old ones are gone, so a longer shutdown is a longer outage."""


def certain_outage(workload: KubeObject) -> str | None:
    """Why a restart is sure to leave no ready pod."""
    if workload["kind"] == "DaemonSet":
        replicas = dig(workload, "status", "desiredNumberScheduled")
    else:
        replicas = workload["spec"].get("replicas", 1)
    outage = find_outage(workload, replicas)
    return outage.reason if outage else None


def find_outage(workload: KubeObject, replicas: int | None) -> Outage | None:
    """`replicas` is None for a DaemonSet on an unknown number of nodes."""
    if replicas == 0:
        return None
    if workload["kind"] == "DaemonSet":
        return _daemon_set(workload["spec"].get("updateStrategy") or {}, replicas)
    if workload["kind"] == "StatefulSet":
        return _stateful_set(workload["spec"].get("updateStrategy") or {}, replicas or 1)
    return _deployment(workload["spec"].get("strategy") or {}, replicas or 1)


def must_surge(workload: KubeObject, replicas: int) -> bool:
    """Whether a Deployment's rollout stops no old pod until a new one is ready beside it."""
    strategy = workload["spec"].get("strategy") or {}
    if workload["kind"] != "Deployment" or strategy.get("type") == "Recreate":
        return False
    surge, unavailable = _pace(strategy.get("rollingUpdate"), replicas)
    return surge > 0 and unavailable == 0


def anti_affinity_across_revisions(pod: KubeObject) -> list[KubeObject]:
    """The required terms that can keep a new pod from an old one."""
    terms = dig(pod, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution") or ()
    return [term for term in terms if "pod-template-hash" not in term.get("matchLabelKeys", ())]


def obstacle_to_surge(pod: KubeObject) -> str | None:
    """What an old pod holds that a new one may not get beside it. `pod` is a spec as the rules read it."""
    containers = [*pod.get("containers", ()), *pod.get("initContainers", ())]
    if anti_affinity_across_revisions(pod):
        return "a node that its required anti-affinity allows"
    if pod.get("hostNetwork") or any("hostPort" in p for each in containers for p in each.get("ports", ())):
        return "the old pod's port on the node"
    if any("persistentVolumeClaim" in volume for volume in pod.get("volumes", ())):
        return "the old pod's volume"
    # Of the limits, only those on devices are read.
    if any(dig(each, "resources", "limits") for each in containers):
        return "the old pod's device"
    return None


def _pace(given: KubeObject | None, replicas: int) -> tuple[int, int]:
    """The surge and the unavailable pods."""
    pace = DEFAULT_PACE | (given or {})
    surge = scaled(pace["maxSurge"], replicas, round_up=True)
    return surge, scaled(pace["maxUnavailable"], replicas, round_up=False)


def _deployment(strategy: KubeObject, replicas: int) -> Outage | None:
    if strategy.get("type") == "Recreate":
        reason = "the Recreate strategy stops every pod before it starts a new one"
        return Outage(reason, ("spec", "strategy", "type"), waits=True)
    if "blueGreen" in strategy or dig(strategy, "canary", "trafficRouting") is not None:
        return None
    name = "canary" if "canary" in strategy else "rollingUpdate"
    pace = DEFAULT_PACE | (strategy.get(name) or {})
    surge, unavailable = _pace(pace, replicas)
    if surge == unavailable == 0 and replicas == 1:
        reason = "with no surge, the only pod stops before its replacement starts"
        return Outage(reason, ("spec", "strategy", name, "maxSurge"))
    if unavailable < replicas:
        return None
    path = ("spec", "strategy", name, "maxUnavailable")
    return Outage(_all_at_once(pace["maxUnavailable"], replicas), path, surges=surge > 0)


def _stateful_set(strategy: KubeObject, replicas: int) -> Outage | None:
    if strategy.get("type") == "OnDelete" or dig(strategy, "rollingUpdate", "partition"):
        return None
    # Its maxUnavailable counts only behind a feature gate, so it proves nothing.
    if replicas > 1:
        return None
    reason = "a StatefulSet stops its only pod before it starts the replacement"
    return Outage(reason, ("spec", "replicas"), waits=True)


def _daemon_set(strategy: KubeObject, nodes: int | None) -> Outage | None:
    pace = strategy.get("rollingUpdate") or {}
    if strategy.get("type") == "OnDelete" or scaled(pace.get("maxSurge", 0), 1, round_up=True):
        return None
    limit = pace.get("maxUnavailable", 1)
    if limit == "100%" or (nodes and scaled(limit, nodes, round_up=True) >= nodes):
        path = ("spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
        return Outage(_all_at_once(limit, nodes), path)
    return None


def _all_at_once(limit: int | str, replicas: int | None) -> str:
    pods = {None: "every pod", 1: "the only pod"}.get(replicas, f"all {replicas} pods")
    return f"maxUnavailable {limit} lets {pods} stop before a new one is ready"
