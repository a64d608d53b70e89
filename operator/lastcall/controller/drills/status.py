"""Write a ResilienceDrill's status. Every step is a compare-and-swap, so no two replicas run one drill."""

from collections.abc import Callable, Collection
from typing import Any, get_args

from lastcall.controller.metrics import DRILLS_FINISHED
from lastcall.controller.own_objects import OwnObjects
from lastcall.kube.cache import key_of
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import DRILLS
from lastcall.model.base import KubeObject, Verdict
from lastcall.model.drill import DrillResult
from lastcall.model.drill_resource import DrillPhase, DrillStatus
from lastcall.model.errors import EnvironmentFailedError
from lastcall.records.status import announce, as_json, condition, now, shortened, stamp

RUNNING = frozenset(get_args(DrillPhase)) - {"Pending", "Finished"}
MOST_DROPS = 20
MOST_PODS = 100
MOST_SWAPS = 5
REASONS: dict[Verdict, str] = {"pass": "Passed", "fail": "Failed", "inconclusive": "Inconclusive"}
PASSED: dict[Verdict, bool | None] = {"pass": True, "fail": False, "inconclusive": None}


class DrillChangedError(EnvironmentFailedError):
    """The drill was deleted, or is no longer in the phase that we took it to be in."""


def phase_of(drill: KubeObject) -> str:
    return str(drill.get("status", {}).get("phase", "Pending"))


def trimmed(result: DrillResult) -> DrillResult:
    """The result with every count and cause, but few enough samples and pods to fit in etcd."""
    causes = [cause.model_copy(update={"pods": cause.pods[:MOST_PODS]}) for cause in result.causes]
    blamed = {name for cause in causes for name in cause.pods}
    kept = {pod.name for pod in sorted(result.pods, key=lambda pod: pod.name not in blamed)[:MOST_PODS]}
    step = len(result.drops) // MOST_DROPS + 1
    fewer: dict[str, Any] = {"causes": causes, "drops": result.drops[::step]}
    if result.jobs:
        # Ids come from logs, which those who read a status may have no right to.
        fewer["jobs"] = result.jobs.model_copy(update={"faults": []})
    if len(kept) < len(result.pods):
        note = f"The timelines of {len(result.pods) - len(kept)} more pods are left out."
        fewer |= {"pods": [pod for pod in result.pods if pod.name in kept], "notes": [*result.notes, note]}
    return result.model_copy(update=fewer)


class StatusWriter:
    def __init__(
        self,
        kube: Kube,
        drills: OwnObjects,
        drill: KubeObject,
        on_finish: Callable[[Verdict, DrillResult | None], None] | None = None,
    ) -> None:
        self._kube, self._drills, self._drill, self._on_finish = kube, drills, drill, on_finish

    async def wait(self, reason: str, message: str) -> None:
        await self._swap({"Pending"}, reason, DrillStatus(message=message))

    async def claim(self) -> None:
        await self._swap({"Pending"}, "Checking", DrillStatus(phase="Checking", started_at=now()))
        await announce(self._kube, self._drill, "Started", "The drill has started")

    async def enter(self, phase: DrillPhase) -> None:
        await self._swap(RUNNING, phase, DrillStatus(phase=phase))

    async def give_up(self, expected: Collection[str], reason: str, message: str) -> None:
        await self._finish(expected, reason, DrillStatus(verdict="inconclusive", message=message))

    async def conclude(self, result: DrillResult) -> None:
        status = DrillStatus(
            verdict=result.verdict,
            message=" ".join(result.reasons),
            requests=result.requests,
            dropped=result.dropped,
            cause=cause.cause if (cause := result.main_cause) else None,
            result=trimmed(result),
        )
        await self._finish(RUNNING, REASONS[result.verdict], status)

    async def _finish(self, expected: Collection[str], reason: str, status: DrillStatus) -> None:
        status.phase, status.finished_at = "Finished", now()
        await self._swap(expected, reason, status)
        DRILLS_FINISHED.labels("demo" if "demo" in self._drill["spec"] else "workload", status.verdict).inc()
        if self._on_finish and status.verdict:
            self._on_finish(status.verdict, status.result)
        await announce(
            self._kube, self._drill, reason, status.message or "", warning=status.verdict != "pass"
        )

    async def _swap(self, expected: Collection[str], reason: str, status: DrillStatus) -> None:
        status.message = status.message and shortened(status.message)
        for attempt in range(1, MOST_SWAPS + 1):
            live = await self._live(expected)
            stored = DrillStatus.model_validate(live["status"] | {"result": None})
            status.started_at = status.started_at or stored.started_at
            status.conditions = stored.conditions
            _set_conditions(status, live, reason)
            try:
                await self._drills.replace_status(live, as_json(status), guard="resourceVersion")
                break
            except ApiError as error:
                if error.status not in (404, 409, 422) or attempt == MOST_SWAPS:
                    raise

    async def _live(self, expected: Collection[str]) -> KubeObject:
        key = key_of(self._drill)
        try:
            live = await self._kube.get(DRILLS, key.namespace, key.name)
        except ApiError as error:
            if error.status != 404:
                raise
            raise DrillChangedError("the drill was deleted") from error
        replaced = live["metadata"]["uid"] != self._drill["metadata"]["uid"]
        if replaced or "deletionTimestamp" in live["metadata"]:
            raise DrillChangedError("the drill was deleted")
        if phase_of(live) not in expected:
            self._drills.put(live)
            raise DrillChangedError(f"the drill is already in phase {phase_of(live)}")
        return live


def _set_conditions(status: DrillStatus, drill: KubeObject, reason: str) -> None:
    """Ready once it is over, whatever the verdict: a failed drill must not block a sync."""
    message, over = status.message or "", status.phase == "Finished"
    passed = PASSED[status.verdict or "inconclusive"]
    conditions = [
        condition("Ready", over, reason, message),
        condition("DrillPassed", passed, reason, message),
    ]
    if not over:
        conditions.append(condition("Reconciling", True, reason, message))
    stamp(status, drill, conditions)
