"""Which other objects an object points at."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from lastcall.model.base import KubeObject
from lastcall.objects.fields.kinds import CLUSTER_SCOPED
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.selectors import matches

# Controllers add these to pods, so a template never has them.
_POD_ONLY_LABELS = (
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
)
ANY_NAME = "*"


class Key(NamedTuple):
    kind: str
    namespace: str
    name: str


def key_of(obj: KubeObject) -> Key:
    metadata = obj["metadata"]
    namespace = "" if obj["kind"] in CLUSTER_SCOPED else metadata.get("namespace") or "default"
    return Key(obj["kind"], namespace, metadata["name"])


def referent(reference: KubeObject, kind: str, namespace: str) -> Key:
    """What a reference names, given the kind and namespace that it may leave out."""
    return Key(reference.get("kind", kind), reference.get("namespace", namespace), reference.get("name", ""))


def service_for_host(host: str, namespace: str) -> Key:
    """The Service behind a mesh's host name; its name is ANY_NAME for a wildcard."""
    match host.split("."):
        case ["*"] | ["*", "local"] | ["*", "cluster", "local"] | ["*", "svc", *_]:
            return Key("Service", ANY_NAME, ANY_NAME)
        case [name]:
            return Key("Service", namespace, name)
        case [name, other, "svc", *_]:
            return Key("Service", other, name)
    return Key("Host", "", host)


def pod_selector(obj: KubeObject) -> KubeObject | None:
    """The pods that a Service or disruption budget selects; None if it selects none."""
    selector: KubeObject | None = obj["spec"].get("selector")
    if obj["kind"] == "Service" and selector and obj["spec"].get("type") != "ExternalName":
        labels = {name: value for name, value in selector.items() if name not in _POD_ONLY_LABELS}
        return {"matchLabels": labels} if labels else None
    if obj["kind"] == "PodDisruptionBudget" and (selector or obj["apiVersion"] == "policy/v1"):
        return selector
    return None


def selects(service: KubeObject, pod_labels: Mapping[str, str]) -> bool:
    """Whether a Service selects a running pod, which unlike a template has its controller's labels."""
    selector = service["spec"].get("selector")
    if not selector or service["spec"].get("type") == "ExternalName":
        return False
    return matches({"matchLabels": selector}, pod_labels)


def _ingress(spec: KubeObject, namespace: str) -> Iterator[Key]:
    paths = [path for rule in spec.get("rules", ()) for path in dig(rule, "http", "paths") or ()]
    for backend in (spec.get("defaultBackend"), *(path.get("backend") for path in paths)):
        if name := dig(backend, "service", "name") or dig(backend, "serviceName"):
            yield Key("Service", namespace, name)


def _http_route(spec: KubeObject, namespace: str) -> Iterator[Key]:
    for rule in spec.get("rules", ()):
        yield from (referent(backend, "Service", namespace) for backend in rule.get("backendRefs", ()))
    yield from (referent(parent, "Gateway", namespace) for parent in spec.get("parentRefs", ()))


def _ingress_route(spec: KubeObject, namespace: str) -> Iterator[Key]:
    for route in (*spec.get("routes", ()), spec.get("tcpproxy", {})):
        yield from (referent(service, "Service", namespace) for service in route.get("services", ()))


def _openshift_route(spec: KubeObject, namespace: str) -> Iterator[Key]:
    for backend in (spec.get("to", {}), *spec.get("alternateBackends", ())):
        yield referent(backend, "Service", namespace)


def _virtual_service(spec: KubeObject, namespace: str) -> Iterator[Key]:
    for rule in (*spec.get("http", ()), *spec.get("tcp", ()), *spec.get("tls", ())):
        for route in rule.get("route", ()):
            yield service_for_host(dig(route, "destination", "host") or "", namespace)


def _backend_traffic_policy(spec: KubeObject, namespace: str) -> Iterator[Key]:
    for target in (spec.get("targetRef", {}), *spec.get("targetRefs", ())):
        yield referent(target, "", namespace)
    for selector in spec.get("targetSelectors", ()):
        yield Key(selector.get("kind", ""), namespace, ANY_NAME)


def _by_field(field: str, kind: str) -> Callable[[KubeObject, str], list[Key]]:
    return lambda spec, namespace: [referent(spec[field], kind, namespace)] if field in spec else []


_READERS: dict[str, Callable[[KubeObject, str], Iterator[Key] | list[Key]]] = {
    "Ingress": _ingress,
    "HTTPRoute": _http_route,
    "GRPCRoute": _http_route,
    "IngressRoute": _ingress_route,
    "HTTPProxy": _ingress_route,
    "Route": _openshift_route,
    "VirtualService": _virtual_service,
    "DestinationRule": lambda spec, namespace: [service_for_host(spec.get("host", ""), namespace)],
    "BackendTrafficPolicy": _backend_traffic_policy,
    "HorizontalPodAutoscaler": _by_field("scaleTargetRef", "Deployment"),
    "ScaledObject": _by_field("scaleTargetRef", "Deployment"),
    "Rollout": _by_field("workloadRef", "Deployment"),
    "GCPBackendPolicy": _by_field("targetRef", "Service"),
    "TargetGroupBinding": _by_field("serviceRef", "Service"),
}


def references(obj: KubeObject) -> set[Key]:
    kind, namespace, name = key_of(obj)
    if kind == "ServiceProfile":
        return {service_for_host(name, namespace)}
    if kind == "Pod":
        return workloads_of(obj)
    reader = _READERS.get(kind)
    return set(reader(obj["spec"], namespace)) if reader else set()


def workloads_of(pod: KubeObject) -> set[Key]:
    """The workloads that own a pod, directly or through a ReplicaSet."""
    return {_workload_of(pod, owner) for owner in pod["metadata"].get("ownerReferences", ())}


def _workload_of(pod: KubeObject, owner: KubeObject) -> Key:
    key = referent(owner, "", pod["metadata"].get("namespace") or "default")
    if key.kind != "ReplicaSet":
        return key
    by_argo = "rollouts-pod-template-hash" in pod["metadata"].get("labels", ())
    return Key("Rollout" if by_argo else "Deployment", key.namespace, key.name.rpartition("-")[0])
