"""Repositories that hold several environments, or Kustomize's bases and overlays."""

import json

import pytest

from lastcall.files.manifests import load, read_files
from tests.support.manifests import WEB, audit, fixes, rules_of, text_of

DEPLOYMENT, SERVICE, BUDGET = WEB.split("---\n")
PATCH = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: web, lifecycle: {preStop: {exec: {command: [/drain]}}}}]}}}
"""
JSON_PATCH = "- {op: add, path: /spec/template/spec/containers/0/lifecycle, value: {}}"


def overlay(**settings):
    return {
        "base/kustomization.yaml": "resources: [web.yaml]",
        "base/web.yaml": WEB,
        "prod/kustomization.yaml": json.dumps({"resources": ["../base"], **settings}),
    }


def test_each_environment_is_judged_with_its_own_neighbours():
    files = {
        "shared/service.yaml": SERVICE,
        "prod/web.yaml": DEPLOYMENT,
        "prod/budgets/web.yaml": BUDGET,
        "staging/web.yaml": DEPLOYMENT,
        "test/web.yaml": DEPLOYMENT,
        "test/budget.yaml": BUDGET.replace("maxUnavailable: 1", "maxUnavailable: 0"),
    }

    found = {(finding.file, finding.rule) for finding in audit(files).findings}

    assert found == {
        *((f"{folder}/web.yaml", "prestop-missing") for folder in ("prod", "staging", "test")),
        ("staging/web.yaml", "pdb-missing"),
        ("test/budget.yaml", "pdb-blocks-eviction"),
    }


@pytest.mark.parametrize(
    "files",
    [
        overlay(patches=[{"patch": PATCH}]),
        overlay(patchesStrategicMerge=[PATCH]),
        overlay(patches=[{"patch": JSON_PATCH, "target": {"kind": "Deployment"}}]),
        overlay(components=["../hook"])
        | {"hook/kustomization.yml": json.dumps({"patches": [{"patch": PATCH}]})},
    ],
)
def test_a_field_that_an_overlay_patches_is_unknown_and_not_fixed(files):
    result = audit(files)

    assert result.findings == []
    assert {(each.rule, each.message) for each in result.unknowns} == {
        ("prestop-missing", "an overlay changes lifecycle; audit what `kustomize build prod` prints")
    }
    assert fixes(files).made == 0


@pytest.mark.parametrize(
    "files",
    [
        overlay(replicas=[{"name": "web", "count": 3}]),
        overlay(patches=[{"patch": PATCH.replace("{name: web}", "{name: db}")}]),
        overlay(patches=[{"patch": PATCH}], resources=["../elsewhere", "."]),
        overlay(patches=[None, 3, {"path": "gone.yaml"}, {"patch": "["}], components=7),
    ],
)
def test_other_patches_hide_nothing(files):
    assert rules_of(audit(files)) == ["prestop-missing"]


def test_an_overlays_replicas_may_make_room_in_its_budget():
    files = overlay(replicas=[{"name": "web", "count": 3}])
    files["base/web.yaml"] = WEB.replace("maxUnavailable: 1", "minAvailable: 2")
    assert [each.rule for each in audit(files).unknowns] == ["pdb-blocks-eviction"]


def json_patch(kind, path):
    return {"patch": f"- {{op: add, path: {path}, value: 1}}", "target": {"kind": kind}}


BLOCKED = {"budget": {"spec": {"maxUnavailable": 0}}}
SCALED_DOWN = {
    "spec": {"replicas": None},
    "others": [{"kind": "HorizontalPodAutoscaler", "spec": {"maxReplicas": 4}}],
}
BORROWED = {
    "kind": "Rollout",
    "spec": {"template": None, "workloadRef": {"name": "peer"}},
    "peer": {"replicas": 0},
}


@pytest.mark.parametrize(
    ("changes", "patch", "rule"),
    [
        (BLOCKED, json_patch("PodDisruptionBudget", "/spec/maxUnavailable"), "pdb-blocks-eviction"),
        (SCALED_DOWN, json_patch("HorizontalPodAutoscaler", "/spec/minReplicas"), "single-replica"),
        (BORROWED, {"patch": PATCH.replace("{name: web}", "{name: peer}")}, "prestop-missing"),
    ],
)
def test_a_neighbours_field_that_an_overlay_patches_is_unknown(changes, patch, rule):
    result = audit(overlay(patches=[patch]) | {"base/web.yaml": text_of(**changes)})
    assert (result.findings, [each.rule for each in result.unknowns]) == ([], [rule])


def test_a_patch_to_another_kind_of_the_same_name_hides_nothing():
    files = overlay(patches=[json_patch("Deployment", "/spec/strategy/rollingUpdate/maxUnavailable")])
    assert rules_of(audit(files | {"base/web.yaml": text_of(**BLOCKED)})) == ["pdb-blocks-eviction"]


def test_no_sleep_is_added_where_an_overlay_sets_the_grace_period():
    files = overlay(patches=[json_patch("Deployment", "/spec/template/spec/terminationGracePeriodSeconds")])
    assert (rules_of(audit(files)), fixes(files).made) == (["prestop-missing"], 0)


def test_a_patch_file_is_no_workload(tmp_path):
    for name, text in (overlay(patches=[{"path": "hook.yaml"}]) | {"prod/hook.yaml": PATCH}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    manifests = load(read_files([str(tmp_path)])[0])

    (workload,), (note,) = manifests.workloads(), manifests.passed_over
    assert workload.origin.overlaid["lifecycle"] == str(tmp_path / "prod")
    assert "hook.yaml:2 is only part of a Deployment" in note
