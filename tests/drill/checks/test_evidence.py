"""What a pass needs, and what is never blamed on the service, on made-up records."""

import re
from dataclasses import replace

import pytest

from lastcall.drill.checks.requests import chance_of_hit
from lastcall.drill.checks.slow_path import slow_request_delay
from lastcall.drill.recording.record import Clients, Sample
from lastcall.drill.verdict import counted_drops, judge, needs_another_round
from lastcall.model.traffic import Drain
from tests.support.records import drop, drops, new, old, outcome, record, states

HIDDEN = Clients(route_rate=100, kept_alive_share=0.5, replicas=2)
PROBED = replace(HIDDEN, pods_reached=True, drain_probed=True)
SLOW = replace(PROBED, slow_seconds=3)
SERVED = [Sample("new", 9.9, served=True)]


def probed(result, name="old", deleted=10.0, pod=None, **more):
    stopped = None if result == "no-keep-alive" else deleted + 3
    drain = Drain(outcome=result, began=deleted + 2.4, ended=deleted + 3.1, requests=50, stopped=stopped)
    return old(name, deleted, drain=replace(drain, **more), **pod or {})


def watched(pods, dropped=(), **more):
    return record(pods, dropped, **{"clients": PROBED, "reply_seconds": 0.005, "samples": SERVED} | more)


@pytest.mark.parametrize(
    ("outcomes", "verdict"),
    [
        (["drained", "sent-away"], "pass"),
        (["no-keep-alive", "no-keep-alive"], "pass"),
        (["unseen", "drained"], "inconclusive"),
        (["too-quick", "drained"], "inconclusive"),
        (["unseen", "unseen"], "inconclusive"),
        (["no-length", "drained"], "inconclusive"),
    ],
)
def test_a_pass_needs_each_pod_to_have_been_seen_to_drain(outcomes, verdict):
    seen = watched([probed(each, f"old-{number}") for number, each in enumerate(outcomes)])

    assert outcome(seen) == (verdict, {})
    assert needs_another_round(seen, 0) == ("unseen" in outcomes)


def test_pods_that_were_never_probed_are_no_pass():
    assert outcome(watched([old()])) == ("inconclusive", {})


def test_a_stream_without_a_length_that_ended_well_before_the_process_was_ended_in_order():
    pods = [probed("no-length", pod={"exited": 16, "gone": 16.5})]

    assert outcome(watched(pods, clients=replace(PROBED, streams=8))) == ("pass", {})
    assert outcome(watched(pods)) == ("inconclusive", {})


@pytest.mark.parametrize(("first", "verdict"), [("unseen", "pass"), ("too-quick", "inconclusive")])
def test_a_further_round_makes_up_for_bad_luck_but_not_for_a_bad_sign(first, verdict):
    pods = [probed(first), probed("drained", "b"), probed("drained", "c", 20), probed("drained", "d", 20)]

    assert outcome(replace(watched(pods), disrupted_at=[8, 18])) == (verdict, {})
    assert outcome(replace(watched(pods[:3]), disrupted_at=[8, 18])) == ("inconclusive", {})


def test_kept_alive_clients_need_evidence_even_if_their_route_was_not_probed():
    seen = watched([old()], clients=replace(PROBED, drain_probed=False))

    assert states(seen)["finishes-requests"] == "unlikely-to-hit"


@pytest.mark.parametrize(("broke_off", "reason"), [(False, "no-lasting-clients"), (True, "short-drain")])
def test_without_keep_alive_the_slow_path_must_be_finished_too(broke_off, reason):
    pod = probed(
        "no-keep-alive", longest_finished=2.9, slow_sent=10.9, broke_off=broke_off, pod={"closed_after": 2}
    )

    assert states(watched([pod], clients=SLOW))["finishes-requests"] == reason


@pytest.mark.parametrize(
    ("seen", "next_delay"),
    [
        ({"slow_sent": 12.8, "last_reply": 15.8}, 0),
        ({"slow_sent": 12.2, "last_reply": 15.2}, 2.75),
        ({"slow_sent": None, "last_reply": 13.2}, 2.75),
        # It keeps serving for two seconds after its signal.
        ({"stopped": 15, "slow_sent": 13, "last_reply": 16}, 4.75),
        # It has one worker, and shows nothing until that is done.
        ({"stopped": 15.8, "slow_sent": 12.8, "last_reply": 15.8}, 0),
        ({"stopped": 15.2, "slow_sent": 12.2, "last_reply": 15.2}, 2.75),
    ],
)
def test_only_a_slow_request_that_began_just_before_the_stop_shows_that_the_drain_is_long_enough(
    seen, next_delay
):
    drill = watched([probed("drained", **seen)], clients=SLOW)

    assert outcome(drill) == ("inconclusive" if next_delay else "pass", {})
    assert needs_another_round(drill, 0) == bool(next_delay)
    assert slow_request_delay(drill) == pytest.approx(next_delay)


