"""What `lastcall ci` and the pre-commit hooks do before any cluster."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lastcall.cli.commands.ci import _drill_settings

ROOT = Path(__file__).parents[2]
HOOKS = {hook["id"]: hook for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}


FIXED = ROOT / "examples/ci/fixed.yaml"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--context=staging", "--image=web:1"], "push the image"),
        (["--context="], "--context is empty"),
        (["--manifests="], "--manifests is empty"),
        (["--ready-timeout=soon"], "--ready-timeout takes a time"),
        (["--workload=web"], "must be deploy/NAME"),
        (["--", "--pth=/orders"], "--pth"),
        (["--", "--context=production"], "--context cannot come after --"),
        (["--baseline=lastcall-reports/audit.json"], "would overwrite"),
    ],
)
def test_wrong_usage_is_named_before_anything_is_done(lastcall, arguments, message, tmp_path):
    ran = lastcall("ci", "--manifests", FIXED, *arguments, cwd=tmp_path)
    assert ran.returncode == 2
    assert message in ran.stderr
    assert list(tmp_path.iterdir()) == []


def run_with_stand_ins(folder, *arguments, failing=""):
    """The stand-ins show the order of the calls, and not that kind agrees."""
    stand_in = f"""#!/bin/sh
echo "${{0##*/}} $1|$KUBECONFIG" >>calls
[ "${{0##*/}} $1" != "{failing}" ]
"""
    (folder / "calls").touch()
    for program in ("kind", "docker", "kubectl"):
        (folder / program).write_text(stand_in)
        (folder / program).chmod(0o755)
    environment = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "KUBECONFIG": "users"}
    command = [sys.executable, "-m", "lastcall", "ci", *arguments]
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return ran, [line.split("|") for line in (folder / "calls").read_text().splitlines()]


@pytest.mark.parametrize(
    ("failing", "calls"),
    [
        ("kind create", ["kind create", "kind delete"]),
        (
            "kind load",
            ["kind create", "kind load", "docker version", "docker save", "kind load", "kind delete"],
        ),
    ],
)
def test_a_cluster_of_its_own_is_deleted_after_a_failure_and_the_users_is_never_used(
    failing, calls, tmp_path
):
    (tmp_path / "lastcall-reports").mkdir()
    for name in ("drill-deployment-old.sarif", "drill-notes.json"):
        (tmp_path / "lastcall-reports" / name).touch()

    ran, made = run_with_stand_ins(tmp_path, "--manifests", FIXED, "--image=web:1", failing=failing)

    assert (ran.returncode, [call for call, _ in made]) == (3, ["kind get", *calls])
    assert "users" not in {kubeconfig for _, kubeconfig in made}
    assert "The drills did not all run" in (tmp_path / "lastcall-reports/summary.md").read_text()
    assert [file.name for file in tmp_path.glob("lastcall-reports/drill-*")] == ["drill-notes.json"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicas: 2", "replicas: 3", "Deployment web is in both"),
        (
            "  name: web\n",
            "  name: api\n  namespace: production\n",
            "the manifests name the namespace production",
        ),
    ],
)
def test_manifests_that_are_unsafe_to_apply_never_reach_the_cluster(old, new, message, tmp_path):
    (tmp_path / "other.yaml").write_text(FIXED.read_text().replace(old, new))
    manifests = ["--manifests", FIXED, "--manifests=other.yaml"]

    ran, made = run_with_stand_ins(tmp_path, *manifests, "--context=staging")

    assert (ran.returncode, made) == (2, [])
    assert message in ran.stderr


def test_a_team_can_be_sent_its_part_of_the_audit(lastcall, tmp_path):
    objects = list(yaml.safe_load_all(FIXED.read_text()))
    for each in objects:
        each["metadata"]["annotations"] = {"owner": "payments"}
    (tmp_path / "web.yaml").write_text(yaml.safe_dump_all(objects))
    run_with_stand_ins(tmp_path, "--manifests=web.yaml", "--team-label=owner", failing="kind create")

    ran = lastcall("report", "lastcall-reports/audit.json", "--team=payments", "-o", "json", cwd=tmp_path)

    assert [(each["name"], each["team"]) for each in json.loads(ran.stdout)["workloads"]] == [
        ("web", "payments")
    ]


def test_the_fix_hook_mends_what_the_audit_hook_finds(lastcall, tmp_path):
    def hook(name, *more):
        _, *arguments = shlex.split(HOOKS[name]["entry"])
        return lastcall(*arguments, *HOOKS[name]["args"], *more, cwd=tmp_path)

    manifests = (ROOT / "examples/ci/fixed.yaml").read_text()
    (tmp_path / "web.yaml").write_text(manifests.replace("GracePeriodSeconds: 30", "GracePeriodSeconds: 5"))
    assert "grace-too-short" in hook("lastcall-audit").stdout
    hook("lastcall-fix")
    after = hook("lastcall-audit", "--fail-on=warning")
    assert after.returncode == 0, after.stdout


def test_a_copy_is_never_asked_to_evict():
    """`lastcall drill` refuses the two together, and a Rollout would otherwise get `--evict`."""
    assert _drill_settings([], [], 1, "5m").restarts
    assert not _drill_settings([], ["--copy"], 1, "5m").restarts
