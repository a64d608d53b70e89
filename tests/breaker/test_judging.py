from datetime import UTC, datetime

import pytest

from lastcall.breaker.checks import CHECKS, Evidence, within
from lastcall.breaker.measure import measure
from lastcall.breaker.recording import Burst, Call, Exchange, Recording, Recovery
from lastcall.breaker.requirements import DEFAULT_POLICY, Requirements
from lastcall.breaker.result import build_result, judge
from lastcall.model.breaker import Measurements, Range
from lastcall.model.policy import Bound, BreakerPolicy


def exactly(number):
    return Range(low=number, high=number)


GOOD = Measurements(
    opens=True,
    failures_to_open=exactly(3),
    fail_fast_seconds=exactly(0.002),
    open_seconds=exactly(5),
    half_open_calls=exactly(1),
    close_seconds=exactly(5),
    attempts=exactly(3),
    backoff="growing",
    jitter=True,
    timeout_seconds=exactly(2),
)


def verdict_of(policy=DEFAULT_POLICY, **changes):
    evidence = Evidence(GOOD.model_copy(update=changes), policy, Recording())
    verdict, reasons = judge([check(evidence) for check in CHECKS], stopped=None)
    return verdict, reasons[0]


@pytest.mark.parametrize(
    ("low", "high", "holds"),
    [(2, 5, True), (6, 6, False), (1, 1, False), (6, None, False), (3, None, None), (4, 6, None)],
)
def test_a_range_is_judged_only_if_it_lies_on_one_side(low, high, holds):
    assert within(Range(low=low, high=high), Bound(min=2, max=5)) is holds


def test_a_timer_set_to_exactly_the_bound_passes():
    assert within(Range(low=1.98, high=2.03), Bound(min=2, max=2), timed=True)


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        ({"opens": False}, "breaker-opens"),
        ({"fail_fast_seconds": exactly(1)}, "fails-fast"),
        ({"half_open_calls": Range(low=20)}, "half-open-calls"),
        ({"backoff": "fixed"}, "backoff"),
        ({"jitter": False}, "jitter"),
        ({"timeout_seconds": Range(low=32)}, "timeout"),
    ],
)
def test_a_fault_fails_by_default_and_only_warns_under_a_profile_that_does_not_demand_it(changes, check):
    verdict, reason = verdict_of(**changes)
    assert (verdict, reason.partition(":")[0]) == ("fail", check)
    assert verdict_of(BreakerPolicy(required=False), **changes)[0] == "pass"


@pytest.mark.parametrize(
    ("field", "check"),
    [
        ("failure_threshold", "failure-threshold"),
        ("open_seconds", "open-seconds"),
        ("half_open_calls", "half-open-calls"),
        ("attempts", "attempts"),
        ("timeout_seconds", "timeout"),
    ],
)
def test_each_bound_of_a_profile_is_held_at_both_ends(field, check):
    for bound in (Bound(max=0.5), Bound(min=8)):
        verdict, reason = verdict_of(BreakerPolicy(**{field: bound}))
        assert (verdict, reason.partition(":")[0]) == ("fail", check)
    assert verdict_of(BreakerPolicy(**{field: Bound(min=1, max=5)}))[0] == "pass"


def test_an_unknown_is_inconclusive_only_where_it_is_demanded():
    assert verdict_of(jitter=None)[0] == "inconclusive"
    assert verdict_of(reuses_connections=None)[0] == "pass"
    assert verdict_of(jitter=None, backoff="fixed")[0] == "fail"


def test_never_recovering_fails_only_where_the_open_time_is_known():
    assert verdict_of(close_seconds=Range(low=90))[0] == "fail"
    assert verdict_of(close_seconds=Range(low=90), open_seconds=Range(low=90))[0] == "inconclusive"


def test_a_run_goes_far_enough_to_see_each_bound_passed():
    far = {name: Bound(max=150) for name in ("failure_threshold", "half_open_calls", "timeout_seconds")}
    requirements = Requirements.of(BreakerPolicy(**far))
    assert within(Range(low=requirements.failure_limit + 1), Bound(max=150)) is False
    assert within(Range(low=requirements.burst_size), Bound(max=150)) is False
    assert within(Range(low=requirements.timeout_wait), Bound(max=150), timed=True) is False


@pytest.mark.parametrize(
    ("waited", "stalls", "usual", "high"),
    [(1, [], 0.1, 1), (0.4, [], 0.1, None), (1, [(0.1, 0.9)], 0.1, None), (1, [], 0.6, None)],
    ids=["queued by the breaker", "too short a wait", "a stall of ours", "a slow service"],
)
def test_requests_behind_a_trial_count_as_held_back_only_after_a_long_wait(waited, stalls, usual, high):
    recording = Recording(retry_target="GET /", stalls=stalls)
    recording.trial = Burst(20, passed=1, queued=True, sent=0, released=waited)
    recording.capacity = Burst(20, passed=20, queued=False, sent=5, released=5 + usual)
    assert measure(recording).half_open_calls == Range(low=1, high=high)


def test_a_stall_widens_a_timeout_and_does_not_lengthen_it():
    hang = Exchange(
        "hang", sent=0, ended=3, calls=[Call("GET /", 1, arrived=0, ended=3, outcome="abandoned")]
    )
    recording = Recording([hang], stalls=[(0.9, 2.9)], hang_ended=3)
    assert measure(recording).timeout_seconds == Range(low=1, high=3)


def test_a_long_run_keeps_to_600_buckets():
    exchanges = [Exchange("recovery", sent=second, ended=second) for second in range(3600)]
    recording = Recording(exchanges, duration=3600, recoveries=[Recovery(0, 3600, exchanges, False)])
    result = build_result(recording, DEFAULT_POLICY, "app", datetime.now(UTC))
    assert len(result.buckets) <= 600
    assert sum(bucket.failed for bucket in result.buckets) == 3600


@pytest.mark.parametrize(
    ("requests", "seconds", "verdict", "said"),
    [
        (111, 3, "inconclusive", "111 failed calls in 3 s, too few to rule out"),
        (2000, 20, "inconclusive", "2,000 failed calls in 20 s, too few to rule out"),
        (1500, 90, "inconclusive", "1,500 failed calls in 90 s, too few to rule out"),
        (1500, 31, "fail", "still calling after 1,500 failed calls in 31 s"),
    ],
    ids=["few failures", "a short outage", "a low rate", "long and busy"],
)
def test_a_breaker_fails_to_open_only_in_a_long_and_busy_outage(requests, seconds, verdict, said):
    times = [seconds * index / (requests - 1) for index in range(requests)]
    outage = [
        Exchange("outage", time, time, calls=[Call("GET /", 1, time, time, "failed")]) for time in times
    ]
    recording = Recording(outage, duration=seconds, failure_limit=Requirements.of(None).failure_limit)
    result = build_result(recording, DEFAULT_POLICY, "app", datetime.now(UTC))
    assert result.verdict == verdict
    assert said in result.reasons[0]
