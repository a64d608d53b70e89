from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.model.plural import count
from lastcall.objects.workload import Workload


@rule("Rollout", "warning")
def replicas_beside_autoscaler(workload: Workload) -> Iterator[Problem]:
    """Each apply overrules the autoscaler.

    Applying a manifest that sets `replicas` scales the workload to that number, whatever the load, until
    the autoscaler has started the pods again.

    Remove `replicas` from the manifest. The first apply without it scales to 1, so first remove the field
    from the last applied configuration with `kubectl apply edit-last-applied`. For that reason
    `lastcall fix` leaves it alone.

    It is `info` where the number is at least the autoscaler's minimum. It is not reported on a
    cluster, where the field is the autoscaler's own.
    """
    replicas, declared = workload.replicas, workload.entry.spec.get("replicas")
    if workload.inventory.live or not declared or not replicas or not replicas.autoscaler:
        return
    if declared >= replicas.most:
        return
    below = declared < replicas.fewest
    scaler = replicas.autoscaler
    against = (
        f"below the minimum of {replicas.fewest} in {scaler}"
        if below
        else f"however many {scaler} has started"
    )
    yield Problem(
        workload.place.at("spec", "replicas"),
        f"Each apply scales it to {count(declared, 'replica')}, {against}.",
        "Remove replicas. Run `kubectl apply edit-last-applied` first, or the next apply scales it to 1.",
        None if below else "info",
    )
