"""Which profiles select a workload, and what they find together.

A workload is audited under each of its profiles and the findings are united, so none can loosen another.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from lastcall.audit.engine import DEFAULT_POLICY, WorkloadAudit, audit_workload
from lastcall.model.audit import SEVERITIES, DrillEvidence, Finding
from lastcall.model.base import KubeObject
from lastcall.model.policy import Bound, Policy
from lastcall.objects.inventory.index import Entry, Inventory, Key
from lastcall.objects.inventory.selectors import matches

if TYPE_CHECKING:
    from lastcall.model.profile import ClusterProfileSpec, ProfileSpec


@dataclass(frozen=True)
class ProfilePolicy:
    """One profile's policy, and the selectors of the workloads that it applies to."""

    key: Key
    policy: Policy
    selector: KubeObject | None
    namespace_selector: KubeObject | None

    @classmethod
    def of(cls, key: Key, spec: ProfileSpec | ClusterProfileSpec) -> ProfilePolicy:
        from lastcall.model.validation import dump  # An audit without profiles needs no pydantic.

        selectors = dump(spec, include={"selector", "namespace_selector"})
        policy = Policy(**{each.name: getattr(spec, each.name) for each in fields(Policy)})
        return cls(key, policy, selectors["selector"], selectors.get("namespaceSelector"))

    def selects(self, namespace_labels: Mapping[str, str], labels: Mapping[str, str]) -> bool:
        return matches(self.namespace_selector, namespace_labels) and matches(self.selector, labels)


def audit_under(
    inventory: Inventory,
    subject: Key | Entry,
    profiles: Sequence[ProfilePolicy],
    evidence: DrillEvidence | None,
) -> WorkloadAudit:
    entry = subject if isinstance(subject, Entry) else next(iter(inventory.filed(subject)))
    return audit_by(inventory, entry, policies_of(profiles), evidence)


def policies_of(profiles: Sequence[ProfilePolicy]) -> list[Policy]:
    return [profile.policy for profile in profiles] or [DEFAULT_POLICY]


def audit_by(
    inventory: Inventory, entry: Entry, policies: Sequence[Policy], evidence: DrillEvidence | None = None
) -> WorkloadAudit:
    if len(policies) == 1:
        return audit_workload(inventory, entry, policies[0], evidence)
    names = _variable_names(policies)
    return _unite([audit_workload(inventory, entry, _with_names(each, names), evidence) for each in policies])


def _variable_names(policies: Sequence[Policy]) -> dict[str, str]:
    """For each breaker setting, the environment variable that the first profile to name one gives."""
    names: dict[str, str] = {}
    for policy in policies:
        for setting, value in vars(policy.breaker).items():
            name = value.env if isinstance(value, Bound) else value
            if isinstance(name, str):
                names.setdefault(setting, name)
    return names


def _with_names(policy: Policy, names: dict[str, str]) -> Policy:
    """A cluster's profile sets bounds, but only a team's knows what its application calls each setting."""
    named: dict[str, Any] = {}
    for setting, name in names.items():
        own = getattr(policy.breaker, setting)
        if setting.endswith("_env"):
            named[setting] = own or name
        elif not (own and own.env):
            named[setting] = replace(own or Bound(), env=name)
    return replace(policy, breaker=replace(policy.breaker, **named)) if named else policy


def _unite(audits: list[WorkloadAudit]) -> WorkloadAudit:
    """Where several profiles find the same fault, the most severe speaks, and among equals the first."""
    worst: dict[object, list[Finding]] = {}
    for audit in audits:
        faults: dict[object, list[Finding]] = {}
        for finding in audit.findings:
            fault = (finding.rule, finding.container, finding.object, finding.field)
            faults.setdefault(fault, []).append(finding)
        for place, findings in faults.items():
            worst[place] = min(worst.get(place, findings), findings, key=_rank)
    united = [finding for findings in sorted(worst.values(), key=_rank) for finding in findings]
    found = {finding.rule for finding in united}
    exemptions = {each.rule: each for audit in audits for each in audit.exemptions if each.rule not in found}
    unknowns = {(each.rule, each.message): each for audit in audits for each in audit.unknowns}
    # Its row must show the lag that its findings speak of.
    slowest = max(audits, key=lambda each: each.workload.budget.routing_lag if each.workload.budget else 0)
    ignored = set.intersection(*(set(each.workload.ignored_rules) for each in audits))
    workload = replace(slowest.workload, ignored_rules=sorted(ignored))
    return replace(
        slowest,
        workload=workload,
        findings=united,
        exemptions=list(exemptions.values()),
        unknowns=list(unknowns.values()),
    )


def _rank(findings: list[Finding]) -> int:
    return min(SEVERITIES.index(finding.severity) for finding in findings)
