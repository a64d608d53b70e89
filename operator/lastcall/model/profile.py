"""ResilienceProfile and ClusterResilienceProfile."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from lastcall.model.audit import Severity
from lastcall.model.base import Verdict
from lastcall.model.custom_resource import CustomResource, LabelSelector, Status
from lastcall.model.drill import DemoFault
from lastcall.model.drill_resource import DrillSettings
from lastcall.model.plain import server_checks
from lastcall.model.policy import Policy
from lastcall.model.validation import Model

FAULT_NEEDS_DEMO = "fault needs target: demo"
MOST_FINDINGS_IN_STATUS = 20


class ProfileDrill(DrillSettings):
    model_config = ConfigDict(
        json_schema_extra=server_checks(("!has(self.fault) || self.target == 'demo'", FAULT_NEEDS_DEMO))
        | {"required": ["target"]}
    )

    # Only the API server requires it. An object or file without it still opens, and is audited.
    target: Literal["demo", "workloads"] | None = None
    """Required: each selected workload that has opted in to drills, or the bundled demo."""
    fault: DemoFault | None = None
    """How the demo misbehaves when it is stopped."""
    schedule: str | None = Field(None, max_length=200, pattern=r"^[-0-9A-Za-z*/,#]+( +[-0-9A-Za-z*/,#]+){4}$")
    """Five cron fields. Unset: each target is drilled once, and again when these settings change."""
    time_zone: str = Field("UTC", max_length=64, pattern=r"^[A-Za-z][-+_A-Za-z0-9/]*$")
    """The schedule's time zone, such as Europe/Berlin."""
    start_within_seconds: int = Field(3600, ge=10, le=86_400)
    """How long a scheduled drill may wait for its turn before it is given up."""
    suspend: bool = False
    """Start no drill. One that is running goes on."""
    history_limit: int = Field(3, ge=1, le=100)
    """Finished drills to keep for each target."""

    @model_validator(mode="after")
    def _fault_is_the_demos(self) -> Self:
        if self.fault and self.target == "workloads":
            raise ValueError(FAULT_NEEDS_DEMO)
        return self


@dataclass(kw_only=True)
class ProfileSpec(Policy):
    selector: LabelSelector | None = None
    """The workloads that the profile is for, by their own labels. Unset: all in this namespace."""
    drill: ProfileDrill | None = None
    """The drills to run. Unset: none."""


@dataclass(kw_only=True)
class ClusterProfileSpec(Policy):
    namespace_selector: LabelSelector | None = None
    """The namespaces that the profile is for. Unset: all."""
    selector: LabelSelector | None = None
    """The workloads that the profile is for, by their own labels. Unset: all in those namespaces."""


class Summary(Model):
    workloads: int = 0
    """Workloads selected."""
    errors: int = 0
    """Findings that the objects prove, or that a profile forbids."""
    warnings: int = 0
    """Risks that a drill can confirm or rule out."""
    infos: int = 0
    """General advice."""
    exemptions: int = 0
    """Rules that the workloads' annotations exempt them from."""


class BriefFinding(Model):
    workload: str
    """The workload's kind, namespace and name."""
    container: str | None = None
    """The container at fault."""
    rule: str
    """The rule; see `lastcall explain`."""
    severity: Severity
    """The highest that any profile of the workload gives it."""
    message: str
    """Why requests will be lost."""
    fix: str
    """What to change."""


class LastDrill(Model):
    name: str
    """The ResilienceDrill."""
    verdict: Verdict
    """Its verdict."""
    requests: int = 0
    """Requests sent."""
    dropped: int = 0
    """Requests dropped."""
    finished_at: datetime
    """When it ended."""


class WorstDrill(LastDrill):
    target: str
    """The workload's name, or `the demo`."""
    earlier_release: bool = False
    """It failed before this release: the workload has changed since, and no drill has passed."""


class AuditStatus(Status):
    summary: Summary | None = None
    """Counts over the selected workloads."""
    findings: list[BriefFinding] = Field(default_factory=list, max_length=MOST_FINDINGS_IN_STATUS)
    """The worst few errors and warnings. `lastcall audit --cluster` and the Reports have all."""


class ProfileStatus(AuditStatus):
    last_drill: LastDrill | None = None
    """The drill that finished last."""
    worst_drill: WorstDrill | None = None
    """The worst of the selected workloads' current verdicts, whoever ran the drill."""
    next_schedule_time: datetime | None = None
    """When drills are next due."""
    drilled_once: list[str] = Field(default_factory=list)
    """Without a schedule: a digest for each target that has been drilled with the current settings."""


class ResilienceProfile(CustomResource):
    """How the workloads of one namespace must shut down, and how they are drilled."""

    kind: Literal["ResilienceProfile"] = "ResilienceProfile"
    spec: ProfileSpec = Field(default_factory=ProfileSpec)
    """What the workloads must meet. Every field is optional."""
    status: ProfileStatus = Field(default_factory=ProfileStatus)
    """What was found."""


class ClusterResilienceProfile(CustomResource):
    """How workloads in many namespaces must shut down. It only audits, and no other profile can loosen it."""

    kind: Literal["ClusterResilienceProfile"] = "ClusterResilienceProfile"
    spec: ClusterProfileSpec = Field(default_factory=ClusterProfileSpec)
    """What the workloads must meet. Every field is optional."""
    status: AuditStatus = Field(default_factory=AuditStatus)
    """What was found."""


Profile = ResilienceProfile | ClusterResilienceProfile
