"""Plan which ways in get load, and name those that do not."""

from dataclasses import replace

from lastcall.drill.stage import Plan
from lastcall.kube.client import Kube
from lastcall.kube.resources import SERVICES
from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions, RunnerSettings
from lastcall.model.traffic import RequestSpec, Route
from lastcall.objects.fields.paths import dig
from lastcall.objects.pods import mesh_of, serving_container
from lastcall.stages.cluster.routes.fronts import with_fronts
from lastcall.stages.cluster.routes.services import (
    ServicePort,
    choose_port,
    ports_in_front,
    ports_of_caller,
)
from lastcall.stages.cluster.runners.job import HEADERS_DIR
from lastcall.stages.cluster.runners.own_pods import refuse_others_traffic


async def plan_routes(
    kube: Kube,
    plan: Plan,
    workload: KubeObject,
    ready: list[KubeObject],
    options: ClusterOptions,
    runner: RunnerSettings,
) -> tuple[Plan, ServicePort | None]:
    """The plan with its routes, and the Service port that leads to the `ready` pods."""
    services = await kube.items(SERVICES, plan.target.namespace)
    refuse_others_traffic(services, runner, gets_ready=False)
    ports = ports_in_front(services, ready)
    if runner.headers_secret:
        plan = replace(plan, request=replace(plan.request, headers_dir=HEADERS_DIR))
    if not options.load or _is_worker(ports, plan, options):
        port = _only_port([each for each in ports if each.takes_requests], options)
        return await with_fronts(kube, _without_load(plan, ports), ports, None, "no load was sent"), port
    if caller := _caller(services, ports, options):
        plan = _with_caller(plan, choose_port(ports_of_caller(caller), options), options)
        unless = f"unless service/{options.service} calls through it"
        return await with_fronts(kube, plan, ports, None, unless), _only_port(ports, ClusterOptions())
    if options.url:
        port = _only_port(ports, options)
        plan = await with_fronts(
            kube, _with_url(plan, options.url), ports, None, "unless --url leads through it"
        )
    else:
        port = choose_port(ports, options)
        plan = await with_fronts(kube, _with_service(plan, port, ready[0], options), ports, port)
    plan = _without_routes(plan, options.skip_routes)
    # Istio rewrites the probes of a live pod.
    declared = workload["spec"].get("template") or {}
    pod = ready[0] | {"spec": declared["spec"]} if dig(declared, "spec", "containers") else ready[0]
    return replace(plan, on_readiness_route=_is_readiness_route(pod, port, plan.request.path)), port


def _is_worker(ports: list[ServicePort], plan: Plan, options: ClusterOptions) -> bool:
    """No Service sends it requests, and the options do not ask for any."""
    asks_for_load = options.url or options.service or options.port or plan.request != RequestSpec()
    return not asks_for_load and not any(port.takes_requests for port in ports)


def _caller(
    services: list[KubeObject], ports: list[ServicePort], options: ClusterOptions
) -> KubeObject | None:
    if (
        options.url
        or not options.service_may_be_caller
        or any(port.name == options.service for port in ports)
    ):
        return None
    return next((service for service in services if service["metadata"]["name"] == options.service), None)


def _without_load(plan: Plan, ports: list[ServicePort]) -> Plan:
    if any(port.takes_requests for port in ports):
        return plan.with_note(
            "No load was sent, so dropped requests cannot be seen: only how the pods stopped."
        )
    return replace(plan, worker=True, least_delay=0).with_note(
        "No load was sent: no Service sends requests to its pods."
    )


def _with_caller(plan: Plan, port: ServicePort, options: ClusterOptions) -> Plan:
    plan = _with_protocol(plan, port).with_route(port.route(options.https, options.server_name), proxied=True)
    return replace(plan, through_caller=True).with_note(
        f"The load went to {port.route_name}, which is assumed to call this workload for each request. If it "
        "retries or caches, it hides drops. The pods' listeners were not watched."
    )


def _with_protocol(plan: Plan, port: ServicePort) -> Plan:
    return replace(plan, request=replace(plan.request, protocol=plan.request.protocol or port.protocol))


def _without_routes(plan: Plan, names: list[str]) -> Plan:
    """Leave out the routes that `--skip-route` names, and the notes on them."""
    known = [route.name for route in plan.routes] + [each.partition(":")[0] for each in plan.untested_routes]
    for name in names:
        if "/" in name and name not in known:
            loaded = ", ".join(route.name for route in plan.routes)
            raise InputError(f"--skip-route: there is no route {name}; the load would go through {loaded}")
    skipped = [route.name for route in plan.routes if {route.name, route.name.partition("/")[0]} & set(names)]
    if not (kept := tuple(route for route in plan.routes if route.name not in skipped)):
        raise InputError("--skip-route leaves no route: to drill without requests, pass --no-load")
    notes = tuple(note for note in plan.notes if not set(skipped) & set(note.split()))
    plan = replace(
        plan, routes=kept, notes=notes, probes_drain=plan.probes_drain and kept[0] == plan.routes[0]
    )
    return plan.with_untested(*(f"{name}: it was left out with --skip-route" for name in skipped))


def _only_port(ports: list[ServicePort], options: ClusterOptions) -> ServicePort | None:
    """Where the load does not go through it, a Service only adds detail to the timelines."""
    try:
        return choose_port(ports, options)
    except InputError:
        if options.service or options.port:
            raise
        return None


def _is_readiness_route(pod: KubeObject, port: ServicePort | None, path: str) -> bool:
    container, number = serving_container(pod, port.target if port else None)
    if not (probe := dig(container.spec, "readinessProbe", "httpGet")):
        return False
    return number in (None, serving_container(pod, probe["port"])[1]) and probe.get("path", "/") == path


def _with_service(plan: Plan, chosen: ServicePort, pod: KubeObject, options: ClusterOptions) -> Plan:
    route, mesh = chosen.route(options.https, options.server_name), mesh_of(pod)
    plan = _with_protocol(plan, chosen).with_route(route, proxied=bool(mesh))
    if mesh:
        plan = plan.with_note(
            f"{mesh}'s proxies are in the path: their retries may hide drops, and they hide listeners."
        )
    else:
        plan = replace(plan, pod_origin=route.origin, probes_drain=True)
    if chosen.headless:
        plan = plan.with_note(
            f"{route.name} is headless: the load followed its endpoints at once, where clients that cache "
            "DNS answers take longer."
        )
    if chosen.service["spec"].get("sessionAffinity") == "ClientIP" or chosen.node_local:
        plan = plan.with_note(f"{route.name} sends each runner's connections to only some of the pods.")
    return replace(plan, node_local=chosen.node_local)


def _with_url(plan: Plan, origin: str) -> Plan:
    return plan.with_route(Route(name="url", origin=origin), proxied=True).with_note(
        f"The load went from this machine to {origin}, which is assumed to lead to this workload. A proxy on "
        "the way may retry and so hide drops. The pods' listeners were not watched."
    )
