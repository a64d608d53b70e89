"""Give each drop to the cause that fits it best, unless random errors would explain it as well.

A cause keeps its drops if chance is unlikely to cluster them so, if they follow the deletions of several
pods by the same delay, or if they are of a kind that came only while a pod stopped.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from lastcall.drill.attribution.chance import chance_of_clustering, count_bursts, covered
from lastcall.drill.attribution.conntrack import port_reuse_test
from lastcall.drill.cause import Fit, Match, Window, total
from lastcall.drill.causes import CAUSES
from lastcall.drill.causes.container_stopped_first import stopped_container
from lastcall.drill.recording.record import Record
from lastcall.drill.recording.symptoms import Symptom, moment
from lastcall.model.checks import CauseName
from lastcall.model.traffic import Drop

ACCEPTED_CHANCE = 0.01
LIKELY_CHANCE = 0.2
SURE_CHANCE, SURE_CHANCE_IF_ONLY_AT_STOPS = 0.001, 0.05
# Seconds around an outside change: a failing pod is noticed after some probes, and gets traffic a bit longer.
BEFORE_CHANGE, AFTER_CHANGE = 10, 3
SAME_OFFSET_SECONDS = 0.3

type Key = tuple[CauseName, Symptom, Fit]


@dataclass
class Claim:
    """The drops that one cause claims with one symptom and fit."""

    cause: CauseName
    matches: list[Match] = field(default_factory=list)
    chance: float = 1
    """The probability that random errors would cluster in the cause's windows like this."""
    only_at_stops: bool = False
    """A healthy service never drops requests this way, and this one did so only while pods stopped."""
    by_kind: bool = False
    """The cause recognises these drops by their kind, so their timing does not matter."""

    @property
    def accepted(self) -> bool:
        return self.by_kind or self.only_at_stops or self.chance <= ACCEPTED_CHANCE

    @property
    def sure(self) -> bool:
        """Whether the evidence is strong enough that more load after the rollout would not change it."""
        return self.chance <= (SURE_CHANCE_IF_ONLY_AT_STOPS if self.only_at_stops else SURE_CHANCE)


def drops_by_cause(record: Record) -> tuple[defaultdict[CauseName, list[Match]], Counter[CauseName]]:
    """Each cause's drops, and how many later connects failed because they reused the port of one of those."""
    matches: defaultdict[CauseName, list[Match]] = defaultdict(list)
    for claim in attribute(record):
        matches[claim.cause if claim.accepted else CauseName.UNEXPLAINED] += claim.matches
    by_pod: defaultdict[int, list[Match]] = defaultdict(list)
    for match in matches.pop(CauseName.ERRORS_WHILE_DRAINING, []):
        by_pod[id(match.windows[0].pod)].append(match)
    for own in by_pod.values():
        other = (pod := own[0].windows[0].pod) and stopped_container(pod, own, record)
        matches[CauseName.CONTAINER_STOPPED_FIRST if other else CauseName.ERRORS_WHILE_DRAINING] += own
    reused_ports: Counter[CauseName] = Counter()
    for name in sorted(CAUSES.keys() - {CauseName.UNEXPLAINED}):
        may_reuse_port, unmatched = port_reuse_test(matches[name], record), matches[CauseName.UNEXPLAINED]
        matches[CauseName.UNEXPLAINED] = [match for match in unmatched if not may_reuse_port(match.drop)]
        reused_ports[name] = total(unmatched) - total(matches[CauseName.UNEXPLAINED])
    return matches, reused_ports


def attribute(record: Record) -> list[Claim]:
    """Every drop is in exactly one claim; those outside all windows are claimed as `unexplained`."""
    by_kind = []
    for cause, rule in CAUSES.items():
        if rule.claims:
            is_own = rule.claims(record)
            by_kind.append(
                Claim(cause, [Match(drop, []) for drop in record.drops if is_own(drop)], by_kind=True)
            )
            taken = {id(match.drop) for match in by_kind[-1].matches}
            record = replace(record, drops=[drop for drop in record.drops if id(drop) not in taken])
    return by_kind + _by_timing(record)


