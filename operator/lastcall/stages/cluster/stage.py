"""A drill of a workload on a cluster."""

from contextlib import AsyncExitStack
from dataclasses import replace

from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan, Setup, Stage
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import PODS, WORKLOADS
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.model.plural import count
from lastcall.objects.drill_annotations import holds_no_jobs, with_job_annotations
from lastcall.objects.rollout import certain_outage
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.annotated import follow_annotations
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.logs import PodLogs, plan_jobs
from lastcall.stages.cluster.following.rollout import ClusterRollout, evict
from lastcall.stages.cluster.following.workload import (
    desired_pods,
    owns,
    pod_selector,
    unsteadiness,
    updates_every_pod,
)
from lastcall.stages.cluster.following.workload_watch import WorkloadWatch
from lastcall.stages.cluster.routes.plan import plan_routes
from lastcall.stages.cluster.routes.services import ServicePort
from lastcall.stages.cluster.runners.job import AttachLink
from lastcall.stages.cluster.runners.load_source import JobRunners, LoadSource, LocalRunner

CANARY_ABOVE = 3


class ClusterStage(Stage):
    def __init__(
        self,
        kube: Kube,
        target: WorkloadRef,
        options: ClusterOptions,
        runner: RunnerSettings,
        run_id: str,
        load: LoadSource | None = None,
    ) -> None:
        self.outline = Plan(target, "cluster", options.disruption)
        self._kube = kube
        self._options = options
        self._runner = runner
        self._run_id = run_id
        self._given_load = load
        self._load = self._load_source()
        self._checked: tuple[KubeObject, ServicePort | None, list[KubeObject]] | None = None

    def _load_source(self) -> LoadSource:
        options, namespace = self._options, self.outline.target.namespace
        if self._given_load or options.url:
            return self._given_load or LocalRunner()
        evicting = options.disruption == "evict"
        return JobRunners(
            self._kube, namespace, self._runner, self._run_id, options.runners, evicting=evicting
        )

    async def check(self, options: DrillOptions) -> Plan:
        kube, target = self._kube, self.outline.target
        workload = await read_workload(kube, target)
        _require_steady(workload, self.outline)
        replicas = desired_pods(workload)
        canary = self.outline.disruption == "restart" and replicas > CANARY_ABOVE
        plan = replace(self.outline, request=options.request, replicas=replicas, canary=canary)
        plan = replace(plan, no_jobs=holds_no_jobs(workload))
        plan, self._options, self._runner = follow_annotations(workload, plan, self._options, self._runner)
        self._load = self._load_source()
        lacking = await rights.missing(kube, target.namespace, self.rights_for(plan))
        # Some matter only if there turns out to be a Service, or a route to load.
        if set(lacking) - {*self._load.needs, *rights.TO_SEE_ENDPOINTS}:
            rights.refuse(lacking, target.namespace)
        ready = await ready_pods(kube, target, workload)
        plan, port = await plan_routes(kube, plan, workload, ready, self._options, self._runner)
        jobs = options.jobs if self._options.given is None else with_job_annotations(options.jobs, workload)
        plan = await plan_jobs(kube, plan, jobs, ready[0])
        plan = await _plan_disruption(kube, plan, workload, ready[0])
        if plan.routes or (port and set(lacking) & set(rights.TO_SEE_ENDPOINTS)):
            rights.refuse(lacking, target.namespace)
        if plan.routes:
            await self._load.check(workload, ready[0], options, plan)
        self._checked = workload, port, ready
        return plan

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        assert self._checked
        workload, port, ready = self._checked
        rollout = await self.observe(state, workload, port)
        if plan.jobs and plan.jobs.read_logs:
            rollout.show_pods(PodLogs(self._kube, state, plan.jobs).see)
        links = await self._load.start(cleanup) if plan.routes else []
        nodes = tuple(sorted({link.node for link in links if isinstance(link, AttachLink)}))
        plan = replace(plan, runner_nodes=nodes)
        if nodes and any(pod["spec"]["nodeName"] not in nodes for pod in ready):
            plan = plan.with_note(
                f"The load came from only {count(len(nodes), 'node')}, and routing may be slower on others. "
                "Use --runners to send it from more."
            )
        setup = Setup(plan, links, rollout, rollout.aftermath)
        if isinstance(self._load, JobRunners):
            return replace(setup, on_completion=self._load.note_idle)
        return setup

    async def observe(
        self, state: DrillState, workload: KubeObject, port: ServicePort | None
    ) -> ClusterRollout:
        """Emit the pods' events from now on, and wait until the workload is at rest."""
        watch = WorkloadWatch(self._kube, state, workload, port)
        rollout = ClusterRollout(self._kube, state, watch, self._options)
        await watch.start()
        state.spawn(rollout.fail_on_other_deploy())
        # `kubectl rollout status` ends while the last deploy's pods still drain.
        await rollout.follow()
        return rollout

    def rights_for(self, plan: Plan) -> list[rights.Right]:
        resource = WORKLOADS[plan.target.kind]
        needed = [*rights.TO_OBSERVE, *rights.to_watch(resource, plan.target.name), *self._load.needs]
        if plan.disruption == "restart":
            needed.append(rights.Right("patch", resource, name=plan.target.name))
        if plan.disruption == "evict" or plan.canary:
            needed.append(rights.TO_EVICT)
        return needed


async def read_workload(kube: Kube, target: WorkloadRef) -> KubeObject:
    try:
        return await kube.get(WORKLOADS[target.kind], target.namespace, target.name)
    except ApiError as error:
        if error.status == 404:
            raise InputError(f"there is no {target} in context {kube.context}") from error
        raise


async def ready_pods(kube: Kube, target: WorkloadRef, workload: KubeObject) -> list[KubeObject]:
    """At least one."""
    listed = await kube.items(PODS, target.namespace, labelSelector=pod_selector(workload))
    if ready := [
        pod for pod in listed if owns(workload, pod) and pods.is_ready(pod) and not pods.is_deleted(pod)
    ]:
        return ready
    raise EnvironmentFailedError(f"{target} has no ready pod")


def _require_steady(workload: KubeObject, plan: Plan) -> None:
    target = plan.target
    if plan.disruption == "deploy":
        return  # It may have begun.
    if plan.disruption == "restart" and (target.kind == "Rollout" or not updates_every_pod(workload)):
        raise InputError(f"a restart does not replace all pods of {target}: use an eviction or a trigger")
    if problem := unsteadiness(workload) or (not desired_pods(workload) and "has no pods"):
        raise EnvironmentFailedError(f"{target} {problem}")


async def _plan_disruption(kube: Kube, plan: Plan, workload: KubeObject, pod: KubeObject) -> Plan:
    if plan.disruption != "evict":
        return replace(plan, certain_outage=certain_outage(workload))
    await evict(kube, pod, dry_run=True)
    outage = "its only pod is evicted before the replacement starts" if plan.replicas == 1 else None
    return replace(plan, certain_outage=outage).with_note(
        "Pods were evicted one at a time, so the rollout strategy was not tested."
    )
