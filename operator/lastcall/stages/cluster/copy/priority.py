"""Chooses a priority at which a copy and its runner preempt no pod."""

from typing import NamedTuple

from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import PODS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.errors import EnvironmentFailedError

PRIORITY_CLASSES = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)
MAKE_CLASS = "kubectl create priorityclass lastcall --value=-1 --preemption-policy=Never"
UNREAD_NOTE = (
    "RBAC does not allow listing PriorityClasses, so the copy had the cluster's default priority. "
    "On a full cluster it could preempt pods of a lower one."
)


class Priority(NamedTuple):
    name: str | None
    """None: no class, where the cluster has no default one."""
    value: int
    preempts: bool


def harmless_priority(classes: list[KubeObject]) -> Priority:
    """One that never preempts, or else the lowest. A pod cannot set `preemptionPolicy` without a class."""
    choices = [
        Priority(each["metadata"]["name"], each["value"], each.get("preemptionPolicy") != "Never")
        for each in classes
        if not each["metadata"]["name"].startswith("system-")
    ]
    defaults = [each["value"] for each in classes if each.get("globalDefault")]
    if not defaults:
        choices.insert(0, Priority(None, 0, preempts=True))
    # Above the default, a pod would be scheduled before others, and outlast them on a full node.
    modest = [each for each in choices if each.value <= min(defaults, default=0)]
    chosen = min(modest, key=lambda each: (each.preempts, each.value))
    if chosen.preempts and chosen.value > 0:
        return min(choices, key=lambda each: (each.preempts, each.value))
    return chosen


async def choose_priority(kube: Kube, namespace: str) -> tuple[str | None, list[str]]:
    """The name of the class, and notes on it."""
    try:
        chosen = harmless_priority(await kube.items(PRIORITY_CLASSES, None))
    except ApiError as error:
        if error.status != 403:
            raise
        return None, [UNREAD_NOTE]
    # Pods that are older than the default class have the priority 0.
    if chosen.preempts and chosen.value > 0 and await _has_pod_below(kube, namespace, chosen.value):
        raise EnvironmentFailedError(
            f"a copy could preempt running pods, since the lowest PriorityClass, {chosen.name}, is above "
            f"theirs. Make one that never preempts: {MAKE_CLASS}"
        )
    return chosen.name, []


async def _has_pod_below(kube: Kube, namespace: str, value: int) -> bool:
    everywhere = await kube.may("list", PODS, "", "", "")
    async for page in kube.pages(
        PODS, None if everywhere else namespace, fieldSelector="status.phase=Running"
    ):
        if any(pod["spec"].get("priority", 0) < value for pod in page["items"]):
            return True
    return False


def set_priority(spec: KubeObject, name: str | None) -> None:
    for field in ("priorityClassName", "priority", "preemptionPolicy"):
        spec.pop(field, None)
    if name:
        spec["priorityClassName"] = name
