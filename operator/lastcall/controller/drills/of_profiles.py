"""A profile's drills: make those that are due, and remove those that are no longer needed."""

import asyncio
from collections import Counter
from datetime import datetime, timedelta

from pydantic.alias_generators import to_camel

from lastcall.audit.evidence import digest
from lastcall.controller.context import Context
from lastcall.controller.drills.schedule import GRACE, Schedule
from lastcall.controller.drills.status import phase_of
from lastcall.kube.cache import key_of
from lastcall.kube.client import ApiError
from lastcall.kube.resources import PROFILES
from lastcall.model.base import KubeObject
from lastcall.model.drill_resource import DrillSettings
from lastcall.model.profile import LastDrill, ProfileDrill, ProfileStatus
from lastcall.objects.inventory.index import Key
from lastcall.records.status import announce, as_json, name_after, now, reference

SETTINGS_LABEL = "lastcall.dev/settings"
SHARED_FIELDS = {field.alias for field in DrillSettings.model_fields.values()}
LAST_DRILL_FIELDS = set(map(to_camel, LastDrill.model_fields))
Target = Key | None
"""A workload, or None for the demo."""


def workload_of(drill: KubeObject) -> Target:
    workload = drill["spec"].get("workload")
    return Key(workload["kind"], drill["metadata"]["namespace"], workload["name"]) if workload else None


def owner_of(drill: KubeObject) -> Key | None:
    owners = drill["metadata"].get("ownerReferences", ())
    namespace = drill["metadata"]["namespace"]
    return next(
        (Key(PROFILES.kind, namespace, each["name"]) for each in owners if each["kind"] == PROFILES.kind),
        None,
    )


def is_finished(drill: KubeObject) -> bool:
    return phase_of(drill) == "Finished"


