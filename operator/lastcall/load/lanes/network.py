"""What all the pools of one run share: the record, the open connections and their deadlines."""

import asyncio
import resource
from contextlib import suppress
from itertools import count
from time import monotonic

from lastcall.load.connections.connection import LINGER_SECONDS, Connection
from lastcall.load.connections.failures import TOO_FAST
from lastcall.load.lanes.recorder import Recorder
from lastcall.load.lanes.stalls import Stalls

MAX_CONNECTIONS = 20_000
SPARE_DESCRIPTORS = 64
SWEEP_SECONDS = 0.01


class Network:
    def __init__(self) -> None:
        self.recorder = Recorder()
        self.stalls = Stalls()
        self.connections: set[Connection] = set()
        self.numbers = count(1)
        self.max_connections = _raise_file_limit(MAX_CONNECTIONS + SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS

    async def enforce_deadlines(self, shortest_timeout: float) -> None:
        """Time out requests and reset lingering connections. One timer per request would cost too much."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.stalls.watch())
            while True:
                now = monotonic()
                self._abort_lingering(now)
                earliest = min(self._expire_overdue(now), now + min(shortest_timeout, LINGER_SECONDS))
                await asyncio.sleep(max(earliest - now, SWEEP_SECONDS))

    async def drain(self) -> None:
        while any(connection.requests for connection in self.connections):  # noqa: ASYNC110
            await asyncio.sleep(SWEEP_SECONDS)

    def close(self) -> None:
        for connection in list(self.connections):
            connection.close()
        asyncio.get_running_loop().call_later(
            LINGER_SECONDS, self._abort_lingering, monotonic() + LINGER_SECONDS
        )

    def _abort_lingering(self, now: float) -> None:
        for connection in [connection for connection in self.connections if connection.abort_at <= now]:
            connection.abort()

    def _expire_overdue(self, now: float) -> float:
        earliest = float("inf")
        for connection in [connection for connection in self.connections if connection.requests]:
            for key, (_, sent) in list(connection.requests.items()):
                deadline = sent + connection.request.timeout
                if deadline <= now:
                    # Stalls extend a deadline, so an endless reply that stalls us would never time out.
                    if connection.unparsed or self.stalls.worked_since(sent) > connection.request.timeout:
                        connection.give_up(TOO_FAST)
                        break
                    deadline += self.stalls.lost_since(sent)
                if deadline > now:
                    earliest = min(earliest, deadline)
                elif key in connection.requests:
                    connection.expire(key)
        return earliest


def _raise_file_limit(wanted: int) -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard))
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return wanted
