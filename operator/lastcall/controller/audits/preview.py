"""What the audit would find if an object were stored. The cache is only read."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from lastcall.audit.evidence import template_digest
from lastcall.audit.profiles import audit_under
from lastcall.kube.cache import ClusterCache
from lastcall.model.audit import Finding
from lastcall.model.base import KubeObject
from lastcall.objects.fields.kinds import WORKLOAD_KINDS
from lastcall.objects.inventory.index import Entry, Inventory, Key, Token, View
from lastcall.objects.inventory.references import key_of, pod_selector

MOST_WORKLOADS = 5
"""Audited for one Service or disruption budget, so that the answer stays quick."""


class Preview(Inventory):
    """A cluster's objects with one added or replaced, and without its pods, which show the old template."""

    def __init__(self, stored: Inventory, obj: KubeObject | None = None) -> None:
        super().__init__(live=True)
        self.kube_version, self.unread, self.histories = stored.kube_version, stored.unread, stored.histories
        self._stored, self._replaced = stored, obj and key_of(obj)
        if obj:
            self.put(obj)

    def filed(self, token: Token) -> dict[Entry, None]:
        kept = (each for each in self._stored.filed(token) if each.key != self._replaced)
        return dict.fromkeys(each for each in kept if each.key.kind != "Pod") | super().filed(token)

    def rarest_labels(self, namespace: str, selector: KubeObject) -> list[tuple[str, ...]]:
        return self._stored.rarest_labels(namespace, selector)

    def remove(self, key: Key) -> set[Key]:
        return set()

    def record_reads(self, workload: Key, tokens: Iterable[Token]) -> None:
        """No change will follow."""


def preview(cache: ClusterCache, obj: KubeObject) -> list[Finding]:
    """All findings of a workload. For a Service or disruption budget, those that it adds to its workloads."""
    key, after = key_of(obj), Preview(cache.inventory, obj)
    if key.kind not in WORKLOAD_KINDS:
        return _added(cache, after, key)
    evidence, identity = cache.evidence(key), cache.identity(key)
    if evidence and identity and identity.template != template_digest(obj):
        evidence = replace(evidence, earlier_release=True) if evidence.verdict == "fail" else None
    profiles = cache.profiles(key, obj["metadata"].get("labels", {}))
    return audit_under(after, key, profiles, evidence).findings


def _added(cache: ClusterCache, after: Preview, key: Key) -> list[Finding]:
    """A Service usually follows its Deployment in a file, and most rules are silent until it is there."""
    (entry,) = after.filed(key)
    if pod_selector(entry.obj) is None:
        return []
    added: list[Finding] = []
    for workload in islice(View(after, entry).others_selected(entry), MOST_WORKLOADS):
        if workload.key.kind not in WORKLOAD_KINDS:
            continue
        settings = (cache.profiles(workload.key), cache.evidence(workload.key))
        before = audit_under(Preview(cache.inventory), workload.key, *settings).findings
        known = {(each.rule, each.container) for each in before}
        found = audit_under(after, workload.key, *settings).findings
        added += (each for each in found if (each.rule, each.container) not in known)
    return added