class ProfileDrills:
    def __init__(self, context: Context, profile: KubeObject, settings: ProfileDrill | None) -> None:
        self._context, self._profile, self.settings = context, profile, settings
        self._key = key_of(profile)
        # Defaults are left out, so that a release which adds a setting sets off no drill.
        pace = {"schedule", "time_zone", "start_within_seconds", "suspend", "history_limit"}
        self._digest = digest(settings and settings.model_dump(exclude=pace, exclude_defaults=True))
        self.targets: list[Target] = []
        self._ready = context.opted_in["copy" if settings and settings.of_copy else "live"]
        if settings and settings.target:
            selected = context.auditor.selected_by(self._key)
            opted_in = sorted(key for key in selected if key in self._ready)
            self.targets = [None] if settings.target == "demo" else list(opted_in)

    async def make_due(
        self, status: ProfileStatus, schedule: Schedule | None, creating: asyncio.Lock
    ) -> None:
        """Create the drills that are due. Their names are predictable, so a retry creates no second one."""
        planned, status.next_schedule_time = status.next_schedule_time, None
        if self.settings is None:
            status.drilled_once = []
        if self.settings is None or self.settings.suspend:
            return
        async with creating:
            if schedule:
                moment = now()
                status.next_schedule_time = schedule.after(moment)
                if planned and planned <= moment and schedule.has(planned):
                    await self._make_scheduled(self.settings, planned)
            elif not self.settings.schedule:
                await self._make_once(self.settings, status)

    async def _make_scheduled(self, settings: ProfileDrill, planned: datetime) -> None:
        missed = "it was missed" if now() - planned > GRACE else None
        if why := self._context.freeze.reason or missed:
            message = f"No drill for {planned:%Y-%m-%d %H:%M} UTC: {why}"
            await announce(self._context.kube, self._profile, "ScheduleSkipped", message)
            return
        start_by = planned + timedelta(seconds=settings.start_within_seconds)
        for target in self._free_targets():
            last = self._context.cache.evidence(target) if target else None
            # Live pods are not made to drop requests again for a fault that is known.
            if not last or last.verdict == "pass" or last.earlier_release or settings.of_copy:
                await self._create(settings, target, planned.isoformat(), start_by)

    async def _make_once(self, settings: ProfileDrill, status: ProfileStatus) -> None:
        # One that is deselected for a while is not drilled again on its return.
        present = (None, *self._context.cache.workloads(self._key.namespace)) if status.drilled_once else ()
        done = set(map(self._token, present)).intersection(status.drilled_once)
        for target in self._free_targets():
            if self._token(target) not in done and (target is None or self._ready.get(target)):
                await self._create(settings, target, self._profile["metadata"]["generation"], None)
                done.add(self._token(target))
        status.drilled_once = sorted(done)

    def _token(self, target: Target) -> str:
        identity = self._context.cache.identity(target) if target else None
        return digest(self._digest, identity and identity.uid)[:10]

    def _free_targets(self) -> list[Target]:
        """The targets that have no unfinished drill, whoever made it."""
        drills = self._context.drills.within(self._key.namespace)
        busy = {
            workload_of(drill)
            for drill in drills
            if not is_finished(drill) and (workload_of(drill) or owner_of(drill) == self._key)
        }
        return [target for target in self.targets if target not in busy]

    async def _create(
        self, settings: ProfileDrill, target: Target, occasion: object, start_by: datetime | None
    ) -> None:
        spec = {name: value for name, value in as_json(settings).items() if name in SHARED_FIELDS}
        if target:
            spec["workload"] = {"kind": target.kind, "name": target.name}
        else:
            spec["demo"] = {"fault": settings.fault or "none"}
        if start_by:
            spec["startBy"] = start_by.isoformat()
        unique = digest(self._profile["metadata"]["uid"], occasion, self._token(target))
        metadata = {
            "name": name_after(self._key.name, unique),
            "labels": {SETTINGS_LABEL: self._digest},
            "ownerReferences": [reference(self._profile) | {"controller": True}],
        }
        try:
            await self._context.drills.create(self._key.namespace, {"metadata": metadata, "spec": spec})
        except ApiError as error:
            if error.status != 409:
                raise

    def _own(self) -> list[KubeObject]:
        """The profile's drills: the unfinished ones, and then the newest first."""
        uid = self._profile["metadata"]["uid"]
        own = [
            drill
            for drill in self._context.drills.within(self._key.namespace)
            if any(owner["uid"] == uid for owner in drill["metadata"].get("ownerReferences", ()))
        ]
        return sorted(own, key=lambda drill: drill["status"].get("finishedAt", "~"), reverse=True)

    def _is_current(self, drill: KubeObject) -> bool:
        return bool(drill["metadata"].get("labels", {}).get(SETTINGS_LABEL) == self._digest)

    async def prune(self) -> None:
        """Delete drills past the history limit, of deleted workloads, or pending and no longer wanted."""
        limit = (self.settings or ProfileDrill()).history_limit
        seen: Counter[Target] = Counter()
        wanted = set(self.targets)
        for drill in self._own():
            target = workload_of(drill)
            if is_finished(drill):
                seen[target] += 1
                unneeded = seen[target] > limit or (target and not self._context.cache.identity(target))
            else:
                unneeded = phase_of(drill) == "Pending" and not (target in wanted and self._is_current(drill))
            if unneeded:
                await self._context.drills.delete(drill)

    def last_drill(self, known: LastDrill | None) -> LastDrill | None:
        drill = next(filter(is_finished, self._own()), None)
        if drill is None:
            return known
        stored = {name: value for name, value in drill["status"].items() if name in LAST_DRILL_FIELDS}
        newest = LastDrill(name=drill["metadata"]["name"], **stored)
        return known if known and known.finished_at > newest.finished_at else newest

    def latest(self) -> dict[Target, KubeObject]:
        """Each target's newest drill under the present settings. A scheduled one counts once it is over."""
        return {
            workload_of(drill): drill
            for drill in reversed(self._own())
            if self._is_current(drill) and (is_finished(drill) or "startBy" not in drill["spec"])
        }
