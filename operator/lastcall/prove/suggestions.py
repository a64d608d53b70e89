"""The changes that may mend a workload: those that the audit predicts, and those that a fault suggests."""

from collections.abc import Iterator
from math import ceil

from lastcall.audit.dependencies import callers, tiers
from lastcall.audit.exec_fix import exec_edits
from lastcall.audit.guard import Found
from lastcall.audit.sleep_fix import MARGIN, sleep_fix
from lastcall.audit.timing import needed_sleep, shutdown_of, workers
from lastcall.drill.causes.job_faults import time_for_jobs
from lastcall.model.base import KubeObject
from lastcall.model.checks import CauseName
from lastcall.model.drill import Cause, DrillResult
from lastcall.model.traffic import RequestSpec
from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import dig
from lastcall.objects.routing.ports import target_port
from lastcall.objects.routing_lag import SERVICE_LAG, routing_lag
from lastcall.objects.workload import Workload
from lastcall.prove.changes import Change, container_named, whole_spec
from lastcall.servers import SERVERS, Server, recognise, recognise_worker

_CUTS_JOBS = (CauseName.JOB_LOST, CauseName.JOB_REPEATED)
IN_THE_SERVER = (
    CauseName.KILLED_AT_DEADLINE,
    CauseName.CUT_IN_FLIGHT,
    CauseName.CLOSED_IDLE_CONNECTION,
    *_CUTS_JOBS,
)
"""Causes that lie in how the server is started or stopped."""
OUTSIDE_THE_MANIFEST = ("signal-not-forwarded", "drain-disabled")
"""Rules that can name the Dockerfile, script or configuration file behind those causes."""
_STOPS_TOO_SOON = (CauseName.CLOSED_WHILE_ROUTED, CauseName.ERRORS_WHILE_DRAINING)
# A probe that asks more rarely only makes each rollout slower.
PROBE_SECONDS = 2


