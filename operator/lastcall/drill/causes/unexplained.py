from collections import Counter
from collections.abc import Callable

from lastcall.drill.cause import (
    CauseRule,
    Description,
    Match,
    requests,
    wrong_answers,
)
from lastcall.drill.recording.record import Record
from lastcall.model.checks import CheckName
from lastcall.model.traffic import Drop

DEAD_SECONDS = 2
DEAD_SHARE = 0.8


def dead_routes(record: Record) -> set[str]:
    """The proxied routes that still refused connections at the end. Slow routing would have recovered."""
    if record.outages and record.outages[-1][1] >= record.duration - DEAD_SECONDS:
        return set()
    refused: Counter[str] = Counter()
    for drop in record.drops:
        if drop.outcome in ("refused", "reset") and drop.sent > record.duration - DEAD_SECONDS:
            refused[drop.route] += drop.count
    sent = DEAD_SECONDS * record.clients.route_rate
    return {route for route in record.proxied if refused[route] >= DEAD_SHARE * sent > 0}


def claims(record: Record) -> Callable[[Drop], bool]:
    dead = dead_routes(record)
    return lambda drop: drop.route in dead and not (drop.status or drop.pod)


def describe(record: Record, matches: list[Match]) -> Description:
    what = f"{requests(matches)} ended in {wrong_answers(matches)}"
    if record.starved:
        return Description(
            f"{what}, maybe because lastcall was held up.", "Give it more CPU, or lower the rate."
        )
    if dead := dead_routes(record):
        return Description(
            f"{what}. The route {min(dead)} stopped taking connections and did not come back.",
            "Use an address that outlives the pods. `kubectl port-forward` does not: it leads to one pod, "
            "and ends with it. Without --url, lastcall sends the load from inside the cluster.",
        )
    if record.outside_changes:
        events = "; ".join(f"{change.what} at {change.time:.1f} s" for change in record.outside_changes[:3])
        return Description(
            f"{what}, while pods changed for other reasons: {events}.",
            "Drill again when the pods are steady.",
        )
    return Description(
        f"{what}. They cannot be told apart from errors that the service gives at any time.",
        "Look for them in the service's logs. If they come only with deploys, more rounds will show it.",
    )


CAUSE = CauseRule(
    summary="Drops that cannot be tied to the rollout.",
    explanation=(
        "They came when no pod was starting or stopping, or near a crash or other change that was not "
        "caused by the drill, or too seldom to stand out from the service's background errors. By "
        "themselves they make a drill inconclusive: it neither passes nor blames the shutdown."
    ),
    check=CheckName.ACCEPTS_CONNECTIONS,
    describe=describe,
    claims=claims,
    blames=lambda _record, _matches: False,
)
