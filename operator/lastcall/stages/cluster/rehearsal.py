"""A watch of a deploy that does all its preparation before there is one.

Under Recreate the first pod is deleted some 20 ms after the template changes. So between that change and the
first request there is no call to the API server, and none to the runner but the one that starts the load.
"""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

from lastcall.drill.recording import events
from lastcall.drill.recording.record import LEAST_WATCH_DELAY
from lastcall.drill.running.runners import Runners
from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan, Setup
from lastcall.drill.steps.preflight import preflight
from lastcall.kube.client import Kube
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.workload_watch import WorkloadWatch
from lastcall.stages.cluster.routes.services import ServicePort
from lastcall.stages.cluster.runners.job import AttachLink
from lastcall.stages.cluster.runners.waiting import WaitingLoad
from lastcall.stages.cluster.watch import DeployWatch, WatchStage


class RehearsedStage(WatchStage):
    """Good for one deploy: `rehearse`, then `begin` as the template changes, and run it at once."""

    def __init__(
        self,
        kube: Kube,
        target: WorkloadRef,
        options: ClusterOptions,
        runner: RunnerSettings,
        load: WaitingLoad,
    ) -> None:
        super().__init__(kube, target, options, runner, run_id="", load=load)
        self.load = load
        self._plan = self.outline
        self._before = _Snapshot()

    async def rehearse(self, options: DrillOptions) -> None:
        """Plan the routes, try each with one request, and note the pods. Raises as a drill's check does."""
        plan = await super().check(options)
        assert self._checked
        workload, port, _ = self._checked
        state = DrillState()
        recognised = state.subscribe(events.ServerRecognised)
        async with AsyncExitStack() as cleanup:
            cleanup.push_async_callback(state.close)
            watch = _SnapshotWatch(self._kube, state, workload, port)
            await watch.start()
            if plan.routes:
                runners = Runners(state, await self.load.start(cleanup))
                await runners.connect()
                plan = await preflight(state, runners, plan)
        self._plan, self._before = plan, watch.snapshot
        self._before.server = None if recognised.empty() else recognised.get_nowait()

    def begin(self, workload: KubeObject, old_pods: frozenset[str]) -> bool:
        """Take the deploy that has just begun. False if the rehearsal no longer holds."""
        assert self._checked
        _, port, ready = self._checked
        serving = {uid for uid, pod in self._before.pods.items() if pods.is_ready(pod)}
        runner_gone = self.load.runner and not self.load.runner.clock
        # The load of a headless Service starts on the addresses that were noted.
        outdated = port and port.headless and not serving <= old_pods
        if runner_gone or outdated or not serving & old_pods:
            return False
        self._checked, self._old_pods = (workload, port, ready), old_pods
        return True

    async def check(self, options: DrillOptions) -> Plan:
        return self._plan

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        setup, runner = await super().set_up(plan, state, cleanup), self.load.runner
        if not (runner and runner.clock):
            return setup
        assert isinstance(runner.link, AttachLink)
        plan = replace(setup.plan, runner_nodes=(runner.link.node,))
        return replace(setup, plan=plan, rehearsed=[runner.clock])

    def watch(self, state: DrillState, workload: KubeObject, port: ServicePort | None) -> DeployWatch:
        return _CatchingUpWatch(self._kube, state, workload, port, self._old_pods, self._before)


class _Snapshot:
    def __init__(self) -> None:
        self.pods: dict[str, KubeObject] = {}
        """Those that were not stopping, by UID."""
        self.slices: dict[str, KubeObject] = {}
        self.server: events.ServerRecognised | None = None


class _SnapshotWatch(WorkloadWatch):
    def __init__(self, kube: Kube, state: DrillState, workload: KubeObject, port: ServicePort | None) -> None:
        super().__init__(kube, state, workload, port)
        self._slices: dict[str, KubeObject] = {}

    @property
    def snapshot(self) -> _Snapshot:
        taken = _Snapshot()
        taken.pods = {pod.uid: _lighter(self.objects[pod.uid]) for pod in self.running()}
        taken.slices = {name: _lighter(each) for name, each in self._slices.items() if each}
        return taken

    def _see_slice(self, endpoints: KubeObject, gone: bool) -> None:
        self._slices[endpoints["metadata"]["name"]] = {} if gone else endpoints
        super()._see_slice(endpoints, gone)


def _lighter(found: KubeObject) -> KubeObject:
    return found | {"metadata": found["metadata"] | {"managedFields": None}}


class _CatchingUpWatch(DeployWatch):
    """Begins with the pods of the rehearsal, and reads what has become of them once the load runs."""

    def __init__(
        self,
        kube: Kube,
        state: DrillState,
        workload: KubeObject,
        port: ServicePort | None,
        old_pods: frozenset[str] | None,
        before: _Snapshot,
    ) -> None:
        known = (old_pods or frozenset()) & before.pods.keys()
        super().__init__(kube, state, workload, port, known)
        self._before, self._found = before, old_pods or frozenset()
        self._unlisted: set[str] = set()

    async def watch_objects(self) -> None:
        for uid in self._found & self._before.pods.keys():
            self._see_pod(self._before.pods[uid], False)
        for endpoints in self._before.slices.values():
            self._see_slice(endpoints, False)
        if self._before.server:
            self._state.emit(self._before.server)
        self._state.spawn(self._catch_up(self._state.subscribe(events.Disrupted)))

    async def _catch_up(self, begun: asyncio.Queue[events.Disrupted]) -> None:
        state, since = self._state, (await begun.get()).time
        self._unlisted = set(self.objects)
        await super().watch_objects()
        state.emit(events.WatchResumed(state.now(), state.now() - since))
        for uid in list(self._unlisted):
            self._see_pod(self.objects[uid], True)
        new_and_ready = any(pod.ready is not None and pod.uid not in self._found for pod in self.running())
        ended = any(pod.exited or pod.gone for pod in state.seen.pods.values() if pod.uid in self._found)
        if ended or new_and_ready or await self._load_came_late():
            self._report_lateness()
        await self._require_healthy_start()

    async def _load_came_late(self) -> bool:
        seen = self._state.seen
        if not (seen.started and seen.started.rate):
            return False
        await self._state.until(lambda: seen.traffic.requests)
        first_request = next(each.start for each in seen.traffic.fields()["buckets"] if each.requests)
        return first_request > LEAST_WATCH_DELAY and self._has_changed()

    def _has_changed(self) -> bool:
        return any(pod.deleted is not None or pod.ready is not None for pod in self._state.seen.pods.values())

    async def _require_healthy_start(self) -> None:
        """In place of a baseline: a service that was already failing says nothing of its deploy."""
        seen = self._state.seen

        await self._state.until(lambda: seen.traffic.dropped or self._has_changed())
        if not await self._state.until(self._has_changed, seen.slack):
            raise EnvironmentFailedError("the service dropped requests before any pod was replaced")

    def _see_pod(self, pod: KubeObject, gone: bool) -> None:
        uid = pod["metadata"]["uid"]
        self._unlisted.discard(uid)
        # One that was stopping before the deploy, as after a scale-down, would seem to stop too soon.
        if uid in self._found or self._observer.follows(uid) or not pods.is_deleted(pod):
            super()._see_pod(pod, gone)
