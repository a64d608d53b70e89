from collections.abc import Iterator

from lastcall.drill.cause import Account, CauseRule, Fit, Match, Window, likeliest_pod, requests, seconds
from lastcall.drill.record import Record
from lastcall.drill.stops import stops
from lastcall.model.traffic import IDLE_RACE_SECONDS

ENDED_BY_SIGTERM = 143


def windows(record: Record) -> Iterator[Window]:
    for stop in stops(record):
        seen = stop.pod.listener_closed is not None or stop.pod.exited is not None
        for start, end in stop.moments:
            yield Window("cut", start, end, Fit.CLOSE, stop.pod, seen, stop.closed[1])
        yield Window(
            "cut", stop.deleted - record.slack, stop.ended + record.slack, Fit.LOOSE, stop.pod, False
        )


def describe(record: Record, matches: list[Match]) -> Account:
    pod, own = likeliest_pod(matches)
    after = seconds(min(match.drop.ended for match in own) - (pod.deleted or 0))
    longest = max(match.drop.ended - match.drop.sent for match in matches)
    if longest < IDLE_RACE_SECONDS and all(match.drop.idle_race for match in matches):
        return Account(
            f"{pod.name} closed kept-alive connections {after} after deletion, just as {requests(matches)} "
            "came in on them. The server may have seen them as idle; a client cannot tell.",
            "For some seconds before the server stops, answer with `Connection: close`, so that clients "
            "leave by themselves. A preStop sleep alone does not move kept-alive connections.",
        )
    closed = pod.listener_closed
    if closed is not None and any(match.drop.pod and match.drop.sent > closed for match in own):
        return Account(
            f"{pod.name} closed its listener {seconds(closed - (pod.deleted or 0))} after deletion but left "
            f"kept-alive connections open, and cut what came in on them: {requests(matches)} over all pods.",
            "When the server stops listening, it must close its idle connections and answer on the others "
            "with `Connection: close`. If it cannot, turn keep-alive off (gunicorn: `--keep-alive 0`).",
        )
    ending = "" if pod.exit_code is None else f" It exited with code {pod.exit_code}."
    if pod.exit_code == ENDED_BY_SIGTERM:
        ending += " So does a server with no SIGTERM handler, and a shell or npm in front of one."
    return Account(
        f"{pod.name} broke off open connections {after} after deletion: {requests(matches)} cut over all "
        f"pods, open for up to {longest:.2f} s.{ending}",
        "On the stop signal, stop accepting, finish the open requests (they need more than "
        f"{longest:.2f} s), and only then exit. A preStop sleep does not move kept-alive connections.",
    )


CAUSE = CauseRule(
    summary="The pod broke off requests that it had begun.",
    explanation=(
        "A kept-alive connection stays with its pod after the endpoint is withdrawn, so requests keep coming "
        "until the server ends the connection. A server that exits on the signal, or closes its connections "
        "without waiting, cuts those that are open. No preStop sleep helps: the server must answer with "
        "`Connection: close` (or GOAWAY, or a close frame) and finish its open requests."
    ),
    windows=windows,
    describe=describe,
)
