"""Which ports of a Service carry requests, and which container listens on each."""

import re
from collections.abc import Iterator

from lastcall.model.base import KubeObject
from lastcall.objects.containers.container import NOT_REQUESTS, PROBES, Container, long_running
from lastcall.objects.fields.paths import dig

_METRICS_SERVICE = re.compile(r"-(metrics|exporter)(-service|-svc)?$")


def target_port(port: KubeObject) -> int | str:
    target: int | str = port.get("targetPort") or port.get("port", 0)
    return target


def request_ports(
    service: KubeObject, containers: list[Container], *, fronted: bool = False
) -> Iterator[tuple[KubeObject, Container | None]]:
    """Each port that is more than scraped, probed or profiled, with its listener if that is known.

    `fronted` says that an Ingress or the like leads to the Service.
    """
    if _METRICS_SERVICE.search(service["metadata"]["name"]) and not fronted:
        return
    for port in service["spec"].get("ports", ()):
        target = target_port(port)
        container = listener(target, containers)
        declared = container.declared_port(target) if container else None
        # A name that no container declares gets no endpoint.
        if isinstance(target, str) and not declared:
            continue
        if NOT_REQUESTS.search(port.get("name") or dig(declared, "name") or ""):
            continue
        if fronted or not (container and _is_only_scraped(container, target)):
            yield port, container


def listener(port: int | str, containers: list[Container]) -> Container | None:
    """The container behind a target port, or None if that cannot be told."""
    declaring = next((container for container in containers if container.declared_port(port)), None)
    if declaring or isinstance(port, str):
        return declaring
    regular = [container for container in containers if not container.native]
    apps = [container for container in regular if container.is_main] or regular
    if len(apps) == 1:
        return apps[0]
    probed = [app for app in apps if any(dig(app.probe(name), 0) == port for name in PROBES)]
    return probed[0] if len(probed) == 1 else None


def closed_ports(pod_spec: KubeObject, server_spec: KubeObject, ports: list[KubeObject]) -> list[int]:
    """The numbered target ports that a server listens on, and a pod that runs something else does not.

    Declaring a port is optional, so a pod that runs the same program is taken to listen too.
    """
    own, server = ([spec for _, spec in long_running(each)] for each in (pod_spec, server_spec))
    if not own or not _programs(own).isdisjoint(_programs(server)):
        return []
    numbers = (target for target in map(target_port, ports) if isinstance(target, int))
    return [
        port
        for port in numbers
        if _listens(server, port) and not _listens(own, port) and not _mentions(own, port)
    ]


def _programs(containers: list[KubeObject]) -> set[tuple[str, ...]]:
    """The first container's image without its tag, and its command."""
    return {
        (
            re.sub(r"(:[^/]*)?(@.*)?$", "", each.get("image", "")),
            *each.get("command", ()),
            *each.get("args", ()),
        )
        for each in containers[:1]
    }


def _listens(containers: list[KubeObject], port: int) -> bool:
    declared = (each.get("containerPort") for spec in containers for each in spec.get("ports", ()))
    probed = (
        each.get("port") for spec in containers for name in PROBES for each in spec.get(name, {}).values()
    )
    return port in declared or port in probed


def _mentions(containers: list[KubeObject], port: int) -> bool:
    return any(Container.alone(spec).mentions_port(port) for spec in containers)


def _is_only_scraped(container: Container, port: int | str) -> bool:
    """Exporters and operators often call their metrics port `http`."""
    probe = dig(container.spec, "readinessProbe", "httpGet") or {}
    names = (port, *(container.declared_port(port) or {}).values())
    probes_metrics = probe.get("path") == "/metrics" and probe.get("port") in names
    return probes_metrics or "exporter" in container.image.rpartition("/")[2]
