"""Put each drop under the cause that fits it best, unless chance fits it too."""

from collections import defaultdict
from dataclasses import dataclass, field

from lastcall.drill.cause import Fit, Match, Window, total
from lastcall.drill.causes import CAUSES
from lastcall.drill.chance import chance_of_clustering, count_bursts, covered
from lastcall.drill.record import Record
from lastcall.drill.symptoms import Symptom, moment
from lastcall.model.traffic import Drop

ACCEPTED_CHANCE = 0.01
TELLING_CHANCE = 0.2
SURE_CHANCE, SURE_CHANCE_IF_TELLING = 0.001, 0.05
# A failing pod is noticed only after some probes, and routed to for a little longer.
BEFORE_CHURN, AFTER_CHURN = 10, 3

Key = tuple[str, Symptom, Fit]


@dataclass
class Claim:
    """The drops that one cause claims with one symptom and fit."""

    cause: str
    matches: list[Match] = field(default_factory=list)
    chance: float = 1
    """How likely errors that come at any time are to gather in these windows so."""
    telling: bool = False
    """Drops of a kind that a healthy service does not give, and that came at no other time."""

    @property
    def accepted(self) -> bool:
        return self.telling or self.chance <= ACCEPTED_CHANCE

    @property
    def sure(self) -> bool:
        """More time at rest would not overturn it."""
        return self.chance <= (SURE_CHANCE_IF_TELLING if self.telling else SURE_CHANCE)


def attribute(record: Record) -> list[Claim]:
    """Every drop is in exactly one claim; those that no window holds are claimed as `unexplained`."""
    windows: dict[Key, list[Window]] = defaultdict(list)
    for cause, rule in CAUSES.items():
        for window in rule.windows(record):
            windows[cause, window.symptom, window.fit].append(window)
    claims: dict[Key, Claim] = {}
    strays = Claim("unexplained")
    for turn, drop in enumerate(record.drops):
        if best := _best_fits(drop, windows, record):
            # Pods that are wrong at the same time get the same share of the traffic, and so of the blame.
            key, fitting = best[turn % len(best)]
            claims.setdefault(key, Claim(key[0])).matches.append(Match(drop, fitting))
        else:
            strays.matches.append(Match(drop, []))
    for key, claim in claims.items():
        symptom = key[1]
        suspect = [window for other in claims if other[1] == symptom for window in windows[other]]
        background = [match for match in strays.matches if symptom in record.symptoms(match.drop)]
        # Errors that come in bursts are not each a chance of their own.
        bursts = count_bursts(match.drop.sent for match in background)
        burst_size = total(background) / bursts if bursts else 1
        claim.chance = chance_of_clustering(
            inside=round(total(claim.matches) / burst_size),
            inside_seconds=_seconds(windows[key], record),
            outside=bursts,
            outside_seconds=record.duration - _seconds(suspect, record),
        )
        claim.telling = not background and _is_telling(claim, record)
    # In a long rollout some pod is always stopping, so timing alone must not be all that convicts it.
    if not any(claim.accepted and _is_pinned(claim) for claim in claims.values()):
        for claim in claims.values():
            claim.telling = False
    return [*claims.values(), strays]


def _best_fits(
    drop: Drop, windows: dict[Key, list[Window]], record: Record
) -> list[tuple[Key, list[Window]]]:
    if not drop.pod and _near_churn(drop, record):
        return []
    possible = record.symptoms(drop)
    for fit in Fit:
        for symptom in possible:
            keys: list[Key] = [(cause, symptom, fit) for cause in CAUSES]
            found = [(key, _holding(drop, windows.get(key, []), record)) for key in keys]
            if best := [(key, fitting) for key, fitting in found if fitting]:
                return best
    return []


def _holding(drop: Drop, windows: list[Window], record: Record) -> list[Window]:
    # Nothing that ended before the disruption can be its doing, however late the watch was.
    if not record.disrupted_at or drop.ended < record.disrupted_at[0] - record.clock_error:
        return []
    holding = [
        window
        for window in windows
        if window.start <= moment(drop, window.symptom) <= window.end
        and drop.sent >= window.sent_from
        and (drop.route not in record.proxied or drop.sent <= window.sent_by)
        and (not drop.pod or (window.pod and window.pod.name == drop.pod and window.pod.deleted is not None))
    ]
    return sorted(holding, key=lambda window: (_not_yet_deleted(window, drop), -window.start))


def _not_yet_deleted(window: Window, drop: Drop) -> bool:
    return bool(window.pod and (window.pod.deleted or 0) > moment(drop, window.symptom))


def _near_churn(drop: Drop, record: Record) -> bool:
    return any(
        drop.ended >= churn.time - BEFORE_CHURN and drop.sent <= churn.time + AFTER_CHURN
        for churn in record.churn
    )


def _is_telling(claim: Claim, record: Record) -> bool:
    """A healthy service gives the odd 500, but it does not refuse or cut just as a pod stops."""
    return all(
        "error" not in record.symptoms(match.drop) and (match.windows[0].fit <= Fit.CLOSE or match.drop.pod)
        for match in claim.matches
    )


def _is_pinned(claim: Claim) -> bool:
    """Something more than timing ties it to a pod: the connection, or a fault that the pod was seen in."""
    suspects = (window.pod for match in claim.matches for window in match.windows if window.pod)
    return (
        claim.chance <= TELLING_CHANCE
        or any(match.drop.pod for match in claim.matches)
        or any(map(CAUSES[claim.cause].guilty, suspects))
    )


def _seconds(windows: list[Window], record: Record) -> float:
    return covered((max(0, window.start), min(record.duration, window.end)) for window in windows)
