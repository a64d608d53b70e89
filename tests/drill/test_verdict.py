"""The analysis, on made-up records whose truth is known."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastcall.drill.attribution.chance import chance_of_clustering, covered
from lastcall.drill.causes import CAUSES
from lastcall.drill.recording.record import OutsideChange, Sample
from lastcall.drill.verdict import judge, needs_more_background
from lastcall.model.drill import PodTimeline
from lastcall.model.traffic import Drain
from tests.support.cases import CASES
from tests.support.records import drop, drops, new, old, outcome, record


def test_refusals_after_the_listener_closed_come_with_the_measured_lag_and_a_sleep():
    seen = record([old("web-7d9", closed_after=0.1), new()], drops(10.1, 11, 41))

    (cause,) = judge(seen, 0).causes

    assert (cause.cause, cause.dropped, cause.pods, cause.basis) == (
        "closed-while-routed",
        41,
        ["web-7d9"],
        "observed",
    )
    assert cause.evidence == (
        "web-7d9 closed its listener 0.1 s after deletion but got new connections for another 0.9 s: "
        "41 requests not accepted."
    )
    assert cause.fix == "Add a preStop sleep of 3 s."


def test_each_cause_has_a_service_that_shows_it():
    # The first two never fail a drill. The others need a pod with two containers, or a new release.
    elsewhere = {"unexplained", "overloaded-by-drill", "container-stopped-first", "new-pod-crashed"}
    elsewhere |= {"job-lost", "job-repeated"}  # These need a worker: tests/jobs/test_local_drills.py.

    assert CAUSES.keys() - {case.cause for case in CASES.values()} == elsewhere


@pytest.mark.parametrize(
    ("overran", "killed", "fixes"),
    [
        (True, True, {"killed-at-deadline": "The preStop hook uses up the whole grace period"}),
        (True, False, {"hook-failed": "The preStop hook uses up the whole grace period"}),
        (
            False,
            True,
            {"hook-failed": "Run the hook by hand", "killed-at-deadline": "Make sure that the process"},
        ),
    ],
)
def test_a_hook_that_overran_is_told_from_one_that_broke(overran, killed, fixes):
    pod = old(
        closed_after=5,
        grace_seconds=3,
        hook_seconds=20,
        hook_failure="failed",
        hook_overran=overran,
        killed=killed,
    )

    causes = judge(record([pod]), 0).causes

    assert [cause.cause for cause in causes] == list(fixes)
    assert all(cause.fix.startswith(fixes[cause.cause]) for cause in causes)


@pytest.mark.parametrize(("exit_code", "verdict"), [(0, "pass"), (None, "inconclusive")])
def test_a_pod_that_lasts_to_its_deadline_passes_only_with_an_exit_code(exit_code, verdict):
    assert outcome(record([old(closed_after=5, grace_seconds=5, exit_code=exit_code)])) == (verdict, {})


@pytest.mark.parametrize(
    ("earlier", "counts"),
    [
        ("unreachable", {"closed-while-routed": 46}),
        ("refused", {"closed-while-routed": 41, "unexplained": 5}),
    ],
)
def test_late_connects_to_nowhere_go_with_the_unanswered_ones_and_do_not_lengthen_the_sleep(earlier, counts):
    late = drops(15, 15.5, 5, "unreachable", took=3)
    seen = record([old(closed_after=0.1)], drops(10.1, 11, 41, earlier) + late, duration=20)

    assert outcome(seen) == ("fail", counts)
    assert judge(seen, 0).causes[0].fix == "Add a preStop sleep of 3 s."


def test_a_lone_cut_as_a_pod_is_killed_is_the_kills_even_in_a_short_drill():
    pod = old(closed_after=5, grace_seconds=3, killed=True)
    seen = record([pod], [drop(14.98, "reset", took=0.02, lane="reused")], duration=17)

    assert outcome(seen) == ("fail", {"killed-at-deadline": 1})


def test_a_hook_that_is_too_short_is_told_to_grow():
    seen = record([old(closed_after=2)], drops(12, 16, 90))

    assert judge(seen, 0).causes[0].fix.startswith("Lengthen the preStop sleep from 2 s to 9 s")


def test_a_pod_out_of_reach_still_gets_its_cause_but_only_as_inferred():
    seen = record([old(closed_after=0, listener_closed=None, exited=11)], drops(10, 11, 30))

    (cause,) = judge(seen, 0).causes

    assert (cause.cause, cause.basis) == ("closed-while-routed", "inferred")


def test_a_pod_that_was_seen_listening_is_not_blamed_for_refusals():
    seen = record([old(closed_after=10)], drops(11, 12, 30))

    assert outcome(seen) == ("inconclusive", {"unexplained": 30})


def test_one_cut_just_as_the_pod_stops_fails():
    seen = record([old()], [drop(12.96, "reset", took=0.04, lane="reused")])

    assert outcome(seen) == ("fail", {"cut-in-flight": 1})


@pytest.mark.parametrize(
    ("sent", "detail", "cause"),
    [
        (10.1, "connection reset by peer", "closed-while-routed"),
        (10.1, "connection closed", "cut-in-flight"),
        (8.5, "connection reset by peer", "cut-in-flight"),
    ],
)
def test_a_connection_that_came_after_the_signal_and_was_never_read_needs_a_sleep(sent, detail, cause):
    seen = record([old(closed_after=0.4)], [drop(sent, "reset", took=10.39 - sent, detail=detail)])

    assert outcome(seen) == ("fail", {cause: 1})


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"killed": True}, "killed-at-deadline"), ({"hook_failure": "FailedPreStopHook"}, "hook-failed")],
)
def test_a_kill_or_a_failed_hook_fails_without_a_drop_and_whatever_the_budget(fault, cause):
    assert outcome(record([old(**fault)]), budget=100) == ("fail", {cause: 0})


@pytest.mark.parametrize(("closed_after", "told"), [(0.1, False), (5, True)])
def test_a_hook_that_failed_late_may_have_stopped_its_own_container(closed_after, told):
    seen = record([old(closed_after=closed_after, hook_failure="FailedPreStopHook")])

    assert ("If the hook stops the server" in judge(seen, 0).causes[0].fix) == told


@pytest.mark.parametrize(("sent", "advice"), [(39.9, "Connection: close"), (12, "Limit its drain")])
def test_more_grace_is_no_fix_for_connections_that_never_go_idle(sent, advice):
    cut = drop(sent, "reset", took=40 - sent, lane="reused", pod="old")

    assert advice in judge(record([old(killed=True, exited=40.2)], [cut], duration=45), 0).causes[0].fix


@pytest.mark.parametrize(("ended", "advice"), [(40, "Connection: close"), (15, "Limit its drain")])
def test_a_hang_is_not_blamed_on_connections_that_the_server_had_ended(ended, advice):
    drain = Drain(outcome="sent-away", began=12, stopped=13, last_reply=ended, ended=ended)

    assert advice in judge(record([old(killed=True, exited=40.2, drain=drain)], duration=45), 0).causes[0].fix


def test_a_cut_that_is_read_just_after_a_kill_is_the_kills():
    seen = record([old(killed=True, grace_seconds=3)], [drop(13.27, "reset", took=0.04, lane="reused")])

    assert outcome(seen) == ("fail", {"killed-at-deadline": 1})


def test_the_budget_is_the_most_that_passes():
    seen = record([old(closed_after=0.1)], drops(10.1, 11, 41))

    assert [outcome(seen, budget)[0] for budget in (40, 41)] == ["fail", "pass"]


def test_an_outage_is_not_put_down_to_a_missing_hook():
    seen = record([old(closed_after=0.1), new(ready=14)], drops(10.1, 14.5, 200), outages=[(10.05, 14.05)])

    assert outcome(seen) == ("fail", {"no-endpoints": 200})


@pytest.mark.parametrize(
    ("failing", "cause"), [("old", "errors-while-draining"), ("new", "routed-before-ready")]
)
def test_errors_go_to_the_pod_that_was_seen_to_give_them(failing, cause):
    samples = [Sample(pod, 10.5, served=pod != failing, status=500) for pod in ("old", "new")]
    seen = record([old(), new()], drops(10.1, 11, 30, "status", status=500), samples=samples)

    assert outcome(seen) == ("fail", {cause: 30})


def test_a_proxys_502s_are_told_apart_by_their_timing():
    through = {"route": "ingress/web", "status": 502}
    cut = drops(12.8, 12.85, 6, "502", took=0.17, **through)
    seen = record([old()], cut + drops(13.01, 14, 40, "502", **through), proxied={"ingress/web"})

    assert outcome(seen) == ("fail", {"closed-while-routed": 40, "cut-in-flight": 6})


def test_a_proxy_that_lags_is_not_taken_for_other_faults_of_the_pods_that_stop_meanwhile():
    late = drops(15.1, 35, 600, "502", took=1, route="ingress/web", status=502)
    pods = [old(closed_after=5, exited=19), old("next", deleted=25, closed_after=5), new()]
    seen = record(pods, late, duration=45, proxied={"ingress/web"})

    assert outcome(seen) == ("fail", {"closed-while-routed": 600})
    assert judge(seen, 0).causes[0].evidence.endswith("All of them went through ingress/web.")


def test_errors_on_the_readiness_route_prove_nothing():
    errors = drops(10, 11, 30, "status", status=503)
    seen = record([old()], errors, samples=[Sample("old", 10.5, served=False)], on_readiness_route=True)

    judgement = judge(seen, 0)

    assert judgement.verdict == "inconclusive"
    assert "readiness route" in judgement.reasons[0]


def test_drops_near_a_crash_are_not_the_rollouts():
    seen = record(
        [old(closed_after=1)],
        drops(11.1, 12, 41),
        outside_changes=[OutsideChange(11.5, "a container of x restarted")],
    )

    assert outcome(seen) == ("inconclusive", {"unexplained": 41})


def test_a_listener_that_closes_at_once_is_no_pass_even_if_nothing_hit_it():
    judgement = judge(record([old(closed_after=0.1)]), 0)

    assert judgement.verdict == "fail"
    assert judgement.causes[0].evidence.endswith("No request was dropped this time.")


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        ([old(closed_after=1)], ("fail", {"closed-while-routed": 0})),
        ([old(closed_after=2.7)], ("pass", {})),
        ([old(closed_after=2.4, listener_closed=None)], ("inconclusive", {})),
        ([old(), new(listener_opened=12)], ("inconclusive", {})),
        ([old(), new(listener_opened=9.9, readiness_probed=False)], ("fail", {"routed-before-ready": 0})),
    ],
)
def test_luck_is_no_evidence(pods, expected):
    assert outcome(record(pods, least_delay=3)) == expected


def test_one_reset_does_not_convict_a_long_rollout():
    pods = [old(f"old-{number}", deleted=10 + 3 * number) for number in range(40)]
    seen = record(pods, [drop(42.96, "reset", took=0.04, lane="reused")], duration=135)

    assert outcome(seen) == ("inconclusive", {"unexplained": 1})
    seen.drops.append(drop(45.96, "reset", took=0.04, lane="reused", pod="old-11"))
    assert outcome(seen) == ("fail", {"cut-in-flight": 2})


def test_a_drill_in_which_no_pod_stopped_is_no_pass():
    assert outcome(record([new()])) == ("inconclusive", {})


@pytest.mark.parametrize("dropped", [[], drops(13, 14, 41)])
def test_a_spoiled_drill_neither_passes_nor_fails(dropped):
    assert outcome(record([old()], dropped, abort_reasons=["interrupted"]))[0] == "inconclusive"


def test_a_starved_drill_blames_no_pod():
    seen = record([old(killed=True)], drops(13, 14, 41), starved="held up")

    assert outcome(seen) == ("inconclusive", {"unexplained": 41})


@pytest.mark.parametrize("per_second", [0.05, 0.2, 1, 5])
def test_background_errors_are_seldom_blamed_on_the_rollout_and_never_pass(per_second):
    chance = random.Random(per_second)
    verdicts = []
    for _ in range(150):
        times = [tick / 100 for tick in range(4000) if chance.random() < per_second / 100]
        errors = [drop(time, "status", status=500) for time in times]
        pods = [old(), old("other", deleted=12), new(), new("next", ready=11.9)]
        verdicts.append(judge(record(pods, errors, duration=40), 0).verdict if errors else "inconclusive")

    assert "pass" not in verdicts
    assert verdicts.count("fail") <= 3


def test_a_service_that_stalls_now_and_then_is_not_blamed_for_a_stall_during_the_rollout():
    stalls = [each for at in (3, 11, 22) for each in drops(at, at + 0.8, 80, "timeout", took=5)]

    assert outcome(record([old()], stalls)) == ("inconclusive", {"unexplained": 240})


def test_a_timeout_behind_a_proxy_is_no_cut():
    stall = drops(7.6, 8.4, 80, "timeout", took=5, route="url")

    assert "cut-in-flight" not in outcome(record([old()], stall, proxied={"url"}))[1]


def test_the_load_goes_on_while_a_few_errors_could_be_chance():
    few = drops(10.5, 12.5, 2, "status", status=500)

    assert needs_more_background(record([old()], few, duration=15), 0)
    assert not needs_more_background(record([old()], few, duration=15), 2)
    assert not needs_more_background(record([old(closed_after=0.1)], drops(10.1, 11, 41), duration=15), 0)


@pytest.mark.parametrize("skew", [-0.2, 0.2])
def test_a_clock_error_within_the_stated_bound_changes_no_cause(skew):
    refused = drops(13 + skew, 13.5 + skew, 20)
    seen = record([old()], refused, clock_error=0.2)

    assert outcome(seen) == ("fail", {"closed-while-routed": 20})


times = st.floats(0, 30)
maybe = st.none() | times
any_pod = st.builds(
    PodTimeline,
    name=st.sampled_from("abc"),
    ready=maybe,
    listener_opened=maybe,
    deleted=times,
    listener_closed=maybe,
    exited=maybe,
    hook_seconds=maybe,
    grace_seconds=maybe,
    readiness_probed=st.booleans(),
    killed=st.booleans(),
    hook_failure=st.sampled_from([None, "failed"]),
    hook_overran=st.booleans(),
)
any_drop = st.builds(
    drop,
    times,
    st.sampled_from(["502", "status", "refused", "reset", "timeout", "garbled"]),
    took=st.floats(0, 5),
    route=st.sampled_from(["service", "url"]),
    status=st.sampled_from([None, 500, 502]),
    pod=st.sampled_from([None, "a"]),
    count=st.integers(1, 1000),
)


@given(
    st.lists(any_pod, max_size=4),
    st.lists(any_drop, min_size=1, max_size=20),
    st.lists(st.tuples(times, times), max_size=1),
)
def test_every_drop_has_exactly_one_cause_and_none_passes(pods, dropped, outages):
    judgement = judge(record(pods, dropped, proxied={"url"}, outages=outages), 0)

    counts = [cause.dropped for cause in judgement.causes]
    assert sum(counts) == sum(each.count for each in dropped)
    assert counts == sorted(counts, reverse=True)
    assert judgement.verdict != "pass"


def test_the_chance_is_the_binomial_tail():
    assert chance_of_clustering(3, 1, 0, 9) == pytest.approx(0.001)
    assert chance_of_clustering(2, 1, 1, 3) == pytest.approx(3 * 0.25**2 * 0.75 + 0.25**3)
    assert chance_of_clustering(10**6, 1, 10, 1) < 1e-9
    assert covered([(0, 2), (1, 3), (5, 6), (9, 8)]) == 4
