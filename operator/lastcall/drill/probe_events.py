"""What the pod prober finds, and how each finding enters the record. Part of the reducer."""

from dataclasses import dataclass

from lastcall.drill.events import PodEvent
from lastcall.drill.pod_state import PodState
from lastcall.drill.record import Record, Sample, Span
from lastcall.drill.stops import was_busy_at_stop
from lastcall.drill.symptoms import symptoms
from lastcall.model.drill import PodTimeline

CROSSED = (
    "A pod closed an idle connection just as a request that was meant to keep it busy came in. That is not "
    "counted, but busy clients can lose a request so. `Connection: close` before the stop prevents it."
)


@dataclass(frozen=True)
class ProbeEvent(PodEvent):
    pass


@dataclass(frozen=True)
class ListenerOpened(ProbeEvent):
    pass


@dataclass(frozen=True)
class ListenerClosed(ProbeEvent):
    pass


@dataclass(frozen=True)
class PodHeld(ProbeEvent):
    """The connections that were kept busy on a stopping pod have all ended."""

    busy: tuple[Span, ...]
    crossed: int = 0


@dataclass(frozen=True)
class PodSampled(ProbeEvent):
    """One request was sent straight to the pod, and answered."""

    served: bool


def apply_probe(event: ProbeEvent, pod: PodState, record: Record) -> None:
    match event:
        case ListenerOpened():
            pod.listener_opened = event.time
        case ListenerClosed() if not pod.new or pod.listener_opened is not None:
            pod.listener_closed = event.time
        case PodHeld():
            pod.busy = [*(pod.busy or []), *event.busy]
            if event.crossed:
                record.notes.append(CROSSED)
        case PodSampled():
            record.samples.append(Sample(pod.name, event.time, event.served))


def probed_timelines(pods: list[PodState], record: Record) -> list[PodTimeline]:
    """The pods' timelines, with what follows from the probes and the drops together."""
    cut = {drop.pod for drop in record.drops if drop.pod and symptoms(drop, False) == ("cut",)}
    timelines = [pod.timeline() for pod in pods]
    for pod, timeline in zip(pods, timelines, strict=True):
        if pod.busy is not None:
            timeline.busy_at_stop = pod.name in cut or was_busy_at_stop(pod, pod.busy)
    return timelines
