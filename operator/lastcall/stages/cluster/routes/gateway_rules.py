"""Which rule of an HTTPRoute or a GRPCRoute takes a request, by Gateway API's order of precedence. Pure."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl

from lastcall.model.base import KubeObject
from lastcall.model.traffic import RequestSpec
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.references import key_of, referent
from lastcall.stages.cluster.routes.ingresses import is_under
from lastcall.stages.cluster.routes.services import ServicePort


@dataclass(frozen=True)
class Match:
    """One entry of a rule's `matches`."""

    route: KubeObject
    rule: KubeObject
    spec: KubeObject

    @property
    def path(self) -> str:
        """Of a GRPCRoute, as much of /service/method as it names."""
        if self.route["kind"] == "HTTPRoute":
            return dig(self.spec, "path", "value") or "/"
        service, method = (dig(self.spec, "method", part) for part in ("service", "method"))
        return "/" + "/".join(filter(None, (service, method))) if service else "/"

    @property
    def type(self) -> str:
        if self.route["kind"] == "HTTPRoute":
            return dig(self.spec, "path", "type") or "PathPrefix"
        return dig(self.spec, "method", "type") or "Exact"

    @property
    def rewrite(self) -> KubeObject | None:
        filters = [each for part in (self.rule, *self._backends) for each in part.get("filters", [])]
        return next(filter(None, (dig(each, "urlRewrite", "path") for each in filters)), None)

    @property
    def precedence(self) -> tuple[int, ...]:
        headers, parameters = (len(self.spec.get(name, ())) for name in ("headers", "queryParams"))
        exact = self.route["kind"] == "HTTPRoute" and self.type == "Exact"
        return exact, len(self.path), "method" in self.spec, headers, parameters

    def leads_to(self, port: ServicePort) -> bool:
        return any(self._is(backend, port) for backend in self._backends)

    def leads_only_to(self, port: ServicePort) -> bool:
        return self.leads_to(port) and all(self._is(backend, port) for backend in self._backends)

    def takes(self, target: str, request: RequestSpec) -> bool | None:
        """None: it depends on a regular expression, which each gateway reads its own way, or on a Secret."""
        path, _, query = target.partition("?")
        headers = {name.lower(): value for name, value in request.headers.items()}
        parameters = dict(reversed(parse_qsl(query)))
        answers = [
            self._takes_call(path) if self.route["kind"] == "GRPCRoute" else self._takes_path(path, request),
            *(
                None if request.headers_dir else _has(each, headers.get(each["name"].lower()))
                for each in self.spec.get("headers", [])
            ),
            *(_has(each, parameters.get(each["name"])) for each in self.spec.get("queryParams", [])),
        ]
        return False if False in answers else None if None in answers else True

    def _takes_path(self, path: str, request: RequestSpec) -> bool | None:
        method = "POST" if request.protocol == "grpc" else request.method
        if self.spec.get("method", method) != method:
            return False
        if self.type == "RegularExpression":
            return None if _literal_start(self.path) in path else False
        return path == self.path if self.type == "Exact" else is_under(path, self.path)

    def _takes_call(self, path: str) -> bool | None:
        if self.type == "RegularExpression":
            return None
        service, _, method = path[1:].partition("/")
        called = {"service": service, "method": method}
        return all(dig(self.spec, "method", part) in (None, "", name) for part, name in called.items())

    @property
    def _backends(self) -> list[KubeObject]:
        return [each for each in self.rule.get("backendRefs", []) if each.get("weight", 1)]

    def _is(self, backend: KubeObject, port: ServicePort) -> bool:
        return (
            not backend.get("group")
            and referent(backend, "Service", self.route["metadata"]["namespace"]) == key_of(port.service)
            and backend.get("port") == port.port["port"]
        )


def matches_of(route: KubeObject) -> list[Match]:
    rules = route["spec"].get("rules", [])
    return [Match(route, rule, spec) for rule in rules for spec in rule.get("matches") or [{}]]


def _has(condition: KubeObject, value: str | None) -> bool | None:
    if value is not None and condition.get("type") == "RegularExpression":
        return None
    return bool(value == condition["value"])


def _literal_start(pattern: str) -> str:
    """Text that every path which fits the pattern holds. The pattern is not run: it could take for ever."""
    found = re.match(r"\^?([\w/-]*)(?![?*{])", pattern)
    return found[1] if found and "|" not in pattern else ""
