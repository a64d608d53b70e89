from collections.abc import Callable

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Match,
    named,
    requests,
    seconds,
    serving_container,
)
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import Stop, stops
from lastcall.model.checks import CheckName
from lastcall.model.drill import PodTimeline
from lastcall.model.traffic import IDLE_RACE_SECONDS, LONGEST_CLOSE_SECONDS, Drop

FINISHES = ("drained", "sent-away")
BREAKS = ("cut", "left-open")


def claims(record: Record) -> Callable[[Drop], bool]:
    all_stops = stops(record)
    cleared = {id(stop.pod) for stop in all_stops if _lost_only_idle_races(stop, record)}

    def is_idle_race(drop: Drop) -> bool:
        if not drop.idle_race:
            return False
        suspects = [
            stop.pod
            for stop in all_stops
            if drop.pod in (None, stop.pod.name) and stop.spans(drop.ended, record.slack)
        ]
        if not suspects or any(_broke_off(pod, cleared) for pod in suspects):
            return False
        if not _may_be_idle_race(drop):
            # It waited longer than a handler works, so the pod stalled before it closed its idle connections.
            stalled = drop.lane != "slow" and 2 * record.reply_seconds < LONGEST_CLOSE_SECONDS
            return stalled and any(
                _outcome(pod) in FINISHES and _at_first_close(pod, drop) for pod in suspects
            )
        too_young = drop.ended - drop.sent < min(IDLE_RACE_SECONDS, record.reply_seconds / 3)
        return drop.unread or too_young or any(_closed_idle_at(pod, drop, cleared) for pod in suspects)

    return is_idle_race


def _outcome(pod: PodTimeline) -> str | None:
    return pod.drain.outcome if pod.drain else None


def _broke_off(pod: PodTimeline, cleared: set[int]) -> bool:
    return pod.killed or (_outcome(pod) in BREAKS and id(pod) not in cleared)


def _may_be_idle_race(drop: Drop) -> bool:
    return drop.idle_race and drop.ended - drop.sent < LONGEST_CLOSE_SECONDS


def _at_first_close(pod: PodTimeline, drop: Drop) -> bool:
    stopped = pod.drain.stopped if pod.drain else None
    return stopped is not None and abs(drop.ended - stopped) < LONGEST_CLOSE_SECONDS


def _closed_idle_at(pod: PodTimeline, drop: Drop, cleared: set[int]) -> bool:
    return _outcome(pod) == "too-quick" or (
        (_outcome(pod) in FINISHES or id(pod) in cleared) and _at_first_close(pod, drop)
    )


def _lost_only_idle_races(stop: Stop, record: Record) -> bool:
    """Whether a pod's cut requests were all just sent as it closed idle connections, as on a busy node.

    If another pod drained well, that is no fault, though no evidence either. It never applies to a pod
    that left connections open and unread, since that fault shows only in some pods.
    """
    if _outcome(stop.pod) != "cut" or not any(_outcome(pod) in FINISHES for pod in record.pods):
        return False
    own = [
        drop for drop in record.drops if drop.pod == stop.pod.name and stop.spans(drop.ended, record.slack)
    ]
    return all(_may_be_idle_race(drop) and _at_first_close(stop.pod, drop) for drop in own)


def seen_in(record: Record) -> list[PodTimeline]:
    # A pod that exits abruptly closes its idle connections too, but that is the least of its faults.
    if not any(_outcome(pod) in FINISHES for pod in record.pods):
        return []
    return [pod for pod in record.pods if pod.drain and pod.drain.closed_idle and not pod.killed]


def describe(record: Record, matches: list[Match]) -> Description:
    pod = next(iter(seen_in(record)), None)
    if pod and pod.drain and pod.drain.stopped:
        after = seconds(pod.drain.stopped - (pod.deleted or 0))
        who = named(pod, serving_container(pod))
        evidence = f"{who} closed idle connections without notice {after} after deletion"
    else:
        pod = stops(record)[0].pod
        evidence = "A stopping pod closed idle connections"
    evidence += (
        f", just as {requests(matches)} came in on them."
        if matches
        else ". No request happened to be sent at that moment."
    )
    if record.clients.resend:
        evidence += " Most clients send such a request again, unless it is a POST or a PATCH."
    else:
        evidence += " Clients do not send a request of this kind again."
    fix = (
        "For some seconds before the server stops, answer with `Connection: close` (GOAWAY in HTTP/2), so "
        "that clients leave by themselves. A preStop sleep alone does not move kept-alive connections."
    )
    return Description(evidence, fix, serving_container(pod))


CAUSE = CauseRule(
    summary="The pod closed idle connections without notice, which can lose a request that is on its way.",
    explanation=(
        "Most servers close their idle kept-alive connections when they stop. A request that a client sends "
        "at that moment is lost, on about one deploy in a hundred at 100 requests/s. Browsers, proxies and "
        "most libraries send it again if its method is idempotent, so it does not fail a drill of GET, HEAD, "
        "PUT or DELETE. For POST, PATCH and gRPC it fails the drill even if no request was hit, "
        "unless `--max-dropped` allows some."
    ),
    check=CheckName.FINISHES_REQUESTS,
    describe=describe,
    claims=claims,
    seen_in=seen_in,
    blames=lambda record, _: not record.clients.resend,
    excuses=lambda record, _: record.clients.resend,
    when_seen="within-any-budget",
)
