"""The leader's parts, and which change wakes which."""

import asyncio
import logging
import time
from functools import partial

from lastcall.controller import metrics
from lastcall.controller.auditor import Auditor
from lastcall.controller.context import Context
from lastcall.controller.dispatcher import Dispatcher
from lastcall.controller.freeze import Freeze
from lastcall.controller.own_objects import OwnObjects
from lastcall.controller.permission import opted_in
from lastcall.controller.profiles import Profiles
from lastcall.controller.reports import Reports
from lastcall.controller.work import WorkQueue
from lastcall.kube.cache import AUDITED, ClusterCache, describe
from lastcall.kube.client import ApiError, Kube
from lastcall.kube.informer import Informer
from lastcall.kube.listing import FILTERS, server_version
from lastcall.kube.resources import CLUSTER_PROFILES, DRILL_RECORDS, DRILLS, PROFILES, WORKLOADS
from lastcall.model.base import KubeObject
from lastcall.model.installation import Installation
from lastcall.objects.inventory import Key
from lastcall.stages.cluster.workload import unsteadiness

RELIST_SECONDS = 120
SILENCE_SECONDS = 300
"""A healthy watch is ended by the server, and begun again, more than twice in this time."""

log = logging.getLogger(__name__)


class Controller:
    def __init__(self, kube: Kube, installation: Installation) -> None:
        scope = installation.watch_namespace
        self._cache = ClusterCache()
        self._auditor = Auditor(self._cache, self._audited)
        self._context = context = Context(
            kube,
            installation,
            self._cache,
            self._auditor,
            Freeze(kube, installation.freeze_name, lambda: self.dispatcher.wake()),
            profiles=OwnObjects(kube, PROFILES, scope, self._profile_changed),
            cluster_profiles=OwnObjects(kube, CLUSTER_PROFILES, None, self._profile_changed),
            drills=OwnObjects(kube, DRILLS, scope, self._drill_changed),
            records=OwnObjects(kube, DRILL_RECORDS, scope, self._remember),
        )
        self.own = [context.profiles, context.drills, context.records]
        if not scope:
            self.own.append(context.cluster_profiles)
        self.dispatcher: Dispatcher = Dispatcher(context)
        self._profiles = Profiles(context)
        self._reports = Reports(kube, scope, self._auditor)
        self._relisting: WorkQueue[str] = WorkQueue("relist", self._relist)
        self._informers = [self._reports.informer, context.freeze.informer] + [
            Informer(kube, resource, scope, self._changed, self._readable, **FILTERS.get(resource, {}))
            for resource in AUDITED
        ]
        self._export_health()

    async def await_crds(self) -> None:
        """kopf looks for them only as it starts."""
        while True:
            try:
                return await self._relist("own objects")
            except ApiError as error:
                log.warning("waiting until the CRDs can be read: %s", error)
                await asyncio.sleep(2)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for informer in self._informers:
                informer.heard = time.monotonic()
                tasks.create_task(informer.run())
            # Nothing is judged, written or drilled from half a picture.
            for informer in self._informers:
                await informer.synced.wait()
            log.info("read %d workloads", len(self._cache.workloads("")))
            for queue in (self._auditor.queue, self._profiles.queue, self._reports.queue, self._relisting):
                tasks.create_task(queue.run())
            await self._auditor.queue.drained()
            tasks.create_task(self.dispatcher.run())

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
        metrics.MALFORMED.set_function(lambda: len(self._cache.malformed))

    async def _relist(self, item: str) -> None:
        for objects in self.own:
            await objects.relist()
        version = await server_version(self._context.kube)
        if version != self._cache.inventory.kube_version:
            self._cache.inventory.kube_version = version
            self._auditor.touch(self._cache.workloads(""))
        self._relisting.add_after(item, RELIST_SECONDS)

    def _remember(self, key: Key, obj: KubeObject | None) -> None:
        known_fault = self._cache.malformed.get(key)
        self._auditor.touch(self._cache.put(obj) if obj else self._cache.remove(key))
        fault = self._cache.malformed.get(key)
        if fault == known_fault:
            return
        if fault:
            log.warning("cannot read %s: %s", describe(key), fault)
        self._profiles.touch_all()

    def _changed(self, key: Key, obj: KubeObject | None) -> None:
        try:
            self._remember(key, obj)
            if key.kind in WORKLOADS:
                self._note_opt_in(key, obj)
        except Exception:
            # A custom resource can hold anything, and one must not stop the watch of all.
            log.exception("cannot take in %s", describe(key))
            metrics.FAILURES.labels("watch").inc()

    def _note_opt_in(self, key: Key, obj: KubeObject | None) -> None:
        ready = None
        if obj and opted_in(obj) and key not in self._cache.malformed:
            ready = not unsteadiness(obj)
        if self._context.opted_in.get(key) == ready:
            return
        if ready is None:
            del self._context.opted_in[key]
        else:
            self._context.opted_in[key] = ready
        self._profiles.touch_within(key.namespace)
        self.dispatcher.wake()

    def _readable(self, informer: Informer) -> None:
        self._auditor.touch(self._cache.set_unread(informer.resource.kind, informer.problem))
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
