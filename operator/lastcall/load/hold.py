"""Keeps requests open on a stopping pod, so that an abrupt exit cannot fall between two of them."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from lastcall.load.addresses import Address, Addresses
from lastcall.load.connection import Connection, Times
from lastcall.load.failures import Failure
from lastcall.load.network import Network
from lastcall.load.pool import Pool, Target
from lastcall.model.traffic import IDLE_RACE_SECONDS, Lane
from lastcall.model.wire import Held

SLOT_SHARE = 0.8
"""Of the reused lane's slots, the part that held pods may have."""
MOST_SAVED_SLOTS = 4
LOAN_SECONDS = 3
"""How far ahead of their slots the held pods may get."""
QUICK_SECONDS = 0.02
MAX_STRETCHES = 50


class HeldPool(Pool):
    """Connections straight to a pod. They open at once, and are never opened again."""

    def __init__(self, hold: "PodHold", network: Network, target: Target, lane: Lane, width: int) -> None:
        super().__init__(network, target, lane, width)
        self.pod = hold.pod
        self.last_sent = 0.0
        self.connections: set[Connection] = set()
        self._hold = hold
        self._most_open = 1 if lane == "slow" else 2
        self.reply_seconds = 0.0
        self._in_doubt: list[tuple[Connection, Times, Failure]] = []

    @property
    def open_requests(self) -> int:
        return sum(len(connection.requests) for connection in self.connections)

    def connect(self) -> None:
        # Each asks at once: a server with one worker would wait for a silent connection and serve no other.
        for _ in range(self._width):
            self.last_sent = monotonic()
            if connection := self._open((self.last_sent, self.last_sent)):
                self.connections.add(connection)

    def offer(self, times: Times) -> bool:
        """Send a request, if one more is needed. They are staggered, so as not to end together."""
        now, already_open = times[1], self.open_requests
        if already_open >= self._most_open or (
            already_open and now - self.last_sent < self.reply_seconds / 3
        ):
            return False
        if not (connection := self._take_idle(now)):
            return False
        self.last_sent = now
        connection.send(times)
        self._began_request()
        return True

    def opened(self, connection: Connection) -> None:
        self._hold.borrow_slot()
        self._began_request()

    def closed(self, connection: Connection) -> None:
        super().closed(connection)
        self.connections.discard(connection)
        self._hold.review()

    def served(self, connection: Connection, times: Times) -> None:
        super().served(connection, times)
        self.reply_seconds = connection.idle_since - times[1]
        # The pod finishes what it has begun, so it had closed those connections as idle.
        self._excuse_doubts()
        self._hold.review()

    def dropped(self, connection: Connection, times: Times, failure: Failure) -> None:
        """Any server loses a request that crosses its close. Holding provokes that, so it is no proof."""
        if failure.idle_race and (took := monotonic() - times[1]) < IDLE_RACE_SECONDS:
            connection.idle_since = monotonic()
            self._in_doubt.append((connection, times, failure))
            # A quick pod has no other request open to vouch for it.
            if took < IDLE_RACE_SECONDS / 2 and self.reply_seconds < QUICK_SECONDS:
                self._excuse_doubts()
        elif connection.established:
            super().dropped(connection, times, failure)
        self._hold.review()

    def settle_doubts(self) -> None:
        while self._in_doubt and not self.open_requests:
            self._record(*self._in_doubt.pop())

    def unsent(self, reason: str) -> None:
        self._recorder.unsent[reason] += 1

    def turned_away(self, connection: Connection, times: Times) -> None:
        """A client would reconnect through the route, which the other lanes test."""
        self._hold.review()

    def _excuse_doubts(self) -> None:
        self._count(-len(self._in_doubt))
        self._hold.crossed += len(self._in_doubt)
        self._in_doubt.clear()

    def _began_request(self) -> None:
        self._count(1)
        self._hold.requests += 1
        self._hold.review()


class PodHold:
    def __init__(self, holds: "Holds", pod: str, address: Address) -> None:
        self.pod = pod
        self.requests = 0
        self.crossed = 0
        self.released = False
        self._holds = holds
        self._busy: deque[tuple[float, float]] = deque(maxlen=MAX_STRETCHES)
        self._busy_since: float | None = None
        target = replace(holds.target, addresses=Addresses([address]))
        self.pools = [HeldPool(self, holds.network, target, "reused", target.protocol.per_hold)]
        if target.slow_request:
            self.pools.append(HeldPool(self, holds.network, target, "slow", 1))

    def start(self) -> None:
        for pool in self.pools:
            pool.connect()
        self.review()

    def release(self) -> None:
        self.released = True
        self.review()

    def borrow_slot(self) -> None:
        self._holds.borrowed += 1

    def review(self) -> None:
        """Note whether the pod is busy, and report once the last connection has ended."""
        for pool in self.pools:
            pool.settle_doubts()
        connections = [connection for pool in self.pools for connection in pool.connections]
        if self.released:
            for connection in connections:
                if not (connection.established and connection.requests):
                    connection.close()
        busy = any(each.established and (each.requests or each.stream) for each in connections)
        if busy and self._busy_since is None:
            self._busy_since = monotonic()
        elif not busy and self._busy_since is not None:
            self._busy.append((self._busy_since, monotonic()))
            self._busy_since = None
        if all(connection.ended for connection in connections):
            held = Held(pod=self.pod, requests=self.requests, crossed=self.crossed, busy=list(self._busy))
            self._holds.finish(self, held)


class Holds:
    """The pods that are held for one route. They share its reused lane's slots."""

    def __init__(self, network: Network, target: Target, report: Callable[[Held], None]) -> None:
        self.network = network
        self.target = target
        self.pods: list[PodHold] = []
        self.borrowed = 0
        self._report = report
        self._credit = 0.0

    def add(self, pod: str, address: Address) -> None:
        self.pods.append(hold := PodHold(self, pod, address))
        hold.start()

    def release(self, pod: str | None = None) -> None:
        for hold in list(self.pods):
            if pod in (None, hold.pod):
                hold.release()

    def finish(self, hold: PodHold, held: Held) -> None:
        if hold in self.pods:
            self.pods.remove(hold)
            self._report(held)

    def take(self, times: Times, interval: float) -> bool:
        """Send what the held pods need now, and tell whether this slot pays for one such request."""
        self._credit = min(self._credit + SLOT_SHARE, MOST_SAVED_SLOTS)
        pools = [pool for hold in self.pods if not hold.released for pool in hold.pools]
        for pool in sorted(pools, key=lambda pool: (pool.open_requests, pool.last_sent)):
            if self._may_send(pool, interval) and pool.offer(times):
                self.borrowed += 1
        if self._credit < 1 or not self.borrowed:
            return False
        self.borrowed -= 1
        self._credit -= 1
        return True

    def _may_send(self, pool: HeldPool, interval: float) -> bool:
        if pool.reply_seconds > interval:
            return self.borrowed < LOAN_SECONDS / interval
        # A pod that answers between two slots cannot be kept busy, so it gets only a slot that is free now.
        return self._credit >= 1 and not self.borrowed
