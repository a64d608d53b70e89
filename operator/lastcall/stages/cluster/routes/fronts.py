"""Find what stands in front of a Service: Ingresses and Gateways get load, and the rest is named."""

import asyncio
from dataclasses import dataclass, field

from lastcall.drill.stage import Plan
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import GATEWAYS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.traffic import Route
from lastcall.objects.fields.kinds import CLUSTER_KINDS, FRONT_KINDS
from lastcall.objects.inventory.references import Key, key_of
from lastcall.objects.routing.routes import is_inside_mesh, services_behind
from lastcall.stages.cluster.routes.gateway_rules import matches_of
from lastcall.stages.cluster.routes.gateways import ROUTE_KINDS, GatewayApi, gateway_route, parents_of
from lastcall.stages.cluster.routes.ingresses import ingress_route, rules_of
from lastcall.stages.cluster.routes.services import ServicePort, ways_in

FRONTS = [
    Resource(each.api_version, each.kind, each.plural) for each in CLUSTER_KINDS if each.kind in FRONT_KINDS
]
USE_URL = "test it with --url"
OTHER_PORT = "it leads to another port"


@dataclass
class Fronts:
    objects: list[KubeObject] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)
    """The kinds that may not be listed."""
    routes_of_all_namespaces: bool = True

    def of_kind(self, *kinds: str) -> list[KubeObject]:
        return [each for each in self.objects if each["kind"] in kinds]


async def with_fronts(
    kube: Kube, plan: Plan, ports: list[ServicePort], chosen: ServicePort | None, unless: str = ""
) -> Plan:
    """Add the routes in front of the chosen port, and list other ways in as untested. `unless` says why."""
    exposed = {
        key_of(port.service): port.service["spec"].get("type") for port in ports if port.takes_requests
    }
    fronts = await _list_fronts(kube, plan.target.namespace)
    plan = plan.with_untested(
        *(
            f"{port.route_name} port {port.port['port']}: {unless or f'test it with {port}'}"
            for port in ways_in(ports)
            if port != chosen
        ),
        *(
            f"the {kind} address of service/{service.name}: {unless or USE_URL}"
            for service, kind in exposed.items()
            if kind in ("LoadBalancer", "NodePort")
        ),
        *(f"any {kind}: RBAC does not allow listing them" for kind in sorted(fronts.forbidden)),
    )
    for front in fronts.objects:
        name, is_routed = _name(front, plan.target.namespace), front["kind"] in ("Ingress", *ROUTE_KINDS)
        if not is_routed:
            if exposed.keys() & services_behind(front) and not is_inside_mesh(front):
                plan = plan.with_untested(f"{name}: {unless or USE_URL}")
        elif chosen and _leads_to(front, chosen):
            plan = await _with_load(kube, plan, name, front, fronts, chosen)
        elif any(_leads_to(front, port) for port in ports):
            plan = plan.with_untested(f"{name}: {unless or OTHER_PORT}")
    return plan


def _name(front: KubeObject, namespace: str) -> str:
    kind, name = front["kind"].lower(), front["metadata"]["name"]
    own = front["metadata"].get("namespace", namespace)
    return f"{kind}/{name}" if own == namespace else f"{kind}/{own}/{name}"


def _leads_to(front: KubeObject, port: ServicePort) -> bool:
    if front["kind"] == "Ingress":
        return any(rule.leads_to(port) for rule in rules_of(front))
    return bool(parents_of(front)) and any(match.leads_to(port) for match in matches_of(front))


async def _with_load(
    kube: Kube, plan: Plan, name: str, front: KubeObject, fronts: Fronts, port: ServicePort
) -> Plan:
    if front["kind"] == "Ingress":
        route = ingress_route(front, fronts.of_kind("Ingress"), port, plan.request)
        note = f"If the controller of {name} retries, as ingress-nginx does by default, it hides drops."
        return _with_route(plan, name, route, note)
    parents = parents_of(front)
    api = GatewayApi(
        fronts.of_kind(*ROUTE_KINDS), await _gateways(kube, parents), fronts.routes_of_all_namespaces
    )
    for parent in parents:
        # Each Gateway has proxies of its own, with a lag of their own.
        way = name if len(parents) == 1 else f"{name}@{parent.namespace}/{parent.name}"
        route = gateway_route(way, front, parent, api, port, plan.request)
        plan = _with_route(plan, way, route, f"If the Gateway of {way} retries, it hides drops.")
    return plan


def _with_route(plan: Plan, name: str, route: Route | str, note: str) -> Plan:
    if isinstance(route, str):
        return plan.with_untested(f"{name}: {route}")
    return plan.with_route(route, proxied=True).with_note(note)


async def _gateways(kube: Kube, parents: list[Key]) -> dict[Key, KubeObject]:
    """Those that exist and may be read."""
    found = {}
    for key in (key for key in parents if key.kind == GATEWAYS.kind):
        try:
            found[key] = await kube.get(GATEWAYS, key.namespace, key.name)
        except ApiError as error:
            if error.status not in (403, 404):
                raise
    return found


async def _list_fronts(kube: Kube, namespace: str) -> Fronts:
    """Those of the namespace, and Gateway API's of all namespaces, since they can lead here too."""
    groups = (await kube.call("GET", "/apis"))["groups"]
    served = {version["groupVersion"] for group in groups for version in group["versions"]}
    fronts = Fronts()

    async def list_kind(resource: Resource) -> list[KubeObject]:
        for scope in (None, namespace) if resource.kind in ROUTE_KINDS else (namespace,):
            try:
                return await kube.items(resource, scope)
            except ApiError as error:
                if error.status == 404:
                    return []
                if error.status != 403:
                    raise
                fronts.routes_of_all_namespaces &= scope is not None
        fronts.forbidden.append(resource.kind)
        return []

    found = await asyncio.gather(*(list_kind(each) for each in FRONTS if each.api_version in served))
    fronts.objects = [front for of_kind in found for front in of_kind]
    return fronts
