"""Holds requests open on a stopping pod whose handlers are too quick to be at work as it stops.

An answer well after the stop shows that the pod waits for its requests. A close shows no fault, since
servers differ in what they take for an open request. So a request is held in up to three ways.
"""

import asyncio
import select
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import replace
from http.client import HTTPException, HTTPResponse
from math import ceil, inf
from time import monotonic, sleep

from lastcall.load.connections.addresses import Address
from lastcall.load.connections.request import Request
from lastcall.load.protocols.http import HttpConnection, encode

HOLD_SECONDS = 1.2
"""Longer than a process takes to end, and than a pause of a second that stands in for a drain."""
RENEW_SECONDS = 4
"""Shorter than usual header timeouts. It also frees a server that stops only once nothing is open."""
TICK_SECONDS = 0.05
MAX_REPLY_BYTES = 2**20


class _Held:
    """A kept-alive connection that has been served once, and can then hold a request open."""

    requests = 2
    _rest = b""

    def __init__(self, request: Request, address: Address) -> None:
        self._request = request
        self._socket = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
        try:
            self._socket.settimeout(request.timeout)
            self._prepare()
            self._socket.connect(address)
            if request.tls:
                self._socket = request.tls.wrap_socket(self._socket, server_hostname=request.host)
            self._socket.sendall(self._message(request))
            reply, self._reply_bytes = self._read_reply()
            if reply.will_close or not reply.isclosed() or reply.status not in request.expected:
                raise ConnectionError
        except BaseException:
            self._socket.close()
            raise

    def hold(self) -> None:
        with suppress(OSError):  # `finish` finds the connection closed.
            self._hold()

    def finish(self) -> bool:
        """Complete the request. Returns whether the pod was still waiting for it."""
        with suppress(OSError, HTTPException):
            return self._finish()
        return False

    def read_more(self, *, patient: bool) -> bool:
        """Take some of the replies that `finish` has left. Returns whether more may come."""
        return False

    def close(self) -> None:
        self._socket.close()

    def _prepare(self) -> None:
        """Set the socket's options."""

    def _hold(self) -> None:
        raise NotImplementedError

    def _finish(self) -> bool:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        if poller.poll(0):
            return False  # It was closed, or answered without its rest.
        self._socket.sendall(self._rest)
        self._read_reply()
        return True

    def _send_all_but(self, message: bytes, count: int) -> None:
        self._socket.sendall(message[:-count])
        self._rest = message[-count:]

    def _read_reply(self) -> tuple[HTTPResponse, int]:
        reply = HTTPResponse(self._socket, method=self._request.method)
        try:
            reply.begin()
            return reply, len(str(reply.headers)) + len(reply.read(MAX_REPLY_BYTES))
        except BaseException:
            reply.close()
            raise

    @staticmethod
    def _message(request: Request) -> bytes:
        return encode(request, HttpConnection.default_headers, True)


class HeldHead(_Held):
    """Without the empty line that ends its headers. Node and nginx wait for that."""

    def _hold(self) -> None:
        self._send_all_but(self._message(self._request), len(b"\r\n") + len(self._request.body))


class HeldBody(_Held):
    """Without the last byte of its body. Go waits for that, and so does any handler that reads its body."""

    def _hold(self) -> None:
        self._send_all_but(self._message(replace(self._request, body=self._request.body or b"\n")), 1)


