"""The ways by which requests reach a workload's containers."""

from dataclasses import dataclass

from lastcall.model.base import KubeObject
from lastcall.objects.containers.container import Container
from lastcall.objects.fields.kinds import FRONT_KINDS, trim
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.index import Entry, View
from lastcall.objects.inventory.references import Key, references
from lastcall.objects.routing.balancers import Cloud, pod_balancer
from lastcall.objects.routing.ports import request_ports, target_port

_GRPC_PROBE = ("readinessProbe", "grpc", "port")


@dataclass
class Route:
    """A Service that sends requests, and what stands in front of it."""

    service: Entry
    ports: list[KubeObject]
    containers: list[Container]
    """Empty if it cannot be told which container listens."""
    fronts: list[Entry]
    balancer: Cloud | None
    """The cloud whose load balancer sends requests straight to the pods."""

    def fronted_by(self, kind: str) -> list[Entry]:
        return [front for front in self.fronts if front.key.kind == kind]

    @property
    def from_outside(self) -> bool:
        return not all(is_inside_mesh(front.obj) for front in self.fronts)

    @property
    def by_name_only(self) -> bool:
        """Headless: clients look pods up themselves, and are often just the pods' peers."""
        return self.service.spec.get("clusterIP") == "None" and not self.fronts

    @property
    def speaks_grpc(self) -> bool:
        declared = [
            (each, each.declared_port(target_port(port))) for each in self.containers for port in self.ports
        ]
        names = (port.get(field, "") for port in self.ports for field in ("name", "appProtocol"))
        return any("grpc" in name.lower() for name in names) or any(
            port
            and (
                "grpc" in port.get("name", "") or dig(each.spec, *_GRPC_PROBE) == port.get("containerPort", 0)
            )
            for each, port in declared
        )


def find_route(service: Entry, containers: list[Container], view: View) -> Route | None:
    """None if the Service sends these pods nothing but scrapes and health checks."""
    fronts = view.pointing_at(service.key, *FRONT_KINDS)
    route = Route(service, [], [], fronts, pod_balancer(service, fronts, view))
    for port, container in request_ports(service.obj, containers, fronted=bool(route.fronts)):
        route.ports.append(port)
        if container and container not in route.containers:
            route.containers.append(container)
    return route if route.ports else None


def services_behind(front: KubeObject) -> set[Key]:
    """The Services to which an object of one of FRONT_KINDS sends requests."""
    return {key for key in references(trim(front)) if key.kind == "Service"}


def is_inside_mesh(front: KubeObject) -> bool:
    """Whether a route applies only to callers inside the mesh, and so is no way in from outside."""
    if front["kind"] == "VirtualService":
        return set(front["spec"].get("gateways", ())) <= {"mesh"}
    parents = front["spec"].get("parentRefs")
    return bool(parents) and all(parent.get("kind") == "Service" for parent in parents)
