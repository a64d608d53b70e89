"""End a drill whose errors are heavy and lasting, since the service's users get those errors too."""

import asyncio
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from lastcall.drill.running.state import DrillState
from lastcall.model.errors import EnvironmentFailedError

HEAVY_SHARE = 0.1
WINDOW_SECONDS = 10
WINDOWS = 3

type Counts = tuple[int, int]
"""Requests and drops so far."""


class HeavyErrorsError(EnvironmentFailedError):
    pass


async def stop_on_heavy_errors(state: DrillState, max_dropped: int) -> None:
    traffic = state.seen.traffic
    history: deque[Counts] = deque(maxlen=WINDOWS * WINDOW_SECONDS + 1)
    history.extend([(0, 0)] * (WINDOWS * WINDOW_SECONDS))
    while True:
        await asyncio.sleep(1)
        history.append((traffic.requests, traffic.dropped))
        if traffic.dropped > max_dropped and is_heavy_and_lasting(list(history)):
            share = min(1, _share(history[0], history[-1]))
            raise HeavyErrorsError(
                f"{share:.0%} of its requests were dropped in the last {WINDOWS * WINDOW_SECONDS} s"
            )


def is_heavy_and_lasting(history: Sequence[Counts]) -> bool:
    """`history` has one entry a second. The errors must be heavy in every window, and still go on."""
    going_on = history[-1][1] > history[-2][1]
    return going_on and all(_share(*window) >= HEAVY_SHARE for window in pairwise(history[::WINDOW_SECONDS]))


def _share(before: Counts, after: Counts) -> float:
    return (after[1] - before[1]) / max(1, after[0] - before[0])
