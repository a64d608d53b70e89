from collections.abc import Iterator

from lastcall.audit.problems import SINGLE_WRITER_ADVICE, Problem
from lastcall.audit.rule import rule
from lastcall.objects.inventory.places import Place
from lastcall.objects.rollout import AUTOSCALERS
from lastcall.objects.workload import Workload


@rule("Rollout", "info", needs=AUTOSCALERS)
def single_replica(workload: Workload) -> Iterator[Problem]:
    """The Service has only one pod.

    A rollout can start the new pod first, but an eviction cannot: when its node is drained, the Service
    has no pod until the replacement is ready.

    Run at least two replicas, or raise the autoscaler's minimum. A database, a queue or a pod that writes
    to a volume needs the product's own replication first.
    """
    replicas = workload.routes and workload.replicas
    if not replicas or replicas.fewest != 1 or not workload.sole_routes:
        return
    # The advice would be that of rollout-outage.
    if workload.is_single_writer and workload.outage:
        return
    place, field = workload.place, "replicas"
    if scaler := replicas.autoscaler:
        place = Place(scaler)
        field = "minReplicaCount" if scaler.key.kind == "ScaledObject" else "minReplicas"
    yield Problem(
        place.at("spec", field),
        "With one replica, a node drain leaves no pod to serve until the replacement is ready.",
        SINGLE_WRITER_ADVICE
        if workload.is_single_writer or workload.is_store
        else f"Set {field} to 2 or more.",
    )
