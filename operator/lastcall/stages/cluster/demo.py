"""Deploy the bundled service, drill it through its gateway, and remove it."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from time import monotonic

from lastcall.drill.scene import Scene
from lastcall.kube.client import Kube
from lastcall.kube.resources import DEPLOYMENTS, SERVICES, Resource
from lastcall.load.link import RunnerLink
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.drill import DemoFault
from lastcall.model.options import RUN_LABEL, ClusterOptions, DrillOptions, RunnerSettings
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.own_pods import (
    POLL_SECONDS,
    START_SECONDS,
    confine,
    refuse_others_traffic,
    remove,
    wait_for_pods,
)
from lastcall.stages.cluster.pods import host_port
from lastcall.stages.cluster.services import ServicePort
from lastcall.stages.cluster.stage import ClusterStage
from lastcall.stages.cluster.workload import unsteadiness
from lastcall.stages.demo import GATEWAY_ENV, DemoSetup, demo_objects


class DeployedDemo(ClusterStage):
    """The demo as a workload that lives for one drill."""

    _drill: DrillOptions

    def __init__(
        self, kube: Kube, namespace: str, setup: DemoSetup, runner: RunnerSettings, run_id: str
    ) -> None:
        name = f"lastcall-demo-{run_id}"[:50].rstrip("-").replace(".", "-")
        super().__init__(
            kube,
            WorkloadRef(kind="Deployment", namespace=namespace, name=name),
            ClusterOptions(),
            runner,
            run_id,
        )
        self._setup = setup
        self._made: list[tuple[Resource, str]] = []
        self._kinds = [DEPLOYMENTS, SERVICES]

    async def check(self, options: DrillOptions) -> None:
        self._drill = options
        own = [rights.Right(verb, kind) for kind in self._kinds for verb in ("create", "delete")]
        await rights.require(self._kube, self._namespace, own + self._rights())
        services = await self._kube.items(SERVICES, self._namespace)
        refuse_others_traffic(services, self._runner, gets_ready=True)

    async def set_up(self, scene: Scene, cleanup: AsyncExitStack) -> list[RunnerLink]:
        cleanup.push_async_callback(
            remove, self._kube, self._namespace, self._made, f"{RUN_LABEL}={self._run_id}"
        )
        deployment, service = await self._deploy(self.plan.target.name, self._setup, {})
        await self._put_in_front(service)
        await self._wait_until_steady(deployment)
        await super().check(self._drill)
        return await super().set_up(scene, cleanup)

    def aftermath(self) -> str:
        return "The demo is removed."

    async def _put_in_front(self, service: KubeObject) -> None:
        """Make whatever stands between the runner and the demo's Service."""

    async def _make(self, resource: Resource, body: KubeObject) -> KubeObject:
        body["metadata"]["labels"] = {RUN_LABEL: self._run_id}
        self._made.append((resource, body["metadata"]["name"]))
        return await self._kube.create(resource, self._namespace, body)

    async def _deploy(
        self, name: str, setup: DemoSetup, env: dict[str, str]
    ) -> tuple[KubeObject, KubeObject]:
        deployment, service = demo_objects(name, setup, self._runner.image, env)
        confine(deployment["spec"]["template"], self._runner, self._run_id)
        return await self._make(DEPLOYMENTS, deployment), await self._make(SERVICES, service)

    async def _wait_until_steady(self, deployment: KubeObject) -> None:
        await wait_for_pods(self._kube, deployment, deployment["spec"]["replicas"], "the demo")
        deadline = monotonic() + START_SECONDS
        while unsteadiness(deployment) and monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
            deployment = await self._kube.get(DEPLOYMENTS, self._namespace, deployment["metadata"]["name"])


class DemoStage(DeployedDemo):
    _gateway: ServicePort

    def __init__(
        self, kube: Kube, namespace: str, fault: DemoFault, runner: RunnerSettings, run_id: str
    ) -> None:
        super().__init__(kube, namespace, DemoSetup(fault), runner, run_id)

    async def set_up(self, scene: Scene, cleanup: AsyncExitStack) -> list[RunnerLink]:
        links = await super().set_up(scene, cleanup)
        route = replace(self._gateway.route(https=False), name="gateway")
        self.plan.routes, self.plan.proxied, self.plan.holds = [route], {route.name}, False
        return links

    async def _put_in_front(self, service: KubeObject) -> None:
        env = GATEWAY_ENV | {"UPSTREAM_URL": f"http://{host_port(service['spec']['clusterIP'], 80)}"}
        deployment, front = await self._deploy(
            f"{self.plan.target.name}-gateway", DemoSetup("none", replicas=1), env
        )
        self._gateway = ServicePort(front, front["spec"]["ports"][0])
        await self._wait_until_steady(deployment)
