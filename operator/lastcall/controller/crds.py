"""The CustomResourceDefinitions, made from the types in model/."""

from dataclasses import dataclass

from lastcall.kube.resources import (
    CLUSTER_PROFILES,
    DRILL_RECORDS,
    DRILLS,
    HISTORIES,
    PROFILES,
    ROUTING_LAGS,
    Resource,
)
from lastcall.model.base import KubeObject
from lastcall.model.custom_resource import GROUP, VERSION, CustomResource
from lastcall.model.drill_resource import DrillRecord, ResilienceDrill
from lastcall.model.history import ShutdownHistory
from lastcall.model.measured_lag import RoutingLag
from lastcall.model.profile import ClusterResilienceProfile, ResilienceProfile


def _column(name: str, path: str, kind: str = "string", *, wide: bool = False) -> KubeObject:
    return {"name": name, "type": kind, "jsonPath": path} | ({"priority": 1} if wide else {})


AUDIT_COLUMNS = (
    _column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
    _column("Compliant", '.status.conditions[?(@.type=="Compliant")].status'),
    _column("Workloads", ".status.summary.workloads", "integer"),
    _column("Errors", ".status.summary.errors", "integer"),
    _column("Warnings", ".status.summary.warnings", "integer"),
)
VERDICT_COLUMNS = (
    _column("Verdict", ".status.verdict"),
    _column("Requests", ".status.requests", "integer"),
    _column("Dropped", ".status.dropped", "integer"),
    _column("Cause", ".status.cause"),
)
AGE = _column("Age", ".metadata.creationTimestamp", "date")


@dataclass(frozen=True)
class Definition:
    resource: Resource
    model: type[CustomResource]
    short_name: str
    columns: tuple[KubeObject, ...]

    def manifest(self) -> KubeObject:
        version = {
            "name": VERSION,
            "served": True,
            "storage": True,
            "subresources": {"status": {}} if "status" in self.model.model_fields else {},
            "additionalPrinterColumns": list(self.columns),
            "schema": {"openAPIV3Schema": self.schema()},
        }
        names = {
            "kind": self.resource.kind,
            "plural": self.resource.plural,
            "singular": self.resource.kind.lower(),
            "shortNames": [self.short_name],
            "categories": ["lastcall"],
        }
        scope = "Namespaced" if self.resource.namespaced else "Cluster"
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{self.resource.plural}.{GROUP}"},
            "spec": {"group": GROUP, "names": names, "scope": scope, "versions": [version]},
        }

    def schema(self) -> KubeObject:
        source = self.model.model_json_schema()
        # A result has a schema version of its own, and must not be pruned by a CRD that is older than it.
        opaque = {"DrillResult": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        schema = _structural(source, source.pop("$defs") | opaque)
        fields = schema["properties"]
        fields |= {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
        }
        if "observedGeneration" in fields.get("status", {}).get("properties", ()):
            # kstatus takes an object with no status for ready; this one says "not seen yet".
            fields["status"]["default"] = {"observedGeneration": -1}
        return schema


DEFINITIONS = (
    Definition(
        PROFILES,
        ResilienceProfile,
        "rp",
        (
            *AUDIT_COLUMNS,
            _column("Drill", ".status.worstDrill.verdict"),
            _column("Dropped", ".status.worstDrill.dropped", "integer"),
            _column("Drilled", ".status.worstDrill.target"),
            _column("Next", ".status.nextScheduleTime", wide=True),
            AGE,
        ),
    ),
    Definition(CLUSTER_PROFILES, ClusterResilienceProfile, "crp", (*AUDIT_COLUMNS, AGE)),
    Definition(
        DRILLS,
        ResilienceDrill,
        "rd",
        (
            _column("Workload", ".spec.workload.name"),
            _column("Phase", ".status.phase"),
            *VERDICT_COLUMNS,
            AGE,
            _column("Message", ".status.message", wide=True),
        ),
    ),
    Definition(
        DRILL_RECORDS,
        DrillRecord,
        "drec",
        (
            _column("Workload", ".status.workload.name"),
            *VERDICT_COLUMNS,
            _column("Drilled", ".status.finishedAt", "date"),
        ),
    ),
    Definition(
        HISTORIES,
        ShutdownHistory,
        "shist",
        (
            _column("Workload", ".status.workload.name"),
            _column("Fault", ".status.faults[0].cause"),
            _column("Container", ".status.faults[0].container"),
            _column("Last", ".status.rollouts[0].trigger"),
            _column("Stopped", ".status.rollouts[0].stopped", "integer"),
            _column("Ended", ".status.rollouts[0].finishedAt", "date"),
        ),
    ),
    Definition(
        ROUTING_LAGS,
        RoutingLag,
        "rlag",
        (
            _column("Longest", ".spec.measurements[0].seconds", "number"),
            _column("With margin", ".spec.measurements[0].withMargin", "integer"),
            _column("By", ".spec.measurements[0].by"),
            _column("Measured", ".spec.measurements[0].measuredAt", "date"),
        ),
    ),
)


def _structural(schema: KubeObject, named: dict[str, KubeObject]) -> KubeObject:
    """JSON Schema as the API server takes it: OpenAPI 3.0, with no references and one type per field."""
    own = {key: value for key, value in schema.items() if value is not None}
    if choices := own.pop("anyOf", None):
        (only,) = (choice for choice in choices if choice.get("type") != "null")
        return _structural(only | own, named)
    if reference := own.pop("$ref", None):
        return _structural(named[reference.rpartition("/")[2]] | own, named)
    for unsupported in ("title", "propertyNames"):
        own.pop(unsupported, None)
    if "const" in own:
        own["enum"] = [own.pop("const")]
    if "exclusiveMinimum" in own:
        own |= {"minimum": own["exclusiveMinimum"], "exclusiveMinimum": True}
    if "properties" in own:
        own.pop("additionalProperties", None)
        own["properties"] = {name: _structural(field, named) for name, field in own["properties"].items()}
    for nested in own.keys() & {"items", "additionalProperties"}:
        own[nested] = _structural(own[nested], named)
    return own
