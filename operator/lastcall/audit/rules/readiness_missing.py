from collections.abc import Iterator

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.fields.paths import dig
from lastcall.objects.routing.ports import target_port
from lastcall.objects.workload import Workload


@rule("Routing", "warning")
def readiness_missing(workload: Workload) -> Iterator[Problem]:
    """A new pod gets requests before its server listens.

    A container without a readiness probe counts as ready when it starts. The Service sends it requests,
    and the rollout stops an old pod, while the server is still loading.

    Add a readiness probe on a path that answers only once the application can serve.

    It is `info` where a startup probe or another container's probe keeps a new pod unready, or behind a
    headless Service.
    """
    others = [each for each in workload.containers if "readinessProbe" in each.spec and each.is_main]
    probed = {dig(other.probe("readinessProbe"), 0) for other in others if other not in workload.serving}
    if any(target_port(port) in probed for route in workload.routes for port in route.ports):
        return
    for container in workload.serving:
        if "readinessProbe" in container.spec or container.role == "istio":
            continue
        if "startupProbe" in container.spec:
            message = "It has only a startup probe, so a pod that later cannot serve stays in the Service."
        elif others:
            message = (
                f"Only {others[0].name} has a readiness probe, so the pod may be ready before this container."
            )
        else:
            message = (
                "With no readiness probe, a new pod gets requests as soon as it starts, listening or not."
            )
        yield Problem(
            container.place.at("readinessProbe"),
            message,
            "Add a readinessProbe that passes only once the application can serve.",
            "info" if others or "startupProbe" in container.spec or workload.by_name_only else None,
            container.name,
        )
