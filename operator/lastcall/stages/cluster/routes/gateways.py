"""The route through a Gateway and an HTTPRoute or a GRPCRoute to a Service port. Pure."""

from collections.abc import Iterator
from dataclasses import dataclass

from lastcall.load.protocols.grpc import HEALTH_CHECK
from lastcall.model.base import KubeObject
from lastcall.model.traffic import RequestSpec, Route
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.references import Key, key_of, referent
from lastcall.stages.cluster.following.pods import host_port
from lastcall.stages.cluster.routes.gateway_rules import Match, matches_of
from lastcall.stages.cluster.routes.ingresses import is_plain_get, is_private, is_under
from lastcall.stages.cluster.routes.services import ServicePort

ROUTE_KINDS = ("HTTPRoute", "GRPCRoute")


@dataclass(frozen=True)
class GatewayApi:
    """What could be read of a cluster's Gateway API objects."""

    routes: list[KubeObject]
    gateways: dict[Key, KubeObject]
    of_all_namespaces: bool
    """False: `routes` are only those of the workload's namespace."""


def parents_of(route: KubeObject) -> list[Key]:
    """Its Gateways and ListenerSets. A Service as a parent stands for a mesh."""
    keys = (_parent(route, each) for each in route["spec"].get("parentRefs", []))
    return [key for key in dict.fromkeys(keys) if key.kind != "Service"]


def gateway_route(
    name: str, route: KubeObject, parent: Key, api: GatewayApi, port: ServicePort, request: RequestSpec
) -> Route | str:
    """The way through one of the route's parents, or why there is none."""
    called, namespace = f"{parent.kind.lower()}/{parent.name}", key_of(port.service).namespace
    if route["kind"] == "GRPCRoute" and request.protocol != "grpc":
        return "it takes only gRPC: drill it with --protocol grpc"
    if not (gateway := api.gateways.get(parent)):
        return f"{called} cannot be read as a Gateway: test it with --url"
    if "True" not in _conditions(route, parent, "Accepted"):
        return f"{called} has not accepted it"
    if key_of(route).namespace != namespace and is_private(request):
        return "it belongs to another namespace, which is not sent your headers or body: use --url"
    if not (address := dig(gateway, "status", "addresses", 0, "value")):
        return f"{called} has no address"
    why = f"{called} has no HTTP or HTTPS listener for it"
    for listener, host in _entrances(route, gateway):
        is_shared = parent.namespace != namespace or _allowed(listener) != "Same"
        rivals = [each for each in api.routes if _is_attached(each, gateway, listener)]
        if is_shared and not api.of_all_namespaces:
            why = f"other namespaces' routes on {called} may take its requests, and RBAC hides them"
        elif not (path := _path_to(port, route, host, rivals, request)):
            why = f"it does not send {_sent(request.path, request).partition('?')[0]} to this Service alone"
        elif listener["protocol"] == "HTTP" and is_private(request):
            why = "it has no HTTPS listener, and your headers or body are not sent unencrypted: use --url"
        else:
            origin = f"{listener['protocol'].lower()}://{host_port(host or address, listener['port'])}"
            return Route(
                name=name, origin=origin, path=path, addresses=[host_port(address, listener["port"])]
            )
    return why


def _entrances(route: KubeObject, gateway: KubeObject) -> Iterator[tuple[KubeObject, str]]:
    """Each listener and host name by which a request can come to the route. Those with TLS come first."""
    listeners = [each for each in gateway["spec"]["listeners"] if each["protocol"] in ("HTTPS", "HTTP")]
    for listener in sorted(listeners, key=lambda each: each["protocol"] != "HTTPS"):
        if not _is_attached(route, gateway, listener):
            continue
        names = [*route["spec"].get("hostnames", []), listener.get("hostname", "")]
        for host in dict.fromkeys(name.replace("*", "lastcall") for name in names):
            # Of the listeners on a port, only the one whose name fits best gets a request.
            fits = [_fit(_names(each), host) for each in listeners if each["port"] == listener["port"]]
            if _route_fit(route, host) and _fit(_names(listener), host) == max(fits) > 0:
                yield listener, host


