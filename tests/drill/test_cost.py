"""The figures that a drill gives besides its verdict: seconds of traffic lost, and the lag of each route."""

import pytest

from lastcall.drill.cost import seconds_lost
from lastcall.drill.lags import measured_lags
from lastcall.drill.recording.record import Clients
from tests.support.records import drop, drops, new, old, record


def closes_early(dropped, rate=50, **more):
    return record([old(closed_after=0.1), new()], dropped, clients=Clients(route_rate=rate), **more)


@pytest.mark.parametrize("rate", [20, 500])
def test_half_of_the_requests_for_four_seconds_are_two_seconds_at_any_rate(rate):
    assert seconds_lost(closes_early(drops(10.2, 14.2, 2 * rate), rate)) == 2


def test_the_worst_route_counts_and_probes_do_not():
    dropped = [*drops(10.2, 11, 10), *drops(10.2, 12, 50, route="ingress"), drop(10.2, pod="old", count=900)]
    assert seconds_lost(closes_early(dropped)) == 1


def test_there_is_no_figure_without_steady_load():
    assert seconds_lost(closes_early([])) == 0
    assert seconds_lost(closes_early([], rate=0)) is None
    assert seconds_lost(closes_early(drops(10.2, 11, 10), starved="It was held up")) is None


def test_a_lag_lasts_until_a_routes_run_of_refusals_ends():
    dropped = [*drops(10.2, 11, 20), *drops(10.2, 14, 80, route="ingress/web"), drop(24)]
    assert measured_lags(closes_early(dropped)) == {"service": 1, "ingress/web": 4}
    assert measured_lags(closes_early(dropped, starved="It was held up")) == {}
