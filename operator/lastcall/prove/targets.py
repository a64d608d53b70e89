"""Choose the workloads to prove, and settle all that can be settled before a copy is made."""

from collections.abc import Sequence
from dataclasses import dataclass

from lastcall.audit.engine import EXEMPT_FROM_ALL, audit_workload
from lastcall.files.edit.proven import UnclearError, WorkloadFiles
from lastcall.kube.cache import ClusterCache
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.prove import Untried
from lastcall.objects.workload import Workload
from lastcall.prove.live import LiveWorkload
from lastcall.prove.run import Prover, Subject
from lastcall.stages.cluster.stage import read_workload


@dataclass(frozen=True)
class Chooser:
    prover: Prover
    cache: ClusterCache
    files: WorkloadFiles | None
    """Where the patches will go."""

    async def named(self, targets: Sequence[WorkloadRef]) -> list[Subject]:
        """Raises if any of them cannot be proven."""
        return [await self._subject(each, await self._live(each)) for each in targets]

    async def whole(self, namespace: str) -> tuple[list[Subject], list[Untried]]:
        """Those that can be proven, and the others with the reasons."""
        if why := self.cache.unread.get("Deployment"):
            raise EnvironmentFailedError(f"cannot list the workloads: {why}")
        subjects, untried = [], []
        for key in sorted(self.cache.workloads(namespace)):
            target = WorkloadRef(**key._asdict())
            live = await self._live(target)
            try:
                if reason := _why_left_out(live.read(live.original)):
                    untried.append(Untried(target=target, reason=reason))
                else:
                    subjects.append(await self._subject(target, live))
            except InputError as error:
                if isinstance(error, UnclearError):
                    raise
                untried.append(Untried(target=target, reason=str(error)))
        if not subjects:
            reasons = "".join(f"; {each.target.name}: {each.reason}" for each in untried[:5])
            raise InputError(f"namespace {namespace} has no workload that can be proven{reasons}")
        return subjects, untried

    async def _live(self, target: WorkloadRef) -> LiveWorkload:
        return LiveWorkload(self.cache, await read_workload(self.prover.kube, target))

    async def _subject(self, target: WorkloadRef, live: LiveWorkload) -> Subject:
        if self.files:
            # Only the files know the line of a script that the cluster has in a ConfigMap.
            unit, entry = self.files.definition(target)
            audit = audit_workload(unit.inventory, entry)
        else:
            workload = live.read(live.original)
            audit = audit_workload(workload.inventory, workload.entry, workload.policy)
        subject = await self.prover.check(target, live)
        subject.findings = audit.findings
        return subject


def _why_left_out(workload: Workload) -> str | None:
    """Why a workload is proven only if it is named."""
    if reason := workload.entry.annotations.get(EXEMPT_FROM_ALL):
        return f"It is exempt: {reason}"
    if workload.replicas and not workload.replicas.most:
        return "It is scaled to zero"
    if workload.is_store:
        return "It is a database, cache or queue"
    if not workload.routes:
        return "It serves no requests. To prove a worker, name it and give its copy a queue of its own"
    return None