class Suggester:
    """For one form of a workload. A suggestion may turn out to change nothing."""

    def __init__(self, obj: KubeObject, workload: Workload, found: list[Found], request: RequestSpec) -> None:
        self._obj, self._workload, self._request = obj, workload, request
        self._found = [each for each in found if each.severity != "info"]

    def predicted(self) -> Iterator[Change]:
        """From the audit's findings and the servers' recipes, before any drill."""
        workload = self._workload
        for rule, problem, _ in self._found:
            container = container_named(workload, problem.container)
            match rule:
                case "rollout-outage":
                    yield from self._strategy()
                case "grace-too-short" if problem.edits:
                    yield _grace(problem.edits[0].value, CauseName.KILLED_AT_DEADLINE)
                case "signal-not-forwarded" if container:
                    yield _exec(container, CauseName.KILLED_AT_DEADLINE)
                case "prestop-missing" | "prestop-too-short" if container:
                    yield self._sleep(
                        container, CauseName.CLOSED_WHILE_ROUTED, needed_sleep(workload, container)
                    )
                case "prestop-needs-binary" if container:
                    yield self._new_hook(container)
                case "readiness-missing" if container:
                    yield from list(self._probes(container, opens_late=True))[:1]
        for container in filter(workload.owns, dict.fromkeys([*workload.serving, *workers(workload)])):
            if (server := recognise(container)) and not self._is_deaf(container):
                cause = CauseName.JOB_LOST if server.runs_jobs else CauseName.CUT_IN_FLIGHT
                yield from _recipe(container, server, cause)

    def for_fault(self, cause: Cause, result: DrillResult) -> Iterator[Change]:
        """Of alternatives, the likeliest comes first. `result` is a round that showed the cause."""
        container = container_named(self._workload, cause.container or _serving(result))
        if cause.cause == CauseName.NO_ENDPOINTS:
            yield from self._strategy()
        elif container and cause.cause == CauseName.ROUTED_BEFORE_READY:
            late = any((pod.listener_opened or 0) > (pod.ready or 0) for pod in result.pods if pod.new)
            yield from self._probes(container, opens_late=late)
        elif container:
            yield from self._for_shutdown(container, cause, result)

    def for_live_routes(self, passed: DrillResult) -> Change | None:
        """A longer sleep, where a copy passed but its pods stop before the live routes would let go."""
        workload = self._workload
        container = container_named(workload, _serving(passed))
        if not container or not workload.routes or routing_lag(workload) == SERVICE_LAG:
            return None
        ends = [(pod.listener_closed or pod.exited or 0) - pod.deleted for pod in passed.pods if pod.deleted]
        accepts_for = max(shutdown_of(workload, container).accepts_for, min(ends, default=0))
        if accepts_for >= routing_lag(workload, container).seconds:
            return None
        return self._sleep(container, CauseName.CLOSED_WHILE_ROUTED, needed_sleep(workload, container))

    def _for_shutdown(self, container: Container, cause: Cause, result: DrillResult) -> Iterator[Change]:
        workload, name = self._workload, container.name
        longer_grace = _grace(ceil((cause.advice and cause.advice.grace_seconds) or 0), cause.cause)
        advised = (cause.advice and cause.advice.sleep_seconds) or 0
        if cause.cause == CauseName.HOOK_FAILED:
            stops = (each for pod in result.pods for each in pod.containers if each.name == name)
            yield longer_grace if any(each.hook_overran for each in stops) else self._new_hook(container)
            return
        if cause.cause in IN_THE_SERVER:
            if self._is_deaf(container):
                return
            yield _exec(container, cause.cause)
            # Where the manifest does not name the server, its replies may have.
            if server := recognise(container) or SERVERS.get(server_of(result, name) or ""):
                yield from _recipe(container, server, cause.cause)
        if cause.cause == CauseName.KILLED_AT_DEADLINE:
            yield longer_grace
        elif cause.cause in _CUTS_JOBS:
            # No sleep: the worker would take new jobs during it.
            yield from _longer_timeout(container, cause.cause, result)
        elif cause.cause not in (*IN_THE_SERVER, *_STOPS_TOO_SOON, CauseName.CONTAINER_STOPPED_FIRST):
            return
        elif any(callers(tiers(workload), container)) or name != _serving(result):
            yield self._sleep(container, cause.cause, max(advised, self._last_reply(result)))
        elif cause.cause in _STOPS_TOO_SOON:
            yield self._sleep(container, cause.cause, max(advised, needed_sleep(workload, container)))

    def _is_deaf(self, container: Container) -> bool:
        """Whether something that the manifest does not hold keeps the stop signal from the server."""
        return not exec_edits(container) and any(
            (rule, problem.container) == ("signal-not-forwarded", container.name)
            for rule, problem, _ in self._found
        )

    def _last_reply(self, result: DrillResult) -> float:
        """How long after its deletion the container that takes the requests has finished them."""
        serving = container_named(self._workload, _serving(result))
        accepts_for = max(serving.hook.seconds if serving else 0, routing_lag(self._workload).sleep)
        return accepts_for + max(MARGIN, (result.latency.max if result.latency else 0) + 1)

    def _strategy(self) -> Iterator[Change]:
        workload = self._workload
        if workload.entry.key.kind == "Deployment" and not workload.is_single_writer:
            # Recreate is never a default, so someone may have had a reason.
            chosen = workload.outage and workload.outage.waits
            note = "First check that an old and a new pod may run at the same time." if chosen else None
            summary = "Start each new pod before an old one stops"
            yield Change("strategy", None, None, CauseName.NO_ENDPOINTS, summary, note)

    def _new_hook(self, container: Container) -> Change:
        seconds = max(ceil(container.hook.seconds), needed_sleep(self._workload, container))
        summary = f"Replace the failing preStop hook of {container.name} with a sleep of {seconds} s"
        note = None if container.hook.only_sleeps else "What else the old hook did is no longer done."
        return Change("hook", container.name, seconds, CauseName.HOOK_FAILED, summary, note)

    def _sleep(self, container: Container, cause: str, seconds: float) -> Change:
        workload, note = self._workload, None
        summary = f"Sleep {ceil(seconds)} s before {container.name} gets the stop signal"
        if len(tiers(workload)) > 1 and len(sleep_fix(workload, container, seconds).sleeps) > 1:
            summary += ", and at least as long in the containers that it may need"
        if routing_lag(workload) != SERVICE_LAG:
            lag = routing_lag(workload, container)
            note = f"The copy measured kube-proxy's lag only. The live routes need {lag}."
        return Change("sleep", container.name, ceil(seconds), cause, summary, note)

    def _probes(self, container: Container, *, opens_late: bool) -> Iterator[Change]:
        """The cheapest first: an open port, the container's other probes, the drilled path."""
        spec, request = whole_spec(self._obj, container), self._request
        routes = (route for route in self._workload.routes if container in route.containers)
        port = next((target_port(port) for route in routes for port in route.ports), None)
        current = spec.get("readinessProbe") or {}
        handlers: list[KubeObject] = [{"tcpSocket": {"port": port}}] if opens_late and not current else []
        for other in ("startupProbe", "livenessProbe"):
            handlers += [{kind: h} for kind in ("httpGet", "grpc") if (h := dig(spec, other, kind))]
        if request.method == "GET" and not request.headers and request.protocol in (None, "http"):
            handlers.append({"httpGet": {"path": request.path, "port": port}})
        timing = {key: value for key, value in current.items() if not isinstance(value, dict)}
        for handler in handlers if port else ():
            kind = next(iter(handler))
            if _may_hold_a_secret(handler[kind]):
                continue
            what = f"GET {handler[kind].get('path', '/')}" if kind == "httpGet" else kind
            summary = f"Send {container.name} no requests until a readiness probe ({what}) succeeds"
            probe = handler | (timing or {"periodSeconds": PROBE_SECONDS})
            yield Change("probe", container.name, probe, CauseName.ROUTED_BEFORE_READY, summary)


