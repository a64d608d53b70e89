from collections.abc import Iterator

from lastcall.drill.cause import Account, CauseRule, Fit, Match, Window, requests, seconds
from lastcall.drill.causes.closed_while_routed import USUAL_LAG
from lastcall.drill.record import Record
from lastcall.drill.stops import stops
from lastcall.drill.symptoms import Symptom


def windows(record: Record) -> Iterator[Window]:
    # A proxy with nowhere to send a request answers by itself, and not always with a 5xx.
    seen_as: list[Symptom] = ["connect", "error"] if record.proxied else ["connect"]
    for start, end in record.outages:
        pods = [
            stop.pod for stop in stops(record) if stop.deleted <= end and stop.ended >= start - record.slack
        ]
        for symptom in seen_as:
            for pod in pods:
                # Routing takes as long to learn of the first new pod as of any other change.
                yield Window(symptom, start - record.slack, end + USUAL_LAG, Fit.PROVEN, pod, True)


def describe(record: Record, matches: list[Match]) -> Account:
    longest = max(end - start for start, end in record.outages)
    return Account(
        f"The Service had no ready endpoint for {seconds(longest)}: {requests(matches)} had nowhere to go.",
        "Keep a pod ready at all times: run at least 2 replicas, and roll with the strategy RollingUpdate, "
        "maxUnavailable 0 and maxSurge 1.",
    )


CAUSE = CauseRule(
    summary="For a time no pod was ready.",
    explanation=(
        "The last old pod stopped before the first new one was ready. The strategy Recreate does this on "
        "every deploy; so does a maxUnavailable that covers all replicas, or a single replica that is "
        "evicted or belongs to a StatefulSet."
    ),
    windows=windows,
    describe=describe,
)
