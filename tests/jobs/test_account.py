"""From made-up logs and stops to the counts and the verdict."""

import pytest

from lastcall.drill.recording import events
from lastcall.drill.recording.reducer import Reducer
from lastcall.drill.verdict import judge
from lastcall.jobs.ledger import MOST_OPEN, MOST_REMEMBERED, MOST_SPANS, Line
from lastcall.jobs.patterns import reader_for
from lastcall.model.drill import ContainerTimeline
from lastcall.model.jobs import JobOptions

OWN = {"started": r"job (\S+) started", "done": r"job (\S+) done"}
SIGNAL = 10
GRACE = 20


class Deploy:
    """The pod `old` is replaced by `new`, and gets its signal at 10 s."""

    def __init__(self, **options):
        self.reducer, options = Reducer(), JobOptions(**options)
        self._read, self._events = reader_for(options), []
        for event in (self._pod(0, "old"), events.PodReady(0, "old"), events.JobsExpected(0, options)):
            self.reducer.apply(event)
        self.reducer.apply(events.Started(0, worker=True, watch_delay=0.1))
        self.add(events.Disrupted(5), self._pod(6, "new"), events.PodStarted(6, "new"))
        self.add(events.PodReady(7, "new"), events.PodDeleted(SIGNAL, "old", GRACE))
        self.add(events.LogRead(0, "old", "main", ()), events.LogRead(6, "new", "main", ()))

    @staticmethod
    def _pod(time, name):
        container = ContainerTimeline(name="main", hook_seconds=0)
        return events.PodCreated(time, name, name, (container,), "main", GRACE, False)

    def add(self, *more):
        self._events += more
        return self

    def log(self, pod, *lines):
        for time, text in lines:
            if sign := self._read(text.encode()):
                self.add(events.LogRead(time, pod, "main", (Line(time, sign),)))
        return self

    def exits(self, time, code=0, *, read_to_end=True):
        self.add(events.ContainerExited(time, "old", "main", code, at_deadline=code == 137))
        self.add(events.PodGone(time + 0.5, "old"))
        return self.add(events.LogClosed(time, "old", "main")) if read_to_end else self

    def killed(self):
        return self.exits(SIGNAL + GRACE, 137)

    def outcome(self):
        """The verdict, the reason of `finishes-jobs`, how jobs were cut, and the lost and repeated."""
        for event in sorted(self._events, key=lambda each: each.time):
            self.reducer.apply(event)
        record = self.reducer.record(60)
        judgement, jobs = judge(record, 0), record.jobs.counts
        (reason,) = (each.reason for each in judgement.checks if each.check == "finishes-jobs")
        return judgement.verdict, reason, {each.ending for each in jobs.faults}, (jobs.lost, jobs.repeated)


def not_measured(reason):
    return "inconclusive", reason, set(), (0, 0)


PASS = ("pass", "jobs-finished", set(), (0, 0))


def holding(**options):
    return Deploy(**OWN, **options).log("old", (1, "job a started"), (2, "job a done"), (8, "job b started"))


def test_a_job_that_ends_after_the_signal_is_proof():
    assert holding().log("old", (13, "job b done")).exits(13.1).outcome() == PASS


def test_an_idle_stop_proves_nothing():
    assert holding().log("old", (9, "job b done")).exits(10.1).outcome() == not_measured("no-job-open")


@pytest.mark.parametrize(
    ("exited", "code", "cause", "ending"),
    [
        (10.1, 0, "job-lost", "exited-at-once"),
        (18, 0, "job-lost", "gave-up"),
        (30, 137, "killed-at-deadline", "killed-at-deadline"),
    ],
)
def test_a_lost_job_says_how_it_was_cut(exited, code, cause, ending):
    assert holding().exits(exited, code).outcome() == ("fail", cause, {ending}, (1, 0))


def test_a_worker_that_takes_jobs_after_its_signal_did_not_get_it():
    deploy = holding().log("old", (20, "job b done"), (20, "job c started")).killed()

    assert deploy.outcome() == ("fail", "killed-at-deadline", {"signal-not-forwarded"}, (1, 0))


@pytest.mark.parametrize(
    ("allowed", "verdict", "reason"), [(False, "fail", "job-repeated"), (True, "pass", "repeats-allowed")]
)
def test_a_job_that_is_put_back_is_a_repeat(allowed, verdict, reason):
    deploy = holding(allow_repeats=allowed).exits(10.1).log("new", (11, "job b started"), (15, "job b done"))

    assert deploy.outcome() == (verdict, reason, {"exited-at-once"}, (0, 1))


