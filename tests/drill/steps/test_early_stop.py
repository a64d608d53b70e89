"""A drill stops by itself when its errors are heavy and lasting."""

from itertools import accumulate

import pytest

from lastcall.drill.engine import run_drill
from lastcall.drill.steps import early_stop
from lastcall.model.options import DrillOptions, LocalOptions
from lastcall.stages.local.stage import LocalStage
from tests.support.demo import COMMAND


@pytest.mark.parametrize(
    ("drops_each_second", "stops"),
    [
        ([44] * 30, True),
        ([0, 0, 0, 90, 90] * 6, True),
        ([5] * 30, False),
        ([0] * 15 + [100] * 15, False),
        ([100] * 29 + [0], False),
        ([100] * 10 + [0] * 10 + [100] * 10, False),
    ],
    ids=["steady", "at-each-pod", "light", "short-outage", "over", "two-outages"],
)
def test_what_counts_as_heavy_and_lasting(drops_each_second, stops):
    history = [(100 * second, dropped) for second, dropped in enumerate(accumulate([0, *drops_each_second]))]

    assert early_stop.is_heavy_and_lasting(history) is stops


async def test_the_drill_fails_early_and_says_what_becomes_of_the_rollout(monkeypatch):
    monkeypatch.setattr(early_stop, "WINDOW_SECONDS", 1)
    env = {"FAULT": "exit-at-once", "HOST": "127.0.0.1"}
    stage = LocalStage(LocalOptions(command=COMMAND, env=env, replicas=1, routing_lag=60))

    result = await run_drill(stage, DrillOptions(baseline_seconds=1))

    assert (result.verdict, result.causes[0].cause) == ("fail", "closed-while-routed"), result.reasons
    assert result.duration < 30
    assert "of its requests were dropped in the last 3 s. Its processes were ended." in " ".join(
        result.reasons
    )
