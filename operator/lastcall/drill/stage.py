"""What a drill needs of the place where it runs."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, Self

from lastcall.drill.recording.clock import ClockOffset
from lastcall.drill.recording.record import LEAST_WATCH_DELAY, Record
from lastcall.drill.running.state import DrillState
from lastcall.load.runner.link import RunnerLink
from lastcall.model.base import WorkloadRef
from lastcall.model.drill import Disruption, DrillResult
from lastcall.model.jobs import JobOptions
from lastcall.model.lag import KUBE_PROXY_LAG
from lastcall.model.options import DrillOptions
from lastcall.model.traffic import RequestSpec, Route


@dataclass(frozen=True)
class Plan:
    """What a drill is about to do."""

    target: WorkloadRef
    stage: Literal["local", "cluster"]
    disruption: Disruption = "restart"
    request: RequestSpec = field(default_factory=RequestSpec)
    replicas: int = 0
    routes: tuple[Route, ...] = ()
    """The first must answer; any other that does not is left untested. With none, no load is sent."""
    proxied: frozenset[str] = frozenset()
    """The routes that lead through a proxy."""
    pod_origin: str | None = None
    """The URL origin for requests sent straight to a pod. None if the runner cannot or must not send them."""
    probes_drain: bool = False
    """Whether to keep requests open on stopping pods. True if the first route's clients do so too."""
    route_timeout: float = 10
    """How long the first route may take to begin serving, as after a deploy or in a mesh."""
    route_is_new: bool = False
    """The first route was just created, so it may give any answer until its proxy has loaded it."""
    canary: bool = False
    """Evict one pod first, and stop there if that goes wrong."""
    spare_rounds: int = 0
    """Extra rounds allowed if no request was open as the pods stopped. 0 for pods that serve users."""
    worker: bool = False
    """Nothing sends it requests."""
    no_jobs: bool = False
    """Its annotation says that it holds no work."""
    slow_seconds: float = 0
    """How long a request to the slow path took."""
    through_caller: bool = False
    """The load goes to another service, which calls the workload."""
    on_readiness_route: bool = False
    least_delay: float = KUBE_PROXY_LAG
    """A pod that stops listening sooner than this after deletion will refuse requests on some deploys."""
    watch_delay: float = LEAST_WATCH_DELAY
    runner_nodes: tuple[str, ...] = ()
    node_local: bool = False
    """The Service routes only to pods on the client's node."""
    jobs: JobOptions | None = None
    """Set if the workload runs jobs."""
    certain_outage: str | None = None
    cautions: tuple[str, ...] = ()
    """What a copy can reach, for the user to read before agreeing."""
    untested_routes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def with_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def with_untested(self, *routes: str) -> Self:
        return replace(self, untested_routes=(*self.untested_routes, *routes))

    def with_route(self, route: Route, *, proxied: bool) -> Self:
        names = self.proxied | {route.name} if proxied else self.proxied
        return replace(self, routes=(*self.routes, route), proxied=names)


class Rollout(Protocol):
    async def disrupt(self, *, canary: bool) -> None:
        """Begin to replace the pods or, as a canary, one of them. Emits `Disrupted` just before."""

    async def follow(self) -> None:
        """Wait until every replaced pod is gone and the new ones are ready."""


@dataclass(frozen=True)
class Setup:
    """A stage that is ready for the load."""

    plan: Plan
    """The checked plan, with what could not be known until now, such as the address of a new Service."""
    runners: Sequence[RunnerLink]
    rollout: Rollout
    aftermath: Callable[[], str]
    """Says what becomes of a rollout that the drill has stopped following."""
    rehearsed: Sequence[ClockOffset] = ()
    """The runners' clocks, if they were read and the routes tried earlier. The load then begins at once."""
    on_completion: Callable[[], None] = lambda: None
    """Called before the clean-up if the drill ran to its end, when every runner has stopped sending."""


class Stage(Protocol):
    outline: Plan
    """What was asked for. The result shows it if the check fails."""

    async def check(self, options: DrillOptions) -> Plan:
        """Make sure that the drill can run, and change nothing."""

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        """Start the runners, and emit the pods' events from now on."""

    def conclude(self, result: DrillResult, record: Record) -> DrillResult:
        """Adjust the result, in a stage that measures something other than a service."""
        return result
