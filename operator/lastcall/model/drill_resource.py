"""ResilienceDrill, one run of a drill, and DrillRecord, what drills have shown of one workload."""

from datetime import datetime
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from lastcall.model.base import Verdict
from lastcall.model.checks import Check
from lastcall.model.custom_resource import PLAIN_TIME, CustomResource, LocalWorkload, Status
from lastcall.model.drill import DemoFault, Disruption, DrillResult
from lastcall.model.plain import server_checks
from lastcall.model.traffic import Protocol, RequestPath
from lastcall.model.validation import Model

DrillPhase = Literal["Pending", "Checking", "Baseline", "Disrupting", "Following", "Settling", "Finished"]
ONE_TARGET = "set either workload or demo"


class DrillSettings(Model):
    """All that an object may choose of a drill: nothing here may lend its author the operator's rights."""

    path: RequestPath | None = None
    """The path to GET; / if unset. The workload's annotation lastcall.dev/drill-path overrides it."""
    slow_path: RequestPath | None = None
    """A path for long requests, sent beside the quick ones."""
    protocol: Protocol | None = None
    """Unset: taken from the Service port. gRPC calls the health check, unless the workload names a method."""
    service: str | None = Field(None, max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
    """The Service to send to, where several select the workload."""
    port: str | None = Field(None, max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
    """The Service port's name, or its number in quotes, where there are several."""
    rate: int = Field(100, ge=1, le=200_000)
    """Requests per second in all. A drill above the installation's cap is refused."""
    max_dropped: int = Field(0, ge=0, le=1_000_000_000)
    """How many dropped requests are allowed."""
    timeout_seconds: int | None = Field(None, ge=1, le=43_200)
    """A drill that is not over after this long is inconclusive. Unset: the installation's cap."""
    disruption: Literal["restart", "evict"] = "restart"
    """Restart every pod, as `kubectl rollout restart` does, or evict one."""
    of_copy: bool = Field(False, alias="copy")
    """Drill a private copy of the workload, and touch no live pod. A copy is always restarted whole."""


class Demo(Model):
    fault: DemoFault = "none"
    """How the demo misbehaves when it is stopped."""


class DrillSpec(DrillSettings):
    model_config = ConfigDict(
        json_schema_extra=server_checks(
            ("has(self.workload) != has(self.demo)", ONE_TARGET),
            ("self == oldSelf", "a drill cannot be changed: create another"),
        )
    )

    disruption: Literal["restart", "evict", "deploy"] = "restart"  # type: ignore[assignment]
    """Restart every pod or evict one. The operator sets `deploy` where it only measures a real deploy."""
    workload: LocalWorkload | None = None
    """The workload. It needs the annotation `lastcall.dev/drill: allowed`, or `drill-copy` for a copy."""
    demo: Demo | None = None
    """Drill the bundled demo, which the operator deploys in a namespace of its own and then removes."""
    start_by: datetime | None = Field(None, json_schema_extra=PLAIN_TIME)
    """A drill that is still waiting for its turn at this time is given up."""

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if (self.workload is None) == (self.demo is None):
            raise ValueError(ONE_TARGET)
        return self


class DrillStatus(Status):
    phase: DrillPhase = "Pending"
    """How far the drill is. Nothing is restarted before Disrupting is stored."""
    verdict: Verdict | None = None
    """Set once the drill is finished."""
    message: str | None = None
    """Why the drill waits, or why its verdict is what it is."""
    requests: int | None = None
    """Requests sent."""
    dropped: int | None = None
    """Requests dropped."""
    cause: str | None = None
    """The cause of most drops; see `lastcall explain`."""
    started_at: datetime | None = None
    """When the drill got its turn."""
    finished_at: datetime | None = None
    """When the drill ended."""
    result: DrillResult | None = None
    """What `lastcall drill -o json` prints, with fewer samples. `lastcall report` renders it."""


class ResilienceDrill(CustomResource):
    """One drill: a restart under load that counts dropped requests. Deleting it stops it."""

    kind: Literal["ResilienceDrill"] = "ResilienceDrill"
    spec: DrillSpec
    """What to drill, and how. It cannot be changed."""
    status: DrillStatus = Field(default_factory=DrillStatus)
    """Progress and result."""


class DrillRun(Model):
    """One conclusive drill."""

    template: str
    """A digest of the template of the pods that were stopped, without the restart annotation."""
    routes: str
    """A digest of the Services, Ingresses and HTTPRoutes that led to them."""
    drill: str
    """The ResilienceDrill, which may since have been deleted, or the run of `lastcall drill`."""
    finished_at: datetime
    """A pass expires 30 days after this. A failure stays until a drill proves its check."""
    requests: int
    """Requests sent."""
    dropped: int
    """Requests dropped."""
    cause: str | None = None
    """Why it failed."""
    fix: str | None = None
    """What to do about that cause."""
    disruption: Disruption = "restart"
    """What stopped the pods."""
    of_copy: bool = False
    """Whether a private copy was drilled, and not the live pods."""
    slow_path: bool = False
    """Whether long requests were sent too."""


class RecordedCheck(Check):
    run: DrillRun
    """The drill that measured it."""


class RecordedDrill(DrillRun):
    """The newest drill whose failure stands or, if none does, the last pass."""

    workload: LocalWorkload
    """The workload that was drilled."""
    verdict: Literal["pass", "fail"]
    """An inconclusive drill is not recorded."""
    covered_every_route: bool
    """Whether every route had load through a whole restart, at 20 requests/s or more, with no drop."""
    checks: list[RecordedCheck] = Field(default_factory=list)
    """What drills have shown of each check. A drill replaces only those that it measured."""


class DrillRecord(CustomResource):
    """What the operator's and the CLI's drills have shown of a workload. Deleted with the workload."""

    kind: Literal["DrillRecord"] = "DrillRecord"
    status: RecordedDrill | None = None
    """The evidence. It is in the status, so that a user who may only create objects cannot forge it."""
