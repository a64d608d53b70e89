"""Objects that run servers, and that the audit has no rules for."""

from lastcall.model.base import KubeObject
from lastcall.objects.fields import dig
from lastcall.objects.kinds import CONTAINERS, group_of

_RUN_TO_COMPLETION = ("Job", "CronJob", "ScaledJob", "BroadcastJob")
_OTHERS = {
    ("apps.openshift.io", "DeploymentConfig"): "the audit has no rules for this kind",
    ("serving.knative.dev", "Service"): "Knative drains its pods by itself",
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): "the audit has no rules for this kind",
    ("helm.cattle.io", "HelmChart"): "its chart is not in this repository",
    ("template.openshift.io", "Template"): "audit what `oc process` prints",
}


def why_not_audited(obj: KubeObject) -> str | None:
    """For an object of a kind that is not read. None where it is no workload."""
    kind = str(obj.get("kind"))
    reason = _OTHERS.get((group_of(str(obj.get("apiVersion"))), kind))
    if not reason and kind not in _RUN_TO_COMPLETION and dig(obj, *CONTAINERS):
        reason = "the audit has no rules for this kind"
    return reason and f"{kind} {dig(obj, 'metadata', 'name')}: {reason}"
