"""Run the search for a patch on copies of one or several workloads."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from time import monotonic

from lastcall.drill.engine import Hooks, run_drill
from lastcall.drill.stage import Plan
from lastcall.kube.client import Kube
from lastcall.model.audit import Finding
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.drill import DrillResult, Phase
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.model.prove import ProveProgress, ProveResult
from lastcall.prove.arm import is_starved
from lastcall.prove.live import LiveWorkload
from lastcall.prove.queues import share_a_queue, with_own_enqueue, with_own_env
from lastcall.prove.result import build_result, patch_command
from lastcall.prove.room import Room
from lastcall.prove.search import Search, StoppedError, Trial
from lastcall.stages.cluster.copy import CopyStage
from lastcall.stages.cluster.runners.own_pods import NamespaceRules
from lastcall.stages.cluster.runners.quota import PodDemand

STAGGER_SECONDS = 1
"""Between the restarts of a workload's copies, so that one hiccup of the cluster cannot pass for a repeat."""
INTERRUPTED = "The search for a patch was interrupted."


@dataclass
class Subject:
    """A workload that has been found fit to copy."""

    live: LiveWorkload
    plan: Plan
    demands: list[PodDemand]
    findings: Sequence[Finding] = ()
    """The audit's."""


@dataclass
class _Experiment:
    subject: Subject
    next_restart: float = 0
    blocked: DrillResult | None = None
    """A round that the seal kept from a verdict. It would do so with every other."""
    halt: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(frozen=True)
class Prover:
    kube: Kube
    cluster_options: ClusterOptions
    runner: RunnerSettings
    options: DrillOptions
    output: Callable[[str], None]
    """Gets text that may hold secrets."""
    most_at_once: int

    async def check(self, target: WorkloadRef, live: LiveWorkload) -> Subject:
        """Make sure that it can be copied, and change nothing."""
        stage = self.stage(target, live.original, secrets.token_hex(4), None)
        return Subject(live, await stage.check(self.options), stage.demands)

    async def run(
        self, subjects: Sequence[Subject], show: Callable[[ProveProgress], None], interrupt: asyncio.Event
    ) -> list[ProveResult]:
        namespace = subjects[0].plan.target.namespace or ""
        quotas = (await NamespaceRules.read(self.kube, namespace)).quotas
        room = Room(quotas, self.at_once(subjects))
        run = _Run(self, room, AsyncExitStack(), show, interrupt)
        watch, leftovers = asyncio.create_task(room.follow_nodes(self.kube, namespace)), []
        try:
            results = await _side_by_side(map(run.prove, subjects))
        finally:
            watch.cancel()
            try:
                await run.removal.aclose()
            except EnvironmentFailedError as error:
                leftovers.append(f"Could not remove all of the copies: {error}")
        results[0].notes += leftovers
        return results

    def at_once(self, subjects: Sequence[Subject]) -> int:
        return 1 if any(map(self.shares_queue, subjects)) else self.most_at_once

    def shares_queue(self, subject: Subject) -> bool:
        return share_a_queue(subject.plan, self.cluster_options, self.options)

    def stage(
        self, target: WorkloadRef, workload: KubeObject, run_id: str, removal: AsyncExitStack | None
    ) -> CopyStage:
        options, runner = with_own_env(self.cluster_options, run_id), self.runner
        return CopyStage(self.kube, target, options, runner, run_id, workload=workload, removal=removal)


@dataclass(frozen=True)
class _Run:
    prover: Prover
    room: Room
    removal: AsyncExitStack
    """Waits for the copies' last pods, which end while later rounds run."""
    show: Callable[[ProveProgress], None]
    interrupt: asyncio.Event

    async def prove(self, subject: Subject) -> ProveResult:
        live, started_at = subject.live, datetime.now(UTC)
        wave = partial(self._wave, _Experiment(subject))
        search = Search(live.original, live.read, subject.plan.request, wave)
        stopped: Sequence[str] = ()
        try:
            await search.run()
        except StoppedError as error:
            stopped = error.reasons
        entry = live.read(live.original).entry
        result = build_result(search, entry, started_at, subject.findings, stopped)
        if not result.command and (command := patch_command(entry.key, result.patch)):
            self.prover.output(f"The whole patch: {command}")
        return result

    async def _wave(self, experiment: _Experiment, trials: list[Trial]) -> list[DrillResult]:
        results = await _side_by_side(self._round(experiment, trial) for trial in trials)
        finished = [(trial, result) for trial, result in zip(trials, results, strict=True) if result]
        if self.interrupt.is_set():
            raise StoppedError([INTERRUPTED], finished)
        if blocked := experiment.blocked:
            raise StoppedError(blocked.reasons, [each for each in finished if each[1] is blocked])
        return [result for _, result in finished]

    async def _round(self, experiment: _Experiment, trial: Trial) -> DrillResult | None:
        """Each has a copy of its own, whose first pods already have its changes. None: it was not begun."""
        subject, target = experiment.subject, experiment.subject.plan.target
        news = partial(ProveProgress, target=target, number=trial.number, title=trial.title)
        hooks = Hooks(
            phase=partial(_take_turns, experiment),
            progress=lambda progress: self.show(news(drill=progress)),
            progress_seconds=1,
            output=self.prover.output,
        )
        while True:
            run_id = secrets.token_hex(4)
            async with self.room.place(run_id, subject.demands) as place:
                if self.interrupt.is_set() or experiment.blocked:
                    return None
                self.show(news())
                # A copy that is still ending would take the next one's jobs.
                removal = None if self.prover.shares_queue(subject) else self.removal
                stage = self.prover.stage(target, trial.workload, run_id, removal)
                options = with_own_enqueue(self.prover.options, run_id)
                relays = [_relay(each, place.stop) for each in (self.interrupt, experiment.halt)]
                try:
                    result = await run_drill(stage, options, hooks, place.stop)
                finally:
                    for relay in relays:
                        relay.cancel()
                if is_starved(result):
                    self.room.thin_out(place)
            if not place.crowded_out:
                break
        if experiment.blocked:
            return None
        # A change of ours can make a copy ask for a name, and is then only that change's fault.
        if result.seal and result.seal.blocked and trial.workload == subject.live.original:
            experiment.blocked = result
            experiment.halt.set()
        self.show(news(result=result))
        return result


async def _take_turns(experiment: _Experiment, phase: Phase) -> None:
    if phase == "disrupting":
        turn = max(monotonic(), experiment.next_restart)
        experiment.next_restart = turn + STAGGER_SECONDS
        await asyncio.sleep(turn - monotonic())


def _relay(source: asyncio.Event, sink: asyncio.Event) -> asyncio.Task[None]:
    async def wait() -> None:
        await source.wait()
        sink.set()

    return asyncio.create_task(wait())


async def _side_by_side[T](work: Iterable[Awaitable[T]]) -> list[T]:
    """If one raises, the others are cancelled, and have cleaned up before the error goes on."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
