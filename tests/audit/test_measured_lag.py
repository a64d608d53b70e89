"""RoutingLag objects, from the result that measures one to the audit and the fix that use it."""

from datetime import UTC, datetime, timedelta

import pytest
import yaml

from lastcall.cli.options.lag_file import LagFile
from lastcall.model.errors import InputError
from lastcall.stages.cluster.lag_records import with_measurements
from tests.support.manifests import audit, fixed, text_of
from tests.support.results import drill

TODAY = datetime.now(UTC)
ALB = {"alb.ingress.kubernetes.io/target-type": "ip"}
BEHIND_ALB = {
    "others": [{"kind": "Ingress", "metadata": {"annotations": ALB}, "spec": {"ingressClassName": "alb"}}]
}


def run(route, seconds, days_ago=0, *, calibrate=True):
    changes = {"measured_lags": {route: seconds}, "started_at": TODAY - timedelta(days=days_ago)}
    return drill().model_copy(update=changes | {"routing_lag_seconds": 1 if calibrate else None})


def manifests(runs, **changes):
    kept = {}
    for each in runs:
        kept |= with_measurements(each, list(kept.values()))
    return f"{text_of(**changes)}---\n{yaml.safe_dump_all(kept.values())}"


def lag_of(*runs, profile=None, **changes):
    result = audit(manifests(runs, hook=None, **changes), profile)
    (finding,) = (each for each in result.findings if each.rule == "prestop-missing")
    seconds = result.workloads[0].budget.routing_lag
    assert f"arrive for {seconds:g} s" in finding.message
    return seconds, finding.message


@pytest.mark.parametrize("route", ["service", "service/web"])
def test_a_longer_lag_is_used_at_once_with_its_date_and_a_margin(route):
    seconds, message = lag_of(run(route, 6, days_ago=400, calibrate=route == "service"))
    assert seconds == 9
    assert f"6.0 s measured on {TODAY - timedelta(days=400):%Y-%m-%d}" in message
    assert "seconds: 9" in fixed(manifests([run(route, 6)], hook=None))


def test_another_routes_lag_is_not_used():
    assert lag_of(run("service/other", 6), run("ingressclass/alb/ip", 40))[0] == 3


@pytest.mark.parametrize(
    ("runs", "seconds"),
    [
        ([("ingressclass/alb/ip", 6)], 25),
        ([("ingressclass/alb/ip", 6), ("ingressclass/alb/ip", 6)], 25),
        ([("ingressclass/alb/ip", 6), ("ingressclass/alb/ip", 8, 2)], 12),
        ([("ingressclass/alb/ip", 6), ("ingressclass/alb/ip", 8, 100)], 25),
        ([("ingressclass/alb", 6), ("ingressclass/alb", 8, 2)], 25),
        ([("service", 1), ("service", 1, 2)], 25),
        ([("ingress/web", 6), ("ingress/web", 8, 2)], 25),
    ],
    ids=["once", "one-day", "two-days", "too-old", "other-targets", "service-only", "drills"],
)
def test_only_calibrations_of_the_route_on_two_days_shorten_an_assumed_lag(runs, seconds):
    assert lag_of(*(run(*each) for each in runs), **BEHIND_ALB)[0] == seconds


def test_a_profile_is_the_least_and_only_falling_short_of_it_is_an_error():
    profile = {"shutdown": {"routingLagSeconds": 5}}
    assert lag_of(run("service", 0.5), run("service", 0.5, 2), profile=profile)[0] == 5
    for hook, severity in ((4, "error"), (6, "warning")):
        (finding,) = audit(manifests([run("service", 6)], hook=hook), profile).findings
        assert (finding.rule, finding.severity) == ("prestop-too-short", severity)


def test_drills_do_not_push_out_a_calibration():
    drills = [run("service", 1, days, calibrate=False) for days in range(12)]
    assert lag_of(run("service", 6, 30), *drills)[0] == 9


def test_a_broken_measurement_is_named():
    (problem,) = audit(manifests([run("service", 6)]).replace("withMargin: 9", "withMargin: soon")).problems
    assert "withMargin" in problem.message


def test_a_saved_file_gathers_calibrations_and_no_other_file_is_overwritten(tmp_path):
    file = tmp_path / "lags.yaml"
    for each in (run("service", 6, 1), run("ingressclass/nginx", 2), run("service", 1)):
        LagFile(file).add(each)
    kept = {each["metadata"]["name"]: each["spec"] for each in yaml.safe_load_all(file.read_text())}
    assert {name: len(spec["measurements"]) for name, spec in kept.items()} == {
        "service": 2,
        "ingressclass.nginx": 1,
    }
    assert audit({"web.yaml": text_of(), "lags.yaml": file.read_text()}).workloads[0].budget.routing_lag == 9
    file.write_text(text_of())
    with pytest.raises(InputError, match="other than RoutingLag"):
        LagFile(file)
