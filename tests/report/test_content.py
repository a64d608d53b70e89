"""What reports say about baselines, teams, runs without load, proofs and several results at once."""

import io
import json
import sys
from dataclasses import replace
from datetime import timedelta
from typing import get_args
from xml.etree import ElementTree

import pytest
import yaml

from lastcall.model.base import WorkloadRef
from lastcall.model.drill import Progress, Reach
from lastcall.model.errors import InputError
from lastcall.model.prove import ProveProgress
from lastcall.model.traffic import Drain, DrainOutcome
from lastcall.model.validation import dump_json
from lastcall.report import FORMATS, render_several, renderer
from lastcall.report.teams import only_team
from lastcall.report.text.waves import live_rounds
from lastcall.report.views.pods import DRAIN_OUTCOMES
from tests.support.results import NOON, drill, large_audit, proof, proofs, team_audit

READABLE = [name for name in FORMATS if name != "json"]
REMEDY = "Close the server first:\n    process.on('SIGTERM', () => {\n      server.close();\n    });"


def render(result, format_name):
    return renderer(format_name).render(result)


def junit_outcomes(document):
    cases = ElementTree.fromstring(document).iter("testcase")
    return {case.get("name"): [child.tag for child in case] for case in cases}


def test_junit_tells_namesakes_apart_and_skips_what_was_not_checked():
    assert junit_outcomes(render(team_audit(), "junit")) == {
        "Deployment shop/web (prod/web.yaml)": ["failure"],
        "Deployment shop/web (staging/web.yaml)": [],
        "Deployment shop/cart": ["system-out"],
        "Deployment shop/search": ["system-out"],
        "redis.yaml": ["skipped", "system-out"],
    }


def test_a_fault_in_a_shared_base_fails_each_overlay_and_is_annotated_once():
    result = team_audit()
    result.findings[0].affects = [workload.id for workload in result.workloads[:2]]
    assert list(junit_outcomes(render(result, "junit")).values())[:2] == [["failure"], ["failure"]]
    assert render(result, "github").count("::error") == 1


def test_annotations_name_the_audited_files_and_leave_out_the_baseline():
    assert [
        line.rpartition("::")[0] for line in render(team_audit(), "github").splitlines() if line[0] == ":"
    ] == [
        "::error file=prod/web.yaml,line=12,title=grace-too-short",
        "::warning file=all.yaml,line=7,title=prestop-missing",
        "::warning file=redis.yaml,line=2,title=not-checked",
    ]


def test_input_that_was_not_checked_is_a_warning_and_never_a_pass():
    document = render(team_audit(verdict="inconclusive", findings=[]), "github")
    assert "::error" not in document
    assert document.splitlines()[-1].startswith("INCONCLUSIVE")
    assert document.endswith("1 finding in the baseline; 1 input not checked\n")


def test_markdown_groups_findings_by_team_and_lists_the_baseline():
    document = render(team_audit(), "markdown")
    assert (
        "| storefront | 1 | 0 | 0 | 0 | 1 | 1 | 0 |\n| discovery | 0 | 1 | 0 | 0 | 0 | 0 | 1 |\n"
        "| payments | 0 | 0 | 1 | 0 | 0 | 0 | 0 |" in document
    )
    order = ["not-checked", "#### storefront", "prod/web.yaml:12", "#### discovery", "In the baseline: 1"]
    assert sorted(order, key=document.index) == order


def test_markdown_of_many_teams_fits_a_comment():
    result = large_audit(3000, team_label="team")
    result.workloads = [replace(each, team=each.name[-2:]) for each in result.workloads]
    assert len(render(result, "markdown")) < 65_536


@pytest.mark.parametrize(
    ("team", "verdict", "findings", "baselined"),
    [("storefront", "fail", 1, 0), ("discovery", "pass", 1, 0), ("payments", "pass", 0, 1)],
)
def test_a_teams_report_has_its_own_findings_and_verdict(team, verdict, findings, baselined):
    result = only_team(team_audit(not_checked=[]), team)
    assert (result.verdict, len(result.findings), result.baselined) == (verdict, findings, baselined)
    assert {workload.team for workload in result.workloads} == {team}


def test_a_team_does_not_pass_while_input_was_not_checked():
    assert only_team(team_audit(), "payments").verdict == "inconclusive"


def test_an_unknown_team_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match="Teams: discovery, payments, storefront"):
        only_team(team_audit(), "paymnets")
    with pytest.raises(InputError, match="--team-label"):
        only_team(large_audit(1), "payments")


