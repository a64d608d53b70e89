"""Kustomize's bases and overlays, built by the real tool."""

import itertools
import json
import os
from pathlib import Path

import pytest

from lastcall.cli.options.manifests import read_manifests
from lastcall.files.read.written import RenderOptions
from lastcall.files.render import tools
from lastcall.files.render.targets import RenderError
from tests.support.manifests import WEB, text_of
from tests.support.programs import need
from tests.support.repositories import (
    BASE,
    EXEC_HOOK,
    NEG_PATCH,
    SLOW_ROUTE,
    audit_paths,
    changed_files,
    fix_paths,
    need_kustomize,
    overlay,
    patch,
    serious,
    times_in,
    write,
)

DEPLOYMENT, SERVICE, BUDGET = WEB.split("---\n")
SLOW_PROD = overlay("prod", NEG_PATCH, resources=["route.yaml"]) | {"prod/route.yaml": SLOW_ROUTE}


@pytest.fixture(autouse=True)
def _tools(repository):
    need_kustomize()


def test_a_fault_in_a_base_is_one_finding_that_lists_its_overlays(lastcall):
    write(BASE | overlay("dev", namePrefix="dev-") | overlay("prod", namespace="shop"))

    done = lastcall("audit", ".", "-o", "text", "-o", "json=../audit.json")

    (finding,) = json.loads(Path("../audit.json").read_text())["findings"]
    assert (finding["file"], finding["line"]) == ("base/web.yaml", 17)
    assert [(each["origin"], each["namespace"], each["name"]) for each in finding["affects"]] == [
        ("dev", "default", "dev-web"),
        ("prod", "shop", "web"),
    ]
    assert "= in: dev, prod\n" in done.stdout
    assert done.stdout.endswith("AT RISK  2 workloads: 2 at risk, 0 errors, 1 warning\n")


def test_a_fault_that_only_an_overlay_brings_points_at_its_patch():
    removal = "patches:\n- target: {kind: Deployment}\n  patch: |\n    - op: remove\n      path: "
    removal += "/spec/template/spec/containers/0/lifecycle\n"
    write(BASE | {"base/web.yaml": text_of()} | overlay("dev", patch(strategy={"type": "Recreate"})))
    write({"prod/kustomization.yaml": "resources: [../base]\n" + removal})

    found = {(each.rule, each.file, each.source.strip()) for each in audit_paths().findings}

    assert found == {
        ("rollout-outage", "dev/patch-0.yaml", "type: Recreate"),
        ("prestop-missing", "prod/kustomization.yaml", "- op: remove"),
    }


def test_each_overlay_has_its_own_budget_and_a_comment_hides_nothing():
    write(BASE | {"base/web.yaml": text_of(budget=None, hook=10, grace=10)})
    for name in ("dev", "prod"):
        budget = BUDGET.replace("name: web", f"name: {name}")
        write(overlay(name, resources=["budget.yaml"]) | {f"{name}/budget.yaml": budget})
    write(
        overlay(
            "dev", "# lifecycle is the base's\n" + json.dumps(patch(replicas=3)), resources=["budget.yaml"]
        )
    )

    assert serious(audit_paths()) == [("grace-too-short", "base/web.yaml", "dev", "prod")]


def test_a_workload_that_only_its_kustomization_completes_is_judged_and_fixed():
    bare = text_of(hook=None, spec={"selector": None, "template": {"metadata": None}}, budget=None)
    write(
        {"base/web.yaml": bare, "base/kustomization.yaml": "resources: [web.yaml]\ncommonLabels: {app: web}"}
    )

    assert (fix_paths().made, times_in("base/web.yaml")) == (1, (5, 35))


def test_an_overlays_namespace_joins_its_route_to_the_base():
    route = SLOW_ROUTE.replace("{name: web}\n", "{name: web, namespace: shop}\n")
    write(BASE | {"base/web.yaml": text_of(hook=10), "prod/route.yaml": route})
    write(overlay("prod", NEG_PATCH, resources=["route.yaml"], namespace="shop"))

    assert ("prestop-too-short", "base/web.yaml", "prod") in serious(audit_paths())


