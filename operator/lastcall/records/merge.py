"""Merge a drill's checks into what earlier drills showed of a workload. Pure.

A drill replaces only what it measured, and answers a failure only if it was as hard as the drill that failed.
"""

from dataclasses import dataclass
from datetime import datetime

from lastcall.audit.evidence import Subject, as_evidence, speaks_of
from lastcall.drill.causes import CAUSES
from lastcall.drill.checks.reasons import Proof, slug
from lastcall.model.checks import Check, CheckName
from lastcall.model.custom_resource import LocalWorkload
from lastcall.model.drill import DrillResult
from lastcall.model.drill_resource import DrillRun, RecordedCheck, RecordedDrill
from lastcall.records.status import shortened

# A trickle of load would miss most faults.
LEAST_RATE = 20
WHOLE_ROLLOUT = ("restart", "deploy")
KEEPS_PODS_BUSY = (CheckName.FINISHES_REQUESTS, CheckName.FINISHES_JOBS)
MOST_CHARACTERS = 400


@dataclass(frozen=True)
class Drilled:
    """A drill's name and kind, and the workload as it was when the drill began."""

    name: str
    workload: LocalWorkload
    subject: Subject
    earlier: RecordedDrill | None = None
    """A failure that is not in here was stored while this drill ran, so it cannot have answered it."""
    routes: frozenset[str] | None = None
    """The names of all the routes that led to the workload. None: some could not be listed."""
    of_copy: bool = False
    every_lane: bool = True

    def merged(
        self, stored: RecordedDrill | None, result: DrillResult, now: datetime
    ) -> RecordedDrill | None:
        """The record with this drill in it. None if the drill adds nothing."""
        if result.verdict == "inconclusive":
            return None
        run, before = self._run(result, now), _checks_of(stored)
        new = [self._recorded(each, result, run) for each in result.checks if each.state != "not-measured"]
        failures = _distinct(
            [each for each in new if each.state == "violated"]
            + [each for each in before if each.state == "violated" and not self._answers(each, result)]
        )
        thorough = self._is_thorough(result) and not result.untested_routes
        if stored and result.verdict == "pass" and not thorough:
            evidence = as_evidence(stored, self.subject, now)
            nothing_answered = failures and failures == [each for each in before if each.state == "violated"]
            if nothing_answered or (
                evidence and evidence.covered_every_route and not self._is_thorough(result)
            ):
                return None
        current = before if stored and speaks_of(stored, self.subject) else []
        proofs = {(each.check, each.route): each for each in current + new if each.state == "proven"}
        for failure in failures:
            proofs.pop((failure.check, failure.route), None)
        shown = run if result.verdict == "fail" or not failures else failures[0].run
        return RecordedDrill(
            workload=self.workload,
            **dict(shown) | {"verdict": "fail" if failures else result.verdict},
            covered_every_route=thorough and not failures and result.verdict == "pass",
            checks=[*failures, *proofs.values()],
        )

    def _run(self, result: DrillResult, now: datetime) -> DrillRun:
        cause = result.main_cause
        return DrillRun(
            **self.subject._asdict(),
            drill=self.name,
            finished_at=now,
            requests=result.requests,
            dropped=result.dropped,
            cause=cause.cause if cause else None,
            fix=shortened(cause.fix) if cause else None,
            disruption=result.disruption,
            of_copy=self.of_copy,
            slow_path="slow" in result.by_lane,
        )

    def _recorded(self, check: Check, result: DrillResult, run: DrillRun) -> RecordedCheck:
        cause = next((each for each in result.causes if each.cause == check.reason), None)
        return RecordedCheck(
            check=check.check,
            state=check.state,
            # A copy's Service is gone with the copy.
            route=None if self.of_copy else check.route,
            reason=check.reason,
            detail=shortened(check.detail, MOST_CHARACTERS),
            run=run.model_copy(
                update={"cause": cause and cause.cause, "fix": cause and shortened(cause.fix)}
            ),
        )

    def _is_thorough(self, result: DrillResult) -> bool:
        return self._has_full_load(result) and result.disruption in WHOLE_ROLLOUT and not self.of_copy

    def _has_full_load(self, result: DrillResult) -> bool:
        """Only a workload that takes no requests can pass without any."""
        used_budget = result.max_dropped and result.dropped
        return not result.requests or (result.rate >= LEAST_RATE and self.every_lane and not used_budget)

    def _answers(self, failure: RecordedCheck, result: DrillResult) -> bool:
        run = failure.run
        if failure not in _checks_of(self.earlier):
            return False
        if self._is_gone(failure):
            return True
        as_hard = (
            self._has_full_load(result)
            and result.disruption in (*WHOLE_ROLLOUT, run.disruption)
            and (run.of_copy or not self.of_copy)
            and ("slow" in result.by_lane or not run.slow_path)
        )
        return as_hard and self._has_measured(failure, result)

    def _is_gone(self, failure: RecordedCheck) -> bool:
        """Whether the route on which it showed has been removed."""
        if self.routes is None or failure.run.routes == self.subject.routes:
            return False
        return "/" in (failure.route or "") and failure.route not in self.routes

    def _has_measured(self, failure: RecordedCheck, result: DrillResult) -> bool:
        if failure.route and failure.route not in result.by_route:
            return False
        if not failure.detail and result.untested_routes and speaks_of(failure.run, self.subject):
            return False  # Stored before 0.3, without the route on which it showed.
        # An idle pod always ends in time.
        needed = (failure.check, *(KEEPS_PODS_BUSY if failure.check == CheckName.ENDS_IN_TIME else ()))
        if any(each.state == "not-measured" for each in result.checks if each.check in needed):
            return False
        # A job that was lost shows that the worker does hold work.
        return any(
            each.check == failure.check and each.reason != slug(Proof.NO_JOBS) for each in result.checks
        )


def _checks_of(record: RecordedDrill | None) -> list[RecordedCheck]:
    """A failure that was stored before 0.3 has only its cause, which names the check."""
    if record is None or record.checks or record.verdict == "pass":
        return record.checks if record else []
    check = next(
        (rule.check for name, rule in CAUSES.items() if name == record.cause), CheckName.ROLLOUT_SEEN
    )
    run = DrillRun(**{name: getattr(record, name) for name in DrillRun.model_fields})
    return [RecordedCheck(check=check, state="violated", reason=record.cause or "", detail="", run=run)]


def _distinct(failures: list[RecordedCheck]) -> list[RecordedCheck]:
    """The newest of those that the same drill would answer, so that a record does not grow."""
    found: dict[object, RecordedCheck] = {}
    for each in failures:
        found.setdefault(
            (each.check, each.route, each.run.disruption, each.run.of_copy, each.run.slow_path), each
        )
    return list(found.values())
