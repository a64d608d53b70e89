"""Send commands to the load runners of one drill, and read their reports."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

from lastcall.drill.recording.clock import ClockOffset, estimate_offset
from lastcall.drill.recording.events import RunnerReported
from lastcall.drill.running.state import DrillState
from lastcall.load.runner.link import RunnerLink
from lastcall.model import wire
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.traffic import LoadSpec, RequestSpec, Route

# A runner under load reports ten times a second.
SILENCE_SECONDS = 10
START_SECONDS = 60


class Runners:
    def __init__(self, state: DrillState, links: Sequence[RunnerLink]) -> None:
        self.reports: asyncio.Queue[tuple[wire.Message, float]] = asyncio.Queue()
        """What they found on single pods, each with the offset from the runner's times to the drill's."""
        self.clock_offsets: list[ClockOffset] = []
        self._state = state
        self._links = links
        self._outboxes: list[asyncio.Queue[wire.Command]] = [asyncio.Queue() for _ in links]
        self._answers: dict[tuple[int, frozenset[str]], asyncio.Future[dict[str, wire.Answer]]] = {}
        self._last_heard: dict[int, float] = {}
        """When each runner that is under load last spoke."""
        self._stopping = False

    async def connect(self, known: Sequence[ClockOffset] = ()) -> None:
        try:
            async with asyncio.timeout(START_SECONDS):
                self.clock_offsets = [*known] or [await estimate_offset(link) for link in self._links]
        except TimeoutError:
            raise EnvironmentFailedError(f"the load runner did not answer in {START_SECONDS} s") from None
        for index in range(len(self._links)):
            self._state.spawn(self._read(index))
            self._state.spawn(self._write(index))
        self._state.spawn(self._watch_for_silence())

    def send_to_first(self, command: wire.Command) -> None:
        self._outboxes[0].put_nowait(command)

    def send_to_all(self, command: wire.Command) -> None:
        for outbox in self._outboxes:
            outbox.put_nowait(command)

    async def ask(self, routes: list[Route], request: RequestSpec, runner: int = 0) -> dict[str, wire.Answer]:
        """Send one request on each route. It is not counted as load."""
        if not routes:
            return {}
        answers = self._answers[runner, frozenset(route.name for route in routes)] = asyncio.Future()
        self._outboxes[runner].put_nowait(wire.Check(routes=routes, request=request))
        try:
            return await asyncio.wait_for(answers, request.timeout + START_SECONDS)
        except TimeoutError:
            raise EnvironmentFailedError("the load runner stopped answering") from None

    async def failures_elsewhere(self, routes: list[Route], request: RequestSpec) -> dict[str, wire.Answer]:
        """The routes that do not serve some runner after the first. Its node may hear of a Service later."""
        asked = (self.ask(routes, request, runner) for runner in range(1, len(self._links)))
        answers = await asyncio.gather(*asked)
        return {name: answer for each in answers for name, answer in each.items() if not answer.served}

    def start(self, spec: LoadSpec) -> None:
        self._last_heard = dict.fromkeys(range(len(self._links)), monotonic())
        self.send_to_all(wire.Start(spec=replace(spec, rate=spec.rate / len(self._links))))

    async def stop(self, timeout: float) -> bool:
        """Stop the load. Returns whether every open request ended in time."""
        if not self._stopping:
            self._stopping = True
            self.send_to_all(wire.Stop())
        return await self._state.until(lambda: not self._last_heard, timeout)

    async def _write(self, index: int) -> None:
        while True:
            await self._links[index].send(await self._outboxes[index].get())

    async def _read(self, index: int) -> None:
        while True:
            message = await self._links[index].receive()
            if index in self._last_heard:
                self._last_heard[index] = monotonic()
            self._take(message, index)

    def _take(self, message: wire.Message, index: int) -> None:
        offset = self.clock_offsets[index].offset - self._state.origin
        match message:
            case wire.Tick():
                self._state.emit(RunnerReported(self._state.now(), index, message, offset))
            case wire.Checked():
                answers = self._answers.pop((index, frozenset(message.answers)), None)
                if answers and not answers.done():
                    answers.set_result(message.answers)
            case wire.Done():
                if not self._stopping:
                    raise EnvironmentFailedError("the load ended before the drill did")
                self._state.emit(RunnerReported(self._state.now(), index, message, offset))
                self._last_heard.pop(index, None)
            case wire.Failed():
                raise (InputError if message.bad_input else EnvironmentFailedError)(message.message)
            case _:
                self.reports.put_nowait((message, offset))

    async def _watch_for_silence(self) -> None:
        def silent() -> bool:
            return not self._stopping and any(
                monotonic() - at > SILENCE_SECONDS for at in self._last_heard.values()
            )

        await self._state.until(silent)
        raise EnvironmentFailedError(f"the load runner said nothing for {SILENCE_SECONDS} s")
