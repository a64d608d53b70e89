"""Which cloud load balancer stands in front of a Service, and how it learns that a pod has gone."""

import re
from collections.abc import Iterator
from typing import Literal

from lastcall.objects.fields.paths import dig, number
from lastcall.objects.inventory.index import Entry, Key, View
from lastcall.objects.inventory.places import Place, Setting
from lastcall.objects.inventory.references import referent

Cloud = Literal["AWS", "GKE"]

_NLB = "service.beta.kubernetes.io/aws-load-balancer-"
_AZURE = "service.beta.kubernetes.io/azure-load-balancer-"
CLASS_ANNOTATION = "kubernetes.io/ingress.class"
ALB_TARGET_TYPE = "alb.ingress.kubernetes.io/target-type"
_GKE_ANNOTATION = re.compile(r"networking\.gke\.io/|global-static-ip-name")
_BACKEND_CONFIG = ("cloud.google.com/backend-config", "beta.cloud.google.com/backend-config")
# These announce an address by BGP or ARP, and withdraw it as soon as the endpoints change.
_WATCHES_ENDPOINTS = re.compile(r"metallb|\bcilium\b|kube-vip|purelb|calico")
# Port 0 stands for a group of nodes, which a layer 4 load balancer uses.
_POD_ENDPOINT_GROUP = re.compile(r'"[1-9]\d*"\s*:')


def ingress_class(ingress: Entry) -> str:
    return ingress.annotations.get(CLASS_ANNOTATION) or ingress.spec.get("ingressClassName", "")


def pod_balancer(service: Entry, fronts: list[Entry], view: View) -> Cloud | None:
    """The cloud whose load balancer sends requests straight to the pods."""
    if _aws_service(service) or any(_aws_front(service, front, view) for front in fronts):
        return "AWS"
    groups = service.annotations.get("cloud.google.com/neg", "")
    status = service.annotations.get("cloud.google.com/neg-status", "")
    in_use = "exposed_ports" in groups or _POD_ENDPOINT_GROUP.search(status)
    return "GKE" if in_use or any(_gke_front(groups, front, view) for front in fronts) else None


def _aws_service(service: Entry) -> bool:
    # EKS Auto Mode targets pods unless it is told otherwise.
    default = "ip" if service.spec.get("loadBalancerClass") == "eks.amazonaws.com/nlb" else None
    notes = service.annotations
    return notes.get(f"{_NLB}nlb-target-type", default) == "ip" or notes.get(f"{_NLB}type") == "nlb-ip"


def _aws_front(service: Entry, front: Entry, view: View) -> bool:
    if front.key.kind == "TargetGroupBinding":
        default = "ip" if front.obj["apiVersion"].startswith("eks.amazonaws.com/") else None
        return bool(front.spec.get("targetType", default) == "ip")
    if front.key.kind != "Ingress":
        return False
    if chosen := service.annotations.get(ALB_TARGET_TYPE, front.annotations.get(ALB_TARGET_TYPE)):
        return chosen == "ip"
    # Files show Auto Mode by the class; on a cluster its controller has put a finalizer on the Ingress.
    if any("ingress.eks.amazonaws.com/" in name for name in front.obj["metadata"].get("finalizers", ())):
        return True
    declared = view.get(Key("IngressClass", "", ingress_class(front)))
    return bool(declared and declared.spec.get("controller") == "eks.amazonaws.com/alb")


def _gke_front(groups: str, front: Entry, view: View) -> bool:
    if front.key.kind != "Ingress":
        parents = (
            referent(each, "Gateway", front.key.namespace) for each in front.spec.get("parentRefs", ())
        )
        gateways = filter(None, map(view.get, parents))
        return any(each.spec.get("gatewayClassName", "").startswith("gke-l7") for each in gateways)
    name = ingress_class(front)
    if name not in ("", "gce", "gce-internal"):
        return False
    # GKE adds {"ingress":true} to every new Service, so files need not have it.
    if groups or view.live:
        return bool(re.search(r'"ingress"\s*:\s*true', groups))
    return bool(name) or any(map(_GKE_ANNOTATION.search, front.annotations))


def targets_local_nodes(service: Entry) -> bool:
    """Whether only its health checks tell a load balancer that a node has lost its last pod."""
    local = (service.spec.get("type"), service.spec.get("externalTrafficPolicy")) == ("LoadBalancer", "Local")
    marks = (
        (service.spec.get("loadBalancerClass", ""), *service.annotations, *service.labels) if local else ()
    )
    return local and not any(map(_WATCHES_ENDPOINTS.search, marks))


def health_check_seconds(service: Entry) -> float | None:
    """How long the health checks take to fail, where the Service sets their interval."""
    notes = service.annotations
    for interval, failures in (
        (f"{_NLB}healthcheck-interval", f"{_NLB}healthcheck-unhealthy-threshold"),
        (f"{_AZURE}health-probe-interval", f"{_AZURE}health-probe-num-of-probe"),
    ):
        if seconds := number(notes.get(interval)):
            return seconds * (number(notes.get(failures)) or 2)
    return None


def draining_timeouts(service: Entry, view: View) -> Iterator[Setting]:
    """Those of a GKE load balancer. One whose BackendConfig was not read has no value."""
    annotation = " ".join(service.annotations.get(name, "") for name in _BACKEND_CONFIG)
    path = ("connectionDraining", "drainingTimeoutSec")
    for name in sorted(set(re.findall(r':\s*"([^"]+)"', annotation))):
        if config := view.get(Key("BackendConfig", service.key.namespace, name)):
            yield Setting(str(config), dig(config.spec, *path) or 0, Place(config, ("spec", *path)))
        else:
            yield Setting(f"BackendConfig {name}", None, Place(service))
    for policy in view.pointing_at(service.key, "GCPBackendPolicy"):
        seconds = dig(policy.spec, "default", *path) or 0
        yield Setting(str(policy), seconds, Place(policy, ("spec", "default", *path)))
