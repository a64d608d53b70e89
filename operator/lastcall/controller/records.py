"""Keep what a drill showed with its workload, where pruning does not reach and the CLI can read it."""

from lastcall.audit.evidence import Subject, digest
from lastcall.controller.context import Context
from lastcall.controller.status import as_json, name_after, now, reference
from lastcall.kube.cache import key_of
from lastcall.kube.resources import DRILL_RECORDS
from lastcall.model.base import KubeObject
from lastcall.model.drill import DrillResult
from lastcall.model.drill_resource import RecordedDrill

LEAST_RATE = 20


def is_lenient(result: DrillResult, standing: RecordedDrill | None) -> bool:
    """A budget of drops, a trickle of load or one evicted pod must not talk the audit out of a finding."""
    milder = result.disruption != "restart" and (standing is None or standing.disruption == "restart")
    return result.verdict == "pass" and (result.dropped > 0 or result.rate < LEAST_RATE or milder)


async def record_drill(
    context: Context, workload: KubeObject, subject: Subject, drill: KubeObject, result: DrillResult
) -> None:
    key = key_of(workload)
    standing = context.cache.record(key)
    # A failure stands until it is answered, and a thorough pass until it lapses.
    stands = standing and (
        standing.verdict == "fail" or (standing.covered_every_route and context.cache.evidence(key))
    )
    if stands and is_lenient(result, standing):
        return
    cause = result.causes[0] if result.causes else None
    record = RecordedDrill.model_validate(
        {
            "workload": {"kind": key.kind, "name": key.name},
            **subject._asdict(),
            "drill": drill["metadata"]["name"],
            "verdict": result.verdict,
            "finishedAt": now(),
            "requests": result.requests,
            "dropped": result.dropped,
            "cause": cause and cause.cause,
            "fix": cause and cause.fix,
            "disruption": result.disruption,
            "coveredEveryRoute": not (is_lenient(result, None) or result.untested_routes),
        }
    )
    metadata = {
        "name": name_after(key.name, digest(key.kind, key.name)),
        "ownerReferences": [reference(workload)],
    }
    stored = await context.kube.apply(DRILL_RECORDS, key.namespace, {"metadata": metadata})
    context.records.put(stored)
    await context.records.replace_status(stored, as_json(record))
