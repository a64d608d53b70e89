"""The list of checks that a verdict is made of. Pure.

Each check is a function of the record that returns a proof, a doubt, or None where it does not apply.
It looks only for evidence: a cause that fails the drill overrides it with a violation.
"""

from collections.abc import Callable, Iterator

from lastcall.drill.attribution.findings import Finding, counted
from lastcall.drill.causes import CAUSES
from lastcall.drill.checks import connections, jobs, pods, requests
from lastcall.drill.checks.reasons import Doubt, Outcome, Proof
from lastcall.drill.recording.record import Record
from lastcall.model.checks import CauseName, Check, CheckName
from lastcall.model.plural import count

CHECKS: dict[CheckName, Callable[[Record], Outcome | None]] = {
    CheckName.ROLLOUT_SEEN: pods.rollout_seen,
    CheckName.ENDS_IN_TIME: pods.ends_in_time,
    CheckName.HOOKS_WORK: pods.hooks_work,
    CheckName.ACCEPTS_CONNECTIONS: connections.accepts_connections,
    CheckName.NEW_PODS_SERVE: connections.new_pods_serve,
    CheckName.FINISHES_REQUESTS: requests.finishes_requests,
    CheckName.FINISHES_JOBS: jobs.finishes_jobs,
}
# If such a fault's drops are within the budget, its check needs no further evidence.
MEASURED_BY_DROPS = (
    CauseName.CLOSED_WHILE_ROUTED,
    CauseName.NO_ENDPOINTS,
    CauseName.ROUTED_BEFORE_READY,
    CauseName.CUT_IN_FLIGHT,
)


def list_checks(record: Record, findings: list[Finding], max_dropped: int) -> list[Check]:
    return [check for name in CHECKS for check in _checks(name, record, findings, max_dropped)]


def _checks(name: CheckName, record: Record, findings: list[Finding], max_dropped: int) -> Iterator[Check]:
    """One check or, where routes differ, one for each route."""
    own = [each for each in findings if each.blamed and name in _violated_by(each, record)]
    failing = [each for each in own if each.cause.fails and _is_trusted(each, record)]
    outcome = _outcome(name, record, own)
    if name != CheckName.ACCEPTS_CONNECTIONS or not record.routes:
        if failing:
            everywhere = next((each for each in failing if not each.only_through), None)
            only = {route: each for each in reversed(failing) for route in sorted(each.only_through)}
            for route, finding in [(None, everywhere)] if everywhere else only.items():
                yield _violation(name, finding, route)
        elif outcome:
            yield (_unblamed(findings, max_dropped, name) or outcome).as_check(name)
        return
    assert outcome
    for route in record.routes:
        if hit := [each for each in failing if route in (each.only_through or record.routes)]:
            yield _violation(name, hit[0], route)
        else:
            yield (_unblamed(findings, max_dropped, name, route) or outcome).as_check(name, route)


def _violated_by(finding: Finding, record: Record) -> tuple[CheckName | None, ...]:
    return CAUSES[finding.name].check, CAUSES[finding.name].also_violates(record)


def _is_trusted(finding: Finding, record: Record) -> bool:
    """A drill that was cut short blames nothing, but for the crashes that keep a rollout from ending."""
    return not record.abort_reasons or finding.name == CauseName.NEW_POD_CRASHED


def _outcome(name: CheckName, record: Record, own: list[Finding]) -> Outcome | None:
    outcome = CHECKS[name](record)
    if outcome is None or name == CheckName.ROLLOUT_SEEN:
        return outcome
    if not isinstance(pods.rollout_seen(record).reason, Proof):
        # A drill that was cut short may not have given a new pod the time to start.
        never_ready = outcome.reason == Doubt.NEVER_READY and not record.abort_reasons
        return outcome if never_ready else Doubt.SPOILED()
    tolerated = [each.cause for each in own if each.name in MEASURED_BY_DROPS and not each.cause.fails]
    if any(cause.dropped for cause in tolerated):
        return Proof.WITHIN_BUDGET()
    return Doubt.TOLERATED_FAULT(evidence=tolerated[0].evidence) if tolerated else outcome


def _violation(name: CheckName, finding: Finding, route: str | None) -> Check:
    summary = CAUSES[finding.name].summary
    return Check(check=name, state="violated", route=route, reason=finding.name, detail=summary)


def _unblamed(
    findings: list[Finding], max_dropped: int, name: CheckName, route: str | None = None
) -> Outcome | None:
    """Drops over the budget that are not the rollout's fault still keep their check from being proven."""
    unblamed = [
        each
        for each in findings
        if each.cause.dropped and not (each.blamed or each.excused) and CAUSES[each.name].check == name
        if not route or route in each.routes or not each.routes
    ]
    if not unblamed or counted(findings) <= max_dropped:
        return None
    if unblamed[0].name == CauseName.ERRORS_WHILE_DRAINING:
        return Doubt.READINESS_ROUTE()
    doubt = Doubt.OWN_LOAD if unblamed[0].name == CauseName.OVERLOADED_BY_DRILL else Doubt.UNEXPLAINED_DROPS
    return doubt(requests=count(sum(each.cause.dropped for each in unblamed), "request"))
