"""Which jobs each worker holds, as its log tells. Its size follows the open jobs, not the log."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from typing import NamedTuple

from lastcall.jobs.patterns import Dialect, Sign

# More than any worker runs or prefetches, so its ends are not being recognised.
MOST_OPEN = 10_000
# A broker that was not told of finished jobs delivers the last ones again, so those are enough to notice.
MOST_REMEMBERED = 5_000
MOST_SPANS = 100


class Line(NamedTuple):
    time: float
    sign: Sign
    past: bool = False
    """It was logged before the drill."""


@dataclass(slots=True, eq=False)
class Run:
    """One time that a worker took a job."""

    id: str
    worker: Worker
    past: bool
    began: float | None = None
    """None while it waits in the worker."""
    idle_before: float = inf
    """How long the worker had had no job when this one began."""
    ended: float | None = None
    failed: bool = False
    again: Run | None = None
    """The next time that it was taken."""
    recurs: bool = False
    """Its id came twice with no stop to blame."""
    counted: bool = False
    """An earlier run of the job is among the done."""


@dataclass(eq=False)
class Worker:
    """One container's log."""

    pod: str
    """The UID."""
    container: str
    dialect: Dialect | None = None
    """That of its latest line."""
    dialects: set[Dialect] = field(default_factory=set)
    banners: int = 0
    """More than one, where a pool or a supervisor runs several workers in the container."""
    slots: int = 1
    """How many jobs it runs at once, if it prefetches. At least this many, if its banner was not seen."""
    running: dict[str, Run] = field(default_factory=dict)
    waiting: dict[str, Run] = field(default_factory=dict)
    cut: dict[str, Run] = field(default_factory=dict)
    """Those that it broke off as it stopped."""
    finished: deque[Run] = field(default_factory=deque)
    stopping: float | None = None
    """When it said that it was stopping."""
    cutting: bool = False
    deaths: deque[float] = field(default_factory=lambda: deque(maxlen=MOST_OPEN))
    gap: tuple[float, str] | None = None
    """The latest time at which lines may have been missed, and why."""
    unread: float = -inf
    """The time of the latest line that was too long to search whole."""
    unmatched_end: float = -inf
    """The time of the latest end without a start."""
    closed: bool = False
    """Its log was read to the end."""
    spans: list[list[float]] = field(default_factory=list)
    """When it ran the jobs that have ended."""

    def held(self) -> list[Run]:
        return [*self.cut.values(), *self.running.values(), *self.waiting.values()]


