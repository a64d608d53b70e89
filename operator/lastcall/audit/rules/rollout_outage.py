from collections.abc import Iterator

from lastcall.audit.problems import Edit, Problem
from lastcall.audit.rule import rule
from lastcall.objects.fields import dig
from lastcall.objects.rollout import AUTOSCALERS, find_outage
from lastcall.objects.workload import Workload

_FIXES = {
    "StatefulSet": "Run at least 2 replicas, or exempt it if a pause is accepted.",
    "DaemonSet": "Lower maxUnavailable, so that nodes are updated in turn.",
}


@rule("Rollout", "error", needs=AUTOSCALERS, fields=("replicas", "strategy", "updateStrategy"))
def rollout_outage(workload: Workload) -> Iterator[Problem]:
    """A rollout leaves the Service without a ready pod.

    The `Recreate` strategy, a `maxUnavailable` that covers every replica, and a StatefulSet with one
    replica all stop the last pod before its successor is ready. Percentages are rounded as the
    controller does it: surge up, unavailable down. With an autoscaler, its minimum counts.

    Use a rolling update with `maxUnavailable: 0` and a surge, or run more replicas.

    It is not reported where another workload serves the same Service. It is a warning behind a headless
    Service.
    """
    replicas = workload.replicas
    outage = workload.routes and find_outage(workload.entry.obj, replicas.fewest if replicas else None)
    if not outage or not workload.sole_routes:
        return
    scaled = f" at the minimum of {replicas.autoscaler}" if replicas and replicas.autoscaler else ""
    route = min(workload.sole_routes, key=lambda route: route.by_name_only)
    rolling = "Use a rolling update with maxUnavailable: 0 and a maxSurge of at least 1."
    yield Problem(
        workload.place.at(*outage.path),
        f"A rollout{scaled} leaves {route.service} with no ready pod: {outage.reason}.",
        _FIXES.get(workload.entry.key.kind, rolling),
        "warning" if route.by_name_only else None,
        edits=(Edit(outage.path, 0),) if outage.surges else (),
        safe=_can_run_beside_itself(workload),
    )


def _can_run_beside_itself(workload: Workload) -> bool:
    """Otherwise a new pod could wait for ever for the old one's volume, port, GPU or node."""
    pod = workload.pod_spec
    # Of the limits, only those on devices are read.
    return not (
        pod.get("hostNetwork")
        or any("persistentVolumeClaim" in volume for volume in pod.get("volumes", ()))
        or any("hostPort" in port for container in workload.containers for port in container.ports)
        or any(dig(container.spec, "resources", "limits") for container in workload.containers)
        or dig(pod, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    )
