"""The checks that new connections always reach a pod that serves, be it an old one or a new one."""

import math

from lastcall.drill.cause import seconds
from lastcall.drill.causes.closed_while_routed import stopped_after
from lastcall.drill.causes.no_endpoints import LOCAL_FIX, real_outages
from lastcall.drill.checks.reasons import Doubt, Outcome, Proof
from lastcall.drill.recording.record import LEAST_WATCH_DELAY, Record
from lastcall.drill.recording.stops import EXIT_REPORT_DELAY, least_life, stops
from lastcall.model.drill import PodTimeline

# A listener is probed only once its pod's address has reached us, and then the runner.
PROBE_START_SECONDS = 0.9


def accepts_connections(record: Record) -> Outcome | None:
    if not record.loaded:
        return Doubt.NO_LOAD() if record.least_delay else None
    for start, end in real_outages(record):
        return Doubt.OUTAGE_NOT_HIT(seconds=seconds(end - start))
    if record.nodes_left_empty and not record.outages:
        return Doubt.NODE_LEFT_EMPTY(node=min(record.nodes_left_empty), fix=LOCAL_FIX)
    for pod in (stop.pod for stop in stops(record) if not stop.pod.foreign):
        if (after := stopped_after(pod)) is not None and not _outlasted_routing(pod, after, record):
            lag = seconds(record.least_delay)
            return Doubt.CLOSE_NOT_TIMED(pod=pod.name, seconds=seconds(after), lag=lag)
    return Proof.NONE_REFUSED()


def _outlasted_routing(pod: PodTimeline, after: float, record: Record) -> bool:
    """We hear of a deletion late, and of an exit later still, so a sleep of just the lag looks shorter."""
    if (pod.signal_delay or 0) >= record.least_delay:
        return True
    if not pod.listener_closed:
        after = min(after - EXIT_REPORT_DELAY, least_life(pod))
    return after + LEAST_WATCH_DELAY >= record.least_delay


def new_pods_serve(record: Record) -> Outcome:
    for pod in record.pods:
        if pod.new and pod.ready is None:
            return Doubt.NEVER_READY(pod=pod.name)
        if pod.ready is not None and pod.listener_opened is not None:
            late = pod.listener_opened - pod.ready
            if late > PROBE_START_SECONDS + record.slack:
                return Doubt.LATE_LISTENER(pod=pod.name, seconds=seconds(late))
    for pod in unproven_new_pods(record):
        return Doubt.NEVER_SERVED(pod=pod.name)
    return Proof.EACH_SERVED() if record.clients.pods_reached else Proof.EACH_READY()


def unproven_new_pods(record: Record) -> list[PodTimeline]:
    """The new pods that have yet to serve a direct request."""
    return [
        pod
        for pod in record.pods
        if record.clients.pods_reached
        and pod.ready is not None
        and pod.deleted is None
        and not any(sample.served for sample in record.samples_of(pod, pod.ready - record.slack, math.inf))
    ]
