"""Run a drill: check, baseline, disrupt, follow, settle, judge."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from lastcall.drill.baseline import require_healthy
from lastcall.drill.causes.closed_while_routed import LONGEST_PROXY_LAG
from lastcall.drill.close_up import CloseUp
from lastcall.drill.preflight import preflight
from lastcall.drill.result import build_result
from lastcall.drill.runners import Runners
from lastcall.drill.scene import Scene
from lastcall.drill.stage import Plan, Stage
from lastcall.drill.verdict import judge, needs_more_background
from lastcall.load.tally import Traffic
from lastcall.model.drill import DrillResult, Phase, Progress
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import DrillOptions
from lastcall.model.traffic import LoadSpec
from lastcall.model.wire import SetAddresses

PROGRESS_SECONDS = 0.1
MOST_BACKGROUND_SECONDS = 20
LAST_WORDS_SECONDS = 1
SPARE_SECONDS = 60
# Connections go to replicas at random: with this many each, all but one in fifty get one.
CONNECTIONS_PER_REPLICA = 4


async def _proceed(_: object) -> None:
    """Nothing to ask and nobody to tell."""


@dataclass(frozen=True)
class Hooks:
    confirm: Callable[[Plan], Awaitable[None]] = _proceed
    """Awaited after the check, before anything is made. Raising refuses the drill."""
    phase: Callable[[Phase], Awaitable[None]] = _proceed
    """Awaited before each phase. `disrupting` and `following` come once for each round."""
    progress: Callable[[Progress], None] | None = None


async def run_drill(
    stage: Stage, options: DrillOptions, hooks: Hooks | None = None, interrupt: asyncio.Event | None = None
) -> DrillResult:
    """Bad input raises. A failure of the environment, or the interrupt, gives an inconclusive result."""
    return await _Drill(stage, options, hooks or Hooks()).run(interrupt or asyncio.Event())


class _Drill:
    def __init__(self, stage: Stage, options: DrillOptions, hooks: Hooks) -> None:
        self._stage = stage
        self._plan = stage.plan
        self._options = options
        self._hooks = hooks
        self._scene = Scene()
        self._traffic = Traffic()
        self._scene.record.drops = self._traffic.drops
        self._phase: Phase = "checking"
        self._started_at = datetime.now(UTC)
        self._loaded: Runners | None = None
        self._close_up: CloseUp | None = None
        self._load_ended: float | None = None

    async def run(self, interrupt: asyncio.Event) -> DrillResult:
        cleanup = AsyncExitStack()
        try:
            if reason := await self._race(cleanup, interrupt):
                await self._abandon(reason)
            result = self._conclude()
        finally:
            leftovers = await _uninterrupted(self._clean_up(cleanup))
        result.notes += leftovers
        return result

    async def _race(self, cleanup: AsyncExitStack, interrupt: asyncio.Event) -> str | None:
        """Why the drill was cut short, if it was."""
        steps = asyncio.create_task(self._steps(cleanup))
        interrupted = asyncio.create_task(interrupt.wait())
        endings: list[asyncio.Future[Any]] = [steps, interrupted, self._scene.failure]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            steps.cancel()
            interrupted.cancel()
            await asyncio.wait([steps])
        if steps.cancelled():
            error = self._scene.failure.result() if self._scene.failure.done() else None
        elif not (error := steps.exception()):
            return None
        if error and not isinstance(error, EnvironmentFailedError):
            raise error
        return str(error or "interrupted")

    async def _steps(self, cleanup: AsyncExitStack) -> None:
        await self._enter("checking")
        self._plan.request = self._options.request
        await self._stage.check(self._options)
        await self._hooks.confirm(self._plan)
        self._scene.spawn(self._time_limit())
        runners = Runners(self._scene, await self._stage.set_up(self._scene, cleanup), self._traffic)
        await runners.connect()
        await preflight(self._scene, runners, self._plan)
        await self._baseline(runners)
        if not self._plan.canary or await self._canary_survives():
            for _ in range(self._options.repeat):
                await self._round(canary=False)
        await self._settle()
        while any(pod.deleted is not None and pod.gone is None for pod in self._scene.pods):
            await self._stage.follow(self._scene)
            await self._settle()
        self._load_ended = self._scene.now()
        request = self._plan.request
        if not await runners.stop((request.slow_timeout if request.slow_path else 0) + request.timeout + 10):
            raise EnvironmentFailedError("the load runner did not report its last requests")

    async def _time_limit(self) -> None:
        await asyncio.sleep(self._options.max_seconds)
        raise EnvironmentFailedError(f"the drill was not over in {self._options.max_seconds:g} s")

    async def _enter(self, phase: Phase) -> None:
        await self._hooks.phase(phase)
        self._phase = phase
        self._show()

    def _show(self) -> None:
        if self._hooks.progress:
            counts = {"requests": self._traffic.requests, "dropped": self._traffic.dropped}
            pods = self._scene.timelines()
            self._hooks.progress(Progress(phase=self._phase, elapsed=self._scene.now(), pods=pods, **counts))

    async def _keep_showing(self) -> None:
        while self._hooks.progress:
            await asyncio.sleep(PROGRESS_SECONDS)
            self._show()

    async def _baseline(self, runners: Runners) -> None:
        scene, plan, options = self._scene, self._plan, self._options
        await self._hooks.phase("baseline")
        self._phase, self._started_at, self._loaded = "baseline", datetime.now(UTC), runners
        scene.begin()
        scene.record.proxied = plan.proxied & {route.name for route in plan.routes}
        scene.record.on_readiness_route, scene.record.least_delay = plan.on_readiness_route, plan.least_delay
        runners.start(
            LoadSpec(
                routes=plan.routes,
                request=plan.request,
                rate=options.rate,
                lanes=options.lanes,
                connections=min(1000, max(8, CONNECTIONS_PER_REPLICA * plan.replicas)),
                duration=options.max_seconds + SPARE_SECONDS,
            )
        )
        route = plan.routes[0].name
        scene.on_addresses = lambda addresses: runners.tell_all(
            SetAddresses(route=route, addresses=addresses)
        )
        self._close_up = CloseUp(scene, runners, plan) if plan.pod_origin else None
        scene.spawn(self._keep_showing())
        await require_healthy(scene, self._traffic, options)

    async def _round(self, *, canary: bool) -> None:
        await self._enter("disrupting")
        await self._stage.disrupt(self._scene, canary=canary)
        await self._enter("following")
        await self._stage.follow(self._scene)

    async def _canary_survives(self) -> bool:
        await self._round(canary=True)
        if not self._scene.record.disrupted_at:
            return True
        # A request that was sent to a pod that is gone may only time out.
        await asyncio.sleep(max(0, self._last_stop() + self._plan.request.timeout + 0.5 - self._scene.now()))
        record, budget = self._scene.snapshot(), self._options.max_dropped
        if self._traffic.dropped <= budget and not record.starved and judge(record, budget).verdict != "fail":
            return True
        self._plan.disruption = "evict"
        self._plan.notes.append(
            "One pod was evicted first. That already went wrong, so no other was restarted."
        )
        return False

    def _last_stop(self) -> float:
        return max((pod.listener_closed or pod.gone or 0 for pod in self._scene.pods), default=0)

    async def _settle(self) -> None:
        await self._enter("settling")
        await asyncio.sleep(self._options.settle_seconds)
        for waited in range(LONGEST_PROXY_LAG):
            if not self._is_still_dropping(waited) and not (
                waited < MOST_BACKGROUND_SECONDS
                and needs_more_background(self._scene.snapshot(), self._options.max_dropped)
            ):
                return
            await asyncio.sleep(1)

    def _is_still_dropping(self, waited: int) -> bool:
        """The fix rests on how long the drops went on, so the load must outlast them."""
        if not self._traffic.drops:
            return False
        last, record = self._traffic.drops[-1], self._scene.record
        quiet = self._scene.now() - last.ended
        if (
            self._plan.stage == "cluster"
            and last.route in record.proxied
            and "connect" in record.symptoms(last)
        ):
            # What a proxy sends to a pod that is gone hangs before it fails.
            return quiet < 1 + self._plan.request.timeout
        return quiet < 1 and waited < MOST_BACKGROUND_SECONDS

    async def _abandon(self, reason: str) -> None:
        record = self._scene.record
        record.spoilers.append(f"The drill was cut short: {reason.rstrip('.')}.")
        record.spoilers.append(self._stage.aftermath() if record.disrupted_at else "Nothing was restarted.")
        if self._loaded and self._load_ended is None:
            self._load_ended = self._scene.now()
            await self._loaded.stop(LAST_WORDS_SECONDS)

    def _conclude(self) -> DrillResult:
        if self._close_up:
            self._close_up.conclude()
        self._scene.count_endpoints(1)
        record = self._scene.snapshot()
        record.duration = self._load_ended or 0
        if self._loaded:
            record.clock_error = max(clock.error_after(record.duration) for clock in self._loaded.alignments)
        else:
            record.pods = []
        result = build_result(self._plan, self._options, record, self._traffic, self._started_at)
        return self._stage.conclude(result, record)

    async def _clean_up(self, cleanup: AsyncExitStack) -> list[str]:
        await self._scene.close()
        try:
            await cleanup.aclose()
        except EnvironmentFailedError as error:
            return [f"Could not remove all that the drill made: {error}"]
        return []


async def _uninterrupted(work: Awaitable[list[str]]) -> list[str]:
    """Finish cleaning up even if cancelled meanwhile."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
