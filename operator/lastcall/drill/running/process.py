"""Run a user's command like a container: when its first process ends, all its children are killed."""

import asyncio
import errno
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Self

from lastcall.model.errors import EnvironmentFailedError, InputError

# Below the ephemeral range, so that no connection of the load can take a port before its server does.
PORTS = range(20_000, 32_000)
LOOPBACK = {"127.0.0.1": socket.AF_INET, "::1": socket.AF_INET6}
TAIL_BYTES = 2000
# Some versions of unshare leave SIGTERM ignored in their child, which `env` undoes.
_NAMESPACE = ("--pid", "--fork", "--kill-child", "--mount-proc", "env", "--default-signal", "setsid")
# Its stdin is a pipe from lastcall, which closes however lastcall ends.
_WATCHDOG = 'read -r _; kill -s "$0" -- "$@"'
_offered: set[int] = set()


def free_port() -> int:
    for port in random.sample(PORTS, 200):
        if port not in _offered and not any(_is_taken(host, port) for host in LOOPBACK):
            _offered.add(port)
            return port
    raise EnvironmentFailedError("found no free port on 127.0.0.1")


def _is_taken(host: str, port: int) -> bool:
    try:
        with socket.socket(LOOPBACK[host]) as trial:
            trial.bind((host, port))
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


@cache
def pid_1_launcher() -> tuple[str, ...]:
    """The prefix that starts a command as PID 1 of a new namespace. Empty where that is not allowed."""
    if Path(f"/proc/self/task/{os.getpid()}/children").exists() and (unshare := shutil.which("unshare")):
        launcher = (unshare, *(("--map-current-user",) if os.geteuid() else ()), *_NAMESPACE)
        if subprocess.run([*launcher, "true"], capture_output=True, check=False).returncode == 0:
            return launcher
    return ()


class Process:
    def __init__(
        self,
        child: asyncio.subprocess.Process,
        leader: int,
        watchdog: asyncio.subprocess.Process,
        output: IO[bytes],
    ) -> None:
        self._child = child
        self._leader = leader
        """The command's own process: the child or, in a namespace, the child's child."""
        self._watchdog = watchdog
        self._output = output
        self._ended = asyncio.create_task(self._reap())

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        port: int | None = None,
        env: Mapping[str, str] | None = None,
        *,
        launcher: Sequence[str] = (),
        orphan_signal: str = "KILL",
    ) -> Self:
        """Run `command` in a process group of its own, with `port` in $PORT and in place of {port}.

        `launcher` is that of `pid_1_launcher`. The group gets `orphan_signal` if lastcall is killed.
        """
        environment = {**os.environ, **(env or {})}
        if port is not None:
            environment["PORT"] = str(port)
            command = [word.replace("{port}", str(port)) for word in command]
        if not shutil.which(command[0], path=environment.get("PATH")):
            raise InputError(f"cannot run {command[0] or 'an empty command'}: there is no such executable")
        _stop_passing_on_ignored_signals()
        # A file, since a full pipe would stall the service and an inherited one would hide its exit.
        output = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            child = await asyncio.create_subprocess_exec(
                *launcher,
                *command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            output.close()
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from error
        try:
            leader = await _forked_by(child) if launcher else child.pid
            return cls(child, leader, await _start_watchdog((child.pid, leader), orphan_signal), output)
        except BaseException:
            _signal_groups((child.pid,), signal.SIGKILL)
            output.close()
            raise

    @property
    def exit_code(self) -> int | None:
        """As a container reports it: 128 + N after signal N. None while it runs."""
        code = self._child.returncode
        return 128 - code if code is not None and code < 0 else code

    def died_of(self, number: signal.Signals) -> bool:
        return self._child.returncode == -number

    def tail(self) -> str:
        """The end of what it printed. That may hold secrets, so it is for stderr alone."""
        size = os.fstat(self._output.fileno()).st_size
        end = os.pread(self._output.fileno(), TAIL_BYTES, max(0, size - TAIL_BYTES))
        return end.decode(errors="replace").strip()

    def read(self, offset: int, size: int) -> bytes:
        """What it has printed from there on."""
        return os.pread(self._output.fileno(), size, offset)

    def signal_leader(self, number: signal.Signals) -> None:
        if self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._leader, number)

    def signal_group(self, number: signal.Signals) -> None:
        if not self._ended.done():
            # Signal the launcher first, because it cannot report that its child died of SIGKILL.
            _signal_groups((self._child.pid, self._leader), number)

    async def wait(self, timeout: float | None = None) -> bool:
        """Whether it ended in time."""
        await asyncio.wait([self._ended], timeout=timeout)
        return self._ended.done()

    async def close(self) -> None:
        """Kill whatever still runs."""
        self.signal_group(signal.SIGKILL)
        await self.wait()
        await self._watchdog.communicate()
        self._output.close()

    async def _reap(self) -> None:
        await self._child.wait()
        self.signal_group(signal.SIGKILL)
        with suppress(ProcessLookupError):
            self._watchdog.kill()


def _stop_passing_on_ignored_signals() -> None:
    """Keep children from inheriting signals that `&` or `nohup` ignore. A container starts with none."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


async def _forked_by(launcher: asyncio.subprocess.Process) -> int:
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children")
    while launcher.returncode is None:
        with suppress(OSError):
            if listed := children.read_text().split():  # noqa: ASYNC240
                return int(listed[0])
        await asyncio.sleep(0.002)
    return launcher.pid


async def _start_watchdog(groups: Sequence[int], name: str) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _WATCHDOG, name, *(f"-{group}" for group in groups)),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _signal_groups(groups: Sequence[int], number: signal.Signals) -> None:
    for group in dict.fromkeys(groups):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