def _path_to(
    port: ServicePort, route: KubeObject, host: str, rivals: list[KubeObject], request: RequestSpec
) -> str | None:
    """A path by which the request comes through this route to this port, and can come to no other."""
    matches = [match for rival in rivals if _route_fit(rival, host) for match in matches_of(rival)]
    for own in (match for match in matches_of(route) if match.leads_to(port)):
        if not (path := _outer_path(own, request)):
            continue
        taking = [_takers(matches, host, each, request) for each in filter(None, (path, request.slow_path))]
        if own in taking[0] and all(
            takers and all(each.leads_only_to(port) and each.rewrite == own.rewrite for each in takers)
            for takers in taking
        ):
            return path
    return None


def _outer_path(match: Match, request: RequestSpec) -> str | None:
    """What to ask of the gateway. The pod gets another path than the user's only where that does no harm."""
    prefix = dig(match.rewrite, "replacePrefixMatch")
    if prefix is not None and not request.slow_path and is_under(_sent(request.path, request), prefix):
        outer = match.path.rstrip("/") + _sent(request.path, request).removeprefix(prefix.rstrip("/"))
        return "/" + outer.removeprefix("/")
    if is_plain_get(request) and match.type != "RegularExpression":
        return match.path
    return None if match.rewrite else request.path


def _takers(matches: list[Match], host: str, path: str, request: RequestSpec) -> list[Match]:
    """The matches that may get the request: the best, those as good, and those that cannot be judged."""

    def rank(match: Match) -> tuple[int, ...]:
        return _route_fit(match.route, host), *match.precedence

    answers = [(match, match.takes(_sent(path, request), request)) for match in matches]
    best = max((rank(match) for match, takes in answers if takes), default=(0,))
    return [
        match
        for match, takes in answers
        if (takes and rank(match) == best) or (takes is None and rank(match)[0] >= best[0])
    ]


def _sent(path: str, request: RequestSpec) -> str:
    return HEALTH_CHECK if request.protocol == "grpc" and path == "/" else path


def _route_fit(route: KubeObject, host: str) -> int:
    return _fit(route["spec"].get("hostnames", []), host)


def _fit(names: list[str], host: str) -> int:
    """0 if the names exclude the host. No name fits least, a longer wildcard better, and the host best."""
    if host in names:
        return len(host) + 1
    wildcards = (len(name) for name in names if name.startswith("*") and host.endswith(name[1:]))
    return max(wildcards, default=0 if names else 1)


def _names(listener: KubeObject) -> list[str]:
    return [listener["hostname"]] if "hostname" in listener else []


def _is_attached(route: KubeObject, gateway: KubeObject, listener: KubeObject) -> bool:
    key = key_of(gateway)
    kinds = [each["kind"] for each in dig(listener, "allowedRoutes", "kinds") or []] or ROUTE_KINDS
    return (
        route["kind"] in kinds
        and (_allowed(listener) != "Same" or key_of(route).namespace == key.namespace)
        and _conditions(route, key, "Accepted") != {"False"}
        and any(
            _parent(route, each) == key
            and each.get("sectionName", listener["name"]) == listener["name"]
            and each.get("port", listener["port"]) == listener["port"]
            for each in route["spec"].get("parentRefs", [])
        )
    )


def _allowed(listener: KubeObject) -> str:
    return dig(listener, "allowedRoutes", "namespaces", "from") or "Same"


def _conditions(route: KubeObject, parent: Key, name: str) -> set[str]:
    """The status of a condition, for each of the route's references to this parent."""
    return {
        condition["status"]
        for each in dig(route, "status", "parents") or []
        if _parent(route, each["parentRef"]) == parent
        for condition in each.get("conditions", [])
        if condition["type"] == name
    }


def _parent(route: KubeObject, reference: KubeObject) -> Key:
    return referent(reference, "Gateway", route["metadata"]["namespace"])
