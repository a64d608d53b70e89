"""Estimate a runner's clock offset."""

from dataclasses import dataclass
from time import monotonic

from lastcall.load.runner.link import RunnerLink
from lastcall.model.errors import InputError
from lastcall.model.wire import Failed, Ping, Pong

PINGS = 5
# Twice the usual drift of a quartz clock, in seconds per second.
DRIFT = 1e-4


@dataclass(frozen=True)
class ClockOffset:
    offset: float
    """Our monotonic time minus the runner's."""
    error: float


async def estimate_offset(link: RunnerLink) -> ClockOffset:
    """Ping the runner and use the quickest round trip, which gives the smallest error."""
    found = []
    for _ in range(PINGS):
        asked = monotonic()
        await link.send(Ping())
        pong = await link.receive()
        if isinstance(pong, Failed):
            raise InputError(pong.message)
        assert isinstance(pong, Pong)
        half = (monotonic() - asked) / 2
        found.append(ClockOffset(asked + half - pong.time, half))
    return min(found, key=lambda estimate: estimate.error)
