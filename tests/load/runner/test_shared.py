"""One runner process for many drills."""

import asyncio
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager

import pytest

from lastcall.drill.running.shared_runner import SharedRunner
from lastcall.load.runner import shared
from lastcall.load.runner.bundle import launch_command, launch_input
from lastcall.load.runner.link import ChildLink
from lastcall.model import wire
from lastcall.model.errors import EnvironmentFailedError
from tests.support.load import STOCK_PYTHON, Driver, Server


@asynccontextmanager
async def shared_runner():
    _, *arguments = launch_command(stock_image=True)
    process = await asyncio.create_subprocess_exec(
        STOCK_PYTHON, *arguments, shared.ARGUMENT, stdin=PIPE, stdout=PIPE
    )
    runner, answered = SharedRunner(link := ChildLink(process)), asyncio.Event()
    await link.write(launch_input(stock_image=True))
    running = asyncio.create_task(runner.run(answered.set))
    try:
        await answered.wait()
        yield runner, process
    finally:
        await link.close()
        await asyncio.gather(running, return_exceptions=True)


async def test_sessions_share_a_runner_and_nothing_else():
    async with shared_runner() as (runner, process), Server() as first, Server() as second:
        steady, abandoned, refused = (Driver(runner.open()) for _ in range(3))
        await steady.start(first.route, rate=40)
        await abandoned.start(second.route, rate=40)
        await abandoned.more_requests(4)
        await abandoned.link.close()
        await refused.link.write(b"no command\n")
        await refused.expect(wire.Failed)
        await steady.more_requests(8)
        at_close = len(second.exchanges)
        await steady.more_requests(8)
        traffic = await steady.stop()
        assert (traffic.requests, traffic.dropped) == (len(first.exchanges), 0)
        assert len(second.exchanges) == at_close
        assert (await Driver(runner.open()).check(second.route)).served
    assert process.returncode == 0


async def test_the_runners_end_reaches_every_session():
    async with shared_runner() as (runner, process):
        session = runner.open()
        process.kill()
        with pytest.raises(EnvironmentFailedError, match="ended"):
            await session.receive()
        assert runner.clock is None
