from datetime import datetime

import pytest

from lastcall.controller.drills.schedule import Schedule
from lastcall.model.errors import InputError

at = datetime.fromisoformat


def test_a_time_of_day_follows_its_zone_through_a_change_of_clocks():
    schedule = Schedule("0 10 * * *", "Europe/Berlin")
    saturday = schedule.after(at("2027-03-27T00:00:00Z"))
    assert (saturday, schedule.after(saturday)) == (at("2027-03-27T09:00:00Z"), at("2027-03-28T08:00:00Z"))


def test_an_hour_that_comes_twice_has_one_drill():
    schedule = Schedule("30 2 * * *", "Europe/Berlin")
    first = schedule.after(at("2027-10-30T12:00:00Z"))
    assert (first, schedule.after(first)) == (at("2027-10-31T00:30:00Z"), at("2027-11-01T01:30:00Z"))
    assert schedule.after(at("2027-10-31T01:10:00Z")) == at("2027-11-01T01:30:00Z")


def test_an_hour_that_is_left_out_still_has_its_drill():
    schedule = Schedule("30 2 * * *", "Europe/Berlin")
    planned = schedule.after(at("2027-03-27T12:00:00Z"))
    assert planned == at("2027-03-28T01:00:00Z")
    assert schedule.has(planned)


def test_a_time_of_an_earlier_schedule_is_not_met():
    assert not Schedule("0 3 * * *", "UTC").has(at("2027-01-04T04:00:00Z"))


@pytest.mark.parametrize(
    ("expression", "zone", "named"),
    [
        ("61 * * * *", "UTC", "schedule: bad minute"),
        ("0 0 31 2 *", "UTC", "schedule"),
        ("* * * * *", "Europe", "timeZone"),
        ("* * * * *", "Mars/Olympus", "timeZone"),
    ],
)
def test_a_wrong_field_is_named(expression, zone, named):
    with pytest.raises(InputError, match=named):
        Schedule(expression, zone)
