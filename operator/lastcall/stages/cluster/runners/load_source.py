"""Where a cluster drill's load comes from."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from typing import Protocol

from lastcall.drill.stage import Plan
from lastcall.kube.client import Kube
from lastcall.kube.resources import JOBS
from lastcall.load.runner.link import RunnerLink, start_child_runner
from lastcall.model.base import KubeObject
from lastcall.model.options import DrillOptions, RunnerSettings
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.runners.job import check_runners, runner_job, start_runners
from lastcall.stages.cluster.runners.own_pods import NamespaceRules, remove
from lastcall.stages.cluster.runners.quota import PodDemand, surge_demand


class LoadSource(Protocol):
    needs: Sequence[rights.Right]

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions, plan: Plan) -> None:
        """Make sure that the runners can start, and change nothing. `pod` is one of the workload's."""

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]: ...


class LocalRunner:
    """A child process, for `--url`."""

    needs: Sequence[rights.Right] = ()

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions, plan: Plan) -> None:
        """It needs nothing of the cluster."""

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]:
        link = await start_child_runner()
        cleanup.push_async_callback(link.close)
        return [link]


class JobRunners:
    """The pods of a Job in the workload's namespace."""

    needs: Sequence[rights.Right] = rights.TO_RUN_RUNNERS

    def __init__(
        self,
        kube: Kube,
        namespace: str,
        settings: RunnerSettings,
        run_id: str,
        count: int,
        *,
        evicting: bool = False,
    ) -> None:
        self._kube = kube
        self._namespace = namespace
        self._settings = settings
        self._run_id = run_id
        self._count = count
        self._evicting = evicting
        self._job: KubeObject = {}
        self._idle = self._under_quota = False
        self.owner_reference: KubeObject = {}
        """Names the Job, once started. Kubernetes deletes what it owns soon after lastcall is killed."""

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions, plan: Plan) -> None:
        surge = surge_demand(workload, pod, evicting=self._evicting)
        selector = workload["spec"]["selector"] if plan.node_local else None
        await self.check_beside(surge, pod, options.max_seconds, selector)

    async def check_beside(
        self,
        others: list[PodDemand],
        peer: KubeObject,
        seconds: float,
        same_node: KubeObject | None = None,
        adapt: Callable[[KubeObject], None] = lambda job: None,
    ) -> list[PodDemand]:
        """Check for room for the runners and these pods, and return both. Runners join the mesh of `peer`."""
        rules = await NamespaceRules.read(self._kube, self._namespace)
        self._job = runner_job(self._run_id, self._count, seconds, self._settings, peer, rules, same_node)
        self._under_quota = bool(rules.quotas)
        adapt(self._job)
        return [await check_runners(self._kube, self._namespace, self._job, rules, peer, others), *others]

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]:
        cleanup.push_async_callback(self._remove)
        self.owner_reference, links = await start_runners(
            self._kube, self._namespace, self._job, self._settings, cleanup
        )
        return links

    def note_idle(self) -> None:
        """The runners have confirmed that they send no more."""
        self._idle = True

    async def _remove(self) -> None:
        """Delete the Job. Its pods take a second to go, which matters if they send load or fill a quota."""
        name = self._job["metadata"]["name"]
        if self._idle and not self._under_quota:
            await self._kube.delete(JOBS, self._namespace, name)
        else:
            await remove(self._kube, self._namespace, [(JOBS, name)], f"job-name={name}")
