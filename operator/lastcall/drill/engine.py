"""Run a drill: check, baseline, disrupt, follow, settle, judge."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from lastcall.drill.recording import events
from lastcall.drill.recording.record import Clients
from lastcall.drill.result import build_result
from lastcall.drill.running.runners import Runners
from lastcall.drill.running.state import DrillState
from lastcall.drill.running.waiting import run_unless_stopped
from lastcall.drill.stage import Plan, Rollout, Setup, Stage
from lastcall.drill.steps.baseline import require_healthy
from lastcall.drill.steps.early_stop import HeavyErrorsError, stop_on_heavy_errors
from lastcall.drill.steps.job_feed import JobFeed
from lastcall.drill.steps.pod_prober import PodProber, clients_of
from lastcall.drill.steps.preflight import current_routes, preflight
from lastcall.drill.steps.settling import settle
from lastcall.drill.verdict import counted_drops, judge, needs_another_round
from lastcall.model.drill import DrillResult, Phase, Progress
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import DrillOptions
from lastcall.model.traffic import LoadSpec
from lastcall.model.wire import SetAddresses

LAST_REPORT_SECONDS = 1
SPARE_SECONDS = 60
# Connections go to replicas at random: with this many per replica, 98% of replicas get at least one.
CONNECTIONS_PER_REPLICA = 4


async def _proceed(_: object) -> None:
    """The default hook, which does nothing."""


@dataclass(frozen=True)
class Hooks:
    confirm: Callable[[Plan], Awaitable[None]] = _proceed
    """Awaited after the check, before anything is made. Raising refuses the drill."""
    phase: Callable[[Phase], Awaitable[None]] = _proceed
    """Awaited before each phase. `disrupting` and `following` come once for each round."""
    progress: Callable[[Progress], None] | None = None
    progress_seconds: float = 0.1
    """How often `progress` is called within a phase."""
    output: Callable[[str], None] | None = None
    """Gets what another program said about a failure. That may hold secrets, so it is not in the result."""


async def run_drill(
    stage: Stage, options: DrillOptions, hooks: Hooks | None = None, interrupt: asyncio.Event | None = None
) -> DrillResult:
    """Bad input raises. A failure of the environment, or the interrupt, gives an inconclusive result."""
    return await _Drill(stage, options, hooks or Hooks()).run(interrupt or asyncio.Event())


class _Drill:
    def __init__(self, stage: Stage, options: DrillOptions, hooks: Hooks) -> None:
        self._stage = stage
        self._plan = stage.outline
        self._options = options
        self._hooks = hooks
        self._state = DrillState()
        self._phase: Phase = "checking"
        self._started_at = datetime.now(UTC)
        self._setup: Setup | None = None
        self._runners: Runners | None = None
        self._jobs: JobFeed | None = None

    async def run(self, interrupt: asyncio.Event) -> DrillResult:
        cleanup = AsyncExitStack()
        try:
            more_reasons = (
                await self._abandon(error) if (error := await self._run_steps(cleanup, interrupt)) else []
            )
            result = self._conclude()
            result.reasons += more_reasons
        finally:
            leftovers = await _uninterrupted(self._clean_up(cleanup))
        result.notes += leftovers
        return result

    async def _run_steps(
        self, cleanup: AsyncExitStack, interrupt: asyncio.Event
    ) -> EnvironmentFailedError | None:
        """Run the steps until they end, fail or are interrupted. Returns the error that cut them short."""
        failure = self._state.failure
        try:
            if await run_unless_stopped(self._steps(cleanup), interrupt, failure):
                return None
            if failure.done():
                raise failure.result()
        except EnvironmentFailedError as error:
            return error
        return EnvironmentFailedError("interrupted")

    async def _steps(self, cleanup: AsyncExitStack) -> None:
        state = self._state
        await self._enter("checking")
        self._plan = await self._stage.check(self._options)
        await self._hooks.confirm(self._plan)
        state.spawn(self._time_limit())
        self._setup = setup = await self._stage.set_up(self._plan, state, cleanup)
        self._plan = setup.plan
        if jobs := self._plan.jobs:
            state.emit(events.JobsExpected(state.now(), jobs))
            self._jobs = JobFeed(state, jobs) if jobs.read_logs else None
        if self._plan.routes:
            await self._start_load(Runners(state, setup.runners), setup)
        else:
            self._start_clock(rate=0, clock_error=0, clients=Clients())
        if not self._plan.canary or await self._canary_survives(setup.rollout):
            for _ in range(self._options.repeat):
                await self._round(setup.rollout, canary=False)
        await self._settle()
        while any(pod.stopping for pod in state.seen.pods.values()):
            await setup.rollout.follow()
            await self._settle()
        for _ in range(self._plan.spare_rounds):
            if not needs_another_round(state.record(), self._options.max_dropped):
                break
            await self._round(setup.rollout, canary=False)
            await self._settle()
        request = self._plan.request
        if not await self._end((request.slow_timeout if request.slow_path else 0) + request.timeout + 10):
            raise EnvironmentFailedError("the load runner did not report its last requests")
        setup.on_completion()

    async def _time_limit(self) -> None:
        await asyncio.sleep(self._options.max_seconds)
        raise EnvironmentFailedError(f"the drill did not finish in {self._options.max_seconds:g} s")

    async def _enter(self, phase: Phase) -> None:
        await self._hooks.phase(phase)
        self._phase = phase
        self._show()

    def _show(self) -> None:
        if self._hooks.progress:
            seen = self._state.seen
            counts = {"requests": seen.traffic.requests, "dropped": seen.traffic.dropped}
            pods = [pod.timeline() for pod in seen.pods.values()]
            self._hooks.progress(Progress(phase=self._phase, elapsed=self._state.now(), pods=pods, **counts))

    async def _keep_showing(self) -> None:
        while self._hooks.progress:
            await asyncio.sleep(self._hooks.progress_seconds)
            self._show()

    def _start_clock(self, rate: float, clock_error: float, clients: Clients) -> None:
        plan = self._plan
        self._started_at = datetime.now(UTC)
        self._state.emit(
            events.Started(
                time=0,
                rate=rate,
                proxied=tuple(route.name for route in plan.routes if route.name in plan.proxied),
                on_readiness_route=plan.on_readiness_route,
                least_delay=plan.least_delay,
                watch_delay=plan.watch_delay,
                clock_error=clock_error,
                clients=clients,
                worker=plan.worker,
                no_jobs=plan.no_jobs or self._options.no_jobs,
                client_nodes=plan.runner_nodes if plan.node_local else (),
            )
        )
        self._state.spawn(self._keep_showing())

    async def _start_load(self, runners: Runners, setup: Setup) -> None:
        state, options = self._state, self._options
        await runners.connect(setup.rehearsed)
        self._plan = plan = self._plan if setup.rehearsed else await preflight(state, runners, self._plan)
        await self._hooks.phase("baseline")
        self._phase, self._runners = "baseline", runners
        spec = LoadSpec(
            routes=current_routes(state, plan),
            request=plan.request,
            rate=options.rate,
            lanes=options.lanes,
            connections=min(1000, max(8, CONNECTIONS_PER_REPLICA * plan.replicas)),
            duration=options.max_seconds + SPARE_SECONDS,
        )
        clock_error = max(clock.error for clock in runners.clock_offsets)
        self._start_clock(options.rate, clock_error, clients_of(spec, plan))
        runners.start(spec)
        state.spawn(_forward_routing(state.subscribe(events.RoutingChanged), runners, plan))
        if plan.pod_origin:
            PodProber(state, runners, plan).start()
        await require_healthy(state, options)
        if not options.keep_going:
            state.spawn(stop_on_heavy_errors(state, options.max_dropped))

    async def _round(self, rollout: Rollout, *, canary: bool) -> None:
        if not self._runners and self._plan.disruption != "deploy":
            # A process that has only just started may not have its signal handler yet.
            await asyncio.sleep(self._options.baseline_seconds)
        if self._jobs and self._plan.disruption != "deploy":
            await self._jobs.before_stop()
        await self._enter("waiting" if self._plan.disruption == "deploy" else "disrupting")
        await rollout.disrupt(canary=canary)
        await self._enter("following")
        await rollout.follow()
        if self._jobs:
            await self._jobs.after_stop()

    async def _canary_survives(self, rollout: Rollout) -> bool:
        state, budget = self._state, self._options.max_dropped
        await self._round(rollout, canary=True)
        if not state.seen.disruption:
            return True
        if self._runners:
            # A request that was sent to a pod that is gone may only time out.
            stopped = max(pod.listener_closed or pod.gone or 0 for pod in state.seen.pods.values())
            await asyncio.sleep(max(0, stopped + self._plan.request.timeout + 0.5 - state.now()))
        record = state.record()
        if counted_drops(record) <= budget and not record.starved and judge(record, budget).verdict != "fail":
            return True
        self._plan = replace(self._plan, disruption="evict").with_note(
            "One pod was evicted first, as a trial. It went wrong, so the other pods were not restarted."
        )
        return False

    async def _settle(self) -> None:
        await self._enter("settling")
        if self._jobs:
            await self._jobs.settle()
        if self._runners:
            await settle(self._state, self._plan, self._options)

    async def _end(self, timeout: float) -> bool:
        """Stop the load. Returns whether every open request ended in time."""
        self._state.emit(events.Ended(self._state.now()))
        return not self._runners or await self._runners.stop(timeout)

    async def _abandon(self, error: EnvironmentFailedError) -> list[str]:
        """Stop the load and record why. If the drill has already failed, returns the reasons to add."""
        state, setup = self._state, self._setup
        if error.output and self._hooks.output:
            self._hooks.output(error.output)
        aftermath = setup.aftermath() if setup and state.seen.disruption else "Nothing was restarted."
        if state.seen.ended is None:
            await self._end(LAST_REPORT_SECONDS)
        sentences = [f"The drill was cut short: {str(error).rstrip('.')}.", aftermath]
        if isinstance(error, HeavyErrorsError):
            sentences.append(
                "The errors may have gone on after that. Use --keep-going to measure all of them."
            )
            if judge(state.record(), self._options.max_dropped).verdict == "fail":
                return sentences
        state.emit(*(events.Aborted(state.now(), sentence) for sentence in sentences))
        return []

    def _conclude(self) -> DrillResult:
        seen, record = self._state.seen, self._state.record()
        if not seen.started:
            record = replace(record, pods=[], duration=0)
        result = build_result(self._plan, self._options, record, seen.traffic, self._started_at)
        return self._stage.conclude(result, record)

    async def _clean_up(self, cleanup: AsyncExitStack) -> list[str]:
        await self._state.close()
        try:
            await cleanup.aclose()
        except EnvironmentFailedError as error:
            return [f"Could not remove everything that the drill created: {error}"]
        return []


async def _forward_routing(
    changes: asyncio.Queue[events.RoutingChanged], runners: Runners, plan: Plan
) -> None:
    while True:
        change = await changes.get()
        if any(route.name == change.route for route in plan.routes):
            runners.send_to_all(SetAddresses(route=change.route, addresses=list(change.addresses)))


async def _uninterrupted(work: Awaitable[list[str]]) -> list[str]:
    """Finish cleaning up even if cancelled meanwhile."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
