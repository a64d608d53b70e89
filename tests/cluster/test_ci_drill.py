"""`lastcall ci`, and the action's step that calls it, on a given cluster."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lastcall.kube.resources import NAMESPACES
from lastcall.model.options import DEFAULT_BASE_IMAGE
from tests.support.job_workers import ANNOTATED
from tests.support.workloads import reach_phase, service

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/ci"


@pytest.fixture
def example(tmp_path):
    """The example's manifests. Its server runs in the stock image, so that no other has to be built."""

    def write(form):
        documents = list(yaml.safe_load_all((EXAMPLE / f"{form}.yaml").read_text()))
        pod = documents[0]["spec"]["template"]["spec"]
        pod["containers"][0] |= {
            "image": DEFAULT_BASE_IMAGE,
            "volumeMounts": [{"name": "app", "mountPath": "/app"}],
        }
        pod["volumes"] = [{"name": "app", "configMap": {"name": "app"}}]
        code = {"server.py": (EXAMPLE / "server.py").read_text()}
        documents.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}, "data": code})
        (tmp_path / "app.yaml").write_text(yaml.safe_dump_all(documents))
        return "app.yaml"

    return write


def run(command, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "job.md", "GITHUB_OUTPUT": "outputs"}
    environment = os.environ | {"PATH": path} | github | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=280)


def drill_in(folder, name="web"):
    return json.loads((folder / f"lastcall-reports/drill-deployment-{name}.json").read_bytes())


async def test_a_chart_is_audited_and_each_of_its_services_is_drilled(example, kube, tmp_path):
    """`web` is broken, `api` is sound and has a path of its own, and `worker` runs jobs."""
    templates = tmp_path / "shop/templates"
    templates.mkdir(parents=True)
    (tmp_path / "shop/Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    (tmp_path / example("broken")).rename(templates / "web.yaml")
    sound = next(yaml.safe_load_all((tmp_path / example("fixed")).read_text()))
    api, worker = (yaml.safe_load(yaml.safe_dump(sound).replace("web", name)) for name in ("api", "worker"))
    api["metadata"] |= {
        "namespace": "{{ .Release.Namespace }}",
        "annotations": {"lastcall.dev/drill-path": "{{ .Values.path }}"},
    }
    api["spec"]["replicas"] = worker["spec"]["replicas"] = 1
    worker["metadata"]["annotations"] = ANNOTATED | {"lastcall.dev/drill-enqueue": "touch /queue/{id}"}
    pod = worker["spec"]["template"]["spec"]
    code = (ROOT / "operator/lastcall/demo/worker.py").read_text()
    pod["containers"] = [
        {
            "name": "worker",
            "image": DEFAULT_BASE_IMAGE,
            "command": ["python3", "-c", code, "/queue"],
            "volumeMounts": [{"name": "queue", "mountPath": "/queue"}],
        }
    ]
    pod["volumes"] = [{"name": "queue", "emptyDir": {}}]
    (templates / "others.yaml").write_text(yaml.safe_dump_all([api, service("api", "api"), worker]))
    options = ["--manifests=shop", "--set=path=/orders", "--context", kube.context, "--parallel=2"]

    ran = run(["lastcall", "ci", *options, "--fail-on=never", "--", "--timeout=8"], tmp_path)

    assert ran.returncode == 1, ran.stdout + ran.stderr
    assert ran.stderr.splitlines()[-1].startswith("Not passed: drill-deployment-")
    broken, annotated = drill_in(tmp_path), drill_in(tmp_path, "api")
    assert "killed-at-deadline" in [cause["cause"] for cause in broken["causes"]]
    assert annotated["verdict"] == "pass", annotated["reasons"]
    assert any("lastcall.dev/drill-path" in note for note in annotated["notes"])
    assert "::warning file=shop/templates/web.yaml,line=" in ran.stdout
    assert "killed-at-deadline::" in ran.stdout
    summary = (tmp_path / "job.md").read_text()
    assert summary == (tmp_path / "lastcall-reports/summary.md").read_text()
    assert "signal-not-forwarded" in summary
    assert (drill_in(tmp_path, "worker")["verdict"], drill_in(tmp_path, "worker")["requests"]) == ("pass", 0)
    assert drill_in(tmp_path, "worker")["jobs"]["done"]
    (sarif,) = tmp_path.glob("lastcall-reports/*.sarif")
    (only_run,) = json.loads(sarif.read_bytes())["runs"]
    assert {"signal-not-forwarded", "killed-at-deadline"} <= {each["ruleId"] for each in only_run["results"]}
    left = {item["metadata"]["name"]: item["status"]["phase"] for item in await kube.items(NAMESPACES, None)}
    assert left.get(broken["target"]["namespace"]) != "Active"


@pytest.mark.soak
async def test_the_action_passes_an_overlay_of_the_fixed_app_and_keeps_a_given_namespace(
    example, kube, namespace, tmp_path
):
    overlay = {
        "resources": [example("fixed")],
        "namespace": namespace,
        "replicas": [{"name": "web", "count": 2}],
    }
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: declared.get("default", "") for name, declared in action["inputs"].items()} | {
        "manifests": ".\n",
        "context": kube.context,
        "namespace": namespace,
        "fail-on": "warning",
        "drill-options": "--rate=60\n--header=X-Drill: two words\n",
    }
    (step,) = (step for step in action["runs"]["steps"] if step.get("id") == "drill")
    variables = {
        name: inputs[text.strip("${} ").removeprefix("inputs.")] for name, text in step["env"].items()
    }
    variables |= {"RUNNER_TEMP": str(tmp_path)}
    ran = run(["bash", "-eo", "pipefail", "-c", step["run"]], tmp_path, **variables)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert (tmp_path / "outputs").read_text() == "exit-code=0\n"
    drill = drill_in(tmp_path)
    assert (drill["verdict"], drill["dropped"], drill["rate"]) == ("pass", 0, 60)
    assert (await kube.get(NAMESPACES, None, namespace))["status"]["phase"] == "Active"


@pytest.mark.soak
async def test_an_interrupt_ends_the_drills_and_deletes_the_namespace(example, kube, tmp_path):
    options = ["--manifests=-", "--context", kube.context, "--", "--baseline=600", "--rate=5"]
    with (tmp_path / example("fixed")).open() as manifests:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "lastcall", "ci", *options),
            cwd=tmp_path,
            stdin=manifests,
            stderr=subprocess.PIPE,
        )
    await reach_phase(process, "Measuring a baseline")
    process.terminate()
    await process.communicate()

    assert (process.returncode, drill_in(tmp_path)["verdict"]) == (3, "inconclusive")
    assert "interrupted" in (tmp_path / "lastcall-reports/summary.md").read_text()
    left = {item["metadata"]["name"]: item["status"]["phase"] for item in await kube.items(NAMESPACES, None)}
    assert left.get(drill_in(tmp_path)["target"]["namespace"]) != "Active"
