"""What drills have shown of a profile's targets: its DrillPassed condition, and its worst drill."""

from datetime import datetime
from typing import NamedTuple

from lastcall.controller.context import Context
from lastcall.controller.drills.of_profiles import (
    LAST_DRILL_FIELDS,
    ProfileDrills,
    Target,
    is_finished,
    workload_of,
)
from lastcall.controller.drills.status import PASSED, REASONS
from lastcall.kube.cache import describe, key_of
from lastcall.model.audit import DrillEvidence
from lastcall.model.base import KubeObject
from lastcall.model.custom_resource import Condition
from lastcall.model.profile import LastDrill, WorstDrill
from lastcall.model.validation import dump
from lastcall.objects.inventory.index import Key
from lastcall.records.status import condition

WORST_FIRST = (False, None, True)
DEMO_ONLY = "DemoOnly"
NO_WORKLOAD_DRILLED = "No workload is drilled: for that, set spec.drill.target to workloads"


class Standing(NamedTuple):
    """What is known of one target's drills."""

    passed: bool | None
    reason: str
    message: str
    drill: WorstDrill | None = None


class Standings:
    def __init__(self, context: Context, profile: KubeObject, drills: ProfileDrills) -> None:
        self._cache, self._profile, self._drills = context.cache, profile, drills
        key = key_of(profile)
        self._latest = drills.latest()
        # Whoever made the drill.
        failed = [each for each in context.drills.within(key.namespace) if _verdict(each) == "fail"]
        self._failures = {workload_of(drill): drill for drill in sorted(failed, key=_finished_at)}
        # The CLI drills workloads that have not opted in to the operator's drills.
        recorded = sorted(
            each for each, result in context.auditor.selected_by(key).items() if result.last_drill
        )
        self._standings = {target: self._standing(target) for target in (*drills.targets, *recorded)}

    def worst_drill(self) -> WorstDrill | None:
        drills = (standing.drill for standing in self._standings.values() if standing.drill)
        return min(
            drills,
            key=lambda drill: (
                WORST_FIRST.index(PASSED[drill.verdict]),
                drill.earlier_release,
                -drill.dropped,
            ),
            default=None,
        )

    def passed(self) -> Condition:
        """False if any target fails, True only if each is known to pass as it now is."""
        targets = self._drills.targets
        if not targets:
            return condition("DrillPassed", None, "NoTargets", "No selected workload has opted in to drills")
        target = min(targets, key=lambda each: WORST_FIRST.index(self._standings[each].passed))
        worst = self._standings[target]
        if target is None:
            return self._demo_passed(worst)
        if worst.passed:
            return condition("DrillPassed", True, "Passed", "Every target passed its last drill")
        return condition("DrillPassed", worst.passed, worst.reason, f"{describe(target)}: {worst.message}")

    def _demo_passed(self, demo: Standing) -> Condition:
        settings = self._drills.settings
        # 0.1.0 stored `target: demo` in profiles that named none. With a selector, workloads were meant.
        if settings and settings.schedule and not settings.fault and "selector" in self._profile["spec"]:
            message = f"The schedule drills only the bundled demo. {NO_WORKLOAD_DRILLED}"
            return condition("DrillPassed", None, DEMO_ONLY, message)
        message = f"The bundled demo: {demo.message.rstrip('.')}. {NO_WORKLOAD_DRILLED}"
        return condition("DrillPassed", demo.passed, demo.reason, message)

    def _standing(self, target: Target) -> Standing:
        drill = self._latest.get(target)
        evidence = self._cache.evidence(target) if target else None
        recorded = self._recorded(target, evidence) if target and evidence else None
        if drill and not is_finished(drill):
            message = f"{drill['metadata']['name']} has not finished"
            return Standing(None, "Drilling", message, recorded and recorded.drill)
        if recorded:
            return recorded
        if drill and (_verdict(drill) == "inconclusive" or target is None):
            status = drill["status"]
            verdict = status["verdict"]
            return Standing(PASSED[verdict], REASONS[verdict], status.get("message", ""), _brief(drill))
        failure = self._failures.get(target) if target and not self._cache.record(target) else None
        return (
            _not_recorded(failure)
            if failure
            else Standing(None, "NotDrilled", "not drilled since it last changed")
        )

    def _recorded(self, target: Key, evidence: DrillEvidence) -> Standing:
        passed, failure = evidence.verdict == "pass", self._failures.get(target)
        if passed and failure and _finished_at(failure) > evidence.finished_at:
            return _not_recorded(failure)
        drill = WorstDrill(
            target=target.name, **dump(evidence, include={*LastDrill.model_fields, "earlier_release"})
        )
        message = f"{evidence.name} dropped {evidence.dropped} of {evidence.requests} requests"
        if evidence.earlier_release:
            return Standing(False, "FailedBefore", f"failed before this release: {message}", drill)
        return Standing(passed, REASONS[evidence.verdict], message, drill)


def _not_recorded(failure: KubeObject) -> Standing:
    message = f"{failure['metadata']['name']} failed, but could not be kept as evidence"
    return Standing(None, "NotRecorded", message, _brief(failure))


def _brief(drill: KubeObject) -> WorstDrill:
    stored = {name: value for name, value in drill["status"].items() if name in LAST_DRILL_FIELDS}
    workload = workload_of(drill)
    return WorstDrill(
        name=drill["metadata"]["name"], target=workload.name if workload else "the demo", **stored
    )


def _verdict(drill: KubeObject) -> object:
    return drill["status"].get("verdict")


def _finished_at(drill: KubeObject) -> datetime:
    return datetime.fromisoformat(drill["status"]["finishedAt"])
