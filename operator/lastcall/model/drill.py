"""The results of a load run and of a drill. Times are seconds since the load began."""

from datetime import datetime
from math import inf
from typing import Literal

from pydantic import Field

from lastcall.model.base import Verdict, WorkloadRef
from lastcall.model.checks import Check
from lastcall.model.jobs import Jobs, JobSpan
from lastcall.model.seal import Seal
from lastcall.model.traffic import Drain, Drop, Lane, Latency, Outcome, Tally
from lastcall.model.validation import Model

Phase = Literal["checking", "baseline", "waiting", "disrupting", "following", "settling"]
Disruption = Literal["restart", "evict", "trigger", "deploy"]
"""`deploy`: someone else started the rollout."""
DemoFault = Literal[
    "none",
    "exit-at-once",
    "close-listener",
    "ignore-sigterm",
    "close-database",
    "cut-keepalive",
    "ready-early",
    "drain-too-long",
]


class Bucket(Model):
    """The requests sent in one stretch of time."""

    start: float
    requests: int
    dropped: dict[Outcome, int] = Field(default_factory=dict)
    latency: Latency | None = None


class TrafficResult(Model):
    schema_version: Literal[1] = 1
    verdict: Verdict
    reasons: list[str]
    """Why the verdict is what it is, the weightiest first."""
    started_at: datetime
    duration: float = 0
    rate: float
    """Requests per second that were promised."""
    requests: int = 0
    dropped: int = 0
    seconds_lost: float | None = None
    """The share of requests dropped, summed over time, on the worst route. Multiply it by your own rate."""
    max_dropped: int = 0
    unsent: int = 0
    """Requests lost to a failure of lastcall's own. They are not drops."""
    by_outcome: dict[Outcome, int] = Field(default_factory=dict)
    """Drops by how they ended."""
    by_lane: dict[Lane, Tally] = Field(default_factory=dict)
    by_route: dict[str, Tally] = Field(default_factory=dict)
    latency: Latency | None = None
    bucket_seconds: float = 0.1
    buckets: list[Bucket] = Field(default_factory=list)
    """At most 600, however long the run."""
    drops: list[Drop] = Field(default_factory=list)
    """A sample of at most 200."""


class LoadResult(TrafficResult):
    kind: Literal["load"] = "load"
    url: str
    cpu_seconds: float


class ContainerTimeline(Model):
    """How one container of a pod stopped. None: it did not happen, or could not be seen."""

    name: str
    serves: bool = False
    """Whether the drilled port is its own."""
    sidecar: bool = False
    """A native sidecar, which gets its stop signal only after the other containers have exited."""
    server: str | None = None
    """The server that it was recognised to run, such as `nginx`."""
    hook_seconds: float | None = None
    """The preStop delay that it declares: 0 without a hook, None if the hook's length is unknown."""
    hook_outlives_server: bool = False
    """The hook signals the server and then waits, so it is killed with its container."""
    hook_failure: str | None = None
    hook_overran: bool = False
    """The hook failed only in that it was still running when the grace period ended."""
    signalled: float | None = None
    """When its stop signal came. Kubernetes does not report this, so there it is worked out from the hook."""
    exited: float | None = None
    exit_code: int | None = None
    killed: bool = False
    """Ended by SIGKILL when the grace period ran out."""
    out_of_memory: bool = False


class Crash(Model):
    """A container that ended by itself, in a pod that was not stopping."""

    time: float
    container: str
    exit_code: int
    out_of_memory: bool = False


