"""Add a stop to a workload's history, which keeps its size however many pods stop. Pure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from lastcall.model.checks import CauseName
from lastcall.model.drill import Cause
from lastcall.model.history import MOST_ROLLOUTS, MOST_STOPS, History
from lastcall.model.stops import (
    MOST_FAULTS,
    CountedFault,
    Fault,
    SeenRollout,
    SeenStop,
    StandingFault,
    Trigger,
)
from lastcall.records.status import shortened

CLEAN_STOPS_TO_CLEAR = 3
SAME_OCCASION = timedelta(seconds=60)
MOST_CHARACTERS = 400


class JudgedStop(NamedTuple):
    pod: str
    trigger: Trigger
    revision: str
    deleted_at: datetime
    ended_at: datetime
    replicas: int
    causes: Sequence[Cause] | None
    """None: it says nothing of the workload."""
    idle_spec: str | None = None
    """For a worker that may have held no job: a digest of how its pod is run."""


def with_stop(history: History, stop: JudgedStop) -> History:
    history = history.model_copy(deep=True)
    causes = (stop.causes or ())[:MOST_FAULTS]
    faults = [Fault(cause=each.cause, container=each.container) for each in causes]
    _count(_rollout_of(history, stop), stop, faults)
    if stop.causes is None:
        return history
    seen = SeenStop(pod=stop.pod, trigger=stop.trigger, ended_at=stop.ended_at, faults=faults)
    history.stops = [seen, *history.stops][:MOST_STOPS]
    new = [
        StandingFault(
            cause=each.cause,
            container=each.container,
            pods=0,
            of=0,
            last_seen=stop.ended_at,
            evidence=shortened(each.evidence, MOST_CHARACTERS),
            fix=shortened(each.fix),
            worker=stop.idle_spec,
        )
        for each in causes
    ]
    older = [each for each in history.faults if not _shows(seen, each)]
    # An idle worker always ends in time, so only a change to its pod can show that a kill is mended.
    unanswered = [
        each
        for each in older
        if each.cause == CauseName.KILLED_AT_DEADLINE and each.worker and each.worker == stop.idle_spec
    ]
    standing = (
        each for each in new + older if each in unanswered or _stands(each, history.stops, stop.replicas)
    )
    history.faults = list(standing)[:MOST_FAULTS]
    for fault in history.faults:
        if fault not in unanswered:
            fault.pods, fault.of = sum(_shows(each, fault) for each in history.stops), len(history.stops)
    return history


def _shows(stop: SeenStop, fault: Fault) -> bool:
    return any(each.identity == fault.identity for each in stop.faults)


def _stands(fault: Fault, stops: list[SeenStop], replicas: int) -> bool:
    # A scale-down leaves ready pods whatever the rollout strategy is.
    telling = [
        each for each in stops if each.trigger != "scale-down" or fault.cause != CauseName.NO_ENDPOINTS
    ]
    needed = min(CLEAN_STOPS_TO_CLEAR, replicas) or CLEAN_STOPS_TO_CLEAR
    return any(_shows(each, fault) for each in telling[:needed] or stops)


def _rollout_of(history: History, stop: JudgedStop) -> SeenRollout:
    """The entry that the stop belongs to, which is added if there is none."""
    for position, rollout in enumerate(history.rollouts):
        if (rollout.trigger, rollout.revision) != (stop.trigger, stop.revision):
            continue
        # A rollout can pause for hours, as in a canary's steps.
        goes_on = stop.trigger == "rollout" or stop.deleted_at - rollout.finished_at < SAME_OCCASION
        if (position == 0 and goes_on) or stop.deleted_at < rollout.finished_at:
            return rollout
    if len(history.rollouts) >= MOST_ROLLOUTS:
        # An autoscaler's scale-downs must not push out last night's deploy.
        others = [each for each in history.rollouts if each.trigger != "rollout"]
        history.rollouts.remove((others or history.rollouts)[-1])
    rollout = SeenRollout(
        trigger=stop.trigger,
        revision=stop.revision,
        started_at=stop.deleted_at,
        finished_at=stop.ended_at,
        stopped=0,
    )
    history.rollouts.insert(0, rollout)
    return rollout


def _count(rollout: SeenRollout, stop: JudgedStop, faults: list[Fault]) -> None:
    rollout.stopped += 1
    rollout.unjudged += stop.causes is None
    rollout.started_at = min(rollout.started_at, stop.deleted_at)
    rollout.finished_at = max(rollout.finished_at, stop.ended_at)
    counted = {each.identity: each for each in rollout.faults}
    for fault in faults:
        counted.setdefault(fault.identity, CountedFault(**vars(fault), pods=0)).pods += 1
    rollout.faults = list(counted.values())[:MOST_FAULTS]
