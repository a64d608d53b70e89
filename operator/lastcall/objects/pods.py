"""The containers of a running pod, read as the audit reads those of a template."""

from lastcall.model.base import KubeObject
from lastcall.objects.containers.container import Container, long_running
from lastcall.objects.fields.kinds import trim
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.index import Entry
from lastcall.objects.inventory.places import Place
from lastcall.objects.inventory.references import key_of
from lastcall.objects.routing.mesh import MESH_BY_ROLE, Mesh
from lastcall.objects.routing.ports import listener


def containers_of(pod: KubeObject) -> list[Container]:
    """Those that run for the pod's whole life: the regular ones, and then the native sidecars."""
    trimmed = trim(pod | {"apiVersion": "v1", "kind": "Pod"})
    place = Place(Entry(key_of(trimmed), trimmed), ("spec",))
    return [Container(spec, place.at(*path)) for path, spec in long_running(trimmed["spec"])]


def serving_container(pod: KubeObject, port: int | str | None) -> tuple[Container, int | None]:
    """The container behind a Service's target port, or else the first application, and the port's number."""
    containers = containers_of(pod)
    container = listener(port, containers) if port else None
    if container is None:
        container = next((each for each in containers if each.is_main), containers[0])
    number = dig(container.declared_port(port), "containerPort") if isinstance(port, str) else port
    return container, number


def mesh_of(pod: KubeObject) -> Mesh | None:
    if dig(pod, "metadata", "annotations", "ambient.istio.io/redirection") == "enabled":
        return "Istio"
    return next((MESH_BY_ROLE[each.role] for each in containers_of(pod) if each.role in MESH_BY_ROLE), None)
