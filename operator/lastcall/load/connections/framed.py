"""For protocols whose frames are parsed in Python, where one read can hold seconds of work."""

import asyncio
from abc import abstractmethod
from time import process_time

from lastcall.load.connections.connection import Connection
from lastcall.load.connections.failures import TOO_FAST

SLICE_BYTES = 4096
TURN_SECONDS = 0.002
MAX_UNPARSED_BYTES = 2 * 2**20


class FramedConnection(Connection):
    """Parses in short slices, so that a flood of data does not delay the timers.

    It never pauses reading: uvloop's TLS discards what it still holds when the server closes.
    """

    _next_turn: asyncio.Handle | None = None

    @abstractmethod
    def parse(self, data: bytes) -> None: ...

    def data_received(self, data: bytes) -> None:
        self.unparsed += data
        if len(self.unparsed) > MAX_UNPARSED_BYTES:
            self.give_up(TOO_FAST)
        self._take_turn()

    def connection_lost(self, exc: Exception | None) -> None:
        while self.unparsed:
            self._take_turn()
        super().connection_lost(exc)

    def _take_turn(self) -> None:
        if self._next_turn:
            self._next_turn.cancel()
        until = process_time() + TURN_SECONDS
        while self.unparsed and not self.ended:
            part = bytes(self.unparsed[:SLICE_BYTES])
            del self.unparsed[:SLICE_BYTES]
            self.parse(part)
            if self.unparsed and process_time() > until:
                self._next_turn = asyncio.get_running_loop().call_soon(self._take_turn)
                return
        self.unparsed.clear()
