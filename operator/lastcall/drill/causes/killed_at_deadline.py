from collections.abc import Iterator

from lastcall.drill.cause import Account, CauseRule, Fit, Match, Window, requests, seconds
from lastcall.drill.record import Record
from lastcall.drill.stops import stops

# The kubelet counts the hook's time in whole seconds.
ROUNDING = 1
HOOK_TOO_LONG = "The preStop hook takes all of it. Shorten the hook, or raise terminationGracePeriodSeconds."


def windows(record: Record) -> Iterator[Window]:
    for stop in stops(record):
        if stop.pod.killed and not stop.pod.killed_beside:
            deadline = stop.deleted + (stop.pod.grace_seconds or 0)
            start, end = deadline - ROUNDING - record.slack, stop.ended + record.slack
            yield Window("cut", start, end, Fit.PROVEN, stop.pod, True)


def describe(record: Record, matches: list[Match]) -> Account:
    stop = next(stop for stop in stops(record) if stop.pod.killed)
    pod, grace = stop.pod, stop.pod.grace_seconds or 0
    hit = f"{requests(matches)} cut" if matches else "no request happened to be open"
    evidence = f"{pod.name} was killed when its grace period of {grace:g} s ran out: {hit}."
    if pod.killed_beside:
        fix = f"The server ended, but the container {pod.killed_beside} did not. Make it handle the signal."
    elif pod.signal_delay and pod.signal_delay >= grace:
        fix = HOOK_TOO_LONG
    elif (closed := pod.listener_closed) is not None and closed - stop.deleted < grace - ROUNDING:
        fix = f"It closed its listener after {seconds(closed - stop.deleted)} but "
        if any(match.drop.pod == pod.name and match.drop.sent > closed + ROUNDING for match in matches):
            fix += "served on over kept-alive connections. End them: answer with `Connection: close`."
        else:
            fix += f"did not end. Limit its drain, or raise terminationGracePeriodSeconds above {grace:g}."
    else:
        fix = (
            "Make sure that the server gets the stop signal and handles it: start it with `exec`, not under "
            f"a shell, npm or yarn. If it does, it needs a terminationGracePeriodSeconds above {grace:g}."
        )
    return Account(evidence, fix)


CAUSE = CauseRule(
    summary="The pod was still running when its grace period ended, and got SIGKILL.",
    explanation=(
        "The grace period covers the preStop hook and the drain together. Either the server never got the "
        "signal (a shell as PID 1 does not pass it on, and PID 1 ignores a signal that it has no handler "
        "for), or it needs longer than the grace period allows. This fails a drill even if no request was "
        "hit: whatever is open at that moment is lost, and no cleanup runs."
    ),
    windows=windows,
    describe=describe,
    guilty=lambda pod: pod.killed,
)
