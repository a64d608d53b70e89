from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.workload import Workload


@rule("Rollout", "info", needs=("PodDisruptionBudget",))
def pdb_missing(workload: Workload) -> Iterator[Problem]:
    """No disruption budget keeps a node drain from evicting every replica.

    A Deployment's `maxUnavailable` does not apply to evictions. Without a PodDisruptionBudget, a cluster
    upgrade or a scale-down can take all pods at once.

    Add a PodDisruptionBudget with `maxUnavailable: 1` that selects the pods.
    """
    replicas = workload.routes and workload.replicas
    if replicas and replicas.fewest > 1 and not workload.disruption_budgets:
        yield Problem(
            workload.place.at("spec", "replicas"),
            "No PodDisruptionBudget selects these pods, so node drains may evict all of them at once.",
            "Add a PodDisruptionBudget with maxUnavailable: 1.",
        )
