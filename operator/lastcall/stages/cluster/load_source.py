"""Where a cluster drill's load comes from."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Protocol

from lastcall.kube.client import Kube
from lastcall.kube.resources import JOBS
from lastcall.load.link import RunnerLink, start_child_runner
from lastcall.model.base import KubeObject
from lastcall.model.options import DrillOptions, RunnerSettings
from lastcall.stages.cluster import rights
from lastcall.stages.cluster.own_pods import remove
from lastcall.stages.cluster.runner_job import runner_job, start_runners


class LoadSource(Protocol):
    needs: Sequence[rights.Right]

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions) -> None:
        """Make sure that the runners can start, and change nothing. `pod` is one of the workload's."""

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]: ...


class LocalRunner:
    """A child process, for `--url`."""

    needs: Sequence[rights.Right] = ()

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions) -> None:
        """It needs nothing of the cluster."""

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]:
        link = await start_child_runner()
        cleanup.push_async_callback(link.close)
        return [link]


class JobRunners:
    """The pods of a Job in the workload's namespace."""

    needs: Sequence[rights.Right] = rights.TO_RUN_RUNNERS

    def __init__(self, kube: Kube, namespace: str, settings: RunnerSettings, run_id: str, count: int) -> None:
        self._kube = kube
        self._namespace = namespace
        self._settings = settings
        self._run_id = run_id
        self._count = count
        self._job: KubeObject = {}

    async def check(self, workload: KubeObject, pod: KubeObject, options: DrillOptions) -> None:
        self._job = runner_job(self._run_id, self._count, options.max_seconds, self._settings, pod)
        await self._kube.create(JOBS, self._namespace, self._job, dryRun="All")

    async def start(self, cleanup: AsyncExitStack) -> Sequence[RunnerLink]:
        name = self._job["metadata"]["name"]
        cleanup.push_async_callback(remove, self._kube, self._namespace, [(JOBS, name)], f"job-name={name}")
        return await start_runners(self._kube, self._namespace, self._job, cleanup)
