"""Waiting for a condition, and for work that may be interrupted. Drills and the breaker test use both."""

import asyncio
from collections.abc import Callable, Coroutine
from time import monotonic
from typing import Any

POLL_SECONDS = 0.05


async def poll(reached: Callable[[], object], timeout: float | None, interval: float = POLL_SECONDS) -> bool:
    """Wait until `reached` is true. Returns False if the timeout came first."""
    deadline = None if timeout is None else monotonic() + timeout
    while not reached():
        if deadline is not None and monotonic() >= deadline:
            return False
        await asyncio.sleep(interval)
    return True


async def run_unless_stopped(
    work: Coroutine[Any, Any, None], interrupt: asyncio.Event, *stops: asyncio.Future[Any]
) -> bool:
    """Run `work` until the interrupt, or until one of `stops` is done. Returns whether it finished."""
    task = asyncio.create_task(work)
    interrupted = asyncio.create_task(interrupt.wait())
    try:
        await asyncio.wait([task, interrupted, *stops], return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
        interrupted.cancel()
        await asyncio.wait([task])
    if not task.cancelled():
        task.result()
    return not task.cancelled()
