"""Runs kubectl, kind and lastcall itself."""

import asyncio
import shutil
import sys
from asyncio.subprocess import PIPE
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from lastcall.model.errors import EnvironmentFailedError

# -P: the user's folder may hold modules named like ours.
LASTCALL = (sys.executable, "-P", "-m", "lastcall")


class Finished(NamedTuple):
    exit_code: int
    stdout: bytes


def require(program: str) -> None:
    if not shutil.which(program):
        raise EnvironmentFailedError(f"{program} is not on PATH")


async def run_program(
    command: Sequence[str], environment: Mapping[str, str], *, stdin: bytes = b"", label: str = ""
) -> Finished:
    """Its stderr goes to ours, each line after `label`. When cancelled, it is stopped and waited for."""
    process = await asyncio.create_subprocess_exec(
        *command, env=environment, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )
    talking = asyncio.create_task(_talk(process, stdin, label))
    try:
        return await asyncio.shield(talking)
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.terminate()
        await talking
        raise


async def _talk(process: asyncio.subprocess.Process, stdin: bytes, label: str) -> Finished:
    assert process.stdin
    assert process.stdout
    assert process.stderr
    process.stdin.write(stdin)
    process.stdin.close()
    stdout, _ = await asyncio.gather(process.stdout.read(), _relay(process.stderr, label))
    return Finished(await process.wait(), stdout)


async def _relay(stream: asyncio.StreamReader, label: str) -> None:
    unfinished = b""
    while data := await stream.read(65536) or (unfinished and b"\n"):
        *lines, unfinished = (unfinished + data).split(b"\n")
        for line in lines:
            print(f"{label}{line.decode(errors='replace')}", file=sys.stderr, flush=True)
