"""One process, started and stopped as the kubelet would a container."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Self

import httpx

from lastcall.drill.recording import events
from lastcall.drill.running.process import LOOPBACK, Process, free_port, pid_1_launcher
from lastcall.drill.running.state import DrillState
from lastcall.drill.steps.job_log import JobLog
from lastcall.jobs.ledger import Line
from lastcall.jobs.patterns import LineSplitter, Reader
from lastcall.model.drill import ContainerTimeline
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.kubelet import LEAST_GRACE
from lastcall.model.options import LocalOptions
from lastcall.servers import recognise_command

HOST = "127.0.0.1"
PROBE_PAUSE = 0.1
START_SECONDS = 60
# A line's time is that of its reading.
OUTPUT_PAUSE = 0.01
OUTPUT_BYTES = 2**18
# A server that drains and then raises the signal again, as uvicorn does, takes longer.
UNHANDLED_SECONDS = 0.05


class Replica:
    def __init__(self, name: str, process: Process, port: int, options: LocalOptions) -> None:
        self.name = name
        self._process = process
        self._port = port
        self._options = options
        self._container = Path(options.command[0]).name
        self._stopping = False

    @classmethod
    async def start(cls, name: str, options: LocalOptions, cleanup: AsyncExitStack) -> Self:
        port, env = free_port(), {"REPLICA_NAME": name, **options.env}
        process = await Process.start(options.command, port, env, launcher=pid_1_launcher())
        cleanup.push_async_callback(process.close)
        return cls(name, process, port, options)

    def address(self, host: str) -> str:
        return f"[{host}]:{self._port}" if ":" in host else f"{host}:{self._port}"

    def created(self, time: float) -> events.PodCreated:
        options, name = self._options, self.name
        server = recognise_command(options.command, options.env)
        container = ContainerTimeline(
            name=self._container,
            serves=True,
            server=server.name if server else None,
            hook_seconds=options.pre_stop,
        )
        probed = options.readiness != "none"
        return events.PodCreated(time, name, name, (container,), container.name, options.grace, probed)

    async def find_host(self) -> str:
        """Wait until it listens, and say on which loopback address."""
        async with self._start_deadline(
            f"did not listen on port {self._port} of 127.0.0.1 or ::1", "; it must use $PORT or {port}"
        ):
            while True:
                for host in LOOPBACK:
                    if await self._accepts(host):
                        return host
                await asyncio.sleep(PROBE_PAUSE / 2)

    async def wait_until_ready(self, host: str) -> None:
        async with self._start_deadline(f"did not pass its readiness probe on port {self._port}"):
            if self._options.readiness == "tcp":
                while not await self._accepts(host):  # noqa: ASYNC110
                    await asyncio.sleep(PROBE_PAUSE)
            elif self._options.readiness != "none":
                async with httpx.AsyncClient(trust_env=False, verify=False) as client:
                    while not await self._answers_ready(client, host):  # noqa: ASYNC110
                        await asyncio.sleep(PROBE_PAUSE)

    async def fail_on_exit(self, state: DrillState) -> None:
        """A replica that ends by itself is not started again, so the drill ends."""
        await self._process.wait()
        if not self._stopping:
            code = self._process.exit_code or 0
            state.emit(events.ContainerCrashed(state.now(), self.name, self._container, code))
            raise self._failure(f"exited by itself with code {self._process.exit_code}")

    async def follow_output(self, state: DrillState, reader: Reader) -> None:
        log, splitter, offset = JobLog(state, reader, self.name, self._container), LineSplitter(), 0
        while True:
            ended = await self._process.wait(0)
            chunk, read_at = self._process.read(offset, OUTPUT_BYTES), monotonic()
            offset += len(chunk)
            lines = splitter.flush() if ended and not chunk else splitter.feed(chunk)
            if signs := [sign async for _, sign in log.signs(enumerate(lines))]:
                log.add(Line(read_at - state.origin, sign) for sign in signs)
            if ended and not chunk:
                return log.close()
            if len(chunk) < OUTPUT_BYTES:
                await self._process.wait(OUTPUT_PAUSE)

    async def stop(self, state: DrillState) -> None:
        options, process, killed = self._options, self._process, False
        self._stopping = True
        if not await process.wait(options.pre_stop):
            await self._signal(state)
            if killed := not await process.wait(max(LEAST_GRACE, options.grace - int(options.pre_stop))):
                process.signal_group(signal.SIGKILL)
                await process.wait()
        exited = events.ContainerExited(
            state.now(), self.name, self._container, process.exit_code or 0, killed
        )
        # The runner's probe may be a moment behind, and ends when the pod does.
        await state.until(lambda: state.seen.pods[self.name].listener_closed is not None, 2 * PROBE_PAUSE)
        state.emit(exited)

    async def _signal(self, state: DrillState) -> None:
        number = signal.Signals[self._options.stop_signal]
        self._process.signal_leader(number)
        state.emit(events.ContainerSignalled(state.now(), self.name, self._container))
        if await self._process.wait(UNHANDLED_SECONDS) and self._process.died_of(number):
            note = (
                f"{self._container} died of {number.name} at once, so it seems to have no handler for it. "
                "This machine cannot run it as PID 1. In a container it would ignore the signal and be "
                "killed at the deadline: handle the signal, and in a shell start the server with `exec`."
            )
            state.emit(events.Noted(state.now(), note))

    @asynccontextmanager
    async def _start_deadline(self, problem: str, hint: str = "") -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(START_SECONDS):
                yield
        except TimeoutError:
            raise self._failure(f"{problem} in {START_SECONDS} s{hint}") from None

    async def _accepts(self, host: str) -> bool:
        with suppress(OSError):
            _, writer = await asyncio.open_connection(host, self._port)
            writer.close()
            return True
        return False

    async def _answers_ready(self, client: httpx.AsyncClient, host: str) -> bool:
        url = f"{'https' if self._options.https else 'http'}://{self.address(host)}{self._options.readiness}"
        with suppress(OSError, httpx.HTTPError):
            return 200 <= (await client.get(url, headers={"Connection": "close"})).status_code < 400
        return False

    def _failure(self, what: str) -> EnvironmentFailedError:
        return EnvironmentFailedError(f"{self.name} {what}", output=self._process.tail())