class PodTimeline(Model):
    """What was seen of one pod. None: it did not happen, or could not be seen.

    The exit and the hook's length are those of the container that serves. A failed hook or a kill is
    that of any container but a native sidecar.
    """

    name: str
    new: bool = False
    """Created during the drill. Over several rounds a pod can be new and then deleted."""
    created: float | None = None
    started: float | None = None
    listener_opened: float | None = None
    ready: float | None = None
    readiness_probed: bool = True
    """Whether a readiness probe stands between its start and its traffic."""
    crash: Crash | None = None
    """The first since it was ready or, if there was none, the first of all."""
    deleted: float | None = None
    foreign: bool = False
    """Stopped by something other than the drill."""
    endpoint_withdrawn: float | None = None
    listener_closed: float | None = None
    exited: float | None = None
    exited_after: float | None = None
    """Whole seconds from its deletion to its exit, by the cluster's clocks. `exited` is the later report."""
    exit_code: int | None = None
    gone: float | None = None
    grace_seconds: float | None = None
    hook_seconds: float | None = None
    """The preStop delay that the pod declares: 0 without a hook, None if its length is unknown."""
    hook_failure: str | None = None
    hook_overran: bool = False
    """The hook failed only in that it was still running when the grace period ended."""
    killed: bool = False
    """Ended by SIGKILL when its grace period ran out."""
    killed_beside: str | None = None
    """The container that was killed, where that was not the one that serves."""
    busy_at_stop: bool | None = None
    """Whether requests were open on it when it stopped."""
    drain: Drain | None = None
    """What became of the requests that were sent straight to it as it stopped."""
    containers: list[ContainerTimeline] = Field(default_factory=list)
    """Those that run for the pod's whole life. Empty in results of version 0.1."""
    jobs: list[JobSpan] = Field(default_factory=list)
    """When it ran jobs, if they were followed."""

    @property
    def hook_broke(self) -> bool:
        """It failed early, so the signal did not wait for it."""
        return self.hook_failure is not None and not self.hook_overran

    @property
    def deadline(self) -> float:
        """When its grace period ends. Infinite while it is not stopping."""
        return inf if self.deleted is None else self.deleted + (self.grace_seconds or 0)

    @property
    def signal_delay(self) -> float | None:
        """How long after its deletion the container that serves gets its stop signal. None: unknown."""
        return self.hook_delay(next((each for each in self.containers if each.serves), self))

    def hook_delay(self, hooked: ContainerTimeline | PodTimeline) -> float | None:
        """How long a preStop hook holds back the stop signal. None: unknown."""
        if hooked.hook_failure:
            return self.grace_seconds if hooked.hook_overran else 0
        return hooked.hook_seconds and min(hooked.hook_seconds, self.grace_seconds or inf)


class Advice(Model):
    """The part of a fix that a manifest can hold. Both are the values to set, not increases."""

    sleep_seconds: int | None = None
    """The preStop sleep of the cause's container."""
    grace_seconds: int | None = None
    """The pod's terminationGracePeriodSeconds."""


class Cause(Model):
    cause: str
    """`lastcall explain` lists the names."""
    dropped: int
    pods: list[str]
    """The pods that can have caused it; a Service address hides which one answered."""
    container: str | None = None
    """The container to blame, where there is one."""
    evidence: str
    basis: Literal["observed", "inferred"]
    fix: str
    advice: Advice | None = None
    fails: bool = True
    """False for a cause that is reported, but does not fail the drill."""


class Reach(Model):
    """What the drill could have seen."""

    shortest_outage_seconds: float
    """A whole outage of a route, if longer than this, cannot have fallen between two requests."""
    pods_stopped: int
    pods_busy_at_stop: int
    probe_requests: int = 0
    """Requests that were sent straight to stopping pods, beside the load."""


class DrillResult(TrafficResult):
    kind: Literal["drill"] = "drill"
    target: WorkloadRef
    """On the local stage: kind `Command`, no namespace."""
    stage: Literal["local", "cluster"]
    disruption: Disruption = "restart"
    disrupted_at: list[float] = Field(default_factory=list)
    """One entry per round. Empty: nothing was restarted."""
    pods: list[PodTimeline] = Field(default_factory=list)
    checks: list[Check] = Field(default_factory=list)
    """What the verdict is made of. Empty in a calibration, and in results of versions before 0.3."""
    causes: list[Cause] = Field(default_factory=list)
    """Largest first."""
    reach: Reach | None = None
    jobs: Jobs | None = None
    """Set where the logs showed jobs."""
    untested_routes: list[str] = Field(default_factory=list)
    """Ways in that got no load, each with the reason."""
    notes: list[str] = Field(default_factory=list)
    """Limits of the verdict: simulated routing, proxies that may retry, pods out of reach."""
    seal: Seal | None = None
    """Set where a private copy was drilled."""
    measured_lags: dict[str, float] = Field(default_factory=dict)
    """By route, for how long after a pod's deletion it was seen to send that pod requests."""
    routing_lag_seconds: int | None = None
    """Set by `lastcall calibrate` alone, whose drops are made on purpose: the value for a profile."""

    @property
    def main_cause(self) -> Cause | None:
        """The first that fails the drill. A pass can list causes too."""
        return next((cause for cause in self.causes if cause.fails), None)


class Progress(Model):
    """A running drill, for a live display."""

    phase: Phase
    elapsed: float
    requests: int
    dropped: int
    pods: list[PodTimeline]
