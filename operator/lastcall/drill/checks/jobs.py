"""The check that a worker finishes its jobs."""

from lastcall.drill.checks.reasons import Doubt, Outcome, Proof
from lastcall.drill.record import Record


def finishes_jobs(record: Record) -> Outcome | None:
    if not record.worker:
        return None
    return Proof.NO_JOBS() if record.no_jobs else Doubt.JOBS_UNSEEN()