def test_allowing_repeats_allows_no_loss():
    assert holding(allow_repeats=True).exits(10.1).outcome()[:2] == ("fail", "job-lost")


def test_allowing_repeats_allows_no_kill():
    deploy = holding(allow_repeats=True).killed().log("new", (31, "job b started"), (35, "job b done"))

    assert deploy.outcome()[:2] == ("fail", "repeats-allowed")


def test_a_job_that_was_done_and_not_acknowledged_is_a_repeat():
    deploy = holding().log("old", (13, "job b done")).exits(13.1)
    deploy.log("new", (14, "job b started"), (19, "job b done"))

    assert deploy.outcome() == ("fail", "job-repeated", {"not-acknowledged"}, (0, 1))


def test_a_retry_that_no_stop_caused_is_no_repeat():
    deploy = holding().log("old", (6, "job x started"), (13, "job b done")).exits(13.1)
    deploy.log("new", (7, "job x started"), (8, "job x done"), (20, "job x started"), (21, "job x done"))

    assert deploy.outcome() == PASS


@pytest.mark.parametrize("ended", [[], [(13, "job b done")]], ids=["open", "done"])
@pytest.mark.parametrize("pod", ["old", "new"])
def test_a_gap_makes_no_job_lost_and_proves_nothing(pod, ended):
    deploy = holding().log("old", *ended).add(events.LogMissed(12, pod, "main", "it was rotated")).exits(14)

    assert deploy.outcome() == not_measured("log-gap")


def test_a_log_whose_end_was_not_read_is_a_gap():
    assert holding().exits(10.1, read_to_end=False).outcome() == not_measured("log-gap")


def test_an_end_that_may_hide_in_a_huge_line_makes_no_job_lost():
    deploy = holding().log("old", (11, "x" * 2**17)).exits(11.1)

    assert deploy.outcome() == not_measured("jobs-unaccounted")


def test_a_pattern_that_fits_no_end_makes_no_job_lost():
    deploy = Deploy(**OWN).log("old", (8, "job b started"), (13, "job b finished")).exits(13.1)

    assert deploy.outcome() == not_measured("no-job-ended")


def celery(*more):
    received = [(8, f"[INFO/MainProcess] Task shop.bill[{job}] received") for job in "abc"]
    return Deploy().log("old", (0, "- *** --- * --- .> concurrency: 1 (prefork)"), *received, *more)


WARM = (10.05, "worker: Warm shutdown (MainProcess)")
FINISHED = (13, "[INFO/ForkPoolWorker-1] Task shop.bill[a] succeeded in 5.0s: None")


def test_jobs_that_celery_had_only_fetched_go_back_without_fault():
    again = [(15, f"[INFO/MainProcess] Task shop.bill[{job}] received") for job in "bc"]

    assert celery(WARM, FINISHED).exits(14).log("new", *again).outcome() == PASS


def test_a_killed_celery_loses_only_the_job_that_it_ran():
    assert celery(WARM).killed().outcome() == ("fail", "killed-at-deadline", {"killed-at-deadline"}, (1, 0))


@pytest.mark.parametrize("worker", [celery(WARM, FINISHED), Deploy()], ids=["celery", "no-worker"])
def test_a_line_that_only_looks_like_a_start_of_rq_is_no_job(worker):
    worker.log("old", (9, "WARNING: cache.get(key) (miss)")).exits(14)

    assert worker.outcome()[2:] == (set(), (0, 0))
    assert "miss" not in [run.id for run in worker.reducer.jobs.worker("old", "main").held()]


def test_each_rq_worker_of_a_pool_has_its_own_job():
    banners = [(0, "10:00:00 *** Listening on default...")] * 2
    starts = [(8, f"10:00:08 default: shop.bill() ({job})") for job in "ab"]

    assert Deploy().log("old", *banners, *starts).killed().outcome()[3] == (2, 0)


def test_memory_follows_the_open_jobs():
    deploy, read = Deploy(**OWN), reader_for(JobOptions(**OWN))
    ledger, jobs = deploy.reducer.jobs, 2 * MOST_OPEN
    for number in range(jobs):
        lines = [(number, b"job %d started"), (number + 0.5, b"job %d done")]
        ledger.read("old", "main", [Line(time, read(text % number)) for time, text in lines])
        ledger.read("new", "main", [Line(number, read(b"job endless-%d started" % number))])

    steady, leaking = ledger.workers.values()
    assert (ledger.done, len(steady.finished), len(leaking.running)) == (jobs, MOST_REMEMBERED, MOST_OPEN)
    assert len(steady.spans) <= MOST_SPANS
    assert leaking.gap
