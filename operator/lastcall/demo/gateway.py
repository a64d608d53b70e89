"""The demo as a gateway: forward each request, with a timeout and optional retries and breaker.

/healthz and /readyz are not forwarded. Bodies are held in memory, and a request body over 10 MiB is refused.
A failed call gets a 502, or a 503 if the breaker is open. Its reason, one of those in upstream.py, is in the
body and in a `Proxy-Status` header.
"""

import logging
from contextlib import nullcontext

import httpx
import tenacity
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastcall.demo.circuit import CircuitBreaker, CircuitOpenError
from lastcall.demo.settings import SettingError, Settings
from lastcall.demo.upstream import Reply, Upstream, UpstreamError

log = logging.getLogger("demo")

IDEMPOTENT_METHODS = ["GET", "HEAD", "OPTIONS", "PUT", "DELETE"]
MAX_RETRY_DELAY_SECONDS = 10
HOP_BY_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"}
FOR_THE_PROXY = {b"proxy-connection", b"proxy-authorization", b"expect"}
SET_ANEW = {b"host", b"content-length", b"date", b"server"}
NOT_FORWARDED = HOP_BY_HOP | FOR_THE_PROXY | SET_ANEW


class Gateway:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.routes = [Route("/{path:path}", self.forward, methods=[*IDEMPOTENT_METHODS, "POST", "PATCH"])]
        self.base_url = _base_url(settings.upstream_url)
        self.upstream = Upstream(settings.upstream_endpoints_file)
        self.breaker = CircuitBreaker(
            settings.breaker_max_failures, settings.breaker_open_seconds, settings.breaker_half_open_calls
        )
        # Full jitter, so that callers who failed together do not return together.
        backoff = tenacity.wait_random_exponential if settings.retry_jitter else tenacity.wait_exponential
        retrying = tenacity.retry(
            retry=tenacity.retry_if_exception_type(UpstreamError),  # never what the breaker refused
            stop=tenacity.stop_after_attempt(settings.retry_attempts),
            wait=backoff(
                settings.retry_delay_seconds, MAX_RETRY_DELAY_SECONDS, settings.retry_backoff_factor
            ),
            reraise=True,
        )
        self.call_with_retries = retrying(self.call) if settings.retry_attempts > 1 else self.call

    async def forward(self, request: Request) -> Response:
        call = self.call_with_retries if request.method in IDEMPOTENT_METHODS else self.call
        try:
            reply = await call(await self._outgoing(request))
        except UpstreamError as error:
            return self._failure(502, str(error))
        except CircuitOpenError:
            return self._failure(503, "error=destination_unavailable")
        response = Response(reply.body, reply.status)
        if request.method == "HEAD":
            del response.headers["content-length"]  # it would be that of the empty body
        response.raw_headers += _end_to_end(reply.headers)
        return response

    async def call(self, request: httpx.Request) -> Reply:
        with self.breaker.guard() if self.settings.breaker_max_failures else nullcontext():
            return await self.upstream.send(request)

    async def close(self) -> None:
        await self.upstream.close()
        log.info("closed the outbound client")

    async def _outgoing(self, request: Request) -> httpx.Request:
        target = self.base_url.raw_path.rstrip(b"/") + request.scope["raw_path"]
        if query := request.scope["query_string"]:
            target += b"?" + query
        headers = _end_to_end(request.headers.raw)
        if "close" in request.headers.get("connection", "").lower():
            headers.append((b"connection", b"close"))
        timeout = self.settings.upstream_timeout_seconds or None
        extra = self.settings.slow_seconds if request.scope["path"] == "/slow" else 0
        return httpx.Request(
            request.method,
            self.base_url,
            headers=headers,
            content=await request.body(),
            extensions={
                "target": target,
                "timeout": httpx.Timeout(timeout, read=timeout and timeout + extra).as_dict(),
            },
        )

    def _failure(self, status: int, reason: str) -> Response:
        """Name the upstream's failure in the body and as RFC 9209 does."""
        body = {"replica": self.settings.replica_name, "upstream": reason}
        return JSONResponse(body, status, {"Proxy-Status": f"lastcall-demo; {reason}"})


def _end_to_end(headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in headers if name.lower() not in NOT_FORWARDED]


def _base_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise SettingError(f"UPSTREAM_URL: {error}") from None
    if url.scheme not in ("http", "https") or not url.host or url.query:
        raise SettingError("UPSTREAM_URL must look like http://host:port or https://host/prefix")
    return url
