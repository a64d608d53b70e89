from collections.abc import Iterator
from itertools import chain, islice

from lastcall.audit.problems import Problem
from lastcall.audit.rule import rule
from lastcall.objects.inventory import Entry
from lastcall.objects.kinds import WORKLOAD_KINDS
from lastcall.objects.places import Place
from lastcall.objects.ports import target_port
from lastcall.objects.references import pod_selector
from lastcall.objects.selectors import matches
from lastcall.objects.workload import MOST_NEIGHBOURS, Workload

_EFFECTS = {"Service": "so it has no endpoints", "PodDisruptionBudget": "so it protects nothing"}


@rule("Routing", "warning", needs=("Service", "PodDisruptionBudget", *WORKLOAD_KINDS[:3]))
def selector_matches_nothing(workload: Workload) -> Iterator[Problem]:
    """A Service or disruption budget that is meant for this workload selects no pod.

    Its selector has a label that the pod template lacks or has with another value. A Service whose
    `targetPort` names a port that no container declares has no endpoints either.

    Make the selector and the pod template agree.

    It is taken to be meant for the workload if it has the same name, or selects the same `app` label,
    while no other Service or budget serves the workload.
    """
    if not workload.containers:
        return
    if not workload.routes:
        yield from _unmatched(workload, "Service")
        yield from _unnamed_ports(workload)
    if not workload.disruption_budgets:
        yield from _unmatched(workload, "PodDisruptionBudget")


def _unmatched(workload: Workload, kind: str) -> Iterator[Problem]:
    view, labels = workload.view, workload.template.entry.pod_labels
    namesake = view.get(workload.entry.key._replace(kind=kind))
    candidates = chain(filter(None, [namesake]), islice(view.naming(labels), MOST_NEIGHBOURS))
    for entry in dict.fromkeys(each for each in candidates if each.key.kind == kind):
        selector = pod_selector(entry.obj)
        if (
            not selector
            or matches(selector, labels)
            or not (entry is namesake or _could_be_meant(workload, entry))
        ):
            continue
        # Controllers add labels to running pods, such as that of the leader.
        pods = view.pointing_at(workload.entry.key, "Pod")
        if any(matches(selector, pod.labels) for pod in pods):
            continue
        if any(chain(view.others_selected(entry), view.jobs_selected(entry))):
            continue
        wrong = {
            name: value
            for name, value in selector.get("matchLabels", {}).items()
            if labels.get(name) != value
        }
        if workload.entry.key.kind == "Rollout" and labels.keys().isdisjoint(wrong):
            continue  # Argo Rollouts can add labels to the active or stable pods.
        lacks = (
            ", ".join(f"{name}={value}" for name, value in wrong.items())
            or "labels that its expressions ask for"
        )
        yield Problem(
            Place(entry, ("spec", "selector")),
            f"{entry} selects no workload's pods, {_EFFECTS[kind]}. These pods lack {lacks}.",
            "Make the selector and the pod template's labels agree.",
        )


def _could_be_meant(workload: Workload, entry: Entry) -> bool:
    """Whether one that only shares the `app` label is for this workload, and not for a sibling."""
    selector = (pod_selector(entry.obj) or {}).get("matchLabels", {})
    if any(
        "component" in name
        for name in selector
        if selector[name] != workload.template.entry.pod_labels.get(name)
    ):
        return False
    targets = map(target_port, entry.spec.get("ports", ()))
    listens = any(each.declared_port(port) for port in targets for each in workload.containers)
    return listens if entry.key.kind == "Service" else bool(workload.routes)


def _unnamed_ports(workload: Workload) -> Iterator[Problem]:
    # A mesh's or another webhook's container may declare the name.
    for service in () if workload.proxy else workload.services:
        targets = [target_port(port) for port in service.spec.get("ports", ())]
        if not targets or service.spec.get("clusterIP") == "None" or any(workload.others_selected(service)):
            continue
        if all(
            isinstance(name, str) and not any(c.declared_port(name) for c in workload.containers)
            for name in targets
        ):
            yield Problem(
                Place(service, ("spec", "ports", 0, "targetPort")),
                f"No container declares a port named {targets[0]}, so {service} has no endpoints.",
                "Name one of the containers' ports, or give its number.",
            )
