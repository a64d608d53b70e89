"""One arm of the experiment: the rounds that ran with the same changes, and what they show together. Pure."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from lastcall.drill.checks.reasons import Doubt, slug
from lastcall.model.base import KubeObject
from lastcall.model.drill import Cause, DrillResult

ROUNDS = 2
"""One round can be luck, either way."""
ROUNDS_IN_DOUBT = 4
"""Where the first two disagree. A fault must then show in three."""
SPARE_ROUNDS = 2
"""For those that measure nothing, as when a busy node starves the runner."""
# These come of the service or of the options, so another round would end the same way.
_LASTING_DOUBTS = {
    slug(each)
    for each in (
        Doubt.TOO_QUICK,
        Doubt.READINESS_ROUTE,
        Doubt.RATE_LIMITED,
        Doubt.NO_LOAD,
        Doubt.JOBS_UNSEEN,
        Doubt.NO_JOB_LOGGED,
        Doubt.NO_JOB_ENDED,
        Doubt.LOGS_NOT_READ,
    )
}


class Round(NamedTuple):
    number: int
    title: str
    result: DrillResult


class Fault(NamedTuple):
    """A cause that more than half of an arm's rounds showed, and at least two."""

    cause: Cause
    """From the round that advised the most."""
    result: DrillResult
    """Of that round."""
    rounds: list[Round]

    @property
    def drops(self) -> list[int]:
        return [dropped_by(self.cause.cause, each.result) for each in self.rounds]


@dataclass(eq=False)
class Arm:
    workload: KubeObject
    title: str
    rounds: list[Round] = field(default_factory=list)
    least: int = ROUNDS
    """How many rounds it needs, even if they agree."""

    @property
    def telling(self) -> list[Round]:
        """The rounds that passed, showed a fault or dropped requests."""
        return [each for each in self.rounds if each.result.verdict == "pass" or is_amiss(each.result)]

    @property
    def restarted(self) -> list[Round]:
        """The rounds whose copy started, served and was restarted."""
        return [each for each in self.rounds if each.result.disrupted_at]

    @property
    def faults(self) -> list[Fault]:
        seen: dict[str, list[tuple[Cause, Round]]] = defaultdict(list)
        for each in self.rounds:
            for cause in failing(each.result):
                seen[cause.cause].append((cause, each))
        faults = []
        for found in seen.values():
            if len(found) >= ROUNDS and 2 * len(found) > len(self.telling):
                cause, worst = max(found, key=lambda pair: _advised(pair[0]))
                faults.append(Fault(cause, worst.result, [each for _, each in found]))
        return faults

    @property
    def is_clean(self) -> bool:
        return len(self.telling) >= self.least and not any(is_amiss(each.result) for each in self.rounds)

    @property
    def always_fails(self) -> bool:
        return any(len(fault.rounds) == len(self.telling) for fault in self.faults)

    @property
    def dropped(self) -> float:
        """In an average round."""
        return sum(each.result.dropped for each in self.restarted) / max(1, len(self.restarted))

    @property
    def wanted(self) -> int:
        """How many more rounds it takes to know what it shows."""
        if self.rounds and not any(each.result.requests or each.result.disrupted_at for each in self.rounds):
            return 0  # Its copies do not start.
        if (
            not self.telling
            and sum(bool(_doubts(each.result) & _LASTING_DOUBTS) for each in self.rounds) >= ROUNDS
        ):
            return 0
        amiss = sum(is_amiss(each.result) for each in self.rounds)
        in_doubt = amiss and len(self.telling) >= ROUNDS and not self.faults
        enough = max(self.least, ROUNDS_IN_DOUBT if in_doubt else ROUNDS)
        return max(0, min(enough - len(self.telling), enough + SPARE_ROUNDS - len(self.rounds)))

    def has_mended(self, fault: Fault) -> bool:
        """Whether another arm's fault is gone here, or has at most half of its drops."""
        left = next((each for each in self.faults if each.cause.cause == fault.cause.cause), None)
        return len(self.restarted) >= ROUNDS and (not left or 0 < 2 * max(left.drops) <= min(fault.drops))


def failing(result: DrillResult) -> list[Cause]:
    return [cause for cause in result.causes if cause.fails]


def is_amiss(result: DrillResult) -> bool:
    """Whether it showed a fault, or drops that nothing explains."""
    if result.verdict == "pass" or is_starved(result):
        return False
    return bool(result.verdict == "fail" or failing(result) or result.dropped > result.max_dropped)


def is_starved(result: DrillResult) -> bool:
    """Whether the runner was held up, which makes drops of its own."""
    return slug(Doubt.STARVED) in _doubts(result)


def _doubts(result: DrillResult) -> set[str]:
    return {check.reason for check in result.checks if check.state == "not-measured"}


def dropped_by(cause: str, result: DrillResult) -> int:
    return sum(each.dropped for each in result.causes if each.cause == cause)


def _advised(cause: Cause) -> int:
    return (cause.advice.sleep_seconds or 0) + (cause.advice.grace_seconds or 0) if cause.advice else 0
