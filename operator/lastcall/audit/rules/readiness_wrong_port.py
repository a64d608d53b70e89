from collections.abc import Iterator

from lastcall.audit.problems import Doubt, Problem
from lastcall.audit.rule import rule
from lastcall.objects.containers.container import Container
from lastcall.objects.fields.paths import dig
from lastcall.objects.routing.ports import target_port
from lastcall.objects.workload import Workload


@rule("Routing", "warning")
def readiness_wrong_port(workload: Workload) -> Iterator[Problem | Doubt]:
    """The readiness probe checks the wrong port.

    A probe on a port where nothing listens keeps every new pod unready. A probe on a sidecar's port passes
    even when the server is down.

    Probe the port that the Service targets, or the application's own health port.

    A port name that the container does not declare is an error. A number is a warning if it is a sidecar's
    port, or the Service's `port` in place of its `targetPort`. Any other unknown number is `info`, since a
    server may listen on ports that it does not declare.
    """
    for container in workload.serving:
        port, path = container.probe("readinessProbe") or (None, ())
        if port is None or container.declared_port(port):
            continue
        place = container.place.at(*path)
        if isinstance(port, str):
            message = f"The container declares no port named {port}, so no new pod becomes ready."
            yield Problem(place, message, "Name one of this container's ports.", "error", container.name)
        elif fault := _judge(workload, container, port):
            message, sure = fault
            fix = "Probe the port on which this container serves, or declare this one."
            yield Problem(place, message, fix, None if sure else "info", container.name)


def _judge(workload: Workload, container: Container, port: int) -> tuple[str, bool] | None:
    ports = [each for route in workload.routes for each in route.ports]
    if other := next((each for each in workload.containers if each.declared_port(port)), None):
        message = (
            f"Port {port} is that of {other.name}, so the pod is ready whether or not this container is."
        )
        return (message, True) if other.role in ("helper", "cloud-sql") else None
    all_ports = (each for service in workload.services for each in service.spec.get("ports", ()))
    if port in map(target_port, all_ports) or any(each.mentions_port(port) for each in workload.containers):
        return None
    if outer := next((each for each in ports if each.get("port") == port), None):
        message = f"Port {port} is the Service's; the pod serves on {target_port(outer)}."
        return f"{message} Unless it listens on both, no new pod becomes ready.", True
    if port in (dig(container.probe(name), 0) for name in ("livenessProbe", "startupProbe")):
        return None
    return (
        f"Nothing else in the pod mentions port {port}. If nothing listens there, no new pod becomes ready.",
        False,
    )
