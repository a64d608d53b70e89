"""Record a CLI drill's verdict in the cluster, as the operator records its own, if the user has the right."""

from collections.abc import Awaitable, Callable

from lastcall.kube.cache import AUDITED
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import DEPLOYMENTS, DRILL_RECORDS, SERVICES, WORKLOADS
from lastcall.kube.snapshot import read_cluster
from lastcall.model.base import WorkloadRef
from lastcall.model.drill import DrillResult
from lastcall.model.options import DrillOptions
from lastcall.objects.fields.kinds import FRONT_KINDS
from lastcall.objects.inventory.index import Key
from lastcall.records.store import drilled, record_drill, subject_of
from lastcall.stages.cluster.following.workload import unsteadiness

type Recorder = Callable[[DrillResult], Awaitable[None]]


async def recorder(
    kube: Kube, target: WorkloadRef, options: DrillOptions, run_id: str, *, of_copy: bool = False
) -> Recorder | None:
    """Call it before the drill, since a verdict belongs to the template whose pods are stopped."""
    try:
        if not await kube.may("patch", DRILL_RECORDS, target.namespace, "", "status"):
            return None
        records = await kube.items(DRILL_RECORDS, target.namespace)
        workload = await kube.get(WORKLOADS[target.kind], target.namespace, target.name)
    except ApiError:
        # Most clusters have no such CRD. Any other trouble is the drill's to report.
        return None
    if unsteadiness(workload):
        return None  # The pods that stop next may be of an older template.
    resources = [SERVICES, *(each for each in AUDITED if each.kind in FRONT_KINDS)]
    if "workloadRef" in workload["spec"]:
        resources.append(DEPLOYMENTS)
    try:
        cache = await read_cluster(kube, target.namespace, resources)
    except ApiError:
        return None
    for obj in (workload, *records):
        cache.put(obj)
    if (subject := subject_of(cache, workload)) is None:
        return None
    key = Key(target.kind, target.namespace, target.name)
    every_lane = set(options.lanes) == {"fresh", "reused"}
    drill = drilled(cache, key, f"cli-{run_id}", subject, of_copy=of_copy, every_lane=every_lane)

    async def record(result: DrillResult) -> None:
        try:
            if stored := await record_drill(kube, key, workload["metadata"]["uid"], drill, result):
                result.notes.append(f"The verdict is kept in the DrillRecord {stored['metadata']['name']}.")
        except ApiError as error:
            result.notes.append(f"The verdict could not be kept in the cluster: {error}.")

    return record
