"""What the connections of every protocol share: opening, the requests that are open, and ending."""

import asyncio
import select
import socket
import struct
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from math import inf
from time import monotonic
from typing import ClassVar, Protocol, cast

from lastcall.load.connections.addresses import Address
from lastcall.load.connections.failures import (
    CONNECT_TIMEOUT,
    Failure,
    connect_failure,
    describe_end,
    runner_fault,
)
from lastcall.load.connections.request import Request
from lastcall.load.connections.tcp_state import has_unacknowledged

Times = tuple[float, float]
"""When a request was planned, and when it was sent."""

FIRST = 1
"""The key of a connection's first request, and of every request where only one is open at a time."""
LINGER_SECONDS = 0.25
"""How long a server gets to close a connection that is done, before we reset it."""
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Owner(Protocol):
    """Receives a connection's events. Each request ends in one of the last four calls."""

    request: Request

    def opened(self, connection: "Connection") -> None: ...

    def available(self, connection: "Connection") -> None:
        """It can take one more request."""

    def retired(self, connection: "Connection") -> None:
        """It takes no more requests."""

    def closed(self, connection: "Connection") -> None: ...

    def served(self, connection: "Connection", times: Times) -> None: ...

    def dropped(self, connection: "Connection", times: Times, failure: Failure) -> None: ...

    def unsent(self, reason: str) -> None: ...

    def turned_away(self, connection: "Connection", times: Times) -> None:
        """The server said, as part of an orderly end, that it had not taken this request."""


class Connection(asyncio.Protocol, ABC):
    alpn: ClassVar[str] = "http/1.1"
    reusable: ClassVar[bool] = True
    """Whether it can take a second request."""

    transport: asyncio.Transport
    established = False
    ended = False
    status: int | None = None
    idle_since = 0.0
    dismissed = False
    """The server announced its end: `Connection: close`, GOAWAY, a close frame or a last chunk."""
    unsized = False
    """Its close ended a reply that had neither a length nor chunks."""
    may_be_cut = False
    """Nothing shows that this reply was whole."""
    closed_by_server = False
    """The server closed it before we did."""
    _unacknowledged = False
    abort_at = inf
    """When `Network` resets it, if the server has not closed it by then."""
    _dialing: asyncio.Task[None] | None = None

    def __init__(self, owner: Owner, number: int, times: Times, *, keep_alive: bool) -> None:
        self.owner = owner
        self.request = owner.request
        self.number = number
        self.begun = times[1]
        self.keep_alive = keep_alive
        self.requests = {FIRST: times}
        self.stream: Times | None = None
        """The last request of an open stream. It is dropped if the stream is cut with no request open."""
        self.unparsed = bytearray()

    @abstractmethod
    def begin(self) -> None:
        """The connection is open: write its first request."""

    @abstractmethod
    def send(self, times: Times) -> None:
        """Write a further request."""

    @abstractmethod
    def lost(self, error: Exception | None) -> None:
        """The other side ended the connection: report each open request as served or dropped."""

    def time_out(self, key: int) -> None:
        self.fail(Failure("timeout", "no reply"))

    def announce_close(self) -> bool:
        """Send the protocol's closing message. Returns whether the server will now close the connection."""
        return False

    def server_header(self) -> str:
        """The Server header of the reply that is being reported as served."""
        return ""

    def dial(self, address: Address) -> None:
        self._dialing = asyncio.create_task(self._dial(address))

    def expire(self, key: int) -> None:
        if self.established:
            self.time_out(key)
        else:
            self.fail(CONNECT_TIMEOUT)

    def write(self, data: bytes) -> None:
        if data and not self.transport.is_closing():
            self.transport.write(data)

    def has_unread(self) -> bool:
        """Whether the kernel holds something, such as a close, that the event loop has yet to see."""
        return self.transport.is_closing() or bool(self._poller.poll(0))

    def fail(self, failure: Failure) -> None:
        """Count every open request as dropped, and reset the connection."""
        if self.stream and not self.requests:
            self.requests[FIRST] = self.stream
        while self.requests:
            self.owner.dropped(self, self.requests.popitem()[1], failure)
        self.abort()

    def unanswered(self, error: Exception | None) -> Failure:
        """The failure of a request whose connection ended before any reply.

        A socket that is closed with unread data is reset, and data that comes later is never acknowledged.
        So a plain close that acknowledges the request shows that the server had read it.
        """
        unread = isinstance(error, ConnectionError) or self._unacknowledged
        return Failure("reset", describe_end(error), idle_race=self.status is not None, unread=unread)

    def give_up(self, reason: str) -> None:
        """Reset the connection for a fault of the runner's. Its requests count as unsent, not dropped."""
        while self.requests:
            self.requests.popitem()
            self.owner.unsent(reason)
        self.abort()

    def close(self) -> None:
        """Close gracefully. Let the server close first if it will, so that TIME_WAIT is on its side."""
        if self.ended:
            return
        self.requests.clear()
        if not self.established:
            self.abort()
            return
        self._end()
        if self.announce_close():
            self.abort_at = monotonic() + LINGER_SECONDS
        else:
            self.transport.close()
            self.owner.closed(self)

    def abort(self) -> None:
        self._end()
        if self._dialing:
            self._dialing.cancel()
        if self.established and not self.transport.is_closing():
            # A reset frees the port at once.
            with suppress(OSError):
                raw = self.transport.get_extra_info("socket")
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.transport.abort()
        self.owner.closed(self)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if self.ended:
            self.transport.abort()
            return
        self.established = True
        self._dialing = None
        self.owner.opened(self)
        self.begin()

    def eof_received(self) -> None:
        self._unacknowledged = bool(self.requests) and has_unacknowledged(self.transport)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.established:
            return
        if not self.ended:
            self.closed_by_server = True
            self.lost(exc)
            self._end()
        self.owner.closed(self)

    def _end(self) -> None:
        self.ended = True
        self.stream = None
        self.owner.retired(self)

    @cached_property
    def _poller(self) -> "select.poll":
        poller = select.poll()
        poller.register(self.transport.get_extra_info("socket").fileno(), select.POLLIN)
        return poller

    async def _dial(self, address: Address) -> None:
        tls = self.request.tls
        try:
            await asyncio.get_running_loop().create_connection(
                lambda: self,
                *address,
                ssl=tls,
                server_hostname=self.request.host if tls else None,
                # The request's own deadline comes first.
                ssl_handshake_timeout=self.request.timeout + 60 if tls else None,
            )
        except OSError as error:
            self._dialing = None
            if reason := runner_fault(error):
                self.give_up(reason)
            else:
                self.fail(connect_failure(error))