@pytest.mark.parametrize(("exited_after", "verdict"), [(3, "inconclusive"), (4, "pass")])
def test_stamps_in_whole_seconds_add_nothing_to_a_drain(exited_after, verdict):
    late = {"closed_after": 0.5, "exited": 19, "gone": 20, "exited_after": exited_after}
    pod = probed("no-keep-alive", pod=late)

    assert outcome(watched([pod], reply_seconds=1.5, unsized=True)) == (verdict, {})


@pytest.mark.parametrize(
    ("broke_off", "exited_after", "verdict"),
    [(False, 9, "pass"), (False, 2, "inconclusive"), (True, None, "inconclusive"), (True, 9, "inconclusive")],
)
def test_an_exit_that_is_reported_late_is_not_taken_for_a_drain(broke_off, exited_after, verdict):
    late = {"closed_after": 2, "exited": 19, "gone": 20, "exited_after": exited_after}
    pod = probed("no-keep-alive", broke_off=broke_off, ended=12, pod=late)

    assert outcome(watched([pod], reply_seconds=1.5, unsized=True)) == (verdict, {})


@pytest.mark.parametrize(("exited_after", "reason"), [(6, "none-refused"), (0, "close-not-timed")])
def test_an_exit_that_is_reported_late_does_not_outlast_routing(exited_after, reason):
    pod = old(closed_after=6, hook_seconds=0, listener_closed=None, exited_after=exited_after)

    seen = record([pod], clients=HIDDEN, least_delay=3, routes=("service",))

    assert states(seen)["accepts-connections service"] == reason


@pytest.mark.parametrize(("exited_after", "verdict"), [(None, "fail"), (1, "fail"), (5, "inconclusive")])
def test_a_deletion_that_is_reported_late_is_not_taken_for_an_early_close(exited_after, verdict):
    pod = probed("drained", pod={"closed_after": 0.1, "exited_after": exited_after})

    assert outcome(watched([pod], least_delay=3))[0] == verdict


def test_a_pod_that_someone_else_ends_at_once_did_not_close_too_soon():
    seen = watched([probed("drained"), old("other", closed_after=0.1, foreign=True)], least_delay=3)

    assert outcome(seen) == ("inconclusive", {})


@pytest.mark.parametrize(
    ("last_reply", "verdict"), [(None, "inconclusive"), (15, "inconclusive"), (15.5, "pass")]
)
def test_the_drain_must_be_seen_to_outlast_the_long_replies(last_reply, verdict):
    seen = watched([probed("sent-away", last_reply=last_reply, longest_finished=3)], longest_reply=3)

    assert outcome(seen) == (verdict, {})


@pytest.mark.parametrize(
    ("reply_seconds", "finished", "verdict"),
    [
        (3, 0, "inconclusive"),
        (3, 1.6, "inconclusive"),
        (3, 3, "pass"),
        (1.5, 0, "inconclusive"),
        (0.8, 0, "pass"),
    ],
)
def test_a_reply_without_a_length_must_have_the_time_that_it_usually_takes(reply_seconds, finished, verdict):
    pod = probed("no-keep-alive", longest_finished=finished, pod={"closed_after": 2})

    assert outcome(watched([pod], reply_seconds=reply_seconds, unsized=True)) == (verdict, {})


@pytest.mark.parametrize("more", [{"reply_seconds": 3}, {"clients": replace(HIDDEN, streams=8)}])
@pytest.mark.parametrize(("unsized", "verdict"), [(False, "pass"), (True, "inconclusive")])
def test_on_hidden_pods_the_load_cannot_see_the_cut_of_a_reply_without_a_length(more, unsized, verdict):
    seen = record([old(listener_closed=None)], unsized=unsized, **{"clients": HIDDEN} | more)

    assert outcome(seen) == (verdict, {})


@pytest.mark.parametrize("reply_seconds", [0.001, 0.004, 0.03])
@pytest.mark.parametrize(("replicas", "stopped"), [(2, 2), (10, 1)])
def test_hidden_pods_pass_only_at_the_rate_or_path_that_is_advised(reply_seconds, replicas, stopped):
    pods = [old(f"old-{number}") for number in range(stopped)]
    seen = record(pods, clients=replace(HIDDEN, replicas=replicas), reply_seconds=reply_seconds)

    judgement = judge(seen, 0)

    assert judgement.verdict == "inconclusive"
    rate, path_ms = map(int, re.search(r"--rate (\d+), .* (\d+) ms", judgement.reasons[0]).groups())
    assert outcome(replace(seen, clients=replace(seen.clients, route_rate=rate))) == ("pass", {})
    assert outcome(replace(seen, reply_seconds=path_ms / 1000)) == ("pass", {})


