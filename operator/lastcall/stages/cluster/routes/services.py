"""Find the Service and port through which a workload is reached. Pure."""

from dataclasses import dataclass

from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions
from lastcall.model.traffic import PROTOCOLS, Protocol, Route
from lastcall.objects.containers.container import NOT_REQUESTS
from lastcall.objects.inventory.references import selects
from lastcall.objects.pods import containers_of
from lastcall.objects.routing.ports import request_ports, target_port
from lastcall.stages.cluster.following.pods import host_port

OTHER_NAMES: dict[str, Protocol] = {"grpcs": "grpc", "h2c": "http2", "ws": "websocket", "wss": "websocket"}
PLAIN = ("http", "h2c", "ws")


@dataclass(frozen=True)
class ServicePort:
    service: KubeObject
    port: KubeObject
    takes_requests: bool = True
    """False for a port that is only scraped, probed or profiled."""

    def __str__(self) -> str:
        return f"--service {self.name} --port {self.port.get('name', self.port['port'])}"

    @property
    def name(self) -> str:
        return str(self.service["metadata"]["name"])

    @property
    def target(self) -> int | str:
        return target_port(self.port)

    @property
    def headless(self) -> bool:
        return bool(self.service["spec"].get("clusterIP") == "None")

    @property
    def node_local(self) -> bool:
        return not self.headless and self.service["spec"].get("internalTrafficPolicy") == "Local"

    @property
    def route_name(self) -> str:
        return f"service/{self.name}"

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
        return Route(name=self.route_name, origin=origin, addresses=addresses)

    @property
    def _declared(self) -> str:
        """`appProtocol`, or else the name's first word, as Istio reads it."""
        declared: str = self.port.get("appProtocol", "").rpartition("/")[2] or self.port.get("name", "")
        return "http" if declared.startswith("grpc-web") else declared.lower().partition("-")[0]


def ports_in_front(services: list[KubeObject], pods: list[KubeObject]) -> list[ServicePort]:
    containers = containers_of(pods[0])
    return [
        ServicePort(service, port, any(port is each for each, _ in request_ports(service, containers)))
        for service in services
        if any(selects(service, pod["metadata"].get("labels", {})) for pod in pods)
        for port in service["spec"].get("ports", [])
        if port.get("protocol", "TCP") == "TCP"
    ]


def ports_of_caller(service: KubeObject) -> list[ServicePort]:
    """Those of a Service that leads to other pods than the drilled ones."""
    if service["spec"].get("clusterIP") in (None, "None"):
        raise InputError(
            f"service/{service['metadata']['name']} has no cluster IP: give its address as --url"
        )
    return [
        ServicePort(service, port, not NOT_REQUESTS.search(port.get("name", "")))
        for port in service["spec"].get("ports", [])
        if port.get("protocol", "TCP") == "TCP"
    ]


def ways_in(ports: list[ServicePort]) -> list[ServicePort]:
    """Without what is only scraped, and a StatefulSet's headless twin of its Service."""
    serving = [port for port in ports if port.takes_requests] or ports
    balanced = {port.target for port in serving if not port.headless}
    return [port for port in serving if not (port.headless and port.target in balanced)]


def choose_port(ports: list[ServicePort], options: ClusterOptions) -> ServicePort:
    if not ports:
        raise InputError(
            "no Service sends traffic to its pods; name a caller's Service with --service, "
            "or an address that reaches them with --url"
        )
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