@pytest.mark.parametrize("path", [".", "base", "base/web.yaml"])
def test_a_base_gets_the_sleep_that_its_slowest_overlay_needs(path):
    write(BASE | SLOW_PROD | (overlay("dev") if path == "." else {}))

    assert changed_files(fix_paths(path)) == ["base/web.yaml"]
    assert times_in("base/web.yaml") == (60, 90)


def test_fix_counts_the_findings_that_the_audit_calls_fixable():
    short = patch(pod={"terminationGracePeriodSeconds": 10})
    write(BASE | SLOW_PROD | overlay("dev", short) | overlay("test") | overlay("qa", namePrefix="qa-"))

    fixable = [finding for finding in audit_paths().findings if finding.fixable]

    assert (len(fixable), fix_paths().made) == (3, 3)


def test_an_overlays_own_grace_period_grows_with_the_sleep():
    write(BASE | SLOW_PROD | overlay("dev", patch(pod={"terminationGracePeriodSeconds": 70})))

    fix_paths()

    assert (times_in("base/web.yaml"), times_in("dev/patch-0.yaml")) == ((60, 90), (None, 130))


def test_a_sleep_goes_into_an_overlays_patch_where_another_overlay_has_a_hook():
    write(BASE | overlay("prod", patch(EXEC_HOOK)) | overlay("dev", patch(replicas=3)) | overlay("test"))

    fixed = fix_paths()

    assert (changed_files(fixed), fixed.left) == (["dev/patch-0.yaml", "test/kustomization.yaml"], [])
    assert times_in("dev/patch-0.yaml") == (5, 35)
    assert not serious(audit_paths())


def test_settings_that_count_only_in_the_top_kustomization_are_kept():
    write(BASE | {"prod/kustomization.yaml": {"resources": ["../base"], "buildMetadata": ["managedByLabel"]}})

    [(_, web)] = read_manifests(["."], RenderOptions()).workloads()

    assert web.labels["app.kubernetes.io/managed-by"].startswith("kustomize")
    assert (web.origin.file, web.annotations) == ("base/web.yaml", {})


def test_a_patch_inside_a_kustomization_is_edited_in_place():
    hook = "          containers: [{name: web, lifecycle: {preStop: {sleep: {seconds: 1}}}}]  # brief\n"
    text = "resources: [../base]\npatches:\n- patch: |-\n    apiVersion: apps/v1\n    kind: Deployment\n"
    text += f"    metadata: {{name: web}}\n    spec:\n      template:\n        spec:\n{hook}namespace: shop\n"
    write(BASE | {"prod/kustomization.yaml": text})

    fix_paths("prod")

    assert Path("prod/kustomization.yaml").read_text() == text.replace("seconds: 1", "seconds: 5")
    assert times_in("base/web.yaml") == (None, 34)


def test_a_base_is_not_fixed_while_one_of_its_overlays_cannot_be_built(lastcall):
    write(BASE | overlay("dev") | overlay("prod", resources=["token-hunter2.yaml"]))

    audited, fixed = lastcall("audit", ".", "-o", "json"), fix_paths()

    result = json.loads(audited.stdout)
    assert [(each["file"], each["message"][:21]) for each in result["problems"]] == [
        ("prod/kustomization.yaml", "prod was not rendered")
    ]
    assert (audited.returncode, "hunter2" in audited.stdout, "hunter2" in audited.stderr) == (2, False, True)
    assert (result["findings"][0]["fixable"], fixed.files) == (False, [])
    assert "prod uses it and could not be rendered whole" in str(*fixed.left)


def test_a_base_is_not_fixed_while_an_overlay_is_not_valid_yaml():
    write(BASE | {"prod/kustomization.yaml": "resources:\n\t- ../base\n"})
    assert fix_paths().files == []


def test_remote_parts_plugins_and_uncommitted_secrets_do_not_hide_the_rest():
    plugin = {"apiVersion": "example.com/v1", "kind": "Sidecars", "metadata": {"name": "a"}}
    settings = {"transformers": ["plugin.yaml"], "secretGenerator": [{"name": "a", "envs": [".env"]}]}
    write(BASE | {"prod/plugin.yaml": plugin})
    write(overlay("prod", resources=["https://me:hunter2@git.invalid/crds?token=hunter2"], **settings))

    result = audit_paths()

    assert serious(result) == [("prestop-missing", "base/web.yaml", "prod")]
    assert sorted(each.message for each in result.not_checked) == [
        "Sidecars is a plugin, and no plugin is run",
        "git.invalid/crds is remote; --allow-network fetches it",
    ]


