import re
from collections.abc import Iterator
from itertools import chain, islice

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.containers.container import NOT_REQUESTS
from lastcall.objects.fields.kinds import WORKLOAD_KINDS
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place
from lastcall.objects.inventory.references import pod_selector
from lastcall.objects.inventory.selectors import matches
from lastcall.objects.routing.ports import target_port
from lastcall.objects.workload import MOST_NEIGHBOURS, Workload

_PLACEHOLDER = re.compile(r"[${]")
_EFFECTS = {"Service": "so it has no endpoints", "PodDisruptionBudget": "so it protects nothing"}


@rule("Routing", "warning", needs=("Service", "PodDisruptionBudget", *WORKLOAD_KINDS[:3]))
def selector_matches_nothing(workload: Workload) -> Iterator[Problem]:
    """A Service or disruption budget that is meant for this workload selects no pod.

    Its selector has a label that the pod template lacks or has with another value. A Service whose
    `targetPort` names a port that no container declares has no endpoints either.

    Make the selector and the pod template agree.

    It is reported if it has the workload's name or selects its `app` label, and no other Service or budget
    selects the workload. Argo Rollouts are skipped, because their controller adds labels to the pods.
    """
    if not workload.containers or workload.entry.key.kind == "Rollout":
        return
    if not workload.routes:
        yield from _unmatched(workload, "Service")
        yield from _unnamed_ports(workload)
    if not workload.disruption_budgets:
        yield from _unmatched(workload, "PodDisruptionBudget")


def _unmatched(workload: Workload, kind: str) -> Iterator[Problem]:
    labels = workload.template.entry.pod_labels
    for entry in _meant_for(workload, kind):
        selector = pod_selector(entry.obj)
        if not selector or matches(selector, labels) or _selects_something(workload, entry):
            continue
        wrong = dict(selector.get("matchLabels", {}).items() - labels.items())
        if any(_PLACEHOLDER.search(value + labels.get(name, "")) for name, value in wrong.items()):
            continue
        lacks = ", ".join(f"{name}={wrong[name]}" for name in sorted(wrong)) or "what its expressions ask for"
        yield Problem(
            Place(entry, ("spec", "selector")),
            f"{entry} selects no workload's pods, {_EFFECTS[kind]}. These pods lack {lacks}.",
            "Make the selector and the pod template's labels agree.",
        )


def _meant_for(workload: Workload, kind: str) -> Iterator[Entry]:
    view = workload.view
    namesake = view.get(workload.entry.key._replace(kind=kind))
    if namesake and view.deployed_with(namesake):
        yield namesake
    for entry in dict.fromkeys(islice(view.naming(workload.template.entry.pod_labels), MOST_NEIGHBOURS)):
        if (
            entry.key.kind == kind
            and entry is not namesake
            and view.deployed_with(entry)
            and _fits(workload, entry)
        ):
            yield entry


def _fits(workload: Workload, entry: Entry) -> bool:
    """Whether one that only shares the `app` label is for this workload, and not for a sibling."""
    selector = (pod_selector(entry.obj) or {}).get("matchLabels", {})
    if any("component" in name for name, _ in selector.items() - workload.template.entry.pod_labels.items()):
        return False
    if entry.key.kind == "Service":
        return any(_declares(workload, target_port(port)) for port in entry.spec.get("ports", ()))
    return bool(workload.routes)


def _selects_something(workload: Workload, entry: Entry) -> bool:
    view = workload.view
    # Controllers add labels to running pods, such as that of the leader.
    pods = (
        pod
        for pod in view.pointing_at(workload.entry.key, "Pod")
        if matches(pod_selector(entry.obj), pod.labels)
    )
    return any(chain(pods, view.others_selected(entry), view.jobs_selected(entry)))


def _declares(workload: Workload, port: int | str) -> bool:
    return any(container.declared_port(port) for container in workload.containers)


def _unnamed_ports(workload: Workload) -> Iterator[Problem]:
    # A mesh's container may declare the name.
    for service in () if workload.proxy else workload.services:
        names = [
            port
            for port in map(target_port, service.spec.get("ports", ()))
            if not NOT_REQUESTS.search(str(port))
        ]
        if not names or any(
            isinstance(name, int) or _PLACEHOLDER.search(name) or _declares(workload, name) for name in names
        ):
            continue
        shared = service.spec.get("clusterIP") == "None" or any(workload.others_selected(service))
        if not shared and workload.view.deployed_with(service):
            yield Problem(
                Place(service, ("spec", "ports")),
                f"No container declares a port named {names[0]}, so {service} has no endpoints for it.",
                "Name one of the containers' ports, or give its number.",
            )
