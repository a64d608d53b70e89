"""What the pod prober finds, and how each finding enters the record. Part of the reducer."""

from dataclasses import dataclass

from lastcall.drill.recording.events import PodEvent
from lastcall.drill.recording.pod_state import PodState
from lastcall.drill.recording.record import Record, Sample
from lastcall.model.traffic import Drain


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
class DrainProbed(ProbeEvent):
    """The connections that were kept busy on a stopping pod have all ended."""

    drain: Drain


@dataclass(frozen=True)
class PodSampled(ProbeEvent):
    """One request was sent straight to the pod at this time."""

    served: bool
    took: float = 0
    status: int | None = None
    timed_out: bool = False


def apply_probe(event: ProbeEvent, pod: PodState, record: Record) -> None:
    match event:
        case ListenerOpened():
            pod.listener_opened = event.time
        case ListenerClosed() if not pod.new or pod.listener_opened is not None:
            pod.listener_closed = event.time
        case DrainProbed(drain=drain):
            pod.drain = drain
            pod.busy_at_stop = drain.outcome in ("drained", "cut", "left-open") or drain.longest_finished > 0
        case PodSampled():
            record.samples.append(
                Sample(pod.name, event.time, event.served, event.took, event.status, event.timed_out)
            )
