"""Keeps requests open on a stopping pod, so that an abrupt exit cannot fall between two of them."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from math import inf
from time import monotonic

from lastcall.load.connections.connection import Connection
from lastcall.load.connections.failures import Failure
from lastcall.load.connections.tcp_state import round_trip_seconds
from lastcall.load.lanes.network import Network
from lastcall.load.lanes.pool import Target
from lastcall.load.probes.direct_pool import CountDrop, DirectPool
from lastcall.load.probes.drain_evidence import DrainEvidence, Held, LostRequest, Reply
from lastcall.load.probes.drain_pace import LONGEST_PAUSE, DrainPace
from lastcall.load.probes.held_requests import HeldBody, HeldHead, HeldReplies, HeldRequests
from lastcall.load.probes.slow_requests import SlowRequests
from lastcall.load.protocols.http import HttpConnection
from lastcall.model.traffic import Drain
from lastcall.model.wire import ProbeDrain

TIMER_SECONDS = 0.001
HOLD_BELOW_SECONDS = 0.05
"""With slower handlers a request is open anyway, and a held one would only make the stop longer."""
RARELY_OPEN_SECONDS = 0.01
"""Timers cannot keep such quick handlers busy, so only a held request or a late reply is evidence."""
BLOCKED_SECONDS = 0.5


class DrainProbe:
    """Acts as kept-alive clients that were routed to the pod before it began to stop.

    With `observe_only`, the service keeps no connection alive, so no real client is still there. The probe
    then shows only whether the pod finishes a request, and nothing that it loses is a drop.
    """

    def __init__(
        self,
        order: ProbeDrain,
        network: Network,
        target: Target,
        *,
        observe_only: bool,
        read_only: bool,
        min_interval: Callable[["DrainProbe"], float],
        report: Callable[["DrainProbe", Drain], None],
    ) -> None:
        self.pod = order.pod
        self.may_connect = True
        self._network = network
        self._observe_only = observe_only
        self._min_interval = min_interval
        self._report = report
        self._began = monotonic()
        self._pace = DrainPace(self._began, target.request.timeout)
        self._evidence = DrainEvidence()
        self._quick = DirectPool(self, network, target, "reused")
        self._longest_hold, self._read_only = order.longest_hold, read_only
        self._held: HeldRequests | None = None
        self._holding: asyncio.Task[None] | None = None
        self._slow = SlowRequests(self, network, target, self._began + order.slow_after)
        self._pools = [self._quick, *self._slow.pools]
        self._round_trip = inf
        self._closed_at = inf
        self._unread_at_close: set[Connection] = set()
        self._last_replies: dict[Connection, Reply] = {}
        self._reply_counts: Counter[Connection] = Counter()
        self._ended_after: set[int] = set()
        self._keep_alive_limits: set[int] = set()
        """Numbers of replies after which the pod has ended connections and then served on."""
        self._longest_reply = 0.0
        self._unsized_end: float | None = None
        """When a reply without a length ended, if the process may have ended it."""
        self._losses: dict[LostRequest, CountDrop] = {}
        self._released = self._done = False
        self._timer: asyncio.Handle | None = None

    def start(self) -> None:
        self._step()

    def release(self) -> None:
        """Send no more. Open requests run to their outcome."""
        self._released = True
        if self._held:
            self._held.release()
        self._step()

    def note_close(self) -> None:
        """The pod has closed its listener or a connection: an abrupt exit can answer nothing after that."""
        if self._closed_at == inf:
            self._closed_at = monotonic()
            self._evidence.stop(self._closed_at)
            self._unread_at_close = {
                each
                for each in self._connections()
                if each.established and (each.unparsed or each.has_unread())
            }

    def opened(self, connection: Connection) -> None:
        self._round_trip = min(self._round_trip, round_trip_seconds(connection.transport))
        self._unsized_end = None
        if self._observe_only:
            self._resume()

    def served(self, pool: DirectPool, connection: Connection, sent: float) -> None:
        ended = connection.idle_since
        if pool is self._quick:
            self._pace.served(sent, ended, self._round_trip)
            self._hold_if_quick()
        elif not connection.may_be_cut:
            self._slow.finished(sent)
        if pool is self._quick or self._observe_only:
            self._longest_reply = max(self._longest_reply, ended - sent)
        self._discard_earlier_errors(pool, sent)
        stopped = self._evidence.stopped
        self._reply_counts[connection] += 1
        if self._reply_counts[connection] > 1 and stopped is not None and connection.begun > stopped:
            self._keep_alive_limits |= self._ended_after
            self._resume()
        after_close = connection.begun < self._closed_at < inf and connection not in self._unread_at_close
        self._unread_at_close.discard(connection)
        # The headers of a stream do not show that the pod finishes requests.
        reply = self._last_replies[connection] = Reply(
            sent, ended, after_close and connection.reusable and not connection.may_be_cut
        )
        if self._evidence.stopped is not None and not connection.may_be_cut:
            self._evidence.replies.append(reply)
        self._step_soon()

    def failed(
        self, pool: DirectPool, connection: Connection, sent: float, failure: Failure, count: CountDrop
    ) -> None:
        ended = connection.idle_since
        unaccepted = sent == connection.begun and (failure.unread or failure.detail == "no reply")
        if not connection.established or unaccepted:
            # Routing may have moved on long ago, so this is not a drop.
            self.may_connect = False
            if failure.outcome == "refused":
                self.note_close()
        elif failure.outcome in ("reset", "cut-body"):
            self.note_close()
            waited = ended - sent - self._network.stalls.lost_since(sent)
            usual = self._pace.reply_seconds if pool is self._quick else None
            loss = LostRequest(sent, ended, waited, failure.unread, failure.idle_race, 2 * (usual or inf))
            self._evidence.losses.append(loss)
            self._losses[loss] = count
        else:
            self._pace.failed()
            if failure.status == HTTPStatus.TOO_MANY_REQUESTS:
                self._pace.throttled = True
            else:
                pool.errors.append((ended, failure, count))
        self._step_soon()

    def retired(self, connection: Connection) -> None:
        self._step_soon()
        evidence, reply = self._evidence, self._last_replies.pop(connection, None)
        replies = self._reply_counts[connection]
        if connection.ended:
            del self._reply_counts[connection]
        if replies in self._keep_alive_limits:
            return
        if replies > 1:
            self._ended_after.add(replies)
        if connection.dismissed:
            evidence.stop(monotonic())
            evidence.dismissed = True
            if reply and not reply.dismissed:
                reply.dismissed = True
                evidence.replies.append(reply)
            if replies <= 1 and connection.reusable and not self._observe_only:
                # It no longer keeps even a new connection alive.
                self.may_connect = False
        elif connection.unsized:
            if connection.may_be_cut:
                self._unsized_end = monotonic()
        elif connection.closed_by_server and connection.status is not None:
            self.note_close()
            evidence.closed_idle |= connection.reusable

    def _hold_if_quick(self) -> None:
        pace, target = self._pace, self._quick.target
        seconds, address = pace.reply_seconds or inf, target.addresses.pick()
        if self._held or self._observe_only or self._released or not pace.is_timed or pace.throttled:
            return
        if target.protocol is not HttpConnection or seconds >= HOLD_BELOW_SECONDS or not address:
            return
        pipelined = self._read_only and seconds < RARELY_OPEN_SECONDS
        self._held = HeldRequests(
            target.request,
            address,
            [HeldHead, HeldBody, HeldReplies] if pipelined else [HeldHead, HeldBody],
            longest=self._longest_hold,
            stopped=lambda: self._evidence.stopped,
            blocks_others=self._is_blocked,
            make_room=self._make_room,
        )
        self._holding = asyncio.create_task(self._held.run())
        self._holding.add_done_callback(lambda _: self._step_soon())

    async def _make_room(self, requests: int) -> None:
        """Leave out this many requests, so that held ones do not raise the rate."""
        self._quick.last_sent += requests * self._min_interval(self)
        await asyncio.sleep(self._quick.last_sent - monotonic())

    def _is_blocked(self) -> bool:
        sent = [times[1] for each in self._quick.connections for times in each.requests.values()]
        oldest = min(sent, default=monotonic())
        return monotonic() - oldest - self._network.stalls.lost_since(oldest) > BLOCKED_SECONDS

    def _resume(self) -> None:
        self._evidence.resume(too_quick=self._pace.too_quick)
        self._closed_at = inf

    def _discard_earlier_errors(self, pool: DirectPool, served_since: float) -> None:
        """A pod that serves again was not failing because it stops. The probe may have overloaded it."""
        earlier = [failure for ended, failure, _ in pool.errors if ended <= served_since]
        self._pace.throttled |= any(failure.status == HTTPStatus.SERVICE_UNAVAILABLE for failure in earlier)
        del pool.errors[: len(earlier)]

    def _connections(self) -> list[Connection]:
        return [connection for pool in self._pools for connection in pool.connections]

    def _step_soon(self, delay: float = 0) -> None:
        if self._timer:
            self._timer.cancel()
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(delay, self._step) if delay else loop.call_soon(self._step)

    def _step(self) -> None:
        if self._done:
            return
        if self._released:
            for connection in self._connections():
                if not (connection.established and connection.requests):
                    connection.close()
        else:
            slow = self._slow.due(parallel=self._pace.overlaps, stopped=self._evidence.stopped is not None)
            if (wait := min(self._send(pool) for pool in (self._quick, *slow))) < inf:
                self._step_soon(max(wait, TIMER_SECONDS))
        holding = self._holding and not self._holding.done()
        if (self._released or not self.may_connect) and not (self._connections() or holding):
            self._finish()

    def _send(self, pool: DirectPool) -> float:
        """Send the requests that are due. Returns the seconds until the next one."""
        pace = self._pace
        paced = pool is self._quick and pool.target.protocol.reusable and not self._observe_only
        while (open_requests := pool.open_requests) < (pace.max_open if paced else 1):
            now = monotonic()
            interval = pace.interval(open_requests, self._min_interval(self)) if paced else LONGEST_PAUSE
            if (wait := pool.last_sent + interval - now) > 0:
                return wait
            if not pool.try_send(now, (pace.max_connections if paced else 1) if self.may_connect else 0):
                return TIMER_SECONDS if pool.has_idle else inf
            pace.requests += 1
        return inf

    def _held_state(self) -> Held:
        if self._quick.target.protocol is not HttpConnection:
            return "no"
        if (self._pace.reply_seconds or inf) >= RARELY_OPEN_SECONDS:
            return "no"
        return "closed" if self._held and self._held.in_place else "missed"

    def _finish(self) -> None:
        self._done = True
        evidence, pace = self._evidence, self._pace
        evidence.awaited = self._held.awaited if self._held else None
        outcome = evidence.outcome(too_quick=pace.too_quick, serial=pace.serial, held=self._held_state())
        lost = evidence.cut(too_quick=pace.too_quick)
        if outcome in ("cut", "left-open"):
            lost = list(dict.fromkeys(lost + evidence.losses))
        if self._observe_only:
            outcome = "no-keep-alive"
        else:
            if self._unsized_end and not lost:
                outcome, evidence.stopped = "no-length", self._unsized_end
            errors = [count for pool in self._pools for *_, count in pool.errors]
            for count in [self._losses[loss] for loss in lost] + errors:
                count()
        drain = Drain(
            outcome=outcome,
            began=self._began,
            ended=monotonic(),
            requests=pace.requests + (self._held.requests if self._held else 0),
            reply_seconds=pace.reply_seconds,
            longest_reply=self._longest_reply,
            stopped=None if self._observe_only else evidence.stopped,
            last_reply=max([*(reply.ended for reply in evidence.replies), evidence.awaited or 0]) or None,
            longest_finished=max((reply.ended - reply.sent for reply in evidence.replies), default=0),
            slow_sent=self._slow.last_finished,
            throttled=pace.throttled,
        )
        if outcome in ("drained", "sent-away", "too-quick", "unseen"):
            drain = replace(drain, closed_idle=evidence.closed_idle, crossed=len(self._losses))
        elif self._observe_only:
            drain = replace(drain, broke_off=bool(evidence.losses or self._unsized_end))
        self._report(self, drain)
