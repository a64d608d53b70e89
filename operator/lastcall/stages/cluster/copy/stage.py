"""Drill a private copy of a workload, and leave its live pods, their traffic and their data alone."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from lastcall.drill.recording.record import Record
from lastcall.drill.running.state import DrillState
from lastcall.drill.stage import Plan, Setup, Stage
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.resources import DEPLOYMENTS, PODS, QUOTAS, SERVICES, Resource
from lastcall.kube.waiting import follow
from lastcall.load.runner.link import RunnerLink
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.drill import DrillResult
from lastcall.model.errors import EnvironmentFailedError, InputError
from lastcall.model.options import COPY_LABEL, ClusterOptions, DrillOptions, RunnerSettings
from lastcall.model.seal import Seal
from lastcall.objects.drill_annotations import holds_no_jobs, with_job_annotations
from lastcall.objects.pods import mesh_of
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.annotated import follow_annotations
from lastcall.stages.cluster.copy import objects, wording
from lastcall.stages.cluster.copy.design import Design, design_copy
from lastcall.stages.cluster.copy.doubts import Asked, doubts_about, refusals
from lastcall.stages.cluster.copy.names import MOST_NAMES, NameServerLink
from lastcall.stages.cluster.copy.objects import REPLICAS
from lastcall.stages.cluster.copy.policies import NETWORK_POLICIES
from lastcall.stages.cluster.copy.surroundings import if_allowed, listed
from lastcall.stages.cluster.copy.watch import CopyWatch, Stuck
from lastcall.stages.cluster.following import pods
from lastcall.stages.cluster.following.workload import owns, pod_selector
from lastcall.stages.cluster.routes.plan import plan_routes
from lastcall.stages.cluster.routes.services import ServicePort
from lastcall.stages.cluster.runners.load_source import JobRunners
from lastcall.stages.cluster.runners.own_pods import NODE_SECONDS, START_SECONDS, remove, wait_until_steady
from lastcall.stages.cluster.runners.quota import PodDemand
from lastcall.stages.cluster.stage import ClusterStage, read_workload

CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
# The copy's pods are new, and a server with no readiness probe may still be starting.
WARM_UP_SECONDS = 60
# A copy can be restarted again at no cost, if no request happened to be open when its pods stopped.
SPARE_ROUNDS = 3
COPY_NOTE = "A private copy was drilled. Only kube-proxy's routing lag was tested."


class CopyStage(Stage):
    _design: Design
    _service: KubeObject | None = None
    _runners: JobRunners
    _drill: tuple[ClusterOptions, DrillOptions]

    def __init__(
        self,
        kube: Kube,
        target: WorkloadRef,
        options: ClusterOptions,
        runner: RunnerSettings,
        run_id: str,
        *,
        name: str | None = None,
        workload: KubeObject | None = None,
        removal: AsyncExitStack | None = None,
    ) -> None:
        """Drill a copy of `workload`, or else of the target as the cluster has it.

        `name` is that of the copy's objects. With `removal`, the wait for the copy's pods to end is left to
        that stack, unless they use up a quota.
        """
        self.outline = Plan(target, "cluster", replicas=REPLICAS)
        self.demands: list[PodDemand] = []
        """After the check: the pods of the copy and of its runner."""
        self._kube, self._namespace = kube, target.namespace
        self._options, self._runner, self._run_id = options, runner, run_id
        self._name = name or f"lastcall-copy-{run_id}"
        self._workload, self._removal = workload, removal
        self._seal: Seal | None = None
        self._watched: tuple[CopyWatch, DrillState] | None = None

    async def check(self, options: DrillOptions) -> Plan:
        kube, target = self._kube, self.outline.target
        workload = self._workload or await read_workload(kube, target)
        await rights.require(kube, target.namespace, self._rights())
        claims = [await kube.get(CLAIMS, target.namespace, name) for name in objects.claims_of(workload)]
        if reason := objects.why_not_copied(workload, claims):
            raise InputError(f"{target} cannot be copied: {reason}")
        pod = await self._sample_pod(workload)
        plan = replace(self.outline, request=options.request, no_jobs=holds_no_jobs(workload))
        plan, cluster_options, runner = follow_annotations(workload, plan, self._options, self._runner)
        live, port = await plan_routes(kube, plan, workload, [pod], cluster_options, runner)
        port = port if live.routes else None
        if port and port.node_local:
            raise InputError(
                f"{target} cannot be copied: {port.route_name} has internalTrafficPolicy: Local, so its "
                "drops depend on which nodes the live pods are on"
            )
        self._design = design = await design_copy(
            kube, target, workload, pod, self._options.seal, runner.labels, self._name, self._run_id
        )
        if port:
            self._service = objects.copy_service(port.service, port.port, design.metadata, self._run_id)
        self._runners = JobRunners(kube, target.namespace, runner, self._run_id, cluster_options.runners)
        seconds = options.max_seconds + NODE_SECONDS + START_SECONDS
        self.demands = await self._runners.check_beside(
            [design.demand], pod, seconds, adapt=design.adapt_runner
        )
        await self._try_making()
        jobs = options.jobs if self._options.given is None else with_job_annotations(options.jobs, workload)
        drilled = options.model_copy(update={"request": live.request, "jobs": jobs})
        self._drill = self._options_for_copy(port, pod), drilled
        self._seal, design.seal.worker = design.seal, live.worker
        others = [f"{route.name}: it leads to the live pods" for route in live.routes[1:]]
        return replace(
            live,
            routes=live.routes[:1],
            untested_routes=(*others, *live.untested_routes),
            cautions=design.cautions,
            notes=(COPY_NOTE if port else "A private copy was drilled.", *plan.notes, *design.notes),
        )

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        kube, namespace, design = self._kube, self._namespace, self._design
        has_quota = await if_allowed(listed(kube, QUOTAS, namespace))
        (self._removal if self._removal and not has_quota else cleanup).push_async_callback(self._see_it_gone)
        attached = await self._runners.start(cleanup)
        links, owner = list(attached), self._runners.owner_reference
        if self._service:
            cleanup.push_async_callback(kube.delete, SERVICES, namespace, self._name)
            await kube.create(SERVICES, namespace, _owned(self._service, owner))
        if design.fences:
            links[0] = link = NameServerLink(links[0], state, self._name)
            # Kubernetes keeps an owner with this finalizer until its pods are gone, so the fence outlasts
            # them even if lastcall is killed.
            held = design.metadata | {"ownerReferences": [owner], "finalizers": ["foregroundDeletion"]}
            if policy := await design.fences.put_up(kube, link, state, held, design.pod_spec, design.seal):
                owner = NETWORK_POLICIES.type_fields | {
                    key: policy["metadata"][key] for key in ("name", "uid")
                }
            watch = CopyWatch(link, design.live, fenced=bool(design.fences.addresses))
            self._watched = watch, state
            own = follow(kube, PODS, namespace, labelSelector=f"{COPY_LABEL}={self._run_id}")
            state.spawn(watch.run(await cleanup.enter_async_context(own)))
        cleanup.push_async_callback(self._begin_removal)
        await self._make_deployment(owner)
        await wait_until_steady(kube, namespace, self._name, "the copy")
        cluster_options, options = self._drill
        copy = WorkloadRef(kind="Deployment", namespace=namespace, name=self._name)
        stage = ClusterStage(kube, copy, cluster_options, self._runner, self._run_id, _Started(attached))
        setup = await stage.set_up(await stage.check(options), state, cleanup)
        drilled = replace(
            setup.plan,
            target=plan.target,
            no_jobs=plan.no_jobs,
            spare_rounds=SPARE_ROUNDS,
            route_timeout=WARM_UP_SECONDS,
            route_is_new=not any("readinessProbe" in each for each in design.pod_spec["containers"]),
            untested_routes=plan.untested_routes,
            notes=(*plan.notes, *setup.plan.notes),
        )
        return replace(
            setup,
            plan=drilled,
            runners=links if setup.runners else [],
            aftermath=lambda: "The copy is removed. No live pod was touched.",
        )

    def conclude(self, result: DrillResult, record: Record) -> DrillResult:
        if not (seal := self._seal):
            return result
        result.seal, annotate, known = seal, self._options.given is None, self._design.differences
        asked: Asked = {}
        if self._watched:
            watch, state = self._watched
            seal.refused, asked = list(watch.link.refused())[:MOST_NAMES], watch.asked(state.origin)
            closed = [*refusals(seal.refused), *filter(None, [known.out_of_reach])]
            unserved = not result.disrupted_at and (result.dropped or watch.link.unanswered)
            if closed and (stuck := watch.stuck or (unserved and Stuck("does not serve every request"))):
                wording.blame_seal_for_start(result, seal, stuck, closed, annotate=annotate)
            elif (
                watch.crashed
                and not result.disrupted_at
                and (hints := [*filter(None, (known.token, known.labels))])
            ):
                wording.hint_at_seal(result, seal, hints, annotate=annotate)
        doubts = doubts_about(result.causes, result.pods, asked, known, outage=self._design.outage)
        if doubts:
            wording.blame_seal_for_faults(result, seal, doubts, annotate=annotate)
        if self._watched or not self._design.fences:
            wording.note_fences(result, seal)
        return result

    async def _try_making(self) -> None:
        """Let admission policies and quotas of objects have their say before anything is made."""
        design, bodies = self._design, {DEPLOYMENTS: self._design.deployment}
        if self._service:
            bodies[SERVICES] = self._service
        if design.fences and design.fences.may_make_policy:
            bodies[NETWORK_POLICIES] = {"metadata": design.metadata, "spec": {"podSelector": {}}}
        for kind, body in bodies.items():
            try:
                await self._kube.create(kind, self._namespace, body, dryRun="All")
            except ApiError as error:
                if error.status == 409:
                    raise EnvironmentFailedError("an earlier copy is still being removed") from None
                # What a webhook says of the user's pod can hold secrets.
                raise EnvironmentFailedError(
                    f"the cluster refuses the copy's {kind.kind} (HTTP {error.status})", output=str(error)
                ) from None

    async def _make_deployment(self, owner: KubeObject) -> None:
        kube, deployment = self._kube, self._design.deployment
        blocking = _owned(deployment, owner | {"blockOwnerDeletion": True})
        # Some clusters, such as OpenShift, ask for a right to the owner's finalizers.
        if not await if_allowed(kube.create(DEPLOYMENTS, self._namespace, blocking)):
            await kube.create(DEPLOYMENTS, self._namespace, _owned(deployment, owner))

    async def _begin_removal(self) -> None:
        """In the foreground, so that the NetworkPolicy which owns it stays as long as its pods."""
        try:
            path = DEPLOYMENTS.path(self._namespace, self._name)
            await self._kube.call("DELETE", path, propagationPolicy="Foreground")
        except ApiError as error:
            if error.status != 404:
                raise

    async def _see_it_gone(self) -> None:
        kube, fences = self._kube, self._design.fences
        await remove(kube, self._namespace, [], f"{COPY_LABEL}={self._run_id}")
        kinds = [DEPLOYMENTS, *([NETWORK_POLICIES] if fences and fences.may_make_policy else [])]
        await asyncio.gather(*(kube.delete(kind, self._namespace, self._name) for kind in kinds))

    def _rights(self) -> list[rights.Right]:
        name = self._name
        return [
            *rights.TO_OBSERVE,
            *rights.TO_RUN_RUNNERS,
            *rights.to_watch(DEPLOYMENTS, name),
            rights.Right("patch", DEPLOYMENTS, name=name),
            *(rights.Right("create", kind) for kind in (DEPLOYMENTS, SERVICES)),
            *(rights.Right("delete", kind, name=name) for kind in (DEPLOYMENTS, SERVICES)),
        ]

    async def _sample_pod(self, workload: KubeObject) -> KubeObject:
        """A live pod, which shows what a mesh injects, or else the template as a pod."""
        found = await self._kube.items(PODS, self._namespace, labelSelector=pod_selector(workload))
        template = workload["spec"]["template"]
        declared = template | {"kind": "Pod", "metadata": {"name": self._name} | template.get("metadata", {})}
        return max((pod for pod in found if owns(workload, pod)), key=pods.is_ready, default=declared)

    def _options_for_copy(self, port: ServicePort | None, pod: KubeObject) -> ClusterOptions:
        if not port:
            return self._options.model_copy(update={"service": None, "port": None, "given": None})
        # Servers check the Host header and the TLS name, but a mesh would route by them, to the live pods.
        host = None if mesh_of(pod) else self._options.server_name or f"{port.name}.{self._namespace}.svc"
        return self._options.model_copy(
            update={
                "service": self._name,
                "server_name": host,
                "port": None,
                "skip_routes": [],
                "given": None,
            }
        )


def _owned(body: KubeObject, owner: KubeObject) -> KubeObject:
    return body | {"metadata": body["metadata"] | {"ownerReferences": [owner]}}


class _Started:
    """Runners that are up already, since their Job owns the copy."""

    needs: Sequence[rights.Right] = ()

    def __init__(self, links: Sequence[RunnerLink]) -> None:
        self._links = links

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions, plan: Plan) -> None:
        """They were checked before the copy was made."""

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]:
        return self._links