def _by_timing(record: Record) -> list[Claim]:
    windows: dict[Key, list[Window]] = defaultdict(list)
    for cause, rule in CAUSES.items():
        for window in rule.windows(record):
            windows[cause, window.symptom, window.fit].append(window)
    claims: dict[Key, Claim] = {}
    unmatched = Claim(CauseName.UNEXPLAINED)
    for turn, drop in enumerate(record.drops):
        if best := _best_fits(drop, windows, record):
            # Pods that fail at the same time get equal shares of the traffic, so share the drops among them.
            key, fitting = best[turn % len(best)]
            claims.setdefault(key, Claim(key[0])).matches.append(Match(drop, fitting))
        else:
            unmatched.matches.append(Match(drop, []))
    with_background = {symptom for match in unmatched.matches for symptom in record.symptoms(match.drop)}
    for key, claim in claims.items():
        symptom = key[1]
        suspect = [window for other in claims if other[1] == symptom for window in windows[other]]
        background = [match for match in unmatched.matches if symptom in record.symptoms(match.drop)]
        # The errors of one burst are not independent, so count the burst as one.
        bursts = count_bursts(match.drop.sent for match in background)
        burst_size = total(background) / bursts if bursts else 1
        claim.chance = chance_of_clustering(
            inside=round(total(claim.matches) / burst_size),
            inside_seconds=_seconds(windows[key], record),
            outside=bursts,
            outside_seconds=record.duration - _seconds(suspect, record),
        )
        claim.only_at_stops = not background and _is_unhealthy(claim, record)
        # Direct requests have shown this fault already, so its drops need not prove it again.
        if key[2] == Fit.PROVEN and not background and CAUSES[claim.cause].seen_in(record):
            claim.chance = 0
    # In a long rollout some pod is always stopping, so timing alone is not enough.
    if not any(claim.accepted and _is_tied_to_a_pod(claim, record) for claim in claims.values()):
        for claim in claims.values():
            claim.only_at_stops = False
    for cause, symptom in {key[:2] for key in claims}:
        alike = [claim for key, claim in claims.items() if key[:2] == (cause, symptom)]
        chance = _chance_of_same_offset(
            [match for claim in alike for match in claim.matches], symptom, record
        )
        # If there are no background errors, a proven fault also explains the errors that fit less well.
        if symptom == "error" and symptom not in with_background and any(claim.accepted for claim in alike):
            chance = min(chance, ACCEPTED_CHANCE)
        for claim in alike:
            claim.chance = min(claim.chance, chance)
    return [*claims.values(), unmatched]


def _chance_of_same_offset(matches: list[Match], symptom: Symptom, record: Record) -> float:
    """The probability that random drops would follow the deletions of several pods by the same delay."""
    deletions = [pod.deleted for pod in record.pods if pod.deleted is not None]
    times = sorted(moment(match.drop, symptom) for match in matches)
    bursts = count_bursts(times, SAME_OFFSET_SECONDS)
    if not 1 < bursts <= len(deletions) <= 2 * bursts or not all(
        window.pod and window.pod.deleted is not None for match in matches for window in match.windows
    ):
        return 1
    if not any(
        all(any(abs(time - each - offset) <= SAME_OFFSET_SECONDS for each in deletions) for time in times)
        for offset in (times[0] - deleted for deleted in deletions if deleted <= times[0])
    ):
        return 1
    everywhere = count_bursts(
        moment(drop, symptom) for drop in record.drops if symptom in record.symptoms(drop)
    )
    per_offset = (everywhere - bursts) * 2 * SAME_OFFSET_SECONDS / max(record.duration, 1)
    return min(1, len(deletions) * max(0, per_offset)) ** (bursts - 1)


def _best_fits(
    drop: Drop, windows: dict[Key, list[Window]], record: Record
) -> list[tuple[Key, list[Window]]]:
    if not drop.pod and _near_outside_change(drop, record):
        return []
    # Nothing that ended before the disruption can be due to it, however late the watch was.
    if not record.disrupted_at or drop.ended < record.disrupted_at[0] - record.clock_error:
        return []
    possible = record.symptoms(drop)
    for fit in Fit:
        for symptom in possible:
            time = moment(drop, symptom)
            keys = (key for key in windows if key[1] == symptom and key[2] == fit)
            found = [(key, _containing(drop, time, windows[key], record)) for key in keys]
            if best := [(key, fitting) for key, fitting in found if fitting]:
                return best
    return []


def _containing(drop: Drop, time: float, windows: list[Window], record: Record) -> list[Window]:
    """The windows that contain the drop. Those of pods already deleted come first, then the latest."""
    containing = [
        window
        for window in windows
        if window.start <= time <= window.end
        and drop.sent >= window.sent_from
        and (drop.route not in record.proxied or drop.sent <= window.sent_by)
        and (not drop.pod or (window.pod and window.pod.name == drop.pod and window.pod.deleted is not None))
    ]
    return sorted(containing, key=lambda window: (_not_yet_deleted(window, time), -window.start))


def _not_yet_deleted(window: Window, time: float) -> bool:
    return bool(window.pod and (window.pod.deleted or 0) > time)


def _near_outside_change(drop: Drop, record: Record) -> bool:
    return any(
        drop.ended >= change.time - BEFORE_CHANGE and drop.sent <= change.time + AFTER_CHANGE
        for change in record.outside_changes
    )


def _is_unhealthy(claim: Claim, record: Record) -> bool:
    """Whether these drops show a fault. A healthy service gives the odd 500, but never refuses or cuts."""
    # The probe counts a pod's errors only if it never served again.
    return any(match.drop.pod for match in claim.matches) or all(
        "error" not in record.symptoms(match.drop) and match.windows[0].fit <= Fit.CLOSE
        for match in claim.matches
    )


def _is_tied_to_a_pod(claim: Claim, record: Record) -> bool:
    """Whether the drops point to a pod: by clustering, by their connection, or by a fault that it showed."""
    seen = {id(pod) for pod in CAUSES[claim.cause].seen_in(record)}
    return (
        claim.chance <= LIKELY_CHANCE
        or any(match.drop.pod for match in claim.matches)
        or any(id(window.pod) in seen for match in claim.matches for window in match.windows)
    )


def _seconds(windows: list[Window], record: Record) -> float:
    return covered((max(0, window.start), min(record.duration, window.end)) for window in windows)