def test_the_chance_of_a_hit():
    assert chance_of_hit(2, replicas=2, stopped=2) == pytest.approx(1 - 0.5**4)
    assert chance_of_hit(0.1, replicas=1, stopped=1) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([True], ("pass", {})),
        ([503, True], ("pass", {})),
        ([429, 429, 429, True], ("pass", {})),
        ([], ("inconclusive", {})),
        ([503, 503, 503, True], ("fail", {"routed-before-ready": 0})),
        (["timeout", True], ("fail", {"routed-before-ready": 0})),
    ],
)
def test_a_new_pod_must_serve_when_it_is_first_ready(samples, expected):
    asked = [
        Sample(
            "new", 9.9 + step / 4, each is True, 0.01, None if each == "timeout" else each, each == "timeout"
        )
        for step, each in enumerate(samples)
    ]

    assert outcome(watched([probed("drained"), new()], samples=asked)) == expected


def test_a_first_request_that_fails_on_every_new_pod_is_no_chance():
    asked = [Sample(name, at, at > 10, status=500) for name in ("new", "next") for at in (9.9, 10.2)]

    seen = watched([probed("drained"), new(), new("next")], samples=asked)

    assert outcome(seen) == ("fail", {"routed-before-ready": 0})


def test_timeouts_at_a_slow_new_pod_are_not_blamed_on_the_old_one():
    asked = [Sample("new", 9.9, False, 5, timed_out=True), Sample("new", 15.2, True, 2)]
    hung = drops(10, 12.4, 50, "timeout", took=5, detail="no reply")

    assert outcome(watched([probed("drained"), new()], hung, samples=asked)) == (
        "fail",
        {"routed-before-ready": 50},
    )


def test_a_near_miss_is_not_hidden_by_an_unrelated_error_within_the_budget():
    seen = record([old(closed_after=0.1)], [drop(25, "status", status=500)])

    assert outcome(seen, budget=5) == ("inconclusive", {"closed-while-routed": 0, "unexplained": 1})


CROSSED = drop(12.999, "reset", took=0.002, lane="reused", idle_race=True, unread=True)


@pytest.mark.parametrize("lost", [[], [CROSSED]])
@pytest.mark.parametrize(
    ("resend", "budget", "verdict"), [(True, 0, "pass"), (False, 0, "fail"), (False, 1, "pass")]
)
def test_closing_idle_connections_gets_one_verdict_whether_or_not_a_request_is_hit(
    lost, resend, budget, verdict
):
    seen = watched([probed("drained", closed_idle=True)], lost, clients=replace(PROBED, resend=resend))

    assert outcome(seen, budget) == (verdict, {"closed-idle-connection": len(lost)})
    assert judge(seen, budget).causes[0].fails == (verdict == "fail")
    assert counted_drops(seen) == (0 if resend else len(lost))


def test_an_abrupt_exit_is_not_excused_as_a_close_of_idle_connections():
    cut = replace(CROSSED, unread=False, pod="old")

    assert outcome(watched([probed("cut"), probed("unseen", "other")], [CROSSED, cut])) == (
        "fail",
        {"cut-in-flight": 2},
    )


@pytest.mark.parametrize(
    ("sent", "ended", "verdict"), [(12.99, 13, "inconclusive"), (12, 13, "fail"), (13.3, 13.31, "fail")]
)
def test_a_pod_of_the_same_code_that_drained_excuses_only_young_losses_at_the_first_close(
    sent, ended, verdict
):
    lost = drop(sent, "reset", took=ended - sent, lane="reused", idle_race=True, pod="old")

    assert outcome(watched([probed("cut"), probed("drained", "other")], [lost]))[0] == verdict
    assert outcome(watched([probed("left-open"), probed("drained", "other")], [lost]))[0] == "fail"


@pytest.mark.parametrize(
    ("status", "start", "verdict"),
    [(429, 12.5, "pass"), (429, 20, "inconclusive"), (503, 12.5, "inconclusive")],
)
def test_a_rate_limit_is_never_blamed_on_the_service(status, start, verdict):
    seen = watched(
        [probed("sent-away", throttled=True)], drops(start, start + 0.5, 20, "status", status=status)
    )

    assert outcome(seen) == (verdict, {"overloaded-by-drill": 20})


def test_a_timeout_behind_our_own_request_to_a_slow_server_is_not_blamed_on_it():
    queued = drop(12.8, "timeout", took=5, lane="reused", detail="no reply")

    seen = watched([probed("drained", longest_finished=1.8)], [queued], reply_seconds=1.8)

    assert outcome(seen) == ("inconclusive", {"overloaded-by-drill": 1})


@pytest.mark.parametrize(("result", "verdict"), [("drained", "pass"), ("left-open", "fail")])
def test_a_request_that_waited_out_a_stall_on_an_idle_connection_was_not_cut(result, verdict):
    waited = drop(12.5, "reset", took=0.5, lane="reused", idle_race=True, unread=True)

    assert outcome(watched([probed(result)], [waited]))[0] == verdict
