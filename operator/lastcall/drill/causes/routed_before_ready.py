import math
from collections.abc import Iterator
from http import HTTPStatus
from itertools import takewhile

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Fit,
    Match,
    Window,
    likeliest_pod,
    requests,
    seconds,
    serving_container,
    wrong_answers,
)
from lastcall.drill.causes.overloaded_by_drill import is_slow
from lastcall.drill.recording.record import Record, Sample
from lastcall.drill.recording.stops import CONTAINER_EXIT_DELAY, PROBE_SLACK
from lastcall.model.checks import CheckName
from lastcall.model.drill import PodTimeline

WARM_UP_SECONDS = 10
# A pod can go on failing for this long after the last sample that found it so.
SAMPLE_GAP = 1
LEAST_FAILURES = 3
ADD_PROBE = "Add a readiness probe on the serving port, which passes only when the server can serve."


def windows(record: Record) -> Iterator[Window]:
    for pod in record.pods:
        if pod.ready is not None:
            yield from _before_listening(pod, pod.ready, record)
            yield _before_serving(pod, pod.ready, record)


def _before_listening(pod: PodTimeline, ready: float, record: Record) -> Iterator[Window]:
    start = ready - record.slack
    opened = pod.listener_opened
    # Probes can begin only when the pod's address is known, which is often when it is ready too.
    if opened is not None and opened > ready + (record.slack if pod.readiness_probed else PROBE_SLACK):
        yield Window("connect", start, opened + PROBE_SLACK + record.clock_error, Fit.CLOSE, pod, True)
    elif opened is None and not pod.readiness_probed:
        yield Window("connect", start, ready + WARM_UP_SECONDS, Fit.CLOSE, pod, False)


def _before_serving(pod: PodTimeline, ready: float, record: Record) -> Window:
    start, end = ready - record.slack, record.duration if pod.deleted is None else pod.deleted
    samples = _samples(pod, record)
    if failures := [
        sample.ended for sample in samples if not sample.served and (sample.status or sample.timed_out)
    ]:
        return Window("error", start, max(failures) + SAMPLE_GAP, Fit.PROVEN, pod, True)
    fit = Fit.UNLIKELY if samples else Fit.LOOSE
    return Window("error", start, min(end, ready + WARM_UP_SECONDS), fit, pod, False)


def _samples(pod: PodTimeline, record: Record) -> list[Sample]:
    if pod.ready is None:
        return []
    samples = record.samples_of(
        pod,
        pod.ready - record.slack,
        min(math.inf if pod.deleted is None else pod.deleted, _until_crash(pod, record)),
    )
    ours = (
        each
        for each in samples
        if each.status != HTTPStatus.TOO_MANY_REQUESTS and not (each.timed_out and is_slow(record))
    )
    return sorted(ours, key=lambda sample: sample.time)


def _until_crash(pod: PodTimeline, record: Record) -> float:
    return (
        pod.crash.time - CONTAINER_EXIT_DELAY - record.slack
        if pod.crash and pod.crash.time > (pod.ready or 0)
        else math.inf
    )


def _first_failures(pod: PodTimeline, record: Record) -> list[Sample]:
    return list(takewhile(lambda sample: not sample.served, _samples(pod, record)))


def seen_in(record: Record) -> list[PodTimeline]:
    """Without a readiness probe, only a race decides whether a pod listens by the time it gets requests."""
    unprobed = [
        pod for pod in record.pods if record.loaded and pod.ready is not None and not pod.readiness_probed
    ]
    return _failing(record) or unprobed


def _failing(record: Record) -> list[PodTimeline]:
    """The new pods that failed direct requests several times, or timed out. Once is enough if all did."""
    asked = [(pod, _first_failures(pod, record)) for pod in record.pods if _samples(pod, record)]
    always = len(asked) > 1 and all(failures for _, failures in asked)
    return [
        pod
        for pod, failures in asked
        if always or len(failures) >= LEAST_FAILURES or any(sample.timed_out for sample in failures)
    ]


def describe(record: Record, matches: list[Match]) -> Description:
    if not (matches or _failing(record)):
        pod = seen_in(record)[0]
        evidence = (
            f"{pod.name} has no readiness probe, so it gets requests whether or not it listens yet. "
            "No request was dropped this time."
        )
        return Description(evidence, ADD_PROBE, serving_container(pod))
    if matches:
        pod, own = likeliest_pod(matches)
        until = max(match.drop.sent for match in own)
        refused = own[0].windows[0].symptom == "connect"
        how = "found nothing listening" if refused else f"ended in {wrong_answers(own)}"
        hit = f": {requests(matches)} across all pods."
    else:
        pod = seen_in(record)[0]
        until, last = 0, _first_failures(pod, record)[-1]
        how = f"ended in {last.status or 'timeout'}" if last.status or last.timed_out else "could not connect"
        hit = (
            ". lastcall sent these straight to the pod, since session affinity or kept-alive connections "
            "kept the load away from it."
        )
    early = seconds(max([until, *(each.ended for each in _first_failures(pod, record))]) - (pod.ready or 0))
    fix = (
        f"Make the readiness probe pass only when the server can serve; it passed {early} too soon."
        if pod.readiness_probed
        else ADD_PROBE
    )
    evidence = f"For {early} after {pod.name} became ready, requests {how}{hit}"
    return Description(evidence, fix, serving_container(pod))


CAUSE = CauseRule(
    summary="A new pod was sent requests before it could serve them.",
    explanation=(
        "A pod gets traffic as soon as it is ready, and the rollout then stops an old one. Without a "
        "readiness probe that is the moment its container starts; with a probe that checks too little it is "
        "some time before the server has what it needs."
    ),
    windows=windows,
    check=CheckName.NEW_PODS_SERVE,
    describe=describe,
    seen_in=seen_in,
)
