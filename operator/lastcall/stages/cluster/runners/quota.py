"""Checks that a namespace's ResourceQuotas have room for lastcall's pods and for the rollout. Pure."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError
from lastcall.objects.fields.paths import dig, scaled
from lastcall.stages.cluster.following.workload import desired_pods
from lastcall.stages.cluster.runners.resource_limits import format_quantity, parse_quantity


class PodDemand(NamedTuple):
    """Pods that are about to be created."""

    what: str
    pod: KubeObject
    """A pod or a pod template."""
    copies: int = 1
    optional: bool = False
    """The rollout can do without these. They count only where a quota has room for them today."""


def surge_demand(workload: KubeObject, pod: KubeObject, *, evicting: bool = False) -> list[PodDemand]:
    """The new pod that starts while an old one is still there. With room for one, a rollout goes on."""
    spec = workload["spec"]
    strategy = spec.get("strategy") or spec.get("updateStrategy") or {}
    pace = strategy.get("rollingUpdate") or strategy.get("canary") or {}
    replicas = desired_pods(workload)
    if workload["kind"] == "StatefulSet" or (strategy.get("type") == "Recreate" and not evicting):
        return []
    if workload["kind"] == "DaemonSet" and (
        evicting or not scaled(pace.get("maxSurge", 0), 1, round_up=True)
    ):
        return []
    surges = scaled(pace.get("maxSurge", "25%"), replicas, round_up=True)
    must_surge = surges and not scaled(pace.get("maxUnavailable", "25%"), replicas, round_up=False)
    return [PodDemand("the rollout's new pod", pod, optional=evicting or not must_surge)]


def require_room(quotas: list[KubeObject], demands: list[PodDemand], advice: str = "") -> None:
    for quota in quotas:
        covered = [demand for demand in demands if _covers(quota, demand.pod["spec"])]
        free = free_in(quota)
        needed = [demand for demand in covered if not (demand.optional and _lacking(free, [demand]))]
        if name := _lacking(free, needed):
            users = " and ".join(demand.what for demand in needed if _total([demand], name))
            raise EnvironmentFailedError(
                f"the ResourceQuota {quota['metadata']['name']} has no room for {users}: "
                f"that takes {format_quantity(_total(needed, name))} of {name}, and "
                f"{format_quantity(free[name])} is left. Raise the quota{advice}"
            )


def free_in(quota: KubeObject) -> dict[str, Decimal]:
    used = dig(quota, "status", "used") or {}
    return {
        name: max(parse_quantity(hard) - parse_quantity(used.get(name, 0)), Decimal(0))
        for name, hard in (dig(quota, "spec", "hard") or {}).items()
    }


def _lacking(free: dict[str, Decimal], demands: list[PodDemand]) -> str | None:
    return next((name for name, left in free.items() if _total(demands, name) > left), None)


def _total(demands: Iterable[PodDemand], name: str) -> Decimal:
    return sum((demand.copies * _usage(demand.pod, name) for demand in demands), Decimal(0))


def _usage(pod: KubeObject, name: str) -> Decimal:
    """What one pod counts against a quota's entry, such as `pods`, `cpu` or `limits.memory`."""
    if name in ("pods", "count/pods"):
        return Decimal(1)
    kind, resource = ("limits" if name.startswith("limits.") else "requests"), name.removeprefix("limits.")
    resource = resource.removeprefix("requests.")

    def amount(holder: KubeObject) -> Decimal:
        # A request that is not set is taken from the limit.
        given = dig(holder, "resources", kind, resource) or dig(holder, "resources", "limits", resource)
        return parse_quantity(given or 0)

    spec = pod["spec"]
    starting = sidecars = Decimal(0)
    for container in spec.get("initContainers", []):
        starting = max(starting, sidecars + amount(container))
        if container.get("restartPolicy") == "Always":
            sidecars += amount(container)
    running = sum(map(amount, spec["containers"]), sidecars)
    return (amount(spec) or max(starting, running)) + parse_quantity(dig(spec, "overhead", resource) or 0)


def _covers(quota: KubeObject, spec: KubeObject) -> bool:
    scopes = [{"scopeName": name, "operator": "Exists"} for name in dig(quota, "spec", "scopes") or []]
    selectors = dig(quota, "spec", "scopeSelector", "matchExpressions") or []
    return all(_in_scope(scope, spec) for scope in scopes + selectors)


def _in_scope(scope: KubeObject, spec: KubeObject) -> bool:
    if scope["scopeName"] == "PriorityClass":
        priority = spec.get("priorityClassName")
        matches = priority in scope["values"] if scope["operator"] in ("In", "NotIn") else bool(priority)
        return matches == (scope["operator"] in ("In", "Exists"))
    best_effort = not any(_usage({"spec": spec}, name) for name in ("cpu", "memory"))
    terminating = "activeDeadlineSeconds" in spec
    return {
        "BestEffort": best_effort,
        "NotBestEffort": not best_effort,
        "Terminating": terminating,
        "NotTerminating": not terminating,
    }.get(scope["scopeName"], False)
