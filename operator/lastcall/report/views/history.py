"""A workload's last drill and last rollouts, in words."""

from lastcall.model.audit import DrillEvidence
from lastcall.model.plural import count
from lastcall.model.stops import SeenRollout

DRILL_VERDICTS = {"pass": "Drill passed", "fail": "Drill failed", "inconclusive": "Inconclusive"}


def drill_status(drill: DrillEvidence) -> tuple[str, str]:
    """The style and the words for its verdict."""
    if drill.earlier_release:
        return "warning", "Failed before this release"
    return drill.verdict, DRILL_VERDICTS[drill.verdict]


def drill_drops(drill: DrillEvidence) -> str:
    return f"{drill.dropped:,} of {drill.requests:,} dropped" if drill.requests else "no load was sent"


def describe_drill(drill: DrillEvidence) -> str:
    sentences = [
        f"{drill_status(drill)[1]}: {drill_drops(drill)}.",
        f"The main cause was {drill.cause}." if drill.cause else "",
        "" if drill.covered_every_route else "It did not cover every route.",
    ]
    return " ".join(filter(None, sentences))


def describe_rollout(rollout: SeenRollout) -> str:
    """The operator sends no load during a rollout, so this never speaks of requests."""
    parts = [f"{count(rollout.stopped, 'pod')} stopped"]
    parts += (
        f"{fault.pods:,} {fault.cause}" + (f" in container {fault.container}" if fault.container else "")
        for fault in rollout.faults
    )
    if rollout.unjudged:
        parts.append(f"{rollout.unjudged:,} not judged")
    if not rollout.faults and rollout.unjudged < rollout.stopped:
        parts.append("no fault seen")
    return ", ".join(parts)
