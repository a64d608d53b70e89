"""The operator's parts, and which change wakes which."""

import asyncio
import logging
import time
from functools import partial

from lastcall.controller import metrics
from lastcall.controller.audits.auditor import Auditor
from lastcall.controller.audits.reports import Reports
from lastcall.controller.context import Context
from lastcall.controller.drills.deploys import Deploys
from lastcall.controller.drills.dispatcher import Dispatcher
from lastcall.controller.drills.freeze import Freeze
from lastcall.controller.drills.permission import OPT_INS, Mode, opted_in
from lastcall.controller.drills.standby import Standby
from lastcall.controller.metrics.deploys import DeployMetrics
from lastcall.controller.metrics.workloads import WorkloadMetrics
from lastcall.controller.own_objects import OwnObjects
from lastcall.controller.profiles.reconcile import Profiles
from lastcall.controller.stops.recorder import StopRecorder
from lastcall.controller.work import WorkQueue
from lastcall.kube.cache import AUDITED, ClusterCache, describe
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.informer import Informer
from lastcall.kube.listing import server_version
from lastcall.kube.resources import (
    CLUSTER_PROFILES,
    DRILL_RECORDS,
    DRILLS,
    HISTORIES,
    PODS,
    PROFILES,
    WORKLOADS,
)
from lastcall.model.base import KubeObject
from lastcall.model.installation import Installation
from lastcall.objects.fields.read_fields import NAMED_ANNOTATIONS
from lastcall.objects.inventory.index import Key
from lastcall.objects.teams import team_of
from lastcall.stages.cluster.following.pods import is_live
from lastcall.stages.cluster.following.workload import unsteadiness

RELIST_SECONDS = 120
SILENCE_SECONDS = 300
"""A healthy watch is ended by the server, and begun again, more than twice in this time."""

log = logging.getLogger(__name__)


