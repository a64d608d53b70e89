"""What a cause is made of: when it can drop requests, and how to describe it and its fix."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from lastcall.drill.recording.record import Record
from lastcall.drill.recording.symptoms import Symptom
from lastcall.model.checks import CheckName
from lastcall.model.drill import Advice, ContainerTimeline, PodTimeline
from lastcall.model.lag import KUBE_PROXY_LAG
from lastcall.model.plural import count
from lastcall.model.traffic import TEXT_MISSING, Drop
from lastcall.servers import SERVERS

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
    """True if the pod was seen in the faulty state; False if only the timing fits."""
    sent_by: float = math.inf
    """The latest time at which a proxy could have passed a request on to the pod."""
    sent_from: float = -math.inf


@dataclass(frozen=True)
class Match:
    drop: Drop
    windows: list[Window]
    """The windows of one cause that fit the drop equally well, the latest first."""


@dataclass(frozen=True)
class Description:
    evidence: str
    fix: str
    container: ContainerTimeline | None = None
    advice: Advice | None = None


@dataclass(frozen=True)
class CauseRule:
    summary: str
    explanation: str
    check: CheckName
    """The check that it violates or, if it is not blamed on the service, leaves not measured."""
    describe: Callable[[Record, list[Match]], Description]
    also_violates: Callable[[Record], CheckName | None] = lambda _: None
    windows: Callable[[Record], Iterable[Window]] = lambda _: ()
    claims: Callable[[Record], Callable[[Drop], bool]] | None = None
    """Returns a test for the drops that this cause recognises by kind. They are assigned before the rest."""
    seen_in: Callable[[Record], list[PodTimeline]] = lambda _: []
    """The pods that showed the fault, whether or not a request was hit."""
    blames: Callable[[Record, list[Match]], bool] = lambda _record, _matches: True
    """Whether it counts against the service."""
    excuses: Callable[[Record, list[Match]], bool] = lambda _record, _matches: False
    """Whether a drill can pass in spite of these drops."""
    when_seen: Literal["fails", "fails-unless-measured", "within-any-budget"] = "fails-unless-measured"
    """What happens when a pod shows the fault. `fails`: the drill always fails. `fails-unless-measured`: it
    fails unless the fault dropped requests and they are within `--max-dropped`. `within-any-budget`: any
    `--max-dropped` above 0 allows it."""


def sleep_for(lag: float) -> int:
    """A sleep with room to spare: the lag varies from pod to pod, and grows on a busy cluster."""
    return max(KUBE_PROXY_LAG, math.ceil(round(lag + max(LEAST_SPARE, lag / 2), 1)))


def seconds(duration: float) -> str:
    return f"{max(0, duration):.1f} s"


def total(matches: Iterable[Match]) -> int:
    return sum(match.drop.count for match in matches)


def requests(matches: Iterable[Match]) -> str:
    return count(total(matches), "request")


def likeliest_pod(matches: list[Match]) -> tuple[PodTimeline, list[Match]]:
    """The pod that is the best fit for the most drops, and those drops."""
    by_pod: dict[int, tuple[PodTimeline, list[Match]]] = {}
    for match in matches:
        if pod := match.windows[0].pod:
            by_pod.setdefault(id(pod), (pod, []))[1].append(match)
    return max(by_pod.values(), key=lambda entry: total(entry[1]))


def serving_container(pod: PodTimeline) -> ContainerTimeline | None:
    """The container that has the drilled port or, in a worker, the first container."""
    regular = [container for container in pod.containers if not container.sidecar]
    return next((container for container in pod.containers if container.serves), next(iter(regular), None))


def named(pod: PodTimeline, container: ContainerTimeline | None) -> str:
    """The pod's name, with the container's where it has several."""
    return f"Container {container.name} of {pod.name}" if container and pod.containers[1:] else pod.name


def with_remedy(fix: str, container: ContainerTimeline | None) -> str:
    """The fix, then what the container's server is known to need."""
    server = SERVERS.get(container.server or "") if container else None
    return f"{fix} {server.remedy.text}" if server and server.remedy.advice else fix


def sleep_advice(pod: PodTimeline, container: ContainerTimeline | None, sleep: int) -> Advice:
    """Advise this sleep, and a longer grace period if the sleep would halve the time left to drain."""
    grace, before = pod.grace_seconds or 0, (container or pod).hook_seconds or 0
    keeps_half = grace - sleep >= (grace - before) / 2
    return Advice(
        sleep_seconds=sleep,
        grace_seconds=None if keeps_half or not grace else math.ceil(grace + sleep - before),
    )


def wrong_answers(matches: list[Match]) -> str:
    return " or ".join(sorted({_answer(match.drop) for match in matches}))


def _answer(drop: Drop) -> str:
    if drop.detail == TEXT_MISSING:
        return "a reply without the expected text"
    return drop.detail.partition("received-status=")[2] or str(drop.status or drop.outcome)
