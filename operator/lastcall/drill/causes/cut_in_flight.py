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
    with_remedy,
)
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import stops
from lastcall.model.checks import CheckName
from lastcall.model.kubelet import ENDED_BY_SIGTERM


def windows(record: Record) -> Iterator[Window]:
    for stop in stops(record):
        seen = stop.pod.listener_closed is not None or stop.pod.exited is not None
        for start, end in stop.moments:
            yield Window("cut", start, end, Fit.CLOSE, stop.pod, seen, stop.closed[1])
        yield Window(
            "cut", stop.deleted - record.slack, stop.ended + record.slack, Fit.LOOSE, stop.pod, False
        )


def describe(record: Record, matches: list[Match]) -> Description:
    pod, own = likeliest_pod(matches)
    container = serving_container(pod)
    after = seconds(min(match.drop.ended for match in own) - (pod.deleted or 0))
    longest = max(match.drop.ended - match.drop.sent for match in matches)
    if pod.drain and pod.drain.outcome == "left-open":
        evidence = (
            f"{named(pod, container)} stopped reading its kept-alive connections but left them open until "
            f"{after} after deletion, and lost what came in on them: {requests(matches)} across all pods."
        )
        fix = (
            "When the server stops listening, it must close its idle connections and answer on the others "
            "with `Connection: close`. If it cannot, turn keep-alive off."
        )
        return Description(evidence, with_remedy(fix, container), container)
    evidence = (
        f"{named(pod, container)} broke off open connections {after} after deletion: {requests(matches)} "
        f"cut across all pods, open for up to {max(longest, 0.001):.3f} s."
    )
    if pod.exit_code is not None:
        evidence += f" It exited with code {pod.exit_code}."
    if pod.exit_code == ENDED_BY_SIGTERM:
        evidence += " That often means that the server has no SIGTERM handler, or runs under a shell or npm."
    fix = (
        "On the stop signal, stop accepting, finish the open requests, and only then exit. "
        "A preStop sleep does not move kept-alive connections."
    )
    return Description(evidence, with_remedy(fix, container), container)


CAUSE = CauseRule(
    summary="The pod broke off requests that it had begun.",
    explanation=(
        "A kept-alive connection stays with its pod after the endpoint is withdrawn, so requests keep coming "
        "until the server ends the connection. A server that exits on the signal, or closes its connections "
        "without waiting, cuts those that are open. No preStop sleep helps: the server must answer with "
        "`Connection: close` (or GOAWAY, or a close frame) and finish its open requests."
    ),
    windows=windows,
    check=CheckName.FINISHES_REQUESTS,
    describe=describe,
)
