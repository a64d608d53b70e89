"""Put a drill's plan, counts and judgement together."""

from datetime import datetime

from lastcall.drill.cost import seconds_lost
from lastcall.drill.lags import measured_lags
from lastcall.drill.recording.record import Record
from lastcall.drill.stage import Plan
from lastcall.drill.verdict import judge
from lastcall.load.tally import Traffic
from lastcall.model.drill import DrillResult, Reach
from lastcall.model.options import DrillOptions

MOST_CHANGE_NOTES = 5


def build_result(
    plan: Plan, options: DrillOptions, record: Record, traffic: Traffic, started_at: datetime
) -> DrillResult:
    judgement = judge(record, options.max_dropped)
    stopped = [pod for pod in record.pods if pod.deleted is not None]
    changes = [
        f"Not caused by the drill: {each.what}." for each in record.outside_changes[:MOST_CHANGE_NOTES]
    ]
    reach = None
    if record.disrupted_at and record.loaded:
        reach = Reach(
            shortest_outage_seconds=round(traffic.longest_gap(record.disrupted_at[0], record.duration), 3),
            pods_stopped=len(stopped),
            pods_busy_at_stop=sum(bool(pod.busy_at_stop) for pod in stopped),
            probe_requests=sum(pod.drain.requests for pod in stopped if pod.drain),
        )
    return DrillResult(
        verdict=judgement.verdict,
        reasons=judgement.reasons,
        checks=judgement.checks,
        causes=judgement.causes,
        started_at=started_at,
        duration=round(record.duration, 3),
        rate=options.rate if record.loaded else 0,
        seconds_lost=seconds_lost(record),
        max_dropped=options.max_dropped,
        target=plan.target,
        stage=plan.stage,
        disruption=plan.disruption,
        disrupted_at=[round(time, 3) for time in record.disrupted_at],
        pods=record.pods,
        reach=reach,
        jobs=record.jobs.counts if record.jobs and record.jobs.counts.started else None,
        measured_lags=measured_lags(record) if plan.stage == "cluster" else {},
        untested_routes=list(plan.untested_routes),
        notes=list(dict.fromkeys([*plan.notes, *record.notes, *changes])),
        **traffic.fields(),
    )
