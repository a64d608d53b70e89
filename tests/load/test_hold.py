import asyncio
from contextlib import AsyncExitStack
from itertools import pairwise
from time import monotonic

import pytest

from lastcall.load.connection import FIRST
from lastcall.load.failures import Failure
from lastcall.load.hold import LOAN_SECONDS, Holds, PodHold
from lastcall.load.network import Network
from lastcall.load.pool import Target
from lastcall.load.protocols.http import HttpConnection
from lastcall.model import wire
from lastcall.model.traffic import RequestSpec, Route
from tests.support.load import OK, Server, free_port, until


async def take_a_while(exchange):
    await asyncio.sleep(0.5 if exchange.path == "/slow" else 0.05)
    exchange.write(OK)


async def test_a_pod_that_exits_abruptly_is_caught(runner):
    async with Server() as service, Server(take_a_while) as pod:

        async def exit_midway(exchange):
            if exchange.number == 20:
                pod.exit()
            await take_a_while(exchange)

        pod.script = exit_midway
        await runner.start(service.route, slow_path="/slow")
        await runner.send(wire.Hold(pod="web-1", address=pod.address, route="web"))
        held = await runner.expect(wire.Held)
        traffic = await runner.stop()
    assert {(drop.pod, drop.outcome) for drop in traffic.drops} == {("web-1", "reset")}
    assert len(pod.writers) == 4
    assert "/slow" in {exchange.path for exchange in pod.exchanges}
    assert held.requests >= len(pod.exchanges)
    assert held.busy[-1][0] < pod.exchanges[20].time < held.busy[-1][1]


async def test_held_pods_share_the_reused_lanes_slots(runner):
    async with Server() as service, Server() as first, Server() as second:
        await runner.start(service.route, lanes=["reused"], duration=1.5)
        for name, pod in (("first", first), ("second", second)):
            await runner.send(wire.Hold(pod=name, address=pod.address, route="web"))
        await runner.expect(wire.Done)
    assert runner.traffic.requests == sum(len(server.exchanges) for server in (service, first, second))
    assert runner.traffic.requests <= 150 + 6
    assert len(first.exchanges) + len(second.exchanges) <= 0.8 * 150 + 6
    assert min(len(first.exchanges), len(second.exchanges)) > len(service.exchanges) / 2
    for connection in range(3):
        times = [exchange.time for exchange in first.exchanges if exchange.connection == connection]
        assert all(later - earlier >= 0.005 for earlier, later in pairwise(times))


async def test_pods_that_need_more_than_the_lanes_slots_borrow_a_bounded_number(runner):
    async def outlast_a_slot(exchange):
        await asyncio.sleep(0.15)
        exchange.write(OK)

    async with AsyncExitStack() as stack:
        service, *pods = [await stack.enter_async_context(Server(outlast_a_slot)) for _ in range(5)]
        await runner.start(service.route, lanes=["reused"], rate=10, duration=2)
        for pod in pods:
            await runner.send(wire.Hold(pod=pod.address, address=pod.address, route="web"))
        await runner.expect(wire.Done)
    assert 10 * 3 < runner.traffic.requests <= 10 * (2 + LOAN_SECONDS) + 1


async def test_a_pod_that_ends_its_connections_in_order_drops_nothing(runner):
    async def say_close(exchange):
        exchange.write(OK if exchange.number < 10 else OK.replace(b"OK\r\n", b"OK\r\nConnection: close\r\n"))

    async with Server() as service, Server(say_close) as pod:
        await runner.start(service.route)
        await runner.send(wire.Hold(pod="web-1", address=pod.address, route="web"))
        held = await runner.expect(wire.Held)
        traffic = await runner.stop()
    assert (held.requests, traffic.dropped, len(pod.writers)) == (13, 0, 3)


@pytest.mark.parametrize(
    ("reply_seconds", "finishes", "crossed", "dropped"),
    [(0.05, True, 1, 0), (0.05, False, 0, 2), (0.001, False, 2, 0)],
)
def test_a_crossed_close_is_excused_if_the_pod_finishes_another_request_or_is_quick(
    reply_seconds, finishes, crossed, dropped
):
    network = Network()
    target = Target.of(Route(name="web", origin="http://127.0.0.1:1"), RequestSpec())
    reports = []
    holds = Holds(network, target, reports.append)
    holds.pods.append(hold := PodHold(holds, "web-1", ("127.0.0.1", 1)))
    (pool,) = hold.pools
    pool.reply_seconds = reply_seconds
    times = (monotonic() + 60,) * 2  # However slowly this runs, the close comes at once.
    idle, busy = (HttpConnection(pool, number, times, lasting=True) for number in (1, 2))
    pool.connections |= {idle, busy}
    cut = Failure("reset", "connection closed", idle_race=True)

    idle.fail(cut)
    if finishes:
        pool.served(busy, busy.requests.pop(FIRST))
    busy.fail(cut)

    network.recorder.begin(["web"], 0)
    assert ([held.crossed for held in reports], len(network.recorder.tick(1).drops)) == ([crossed], dropped)


async def test_release_lets_open_requests_finish(runner):
    may_answer = asyncio.Event()

    async def wait_then_fail(exchange):
        await may_answer.wait()
        exchange.write(OK.replace(b"200", b"500"))

    async with Server() as service, Server(wait_then_fail) as pod:
        await runner.start(service.route, timeout=60)
        await runner.send(wire.Hold(pod="web-1", address=pod.address, route="web"))
        await until(lambda: len(pod.exchanges) == 3)
        await runner.send(wire.Release(pod="web-1"))
        await runner.more_requests(1)
        may_answer.set()
        held = await runner.expect(wire.Held)
        traffic = await runner.stop()
    assert (held.requests, [drop.status for drop in traffic.drops]) == (3, [500] * 3)


async def test_a_pod_that_cannot_be_reached_is_no_drop(runner):
    async with Server() as service:
        await runner.start(service.route)
        await runner.send(wire.Hold(pod="web-1", address=f"127.0.0.1:{free_port()}", route="web"))
        assert await runner.expect(wire.Held) == wire.Held(pod="web-1", requests=0, busy=[])
        traffic = await runner.stop()
    assert (traffic.requests, traffic.dropped) == (len(service.exchanges), 0)


async def test_without_a_reused_lane_nothing_is_held(runner):
    async with Server() as service, Server() as pod:
        await runner.start(service.route, lanes=["fresh"])
        await runner.send(wire.Hold(pod="web-1", address=pod.address, route="web"))
        assert await runner.expect(wire.Held) == wire.Held(pod="web-1", requests=0, busy=[])
    assert pod.writers == []
