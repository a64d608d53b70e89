"""Our side of a runner that serves many drills (load/runner/shared.py)."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from lastcall.drill.recording.clock import DRIFT, ClockOffset, estimate_offset
from lastcall.load.runner.link import RunnerLink
from lastcall.load.runner.shared import SILENCE_SECONDS
from lastcall.model.errors import EnvironmentFailedError

PING_SECONDS = SILENCE_SECONDS / 4


class SharedRunner:
    def __init__(self, link: RunnerLink) -> None:
        self.link = link
        self.clock: ClockOffset | None = None
        """Always fresh, so that a drill need not spend round trips on it. None while no runner answers."""
        self.writing = asyncio.Lock()
        """A long command is sent in parts, which must stay together."""
        self.sessions: dict[bytes, asyncio.Queue[bytes]] = {}
        self._numbers = count()

    def open(self) -> RunnerLink:
        """A link that behaves as if the runner had no other."""
        return _Session(self, b"%d" % next(self._numbers))

    async def run(self, on_first_answer: Callable[[], None]) -> None:
        """Deliver its messages and keep it alive. Raises when it has ended or no longer answers."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._deliver())
                tasks.create_task(self._ping(on_first_answer))
        except* TimeoutError:
            raise EnvironmentFailedError("the load runner stopped answering") from None
        except* EnvironmentFailedError as errors:
            raise errors.exceptions[0] from None
        finally:
            self.clock = None
            for inbox in self.sessions.values():
                inbox.put_nowait(b"")

    async def _deliver(self) -> None:
        unread = b""
        while data := await self.link.read():
            *lines, unread = (unread + data).split(b"\n")
            for line in lines:
                number, _, message = line.partition(b" ")
                if inbox := self.sessions.get(number):
                    inbox.put_nowait(message + b"\n")
        raise await self.link.end_error()

    async def _ping(self, on_first_answer: Callable[[], None]) -> None:
        session = self.open()
        while True:
            found = await asyncio.wait_for(estimate_offset(session), SILENCE_SECONDS - PING_SECONDS)
            if not self.clock:
                on_first_answer()
            self.clock = ClockOffset(found.offset, found.error + DRIFT * PING_SECONDS)
            await asyncio.sleep(PING_SECONDS)


class _Session(RunnerLink):
    def __init__(self, runner: SharedRunner, number: bytes) -> None:
        self._runner, self._number = runner, number
        self._inbox = runner.sessions[number] = asyncio.Queue[bytes]()

    async def write(self, data: bytes) -> None:
        async with self._runner.writing:
            await self._runner.link.write(self._number + b" " + data)

    async def read(self) -> bytes:
        return await self._inbox.get()

    async def close(self) -> None:
        del self._runner.sessions[self._number]
        with suppress(ConnectionError):
            await self.write(b"\n")
