"""Deploy the bundled service, drill it through its gateway, and remove it."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan, Setup, Stage
from lastcall.kube.client import Kube
from lastcall.kube.resources import CONFIG_MAPS, DEPLOYMENTS, SERVICES, Resource
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.drill import DemoFault
from lastcall.model.options import RUN_LABEL, ClusterOptions, DrillOptions, RunnerSettings
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.following.pods import host_port
from lastcall.stages.cluster.routes.services import ServicePort
from lastcall.stages.cluster.runners.own_pods import (
    NamespaceRules,
    confine,
    refuse_others_traffic,
    remove,
    wait_until_steady,
)
from lastcall.stages.cluster.stage import ClusterStage
from lastcall.stages.demo import GATEWAY_ENV, DemoSetup, demo_code, demo_objects, mount_demo_code


class TemporaryDemo:
    """The objects of a demo that lives for one drill, and the cluster stage that drills it."""

    def __init__(
        self, kube: Kube, namespace: str, runner: RunnerSettings, run_id: str, runners: int = 1
    ) -> None:
        self.name = f"lastcall-demo-{run_id}"[:50].rstrip("-").replace(".", "-")
        target = WorkloadRef(kind="Deployment", namespace=namespace, name=self.name)
        self._stage = ClusterStage(kube, target, ClusterOptions(runners=runners), runner, run_id)
        self.outline = self._stage.outline
        self._kube = kube
        self._namespace = namespace
        self._runner = runner
        self._run_id = run_id
        self._options = DrillOptions()
        self._made: list[tuple[Resource, str]] = []

    async def check(self, options: DrillOptions, more_kinds: Sequence[Resource] = ()) -> Plan:
        self._options = options
        kinds = (DEPLOYMENTS, SERVICES, *more_kinds, *([] if self._runner.image else [CONFIG_MAPS]))
        own = [rights.Right(verb, kind) for kind in kinds for verb in ("create", "delete")]
        own += [right for kind in (DEPLOYMENTS, *more_kinds) for right in rights.to_watch(kind)]
        await rights.require(self._kube, self._namespace, own + self._stage.rights_for(self.outline))
        services = await self._kube.items(SERVICES, self._namespace)
        refuse_others_traffic(services, self._runner, gets_ready=True)
        return replace(self.outline, request=options.request)

    def remove_with(self, cleanup: AsyncExitStack) -> None:
        selector = f"{RUN_LABEL}={self._run_id}"
        cleanup.push_async_callback(remove, self._kube, self._namespace, self._made, selector)

    async def make(self, resource: Resource, body: KubeObject) -> KubeObject:
        body["metadata"]["labels"] = self._runner.labels | {RUN_LABEL: self._run_id}
        self._made.append((resource, body["metadata"]["name"]))
        return await self._kube.create(resource, self._namespace, body)

    async def deploy(self, name: str, setup: DemoSetup, env: dict[str, str]) -> KubeObject:
        """Make a Deployment and its Service. Returns the Service."""
        deployment, service = demo_objects(name, setup, self._runner.image or self._runner.base_image, env)
        if not self._runner.image:
            if (CONFIG_MAPS, self.name) not in self._made:
                await self.make(CONFIG_MAPS, demo_code(self.name))
            mount_demo_code(deployment, self.name)
        rules = await NamespaceRules.read(self._kube, self._namespace)
        confine(deployment["spec"]["template"], self._runner, self._run_id, rules)
        await self.make(DEPLOYMENTS, deployment)
        return await self.make(SERVICES, service)

    async def set_up(self, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        """Once all is made: wait for it to be ready, and set up the drill."""
        for resource, name in self._made:
            if resource == DEPLOYMENTS:
                await wait_until_steady(self._kube, self._namespace, name, "the demo")
        setup = await self._stage.set_up(await self._stage.check(self._options), state, cleanup)
        return replace(setup, aftermath=lambda: "The demo is removed.")


class DemoStage(Stage):
    def __init__(
        self, kube: Kube, namespace: str, fault: DemoFault, runner: RunnerSettings, run_id: str
    ) -> None:
        self._demo = TemporaryDemo(kube, namespace, runner, run_id)
        self._fault = fault
        self.outline = self._demo.outline

    async def check(self, options: DrillOptions) -> Plan:
        return await self._demo.check(options)

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        demo = self._demo
        demo.remove_with(cleanup)
        service = await demo.deploy(demo.name, DemoSetup(self._fault), {})
        env = GATEWAY_ENV | {"UPSTREAM_URL": f"http://{host_port(service['spec']['clusterIP'], 80)}"}
        front = await demo.deploy(f"{demo.name}-gateway", DemoSetup("none", replicas=1), env)
        route = replace(ServicePort(front, front["spec"]["ports"][0]).route(https=False), name="gateway")
        setup = await demo.set_up(state, cleanup)
        return replace(
            setup, plan=replace(setup.plan, routes=(), probes_drain=False).with_route(route, proxied=True)
        )
