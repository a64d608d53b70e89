"""The JSON lines that a runner reads on stdin and writes on stdout. Times are its monotonic clock's.

The runner imports this module, so it needs only the standard library.
"""

import json
from dataclasses import dataclass, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from lastcall.model.plain import Plain
from lastcall.model.traffic import Drain, Drop, Lane, Latency, LoadSpec, RequestSpec, Route

WIRE_VERSION = 3
TICK_SECONDS = 0.1
ASKED_SECONDS = 0.2


@dataclass(kw_only=True)
class Ping(Plain):
    """Answered by Pong."""

    op: Literal["ping"] = "ping"


@dataclass(kw_only=True)
class Check(Plain):
    """Send one unrecorded request down each route, all at once. Answered by Checked."""

    op: Literal["check"] = "check"
    routes: list[Route]
    request: RequestSpec


@dataclass(kw_only=True)
class Start(Plain):
    op: Literal["start"] = "start"
    spec: LoadSpec


@dataclass(kw_only=True)
class SetAddresses(Plain):
    """Change where a route's new connections go. Open connections stay where they are."""

    op: Literal["addresses"] = "addresses"
    route: str
    addresses: list[str]


@dataclass(kw_only=True)
class Probe(Plain):
    """Connect to a pod every 20 ms until its listener is as awaited. Answered by Listener."""

    op: Literal["probe"] = "probe"
    pod: str
    address: str
    until: Literal["open", "closed"]


@dataclass(kw_only=True)
class ProbeDrain(Plain):
    """Keep up to five requests open on a pod that is about to stop, as kept-alive clients of a route would.

    Answered by DrainProbed when the pod takes no more, or after Release.
    """

    op: Literal["probe-drain"] = "probe-drain"
    pod: str
    address: str
    route: str
    longest_hold: float = 60
    """How long it may keep the pod from ending, so that it is never what gets the pod killed."""
    slow_after: float = 0
    """How long to wait before the first request to the slow path."""


@dataclass(kw_only=True)
class Release(Plain):
    """The pod is gone: end its Probe and its ProbeDrain. Open requests run to their outcome."""

    op: Literal["release"] = "release"
    pod: str


@dataclass(kw_only=True)
class Stop(Plain):
    """Send no more, let open requests run to their outcome, and answer with the last Tick and Done."""

    op: Literal["stop"] = "stop"


@dataclass(kw_only=True)
class ServeNames(Plain):
    """Be a sealed copy's name server. Answered by NamesServed, and then by a NameAsked for each question."""

    op: Literal["serve-names"] = "serve-names"
    connect: list[str]


@dataclass(kw_only=True)
class DialApi(Plain):
    """See whether a NetworkPolicy keeps the runner from the API server. Answered by ApiDialled."""

    op: Literal["dial-api"] = "dial-api"


Command = Ping | Check | Start | SetAddresses | Probe | ProbeDrain | Release | Stop | ServeNames | DialApi


@dataclass(kw_only=True)
class Pong(Plain):
    op: Literal["pong"] = "pong"
    version: int = WIRE_VERSION
    time: float


@dataclass(kw_only=True)
class Answer(Plain):
    served: bool
    status: int | None = None
    detail: str = ""
    """What went wrong, in words."""
    location: str | None = None
    """Where a redirect points."""
    server: str = ""
    """The Server header of a reply that was served."""


@dataclass(kw_only=True)
class Checked(Plain):
    op: Literal["checked"] = "checked"
    answers: dict[str, Answer]
    """By route."""


@dataclass(kw_only=True)
class Tick(Plain):
    """What happened in one TICK_SECONDS, or for as long as the runner was kept from running."""

    op: Literal["tick"] = "tick"
    start: float
    end: float
    sent: dict[str, dict[Lane, int]]
    """Requests begun, by route and lane."""
    drops: list[Drop]
    """Those that ended in this tick."""
    latency: Latency | None = None
    lateness: float
    """The longest that a request was sent after its planned time."""
    gap: float = 0
    """The longest that a route had gone without a request at any moment."""
    unsent: dict[str, int]
    """Requests lost to a failure of the runner's own, by reason. They are never drops."""
    unsized: bool = False
    """Whether a reply has had neither a length nor chunks, so that its cut would look like its end."""


@dataclass(kw_only=True)
class Listener(Plain):
    op: Literal["listener"] = "listener"
    pod: str
    state: Literal["open", "closed"]
    time: float
    """When the first probe that found it so was begun."""


@dataclass(kw_only=True)
class DrainProbed(Plain):
    op: Literal["drain-probed"] = "drain-probed"
    pod: str
    drain: Drain


@dataclass(kw_only=True)
class Done(Plain):
    op: Literal["done"] = "done"
    latency: Latency | None = None
    cpu_seconds: float


@dataclass(kw_only=True)
class Failed(Plain):
    """The runner cannot go on."""

    op: Literal["failed"] = "failed"
    message: str
    bad_input: bool = False


@dataclass(kw_only=True)
class NamesServed(Plain):
    op: Literal["names-served"] = "names-served"
    address: str
    upstream: str
    """The cluster's name server."""
    searches: list[str]
    addresses: dict[str, list[str]]
    """Of each connected name, by its shortest spelling."""


@dataclass(kw_only=True)
class NameAsked(Plain):
    """Sent at most once in ASKED_SECONDS for one name and client."""

    op: Literal["name-asked"] = "name-asked"
    name: str
    client: str
    found: bool
    """False: the seal refused it."""


@dataclass(kw_only=True)
class ApiDialled(Plain):
    op: Literal["api-dialled"] = "api-dialled"
    connected: bool


Message = (
    Pong | Checked | Tick | Listener | DrainProbed | Done | Failed | NamesServed | NameAsked | ApiDialled
)

_COMMANDS = {kind.op: kind for kind in get_args(Command)}
_field_types = cache(get_type_hints)


def encode(message: Command | Message) -> bytes:
    """One line of JSON. Fields that are None are left out, so they need that default."""
    return json.dumps(message, default=_set_fields, separators=(",", ":")).encode() + b"\n"


def decode_command(line: bytes) -> Command:
    """Values are not checked again: the sender has validated the user's input."""
    fields = json.loads(line)
    command: Command = _build(_COMMANDS[fields["op"]], fields)
    return command


def _set_fields(value: Plain) -> dict[str, object]:
    return {name: field for name, field in vars(value).items() if field is not None}


def _build(kind: Any, value: Any) -> Any:
    """Turn JSON into a dataclass, a list of them or an optional one. Anything else stays as it is."""
    if get_origin(kind) is UnionType:
        return _build(get_args(kind)[0], value)
    if get_origin(kind) is list:
        return [_build(get_args(kind)[0], item) for item in value]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _build(_field_types(kind)[name], field) for name, field in value.items()})
    return value
