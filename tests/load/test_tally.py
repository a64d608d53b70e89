import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastcall.load import tally
from lastcall.load.lanes.recorder import Histogram
from lastcall.load.tally import Traffic
from lastcall.model.traffic import Drop
from lastcall.model.wire import Tick


def tick(start, length=0.1, **fields):
    quiet = {"sent": {"web": {"fresh": 10}}, "drops": [], "latency": None, "lateness": 0, "unsent": {}}
    return Tick(start=start, end=start + length, **quiet | {"gap": 0.01} | fields)


def drop(time, outcome="reset", count=1):
    times = dict.fromkeys(("connected", "planned", "sent", "ended"), time)
    return Drop(route="web", lane="fresh", outcome=outcome, count=count, **times)


def test_a_long_run_keeps_exact_counts_in_bounded_space(monkeypatch):
    monkeypatch.setattr(tally, "MAX_DROPS", 100)
    traffic = Traffic()
    for index in range(10_000):
        time = 500 + index / 10
        traffic.add(tick(time, drops=[drop(time, "timeout" if index == 4321 else "reset", 3)]), -500)
    fields = traffic.fields()
    assert (fields["requests"], fields["dropped"]) == (100_000, 30_000)
    assert fields["by_outcome"] == {"reset": 29_997, "timeout": 3}
    assert sum(drop.count for drop in traffic.drops) == 30_000
    assert len(traffic.drops) < 2000
    assert (len(fields["buckets"]), fields["bucket_seconds"]) == (313, 3.2)
    assert sum(bucket.requests for bucket in fields["buckets"]) == 100_000
    assert len(fields["drops"]) <= 200
    assert [drop.sent for drop in fields["drops"] if drop.outcome == "timeout"] == [pytest.approx(432.1)]


def test_the_longest_gap_counts_time_that_no_runner_covered():
    traffic = Traffic()
    for index in range(10):
        traffic.add(tick(index / 10, gap=0.08 if index == 5 else 0.01), 0)
    assert traffic.longest_gap(0, 0.45) == 0.01
    assert traffic.longest_gap(0, 0.9) == 0.08
    assert traffic.longest_gap(0, 3) == pytest.approx(2)
    traffic.add(tick(100, length=1, gap=0.02), -100, runner=1)
    assert traffic.longest_gap(0, 0.9) == 0.02
    assert Traffic().longest_gap(1, 3) == 2


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"lateness": 0.4, "length": 0.5}, None),
        ({"lateness": 0.6}, "held up for 0.6 s"),
        ({"length": 2.1}, "held up for 2.0 s"),
        ({"unsent": {"no ports": 3}}, "3 were not sent (no ports)"),
    ],
)
def test_shortfall(fields, words):
    traffic = Traffic()
    traffic.add(tick(0, **fields), 0)
    assert words in traffic.shortfall(100) if words else traffic.shortfall(100) is None


@given(st.lists(st.lists(st.floats(0.001, 100), min_size=1), min_size=1))
def test_the_histogram_is_within_one_percent(ticks):
    histogram = Histogram()
    for latencies in ticks:
        histogram.add(sorted(latencies))
    ordered = sorted(latency for latencies in ticks for latency in latencies)
    assert histogram.latency().p50 == pytest.approx(ordered[(len(ordered) - 1) // 2], rel=0.011)
    assert histogram.latency().max == pytest.approx(ordered[-1], abs=1e-6)
