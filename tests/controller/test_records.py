from datetime import UTC, datetime

import pytest

from lastcall.controller.records import Drilled
from lastcall.model.drill import DrillResult
from lastcall.model.drill_resource import RecordedDrill


def result(**changes):
    target = {"kind": "Deployment", "namespace": "shop", "name": "web"}
    fields = {
        "verdict": "pass",
        "reasons": [],
        "rate": 100,
        "requests": 900,
        "target": target,
        "stage": "cluster",
    }
    return DrillResult(started_at=datetime.now(UTC), **fields | changes)


@pytest.mark.parametrize(
    ("changes", "failed_by", "lenient"),
    [
        ({}, "restart", False),
        ({"dropped": 3, "max_dropped": 5}, "restart", True),
        ({"rate": 5}, "restart", True),
        ({"rate": 0, "requests": 0}, "restart", False),
        ({"disruption": "evict"}, "restart", True),
        ({"disruption": "evict"}, "evict", False),
        ({"disruption": "trigger"}, "restart", True),
        ({"verdict": "fail", "dropped": 1, "rate": 5}, "restart", False),
    ],
)
def test_only_a_drill_that_is_as_hard_answers_a_failure(changes, failed_by, lenient):
    standing = RecordedDrill.model_construct(disruption=failed_by)
    assert Drilled("now", None, "", None).is_lenient(result(**changes), standing) == lenient


@pytest.mark.parametrize("copy_failed", [False, True])
def test_a_copy_answers_only_a_failure_that_a_copy_showed(copy_failed):
    standing = RecordedDrill.model_construct(of_copy=copy_failed)
    assert Drilled("now", None, "", None, of_copy=True).is_lenient(result(), standing) != copy_failed


def test_one_kind_of_connection_answers_no_failure():
    assert Drilled("now", None, "", None, every_lane=False).is_lenient(
        result(), RecordedDrill.model_construct()
    )
