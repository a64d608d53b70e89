"""Scripted servers, and a driver for the load runner."""

import asyncio
import os
import socket
import struct
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress
from time import monotonic

from websockets.server import ServerProtocol

from lastcall.load.runner.bundle import launch_command, launch_input
from lastcall.load.runner.link import ChildLink, start_child_runner
from lastcall.load.tally import Traffic
from lastcall.model import wire
from lastcall.model.traffic import LoadSpec, RequestSpec, Route

STOCK_PYTHON = os.environ.get("LASTCALL_TEST_STOCK_PYTHON", sys.executable)
"""Set it to try the runner on another Python than the one that sends its code."""
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def until(condition, timeout=60):
    async with asyncio.timeout(timeout):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


def websocket_handshake(request):
    machine = ServerProtocol()
    machine.receive_data(request)
    machine.send_response(machine.accept(machine.events_received()[0]))
    return b"".join(machine.data_to_send())


class Exchange:
    """One request at a scripted server."""

    def __init__(self, number, connection, head, body, writer):
        self.number, self.connection, self.head, self.body = number, connection, head, body
        self.path = head.split()[1].decode()
        self.time = monotonic()
        self.writer = writer
        self.write, self.close = writer.write, writer.close

    def reset(self):
        raw = self.writer.get_extra_info("socket")
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.writer.transport.abort()


async def answer_ok(exchange):
    exchange.write(OK)


class Server:
    """Reads HTTP/1.1 requests, and leaves every byte of the replies to `script`."""

    def __init__(self, script=answer_ok, host="127.0.0.1", port=0, ssl=None):
        self.script, self.host, self.port, self.ssl = script, host, port, ssl
        self.exchanges = []
        self.writers = []
        self._handlers = []

    async def __aenter__(self):
        self.listener = await asyncio.start_server(self._serve, self.host, self.port, ssl=self.ssl)
        self.port = self.listener.sockets[0].getsockname()[1]
        self.address = f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
        self.route = Route(name="web", origin=f"{'https' if self.ssl else 'http'}://{self.address}")
        return self

    async def __aexit__(self, *_):
        self.exit()

    def exit(self):
        """As when its process ends."""
        self.listener.close()
        for writer in self.writers:
            writer.transport.abort()
        for handler in self._handlers:
            handler.cancel()

    async def _serve(self, reader, writer):
        connection = len(self.writers)
        self.writers.append(writer)
        self._handlers.append(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while not writer.is_closing():
                head = await reader.readuntil(b"\r\n\r\n")
                length = head.partition(b"Content-Length: ")[2].partition(b"\r")[0]
                body = await reader.readexactly(int(length or 0))
                self.exchanges.append(
                    exchange := Exchange(len(self.exchanges), connection, head, body, writer)
                )
                await self.script(exchange)
        writer.close()


class Driver:
    """Speaks to a runner as a drill does."""

    def __init__(self, link):
        self.link, self.send = link, link.send
        self.traffic = Traffic()
        self.messages = []
        self._origin = monotonic()

    async def start(
        self, *routes, rate=100, duration=120, lanes=("fresh", "reused"), connections=4, **request
    ):
        spec = LoadSpec(
            routes=routes,
            request=RequestSpec(**request),
            rate=rate,
            duration=duration,
            lanes=lanes,
            connections=connections,
        )
        await self.send(wire.Start(spec=spec))

    async def expect(self, kind, condition=lambda message: True):
        """The first such message that has not been returned yet."""
        async with asyncio.timeout(60):
            while not (found := [m for m in self.messages if isinstance(m, kind) and condition(m)]):
                self.messages.append(message := await self.link.receive())
                if isinstance(message, wire.Tick):
                    self.traffic.add(message, -self._origin)
        self.messages.remove(found[0])
        return found[0]

    async def more_requests(self, count):
        await self.send(wire.Ping())
        await self.expect(wire.Pong)
        goal = self.traffic.requests + count
        await self.expect(wire.Tick, lambda _: self.traffic.requests >= goal)

    async def stop(self):
        await self.send(wire.Stop())
        await self.expect(wire.Done)
        return self.traffic

    async def run(self, *routes, requests, **options):
        """Load until at least this many requests were sent, however busy the machine is."""
        await self.start(*routes, **options)
        await self.more_requests(requests)
        return await self.stop()

    async def check(self, route, **request):
        await self.send(wire.Check(routes=[route], request=RequestSpec(**request)))
        return (await self.expect(wire.Checked)).answers[route.name]


async def start_as_on_stock_image():
    """Its Python sees the standard library and the code that it is sent, and nothing else."""
    _, *arguments = launch_command(stock_image=True)
    process = await asyncio.create_subprocess_exec(
        STOCK_PYTHON, *arguments, stdin=PIPE, stdout=PIPE, start_new_session=True
    )
    link = ChildLink(process)
    await link.write(launch_input(stock_image=True))
    return link


@asynccontextmanager
async def driven_runner(stock_image=False):
    link = await (start_as_on_stock_image() if stock_image else start_child_runner())
    try:
        yield Driver(link)
    finally:
        await link.close()
