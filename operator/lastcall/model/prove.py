"""The result of `lastcall prove`."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from lastcall.model.base import KubeObject, Verdict, WorkloadRef
from lastcall.model.drill import DrillResult, Progress
from lastcall.model.validation import Model


class PatchPart(Model):
    """One change in the patch."""

    summary: str
    """Such as "Sleep 5 s before web is signalled"."""
    cause: str
    """The cause that it mends."""
    container: str | None = None
    snippet: str
    """The change as YAML. A field that two changes set stands with the later one."""
    drops_removed: int | None = None
    """Of the drops in the round `before`, those of its cause that the round `after` no longer has."""
    failed_without: list[int] = Field(default_factory=list)
    """The indexes of the rounds that lacked it and repeated a fault."""
    note: str | None = None
    """Why it is needed where the drops do not show it, or which part of it was not measured."""


class ProveResult(Model):
    schema_version: Literal[1] = 1
    kind: Literal["prove"] = "prove"
    verdict: Verdict
    """`pass`: the workload passed two rounds with `patch`, which is empty if it needs none."""
    reasons: list[str]
    target: WorkloadRef
    started_at: datetime
    duration: float = 0
    rounds: list[DrillResult] = Field(default_factory=list)
    """The drills of the copies. The first two are of the workload as it is."""
    round_titles: list[str] = Field(default_factory=list)
    """What each round tried."""
    before: int = 0
    """The index of the round that stands for the workload as it is."""
    after: int | None = None
    """The index of a round that ran with exactly `patch`. None where that is empty."""
    patch: KubeObject = Field(default_factory=dict)
    """A strategic merge patch of the workload. Unless the verdict is `pass`, it is the part that helped."""
    fingerprint: dict[str, str] = Field(default_factory=dict)
    """A short digest of each field that bears on the patch, by which `fix --from` sees a later change."""
    changes: list[PatchPart] = Field(default_factory=list)
    command: str | None = None
    """The `kubectl patch` command that applies it."""
    owner: str | None = None
    """The Helm release, Argo CD application or Flux object that would undo that command."""
    code_fixes: list[str] = Field(default_factory=list)
    """For each cause that no change to the manifest mended: what to change, and where. Can span lines."""
    written: list[str] = Field(default_factory=list)
    """The files that `--write` changed."""
    notes: list[str] = Field(default_factory=list)


class Untried(Model):
    target: WorkloadRef
    reason: str


class ProofsResult(Model):
    """`lastcall prove` on several workloads."""

    schema_version: Literal[1] = 1
    kind: Literal["proofs"] = "proofs"
    verdict: Verdict
    """The worst of the proofs'."""
    started_at: datetime
    duration: float = 0
    proofs: list[ProveResult]
    untried: list[Untried] = Field(default_factory=list)
    """The workloads that `--all` left out. The verdict does not cover them."""


class ProveProgress(Model):
    """News of one round, for a live display. With neither `drill` nor `result`, its copy is starting."""

    target: WorkloadRef
    number: int
    title: str
    drill: Progress | None = None
    result: DrillResult | None = None
