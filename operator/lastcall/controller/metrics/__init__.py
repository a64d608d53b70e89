"""Prometheus metrics. No label takes its value from a user's object, so the number of series is bounded."""

from typing import get_args

from prometheus_client import Counter, Gauge, disable_created_metrics

from lastcall.model.base import Verdict

disable_created_metrics()  # type: ignore[no-untyped-call]

LEADER = Gauge("lastcall_leader", "1 on the replica that holds the Lease.")
WORKLOADS = Gauge("lastcall_workloads", "Workloads audited.")
FINDINGS = Gauge("lastcall_findings", "Present findings.", ["rule", "severity"])
MALFORMED = Gauge("lastcall_malformed_objects", "Objects that could not be read.")
WATCH_UP = Gauge(
    "lastcall_watch_up", "0 while the operator may not read a kind, or its watch is dead.", ["kind"]
)
FAILURES = Counter("lastcall_failures", "Steps that failed and will be tried again.", ["step"])
FROZEN = Gauge("lastcall_drills_frozen", "1 while all drills are frozen.")
DRILLS_WAITING = Gauge("lastcall_drills_waiting", "Drills that wait for their turn.")
DRILLS_RUNNING = Gauge("lastcall_drills_running", "Drills that are running.")
DRILLS_FINISHED = Counter("lastcall_drills_finished", "Drills that ended.", ["target", "verdict"])
REHEARSED = Gauge(
    "lastcall_rehearsed_workloads", "Opted-in workloads, by whether load is ready for a deploy.", ["state"]
)
POD_STOPS = Counter("lastcall_pod_stops", "Pods that were seen to stop.", ["outcome"])
ADMISSION_REVIEWS = Counter("lastcall_admission_reviews", "Objects that the webhook audited.", ["outcome"])

# `increase` misses the first step of a series that did not begin at 0.
for outcome in ("clean", "faulty", "unjudged"):
    POD_STOPS.labels(outcome)
for outcome in ("clean", "warned"):
    ADMISSION_REVIEWS.labels(outcome)
for target in ("workload", "demo"):
    for verdict in get_args(Verdict):
        DRILLS_FINISHED.labels(target, verdict)
