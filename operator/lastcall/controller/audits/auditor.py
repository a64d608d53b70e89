"""Keep every workload's findings up to date."""

import logging
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from lastcall.audit.engine import WorkloadAudit
from lastcall.audit.evidence import LIFETIME
from lastcall.controller import metrics
from lastcall.controller.work import WorkQueue
from lastcall.kube.cache import ClusterCache, describe
from lastcall.model.audit import DrillEvidence, Severity
from lastcall.model.validation import dump_json
from lastcall.objects.inventory.index import Key

log = logging.getLogger(__name__)


class KeptFinding(NamedTuple):
    rule: str
    severity: Severity
    container: str | None
    message: str
    fix: str


class Audited(NamedTuple):
    """What statuses and metrics need of a workload's audit. The whole takes several times the memory."""

    profiles: tuple[Key, ...]
    uid: str
    findings: tuple[KeptFinding, ...] | None = None
    """None: it could not be audited."""
    exemptions: int = 0
    last_drill: DrillEvidence | None = None
    fingerprint: int = 0
    """Changes with any field of any finding or exemption."""

    @classmethod
    def of(cls, profiles: tuple[Key, ...], uid: str, audit: WorkloadAudit) -> Audited:
        findings = tuple(
            KeptFinding(each.rule, each.severity, each.container, _shared(each.message), _shared(each.fix))
            for each in audit.findings
        )
        fingerprint = hash(tuple(dump_json(each) for each in (*audit.findings, *audit.exemptions)))
        return cls(profiles, uid, findings, len(audit.exemptions), audit.workload.last_drill, fingerprint)


@lru_cache(maxsize=1024)
def _shared(text: str) -> str:
    """One copy of a text that many workloads have."""
    return text


class Auditor:
    def __init__(self, cache: ClusterCache, on_change: Callable[[Key, set[Key]], None]) -> None:
        """`on_change` gets a workload whose result has changed, and the profiles that select it or did."""
        self.results: dict[Key, Audited] = {}
        self.queue = WorkQueue("audit", self._refresh)
        self._cache, self._on_change = cache, on_change
        self._selected: dict[Key, dict[Key, Audited]] = {}

    def touch(self, workloads: Iterable[Key]) -> None:
        for key in workloads:
            self.queue.add(key)

    def selected_by(self, profile: Key) -> dict[Key, Audited]:
        return self._selected.get(profile, {})

    async def _refresh(self, key: Key) -> None:
        before, now = self.results.get(key), self._judge(key)
        if before == now:
            return
        if before:
            self._count(self.results.pop(key), -1)
            for profile in before.profiles:
                del self._selected[profile][key]
                if not self._selected[profile]:
                    del self._selected[profile]
        if now:
            self.results[key] = now
            self._count(now, 1)
            for profile in now.profiles:
                self._selected.setdefault(profile, {})[key] = now
        self._on_change(key, {profile for result in (before, now) if result for profile in result.profiles})

    def _judge(self, key: Key) -> Audited | None:
        identity = self._cache.identity(key)
        if identity is None:
            return None
        if (evidence := self._cache.evidence(key)) and evidence.verdict == "pass":
            self.queue.add_after(
                key, (evidence.finished_at + LIFETIME - datetime.now(UTC)).total_seconds() + 1
            )
        profiles = tuple(profile.key for profile in self._cache.profiles(key))
        try:
            if key not in self._cache.malformed:
                return Audited.of(profiles, identity.uid, self._cache.audit(key))
        except Exception:
            log.exception("cannot audit %s", describe(key))
            metrics.FAILURES.labels("audit").inc()
        return Audited(profiles, identity.uid)

    @staticmethod
    def _count(result: Audited, step: int) -> None:
        if result.findings is not None:
            metrics.WORKLOADS.inc(step)
            for finding in result.findings:
                metrics.FINDINGS.labels(finding.rule, finding.severity).inc(step)
