"""Objects and files that stand for servers, and that the audit cannot judge as they are."""

import re
from pathlib import PurePath

from lastcall.files.read.documents import Source
from lastcall.model.base import KubeObject
from lastcall.objects.fields.kinds import CONTAINERS, WORKLOAD_KINDS, group_of
from lastcall.objects.fields.paths import dig

WORKLOAD_TEMPLATE = re.compile(rf"^kind: .*({'|'.join(WORKLOAD_KINDS)})", re.MULTILINE)
TEMPLATE_SUFFIXES = (
    ".tmpl",
    ".tpl",
    ".gotmpl",
    ".template",
    ".j2",
    ".jinja",
    ".jinja2",
    ".erb",
    ".in",
    ".tftpl",
    ".envsubst",
    ".tf",
)

_TERRAFORM_WORKLOAD = re.compile(r'^resource "kubernetes_(deployment|stateful_set|daemon_?set)', re.MULTILINE)
_RUN_TO_COMPLETION = ("Job", "CronJob", "ScaledJob", "BroadcastJob")
_MADE_LATER = "a controller makes its pods; audit them with --cluster"
_OTHERS = {
    ("apps.openshift.io", "DeploymentConfig"): "the audit has no rules for this kind",
    ("serving.knative.dev", "Service"): "Knative drains its pods by itself",
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): "the audit has no rules for this kind",
    ("helm.cattle.io", "HelmChart"): "its chart is not in this repository",
    ("template.openshift.io", "Template"): "audit what `oc process` prints",
    # These set how a proxy that takes the requests is deployed and stopped.
    ("gateway.envoyproxy.io", "EnvoyProxy"): _MADE_LATER,
    ("gateway.kgateway.dev", "GatewayParameters"): _MADE_LATER,
    ("gateway.nginx.org", "NginxProxy"): _MADE_LATER,
    ("projectcontour.io", "ContourDeployment"): _MADE_LATER,
    ("install.istio.io", "IstioOperator"): "audit what `istioctl manifest generate` prints",
    ("opentelemetry.io", "OpenTelemetryCollector"): _MADE_LATER,
    ("serving.kserve.io", "InferenceService"): _MADE_LATER,
}


def why_not_audited(obj: KubeObject) -> str | None:
    """For an object of a kind that is not read. None where it is no workload."""
    kind = str(obj.get("kind"))
    reason = _OTHERS.get((group_of(str(obj.get("apiVersion"))), kind))
    if not reason and kind not in _RUN_TO_COMPLETION and dig(obj, *CONTAINERS):
        reason = "the audit has no rules for this kind"
    return reason and f"{kind} {dig(obj, 'metadata', 'name')}: {reason}"


def why_not_read(template: Source) -> str | None:
    """For a file with one of TEMPLATE_SUFFIXES. None where it holds no workload."""
    if PurePath(template.name).suffix == ".tf":
        return (
            "a workload in Terraform; audit it with --cluster"
            if _TERRAFORM_WORKLOAD.search(template.text)
            else None
        )
    if WORKLOAD_TEMPLATE.search(template.text):
        return "a template of a workload; give what it renders to `lastcall audit -`"
    return None
