"""Drill a private copy of a workload, and leave its live pods and their traffic alone."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import NamedTuple

from lastcall.drill.stage import Plan, Setup, Stage
from lastcall.drill.state import DrillState
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.listing import pages_if_served
from lastcall.kube.resources import DEPLOYMENTS, PODS, QUOTAS, REPLICA_SETS, SERVICES, WORKLOADS, Resource
from lastcall.load.link import RunnerLink
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.objects.fields import dig
from lastcall.objects.pods import mesh_of
from lastcall.objects.selectors import matches
from lastcall.stages.cluster import copy_objects, rights
from lastcall.stages.cluster.annotated import follow_annotations
from lastcall.stages.cluster.copy_objects import COPY_LABEL, REPLICAS
from lastcall.stages.cluster.load_source import JobRunners
from lastcall.stages.cluster.own_pods import NODE_SECONDS, START_SECONDS, remove, wait_until_steady
from lastcall.stages.cluster.quota import PodDemand
from lastcall.stages.cluster.routes import plan_routes
from lastcall.stages.cluster.services import ServicePort
from lastcall.stages.cluster.stage import ClusterStage, read_workload
from lastcall.stages.cluster.workload import owns, pod_selector

CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
NETWORK_POLICIES = Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
SELECTING_PODS = (
    SERVICES,
    Resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    Resource("v1", "ReplicationController", "replicationcontrollers"),
    REPLICA_SETS,
    *WORKLOADS.values(),
)
# The copy's pods are new, and a server with no readiness probe may still be starting.
WARM_UP_SECONDS = 60
# A copy can be restarted again at no cost, if no request happened to be open when its pods stopped.
SPARE_ROUNDS = 3
COPY_NOTE = "A private copy was drilled. Only kube-proxy's routing lag was tested."


class _Checked(NamedTuple):
    deployment: KubeObject
    service: KubeObject
    runners: JobRunners
    cluster_options: ClusterOptions
    options: DrillOptions


class CopyStage(Stage):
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

        `name` is that of the copy's Deployment and Service. With `removal`, the wait for the copy's pods to
        end is left to that stack, unless they use up a quota.
        """
        self.outline = Plan(target, "cluster", replicas=REPLICAS)
        self._kube, self._namespace = kube, target.namespace
        self._options, self._runner, self._run_id = options, runner, run_id
        self._name = name or f"lastcall-copy-{run_id}"
        self._workload, self._removal = workload, removal
        self._checked: _Checked | None = None

    async def check(self, options: DrillOptions) -> Plan:
        kube, target = self._kube, self.outline.target
        workload = self._workload or await read_workload(kube, target)
        await rights.require(kube, target.namespace, self._rights())
        claims = [await kube.get(CLAIMS, target.namespace, name) for name in copy_objects.claims_of(workload)]
        if reason := copy_objects.why_not_copied(workload, claims):
            raise InputError(f"{target} cannot be copied: {reason}")
        pod = await self._sample_pod(workload)
        plan = replace(self.outline, request=options.request)
        plan, cluster_options, runner = follow_annotations(workload, plan, self._options, self._runner)
        live, port = await plan_routes(kube, plan, workload, [pod], cluster_options, runner)
        if not port or not live.routes:
            raise InputError(f"{target} cannot be copied: a copy needs load through a Service")
        if port.node_local:
            raise InputError(
                f"{target} cannot be copied: {port.route_name} has internalTrafficPolicy: Local, so its "
                "drops depend on which nodes the live pods are on"
            )
        labels, notes = await self._private_labels(
            dig(workload, "spec", "template", "metadata", "labels") or {}
        )
        deployment = copy_objects.copy_deployment(workload, self._name, self._run_id, labels)
        service = copy_objects.copy_service(port.service, port.port, self._name, self._run_id)
        demand = PodDemand("the copy", pod, REPLICAS + 1)
        runners = JobRunners(kube, target.namespace, runner, self._run_id, cluster_options.runners)
        await runners.check_beside([demand], pod, options.max_seconds + NODE_SECONDS + START_SECONDS)
        options = options.model_copy(update={"request": live.request})
        self._checked = _Checked(deployment, service, runners, self._options_for_copy(port, pod), options)
        others = [f"{route.name}: it leads to the live pods" for route in live.routes[1:]]
        return replace(
            live,
            routes=live.routes[:1],
            untested_routes=(*others, *live.untested_routes),
            notes=(COPY_NOTE, *plan.notes, *notes),
        )

    async def set_up(self, plan: Plan, state: DrillState, cleanup: AsyncExitStack) -> Setup:
        assert self._checked
        deployment, service, runners, cluster_options, options = self._checked
        kube, namespace = self._kube, self._namespace
        removal = self._removal if self._removal and not await self._optional(QUOTAS) else cleanup
        removal.push_async_callback(remove, kube, namespace, [], f"{COPY_LABEL}={self._run_id}")
        links = await runners.start(cleanup)
        for resource, body in ((SERVICES, service), (DEPLOYMENTS, deployment)):
            body["metadata"]["ownerReferences"] = [runners.owner_reference]
            await kube.create(resource, namespace, body)
            cleanup.push_async_callback(kube.delete, resource, namespace, self._name)
        await wait_until_steady(kube, namespace, self._name, "the copy")
        copy = WorkloadRef(kind="Deployment", namespace=namespace, name=self._name)
        stage = ClusterStage(kube, copy, cluster_options, self._runner, self._run_id, _Started(links))
        setup = await stage.set_up(await stage.check(options), state, cleanup)
        containers = deployment["spec"]["template"]["spec"]["containers"]
        drilled = replace(
            setup.plan,
            target=plan.target,
            spare_rounds=SPARE_ROUNDS,
            route_timeout=WARM_UP_SECONDS,
            route_is_new=not any("readinessProbe" in each for each in containers),
            untested_routes=plan.untested_routes,
            notes=(*plan.notes, *setup.plan.notes),
        )
        return replace(setup, plan=drilled, aftermath=lambda: "The copy is removed. No live pod was touched.")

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
        pods = await self._kube.items(PODS, self._namespace, labelSelector=pod_selector(workload))
        template = workload["spec"]["template"]
        declared = template | {"kind": "Pod", "metadata": {"name": self._name} | template.get("metadata", {})}
        return next((pod for pod in pods if owns(workload, pod)), declared)

    async def _private_labels(self, labels: dict[str, str]) -> tuple[dict[str, str], list[str]]:
        """The copy's pod labels, and notes on what they change."""
        policies, *selecting = await asyncio.gather(
            self._optional(NETWORK_POLICIES), *map(self._list, SELECTING_PODS)
        )
        selectors = copy_objects.live_selectors(obj for objects in selecting for obj in objects)
        try:
            private = copy_objects.private_labels(labels, selectors, policies)
        except InputError as error:
            raise InputError(f"{self.outline.target} cannot be copied: {error}") from None
        lost = [
            policy["metadata"]["name"]
            for policy in policies
            if matches(selector := dig(policy, "spec", "podSelector"), labels)
            and not matches(selector, private)
        ]
        return private, [f"The NetworkPolicy {name} does not select the copy's pods." for name in lost]

    def _options_for_copy(self, port: ServicePort, pod: KubeObject) -> ClusterOptions:
        # Servers check the Host header and the TLS name, but a mesh would route by them, to the live pods.
        host = None if mesh_of(pod) else self._options.server_name or f"{port.name}.{self._namespace}.svc"
        return ClusterOptions(service=self._name, https=self._options.https, server_name=host)

    async def _list(self, resource: Resource) -> list[KubeObject]:
        pages = pages_if_served(self._kube, resource, self._namespace)
        return [item async for page in pages for item in page["items"]]

    async def _optional(self, resource: Resource) -> list[KubeObject]:
        try:
            return await self._list(resource)
        except ApiError as error:
            if error.status != 403:
                raise
            return []


class _Started:
    """Runners that are up already, since their Job owns the copy."""

    needs: Sequence[rights.Right] = ()

    def __init__(self, links: Sequence[RunnerLink]) -> None:
        self._links = links

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions, plan: Plan) -> None:
        """They were checked before the copy was made."""

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]:
        return self._links
