"""A user's command, run as a container runs: when its first process ends, so does all that it started."""

import asyncio
import os
import random
import signal
import socket
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Self

from lastcall.model.errors import EnvironmentFailedError, InputError

# Below the ephemeral range, so that no connection of the load can take a port before its server does.
PORTS = range(20_000, 32_000)
TAIL_BYTES = 2000
_offered: set[int] = set()


def free_port() -> int:
    for port in random.sample(PORTS, 200):
        with socket.socket() as trial, suppress(OSError):
            trial.bind(("127.0.0.1", port))
            if port not in _offered:
                _offered.add(port)
                return port
    raise EnvironmentFailedError("found no free port on 127.0.0.1")


class Process:
    def __init__(self, leader: asyncio.subprocess.Process, output: IO[bytes]) -> None:
        self._leader = leader
        self._output = output
        self._ended = asyncio.create_task(self._reap())

    @classmethod
    async def start(
        cls, command: Sequence[str], port: int | None = None, env: Mapping[str, str] | None = None
    ) -> Self:
        """Run `command` in a process group of its own, with `port` in $PORT and in place of {port}."""
        environment = {**os.environ, **(env or {})}
        if port is not None:
            environment["PORT"] = str(port)
            command = [word.replace("{port}", str(port)) for word in command]
        # A file, since a full pipe would stall the service and an inherited one would hide its exit.
        output = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            leader = await asyncio.create_subprocess_exec(
                *command,
                env=environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            output.close()
            raise InputError(f"cannot run {command[0] or 'an empty command'}: {error.strerror}") from error
        return cls(leader, output)

    @property
    def exit_code(self) -> int | None:
        """As a container reports it: 128 + N after signal N. None while it runs."""
        code = self._leader.returncode
        return 128 - code if code is not None and code < 0 else code

    def tail(self) -> str:
        """The end of what it printed."""
        size = os.fstat(self._output.fileno()).st_size
        end = os.pread(self._output.fileno(), TAIL_BYTES, max(0, size - TAIL_BYTES))
        return end.decode(errors="replace").strip()

    def signal_leader(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            self._leader.send_signal(number)

    def signal_group(self, number: signal.Signals) -> None:
        if not self._ended.done():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader.pid, number)

    async def wait(self, timeout: float | None = None) -> bool:
        """Whether it ended in time."""
        await asyncio.wait([self._ended], timeout=timeout)
        return self._ended.done()

    async def close(self) -> None:
        """Kill whatever still runs."""
        self.signal_group(signal.SIGKILL)
        await self.wait()
        self._output.close()

    async def _reap(self) -> None:
        await self._leader.wait()
        self.signal_group(signal.SIGKILL)
