"""What became of the jobs that pods held when they stopped."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Literal, NamedTuple

from lastcall.jobs.ledger import Ledger, Run, Worker
from lastcall.jobs.patterns import CUSTOM, Dialect
from lastcall.model.drill import ContainerTimeline, PodTimeline
from lastcall.model.jobs import Ending, JobFault, JobOptions, Jobs, JobSpan

MOST_FAULTS = 20
# A start and an end that are closer than this came out of a buffer together, and say nothing of when it ran.
SHORTEST_RUN = 0.005
# A worker that pauses for less than this share of a job's length has a queue, and a signal finds it busy.
MOST_IDLE_SHARE = 0.02
# Between a worker's last line and the report of its exit: its clean-up, and the kubelet's look each second.
EXIT_SECONDS = 4
# Brokers are polled about once a second, so a worker that has been idle for this long has found nothing.
IDLE_SECONDS = 3


class Fault(NamedTuple):
    id: str
    fate: Literal["lost", "repeated"]
    ending: Ending
    pod: PodTimeline
    container: ContainerTimeline
    began: float | None
    ended: float


class Gap(NamedTuple):
    pod: str
    why: str


@dataclass
class Account:
    counts: Jobs = field(default_factory=Jobs)
    faults: list[Fault] = field(default_factory=list)
    finishers: int = 0
    """How many stopping workers were seen to finish a job after their signal."""
    gaps: list[Gap] = field(default_factory=list)
    dialect: Dialect | None = None
    paired: bool = False
    allow_repeats: bool = False
    logs_read: bool = True
    missing: int = 0
    """The jobs that a stopped pod held, and that waiting may yet bring back."""
    drained: bool = False
    """A worker is idle, so a job that was put back would have started by now."""
    waited: float = 0
    """Seconds since the last pod that lost a job ended."""
    spans: dict[str, list[JobSpan]] = field(default_factory=dict)
    """By the pod's UID."""


@dataclass(frozen=True)
class _Stop:
    worker: Worker
    pod: PodTimeline
    container: ContainerTimeline
    deleted: float
    ended: float
    slack: float

    @property
    def signalled(self) -> float:
        """After a hook of unknown length, a worker that exits at once got its signal about here."""
        due = self.container.signalled
        return max(self.deleted, self.ended - EXIT_SECONDS / 2) if due is None else due

    @property
    def earlier_deaths(self) -> int:
        return sum(time < self.deleted - self.slack for time in self.worker.deaths)

    @property
    def orderly(self) -> bool:
        """It said that it would wait for its jobs, and nothing shows that it did not."""
        worker = self.worker
        harmed = worker.cutting or len(worker.deaths) > self.earlier_deaths or self.container.exit_code != 0
        return worker.stopping is not None and not harmed

    @property
    def finished_a_job(self) -> bool:
        """Whether its last job was open at the signal, which may have come `slack` later than was due."""
        worker = self.worker
        if not worker.finished or (last := worker.finished[-1]).failed or last.ended is None:
            return False
        if worker.stopping is not None:
            return last.ended > max(worker.stopping, self.deleted - self.slack)
        if last.began is None or (length := last.ended - last.began) < SHORTEST_RUN:
            return False
        if last.idle_before <= MOST_IDLE_SHARE * length:
            return last.ended >= self.signalled
        return self.container.signalled is not None and last.ended >= self.signalled + self.slack

    @property
    def left_with_its_last_job(self) -> bool:
        return self.finished_a_job and self.ended - (self.worker.finished[-1].ended or 0) < EXIT_SECONDS

    @property
    def ending(self) -> Ending:
        worker = self.worker
        if worker.dialect is CUSTOM:
            began = max((run.began or 0 for run in worker.running.values()), default=0)
            deaf = self.container.killed and began > self.signalled + 2 * self.slack
        else:
            hook_overran = self.signalled >= self.pod.deadline - self.slack
            deaf = worker.stopping is None and not hook_overran
        if deaf:
            return "signal-not-forwarded"
        if self.container.killed:
            return "killed-at-deadline"
        timed_out = worker.cutting and not (worker.dialect and worker.dialect.prefetches)
        return "gave-up" if timed_out or self.ended - self.signalled > EXIT_SECONDS else "exited-at-once"

    def fault(self, run: Run, fate: Literal["lost", "repeated"]) -> Fault:
        return Fault(run.id, fate, self.ending, self.pod, self.container, run.began, self.ended)


