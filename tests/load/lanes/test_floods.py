"""A server that never stops sending holds up no run, and what lastcall could not read is no drop."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
from hyperframe.frame import PingFrame, SettingsFrame

from lastcall.model import wire
from lastcall.model.traffic import Route
from tests.support.load import websocket_handshake

NO_HEAD = "no HTTP/1.1 head in the reply's first 64 KiB"
TOO_FAST = "replies came faster than it could read them"


@asynccontextmanager
async def flooding(opening, unit):
    async def serve(reader, writer):
        with suppress(OSError):
            request = await reader.read(4096)
            writer.write(opening(request) if callable(opening) else opening)
            while not writer.is_closing():
                writer.write(unit * 100_000)
                await writer.drain()
                await asyncio.sleep(0)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield Route(name="web", origin=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")


@pytest.mark.parametrize(
    ("protocol", "opening", "unit", "detail"),
    [
        ("http", b"HTTP/1.1 200 OK\r\n", b"X: y\r\n", NO_HEAD),
        ("http", b"", b"\r\n", NO_HEAD),
        ("sse", b"", b"HTTP/1.1 100 Continue\r\n\r\n", NO_HEAD),
        ("websocket", websocket_handshake, b"\x81\x01x", TOO_FAST),
        ("websocket", websocket_handshake, b"\x88\x02\x03\xf5", "a new connection was sent away too"),
        ("http2", SettingsFrame().serialize(), PingFrame().serialize(), TOO_FAST),
    ],
    ids=["headers", "blank lines", "interim replies", "messages", "try again later", "pings"],
)
async def test_a_flood_ends_with_its_name(runner, protocol, opening, unit, detail):
    async with flooding(opening, unit) as route:
        answer = await runner.check(route, protocol=protocol, timeout=1 if detail == TOO_FAST else 30)
    assert (answer.served, answer.detail) == (False, detail)


async def test_what_lastcall_could_not_read_is_not_blamed_on_the_service(runner):
    async with flooding(websocket_handshake, b"\x81\x01x") as route:
        await runner.start(route, rate=2, duration=1, protocol="websocket", timeout=1)
        await runner.expect(wire.Done)
    assert runner.traffic.drops == []
    assert TOO_FAST in runner.traffic.shortfall(2)
