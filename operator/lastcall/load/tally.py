"""Adds up the ticks of one or more runners, in memory that does not grow with the requests."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from lastcall.load.lanes.pacer import MAX_LATENESS
from lastcall.model.drill import Bucket
from lastcall.model.traffic import Drop, Lane, Latency, Outcome, Tally
from lastcall.model.wire import TICK_SECONDS, Done, Tick

MAX_BUCKETS = 600
MAX_SAMPLE = 200
MAX_DROPS = 50_000


@dataclass
class _Period:
    requests: int = 0
    dropped: Counter[Outcome] = field(default_factory=Counter)
    latency: Latency | None = None

    def absorb(self, other: "_Period") -> None:
        self.requests += other.requests
        self.dropped += other.dropped
        self.latency = _combined([self.latency, other.latency])


class _Gaps:
    """For each tick of one runner, the longest time that a route went without a request."""

    def __init__(self, start: float) -> None:
        self.start = start
        self.ends = array("d")
        self.lengths = array("d")

    def longest(self, start: float, end: float) -> float:
        ticks = self.lengths[bisect_left(self.ends, start) : bisect_left(self.ends, end) + 1]
        return max(*ticks, 0.0, self.start - start, end - self.ends[-1])


class Traffic:
    def __init__(self) -> None:
        self.requests = 0
        self.dropped = 0
        self.drops: list[Drop] = []
        self._unsent: Counter[str] = Counter()
        self._lateness = 0.0
        self._longest_tick = 0.0
        self._by_lane: defaultdict[Lane, Tally] = defaultdict(Tally)
        self._by_route: defaultdict[str, Tally] = defaultdict(Tally)
        self._bucket_seconds = TICK_SECONDS
        self._periods: defaultdict[int, _Period] = defaultdict(_Period)
        self._groups: dict[object, Drop] = {}
        self._gaps: dict[int, _Gaps] = {}
        self._latencies: list[Latency | None] = []

    @property
    def routes(self) -> tuple[str, ...]:
        return tuple(self._by_route)

    def add(self, tick: Tick, offset: float, runner: int = 0) -> None:
        """Result time is the runner's time plus `offset`."""
        period = self._period_at((tick.start + tick.end) / 2 + offset)
        period.latency = _combined([period.latency, tick.latency])
        for route, lanes in tick.sent.items():
            for lane, count in lanes.items():
                self.requests += count
                period.requests += count
                self._by_lane[lane].requests += count
                self._by_route[route].requests += count
        for drop in tick.drops:
            times = {name: getattr(drop, name) + offset for name in ("connected", "planned", "sent", "ended")}
            self._add_drop(replace(drop, **times))
        self._unsent.update(tick.unsent)
        self._lateness = max(self._lateness, tick.lateness)
        self._longest_tick = max(self._longest_tick, tick.end - tick.start)
        gaps = self._gaps.setdefault(runner, _Gaps(tick.start + offset))
        gaps.ends.append(tick.end + offset)
        gaps.lengths.append(tick.gap)

    def finish(self, done: Done) -> None:
        """Take a runner's latency over its whole run."""
        self._latencies.append(done.latency)

    def shortfall(self, rate: float) -> str | None:
        """Why the requested rate was not kept, or None if it was."""
        promise = f"lastcall did not keep up {rate:g} requests/s"
        if unsent := self._unsent.total():
            reasons = ", ".join(reason for reason, _ in self._unsent.most_common())
            return f"{promise}: {unsent:,} were not sent ({reasons})"
        if (delay := max(self._lateness, self._longest_tick - TICK_SECONDS)) > MAX_LATENESS:
            return f"{promise}: its runner was held up for {delay:.1f} s"
        return None

    def longest_gap(self, start: float, end: float) -> float:
        """No route went longer than this without a request between the two times."""
        return min([end - start, *(gaps.longest(start, end) for gaps in self._gaps.values())])

    def latency(self) -> Latency | None:
        return _combined(self._latencies or [period.latency for period in self._periods.values()])

    def fields(self) -> dict[str, Any]:
        """The counting fields of a TrafficResult."""
        periods = [self._periods[index] for index in range(max(self._periods, default=-1) + 1)]
        outcomes = sum((period.dropped for period in periods), Counter[Outcome]())
        return {
            "requests": self.requests,
            "dropped": self.dropped,
            "unsent": self._unsent.total(),
            "by_outcome": dict(outcomes.most_common()),
            "by_lane": {lane: replace(tally) for lane, tally in self._by_lane.items()},
            "by_route": {route: replace(tally) for route, tally in self._by_route.items()},
            "latency": self.latency(),
            "bucket_seconds": self._bucket_seconds,
            "buckets": [
                Bucket(
                    start=round(index * self._bucket_seconds, 3),
                    requests=max(period.requests, 0),
                    dropped=dict(period.dropped),
                    latency=period.latency,
                )
                for index, period in enumerate(periods)
            ],
            "drops": self._sample(),
        }

    def _add_drop(self, drop: Drop) -> None:
        self.dropped += drop.count
        self._by_lane[drop.lane].dropped += drop.count
        self._by_route[drop.route].dropped += drop.count
        self._period_at(drop.sent).dropped[drop.outcome] += drop.count
        if len(self.drops) >= MAX_DROPS:
            key = (_kind(drop), self._bucket_seconds, drop.ended // self._bucket_seconds)
            if (group := self._groups.setdefault(key, drop)) is not drop:
                group.count += drop.count
                return
        self.drops.append(drop)

    def _period_at(self, time: float) -> _Period:
        while (index := int(max(time, 0) / self._bucket_seconds)) >= MAX_BUCKETS:
            narrow, self._periods = self._periods, defaultdict(_Period)
            self._bucket_seconds *= 2
            for position, period in narrow.items():
                self._periods[position // 2].absorb(period)
        return self._periods[index]

    def _sample(self) -> list[Drop]:
        """The first of each kind, then others from all through the run."""
        firsts = {_kind(drop): index for index, drop in reversed(list(enumerate(self.drops)))}
        spread = range(0, len(self.drops), max(1, -(-len(self.drops) // MAX_SAMPLE)))
        chosen = list(dict.fromkeys([*firsts.values(), *spread]))[:MAX_SAMPLE]
        return sorted((self.drops[index] for index in chosen), key=lambda drop: drop.sent)


def _kind(drop: Drop) -> object:
    return drop.route, drop.lane, drop.outcome, drop.status, drop.detail, drop.idle_race, drop.pod


def _combined(latencies: Sequence[Latency | None]) -> Latency | None:
    """Percentiles do not add up: this takes the middle p50 and the worst p99."""
    known = [latency for latency in latencies if latency]
    if len(known) < 2:
        return known[0] if known else None
    return Latency(
        p50=median(latency.p50 for latency in known),
        p99=max(latency.p99 for latency in known),
        max=max(latency.max for latency in known),
    )
