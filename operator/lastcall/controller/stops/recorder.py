"""Judge each pod that has stopped, store it in its workload's ShutdownHistory, and announce new faults."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from datetime import timedelta

from lastcall.audit.engine import DEFAULT_POLICY
from lastcall.controller import metrics
from lastcall.controller.stops.causes import causes_of, hook_may_have_failed, idle_spec
from lastcall.controller.stops.follower import Stop, StopFollower
from lastcall.controller.stops.history import JudgedStop, with_stop
from lastcall.controller.work import WorkQueue
from lastcall.kube.cache import ClusterCache, describe, key_of
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.informer import Informer
from lastcall.kube.resources import EVENTS, HISTORIES
from lastcall.model.base import KubeObject
from lastcall.model.custom_resource import LocalWorkload
from lastcall.model.history import History
from lastcall.objects.inventory.references import Key
from lastcall.objects.workload import Workload
from lastcall.records.status import announce, now
from lastcall.records.store import store, workload_reference

LATE_EVENT_SECONDS = 1
"""How long after a pod's end its FailedPreStopHook Event is waited for."""
LIKELY_EVENT_SECONDS = 15
"""The same for a pod that ended too soon despite a hook. A busy kubelet sends its Events late."""
GATHER_SECONDS = 0.5
"""Stops that come together are written together."""
MOST_UNWRITTEN = 500
"""For each workload, while its history cannot be stored."""

log = logging.getLogger(__name__)


class StopRecorder:
    def __init__(
        self,
        kube: Kube,
        namespace: str | None,
        cache: ClusterCache,
        remember: Callable[[Key, KubeObject | None], None],
    ) -> None:
        """`remember` puts a change in the cache."""
        self.follower = StopFollower(self._ended)
        self.queue = WorkQueue("shutdown history", self._write, workers=4)
        self.events = Informer(
            kube,
            EVENTS,
            namespace,
            self._hook_failed,
            lambda _: None,
            self.see_gap,
            fieldSelector="reason=FailedPreStopHook",
        )
        self._kube, self._cache, self._remember = kube, cache, remember
        self._recording = False
        self._unwritten: dict[Key, deque[JudgedStop]] = {}
        self._versions: dict[Key, int] = {}

    async def run(self) -> None:
        self._recording = True
        await self.queue.run()

    def see_gap(self, seconds: float) -> None:
        self.follower.see_gap(seconds, time.monotonic())

    def see_history(self, key: Key, history: KubeObject | None) -> None:
        """The watch may bring a state that is older than the reply to our last write."""
        if history is None:
            self._versions.pop(key, None)
        elif (version := int(history["metadata"]["resourceVersion"])) > self._versions.get(key, 0):
            self._versions[key] = version
        else:
            return
        self._remember(key, history)

    def _hook_failed(self, key: Key, event: KubeObject | None) -> None:
        self.follower.see_hook_failure(key, event, time.monotonic())

    def _ended(self, stop: Stop) -> None:
        asyncio.get_running_loop().call_later(LATE_EVENT_SECONDS, self._complete, stop)

    def _complete(self, stop: Stop) -> None:
        if self.follower.complete(stop) and self._recording:
            self._judge(stop, may_wait=True)

    def _wait_for_hook_failure(self, stop: Stop) -> None:
        self.follower.add_hook_failures(stop)
        if stop.hook_failures or time.monotonic() > stop.ended + LIKELY_EVENT_SECONDS:
            self._judge(stop, may_wait=False)
        else:
            asyncio.get_running_loop().call_later(LATE_EVENT_SECONDS, self._wait_for_hook_failure, stop)

    def _judge(self, stop: Stop, *, may_wait: bool) -> None:
        key, entry = stop.workload, self._cache.inventory.entry(stop.workload)
        if entry is None:
            return
        # Without the Events, a failed hook would pass for a clean stop.
        stop.watched &= not self.events.problem
        policies = [profile.policy for profile in self._cache.profiles(key)]
        policy = max(
            policies, key=lambda each: each.shutdown.routing_lag_seconds or 0, default=DEFAULT_POLICY
        )
        workload, idle = Workload(self._cache.inventory, entry, policy), None
        try:
            causes, idle = causes_of(stop, workload), idle_spec(stop, workload)
        except Exception:
            log.exception("cannot judge how a pod of %s stopped", describe(key))
            metrics.FAILURES.labels("shutdown history").inc()
            causes = None
        if may_wait and causes and hook_may_have_failed(stop, causes):
            self._wait_for_hook_failure(stop)
            return
        metrics.POD_STOPS.labels("unjudged" if causes is None else "faulty" if causes else "clean").inc()
        deleted, ended = (
            now() - timedelta(seconds=round(time.monotonic() - at)) for at in (stop.deleted, stop.ended)
        )
        name = stop.first["metadata"]["name"]
        judged = JudgedStop(name, stop.trigger, stop.revision, deleted, ended, stop.replicas, causes, idle)
        self._unwritten.setdefault(key, deque(maxlen=MOST_UNWRITTEN)).append(judged)
        self.queue.add_after(key, GATHER_SECONDS)

    async def _write(self, key: Key) -> None:
        stops, identity = self._unwritten.pop(key, None), self._cache.identity(key)
        if not stops or identity is None:
            return
        workload = LocalWorkload.model_validate({"kind": key.kind, "name": key.name})
        history = before = self._cache.inventory.histories.get(key) or History(workload=workload)
        for stop in stops:
            history = with_stop(history, stop)
        try:
            stored = await store(self._kube, HISTORIES, key, identity.uid, history)
        except ApiError as error:
            # The pods of a namespace that is being deleted stop before their workloads go.
            if error.status == 403 and "being terminated" in str(error):
                return
            stops.extend(self._unwritten.get(key, ()))
            self._unwritten[key] = stops
            raise
        self.see_history(key_of(stored), stored)
        known = {fault.identity for fault in before.faults}
        if new := {fault.identity for fault in history.faults} - known:
            await self._announce(key, identity.uid, new)

    async def _announce(self, key: Key, uid: str, faults: set[tuple[str, str | None]]) -> None:
        """Through the audit, so that exemptions and profiles hold for Events too."""
        if self._cache.inventory.entry(key) is None:
            return
        reference = workload_reference(key, uid)
        workload = reference | {"metadata": reference | {"namespace": key.namespace}}
        for finding in self._cache.audit(key).findings:
            cause = finding.message.partition(" ")[0]
            if finding.rule == "shutdown-fault-seen" and (cause, finding.container) in faults:
                where = f"Container {finding.container}: " if finding.container else ""
                message = f"{where}{finding.message} {finding.fix}"
                await announce(self._kube, workload, "ShutdownFaultSeen", message, warning=True)
