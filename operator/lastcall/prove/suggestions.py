"""The changes that may mend each cause of a drill, the likeliest first. Pure."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil

from lastcall.audit.dependencies import callers, tiers
from lastcall.audit.sleep_fix import MARGIN
from lastcall.audit.timing import needed_sleep, shutdown_of
from lastcall.model.base import KubeObject
from lastcall.model.drill import Cause, DrillResult
from lastcall.model.traffic import RequestSpec
from lastcall.objects.containers import Container
from lastcall.objects.fields import dig
from lastcall.objects.ports import target_port
from lastcall.objects.routing_lag import SERVICE_LAG, routing_lag
from lastcall.objects.workload import Workload
from lastcall.prove.changes import Change, container_named, whole_spec
from lastcall.servers import SERVERS, recognise

# An earlier cause can hide or bring about a later one, so it is mended first.
ORDER = (
    "hook-failed",
    "no-endpoints",
    "killed-at-deadline",
    "closed-while-routed",
    "routed-before-ready",
    "container-stopped-first",
    "errors-while-draining",
    "cut-in-flight",
    "closed-idle-connection",
)
IN_THE_SERVER = ("killed-at-deadline", "cut-in-flight", "closed-idle-connection")
# A probe that asks more rarely only makes each rollout slower.
PROBE_SECONDS = 2


def open_causes(result: DrillResult) -> list[Cause]:
    """The causes that kept the drill from passing, and that a change to the service can mend."""
    found = [cause for cause in result.causes if cause.cause in ORDER and cause.fails]
    return sorted(found, key=lambda cause: ORDER.index(cause.cause))


def suggestions(
    obj: KubeObject, workload: Workload, result: DrillResult, request: RequestSpec
) -> Iterator[Change]:
    """`obj` is the workload as it was drilled. A suggestion may turn out to change nothing."""
    for cause in open_causes(result):
        container = container_named(workload, cause.container or _serving(result))
        if cause.cause == "no-endpoints":
            if workload.entry.key.kind == "Deployment" and not workload.is_single_writer:
                summary = "Start each new pod before an old one stops"
                yield Change("strategy", None, None, cause.cause, summary)
        elif container and cause.cause == "routed-before-ready":
            yield from _probes(workload, container, whole_spec(obj, container), result, request)
        elif container:
            yield from _for_shutdown(workload, container, cause, result)


def _for_shutdown(
    workload: Workload, container: Container, cause: Cause, result: DrillResult
) -> Iterator[Change]:
    change, name = partial(Change, cause=cause.cause), container.name
    grace = ceil((cause.advice and cause.advice.grace_seconds) or 0)
    longer_grace = change("grace", None, grace, summary=f"Give the pod {grace} s to stop")
    if cause.cause == "hook-failed":
        overran = any(
            each.hook_overran for pod in result.pods for each in pod.containers if each.name == name
        )
        seconds = max(ceil(container.hook.seconds), needed_sleep(workload, container))
        summary = f"Replace the failing preStop hook of {name} with a sleep of {seconds} s"
        note = (
            None if container.hook.only_sleeps else "Anything else that the old hook did is no longer done."
        )
        yield longer_grace if overran else change("hook", name, seconds, summary=summary, note=note)
        return
    if cause.cause in IN_THE_SERVER:
        yield change(
            "exec",
            name,
            None,
            summary=f"Start the server of {name} with exec, so that it gets the stop signal",
        )
        yield from _server_remedy(container, cause, result)
    if cause.cause == "killed-at-deadline":
        yield longer_grace
    elif any(callers(tiers(workload), container)) or name != _serving(result):
        yield _outlast(workload, container, cause, result)
    elif cause.cause in ("closed-while-routed", "errors-while-draining"):
        advised = (cause.advice and cause.advice.sleep_seconds) or 0
        yield _sleep(workload, container, cause.cause, max(advised, needed_sleep(workload, container)))


def _server_remedy(container: Container, cause: Cause, result: DrillResult) -> Iterator[Change]:
    # Where the manifest does not name the server, its replies may have.
    if not (server := recognise(container) or SERVERS.get(server_of(result, container.name) or "")):
        return
    remedy, name = server.remedy_for(container), container.name
    if remedy.flags or remedy.variables:
        settings = " ".join(remedy.flags) or ", ".join(remedy.variables)
        yield Change("settings", name, None, cause.cause, f"Set {settings} for {server.name} in {name}")
    if remedy.stop_signal:
        summary = f"Stop {server.name} in {name} with {remedy.stop_signal}"
        note = (
            f"`STOPSIGNAL {remedy.stop_signal}` in the image does the same, with a plain sleep as the hook."
        )
        yield Change("signal", name, remedy.stop_signal, cause.cause, summary, note)


def _outlast(workload: Workload, container: Container, cause: Cause, result: DrillResult) -> Change:
    """Keep a container until the one that takes the requests has finished them."""
    serving = container_named(workload, _serving(result))
    accepts_for = max(serving.hook.seconds if serving else 0, routing_lag(workload).sleep)
    longest_reply = result.latency.max if result.latency else 0
    advised = (cause.advice and cause.advice.sleep_seconds) or 0
    return _sleep(
        workload, container, cause.cause, max(advised, accepts_for + max(MARGIN, longest_reply + 1))
    )


def _sleep(workload: Workload, container: Container, cause: str, seconds: float) -> Change:
    summary = f"Sleep {ceil(seconds)} s before {container.name} gets the stop signal"
    if len(tiers(workload)) > 1:
        summary += ", and longer in the containers that it depends on"
    lag = routing_lag(workload, container)
    note = f"The copy measured kube-proxy's lag only. The live routes need {lag}."
    return Change(
        "sleep", container.name, ceil(seconds), cause, summary, None if _is_measured(workload) else note
    )


def _is_measured(workload: Workload) -> bool:
    """Whether the copy's Service has the lag of the live routes."""
    return routing_lag(workload) == SERVICE_LAG


def sleep_for_live_routes(workload: Workload, passed: DrillResult) -> Change | None:
    """A longer sleep, where the copy passed but its pods stop before the live routes would let go."""
    container = container_named(workload, _serving(passed))
    if not container or _is_measured(workload):
        return None
    lag = routing_lag(workload, container)
    ends = [(pod.listener_closed or pod.exited or 0) - pod.deleted for pod in passed.pods if pod.deleted]
    if max(shutdown_of(workload, container).accepts_for, min(ends, default=0)) >= lag.seconds:
        return None
    return replace(
        _sleep(workload, container, "closed-while-routed", needed_sleep(workload, container)), required=True
    )


def _probes(
    workload: Workload, container: Container, spec: KubeObject, result: DrillResult, request: RequestSpec
) -> Iterator[Change]:
    """Readiness probes, the cheapest first: an open port, the container's other probes, the drilled path."""
    ports = (
        target_port(port)
        for route in workload.routes
        if container in route.containers
        for port in route.ports
    )
    port, current = next(ports, None), spec.get("readinessProbe") or {}
    handlers: list[KubeObject] = []
    if not current and any((pod.listener_opened or 0) > (pod.ready or 0) for pod in result.pods if pod.new):
        handlers.append({"tcpSocket": {"port": port}})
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
        yield Change("probe", container.name, probe, "routed-before-ready", summary)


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
