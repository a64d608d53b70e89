"""Measures the times when this process was paused or busy, so that the service is not blamed for them."""

import asyncio
from collections import deque
from collections.abc import Iterator
from time import monotonic, process_time
from typing import NamedTuple

BEAT_SECONDS = 0.025
REMEMBERED_STALLS = 1000


class _Stall(NamedTuple):
    start: float
    end: float
    cpu_share: float


class Stalls:
    def __init__(
        self, beat_seconds: float = BEAT_SECONDS, remembered: int | None = REMEMBERED_STALLS
    ) -> None:
        self._beat_seconds = beat_seconds
        self._stalls: deque[_Stall] = deque(maxlen=remembered)
        self._last_beat = monotonic(), process_time()

    async def watch(self) -> None:
        while True:
            self._beat()
            await asyncio.sleep(self._beat_seconds)

    def periods(self, origin: float) -> list[tuple[float, float]]:
        """The start and end of each stall, in seconds since `origin`."""
        return [(stall.start - origin, stall.end - origin) for stall in self._stalls]

    def lost_since(self, time: float) -> float:
        return sum(seconds for seconds, _ in self._since(time))

    def worked_since(self, time: float) -> float:
        """The part of the lost time that went on our own work."""
        return sum(seconds * cpu_share for seconds, cpu_share in self._since(time))

    def _since(self, time: float) -> Iterator[tuple[float, float]]:
        self._beat()
        for start, end, cpu_share in reversed(self._stalls):
            if end <= time:
                break
            yield end - max(start, time), cpu_share

    def _beat(self) -> None:
        start, cpu_before = self._last_beat
        end, cpu = self._last_beat = monotonic(), process_time()
        if end - start > 2 * self._beat_seconds:
            self._stalls.append(_Stall(start, end, min(1, (cpu - cpu_before) / (end - start))))
