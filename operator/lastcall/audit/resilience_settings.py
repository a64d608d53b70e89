"""Breakers, retries and timeouts, in one form whatever declares them."""

from dataclasses import dataclass, field
from typing import Literal

from lastcall.audit.problems import Doubt, Problem
from lastcall.objects.fields.paths import duration
from lastcall.objects.inventory.places import Place, Setting

Layer = Literal["edge", "mesh", "application"]


@dataclass
class Breaker:
    place: Place
    failure_threshold: Setting | None = None
    open_seconds: Setting | None = None
    half_open_calls: Setting | None = None
    can_trip: bool = True
    flaws: list[Problem] = field(default_factory=list)


@dataclass
class Retry:
    place: Place
    source: str
    layer: Layer
    attempts: Setting
    """Tries per request, the first included."""
    per_try: Setting | None = None
    overall: Setting | None = None
    backoff: bool | None = None
    """None: unknown."""
    jitter: bool | None = None
    delay_hint: str = "its delay settings"
    repeats_writes: Literal["no", "maybe", "surely"] = "no"
    """Whether a POST that may have reached the server is sent again."""
    flaws: list[Problem] = field(default_factory=list)

    @property
    def active(self) -> bool:
        return self.attempts.value is None or self.attempts.value > 1


@dataclass
class Timeout:
    place: Place
    source: str
    limit: Setting | None
    """None: this route has no timeout."""


ResilienceSetting = Breaker | Retry | Timeout | Doubt


def repeats_writes(on_reply: bool, methods: list[str | None]) -> Literal["no", "maybe", "surely"]:
    """`methods` holds what each of a route's matches takes; None takes any."""
    if not on_reply:
        return "no"
    if any(method and ("POST" in method or "PATCH" in method) for method in methods):
        return "surely"
    return "maybe" if None in methods or not methods else "no"


def timed(name: str, value: object, place: Place) -> Setting | None:
    """None where it is unset or 0, which every proxy takes for no limit."""
    seconds = duration(value)
    return Setting(name, seconds, place) if seconds else None
