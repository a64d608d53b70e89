import re
from collections.abc import Iterator
from math import ceil

from lastcall.audit.dependencies import Tier, callers, needed_for, proxy_needed_for, tiers
from lastcall.audit.problems import Doubt, Edit, Problem
from lastcall.audit.rule import rule
from lastcall.audit.sleep_fix import MARGIN, proxy_advice, sleep_fix
from lastcall.audit.timing import has_unknown_delay, needed_sleep, shutdown_of, when
from lastcall.model.audit import Severity
from lastcall.objects.containers.container import Container
from lastcall.objects.routing.mesh import Proxy
from lastcall.objects.workload import Workload
from lastcall.servers import drain_limit

_NATIVE_SINCE = {"Istio": "1.27", "Linkerd": "2.20"}
# Names of containers that work beside a server and take no requests from it.
_BACKGROUND = re.compile(
    r"(^|-)(logs?|logger|logging|logrotate|tail\w*|sync|backup|cron|worker|watcher|metrics)(-|$)"
)
_CLOUD_SQL_V1 = re.compile(r"gce-proxy|cloud_sql_proxy|-instances=|cloud-?sql-proxy:1\.")


@rule("Shutdown", "warning")
def sidecar_exits_first(workload: Workload) -> Iterator[Problem | Doubt]:
    """One container of the pod stops while another still needs it.

    A hook delays only its own container. A reverse proxy such as nginx still passes requests to the
    application during its own preStop sleep. An application needs its database proxy, cache or mesh proxy
    until it has drained. By default the Cloud SQL proxy exits at once, Linkerd's proxy refuses new requests
    at once, Istio's exits after 5 s and Consul's after 30 s.

    Make the sidecar a native one (an init container with `restartPolicy: Always`), which is stopped
    last, or give it a sleep that outlasts the others.

    It is `info` if nothing shows that the sidecar takes requests. Manifests do not show whether a mesh
    injects its proxy as a native sidecar, so `lastcall fix` adds no sleep longer than the proxy is sure to
    stay. If your mesh does, set `shutdown.nativeSidecars` in the profile, or audit the cluster.
    """
    if len(workload.containers) == 1 and not workload.proxy:
        return
    order = tiers(workload)
    mains = [each for each in order if each.is_main]
    if mains and workload.proxy and not workload.proxy.native:
        yield from _mesh(workload, workload.proxy, mains)
    for callee in order:
        # prestop-missing reports a server with no delay at all.
        delayed = callee.hook.kind != "none" or shutdown_of(workload, callee).delay
        if delayed or callee not in workload.stopped_first:
            yield from _container(workload, order, callee)


def _mesh(workload: Workload, proxy: Proxy, mains: list[Container]) -> Iterator[Problem | Doubt]:
    stays = proxy.stays
    if stays.value is None:
        return
    needed = max(proxy_needed_for(proxy, shutdown_of(workload, each)) for each in mains)
    open_ended = next((each for each in mains if not each.hook.exact), None)
    if stays.value < needed:
        busy = f"the application needs {needed:g} s"
    elif open_ended and stays.value <= MARGIN:
        busy, needed = f"the preStop hook of {open_ended.name} may still run", workload.grace
    else:
        if open_ended and stays.value < workload.grace:
            yield Doubt(f"whether {proxy.mesh}'s proxy outlasts the hook of {open_ended.name} is unknown")
        return
    stops = when(stays.value)
    if stays.default and not proxy.container:
        stops += " by default"
    if proxy.native is None:
        stops += (
            f", unless it is a native sidecar (the default from {proxy.mesh} {_NATIVE_SINCE[proxy.mesh]})"
        )
    annotations = proxy.annotations(ceil(needed))
    in_template = proxy.container and workload.owns(proxy.container)
    editable = annotations.keys().isdisjoint(workload.pod_annotations) and not in_template
    advice = proxy_advice(proxy, needed)
    yield Problem(
        stays.place,
        f"{proxy.mesh}'s proxy stops passing requests {stops}, while {busy}.",
        advice[0].upper() + advice[1:],
        container="consul-dataplane" if proxy.mesh == "Consul" else f"{proxy.mesh.lower()}-proxy",
        edits=tuple(
            Edit((*stays.place.path[:-1], name), value) for name, value in annotations.items() if editable
        ),
    )


def _container(
    workload: Workload, order: dict[Container, Tier], callee: Container
) -> Iterator[Problem | Doubt]:
    needs = {
        each: needed_for(each, shutdown_of(workload, each)) for each in callers(order, callee) if each.is_main
    }
    called = _is_called(order, callee)
    if not needs or (not called and _BACKGROUND.search(callee.name)):
        return
    caller = max(needs, key=lambda each: (needs[each], not each.hook.exact))
    needed, stays = needs[caller], shutdown_of(workload, callee).accepts_for
    open_ended = next((each for each in needs if not each.hook.exact), None)
    planned = needed
    if stays < needed:
        busy = f"{caller.name} {'serves' if caller.role == 'front' else 'may need it'} for {needed:g} s"
    elif open_ended and not stays:
        busy = f"the preStop hook of {open_ended.name} still runs"
    elif callee.role == "cloud-sql" and workload.serving and not stays:
        busy = f"{caller.name} finishes its open requests"
        # It must outlast the sleep that prestop-missing advises.
        planned = needed_sleep(workload, caller)
    else:
        if open_ended and called and stays < workload.grace:
            yield Doubt(f"whether {callee.name} outlasts the preStop hook of {open_ended.name} is unknown")
        return
    if has_unknown_delay(callee):
        yield Doubt(f"how long {callee.name} stays after the pod's deletion is unknown")
        return
    fix = sleep_fix(workload, callee, planned + MARGIN)
    advice = fix.advice
    if open_ended:
        advice += f" Sleep longer if the hook of {open_ended.name} can take longer."
    place, message = callee.hook_place, f"{callee.name} is stopped {when(stays)}, while {busy}. "
    if callee.role == "cloud-sql":
        # With a limit it waits for open connections, which is enough for an application that pools them.
        limit = drain_limit(callee)
        called = not (limit and (limit.value is None or stays + limit.value >= needed))
        stops = "exits" if called else "begins to shut down"
        place, message = callee.place, f"The Cloud SQL proxy {stops} {when(stays)}, while {busy}."
        message += "" if called else " It waits only for the connections that are open."
        advice += _cloud_sql_advice(callee)
    elif not called:
        message += "Any request that depends on it then fails."
    elif caller.role == "front":
        message += f"Requests that {caller.name} passes to it end as 502."
    else:
        message += "Calls to it then fail."
    severity: Severity | None = None if called else "info"
    yield Problem(place, message, advice, severity, callee.name, fix.edits, fix.safe and not open_ended)


def _cloud_sql_advice(proxy: Container) -> str:
    native = " Or move it to initContainers with `restartPolicy: Always`"
    # Version 1 refuses to start with a flag of version 2.
    if _CLOUD_SQL_V1.search(" ".join((proxy.image, *(word for word, _ in proxy.argv)))):
        return f"{native}. The flag -term_timeout is not enough: it waits only while a connection is open."
    return f"{native}, or set --min-sigterm-delay."


def _is_called(order: dict[Container, Tier], callee: Container) -> bool:
    """Whether the pod shows that other containers send it requests."""
    if order[callee] is not Tier.BACKEND or callee.takes_requests:
        return True
    # A reverse proxy with only one application beside it, such as php-fpm on a socket.
    apps = [each for each in order if each.role == "app" and not _BACKGROUND.search(each.name)]
    return Tier.REVERSE_PROXY in order.values() and apps == [callee]
