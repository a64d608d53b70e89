from collections.abc import Iterator

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Fit,
    Match,
    Window,
    likeliest_pod,
    named,
    requests,
    seconds,
    serving_container,
    wrong_answers,
)
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import stops
from lastcall.drill.recording.symptoms import moment
from lastcall.model.checks import CheckName


def windows(record: Record) -> Iterator[Window]:
    probed = [drop for drop in record.drops if drop.pod and "error" in record.symptoms(drop)]
    for stop in stops(record):
        start, end = stop.deleted - record.slack, stop.ended + record.slack
        samples = record.samples_of(stop.pod, start, stop.ended)
        failed = any(drop.pod == stop.pod.name and start <= drop.ended <= end for drop in probed)
        if failed or not all(sample.served for sample in samples):
            yield Window("error", start, end, Fit.PROVEN, stop.pod, True)
            continue
        # Good samples show only that the pod was healthy until the last of them.
        cleared = max((sample.time for sample in samples), default=start)
        if samples:
            yield Window("error", start, cleared, Fit.UNLIKELY, stop.pod, False)
        yield Window("error", cleared, end, Fit.LOOSE, stop.pod, False)
        for first, last in stop.moments:
            if last > cleared:
                yield Window("error", max(first, cleared), last, Fit.CLOSE, stop.pod, False)


def blames(record: Record, matches: list[Match]) -> bool:
    """A good service fails its readiness route on purpose, but never with a proxy's 502 or 504."""
    return not record.on_readiness_route or any(match.drop.status in (502, 504) for match in matches)


def describe(record: Record, matches: list[Match]) -> Description:
    pod, own = likeliest_pod(matches)
    container = serving_container(pod)
    times = [moment(match.drop, "error") - (pod.deleted or 0) for match in own]
    return Description(
        f"{named(pod, container)} failed requests with {wrong_answers(matches)} from {seconds(min(times))} "
        f"to {seconds(max(times))} after deletion: {requests(matches)} across all pods.",
        f"Keep serving as usual until the last request is done, which is more than {seconds(max(times))} "
        "after deletion. Fail only the readiness route, and close databases, clients and sidecars last.",
        container,
    )


CAUSE = CauseRule(
    summary="The pod answered with errors, or not in time, while it was stopping.",
    explanation=(
        "A stopping pod still gets requests: new ones until routing catches up, and more on kept-alive "
        "connections. They fail if the server closes its database first, or answers 503 to everything "
        "once it is signalled."
    ),
    windows=windows,
    check=CheckName.FINISHES_REQUESTS,
    describe=describe,
    blames=blames,
)
