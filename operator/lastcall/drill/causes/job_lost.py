from lastcall.drill.cause import CauseRule
from lastcall.drill.causes.job_faults import describe_faults, faults_of, pods_of
from lastcall.drill.recording.record import Record
from lastcall.jobs.account import Fault
from lastcall.model.checks import CheckName


def lost(record: Record) -> list[Fault]:
    """The jobs of a container that was killed go to `killed-at-deadline`."""
    return [each for each in faults_of(record) if each.fate == "lost" and not each.container.killed]


CAUSE = CauseRule(
    summary="A stopping worker left a job half done, and no other worker took it up.",
    explanation=(
        "The job's start is in the log of a pod that stopped, and its end is in no log. The worker exited at "
        "its signal, never got the signal, or gave up at a timeout of its own. A broker may still deliver "
        "the job again later, as Celery on Redis does after its visibility timeout. See `--job-wait`."
    ),
    check=CheckName.FINISHES_JOBS,
    describe=lambda record, _: describe_faults(record, lost(record)),
    seen_in=lambda record: pods_of(lost(record)),
    when_seen="fails",
)
