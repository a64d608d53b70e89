from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Drills", "error")
def shutdown_fault_seen(workload: Workload) -> Iterator[Problem]:
    """The operator saw pods of this workload shut down badly.

    The operator follows every pod that a rollout, scale-down or drain stops. It sends no request, so it
    sees only what Kubernetes reports: a kill at the end of the grace period, a failed preStop hook, a
    serving container that ended before routing could follow, a sidecar that ended before its
    application, and a Service with no ready pod.

    A lost node, an out-of-memory kill, a forced deletion or a gap in the operator's watch is not counted.
    The finding clears once three pods in a row have stopped cleanly, or all pods of a smaller workload. A
    fix shows only in the deploy after the one that brings it, because that one still stops the old pods.
    A worker may be idle as it stops, so its kill clears only once its image, command or grace period is new.

    It is a warning where the harm rests on an assumption: how long routing takes, or that the
    application needs its sidecar. A passed drill that covered every route clears those two.
    """
    if not (history := workload.inventory.histories.get(workload.entry.key)):
        return
    from lastcall.model.checks import CauseName

    for fault in history.faults:
        assumed = fault.cause in (CauseName.CLOSED_WHILE_ROUTED, CauseName.CONTAINER_STOPPED_FIRST)
        if assumed and workload.passed_drill:
            continue
        stops = (
            f"{fault.pods} of the last {fault.of} stops, most recently" if fault.of > 1 else "the last stop,"
        )
        container = next((each for each in workload.containers if each.name == fault.container), None)
        yield Problem(
            container.place if container and workload.owns(container) else workload.template,
            f"{fault.cause} in {stops} at {fault.last_seen:%Y-%m-%d %H:%M:%S} UTC. {fault.evidence}",
            fault.fix,
            "warning" if assumed else None,
            fault.container,
        )
