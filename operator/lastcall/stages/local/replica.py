"""One process, started and stopped as the kubelet would a container."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Self

import httpx

from lastcall.drill import events
from lastcall.drill.process import Process, free_port
from lastcall.drill.state import DrillState
from lastcall.model.drill import ContainerTimeline
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import LocalOptions

HOST = "127.0.0.1"
PROBE_PAUSE = 0.1
START_SECONDS = 60
# However much of the grace period a hook takes, the kubelet leaves this long between the two signals.
LEAST_GRACE = 2


class Replica:
    def __init__(self, name: str, process: Process, port: int, options: LocalOptions) -> None:
        self.name = name
        self.address = f"{HOST}:{port}"
        self._process = process
        self._port = port
        self._options = options
        self._container = Path(options.command[0]).name
        self._stopping = False

    @classmethod
    async def start(cls, name: str, options: LocalOptions, cleanup: AsyncExitStack) -> Self:
        port = free_port()
        process = await Process.start(options.command, port, {"REPLICA_NAME": name, **options.env})
        cleanup.push_async_callback(process.close)
        return cls(name, process, port, options)

    def start_events(self, time: float) -> list[events.Event]:
        options, name = self._options, self.name
        container = ContainerTimeline(name=self._container, serves=True, hook_seconds=options.pre_stop)
        probed = options.readiness != "none"
        return [
            events.PodCreated(time, name, name, (container,), container.name, options.grace, probed),
            events.PodAddressed(time, name, self.address),
            events.PodStarted(time, name),
        ]

    async def wait_until_ready(self) -> None:
        try:
            async with (
                asyncio.timeout(START_SECONDS),
                httpx.AsyncClient(trust_env=False, verify=False) as client,
            ):
                while not await self._passes_probe(client):  # noqa: ASYNC110
                    await asyncio.sleep(PROBE_PAUSE)
        except TimeoutError:
            raise self._failure(
                f"was not ready on port {self._port} in {START_SECONDS} s; it must use $PORT or {{port}}"
            ) from None

    async def fail_on_exit(self) -> None:
        """A replica that ends by itself leaves nothing to judge."""
        await self._process.wait()
        if not self._stopping:
            raise self._failure(f"exited by itself with code {self._process.exit_code}")

    async def stop(self, state: DrillState) -> None:
        options, process, killed = self._options, self._process, False
        self._stopping = True
        if not await process.wait(options.pre_stop):
            process.signal_leader(signal.Signals[options.stop_signal])
            state.emit(events.ContainerSignalled(state.now(), self.name, self._container))
            if killed := not await process.wait(max(LEAST_GRACE, options.grace - int(options.pre_stop))):
                process.signal_group(signal.SIGKILL)
                await process.wait()
        exited = events.ContainerExited(
            state.now(), self.name, self._container, process.exit_code or 0, killed
        )
        # The runner's probe may be a moment behind, and ends when the pod does.
        await state.until(lambda: state.seen.pods[self.name].listener_closed is not None, 2 * PROBE_PAUSE)
        state.emit(exited)

    async def _passes_probe(self, client: httpx.AsyncClient) -> bool:
        readiness = self._options.readiness
        with suppress(OSError, httpx.HTTPError):
            if readiness == "tcp":
                _, writer = await asyncio.open_connection(HOST, self._port)
                writer.close()
            elif readiness != "none":
                scheme = "https" if self._options.https else "http"
                reply = await client.get(
                    f"{scheme}://{self.address}{readiness}", headers={"Connection": "close"}
                )
                return 200 <= reply.status_code < 400
            return True
        return False

    def _failure(self, what: str) -> EnvironmentFailedError:
        output = self._process.tail()
        return EnvironmentFailedError(f"{self.name} {what}" + (f". It printed:\n{output}" if output else ""))
