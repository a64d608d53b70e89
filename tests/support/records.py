"""Made-up timelines, drops and records, for tests of the analysis."""

from lastcall.drill.recording.record import Record
from lastcall.drill.verdict import judge
from lastcall.model.drill import PodTimeline
from lastcall.model.traffic import Drop


def old(name="old", deleted=10.0, closed_after=3.0, **more):
    closed = deleted + closed_after
    fields = {
        "endpoint_withdrawn": deleted + 0.05,
        "listener_closed": closed,
        "exited": closed + 0.3,
        "gone": closed + 0.6,
        "grace_seconds": 30,
        "hook_seconds": round(closed_after),
    }
    return PodTimeline(name=name, deleted=deleted, **fields | more)


def new(name="new", ready=9.9, **more):
    return PodTimeline(name=name, new=True, created=8, ready=ready, **{"listener_opened": 9} | more)


def drop(sent, outcome="refused", took=0.001, route="service", lane="fresh", **more):
    connected = sent if lane == "fresh" else 0
    times = {"connected": connected, "planned": sent, "sent": sent, "ended": sent + took}
    return Drop(route=route, lane=lane, outcome=outcome, **times, **more)


def drops(start, end, count, *args, **more):
    return [drop(start + (end - start) * step / (count - 1), *args, **more) for step in range(count)]


def record(pods, dropped=(), duration=30, **more):
    return Record(pods, list(dropped), duration, disrupted_at=[8], **{"least_delay": 0.9} | more)


def outcome(record, budget=0):
    judgement = judge(record, budget)
    return judgement.verdict, {cause.cause: cause.dropped for cause in judgement.causes}


def states(record, budget=0):
    """The reason of each check."""
    checks = judge(record, budget).checks
    return {f"{each.check} {each.route or ''}".strip(): each.reason for each in checks}
