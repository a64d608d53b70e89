"""The Deployment and Service of a workload's private copy. Pure."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from copy import deepcopy
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.model.options import COPY_LABEL, RUN_LABEL
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.selectors import matches
from lastcall.objects.rollout import certain_outage
from lastcall.stages.cluster.copy.policies import selector_keys

REPLICAS = 2
CHANGED_VALUE = "lastcall-copy"
# By these, GitOps tools and our own operator take an object for theirs.
_TRACKING_LABEL = re.compile(
    r"app\.kubernetes\.io/(instance|managed-by)|(.*\.)?(argoproj\.io|fluxcd\.io|helm\.sh|k14s\.io|cattle\.io"
    r"|skaffold\.dev|applyset\.kubernetes\.io|lastcall\.dev)/.*|release|heritage"
)
_BLOCK_VOLUMES = {
    *("awsElasticBlockStore", "azureDisk", "cinder", "fc", "gcePersistentDisk", "iscsi"),
    *("photonPersistentDisk", "portworxVolume", "rbd", "scaleIO", "storageos", "vsphereVolume"),
}
# Pods mount these for the time zone or an agent's socket, and seldom mark them as read-only.
_SHARED_NODE_PATH = re.compile(r"/(etc|usr/share|run|var/run)/")
# With these a pod joins the live service whatever its labels are.
_REGISTRIES = {"dapr.io/app-id": "Dapr", "consul.hashicorp.com/connect-service": "Consul"}
_BALANCER_GATE = re.compile(r"target-health\.|cloud\.google\.com/load-balancer")


class LiveSelector(NamedTuple):
    owner: str
    """Such as "Service web"."""
    selector: KubeObject


def live_selectors(objects: Iterable[KubeObject]) -> list[LiveSelector]:
    """The pod selectors of Services, budgets and controllers. An autoscaler uses its controller's."""
    found = []
    for obj in objects:
        owner, selector = f"{obj['kind']} {obj['metadata']['name']}", dig(obj, "spec", "selector")
        if obj["kind"] in ("Service", "ReplicationController"):
            selector = {"matchLabels": selector} if selector else None
        if selector is not None and RUN_LABEL not in (obj["metadata"].get("labels") or {}):
            found.append(LiveSelector(owner, selector))
        # The scheduler counts other pods with these labels against the workload's own.
        spec = dig(obj, "spec", "template", "spec") or {}
        terms = dig(spec, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
        spread = spec.get("topologySpreadConstraints") or []
        for term in (terms or []) + [each for each in spread if each["whenUnsatisfiable"] == "DoNotSchedule"]:
            if dig(term, "labelSelector", "matchLabels") or dig(term, "labelSelector", "matchExpressions"):
                found.append(LiveSelector(f"a scheduling rule of {owner}", term["labelSelector"]))
    return found


def private_labels(
    labels: dict[str, str], selectors: list[LiveSelector], guarded: Collection[str]
) -> dict[str, str]:
    """Change the labels so that no live selector matches, and change none that need not be changed.

    `guarded` are the labels by which network and mesh policies select pods.
    """
    needed_gone = {
        each["key"]
        for live in selectors
        for each in live.selector.get("matchExpressions") or []
        if each["operator"] == "Exists"
    }
    uses = Counter(
        key for live in selectors if matches(live.selector, labels) for key in selector_keys(live.selector)
    )
    private = {
        key: CHANGED_VALUE if uses[key] else value
        for key, value in labels.items()
        if not (uses[key] and key in needed_gone)
    }
    if owner := _selected_by(private, selectors):
        raise InputError(f"{owner} would select the copy's pods whatever their labels are")
    # The label that most selectors use is the best one to leave changed, unless a policy uses it.
    for key in sorted(labels, key=lambda key: (key not in guarded, uses[key], key)):
        if not _selected_by(private | {key: labels[key]}, selectors):
            private[key] = labels[key]
    return private


def _selected_by(labels: dict[str, str], selectors: list[LiveSelector]) -> str | None:
    # The ReplicaSet and lastcall add these.
    labels = labels | dict.fromkeys(("pod-template-hash", RUN_LABEL, COPY_LABEL), CHANGED_VALUE)
    return next((live.owner for live in selectors if matches(live.selector, labels)), None)


def may_be_singleton(workload: KubeObject) -> bool:
    """Whether it has one pod, and stops that before it starts the next."""
    spec = workload["spec"]
    if workload["kind"] == "DaemonSet" or spec.get("replicas", 1) > 1:
        return False
    surge = dig(spec, "strategy", "rollingUpdate", "maxSurge")
    return dig(spec, "strategy", "type") == "Recreate" or surge in (0, "0%")


def claims_of(workload: KubeObject) -> list[str]:
    volumes = dig(workload, "spec", "template", "spec", "volumes") or []
    return [name for volume in volumes if (name := dig(volume, "persistentVolumeClaim", "claimName"))]


def why_not_copied(workload: KubeObject, claims: list[KubeObject]) -> str | None:
    """Why a copy could harm the live pods, if it could. `claims` are its PersistentVolumeClaims."""
    template = workload["spec"].get("template") or {}
    spec = template.get("spec") or {}
    if workload["kind"] == "StatefulSet":
        return "the pods of a StatefulSet have identities and volumes that a copy cannot share"
    if not spec.get("containers"):
        return "it takes its pods from the Deployment in workloadRef; name that Deployment"
    containers = spec["containers"] + spec.get("initContainers", [])
    if spec.get("hostNetwork") or any(p.get("hostPort") for c in containers for p in c.get("ports") or []):
        return "it uses the node's ports, which the live pods hold"
    shared = {"ReadWriteMany", "ReadOnlyMany"}
    alone = [each["metadata"]["name"] for each in claims if shared.isdisjoint(each["spec"]["accessModes"])]
    alone += [each["name"] for each in spec.get("volumes") or [] if _BLOCK_VOLUMES & each.keys()]
    if alone:
        return f"the copy would share the single-writer volume {alone[0]}"
    if path := _written_node_path(workload["kind"], spec.get("volumes") or [], containers):
        return f"the copy could write to {path} on the node, as the live pods do"
    for annotation, registry in _REGISTRIES.items():
        if dig(template, "metadata", "annotations", annotation):
            return f"{registry} would send live requests to the copy, because of the annotation {annotation}"
    return None


def _written_node_path(kind: str, volumes: list[KubeObject], containers: list[KubeObject]) -> str | None:
    mounts = (mount for container in containers for mount in container.get("volumeMounts") or [])
    writable = {mount["name"] for mount in mounts if not mount.get("readOnly")}
    paths = (each["hostPath"]["path"] for each in volumes if "hostPath" in each and each["name"] in writable)
    # A DaemonSet may be the agent that makes the socket.
    return next((path for path in paths if kind == "DaemonSet" or not _SHARED_NODE_PATH.match(path)), None)


def copy_deployment(
    workload: KubeObject, name: str, run_id: str, labels: dict[str, str], user_labels: dict[str, str]
) -> KubeObject:
    """The workload's pod template with these labels, under a name of ours."""
    template = deepcopy(workload["spec"]["template"])
    template["metadata"] = {
        "labels": labels | {RUN_LABEL: run_id, COPY_LABEL: run_id},
        "annotations": dig(template, "metadata", "annotations") or {},
    }
    spec = template["spec"]
    # A copy must not wait for a node that is free of live pods.
    spec.pop("topologySpreadConstraints", None)
    (spec.get("affinity") or {}).pop("podAntiAffinity", None)
    # No load balancer knows the copy, so none would open these.
    gates = spec.get("readinessGates") or []
    spec["readinessGates"] = [gate for gate in gates if not _BALANCER_GATE.match(gate["conditionType"])]
    own = workload["metadata"].get("labels") or {}
    # With the live value, a ServiceMonitor or a registry would take the copy's Service for the live one.
    changed = {key for key, value in labels.items() if value == CHANGED_VALUE}
    kept = {
        key: CHANGED_VALUE if key in changed else value
        for key, value in own.items()
        if not _TRACKING_LABEL.fullmatch(key)
    }
    return {
        "metadata": {"name": name, "labels": kept | user_labels | {RUN_LABEL: run_id}},
        "spec": {
            "replicas": REPLICAS,
            "selector": {"matchLabels": {COPY_LABEL: run_id}},
            "strategy": _strategy(workload),
            "minReadySeconds": workload["spec"].get("minReadySeconds", 0),
            "template": template,
        },
    }


def _strategy(workload: KubeObject) -> KubeObject:
    """One that has an outage with two replicas exactly if the workload's has one with its own number."""
    if not certain_outage(workload):
        return {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    if dig(workload, "spec", "strategy", "type") == "Recreate":
        return {"type": "Recreate"}
    return {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": REPLICAS}}


def copy_service(service: KubeObject, port: KubeObject, metadata: KubeObject, run_id: str) -> KubeObject:
    """One port of the live Service, inside the cluster only, in front of the copy."""
    kept = ("sessionAffinity", "sessionAffinityConfig", "publishNotReadyAddresses", "ipFamilyPolicy")
    spec = {field: service["spec"][field] for field in kept if field in service["spec"]}
    if service["spec"].get("clusterIP") == "None":
        spec["clusterIP"] = "None"
    spec["ports"] = [{field: value for field, value in port.items() if field != "nodePort"}]
    spec["selector"] = {COPY_LABEL: run_id}
    return {"metadata": metadata, "spec": spec}
