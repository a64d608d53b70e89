"""Repositories on disk, and `audit` and `fix` on them with the real helm and kustomize."""

import json
import shutil
from pathlib import Path

import yaml

from lastcall.audit.engine import DEFAULT_POLICY
from lastcall.cli.commands.audit import Auditor
from lastcall.files.edit.fixing import fix
from lastcall.files.edit.rewrite import replace_files
from lastcall.files.edit.surroundings import with_surroundings
from lastcall.files.read.written import RenderOptions
from lastcall.files.render.manifests import load, read_files
from tests.support.manifests import WEB
from tests.support.programs import need

BASE = {"base/kustomization.yaml": {"resources": ["web.yaml"]}, "base/web.yaml": WEB}
EXEC_HOOK = {"lifecycle": {"preStop": {"exec": {"command": ["sleep", "20"]}}}}
# A GKE load balancer, which needs a sleep of 60 s.
SLOW_ROUTE = """\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
"""
NEG_PATCH = {
    "apiVersion": "v1",
    "kind": "Service",
    "metadata": {"name": "web", "annotations": {"cloud.google.com/neg": '{"ingress": true}'}},
}
_TEMPLATE = (
    WEB.replace("\n  name: web\n", "\n  name: {{ .Release.Name }}-web\n")
    .replace("  replicas: 2\n", "  replicas: 2\n  strategy:\n    type: {{ .Values.strategy }}\n")
    .replace(
        "          ports:\n",
        "          {{- with .Values.lifecycle }}\n          lifecycle: {{ toJson . }}\n          {{- end }}\n"
        "          ports:\n",
    )
)
CHART = {
    "chart/Chart.yaml": {"apiVersion": "v2", "name": "shop", "version": "1.0.0"},
    "chart/values.yaml": {"strategy": "RollingUpdate", "lifecycle": {}},
    "chart/templates/web.yaml": _TEMPLATE,
}


def need_kustomize():
    return shutil.which("kustomize") or need("kubectl")


def patch(container=None, pod=None, **spec):
    """A strategic merge patch of WEB's Deployment."""
    pod = (pod or {}) | ({"containers": [{"name": "web", **container}]} if container else {})
    spec |= {"template": {"spec": pod}} if pod else {}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}


def overlay(name, *patches, resources=(), **settings):
    files = {f"{name}/patch-{number}.yaml": each for number, each in enumerate(patches)}
    settings = {"patches": [{"path": Path(file).name} for file in files]} | settings
    return files | {f"{name}/kustomization.yaml": {"resources": ["../base", *resources], **settings}}


def write(files):
    """Into the current folder. A value that is no text is written as YAML."""
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else yaml.safe_dump(content, sort_keys=False)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def audit_paths(*paths, baseline=None, **options):
    if baseline is not None:
        Path("../baseline.json").write_text(json.dumps(baseline))
    auditor = Auditor(baseline=None if baseline is None else "../baseline.json")
    return auditor.audit_files(load(read_files(paths or ["."], RenderOptions(**options))), paths)


def fix_paths(*paths, **options):
    manifests = load(read_files(paths or ["."], RenderOptions(**options)))
    fixed = fix(with_surroundings(manifests), lambda *_: [DEFAULT_POLICY])
    replace_files(fixed.files)
    return fixed


def changed_files(fixed):
    return sorted(before.name for before, _ in fixed.files)


def pod_of(name):
    return next(yaml.safe_load_all(Path(name).read_text()))["spec"]["template"]["spec"]


def times_in(name):
    """The sleep and the grace period that a file sets."""
    pod = pod_of(name)
    hook = pod.get("containers", [{}])[0].get("lifecycle", {}).get("preStop", {})
    return hook.get("sleep", {}).get("seconds"), pod.get("terminationGracePeriodSeconds")


def serious(result):
    """Each error and warning with its file and its workloads' origins."""
    findings = (each for each in result.findings if each.severity != "info")
    return [(each.rule, each.file, *(workload.origin for workload in each.affects)) for each in findings]
