import math
from collections.abc import Callable

from lastcall.drill.cause import CauseRule, Description, Match, named, requests, seconds
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import CONTAINER_EXIT_DELAY
from lastcall.model.checks import CheckName
from lastcall.model.drill import PodTimeline
from lastcall.model.traffic import Drop


def seen_in(record: Record) -> list[PodTimeline]:
    """A pod that crashed only before it was first ready, as while it waits for a database, lost nothing."""
    return [
        pod
        for pod in record.pods
        if pod.new and pod.crash and (pod.ready is None or pod.ready < pod.crash.time)
    ]


def claims(record: Record) -> Callable[[Drop], bool]:
    """From the first crash of a pod that had traffic, no drop can be put down to anything else."""
    times = [pod.crash.time for pod in seen_in(record) if pod.crash and pod.ready is not None]
    since = min(times, default=math.inf) - CONTAINER_EXIT_DELAY - record.slack
    return lambda drop: not drop.pod and drop.ended >= since


def describe(record: Record, matches: list[Match]) -> Description:
    pod = max(seen_in(record), key=lambda each: each.ready is not None)
    crash = pod.crash
    assert crash
    container = next((each for each in pod.containers if each.name == crash.container), None)
    how = "ran out of memory" if crash.out_of_memory else f"exited with code {crash.exit_code}"
    if pod.ready is None:
        evidence = f"{named(pod, container)} never started: it {how} before it was ready."
    else:
        after = seconds(crash.time - (pod.started or pod.ready))
        hit = f": {requests(matches)} dropped from then on" if matches else ""
        evidence = f"{named(pod, container)} became ready, and then {how} about {after} after its start{hit}."
    fix = (
        "Read its last log with `kubectl logs --previous`, and undo the rollout until the release is mended."
    )
    if pod.ready is not None:
        fix += " A minReadySeconds that is longer than it lived would have kept the old pods running."
    return Description(evidence, fix, container)


CAUSE = CauseRule(
    summary="A new pod crashed.",
    explanation=(
        "The fault is in the new release or in what it needs to run, not in how the old pods stop. A pod "
        "that crashes before it is ready holds up the rollout. One that crashes later has already replaced "
        "an old pod, so its requests fail."
    ),
    check=CheckName.NEW_PODS_SERVE,
    describe=describe,
    claims=claims,
    seen_in=seen_in,
    when_seen="fails",
)
