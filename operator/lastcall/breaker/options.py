"""The options of a breaker test."""

from dataclasses import dataclass, field

import httpx

from lastcall.model.traffic import RequestSpec


@dataclass(frozen=True)
class BreakerOptions:
    command: list[str]
    dependency_env: dict[str, str]
    """Each variable's value, with {url}, {host} and {port} standing for the stand-in's."""
    request: RequestSpec = field(default_factory=RequestSpec)
    port: int | None = None
    """For a service that does not take $PORT."""
    upstream: httpx.URL | None = None
    failure_status: int = 500
    wait_seconds: float = 90
    """The longest wait for any one thing, such as the start, a reply or a trial call."""
