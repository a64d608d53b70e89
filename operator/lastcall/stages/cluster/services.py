"""Find the Service and port through which a workload is reached. Pure."""

import re
from dataclasses import dataclass

from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions
from lastcall.model.traffic import PROTOCOLS, Protocol, Route
from lastcall.objects.selectors import matches
from lastcall.stages.cluster.pods import host_port

METRICS = re.compile(r"metric|prometheus|monitoring|telemetry")
OTHER_NAMES: dict[str, Protocol] = {"grpcs": "grpc", "h2c": "http2", "ws": "websocket", "wss": "websocket"}
PLAIN = ("http", "h2c", "ws")


@dataclass(frozen=True)
class ServicePort:
    service: KubeObject
    port: KubeObject

    def __str__(self) -> str:
        return f"--service {self.name} --port {self.port.get('name', self.port['port'])}"

    @property
    def name(self) -> str:
        return str(self.service["metadata"]["name"])

    @property
    def target(self) -> int | str:
        target: int | str = self.port.get("targetPort") or self.port["port"]
        return target

    @property
    def headless(self) -> bool:
        return bool(self.service["spec"].get("clusterIP") == "None")

    @property
    def for_metrics(self) -> bool:
        return bool(METRICS.search(self.port.get("name", "")) or self.name.endswith("-metrics"))

    @property
    def protocol(self) -> Protocol:
        return self._declared if self._declared in PROTOCOLS else OTHER_NAMES.get(self._declared, "http")

    def is_called(self, port: int | str | None) -> bool:
        return port is not None and str(port) in (self.port.get("name"), str(self.port["port"]))

    def route(self, https: bool | None, server_name: str | None = None) -> Route:
        if https is None:
            https = self._declared in ("https", "wss", "grpcs") or (
                self.port["port"] == 443 and self._declared not in PLAIN
            )
        host = server_name or f"{self.name}.{self.service['metadata']['namespace']}.svc"
        addresses = [] if self.headless else [host_port(self.service["spec"]["clusterIP"], self.port["port"])]
        origin = f"{'https' if https else 'http'}://{host}:{self.port['port']}"
        return Route(name=f"service/{self.name}", origin=origin, addresses=addresses)

    @property
    def _declared(self) -> str:
        """`appProtocol`, or else the name's first word, as Istio reads it."""
        declared: str = self.port.get("appProtocol", "").rpartition("/")[2] or self.port.get("name", "")
        return "http" if declared.startswith("grpc-web") else declared.lower().partition("-")[0]


def ports_in_front(services: list[KubeObject], pods: list[KubeObject]) -> list[ServicePort]:
    return [
        ServicePort(service, port)
        for service in services
        if any(selects(service, pod["metadata"].get("labels", {})) for pod in pods)
        for port in service["spec"].get("ports", [])
        if port.get("protocol", "TCP") == "TCP"
    ]


def ways_in(ports: list[ServicePort]) -> list[ServicePort]:
    """Without what is only scraped, and a StatefulSet's headless twin of its Service."""
    serving = [port for port in ports if not port.for_metrics] or ports
    balanced = {port.target for port in serving if not port.headless}
    return [port for port in serving if not (port.headless and port.target in balanced)]


def choose_port(ports: list[ServicePort], options: ClusterOptions) -> ServicePort:
    if not ports:
        raise InputError("no Service sends traffic to its pods; name an address that reaches them with --url")
    asked = [
        port
        for port in ports
        if options.service in (None, port.name) and (options.port is None or port.is_called(options.port))
    ]
    if len(choices := ways_in(asked)) == 1:
        return choices[0]
    problem = (
        "several Service ports lead to its pods" if choices else "no such Service port leads to its pods"
    )
    raise InputError("\n  ".join([f"{problem}; choose one of:", *map(str, choices or ports)]))


def selects(service: KubeObject, labels: dict[str, str]) -> bool:
    selector = service["spec"].get("selector")
    if not selector or service["spec"].get("type") == "ExternalName":
        return False
    return matches({"matchLabels": selector}, labels)
