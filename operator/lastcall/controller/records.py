"""Keep what was seen of a workload in an object that goes with it, where the operator and the CLI read it."""

from dataclasses import dataclass

from lastcall.audit.evidence import Subject, digest, template_digest
from lastcall.controller.status import as_json, name_after, now, replace_status, shortened
from lastcall.kube.cache import ClusterCache, key_of
from lastcall.kube.client import Kube
from lastcall.kube.resources import DRILL_RECORDS, WORKLOADS, Resource
from lastcall.model.base import KubeObject, Model
from lastcall.model.drill import Cause, DrillResult
from lastcall.model.drill_resource import RecordedDrill
from lastcall.objects.inventory import Key

LEAST_RATE = 20
WHOLE_ROLLOUT = ("restart", "deploy")


def record_key(resource: Resource, workload: Key) -> Key:
    return Key(
        resource.kind, workload.namespace, name_after(workload.name, digest(workload.kind, workload.name))
    )


def workload_reference(workload: Key, uid: str) -> KubeObject:
    return WORKLOADS[workload.kind].type_fields | {"name": workload.name, "uid": uid}


async def store(kube: Kube, resource: Resource, workload: Key, uid: str, status: Model) -> KubeObject:
    metadata = {
        "name": record_key(resource, workload).name,
        "ownerReferences": [workload_reference(workload, uid)],
    }
    stored = await kube.apply(resource, workload.namespace, {"metadata": metadata})
    return await replace_status(kube, resource, stored, as_json(status))


def main_cause(result: DrillResult) -> Cause | None:
    """A pass can list causes too, such as idle connections that were closed."""
    return next((cause for cause in result.causes if cause.fails), None)


def subject_of(cache: ClusterCache, workload: KubeObject) -> Subject | None:
    """What a drill of this workload would speak of. None if the cache has yet to see it as it is."""
    key = key_of(workload)
    identity = cache.identity(key)
    drilled = (workload["metadata"]["uid"], template_digest(workload))
    return cache.subject(key) if identity and (identity.uid, identity.template) == drilled else None


@dataclass(frozen=True)
class Drilled:
    """A drill's name, and the workload as it was when the drill began."""

    name: str
    workload: Key
    uid: str
    subject: Subject
    of_copy: bool = False
    every_lane: bool = True

    def is_lenient(self, result: DrillResult, standing: RecordedDrill | None) -> bool:
        """A budget of drops, a trickle of load, one evicted pod or a copy must not clear a finding."""
        fewer_pods = result.disruption not in WHOLE_ROLLOUT and (
            standing is None or standing.disruption != result.disruption
        )
        fewer_routes = self.of_copy and not (standing and standing.of_copy)
        # Only a workload that takes no requests can pass without any.
        lighter = result.requests > 0 and (
            result.dropped > 0 or result.rate < LEAST_RATE or not self.every_lane
        )
        return result.verdict == "pass" and (lighter or fewer_pods or fewer_routes)

    async def record(self, kube: Kube, cache: ClusterCache, result: DrillResult) -> KubeObject | None:
        """Store a pass or a failure as the workload's DrillRecord. None if the one there says more."""
        standing, evidence = cache.record(self.workload), cache.evidence(self.workload)
        # A failure stands until it is answered, and a thorough pass until it lapses.
        stands = evidence and (evidence.verdict == "fail" or evidence.covered_every_route)
        if result.verdict == "inconclusive" or (stands and self.is_lenient(result, standing)):
            return None
        cause = main_cause(result)
        record = RecordedDrill.model_validate(
            {
                "workload": {"kind": self.workload.kind, "name": self.workload.name},
                **self.subject._asdict(),
                "drill": self.name,
                "verdict": result.verdict,
                "finishedAt": now(),
                "requests": result.requests,
                "dropped": result.dropped,
                "cause": cause and cause.cause,
                "fix": cause and shortened(cause.fix),
                "disruption": result.disruption,
                "ofCopy": self.of_copy,
                "coveredEveryRoute": not (self.is_lenient(result, None) or result.untested_routes),
            }
        )
        return await store(kube, DRILL_RECORDS, self.workload, self.uid, record)