def _grace(seconds: int, cause: str) -> Change:
    return Change("grace", None, seconds, cause, f"Give the pod {seconds} s to stop")


def _longer_timeout(container: Container, cause: str, result: DrillResult) -> Iterator[Change]:
    """For a worker that stopped waiting for its jobs at a limit of its own."""
    server = recognise_worker(container)
    if server and result.jobs and (limit := server.drain_limit(container)) and limit.value is not None:
        seconds = time_for_jobs(limit.value, result.jobs.longest_seconds)
        summary = f"Let {server.name} in {container.name} wait {seconds} s for its running jobs"
        yield Change("timeout", container.name, seconds, cause, summary)


def _exec(container: Container, cause: str) -> Change:
    summary = f"Start the program of {container.name} with exec, so that it gets the stop signal"
    return Change("exec", container.name, None, cause, summary)


def _recipe(container: Container, server: Server, cause: str) -> Iterator[Change]:
    remedy, name = server.remedy_for(container), container.name
    if remedy.flags or remedy.variables:
        settings = " ".join(remedy.flags) or ", ".join(remedy.variables)
        yield Change("settings", name, None, cause, f"Set {settings} for {server.name} in {name}")
    if (signal := remedy.stop_signal) and not (
        container.stop_signal and container.stop_signal.text == signal
    ):
        note = f"`STOPSIGNAL {signal}` in the image does the same, with a plain sleep as the hook."
        yield Change("signal", name, signal, cause, f"Stop {server.name} in {name} with {signal}", note)


def _may_hold_a_secret(handler: KubeObject) -> bool:
    """A probe's query and headers would go into the patch, and so into every report."""
    headers = {each["name"].lower() for each in handler.get("httpHeaders") or ()}
    return "?" in handler.get("path", "") or bool(headers - {"host"})


def server_of(result: DrillResult, container: str | None) -> str | None:
    """The server that the drill recognised in this container, or in the serving one."""
    name = container or _serving(result)
    found = (each.server for pod in result.pods for each in pod.containers if each.name == name)
    return next(filter(None, found), None)


def _serving(result: DrillResult) -> str | None:
    return next((each.name for pod in result.pods for each in pod.containers if each.serves), None)