class Controller:
    def __init__(self, kube: Kube, installation: Installation) -> None:
        scope = installation.watch_namespace
        self.cache = ClusterCache()
        self.deploy_metrics = DeployMetrics(by_workload=installation.workload_metrics)
        if installation.team_label:
            NAMED_ANNOTATIONS.add(installation.team_label)
        self._leading = False
        self._auditor = Auditor(self.cache, self._audited)
        self._context = context = Context(
            kube,
            installation,
            self.cache,
            self._auditor,
            Freeze(kube, installation.freeze_name, self._freeze_changed),
            profiles=OwnObjects(kube, PROFILES, scope, self._profile_changed),
            cluster_profiles=OwnObjects(kube, CLUSTER_PROFILES, None, self._profile_changed),
            drills=OwnObjects(kube, DRILLS, scope, self._drill_changed),
            records=OwnObjects(kube, DRILL_RECORDS, scope, self._remember),
            deploy_metrics=self.deploy_metrics,
        )
        self.own = [context.profiles, context.drills, context.records]
        if not scope:
            self.own.append(context.cluster_profiles)
        self.standby: Standby = Standby(context)
        self.dispatcher: Dispatcher = Dispatcher(context, self.standby.runners.run_ids)
        self._profiles = Profiles(context)
        self._deploys = Deploys(context, self.standby)
        self._reports = Reports(kube, scope, self._auditor, self.cache)
        self._relisting: WorkQueue[str] = WorkQueue("relist", self._relist)
        self._stops = stops = StopRecorder(kube, scope, self.cache, self._remember)
        self._cache_informers = [
            *(Informer(kube, each, scope, self.see, self._readable) for each in AUDITED if each != PODS),
            # Pods that have ended too: a watch that leaves them out never shows their exit codes.
            Informer(kube, PODS, scope, self.see, self._readable, stops.see_gap),
            Informer(kube, HISTORIES, scope, stops.see_history, self._readable),
        ]
        self._informers: list[Informer] = []
        """Those that are running."""
        self.synced = asyncio.Event()
        """Set once the cache has every kind that can be read."""
        self.workload_metrics = WorkloadMetrics(self._auditor, self.cache)

    async def await_crds(self) -> None:
        """Wait until our CRDs are served, since kopf looks for them only as it starts."""
        while True:
            try:
                return await self._relist("own objects")
            except ApiError as error:
                log.warning("waiting until the CRDs can be read: %s", error)
                await asyncio.sleep(2)

    async def run(self, elected: asyncio.Event | None = None) -> None:
        """Keep the cache up to date and, once `elected` is set, do the leader's work."""
        async with asyncio.TaskGroup() as tasks:
            # Nothing is audited, written or drilled until every kind has been listed.
            await self._start(self._cache_informers, tasks)
            tasks.create_task(self._relisting.run())
            self.synced.set()
            log.info("read %d workloads", len(self.cache.workloads("")))
            if elected:
                await elected.wait()
            await self._start(
                [
                    self._reports.informer,
                    self._context.freeze.informer,
                    self._stops.events,
                    self.standby.refusals,
                ],
                tasks,
            )
            self._leading = True
            self._export_health()
            self._audit(self.cache.workloads(""))
            for queue in (
                self._auditor.queue,
                self._profiles.queue,
                self._reports.queue,
                self._deploys.queue,
                self.standby.queue,
            ):
                tasks.create_task(queue.run())
            tasks.create_task(self._stops.run())
            await self._auditor.queue.drained()
            tasks.create_task(self.dispatcher.run())

    async def _start(self, informers: list[Informer], tasks: asyncio.TaskGroup) -> None:
        self._informers += informers
        for informer in informers:
            informer.heard = time.monotonic()
            tasks.create_task(informer.run())
        for informer in informers:
            await informer.synced.wait()

    def _audit(self, workloads: set[Key]) -> None:
        if self._leading:
            self._auditor.touch(workloads)
            for workload in workloads:
                self._follow_deploys(workload)

    def _follow_deploys(self, workload: Key) -> None:
        inventory, label = self.cache.inventory, self._context.installation.team_label
        entry = inventory.entry(workload) if workload in self._context.opted_in["deploy"] else None
        team = team_of(inventory, entry, label) if entry and label else None
        self.deploy_metrics.follow(workload, (team or "") if entry else None)
        self.standby.touch(workload)

    def dead_watches(self) -> list[str]:
        silent = [each for each in self._informers if time.monotonic() - each.heard > SILENCE_SECONDS]
        stalled = [each for each in self.own if each.stalled]
        return [each.resource.kind for each in silent] + [each.resource.kind for each in stalled]

    def _is_watch_up(self, kind: str) -> bool:
        refused = any(each.problem for each in self._informers if each.resource.kind == kind)
        return not refused and kind not in self.dead_watches()

    def _export_health(self) -> None:
        kinds = [each.resource.kind for each in self._informers] + [each.resource.kind for each in self.own]
        for kind in kinds:
            metrics.WATCH_UP.labels(kind).set_function(partial(self._is_watch_up, kind))
        metrics.MALFORMED.set_function(lambda: len(self.cache.malformed))

    async def _relist(self, item: str) -> None:
        for objects in self.own:
            await objects.relist()
        version = await server_version(self._context.kube)
        if version != self.cache.inventory.kube_version:
            self.cache.inventory.kube_version = version
            self._audit(self.cache.workloads(""))
        self._relisting.add_after(item, RELIST_SECONDS)

    def _remember(self, key: Key, obj: KubeObject | None) -> None:
        known_fault = self.cache.malformed.get(key)
        self._audit(self.cache.put(obj) if obj else self.cache.remove(key))
        fault = self.cache.malformed.get(key)
        if fault == known_fault:
            return
        if fault:
            log.warning("cannot read %s: %s", describe(key), fault)
        self._profiles.touch_all()

    def see(self, key: Key, obj: KubeObject | None) -> None:
        """Take in a change to an object that the audit reads."""
        try:
            if key.kind == PODS.kind:
                self._stops.follower.see_pod(key, obj, time.monotonic())
                self._remember(key, obj if obj and is_live(obj) else None)
            elif key.kind in WORKLOADS:
                self._see_workload(key, obj)
            else:
                self._remember(key, obj)
        except Exception:
            # A custom resource can hold anything, and one must not stop the watch of all.
            log.exception("cannot process a change to %s", describe(key))
            metrics.FAILURES.labels("watch").inc()

    def _see_workload(self, key: Key, obj: KubeObject | None) -> None:
        measured = self._leading and obj and opted_in(obj, "deploy")
        before = self.cache.subject(key) if measured else None
        self._remember(key, obj)
        readable = obj if self.cache.inventory.entry(key) else None
        old_pods = self._stops.follower.see_workload(key, readable, time.monotonic())
        if measured and obj and old_pods:
            self._deploys.begun(obj, before, old_pods)
        for mode in OPT_INS:
            self._note_opt_in(
                key, mode, not unsteadiness(readable) if readable and opted_in(readable, mode) else None
            )
        if self._leading:
            self._follow_deploys(key)

    def _note_opt_in(self, key: Key, mode: Mode, ready: bool | None) -> None:
        known = self._context.opted_in[mode]
        if known.get(key) == ready:
            return
        if ready is None:
            del known[key]
        else:
            known[key] = ready
        self._profiles.touch_within(key.namespace)
        self.dispatcher.wake()

    def _freeze_changed(self) -> None:
        self.dispatcher.wake()
        self.standby.touch_within(None)

    def _readable(self, informer: Informer) -> None:
        self._audit(self.cache.set_unread(informer.resource.kind, informer.problem))
        self._profiles.touch_all()

    def _audited(self, workload: Key, profiles: set[Key]) -> None:
        self._reports.touch(workload)
        for key in profiles:
            self._profiles.touch(key)

    def _profile_changed(self, key: Key, profile: KubeObject | None) -> None:
        self._remember(key, profile)
        self._profiles.touch(key)
        self.dispatcher.wake()

    def _drill_changed(self, key: Key, drill: KubeObject | None) -> None:
        self.dispatcher.changed(key, drill)
        # Any of them may be waiting for this drill to leave a workload free.
        self._profiles.touch_within(key.namespace)
