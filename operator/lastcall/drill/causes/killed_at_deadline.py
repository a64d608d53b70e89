import math
from collections.abc import Iterator
from dataclasses import replace

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Fit,
    Match,
    Window,
    named,
    requests,
    seconds,
    serving_container,
    with_remedy,
)
from lastcall.drill.causes.job_faults import describe_faults, faults_of
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.stops import stops
from lastcall.jobs.account import Fault
from lastcall.model.checks import CheckName
from lastcall.model.drill import Advice, ContainerTimeline, PodTimeline
from lastcall.model.kubelet import DEFAULT_GRACE, ROUNDING

HOOK_TOO_LONG = (
    "The preStop hook uses up the whole grace period. Shorten the hook, or raise "
    "terminationGracePeriodSeconds."
)


def windows(record: Record) -> Iterator[Window]:
    for stop in stops(record):
        if stop.pod.killed and not stop.pod.killed_beside:
            start, end = stop.pod.deadline - ROUNDING - record.slack, stop.ended + record.slack
            yield Window("cut", start, end, Fit.PROVEN, stop.pod, True)


def seen_in(record: Record) -> list[PodTimeline]:
    return [stop.pod for stop in stops(record) if stop.pod.killed]


def grace_for_hook(pod: PodTimeline, container: ContainerTimeline | None) -> Advice | None:
    hook = (container or pod).hook_seconds
    return Advice(grace_seconds=math.ceil(hook) + DEFAULT_GRACE) if hook else None


def describe(record: Record, matches: list[Match]) -> Description:
    pod = seen_in(record)[0]
    killed = [each for each in pod.containers if each.killed and (each.serves or not each.sidecar)]
    container = min(killed, key=lambda each: each is not serving_container(pod), default=None)
    grace, deleted = pod.grace_seconds or 0, pod.deleted or 0
    hit = f": {requests(matches)} cut" if matches else ""
    evidence = f"{named(pod, container)} was killed when its grace period of {grace:g} s ran out{hit}."
    longer = Advice(grace_seconds=max(DEFAULT_GRACE, math.ceil(2 * grace)))
    advice = None
    if ((container.hook_seconds if container and pod.killed_beside else pod.signal_delay) or 0) >= grace:
        return Description(evidence, HOOK_TOO_LONG, container, grace_for_hook(pod, container))
    if jobs := _cut_jobs(record):
        found = describe_faults(record, jobs)
        return replace(found, evidence=f"{found.evidence} {requests(matches)} cut too.") if matches else found
    if pod.killed_beside:
        fix = f"The server ended, but the container {pod.killed_beside} did not. Make it handle the signal."
    elif (closed := pod.listener_closed) is not None and closed - deleted < grace - ROUNDING:
        fix = f"It closed its listener after {seconds(closed - deleted)} but "
        if _kept_serving(pod, closed, matches):
            fix += "went on serving kept-alive connections. End them: answer with `Connection: close`."
        else:
            fix += f"did not end. Limit its drain, or raise terminationGracePeriodSeconds above {grace:g}."
            advice = longer
    else:
        fix = (
            "Make sure that the process gets the stop signal and handles it: start it with `exec`, not under "
            f"a shell, npm or yarn. If it does, it needs a terminationGracePeriodSeconds above {grace:g}."
        )
    return Description(evidence, fix if advice else with_remedy(fix, container), container, advice)


def _cut_jobs(record: Record) -> list[Fault]:
    return [each for each in faults_of(record) if each.container.killed]


def _harmed_jobs(record: Record) -> bool:
    allowed = record.jobs and record.jobs.allow_repeats
    return any(each.fate == "lost" or not allowed for each in _cut_jobs(record))


def _kept_serving(pod: PodTimeline, closed: float, matches: list[Match]) -> bool:
    """Whether it still took new requests well after its listener had closed."""
    sent = [match.drop.sent for match in matches if match.drop.pod == pod.name and match.drop.lane != "slow"]
    # A server that had ended the probe's connections was not kept alive by them.
    if pod.drain and pod.drain.last_reply and pod.drain.ended > pod.deadline - ROUNDING:
        sent.append(pod.drain.last_reply - pod.drain.longest_finished)
    return max(sent, default=closed) > closed + ROUNDING


CAUSE = CauseRule(
    summary="The pod was still running when its grace period ended, and got SIGKILL.",
    explanation=(
        "The grace period covers the preStop hook and the drain together. Either the server never got the "
        "signal (a shell as PID 1 does not pass it on, and PID 1 ignores a signal that it has no handler "
        "for), or it needs longer than the grace period allows. This fails a drill even if no request was "
        "hit: whatever is open at that moment is lost, and no cleanup runs."
    ),
    also_violates=lambda record: CheckName.FINISHES_JOBS if _harmed_jobs(record) else None,
    windows=windows,
    check=CheckName.ENDS_IN_TIME,
    describe=describe,
    seen_in=seen_in,
    when_seen="fails",
)
