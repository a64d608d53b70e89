"""A work queue that retries a failed item later, without holding up the others."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable

from lastcall.controller.metrics import FAILURES
from lastcall.kube.cache import describe
from lastcall.kube.client import ApiError
from lastcall.objects.inventory.index import Key

MOST_BACKOFF_SECONDS = 30

log = logging.getLogger(__name__)


class WorkQueue[Item: Hashable]:
    """An item waits in it once, however often it is added, and is never with two workers."""

    def __init__(self, name: str, handle: Callable[[Item], Awaitable[None]], workers: int = 1) -> None:
        self._name, self._handle, self._workers = name, handle, workers
        self._ready: asyncio.Queue[Item] = asyncio.Queue()
        self._waiting: set[Item] = set()
        self._active: set[Item] = set()
        self._timers: dict[Item, asyncio.TimerHandle] = {}
        self._failures: dict[Item, int] = {}

    def add(self, item: Item) -> None:
        if timer := self._timers.pop(item, None):
            timer.cancel()
        if item not in self._waiting:
            self._waiting.add(item)
            if item not in self._active:
                self._ready.put_nowait(item)

    def add_after(self, item: Item, seconds: float) -> None:
        """Add an item after a delay, unless it is already due sooner."""
        loop = asyncio.get_running_loop()
        timer = self._timers.get(item)
        if timer and timer.when() <= loop.time() + seconds:
            return
        if timer:
            timer.cancel()
        self._timers[item] = loop.call_later(seconds, self.add, item)

    async def drained(self) -> None:
        while self._waiting or self._active:
            await self._ready.join()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(self._workers):
                tasks.create_task(self._work())

    async def _work(self) -> None:
        while True:
            item = await self._ready.get()
            self._waiting.discard(item)
            self._active.add(item)
            await self._attempt(item)
            self._active.discard(item)
            if item in self._waiting:
                self._ready.put_nowait(item)
            self._ready.task_done()
            # A handler need not wait for anything, and drills on this loop are reading clocks.
            await asyncio.sleep(0)

    async def _attempt(self, item: Item) -> None:
        try:
            await self._handle(item)
        except Exception as error:
            failures = self._failures[item] = self._failures.get(item, 0) + 1
            FAILURES.labels(self._name).inc()
            what = describe(item) if isinstance(item, Key) else item
            log.warning(
                "%s of %s failed: %s", self._name, what, error, exc_info=not isinstance(error, ApiError)
            )
            self.add_after(item, min(MOST_BACKOFF_SECONDS, failures**2 / 2))
        else:
            self._failures.pop(item, None)
