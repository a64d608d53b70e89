"""The kinds that an audit reads, and which of their fields."""

import re
from dataclasses import dataclass, field
from typing import Any

from lastcall.model.base import KubeObject
from lastcall.objects.fields import dig
from lastcall.objects.schema import (
    Cutter,
    MalformedError,
    count_or_percent,
    cutter,
    keys,
    number_or_text,
    port_number_or_name,
    strings,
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

# Stands for a ConfigMap value that is a whole file, not a setting.
LONG_VALUE = "\0"
_LONGEST_SETTING = 1024
# Start scripts and servers' settings are kept whole.
_READ_FILES = re.compile(
    r".*\.(sh|conf|cfg)|(application.*|traefik)\.(ya?ml|properties|toml)|.*(gunicorn|conf).*\.py|.*puma.*\.rb"
    r"|Corefile|Caddyfile"
)
_LONGEST_FILE = 65_536

_READ_ANNOTATIONS = re.compile(
    r"lastcall\.dev/|istio\.io/|linkerd\.io/|ingress\.kubernetes\.io/|kubernetes\.io/ingress\.class"
    r"|aws-load-balancer|cloud\.google\.com/|helm\.sh/release|argocd\.argoproj\.io/tracking|tolerate-unready"
    r"|consul\.hashicorp\.com/|networking\.gke\.io/|ingressclass\.kubernetes\.io/|global-static-ip-name"
    r"|azure-load-balancer|metallb\."
)
_LABELS = strings()
NAMED_ANNOTATIONS: set[str] = set()
"""More annotations to keep, which the user named on the command line. Add them before reading objects."""
_ANNOTATIONS = strings(keep=lambda key: key in NAMED_ANNOTATIONS or _READ_ANNOTATIONS.search(key))
_POD_METADATA = {"labels": _LABELS, "annotations": _ANNOTATIONS}
_METADATA = {"name": str, "namespace": str, **_POD_METADATA}
_NAMED = {"name": str}
_REFERENCE = {"kind": str, "name": str, "namespace": str}
_SELECTOR = {"matchLabels": _LABELS, "matchExpressions": [{"key": str, "operator": str, "values": [str]}]}
_PORT = {"port": port_number_or_name}
_PROBE = {"httpGet": {**_PORT, "host": str, "path": str}, "tcpSocket": {**_PORT, "host": str}, "grpc": _PORT}
_HOOK = {"exec": {"command": [str]}, "sleep": {"seconds": int}, "httpGet": _PORT, "tcpSocket": _PORT}
_MISPLACED_GRACE = {"terminationGracePeriodSeconds": number_or_text}
_CONTAINER = {
    "name": str,
    "image": str,
    "command": [str],
    "args": [str],
    "restartPolicy": str,
    "workingDir": str,
    "volumeMounts": [{"name": str, "mountPath": str, "subPath": str}],
    "env": [{"name": str, "value": str, "valueFrom": {"configMapKeyRef": {"name": str, "key": str}}}],
    "envFrom": [{"prefix": str, "configMapRef": _NAMED, "secretRef": {}}],
    "ports": [{"name": str, "containerPort": int, "hostPort": int}],
    "resources": {"limits": keys(lambda name: "/" in name)},
    "lifecycle": {"preStop": _HOOK, "stopSignal": str, **_MISPLACED_GRACE},
    **_MISPLACED_GRACE,
    "preStop": {},  # Misplaced too.
    "readinessProbe": _PROBE,
    "livenessProbe": _PROBE,
    "startupProbe": _PROBE,
}
_MOUNTED = {"configMap": {"name": str, "items": [{"key": str, "path": str}]}}
_POD_SPEC = {
    "volumes": [
        {
            "name": str,
            "persistentVolumeClaim": {"readOnly": bool},
            **_MOUNTED,
            "projected": {"sources": [_MOUNTED]},
        }
    ],
    "shareProcessNamespace": bool,
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "terminationGracePeriodSeconds": int,
    "readinessGates": [{"conditionType": str}],
    "lifecycle": {},  # Misplaced: it is a container's field.
}
_PLACEMENT = {
    "hostNetwork": bool,
    "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{}]}},
}
_PACE = {"maxSurge": count_or_percent, "maxUnavailable": count_or_percent}
_STRATEGY = {"type": str, "rollingUpdate": {**_PACE, "partition": int}}
_WORKLOAD = {
    "replicas": int,
    "selector": _SELECTOR,
    "template": {"metadata": _POD_METADATA, "spec": _POD_SPEC | _PLACEMENT, **_MISPLACED_GRACE},
    **_MISPLACED_GRACE,
    "volumeClaimTemplates": [{}],
    "strategy": {
        **_STRATEGY,
        "canary": {**_PACE, "trafficRouting": {}},
        "blueGreen": {"activeService": str},
    },
    "updateStrategy": _STRATEGY,
    "workloadRef": {**_REFERENCE, "scaleDown": str},
}
_JOB = {"template": {"metadata": {"labels": _LABELS}}}
_SERVICE = {
    "type": str,
    "clusterIP": str,
    "selector": _LABELS,
    "ports": [{"name": str, "port": int, "targetPort": port_number_or_name}],
    "publishNotReadyAddresses": bool,
    "externalTrafficPolicy": str,
    "loadBalancerClass": str,
    "internalTrafficPolicy": str,  # A change to it ends a drill's evidence.
}
_BACKEND = {"service": _NAMED, "serviceName": str}
_INGRESS = {
    "ingressClassName": str,
    "defaultBackend": _BACKEND,
    "rules": [{"host": str, "http": {"paths": [{"path": str, "backend": _BACKEND}]}}],
}
_HTTP_RULE = {
    "name": str,
    "backendRefs": [_REFERENCE],
    "matches": [{"method": str}],
    "filters": [{"extensionRef": _REFERENCE}],
    "timeouts": {"request": str, "backendRequest": str},
    "retry": {"attempts": int, "codes": [int], "backoff": str},
}
_DESTINATIONS = {"route": [{"destination": {"host": str, "subset": str}}]}
_VIRTUAL_ROUTE = {
    "match": [{"method": {"exact": str, "regex": str, "prefix": str}}],
    **_DESTINATIONS,
    "fault": {},
    "timeout": str,
    "retries": {"attempts": int, "perTryTimeout": str, "retryOn": number_or_text},
}
_EJECTION = {
    "consecutiveGatewayErrors": int,
    "consecutiveLocalOriginFailures": int,
    "splitExternalLocalOriginErrors": bool,
    "baseEjectionTime": str,
    "maxEjectionPercent": int,
}
_ISTIO_POLICY = {
    "outlierDetection": {
        **_EJECTION,
        "consecutive5xxErrors": int,
        "consecutiveErrors": int,
        "minHealthPercent": int,
    },
    "connectionPool": {
        "tcp": {"maxConnections": int},
        "http": {"http1MaxPendingRequests": int, "http2MaxRequests": int},
    },
}
_TRAFFIC_POLICY = {**_ISTIO_POLICY, "portLevelSettings": [_ISTIO_POLICY]}
_DESTINATION_RULE = {
    "host": str,
    "trafficPolicy": _TRAFFIC_POLICY,
    "subsets": [{"name": str, "labels": _LABELS, "trafficPolicy": _TRAFFIC_POLICY}],
}
_TARGET = {**_REFERENCE, "sectionName": str}
_BACKEND_TRAFFIC_POLICY = {
    "targetRef": _TARGET,
    "targetRefs": [_TARGET],
    "targetSelectors": [{"kind": str, **_SELECTOR}],
    "mergeType": str,
    "circuitBreaker": {"maxConnections": int, "maxParallelRequests": int, "maxParallelRetries": int},
    "healthCheck": {"passive": {**_EJECTION, "consecutive5XxErrors": int}},
    "timeout": {"http": {"requestTimeout": str}},
    "retry": {
        "numRetries": int,
        "retryOn": {"triggers": [str], "httpStatusCodes": [int]},
        "perRetry": {"timeout": str},
    },
}
_MIDDLEWARE = {
    "chain": {"middlewares": [_REFERENCE]},
    "circuitBreaker": {"expression": str, "fallbackDuration": number_or_text},
    "retry": {
        "attempts": int,
        "initialInterval": number_or_text,
        "status": [number_or_text],
        "disableRetryOnNetworkError": bool,
        "retryNonIdempotentMethod": bool,
    },
}
_SERVICE_PROFILE = {"routes": [{"condition": {"method": str}, "isRetryable": bool, "timeout": str}]}
_AUTOSCALER = {
    "scaleTargetRef": _REFERENCE,
    "minReplicas": int,
    "maxReplicas": int,
    "minReplicaCount": int,
    "maxReplicaCount": int,
}
_DRAINING = {"connectionDraining": {"drainingTimeoutSec": int}}
_BUDGET = {"selector": _SELECTOR, "minAvailable": count_or_percent, "maxUnavailable": count_or_percent}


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


def _shorten(key: str, text: str) -> str:
    kept = len(text) <= _LONGEST_SETTING or (len(text) <= _LONGEST_FILE and _READ_FILES.fullmatch(key))
    return text if kept else LONG_VALUE


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def _kind(api_version: str, kind: str, plural: str, spec: Any = None, **fields: Any) -> Kind:
    shape = {"apiVersion": str, "kind": str, "metadata": _METADATA, "spec": spec or {}, **fields}
    built_in = "." not in api_version or api_version.startswith("networking.k8s.io/")
    return Kind(api_version, kind, plural, cutter(shape), kind not in CLUSTER_SCOPED, optional=not built_in)


KINDS = (
    _kind("apps/v1", "Deployment", "deployments", _WORKLOAD),
    _kind("apps/v1", "StatefulSet", "statefulsets", _WORKLOAD),
    _kind("apps/v1", "DaemonSet", "daemonsets", _WORKLOAD),
    _kind("argoproj.io/v1alpha1", "Rollout", "rollouts", _WORKLOAD),
    _kind("batch/v1", "Job", "jobs", _JOB, metadata={**_METADATA, "ownerReferences": [_REFERENCE]}),
    _kind("batch/v1", "CronJob", "cronjobs", {"jobTemplate": {"spec": _JOB}}),
    _kind("v1", "Namespace", "namespaces"),
    _kind("v1", "Service", "services", _SERVICE),
    _kind(
        "v1",
        "ConfigMap",
        "configmaps",
        data=strings(shorten=_shorten),
    ),
    _kind(
        "v1",
        "Pod",
        "pods",
        _POD_SPEC,
        metadata={
            **_METADATA,
            "creationTimestamp": str,
            "deletionTimestamp": str,
            "ownerReferences": [_REFERENCE],
        },
    ),
    _kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", _BUDGET),
    _kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", _AUTOSCALER),
    _kind("keda.sh/v1alpha1", "ScaledObject", "scaledobjects", _AUTOSCALER),
    _kind(
        "networking.k8s.io/v1", "Ingress", "ingresses", _INGRESS, metadata={**_METADATA, "finalizers": [str]}
    ),
    _kind("networking.k8s.io/v1", "IngressClass", "ingressclasses", {"controller": str}),
    _kind(
        "gateway.networking.k8s.io/v1",
        "HTTPRoute",
        "httproutes",
        {"parentRefs": [_TARGET], "rules": [_HTTP_RULE]},
    ),
    _kind(
        "gateway.networking.k8s.io/v1",
        "GRPCRoute",
        "grpcroutes",
        {"parentRefs": [_TARGET], "rules": [{"backendRefs": [_REFERENCE]}]},
    ),
    _kind("gateway.networking.k8s.io/v1", "Gateway", "gateways", {"gatewayClassName": str}),
    _kind(
        "projectcontour.io/v1",
        "HTTPProxy",
        "httpproxies",
        {"routes": [{"services": [_NAMED]}], "tcpproxy": {"services": [_NAMED]}},
    ),
    _kind("route.openshift.io/v1", "Route", "routes", {"to": _NAMED, "alternateBackends": [_NAMED]}),
    _kind(
        "networking.istio.io/v1beta1",
        "VirtualService",
        "virtualservices",
        {"gateways": [str], "http": [_VIRTUAL_ROUTE], "tcp": [_DESTINATIONS], "tls": [_DESTINATIONS]},
    ),
    _kind("networking.istio.io/v1beta1", "DestinationRule", "destinationrules", _DESTINATION_RULE),
    _kind(
        "gateway.envoyproxy.io/v1alpha1",
        "BackendTrafficPolicy",
        "backendtrafficpolicies",
        _BACKEND_TRAFFIC_POLICY,
    ),
    _kind("linkerd.io/v1alpha2", "ServiceProfile", "serviceprofiles", _SERVICE_PROFILE),
    _kind("traefik.io/v1alpha1", "Middleware", "middlewares", _MIDDLEWARE),
    _kind(
        "traefik.io/v1alpha1",
        "IngressRoute",
        "ingressroutes",
        {"routes": [{"services": [_REFERENCE], "middlewares": [_REFERENCE]}]},
    ),
    _kind(
        "elbv2.k8s.aws/v1beta1",
        "TargetGroupBinding",
        "targetgroupbindings",
        {"serviceRef": _NAMED, "targetType": str},
    ),
    _kind(
        "cloud.google.com/v1",
        "BackendConfig",
        "backendconfigs",
        _DRAINING,
    ),
    _kind(
        "networking.gke.io/v1",
        "GCPBackendPolicy",
        "gcpbackendpolicies",
        {"targetRef": _REFERENCE, "default": _DRAINING},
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
