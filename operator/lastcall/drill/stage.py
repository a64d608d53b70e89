"""What a drill needs of the place where it runs."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Literal, Protocol

from lastcall.drill.record import Record
from lastcall.drill.scene import Scene
from lastcall.load.link import RunnerLink
from lastcall.model.base import WorkloadRef
from lastcall.model.drill import Disruption, DrillResult
from lastcall.model.options import DrillOptions
from lastcall.model.traffic import RequestSpec, Route

# kube-proxy can put off a change for a second, so only luck spares a server that stops sooner.
KUBE_PROXY_LAG = 0.9


@dataclass
class Plan:
    """What a drill is about to do. The stage fills it in as it checks and sets up."""

    target: WorkloadRef
    stage: Literal["local", "cluster"]
    disruption: Disruption = "restart"
    request: RequestSpec = field(default_factory=RequestSpec)
    replicas: int = 0
    routes: list[Route] = field(default_factory=list)
    """The first must answer. Any other that does not is left untested."""
    proxied: set[str] = field(default_factory=set)
    pod_origin: str | None = None
    """The origin under which the runner can ask a pod directly. None where it cannot, or must not."""
    holds: bool = False
    """Whether clients of the first route keep connections to a pod, which the runner may then imitate."""
    patience: float = 10
    """How long the first route may take to begin serving, as after a deploy or in a mesh."""
    just_made: bool = False
    """Until its proxy has learnt of the first route, it may give any answer."""
    canary: bool = False
    on_readiness_route: bool = False
    least_delay: float = KUBE_PROXY_LAG
    certain_outage: str | None = None
    untested_routes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Stage(Protocol):
    plan: Plan

    async def check(self, options: DrillOptions) -> None:
        """Make sure that the drill can run, and change nothing."""

    async def set_up(self, scene: Scene, cleanup: AsyncExitStack) -> list[RunnerLink]:
        """Start the runners, and keep the scene up to date from now on."""

    async def disrupt(self, scene: Scene, *, canary: bool) -> None:
        """Begin to replace the pods or, as a canary, one of them. Calls `scene.disrupting` just before."""

    async def follow(self, scene: Scene) -> None:
        """Wait until every replaced pod is gone and the new ones are ready."""

    def aftermath(self) -> str:
        """What becomes of a rollout that the drill has stopped following."""

    def conclude(self, result: DrillResult, record: Record) -> DrillResult:
        """The last word on the result, for a stage that measures something else than a service."""
        return result
