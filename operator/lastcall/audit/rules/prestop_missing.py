from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import rule
from lastcall.audit.sleep_fix import sleep_fix, sleep_is_useless
from lastcall.audit.timing import needed_sleep, shutdown_of
from lastcall.objects.containers.container import Container
from lastcall.objects.routing_lag import routing_lag
from lastcall.objects.workload import Workload
from lastcall.servers import own_delay


@rule("Shutdown", "warning")
def prestop_missing(workload: Workload) -> Iterator[Problem | Doubt]:
    """Nothing delays the stop signal while requests still arrive.

    Kubernetes sends the stop signal (usually SIGTERM) and removes the pod from its Services at the same
    time. Until every proxy has caught up, new requests reach a server that has closed its listener.

    Add a preStop sleep that covers this time, the routing lag, and raise the grace period by as much. Give
    the sidecars that the server needs a longer sleep. An application that keeps serving after its signal
    needs no hook: a passed drill that covered every route clears this finding.

    It is an error where the profile sets `shutdown.requirePreStop`. Otherwise it is `info` behind a
    headless Service that is not for gRPC, and for a database or queue. A database with one pod is not
    reported, since no other pod could take the requests.
    """
    required = workload.policy.shutdown.require_pre_stop
    if not workload.routes:
        yield from _why_unrouted(workload)
    if not workload.routes or (not required and (workload.passed_drill or sleep_is_useless(workload))):
        return
    for route in workload.routes:
        if not route.containers:
            yield Doubt(f"no container declares the port of {route.service}, so which one serves is unknown")
    for container in workload.stopped_first:
        lag, delay = routing_lag(workload, container), shutdown_of(workload, container).delay
        if container.hook.kind != "none" or (delay >= lag.seconds and not required):
            continue
        if not required and not delay and (setting := _delays_itself(workload, container)):
            yield Doubt(f"{container.name} has no hook but has {setting}; whether that is enough is unknown")
            continue
        stops = (
            f"the server stops accepting after its own delay of {delay:g} s"
            if delay
            else "the stop signal comes at once"
        )
        fix = sleep_fix(workload, container, needed_sleep(workload, container))
        yield Problem(
            container.hook_place,
            f"With no preStop hook {stops}, while new requests still arrive for {lag}. "
            "A server that closes its listener refuses them.",
            fix.advice,
            "error" if required else "info" if workload.by_name_only or workload.is_store else None,
            container.name,
            fix.edits,
            fix.safe,
        )


def _delays_itself(workload: Workload, container: Container) -> str | None:
    proxy = workload.proxy
    if proxy and proxy.container is container and proxy.mesh == "Istio":
        return proxy.stays.name
    return delay.name if (delay := own_delay(container)) else None


def _why_unrouted(workload: Workload) -> Iterator[Doubt]:
    if not workload.containers:
        yield Doubt("its pod template is unknown: what workloadRef names was not read")
    elif workload.may_lack_its_service:
        yield Doubt(
            "no Service in the input selects it, so whether it gets requests is unknown; add its Service"
        )
