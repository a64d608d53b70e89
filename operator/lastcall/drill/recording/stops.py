"""When a deleted pod stopped serving, as closely as the evidence allows."""

from dataclasses import dataclass
from math import inf

from lastcall.drill.recording.record import Record, Span
from lastcall.model.drill import PodTimeline

# The time between two probes, and as much again for each of them to be answered.
PROBE_SLACK = 0.06
# The kubelet notices an exit by listing its containers once a second.
EXIT_REPORT_DELAY = 1.0
# It reports all containers of a pod together, and their own times are in whole seconds.
CONTAINER_EXIT_DELAY = 2.0


@dataclass(frozen=True)
class Stop:
    pod: PodTimeline
    deleted: float
    withdrawn: float
    signalled: float | None
    """None where the hook's length is unknown."""
    closed: Span
    """The earliest and the latest time at which its listener may have closed."""
    ended: float
    """The latest time at which its process may have ended."""
    moments: list[Span]
    """The short times at which a server most often breaks requests: its signal, closing and exit."""

    def spans(self, time: float, slack: float) -> bool:
        return self.deleted - slack <= time <= self.ended + slack


def stops(record: Record) -> list[Stop]:
    """A new pod that was never ready had no traffic, so how it stops says nothing."""
    served = (pod for pod in record.pods if not pod.new or pod.ready is not None)
    return [_stop(pod, pod.deleted, record) for pod in served if pod.deleted is not None]


def least_life(pod: PodTimeline) -> float:
    """How long it surely ran after its deletion. A busy kubelet reports an exit late, but stamps it.

    Both stamps are rounded down, so their difference can be a second too long.
    """
    return inf if pod.exited_after is None else pod.exited_after - 1


def _stop(pod: PodTimeline, deleted: float, record: Record) -> Stop:
    signalled = None if pod.signal_delay is None else deleted + pod.signal_delay
    ended = next(time for time in (pod.exited, pod.gone, record.duration) if time is not None)
    ended += record.clock_error
    moments = [(max(deleted, ended - EXIT_REPORT_DELAY) - record.slack, ended)]
    if signalled is not None:
        moments.append((signalled - record.slack, signalled + record.slack))
    if pod.listener_closed is None:
        closed = (min(ended, signalled or deleted) - record.slack, ended)
    else:
        # Probes begin when we learn of the deletion, so an early answer is only an upper bound.
        early = pod.listener_closed - deleted < record.slack
        earliest = deleted - record.slack if early else pod.listener_closed - PROBE_SLACK - record.clock_error
        closed = (earliest, pod.listener_closed)
        moments.append((earliest, pod.listener_closed + record.slack))
    if pod.drain and pod.drain.stopped is not None:
        moments.append((pod.drain.stopped - PROBE_SLACK, pod.drain.stopped + PROBE_SLACK))
    withdrawn = deleted if pod.endpoint_withdrawn is None else pod.endpoint_withdrawn
    return Stop(pod, deleted, withdrawn, signalled, closed, ended, moments)
