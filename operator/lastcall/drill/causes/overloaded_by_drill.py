from collections.abc import Callable
from http import HTTPStatus

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Match,
    requests,
    wrong_answers,
)
from lastcall.drill.recording.record import Record, Span
from lastcall.model.checks import CheckName
from lastcall.model.traffic import Drop

# A rate limit remembers requests for about this long.
LIMIT_SECONDS = 2
SLOW_SHARE_OF_TIMEOUT = 0.2


def is_slow(record: Record) -> bool:
    """Whether one more request in a pod's queue can be what makes another time out."""
    return record.reply_seconds > SLOW_SHARE_OF_TIMEOUT * record.clients.timeout


def _throttled(record: Record) -> list[Span]:
    drains = (pod.drain for pod in record.pods if pod.drain and pod.drain.throttled)
    return [(drain.began, drain.ended + LIMIT_SECONDS) for drain in drains]


def _within(drop: Drop, spans: list[Span]) -> bool:
    return any(drop.ended >= start and drop.sent <= end for start, end in spans)


def claims(record: Record) -> Callable[[Drop], bool]:
    throttled, queued = _throttled(record), []
    if is_slow(record):
        queued = [
            (pod.drain.began, pod.drain.ended) for pod in record.pods if pod.drain and pod.drain.requests
        ]
        queued += [(sample.time, sample.ended) for sample in record.samples]

    def caused_by_drill(drop: Drop) -> bool:
        if drop.status == HTTPStatus.SERVICE_UNAVAILABLE:
            return _within(drop, throttled)
        return drop.status == HTTPStatus.TOO_MANY_REQUESTS or (
            drop.detail == "no reply" and _within(drop, queued)
        )

    return caused_by_drill


def excuses(record: Record, matches: list[Match]) -> bool:
    """Whether all are 429s that came during the probe. No other status is certain to mean a rate limit."""
    throttled = _throttled(record)
    return all(
        match.drop.status == HTTPStatus.TOO_MANY_REQUESTS and _within(match.drop, throttled)
        for match in matches
    )


def describe(record: Record, matches: list[Match]) -> Description:
    what = f"{requests(matches)} ended in {wrong_answers(matches)}"
    if excuses(record, matches):
        return Description(
            f"{what} after lastcall's probe of a stopping pod had met a rate limit. The probe slowed down.",
            "The service needs no change. To avoid these, drill a path or a client that has no rate limit.",
        )
    return Description(
        f"{what}, possibly because of the drill's own load.",
        "Lower --rate, or drill a path that is quicker and has no rate limit.",
    )


CAUSE = CauseRule(
    summary="The drill's own requests were too many for a pod.",
    explanation=(
        "They met a rate limit, or queued at a server that is slow and takes one request at a time. That is "
        "never blamed on the service. A drill can pass with 429s that came while it probed a stopping pod; "
        "any other such drop makes it inconclusive."
    ),
    check=CheckName.ACCEPTS_CONNECTIONS,
    describe=describe,
    claims=claims,
    blames=lambda _record, _matches: False,
    excuses=excuses,
)
