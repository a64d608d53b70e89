"""The requests that are kept open on a stopping pod, against scripted servers."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress
from itertools import pairwise
from time import monotonic

import pytest

from lastcall.load.probes.drain_pace import MAX_POD_CONNECTIONS
from lastcall.load.probes.held_requests import HOLD_SECONDS
from lastcall.model import wire
from tests.support.load import OK, Server, free_port, until

CLOSING = OK.replace(b"OK\r\n", b"OK\r\nConnection: close\r\n")


class Pod(Server):
    """Answers after 50 ms with what `reply` gives, and notes how many requests it had open."""

    def __init__(self, reply=lambda exchange: OK, seconds=0.05):
        super().__init__(self.answer)
        self.reply, self.seconds = reply, seconds
        self.busy, self.most_open = set(), 0

    async def answer(self, exchange):
        self.busy.add(exchange.writer)
        self.most_open = max(self.most_open, len(self.busy))
        await asyncio.sleep(0.5 if exchange.path == "/slow" else self.seconds)
        self.busy.remove(exchange.writer)
        exchange.write(reply := self.reply(exchange))
        if reply == CLOSING:
            exchange.close()

    async def in_the_middle_of_a_request(self):
        await until(lambda: len(self.writers) > 5 and self.busy)


@asynccontextmanager
async def probing(runner, address, service_reply=OK, **options):
    async def answer(exchange):
        exchange.write(service_reply)
        if service_reply == CLOSING:
            exchange.close()

    async with Server(answer) as service:
        await runner.start(service.route, **options)
        await runner.expect(wire.Tick, lambda tick: tick.latency and runner.traffic.requests > 8)
        await runner.send(wire.ProbeDrain(pod="web-1", address=address, route="web"))
        yield service


async def outcome(runner):
    drain = (await runner.expect(wire.DrainProbed)).drain
    return drain, (await runner.stop()).drops


async def test_an_abrupt_exit_is_caught_with_at_most_four_requests_open(runner):
    async with Pod() as pod, probing(runner, pod.address, slow_path="/slow") as service:
        await pod.in_the_middle_of_a_request()
        pod.exit()
        drain, drops = await outcome(runner)
    assert drain.outcome == "cut"
    assert {(drop.pod, drop.outcome) for drop in drops} == {("web-1", "reset")}
    assert "/slow" in {exchange.path for exchange in pod.exchanges}
    assert pod.most_open <= 4
    assert runner.traffic.requests == len(service.exchanges) + len(drops)


async def test_a_pod_that_closes_idle_connections_and_finishes_the_others_has_drained(runner):
    async with Pod() as pod, probing(runner, pod.address):
        await pod.in_the_middle_of_a_request()
        pod.listener.close()
        pod.reply = lambda _: CLOSING
        for writer in set(pod.writers) - pod.busy:
            writer.transport.abort()
        drain, drops = await outcome(runner)
    assert drain.outcome in ("drained", "sent-away")
    assert (drain.closed_idle, drops) == (True, [])


async def test_a_pod_that_tells_its_clients_to_leave_is_left_alone(runner):
    async with Pod(lambda each: OK if each.number < 6 else CLOSING) as pod, probing(runner, pod.address):
        drain, drops = await outcome(runner)
    assert (drain.outcome, drain.closed_idle, drops) == ("sent-away", False, [])


@pytest.mark.parametrize(("ending", "expected"), [("exit", "cut"), ("release", "unseen")])
async def test_a_limit_on_requests_per_connection_is_not_taken_for_the_shutdown(runner, ending, expected):
    def close_after_two(exchange):
        return OK if sum(each.writer is exchange.writer for each in pod.exchanges) < 2 else CLOSING

    async with Pod(close_after_two) as pod, probing(runner, pod.address):
        await until(lambda: len(pod.writers) > 9 and pod.busy)
        if ending == "exit":
            pod.exit()
        else:
            await runner.send(wire.Release(pod="web-1"))
        drain, _ = await outcome(runner)
    assert drain.outcome == expected


@pytest.mark.parametrize("status", [b"429", b"503"])
async def test_a_rate_limit_slows_the_probe_and_drops_nothing(runner, status):
    def limit(exchange):
        return OK.replace(b"200", status) if exchange.number == 3 else OK

    async with Pod(limit, seconds=0.002) as pod, probing(runner, pod.address):
        await until(lambda: len(pod.exchanges) >= 9)
        await runner.send(wire.Release(pod="web-1"))
        drain, drops = await outcome(runner)
    assert (drain.throttled, drops) == (True, [])
    assert pod.exchanges[8].time - pod.exchanges[6].time > 0.25


async def test_errors_are_drops_only_if_the_pod_never_serves_again(runner):
    def fail(exchange):
        return OK.replace(b"200", b"500") if exchange.number == 1 or exchange.number > 4 else OK

    async with Pod(fail, seconds=0.002) as pod, probing(runner, pod.address):
        await until(lambda: len(pod.exchanges) > 6)
        await runner.send(wire.Release(pod="web-1"))
        _, drops = await outcome(runner)
    assert [drop.status for drop in drops] == [500] * (len(pod.exchanges) - 5)


async def test_requests_that_may_write_come_no_faster_than_the_rate(runner):
    async with Pod(seconds=0.002) as pod, probing(runner, pod.address, method="POST", rate=40):
        await until(lambda: len(pod.exchanges) > 10)
        await runner.send(wire.Release(pod="web-1"))
        drain, _ = await outcome(runner)
    assert drain.requests <= 40 * (drain.ended - drain.began) + 1


async def test_a_service_that_keeps_no_connection_alive_is_not_probed(runner):
    async with Pod() as pod, probing(runner, pod.address, CLOSING):
        drain, _ = await outcome(runner)
    assert (drain.outcome, pod.writers) == ("no-keep-alive", [])


async def test_a_slow_reply_without_a_length_that_ends_with_the_process_is_no_evidence(runner):
    async def answer(exchange):
        slow = exchange.path == "/slow"
        exchange.write(b"HTTP/1.1 200 OK\r\n\r\npart" if slow else CLOSING)
        if not slow:
            exchange.close()

    async with Server(answer) as pod, probing(runner, pod.address, slow_path="/slow"):
        await until(lambda: len(pod.exchanges) == 2)
        pod.exit()
        drain, drops = await outcome(runner)
    assert (drain.outcome, drops) == ("no-length", [])


async def test_a_pod_that_cannot_be_reached_is_no_drop(runner):
    async with probing(runner, f"127.0.0.1:{free_port()}"):
        drain, drops = await outcome(runner)
    assert (drain.outcome, drops) == ("unseen", [])


async def test_a_request_that_is_held_open_does_not_keep_blocking_a_server_with_one_thread(runner):
    one_at_a_time = asyncio.Lock()

    async def serve(reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError), closing(writer):
            while await reader.read(1):
                async with one_at_a_time:
                    await reader.readuntil(b"\r\n\r\n")
                    writer.write(OK)
                served.append(monotonic())

    served = []
    async with await asyncio.start_server(serve, "127.0.0.1") as pod:
        async with probing(runner, f"127.0.0.1:{pod.sockets[0].getsockname()[1]}"):
            await until(lambda: served and served[-1] - served[0] > 2.5)
            await runner.send(wire.Release(pod="web-1"))
            _, drops = await outcome(runner)
        pod.close_clients()
    assert drops == []
    assert 0.3 < max(later - earlier for earlier, later in pairwise(served)) < HOLD_SECONDS


async def test_no_reply_to_a_held_request_is_abandoned(runner):
    async def serve(reader, writer):
        writer.transport.set_write_buffer_limits(0)
        with suppress(OSError, asyncio.IncompleteReadError), closing(writer):
            while await reader.readuntil(b"\r\n\r\n"):
                unsent.add(writer)
                writer.write(OK.replace(b"OK\r\n", b"OK\r\nPadding: " + b"x" * 1000 + b"\r\n"))
                await writer.drain()
                unsent.remove(writer)

    unsent = set()
    async with await asyncio.start_server(serve, "127.0.0.1") as pod:
        async with probing(runner, f"127.0.0.1:{pod.sockets[0].getsockname()[1]}"):
            await until(lambda: any(each.transport.get_write_buffer_size() for each in unsent))
            await runner.send(wire.Release(pod="web-1"))
            await outcome(runner)
        assert not unsent
        pod.close_clients()


async def test_a_load_that_ends_while_requests_are_held_still_reports_its_probe(runner):
    async with Pod(seconds=0.02) as pod, probing(runner, pod.address):
        await until(lambda: len(pod.writers) >= MAX_POD_CONNECTIONS + 2 and pod.busy)
        pod.exit()
        await runner.stop()

    assert [each.pod for each in runner.messages if isinstance(each, wire.DrainProbed)] == ["web-1"]
