from collections.abc import Iterator

from lastcall.drill.cause import Account, CauseRule, Fit, Match, Window, likeliest_pod, requests, seconds
from lastcall.drill.record import Record
from lastcall.drill.stops import stops


def windows(record: Record) -> Iterator[Window]:
    for stop in stops(record):
        start = stop.deleted - record.slack
        samples = record.samples_of(stop.pod, start, stop.ended)
        if not all(sample.served for sample in samples):
            yield Window("error", start, stop.ended, Fit.PROVEN, stop.pod, True)
        elif samples:
            yield Window("error", start, stop.ended, Fit.UNLIKELY, stop.pod, False)
        else:
            yield Window("error", start, stop.ended, Fit.LOOSE, stop.pod, False)
            for first, last in stop.moments:
                yield Window("error", first, last, Fit.CLOSE, stop.pod, False)


def wrong_answers(matches: list[Match]) -> str:
    drops = (match.drop for match in matches)
    found = {
        drop.detail.partition("received-status=")[2] or str(drop.status or drop.outcome) for drop in drops
    }
    return " or ".join(sorted(found))


def describe(record: Record, matches: list[Match]) -> Account:
    pod, own = likeliest_pod(matches)
    times = [match.drop.sent - (pod.deleted or 0) for match in own]
    return Account(
        f"From {seconds(min(times))} to {seconds(max(times))} after {pod.name} was deleted, requests "
        f"ended in {wrong_answers(matches)}: {requests(matches)} over all pods.",
        f"Keep serving as usual until the last request is done, for more than {seconds(max(times))} after "
        "deletion. Fail only the readiness route, and close databases, clients and sidecars last.",
    )


CAUSE = CauseRule(
    summary="The pod answered with errors, or not in time, while it was stopping.",
    explanation=(
        "A stopping pod still gets requests: new ones until routing catches up, and more on kept-alive "
        "connections. They fail if the server closes its database first, answers 503 to everything once "
        "signalled, or loses a sidecar that it needs."
    ),
    windows=windows,
    describe=describe,
)
