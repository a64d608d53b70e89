"""A runner that waits, and serves any number of drills, one after another or at once.

Each line, in either direction, is a session's number, a space, and a line of model/wire.py. The first
command opens a session, and an empty one closes it.
"""

import asyncio
import gc
from collections.abc import Callable
from contextlib import suppress

from lastcall.load.runner.main import MAX_LINE_BYTES, converse, open_streams

ARGUMENT = "shared"
SILENCE_SECONDS = 60
"""It ends after this long without a command, since stdin may stay open when the operator's node is lost."""


async def serve() -> int:
    stdin, write = await open_streams()
    sessions: dict[bytes, asyncio.StreamReader] = {}
    async with asyncio.TaskGroup() as tasks:
        with suppress(TimeoutError, asyncio.IncompleteReadError, ConnectionError):
            while True:
                line = await asyncio.wait_for(stdin.readuntil(), SILENCE_SECONDS)
                number, _, command = line.partition(b" ")
                if number not in sessions:
                    sessions[number] = asyncio.StreamReader(limit=MAX_LINE_BYTES)
                    tasks.create_task(_serve_session(number, sessions[number], write))
                if command.strip():
                    sessions[number].feed_data(command)
                else:
                    sessions.pop(number).feed_eof()
        for commands in sessions.values():
            commands.feed_eof()
    return 0


async def _serve_session(
    number: bytes, commands: asyncio.StreamReader, write: Callable[[bytes], None]
) -> None:
    await converse(commands, lambda message: write(number + b" " + message))
    # A load freezes all objects as it begins, and those of earlier loads would never be collected.
    gc.unfreeze()
