"""Metrics by namespace and workload, by which alerts reach a team. Their number grows with the cluster."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from lastcall.controller.audits.auditor import Auditor
from lastcall.kube.cache import ClusterCache

LABELS = ("namespace", "kind", "workload")


class WorkloadMetrics(Collector):
    """Made at each scrape, so a series ends with its finding or its workload."""

    def __init__(self, auditor: Auditor, cache: ClusterCache) -> None:
        self._auditor, self._cache = auditor, cache

    def collect(self) -> Iterator[GaugeMetricFamily]:
        findings = GaugeMetricFamily(
            "lastcall_workload_findings", "Current errors and warnings.", labels=(*LABELS, "rule", "severity")
        )
        drills = GaugeMetricFamily(
            "lastcall_workload_drill_failed", "1 if the last drill failed, 0 if it passed.", labels=LABELS
        )
        faults = GaugeMetricFamily(
            "lastcall_workload_faulty_stops",
            "How many of the last pods to stop showed a fault that has not cleared.",
            labels=(*LABELS, "cause"),
        )
        # A copy, since a scrape runs in a thread.
        for key, result in self._auditor.results.copy().items():
            if result.findings is None:
                continue
            labels = (key.namespace, key.kind, key.name)
            found = Counter((each.rule, each.severity) for each in result.findings if each.severity != "info")
            for kind, number in found.items():
                findings.add_metric((*labels, *kind), number)
            if drill := result.last_drill:
                drills.add_metric(labels, drill.verdict == "fail")
            seen = any(rule == "shutdown-fault-seen" for rule, _ in found)
            if seen and (history := self._cache.inventory.histories.get(key)):
                most = {each.cause: each.pods for each in sorted(history.faults, key=lambda each: each.pods)}
                for cause, pods in most.items():
                    faults.add_metric((*labels, cause), pods)
        yield from (findings, drills, faults)
