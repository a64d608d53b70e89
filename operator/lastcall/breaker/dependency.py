"""The stand-in dependency: an HTTP server that can be made to fail, refuse or hang."""

import asyncio
import itertools
import re
from collections.abc import Callable
from typing import Literal
from weakref import WeakKeyDictionary

import httpx
from aiohttp import web

from lastcall.breaker.recording import Call
from lastcall.model.errors import EnvironmentFailedError

HOST = "127.0.0.1"
MAX_BODY_BYTES = 64 * 2**20
UPSTREAM_TIMEOUT_SECONDS = 30
HOP_BY_HOP = {"connection", "keep-alive", "transfer-encoding", "upgrade", "expect", "host", "content-length"}
_ID_SEGMENT = re.compile(r"(?<=/)[^/\d]*\d[^/]*")

Answer = Literal["healthy", "failing"]


class Dependency:
    def __init__(
        self,
        port: int,
        clock: Callable[[], float],
        on_call: Callable[[Call], None],
        failure_status: int = 500,
        upstream: httpx.URL | None = None,
    ) -> None:
        self.answer: Answer | None = "healthy"
        """How new calls are answered. None holds them until `release`."""
        self.upstream_failure: str | None = None
        self._port = port
        self._clock = clock
        self._on_call = on_call
        self._failure_status = failure_status
        self._upstream = upstream
        # A transport and not a client, which would add headers and keep cookies.
        self._transport = httpx.AsyncHTTPTransport() if upstream else None
        self._released: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._server = web.Server(
            self._handle, handler_cancellation=True, access_log=None, auto_decompress=False
        )
        self._listener: asyncio.Server | None = None
        # Connections are told apart by their task, since a client can reuse a port number.
        self._connections: WeakKeyDictionary[asyncio.Task[None], int] = WeakKeyDictionary()
        self._numbers = itertools.count()

    async def listen(self) -> None:
        if self._listener is None:
            try:
                loop = asyncio.get_running_loop()
                self._listener = await loop.create_server(self._server, HOST, self._port, backlog=1024)
            except OSError as error:
                raise EnvironmentFailedError(f"the stand-in dependency cannot listen: {error}") from error

    def refuse(self) -> None:
        """Close the listener and every connection, as a stopped process does."""
        if self._listener is not None:
            self._listener.close()
            self._listener = None
        for connection in self._server.connections:
            connection.force_close()

    def release(self, answer: Answer) -> None:
        self._released.set_result(answer)
        self._released = asyncio.get_running_loop().create_future()

    async def close(self) -> None:
        self.refuse()
        await self._server.shutdown(timeout=1)
        if self._transport:
            await self._transport.aclose()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        connection = self._connections.setdefault(request.task, next(self._numbers))
        call = Call(f"{request.method} {_ID_SEGMENT.sub('*', request.path)}", connection, self._clock())
        self._on_call(call)
        try:
            if (self.answer or await asyncio.shield(self._released)) == "failing":
                call.outcome = "failed"
                return web.json_response({"error": "lastcall breaker"}, status=self._failure_status)
            response = await self._healthy_reply(request)
            call.outcome = "served"
            return response
        except asyncio.CancelledError:
            call.outcome = "abandoned"
            raise
        finally:
            call.ended = self._clock()

    async def _healthy_reply(self, request: web.BaseRequest) -> web.Response:
        if self._upstream is None or self._transport is None:
            return web.json_response({})
        outgoing = httpx.Request(
            request.method,
            self._upstream,
            headers=[item for item in request.raw_headers if item[0].lower().decode() not in HOP_BY_HOP],
            content=await request.clone(client_max_size=MAX_BODY_BYTES).read(),
            extensions={
                "target": request.raw_path.encode(errors="surrogateescape"),
                "timeout": httpx.Timeout(UPSTREAM_TIMEOUT_SECONDS).as_dict(),
            },
        )
        try:
            reply = await self._transport.handle_async_request(outgoing)
            body = b"".join([chunk async for chunk in reply.aiter_raw()])
        except httpx.TransportError as error:
            self.upstream_failure = str(error) or type(error).__name__
            return web.Response(status=502)
        if reply.is_server_error:
            self.upstream_failure = f"it answered {reply.status_code}"
        headers = [item for item in reply.headers.multi_items() if item[0] not in HOP_BY_HOP]
        return web.Response(status=reply.status_code, body=body, headers=headers)
