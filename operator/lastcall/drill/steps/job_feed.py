"""See that a job is open when the pods stop, and wait afterwards for those that went missing."""

import asyncio
import secrets

from lastcall.drill.recording import events
from lastcall.drill.running.process import Process
from lastcall.drill.running.state import DrillState
from lastcall.jobs.ledger import Worker
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.jobs import NEW_ID, JobOptions

# How long to wait for a job to start: one of the service's own, one that we added, and then one in each pod.
OWN_JOB_SECONDS = 10
ADDED_JOB_SECONDS = 30
OTHER_PODS_SECONDS = 3
ENQUEUE_SECONDS = 60
# However quick the jobs, the queue is real: at most 10 are added a second, and this many in a drill.
ENQUEUE_PAUSE = 0.1
MOST_ENQUEUED = 1000
# Two, so that a worker with several threads is not idle while we add the next.
JOBS_PER_POD = 2
# The kubelet ends a log's stream within a second of the container's exit.
LOG_END_SECONDS = 10
# A job that was put back starts within a few polls. Where repeats are allowed, the verdict hangs on the wait,
# so it also covers the 45 s in which Kafka notices that a consumer is gone.
RETURN_SECONDS = 10
RETURN_SECONDS_IF_ALLOWED = 60
# The longest wait for a queue to empty, in case the missing job is at its end.
BACKLOG_SECONDS = 60
JUDGE_PAUSE = 0.25


class JobFeed:
    def __init__(self, state: DrillState, options: JobOptions) -> None:
        self._state, self._options, self._ledger = state, options, state.seen.jobs
        self._feeding = False
        self._added = 0
        self._queued = 0
        """Our jobs that no worker seems to have taken. Their ids in the log need not be ours."""
        self._taken = 0
        if options.enqueue:
            state.spawn(self._feed(options.enqueue))

    async def before_stop(self) -> None:
        state, options = self._state, self._options
        self._feeding = True
        if not options.enqueue:
            if options.done or any(each.dialect for each in self._ledger.workers.values()):
                await state.until(lambda: any(each.running for each in self._workers()), OWN_JOB_SECONDS)
            return
        await state.until(lambda: self._added)
        if self._shows_no_starts:
            await state.until(lambda: not self._wants_more(), ADDED_JOB_SECONDS)
        elif not await state.until(
            lambda: self._ledger.taken or any(each.running for each in self._workers()), ADDED_JOB_SECONDS
        ):
            dialect = state.seen.job_account(state.now()).dialect
            hint = f"{dialect.name} logs jobs with {dialect.logs_jobs_with}" if dialect else ""
            raise EnvironmentFailedError(
                f"no log showed the start of a job within {ADDED_JOB_SECONDS} s of --enqueue: "
                f"{hint if hint and not options.done else 'check the command, and --job-started'}"
            )
        else:
            await state.until(self._all_busy, OTHER_PODS_SECONDS)

    async def after_stop(self) -> None:
        self._feeding = False
        pods, workers = self._state.seen.pods, self._ledger.workers
        await self._state.until(
            lambda: all(w.closed for w in workers.values() if w.pod in pods and pods[w.pod].gone is not None),
            LOG_END_SECONDS,
        )

    async def settle(self) -> None:
        """Wait until each missing job is back or overdue, and our own jobs have run."""
        state, options, began = self._state, self._options, self._state.now()
        patience = options.wait_seconds or (
            RETURN_SECONDS_IF_ALLOWED if options.allow_repeats else RETURN_SECONDS
        )
        while (waited := state.now() - began) < patience + BACKLOG_SECONDS:
            account = state.seen.job_account(state.now())
            if account.missing:
                if waited > patience and account.drained:
                    return
            elif not (self._added and self._has_work(account.drained)):
                return
            await asyncio.sleep(JUDGE_PAUSE)

    def _all_busy(self) -> bool:
        workers = self._workers()
        return {each.pod for each in workers} == {each.pod for each in workers if each.running}

    def _has_work(self, drained: bool) -> bool:
        busy = any(each.running or each.waiting for each in self._workers())
        return not drained and (busy or self._backlog() > 0)

    @property
    def _shows_no_starts(self) -> bool:
        return bool(self._options.done and not self._options.started)

    def _workers(self) -> list[Worker]:
        """Of the pods that run."""
        pods = self._state.seen.pods
        return [w for w in self._ledger.workers.values() if w.pod in pods and pods[w.pod].exited is None]

    def _backlog(self) -> int:
        self._queued = max(0, self._queued - max(0, self._ledger.taken - self._taken))
        self._taken = self._ledger.taken
        return self._queued

    def _wants_more(self) -> bool:
        held = {uid: 0 for uid, pod in self._state.seen.pods.items() if pod.exited is None}
        for worker in self._workers():
            held[worker.pod] += len(worker.running) + len(worker.waiting)
        if self._shows_no_starts:
            return self._backlog() < JOBS_PER_POD * len(held)
        return self._backlog() < len(held) and min(held.values()) < JOBS_PER_POD

    async def _feed(self, command: str) -> None:
        state = self._state
        while self._added < MOST_ENQUEUED:
            await state.until(lambda: self._feeding and (not self._added or self._wants_more()))
            # Letters and digits, so that it needs no quoting. It may be done before the command has ended.
            job = f"lastcall{secrets.token_hex(6)}"
            if self._shows_no_starts:
                state.emit(events.JobEnqueued(state.now(), job))
            self._queued = self._backlog() + 1
            await _run(command.replace(NEW_ID, job))
            self._added += 1
            await asyncio.sleep(ENQUEUE_PAUSE)


async def _run(command: str) -> None:
    process = await Process.start(["/bin/sh", "-c", command])
    try:
        if not await process.wait(ENQUEUE_SECONDS):
            raise EnvironmentFailedError(
                f"--enqueue did not end in {ENQUEUE_SECONDS} s", output=process.tail()
            )
        if process.exit_code:
            raise EnvironmentFailedError(
                f"--enqueue exited with code {process.exit_code}", output=process.tail()
            )
    finally:
        await process.close()
