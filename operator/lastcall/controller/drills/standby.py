"""Keep a rehearsed measurement ready for each workload whose deploys are measured."""

import time
from dataclasses import dataclass

from lastcall.audit.evidence import Subject
from lastcall.controller import metrics
from lastcall.controller.context import Context
from lastcall.controller.drills.permission import Permit, RefusedError, require_role
from lastcall.controller.drills.sweep import RUN_PREFIX
from lastcall.controller.work import WorkQueue
from lastcall.kube.cache import key_of
from lastcall.kube.informer import Informer
from lastcall.kube.resources import EVENTS, PODS, WORKLOADS
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.drill_resource import DrillSettings, DrillSpec
from lastcall.model.errors import EnvironmentFailedError, LastcallError
from lastcall.model.installation import Installation
from lastcall.model.options import DrillOptions
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.references import Key, workloads_of
from lastcall.records.status import announce
from lastcall.records.store import workload_reference
from lastcall.stages.cluster.following.pods import is_live
from lastcall.stages.cluster.rehearsal import RehearsedStage
from lastcall.stages.cluster.runners.quota import PodDemand, surge_demand
from lastcall.stages.cluster.runners.waiting import WaitingLoad, WaitingRunners
from lastcall.stages.cluster.watch import is_rolling_out

GATHER_SECONDS = 0.5
"""Changes that come together, as in one `kubectl apply`, cost one rehearsal."""
REFRESH_SECONDS = 600
"""For what no watch reports: a role that was taken away, or a route that no longer answers."""
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 2, 120
GIVE_WAY_SECONDS = 600
"""After a quota has refused someone's pod, no runner waits in that namespace for this long."""
WORKERS = 16
"""A rehearsal can wait minutes for its runner to get a node, and must not hold up other namespaces."""


def spec_of_measurement(workload: Key, installation: Installation) -> KubeObject:
    return {
        "workload": {"kind": workload.kind, "name": workload.name},
        "disruption": "deploy",
        "rate": min(DrillSettings().rate, installation.max_rate),
    }


@dataclass(frozen=True)
class _Rehearsal:
    stage: RehearsedStage
    permit: Permit
    routes: str | None


