"""Measured deploys: when a workload that has opted in begins a rollout, make a drill that only watches it."""

import asyncio
from datetime import timedelta

from lastcall.audit.evidence import Subject, digest
from lastcall.controller.context import Context, Deploy, Measurement
from lastcall.controller.drills.of_profiles import is_finished, workload_of
from lastcall.controller.drills.permission import Mode, mode_of
from lastcall.controller.drills.standby import Standby, spec_of_measurement
from lastcall.controller.drills.status import RUNNING, phase_of
from lastcall.controller.work import WorkQueue
from lastcall.drill.engine import run_drill
from lastcall.model.base import KubeObject
from lastcall.objects.inventory.references import Key, key_of
from lastcall.records.status import name_after, now
from lastcall.records.store import workload_reference

START_WITHIN = timedelta(seconds=60)
RESULTS_KEPT = 3


class Deploys:
    def __init__(self, context: Context, standby: Standby) -> None:
        self.queue = WorkQueue("measured deploy", self._make_drill, workers=4)
        self._context, self._standby = context, standby
        self._begun: dict[Key, Key] = {}
        """The drill that is about to be made for each workload."""

    def begun(self, workload: KubeObject, before: Subject | None, old_pods: frozenset[str]) -> None:
        """Start the load now, if it was rehearsed. The drill is made afterwards, which takes too long."""
        context, key = self._context, key_of(workload)
        # Our own restart changes the template too, and a measurement that is under way goes on.
        busy = not all(map(is_finished, self._drills(key, "deploy"))) or any(
            phase_of(each) in RUNNING for each in self._drills(key, "live")
        )
        if busy or key in self._begun or context.freeze.reason:
            return
        has_room = len(context.deploys) < context.installation.max_measured
        measurement = None
        if has_room and (rehearsed := self._standby.take(workload, before, old_pods)):
            interrupt = asyncio.Event()
            measurement = Measurement(asyncio.create_task(run_drill(*rehearsed, None, interrupt)), interrupt)
        name = name_after(f"{key.name}-deploy", digest(workload["metadata"]["uid"], now().isoformat()))
        drill = self._begun[key] = Key(context.drills.resource.kind, key.namespace, name)
        context.deploys[drill] = Deploy(key, before, old_pods, measurement)
        self.queue.add(key)

    def _drills(self, workload: Key, mode: Mode) -> list[KubeObject]:
        drills = self._context.drills.within(workload.namespace)
        return [each for each in drills if workload_of(each) == workload and mode_of(each["spec"]) == mode]

    async def _make_drill(self, workload: Key) -> None:
        """It is tried once, since a second try would come too late."""
        context, earlier = self._context, self._drills(workload, "deploy")
        if not (drill := self._begun.get(workload)):
            return
        spec = spec_of_measurement(workload, context.installation)
        spec["startBy"] = (now() + START_WITHIN).isoformat()
        try:
            if identity := context.cache.identity(workload):
                owners = [workload_reference(workload, identity.uid)]
                metadata = {"name": drill.name, "ownerReferences": owners}
                await context.drills.create(workload.namespace, {"metadata": metadata, "spec": spec})
        finally:
            del self._begun[workload]
            if not context.drills.get(drill):
                context.forget_deploy(drill)
        earlier.sort(key=lambda each: each["metadata"]["creationTimestamp"], reverse=True)
        for old in earlier[RESULTS_KEPT - 1 :]:
            await context.drills.delete(old)
