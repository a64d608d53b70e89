"""How long a workload's deleted pods still get new requests, by the routes that lead to them."""

from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from lastcall.model.lag import AWS_LAG, DNS_LAG, GKE_LAG, KUBE_PROXY_LAG, NODE_CHECK_LAG, PROXY_LAG
from lastcall.objects.containers.container import Container
from lastcall.objects.measured_lag import is_calibrated, longest_measurement
from lastcall.objects.routing.balancers import health_check_seconds, targets_local_nodes
from lastcall.objects.routing.routes import Route
from lastcall.objects.workload import Workload

if TYPE_CHECKING:
    from lastcall.model.measured_lag import LagMeasurement

# It leaves a margin over kube-proxy's lag, and is too short to slow a rollout much.
SHORTEST_SLEEP = 5


class Lag(NamedTuple):
    """How long a deleted pod still gets new requests."""

    seconds: float
    basis: str
    """Where the figure comes from."""

    def __str__(self) -> str:
        return f"{self.seconds:g} s ({self.basis})"

    @property
    def sleep(self) -> int:
        return max(ceil(self.seconds), SHORTEST_SLEEP)


def _assumed(seconds: float, route: str) -> Lag:
    return Lag(seconds, f"assumed for {route}")


SERVICE_LAG = _assumed(KUBE_PROXY_LAG, "a Service")


def routing_lag(workload: Workload, container: Container | None = None) -> Lag:
    """That of the slowest route to the container. A profile's replaces what is assumed, and is the least."""
    known: dict[Container | None, Lag] = workload.memo.setdefault("lags", {})
    if container not in known:
        routes = [route for route in workload.routes if container in route.containers] or workload.routes
        if (demanded := workload.policy.shutdown.routing_lag_seconds) is None:
            lags = [_lag_of(workload, route) for route in routes]
        else:
            measured = filter(None, (longest_measurement(route, workload.view) for route in routes))
            lags = [Lag(demanded, "set by the profile"), *map(_measured, measured)]
        known[container] = max(lags, key=lambda lag: lag.seconds, default=SERVICE_LAG)
    return known[container]


def _measured(found: LagMeasurement) -> Lag:
    return Lag(max(found.with_margin, KUBE_PROXY_LAG), f"{_account(found)}, and a margin")


def _account(found: LagMeasurement) -> str:
    return f"{found.seconds:.1f} s measured on {found.measured_at:%Y-%m-%d}"


def _lag_of(workload: Workload, route: Route) -> Lag:
    assumed = _assumed_lag(workload, route)
    if not (found := longest_measurement(route, workload.view)):
        return assumed
    # A calibration's pod is not behind these.
    beyond = workload.proxy or targets_local_nodes(route.service) or workload.is_balanced_by_grpc(route)
    measured = _measured(found)
    if measured.seconds >= assumed.seconds or (not beyond and is_calibrated(route, workload.view)):
        return measured
    return assumed._replace(basis=f"{assumed.basis}; the {_account(found)} is too little evidence for less")


def _assumed_lag(workload: Workload, route: Route) -> Lag:
    if route.balancer == "AWS":
        return _assumed(AWS_LAG, "an AWS load balancer")
    if route.balancer == "GKE":
        return _assumed(GKE_LAG, "a GKE load balancer")
    if targets_local_nodes(route.service):
        checks = health_check_seconds(route.service)
        seconds = checks + KUBE_PROXY_LAG if checks else NODE_CHECK_LAG
        return _assumed(seconds, "a load balancer's health checks, as externalTrafficPolicy is Local")
    if workload.is_balanced_by_grpc(route):
        return _assumed(DNS_LAG, "gRPC clients, which keep a headless Service's addresses")
    if workload.proxy:
        return _assumed(PROXY_LAG, "a mesh")
    return _assumed(PROXY_LAG, "an Ingress or Gateway") if route.from_outside else SERVICE_LAG
