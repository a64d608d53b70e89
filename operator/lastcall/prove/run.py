"""Run the search for a patch on copies of a workload."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from lastcall.audit.engine import DEFAULT_POLICY
from lastcall.drill.engine import Hooks, run_drill
from lastcall.drill.stage import Plan
from lastcall.kube.cache import ClusterCache, key_of
from lastcall.kube.client import Kube
from lastcall.kube.snapshot import read_cluster
from lastcall.model.base import KubeObject, WorkloadRef
from lastcall.model.drill import DrillResult, Progress
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.model.prove import ProveProgress, ProveResult
from lastcall.objects.workload import Workload
from lastcall.prove.result import build_result, patch_command
from lastcall.prove.search import Search
from lastcall.stages.cluster.annotated import follow_annotations
from lastcall.stages.cluster.copy import CopyStage


class _InterruptedError(Exception):
    pass


@dataclass(frozen=True)
class Prover:
    kube: Kube
    target: WorkloadRef
    cluster_options: ClusterOptions
    runner: RunnerSettings
    options: DrillOptions
    hooks: Hooks
    """Its `confirm` is asked before the first round only."""
    show: Callable[[ProveProgress], None]

    async def run(self, original: KubeObject, interrupt: asyncio.Event) -> ProveResult:
        """`original` is the target as the cluster has it."""
        started_at = datetime.now(UTC)
        cache = await read_cluster(self.kube, self.target.namespace)
        if why := cache.unread.get("Ingress"):
            raise EnvironmentFailedError(f"cannot tell how long a sleep the live routes need: {why}")
        removal, interrupted, leftovers = AsyncExitStack(), False, []

        async def drill(workload: KubeObject, title: str) -> DrillResult:
            if search.rounds and interrupt.is_set():
                raise _InterruptedError
            return await self._round(search, workload, title, removal, interrupt)

        asked = Plan(self.target, "cluster", request=self.options.request)
        request = follow_annotations(original, asked, self.cluster_options, self.runner)[0].request
        search = Search(original, lambda obj: _in_its_place(cache, obj), request, drill)
        try:
            await search.run()
        except _InterruptedError:
            interrupted = True
        finally:
            try:
                await removal.aclose()
            except EnvironmentFailedError as error:
                leftovers.append(f"Could not remove all of the copies: {error}")
        interrupted = interrupted or (interrupt.is_set() and not search.proven)
        entry = _in_its_place(cache, original).entry
        result = build_result(search, entry, started_at, interrupted=interrupted)
        if not result.command and self.hooks.output and (command := patch_command(entry.key, result.patch)):
            self.hooks.output(f"The whole patch: {command}")
        result.notes += leftovers
        return result

    async def _round(
        self,
        search: Search,
        workload: KubeObject,
        title: str,
        removal: AsyncExitStack,
        interrupt: asyncio.Event,
    ) -> DrillResult:
        """Each round has a new copy, so that the pods that it stops already have its changes."""
        titles = [*(each.title for each in search.rounds), title]
        finished = [each.result for each in search.rounds]

        def show(progress: Progress) -> None:
            self.show(ProveProgress(titles=titles, finished=finished, drill=progress))

        stage = CopyStage(
            self.kube,
            self.target,
            self.cluster_options,
            self.runner,
            secrets.token_hex(4),
            workload=workload,
            removal=removal,
        )
        hooks = replace(self.hooks, progress=show, confirm=Hooks.confirm if finished else self.hooks.confirm)
        result = await run_drill(stage, self.options, hooks, interrupt)
        self.show(ProveProgress(titles=titles, finished=[*finished, result]))
        return result


def _in_its_place(cache: ClusterCache, obj: KubeObject) -> Workload:
    """The workload among the cluster's objects, under the profile that asks for the longest routing lag."""
    cache.put(obj)
    key = key_of(obj)
    if not (entry := cache.inventory.entry(key)):
        raise EnvironmentFailedError(f"cannot read {key.kind} {key.name}: {cache.malformed[key]}")
    policies = [profile.policy for profile in cache.profiles(key)]
    policy = max(policies, key=lambda each: each.shutdown.routing_lag_seconds or 0, default=DEFAULT_POLICY)
    return Workload(cache.inventory, entry, policy)
