"""A drill."""

from lastcall.model.drill import Cause, DrillResult
from lastcall.model.plural import count
from lastcall.report.view import Issue, View
from lastcall.report.views import traffic
from lastcall.report.views.pods import pod_tracks
from lastcall.report.words import seconds


def view(result: DrillResult) -> View:
    timeline = traffic.timeline(result)
    blamed = frozenset(pod for cause in result.causes for pod in cause.pods)
    timeline.tracks = pod_tracks(result.pods, timeline.duration, blamed)
    timeline.marks = [(time, result.disruption) for time in result.disrupted_at]
    title = f"Local drill of {result.target.name}" if result.stage == "local" else f"Drill of {result.target}"
    headline = traffic.headline(result)
    if result.routing_lag_seconds is not None:
        title = "Calibration of the routing lag"
        headline = f"Allow {result.routing_lag_seconds} s for routing to let go of a pod"
    return View(
        kind="drill",
        title=title,
        verdict=result.verdict,
        headline=headline,
        subjects=[str(result.target)],
        reasons=[*result.reasons, *_reach(result)],
        issues=[_issue(cause, result) for cause in result.causes],
        facts=traffic.facts(result),
        notes=[*(f"Not tested: {route}" for route in result.untested_routes), *result.notes],
        timeline=timeline if result.requests else None,
    )


def _issue(cause: Cause, result: DrillResult) -> Issue:
    fails = result.verdict == "fail"
    return Issue(
        cause.cause,
        "error" if fails else "warning",
        str(result.target),
        cause.evidence,
        cause.fix,
        fails,
        detail=f"{cause.dropped:,} dropped, {cause.basis}",
    )


def _reach(result: DrillResult) -> list[str]:
    reach = result.reach
    if reach is None or result.verdict != "pass":
        return []
    return [
        f"Any outage over {seconds(reach.shortest_outage_seconds)} would have shown. "
        f"{reach.pods_busy_at_stop} of {count(reach.pods_stopped, 'pod')} had requests open when stopped."
    ]
