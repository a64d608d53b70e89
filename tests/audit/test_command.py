"""`lastcall audit`, `fix` and `explain`, as a user runs them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lastcall.audit.rules import RULES
from lastcall.drill.causes import CAUSES
from tests.support.manifests import WEB, fixed, text_of
from tests.support.repositories import need_kustomize

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(lastcall, tmp_path):
    (tmp_path / "web.yaml").write_bytes(WEB.encode())
    return lambda *args, **options: lastcall(*args, cwd=tmp_path, **options)


def test_a_finding_shows_its_line_the_reason_and_the_fix(run):
    done = run("audit", ".")

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("""\
warning[prestop-missing]: Deployment default/web, container web
  --> web.yaml:17
   |
17 |         - name: web
   |         ^^^^^^^^^^^
   = why: With no preStop hook the stop signal comes at once, while new requests still arrive for
          3 s (assumed for a Service). A server that closes its listener refuses them.
   = fix: Add a preStop sleep of 5 s, and raise the grace period by as much. [*]

""")
    assert done.stdout.endswith("\nAT RISK  1 workload: 1 at risk, 0 errors, 1 warning\n")


def test_json_from_standard_input_and_no_cluster_library(run):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run("audit", "-", "-n", "shop", "--fail-on", "warning", "-o", "json", stdin=WEB, env=environment)

    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["file"], finding["line"]) == (1, "-", 17)
    assert finding["workload"] == {"kind": "Deployment", "namespace": "shop", "name": "web"}
    assert finding["field"] == "spec.template.spec.containers[0].lifecycle.preStop"
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert imported & {"yaml", "kopf", "kubernetes", "aiohttp"} == {"yaml"}


@pytest.mark.parametrize("command", ["audit", "fix"])
def test_files_are_judged_without_pydantic(run, command):
    done = run(command, "-", stdin=WEB, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})

    assert "preStop" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"yaml", "pydantic"} == {"yaml"}


@pytest.mark.parametrize(
    "option", [("--fail-on", "errors"), ("--render-timeout", "0"), ("--render-timeout", "x")]
)
def test_an_option_that_is_not_free_text_is_checked(run, option):
    done = run("audit", "-", *option, stdin=WEB)

    assert (done.returncode, "Invalid value" in done.stderr) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="others refuse such a name")
def test_a_file_name_that_json_cannot_hold_is_an_error(run, tmp_path):
    (tmp_path / os.fsdecode(b"\xff.yaml")).write_text(WEB)

    done = run("audit", ".", "-o", "json")

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "error: JSON cannot hold a file name or an argument that is not UTF-8\n"


def test_a_broken_file_gives_exit_2_and_the_rest_is_audited(run, tmp_path):
    (tmp_path / "chart.yaml").write_text("apiVersion: v1\nkind: Service\n{{- end }}\n")

    done = run("audit", ".")

    assert done.returncode == 2
    assert "chart.yaml:3: an unrendered template" in done.stdout
    assert "warning[prestop-missing]" in done.stdout


@pytest.mark.parametrize("name", ["baseline.json", "web.yaml"])
def test_a_report_never_replaces_an_input(run, tmp_path, name):
    run("audit", "web.yaml", "-o", "json=baseline.json")
    before = (tmp_path / name).read_text()

    done = run("audit", "web.yaml", "--baseline", "baseline.json", "-o", f"json={name}")

    assert (done.returncode, (tmp_path / name).read_text()) == (2, before)


def test_a_baseline_hides_what_has_only_moved(run, tmp_path):
    run("audit", "web.yaml", "-o", "json=baseline.json")
    (tmp_path / "web.yaml").rename(tmp_path / "moved.yaml")
    both = "# Moved down.\n" + WEB + "---\n" + WEB.replace("web", "new")

    done = run("audit", "-", "--baseline", "baseline.json", "--fail-on", "warning", "-o", "json", stdin=both)

    result = json.loads(done.stdout)
    assert [finding["workload"]["name"] for finding in result["findings"]] == ["new"]
    assert (done.returncode, result["baselined"]) == (1, 1)


def test_a_baseline_that_an_earlier_release_wrote_still_hides_all_its_findings(lastcall):
    need_kustomize()
    folder = Path(__file__).with_name("stored") / "0.2.0"  # Never write it anew.
    stored = json.loads((folder / "baseline.json").read_bytes())

    done = lastcall("audit", ".", "--baseline", "baseline.json", "-o", "json", cwd=folder)

    hidden = json.loads(done.stdout)["baselinedFindings"]
    assert (stored["verdict"], done.returncode) == ("fail", 0)
    assert [(each["rule"], each["affects"]) for each in hidden] == [
        (each["rule"], each["affects"]) for each in stored["findings"]
    ]


def test_a_report_in_another_format_is_no_baseline(run):
    run("audit", "web.yaml", "-o", "sarif=audit.sarif")

    done = run("audit", "web.yaml", "--baseline", "audit.sarif")

    assert (done.returncode, done.stdout) == (2, "")
    assert "audit.sarif is no baseline. A baseline is an earlier audit's JSON" in done.stderr


@pytest.mark.parametrize(("was", "now", "code"), [("warning", "error", 1), ("error", "warning", 0)])
def test_a_baseline_hides_a_finding_unless_it_has_become_more_severe(run, tmp_path, was, now, code):
    for severity in (was, now):
        profile = {
            "apiVersion": "lastcall.dev/v1alpha1",
            "kind": "ResilienceProfile",
            "metadata": {"name": "web"},
            "spec": {"rules": {"prestop-missing": severity}},
        }
        (tmp_path / f"{severity}.json").write_text(json.dumps(profile))
    run("audit", "web.yaml", "--profile", f"{was}.json", "-o", "json=baseline.json")

    done = run(
        "audit", "web.yaml", "--profile", f"{now}.json", "--baseline", "baseline.json", "--fail-on", "warning"
    )

    assert done.returncode == code


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["audit"], "name files or folders"),
        (["audit", "-"], "found no Deployment"),
        (["audit", ".", "-l", "app in (db)"], "with these labels"),
        (["audit", ".", "-l", "a=b=c"], "cannot read the label selector"),
        (["audit", ".", "-A"], "need --cluster"),
        (["audit", ".", "--kube-version", "30"], "write it as 1.34"),
        (["audit", ".", "--baseline", "web.yaml"], "web.yaml is no baseline"),
        (["audit", ".", "--baseline", "gone.json"], "gone.json: cannot read it"),
        (["audit", ".", "--profile", "web.yaml"], "holds no ResilienceProfile"),
        (["fix", "-", "--write"], "needs files"),
        (["fix", "gone.yaml"], "No such file"),
        (["explain", "prestop-mising"], "did you mean prestop-missing?"),
    ],
)
def test_wrong_input_gives_exit_2_and_its_cause(run, args, words):
    done = run(*args)

    assert done.returncode == 2
    assert words in done.stdout + done.stderr


def test_a_wrong_profile_is_refused_with_the_fields_name(run):
    profile = "kind: ResilienceProfile\nspec:\n  shutdown:\n    drainSeconds: -1\n"

    done = run("audit", "web.yaml", "--profile", "-", stdin=profile)

    assert (done.returncode, done.stdout) == (2, "")
    assert ":4: spec.shutdown.drainSeconds: Input should be greater than or equal to 0" in done.stderr


def test_fix_shows_then_writes_then_has_nothing_to_do(run, tmp_path):
    file, profile = tmp_path / "web.yaml", ("--profile", ROOT / "manifests/examples/strict-eks.yaml")
    assert run("audit", ".", *profile).returncode == 1

    shown = run("fix", ".")
    assert (shown.returncode, file.read_bytes()) == (0, WEB.encode())
    assert "+      terminationGracePeriodSeconds: 35\n" in shown.stdout

    assert run("fix", ".", "--write", *profile).returncode == 0
    assert file.read_bytes() == fixed(WEB.encode(), {"shutdown": {"routingLagSeconds": 25}})
    assert run("fix", ".", "--write", *profile).stdout == ""
    assert run("audit", ".", *profile, "--fail-on", "info").returncode == 0


def test_a_profile_judges_only_what_it_selects(run):
    args = ("audit", "-", "--profile", ROOT / "manifests/examples/profile.yaml", "-o", "json")
    selected = WEB.replace("  name: web\n", "  name: web\n  labels: {tier: web}\n", 1)

    result = json.loads(run(*args, stdin=f"{selected}---\n{WEB.replace('web', 'db')}").stdout)
    unused = json.loads(run(*args, stdin=text_of()).stdout)

    assert [(each["workload"]["name"], each["severity"]) for each in result["findings"]] == [
        ("web", "error"),
        ("db", "warning"),
    ]
    assert "selects none" in unused["skippedChecks"][0]


def test_a_label_selector_does_not_move_a_profile_to_another_namespace(run, tmp_path):
    profile = "metadata: {name: a, namespace: shop}\nspec: {shutdown: {requirePreStop: true}}\n"
    (tmp_path / "profile.yaml").write_text(f"kind: ResilienceProfile\n{profile}")
    both = "---\n".join(
        WEB.replace("\n  name: web\n", f"\n  name: web\n  namespace: {team}\n  labels: {{team: {team}}}\n")
        for team in ("shop", "tools")
    )

    done = run("audit", "-", "--profile", "profile.yaml", "-l", "team=tools", "-o", "json", stdin=both)

    assert [each["severity"] for each in json.loads(done.stdout)["findings"]] == ["warning"]


def test_explain_lists_and_explains_rules_and_causes(run):
    listed = {line.split()[0] for line in run("explain").stdout.splitlines() if line.startswith(" ")}

    assert listed == {*RULES, *CAUSES}
    assert RULES["grace-too-short"].summary in run("explain", "grace-too-short").stdout
    assert CAUSES["hook-failed"].summary in run("explain", "hook-failed").stdout


def test_the_references_of_rules_and_causes_are_current():
    command = [sys.executable, ROOT / "scripts/generate", "--check", "rules", "causes"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
