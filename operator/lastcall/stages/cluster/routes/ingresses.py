"""The route through an Ingress to a Service port. Pure."""

from dataclasses import dataclass

from lastcall.model.base import KubeObject
from lastcall.model.traffic import RequestSpec, Route
from lastcall.objects.fields.paths import dig
from lastcall.stages.cluster.following.pods import host_port
from lastcall.stages.cluster.routes.services import ServicePort


@dataclass(frozen=True)
class Rule:
    host: str
    path: str
    exact: bool
    backend: KubeObject

    def leads_to(self, port: ServicePort) -> bool:
        asked = dig(self.backend, "port", "name") or dig(self.backend, "port", "number")
        return self.backend.get("name") == port.name and port.is_called(asked)

    def takes(self, path: str) -> bool:
        return path.partition("?")[0] == self.path if self.exact else is_under(path, self.path)


def is_under(path: str, prefix: str) -> bool:
    """A prefix matches whole segments: /api takes /api/cart, and not /apiary."""
    return f"{path.partition('?')[0]}/".startswith(f"{prefix.rstrip('/')}/")


def is_private(request: RequestSpec) -> bool:
    return bool(request.headers or request.headers_dir or request.body_base64)


def is_plain_get(request: RequestSpec) -> bool:
    """Only for such a request can another path than the one asked for do no harm."""
    is_default = (request.path, request.method, request.slow_path) == ("/", "GET", None)
    return is_default and request.protocol != "grpc" and not is_private(request)


def rules_of(ingress: KubeObject) -> list[Rule]:
    rules = [
        Rule(
            host=rule.get("host", ""),
            path=entry.get("path") or "/",
            exact=entry.get("pathType") == "Exact",
            backend=entry["backend"].get("service", {}),
        )
        for rule in ingress["spec"].get("rules", [])
        for entry in dig(rule, "http", "paths") or []
    ]
    fallback = dig(ingress, "spec", "defaultBackend", "service")
    return [*rules, Rule("", "", False, fallback)] if fallback else rules


def ingress_route(
    ingress: KubeObject, others: list[KubeObject], port: ServicePort, request: RequestSpec
) -> Route | str:
    """The route, or why there is none. `others` are the namespace's Ingresses, which may share its host."""
    balancer = dig(ingress, "status", "loadBalancer", "ingress", 0) or {}
    if not (address := balancer.get("ip") or balancer.get("hostname")):
        return "it has no address"
    rivals = [rule for other in others for rule in rules_of(other)]
    for rule in (rule for rule in rules_of(ingress) if rule.leads_to(port)):
        path = rule.path if is_plain_get(request) and rule.path else request.path
        paths = filter(None, (path, request.slow_path))
        if (
            path.isascii()
            and path.startswith("/")
            and all(_ends_at(port, rule.host, p, rivals) for p in paths)
        ):
            route = _route(ingress, rule.host, address, path)
            # A cloud load balancer has its certificate in an annotation, and a public address.
            if route.origin.startswith("http:") and is_private(request):
                return "it lists no TLS host, and your headers or body are not sent unencrypted: use --url"
            return route
    return f"it does not send {request.path.partition('?')[0]} to this Service"


def _ends_at(port: ServicePort, host: str, path: str, rules: list[Rule]) -> bool:
    """The longest match wins, and an exact one over a prefix."""
    taking = [rule for rule in rules if rule.host == host and rule.takes(path)]
    best = max(((len(rule.path), rule.exact) for rule in taking), default=None)
    return bool(taking) and all(
        rule.leads_to(port) for rule in taking if (len(rule.path), rule.exact) == best
    )


def _route(ingress: KubeObject, host: str, address: str, path: str) -> Route:
    certified = [entry.get("hosts") or [host] for entry in ingress["spec"].get("tls", [])]
    secure = any(host in hosts or f"*.{host.partition('.')[2]}" in hosts for hosts in certified)
    scheme, port = ("https", 443) if secure else ("http", 80)
    return Route(
        name=f"ingress/{ingress['metadata']['name']}",
        origin=f"{scheme}://{host_port(host.replace('*', 'lastcall') or address, port)}",
        path=path,
        addresses=[host_port(address, port)],
    )
