"""Connections straight to one pod, whose requests are sent and judged by a probe."""

from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Protocol

from lastcall.load.connections.connection import Connection, Times
from lastcall.load.connections.failures import Failure
from lastcall.load.lanes.network import Network
from lastcall.load.lanes.pool import Pool, Target
from lastcall.model.traffic import Lane

REUSE_DELAY_SECONDS = 0.002

CountDrop = Callable[[], None]
"""Counts a failed request as dropped."""


class Observer(Protocol):
    pod: str
    may_connect: bool

    def opened(self, connection: Connection) -> None: ...

    def served(self, pool: "DirectPool", connection: Connection, sent: float) -> None: ...

    def failed(
        self, pool: "DirectPool", connection: Connection, sent: float, failure: Failure, count: CountDrop
    ) -> None: ...

    def retired(self, connection: Connection) -> None: ...


class DirectPool(Pool):
    """One lane's connections straight to the pod. Its requests count only if they are dropped."""

    def __init__(self, probe: Observer, network: Network, target: Target, lane: Lane) -> None:
        super().__init__(network, target, lane, 1)
        self.pod, self.reuse_delay = probe.pod, REUSE_DELAY_SECONDS
        self.connections: set[Connection] = set()
        self.last_sent = -inf
        self.errors: list[tuple[float, Failure, CountDrop]] = []
        """Wrong answers and timeouts since the last good reply, each with when it ended."""
        self._probe = probe

    @property
    def open_requests(self) -> int:
        one_each = not self.target.protocol.reusable
        return len(self.connections) if one_each else sum(len(each.requests) for each in self.connections)

    @property
    def has_idle(self) -> bool:
        return bool(self._idle)

    def try_send(self, now: float, size: int) -> bool:
        """Connections open one at a time, each with a request: an idle one can block a one-worker server."""
        self._size = size
        opening = any(each.status is None for each in self.connections)
        if len(self._rotation) < size and not opening:
            if connection := self._open((now, now)):
                self.connections.add(connection)
        elif connection := self._take_idle(now):
            connection.send((now, now))
        if connection:
            self.last_sent = now
        return connection is not None

    def opened(self, connection: Connection) -> None:
        self._probe.opened(connection)

    def served(self, connection: Connection, times: Times) -> None:
        connection.idle_since = monotonic()
        self._probe.served(self, connection, times[1])

    def dropped(self, connection: Connection, times: Times, failure: Failure) -> None:
        ended = connection.idle_since = monotonic()

        def count() -> None:
            connection.idle_since = ended
            self._count(1)
            self._record(connection, times, failure)

        self._probe.failed(self, connection, times[1], failure, count)

    def turned_away(self, connection: Connection, times: Times) -> None:
        """A client would reconnect through the route, which the other lanes test."""

    def unsent(self, reason: str) -> None:
        self._probe.may_connect = False

    def retired(self, connection: Connection) -> None:
        super().retired(connection)
        if connection in self.connections:
            if connection.ended:
                self.connections.remove(connection)
            self._probe.retired(connection)
