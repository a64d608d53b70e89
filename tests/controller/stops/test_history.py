from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastcall.controller.stops.history import JudgedStop, with_stop
from lastcall.model.drill import Cause
from lastcall.model.history import History

KILLED, OUTAGE = "killed-at-deadline", "no-endpoints"


def stop(cause=None, trigger="rollout", revision="a", replicas=3):
    return cause, trigger, revision, replicas


def history_of(*stops, apart=10):
    """A cause of "?" stands for a stop that could not be judged."""
    history, time = History(workload={"name": "web"}), datetime(2027, 1, 1, tzinfo=UTC)
    for cause, trigger, revision, replicas in stops:
        time += timedelta(seconds=apart)
        words = {"evidence": "e" * 5000, "fix": "f" * 5000, "basis": "observed"}
        causes = None if cause == "?" else [Cause(cause=cause, dropped=0, pods=[], **words)] if cause else []
        ended = time + timedelta(seconds=5)
        history = with_stop(history, JudgedStop("pod", trigger, revision, time, ended, replicas, causes))
    return history


def standing(*stops):
    return [(each.cause, each.pods, each.of) for each in history_of(*stops).faults]


def test_a_fault_is_counted_over_the_last_ten_stops_that_could_be_judged():
    assert standing(*[stop(KILLED)] * 12, stop("?"), stop()) == [(KILLED, 9, 10)]


@pytest.mark.parametrize(("replicas", "needed"), [(1, 1), (2, 2), (50, 3), (0, 3)])
def test_clean_stops_clear_it(replicas, needed):
    clean = stop(replicas=replicas)
    assert standing(stop(KILLED), *[clean] * (needed - 1), *[stop("?")] * 20)
    assert not standing(stop(KILLED), *[clean] * needed)


def test_a_cleared_fault_does_not_return_when_the_workload_grows():
    assert not standing(stop(KILLED), stop(replicas=1), stop(replicas=9))


def test_a_scale_down_does_not_clear_an_outage():
    assert standing(stop(OUTAGE), *[stop(trigger="scale-down")] * 4) == [(OUTAGE, 1, 5)]


def test_stops_are_grouped_by_rollout_and_scaling_does_not_push_rollouts_out():
    stops = [stop(KILLED), stop("?"), stop(revision="b"), *[stop(trigger="scale-down")] * 9]
    rollouts = history_of(*stops, apart=600).rollouts
    assert [each.trigger for each in rollouts] == ["scale-down"] * 3 + ["rollout"] * 2
    assert (rollouts[-1].stopped, rollouts[-1].unjudged, rollouts[-1].faults[0].pods) == (2, 1, 1)


@given(
    st.lists(
        st.builds(
            stop,
            st.sampled_from([None, "?", KILLED, OUTAGE, "hook-failed"]),
            st.sampled_from(["rollout", "scale-down", "eviction"]),
            st.sampled_from("abc"),
            st.integers(0, 5),
        ),
        max_size=40,
    )
)
def test_it_stays_small_and_valid(stops):
    stored = history_of(*stops).model_dump_json()
    assert len(stored) < 10_000
    assert all(1 <= each.pods <= each.of for each in History.model_validate_json(stored).faults)


@pytest.mark.parametrize(("spec", "faults"), [("same", [KILLED]), ("longer-grace", [])])
def test_idle_stops_clear_a_workers_kill_only_once_its_pod_has_changed(spec, faults):
    time = datetime(2027, 1, 1, tzinfo=UTC)
    kill = Cause(cause=KILLED, dropped=0, pods=[], evidence="", fix="", basis="observed")
    history = with_stop(history_of(), JudgedStop("pod", "rollout", "a", time, time, 1, [kill], "same"))

    for _ in range(12):
        history = with_stop(history, JudgedStop("pod", "rollout", "b", time, time, 1, [], spec))

    assert [each.cause for each in history.faults] == faults
