import json
import re
import sys

import pytest
import yaml
from prometheus_client import REGISTRY, generate_latest

from lastcall.controller import metrics  # noqa: F401 (importing it registers them)
from lastcall.controller.audits.auditor import Auditor
from lastcall.controller.crds import DEFINITIONS
from lastcall.controller.metrics.deploys import DeployMetrics
from lastcall.controller.metrics.workloads import WorkloadMetrics
from lastcall.kube.cache import ClusterCache
from tests.support.installation import ROOT, run


def test_generated_files_are_fresh():
    run(sys.executable, ROOT / "scripts/generate", "--check", "crds", "docs", "rights")


def undescribed(schema, path):
    for name, field in schema.get("properties", {}).items():
        if not field.get("description"):
            yield f"{path}.{name}"
        yield from undescribed(field.get("items", field), f"{path}.{name}")


@pytest.mark.parametrize("definition", DEFINITIONS, ids=lambda each: each.short_name)
def test_kubectl_explain_has_words_for_every_field(definition):
    file = ROOT / f"crds/{definition.resource.plural}.yaml"
    [version] = yaml.safe_load(file.read_text())["spec"]["versions"]
    assert set(undescribed(version["schema"]["openAPIV3Schema"], "")) == {".apiVersion", ".kind", ".metadata"}


def test_our_install_passes_our_audit(lastcall):
    done = lastcall("audit", ROOT / "manifests/install.yaml", "--fail-on", "info", "-o", "json")
    assert done.returncode == 0, json.loads(done.stdout)["findings"]


@pytest.mark.parametrize("file", ["prometheus.yaml", "grafana-dashboard.json"])
def test_the_alerts_and_the_dashboard_ask_for_metrics_that_exist(file):
    asked = set(re.findall(r"lastcall_\w+", (ROOT / "manifests/monitoring" / file).read_text()))
    cache = ClusterCache()
    by_workload = WorkloadMetrics(Auditor(cache, print), cache)
    exported = b"".join(map(generate_latest, (REGISTRY, by_workload, DeployMetrics(by_workload=True))))
    assert asked
    assert asked <= set(re.findall(r"# TYPE (\w+)", exported.decode()))
