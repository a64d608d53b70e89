"""What a breaker test saw. The experiment fills it in, and the analysis only reads it."""

from dataclasses import dataclass, field
from typing import Literal

from lastcall.model.breaker import DependencyState

Step = Literal[
    "start",
    "baseline",
    "outage",  # one request at a time against errors, until one makes no call
    "surge",  # many at once between those, to keep up the rate
    "open",  # one at a time, until a trial call comes
    "trial",  # the request of that call, and a burst beside it
    "recovery",
    "capacity",  # a burst while the breaker is closed
    "wave",  # many at once against refusals or hangs
    "check",  # one after a wave, to see if the breaker has opened
    "hang",
    "sample",  # a request whose every call fails, to time its retries
    "padding",  # successes between those failures, which keep the breaker closed
]


@dataclass
class Call:
    """One call from the service to the stand-in dependency."""

    target: str
    connection: int
    arrived: float
    ended: float | None = None
    outcome: Literal["served", "failed", "abandoned"] | None = None


@dataclass
class Exchange:
    """A request to the service. Its `calls` are reliable only if no other request could call meanwhile."""

    step: Step
    sent: float
    ended: float | None = None
    """None if it timed out."""
    status: int | None = None
    succeeded: bool = False
    calls: list[Call] = field(default_factory=list)

    @property
    def short_circuited(self) -> bool:
        """Whether the service answered without calling, with an error or a fallback."""
        return self.ended is not None and not self.calls

    @property
    def served(self) -> bool:
        return self.succeeded and bool(self.calls)

    def calls_to(self, target: str) -> list[Call]:
        return [call for call in self.calls if call.target == target]


@dataclass
class Burst:
    """Requests that were sent together while the dependency held every call."""

    size: int
    passed: int
    """Calls that were held at once."""
    queued: bool
    """Some requests had neither called nor ended when the calls were let go."""
    sent: float
    released: float
    next_call: float | None = None
    """When the first call after that arrived."""


@dataclass
class Recovery:
    began: float
    ended: float
    exchanges: list[Exchange]
    complete: bool


@dataclass
class Recording:
    exchanges: list[Exchange] = field(default_factory=list)
    dependency_states: list[tuple[float, DependencyState]] = field(default_factory=list)
    stalls: list[tuple[float, float]] = field(default_factory=list)
    """When lastcall itself got no CPU."""
    duration: float = 0
    calls_per_request: int = 1
    """How many calls a request makes while the dependency is healthy."""
    retry_target: str | None = None
    """A call that every healthy request makes exactly once, so that a repeat of it is a retry."""
    failure_limit: int = 0
    """The outage lasts for more failed requests than this, unless the breaker opens."""
    trial: Burst | None = None
    capacity: Burst | None = None
    recoveries: list[Recovery] = field(default_factory=list)
    opens_on: dict[DependencyState, bool] = field(default_factory=dict)
    hang_ended: float | None = None
    """When the wait for a timeout was over."""
    crash: str | None = None
    """How the service exited during the outage."""
    stopped: str | None = None
    """Why the run ended early."""
    stray_calls: bool = False
    """Calls came outside any request, so calls cannot be matched to requests."""

    def of(self, *steps: Step) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.step in steps]

    def stalled(self, start: float, end: float) -> float:
        return sum(max(0, min(end, until) - max(start, since)) for since, until in self.stalls)
