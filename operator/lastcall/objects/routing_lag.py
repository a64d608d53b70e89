"""How long a workload's deleted pods still get new requests, by the routes that lead to them."""

from math import ceil
from typing import NamedTuple

from lastcall.model.lag import AWS_LAG, DNS_LAG, GKE_LAG, KUBE_PROXY_LAG, NODE_CHECK_LAG, PROXY_LAG
from lastcall.objects.balancers import health_check_seconds, targets_local_nodes
from lastcall.objects.containers import Container
from lastcall.objects.routes import Route
from lastcall.objects.workload import Workload

# It leaves a margin over kube-proxy's lag, and is too short to slow a rollout much.
SHORTEST_SLEEP = 5


class Lag(NamedTuple):
    """How long a deleted pod still gets new requests."""

    seconds: float
    assumed_for: str | None

    def __str__(self) -> str:
        basis = f"assumed for {self.assumed_for}" if self.assumed_for else "set by the profile"
        return f"{self.seconds:g} s ({basis})"

    @property
    def sleep(self) -> int:
        return max(ceil(self.seconds), SHORTEST_SLEEP)


SERVICE_LAG = Lag(KUBE_PROXY_LAG, "a Service")


def routing_lag(workload: Workload, container: Container | None = None) -> Lag:
    """The profile's, or else that of the slowest route to the container."""
    if (seconds := workload.policy.shutdown.routing_lag_seconds) is not None:
        return Lag(seconds, None)
    known: dict[Container | None, Lag] = workload.memo.setdefault("lags", {})
    if container not in known:
        routes = [route for route in workload.routes if container in route.containers] or workload.routes
        known[container] = max((_assumed_lag(workload, route) for route in routes), default=SERVICE_LAG)
    return known[container]


def _assumed_lag(workload: Workload, route: Route) -> Lag:
    if route.balancer == "AWS":
        return Lag(AWS_LAG, "an AWS load balancer")
    if route.balancer == "GKE":
        return Lag(GKE_LAG, "a GKE load balancer")
    if targets_local_nodes(route.service):
        checks = health_check_seconds(route.service)
        seconds = checks + KUBE_PROXY_LAG if checks else NODE_CHECK_LAG
        return Lag(seconds, "a load balancer's health checks, as externalTrafficPolicy is Local")
    if workload.is_balanced_by_grpc(route):
        return Lag(DNS_LAG, "gRPC clients, which keep a headless Service's addresses")
    if workload.proxy:
        return Lag(PROXY_LAG, "a mesh")
    return Lag(PROXY_LAG, "an Ingress or Gateway") if route.from_outside else SERVICE_LAG
