"""Turn one container's log into a drill's events."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from time import monotonic

from lastcall.drill.recording import events
from lastcall.drill.running.state import DrillState
from lastcall.jobs.ledger import Line
from lastcall.jobs.patterns import Reader, Sign

# The load's reports and the watches share this thread.
SLICE_SECONDS = 0.005


class JobLog:
    """From its creation the drill expects this log, and counts it as a gap until it is closed."""

    def __init__(self, state: DrillState, reader: Reader, uid: str, container: str) -> None:
        self._state, self._reader, self._source = state, reader, (uid, container)
        self.add([])

    async def signs[Tag](self, lines: Iterable[tuple[Tag, bytes]]) -> AsyncIterator[tuple[Tag, Sign]]:
        """What the lines say, each with its tag. A flood or a slow pattern holds up nothing else."""
        due = monotonic() + SLICE_SECONDS
        for tag, text in lines:
            if sign := self._reader(text):
                yield tag, sign
            if monotonic() > due:
                await asyncio.sleep(0)
                due = monotonic() + SLICE_SECONDS

    def add(self, lines: Iterable[Line]) -> None:
        self._state.emit(events.LogRead(self._state.now(), *self._source, tuple(lines)))

    def miss(self, why: str) -> None:
        self._state.emit(events.LogMissed(self._state.now(), *self._source, why))

    def close(self) -> None:
        self._state.emit(events.LogClosed(self._state.now(), *self._source))
