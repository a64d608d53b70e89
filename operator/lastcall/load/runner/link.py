"""Sends commands to a runner and reads its messages."""

import asyncio
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.wire import WIRE_VERSION, Command, Message, Pong, encode

_MESSAGES: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="op")])
_SAME_RELEASE = "its image must hold the same release of lastcall"
_EXIT_SECONDS = 2


class RunnerLink(ABC):
    """Commands and messages over anything that moves bytes. A runner's end raises EnvironmentFailedError."""

    _unread = b""

    @abstractmethod
    async def write(self, data: bytes) -> None:
        """Write to the runner's stdin."""

    @abstractmethod
    async def read(self) -> bytes:
        """The next bytes of the runner's stdout, cut anywhere. Empty at its end."""

    @abstractmethod
    async def close(self) -> None: ...

    async def end_error(self) -> EnvironmentFailedError:
        return EnvironmentFailedError("the load runner ended before its work was done")

    async def send(self, command: Command) -> None:
        await self.send_bytes(encode(command))

    async def send_bytes(self, data: bytes) -> None:
        try:
            await self.write(data)
        except ConnectionError:
            raise await self.end_error() from None

    async def receive(self) -> Message:
        while b"\n" not in self._unread:
            if not (data := await self.read()):
                raise await self.end_error()
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        try:
            message = _MESSAGES.validate_json(line)
        except ValidationError:
            raise EnvironmentFailedError(
                f"the load runner sent a message that lastcall cannot read: {_SAME_RELEASE}"
            ) from None
        if isinstance(message, Pong) and message.version != WIRE_VERSION:
            raise EnvironmentFailedError(
                f"the load runner speaks version {message.version}, not {WIRE_VERSION}: {_SAME_RELEASE}"
            )
        return message


class ChildLink(RunnerLink):
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self.process = process
        self._stdin = process.stdin
        self._stdout = process.stdout

    async def write(self, data: bytes) -> None:
        if self._stdin.is_closing():
            raise BrokenPipeError
        self._stdin.write(data)
        await self._stdin.drain()

    async def read(self) -> bytes:
        return await self._stdout.read(65536)

    async def end_error(self) -> EnvironmentFailedError:
        code = await self.process.wait()
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return EnvironmentFailedError(f"the load runner {how}")

    async def close(self) -> None:
        self._stdin.close()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.process.wait(), _EXIT_SECONDS)
        finally:
            if self.process.returncode is None:
                with suppress(ProcessLookupError):
                    self.process.kill()


async def start_child_runner() -> ChildLink:
    process = await asyncio.create_subprocess_exec(
        # -P: the user's folder may hold modules named like ours.
        *(sys.executable, "-P", "-m", "lastcall.load"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        # Out of reach of the terminal's Ctrl-C: the parent decides how the load ends.
        start_new_session=True,
    )
    return ChildLink(process)
