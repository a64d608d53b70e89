"""When each request is due. It has no clock and does no I/O."""

from math import ceil, floor
from typing import NamedTuple

MAX_LATENESS = 0.5
"""A request that would go out later than this is not sent."""
CATCH_UP_FACTOR = 2
LONGEST_BATCH_SECONDS = 0.01
FEW_REQUESTS = 4
"""Where a busy node wakes the runner late again and again, so many may go out together at any rate."""


class Batch(NamedTuple):
    planned: float
    """The first request's time; the others follow at the schedule's interval."""
    size: int
    missed: int


class Schedule:
    """Evenly spaced send times from `start` until `end`. Slow replies do not delay them."""

    def __init__(self, rate: float, start: float, end: float) -> None:
        self.interval = 1 / rate
        self._rate = rate
        self._start = start
        self._slots = max(0, ceil(round((end - start) * rate, 3)))
        self._next = 0
        self._last_taken = start - self.interval
        self._behind = False

    @property
    def finished(self) -> bool:
        return self._next >= self._slots

    @property
    def due(self) -> float:
        """When to take the next batch. A backlog is worked off at twice the rate, never as a burst."""
        return max(self._planned(self._next), self._last_taken + self.interval / CATCH_UP_FACTOR)

    def take(self, now: float) -> Batch:
        missed = 0
        if now - self._planned(self._next) > MAX_LATENESS:
            missed = self._slots_until(now) - self._next
            self._next += missed
        pace = self._rate * CATCH_UP_FACTOR
        largest = max(LONGEST_BATCH_SECONDS * pace, FEW_REQUESTS if self._behind else 0)
        allowed = ceil(min(round((now - self._last_taken) * pace, 6), largest))
        size = max(0, min(self._slots_until(now) - self._next, allowed))
        planned = self._planned(self._next)
        self._next += size
        self._behind = self._next < self._slots_until(now)
        if size:
            self._last_taken = now
        return Batch(planned, size, missed)

    def _planned(self, slot: int) -> float:
        return self._start + slot * self.interval

    def _slots_until(self, time: float) -> int:
        return min(self._slots, floor((time - self._start) * self._rate) + 1)