def test_kubectl_builds_where_there_is_no_kustomize_and_a_missing_tool_is_named(monkeypatch, tmp_path):
    kubectl = Path(need("kubectl"))
    write(BASE | {"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}"})
    (tmp_path / "kubectl").write_text(f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec {kubectl} "$@"\n')
    monkeypatch.setenv("PATH", str(tmp_path))

    without = audit_paths()
    (tmp_path / "kubectl").chmod(0o755)

    assert [each.message for each in without.problems] == [
        "base was not rendered: neither kustomize nor kubectl is on PATH",
        "chart was not rendered: helm is not on PATH",
    ]
    assert serious(audit_paths("base")) == [("prestop-missing", "base/web.yaml", "base")]


def test_a_renderer_that_hangs_is_ended(monkeypatch, tmp_path):
    write(BASE)
    (tmp_path / "kustomize").write_text("#!/bin/sh\n/bin/sleep 600 &\nwait\n")
    (tmp_path / "kustomize").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    (problem,) = audit_paths(seconds=0.2).problems

    assert "kustomize build took over 0.2 s" in problem.message


def test_a_workload_whose_kind_a_patch_changes_is_traced_to_its_base():
    operations = [{"op": "replace", "path": "/kind", "value": "StatefulSet"}]
    patches = [{"target": {"kind": "Deployment"}, "patch": json.dumps(operations)}]
    write(BASE | overlay("prod", patches=patches))

    assert serious(audit_paths()) == [("prestop-missing", "base/web.yaml", "prod")]
    assert changed_files(fix_paths()) == ["base/web.yaml"]
    assert serious(audit_paths()) == []


def test_an_edit_is_not_blamed_for_a_renderer_that_runs_out_of_time(monkeypatch):
    write(BASE | overlay("prod"))
    build, calls = tools.kustomize, itertools.count()

    def only_once(*arguments):
        if next(calls):
            raise RenderError("kustomize build took over 60 s")
        return build(*arguments)

    monkeypatch.setattr(tools, "kustomize", only_once)

    fixed = fix_paths()

    assert fixed.files == []
    assert "prod could not be built again: kustomize build took over 60 s" in fixed.left[0].reason


def test_a_chart_that_an_overlay_would_download_is_named_and_not_fetched():
    chart = {"name": "redis", "version": "1.0.0", "repo": "https://charts.invalid"}
    write(BASE | overlay("prod", helmCharts=[chart]))

    result = audit_paths()

    assert result.verdict != "pass"
    assert any("the chart redis is remote" in each.message for each in result.not_checked)


def test_the_workload_of_a_component_that_no_overlay_uses_is_named():
    component = {
        "apiVersion": "kustomize.config.k8s.io/v1alpha1",
        "kind": "Component",
        "resources": ["web.yaml"],
    }
    write(BASE | {"extra/kustomization.yaml": component, "extra/web.yaml": BASE["base/web.yaml"]})

    (gap,) = audit_paths().not_checked

    assert (gap.file, "no overlay uses this component" in gap.message) == ("extra/kustomization.yaml", True)


def test_a_script_in_a_generated_config_map_is_named_by_its_own_overlays_file():
    script = "#!/bin/sh\ncd /app\ngunicorn app:app\n"
    container = {"name": "web", "command": ["sh", "/app/start.sh"]}
    container["volumeMounts"] = [{"name": "code", "mountPath": "/app"}]
    pod = {"containers": [container], "volumes": [{"name": "code", "configMap": {"name": "code"}}]}
    mount = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}}
    mount["spec"] = {"template": {"spec": pod}}
    for name, item in (("dev", "start.sh"), ("prod", "start.sh=run.sh")):
        generator = [{"name": "code", "files": [item]}]
        file = f"{name}/{item.rpartition('=')[2]}"
        write(BASE | overlay(name, mount, configMapGenerator=generator) | {file: script})

    found = [each for each in audit_paths().findings if each.rule == "signal-not-forwarded"]

    assert sorted((each.file, each.line) for each in found) == [("dev/start.sh", 3), ("prod/run.sh", 3)]