class HeldReplies(_Held):
    """Whole requests whose replies are not read. uvicorn waits only for a reply that it has begun."""

    # With these, the server's kernel takes up to 41 KiB of replies, and the server must keep the rest.
    # A larger window lets it take more. With a smaller one ours drops segments, which come again too late.
    SEGMENT_BYTES, WINDOW_BYTES, UNREAD_BYTES = 360, 1280, 60 * 1024
    MOST_REQUESTS = 600
    RESET_SECONDS = 0.05
    SILENCE_SECONDS = 0.25
    _bytes_owed = 0

    def read_more(self, *, patient: bool) -> bool:
        try:
            self._socket.settimeout(self.SILENCE_SECONDS)
            return bool(self._receive(self.UNREAD_BYTES))
        except TimeoutError:
            # A segment that the small window dropped may take seconds to come again.
            return patient and self._bytes_owed > 0
        except OSError:
            return False

    def _receive(self, most: int) -> int:
        count = len(self._socket.recv(most))
        self._bytes_owed -= count
        return count

    def _prepare(self) -> None:
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, self.WINDOW_BYTES)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, self.SEGMENT_BYTES)

    def _hold(self) -> None:
        self.requests = 1 + min(self.MOST_REQUESTS, ceil(self.UNREAD_BYTES / self._reply_bytes))
        self._bytes_owed = self.requests * self._reply_bytes
        self._socket.sendall(self._message(self._request) * self.requests)

    def _finish(self) -> bool:
        # If the server has closed its socket, this makes its kernel reset it and forget the replies.
        self._socket.sendall(b"\r\n")
        sleep(self.RESET_SECONDS)
        # A pod that is gone sends no reset, and one that waits sends more at once.
        self._socket.settimeout(HOLD_SECONDS)
        # Well over what our own kernel holds, and with TLS one more record.
        wanted = 4 * self.WINDOW_BYTES + (2**14 if self._request.tls else 0)
        while wanted > 0 and (count := self._receive(wanted)):
            wanted -= count
        return wanted <= 0


class HeldRequests:
    def __init__(
        self,
        request: Request,
        address: Address,
        ways: list[type[_Held]],
        *,
        longest: float,
        stopped: Callable[[], float | None],
        blocks_others: Callable[[], bool],
        make_room: Callable[[int], Awaitable[None]],
    ) -> None:
        self.requests = 0
        self.in_place = False
        """Whether requests were held at the moment when the pod stopped."""
        self.awaited: float | None = None
        """When the pod was found to be still waiting for one."""
        self._request, self._address = request, address
        # A stall can look like a block, so all ways get a second try.
        self._tries = [ways, ways, ways[:1]]
        self._longest = longest
        self._seconds = min(HOLD_SECONDS, longest, request.timeout / 4)
        self._stopped, self._blocks_others, self._make_room = stopped, blocks_others, make_room
        self._released = False

    def release(self) -> None:
        self._released = True

    async def run(self) -> None:
        """Hold requests until the pod has stopped. A server with few threads gets fewer of them, or none."""
        async with asyncio.TaskGroup() as leaving:
            await self._hold_until_stopped(leaving)

    async def _hold_until_stopped(self, leaving: asyncio.TaskGroup) -> None:
        while self._tries and not self._released and not self._has_stopped():
            await self._make_room(_Held.requests * len(self._tries[0]))
            # All are opened first, because a held request may block the server.
            held = [each for each in await asyncio.gather(*map(self._open, self._tries[0])) if each]
            await asyncio.gather(*(asyncio.to_thread(each.hold) for each in held))
            since = monotonic()
            self.requests += sum(each.requests for each in held)
            await self._wait(since if held else since - RENEW_SECONDS + 5 * TICK_SECONDS)
            stopped, now = self._stopped(), monotonic()
            answers = await asyncio.gather(*(self._finish(each, leaving) for each in held))
            if stopped is not None and held:
                self.in_place = since < stopped
                self.awaited = now if any(answers) and now >= stopped + self._seconds else None
                return

    async def _finish(self, held: _Held, leaving: asyncio.TaskGroup) -> bool:
        answered = await asyncio.to_thread(held.finish)
        # The next requests are held meanwhile, so that the stop does not fall into a gap.
        leaving.create_task(self._leave(held))
        return answered

    async def _leave(self, held: _Held) -> None:
        """Read the remaining replies, since some servers wait for ever for a request whose client hung up."""
        until = monotonic() + RENEW_SECONDS
        with closing(held):
            while monotonic() < min(until, (self._stopped() or inf) + self._longest):
                patient = not self._released
                if self._blocks_others() or not await asyncio.to_thread(held.read_more, patient=patient):
                    return

    def _has_stopped(self) -> bool:
        """A keep-alive limit looks like a stop, but only for a moment."""
        return (stopped := self._stopped()) is not None and monotonic() > stopped + self._seconds

    async def _open(self, way: type[_Held]) -> _Held | None:
        with suppress(OSError, HTTPException):
            return await asyncio.to_thread(way, self._request, self._address)
        return None

    async def _wait(self, since: float) -> None:
        while not (self._released or self._has_stopped()):
            if self._stopped() is None:
                if self._blocks_others():
                    del self._tries[0]
                    return
                if monotonic() > since + RENEW_SECONDS:
                    return
            await asyncio.sleep(TICK_SECONDS)
