"""A runner's clock has nothing to do with ours, and its messages take time."""

import asyncio
from dataclasses import replace
from time import monotonic

import pytest

from lastcall.drill.engine import run_drill
from lastcall.drill.recording.clock import estimate_offset
from lastcall.load.runner.link import start_child_runner
from lastcall.model.options import DrillOptions, LocalOptions
from lastcall.stages.local.stage import LocalStage
from tests.support.demo import COMMAND

OFFSET = 86_400.0
TIMES = ("time", "start", "end", "connected", "planned", "sent", "ended")


def shifted(message):
    changes = {
        name: value + OFFSET
        for name, value in vars(message).items()
        if name in TIMES and isinstance(value, float)
    }
    if hasattr(message, "drops"):
        changes["drops"] = list(map(shifted, message.drops))
    if hasattr(message, "busy"):
        changes["busy"] = [(start + OFFSET, end + OFFSET) for start, end in message.busy]
    return replace(message, **changes)


class Faraway:
    """A real runner whose clock is a day ahead, and whose messages come late."""

    def __init__(self, link, delay):
        self.send, self.close, self._link, self._delay = link.send, link.close, link, delay

    async def receive(self):
        message = await self._link.receive()
        await asyncio.sleep(self._delay)
        return shifted(message)


@pytest.mark.parametrize("delay", [0, 0.05])
async def test_the_true_offset_is_within_the_stated_error(delay):
    link = await start_child_runner()
    try:
        clock = await estimate_offset(Faraway(link, delay))
    finally:
        await link.close()

    assert abs(clock.offset + OFFSET) <= clock.error + 1e-6
    assert clock.error >= delay / 2


async def test_a_drill_names_the_cause_through_offset_and_delay():
    class FarawayStage(LocalStage):
        async def set_up(self, *args):
            setup = await super().set_up(*args)
            return replace(setup, runners=[Faraway(link, 0.04) for link in setup.runners])

    stage = FarawayStage(LocalOptions(command=COMMAND, env={"FAULT": "close-listener", "HOST": "127.0.0.1"}))
    begun = monotonic()

    result = await run_drill(stage, DrillOptions(baseline_seconds=1))

    assert (result.verdict, result.causes[0].cause) == ("fail", "closed-while-routed"), result.reasons
    assert all(0 < drop.sent < monotonic() - begun for drop in result.drops)
