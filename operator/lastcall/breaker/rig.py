"""The service between our requests and our dependency, with all that passes recorded."""

import asyncio
import base64
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import httpx

from lastcall.breaker.dependency import HOST, Dependency
from lastcall.breaker.options import BreakerOptions
from lastcall.breaker.recording import Call, Exchange, Recording, Step
from lastcall.drill.process import Process, free_port
from lastcall.model.breaker import DependencyState
from lastcall.model.errors import EnvironmentFailedError, InputError

POLL_SECONDS = 0.002
STALL_SECONDS = 0.02
PAUSE_SECONDS = 0.02
PAUSE_SHARE = 0.02
WAVE_SIZE = 20
MAX_CALLS_PER_REQUEST = 1000


class NotListeningError(EnvironmentFailedError):
    pass


class Rig:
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
        self._open: list[Exchange] = []
        self._tasks: set[asyncio.Task[object]] = set()
        # A connection for each request, or the service's close after an error would meet the next one.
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
            self._tasks.add(asyncio.create_task(self._watch_stalls()))
            try:
                yield
            finally:
                self.recording.duration = self.now()

    def now(self) -> float:
        return time.monotonic() - self._origin

    def begin(self) -> None:
        """Forget the service's start-up."""
        self._origin = time.monotonic()
        self.recording.exchanges.clear()
        self.recording.stalls.clear()

    async def become(self, state: DependencyState) -> None:
        """Change the dependency. Calls that it holds are answered, unless it goes on holding."""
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
        """Send a request, and go on while it is open."""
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
                "the service also makes the same call outside requests, so calls cannot be attributed"
            )

    async def finish(self, *tasks: asyncio.Task[object]) -> None:
        await asyncio.gather(*tasks)
        self._tasks.difference_update(tasks)
        if failure := self.dependency.upstream_failure:
            raise EnvironmentFailedError(f"the real upstream failed: {failure}")

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        deadline = self.now() + (seconds or self.options.wait_seconds)
        while not condition():
            if self.now() > deadline:
                return False
            await asyncio.sleep(POLL_SECONDS)
        return True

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
            # A cut connection is an answer of a kind, unless the service died.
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
            # Work may outlive a request that hung or that we gave up, but not these.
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
        """Or the requests would go to some other program."""
        try:
            (await asyncio.start_server(lambda reader, writer: None, HOST, self.port)).close()
        except OSError as error:
            raise InputError(f"--port {self.port} is not free: {error.strerror}") from error

    async def _watch_stalls(self) -> None:
        while True:
            due = time.monotonic() + STALL_SECONDS / 2
            await asyncio.sleep(STALL_SECONDS / 2)
            if (late := time.monotonic() - due) > STALL_SECONDS:
                self.recording.stalls.append((self.now() - late, self.now()))

    async def _cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
