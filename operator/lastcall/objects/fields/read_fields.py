"""The fields of each kind that the audit reads, as shapes for `schema.cutter`."""

import re

from lastcall.model.base import KubeObject
from lastcall.model.errors import describe_invalid
from lastcall.objects.fields.schema import (
    MalformedError,
    count_or_percent,
    keys,
    number_or_text,
    port_number_or_name,
    strings,
)
from lastcall.objects.fields.unknown_fields import noting_unknown

# Stands for a ConfigMap value that is a whole file, not a setting.
LONG_VALUE = "\0"
_LONGEST_SETTING = 1024
# Start scripts and servers' settings are kept whole.
_READ_FILES = re.compile(
    r".*\.(sh|conf|cfg)|(application.*|traefik)\.(ya?ml|properties|toml)|.*(gunicorn|conf).*\.py|.*puma.*\.rb"
    r"|Corefile|Caddyfile|.*sidekiq.*\.ya?ml(\.erb)?"
)
_LONGEST_FILE = 65_536

_READ_ANNOTATIONS = re.compile(
    r"lastcall\.dev/|istio\.io/|linkerd\.io/|ingress\.kubernetes\.io/|kubernetes\.io/ingress\.class"
    r"|aws-load-balancer|cloud\.google\.com/|helm\.sh/release|argocd\.argoproj\.io/tracking|tolerate-unready"
    r"|consul\.hashicorp\.com/|networking\.gke\.io/|ingressclass\.kubernetes\.io/|global-static-ip-name"
    r"|azure-load-balancer|metallb\.|cilium|kube-vip\.io/|purelb\.io/|projectcalico\.org/"
)
_LABELS = strings()
NAMED_ANNOTATIONS: set[str] = set()
"""More annotations to keep, which the user named on the command line. Add them before reading objects."""
_ANNOTATIONS = strings(keep=lambda key: key in NAMED_ANNOTATIONS or _READ_ANNOTATIONS.search(key))
_POD_METADATA = {"labels": _LABELS, "annotations": _ANNOTATIONS}
METADATA = {"name": str, "namespace": str, **_POD_METADATA}
NAMED = {"name": str}
REFERENCE = {"kind": str, "name": str, "namespace": str}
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
    "envFrom": [{"prefix": str, "configMapRef": NAMED, "secretRef": {}}],
    "ports": [{"name": str, "containerPort": int, "hostPort": int}],
    "resources": {"limits": keys(lambda name: "/" in name)},
    "lifecycle": {"preStop": _HOOK, "stopSignal": str},
    "readinessProbe": _PROBE,
    "livenessProbe": _PROBE,
    "startupProbe": _PROBE,
}
_MOUNTED = {"configMap": {"name": str, "items": [{"key": str, "path": str}]}}
POD_SPEC = {
    "volumes": [
        {
            "name": str,
            "persistentVolumeClaim": {"readOnly": bool},
            **_MOUNTED,
            "projected": {"sources": [_MOUNTED]},
        }
    ],
    "shareProcessNamespace": bool,
    "containers": [noting_unknown(_CONTAINER)],
    "initContainers": [noting_unknown(_CONTAINER)],
    "terminationGracePeriodSeconds": int,
    "readinessGates": [{"conditionType": str}],
}
_TERM = {"topologyKey": str, "matchLabelKeys": [str], "labelSelector": _SELECTOR}
_PLACEMENT = {
    "hostNetwork": bool,
    "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_TERM]}},
}
_PACE = {"maxSurge": count_or_percent, "maxUnavailable": count_or_percent}
_STRATEGY = {"type": str, "rollingUpdate": {**_PACE, "partition": int}}
WORKLOAD = {
    "replicas": int,
    "selector": _SELECTOR,
    "template": {
        "metadata": _POD_METADATA,
        "spec": noting_unknown(POD_SPEC | _PLACEMENT),
        **_MISPLACED_GRACE,
    },
    **_MISPLACED_GRACE,
    "volumeClaimTemplates": [{}],
    "strategy": {
        **_STRATEGY,
        "canary": {**_PACE, "trafficRouting": {}},
        "blueGreen": {"activeService": str},
    },
    "updateStrategy": _STRATEGY,
    "workloadRef": {**REFERENCE, "scaleDown": str},
}
JOB = {"template": {"metadata": {"labels": _LABELS}}}
SERVICE = {
    "type": str,
    "clusterIP": str,
    "selector": _LABELS,
    "ports": [{"name": str, "port": int, "appProtocol": str, "targetPort": port_number_or_name}],
    "publishNotReadyAddresses": bool,
    "externalTrafficPolicy": str,
    "loadBalancerClass": str,
    "internalTrafficPolicy": str,  # A change to it ends a drill's evidence.
}
_BACKEND = {"service": NAMED, "serviceName": str}
INGRESS = {
    "ingressClassName": str,
    "defaultBackend": _BACKEND,
    "rules": [{"host": str, "http": {"paths": [{"path": str, "backend": _BACKEND}]}}],
}
HTTP_RULE = {
    "name": str,
    "backendRefs": [REFERENCE],
    "matches": [{"method": str}],
    "filters": [{"extensionRef": REFERENCE}],
    "timeouts": {"request": str, "backendRequest": str},
    "retry": {"attempts": int, "codes": [int], "backoff": str},
}
DESTINATIONS = {"route": [{"destination": {"host": str, "subset": str}}]}
VIRTUAL_ROUTE = {
    "match": [{"method": {"exact": str, "regex": str, "prefix": str}}],
    **DESTINATIONS,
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
DESTINATION_RULE = {
    "host": str,
    "trafficPolicy": _TRAFFIC_POLICY,
    "subsets": [{"name": str, "labels": _LABELS, "trafficPolicy": _TRAFFIC_POLICY}],
}
TARGET = {**REFERENCE, "sectionName": str}
BACKEND_TRAFFIC_POLICY = {
    "targetRef": TARGET,
    "targetRefs": [TARGET],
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
MIDDLEWARE = {
    "chain": {"middlewares": [REFERENCE]},
    "circuitBreaker": {"expression": str, "fallbackDuration": number_or_text},
    "retry": {
        "attempts": int,
        "initialInterval": number_or_text,
        "status": [number_or_text],
        "disableRetryOnNetworkError": bool,
        "retryNonIdempotentMethod": bool,
    },
}
SERVICE_PROFILE = {"routes": [{"condition": {"method": str}, "isRetryable": bool, "timeout": str}]}
AUTOSCALER = {
    "scaleTargetRef": REFERENCE,
    "minReplicas": int,
    "maxReplicas": int,
    "minReplicaCount": int,
    "maxReplicaCount": int,
}
DRAINING = {"connectionDraining": {"drainingTimeoutSec": int}}
BUDGET = {"selector": _SELECTOR, "minAvailable": count_or_percent, "maxUnavailable": count_or_percent}


def _shorten(key: str, text: str) -> str:
    kept = len(text) <= _LONGEST_SETTING or (len(text) <= _LONGEST_FILE and _READ_FILES.fullmatch(key))
    return text if kept else LONG_VALUE


CONFIG_MAP_DATA = strings(shorten=_shorten)


def routing_lag(spec: object) -> KubeObject:
    from pydantic import ValidationError

    from lastcall.model.measured_lag import RoutingLagSpec

    try:
        return RoutingLagSpec.model_validate(spec, extra="ignore").model_dump(mode="json")
    except ValidationError as error:
        raise MalformedError(f"a list of measurements ({describe_invalid(error)})", "measurements") from error
