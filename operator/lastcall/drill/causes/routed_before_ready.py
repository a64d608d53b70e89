from collections.abc import Iterator

from lastcall.drill.cause import Account, CauseRule, Fit, Match, Window, likeliest_pod, requests, seconds
from lastcall.drill.causes.errors_while_draining import wrong_answers
from lastcall.drill.record import Record
from lastcall.drill.stops import PROBE_SLACK
from lastcall.model.drill import PodTimeline

WARM_UP_SECONDS = 10
# A pod can go on failing for this long after the last sample that found it so.
SAMPLE_GAP = 1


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
    samples = record.samples_of(pod, start, end)
    if failures := [sample.time for sample in samples if not sample.served]:
        return Window("error", start, max(failures) + SAMPLE_GAP, Fit.PROVEN, pod, True)
    fit = Fit.UNLIKELY if samples else Fit.LOOSE
    return Window("error", start, min(end, ready + WARM_UP_SECONDS), fit, pod, False)


def describe(record: Record, matches: list[Match]) -> Account:
    pod, own = likeliest_pod(matches)
    early = seconds(max(match.drop.sent for match in own) - (pod.ready or 0))
    how = (
        "found nothing listening"
        if own[0].windows[0].symptom == "connect"
        else f"ended in {wrong_answers(own)}"
    )
    fix = (
        f"Make the readiness probe pass only when the server can serve; it passed {early} too soon."
        if pod.readiness_probed
        else "Add a readiness probe on the serving port, which passes only when the server can serve."
    )
    return Account(
        f"For {early} after {pod.name} counted as ready, requests {how}: {requests(matches)} over all pods.",
        fix,
    )


CAUSE = CauseRule(
    summary="A new pod was sent requests before it could serve them.",
    explanation=(
        "A pod gets traffic as soon as it is ready, and the rollout then stops an old one. Without a "
        "readiness probe that is the moment its container starts; with a probe that checks too little it is "
        "some time before the server has what it needs."
    ),
    windows=windows,
    describe=describe,
)
