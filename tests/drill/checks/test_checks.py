"""The list of checks, on made-up records."""

from dataclasses import replace

import pytest

from lastcall.drill.verdict import judge
from lastcall.model.drill import Crash
from tests.support.records import drops, new, old, outcome, record, states

ROUTES = {"routes": ("service/web", "ingress/web"), "proxied": {"ingress/web"}}
THROUGH_INGRESS = {"route": "ingress/web", "status": 502}


def crashed(time, **more):
    return new(started=9, crash=Crash(time=time, container="web", exit_code=1), **more)


def test_a_pass_lists_a_proof_for_each_check_and_each_route():
    checks = judge(record([old(), new()], **ROUTES), 0).checks

    assert {each.state for each in checks} == {"proven"}
    assert [(each.check, each.route) for each in checks] == [
        ("rollout-seen", None),
        ("ends-in-time", None),
        ("hooks-work", None),
        ("accepts-connections", "service/web"),
        ("accepts-connections", "ingress/web"),
        ("new-pods-serve", None),
        ("finishes-requests", None),
    ]


def test_a_fault_that_only_a_proxy_showed_belongs_to_its_route():
    late, cut = (
        drops(13.01, 14, 40, "502", **THROUGH_INGRESS),
        drops(12.8, 12.85, 6, "502", 0.17, **THROUGH_INGRESS),
    )

    found = states(record([old()], cut + late, **ROUTES))

    assert found["accepts-connections service/web"] == "none-refused"
    assert found["accepts-connections ingress/web"] == "closed-while-routed"
    assert found["finishes-requests ingress/web"] == "cut-in-flight"


@pytest.mark.parametrize(
    "spoiled", [{"abort_reasons": ["interrupted"]}, {"starved": "held up"}, {"missed": "late"}]
)
def test_a_rollout_that_was_not_seen_whole_proves_nothing(spoiled):
    assert {each.state for each in judge(record([old(), new()], **spoiled), 0).checks} == {"not-measured"}


def test_a_drill_that_was_cut_short_does_not_blame_a_pod_that_was_still_starting():
    reasons = ["It was interrupted.", "The rollout goes on."]

    assert judge(record([old(), new(ready=None)], abort_reasons=reasons), 0).reasons == reasons


def test_the_part_of_a_deploy_that_was_seen_can_fail_it():
    assert outcome(record([old(killed=True)], missed="late")) == ("fail", {"killed-at-deadline": 0})


@pytest.mark.parametrize(("no_jobs", "verdict"), [(False, "inconclusive"), (True, "pass")])
def test_an_idle_worker_passes_only_if_it_is_said_to_hold_no_jobs(no_jobs, verdict):
    seen = record([old(closed_after=0)], loaded=False, least_delay=0, worker=True, no_jobs=no_jobs)

    assert outcome(seen) == (verdict, {})
    assert "finishes-requests" not in states(seen)


@pytest.mark.parametrize("more", [{}, {"abort_reasons": ["the rollout does not end"]}])
def test_a_release_that_crashes_fails_and_gets_the_drops(more):
    seen = record([old(), crashed(16.5)], drops(16, 25, 300), outages=[(16.5, 30)], **more)

    assert outcome(seen) == ("fail", {"new-pod-crashed": 300})
    assert "exited with code 1 about 7.5 s after its start" in judge(seen, 0).causes[0].evidence


def test_a_pod_that_never_started_gets_no_advice_on_how_to_stop():
    rolled_back = crashed(9.5, ready=None, listener_opened=None, deleted=18, exited=18.1, gone=18.2)

    (cause,) = judge(record([old(), rolled_back]), 0).causes

    assert (cause.cause, cause.advice) == ("new-pod-crashed", None)
    assert "never started" in cause.evidence
    rolled_back.crash = None
    assert states(record([old(), rolled_back]))["new-pods-serve"] == "never-ready"


def test_a_crash_before_a_pod_was_first_ready_costs_nothing():
    assert outcome(record([old(), crashed(9.5)])) == ("pass", {})


def test_drops_that_nothing_explains_leave_their_route_unproven():
    seen = replace(record([old()], drops(22, 23, 3, "status", route="ingress/web", status=500)), **ROUTES)

    assert states(seen)["accepts-connections ingress/web"] == "unexplained-drops"
    assert states(seen)["accepts-connections service/web"] == "none-refused"
