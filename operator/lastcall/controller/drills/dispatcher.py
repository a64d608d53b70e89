"""Start pending drills: one at a time in a namespace, and up to a limit in the cluster."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from lastcall.controller import metrics
from lastcall.controller.context import Context
from lastcall.controller.drills.of_profiles import owner_of, workload_of
from lastcall.controller.drills.permission import mode_of
from lastcall.controller.drills.run import DrillRun
from lastcall.controller.drills.status import RUNNING, DrillChangedError, phase_of
from lastcall.controller.drills.sweep import run_id_of, sweep
from lastcall.controller.work import WorkQueue
from lastcall.kube.cache import describe, key_of
from lastcall.model.base import KubeObject
from lastcall.objects.fields.paths import dig
from lastcall.objects.inventory.index import Key
from lastcall.records.status import now

LOOK_AGAIN_SECONDS = 5
SWEEP_SECONDS = 300
READY_WITHIN = timedelta(seconds=60)
"""How long a new drill waits for a rollout to end. After that its check says what is wrong."""
ORPHANED = (
    "The operator stopped, or lost the API server, in phase {phase}. The drill is not resumed. "
    "A rollout that it started continues."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunningDrill:
    drill: KubeObject
    run: DrillRun
    task: asyncio.Task[None]
    namespaces: set[str]


class Dispatcher:
    def __init__(self, context: Context, waiting_runs: Callable[[], list[str]]) -> None:
        self._context, self._waiting_runs = context, waiting_runs
        self._unfinished: dict[Key, KubeObject] = {}
        self._running: dict[str, RunningDrill] = {}
        self._last_started: dict[str, float] = {}
        self._closing = False
        self._dispatching: WorkQueue[str] = WorkQueue("dispatch", self._dispatch)
        self._idle = WorkQueue("drill status", self._update_idle_status, workers=2)
        self._sweeping: WorkQueue[str] = WorkQueue("sweep", self._sweep)

    async def run(self) -> None:
        metrics.DRILLS_RUNNING.set_function(lambda: len(self._running))
        metrics.DRILLS_WAITING.set_function(lambda: len(self._pending()))
        self._sweeping.add("leftovers")
        await asyncio.gather(self._dispatching.run(), self._idle.run(), self._sweeping.run())

    def changed(self, key: Key, drill: KubeObject | None) -> None:
        if drill and phase_of(drill) != "Finished" and "deletionTimestamp" not in drill["metadata"]:
            self._unfinished[key] = drill
        else:
            self._unfinished.pop(key, None)
            self._context.forget_deploy(key)
        self.wake()

    def wake(self) -> None:
        self._dispatching.add("drills")

    async def close(self, seconds: float) -> None:
        """End the running drills in order, so that each cleans up and stores why it has no verdict."""
        self._closing = True
        for running in self._running.values():
            running.run.stop("the operator is shutting down")
        if tasks := [running.task for running in self._running.values()]:
            await asyncio.wait(tasks, timeout=seconds)

    def _pending(self) -> list[KubeObject]:
        return [drill for drill in self._unfinished.copy().values() if phase_of(drill) == "Pending"]

    def _is_running(self, drill: KubeObject) -> bool:
        return drill["metadata"]["uid"] in self._running

    async def _dispatch(self, item: str) -> None:
        wanted = {drill["metadata"]["uid"] for drill in self._unfinished.values()}
        for uid, running in self._running.items():
            if uid not in wanted:
                running.run.stop("the drill was deleted")
            elif frozen := self._context.freeze.reason:
                running.run.stop(frozen)
        for drill in sorted(self._pending(), key=self._fair_order):
            if not (self._closing or self._is_running(drill) or _is_too_late(drill) or self._hold(drill)):
                self._start(drill)
        for key, drill in self._unfinished.items():
            if not self._is_running(drill):
                self._idle.add_after(key, 0.2)
                self._dispatching.add_after(item, LOOK_AGAIN_SECONDS)

    def _fair_order(self, drill: KubeObject) -> tuple[float, str, str]:
        """Namespaces take turns, and within one the workload that was drilled longest ago goes first."""
        workload = workload_of(drill)
        record = self._context.cache.record(workload) if workload else None
        metadata = drill["metadata"]
        last_drilled = record.finished_at.isoformat() if record else ""
        return self._last_started.get(metadata["namespace"], 0), metadata["creationTimestamp"], last_drilled

    def _namespaces(self, drill: KubeObject) -> set[str]:
        namespaces = {drill["metadata"]["namespace"]}
        if "demo" in drill["spec"] and (demo := self._context.installation.demo_namespace):
            namespaces.add(demo)
        return namespaces

    def _hold(self, drill: KubeObject) -> tuple[str, str] | None:
        """Why a pending drill cannot start yet."""
        context = self._context
        if frozen := context.freeze.reason:
            return "Frozen", f"Waiting: {frozen}."
        if (owner := owner_of(drill)) and not _wants_drills(context.profiles.get(owner)):
            return "Suspended", "Waiting: its profile's drills are suspended."
        workload, mode = workload_of(drill), mode_of(drill["spec"])
        measuring = sum(mode_of(running.drill["spec"]) == "deploy" for running in self._running.values())
        if mode == "deploy":
            full = measuring >= context.installation.max_measured
            return ("Queued", "Waiting for other measured deploys to finish.") if full else None
        age = now() - datetime.fromisoformat(drill["metadata"]["creationTimestamp"])
        if workload and not context.opted_in[mode].get(workload, True) and age < READY_WITHIN:
            return "WorkloadNotReady", "Waiting for the workload to be fully ready."
        crowded = any(running.namespaces & self._namespaces(drill) for running in self._running.values())
        if crowded or len(self._running) - measuring >= context.installation.max_concurrent:
            return "Queued", "Waiting for other drills to finish."
        return None

    def _start(self, drill: KubeObject) -> None:
        run = DrillRun(self._context, drill)
        task = asyncio.create_task(self._run(drill, run))
        self._running[drill["metadata"]["uid"]] = RunningDrill(drill, run, task, self._namespaces(drill))
        self._last_started[drill["metadata"]["namespace"]] = time.monotonic()

    async def _run(self, drill: KubeObject, run: DrillRun) -> None:
        try:
            await run.run()
        except Exception as error:
            # If it was claimed, it is now an orphan and will be ended as one.
            log.warning("cannot store the status of %s: %s", describe(key_of(drill)), error)
            metrics.FAILURES.labels("drill").inc()
            await asyncio.sleep(LOOK_AGAIN_SECONDS)
        finally:
            del self._running[drill["metadata"]["uid"]]
            self._sweeping.add("leftovers")
            self.wake()

    async def _update_idle_status(self, key: Key) -> None:
        """Update the status of an unfinished drill that this replica is not running."""
        drill = self._unfinished.get(key)
        if drill is None or self._is_running(drill):
            return
        status = self._context.status_writer(drill)
        with suppress(DrillChangedError):
            if phase_of(drill) in RUNNING:
                await status.give_up(RUNNING, "Orphaned", ORPHANED.format(phase=phase_of(drill)))
                self._sweeping.add("leftovers")
            elif _is_too_late(drill):
                await status.give_up(
                    {"Pending"}, "Missed", "The drill waited too long for its turn. Nothing was restarted."
                )
            elif (hold := self._hold(drill)) and hold[1] != drill["status"].get("message"):
                await status.wait(*hold)

    async def _sweep(self, item: str) -> None:
        self._sweeping.add_after(item, SWEEP_SECONDS)
        await sweep(
            self._context.kube,
            self._context.installation,
            lambda: [run_id_of(running.drill) for running in self._running.values()] + self._waiting_runs(),
        )


def _wants_drills(profile: KubeObject | None) -> bool:
    settings = dig(profile, "spec", "drill")
    return settings is not None and not settings.get("suspend")


def _is_too_late(drill: KubeObject) -> bool:
    start_by = drill["spec"].get("startBy")
    return start_by is not None and datetime.fromisoformat(start_by) < now()
