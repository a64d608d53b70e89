"""Ctrl-C and a CI job's SIGTERM end a run in order, so that it cleans up and still gives a result."""

import asyncio
import signal
from collections.abc import Awaitable, Callable


def run_interruptible[T](work: Callable[[asyncio.Event], Awaitable[T]]) -> T:
    """`work` gets the event that a stop signal sets."""

    async def main() -> T:
        interrupt = asyncio.Event()
        for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(stop_signal, interrupt.set)
        return await work(interrupt)

    return asyncio.run(main())