class Ledger:
    """Fed by the drill's reducer alone."""

    def __init__(self) -> None:
        self.workers: dict[tuple[str, str], Worker] = {}
        self.taken = 0
        self.done = 0
        self.longest = 0.0
        self.paired = False
        """Some job was seen from start to end, so the patterns fit each other."""
        self.enqueued: dict[str, float] = {}
        """The drill's own jobs that have not ended, where the log shows no starts."""
        self._latest: dict[str, Run] = {}
        self._disrupted = False

    def worker(self, pod: str, container: str) -> Worker:
        if (pod, container) not in self.workers:
            self.workers[pod, container] = Worker(pod, container)
        return self.workers[pod, container]

    def restart_clock(self) -> None:
        """All that was read so far happened before the drill's time 0."""
        self.taken = self.done = 0
        for worker in self.workers.values():
            worker.spans.clear()
            worker.deaths = deque((0 for _ in worker.deaths), MOST_OPEN)
            worker.gap = worker.gap and (0, worker.gap[1])
            worker.unread, worker.unmatched_end = min(0, worker.unread), -inf
            for run in (*worker.held(), *worker.finished):
                run.past, run.began, run.ended = True, run.began and 0, run.ended and 0

    def disrupt(self) -> None:
        self._disrupted = True

    def miss(self, pod: str, container: str, time: float, why: str) -> None:
        worker = self.worker(pod, container)
        # A container that has restarted prints its banner again.
        worker.gap, worker.banners = (time, why), 0

    def close(self, pod: str, container: str) -> None:
        self.worker(pod, container).closed = True

    def read(self, pod: str, container: str, lines: Iterable[Line]) -> None:
        worker = self.worker(pod, container)
        for line in lines:
            self._read(worker, line)

    def _read(self, worker: Worker, line: Line) -> None:
        time, sign = line.time, line.sign
        if not sign.names_its_worker and sign.dialect not in worker.dialects:
            return
        worker.dialect = sign.dialect
        worker.dialects.add(sign.dialect)
        match sign.kind:
            case "taken":
                self._take(worker, line)
            case "done" | "failed":
                self._end(worker, line)
            case "booted":
                worker.slots = max(1, int(sign.id or 1))
                worker.banners += 1
            case "died":
                worker.deaths.append(time)
            case "unread":
                worker.unread = time
            case "stopping" | "cutting":
                worker.stopping = time if worker.stopping is None else worker.stopping
                worker.cutting |= sign.kind == "cutting"

    def _take(self, worker: Worker, line: Line) -> None:
        job, dialect = line.sign.id, line.sign.dialect
        if job in worker.running or job in worker.waiting:
            return
        if dialect.serial and worker.running and worker.banners <= 1:
            # Older versions of RQ log a failure without the id.
            worker.deaths.clear()
            self._finish(worker.running.popitem()[1], line, failed=True)
        if len(worker.running) + len(worker.waiting) + len(worker.cut) >= MOST_OPEN:
            worker.gap = (line.time, f"more than {MOST_OPEN:,} of its jobs seemed to be open at once")
            return
        self.taken += not line.past
        worker.waiting[job] = self._new_run(worker, line)
        self._begin_waiting(worker, line)

    def _new_run(self, worker: Worker, line: Line) -> Run:
        run = Run(line.sign.id, worker, line.past)
        if before := self._latest.get(run.id):
            before.recurs |= line.past or not self._disrupted
            run.recurs = before.recurs and before.ended is not None
            run.counted = before.counted or (before.ended is not None and not before.past)
            if before.worker is not worker or before.ended is not None:
                before.again = run
        self._latest[run.id] = run
        return run

    def _begin_waiting(self, worker: Worker, line: Line) -> None:
        """A worker that prefetches begins its jobs in order as it has room, until it is told to stop."""
        room = len(worker.waiting)
        if line.sign.dialect.prefetches:
            free = worker.slots + len(worker.deaths) - len(worker.running)
            room = 0 if worker.stopping is not None else max(0, free)
        for run in list(islice(worker.waiting.values(), room)):
            if worker.running:
                run.idle_before = 0
            elif worker.finished:
                run.idle_before = line.time - (worker.finished[-1].ended or 0)
            run.began = line.time
            worker.running[run.id] = worker.waiting.pop(run.id)

    def _end(self, worker: Worker, line: Line) -> None:
        job, failed = line.sign.id, line.sign.kind == "failed"
        if run := worker.running.pop(job, None) or worker.waiting.pop(job, None):
            self.paired = True
            if failed and worker.cutting:
                worker.cut[job] = run
            else:
                self._finish(run, line, failed=failed)
                self._begin_waiting(worker, line)
        elif job in self.enqueued:
            # It began after it was added and, if jobs run one at a time, after the last one ended.
            self.paired, run = True, self._new_run(worker, line)
            last = worker.finished[-1].ended if worker.finished else None
            self.taken, run.began = self.taken + 1, max(self.enqueued.pop(job), last or 0)
            self._finish(run, line, failed=False)
        elif job in worker.cut:
            pass  # Dramatiq acknowledges a job that it has put back.
        elif (before := self._latest.get(job)) is None:
            worker.unmatched_end = line.time
        elif before.worker is not worker:
            self._finish(self._new_run(worker, line), line, failed=failed)

    def _finish(self, run: Run, line: Line, *, failed: bool) -> None:
        worker = run.worker
        run.ended, run.failed = line.time, failed
        if not line.past:
            run.past = False
            self.done += not run.counted
        if run.began is not None:
            self.longest = max(self.longest, 0 if failed else line.time - run.began)
            if not line.past:
                _add_span(worker.spans, run.began, line.time)
        worker.finished.append(run)
        if len(worker.finished) > MOST_REMEMBERED:
            oldest = worker.finished.popleft()
            if self._latest.get(oldest.id) is oldest:
                del self._latest[oldest.id]


def _add_span(spans: list[list[float]], start: float, end: float) -> None:
    while spans and start < spans[-1][1]:
        start = min(start, spans.pop()[0])
    spans.append([start, end])
    if len(spans) > MOST_SPANS:
        # Join across the shorter half of the pauses, which a timeline is the least able to show.
        pauses = sorted(range(1, len(spans)), key=lambda index: spans[index][0] - spans[index - 1][1])
        for index in sorted(pauses[: MOST_SPANS // 2], reverse=True):
            spans[index - 1][1] = spans.pop(index)[1]
