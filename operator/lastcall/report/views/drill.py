"""A drill."""

from lastcall.model.checks import Check, CheckName, CheckState
from lastcall.model.drill import Cause, DrillResult
from lastcall.model.plural import count
from lastcall.report.view import Issue, Measurement, Status, View
from lastcall.report.views import traffic
from lastcall.report.views.pods import pod_tracks
from lastcall.report.words import seconds

IDS_SHOWN = 3
STATUSES: dict[CheckState, Status] = {"proven": "pass", "violated": "fail", "not-measured": "unknown"}


def view(result: DrillResult) -> View:
    timeline = traffic.timeline(result)
    timeline.tracks = pod_tracks(result.pods, timeline.duration, list(filter(_is_fault, result.causes)))
    timeline.marks = [(time, result.disruption) for time in result.disrupted_at]
    return View(
        kind="drill",
        title=_title(result),
        verdict=result.verdict,
        headline=_headline(result),
        subjects=[str(result.target)],
        reasons=[*result.reasons, *_reach(result)],
        issues=[_issue(cause, result) for cause in result.causes],
        measurements=[_measurement(check, result) for check in result.checks if result.disrupted_at],
        facts=traffic.facts(result) | _job_facts(result),
        notes=[*(f"Not tested: {route}" for route in result.untested_routes), *result.notes],
        time=result.started_at,
        timeline=timeline if result.requests or _stopped(result) else None,
    )


def _title(result: DrillResult) -> str:
    if result.routing_lag_seconds is not None:
        return "Calibration of the routing lag"
    if result.disruption == "deploy":
        return f"Deploy of {result.target}"
    return f"Local drill of {result.target.name}" if result.stage == "local" else f"Drill of {result.target}"


def _headline(result: DrillResult) -> str:
    if result.routing_lag_seconds is not None:
        return f"Allow {result.routing_lag_seconds} s for routing to stop sending requests to a pod"
    if (jobs := result.jobs) and (
        jobs.lost or jobs.repeated or (result.verdict != "fail" and not result.requests)
    ):
        unknown = f", {jobs.unknown:,} unaccounted for" if jobs.unknown else ""
        requests = f"; {traffic.headline(result)}" if result.requests else ""
        lost = f"{jobs.lost:,} of {count(jobs.started, 'job')} lost"
        return f"{lost}, {jobs.repeated:,} repeated{unknown}{requests}"
    unloaded = ""
    if not result.requests and (stopped := _stopped(result)):
        unseen = any(c.check == CheckName.FINISHES_JOBS and c.state == "not-measured" for c in result.checks)
        rest = ", and jobs were not counted" if unseen else " without load, so drops were not measured"
        unloaded = f"{count(stopped, 'pod')} stopped{rest}"
    if result.verdict == "fail" and not result.dropped and (fault := result.main_cause):
        requests = f"none of {count(result.requests, 'request')} was dropped" if result.requests else unloaded
        return "; ".join(filter(None, [f"{fault.cause} in {count(len(fault.pods), 'pod')}", requests]))
    return unloaded or traffic.headline(result)


def _job_facts(result: DrillResult) -> dict[str, str]:
    if not (jobs := result.jobs):
        return {}
    facts = {"Jobs": f"{jobs.started:,} started, {jobs.done:,} done"}
    for fate in ("lost", "repeated"):
        if ids := list(dict.fromkeys(fault.id for fault in jobs.faults if fault.fate == fate)):
            facts[f"Jobs {fate}"] = ", ".join(ids[:IDS_SHOWN]) + (", …" if ids[IDS_SHOWN:] else "")
    return facts


def _measurement(check: Check, result: DrillResult) -> Measurement:
    """The verdict's reasons and the causes tell a fault, so here it is only named."""
    told = check.detail in result.reasons
    said = {
        "proven": check.detail,
        "violated": f"Violated by {check.reason}.",
        "not-measured": "Not measured." if told else f"Not measured. {check.detail}",
    }
    name = f"{check.check} ({check.route})" if check.route else check.check
    return Measurement(name, STATUSES[check.state], said[check.state], "")


def _stopped(result: DrillResult) -> int:
    return sum(pod.deleted is not None for pod in result.pods)


def _is_fault(cause: Cause) -> bool:
    """A cause that neither fails a drill nor dropped a request is only a remark."""
    return cause.fails or cause.dropped > 0


def _issue(cause: Cause, result: DrillResult) -> Issue:
    fails = result.verdict == "fail" and cause.fails
    details = [
        f"container {cause.container}" if cause.container else "",
        f"{cause.dropped:,} dropped" if cause.dropped else "",
        cause.basis,
    ]
    return Issue(
        cause.cause,
        "error" if fails else "warning" if _is_fault(cause) else "info",
        str(result.target),
        cause.evidence,
        cause.fix,
        fails,
        detail=", ".join(filter(None, details)),
        key=cause.container or "",
    )


def _reach(result: DrillResult) -> list[str]:
    """How much a pass could have seen."""
    reach = result.reach
    if reach is None or result.verdict != "pass" or not result.requests:
        return []
    said = f"Any outage over {seconds(reach.shortest_outage_seconds)} would have been detected."
    if reach.probe_requests:
        said += (
            f" Another {count(reach.probe_requests, 'request')} went straight to the pods as they stopped."
        )
    # The count covers only requests sent straight to a pod, so beside drops it would seem to deny them.
    elif reach.pods_busy_at_stop and not result.dropped:
        busy = f"{reach.pods_busy_at_stop} of {count(reach.pods_stopped, 'pod')}"
        said += f" {busy} had requests open when stopped."
    return [said]
