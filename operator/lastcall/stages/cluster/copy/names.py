"""Follows what a sealed copy asks of its name server."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from time import monotonic

from lastcall.drill.running.runners import START_SECONDS
from lastcall.drill.running.state import DrillState
from lastcall.load.runner.link import RunnerLink
from lastcall.model import wire
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.seal import HOST_NAME

MOST_NAMES = 20
"""A program that makes up names must not fill the memory or the result."""


class NameServerLink(RunnerLink):
    """The link to the runner that serves the names. The drill gets only the messages about its load."""

    def __init__(self, link: RunnerLink, state: DrillState, own_name: str) -> None:
        self.failing_since: float | None = None
        """Since when the copy answers the first route with a server error."""
        self.unanswered = False
        """Whether the last try of that route got a server error or no answer."""
        self._link, self._own_name = link, own_name
        self._searches: Sequence[str] = ()
        self._refused: dict[str, defaultdict[str, list[float]]] = {}
        self._found: set[str] = set()
        self._for_drill: asyncio.Queue[wire.Message] = asyncio.Queue()
        self._served: asyncio.Queue[wire.NamesServed] = asyncio.Queue()
        self._dialled: asyncio.Queue[wire.ApiDialled] = asyncio.Queue()
        state.spawn(self._sort_messages())

    async def serve_names(self, connect: list[str], more_searches: Sequence[str]) -> wire.NamesServed:
        await self.send(wire.ServeNames(connect=connect))
        served = await _answer(self._served)
        self._searches = [*served.searches[3:], *more_searches]
        return served

    async def reaches_api(self) -> bool:
        await self.send(wire.DialApi())
        return (await _answer(self._dialled)).connected

    def refused(self) -> dict[str, dict[str, list[float]]]:
        """For each name that the copy did not get, the monotonic times at which each address asked."""
        # A resolver also tries each name under the node's search domains.
        tries = {f"{name}.{each}" for name in (*self._refused, *self._found) for each in self._searches}
        return {name: asked for name, asked in self._refused.items() if name not in tries | self._found}

    async def _sort_messages(self) -> None:
        while True:
            match message := await self._link.receive():
                case wire.NamesServed():
                    self._served.put_nowait(message)
                case wire.ApiDialled():
                    self._dialled.put_nowait(message)
                case wire.NameAsked():
                    self._note(message)
                case wire.Failed():
                    raise (InputError if message.bad_input else EnvironmentFailedError)(message.message)
                case _:
                    if isinstance(message, wire.Checked) and message.answers:
                        self._note_status(next(iter(message.answers.values())))
                    self._for_drill.put_nowait(message)

    def _note(self, asked: wire.NameAsked) -> None:
        name = asked.name
        if (
            not HOST_NAME.fullmatch(name)
            or name.startswith(self._own_name)
            or name.split(".")[0] == "localhost"
        ):
            return
        while name.startswith("_") and "." in name:
            name = name.partition(".")[2]
        room = MOST_NAMES * (1 + len(self._searches))
        if asked.found:
            if len(self._found) < room:
                self._found.add(name)
        elif name in self._refused or len(self._refused) < room:
            self._refused.setdefault(name, defaultdict(list))[asked.client].append(monotonic())

    def _note_status(self, answer: wire.Answer) -> None:
        failing = not answer.served and (answer.status or 0) >= 500
        self.failing_since = (self.failing_since or monotonic()) if failing else None
        self.unanswered = failing or not (answer.served or answer.status)

    async def receive(self) -> wire.Message:
        return await self._for_drill.get()

    async def write(self, data: bytes) -> None:
        await self._link.send_bytes(data)

    async def read(self) -> bytes:
        return await self._link.read()

    async def close(self) -> None:
        await self._link.close()


async def _answer[Message](queue: asyncio.Queue[Message]) -> Message:
    try:
        return await asyncio.wait_for(queue.get(), START_SECONDS)
    except TimeoutError:
        raise EnvironmentFailedError(f"the copy's name server did not answer in {START_SECONDS} s") from None
