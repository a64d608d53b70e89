from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.selectors import matches
from lastcall.objects.rollout import AUTOSCALERS, anti_affinity_across_revisions, must_surge
from lastcall.objects.workload import Workload

_LIMIT = ("spec", "strategy", "rollingUpdate", "maxUnavailable")


@rule("Rollout", "warning", needs=AUTOSCALERS)
def rollout_may_hang(workload: Workload) -> Iterator[Problem]:
    """A rollout needs a spare node, since a new pod may not run beside an old one.

    With `maxUnavailable: 0`, no old pod stops until a new one is ready. A required anti-affinity keeps that
    pod from every node or zone that has an old one. If none is left, it stays `Pending`, and the rollout
    never ends.

    Make the anti-affinity preferred, or add `matchLabelKeys: [pod-template-hash]` to it, so that only pods
    of one revision avoid each other. If the cluster always has a spare node, exempt the workload.

    It is `info` where the 0 comes from rounding a percentage down, as the default 25% does below 4 replicas.
    """
    entry, replicas = workload.entry, workload.replicas
    if not replicas or not replicas.most or not must_surge(entry.obj, replicas.fewest):
        return
    for term in anti_affinity_across_revisions(workload.pod_spec):
        if "labelSelector" in term and matches(term["labelSelector"], entry.pod_labels):
            yield Problem(
                workload.place.at(*_LIMIT),
                "No old pod stops until a new one is ready, and the required anti-affinity keeps the new one "
                f"from each {term.get('topologyKey')} that has an old one. With none to spare, the rollout "
                "hangs.",
                "Make the anti-affinity preferred, or add `matchLabelKeys: [pod-template-hash]` to it.",
                None if dig(entry.obj, *_LIMIT) in (0, "0%") else "info",
            )
            return
