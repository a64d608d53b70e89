"""The kinds that an audit reads."""

from dataclasses import dataclass, field
from typing import Any

from lastcall.model.base import KubeObject
from lastcall.objects.fields import read_fields as read
from lastcall.objects.fields.paths import dig
from lastcall.objects.fields.schema import (
    Cutter,
    MalformedError,
    cutter,
)

WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "Rollout")
JOB_KINDS = ("Job", "CronJob")
# What can stand in front of a Service and send it requests.
FRONT_KINDS = (
    "Ingress",
    "HTTPRoute",
    "GRPCRoute",
    "VirtualService",
    "IngressRoute",
    "HTTPProxy",
    "Route",
    "TargetGroupBinding",
)
CLUSTER_SCOPED = ("Namespace", "IngressClass")


@dataclass(frozen=True)
class Kind:
    api_version: str
    kind: str
    plural: str
    cut: Cutter = field(repr=False, compare=False)
    namespaced: bool = True
    optional: bool = False
    """A custom resource, which a cluster may lack."""

    @property
    def group(self) -> str:
        return group_of(self.api_version)


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def _kind(api_version: str, kind: str, plural: str, spec: Any = None, **fields: Any) -> Kind:
    shape = {"apiVersion": str, "kind": str, "metadata": read.METADATA, "spec": spec or {}, **fields}
    built_in = "." not in api_version or api_version.startswith("networking.k8s.io/")
    return Kind(api_version, kind, plural, cutter(shape), kind not in CLUSTER_SCOPED, optional=not built_in)


KINDS = (
    _kind("apps/v1", "Deployment", "deployments", read.WORKLOAD),
    _kind("apps/v1", "StatefulSet", "statefulsets", read.WORKLOAD),
    _kind("apps/v1", "DaemonSet", "daemonsets", read.WORKLOAD),
    _kind("argoproj.io/v1alpha1", "Rollout", "rollouts", read.WORKLOAD),
    _kind(
        "batch/v1", "Job", "jobs", read.JOB, metadata={**read.METADATA, "ownerReferences": [read.REFERENCE]}
    ),
    _kind("batch/v1", "CronJob", "cronjobs", {"jobTemplate": {"spec": read.JOB}}),
    _kind("v1", "Namespace", "namespaces"),
    _kind("v1", "Service", "services", read.SERVICE),
    _kind(
        "v1",
        "ConfigMap",
        "configmaps",
        data=read.CONFIG_MAP_DATA,
    ),
    _kind(
        "v1",
        "Pod",
        "pods",
        read.POD_SPEC,
        metadata={
            **read.METADATA,
            "creationTimestamp": str,
            "deletionTimestamp": str,
            "ownerReferences": [read.REFERENCE],
        },
    ),
    _kind("lastcall.dev/v1alpha1", "RoutingLag", "routinglags", read.routing_lag),
    _kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", read.BUDGET),
    _kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", read.AUTOSCALER),
    _kind("keda.sh/v1alpha1", "ScaledObject", "scaledobjects", read.AUTOSCALER),
    _kind(
        "networking.k8s.io/v1",
        "Ingress",
        "ingresses",
        read.INGRESS,
        metadata={**read.METADATA, "finalizers": [str]},
    ),
    _kind("networking.k8s.io/v1", "IngressClass", "ingressclasses", {"controller": str}),
    _kind(
        "gateway.networking.k8s.io/v1",
        "HTTPRoute",
        "httproutes",
        {"parentRefs": [read.TARGET], "rules": [read.HTTP_RULE]},
    ),
    _kind(
        "gateway.networking.k8s.io/v1",
        "GRPCRoute",
        "grpcroutes",
        {"parentRefs": [read.TARGET], "rules": [{"backendRefs": [read.REFERENCE]}]},
    ),
    _kind("gateway.networking.k8s.io/v1", "Gateway", "gateways", {"gatewayClassName": str}),
    _kind(
        "projectcontour.io/v1",
        "HTTPProxy",
        "httpproxies",
        {"routes": [{"services": [read.NAMED]}], "tcpproxy": {"services": [read.NAMED]}},
    ),
    _kind("route.openshift.io/v1", "Route", "routes", {"to": read.NAMED, "alternateBackends": [read.NAMED]}),
    _kind(
        "networking.istio.io/v1beta1",
        "VirtualService",
        "virtualservices",
        {
            "gateways": [str],
            "http": [read.VIRTUAL_ROUTE],
            "tcp": [read.DESTINATIONS],
            "tls": [read.DESTINATIONS],
        },
    ),
    _kind("networking.istio.io/v1beta1", "DestinationRule", "destinationrules", read.DESTINATION_RULE),
    _kind(
        "gateway.envoyproxy.io/v1alpha1",
        "BackendTrafficPolicy",
        "backendtrafficpolicies",
        read.BACKEND_TRAFFIC_POLICY,
    ),
    _kind("linkerd.io/v1alpha2", "ServiceProfile", "serviceprofiles", read.SERVICE_PROFILE),
    _kind("traefik.io/v1alpha1", "Middleware", "middlewares", read.MIDDLEWARE),
    _kind(
        "traefik.io/v1alpha1",
        "IngressRoute",
        "ingressroutes",
        {"routes": [{"services": [read.REFERENCE], "middlewares": [read.REFERENCE]}]},
    ),
    _kind(
        "elbv2.k8s.aws/v1beta1",
        "TargetGroupBinding",
        "targetgroupbindings",
        {"serviceRef": read.NAMED, "targetType": str},
    ),
    _kind(
        "cloud.google.com/v1",
        "BackendConfig",
        "backendconfigs",
        read.DRAINING,
    ),
    _kind(
        "networking.gke.io/v1",
        "GCPBackendPolicy",
        "gcpbackendpolicies",
        {"targetRef": read.REFERENCE, "default": read.DRAINING},
    ),
)

# Rights within a namespace cannot list IngressClasses, so only files' are read.
CLUSTER_KINDS = tuple(kind for kind in KINDS if kind.kind != "IngressClass")
_BY_NAME = {kind.kind: kind for kind in KINDS}
CONTAINERS = ("spec", "template", "spec", "containers")
# Earlier names of groups, and EKS Auto Mode's own for TargetGroupBinding.
_OTHER_GROUPS = ("extensions", "traefik.containo.us", "eks.amazonaws.com")


def kind_of(obj: KubeObject) -> Kind | None:
    """None for an object that is not read, such as Knative's Service."""
    kind = _BY_NAME.get(str(obj.get("kind")))
    if kind and "apiVersion" in obj and group_of(str(obj["apiVersion"])) in (kind.group, *_OTHER_GROUPS):
        return kind
    return None


def trim(obj: KubeObject) -> KubeObject:
    """A copy with only the fields that are read. It has `metadata.name` and `spec`."""
    kind = kind_of(obj)
    if kind is None:
        raise MalformedError("one that the audit reads", "kind")
    trimmed: KubeObject = kind.cut(obj)
    if not trimmed.get("metadata", {}).get("name"):
        raise MalformedError("set", "metadata", "name")
    for index, container in enumerate(dig(trimmed, *CONTAINERS) or ()):
        if "name" not in container:
            raise MalformedError("set", *CONTAINERS, index, "name")
    trimmed.setdefault("spec", {})
    return trimmed
