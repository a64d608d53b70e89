import asyncio
import os
import re
import resource
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic

import pytest

from lastcall.load.runner.link import RunnerLink
from lastcall.model import wire
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.traffic import Route
from tests.support.load import OK, Server, free_port, until

linux_only = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")


@contextmanager
def full_listener():
    """Its queue is full, so the kernel leaves further connects unanswered."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener, ExitStack() as stack:
        stack.enter_context(socket.create_connection(listener.getsockname()))
        yield listener, "{}:{}".format(*listener.getsockname())


async def test_ping_gives_the_monotonic_clock(runner):
    before = monotonic()
    await runner.send(wire.Ping())
    assert before <= (await runner.expect(wire.Pong)).time <= monotonic()


@pytest.mark.parametrize("how", ["stdin", "sigterm"])
async def test_it_ends_with_requests_open(runner, how):
    async with Server(lambda exchange: asyncio.sleep(600)) as server:
        await runner.start(server.route, timeout=600)
        await until(lambda: server.exchanges)
        process = runner.link.process
        assert os.getpgid(process.pid) != os.getpgrp()
        process.stdin.close() if how == "stdin" else process.terminate()
        assert await asyncio.wait_for(process.wait(), 60) == 0


async def test_a_killed_runner_is_named(runner):
    runner.link.process.kill()
    with pytest.raises(EnvironmentFailedError, match="killed by signal 9"):
        await runner.link.receive()


@pytest.mark.parametrize("line", [b'{"op":"pong","version":99,"time":0}\n', b'{"op":"new"}\n'])
async def test_a_runner_of_another_release_is_refused(line):
    class OneByteAtATime(RunnerLink):
        source = iter(line)
        write = close = None

        async def read(self):
            return bytes([next(self.source)])

    with pytest.raises(EnvironmentFailedError, match="same release"):
        await OneByteAtATime().receive()


async def test_a_bad_header_is_refused_without_its_value(runner):
    await runner.start(Route(name="web", origin="http://127.0.0.1:1"), headers={"X-Key": "secret\r\nX: 1"})
    failed = await runner.expect(wire.Failed)
    assert failed.bad_input
    assert "X-Key" in failed.message
    assert "secret" not in failed.message


async def test_check_sends_the_request_once_and_explains_the_answer(runner, tmp_path):
    async def redirect(exchange):
        exchange.write(b"HTTP/1.1 302 Found\r\nLocation: /login?token=secret\r\nContent-Length: 0\r\n\r\n")

    (tmp_path / "Authorization").write_text("Bearer secret\n")
    (tmp_path / "..data").mkdir()
    async with Server(redirect) as server:
        answer = await runner.check(
            server.route, method="POST", body_base64="aGk=", headers_dir=str(tmp_path)
        )
        assert answer == wire.Answer(served=False, status=302, detail="status 302", location="/login")
        assert await runner.check(server.route, expect=[302]) == wire.Answer(served=True, status=302)
    first, _ = server.exchanges
    assert first.head.startswith(f"POST / HTTP/1.1\r\nHost: {server.address}\r\n".encode())
    assert b"\r\nAuthorization: Bearer secret\r\n" in first.head
    assert first.body == b"hi"


async def test_localhost_works_when_only_ipv4_listens(runner):
    async with Server() as server:
        traffic = await runner.run(Route(name="web", origin=f"http://localhost:{server.port}"), requests=20)
    assert (traffic.requests, traffic.dropped) == (len(server.exchanges), 0)


async def test_new_addresses_move_only_new_connections(runner):
    async with Server() as old, Server() as new:
        await runner.start(Route(name="web", origin="http://web", addresses=[old.address]), connections=2)
        await runner.more_requests(10)
        await runner.send(wire.SetAddresses(route="web", addresses=[new.address]))
        await until(lambda: len(new.exchanges) > 5)
        connections, requests = len(old.writers), len(old.exchanges)
        await until(lambda: len(old.exchanges) > requests + 5)
        assert len(old.writers) == connections


async def test_more_connections_open_while_all_are_busy_and_close_again(runner):
    may_answer = asyncio.Event()

    async def wait(exchange):
        await may_answer.wait()
        exchange.write(OK)

    async with Server(wait) as server:
        await runner.start(server.route, lanes=["reused"], connections=4, timeout=60)
        await until(lambda: len(server.writers) > 20)
        may_answer.set()
        await until(
            lambda: [n for n, each in enumerate(server.writers) if not each.is_closing()] == [0, 1, 2, 3]
        )
        assert (await runner.stop()).dropped == 0


async def test_a_close_seen_before_writing_is_no_drop(runner):
    async def reply_and_close(exchange):
        # Corked, the reply and the close arrive together.
        exchange.writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, cork, 1)
        exchange.write(OK)
        exchange.writer.write_eof()

    cork = getattr(socket, "TCP_CORK", None) or pytest.skip("needs Linux")
    async with Server(reply_and_close) as server:
        traffic = await runner.run(server.route, requests=30, lanes=["reused"], connections=1)
    assert (traffic.requests, traffic.dropped) == (len(server.writers), 0)


async def test_a_stall_of_our_own_is_no_drop(runner):
    stalled = asyncio.Event()

    async def answer_during_the_stall(exchange):
        if exchange.number == 10:
            runner.link.process.send_signal(signal.SIGSTOP)
            stalled.set()
        await asyncio.sleep(0.03)
        exchange.write(OK)

    async with Server(answer_during_the_stall) as server:
        await runner.start(server.route, timeout=1.2)
        await stalled.wait()
        await asyncio.sleep(1.5)
        runner.link.process.send_signal(signal.SIGCONT)
        await runner.more_requests(20)
        traffic = await runner.stop()
    assert traffic.dropped == 0
    assert traffic.fields()["unsent"] >= 140
    assert "fell behind" in traffic.shortfall(100)
    assert traffic.longest_gap(0, 1000) >= 1.4


@linux_only
async def test_running_out_of_descriptors_is_no_drop(runner):
    may_answer = asyncio.Event()

    async def wait(exchange):
        await may_answer.wait()
        exchange.write(OK)

    async with Server(wait) as server:
        await runner.start(server.route, rate=400, timeout=60)
        await until(lambda: server.exchanges)
        resource.prlimit(runner.link.process.pid, resource.RLIMIT_NOFILE, (40, 40))
        await runner.expect(wire.Tick, lambda tick: "no file descriptors left" in tick.unsent)
        may_answer.set()
        traffic = await runner.stop()
    assert (traffic.requests, traffic.dropped) == (len(server.exchanges), 0)


@linux_only
async def test_a_connect_that_hangs_is_a_timeout(runner):
    with full_listener() as (_, address):
        traffic = await runner.run(Route(name="web", origin=f"http://{address}"), requests=5, timeout=0.1)
    assert {(drop.outcome, drop.detail) for drop in traffic.drops} == {("timeout", "connect")}
    assert traffic.dropped == traffic.requests


async def test_probes_find_when_a_listener_opens_and_closes(runner):
    port = free_port()
    await runner.send(wire.Probe(pod="a", address=f"127.0.0.1:{port}", until="open"))
    async with Server(port=port) as server:
        assert (await runner.expect(wire.Listener)).state == "open"
        await runner.send(wire.Probe(pod="a", address=server.address, until="closed"))
        await until(lambda: len(server.writers) > 2)
        last_open = monotonic()
        accepted = len(server.writers)
        await until(lambda: len(server.writers) > accepted + 1)
    closed = await runner.expect(wire.Listener)
    assert (closed.pod, closed.state) == ("a", "closed")
    assert last_open < closed.time < monotonic()


@linux_only
async def test_a_slow_connect_is_not_a_closed_listener(runner):
    with full_listener() as (listener, address):
        await runner.send(wire.Ping())
        await runner.expect(wire.Pong)
        await runner.send(wire.Probe(pod="a", address=address, until="closed"))
        await asyncio.sleep(0.6)
        listener.listen(100)
        listener.setblocking(False)
        for _ in range(4):
            connection, _ = await asyncio.wait_for(asyncio.get_running_loop().sock_accept(listener), 30)
            connection.close()
        await runner.send(wire.Ping())
        await runner.expect(wire.Pong)
    assert runner.messages == []


async def test_a_connection_that_the_server_should_close_but_does_not_is_reset(runner):
    async with Server() as server:
        await runner.start(server.route, lanes=["fresh"], rate=20)
        await until(lambda: server.writers and server.writers[0].is_closing())
        assert (await runner.stop()).dropped == 0
        await until(lambda: all(writer.is_closing() for writer in server.writers))


def test_asking_for_short_time_slices_keeps_the_runners_priority():
    code = (
        "import os; from lastcall.load.runner.scheduling import ask_for_short_slices as ask; "
        "before = os.nice(3); ask(); print(os.nice(0) - before, open('/proc/self/sched').read())"
    )
    if not Path("/proc/self/sched").exists():
        pytest.skip("needs Linux's scheduler statistics")

    change, *statistics = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert change == "0"
    if "se.slice" in statistics and tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 12):
        assert statistics[statistics.index("se.slice") + 2] == "100000"
