"""All that a drill saw: the analysis's only input. Times are seconds since the load began."""

from dataclasses import dataclass, field

from lastcall.drill.recording.symptoms import Symptom, symptoms
from lastcall.jobs.account import Account
from lastcall.model.drill import PodTimeline
from lastcall.model.traffic import Drop

type Span = tuple[float, float]

# A watch reports a change after it happened, and may reach us later than it reaches the kubelet.
LEAST_WATCH_DELAY = 0.5


@dataclass(frozen=True)
class OutsideChange:
    """A change to the service's pods that the drill did not make, such as a crash."""

    time: float
    what: str


@dataclass(frozen=True)
class Sample:
    """One request sent straight to a pod, to learn whether it can serve."""

    pod: str
    time: float
    served: bool
    took: float = 0
    status: int | None = None
    timed_out: bool = False

    @property
    def ended(self) -> float:
        return self.time + self.took


@dataclass(frozen=True)
class Clients:
    """The clients that the load stands for, and how closely their pods were watched."""

    route_rate: float = 0
    """Requests per second on each route."""
    routes: int = 1
    kept_alive_share: float = 0
    """The part of them that goes over kept-alive connections."""
    replicas: int = 0
    timeout: float = 5
    slow_seconds: float = 0
    """How long a request to the slow path took before the load began."""
    resend: bool = True
    """They send a request again if an idle connection closes under it."""
    streams: int = 0
    """Open connections on which a cut shows even between requests, as with WebSocket."""
    through_caller: bool = False
    """They call another service, which may answer any failure of the pods with a plain 500."""
    pods_reached: bool = False
    """Listeners were watched, and new pods were asked directly."""
    drain_probed: bool = False
    """Requests were kept open on stopping pods."""


@dataclass
class Record:
    pods: list[PodTimeline] = field(default_factory=list)
    drops: list[Drop] = field(default_factory=list)
    duration: float = 0
    disrupted_at: list[float] = field(default_factory=list)
    outages: list[Span] = field(default_factory=list)
    """When the Service had no ready endpoint."""
    nodes_left_empty: set[str] = field(default_factory=set)
    """Those that lost their last ready endpoint, if the Service routes only within a node."""
    outside_changes: list[OutsideChange] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    routes: tuple[str, ...] = ()
    """Those that got load."""
    proxied: set[str] = field(default_factory=set)
    """Routes on which a proxy turns a connection's failure into a status."""
    on_readiness_route: bool = False
    least_delay: float = 0
    """A pod that stops listening sooner than this after deletion will refuse requests on some deploys."""
    clock_error: float = 0
    """How far a runner's times can be from ours."""
    watch_delay: float = LEAST_WATCH_DELAY
    abort_reasons: list[str] = field(default_factory=list)
    """Why the drill did not see the whole rollout."""
    missed: str | None = None
    """Why a part of the rollout was not seen, if so."""
    starved: str | None = None
    """Why lastcall itself fell behind in sending load or watching pods, if it did."""
    loaded: bool = True
    """Whether any load was sent."""
    worker: bool = False
    """Nothing sends it requests, so it must be shown to finish its jobs."""
    no_jobs: bool = False
    """The user says that it holds none."""
    clients: Clients = field(default_factory=Clients)
    reply_seconds: float = 0
    """The median latency of the load."""
    longest_reply: float = 0
    """The highest latency of the requests that were sent before the rollout."""
    unsized: bool = False
    """Whether replies had no Content-Length and were not chunked, so that a cut reply looked complete."""
    advised_sleep: int = 0
    """What another cause advises for the serving container. Set only while the causes are described."""
    jobs: Account | None = None
    """Set if the workload runs jobs."""
    notes: list[str] = field(default_factory=list)

    @property
    def slack(self) -> float:
        """The timing error: a pod may have changed this many seconds before we saw it change."""
        return self.watch_delay + self.clock_error

    def symptoms(self, drop: Drop) -> tuple[Symptom, ...]:
        if self.clients.through_caller and drop.status == 500:
            return ("connect", "cut", "error")
        return symptoms(drop, drop.route in self.proxied)

    def samples_of(self, pod: PodTimeline, start: float, end: float) -> list[Sample]:
        return [sample for sample in self.samples if sample.pod == pod.name and start <= sample.time <= end]
