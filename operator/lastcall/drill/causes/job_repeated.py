from lastcall.drill.cause import CauseRule
from lastcall.drill.causes.job_faults import describe_faults, faults_of, pods_of
from lastcall.drill.recording.record import Record
from lastcall.jobs.account import Fault
from lastcall.model.checks import CheckName


def repeated(record: Record) -> list[Fault]:
    """The jobs of a container that was killed go to `killed-at-deadline`."""
    if record.jobs and record.jobs.allow_repeats:
        return []
    return [each for each in faults_of(record) if each.fate == "repeated" and not each.container.killed]


CAUSE = CauseRule(
    summary="A job that a stopping worker had begun was put back, and ran again.",
    explanation=(
        "Whatever the job did before the stop, such as charging a card, it does twice. A job that a worker "
        "had only fetched, and puts back before it begins, is no fault. Some workers hand long jobs back by "
        "design, as Sidekiq does at its timeout: if the jobs are safe to run twice, use `--allow-repeats`."
    ),
    check=CheckName.FINISHES_JOBS,
    describe=lambda record, _: describe_faults(record, repeated(record)),
    seen_in=lambda record: pods_of(repeated(record)),
    when_seen="fails",
)
