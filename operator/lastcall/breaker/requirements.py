"""The policy that a breaker test checks, and how many requests and seconds that takes."""

from dataclasses import dataclass

from lastcall.model.errors import InputError
from lastcall.model.policy import Bound, BreakerPolicy

# These apply without a profile. Where a profile sets no bound, exceeding one is only a warning.
DEFAULT_HALF_OPEN_CALLS = Bound(max=10)
DEFAULT_ATTEMPTS = Bound(max=5)
DEFAULT_TIMEOUT_SECONDS = 30
DEFAULT_POLICY = BreakerPolicy(
    required=True,
    half_open_calls=DEFAULT_HALF_OPEN_CALLS,
    timeout_seconds=Bound(max=DEFAULT_TIMEOUT_SECONDS),
    require_backoff=True,
    require_jitter=True,
)
FAILURE_LIMIT = 110  # Resilience4j's defaults open at the hundredth call
WAVE_SIZE = 20  # requests at once: twice the trial calls that are allowed by default
MAX_WAVE_SIZE = 200  # well within the usual limit of 1,024 open files, at three sockets for each request


@dataclass(frozen=True)
class Requirements:
    policy: BreakerPolicy

    @classmethod
    def of(cls, policy: BreakerPolicy | None) -> Requirements:
        requirements = cls(policy or DEFAULT_POLICY)
        if requirements.burst_size > MAX_WAVE_SIZE:
            raise InputError(
                f"breaker.halfOpenCalls: at most {MAX_WAVE_SIZE - 1} trial calls can be measured"
            )
        return requirements

    @property
    def failure_limit(self) -> int:
        return max(FAILURE_LIMIT, self.exact_failures)

    @property
    def exact_failures(self) -> int:
        return int(_highest(self.policy.failure_threshold))

    @property
    def burst_size(self) -> int:
        return max(WAVE_SIZE, int(_highest(self.policy.half_open_calls)) + 1)

    @property
    def open_wait(self) -> float:
        return _safely_past(_highest(self.policy.open_seconds))

    @property
    def timeout_wait(self) -> float:
        bound = self.policy.timeout_seconds
        if bound and bound.max is not None:
            return _safely_past(bound.max)
        return _safely_past(max(DEFAULT_TIMEOUT_SECONDS, 2 * _highest(bound)))


def tolerance(seconds: float) -> float:
    """How far a time may be off, so that a timer set to exactly a bound passes."""
    return 0.05 * seconds + 0.1


def _safely_past(seconds: float) -> float:
    return seconds + tolerance(seconds) + 1


def _highest(bound: Bound | None) -> float:
    return (bound.max or bound.min or 0) if bound else 0
