"""The result of taking a service through an outage of its dependency. Times are seconds since it began."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from lastcall.model.base import Verdict
from lastcall.model.validation import Model

DependencyState = Literal["healthy", "failing", "refusing", "hanging", "flaky"]
BreakerState = Literal["closed", "open", "half-open", "unknown"]
Backoff = Literal["fixed", "growing", "linear", "exponential"]
CheckStatus = Literal["pass", "fail", "unknown", "not-applicable"]


class Range(Model):
    """What the run proved of a figure. An exact one has equal ends."""

    low: float
    high: float | None = None
    """None: the run ended before the figure was reached."""


class Measurements(Model):
    """A figure is null if it was not measured or does not apply."""

    opens: bool | None = None
    """Whether requests stopped reaching the dependency while it answered with errors."""
    failures_to_open: Range | None = None
    counts: Literal["calls", "requests"] | None = None
    """What `failuresToOpen` counts: requests, where a call and its retries are one failure."""
    fail_fast_seconds: Range | None = None
    """The median time of a reply while the breaker was open."""
    open_seconds: Range | None = None
    half_open_calls: Range | None = None
    close_seconds: Range | None = None
    """From the dependency's recovery, just after a failed trial, until requests keep succeeding."""
    opens_on_refusals: bool | None = None
    opens_on_timeouts: bool | None = None
    attempts: Range | None = None
    """Calls per request, the first included."""
    retry_delay_seconds: list[float] = Field(default_factory=list)
    """The median delay before each retry, for the first ten."""
    backoff: Backoff | None = None
    """`growing`: too few retries, or too much jitter, to tell linear from exponential."""
    jitter: bool | None = None
    timeout_seconds: Range | None = None
    reuses_connections: bool | None = None


class Check(Model):
    name: str
    status: CheckStatus
    required: bool
    """Whether it decides the verdict. One that fails and is not required is a warning."""
    measured: str
    """What was seen, in words."""
    expected: str = ""
    fix: str = ""
    """Set when it fails."""


class DependencySpan(Model):
    start: float
    end: float
    state: DependencyState


class BreakerSpan(Model):
    start: float
    end: float
    state: BreakerState


class CallBucket(Model):
    """The requests sent, and the calls that arrived, in one stretch of time."""

    start: float
    requests: int = 0
    failed: int = 0
    """Requests that got an error or no reply."""
    calls: int = 0


class BreakerResult(Model):
    schema_version: Literal[1] = 1
    kind: Literal["breaker"] = "breaker"
    verdict: Verdict
    reasons: list[str]
    """Why the verdict is what it is, the most important first."""
    command: str
    """The program's name. Its arguments may hold secrets."""
    started_at: datetime
    duration: float = 0
    requests: int = 0
    calls: int = 0
    """Calls that reached the stand-in dependency."""
    measurements: Measurements = Field(default_factory=Measurements)
    checks: list[Check] = Field(default_factory=list)
    dependency_states: list[DependencySpan] = Field(default_factory=list)
    breaker_states: list[BreakerSpan] = Field(default_factory=list)
    """As the traffic showed them. Empty: no breaker was seen to open."""
    bucket_seconds: float = 0.1
    buckets: list[CallBucket] = Field(default_factory=list)
    """At most 600, however long the run."""
    notes: list[str] = Field(default_factory=list)
    """Limits of the verdict."""
