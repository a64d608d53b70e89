"""What a profile's status says of its workloads' findings. Its size does not grow with their number."""

import heapq
from collections import Counter
from collections.abc import Mapping

from lastcall.controller.audits.auditor import Audited
from lastcall.kube.cache import SPECS, ClusterCache, describe
from lastcall.kube.resources import WORKLOADS
from lastcall.model.audit import SEVERITIES
from lastcall.model.custom_resource import Condition
from lastcall.model.plural import count
from lastcall.model.profile import MOST_FINDINGS_IN_STATUS, BriefFinding, Summary
from lastcall.objects.inventory.index import Key
from lastcall.records.status import condition, shortened

MOST_CHARACTERS = 400
MOST_NAMED = 3


def summarize(selected: Mapping[Key, Audited]) -> Summary:
    severities = Counter(
        finding.severity for result in selected.values() for finding in result.findings or ()
    )
    return Summary(
        workloads=len(selected),
        errors=severities["error"],
        warnings=severities["warning"],
        infos=severities["info"],
        exemptions=sum(result.exemptions for result in selected.values()),
    )


def worst_findings(selected: Mapping[Key, Audited]) -> list[BriefFinding]:
    ranked = (
        (SEVERITIES.index(finding.severity), key, position, finding)
        for key, result in selected.items()
        for position, finding in enumerate(result.findings or ())
        if finding.severity != "info"
    )
    return [
        BriefFinding(
            workload=describe(key),
            container=finding.container,
            rule=finding.rule,
            severity=finding.severity,
            message=shortened(finding.message, MOST_CHARACTERS),
            fix=shortened(finding.fix, MOST_CHARACTERS),
        )
        for _, key, _, finding in heapq.nsmallest(MOST_FINDINGS_IN_STATUS, ranked)
    ]


def gaps_in(selected: Mapping[Key, Audited], cache: ClusterCache) -> list[str]:
    """Sentences that say what could not be read or audited for these workloads."""
    gaps = []
    if cache.unread:
        kinds = sorted(cache.unread)
        gaps.append(
            f"Findings may be missing or mistaken, as {', '.join(kinds)} objects cannot be read: "
            f"{shortened(cache.unread[kinds[0]], MOST_CHARACTERS)}"
        )
    unaudited = sorted(key for key, result in selected.items() if result.findings is None)
    gaps += [f"{describe(key)} could not be audited" for key in unaudited[:MOST_NAMED]]
    namespaces = {key.namespace for key in selected}
    left_out = sorted(
        key for key in cache.malformed if key.namespace in namespaces and affects_other_audits(key)
    )
    return gaps + [f"{describe(key)} is malformed, and was left out" for key in left_out[:MOST_NAMED]]


def affects_other_audits(key: Key) -> bool:
    """Whether it is of a kind that the audit of any workload beside it may read."""
    return key.kind not in WORKLOADS and key.kind not in SPECS


def compliance(summary: Summary, gaps: list[str]) -> Condition:
    """True only if all that the profile selects was audited in full."""
    counts = (
        f"{count(summary.errors, 'error')} and {count(summary.warnings, 'warning')} "
        f"in {count(summary.workloads, 'workload')}"
    )
    message = ". ".join([counts, *gaps])
    if summary.errors:
        return condition("Compliant", False, "ErrorsFound", message)
    if gaps:
        return condition("Compliant", None, "Incomplete", message)
    if not summary.workloads:
        return condition("Compliant", None, "NoWorkloads", "The profile selects no workload")
    return condition("Compliant", True, "NoErrors", message)
