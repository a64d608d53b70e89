"""ShutdownHistory: how one workload's pods stopped in real rollouts, scale-downs and drains."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from lastcall.model.base import Model
from lastcall.model.custom_resource import CustomResource, LocalWorkload

Trigger = Literal["rollout", "scale-down", "eviction", "deletion"]
MOST_ROLLOUTS = 5
MOST_STOPS = 10
MOST_FAULTS = 10


class Fault(Model):
    cause: str
    """What went wrong; see `lastcall explain`."""
    container: str | None = None
    """The container at fault."""

    @property
    def identity(self) -> tuple[str, str | None]:
        return self.cause, self.container


class CountedFault(Fault):
    pods: int
    """How many pods showed it."""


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


class SeenStop(Model):
    pod: str
    """The pod's name."""
    trigger: Trigger
    """Why it was stopped."""
    ended_at: datetime
    """When it ended."""
    faults: list[Fault] = Field(default_factory=list, max_length=MOST_FAULTS)
    """What went wrong."""


class SeenRollout(Model):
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
    faults: list[CountedFault] = Field(default_factory=list, max_length=MOST_FAULTS)
    """What went wrong."""


class History(Model):
    workload: LocalWorkload
    """The workload whose pods stopped."""
    rollouts: list[SeenRollout] = Field(default_factory=list, max_length=MOST_ROLLOUTS)
    """The last few, newest first."""
    stops: list[SeenStop] = Field(default_factory=list, max_length=MOST_STOPS)
    """The last stops that could be judged, newest first."""
    faults: list[StandingFault] = Field(default_factory=list, max_length=MOST_FAULTS)
    """The faults that later stops have not cleared. Each is a `shutdown-fault-seen` finding."""


class ShutdownHistory(CustomResource):
    """How one workload's pods last stopped. The operator writes it. Deleted with the workload."""

    kind: Literal["ShutdownHistory"] = "ShutdownHistory"
    status: History | None = None
    """What was seen. It is in the status, so that a user who may only create objects cannot forge it."""
