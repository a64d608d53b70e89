"""What a reply must hold, and what a lost request tells of how it was lost."""

import asyncio
import base64
import socket
import sys

import pytest
from websockets.frames import Close, Frame, Opcode

from lastcall.model import wire
from lastcall.model.traffic import TEXT_MISSING, Route
from tests.load.test_protocols import real_server
from tests.support.load import OK, Server, websocket_handshake

HELLO = base64.b64encode(b"hello").decode()


@pytest.mark.parametrize(
    "parts",
    [
        [b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", b'{"da', b'ta":}'],
        [
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
            b'4\r\n{"da\r\n',
            b'3\r\nta"\r\n0\r\n\r\n',
        ],
        [b"HTTP/1.0 200 OK\r\n\r\n", b'{"da', b'ta":}'],
    ],
    ids=["length", "chunks", "until-close"],
)
async def test_the_expected_text_is_found_across_reads_and_only_in_the_body(runner, parts):
    async def answer_in_parts(exchange):
        for part in parts:
            exchange.write(part)
            await asyncio.sleep(0.01)
        exchange.close()

    async with Server(answer_in_parts) as server:
        found, missing = [await runner.check(server.route, expect_text=text) for text in ('"data"', "200 OK")]
    assert found.served
    assert missing == wire.Answer(served=False, status=200, detail=f"status 200 ({TEXT_MISSING})")


async def test_each_reply_on_a_connection_must_hold_the_text_but_not_those_of_the_slow_path(runner):
    async def go_wrong_once(exchange):
        quick = [each for each in server.exchanges if each.path == "/"]
        wrong = exchange.path == "/slow" or quick[10:11] == [exchange]
        exchange.write(OK.replace(b"\nok", b"\nno") if wrong else OK)

    async with Server(go_wrong_once) as server:
        traffic = await runner.run(
            server.route, requests=30, lanes=["reused"], expect_text="ok", slow_path="/slow"
        )
    assert [(drop.lane, drop.status, drop.detail) for drop in traffic.drops] == [
        ("reused", 200, TEXT_MISSING)
    ]


@pytest.mark.parametrize(
    ("protocol", "text", "more"), [("http2", "ok", {}), ("websocket", "ell", {"body_base64": HELLO})]
)
async def test_the_expected_text_in_other_protocols(runner, protocol, text, more):
    async with real_server(runner, protocol) as (_, route):
        found, missing = [
            await runner.check(route, protocol=protocol, expect_text=each, **more) for each in (text, "other")
        ]
    assert found.served
    assert TEXT_MISSING in missing.detail


@pytest.mark.parametrize("options", [["-X", "HEAD"], ["--protocol", "sse"], ["--protocol", "websocket"]])
def test_an_expected_text_is_refused_where_no_reply_could_hold_it(lastcall, options):
    done = lastcall("load", "http://127.0.0.1:1", "--expect-text", "ok", *options)

    assert done.returncode == 2
    assert "an expected text needs" in done.stderr


@pytest.mark.parametrize(("body", "served"), [(HELLO, False), ("", True)])
async def test_a_close_frame_is_no_answer_to_a_message_but_a_ping_loses_nothing(runner, body, served):
    async def leave_without_answering(exchange):
        exchange.write(websocket_handshake(exchange.head))
        await asyncio.sleep(0.01)
        exchange.write(Frame(Opcode.CLOSE, Close(1000, "").serialize()).serialize(mask=False))

    async with Server(leave_without_answering) as server:
        answer = await runner.check(server.route, protocol="websocket", body_base64=body)
    assert answer.served == served


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what was acknowledged")
@pytest.mark.parametrize(("flags", "unread"), [(0, False), (socket.MSG_PEEK, True)])
async def test_a_lost_request_tells_whether_the_server_had_read_it(runner, flags, unread):
    def close_on_the_second_request(listener):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(OK)
            connection.recv(4096, flags)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        route = Route(name="web", origin=f"http://127.0.0.1:{listener.getsockname()[1]}")
        serving = asyncio.create_task(asyncio.to_thread(close_on_the_second_request, listener))
        await runner.start(route, rate=2, lanes=["reused"], connections=1)
        await runner.expect(wire.Tick, lambda tick: tick.drops)
        await serving
    assert (runner.traffic.drops[0].idle_race, runner.traffic.drops[0].unread) == (True, unread)
