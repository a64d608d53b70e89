from collections.abc import Iterator

from lastcall.audit.problems import Edit, Problem
from lastcall.audit.rule import rule
from lastcall.objects.inventory.places import Place
from lastcall.objects.workload import Workload


@rule("Routing", "warning")
def unready_pods_routed(workload: Workload) -> Iterator[Problem]:
    """The Service sends requests to pods that are starting or stopping.

    `publishNotReadyAddresses: true` marks every endpoint ready, whatever the probes say and also while
    the pod terminates. No preStop delay helps then.

    Remove the field. If peers must find unready pods, give them a separate headless Service, which is not
    reported.

    It is `info` for a StatefulSet, whose members often need it to form a cluster.
    """
    for route in workload.routes:
        if route.service.spec.get("publishNotReadyAddresses") and not route.by_name_only:
            path = ("spec", "publishNotReadyAddresses")
            yield Problem(
                Place(route.service, path),
                f"{route.service} also sends requests to pods that are not ready or are terminating.",
                "Remove publishNotReadyAddresses; use a headless Service for peer discovery.",
                "info" if workload.entry.key.kind == "StatefulSet" else None,
                edits=(Edit(path, False),),
            )
