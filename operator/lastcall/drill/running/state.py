"""A running drill: its clock, its background tasks, and the delivery of events to the reducer."""

import asyncio
from collections.abc import Callable, Coroutine
from time import monotonic
from typing import Any

from lastcall.drill.recording.events import Event, Started
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.reducer import Reducer
from lastcall.drill.running.waiting import poll


class DrillState:
    def __init__(self) -> None:
        self.seen = Reducer()
        self.origin = monotonic()
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        """The first error of a background task."""
        self._subscribers: list[tuple[type[Event], asyncio.Queue[Any]]] = []
        self._tasks: list[asyncio.Task[None]] = []

    def now(self) -> float:
        return monotonic() - self.origin

    def emit(self, *events: Event) -> None:
        for event in events:
            if isinstance(event, Started):
                self.origin = monotonic() - event.time
            self.seen.apply(event)
            for kind, queue in self._subscribers:
                if isinstance(event, kind):
                    queue.put_nowait(event)

    def subscribe[E: Event](self, kind: type[E]) -> asyncio.Queue[E]:
        """Every event of this class from now on, each after the reducer has applied it."""
        queue: asyncio.Queue[E] = asyncio.Queue()
        self._subscribers.append((kind, queue))
        return queue

    def record(self) -> Record:
        return self.seen.record(self.now())

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run beside the drill. If it raises, the drill ends with that error."""
        task = asyncio.create_task(work)
        task.add_done_callback(self._note_failure)
        self._tasks.append(task)

    async def until(self, reached: Callable[[], object], timeout: float | None = None) -> bool:
        return await poll(reached, timeout)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _note_failure(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self.failure.done():
            self.failure.set_result(error)
