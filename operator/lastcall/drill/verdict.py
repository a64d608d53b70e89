"""From what a drill saw to its causes and its verdict. Pure."""

from collections import defaultdict
from dataclasses import dataclass

from lastcall.drill.attribution import attribute
from lastcall.drill.cause import Match, seconds, total
from lastcall.drill.causes import CAUSES
from lastcall.drill.echoes import echo_test
from lastcall.drill.record import Record
from lastcall.model.base import Verdict
from lastcall.model.drill import Cause, PodTimeline
from lastcall.model.plural import count


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reasons: list[str]
    causes: list[Cause]


def judge(record: Record, max_dropped: int) -> Judgement:
    if record.starved:
        # A runner that is held up reads late, connects to stale addresses and keeps pods from draining.
        strays = [Match(drop, []) for drop in record.drops]
        reasons = [*record.spoilers, f"{record.starved}, so the service cannot be judged."]
        return Judgement("inconclusive", reasons, [_cause("unexplained", strays, record)] if strays else [])
    causes = find_causes(record)
    dropped = sum(cause.dropped for cause in causes)
    failures = _failures(record, causes, max_dropped)
    if record.spoilers:
        return Judgement("inconclusive", record.spoilers + failures, causes)
    if failures:
        return Judgement("fail", failures, causes)
    if doubts := _doubts(record, causes, max_dropped):
        return Judgement("inconclusive", doubts, causes)
    stopped = count(sum(pod.deleted is not None for pod in record.pods), "pod")
    lost = f"{count(dropped, 'request')} dropped, within the budget of {max_dropped}," if dropped else ""
    return Judgement("pass", [f"{lost or 'No request was dropped'} while {stopped} stopped."], causes)


def needs_more_background(record: Record, max_dropped: int) -> bool:
    """Whether more time at rest could show if the drops are the rollout's doing."""
    sure = sum(total(claim.matches) for claim in attribute(record) if claim.sure)
    guilty = any(rule.guilty(pod) for rule in CAUSES.values() for pod in record.pods)
    return not guilty and sure <= max_dropped < sum(drop.count for drop in record.drops)


def find_causes(record: Record) -> list[Cause]:
    by_cause: dict[str, list[Match]] = defaultdict(list)
    for claim in attribute(record):
        by_cause[claim.cause if claim.accepted else "unexplained"] += claim.matches
    echoes: dict[str, int] = {}
    for name in sorted(CAUSES.keys() - {"unexplained"}):
        is_echo, strays = echo_test(by_cause[name], record), by_cause["unexplained"]
        by_cause["unexplained"] = [match for match in strays if not is_echo(match.drop)]
        echoes[name] = total(strays) - total(by_cause["unexplained"])
    causes = [
        _cause(name, by_cause[name], record, echoes.get(name, 0))
        for name, rule in CAUSES.items()
        if by_cause[name] or any(map(rule.guilty, record.pods))
    ]
    return sorted(causes, key=lambda cause: (-cause.dropped, cause.cause == "unexplained"))


def _cause(name: str, matches: list[Match], record: Record, echoes: int = 0) -> Cause:
    rule = CAUSES[name]
    # Echoes say nothing of how long routing took, so the fix does not rest on them.
    account = rule.describe(record, matches)
    later = f" {echoes:,} more found no pod later, as when a connection reuses the port of one of those."
    blamed = [] if name == "unexplained" else matches
    guilty = [pod.name for pod in record.pods if rule.guilty(pod)]
    suspects = [window.pod.name for match in blamed for window in match.windows if window.pod]
    observed = total(match for match in blamed if match.drop.pod or match.windows[0].observed)
    return Cause(
        cause=name,
        dropped=total(matches) + echoes,
        pods=list(dict.fromkeys(guilty + suspects)),
        evidence=account.evidence + (later if echoes else ""),
        basis="observed" if guilty or 2 * observed > total(matches) else "inferred",
        fix=account.fix,
    )


def _failures(record: Record, causes: list[Cause], max_dropped: int) -> list[str]:
    excused = {"unexplained", "errors-while-draining"} if record.on_readiness_route else {"unexplained"}
    blamed = [cause for cause in causes if cause.cause not in excused]
    failures = []
    if (dropped := sum(cause.dropped for cause in blamed)) > max_dropped:
        failures.append(CAUSES[blamed[0].cause].summary)
        if max_dropped:
            failures.append(f"{count(dropped, 'request')} dropped, over the budget of {max_dropped}.")
    rules = (CAUSES[cause.cause] for cause in causes)
    failures += [rule.summary for rule in rules if any(map(rule.guilty, record.pods))]
    return list(dict.fromkeys(failures))


def _doubts(record: Record, causes: list[Cause], max_dropped: int) -> list[str]:
    doubts = []
    if (dropped := sum(cause.dropped for cause in causes)) > max_dropped:
        if record.on_readiness_route and any(cause.cause == "errors-while-draining" for cause in causes):
            doubts.append(
                "The drilled path is the readiness route, which a good service fails on purpose as it stops. "
                "Drill a path that does real work."
            )
        else:
            doubts.append(
                f"{count(dropped, 'request')} dropped, but the rollout was not shown to be the cause."
            )
    if not any(pod.deleted is not None for pod in record.pods):
        doubts.append("No pod was seen to stop.")
    if unseen := next(filter(_may_have_been_killed, record.pods), None):
        doubts.append(f"{unseen.name} used up its grace period, and Kubernetes did not say how it ended.")
    if not dropped:
        doubts += _near_misses(record)[:1]
    return doubts


def _may_have_been_killed(pod: PodTimeline) -> bool:
    """The kubelet can lose a container's exit code."""
    if pod.exit_code is not None or pod.deleted is None or pod.gone is None or not pod.grace_seconds:
        return False
    return pod.gone - pod.deleted >= pod.grace_seconds


def _near_misses(record: Record) -> list[str]:
    """With many replicas or little load, a pod that is sure to refuse requests can go unhit."""
    outages = [
        f"The Service had no ready endpoint for {seconds(end - start)}, though no request was dropped."
        for start, end in record.outages
        if not any(_served_on(pod.listener_closed or pod.exited, end) for pod in record.pods)
    ]
    early = [
        f"{pod.name} stopped listening {seconds(closed - pod.deleted)} after deletion, "
        "too soon for routing to follow, but no request happened to be hit. Add a preStop sleep."
        for pod in record.pods
        if pod.deleted is not None
        and (closed := pod.listener_closed or pod.exited)
        and closed - pod.deleted < record.least_delay
    ]
    late = [
        f"{pod.name} began to listen {seconds(pod.listener_opened - pod.ready)} after it counted as ready, "
        "but no request happened to be hit. Add a readiness probe on the serving port."
        for pod in record.pods
        if pod.ready is not None
        and pod.listener_opened is not None
        and pod.listener_opened - pod.ready > record.least_delay + record.slack
    ]
    return outages + early + late


def _served_on(stopped: float | None, until: float) -> bool:
    """With no ready endpoint, kube-proxy falls back on those that are terminating but still serve."""
    return stopped is not None and stopped >= until
