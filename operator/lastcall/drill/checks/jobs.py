"""The check that a worker finishes its jobs."""

from lastcall.drill.checks.reasons import Doubt, Outcome, Proof
from lastcall.drill.recording.record import Record
from lastcall.jobs.account import Account
from lastcall.jobs.patterns import CUSTOM
from lastcall.model.plural import count


def finishes_jobs(record: Record) -> Outcome | None:
    jobs = record.jobs
    if not (jobs or record.worker):
        return None
    if jobs and jobs.counts.started:
        return _by_the_logs(jobs)
    if record.no_jobs:
        return Proof.NO_JOBS()
    if jobs and not jobs.logs_read:
        return Doubt.LOGS_NOT_READ()
    if jobs and jobs.gaps:
        return Doubt.LOG_GAP(**jobs.gaps[0]._asdict())
    if jobs and jobs.dialect and jobs.dialect is not CUSTOM:
        return Doubt.NO_JOB_LOGGED(worker=jobs.dialect.name, setting=jobs.dialect.logs_jobs_with)
    return Doubt.JOBS_UNSEEN()


def _by_the_logs(jobs: Account) -> Outcome:
    if jobs.gaps:
        return Doubt.LOG_GAP(**jobs.gaps[0]._asdict())
    if unknown := jobs.counts.unknown:
        if jobs.dialect is CUSTOM and not jobs.paired:
            return Doubt.NO_JOB_ENDED()
        return Doubt.JOBS_UNACCOUNTED(jobs=count(unknown, "job"))
    if jobs.faults:
        return Proof.REPEATS_ALLOWED(jobs=count(jobs.counts.repeated, "job"))
    return Proof.JOBS_FINISHED(pods=count(jobs.finishers, "pod")) if jobs.finishers else Doubt.NO_JOB_OPEN()
