"""What the operator saw of pods that stopped with no load on them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from lastcall.model.plain import Limits, Plain

Trigger = Literal["rollout", "scale-down", "eviction", "deletion"]
MOST_FAULTS = 10


@dataclass(kw_only=True)
class Fault(Plain):
    cause: str
    """What went wrong; see `lastcall explain`."""
    container: str | None = None
    """The container at fault."""

    @property
    def identity(self) -> tuple[str, str | None]:
        return self.cause, self.container


@dataclass(kw_only=True)
class CountedFault(Fault):
    pods: int
    """How many pods showed it."""


@dataclass(kw_only=True)
class StandingFault(CountedFault):
    of: int
    """How many of the last stops were looked at."""
    last_seen: datetime
    """When the last pod that showed it ended."""
    evidence: str
    """What was seen of that pod."""
    fix: str
    """What to change."""
    worker: str | None = None
    """For a worker, a digest of how that pod was run. Until that changes, idle stops do not clear a kill."""


@dataclass(kw_only=True)
class SeenStop(Plain):
    pod: str
    """The pod's name."""
    trigger: Trigger
    """Why it was stopped."""
    ended_at: datetime
    """When it ended."""
    faults: Annotated[list[Fault], Limits(max_length=MOST_FAULTS)] = field(default_factory=list)
    """What went wrong."""


@dataclass(kw_only=True)
class SeenRollout(Plain):
    """Pods that stopped together, for one reason. There was no load, so it says nothing of requests."""

    trigger: Trigger
    """Why they were stopped."""
    revision: str = ""
    """Their pod-template-hash or controller-revision-hash."""
    started_at: datetime
    """When the first was deleted."""
    finished_at: datetime
    """When the last ended."""
    stopped: int
    """How many pods stopped."""
    unjudged: int = 0
    """How many of them could not be judged, as after a lost node or a gap in the watch."""
    faults: Annotated[list[CountedFault], Limits(max_length=MOST_FAULTS)] = field(default_factory=list)
    """What went wrong."""
