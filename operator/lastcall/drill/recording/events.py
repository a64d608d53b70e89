"""What can happen during a drill. Stages, runners and the engine emit these, and the reducer reads them."""

from dataclasses import dataclass, field

from lastcall.drill.recording.record import LEAST_WATCH_DELAY, Clients
from lastcall.jobs.ledger import Line
from lastcall.model.drill import ContainerTimeline, Disruption
from lastcall.model.jobs import JobOptions
from lastcall.model.wire import Done, Tick


@dataclass(frozen=True)
class Event:
    time: float
    """Seconds since `Started`. The times of earlier events are not kept."""


@dataclass(frozen=True)
class Started(Event):
    """The load begins. What happened to pods until now is not part of the drill."""

    rate: float = 0
    """The requests per second that were asked for; 0 if no load is sent."""
    proxied: tuple[str, ...] = ()
    on_readiness_route: bool = False
    least_delay: float = 0
    watch_delay: float = LEAST_WATCH_DELAY
    clock_error: float = 0
    clients: Clients = field(default_factory=Clients)
    worker: bool = False
    no_jobs: bool = False
    client_nodes: tuple[str, ...] = ()
    """Where the runners are, if the Service routes only to pods on the client's node."""


@dataclass(frozen=True)
class Disrupted(Event):
    """A round begins. Pod deletions that this kind of disruption explains are counted as the drill's."""

    how: Disruption = "restart"
    evicted: str | None = None
    """The UID of the pod, for an eviction."""


@dataclass(frozen=True)
class WatchLagged(Event):
    """A watch took this long to report a change that the drill made."""

    seconds: float


@dataclass(frozen=True)
class WatchResumed(Event):
    """A watch had been down for this long, so the changes that it now reports come late."""

    seconds: float


@dataclass(frozen=True)
class Aborted(Event):
    """The drill will not have seen the whole rollout, so it cannot pass."""

    reason: str


@dataclass(frozen=True)
class Missed(Event):
    """A part of the rollout was not seen. The rest can still fail the drill, but nothing is proven."""

    reason: str


@dataclass(frozen=True)
class Noted(Event):
    note: str


@dataclass(frozen=True)
class Ended(Event):
    """No more requests are sent."""


@dataclass(frozen=True)
class RunnerReported(Event):
    runner: int
    report: Tick | Done
    offset: float
    """Add this to a time of the runner to get the drill's time."""


@dataclass(frozen=True)
class EndpointsChanged(Event):
    ready: tuple[str, ...]
    """The node of each ready endpoint of the Service."""


@dataclass(frozen=True)
class RoutingChanged(Event):
    """New connections of a route that lastcall itself balances now go to these addresses."""

    route: str
    addresses: tuple[str, ...]


@dataclass(frozen=True)
class ServerRecognised(Event):
    """The pods' own replies name a well-known server."""

    server: str


@dataclass(frozen=True)
class OutsideChange(Event):
    """Something other than the drill changed the service's pods."""

    what: str


@dataclass(frozen=True)
class PodEvent(Event):
    uid: str
    """Names do not identify a pod: a StatefulSet reuses them."""


@dataclass(frozen=True)
class PodCreated(PodEvent):
    """Also emitted for a pod that was already there. It comes before any other event of that pod."""

    name: str
    containers: tuple[ContainerTimeline, ...]
    main: str
    """The container that serves or, where none is known to, the application's first."""
    grace_seconds: float | None
    readiness_probed: bool


@dataclass(frozen=True)
class PodAddressed(PodEvent):
    address: str
    """`host:port` of the drilled listener."""


@dataclass(frozen=True)
class PodStarted(PodEvent):
    """Its main container runs."""


@dataclass(frozen=True)
class PodReady(PodEvent):
    pass


@dataclass(frozen=True)
class PodDeleted(PodEvent):
    """It began to stop."""

    grace_seconds: float | None = None
    forced_by: str | None = None
    """Set if the pod was not stopped as in a rollout: the reason of its `DisruptionTarget` condition,
    `ShortGracePeriod`, or `NotDeleted` if it ended or vanished without a graceful deletion."""


@dataclass(frozen=True)
class EndpointAdded(PodEvent):
    pass


@dataclass(frozen=True)
class EndpointWithdrawn(PodEvent):
    pass


@dataclass(frozen=True)
class PodGone(PodEvent):
    pass


@dataclass(frozen=True)
class ContainerEvent(PodEvent):
    container: str


@dataclass(frozen=True)
class HookFailed(ContainerEvent):
    pass


@dataclass(frozen=True)
class ContainerSignalled(ContainerEvent):
    """Only the local stage sees this."""


@dataclass(frozen=True)
class ContainerCrashed(ContainerEvent):
    """It ended while its pod was not stopping."""

    exit_code: int
    out_of_memory: bool = False


@dataclass(frozen=True)
class ContainerExited(ContainerEvent):
    exit_code: int
    at_deadline: bool = False
    """The node's own times say that it ended when the grace period did."""
    out_of_memory: bool = False
    after_deletion: float | None = None
    """The seconds since its pod's deletion by the cluster's own times, which are whole seconds."""


@dataclass(frozen=True)
class JobEvent(Event):
    pass


@dataclass(frozen=True)
class JobsExpected(JobEvent):
    """The workload runs jobs, whether or not its logs can be read."""

    options: JobOptions


@dataclass(frozen=True)
class JobEnqueued(JobEvent):
    """Only where the log shows no starts."""

    id: str


@dataclass(frozen=True)
class LogEvent(JobEvent):
    uid: str
    container: str


@dataclass(frozen=True)
class LogRead(LogEvent):
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class LogMissed(LogEvent):
    why: str


@dataclass(frozen=True)
class LogClosed(LogEvent):
    """No more lines will come."""
