"""The result of `lastcall prove`."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from lastcall.model.base import KubeObject, Model, Verdict, WorkloadRef
from lastcall.model.drill import DrillResult, Progress


class PatchPart(Model):
    """One change in the patch."""

    summary: str
    """Such as "Sleep 5 s before web is signalled"."""
    cause: str
    """The cause that it mends."""
    container: str | None = None
    snippet: str
    """The change as YAML."""
    drops_removed: int | None = None
    """How many more requests a round without it dropped. None: no round was run without it."""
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
    """The drills of the copy, in order. The first is of the workload as it is."""
    round_titles: list[str] = Field(default_factory=list)
    """What each round tried."""
    after: int | None = None
    """The index of the last round that ran with exactly `patch`. None where that is empty."""
    patch: KubeObject = Field(default_factory=dict)
    """A strategic merge patch of the workload. Unless the verdict is `pass`, it is the part that helped."""
    changes: list[PatchPart] = Field(default_factory=list)
    command: str | None = None
    """The `kubectl patch` command that applies it."""
    owner: str | None = None
    """The Helm release, Argo CD application or Flux object that would undo that command."""
    code_fixes: list[str] = Field(default_factory=list)
    """For each cause that no change to the manifest mended: what to change in the server. Can span lines."""
    written: list[str] = Field(default_factory=list)
    """The files that `--write` changed."""
    notes: list[str] = Field(default_factory=list)


class ProveProgress(Model):
    """A running `lastcall prove`, for a live display."""

    titles: list[str]
    """Of the finished rounds, and then of the one that runs."""
    finished: list[DrillResult]
    drill: Progress | None = None
    """None while the copy starts."""
