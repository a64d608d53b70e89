"""The state of a running drill, which the stage and the runners both write to."""

import asyncio
from collections.abc import Callable, Coroutine
from math import inf
from time import monotonic
from typing import Any, Literal

from lastcall.drill.record import LEAST_WATCH_DELAY, Churn, Record, Span
from lastcall.model.drill import PodTimeline

Milestone = Literal[
    "created", "started", "ready", "deleted", "endpoint_withdrawn", "listener_closed", "exited", "gone"
]
POLL_SECONDS = 0.05
LONGEST_LAPSE = 2


class Pod(PodTimeline):
    address: str | None = None
    """`host:port` of the drilled listener."""
    foreign: bool = False
    """Stopped by something other than the drill."""


class Scene:
    def __init__(self) -> None:
        self.record = Record()
        self.pods: list[Pod] = []
        self.origin = monotonic()
        self.on_change: Callable[[Pod], None] = lambda _: None
        self.on_addresses: Callable[[list[str]], None] = lambda _: None
        """For a stage that does the first route's routing itself."""
        self.last_change = 0.0
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._outage_since: float | None = None
        self._lapses: list[Span] = []
        self._tasks: list[asyncio.Task[None]] = []

    def now(self) -> float:
        return monotonic() - self.origin

    def begin(self) -> None:
        """Start the clock. What befell pods until now is not part of the drill."""
        self.origin = monotonic()
        self.last_change = 0
        self.record.churn.clear()
        self.record.outages.clear()
        self.pods[:] = [pod for pod in self.pods if pod.deleted is None]
        for pod in self.pods:
            pod.new = False
            pod.created = pod.started = pod.ready = pod.endpoint_withdrawn = None

    def add(self, pod: Pod) -> Pod:
        self.pods.append(pod)
        self.mark(pod, "created")
        return pod

    def mark(self, pod: Pod, milestone: Milestone) -> None:
        """Note that a pod has got this far, unless that is known."""
        if getattr(pod, milestone) is None and (pod.new or milestone not in ("created", "started", "ready")):
            self.last_change = self.now()
            setattr(pod, milestone, self.last_change)
        self.on_change(pod)

    def disrupting(self) -> None:
        self.last_change = self.now()
        self.record.disrupted_at.append(self.last_change)

    def churn(self, what: str) -> None:
        self.record.churn.append(Churn(self.now(), what))

    def count_endpoints(self, ready: int) -> None:
        if not ready and self._outage_since is None:
            self._outage_since = self.now()
        elif ready and self._outage_since is not None:
            self.record.outages.append((self._outage_since, self.now()))
            self._outage_since = None

    def hear(self, said_at: float) -> None:
        """A runner's report comes the way that watches do, so its delay shows when we or the line stalled."""
        if self.now() - said_at > LEAST_WATCH_DELAY:
            self._lapses.append((said_at, self.now()))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run beside the drill. If it raises, the drill ends with that error."""
        task = asyncio.create_task(work)
        task.add_done_callback(self._note_failure)
        self._tasks.append(task)

    async def until(self, reached: Callable[[], object], timeout: float | None = None) -> bool:
        deadline = None if timeout is None else monotonic() + timeout
        while not reached():
            if deadline is not None and monotonic() >= deadline:
                return False
            await asyncio.sleep(POLL_SECONDS)
        return True

    def snapshot(self) -> Record:
        """The record as of now."""
        self.record.duration = self.now()
        self.record.pods = self.timelines()
        self._allow_for_lapses()
        return self.record

    def _allow_for_lapses(self) -> None:
        """Changes were timed late by as much. In a long lapse, a pod can have stopped unwatched."""
        record = self.record
        began = min(record.disrupted_at, default=inf)
        during = (end - start for start, end in self._lapses if end > began and start < self.last_change)
        longest = max(during, default=0)
        record.watch_delay = max(record.watch_delay, longest)
        if longest > LONGEST_LAPSE:
            record.starved = f"lastcall was held up or cut off for {longest:.1f} s while pods were replaced"

    def timelines(self) -> list[PodTimeline]:
        return [
            PodTimeline(**{name: _rounded(getattr(pod, name)) for name in PodTimeline.model_fields})
            for pod in self.pods
        ]

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _note_failure(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self.failure.done():
            self.failure.set_result(error)


def _rounded(value: Any) -> Any:
    return round(value, 3) if isinstance(value, float) else value
