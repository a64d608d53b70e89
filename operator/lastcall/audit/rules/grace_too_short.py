from collections.abc import Iterator
from math import ceil

from lastcall.audit.problems import Doubt, Edit, Problem
from lastcall.audit.rule import rule
from lastcall.audit.timing import LONGEST_MEANT_SLEEP, Shutdown, shutdown_of
from lastcall.model.audit import Severity
from lastcall.objects.containers import Container
from lastcall.objects.workload import DEFAULT_GRACE, Workload


@rule("Shutdown", "error")
def grace_too_short(workload: Workload) -> Iterator[Problem | Doubt]:
    """The grace period is shorter than the configured shutdown.

    The preStop hook, the server's own delay, its drain and the native sidecars' exit all come out of
    `terminationGracePeriodSeconds`. Whatever still runs then is killed. The drain, the time for open
    requests, is the profile's `shutdown.drainSeconds`, or a limit that is set for gunicorn, uvicorn, Spring
    Boot or .NET, whichever is longer. A server's default limit is not counted. Istio's
    `terminationDrainDuration` runs beside the application and must fit too.

    Raise the grace period to the sum. A pod that finishes early does not wait for it.

    It is a warning if only a sidecar is cut short, or if the excess comes from a setting such as
    `SHUTDOWN_DELAY_SECONDS`. A grace period of 0 is `info` for a worker with no hook.
    """
    for container in workload.containers:
        shutdown = shutdown_of(workload, container)
        if shutdown.drain and shutdown.drain.value is None:
            yield Doubt(f"the value of {shutdown.drain.name} in {container.name} is unknown")
        declares = container.hook.kind != "none" or shutdown.delay or container in workload.serving
        if shutdown.total > workload.grace or (declares and shutdown.accepts_for >= workload.grace):
            yield _overrun(workload, container, shutdown)
        elif workload.grace == 0 and not workload.serving and container is workload.containers[0]:
            yield _problem(
                workload, container.name, "Running work needs time to finish", DEFAULT_GRACE, "info"
            )
    proxy = workload.proxy
    drains = proxy and proxy.mesh == "Istio" and not proxy.native and not proxy.stays.default
    if proxy and drains and (stays := proxy.stays.value or 0) > workload.grace:
        message = f"Istio's proxy is set to drain for {stays:g} s"
        yield _problem(workload, "istio-proxy", message, stays, "warning")


def _overrun(workload: Workload, container: Container, shutdown: Shutdown) -> Problem:
    stages = [f"preStop {shutdown.hook:g} s"] if shutdown.hook else []
    if shutdown.delay:
        stages.append(f"the server's own delay {shutdown.delay:g} s")
    if shutdown.drain and shutdown.drain.value:
        stages.append(f"drain {shutdown.drain.value:g} s ({shutdown.drain.name})")
    stages += (f"sidecar {sidecar.name} {sidecar.value or 0:g} s" for sidecar in shutdown.sidecars)
    message = f"Shutdown takes {' + '.join(stages)}" + (f" = {shutdown.total:g} s" if len(stages) > 1 else "")
    if not shutdown.drain_seconds:
        message += " before the server can begin to drain"
    # Where no drain is declared, the server gets the time that it would have had without a hook.
    needed = shutdown.total + (0 if shutdown.drain_seconds else DEFAULT_GRACE)
    fits = shutdown.hook < workload.grace and shutdown.hook + shutdown.drain_seconds <= workload.grace
    beside = container not in workload.serving and (container.native or not container.is_main)
    severity: Severity | None = "warning" if fits or beside else None
    return _problem(
        workload,
        container.name,
        message if stages else "Open requests need time to finish",
        needed,
        severity,
        safe=shutdown.accepts_for <= LONGEST_MEANT_SLEEP,
    )


def _problem(
    workload: Workload,
    container: str,
    needs: str,
    needed: float,
    severity: Severity | None,
    safe: bool = True,
) -> Problem:
    changed = workload.grace != workload.declared_grace
    basis = f" in the running pod ({workload.declared_grace} s in the template)" if changed else ""
    raises = needed > workload.declared_grace
    return Problem(
        workload.grace_place,
        f"{needs}, but the grace period is {workload.grace} s{basis}. What still runs then is killed.",
        f"Set terminationGracePeriodSeconds to {ceil(needed)} or more."
        if raises
        else "Roll out the template, or find the admission webhook that shortens the grace period.",
        severity,
        container,
        (Edit(workload.grace_place.path, ceil(needed)),) if raises else (),
        safe,
    )
