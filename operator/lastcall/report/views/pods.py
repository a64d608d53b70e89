"""Each pod and its containers as bars of states."""

from collections.abc import Iterator, Sequence

from lastcall.model.drill import Cause, ContainerTimeline, PodTimeline
from lastcall.model.traffic import DrainOutcome
from lastcall.report.timeline import Span, Tone, Track

DRAIN_OUTCOMES: dict[DrainOutcome, str] = {
    "drained": "finished its open requests",
    "sent-away": "told its clients to reconnect",
    "no-keep-alive": "had no kept-alive connections",
    "too-quick": "replied too quickly to test its drain",
    "cut": "cut open requests",
    "left-open": "left idle connections open and unread",
    "no-length": "ended a reply of unknown length",
    "unseen": "had no request open",
}

type State = tuple[str, Tone, float | None]
"""A name, its colour, and when it began, if it did."""


def pod_tracks(pods: list[PodTimeline], until: float, causes: Sequence[Cause] = ()) -> list[Track]:
    """Old pods in the order of their deletion, then new ones in that of their creation."""
    blamed: dict[str, set[str | None]] = {}
    for cause in (each for each in causes if each.fails):
        for name in cause.pods:
            blamed.setdefault(name, set()).add(cause.container)
    ordered = sorted(pods, key=lambda pod: (pod.new, _first(pod.created if pod.new else pod.deleted, until)))
    return [_pod_track(pod, until, blamed.get(pod.name, set())) for pod in ordered]


def _first(*times: float | None) -> float:
    return next((time for time in times if time is not None), 0)


def _spans(states: list[State], end: float) -> list[Span]:
    spans: list[Span] = []
    # From the last state back: a watch can report a deletion after the close that it caused.
    for state, tone, start in reversed(states):
        if start is not None and start < end:
            spans.insert(0, Span(state, tone, max(start, 0), end))
            end = start
    return spans


def _ended(pod: PodTimeline) -> float | None:
    """When its last container exited. `exited` is only that of the container that serves."""
    exits = [container.exited for container in pod.containers] or [pod.exited]
    seen = [time for time in exits if time is not None]
    return max(seen) if len(seen) == len(exits) else pod.gone


def _pod_track(pod: PodTimeline, until: float, blamed_containers: set[str | None]) -> Track:
    ended = _ended(pod)
    states: list[State] = [
        ("starting", "waiting", _first(pod.created, pod.started, pod.ready) if pod.new else None),
        ("ready", "good", pod.ready if pod.new else 0),
        ("terminating", "uneasy", pod.deleted),
        ("listener closed", "shut", pod.listener_closed),
    ]
    spans = _spans(states, min(_first(ended, until), until))
    if ended is not None and pod.endpoint_withdrawn is not None:
        spans += _spans([("exited, still routed to", "bad", ended)], min(pod.endpoint_withdrawn, until))
    track = Track(
        pod.name,
        [*spans, *_job_spans(pod, min(_first(ended, until), until))],
        ended=ended,
        note=_note(pod),
        events=_events(pod),
    )
    track.blamed = bool(blamed_containers)
    if pod.deleted is not None or pod.exited is not None:
        track.parts = [_container_track(each, pod, until, blamed_containers) for each in pod.containers]
    if pod.deleted is not None:
        track.stop = (pod.deleted, max([pod.deleted, *(span.end for span in spans)]))
    return track


def _job_spans(pod: PodTimeline, until: float) -> Iterator[Span]:
    for job in pod.jobs:
        running: list[State] = [("job", "busy", job.start)]
        if pod.deleted is not None:
            running.append(("job while terminating", "finishing", max(job.start, pod.deleted)))
        cut: list[State] = [(f"job {job.fate}", "bad", job.start)]
        yield from _spans(running if job.fate == "ran" else cut, min(job.end, until))


def _container_track(
    container: ContainerTimeline, pod: PodTimeline, until: float, blamed: set[str | None]
) -> Track:
    before_signal: State = ("terminating", "uneasy", pod.deleted)
    if container.sidecar:
        before_signal = ("waiting for the other containers", "waiting", pod.deleted)
    elif container.hook_seconds != 0 and container.signalled is not None:
        before_signal = ("preStop hook", "waiting", pod.deleted)
    states: list[State] = [
        ("running", "good", _first(pod.started, pod.ready) if pod.new else 0),
        before_signal,
        ("terminating", "uneasy", container.signalled),
        ("listener closed", "shut", pod.listener_closed if container.serves else None),
    ]
    events = [(container.signalled, "stop signal"), (container.exited, _exit(container))]
    return Track(
        container.name,
        _spans(states, min(_first(container.exited, pod.gone, until), until)),
        group="containers",
        ended=container.exited,
        note=_outcome(container),
        blamed=container.name in blamed,
        events=[(time, f"{container.name}: {what}") for time, what in events if time is not None],
    )


def _note(pod: PodTimeline) -> str:
    return _outcome(pod) or ("new" if pod.new else "")


def _outcome(stopped: PodTimeline | ContainerTimeline) -> str:
    if stopped.killed:
        return "killed"
    if stopped.hook_failure:
        return "hook failed"
    return "" if stopped.exit_code is None else f"exit {stopped.exit_code}"


def _exit(stopped: PodTimeline | ContainerTimeline) -> str:
    code = "" if stopped.exit_code is None else f", code {stopped.exit_code}"
    return ("killed at the deadline" if stopped.killed else "exited") + code


def _events(pod: PodTimeline) -> list[tuple[float, str]]:
    drain = pod.drain
    events = [
        (pod.created if pod.new else None, "created"),
        (pod.started if pod.new else None, "started"),
        (pod.listener_opened, "listener opened"),
        (pod.ready if pod.new else None, "ready"),
        (pod.deleted, "deleted"),
        (pod.endpoint_withdrawn, "endpoint withdrawn"),
        (pod.listener_closed, "listener closed"),
        (None if pod.containers else pod.exited, _exit(pod)),
        (pod.gone, "gone"),
        *([(_first(drain.stopped, drain.ended), DRAIN_OUTCOMES[drain.outcome])] if drain else []),
    ]
    return sorted(((time, what) for time, what in events if time is not None), key=lambda event: event[0])
