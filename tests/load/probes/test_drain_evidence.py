"""Telling a drain from an exit, on orders of events that a busy machine produces only now and then."""

import pytest

from lastcall.load.probes.drain_evidence import DrainEvidence, LostRequest, Reply
from lastcall.load.probes.drain_pace import DrainPace


def loss(sent, ended, *, unread=False, idle=True):
    return LostRequest(sent, ended, ended - sent, unread, idle)


def evidence(replies=(), losses=()):
    found = DrainEvidence()
    found.stop(1.0)
    found.replies, found.losses = list(replies), list(losses)
    return found


FINISHED = Reply(0.98, 1.03, after_close=True)


@pytest.mark.parametrize(
    ("seen", "outcome"),
    [
        pytest.param(evidence([FINISHED]), "drained", id="answers-after-closing"),
        pytest.param(evidence([Reply(0.98, 1.0)]), "unseen", id="the-reply-may-have-come-first"),
        pytest.param(evidence(losses=[loss(0.999, 1.0)]), "cut", id="a-request-that-it-had-read"),
        pytest.param(evidence(losses=[loss(0.999, 1.0, unread=True)]), "unseen", id="only-an-unread-request"),
        pytest.param(evidence([FINISHED], [loss(0.999, 1.0)]), "drained", id="read-just-as-it-closed"),
        pytest.param(evidence([FINISHED], [loss(0.97, 1.0)]), "cut", id="older-than-the-one-it-finished"),
        pytest.param(evidence([FINISHED], [loss(1.0, 1.04)]), "cut", id="a-second-worker-exits-later"),
        pytest.param(evidence([FINISHED], [loss(0.999, 1.0, idle=False)]), "cut", id="part-of-a-reply-came"),
        pytest.param(
            evidence([FINISHED], [loss(1.01, 1.06, unread=True), loss(1.03, 1.06, unread=True)]),
            "left-open",
            id="idle-connections-end-with-the-process",
        ),
        pytest.param(
            evidence([FINISHED], [loss(1.019, 1.047, unread=True), loss(1.032, 1.047, unread=True)]),
            "left-open",
            id="answers-another-while-one-waits",
        ),
        pytest.param(
            evidence([FINISHED], [loss(0.9995, 1.047, unread=True), loss(1.032, 1.047, unread=True)]),
            "left-open",
            id="the-one-that-waits-was-sent-as-it-stopped",
        ),
        pytest.param(
            evidence([FINISHED], [loss(1.005, 1.031, unread=True), loss(1.02, 1.031, unread=True)]),
            "drained",
            id="stalled-then-answers-and-closes-at-once",
        ),
        pytest.param(
            evidence(
                [Reply(0.98, 1.07, True)], [loss(1.01, 1.06, unread=True), loss(1.03, 1.06, unread=True)]
            ),
            "drained",
            id="held-up-before-it-closed-them",
        ),
    ],
)
def test_outcome(seen, outcome):
    assert seen.outcome(too_quick=False, serial=False) == outcome


@pytest.mark.parametrize(
    ("replies", "held", "awaited", "outcome"),
    [
        ([], "closed", None, "too-quick"),
        ([], "missed", None, "unseen"),
        ([], "closed", 2.2, "drained"),
        ([FINISHED], "closed", None, "too-quick"),
        ([Reply(0.9, 1.5, after_close=True)], "closed", None, "drained"),
    ],
)
def test_a_handler_that_waits_for_nothing_needs_a_held_request_or_a_late_reply(
    replies, held, awaited, outcome
):
    seen = evidence(replies, [loss(0.999, 1.0)])
    seen.awaited = awaited

    assert seen.outcome(too_quick=True, serial=False, held=held) == outcome


def test_a_held_request_that_is_answered_excuses_no_request_that_a_handler_was_working_on():
    seen = evidence(losses=[loss(0.97, 1.0)])
    seen.awaited = 2.2

    assert seen.outcome(too_quick=False, serial=False) == "cut"
    assert evidence(losses=[loss(0.5, 1.0)]).outcome(too_quick=True, serial=False) == "cut"


@pytest.mark.parametrize("unread", [False, True])
@pytest.mark.parametrize("stall_begins", [0.4, 1.0])
def test_a_stall_before_idle_connections_are_closed_is_no_cut(stall_begins, unread):
    seen = evidence(losses=[LostRequest(stall_begins, stall_begins + 0.6, 0.6, unread, True, 0.004)])
    seen.awaited = 2.2

    assert seen.outcome(too_quick=False, serial=False) == "drained"


def test_a_server_that_takes_one_request_at_a_time_stops_between_two():
    assert evidence(losses=[loss(0.99, 1.0, unread=True)]).outcome(too_quick=False, serial=True) == "drained"
    assert evidence().outcome(too_quick=False, serial=True) == "unseen"


def test_a_cut_is_remembered_when_the_pod_serves_on():
    seen = evidence(losses=[loss(0.97, 1.0)])

    seen.resume(too_quick=False)

    assert (seen.stopped, seen.outcome(too_quick=False, serial=False)) == (None, "cut")


def timed(reply_seconds, round_trip=0):
    pace, now = DrainPace(0, timeout=5), 0
    while now <= 0.3:
        pace.served(now, now := now + reply_seconds + round_trip, round_trip)
    return pace


@pytest.mark.parametrize(
    ("reply_seconds", "round_trip", "too_quick", "max_open", "interval"),
    [
        (0.0003, 0, True, 3, 0.01),
        (0.0003, 0.002, True, 3, 0.01),
        (0.03, 0, False, 3, 0.01),
        (1.8, 0, False, 1, 0.6),
    ],
)
def test_the_pace_follows_the_reply_time(reply_seconds, round_trip, too_quick, max_open, interval):
    pace = timed(reply_seconds, round_trip)

    assert (pace.too_quick, pace.max_open) == (too_quick, max_open)
    assert pace.interval(1, minimum=0) == pytest.approx(interval)


@pytest.mark.parametrize(("second_ends", "serial"), [(1.0021, False), (1.004, True)])
def test_two_requests_at_once_show_whether_the_pod_works_on_both(second_ends, serial):
    pace = timed(0.002)
    pace.requests = 1000
    assert pace.interval(1, minimum=0) == 0

    pace.served(1, 1.002, 0)
    pace.served(1, second_ends, 0)

    assert pace.serial == serial
