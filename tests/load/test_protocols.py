import asyncio
import base64
import os
from contextlib import asynccontextmanager, suppress

import pytest
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.events import RequestReceived
from websockets.frames import Frame, Opcode

from lastcall.model import wire
from lastcall.model.traffic import PROTOCOLS, Route
from tests.support.load import Server, free_port, websocket_handshake
from tests.support.protocol_servers import local_command, server_for


@asynccontextmanager
async def real_server(runner, protocol, stop="orderly"):
    port = free_port()
    env = os.environ | {"PORT": str(port), "STOP": stop}
    process = await asyncio.create_subprocess_exec(*local_command(protocol), env=env)
    try:
        await runner.send(wire.Probe(pod="new", address=f"127.0.0.1:{port}", until="open"))
        await runner.expect(wire.Listener)
        yield process, Route(name="web", origin="http://web", addresses=[f"127.0.0.1:{port}"])
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@pytest.mark.parametrize("stop", ["orderly", "cut"])
@pytest.mark.parametrize("protocol", sorted({*PROTOCOLS} - {"http"}))
async def test_an_orderly_end_is_no_drop_and_a_cut_is(runner, protocol, stop):
    server = server_for(protocol, stop)
    async with real_server(runner, server, stop) as (old, route), real_server(runner, server) as (_, new):
        await runner.start(route, protocol=protocol, rate=200)
        await runner.more_requests(20)
        await runner.send(wire.ProbeDrain(pod="old", address=route.addresses[0], route="web"))
        await runner.send(wire.SetAddresses(route="web", addresses=new.addresses))
        await runner.more_requests(40)
        # A server accepts in order, so after this reply it knows of the probe's connection too.
        assert (await runner.check(route, protocol=protocol)).served
        old.terminate()
        drain = (await runner.expect(wire.DrainProbed)).drain
        await runner.more_requests(20)
        traffic = await runner.stop()
    assert drain.outcome in (("cut",) if stop == "cut" else ("drained", "sent-away")), (drain, traffic.drops)
    if stop == "cut":
        assert {drop.outcome for drop in traffic.drops} <= {"reset", "cut-body"}
        assert "old" in {drop.pod for drop in traffic.drops}
    else:
        assert traffic.drops == []


def body(data):
    return base64.b64encode(data).decode()


async def test_a_named_grpc_method_gets_its_payload(runner):
    async with real_server(runner, "grpc") as (_, route):
        large, wrong, missing = [
            await runner.check(route, protocol="grpc", path=path, body_base64=body(payload))
            for path, payload in [
                ("/test.Echo/Say", b"x" * 200_000),
                ("/test.Echo/Say", b"x"),
                ("/a.B/C", b""),
            ]
        ]
    assert large.served
    assert wrong == wire.Answer(served=False, detail="gRPC status INVALID_ARGUMENT")
    assert missing == wire.Answer(served=False, detail="gRPC status UNIMPLEMENTED")


async def test_a_websocket_message_awaits_a_reply_and_an_error_code_is_a_drop(runner):
    async with real_server(runner, "websocket") as (_, route):
        text, binary, crash = [
            await runner.check(route, protocol="websocket", body_base64=body(payload))
            for payload in (b"hello", b"\xff", b"crash")
        ]
    assert text.served
    assert binary.served
    assert crash == wire.Answer(served=False, detail="close code 1011")


async def test_a_long_reply_just_before_a_tls_close_is_read_to_its_end(runner, certificate):
    async def answer_and_close(exchange):
        message = Frame(Opcode.BINARY, b"x" * 3_000_000).serialize(mask=False)
        exchange.write(websocket_handshake(exchange.head) + message)
        await exchange.writer.drain()
        exchange.close()

    context, pem = certificate
    async with Server(answer_and_close, ssl=context) as server:
        route = Route(name="web", origin="https://shop.test", addresses=[server.address])
        request = {"ca_pem": pem.read_text(), "body_base64": body(b"hello"), "headers": {"x-name": "日本"}}
        answer = await runner.check(route, protocol="websocket", timeout=30, **request)
    assert answer == wire.Answer(served=True, status=101)
    assert "X-Name: 日本".encode() in server.exchanges[0].head


@pytest.mark.parametrize(
    ("protocol", "detail"),
    [
        ("http2", "the reply is not HTTP/2"),
        ("grpc", "the reply is not HTTP/2"),
        ("websocket", "status 200"),
        ("sse", "the reply is not an event stream"),
    ],
)
async def test_a_plain_http_server_is_named_as_such(runner, protocol, detail):
    async def answer_and_close(exchange):
        exchange.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        exchange.writer.write_eof()
        await asyncio.sleep(600)

    async with Server(answer_and_close) as server:
        answer = await runner.check(server.route, protocol=protocol)
    assert (answer.served, answer.detail) == (False, detail)


async def first_http2_call(reader):
    machine = H2Connection(H2Configuration(client_side=False))
    machine.initiate_connection()
    while not any(isinstance(e, RequestReceived) for e in machine.receive_data(await reader.read(4096))):
        pass
    return machine


@pytest.mark.parametrize(("sent_away", "served"), [(1, True), (2, False)])
async def test_a_call_that_goaway_did_not_take_gets_one_reconnect(runner, sent_away, served):
    connections = []

    async def serve(reader, writer):
        connections.append(writer)
        machine = await first_http2_call(reader)
        if len(connections) <= sent_away:
            machine.close_connection(last_stream_id=0)
        else:
            machine.send_headers(1, [(":status", "200")], end_stream=True)
        writer.write(machine.data_to_send())

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        route = Route(name="web", origin=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        answer = await runner.check(route, protocol="http2")
        for writer in connections:
            writer.close()
    assert (answer.served, len(connections)) == (served, 2)


@pytest.mark.parametrize(
    ("headers", "reset", "detail"),
    [
        (False, None, "timeout (no reply)"),
        (True, None, "timeout (unfinished reply)"),
        (False, ErrorCodes.REFUSED_STREAM, "stream reset: REFUSED_STREAM"),
        (True, ErrorCodes.NO_ERROR, "stream reset: NO_ERROR"),
    ],
)
async def test_an_http2_call_that_hangs_or_is_reset_is_a_drop(runner, headers, reset, detail):
    connections = []

    async def serve(reader, writer):
        connections.append(writer)
        machine = await first_http2_call(reader)
        if headers:
            machine.send_headers(1, [(":status", "200")])
        if reset is not None:
            machine.reset_stream(1, reset)
        writer.write(machine.data_to_send())

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        route = Route(name="web", origin=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        answer = await runner.check(route, protocol="http2", timeout=1 if reset is None else 30)
        for writer in connections:
            writer.close()
    assert (answer.served, answer.detail) == (False, detail)
