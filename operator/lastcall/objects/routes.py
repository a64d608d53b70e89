"""The ways by which requests reach a workload's containers."""

import re
from dataclasses import dataclass
from typing import Literal

from lastcall.model.base import KubeObject
from lastcall.objects.containers import NOT_REQUESTS, PROBES, Container
from lastcall.objects.fields import dig
from lastcall.objects.inventory import Entry, View

_METRICS_SERVICE = re.compile(r"-(metrics|exporter)(-service|-svc)?$")
_NLB = "service.beta.kubernetes.io/aws-load-balancer-"
_ALB_TARGET_TYPE = "alb.ingress.kubernetes.io/target-type"


@dataclass
class Route:
    """A Service that sends requests, and what stands in front of it."""

    service: Entry
    ports: list[KubeObject]
    containers: list[Container]
    """Empty if it cannot be told which container listens."""
    fronts: list[Entry]

    def fronted_by(self, kind: str) -> list[Entry]:
        return [front for front in self.fronts if front.key.kind == kind]

    @property
    def by_name_only(self) -> bool:
        """Headless: clients look pods up themselves, and are often just the pods' peers."""
        return self.service.spec.get("clusterIP") == "None" and not self.fronts

    @property
    def balancer(self) -> Literal["AWS", "GKE"] | None:
        """The cloud whose load balancer sends requests straight to the pods."""
        notes = self.service.annotations
        ingresses = self.fronted_by("Ingress")
        target_types = [
            notes.get(_ALB_TARGET_TYPE, ingress.annotations.get(_ALB_TARGET_TYPE)) for ingress in ingresses
        ] + [binding.spec.get("targetType") for binding in self.fronted_by("TargetGroupBinding")]
        by_nlb = notes.get(f"{_NLB}nlb-target-type") == "ip" or notes.get(f"{_NLB}type") == "nlb-ip"
        if "ip" in target_types or by_nlb:
            return "AWS"
        # GKE puts {"ingress":true} on every Service, so that alone shows no load balancer.
        groups = notes.get("cloud.google.com/neg", "")
        by_ingress = re.search(r'"ingress"\s*:\s*true', groups) and any(
            ingress_class(ingress) in ("", "gce", "gce-internal") for ingress in ingresses
        )
        in_use = "exposed_ports" in groups or "cloud.google.com/neg-status" in notes
        return "GKE" if by_ingress or in_use else None


def ingress_class(ingress: Entry) -> str:
    return ingress.annotations.get("kubernetes.io/ingress.class") or ingress.spec.get("ingressClassName", "")


def find_route(service: Entry, containers: list[Container], view: View) -> Route | None:
    """None if the Service sends these pods nothing but scrapes and health checks."""
    fronts = view.pointing_at(service.key, "Ingress", "HTTPRoute", "IngressRoute", "TargetGroupBinding")
    if _METRICS_SERVICE.search(service.key.name) and not fronts:
        return None
    route = Route(service, [], [], fronts)
    for port in service.spec.get("ports", ()):
        target = target_port(port)
        listener = _listener(target, containers)
        declared = listener.declared_port(target) if listener else None
        # A name that no container declares gets no endpoint.
        if isinstance(target, str) and not declared:
            continue
        if NOT_REQUESTS.search(port.get("name") or dig(declared, "name") or ""):
            continue
        if listener and not fronts and _is_only_scraped(listener, target):
            continue
        route.ports.append(port)
        if listener and listener not in route.containers:
            route.containers.append(listener)
    return route if route.ports else None


def _is_only_scraped(container: Container, port: int | str) -> bool:
    """Exporters and operators often call their metrics port `http`."""
    probe = dig(container.spec, "readinessProbe", "httpGet") or {}
    names = (port, *(container.declared_port(port) or {}).values())
    probes_metrics = probe.get("path") == "/metrics" and probe.get("port") in names
    return probes_metrics or "exporter" in container.image.rpartition("/")[2]


def target_port(port: KubeObject) -> int | str:
    target: int | str = port.get("targetPort") or port.get("port", 0)
    return target


def _listener(port: int | str, containers: list[Container]) -> Container | None:
    declaring = next((container for container in containers if container.declared_port(port)), None)
    if declaring or isinstance(port, str):
        return declaring
    regular = [container for container in containers if not container.native]
    apps = [container for container in regular if container.is_main] or regular
    if len(apps) == 1:
        return apps[0]
    probed = [app for app in apps if any(dig(app.probe(name), 0) == port for name in PROBES)]
    return probed[0] if len(probed) == 1 else None
