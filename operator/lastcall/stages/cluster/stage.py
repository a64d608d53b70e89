"""A drill of a workload on a cluster."""

from contextlib import AsyncExitStack
from dataclasses import replace

from lastcall.drill.scene import Scene
from lastcall.drill.stage import Plan, Stage
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import JOBS, PODS, SERVICES, WORKLOADS
from lastcall.load.link import RunnerLink, start_child_runner
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.objects.fields import dig
from lastcall.objects.rollout import certain_outage
from lastcall.stages.cluster import pods, rights, routes
from lastcall.stages.cluster.observer import Observer
from lastcall.stages.cluster.own_pods import refuse_others_traffic, remove
from lastcall.stages.cluster.rollout import EvictionRefusedError, Rollout, evict
from lastcall.stages.cluster.runner_job import HEADERS_DIR, runner_job, start_runners
from lastcall.stages.cluster.services import ServicePort, choose_port, ports_in_front
from lastcall.stages.cluster.workload import desired_pods, owns, pod_selector, unsteadiness, updates_every_pod

CANARY_ABOVE = 3


class ClusterStage(Stage):
    _workload: KubeObject
    _job: KubeObject
    _observer: Observer
    _rollout: Rollout

    def __init__(
        self, kube: Kube, target: WorkloadRef, options: ClusterOptions, runner: RunnerSettings, run_id: str
    ) -> None:
        self.plan = Plan(target, "cluster", options.disruption)
        self._kube = kube
        self._namespace = target.namespace
        self._options = options
        self._runner = runner
        self._run_id = run_id
        self._port: ServicePort | None = None

    async def check(self, options: DrillOptions) -> None:
        plan = self.plan
        self._workload = await self._steady_workload()
        plan.replicas = desired_pods(self._workload)
        plan.canary = plan.disruption == "restart" and plan.replicas > CANARY_ABOVE
        await rights.require(self._kube, self._namespace, self._rights())
        listed = await self._kube.items(PODS, self._namespace, labelSelector=pod_selector(self._workload))
        own = [
            pod
            for pod in listed
            if owns(self._workload, pod) and pods.is_ready(pod) and not pods.is_deleted(pod)
        ]
        if not own:
            raise EnvironmentFailedError(f"{plan.target} has no ready pod")
        await self._plan_routes(own)
        await self._plan_disruption(own[0])
        if not self._options.url:
            self._job = runner_job(
                self._run_id, self._options.runners, options.max_seconds, self._runner, own[0]
            )
            await self._kube.create(JOBS, self._namespace, self._job, dryRun="All")

    async def set_up(self, scene: Scene, cleanup: AsyncExitStack) -> list[RunnerLink]:
        self._observer = observer = Observer(self._kube, scene, self._workload, self._port, self.plan.notes)
        self._rollout = Rollout(self._kube, scene, observer)
        await observer.start()
        scene.spawn(self._rollout.guard())
        # `kubectl rollout status` ends while the last deploy's pods still drain.
        await self._rollout.follow()
        if self._options.url:
            link = await start_child_runner()
            cleanup.push_async_callback(link.close)
            return [link]
        job = self._job["metadata"]["name"]
        cleanup.push_async_callback(remove, self._kube, self._namespace, [(JOBS, job)], f"job-name={job}")
        links = await start_runners(self._kube, self._namespace, self._job, cleanup)
        if self._port and self._port.headless:
            self.plan.routes[0].addresses = observer.addresses
        elif self._port and self._port.service["spec"].get("internalTrafficPolicy") == "Local":
            observer.client_nodes = {link.node for link in links}
        return [*links]

    async def disrupt(self, scene: Scene, *, canary: bool) -> None:
        if canary:
            try:
                await self._rollout.evict_one()
            except EvictionRefusedError as error:
                self.plan.notes.append(f"No pod was tried alone before the restart: {error}.")
        elif self._options.trigger:
            await self._rollout.trigger(self._options.trigger)
        elif self._options.disruption == "evict":
            await self._rollout.evict_one()
        else:
            await self._rollout.restart()

    async def follow(self, scene: Scene) -> None:
        await self._rollout.follow()

    def aftermath(self) -> str:
        if not unsteadiness(self._observer.workload) and not self._observer.stopping():
            return "When last seen, the workload was ready and no rollout was under way."
        target = self.plan.target
        return (
            "The rollout was not undone and goes on without lastcall: "
            f"`kubectl -n {target.namespace} get {target.kind.lower()} {target.name}` shows how far it is."
        )

    async def _steady_workload(self) -> KubeObject:
        target = self.plan.target
        try:
            workload = await self._kube.get(WORKLOADS[target.kind], target.namespace, target.name)
        except ApiError as error:
            if error.status == 404:
                raise InputError(f"there is no {target} in context {self._kube.context}") from error
            raise
        if self.plan.disruption == "restart" and (
            target.kind == "Rollout" or not updates_every_pod(workload)
        ):
            raise InputError(f"a restart does not replace all pods of {target}: evict one, or give a trigger")
        if problem := unsteadiness(workload) or (not desired_pods(workload) and "has no pods"):
            raise EnvironmentFailedError(f"{target} {problem}")
        return workload

    def _rights(self) -> list[rights.Right]:
        plan, resource = self.plan, WORKLOADS[self.plan.target.kind]
        needed = rights.TO_OBSERVE + rights.to_watch(resource, plan.target.name)
        if not self._options.url:
            needed += rights.TO_RUN_RUNNERS
        if plan.disruption == "restart":
            needed.append(rights.Right("patch", resource, name=plan.target.name))
        if plan.disruption == "evict" or plan.canary:
            needed.append(rights.TO_EVICT)
        return needed

    async def _plan_routes(self, own: list[KubeObject]) -> None:
        plan, options = self.plan, self._options
        services = await self._kube.items(SERVICES, self._namespace)
        refuse_others_traffic(services, self._runner, gets_ready=False)
        ports = ports_in_front(services, own)
        if self._runner.headers_secret:
            plan.request = replace(plan.request, headers_dir=HEADERS_DIR)
        if options.url:
            routes.plan_url(plan, options.url)
            self._port = _only_port(ports, options)
        else:
            self._port = choose_port(ports, options)
            routes.plan_service(plan, self._port, own[0], options)
        await routes.plan_fronts(self._kube, plan, ports, None if options.url else self._port)
        # Istio rewrites the probes of a live pod.
        declared = self._workload["spec"].get("template") or {}
        pod = declared if dig(declared, "spec", "containers") else own[0]
        container, number = pods.serving_container(pod, self._port.target if self._port else None)
        if probe := dig(container, "readinessProbe", "httpGet"):
            same_port = number in (None, pods.serving_container(pod, probe["port"])[1])
            plan.on_readiness_route = same_port and probe.get("path", "/") == plan.request.path

    async def _plan_disruption(self, pod: KubeObject) -> None:
        plan = self.plan
        if plan.disruption != "evict":
            plan.certain_outage = certain_outage(self._workload)
            return
        await evict(self._kube, pod, dry_run=True)
        plan.notes.append("Pods were evicted one at a time, so the rollout strategy was not tested.")
        if plan.replicas == 1:
            plan.certain_outage = "its only pod is evicted before the replacement starts"


def _only_port(ports: list[ServicePort], options: ClusterOptions) -> ServicePort | None:
    """With a URL, a Service only adds detail to the timelines."""
    try:
        return choose_port(ports, options)
    except InputError:
        if options.service or options.port:
            raise
        return None
