from hypothesis import given
from hypothesis import strategies as st

from lastcall.load.lanes.pacer import FEW_REQUESTS, LONGEST_BATCH_SECONDS, MAX_LATENESS, Schedule


@given(st.integers(1, 3000), st.floats(0, 1e6), st.lists(st.floats(0, 1), max_size=20))
def test_every_slot_is_sent_or_missed_once_and_never_early_or_in_a_burst(rate, start, stalls):
    schedule = Schedule(rate, start, start + 2)
    now, slots, on_time = start, 0, not stalls
    while not schedule.finished:
        now = max(now + 0.001, schedule.due) + (stalls.pop() if stalls else 0)
        planned, size, missed = schedule.take(now)
        slots += missed
        assert abs(planned - (start + slots / rate)) < 1e-6
        assert size <= max(2 * rate * LONGEST_BATCH_SECONDS + 1, FEW_REQUESTS)
        assert not (on_time and missed)
        if size:
            assert now - MAX_LATENESS <= planned
            assert planned + (size - 1) / rate <= now + 1e-6
        slots += size
    assert slots == 2 * rate


def test_a_short_stall_is_made_up_at_twice_the_rate():
    schedule = Schedule(50, 0, 10)
    assert schedule.take(0.3) == (0, 1, 0)
    assert abs(schedule.due - 0.31) < 1e-9


def test_a_runner_that_is_woken_late_every_time_keeps_its_rate():
    schedule = Schedule(50, 0, 10)
    assert sum(schedule.take(turn * 0.05).size for turn in range(202)) == 500
