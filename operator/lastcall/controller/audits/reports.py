"""Each workload's findings in full, as an OpenReports Report that goes when the workload does."""

from collections import Counter

from lastcall.audit.evidence import digest
from lastcall.controller.audits.auditor import Audited, Auditor
from lastcall.controller.work import WorkQueue
from lastcall.kube.cache import ClusterCache
from lastcall.kube.client import Kube
from lastcall.kube.informer import Informer
from lastcall.kube.resources import REPORTS
from lastcall.model.audit import Finding
from lastcall.model.base import KubeObject
from lastcall.model.validation import dump
from lastcall.objects.inventory.index import Key
from lastcall.records.status import name_after
from lastcall.records.store import workload_reference

SOURCE = "lastcall"
MANAGED_BY = "app.kubernetes.io/managed-by"
RESULTS = {"error": ("fail", "high"), "warning": ("warn", "medium"), "info": ("warn", "info")}


def report_key(workload: Key) -> Key:
    return Key(
        REPORTS.kind, workload.namespace, name_after(f"lastcall-{workload.name}", digest(list(workload)))
    )


def build_report(workload: Key, audited: Audited | None, cache: ClusterCache) -> KubeObject | None:
    """None where there is nothing to say."""
    if audited is None or (audited.findings == () and not audited.exemptions):
        return None
    if audited.findings is not None:
        audit = cache.audit(workload)
        results = [_result(finding) for finding in audit.findings]
        results += [
            {"policy": each.rule, "result": "skip", "message": each.reason} for each in audit.exemptions
        ]
    else:
        results = [{"policy": "audit", "result": "error", "message": "The workload could not be audited."}]
    if not results:
        return None
    owner = workload_reference(workload, audited.uid)
    counts = Counter(result["result"] for result in results)
    return {
        "metadata": {
            "name": report_key(workload).name,
            "labels": {MANAGED_BY: SOURCE},
            "ownerReferences": [owner],
        },
        "source": SOURCE,
        "scope": owner | {"namespace": workload.namespace},
        "summary": {name: counts[name] for name in ("pass", "fail", "warn", "error", "skip")},
        "results": [result | {"source": SOURCE, "category": "Resilience"} for result in results],
    }


def _result(finding: Finding) -> KubeObject:
    result, severity = RESULTS[finding.severity]
    details = dump(
        finding, include={"container", "field", "fix", "command", "owner", "snippet"}, exclude_none=True
    )
    return {
        "policy": finding.rule,
        "result": result,
        "severity": severity,
        "scored": result == "fail",
        "message": finding.message,
        "properties": details | ({"object": str(finding.object)} if finding.object else {}),
    }


def _content(report: KubeObject) -> str:
    """Of fields that every server stores as they were sent."""
    results = report.get("results", ())
    shown = [
        [result.get(name) for name in ("policy", "result", "severity", "message", "properties")]
        for result in results
    ]
    return digest(report.get("scope", {}).get("uid"), shown)


class Reports:
    def __init__(self, kube: Kube, namespace: str | None, auditor: Auditor, cache: ClusterCache) -> None:
        self._kube, self._auditor, self._cache = kube, auditor, cache
        self._workloads: dict[Key, Key] = {}
        self._stored: dict[Key, str] = {}
        self.queue = WorkQueue("report", self._reconcile, workers=2)
        self.informer = Informer(
            kube, REPORTS, namespace, self._seen, self._touch_all, labelSelector=f"{MANAGED_BY}={SOURCE}"
        )

    def touch(self, workload: Key) -> None:
        if self.informer.served:
            key = report_key(workload)
            self._workloads[key] = workload
            self.queue.add(key)

    def _touch_all(self, _: Informer) -> None:
        for workload in self._auditor.results:
            self.touch(workload)

    def _seen(self, key: Key, report: KubeObject | None) -> None:
        if report and self._stored.get(key) == _content(report):
            return
        if report:
            self._stored[key] = _content(report)
        else:
            self._stored.pop(key, None)
        self.queue.add_after(key, 1)

    async def _reconcile(self, key: Key) -> None:
        await self._auditor.queue.drained()
        if not self.informer.served or self.informer.problem:
            return
        workload = self._workloads.get(key)
        report = (
            build_report(workload, self._auditor.results.get(workload), self._cache) if workload else None
        )
        if report is None:
            self._workloads.pop(key, None)
            if key in self._stored:
                await self._kube.delete(REPORTS, key.namespace, key.name)
                self._stored.pop(key, None)
        elif self._stored.get(key) != _content(report):
            self._stored[key] = _content(await self._kube.apply(REPORTS, key.namespace, report))
