"""A rollout of any command: one new replica at a time, each old one stopping once a new one is ready."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

from lastcall.drill.scene import Scene
from lastcall.drill.stage import KUBE_PROXY_LAG, Plan, Stage
from lastcall.load.link import RunnerLink, start_child_runner
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import DrillOptions, LocalOptions
from lastcall.model.traffic import Route
from lastcall.stages.local.replica import Replica

MOST_LATENESS = 0.5
# There is no watch here, but a server takes a moment to act on a signal.
SIGNAL_DELAY = 0.25


class LocalStage(Stage):
    def __init__(self, options: LocalOptions, name: str | None = None) -> None:
        # Its arguments may hold secrets.
        target = WorkloadRef(kind="Command", namespace="", name=name or Path(options.command[0]).name)
        self.plan = Plan(target, "local", replicas=options.replicas, holds=True)
        self._options = options
        self._cleanup = AsyncExitStack()
        self._serving: list[Replica] = []
        self._routed: list[Replica] = []
        self._started = 0

    async def check(self, options: DrillOptions) -> None:
        plan, lag = self.plan, self._options.routing_lag
        plan.pod_origin = f"{'https' if self._options.https else 'http'}://{self._options.server_name}"
        plan.on_readiness_route = options.request.path == self._options.readiness
        plan.least_delay = KUBE_PROXY_LAG * lag
        plan.notes.append(
            f"Routing was simulated: a stopping replica got new connections for {lag:g} s more."
        )

    async def set_up(self, scene: Scene, cleanup: AsyncExitStack) -> list[RunnerLink]:
        scene.record.watch_delay = SIGNAL_DELAY
        cleanup.push_async_callback(self._cleanup.aclose)
        link = await start_child_runner()
        cleanup.push_async_callback(link.close)
        await self._start_all(scene)
        self.plan.routes = [await self._open_route(scene)]
        return [link]

    async def disrupt(self, scene: Scene, *, canary: bool) -> None:
        scene.disrupting()

    async def follow(self, scene: Scene) -> None:
        old, self._serving = self._serving, []
        for replica in old:
            if not self._options.recreate:
                await self._start(scene)
            scene.mark(replica.pod, "deleted")
            scene.count_endpoints(sum(each.pod.deleted is None for each in self._routed))
            scene.spawn(self._stop(replica, scene))
        await scene.until(lambda: all(replica.pod.gone is not None for replica in old))
        if self._options.recreate:
            await self._start_all(scene)

    def aftermath(self) -> str:
        return "Its processes were ended."

    async def _open_route(self, scene: Scene) -> Route:
        assert self.plan.pod_origin
        return Route(name="service", origin=self.plan.pod_origin, addresses=self._addresses())

    def _route(self, scene: Scene) -> None:
        scene.on_addresses(self._addresses())

    def _addresses(self) -> list[str]:
        return [replica.address for replica in self._routed]

    async def _start_all(self, scene: Scene) -> None:
        for replica in [await self._launch(scene) for _ in range(self._options.replicas)]:
            await self._admit(replica, scene)

    async def _start(self, scene: Scene) -> None:
        await self._admit(await self._launch(scene), scene)

    async def _launch(self, scene: Scene) -> Replica:
        self._started += 1
        replica = await Replica.start(
            f"{self.plan.target.name}-{self._started}", self._options, self._cleanup
        )
        scene.mark(scene.add(replica.pod), "started")
        scene.spawn(replica.guard())
        return replica

    async def _admit(self, replica: Replica, scene: Scene) -> None:
        await replica.wait_until_ready()
        scene.mark(replica.pod, "ready")
        self._serving.append(replica)
        self._routed.append(replica)
        scene.count_endpoints(len(self._serving))
        self._route(scene)

    async def _stop(self, replica: Replica, scene: Scene) -> None:
        await asyncio.gather(self._withdraw(replica, scene), replica.stop(scene))
        scene.mark(replica.pod, "gone")

    async def _withdraw(self, replica: Replica, scene: Scene) -> None:
        await asyncio.sleep(self._options.routing_lag)
        self._routed.remove(replica)
        self._route(scene)
        scene.mark(replica.pod, "endpoint_withdrawn")
        late = scene.now() - (replica.pod.deleted or 0) - self._options.routing_lag
        if late > MOST_LATENESS:
            raise EnvironmentFailedError(
                f"this machine is too busy: the simulated routing was {late:.1f} s late"
            )
