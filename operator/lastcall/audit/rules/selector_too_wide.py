from collections.abc import Iterator
from itertools import islice

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place
from lastcall.objects.inventory.references import pod_selector
from lastcall.objects.inventory.selectors import matches
from lastcall.objects.routing.ports import closed_ports, target_port
from lastcall.objects.routing.routes import Route
from lastcall.objects.workload import MOST_NEIGHBOURS, Workload

_FIX = "Add a label that only this workload's pods have, roll that out, and then add it to the selector."


@rule("Routing", "warning")
def selector_too_wide(workload: Workload) -> Iterator[Problem]:
    """A Service or disruption budget also selects a Job's or a worker's pods.

    The Service sends such pods their share of the requests, and they refuse them. A budget whose
    `minAvailable` is a number counts them as available, so it protects too few servers. Any other budget
    allows no eviction while a Job's pod exists, because a Job has no replica count.

    Give the servers' pods a label such as `app.kubernetes.io/component`, roll that out, and then add it
    to the selector.

    A worker is a pod that runs another program and does not mention the port anywhere. A headless Service
    is not reported, nor is a named `targetPort`, which leaves out the pods that lack the name. If the files
    define any object twice, only objects in the same folder are compared.
    """
    for route in workload.routes:
        if not route.by_name_only and (found := _not_listening(workload, route)):
            other, port = found
            yield Problem(
                Place(route.service, ("spec", "selector")),
                f"{route.service} also selects the pods of {other}, which show no sign of listening on "
                f"port {port}. They get their share of the requests and refuse them.",
                _FIX,
            )
    for budget in workload.disruption_budgets:
        if message := _miscounts(workload, budget):
            yield Problem(Place(budget, ("spec", "selector")), message, _FIX)


def _job(workload: Workload, selecting: Entry) -> Entry | None:
    jobs = islice(workload.view.jobs_selected(selecting), MOST_NEIGHBOURS)
    return next((job for job in jobs if workload.view.deployed_with(job, selecting)), None)


def _others(workload: Workload, selecting: Entry) -> Iterator[Entry]:
    return (
        other
        for other in workload.others_selected(selecting)
        if workload.view.deployed_with(other, selecting)
    )


def _not_listening(workload: Workload, route: Route) -> tuple[Entry, int] | None:
    numbers = [port for port in map(target_port, route.ports) if isinstance(port, int)]
    if not numbers:
        return None
    if job := _job(workload, route.service):
        return job, numbers[0]
    for other in _others(workload, route.service):
        if ports := closed_ports(other.pod_spec, workload.pod_spec, route.ports):
            return other, ports[0]
    return None


def _miscounts(workload: Workload, budget: Entry) -> str | None:
    least = budget.spec.get("minAvailable")
    # Of the workloads under one budget, those that get requests speak for it.
    if not workload.routes or least == 0:
        return None
    if job := _job(workload, budget):
        effect = (
            "counts them as available" if isinstance(least, int) else "allows no eviction while one exists"
        )
        return f"{budget} also selects the pods of {job}, and {effect}."
    if not isinstance(least, int):
        return None
    services = [pod_selector(route.service.obj) for route in workload.routes]
    for other in _others(workload, budget):
        replicas = workload.replicas_of(other)
        if (
            replicas
            and replicas.fewest >= least
            and not any(matches(each, other.pod_labels) for each in services)
        ):
            return (
                f"{budget} also selects the pods of {other}. They alone meet its minAvailable of {least}, "
                "so all of these pods can be evicted at once."
            )
    return None