class Accountant:
    """Judges a ledger at one moment. `pods` are by UID, and `since` is when the first of them could stop."""

    def __init__(
        self, ledger: Ledger, pods: Mapping[str, PodTimeline], since: float, now: float, slack: float
    ) -> None:
        self._ledger, self._pods, self._since, self._now, self._slack = ledger, pods, since, now, slack
        followed = [each for each in ledger.workers.values() if each.pod in pods]
        # The log of a container that runs no jobs may have what gaps it likes.
        working = {each.container for each in followed if each.dialect}
        self._workers = [each for each in followed if each.container in working or not working]
        self._stops = [stop for worker in self._workers if (stop := self._stop_of(worker))]
        self._live = [each for each in self._workers if pods[each.pod].deleted is None]
        self._latest_gap = max((each.gap[0] for each in self._workers if each.gap), default=-inf)
        self._account = Account(
            dialect=next((each.dialect for each in self._workers if each.dialect), None),
            paired=ledger.paired,
        )
        self._unknown: set[str] = set()

    def account(self, options: JobOptions) -> Account:
        account = self._account
        account.allow_repeats, account.logs_read = options.allow_repeats, options.read_logs
        account.drained = self._is_drained()
        account.gaps = list(self._gaps())
        for stop in self._stops:
            account.finishers += stop.finished_a_job
            self._judge_held(stop)
        account.faults += self._done_again()
        self._judge_enqueued()
        lost = [fault.ended for fault in account.faults if fault.fate == "lost"]
        account.waited = self._now - max(lost, default=self._now)
        account.counts, account.spans = self._counts(), self._spans()
        return account

    def _container_of(self, worker: Worker) -> ContainerTimeline:
        return next(each for each in self._pods[worker.pod].containers if each.name == worker.container)

    def _done_again(self) -> Iterator[Fault]:
        """Well-known workers acknowledge each job as it ends, and use an id again for periodic jobs."""
        custom = (worker for worker in self._workers if worker.dialect is CUSTOM)
        runs = [run for worker in custom for run in worker.finished if run.again and not run.recurs]
        # Unless a job went to another pod, these are a worker's own retries.
        if any(run.again and run.again.worker is not run.worker for run in runs):
            for run in runs:
                pod, container = self._pods[run.worker.pod], self._container_of(run.worker)
                yield Fault(run.id, "repeated", "not-acknowledged", pod, container, run.began, run.ended or 0)

    def _stop_of(self, worker: Worker) -> _Stop | None:
        pod, container = self._pods[worker.pod], self._container_of(worker)
        ended = pod.gone if container.exited is None else container.exited
        if pod.deleted is None or ended is None:
            return None
        return _Stop(worker, pod, container, pod.deleted, ended, self._slack)

    def _is_drained(self) -> bool:
        # Where the log shows no starts, a worker that is silent may be in the midst of a job.
        rested = self._now - IDLE_SECONDS - (2 * self._ledger.longest if self._ledger.enqueued else 0)
        enough = all if self._ledger.enqueued else any
        return (
            bool(self._live)
            and all(stop.ended < rested for stop in self._stops)
            and enough(
                not each.running and all(span[1] < rested for span in each.spans[-1:]) for each in self._live
            )
        )

    def _gaps(self) -> Iterator[Gap]:
        for worker in self._workers:
            pod = self._pods[worker.pod]
            if worker.gap and worker.gap[0] >= self._since:
                yield Gap(pod.name, worker.gap[1])
            elif pod.deleted is not None and not worker.closed:
                yield Gap(pod.name, "its end was not read")
            elif pod.deleted is not None and worker.unmatched_end >= pod.deleted:
                yield Gap(pod.name, "a job ended there whose start it does not show")

    def _judge_held(self, stop: _Stop) -> None:
        worker = stop.worker
        # Nothing names the job of a process that died before the stop, so the oldest stand for those.
        for run in worker.held()[stop.earlier_deaths :]:
            if run.recurs or (run.began is None and (run.again or stop.orderly)):
                continue  # It was put back before it began.
            if run.again and (run.again.began or inf) < stop.deleted - stop.slack:
                continue  # It failed, and was tried again before the stop.
            self._account.missing += not run.again
            if run.began is None or self._end_may_be_missed(run):
                self._unknown.add(run.id)
            elif not run.again:
                self._judge_missing(stop, run)
            elif not (stop.orderly and worker.dialect and worker.dialect.prefetches):
                self._account.faults.append(stop.fault(run, "repeated"))
            elif not stop.left_with_its_last_job:
                # Celery logs a job that is due later just as one that it begins, and hands it back.
                self._unknown.add(run.id)

    def _end_may_be_missed(self, run: Run) -> bool:
        worker = run.worker
        missed = max(worker.unread, worker.gap[0] if worker.gap else -inf)
        return not worker.closed or missed >= (run.began or 0)

    def _judge_missing(self, stop: _Stop, run: Run) -> None:
        worker, account = stop.worker, self._account
        # The user's pattern may fit no end at all, or not that of a job which failed long ago.
        no_end = worker.dialect is CUSTOM and (not account.paired or (run.past and _was_overtaken(run)))
        # A job that was put back may be behind others. That matters only where a repeat would be no fault.
        queued = not account.drained and (account.allow_repeats or stop.orderly)
        if no_end or queued or self._latest_gap >= stop.deleted:
            self._unknown.add(run.id)
        else:
            account.faults.append(stop.fault(run, "lost"))

    def _judge_enqueued(self) -> None:
        """Where the log shows no starts, a job of ours is lost once a later one is done and all are idle."""
        account = self._account
        newest = max(
            (run.began or 0 for each in self._live for run in list(each.finished)[-1:]), default=-inf
        )
        for job, added in self._ledger.enqueued.items():
            account.missing += 1
            stop = min((s for s in self._stops if s.ended > added), key=lambda s: s.ended, default=None)
            if stop and added < newest and account.drained and not account.gaps:
                account.faults.append(
                    Fault(job, "lost", stop.ending, stop.pod, stop.container, None, stop.ended)
                )
            else:
                self._unknown.add(job)

    def _counts(self) -> Jobs:
        faults = self._account.faults
        lost, repeated = ({each.id for each in faults if each.fate == fate} for fate in ("lost", "repeated"))
        unended = {
            run.id
            for worker in self._workers
            for run in (*worker.cut.values(), *worker.running.values())
            if not run.counted and not _ended_later(run)
        }
        sample = sorted(faults, key=lambda each: each.fate)[:MOST_FAULTS]
        return Jobs(
            started=self._ledger.done + len(unended | lost),
            done=self._ledger.done,
            lost=len(lost),
            repeated=len(repeated),
            unknown=len(self._unknown - lost),
            longest_seconds=round(self._ledger.longest, 3),
            faults=[
                JobFault(id=f.id, fate=f.fate, ending=f.ending, pod=f.pod.name, container=f.container.name)
                for f in sample
            ],
        )

    def _spans(self) -> dict[str, list[JobSpan]]:
        spans: dict[str, list[JobSpan]] = {}
        for worker in self._workers:
            pod, own = self._pods[worker.pod], spans.setdefault(worker.pod, [])
            own += [_span(start, end, "ran") for start, end in worker.spans]
            if pod.deleted is None and worker.running:
                own.append(_span(min(run.began or 0 for run in worker.running.values()), self._now, "ran"))
            for fate in ("repeated", "lost"):
                faults = [each for each in self._account.faults if each.pod is pod and each.fate == fate]
                if begun := [each.began for each in faults if each.began is not None]:
                    own.append(_span(min(begun), max(each.ended for each in faults), fate))
        return spans


def _span(start: float, end: float, fate: Literal["ran", "lost", "repeated"]) -> JobSpan:
    return JobSpan(start=round(max(0, start), 3), end=round(max(0, end), 3), fate=fate)


def _was_overtaken(run: Run) -> bool:
    return any((later.began or 0) >= (run.began or 0) for later in run.worker.finished)


def _ended_later(run: Run) -> bool:
    while run.again:
        run = run.again
        if run.ended is not None:
            return True
    return False