def test_the_command_reports_one_team(lastcall):
    ran = lastcall("report", "-", "--team", "storefront", "-o", "markdown", stdin=dump_json(team_audit()))
    assert ran.returncode == 1
    assert "shop/web" in ran.stdout
    assert "shop/search" not in ran.stdout


@pytest.mark.parametrize("format_name", READABLE)
@pytest.mark.parametrize("verdict", ["pass", "fail"])
def test_a_drill_without_load_never_reads_as_one_without_drops(format_name, verdict):
    causes = [cause.model_copy(update={"dropped": 0}) for cause in drill().causes]
    reach = Reach(shortest_outage_seconds=0, pods_stopped=1, pods_busy_at_stop=0)
    unloaded = {"rate": 0, "requests": 0, "dropped": 0, "by_outcome": {}, "latency": None, "reach": reach}
    document = render(drill(verdict=verdict, causes=causes).model_copy(update=unloaded), format_name)
    assert "1 pod stopped without load, so drops were not measured" in document
    assert not any(said in document for said in ("0 dropped", "requests dropped", "would have been detected"))


def test_allowed_drops_are_not_shown_beside_a_count_of_idle_pods():
    reach = Reach(shortest_outage_seconds=0.02, pods_stopped=2, pods_busy_at_stop=0)
    assert "requests open" not in render(drill(verdict="pass", max_dropped=10, reach=reach), "text")


@pytest.mark.parametrize("format_name", ["text", "markdown", "html"])
@pytest.mark.parametrize(
    "other", [drill("api"), drill(started_at=NOON - timedelta(days=1))], ids=["other", "older"]
)
def test_only_a_later_run_of_the_same_workload_is_called_after(format_name, other):
    document = renderer(format_name).compare(drill(), other)
    assert "Second" in document
    assert "After" not in document


@pytest.mark.parametrize("format_name", READABLE)
def test_a_failed_proof_gives_the_code_and_the_part_of_the_patch_that_helped(format_name):
    result = proof(verdict="fail", code_fixes=[REMEDY])
    result.changes[0].summary = "Sleep 5 s"
    document = render(result, format_name)
    for said in ("No patch passed", "Sleep 5 s", "removed 10 drops", "  server.close();"):
        assert said in document
    assert "proven patch" not in document


def test_a_proven_patch_warns_until_it_is_applied():
    lines = render(proof(), "github").splitlines()
    assert lines[0].startswith("::warning title=closed-while-routed")
    assert lines[1].endswith("Proven with a patch: 10 of 1,000 dropped before, 0 of 1,000 dropped after")


def test_a_saved_proof_opens(lastcall):
    ran = lastcall("report", "-", stdin=dump_json(proof()))
    assert ran.returncode == 0
    assert "    kubectl patch web\n" in ran.stdout


