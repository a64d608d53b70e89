"""Helm charts, rendered by the real tool."""

import json
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from tests.support.manifests import WEB
from tests.support.programs import need
from tests.support.repositories import CHART, audit_paths, fix_paths, serious, write


@pytest.fixture(autouse=True)
def _tools(repository):
    need("helm")
    write(CHART)


def depend(*dependencies):
    write({"chart/Chart.yaml": CHART["chart/Chart.yaml"] | {"dependencies": list(dependencies)}})


def test_a_finding_points_at_the_templates_line_and_other_values_are_named():
    write({"chart/values-prod.yaml": {"strategy": "Recreate"}})

    result = audit_paths()

    (finding,) = result.findings
    assert (finding.file, finding.source.strip()) == ("chart/templates/web.yaml", "lifecycle: {{ toJson . }}")
    assert (finding.fixable, result.workloads[0].origin, result.problems) == (False, "chart", [])
    assert "values-prod.yaml" in result.not_checked[0].message


def test_values_and_set_reach_the_chart_and_no_result(lastcall):
    write({"prod.yaml": {"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}, "strategy": "RollingUpdate"}})

    done = lastcall("audit", ".", "-f", "prod.yaml", "--set", "strategy=Recreate,key=hunter2", "-o", "json")

    (finding,) = json.loads(done.stdout)["findings"]
    assert (finding["rule"], finding["source"].strip()) == ("rollout-outage", "type: {{ .Values.strategy }}")
    assert (done.returncode, "hunter2" in done.stdout) == (1, False)


def test_fix_gives_the_values_that_the_chart_has_and_the_lines_that_it_lacks():
    fixed = fix_paths()

    assert fixed.files == []
    assert fixed.left[0].details == (
        "# Set these values for chart:\nlifecycle:\n  preStop:\n    sleep:\n      seconds: 5\n"
        "# No value was found for these lines. Add them to chart/templates/web.yaml:\n"
        "spec:\n  template:\n    spec:\n      terminationGracePeriodSeconds: 35"
    )


def test_fix_finds_the_values_of_a_workload_that_a_range_makes():
    template = Path("chart/templates/web.yaml")
    body = template.read_text().replace(".Values.", "$each.").replace(".Release", "$.Release")
    template.write_text(f"{{{{- range $each := .Values.services }}}}\n{body}\n{{{{- end }}}}\n")
    write({"chart/values.yaml": {"services": {"web": CHART["chart/values.yaml"]}}})

    details = fix_paths().left[0].details

    assert details.startswith("# Set these values for chart:\nservices:\n  web:\n    lifecycle:\n")


def test_a_local_dependency_is_rendered_once_and_a_remote_one_is_named():
    write({f"inner/{name}": text for name, text in CHART.items()})
    write({"inner/chart/Chart.yaml": CHART["chart/Chart.yaml"] | {"name": "inner"}})
    Path("chart/templates/web.yaml").unlink()
    depend(
        {"name": "inner", "alias": "api", "version": "1.0.0", "repository": "file://../inner/chart"},
        {"name": "redis", "version": "1.0.0", "repository": "oci://charts.invalid"},
    )

    result = audit_paths()

    assert serious(result) == [("prestop-missing", "inner/chart/templates/web.yaml", "chart")]
    assert "not in charts/: redis" in result.not_checked[0].message
    assert not Path("chart/charts").exists()


def test_a_dependency_is_fetched_only_when_that_is_allowed(tmp_path, monkeypatch):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"HELM_{name}_HOME", str(tmp_path / "helm"))
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    subprocess.run(["tar", "czf", tmp_path / "shop.tgz", "--transform=s/^chart/shop/", "chart"], check=True)
    entry = CHART["chart/Chart.yaml"] | {"urls": ["shop.tgz"]}
    write({"../index.yaml": {"apiVersion": "v1", "entries": {"shop": [entry]}}})
    Path("chart/templates/web.yaml").unlink()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        depend({"name": "shop", "version": "1.0.0", "repository": f"http://127.0.0.1:{server.server_port}"})
        try:
            offline, asked_offline = audit_paths(), list(asked)
            online = audit_paths(network=True)
        finally:
            server.shutdown()

    assert (offline.workloads, asked_offline) == ([], [])
    assert serious(online) == [("prestop-missing", "chart/Chart.yaml", "chart")]


def deployment(name):
    return WEB.partition("\n---")[0].replace("\n  name: web\n", f"\n  name: {name}\n") + "\n---\n"


@pytest.mark.parametrize(
    "documents",
    [
        [deployment("{{ print `a` }}"), deployment("{{ print `b` }}")],
        ["{{ if false }}\n" + deployment("{{ .Release.Name }}-a"), "{{ end }}\n" + deployment("{{ `x` }}-b")],
    ],
    ids=["by order", "by name"],
)
def test_a_workload_is_found_among_the_others_of_its_template(documents):
    text = "".join(documents)
    write({"chart/templates/web.yaml": text})

    (last,) = (each for each in audit_paths().workloads if each.name.endswith("b"))

    assert last.line == text[: text.rindex("kind: Deployment")].count("\n") + 1


def test_a_workload_that_the_default_values_turn_off_is_named():
    write({"chart/templates/cache.yaml": "{{ if .Values.cache }}\n" + deployment("cache") + "{{ end }}"})

    (gap,) = audit_paths().not_checked

    assert gap.message == "its default values turn off templates/cache.yaml; see --values"
    assert audit_paths(sets=["cache=false"]).not_checked == []


def test_a_workload_that_cannot_be_read_is_not_said_to_be_turned_off():
    old = (deployment("a") + deployment("b")).replace("apps/v1", "extensions/v1beta1")
    write({"chart/templates/web.yaml": old, "web.yaml": WEB})

    result = audit_paths()

    assert (len(result.problems), result.not_checked) == (2, [])
