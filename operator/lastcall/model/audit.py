"""The result of an audit."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lastcall.model.base import Verdict, WorkloadRef
from lastcall.model.plain import Plain
from lastcall.model.stops import SeenRollout

Severity = Literal["error", "warning", "info"]
FailOn = Literal["error", "warning", "info", "never"]
Answer = Literal["finding", "unknown", "clear"]
Headline = Literal["PASS", "AT RISK", "INCONCLUSIVE", "FAIL"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(frozen=True, kw_only=True)
class WorkloadId(WorkloadRef):
    """One workload of an audit. Two overlays or files may each define one of the same name."""

    origin: str | None = None
    """The chart, overlay or file that deploys it, or `PLACE#NAME` for Flux and Argo CD. None on a cluster."""

    @classmethod
    def of(cls, ref: WorkloadRef, origin: str | None) -> WorkloadId:
        return WorkloadId(kind=ref.kind, namespace=ref.namespace, name=ref.name, origin=origin)


@dataclass(kw_only=True)
class Finding(Plain):
    rule: str
    severity: Severity
    workload: WorkloadRef
    affects: list[WorkloadId] = field(default_factory=list)
    """For files: each workload that has this fault, as when several overlays share a base."""
    container: str | None = None
    object: WorkloadRef | None = None
    """The object that holds the field, where that is not the workload."""
    field: str
    """The path of the field at fault, or of the one that is missing."""
    file: str | None = None
    line: int | None = None
    source: str | None = None
    """The start of that line, as far as the audit judged it."""
    message: str
    """Why requests will be lost."""
    fix: str
    fixable: bool = False
    """Whether `lastcall fix` makes this change."""
    template: str | None = None
    """The Helm template named by the document's `# Source:` comment."""
    command: str | None = None
    """On a cluster: a `kubectl patch` command that makes the fix."""
    owner: str | None = None
    """On a cluster: the Helm release, Argo CD application or Flux object where the fix belongs."""
    snippet: str | None = None
    """The fix as YAML."""

    @property
    def workload_ids(self) -> list[WorkloadId]:
        return self.affects or [WorkloadId.of(self.workload, None)]


@dataclass(kw_only=True)
class TimeBudget(Plain):
    """Where a pod's grace period goes, in seconds. None: the manifests do not say."""

    grace: float
    routing_lag: float
    hook: float | None
    drain: float | None
    sidecar: float | None


@dataclass(kw_only=True)
class DrillEvidence(Plain):
    """A finished drill that still speaks for a workload."""

    name: str
    verdict: Verdict
    finished_at: datetime
    requests: int
    dropped: int
    cause: str | None = None
    fix: str | None = None
    covered_every_route: bool
    earlier_release: bool = False
    """It failed, and the pod template or the routes have changed since."""


@dataclass(frozen=True, kw_only=True)
class AuditedWorkload(WorkloadId):
    file: str | None = None
    """Where it is defined; for a chart, in which template."""
    line: int | None = None
    answer: Answer | None = None
    """`finding`: it has an error or a warning. `unknown`: none, but some rule could not decide."""
    budget: TimeBudget | None = None
    """None where no Service sends the workload traffic."""
    last_drill: DrillEvidence | None = None
    rollouts: list[SeenRollout] = field(default_factory=list)
    """On a cluster: the last few times that the operator saw its pods stop, newest first."""
    ignored_rules: list[str] = field(default_factory=list)
    """Those that its profiles switch off."""
    team: str | None = None
    """The value of its `teamLabel`."""

    @property
    def id(self) -> WorkloadId:
        return WorkloadId.of(self, self.origin)


@dataclass(kw_only=True)
class _AboutWorkload(Plain):
    workload: WorkloadRef
    origin: str | None = None
    """The chart, overlay or file that deploys the workload."""

    @property
    def workload_id(self) -> WorkloadId:
        return WorkloadId.of(self.workload, self.origin)


@dataclass(kw_only=True)
class Exemption(_AboutWorkload):
    rule: str
    reason: str


@dataclass(kw_only=True)
class Unknown(_AboutWorkload):
    """Something that a rule needed and the objects do not say. It is no finding."""

    rule: str
    message: str


@dataclass(kw_only=True)
class InputProblem(Plain):
    """Input that was not audited, and why."""

    file: str | None = None
    line: int | None = None
    message: str
    reason: str | None = None
    """A word that all inputs left out for the same reason share, such as `remote-chart`."""


@dataclass(kw_only=True)
class AuditResult(Plain):
    schema_version: Literal[1] = 1
    kind: Literal["audit"] = "audit"
    verdict: Verdict
    fail_on: FailOn = "error"
    """The lowest severity that fails the audit."""
    workloads: list[AuditedWorkload]
    findings: list[Finding]
    exemptions: list[Exemption] = field(default_factory=list)
    unknowns: list[Unknown] = field(default_factory=list)
    problems: list[InputProblem] = field(default_factory=list)
    """Input that could not be read or rendered."""
    not_checked: list[InputProblem] = field(default_factory=list)
    """Valid input that the audit cannot see into, such as a remote chart or a DeploymentConfig."""
    skipped_checks: list[str] = field(default_factory=list)
    """Checks that could not be made: rights were missing, or a profile selected nothing."""
    baselined: int = 0
    """Findings left out because the baseline has them."""
    baselined_findings: list[Finding] = field(default_factory=list)
    audited_at: datetime | None = None
    sources: list[str] = field(default_factory=list)
    """What was audited: the paths as given, or a cluster's context and namespace."""
    team_label: str | None = None
    """The label that names a workload's team."""

    @property
    def at_risk(self) -> set[WorkloadId]:
        """The workloads that have an error or a warning."""
        serious = (finding for finding in self.findings if finding.severity != "info")
        return {workload for finding in serious for workload in finding.workload_ids}

    @property
    def gaps(self) -> int:
        """How many things were not checked, for any reason."""
        return len(self.problems) + len(self.not_checked) + len(self.skipped_checks)

    @property
    def headline(self) -> Headline:
        """The verdict in a word for people, who should not read PASS over warnings, gaps or unknowns."""
        if self.verdict == "fail":
            return "FAIL"
        if any(finding.severity != "info" for finding in self.findings):
            return "AT RISK"
        return "INCONCLUSIVE" if self.verdict == "inconclusive" or self.gaps or self.unknowns else "PASS"
