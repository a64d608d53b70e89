"""Counts requests and drops, and reports them once per tick."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate
from math import ceil, floor, log
from time import monotonic

from lastcall.load.connections.connection import Connection, Times
from lastcall.load.connections.failures import Failure
from lastcall.model.traffic import Drop, Lane, Latency
from lastcall.model.wire import Tick

DETAILS_PER_TICK = 100
DETAILS_PER_RUN = 20_000
KINDS_PER_TICK = 100


class Histogram:
    """Latencies of a whole run, to within 1%."""

    _STEP = 1.02
    _SHORTEST = 1e-6

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._longest = 0.0

    def add(self, ordered: list[float]) -> None:
        position = 0
        while position < len(ordered):
            step = floor(log(max(ordered[position], self._SHORTEST), self._STEP))
            end = bisect_left(ordered, self._STEP ** (step + 1), position + 1)
            self._counts[step] += end - position
            position = end
        self._longest = max([self._longest, *ordered[-1:]])

    def latency(self) -> Latency | None:
        steps = sorted(self._counts)
        totals = list(accumulate(self._counts[step] for step in steps))
        if not totals:
            return None
        p50, p99 = (
            min(self._STEP ** (steps[bisect_left(totals, share * totals[-1])] + 0.5), self._longest)
            for share in (0.5, 0.99)
        )
        return _rounded(p50, p99, self._longest)


class Recorder:
    def __init__(self) -> None:
        self.histogram = Histogram()
        self.latencies: list[float] = []
        self.sent: Counter[tuple[str, Lane]] = Counter()
        self.unsent: Counter[str] = Counter()
        self.lateness = 0.0
        self.unsized = False
        self._start = monotonic()
        self._gap = 0.0
        self._last_sent: dict[str, float] = {}
        self._drops: list[Drop] = []
        self._groups: dict[object, Drop] = {}
        self._details_left = DETAILS_PER_RUN

    def begin(self, routes: list[str], now: float) -> None:
        self._start = now
        self._last_sent = dict.fromkeys(routes, now)

    def route_used(self, route: str, now: float) -> None:
        self._gap = max(self._gap, now - self._last_sent[route])
        self._last_sent[route] = now

    def drop(
        self, route: str, lane: Lane, pod: str | None, connection: Connection, times: Times, failure: Failure
    ) -> None:
        key = None
        if self._details_left and len(self._drops) < DETAILS_PER_TICK:
            self._details_left -= 1
        else:
            # The detail comes from the service and may differ each time, so cap the number of groups.
            if len(self._groups) >= KINDS_PER_TICK:
                failure = failure._replace(detail="")
            key = (route, lane, pod, failure._replace(location=None))
            if group := self._groups.get(key):
                group.count += 1
                return
        drop = Drop(
            route=route,
            lane=lane,
            outcome=failure.outcome,
            status=failure.status,
            detail=failure.detail,
            connection=connection.number,
            connected=connection.begun,
            planned=times[0],
            sent=times[1],
            ended=connection.idle_since,
            idle_race=failure.idle_race,
            unread=failure.unread,
            pod=pod,
        )
        self._drops.append(drop)
        if key:
            self._groups[key] = drop

    def tick(self, now: float) -> Tick:
        self.latencies.sort()
        self.histogram.add(self.latencies)
        sent: defaultdict[str, dict[Lane, int]] = defaultdict(dict)
        for (route, lane), count in self.sent.items():
            sent[route][lane] = count
        tick = Tick(
            start=self._start,
            end=now,
            sent=dict(sent),
            drops=list(self._drops),
            latency=_percentiles(self.latencies),
            lateness=self.lateness,
            gap=max(self._gap, now - min(self._last_sent.values())),
            unsent=dict(self.unsent),
            unsized=self.unsized,
        )
        for record in (self.latencies, self.sent, self.unsent, self._drops, self._groups):
            record.clear()
        self._start, self.lateness, self._gap = now, 0.0, 0.0
        return tick


def _percentiles(ordered: list[float]) -> Latency | None:
    if not ordered:
        return None
    return _rounded(*(ordered[ceil(share * len(ordered)) - 1] for share in (0.5, 0.99, 1)))


def _rounded(*seconds: float) -> Latency:
    p50, p99, longest = (round(value, 6) for value in seconds)
    return Latency(p50=p50, p99=p99, max=longest)
