"""Keep what was seen of a workload in an object that goes with it, where the operator and the CLI read it."""

from lastcall.audit.evidence import Subject, digest, template_digest
from lastcall.kube.cache import ClusterCache, key_of
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import DRILL_RECORDS, WORKLOADS, Resource
from lastcall.model.base import KubeObject
from lastcall.model.custom_resource import LocalWorkload
from lastcall.model.drill import DrillResult
from lastcall.model.drill_resource import RecordedDrill
from lastcall.model.validation import Model
from lastcall.objects.inventory.index import Key
from lastcall.records.merge import Drilled
from lastcall.records.status import as_json, name_after, now, replace_status

MOST_TRIES = 8


def record_key(resource: Resource, workload: Key) -> Key:
    return Key(
        resource.kind, workload.namespace, name_after(workload.name, digest(workload.kind, workload.name))
    )


def workload_reference(workload: Key, uid: str) -> KubeObject:
    return WORKLOADS[workload.kind].type_fields | {"name": workload.name, "uid": uid}


async def store(kube: Kube, resource: Resource, workload: Key, uid: str, status: Model) -> KubeObject:
    return await replace_status(kube, resource, await _owned(kube, resource, workload, uid), as_json(status))


async def _owned(kube: Kube, resource: Resource, workload: Key, uid: str) -> KubeObject:
    """The workload's object of this kind as it is now, made if there was none."""
    metadata = {
        "name": record_key(resource, workload).name,
        "ownerReferences": [workload_reference(workload, uid)],
    }
    return await kube.apply(resource, workload.namespace, {"metadata": metadata})


def subject_of(cache: ClusterCache, workload: KubeObject) -> Subject | None:
    """What a drill of this workload would speak of. None if the cache has yet to see it as it is."""
    key = key_of(workload)
    identity = cache.identity(key)
    drilled = (workload["metadata"]["uid"], template_digest(workload))
    return cache.subject(key) if identity and (identity.uid, identity.template) == drilled else None


def drilled(
    cache: ClusterCache, key: Key, name: str, subject: Subject, *, of_copy: bool, every_lane: bool = True
) -> Drilled:
    """Call it as the drill begins."""
    workload = LocalWorkload.model_validate({"kind": key.kind, "name": key.name})
    return Drilled(name, workload, subject, cache.record(key), cache.route_names(key), of_copy, every_lane)


async def record_drill(
    kube: Kube, key: Key, uid: str, drill: Drilled, result: DrillResult
) -> KubeObject | None:
    """Merge a pass or a failure into the workload's DrillRecord. None if the one there says as much."""
    if drill.merged(drill.earlier, result, now()) is None:
        return None
    tries_left = MOST_TRIES
    while True:
        stored = await _owned(kube, DRILL_RECORDS, key, uid)
        standing = RecordedDrill.model_validate(stored["status"]) if stored.get("status") else None
        if (record := drill.merged(standing, result, now())) is None:
            return None
        try:
            return await replace_status(kube, DRILL_RECORDS, stored, as_json(record), "resourceVersion")
        except ApiError as error:
            # The API server answers 422 when another drill wrote first.
            if error.status not in (409, 422) or not (tries_left := tries_left - 1):
                raise
