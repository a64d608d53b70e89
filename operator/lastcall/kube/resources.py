"""The kinds of object that lastcall reads or writes, and their API paths."""

from dataclasses import dataclass
from urllib.parse import quote

from lastcall.objects.fields.kinds import group_of


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def type_fields(self) -> dict[str, str]:
        return {"apiVersion": self.api_version, "kind": self.kind}

    def path(self, namespace: str | None = None, name: str = "", subresource: str = "") -> str:
        scope = ["namespaces", namespace] if namespace and self.namespaced else []
        parts = [quote(part, safe="") for part in (*scope, self.plural, name, subresource) if part]
        return "/".join(["/apis" if self.group else "/api", self.api_version, *parts])


NAMESPACES = Resource("v1", "Namespace", "namespaces", namespaced=False)
PODS = Resource("v1", "Pod", "pods")
SERVICES = Resource("v1", "Service", "services")
CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")
QUOTAS = Resource("v1", "ResourceQuota", "resourcequotas")
LIMIT_RANGES = Resource("v1", "LimitRange", "limitranges")
EVENTS = Resource("v1", "Event", "events")
DEPLOYMENTS = Resource("apps/v1", "Deployment", "deployments")
STATEFUL_SETS = Resource("apps/v1", "StatefulSet", "statefulsets")
DAEMON_SETS = Resource("apps/v1", "DaemonSet", "daemonsets")
REPLICA_SETS = Resource("apps/v1", "ReplicaSet", "replicasets")
ROLLOUTS = Resource("argoproj.io/v1alpha1", "Rollout", "rollouts")
JOBS = Resource("batch/v1", "Job", "jobs")
ENDPOINT_SLICES = Resource("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
INGRESSES = Resource("networking.k8s.io/v1", "Ingress", "ingresses")
GATEWAYS = Resource("gateway.networking.k8s.io/v1", "Gateway", "gateways")
ACCESS_REVIEWS = Resource(
    "authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", namespaced=False
)

WORKLOADS = {resource.kind: resource for resource in (DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, ROLLOUTS)}

LEASES = Resource("coordination.k8s.io/v1", "Lease", "leases")
REPORTS = Resource("openreports.io/v1alpha1", "Report", "reports")
PROFILES = Resource("lastcall.dev/v1alpha1", "ResilienceProfile", "resilienceprofiles")
CLUSTER_PROFILES = Resource(
    "lastcall.dev/v1alpha1", "ClusterResilienceProfile", "clusterresilienceprofiles", namespaced=False
)
DRILLS = Resource("lastcall.dev/v1alpha1", "ResilienceDrill", "resiliencedrills")
DRILL_RECORDS = Resource("lastcall.dev/v1alpha1", "DrillRecord", "drillrecords")
HISTORIES = Resource("lastcall.dev/v1alpha1", "ShutdownHistory", "shutdownhistories")
ROUTING_LAGS = Resource("lastcall.dev/v1alpha1", "RoutingLag", "routinglags")
