"""The steps of a run. Where it can, a step holds calls to force an order, and does not trust a clock."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from lastcall.breaker.burst import send_burst
from lastcall.breaker.demands import Demands
from lastcall.breaker.outage import fail_until_open
from lastcall.breaker.recording import Exchange, Recovery, Step
from lastcall.breaker.retries import measure_retries
from lastcall.breaker.rig import WAVE_SIZE, NotListeningError, Rig
from lastcall.model.breaker import DependencyState
from lastcall.model.errors import EnvironmentFailedError

BASELINE_REQUESTS = 4  # few, since a breaker that goes by the failure rate counts them
RECOVERED_STREAK = 12  # more than common breakers allow as trial calls
WAVES_SECONDS = 15
PADDING = 2
MAX_SAMPLES = 100
ENDLESS_RETRIES = 50
WRONG_REPLY_SECONDS = 5


class Experiment:
    def __init__(self, rig: Rig, demands: Demands, announce: Callable[[str], None]) -> None:
        self.rig = rig
        self.recording = rig.recording
        self.demands = demands
        self.announce = announce
        self.wait = rig.options.wait_seconds

    async def run(self) -> None:
        await self._await_start()
        await self._baseline()
        await self._become("failing")
        opened = await fail_until_open(self.rig, self.demands, self.announce)
        if opened:
            await self._half_open()
        await self._recover()
        self.recording.capacity = await send_burst(self.rig, "capacity", self.demands.burst_size, "healthy")
        await self._provoke("refusing", insist=opened)
        await self._recover()
        await self._hang(try_breaker=opened)
        await self._recover()
        await self._sample_retries()

    async def _await_start(self) -> None:
        self.announce("waiting for the service to start")
        rig, deadline = self.rig, self.wait
        telling: Exchange | None = None
        while True:
            with suppress(NotListeningError):
                exchange = await rig.request("start")
                if exchange.served:
                    return
                if exchange.calls or not (telling and telling.calls):  # its breaker may hide the reason
                    telling = exchange
                if exchange.calls or (exchange.status or 500) < 500:  # waiting will hardly mend it
                    deadline = min(deadline, rig.now() + WRONG_REPLY_SECONDS)
            if await rig.process.wait(timeout=0.1) or rig.now() > deadline:
                hint = "the service must take its port from $PORT or {port}, or give --port"
                raise EnvironmentFailedError(
                    _not_served(telling) if telling else f"nothing listens on port {rig.port}: {hint}"
                )

    async def _baseline(self) -> None:
        self.rig.begin()
        await self._become("healthy")
        exchanges = [await self._paced("baseline") for _ in range(BASELINE_REQUESTS)]
        if bad := next((exchange for exchange in exchanges if not exchange.served), None):
            raise EnvironmentFailedError(_not_served(bad))
        counts = [Counter(call.target for call in exchange.calls) for exchange in exchanges]
        steady = [target for target in counts[0] if all(target in count for count in counts)]
        if not steady:
            raise EnvironmentFailedError("the same request made different calls each time")
        self.rig.targets = set(steady)
        self.recording.calls_per_request = sum(counts[0][target] for target in steady)
        self.recording.retry_target = next(
            (target for target in steady if all(count[target] == 1 for count in counts)), None
        )

    async def _half_open(self) -> None:
        """Hold the trial call, so that the breaker stays half-open while a burst arrives."""
        self.announce("the breaker is open: waiting for a trial call")
        rig = self.rig
        rig.dependency.answer = None
        began = rig.now()
        deadline = began + max(self.wait, self.demands.open_wait)
        while rig.now() < deadline:
            exchange, task = rig.start("open")
            await rig.until(lambda: exchange.calls or task.done())  # noqa: B023
            if exchange.calls:
                exchange.step = "trial"
                self.recording.trial = await send_burst(
                    rig, "trial", self.demands.burst_size, "failing", task
                )
                return
            await rig.finish(task)
            await self.rig.pause(began)

    async def _recover(self) -> None:
        await self._become("healthy")
        began = self.rig.now()
        deadline = began + max(self.wait, self.demands.open_wait)
        exchanges: list[Exchange] = []
        streak = 0
        while streak < RECOVERED_STREAK and (streak or self.rig.now() < deadline):
            exchanges.append(await self.rig.request("recovery"))
            streak = streak + 1 if exchanges[-1].served else 0
            if not streak:
                await self.rig.pause(began)
        self.recording.recoveries.append(Recovery(began, self.rig.now(), exchanges, complete=bool(streak)))
        if not streak:
            raise EnvironmentFailedError("the service did not recover in time; --wait allows longer")

    async def _provoke(self, state: DependencyState, insist: bool = True) -> None:
        """Does the breaker open on this too? Refused calls cannot be seen, so look after each round."""
        deadline = self.rig.now() + WAVES_SECONDS
        # A breaker that goes by rate weighs these against all earlier requests, also those it turned away.
        enough = max(self.demands.failure_limit, 3 * len(self.recording.exchanges)) // WAVE_SIZE + 1
        # The last round is there in case the look before it was let through as a trial.
        for count in (1, enough, 1) if insist else (1,):
            await self._become(state)
            for _ in range(count):
                if self.rig.now() > deadline:
                    return
                await self.rig.wave("wave")
            await self._become("healthy")
            if (await self.rig.request("peek")).turned_away:
                self.recording.opens_on[state] = True
                return
        if insist:
            self.recording.opens_on[state] = False

    async def _hang(self, try_breaker: bool) -> None:
        rig, target = self.rig, self.recording.retry_target
        await self._become("hanging")
        patience = self.demands.timeout_wait
        exchange, task = rig.start("hang", limit=patience + self.wait)

        def gave_up() -> bool:
            retried = target is not None and len(exchange.calls_to(target)) > 1
            return task.done() or retried or any(call.outcome for call in exchange.calls)

        await rig.until(lambda: exchange.calls or task.done())
        timed_out = await rig.until(gave_up, patience)
        self.recording.hang_ended = rig.now()
        if try_breaker and timed_out and self._concurrency() >= WAVE_SIZE:
            await self._provoke("hanging")
        await self._become("healthy")
        await rig.finish(task)

    async def _sample_retries(self) -> None:
        deadline = self.rig.now() + self.wait
        for _ in range(MAX_SAMPLES):
            if measure_retries(self.recording).settled or self.rig.now() > deadline:
                break
            await self._become("flaky")
            if not await self._sample():
                await self._recover()
        await self._become("healthy")

    async def _sample(self) -> bool:
        """Fail one request's every call. False if the breaker may have opened.

        While its call is held it cannot call again, so the calls that come meanwhile are the padding's.
        """
        rig, dependency = self.rig, self.rig.dependency
        exchange, task = rig.start("sample")

        released = 0

        def called_again() -> bool:
            return len(exchange.calls) > released

        closed = self._concurrency() > 1
        while await rig.until(lambda: called_again() or task.done()) and not task.done():
            dependency.answer = "healthy"
            if len(exchange.calls) > ENDLESS_RETRIES:
                dependency.release("healthy")
                break
            for _ in range(PADDING):
                closed = closed and (await rig.request("padding")).served
            dependency.answer = None
            dependency.release("failing")
            released = len(exchange.calls)
        await rig.finish(task)
        return closed and not exchange.turned_away

    def _concurrency(self) -> int:
        return self.recording.capacity.passed if self.recording.capacity else 1

    async def _become(self, state: DependencyState) -> None:
        states = self.recording.dependency_states
        if not states or states[-1][1] != state:
            self.announce(f"the dependency is {state}")
        await self.rig.become(state)

    async def _paced(self, step: Step) -> Exchange:
        exchange = await self.rig.request(step)
        await self.rig.pause()
        return exchange


def _not_served(exchange: Exchange) -> str:
    if exchange.status is None:
        return "with a healthy dependency the request got no reply"
    if not exchange.succeeded:
        hint = "if it needs real replies, give --upstream" if exchange.calls else "check --path and --expect"
        return f"with a healthy dependency the request got {exchange.status}: {hint}"
    return (
        "the request succeeded without calling the stand-in dependency:"
        " check --dependency-env, and choose a --path that is not cached"
    )
