"""What load to send, and what became of it. Plain dataclasses, since the runner imports them."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, get_args

from lastcall.model.plain import Limits, Plain

Protocol = Literal["grpc", "http", "http2", "sse", "websocket"]
"""Each is a module in load/protocols."""
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)

Lane = Literal["fresh", "reused", "slow"]
Outcome = Literal["502", "status", "refused", "unreachable", "reset", "cut-body", "timeout", "garbled"]
"""How a request was dropped. `status` is any unexpected status but 502."""
IDLE_RACE_SECONDS = 0.01
"""Longer than a write needs to cross a close on the wire, shorter than a handler that was at work."""
LONGEST_CLOSE_SECONDS = 0.25
"""On a busy node a server can take this long to close its idle connections, and a request can wait on one."""
TOO_QUICK_SECONDS = 0.0009
"""A handler that is quicker waits for nothing, so no exit can be told from the close of idle connections."""
ALWAYS_OPEN_SECONDS = 0.25
"""Without keep-alive a pod is probed at this interval, so only a longer reply is sure to be open."""
DrainOutcome = Literal[
    "drained", "sent-away", "no-keep-alive", "too-quick", "cut", "left-open", "no-length", "unseen"
]
TEXT_MISSING = "the expected text is missing"
SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")
IDEMPOTENT_METHODS = (*SAFE_METHODS, "PUT", "DELETE")
RequestPath = Annotated[str, Limits(pattern=r"^/[!-~]*$", max_length=2048)]


@dataclass(kw_only=True)
class RequestSpec(Plain):
    protocol: Protocol | None = None
    """None: a cluster drill takes it from the Service's port, and all else uses `http`."""
    method: Annotated[str, Limits(pattern=r"^[A-Z]{1,20}$")] = "GET"
    path: RequestPath = "/"
    """For gRPC, `/package.Service/Method`; `/` asks the health service."""
    slow_path: RequestPath | None = None
    """Long requests, sent in the `slow` lane beside the quick ones."""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    headers_dir: str | None = None
    """A folder on the runner, such as a mounted Secret, with one file per header."""
    body_base64: str = field(default="", repr=False)
    timeout: Annotated[float, Limits(gt=0, le=3600)] = 5
    slow_timeout: Annotated[float, Limits(gt=0, le=3600)] = 60
    expect: list[Annotated[int, Limits(ge=100, le=599)]] = field(default_factory=list)
    """Statuses that count as served. Empty: any 2xx."""
    expect_text: Annotated[str, Limits(max_length=4096)] = field(default="", repr=False)
    """Text that the body of a reply must hold. Replies to `slow_path` are not checked."""
    ca_pem: str | None = None

    @property
    def is_resent(self) -> bool:
        """Whether clients send it again when a kept-alive connection closes under it (RFC 9110, 9.2.2)."""
        return self.protocol != "grpc" and self.method in IDEMPOTENT_METHODS

    @property
    def is_read_only(self) -> bool:
        """Whether it is known to change nothing, so that more of them than the rate do no harm."""
        if self.protocol == "grpc":
            return self.path == "/"
        return not self.body_base64 if self.protocol == "websocket" else self.method in SAFE_METHODS


@dataclass(kw_only=True)
class Route(Plain):
    """One way in to the service."""

    name: str
    """Such as `service/web`, `ingress/shop` or `url`."""
    origin: str
    """`scheme://host:port`: the Host header and TLS name, and where to connect unless `addresses` says."""
    path: RequestPath | None = None
    """In place of the request's path."""
    addresses: list[str] | None = None
    """`host:port` entries, of which each new connection takes one at random. Empty: it is refused."""


@dataclass(kw_only=True)
class LoadSpec(Plain):
    routes: Annotated[list[Route], Limits(min_length=1)]
    request: RequestSpec = field(default_factory=RequestSpec)
    rate: Annotated[float, Limits(ge=0.001, le=200_000)] = 100
    """Requests per second, shared evenly by all routes and lanes."""
    lanes: Annotated[list[Literal["fresh", "reused"]], Limits(min_length=1)] = field(
        default_factory=lambda: ["fresh", "reused"]
    )
    connections: Annotated[int, Limits(ge=1, le=10_000)] = 16
    """Kept-alive connections that each route rotates over. More open when all are busy."""
    duration: Annotated[float, Limits(gt=0, le=86_400)]
    """The load ends by itself after this many seconds."""


@dataclass(kw_only=True)
class Drop(Plain):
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
    unread: bool = False
    """TCP shows that the server closed the connection without having read the request."""
    pod: str | None = None
    """Known only on connections made straight to a pod."""
    count: int = 1


@dataclass(kw_only=True)
class Drain(Plain):
    """What became of the requests that were sent straight to a pod as it stopped."""

    outcome: DrainOutcome
    """`drained`: it finished its requests. `sent-away`: it told its clients to leave. `no-keep-alive`: it had
    no lasting clients. `too-quick`: it closed requests that were held open, and its replies are too quick
    to show more. `cut`: it broke off requests.
    `left-open`: it neither read nor closed idle connections. `no-length`: a reply ended in a way that
    a cut does too. `unseen`: no request was open as it stopped."""
    began: float
    ended: float
    requests: int = 0
    """They are sent beside the load, and count as its requests only if they are dropped."""
    reply_seconds: float | None = None
    """How long the pod typically worked on one."""
    longest_reply: float = 0
    stopped: float | None = None
    """When it first closed its listener or a connection, or told a client to leave."""
    last_reply: float | None = None
    """When the last reply after that ended."""
    longest_finished: float = 0
    """How long the longest of those replies took."""
    slow_sent: float | None = None
    """When the last request to the slow path that it finished had begun."""
    closed_idle: bool = False
    """It closed idle connections without notice."""
    crossed: int = 0
    """Requests that met such a close. The probe's pace provokes that, so they are no drops."""
    broke_off: bool = False
    """Without keep-alive: it ended a request too soon. That is no drop, as routing may have moved on."""
    throttled: bool = False
    """It turned requests down for coming too fast, and the probe slowed down."""

    def shifted(self, offset: float) -> "Drain":
        """The same on another clock."""
        times = {
            name: getattr(self, name) for name in ("began", "ended", "stopped", "last_reply", "slow_sent")
        }
        changes: dict[str, Any] = {name: time + offset for name, time in times.items() if time is not None}
        return replace(self, **changes)


@dataclass(kw_only=True)
class Tally(Plain):
    requests: int = 0
    dropped: int = 0


@dataclass(kw_only=True)
class Latency(Plain):
    """Seconds from planned send to end, over served requests outside the slow lane."""

    p50: float
    p99: float
    max: float
