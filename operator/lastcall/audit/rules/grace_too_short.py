from collections.abc import Iterator
from math import ceil

from lastcall.audit.problems import Doubt, Edit, Problem
from lastcall.audit.rule import rule
from lastcall.audit.timing import LONGEST_MEANT_SLEEP, Shutdown, shutdown_of
from lastcall.model.audit import Severity
from lastcall.model.kubelet import DEFAULT_GRACE
from lastcall.objects.containers.container import Container
from lastcall.objects.workload import Workload
from lastcall.servers import drain_limit, likely_drain, recognise_worker

# A job can hold up a node's drain for the whole grace period, so a longer one is for a person to choose.
_LONGEST_SAFE_GRACE = 3600


@rule("Shutdown", "error")
def grace_too_short(workload: Workload) -> Iterator[Problem | Doubt]:
    """The grace period is shorter than the configured shutdown.

    The preStop hook, the server's own delay, its drain and the native sidecars' exit all come out of
    `terminationGracePeriodSeconds`. Whatever still runs then is killed. The drain, the time for open
    requests or running jobs, is the profile's `shutdown.drainSeconds` or the limit that is set for the server
    or worker, whichever is longer. A default limit counts only for Sidekiq, which loses its jobs if it is
    killed before it has put them back. Istio's `terminationDrainDuration` runs beside the application and
    must fit too.

    Raise the grace period to the sum. A pod that finishes early does not wait for it.

    It is a warning if only a sidecar is cut short, or if the excess comes from a default, a job's time
    limit, or a setting of the application's own such as `SHUTDOWN_TIMEOUT_MS`. A grace period of 0 is
    `info` for a worker with no hook.
    """
    for container in workload.containers:
        shutdown = shutdown_of(workload, container)
        likely = _likely_shutdown(container, shutdown)
        if likely.drain and likely.drain.value is None:
            yield Doubt(f"the value of {likely.drain.name} in {container.name} is unknown")
        if _overruns(workload, container, shutdown):
            yield _overrun(workload, container, likely if recognise_worker(container) else shutdown)
        elif likely is not shutdown and _overruns(workload, container, likely):
            yield _overrun(workload, container, likely)._replace(severity="warning")
        elif workload.grace == 0 and not workload.serving and container is workload.containers[0]:
            yield _problem(
                workload, container.name, "Running work needs time to finish", DEFAULT_GRACE, "info"
            )
    proxy = workload.proxy
    drains = proxy and proxy.mesh == "Istio" and not proxy.native and not proxy.stays.default
    if proxy and drains and (stays := proxy.stays.value or 0) > workload.grace:
        message = f"Istio's proxy is set to drain for {stays:g} s"
        yield _problem(workload, "istio-proxy", message, stays, "warning")


def _likely_shutdown(container: Container, shutdown: Shutdown) -> Shutdown:
    """With the drain that weaker evidence suggests, where that is longer."""
    likely = likely_drain(container) if container.is_main and not drain_limit(container) else None
    if not likely or (shutdown.drain and shutdown.drain_seconds >= (likely.value or 0)):
        return shutdown
    return shutdown._replace(drain=likely)


def _hand_back_seconds(container: Container, shutdown: Shutdown) -> int:
    worker = recognise_worker(container)
    return worker.hand_back_seconds if worker and shutdown.drain_seconds else 0


def _overruns(workload: Workload, container: Container, shutdown: Shutdown) -> bool:
    if _hand_back_seconds(container, shutdown):
        return shutdown.total >= workload.grace
    declares = container.hook.kind != "none" or bool(shutdown.delay) or container in workload.serving
    return shutdown.total > workload.grace or (declares and shutdown.accepts_for >= workload.grace)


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
    if hand_back := _hand_back_seconds(container, shutdown):
        message, needed = f"{message} before unfinished jobs are put back", needed + hand_back
    fits = (
        shutdown.hook < workload.grace
        and shutdown.hook + shutdown.drain_seconds <= workload.grace
        and not hand_back
    )
    beside = container not in workload.serving and (container.native or not container.is_main)
    severity: Severity | None = "warning" if fits or beside else None
    return _problem(
        workload,
        container.name,
        message if stages else "Open requests need time to finish",
        needed,
        severity,
        safe=shutdown.accepts_for <= LONGEST_MEANT_SLEEP
        and (container in workload.serving or not shutdown.drain_seconds or _can_wait(container, needed)),
    )


def _can_wait(container: Container, grace: float) -> bool:
    """A worker that does not get its signal would take new jobs for the whole of a longer grace period."""
    return grace <= _LONGEST_SAFE_GRACE and not (container.launch.scripts or container.launch.unread)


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
