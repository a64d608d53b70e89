"""What is known of a cluster. The operator and `audit --cluster` both judge from it, so they agree."""

from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import ValidationError

from lastcall.audit.engine import WorkloadAudit
from lastcall.audit.evidence import Subject, as_evidence, digest, route_digest, template_digest
from lastcall.audit.profiles import ProfilePolicy, audit_under
from lastcall.kube.compact import PackedHistories, share
from lastcall.kube.resources import CLUSTER_PROFILES, DRILL_RECORDS, HISTORIES, PROFILES, Resource
from lastcall.model.audit import DrillEvidence, InputProblem
from lastcall.model.base import KubeObject
from lastcall.model.drill_resource import RecordedDrill
from lastcall.model.errors import InputError, describe_invalid
from lastcall.model.history import History
from lastcall.model.options import RUN_LABEL
from lastcall.model.profile import ClusterProfileSpec, ProfileSpec
from lastcall.model.validation import parse
from lastcall.objects.fields.kinds import CLUSTER_KINDS, FRONT_KINDS, WORKLOAD_KINDS
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.index import Inventory, Key, View
from lastcall.objects.inventory.references import referent, workloads_of

AUDITED = tuple(Resource(kind.api_version, kind.kind, kind.plural, kind.namespaced) for kind in CLUSTER_KINDS)
OPTIONAL_KINDS = {kind.kind for kind in CLUSTER_KINDS if kind.optional}
SPECS: dict[str, type[ProfileSpec | ClusterProfileSpec]] = {
    PROFILES.kind: ProfileSpec,
    CLUSTER_PROFILES.kind: ClusterProfileSpec,
}


def key_of(obj: KubeObject) -> Key:
    return Key(obj["kind"], obj["metadata"].get("namespace", ""), obj["metadata"]["name"])


def describe(key: Key) -> str:
    return f"{key.kind} {key.namespace}/{key.name}" if key.namespace else f"{key.kind} {key.name}"


def _is_a_drills_copy(obj: KubeObject) -> bool:
    """It lasts for one drill, and has neither the exemptions nor the evidence of its original."""
    metadata = obj["metadata"]
    owners = metadata.get("ownerReferences") or ()
    return (
        obj["kind"] in ("Deployment", "Service")
        and RUN_LABEL in (metadata.get("labels") or ())
        and any(owner["kind"] == "Job" for owner in owners)
    )


class Identity(NamedTuple):
    """What is kept of a workload besides what the rules read."""

    uid: str
    labels: dict[str, str]
    template: str


