"""What the causes of lost and repeated jobs share: the evidence and remedy for each way to cut a job."""

import math

from lastcall.drill.cause import Description, seconds, with_remedy
from lastcall.drill.recording.record import Record
from lastcall.jobs.account import Fault
from lastcall.model.drill import Advice, PodTimeline
from lastcall.model.kubelet import DEFAULT_GRACE
from lastcall.model.plural import count

# Room for the worker to clean up after its last job.
SPARE_SECONDS = 5


def faults_of(record: Record) -> list[Fault]:
    return record.jobs.faults if record.jobs else []


def pods_of(faults: list[Fault]) -> list[PodTimeline]:
    return list({id(fault.pod): fault.pod for fault in faults}.values())


def time_for_jobs(too_short: float, longest_job: float, hook: float = 0) -> int:
    """A new length for a limit that cut jobs. It at least doubles, since those may be the longest of all."""
    return math.ceil(max(DEFAULT_GRACE, 2 * too_short, hook + 1.5 * longest_job + SPARE_SECONDS))


def toll(record: Record, faults: list[Fault]) -> str:
    """What became of these jobs. No id is named, since ids are the user's text."""
    lost, repeated = (len({f.id for f in faults if f.fate == fate}) for fate in ("lost", "repeated"))
    waited = record.jobs.waited if record.jobs else 0
    parts = [
        f"{count(lost, 'job')} lost (not seen again within {waited:.0f} s)" if lost else "",
        f"{count(repeated, 'job')} started again" if repeated else "",
    ]
    return " and ".join(filter(None, parts))


def describe_faults(record: Record, faults: list[Fault]) -> Description:
    """By the way in which the first of them was cut."""
    first = faults[0]
    pod, container = first.pod, first.container
    signalled = (pod.deleted or 0) if container.signalled is None else container.signalled
    longest = record.jobs.counts.longest_seconds if record.jobs else 0
    took = f" The longest job that ended took {seconds(longest)}." if longest else ""
    advice = None
    match first.ending:
        case "signal-not-forwarded":
            end = "was killed at the deadline" if container.killed else "ended"
            what = f"{end} with no sign that its worker got the stop signal"
            fix = "Start the worker with `exec`, not under a shell, and make it handle the signal."
        case "killed-at-deadline":
            what = f"was killed when its grace period of {pod.grace_seconds or 0:g} s ran out"
            hook = pod.hook_delay(container) or 0
            advice = Advice(grace_seconds=time_for_jobs(pod.grace_seconds or 0, longest, hook))
            fix = (
                f"Raise terminationGracePeriodSeconds above the longest job, to {advice.grace_seconds} s "
                "or more, or make the jobs shorter."
            )
        case "gave-up":
            # A busy kubelet sends the signal late, so this may also be a worker that does not wait at all.
            what = f"exited with jobs open, {seconds(first.ended - signalled)} after its signal was due"
            fix = (
                "At the signal, finish the open jobs. If the worker has a shutdown timeout, raise it above "
                "the longest job, and the grace period with it."
            )
        case "exited-at-once":
            what = "exited at its signal without finishing its jobs"
            fix = "At the signal, take no new job, finish the open ones, and only then exit."
        case "not-acknowledged":
            what = "stopped before its broker knew that its last jobs were done"
            fix = "Acknowledge each job, or commit its offset, when it is done and before the worker exits."
    if any(fault.fate == "repeated" for fault in faults) and not container.killed:
        fix += " If the jobs are safe to run twice, use --allow-repeats."
    evidence = f"{pod.name} {what}. In all: {toll(record, faults)}.{took}"
    return Description(evidence, fix if advice else with_remedy(fix, container), container, advice)
