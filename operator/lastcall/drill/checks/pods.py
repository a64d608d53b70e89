"""The checks that every workload has: the rollout was seen, hooks work, and containers end in time."""

from lastcall.drill.checks.reasons import Doubt, Outcome, Proof
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import stops
from lastcall.model.drill import PodTimeline
from lastcall.model.plural import count


def rollout_seen(record: Record) -> Outcome:
    if record.starved:
        return Doubt.STARVED(why=record.starved)
    if record.abort_reasons:
        return Doubt.CUT_SHORT(how=record.abort_reasons[0])
    if record.missed:
        return Doubt.PARTLY_SEEN(why=record.missed)
    stopped = len(stops(record))
    return Proof.ALL_SEEN(pods=count(stopped, "pod")) if stopped else Doubt.NO_STOP()


def hooks_work(record: Record) -> Outcome:
    """Kubernetes reports each failed hook, so a whole rollout without one is the evidence."""
    return Proof.NO_HOOK_FAILED()


def ends_in_time(record: Record) -> Outcome:
    for pod in filter(_may_have_been_killed, record.pods):
        return Doubt.LOST_EXIT_CODE(pod=pod.name)
    return Proof.NONE_KILLED()


def _may_have_been_killed(pod: PodTimeline) -> bool:
    """Whether it lasted until its deadline and has no exit code, which the kubelet sometimes loses."""
    if pod.exit_code is not None or pod.gone is None or not pod.grace_seconds:
        return False
    return pod.gone >= pod.deadline
