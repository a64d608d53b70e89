from collections.abc import Iterator

from lastcall.audit.problems import SINGLE_WRITER_ADVICE, Edit, Problem
from lastcall.audit.rule import rule
from lastcall.objects.rollout import AUTOSCALERS, obstacle_to_surge
from lastcall.objects.workload import Workload

_FIXES = {
    "StatefulSet": "Run at least 2 replicas if they can share the work. If not, accept the outage with the "
    "annotation `exempt.lastcall.dev/rollout-outage: REASON`.",
    "DaemonSet": "Lower maxUnavailable, so that nodes are updated in turn.",
}


@rule("Rollout", "error", needs=AUTOSCALERS)
def rollout_outage(workload: Workload) -> Iterator[Problem]:
    """A rollout leaves the Service without a ready pod.

    The `Recreate` strategy, a `maxUnavailable` that covers every replica, and a StatefulSet with one
    replica all stop the last pod before its successor is ready. Percentages are rounded as the
    controller does it: surge up, unavailable down. With an autoscaler, its minimum counts.

    Use a rolling update with `maxUnavailable: 0` and a surge, or run more replicas.

    It is not reported where another workload serves the same Service. It is a warning behind a headless
    Service. For a database or queue, or one pod that writes to a volume, it is `info`, because stopping the
    old pod first protects the data.
    """
    replicas = workload.replicas
    outage = workload.routes and workload.outage
    if not outage or not workload.sole_routes:
        return
    scaled = f" at the minimum of {replicas.autoscaler}" if replicas and replicas.autoscaler else ""
    route = min(workload.sole_routes, key=lambda route: route.by_name_only)
    message = f"A rollout{scaled} leaves {route.service} with no ready pod: {outage.reason}."
    if workload.is_store or workload.is_single_writer:
        yield Problem(workload.place.at(*outage.path), message, SINGLE_WRITER_ADVICE, "info")
        return
    rolling = "Use a rolling update with maxUnavailable: 0 and a maxSurge of at least 1."
    if outage.waits:
        # Recreate is never a default, so someone may have had a reason.
        rolling += " First check that the application may run twice at once."
    if obstacle := obstacle_to_surge(workload.pod_spec):
        rolling += " Check that a new pod can get its volume, device, port or node beside the old one."
    yield Problem(
        workload.place.at(*outage.path),
        message,
        _FIXES.get(workload.entry.key.kind, rolling),
        "warning" if route.by_name_only else None,
        edits=(Edit(outage.path, 0),) if outage.surges else (),
        safe=not obstacle,
    )
