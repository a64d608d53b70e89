"""Runs the service, sends it requests, and records the calls that it makes to the stand-in dependency."""

import asyncio
import base64
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import httpx

from lastcall.breaker.dependency import HOST, Dependency
from lastcall.breaker.options import BreakerOptions
from lastcall.breaker.recording import Call, Exchange, Recording, Step
from lastcall.breaker.requirements import WAVE_SIZE
from lastcall.drill.running.process import Process, free_port
from lastcall.drill.running.waiting import poll
from lastcall.load.lanes.stalls import Stalls
from lastcall.model.breaker import DependencyState
from lastcall.model.errors import EnvironmentFailedError, InputError

POLL_SECONDS = 0.002
STALL_BEAT_SECONDS = 0.015
PAUSE_SECONDS = 0.02
PAUSE_SHARE = 0.02  # of the time waited so far, which is then measured to within this share
MAX_CALLS_PER_REQUEST = 1000  # bounds the memory that endless retries take


class NotListeningError(EnvironmentFailedError):
    pass


class Harness:
    process: Process

    def __init__(self, options: BreakerOptions, recording: Recording) -> None:
        self.options = options
        self.recording = recording
        self.port = options.port or free_port()
        self.targets: set[str] | None = None
        """The calls that belong to our request. Others, such as health checks, are answered and ignored."""
        self.calls: list[Call] = []
        self._origin = time.monotonic()
        self._dependency_port = free_port()
        self.dependency = Dependency(
            self._dependency_port, self.now, self._attribute, options.failure_status, options.upstream
        )
        self._stalls = Stalls(STALL_BEAT_SECONDS, remembered=None)
        self._open: list[Exchange] = []
        self._tasks: set[asyncio.Task[object]] = set()
        # No keep-alive: a service that closes the connection after an error would fail the next request.
        self._transport = httpx.AsyncHTTPTransport(
            verify=False, limits=httpx.Limits(max_connections=None, max_keepalive_connections=0)
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if self.options.port:
            await self._check_port_is_free()
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self.dependency.close)
            await self.dependency.listen()
            self.process = await Process.start(self.options.command, self.port, self._environment())
            stack.push_async_callback(self.process.close)
            stack.push_async_callback(self._cancel_tasks)
            self._tasks.add(asyncio.create_task(self._stalls.watch()))
            try:
                yield
            finally:
                self.recording.duration = self.now()
                self.record_stalls()

    def now(self) -> float:
        return time.monotonic() - self._origin

    def begin(self) -> None:
        """Restart the clock, so that the service's start-up is not part of the result."""
        self._origin = time.monotonic()
        self.recording.exchanges.clear()

    def record_stalls(self) -> None:
        self.recording.stalls = self._stalls.periods(self._origin)

    async def set_dependency(self, state: DependencyState) -> None:
        """Change how the dependency answers. Calls that it holds get that answer too."""
        self.recording.dependency_states.append((self.now(), state))
        if state == "refusing":
            self.dependency.refuse()
            return
        await self.dependency.listen()
        if state in ("healthy", "failing"):
            self.dependency.answer = state
            self.dependency.release(state)
        else:
            self.dependency.answer = None

    def start(self, step: Step, limit: float | None = None) -> tuple[Exchange, asyncio.Task[object]]:
        """Send a request without waiting for its reply."""
        exchange = Exchange(step, self.now())
        self.recording.exchanges.append(exchange)
        self._open.append(exchange)
        task: asyncio.Task[object] = asyncio.create_task(self._send(exchange, limit))
        self._tasks.add(task)
        return exchange, task

    async def request(self, step: Step) -> Exchange:
        exchange, task = self.start(step)
        await self.finish(task)
        return exchange

    async def wave(self, step: Step, size: int = WAVE_SIZE) -> None:
        """Send several requests at once, and wait for them all."""
        await self.finish(*(self.start(step)[1] for _ in range(size)))

    async def pause(self, waiting_since: float | None = None) -> None:
        """Wait between two requests. The longer a wait has lasted, the longer its pauses are."""
        waited = 0 if waiting_since is None else self.now() - waiting_since
        await asyncio.sleep(max(PAUSE_SECONDS, PAUSE_SHARE * waited))
        if self.recording.stray_calls:
            raise EnvironmentFailedError(
                "the service makes the same call in the background, so calls cannot be matched to requests"
            )

    async def finish(self, *tasks: asyncio.Task[object]) -> None:
        await asyncio.gather(*tasks)
        self._tasks.difference_update(tasks)
        if failure := self.dependency.upstream_failure:
            raise EnvironmentFailedError(f"the real upstream failed: {failure}")

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        return await poll(condition, seconds or self.options.wait_seconds, POLL_SECONDS)

    async def _send(self, exchange: Exchange, limit: float | None) -> None:
        spec = self.options.request
        request = httpx.Request(
            spec.method,
            f"http://{HOST}:{self.port}{spec.path}",
            headers=[(name.encode(), value.encode()) for name, value in spec.headers.items()],
            content=base64.b64decode(spec.body_base64),
        )
        try:
            async with asyncio.timeout(limit or self.options.wait_seconds):
                reply = await self._transport.handle_async_request(request)
                async for _ in reply.aiter_raw():
                    pass
            exchange.ended, exchange.status = self.now(), reply.status_code
            exchange.succeeded = reply.status_code in spec.expect if spec.expect else reply.is_success
        except TimeoutError:
            pass
        except httpx.ConnectError as error:
            raise NotListeningError(f"nothing listens on {HOST}:{self.port}") from error
        except httpx.TransportError as error:
            # A closed connection counts as a failed reply, unless the service died.
            cut = self.now()
            if await self.process.wait(timeout=0.5):
                raise NotListeningError(f"nothing listens on {HOST}:{self.port}") from error
            exchange.ended = cut
        finally:
            self._open = [other for other in self._open if other is not exchange]

    def _attribute(self, call: Call) -> None:
        if self.targets is not None and call.target not in self.targets:
            return
        if not self._open:
            last = self.recording.exchanges[-1] if self.recording.exchanges else None
            # A late call can belong to a request that hung or timed out, but not to one of these steps.
            if last and last.step in ("outage", "open") and last.ended is not None:
                self.recording.stray_calls = True
            return
        exchange = self._open[-1]
        if len(exchange.calls) < MAX_CALLS_PER_REQUEST:
            exchange.calls.append(call)
            self.calls.append(call)

    def _environment(self) -> dict[str, str]:
        prefix = self.options.upstream.raw_path.decode().rstrip("/") if self.options.upstream else ""
        port = str(self._dependency_port)
        url = f"http://{HOST}:{port}{prefix}"
        return {
            name: value.replace("{url}", url).replace("{host}", HOST).replace("{port}", port)
            for name, value in self.options.dependency_env.items()
        }

    async def _check_port_is_free(self) -> None:
        """Refuse a port that is in use, since the requests would go to another program."""
        try:
            (await asyncio.start_server(lambda reader, writer: None, HOST, self.port)).close()
        except OSError as error:
            raise InputError(f"--port {self.port} is not free: {error.strerror}") from error

    async def _cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
