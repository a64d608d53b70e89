"""Bring one profile up to date. Its status is written here and nowhere else, and only if it has changed."""

import asyncio
from contextlib import suppress

from pydantic import ValidationError

from lastcall.audit.rules import RULES
from lastcall.controller.context import Context
from lastcall.controller.drills.of_profiles import ProfileDrills
from lastcall.controller.drills.permission import require_caps
from lastcall.controller.drills.schedule import Schedule
from lastcall.controller.profiles.standings import DEMO_ONLY, Standings
from lastcall.controller.profiles.summary import compliance, gaps_in, summarize, worst_findings
from lastcall.controller.work import WorkQueue
from lastcall.kube.cache import SPECS, key_of
from lastcall.kube.client import ApiError
from lastcall.kube.resources import PROFILES
from lastcall.model.base import KubeObject
from lastcall.model.custom_resource import Condition
from lastcall.model.errors import InputError
from lastcall.model.profile import AuditStatus, ProfileDrill, ProfileSpec, ProfileStatus
from lastcall.model.validation import parse
from lastcall.objects.inventory.index import Key
from lastcall.records.status import announce, as_json, condition, now, stamp

SETTLE_SECONDS = 0.2
"""Changes that come together are written together."""
LONGEST_SETTLE_SECONDS = 1
NO_TARGET = "spec.drill.target is not set, so nothing is drilled: set it to workloads or demo"
LONGEST_SLEEP_SECONDS = 300
"""Timers do not follow the wall clock when it is set."""


class Profiles:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._creating = asyncio.Lock()
        self.queue = WorkQueue("profile status", self._reconcile, workers=4)

    def touch(self, key: Key) -> None:
        # A status takes time in proportion to its workloads, and in a large cluster one is always changing.
        workloads = len(self._context.auditor.selected_by(key))
        self.queue.add_after(key, min(LONGEST_SETTLE_SECONDS, SETTLE_SECONDS + workloads / 25_000))

    def touch_within(self, namespace: str) -> None:
        for profile in self._context.profiles.within(namespace):
            self.touch(key_of(profile))

    def touch_all(self) -> None:
        for key in self._context.profiles.keys() | self._context.cluster_profiles.keys():
            self.touch(key)

    async def _reconcile(self, key: Key) -> None:
        context = self._context
        await context.auditor.queue.drained()
        store = context.profiles if key.kind == PROFILES.kind else context.cluster_profiles
        profile = store.get(key)
        if profile is None or "deletionTimestamp" in profile["metadata"]:
            return
        status = _stored_status(profile)
        before = {each.type: each for each in status.conditions}
        if why := context.cache.malformed.get(key):
            status.summary, status.findings = None, []
            conditions = _readiness([why])
        else:
            conditions = await self._judge(key, profile, status)
        stamp(status, profile, conditions)
        fields = {name: value for name, value in as_json(status).items() if value != []}
        if fields != profile["status"]:
            await store.replace_status(profile, fields)
            for new in conditions:
                await self._announce_change(profile, before.get(new.type), new)

    async def _judge(self, key: Key, profile: KubeObject, status: AuditStatus) -> list[Condition]:
        spec = parse(SPECS[key.kind], profile.get("spec", {}))
        selected = self._context.auditor.selected_by(key)
        status.summary, status.findings = summarize(selected), worst_findings(selected)
        conditions = [compliance(status.summary, gaps_in(selected, self._context.cache))]
        problems = [f"spec.rules: there is no rule {name}" for name in spec.rules if name not in RULES]
        if isinstance(spec, ProfileSpec) and isinstance(status, ProfileStatus):
            conditions += await self._drill(key, profile, spec.drill, status, problems)
        return _readiness(problems) + conditions

    async def _drill(
        self,
        key: Key,
        profile: KubeObject,
        settings: ProfileDrill | None,
        status: ProfileStatus,
        problems: list[str],
    ) -> list[Condition]:
        """What goes wrong with drills is added to `problems`: the audit is reported all the same."""
        drills = ProfileDrills(self._context, profile, settings)
        try:
            schedule = None
            if settings:
                if settings.target is None:
                    raise InputError(NO_TARGET)
                schedule = Schedule(settings.schedule, settings.time_zone) if settings.schedule else None
                require_caps(settings, self._context.installation)
            await drills.prune()
            await drills.make_due(status, schedule, self._creating)
        except InputError as error:
            status.next_schedule_time = None
            problems.append(str(error))
        except ApiError as error:
            if error.status not in (400, 403, 422):
                raise
            problems.append(f"a drill was refused by the API server: {error}")
            self.queue.add_after(key, LONGEST_SLEEP_SECONDS)
        if status.next_schedule_time:
            wait = (status.next_schedule_time - now()).total_seconds()
            self.queue.add_after(key, min(wait, LONGEST_SLEEP_SECONDS))
        status.last_drill = drills.last_drill(status.last_drill)
        standings = Standings(self._context, profile, drills)
        status.worst_drill = standings.worst_drill()
        return [standings.passed()] if settings else []

    async def _announce_change(self, profile: KubeObject, old: Condition | None, new: Condition) -> None:
        if old and (old.status, old.reason) == (new.status, new.reason):
            return
        has_verdict = new.type == "DrillPassed" and (new.status != "Unknown" or new.reason == DEMO_ONLY)
        if new.type in ("Stalled", "Compliant") or has_verdict:
            warning = new.type == "Stalled" or new.status == "False" or new.reason == DEMO_ONLY
            await announce(self._context.kube, profile, new.reason, new.message, warning=warning)


def _stored_status(profile: KubeObject) -> AuditStatus:
    """Fields that a later release wrote are dropped."""
    model = ProfileStatus if profile["kind"] == PROFILES.kind else AuditStatus
    with suppress(ValidationError):
        return model.model_validate(profile["status"], extra="ignore")
    return model()


def _readiness(problems: list[str]) -> list[Condition]:
    """Findings never make a profile unready: only a spec that cannot be carried out does."""
    if not problems:
        return [condition("Ready", True, "Audited", "The status is up to date")]
    message = "; ".join(problems)
    return [
        condition("Ready", False, "InvalidSpec", message),
        condition("Stalled", True, "InvalidSpec", message),
    ]
