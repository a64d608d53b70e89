"""Against a server that fails a known number of requests in each way, the counts are exact."""

import asyncio
from collections import Counter
from dataclasses import replace

import pytest

from lastcall.model import wire
from lastcall.model.traffic import Route
from tests.support.load import OK, Server, free_port


def reply(data, then=None):
    async def script(exchange):
        exchange.write(data)
        if then:
            getattr(exchange, then)()

    return script


def status(code, headers=b""):
    return reply(b"HTTP/1.1 %d X\r\n%sContent-Length: 0\r\n\r\n" % (code, headers))


async def endless(exchange):
    exchange.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    while not exchange.writer.is_closing():
        exchange.write(b"1\r\nx\r\n")
        await asyncio.sleep(0.05)


CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n"
FAULTS = {
    ("502", 502, ""): [status(502)],
    ("502", 502, "connection_refused"): [status(502, b"Proxy-Status: gw; error=connection_refused\r\n")],
    ("502", 502, "received-status=500"): [status(502, b"proxy-status: gw; received-status=500\r\n")],
    ("status", 503, ""): [status(503), reply(b"HTTP/1.1 503 X\r\nContent-Length: 9\r\n\r\nx", "close")],
    ("status", 302, ""): [status(302, b"Location: /login\r\n")],
    ("reset", None, "connection reset by peer"): [reply(b"", "reset")],
    ("reset", None, "connection closed"): [reply(b"", "close")],
    ("cut-body", None, "connection closed"): [
        reply(OK[:-1], "close"),
        reply(OK[:12], "close"),
        reply(CHUNKED, "close"),
    ],
    ("timeout", None, "no reply"): [reply(b"")],
    ("timeout", None, "unfinished reply"): [reply(OK[:-1]), endless],
    ("garbled", None, "the reply is not HTTP/1.1"): [reply(b"SSH-2.0-x\r\n"), reply(CHUNKED + b"zz\r\n")],
}


async def test_every_kind_of_failure_is_counted_exactly(runner):
    plan = [(kind, script) for kind, scripts in FAULTS.items() for script in scripts] * 5

    async def script(exchange):
        turn, healthy = divmod(exchange.number, 2)
        await (reply(OK) if healthy or turn >= len(plan) else plan[turn][1])(exchange)

    async with Server(script) as server:
        traffic = await runner.run(server.route, requests=2 * len(plan) + 10, rate=400, timeout=2)
    assert Counter((d.outcome, d.status, d.detail) for d in traffic.drops) == Counter(k for k, _ in plan)
    assert (traffic.requests, traffic.dropped) == (len(server.exchanges), len(plan))


@pytest.mark.parametrize("method", ["GET", "HEAD"])
async def test_every_valid_form_of_reply_is_served(runner, method):
    async def byte_by_byte(exchange):
        for byte in OK[:-2] if method == "HEAD" else OK:
            exchange.write(bytes([byte]))
            await asyncio.sleep(0)

    body = b"" if method == "HEAD" else b"ok"
    head = OK[:-2]
    forms = [
        byte_by_byte,
        reply(head + body),
        reply(b"HTTP/1.1 204 No Content\r\n\r\n"),
        reply(b"HTTP/1.1 200\nContent-Length: 2\n\n" + body),
        reply(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + head + body),
        reply(CHUNKED[:-7] + (body and b"2\r\nok\r\n0\r\nTrailer: 1\r\n\r\n")),
        reply(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n" + body, "close"),
        reply(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n" + body, "close"),
        reply(b"HTTP/1.0 200 OK\n\n" + body * 100_000, "close"),
    ]
    async with Server(lambda exchange: forms[exchange.number % len(forms)](exchange)) as server:
        traffic = await runner.run(server.route, requests=90, rate=400, method=method)
    assert traffic.drops == []
    assert traffic.requests == len(server.exchanges)


async def test_counts_stay_exact_past_the_cap_on_details(runner):
    route = Route(name="web", origin="http://web", addresses=[])
    traffic = await runner.run(route, requests=3000, rate=10_000)
    assert traffic.fields()["by_outcome"] == {"refused": traffic.requests}
    assert sum(drop.count for drop in traffic.drops) == traffic.requests > len(traffic.drops)


async def test_a_closed_port_refuses(runner):
    traffic = await runner.run(Route(name="web", origin=f"http://127.0.0.1:{free_port()}"), requests=10)
    assert traffic.fields()["by_outcome"] == {"refused": traffic.requests}


async def test_only_a_kept_connection_that_closes_without_a_byte_is_an_idle_race(runner):
    async def script(exchange):
        earlier = [each for each in server.exchanges if each.connection == exchange.connection][:-1]
        await (reply(b"", "close") if earlier or exchange.number == 0 else reply(OK))(exchange)

    async with Server(script) as server:
        traffic = await runner.run(server.route, requests=20, lanes=["reused"], connections=1)
    assert {(drop.idle_race, drop.connected < drop.sent) for drop in traffic.drops} == {
        (False, False),
        (True, True),
    }


async def test_the_rate_is_shared_by_routes_and_lanes(runner):
    async with Server() as server:
        routes = [server.route, replace(server.route, name="other", path="/other")]
        await runner.start(*routes, rate=84, duration=1, slow_path="/slow")
        await runner.expect(wire.Done)
    fields = runner.traffic.fields()
    assert fields["requests"] + fields["unsent"] == 84
    assert Counter(exchange.path for exchange in server.exchanges) <= Counter(
        {"/": 40, "/other": 40, "/slow": 4}
    )
    closing = sum(b"Connection: close" in exchange.head for exchange in server.exchanges)
    assert closing == fields["requests"] - fields["by_lane"]["reused"].requests
