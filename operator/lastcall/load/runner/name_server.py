"""The name server of a sealed copy: it passes on questions for the connected names, and refuses the rest."""

import asyncio
import os
import socket
import struct
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import cast

from lastcall.model import wire
from lastcall.model.errors import EnvironmentFailedError

PORT = 53
HEADER_BYTES = 12
NO_ERROR, SERVER_FAILURE, NO_SUCH_NAME = 0, 2, 3
UPSTREAM_SECONDS = 3
# A lost SYN is sent again after a second, and must not be taken for a fence.
DIAL_SECONDS = 1.5
MOST_REMEMBERED = 2000

Send = Callable[[wire.Message], None]
Ask = Callable[[bytes], Awaitable[bytes]]


@dataclass(frozen=True)
class Names:
    """Which names are connected, whichever way a resolver spells them."""

    connected: Sequence[str]
    searches: Sequence[str]
    """A pod's search list: NAMESPACE.svc.DOMAIN, svc.DOMAIN, DOMAIN, and then the node's."""

    def short(self, name: str) -> str:
        """As one writes it in this namespace: `redis`, `redis.data` or `db.example.com`."""
        # A resolver adds a search domain even to a name that has one.
        name = _without(_without(name, self.searches[:3]), self.searches[:2])
        namespace = self.searches[0].partition(".")[0] if self.searches else ""
        return _without(name, [f"{namespace}.svc", "svc", namespace])

    def allows(self, name: str) -> bool:
        # The labels of an SRV or TXT question, such as `_grpc._tcp.`
        while name.startswith("_") and "." in name:
            name = name.partition(".")[2]
        return any(self._is_of(name, self.short(each)) for each in self.connected)

    def _is_of(self, name: str, connected: str) -> bool:
        if self.short(name) == connected or name in (f"{connected}.{each}" for each in self.searches):
            return True
        # The pods of a headless Service have names under its full one. `db.redis` alone is another Service.
        domains = self.searches[connected.count(".") : 2][:1]
        return any(name.endswith(f".{connected}.{each}") for each in domains)


def _without(name: str, suffixes: Sequence[str]) -> str:
    return min((name.removesuffix(f".{suffix}") for suffix in suffixes), key=len, default=name)


