"""What a cause is made of: when it can strike, and how to put it into words."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum

from lastcall.drill.record import Record
from lastcall.drill.symptoms import Symptom
from lastcall.model.drill import PodTimeline
from lastcall.model.plural import count
from lastcall.model.traffic import Drop

LEAST_SLEEP = 3
LEAST_SPARE = 2


class Fit(IntEnum):
    """How well a window explains a drop in it. The lowest wins."""

    PROVEN = 0
    CLOSE = 1
    LOOSE = 2
    UNLIKELY = 3


@dataclass(frozen=True, eq=False)
class Window:
    """A stretch of time in which a cause can give drops with this symptom."""

    symptom: Symptom
    start: float
    end: float
    fit: Fit
    pod: PodTimeline | None
    observed: bool
    """The pod was seen in the state that is blamed, as against the timing only fitting it."""
    sent_by: float = math.inf
    """A proxy can have passed a request on to the pod only until then."""
    sent_from: float = -math.inf


@dataclass(frozen=True)
class Match:
    drop: Drop
    windows: list[Window]
    """One or more that fit equally well, of one cause, the latest first."""


@dataclass(frozen=True)
class Account:
    evidence: str
    fix: str


@dataclass(frozen=True)
class CauseRule:
    summary: str
    explanation: str
    windows: Callable[[Record], Iterable[Window]]
    describe: Callable[[Record, list[Match]], Account]
    guilty: Callable[[PodTimeline], bool] = lambda _: False
    """Pods that fail the drill by this cause even if no request was hit."""


def sleep_for(lag: float) -> int:
    """A sleep with room to spare: the lag varies from pod to pod, and grows on a busy cluster."""
    return max(LEAST_SLEEP, math.ceil(round(lag + max(LEAST_SPARE, lag / 2), 1)))


def seconds(duration: float) -> str:
    return f"{max(0, duration):.1f} s"


def total(matches: Iterable[Match]) -> int:
    return sum(match.drop.count for match in matches)


def requests(matches: Iterable[Match]) -> str:
    return count(total(matches), "request")


def likeliest_pod(matches: list[Match]) -> tuple[PodTimeline, list[Match]]:
    """The pod that the most drops point to first, and those drops."""
    by_pod: dict[int, tuple[PodTimeline, list[Match]]] = {}
    for match in matches:
        if pod := match.windows[0].pod:
            by_pod.setdefault(id(pod), (pod, []))[1].append(match)
    return max(by_pod.values(), key=lambda entry: total(entry[1]))