class Standby:
    def __init__(self, context: Context) -> None:
        self.queue = WorkQueue("rehearsal", self._rehearse, workers=WORKERS)
        self.runners = WaitingRunners(
            context.kube,
            RUN_PREFIX,
            context.installation.waiting_priority_class,
            self._rollouts_need,
            self.touch_within,
        )
        scope = context.installation.watch_namespace
        self.refusals = Informer(
            context.kube, EVENTS, scope, self._pod_refused, fieldSelector="reason=FailedCreate"
        )
        self._context = context
        self._ready: dict[Key, _Rehearsal] = {}
        self._problems: dict[Key, tuple[str, float]] = {}
        """Why a workload has no rehearsal, and the seconds until the next try."""
        self._giving_way: dict[str, float] = {}
        self._closed = False

    def touch(self, workload: Key) -> None:
        if (
            workload in self._context.opted_in["deploy"]
            or workload in self._ready
            or workload in self._problems
        ):
            self.queue.add_after(workload, GATHER_SECONDS)

    def touch_within(self, namespace: str | None) -> None:
        for workload in self._context.opted_in["deploy"]:
            if namespace in (None, workload.namespace):
                self.touch(workload)

    def take(
        self, workload: KubeObject, before: Subject | None, old_pods: frozenset[str]
    ) -> tuple[RehearsedStage, DrillOptions] | None:
        """For a deploy that has just begun. None unless it was rehearsed with today's settings and routes."""
        if not (rehearsal := self._ready.get(key := key_of(workload))):
            return None
        try:
            now, then = self._permit(workload), rehearsal.permit
        except RefusedError:
            return None
        same = all(
            getattr(now, each) == getattr(then, each) for each in ("options", "cluster", "headers_secret")
        )
        if not (
            same
            and before
            and before.routes == rehearsal.routes
            and rehearsal.stage.begin(workload, old_pods)
        ):
            return None
        del self._ready[key]
        return rehearsal.stage, now.options

    async def close(self) -> None:
        self._closed = True
        await self.runners.close()

    def _permit(self, workload: KubeObject) -> Permit:
        installation = self._context.installation
        spec = DrillSpec.model_validate(spec_of_measurement(key_of(workload), installation))
        return Permit(spec, installation, workload)

    async def _rehearse(self, key: Key) -> None:
        told, delay = self._problems.pop(key, ("", FIRST_RETRY_SECONDS / 2))
        if key not in self._context.opted_in["deploy"] or self._context.freeze.reason or self._closed:
            self._ready.pop(key, None)
            self.runners.release(key)
        else:
            try:
                await self._prepare(key)
                self.queue.add_after(key, REFRESH_SECONDS)
            except LastcallError as error:
                self._ready.pop(key, None)
                if isinstance(error, RefusedError):
                    self.runners.release(key)
                self._problems[key] = (str(error), delay := min(2 * delay, LAST_RETRY_SECONDS))
                self.queue.add_after(key, delay)
                if str(error) != told:
                    why = f"A deploy would be measured late or not at all: {error}"
                    await self._announce(key, "NotReadyToMeasure", why, warning=True)
        metrics.REHEARSED.labels("ready").set(len(self._ready))
        metrics.REHEARSED.labels("failed").set(len(self._problems))

    async def _prepare(self, key: Key) -> None:
        """A workload that has no ready pod, or is rolling out, is left until its status changes."""
        context = self._context
        if time.monotonic() < self._giving_way.get(key.namespace, 0):
            raise EnvironmentFailedError("a quota has refused a pod, so no runner waits in this namespace")
        workload = await context.kube.get(WORKLOADS[key.kind], key.namespace, key.name)
        await require_role(context.kube, workload, "deploy", context.installation)
        if not (dig(workload, "status", "readyReplicas") or dig(workload, "status", "numberReady")):
            self._ready.pop(key, None)
            return
        if is_rolling_out(workload):
            return
        permit, subject = self._permit(workload), context.cache.subject(key)
        settings = await context.runner_settings(permit.headers_secret)
        target = WorkloadRef(kind=key.kind, namespace=key.namespace, name=key.name)
        load = WaitingLoad(self.runners, settings)
        stage = RehearsedStage(context.kube, target, permit.cluster, settings, load)
        await stage.rehearse(permit.options)
        was_ready = key in self._ready
        self._ready[key] = _Rehearsal(stage, permit, subject and subject.routes)
        if not was_ready:
            await self._announce(key, "ReadyToMeasure", "The next deploy will be measured from its start")

    async def _announce(self, key: Key, reason: str, message: str, *, warning: bool = False) -> None:
        if identity := self._context.cache.identity(key):
            reference = workload_reference(key, identity.uid)
            workload = reference | {"metadata": reference | {"namespace": key.namespace}}
            await announce(self._context.kube, workload, reason, message, warning=warning)

    async def _rollouts_need(self, namespace: str) -> list[PodDemand]:
        """The first new pod of every workload there, since all may be deployed at once."""
        pods = filter(is_live, await self._context.kube.items(PODS, namespace))
        by_workload = {owner: pod for pod in pods for owner in workloads_of(pod) if owner.kind in WORKLOADS}
        found = ((self._context.cache.inventory.get(owner), pod) for owner, pod in by_workload.items())
        return [demand for workload, pod in found if workload for demand in surge_demand(workload, pod)]

    def _pod_refused(self, key: Key, event: KubeObject | None) -> None:
        if event and "exceeded quota" in event.get("message", "") and self.runners.run_ids(key.namespace):
            self._giving_way[key.namespace] = time.monotonic() + GIVE_WAY_SECONDS
            self.runners.remove(key.namespace)
