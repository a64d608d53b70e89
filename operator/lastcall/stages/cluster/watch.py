"""A drill of a deploy that someone else starts. It changes nothing in the workload."""

import asyncio
from collections.abc import Collection
from dataclasses import replace
from time import monotonic

from lastcall.drill.recording import events
from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan
from lastcall.kube.client import Kube
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.objects.fields.paths import dig
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.rollout import ClusterRollout
from lastcall.stages.cluster.following.workload import revision
from lastcall.stages.cluster.following.workload_watch import WorkloadWatch
from lastcall.stages.cluster.routes.services import ServicePort
from lastcall.stages.cluster.runners.load_source import LoadSource
from lastcall.stages.cluster.stage import ClusterStage

HEARTBEAT_SECONDS = 0.2
TOO_LATE = "The deploy had begun to replace pods before {} was up, so part of it was not seen."


class WatchStage(ClusterStage):
    def __init__(
        self,
        kube: Kube,
        target: WorkloadRef,
        options: ClusterOptions,
        runner: RunnerSettings,
        run_id: str,
        *,
        wait_seconds: float = 0,
        old_pods: frozenset[str] | None = None,
        load: LoadSource | None = None,
    ) -> None:
        """With `old_pods`, the deploy has just begun, and those are the UIDs of the pods that it found."""
        options = options.model_copy(update={"disruption": "deploy"})
        super().__init__(kube, target, options, runner, run_id, load)
        self._wait_seconds, self._old_pods = wait_seconds, old_pods
        self._deploy: DeployWatch | None = None

    async def check(self, options: DrillOptions) -> Plan:
        # An outage would be the deploy's doing, not ours.
        return replace(await super().check(options), certain_outage=None)

    async def observe(
        self, state: DrillState, workload: KubeObject, port: ServicePort | None
    ) -> ClusterRollout:
        self._deploy = self.watch(state, workload, port)
        await self._deploy.start()
        return OthersRollout(self._kube, state, self._deploy, self._options, self._wait_seconds)

    def watch(self, state: DrillState, workload: KubeObject, port: ServicePort | None) -> DeployWatch:
        return DeployWatch(self._kube, state, workload, port, self._old_pods)


class DeployWatch(WorkloadWatch):
    """Also notices when a deploy begins, and whether the drill had started by then."""

    def __init__(
        self,
        kube: Kube,
        state: DrillState,
        workload: KubeObject,
        port: ServicePort | None,
        old_pods: Collection[str] | None,
    ) -> None:
        super().__init__(kube, state, workload, port)
        self._came_late = False
        self._revision = revision(workload)
        self._old_pods = None if old_pods is None else set(old_pods)
        """None until the deploy begins."""
        if old_pods is None and is_rolling_out(workload):
            self._old_pods, self._came_late = set(), True

    async def start(self) -> None:
        self._state.spawn(self._join_once_started(self._state.subscribe(events.Started)))
        self._state.spawn(self._report_stalls())
        await self.watch_objects()

    async def watch_objects(self) -> None:
        await super().start()

    def _see_workload(self, workload: KubeObject, gone: bool) -> None:
        super()._see_workload(workload, gone)
        # The changes to a paused Deployment roll out when it is resumed.
        if (
            self._old_pods is not None
            or revision(workload) == self._revision
            or workload["spec"].get("paused")
        ):
            return
        # Its controller is quick, and the watch on pods can be ahead of this one.
        since = self._state.now() - self._state.seen.slack
        found = self._state.seen.pods.values()
        self._old_pods = {pod.uid for pod in found if pod.deleted is None or pod.deleted > since}
        if self._state.seen.started:
            self._begin()

    async def _join_once_started(self, started: asyncio.Queue[events.Started]) -> None:
        await started.get()
        if self._old_pods is not None and not self._state.seen.disruption:
            self._begin()

    def _begin(self) -> None:
        """Emit `Disrupted` at once: a pod that is deleted before that does not count as the deploy's."""
        running, old = {pod.uid for pod in self.running()}, self._old_pods or set()
        new_and_ready = any(pods.is_ready(self.objects[uid]) for uid in running - old)
        self._came_late |= new_and_ready or bool(old - running)
        self._state.emit(events.Disrupted(self._state.now(), "deploy"))
        if self._came_late:
            self._report_lateness()

    def _report_lateness(self) -> None:
        started = self._state.seen.started
        late = TOO_LATE.format("the load" if started and started.rate else "the watch")
        self._state.emit(events.Missed(self._state.now(), late))

    async def _report_stalls(self) -> None:
        """After a pause of this process, a pod's deletion and its end would seem to come together."""
        while True:
            due = monotonic() + HEARTBEAT_SECONDS
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self._state.emit(events.WatchResumed(self._state.now(), monotonic() - due))


class OthersRollout(ClusterRollout):
    def __init__(
        self, kube: Kube, state: DrillState, watch: DeployWatch, options: ClusterOptions, wait_seconds: float
    ) -> None:
        super().__init__(kube, state, watch, options)
        self._deploy, self._wait_seconds = watch, wait_seconds

    async def disrupt(self, *, canary: bool) -> None:
        if not await self._state.until(lambda: self._state.seen.disruption, self._wait_seconds or None):
            raise EnvironmentFailedError(f"no deploy began in {self._wait_seconds:g} s")

    def aftermath(self) -> str:
        return f"lastcall changed nothing. {super().aftermath()}"


def is_rolling_out(workload: KubeObject) -> bool:
    """Whether its controller is now replacing pods of an older template."""
    status = workload.get("status", {})
    if workload["spec"].get("paused") or dig(workload, "spec", "updateStrategy", "type") == "OnDelete":
        return False
    present = status.get("replicas", status.get("currentNumberScheduled", 0))
    updated = status.get("updatedReplicas", status.get("updatedNumberScheduled", 0))
    held_back = dig(workload, "spec", "updateStrategy", "rollingUpdate", "partition") or 0
    return bool(present - held_back > updated)