class ClusterCache:
    """Each change returns the workloads whose findings it may have changed."""

    def __init__(self) -> None:
        self.inventory = Inventory(live=True)
        self.inventory.histories = PackedHistories()
        self._latest: dict[str, KubeObject] = {}
        self.malformed: dict[Key, str] = {}
        self.unread: dict[str, str] = {}
        """The kinds that cannot be read, and why."""
        self._workloads: dict[str, dict[Key, Identity]] = {}
        self._routes: dict[Key, str] = {}
        self._profiles: dict[str, dict[Key, ProfilePolicy]] = {}
        self._records: dict[Key, RecordedDrill] = {}
        self._recorded_by: dict[Key, Key] = {}

    def put(self, obj: KubeObject) -> set[Key]:
        key = key_of(obj)
        if _is_a_drills_copy(obj):
            return self.remove(key)
        try:
            touched = self._put(key, obj)
        except (InputError, ValidationError) as error:
            touched = self.remove(key)
            if key.kind in WORKLOAD_KINDS:
                touched |= self._identify(key, obj, template="")
            self.malformed[key] = (
                describe_invalid(error) if isinstance(error, ValidationError) else str(error)
            )
        else:
            self.malformed.pop(key, None)
        return touched

    def _put(self, key: Key, obj: KubeObject) -> set[Key]:
        if key.kind in SPECS:
            profile = ProfilePolicy.of(key, parse(SPECS[key.kind], obj.get("spec", {})))
            if self._profiles.setdefault(key.namespace, {}).get(key) == profile:
                return set()
            self._profiles[key.namespace][key] = profile
            return self.workloads(key.namespace)
        if key.kind in (DRILL_RECORDS.kind, HISTORIES.kind):
            return self.remove(key) | self._record(key, obj)
        before = self.inventory.get(key) if key.kind == "Namespace" else None
        touched = self._note_route(key, obj) if key.kind in ("Service", *FRONT_KINDS) else set()
        touched |= self.inventory.put(obj)
        self._share(key)
        if key.kind in WORKLOAD_KINDS:
            touched |= self._identify(key, obj, template_digest(obj))
        elif key.kind == "Namespace" and before != self.inventory.get(key):
            touched |= self.workloads(key.name)
        return touched

    def _share(self, key: Key) -> None:
        """Objects of a kind have much in common, and the pods of a workload nearly all."""
        if (entry := self.inventory.entry(key)) is None:
            return
        owners = workloads_of(entry.obj) if key.kind == "Pod" else ()
        siblings = (each for owner in owners for each in self.inventory.filed(("points at", owner)))
        sibling = next((each.obj for each in siblings if each.key.kind == "Pod" and each is not entry), None)
        entry.obj = self._latest[key.kind] = share(entry.obj, sibling or self._latest.get(key.kind))

    def _note_route(self, key: Key, route: KubeObject) -> set[Key]:
        """A change to a field that no rule reads still ends the evidence of the workloads behind it."""
        before, self._routes[key] = self._routes.get(key), route_digest(route)
        return set() if before == self._routes[key] else self.inventory.remove(key)

    def _record(self, key: Key, obj: KubeObject) -> set[Key]:
        if "status" not in obj:
            return set()
        # The operator that wrote it may be of a later release.
        model = History if key.kind == HISTORIES.kind else RecordedDrill
        record = model.model_validate(obj["status"], extra="ignore")
        workload = self._recorded_by[key] = Key(record.workload.kind, key.namespace, record.workload.name)
        if isinstance(record, History):
            self.inventory.histories[workload] = record
        else:
            self._records[workload] = record
        return {workload}

    def _identify(self, key: Key, obj: KubeObject, template: str) -> set[Key]:
        identity = Identity(obj["metadata"]["uid"], obj["metadata"].get("labels", {}), template)
        if self.identity(key) == identity:
            return set()
        self._workloads.setdefault(key.namespace, {})[key] = identity
        borrowers = self.inventory.filed(("points at", key))
        return {key, *(entry.key for entry in borrowers if entry.key.kind in WORKLOAD_KINDS)}

    def remove(self, key: Key) -> set[Key]:
        self.malformed.pop(key, None)
        self._routes.pop(key, None)
        if self._profiles.get(key.namespace, {}).pop(key, None):
            return self.workloads(key.namespace)
        if workload := self._recorded_by.pop(key, None):
            (self.inventory.histories if key.kind == HISTORIES.kind else self._records).pop(workload, None)
            return {workload}
        touched = self.inventory.remove(key)
        if self._workloads.get(key.namespace, {}).pop(key, None):
            touched.add(key)
            if not self._workloads[key.namespace]:
                del self._workloads[key.namespace]
        return touched

    def set_unread(self, kind: str, reason: str | None) -> set[Key]:
        """Say why a kind cannot be read, or with None that it can."""
        if self.unread.get(kind) == reason:
            return set()
        if reason is None:
            del self.unread[kind]
        else:
            self.unread[kind] = reason
        self.inventory.unread = set(self.unread)
        return self.workloads("")

    @property
    def skipped_checks(self) -> list[str]:
        return [f"Checks that read {kind} objects: {why}" for kind, why in sorted(self.unread.items())]

    @property
    def problems(self) -> list[InputProblem]:
        return [
            InputProblem(message=f"{describe(key)}: {why}") for key, why in sorted(self.malformed.items())
        ]

    def workloads(self, namespace: str) -> set[Key]:
        """Those of one namespace, or with "" of all."""
        groups = [self._workloads.get(namespace, {})] if namespace else self._workloads.values()
        return {key for group in groups for key in group}

    def identity(self, key: Key) -> Identity | None:
        return self._workloads.get(key.namespace, {}).get(key)

    def profiles(self, key: Key, labels: dict[str, str] | None = None) -> list[ProfilePolicy]:
        """The profiles that select a workload, or would with these labels. The cluster's come first."""
        namespace = self.inventory.get(Key("Namespace", "", key.namespace))
        automatic_label = {"kubernetes.io/metadata.name": key.namespace}
        namespace_labels = dig(namespace, "metadata", "labels") or automatic_label
        if labels is None:
            labels = self._workloads[key.namespace][key].labels
        return [
            profile
            for scope in ("", key.namespace)
            for _, profile in sorted(self._profiles.get(scope, {}).items())
            if profile.selects(namespace_labels, labels)
        ]

    def subject(self, key: Key) -> Subject | None:
        """What a drill of this workload would speak of now."""
        if (found := self._template_and_routes(key)) is None:
            return None
        return Subject(found[0], digest(sorted({self._routes[each] for each in found[1]})))

    def route_names(self, key: Key) -> frozenset[str] | None:
        """Such as `ingress/shop`, for all that leads to a workload. None if some kind could not be read."""
        if (found := self._template_and_routes(key)) is None or self.unread.keys() & {
            "Service",
            *FRONT_KINDS,
        }:
            return None
        return frozenset(f"{each.kind.lower()}/{each.name}" for each in found[1])

    def _template_and_routes(self, key: Key) -> tuple[str, list[Key]] | None:
        entry = self.inventory.entry(key)
        if entry and (reference := entry.spec.get("workloadRef")):
            entry = next(iter(self.inventory.filed(referent(reference, "Deployment", key.namespace))), None)
        if entry is None or (identity := self.identity(entry.key)) is None:
            return None
        view = View(self.inventory, entry)
        services = [each for each in view.selecting(entry.pod_labels) if each.key.kind == "Service"]
        fronts = [front for service in services for front in view.pointing_at(service.key, *FRONT_KINDS)]
        self.inventory.record_reads(key, view.tokens)
        return identity.template, [each.key for each in services + fronts]

    def record(self, key: Key) -> RecordedDrill | None:
        """The workload's last conclusive drill, however old, and whatever has changed since."""
        return self._records.get(key)

    def evidence(self, key: Key) -> DrillEvidence | None:
        record = self.record(key)
        return as_evidence(record, self.subject(key), datetime.now(UTC)) if record else None

    def audit(self, key: Key) -> WorkloadAudit:
        return audit_under(self.inventory, key, self.profiles(key), self.evidence(key))
