"""ShutdownHistory: how one workload's pods stopped in real rollouts, scale-downs and drains."""

from typing import Literal

from pydantic import Field

from lastcall.model.custom_resource import CustomResource, LocalWorkload
from lastcall.model.stops import MOST_FAULTS, SeenRollout, SeenStop, StandingFault
from lastcall.model.validation import Model

MOST_ROLLOUTS = 5
MOST_STOPS = 10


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
