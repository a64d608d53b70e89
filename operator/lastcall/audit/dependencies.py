"""Which containers of a pod may need which others, and for how long after the pod's deletion."""

from collections.abc import Iterator
from enum import IntEnum

from lastcall.audit.timing import Shutdown
from lastcall.objects.containers.container import Container
from lastcall.objects.routing.mesh import MESH_BY_ROLE, Proxy
from lastcall.objects.workload import Workload


class Tier(IntEnum):
    """The order in which a request passes through a pod. Each container may need those of later tiers."""

    REVERSE_PROXY = 0
    SERVER = 1
    BACKEND = 2
    DATA = 3


def tiers(workload: Workload) -> dict[Container, Tier]:
    """In that order. Native sidecars, which stop last, helpers and a mesh's sidecar are left out."""
    found = {
        each: tier
        for each in workload.containers
        if not each.native and (tier := _tier(workload, each)) is not None
    }
    return dict(sorted(found.items(), key=lambda item: item[1]))


def _tier(workload: Workload, container: Container) -> Tier | None:
    if container.role in ("store", "pooler", "cloud-sql") and (
        container not in workload.serving or any(each.role in ("app", "front") for each in workload.serving)
    ):
        return Tier.DATA
    if container in workload.stopped_first:
        return Tier.REVERSE_PROXY if container.role == "front" else Tier.SERVER
    return None if container.role in ("helper", *MESH_BY_ROLE) else Tier.BACKEND


def callers(order: dict[Container, Tier], callee: Container) -> Iterator[Container]:
    return (each for each, tier in order.items() if tier < order[callee])


def needed_for(caller: Container, shutdown: Shutdown) -> float:
    """A reverse proxy passes a request on when it accepts it; an application calls out until it ends."""
    return shutdown.accepts_for + (0 if caller.role == "front" else shutdown.drain_seconds)


def proxy_needed_for(proxy: Proxy, shutdown: Shutdown) -> float:
    # Linkerd's proxy finishes open requests by itself.
    return shutdown.accepts_for + (0 if proxy.mesh == "Linkerd" else shutdown.drain_seconds)
