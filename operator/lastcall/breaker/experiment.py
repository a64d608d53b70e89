"""The steps of a breaker test. Where order matters, a step holds calls and does not rely on timing.

The dependency is, in turn, and healthy again after each outage:

    healthy   which calls belong to a request
    failing   the failures until the breaker opens, how long it stays open, and how many trial calls pass
    refusing  whether refusals open it
    hanging   the timeout, and whether timeouts open it
    flaky     the calls per request, their backoff and their jitter
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from lastcall.breaker.burst import send_burst
from lastcall.breaker.harness import Harness, NotListeningError
from lastcall.breaker.outage import fail_until_open
from lastcall.breaker.recording import Exchange, Recovery, Step
from lastcall.breaker.requirements import WAVE_SIZE, Requirements
from lastcall.breaker.retries import measure_retries
from lastcall.model.breaker import DependencyState
from lastcall.model.errors import EnvironmentFailedError

BASELINE_REQUESTS = 4  # few, since a breaker that goes by the failure rate counts them
RECOVERED_STREAK = 12  # more than common breakers allow as trial calls
WAVES_SECONDS = 15  # the longest outage of refusals or hangs; its check is unknown after that
PADDING = 2  # successes for each failure, which keeps the failure rate under the usual half
MAX_SAMPLES = 100  # of one request's retries, if their delays stay unclear
ENDLESS_RETRIES = 50  # a request that has made more calls is let through
WRONG_REPLY_SECONDS = 5


class Experiment:
    def __init__(self, harness: Harness, requirements: Requirements, announce: Callable[[str], None]) -> None:
        self.harness = harness
        self.recording = harness.recording
        self.requirements = requirements
        self.announce = announce
        self.wait = harness.options.wait_seconds

    async def run(self) -> None:
        await self._await_start()
        await self._baseline()
        await self._set_dependency("failing")
        opened = await fail_until_open(self.harness, self.requirements, self.announce)
        if opened:
            await self._half_open()
        await self._recover()
        self.recording.capacity = await send_burst(
            self.harness, "capacity", self.requirements.burst_size, "healthy"
        )
        await self._try_outage("refusing", thorough=opened)
        await self._recover()
        await self._hang(try_breaker=opened)
        await self._recover()
        await self._sample_retries()

    async def _await_start(self) -> None:
        self.announce("waiting for the service to start")
        harness, deadline = self.harness, self.wait
        clearest: Exchange | None = None
        while True:
            with suppress(NotListeningError):
                exchange = await harness.request("start")
                if exchange.served:
                    return
                if exchange.calls or not (clearest and clearest.calls):  # an open breaker hides the cause
                    clearest = exchange
                if exchange.calls or (exchange.status or 500) < 500:  # the service is up, so do not wait long
                    deadline = min(deadline, harness.now() + WRONG_REPLY_SECONDS)
            if await harness.process.wait(timeout=0.1) or harness.now() > deadline:
                hint = "the service must take its port from $PORT or {port}, or give --port"
                raise EnvironmentFailedError(
                    _not_served(clearest) if clearest else f"nothing listens on port {harness.port}: {hint}"
                )

    async def _baseline(self) -> None:
        self.harness.begin()
        await self._set_dependency("healthy")
        exchanges = [await self._paced("baseline") for _ in range(BASELINE_REQUESTS)]
        if bad := next((exchange for exchange in exchanges if not exchange.served), None):
            raise EnvironmentFailedError(_not_served(bad))
        counts = [Counter(call.target for call in exchange.calls) for exchange in exchanges]
        steady = [target for target in counts[0] if all(target in count for count in counts)]
        if not steady:
            raise EnvironmentFailedError(
                "the same request called different paths each time, so there is no call to measure"
            )
        self.harness.targets = set(steady)
        self.recording.calls_per_request = sum(counts[0][target] for target in steady)
        self.recording.retry_target = next(
            (target for target in steady if all(count[target] == 1 for count in counts)), None
        )

    async def _half_open(self) -> None:
        """Hold the trial call, so that the breaker stays half-open while a burst arrives."""
        self.announce("the breaker is open: waiting for a trial call")
        harness = self.harness
        harness.dependency.answer = None
        began = harness.now()
        deadline = began + max(self.wait, self.requirements.open_wait)
        while harness.now() < deadline:
            exchange, task = harness.start("open")
            await harness.until(lambda: exchange.calls or task.done())  # noqa: B023
            if exchange.calls:
                exchange.step = "trial"
                self.recording.trial = await send_burst(
                    harness, "trial", self.requirements.burst_size, "failing", task
                )
                return
            await harness.finish(task)
            await self.harness.pause(began)

    async def _recover(self) -> None:
        await self._set_dependency("healthy")
        began = self.harness.now()
        deadline = began + max(self.wait, self.requirements.open_wait)
        exchanges: list[Exchange] = []
        streak = 0
        while streak < RECOVERED_STREAK and (streak or self.harness.now() < deadline):
            exchanges.append(await self.harness.request("recovery"))
            streak = streak + 1 if exchanges[-1].served else 0
            if not streak:
                await self.harness.pause(began)
        self.recording.recoveries.append(
            Recovery(began, self.harness.now(), exchanges, complete=bool(streak))
        )
        if not streak:
            raise EnvironmentFailedError("the service did not recover in time; raise --wait to allow longer")

    async def _try_outage(self, state: DependencyState, thorough: bool = True) -> None:
        """Find out whether this kind of outage opens the breaker.

        Refused calls cannot be seen, so each round ends with one request to a healthy dependency.
        """
        deadline = self.harness.now() + WAVES_SECONDS
        # A breaker that goes by rate weighs these against all earlier requests, even rejected ones.
        enough = max(self.requirements.failure_limit, 3 * len(self.recording.exchanges)) // WAVE_SIZE + 1
        # The last round is needed if the check before it got through as a trial call.
        for count in (1, enough, 1) if thorough else (1,):
            await self._set_dependency(state)
            for _ in range(count):
                if self.harness.now() > deadline:
                    return
                await self.harness.wave("wave")
            await self._set_dependency("healthy")
            if (await self.harness.request("check")).short_circuited:
                self.recording.opens_on[state] = True
                return
        if thorough:
            self.recording.opens_on[state] = False

    async def _hang(self, try_breaker: bool) -> None:
        harness, target = self.harness, self.recording.retry_target
        await self._set_dependency("hanging")
        patience = self.requirements.timeout_wait
        exchange, task = harness.start("hang", limit=patience + self.wait)

        def gave_up() -> bool:
            retried = target is not None and len(exchange.calls_to(target)) > 1
            return task.done() or retried or any(call.outcome for call in exchange.calls)

        await harness.until(lambda: exchange.calls or task.done())
        timed_out = await harness.until(gave_up, patience)
        self.recording.hang_ended = harness.now()
        if try_breaker and timed_out and self._concurrency() >= WAVE_SIZE:
            await self._try_outage("hanging")
        await self._set_dependency("healthy")
        await harness.finish(task)

    async def _sample_retries(self) -> None:
        deadline = self.harness.now() + self.wait
        for _ in range(MAX_SAMPLES):
            self.harness.record_stalls()
            if measure_retries(self.recording).settled or self.harness.now() > deadline:
                break
            await self._set_dependency("flaky")
            if not await self._sample():
                await self._recover()
        await self._set_dependency("healthy")

    async def _sample(self) -> bool:
        """Fail every call of one request, to time its retries. Returns False if the breaker may have opened.

        Successful requests in between keep the breaker closed. They run while its call is held, so their
        calls cannot be mistaken for its retries.
        """
        harness, dependency = self.harness, self.harness.dependency
        exchange, task = harness.start("sample")

        released = 0

        def called_again() -> bool:
            return len(exchange.calls) > released

        closed = self._concurrency() > 1
        while await harness.until(lambda: called_again() or task.done()) and not task.done():
            dependency.answer = "healthy"
            if len(exchange.calls) > ENDLESS_RETRIES:
                dependency.release("healthy")
                break
            for _ in range(PADDING):
                closed = closed and (await harness.request("padding")).served
            dependency.answer = None
            dependency.release("failing")
            released = len(exchange.calls)
        await harness.finish(task)
        return closed and not exchange.short_circuited

    def _concurrency(self) -> int:
        return self.recording.capacity.passed if self.recording.capacity else 1

    async def _set_dependency(self, state: DependencyState) -> None:
        states = self.recording.dependency_states
        if not states or states[-1][1] != state:
            self.announce(f"the dependency is {state}")
        await self.harness.set_dependency(state)

    async def _paced(self, step: Step) -> Exchange:
        exchange = await self.harness.request(step)
        await self.harness.pause()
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