class NameServer(asyncio.DatagramProtocol):
    def __init__(self, names: Names, upstream: tuple[str, int], send: Send) -> None:
        self._names, self._upstream, self._send = names, upstream, send
        self._reported: dict[tuple[str, str, bool], float] = {}
        self._answering: set[asyncio.Task[None]] = set()

    async def listen(self, host: str, port: int) -> asyncio.Server:
        await asyncio.get_running_loop().create_datagram_endpoint(lambda: self, local_addr=(host, port))
        return await asyncio.start_server(self._serve_stream, host, port)

    def close(self) -> None:
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, addr: tuple[str, int]) -> None:
        async def reply() -> None:
            if answer := await self._answer(data, addr[0], self._ask_by_datagram):
                self._transport.sendto(answer, addr)

        task = asyncio.create_task(reply())
        self._answering.add(task)
        task.add_done_callback(self._answering.discard)

    async def _serve_stream(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A resolver asks again over TCP when an answer is too long for a datagram."""
        client = writer.get_extra_info("peername")[0]
        with suppress(OSError, EOFError):
            while answer := await self._answer(await _read_message(reader), client, self._ask_by_stream):
                writer.write(_framed(answer))
        writer.close()

    async def _answer(self, query: bytes, client: str, ask: Ask) -> bytes | None:
        try:
            name, end = read_question(query)
        except ValueError:
            return None
        if not self._names.allows(name):
            self._report(name, client, found=False)
            return _empty_answer(query[:end], NO_SUCH_NAME)
        try:
            answer = await asyncio.wait_for(ask(query), UPSTREAM_SECONDS)
        except (OSError, EOFError):
            return _empty_answer(query[:end], SERVER_FAILURE)
        if len(answer) > HEADER_BYTES and answer[3] & 0xF == NO_ERROR:
            self._report(name, client, found=True)
        return answer

    def _report(self, name: str, client: str, *, found: bool) -> None:
        # Servers look up their clients' addresses, and connect to nothing by that.
        if name.endswith(".arpa") and name.split(".")[-2] in ("in-addr", "ip6"):
            return
        key, now = (self._names.short(name), client, found), monotonic()
        if now - self._reported.get(key, -wire.ASKED_SECONDS) >= wire.ASKED_SECONDS:
            if len(self._reported) >= MOST_REMEMBERED:
                self._reported.clear()
            self._reported[key] = now
            self._send(wire.NameAsked(name=key[0], client=client, found=found))

    async def _ask_by_datagram(self, query: bytes) -> bytes:
        loop = asyncio.get_running_loop()
        with _socket_to(self._upstream) as upstream:
            upstream.setblocking(False)
            await loop.sock_sendall(upstream, query)
            return await loop.sock_recv(upstream, 65535)

    async def _ask_by_stream(self, query: bytes) -> bytes:
        reader, writer = await asyncio.open_connection(*self._upstream)
        try:
            writer.write(_framed(query))
            return await _read_message(reader)
        finally:
            writer.close()


def read_question(query: bytes) -> tuple[str, int]:
    """The name that a query asks for, and where its question ends (RFC 1035, section 4.1)."""
    if len(query) <= HEADER_BYTES or query[2] & 0xF8 or query[4:6] != b"\0\1":
        raise ValueError("not a query with one question")
    labels, at = [], HEADER_BYTES
    while at < len(query) and 0 < query[at] < 64:
        labels.append(query[at + 1 : at + 1 + query[at]])
        at += 1 + query[at]
    if at + 5 > len(query) or query[at] or any(b"." in label for label in labels):
        raise ValueError("not a name")
    return b".".join(labels).lower().decode("latin-1"), at + 5


def _empty_answer(question: bytes, code: int) -> bytes:
    # A response, authoritative, with recursion available: glibc asks the next server after any other.
    flags = 0x8480 | (question[2] & 1) << 8 | code
    return question[:2] + struct.pack("!5H", flags, 1, 0, 0, 0) + question[HEADER_BYTES:]


async def _read_message(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly(int.from_bytes(await reader.readexactly(2)))


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(2) + message


def _socket_to(address: tuple[str, int]) -> socket.socket:
    made = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET, socket.SOCK_DGRAM)
    made.connect(address)
    return made


async def serve_names(command: wire.ServeNames, send: Send) -> None:
    """Serve on the pod's address, with the pod's own name server behind it, until cancelled."""
    try:
        lines = [line.split() for line in Path("/etc/resolv.conf").read_text().splitlines()]  # noqa: ASYNC240
        upstream = next(line[1] for line in lines if line[:1] == ["nameserver"])
        searches = [each.lower().strip(".") for line in lines if line[:1] == ["search"] for each in line[1:]]
        names = Names(command.connect, [each for each in searches if each])
        with _socket_to((upstream, PORT)) as outward:
            own = outward.getsockname()[0]
        server = await NameServer(names, (upstream, PORT), send).listen(own, PORT)
    except (OSError, StopIteration) as error:
        raise EnvironmentFailedError(f"the runner cannot be the copy's name server: {error!r}") from None
    found = await asyncio.gather(*map(_addresses_of, command.connect))
    addresses = {names.short(name): each for name, each in zip(command.connect, found, strict=True)}
    send(wire.NamesServed(address=own, upstream=upstream, searches=list(names.searches), addresses=addresses))
    await server.serve_forever()


async def _addresses_of(name: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return sorted({str(each[4][0]) for each in found})


async def dial_api(send: Send) -> None:
    """Open a connection to the API server's Service, and close it with nothing sent."""

    def connects() -> bool:
        address = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
        try:
            socket.create_connection(address, DIAL_SECONDS).close()
        except OSError:
            return False
        return True

    # In a thread, where the kernel keeps the time: a starved event loop would time out with no fence there.
    send(wire.ApiDialled(connected=await asyncio.to_thread(connects)))
