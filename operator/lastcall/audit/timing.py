"""Where the time between a pod's deletion and its end goes."""

from math import ceil
from typing import NamedTuple

from lastcall.model.audit import TimeBudget
from lastcall.objects.containers.container import Container
from lastcall.objects.inventory.places import Setting, value_or_zero
from lastcall.objects.routing.balancers import draining_timeouts
from lastcall.objects.routing_lag import routing_lag
from lastcall.objects.workload import Workload
from lastcall.servers import drain_limit, own_delay, own_delay_seconds, recognise_worker

NATIVE_SLEEP_SINCE = (1, 30)
# A longer one may only mean "until the deadline", and every pod would then take that long to go.
LONGEST_MEANT_SLEEP = 300


def needed_sleep(workload: Workload, container: Container) -> int:
    """The routing lag, and the time for which a GKE load balancer then drains."""
    routes = (route for route in workload.routes if route.balancer == "GKE" and container in route.containers)
    timeouts = (each for route in routes for each in draining_timeouts(route.service, workload.view))
    return routing_lag(workload, container).sleep + ceil(max(map(value_or_zero, timeouts), default=0))


def when(seconds: float) -> str:
    return f"after {seconds:g} s" if seconds else "at once"


class Shutdown(NamedTuple):
    """The stages of one container's shutdown, which follow each other."""

    hook: float
    delay: float
    """How long the server goes on accepting requests after its signal, by a setting of its own."""
    drain: Setting | None
    sidecars: list[Setting]

    @property
    def drain_seconds(self) -> float:
        return value_or_zero(self.drain)

    @property
    def sidecar_seconds(self) -> float:
        return sum(map(value_or_zero, self.sidecars))

    @property
    def accepts_for(self) -> float:
        """The container accepts new requests for at least this long after the pod's deletion."""
        return self.hook + self.delay

    @property
    def total(self) -> float:
        return self.accepts_for + self.drain_seconds + self.sidecar_seconds


def shutdown_of(workload: Workload, container: Container) -> Shutdown:
    known: dict[Container, Shutdown] = workload.memo.setdefault("shutdowns", {})
    if container not in known:
        known[container] = _read_shutdown(workload, container)
    return known[container]


def workers(workload: Workload) -> list[Container]:
    """The containers that run a known worker. With none, the application of a pod that serves nothing."""
    known = [each for each in workload.containers if recognise_worker(each)]
    if known or workload.serving:
        return known
    return [each for each in workload.containers if each.role == "app" and not each.native][:1]


def has_unknown_delay(container: Container) -> bool:
    """Whether it may accept requests for longer than its shutdown's `accepts_for`."""
    return not container.hook.exact or bool(own_delay(container) and not own_delay_seconds(container))


def _read_shutdown(workload: Workload, container: Container) -> Shutdown:
    drain = None if container.role == "cloud-sql" else drain_limit(container)
    wanted = workload.policy.shutdown.drain_seconds
    if wanted and wanted > value_or_zero(drain) and container in (*workload.serving, *workers(workload)):
        drain = Setting("the profile's drainSeconds", wanted, workload.grace_place)
    # A native sidecar's hook runs beside the others, but its own delay starts when they have exited.
    sidecars = [
        delay._replace(name=sidecar.name)
        for sidecar in workload.containers
        if sidecar.native and not container.native and sidecar.role == "cloud-sql"
        if (delay := own_delay(sidecar))
    ]
    return Shutdown(container.hook.seconds, own_delay_seconds(container), drain, sidecars)


def time_budget(workload: Workload) -> TimeBudget | None:
    if not workload.serving:
        return None
    shutdowns = {each: shutdown_of(workload, each) for each in workload.serving}
    container = max(shutdowns, key=lambda each: shutdowns[each].total)
    shutdown = shutdowns[container]
    hidden = workload.proxy and workload.proxy.native is None
    return TimeBudget(
        grace=workload.grace,
        routing_lag=routing_lag(workload, container).seconds,
        hook=container.hook.length,
        drain=shutdown.delay + shutdown.drain_seconds or None,
        sidecar=None if hidden else shutdown.sidecar_seconds,
    )


def has_native_sleep(workload: Workload) -> bool:
    return (workload.inventory.kube_version or NATIVE_SLEEP_SINCE) >= NATIVE_SLEEP_SINCE