def test_progress_of_a_proof_tells_each_phase_of_each_round_once(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    running = Progress(phase="following", elapsed=3, requests=300, dropped=4, pods=[])
    with live_rounds(several=False) as show:
        for news in ({}, {"drill": running}, {"drill": running}):
            for number, title in ((1, "As it is"), (2, "With a sleep")):
                show(ProveProgress(target=drill().target, number=number, title=title, **news))
        show(ProveProgress(target=drill().target, number=1, title="As it is", result=drill()))
    assert sys.stderr.getvalue().splitlines() == [
        "Round 1: starting a copy: As it is",
        "Round 2: starting a copy: With a sleep",
        "Round 1: Following the rollout: 3.0 s, 300 requests, 4 dropped",
        "Round 2: Following the rollout: 3.0 s, 300 requests, 4 dropped",
        "✕ Round 1  As it is",
        "           10 of 1,000 requests dropped (1.0%): closed-while-routed",
    ]


@pytest.mark.parametrize("format_name", READABLE)
def test_a_report_of_several_proofs_has_each_patch_and_names_what_was_not_tried(format_name):
    document = render(proofs(), format_name)
    for said in ("shop/web", "shop/cart", "removed 10 drops", "shop/redis", "It is a queue"):
        assert said in document


def test_a_proof_reported_beside_other_results_keeps_its_patch():
    assert "kubectl patch web" in render_several("markdown", [drill(), proof()])


def test_a_route_that_a_proof_did_not_test_is_named_once():
    result = proof()
    for each in result.rounds:
        each.untested_routes = ["ingress/shop: it leads to the live pods"]
    assert render(result, "text").count("ingress/shop") == 1


def test_several_results_make_one_sarif_run():
    results = [large_audit(1, verdict="pass"), drill("web"), drill("api", verdict="inconclusive", causes=[])]
    (run,) = json.loads(render_several("sarif", results))["runs"]
    rules = ["closed-while-routed", "drill-inconclusive", "prestop-missing"]
    assert [found["ruleId"] for found in run["results"]] == rules
    assert run["properties"]["verdict"] == "fail"


def test_a_summary_of_many_results_fits_a_comment_and_leads_with_the_failure():
    passed = [drill(f"app-{index}", verdict="pass", causes=[]) for index in range(150)]
    document = render_several("markdown", [large_audit(2000, verdict="pass"), *passed, drill("broken")])
    assert document.startswith("## ❌ lastcall: 151 of 152 passed")
    assert document.index("shop/broken") < document.index("shop/app-0")
    assert len(document) < 65_536


@pytest.mark.parametrize(
    ("name", "place"), [("cart", "file=charts/cart,line=4,"), ("web", ""), ("other", "")]
)
def test_a_drills_alert_points_at_its_manifest_if_exactly_one_was_audited(name, place):
    audit = team_audit(verdict="pass", findings=[], not_checked=[])
    audit.workloads = [replace(each, file=each.origin, line=4) for each in audit.workloads]
    target = WorkloadRef(kind="Deployment", namespace="ci-1234", name=name)
    document = render_several("github", [audit, drill(target=target)])
    assert document.startswith(f"::error {place}title=closed-while-routed::")


def test_an_audit_takes_teams_from_a_label_or_an_annotation_and_names_its_folder(lastcall, tmp_path):
    def deployment(name, **metadata):
        pod = {
            "metadata": {"labels": {"app": name}},
            "spec": {"containers": [{"name": "app", "image": "app"}]},
        }
        spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
        metadata |= {"name": name, "namespace": "shop"}
        return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}

    namespace = {"name": "shop", "annotations": {"example.com/team": "Shop Floor"}}
    objects = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": namespace},
        deployment("labelled", labels={"example.com/team": "payments"}),
        deployment("annotated", annotations={"example.com/team": "Search & Browse"}),
        deployment("plain"),
    ]
    (tmp_path / "shop.yaml").write_text(yaml.safe_dump_all(objects))
    ran = lastcall("audit", ".", "--team-label", "example.com/team", "-o", "json", cwd=tmp_path)
    result = json.loads(ran.stdout)
    teams = {workload["name"]: workload["team"] for workload in result["workloads"]}
    assert teams == {"labelled": "payments", "annotated": "Search & Browse", "plain": "Shop Floor"}
    assert result["sources"] == [f"{tmp_path.name}/"]


def test_a_cause_that_is_only_reported_is_a_notice_and_names_no_suspect():
    (cause,) = drill().causes
    remark = cause.model_copy(update={"cause": "closed-idle-connection", "dropped": 0, "fails": False})
    commands = [line.split()[0] for line in render(drill(causes=[cause, remark]), "github").splitlines()]
    assert commands[:2] == ["::error", "::notice"]
    assert "suspect" not in render(drill(verdict="pass", causes=[remark]), "text")


@pytest.mark.parametrize("outcome", get_args(DrainOutcome))
def test_the_page_tells_how_each_pod_drained(outcome):
    result = drill()
    result.pods[1].drain = Drain(outcome=outcome, began=3.6, ended=5, stopped=4.25)
    assert f"4.25 s</b> {DRAIN_OUTCOMES[outcome]}" in render(result, "html")


@pytest.mark.parametrize("fails", [True, False])
def test_only_a_cause_that_fails_makes_a_pod_a_suspect(fails):
    result = drill()
    result.causes[0].fails = fails
    assert ("suspect" in render(result, "text")) == fails


def test_a_failure_without_drops_is_headed_by_its_fault():
    (cause,) = drill().causes
    killed = cause.model_copy(update={"cause": "killed-at-deadline", "dropped": 0})
    result = drill(causes=[killed]).model_copy(update={"requests": 3669, "dropped": 0, "by_outcome": {}})
    assert "FAIL: killed-at-deadline in 1 pod; none of 3,669 requests was dropped" in render(result, "text")


@pytest.mark.parametrize(("lost", "said"), [(0.55, "0.55 s"), (0.01, "0.01 s"), (1234.56, "1,234.6 s")])
def test_traffic_lost_is_always_in_seconds(lost, said):
    assert f"{said}. Multiply" in render(drill().model_copy(update={"seconds_lost": lost}), "text")
