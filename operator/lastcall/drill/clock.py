"""Estimate a runner's clock offset."""

from dataclasses import dataclass
from time import monotonic

from lastcall.load.link import RunnerLink
from lastcall.model.errors import InputError
from lastcall.model.wire import Failed, Ping, Pong

PINGS = 5
# Twice what a quartz clock is apt to drift.
DRIFT = 1e-4


@dataclass(frozen=True)
class Alignment:
    offset: float
    """Our monotonic time less the runner's."""
    error: float


async def align(link: RunnerLink) -> Alignment:
    """The runner read its clock at some moment of each round trip, so the quickest says the most."""
    found = []
    for _ in range(PINGS):
        asked = monotonic()
        await link.send(Ping())
        pong = await link.receive()
        if isinstance(pong, Failed):
            raise InputError(pong.message)
        assert isinstance(pong, Pong)
        half = (monotonic() - asked) / 2
        found.append(Alignment(asked + half - pong.time, half))
    return min(found, key=lambda alignment: alignment.error)
