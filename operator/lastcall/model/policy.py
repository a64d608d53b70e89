"""What a profile demands of workloads."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from lastcall.model.plain import Limits, Plain, server_checks

RuleSeverities = dict[str, Literal["error", "warning", "info", "ignore"]]
MIN_FITS_MAX = "min must not be above max"


@dataclass(kw_only=True)
class ShutdownPolicy(Plain):
    require_pre_stop: bool = False
    """Make a missing delay before the stop signal an error, not a warning."""
    routing_lag_seconds: Annotated[float, Limits(ge=0, le=3600)] | None = None
    """How long a deleted pod still gets new requests; `lastcall calibrate` measures it. Unset: assumed."""
    drain_seconds: Annotated[float, Limits(ge=0, le=86400)] | None = None
    """How long open requests need to finish after the stop signal."""
    native_sidecars: bool | None = None
    """Whether the mesh injects its proxy as a native sidecar. Live pods and annotations overrule this."""


@dataclass(kw_only=True)
class Bound(Plain):
    __pydantic_config__ = Plain.__pydantic_config__ | {
        "json_schema_extra": server_checks(
            ("!has(self.min) || !has(self.max) || self.min <= self.max", MIN_FITS_MAX)
        )
    }

    min: Annotated[float, Limits(ge=0, le=1_000_000_000)] | None = None
    """The lowest value allowed."""
    max: Annotated[float, Limits(ge=0, le=1_000_000_000)] | None = None
    """The highest value allowed."""
    env: Annotated[str, Limits(min_length=1, max_length=253)] | None = None
    """The environment variable that holds this setting, where the application has its own."""

    def __post_init__(self) -> None:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(MIN_FITS_MAX)


@dataclass(kw_only=True)
class BreakerPolicy(Plain):
    required: bool = False
    """Make a missing circuit breaker an error."""
    failure_threshold: Bound | None = None
    """Failures until the breaker opens."""
    open_seconds: Bound | None = None
    """How long the breaker stays open before it tries again."""
    half_open_calls: Bound | None = None
    """Trial calls that pass while the breaker is half-open."""
    attempts: Bound | None = None
    """Tries per request, the first included."""
    timeout_seconds: Bound | None = None
    """How long a call may take. Setting this makes a missing timeout an error."""
    require_backoff: bool = False
    """Make retries whose delays do not grow an error."""
    require_jitter: bool = False
    """Make retries without jitter an error."""
    backoff_env: Annotated[str, Limits(min_length=1, max_length=253)] | None = None
    """The application's environment variable that turns backoff on, unless it is 0 or false."""
    jitter_env: Annotated[str, Limits(min_length=1, max_length=253)] | None = None
    """The application's environment variable that turns jitter on, unless it is 0 or false."""

    @property
    def variable_names(self) -> list[str]:
        bounds = (
            self.failure_threshold,
            self.open_seconds,
            self.half_open_calls,
            self.attempts,
            self.timeout_seconds,
        )
        return [bound.env for bound in bounds if bound and bound.env]


@dataclass(kw_only=True)
class Policy(Plain):
    """The part of a profile's spec that the audit judges by."""

    shutdown: ShutdownPolicy = field(default_factory=ShutdownPolicy)
    """How workloads must shut down."""
    breaker: BreakerPolicy = field(default_factory=BreakerPolicy)
    """Bounds for circuit breakers, retries and timeouts."""
    rules: Annotated[RuleSeverities, Limits(max_length=100)] = field(default_factory=dict)
    """A severity per rule, in place of the rule's own."""
    allow_exemptions: bool = True
    """Whether an annotation with a reason can exempt a workload from a rule."""
