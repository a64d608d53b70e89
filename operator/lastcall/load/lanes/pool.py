"""The connections of one lane on one route."""

from collections import OrderedDict, deque
from dataclasses import dataclass
from itertools import chain
from time import monotonic
from typing import Self

from lastcall.load.connections.addresses import Addresses, split_address
from lastcall.load.connections.connection import Connection, Times
from lastcall.load.connections.failures import Failure
from lastcall.load.connections.request import Request, prepare
from lastcall.load.lanes.network import Network
from lastcall.load.lanes.pacer import MAX_LATENESS
from lastcall.load.protocols import connection_type
from lastcall.model.traffic import Lane, RequestSpec, Route

REUSE_DELAY_SECONDS = 0.005
"""The pause before a connection is reused, since many servers close right after a reply unannounced."""
SHORT_IDLE_SECONDS = 0.8
"""Shorter than any server's keep-alive timeout."""
KEEP_ALIVE_MARGIN_SECONDS = 0.03


@dataclass(frozen=True)
class Target:
    route: str
    addresses: Addresses
    protocol: type[Connection]
    request: Request
    slow_request: Request | None

    @classmethod
    def of(cls, route: Route, spec: RequestSpec) -> Self:
        protocol = connection_type(spec.protocol or "http")
        request = prepare(spec, route, protocol.alpn)
        slow_request = prepare(spec, route, protocol.alpn, slow=True) if spec.slow_path else None
        if route.addresses is None:
            entries = [(request.host, request.port)]
        else:
            entries = [split_address(address) for address in route.addresses]
        return cls(route.name, Addresses(entries), protocol, request, slow_request)


class Pool:
    """Rotates over `size` kept-alive connections. With a size of 0, each request has its own."""

    pod: str | None = None
    has_kept_alive = False

    def __init__(self, network: Network, target: Target, lane: Lane, size: int = 0) -> None:
        self.request = target.slow_request if lane == "slow" and target.slow_request else target.request
        self.target = target
        self.reuse_delay = REUSE_DELAY_SECONDS
        self._network = network
        self._recorder = network.recorder
        self._latencies: list[float] | deque[float] = (
            deque(maxlen=0) if lane == "slow" else network.recorder.latencies
        )
        self._lane = lane
        self._size = size
        self._rotation: set[Connection] = set()
        self._idle: deque[Connection] = deque()
        self._idle_spares: OrderedDict[Connection, None] = OrderedDict()
        """Opened when all the others were busy. The last one used goes first, so that the rest can close."""
        self._reconnections: set[Connection] = set()

    def send(self, times: Times) -> None:
        self._count(1)
        self._close_spares(times[1])
        if len(self._rotation) >= self._size and (connection := self._take_idle(times[1])):
            connection.send(times)
        else:
            self._open(times)

    def send_many(self, planned: float, interval: float, count: int, now: float) -> None:
        """Send a batch. Sockets are not checked for a close, since the event loop has just polled them."""
        if not self._size:
            self._count(count)
            for index in range(count):
                self._open((planned + index * interval, now))
            return
        self._close_spares(now)
        idle, spares = self._idle, self._idle_spares
        ready = 0
        if len(self._rotation) >= self._size and not (idle and now - idle[0].idle_since > SHORT_IDLE_SECONDS):
            ready = min(count, len(idle) + len(spares))
        self._count(ready)
        for index in range(ready):
            (idle.popleft() if idle else spares.popitem()[0]).send((planned + index * interval, now))
        for index in range(ready, count):
            self.send((planned + index * interval, now))

    def opened(self, connection: Connection) -> None:
        pass

    def available(self, connection: Connection) -> None:
        self.has_kept_alive = True
        if connection in self._rotation:
            self._idle.append(connection)
        elif not connection.ended:
            self._idle_spares[connection] = None

    def retired(self, connection: Connection) -> None:
        self._remove_idle(connection)
        self._rotation.discard(connection)

    def closed(self, connection: Connection) -> None:
        self._network.connections.discard(connection)
        self._reconnections.discard(connection)
        if connection.unsized:
            self._recorder.unsized = True

    def served(self, connection: Connection, times: Times) -> None:
        now = connection.idle_since = monotonic()
        self._latencies.append(now - times[0])

    def dropped(self, connection: Connection, times: Times, failure: Failure) -> None:
        connection.idle_since = monotonic()
        self._record(connection, times, failure)

    def _record(self, connection: Connection, times: Times, failure: Failure) -> None:
        if failure.outcome == "reset" and self._network.stalls.lost_since(times[1]) > MAX_LATENESS:
            # We were stalled, so the server may have timed out before we wrote the request.
            self.unsent("the runner was held up")
        else:
            self._recorder.drop(self.target.route, self._lane, self.pod, connection, times, failure)

    def unsent(self, reason: str) -> None:
        self._count(-1)
        self._recorder.unsent[reason] += 1

    def turned_away(self, connection: Connection, times: Times) -> None:
        """Send the request again on a new connection, as a client would. A second refusal is a drop."""
        if connection in self._reconnections and times[1] == connection.begun:
            self.dropped(connection, times, Failure("refused", "a new connection was sent away too"))
        elif reconnection := self._open(times):
            self._reconnections.add(reconnection)

    def _count(self, requests: int) -> None:
        self._recorder.sent[self.target.route, self._lane] += requests

    def _take_idle(self, now: float) -> Connection | None:
        for connection in chain(self._idle, reversed(self._idle_spares)):
            idle = now - connection.idle_since
            if idle >= self.reuse_delay and not (_may_be_timing_out(idle) or connection.has_unread()):
                self._remove_idle(connection)
                return connection
        return None

    def _remove_idle(self, connection: Connection) -> None:
        if connection not in self._rotation:
            self._idle_spares.pop(connection, None)
        elif connection in self._idle:
            self._idle.remove(connection)

    def _close_spares(self, now: float) -> None:
        while oldest := next(iter(self._idle_spares), None):
            if now - oldest.idle_since <= SHORT_IDLE_SECONDS or oldest.requests:
                return
            oldest.close()

    def _open(self, times: Times) -> Connection | None:
        network, protocol = self._network, self.target.protocol
        if len(network.connections) >= network.max_connections:
            self.unsent(f"{network.max_connections} connections were open, the limit")
            return None
        rotates = len(self._rotation) < self._size
        keep_alive = rotates or (self._size > 0 and protocol.reusable)
        connection = protocol(self, next(network.numbers), times, keep_alive=keep_alive)
        if (address := self.target.addresses.pick()) is None:
            connection.fail(Failure("refused", "no endpoints"))
            return None
        network.connections.add(connection)
        if rotates:
            self._rotation.add(connection)
        connection.dial(address)
        return connection


def _may_be_timing_out(idle: float) -> bool:
    """Whether a server's keep-alive timeout, which is whole seconds, may be closing the connection now."""
    return idle > 0.5 and abs(idle - round(idle)) < KEEP_ALIVE_MARGIN_SECONDS
