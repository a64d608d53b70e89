"""What load to send, and what became of it."""

from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from lastcall.model.base import Model

PROTOCOLS = tuple(module.name for module in iter_modules([str(Path(__file__).parents[1] / "load/protocols")]))
"""Each is a file there, so that a new one is at once an option and a value in the CRDs."""
if TYPE_CHECKING:
    Protocol = str
else:
    Protocol = Literal[PROTOCOLS]

Lane = Literal["fresh", "reused", "slow"]
Outcome = Literal["502", "status", "refused", "unreachable", "reset", "cut-body", "timeout", "garbled"]
"""How a request was dropped. `status` is any unexpected status but 502."""
IDLE_RACE_SECONDS = 0.01
"""Longer than a write needs to cross a close on the wire, shorter than a handler that was at work."""
RequestPath = Annotated[str, Field(pattern=r"^/[!-~]*$", max_length=2048)]


class RequestSpec(Model):
    protocol: Protocol = "http"
    method: str = Field("GET", pattern=r"^[A-Z]{1,20}$")
    path: RequestPath = "/"
    """For gRPC, `/package.Service/Method`; `/` asks the health service."""
    slow_path: RequestPath | None = None
    """Long requests, sent in the `slow` lane beside the quick ones."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    headers_dir: str | None = None
    """A folder on the runner, such as a mounted Secret, with one file per header."""
    body_base64: str = Field("", repr=False)
    timeout: float = Field(5, gt=0, le=3600)
    slow_timeout: float = Field(60, gt=0, le=3600)
    expect: list[Annotated[int, Field(ge=100, le=599)]] = Field(default_factory=list)
    """Statuses that count as served. Empty: any 2xx."""
    ca_pem: str | None = None


class Route(Model):
    """One way in to the service."""

    name: str
    """Such as `service/web`, `ingress/shop` or `url`."""
    origin: str
    """`scheme://host:port`: the Host header and TLS name, and where to connect unless `addresses` says."""
    path: RequestPath | None = None
    """In place of the request's path."""
    addresses: list[str] | None = None
    """`host:port` entries, of which each new connection takes one at random. Empty: it is refused."""


class LoadSpec(Model):
    routes: list[Route] = Field(min_length=1)
    request: RequestSpec = Field(default_factory=RequestSpec)
    rate: float = Field(100, ge=0.001, le=200_000)
    """Requests per second, shared evenly by all routes and lanes."""
    lanes: list[Literal["fresh", "reused"]] = Field(["fresh", "reused"], min_length=1)
    connections: int = Field(16, ge=1, le=10_000)
    """Kept-alive connections that each route rotates over. More open when all are busy."""
    duration: float = Field(gt=0, le=86_400)
    """The load ends by itself after this many seconds."""


class Drop(Model):
    """A dropped request. Past a cap, one entry stands for `count` like it that ended in the same tick."""

    route: str
    lane: Lane
    outcome: Outcome
    status: int | None = None
    detail: str = ""
    """The error, or the reply's RFC 9209 `Proxy-Status` error type, such as `connection_refused`."""
    connection: int = 0
    connected: float
    """When its connection was begun. Equal to `sent` for a connection's first request."""
    planned: float
    sent: float
    ended: float
    idle_race: bool = False
    """Written to a kept-alive connection that then closed without a byte of reply."""
    pod: str | None = None
    """Known only on connections made straight to a pod."""
    count: int = 1


class Tally(Model):
    requests: int = 0
    dropped: int = 0


class Latency(Model):
    """Seconds from planned send to end, over served requests outside the slow lane."""

    p50: float
    p99: float
    max: float
