from collections.abc import Iterator
from math import ceil

from lastcall.audit.problems import Doubt, Edit, Problem
from lastcall.audit.rule import rule
from lastcall.audit.servers import drain_limit, own_delay
from lastcall.audit.timing import has_native_sleep, routing_lag, shutdown_of, sleep_edits, when
from lastcall.objects.containers import Container
from lastcall.objects.mesh import Proxy
from lastcall.objects.places import value_or_zero
from lastcall.objects.workload import Workload

_NATIVE_SINCE = {"Istio": "1.27", "Linkerd": "2.20"}


@rule("Shutdown", "warning", fields=("lifecycle",))
def sidecar_exits_first(workload: Workload) -> Iterator[Problem | Doubt]:
    """One container of the pod stops while another still needs it.

    A hook delays only its own container. While the application sleeps and drains, Istio's proxy exits
    after 5 s, Linkerd's refuses new requests at once, and the Cloud SQL proxy exits at once. With a
    reverse proxy such as nginx before an application, both must outlast the routing lag.

    Make the sidecar a native one (an init container with `restartPolicy: Always`), which is stopped
    last, or give it a delay as long as the application's shutdown.

    Files show neither how a mesh injects its proxy nor its mesh-wide settings, so `lastcall fix` leaves
    the proxy alone. Set `shutdown.nativeSidecars` in the profile, or audit the cluster, whose pods do.
    """
    if not workload.serving:
        return
    apps = [each for each in workload.stopped_first if each.is_main]
    needed = max((shutdown_of(workload, app).total for app in apps), default=0)
    if apps and workload.proxy and not workload.proxy.native:
        # Linkerd's proxy finishes open requests, so it need only outlast the hook.
        hook = max(app.hook.seconds for app in apps)
        yield from _mesh(workload, workload.proxy, needed if workload.proxy.mesh == "Istio" else hook)
    for container in workload.containers:
        if container.role == "cloud-sql" and apps and not container.native:
            yield from _cloud_sql(container, needed)
        elif container.role == "front" and container in apps:
            yield from _front(workload, container)


def _mesh(workload: Workload, proxy: Proxy, needed: float) -> Iterator[Problem]:
    stays = proxy.stays
    if stays.value is None or stays.value >= needed:
        return
    seconds = ceil(needed)
    stops = when(stays.value)
    if stays.default and not proxy.container:
        stops += " by default"
    if proxy.native is None:
        since = f"{proxy.mesh} {_NATIVE_SINCE[proxy.mesh]}"
        stops += f", unless it is a native sidecar (the default from {since})"
    value = f"{stays.name}: {seconds}s" if proxy.mesh == "Istio" else str(seconds)
    annotation = stays.place.path[-1]
    in_template = proxy.container and workload.owns(proxy.container)
    editable = annotation not in workload.pod_annotations and not in_template
    yield Problem(
        stays.place,
        f"{proxy.mesh}'s proxy stops passing requests {stops}, while the application needs {needed:g} s.",
        f"Run the proxy as a native sidecar, or set `{value}` in the pod annotation {annotation}.",
        container=f"{proxy.mesh.lower()}-proxy",
        edits=(Edit(stays.place.path, value),) if editable else (),
    )


def _cloud_sql(proxy: Container, needed: float) -> Iterator[Problem | Doubt]:
    delay, limit = own_delay(proxy), drain_limit(proxy)
    if proxy.hook.length is None or (delay and delay.value is None):
        yield Doubt(f"how long {proxy.name} stays after the pod's deletion is unknown")
        return
    stays = proxy.hook.length + value_or_zero(delay)
    if stays and stays >= needed:
        return
    busy = f"needs {needed:g} s" if needed else "finishes its open requests"
    # With a limit it waits for open connections, which is enough for an application that pools them.
    waits = limit and (limit.value is None or stays + limit.value >= needed)
    stops = "refuses new connections" if waits else "exits"
    yield Problem(
        proxy.place,
        f"The Cloud SQL proxy {stops} {when(stays)}, while the application {busy}.",
        "Move it to initContainers with `restartPolicy: Always`, or set --min-sigterm-delay.",
        "info" if waits else None,
        proxy.name,
    )


def _front(workload: Workload, front: Container) -> Iterator[Problem | Doubt]:
    lag = routing_lag(workload, front)
    for app in workload.containers:
        behind = app.role == "app" and not app.native and workload.owns(app) and app not in workload.serving
        stops, goes_on = app.hook.delay, front.hook.delay
        if not behind or stops is None or goes_on is None or own_delay(app):
            continue
        if stops >= min(goes_on, lag.seconds):
            continue
        if not app.takes_requests:
            yield Doubt(f"{app.name} stops before {front.name}; whether it gets requests from it is unknown")
            continue
        yield Problem(
            app.hook_place,
            f"{app.name} is stopped {when(stops)}, while {front.name} serves for {goes_on:g} s. "
            f"Requests that {front.name} passes to it end as 502.",
            f"Give {app.name} a preStop sleep of {ceil(goes_on)} s too.",
            container=app.name,
            edits=sleep_edits(workload, app, ceil(goes_on)),
            safe=has_native_sleep(workload),
        )
