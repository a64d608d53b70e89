"""Plan which ways in get load, and name those that do not."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from lastcall.drill.stage import Plan
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import HTTP_ROUTES, INGRESSES, Resource
from lastcall.model.base import KubeObject
from lastcall.model.options import ClusterOptions
from lastcall.model.traffic import Route
from lastcall.objects.fields import dig
from lastcall.stages.cluster import pods
from lastcall.stages.cluster.ingresses import ingress_route, rules_of
from lastcall.stages.cluster.services import ServicePort, ways_in

# These have no address that can be read from them alone.
OTHER_FRONTS = (
    HTTP_ROUTES,
    Resource("gateway.networking.k8s.io/v1", "GRPCRoute", "grpcroutes"),
    Resource("networking.istio.io/v1", "VirtualService", "virtualservices"),
    Resource("traefik.io/v1alpha1", "IngressRoute", "ingressroutes"),
    Resource("projectcontour.io/v1", "HTTPProxy", "httpproxies"),
    Resource("route.openshift.io/v1", "Route", "routes"),
)
USE_URL = "test it with --url"


def plan_service(plan: Plan, chosen: ServicePort, pod: KubeObject, options: ClusterOptions) -> None:
    route = chosen.route(options.https, options.server_name)
    plan.routes.append(route)
    if plan.request.protocol is None:
        plan.request = replace(plan.request, protocol=chosen.protocol)
    if mesh := pods.mesh(pod):
        plan.proxied.add(route.name)
        plan.notes.append(
            f"{mesh}'s proxies are on the way: their retries may hide drops, and they hide listeners."
        )
    else:
        plan.pod_origin, plan.holds = route.origin, True
    if chosen.headless:
        plan.notes.append(
            f"{route.name} is headless: the load followed its endpoints at once, where clients that cache "
            "DNS answers take longer."
        )
    spec = chosen.service["spec"]
    if spec.get("sessionAffinity") == "ClientIP" or spec.get("internalTrafficPolicy") == "Local":
        plan.notes.append(f"{route.name} sends each runner's connections to only some of the pods.")


def plan_url(plan: Plan, origin: str) -> None:
    plan.routes.append(Route(name="url", origin=origin))
    plan.proxied.add("url")
    plan.notes.append(
        f"The load went from this machine to {origin}, which is taken to lead to this workload. A proxy on "
        "the way may retry and so hide drops. The pods' listeners were not watched."
    )


async def plan_fronts(kube: Kube, plan: Plan, ports: list[ServicePort], chosen: ServicePort | None) -> None:
    """Add the chosen port's Ingresses as routes; list every other way in as untested."""
    unless = "unless --url leads through it" if chosen is None else ""
    for port in ways_in(ports):
        if port != chosen:
            plan.untested_routes.append(
                f"service/{port.name} port {port.port['port']}: {unless or f'test it with {port}'}"
            )
    exposed = {port.name: port.service["spec"].get("type") for port in ports if not port.for_metrics}
    plan.untested_routes += [
        f"the {kind} address of service/{name}: {unless or USE_URL}"
        for name, kind in exposed.items()
        if kind in ("LoadBalancer", "NodePort")
    ]
    served = {
        version["groupVersion"]
        for group in (await kube.call("GET", "/apis"))["groups"]
        for version in group["versions"]
    }
    others = [resource for resource in OTHER_FRONTS if resource.api_version in served]
    ingresses, *found = await asyncio.gather(
        *(_list(kube, resource, plan) for resource in (INGRESSES, *others))
    )
    for ingress in ingresses:
        if chosen and any(rule.leads_to(chosen) for rule in rules_of(ingress)):
            _plan_ingress(plan, ingress, ingress_route(ingress, ingresses, chosen, plan.request))
        elif any(rule.leads_to(port) for rule in rules_of(ingress) for port in ports):
            plan.untested_routes.append(
                f"ingress/{ingress['metadata']['name']}: {unless or 'it leads to another port'}"
            )
    plan.untested_routes += [
        f"{front['kind'].lower()}/{front['metadata']['name']}: {unless or USE_URL}"
        for fronts in found
        for front in fronts
        if exposed.keys() & set(_names_in(front["spec"])) and not _is_inside_mesh(front)
    ]


def _plan_ingress(plan: Plan, ingress: KubeObject, route: Route | str) -> None:
    name = f"ingress/{ingress['metadata']['name']}"
    if isinstance(route, str):
        plan.untested_routes.append(f"{name}: {route}")
        return
    plan.routes.append(route)
    plan.proxied.add(name)
    plan.notes.append(
        f"If the controller of {name} retries, as ingress-nginx does by default, it hides drops."
    )


async def _list(kube: Kube, resource: Resource, plan: Plan) -> list[KubeObject]:
    try:
        return await kube.items(resource, plan.target.namespace)
    except ApiError as error:
        if error.status == 403:
            plan.untested_routes.append(f"any {resource.kind}: there is no right to list them")
        elif error.status != 404:
            raise
        return []


def _names_in(value: object) -> Iterator[str]:
    """Each of these kinds names its backends under `name` or, as a DNS name, under `host`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if key in ("name", "host") and isinstance(inner, str):
                yield inner.partition(".")[0]
            elif key not in ("parentRefs", "middlewares"):
                yield from _names_in(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _names_in(inner)


def _is_inside_mesh(front: KubeObject) -> bool:
    """Such a route applies to the runner's own requests."""
    if front["kind"] == "VirtualService":
        return set(front["spec"].get("gateways", [])) <= {"mesh"}
    parents = dig(front, "spec", "parentRefs")
    return bool(parents) and all(parent.get("kind") == "Service" for parent in parents)
