"""Measured deploys: when a workload that has opted in begins a rollout, make a drill that only watches it."""

from datetime import timedelta

from lastcall.audit.evidence import digest
from lastcall.controller.context import Context, Deploy
from lastcall.controller.drill_status import RUNNING, phase_of
from lastcall.controller.permission import mode_of
from lastcall.controller.profile_drills import is_finished, workload_of
from lastcall.controller.records import workload_reference
from lastcall.controller.status import name_after, now
from lastcall.controller.work import WorkQueue
from lastcall.kube.client import ApiError
from lastcall.model.drill_resource import DrillSettings
from lastcall.objects.references import Key

START_WITHIN = timedelta(seconds=60)
RESULTS_KEPT = 3


class Deploys:
    def __init__(self, context: Context) -> None:
        self.queue = WorkQueue("measured deploy", self._measure, workers=4)
        self._context = context
        self._begun: dict[Key, Deploy] = {}

    def begun(self, workload: Key, deploy: Deploy) -> None:
        self._begun.setdefault(workload, deploy)
        self.queue.add(workload)

    async def _measure(self, workload: Key) -> None:
        """It is tried once, since a second try would come too late."""
        context, deploy = self._context, self._begun.pop(workload, None)
        identity = context.cache.identity(workload)
        drills = [each for each in context.drills.within(workload.namespace) if workload_of(each) == workload]
        own = [each for each in drills if mode_of(each["spec"]) == "deploy"]
        # Our own restart changes the template too, and a measurement that is under way goes on.
        busy = not all(map(is_finished, own)) or any(
            mode_of(each["spec"]) == "live" and phase_of(each) in RUNNING for each in drills
        )
        if deploy is None or identity is None or busy or context.freeze.reason:
            return
        name = name_after(f"{workload.name}-deploy", digest(identity.uid, now().isoformat()))
        spec = {
            "workload": {"kind": workload.kind, "name": workload.name},
            "disruption": "deploy",
            "rate": min(DrillSettings().rate, context.installation.max_rate),
            "startBy": (now() + START_WITHIN).isoformat(),
        }
        metadata = {"name": name, "ownerReferences": [workload_reference(workload, identity.uid)]}
        key = Key(context.drills.resource.kind, workload.namespace, name)
        context.deploys[key] = deploy
        try:
            await context.drills.create(workload.namespace, {"metadata": metadata, "spec": spec})
        except ApiError:
            del context.deploys[key]
            raise
        own.sort(key=lambda drill: drill["metadata"]["creationTimestamp"], reverse=True)
        for old in own[RESULTS_KEPT - 1 :]:
            await context.drills.delete(old)
