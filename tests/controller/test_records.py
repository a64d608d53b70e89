"""How a drill's checks merge into the stored record."""

from datetime import UTC, datetime

import pytest

from lastcall.audit.evidence import Subject
from lastcall.model.checks import verdict_of
from lastcall.model.drill import DrillResult
from lastcall.model.drill_resource import RecordedDrill
from lastcall.records.merge import Drilled

NOW, SUBJECT = datetime(2027, 1, 1, tzinfo=UTC), Subject("template", "routes")
SERVICE, INGRESS = "service/web", "ingress/web"
SLOW = {"by_lane": {"slow": {}}}


def result(routes=(SERVICE, INGRESS), violated=(), unmeasured=(), **changes):
    names = [("accepts-connections", route) for route in routes]
    names += [(name, None) for name in ("rollout-seen", "hooks-work", "ends-in-time", "finishes-jobs")]

    def state(name, route):
        return (
            "violated" if {name, route} & {*violated} else "not-measured" if name in unmeasured else "proven"
        )

    checks = [
        {"check": name, "route": route, "state": state(name, route), "reason": "why", "detail": "Why."}
        for name, route in names
    ]
    target = {"kind": "Deployment", "namespace": "shop", "name": "web"}
    fields = {"reasons": [], "rate": 100, "requests": 900, "target": target, "stage": "cluster"}
    fields |= {"checks": checks, "by_route": {route: {} for route in routes}}
    made = DrillResult(started_at=NOW, verdict="pass", **fields | changes)
    return made.model_copy(update={"verdict": verdict_of(made.checks)})


def after(stored, drill, name="now", subject=SUBJECT, **kind):
    drilled = Drilled(name, {"name": "web"}, subject, **{"earlier": stored} | kind)
    merged = drilled.merged(stored, drill, NOW) or stored
    return RecordedDrill.model_validate_json(merged.model_dump_json())


def failures(record):
    return [(each.check, each.route) for each in record.checks if each.state == "violated"]


@pytest.mark.parametrize(
    ("changes", "failed_with", "verdict"),
    [
        ({}, {}, "pass"),
        ({"dropped": 3, "max_dropped": 5}, {}, "fail"),
        ({"rate": 5}, {}, "fail"),
        ({"rate": 0, "requests": 0}, {}, "pass"),
        ({"disruption": "evict"}, {}, "fail"),
        ({"disruption": "evict"}, {"disruption": "evict"}, "pass"),
        ({"disruption": "trigger"}, {}, "fail"),
        ({}, SLOW, "fail"),
        (SLOW, SLOW, "pass"),
    ],
)
def test_only_a_drill_that_is_as_hard_answers_a_failure(changes, failed_with, verdict):
    failed = after(None, result(violated=["hooks-work"], **failed_with))

    assert after(failed, result(**changes)).verdict == verdict


def test_a_light_drill_can_still_fail():
    assert after(after(None, result()), result(violated=[SERVICE], rate=5)).verdict == "fail"


@pytest.mark.parametrize(("copy_failed", "verdict"), [(False, "fail"), (True, "pass")])
def test_a_copy_answers_only_a_failure_that_a_copy_showed(copy_failed, verdict):
    failed = after(None, result(["service/copy-1"], ["service/copy-1"]), of_copy=copy_failed)

    assert after(failed, result(["service/copy-2"]), of_copy=True).verdict == verdict


def test_one_kind_of_connection_answers_no_failure():
    assert after(after(None, result(violated=[SERVICE])), result(), every_lane=False).verdict == "fail"


def test_a_skipped_route_keeps_its_failure_while_the_rest_is_answered():
    failed = after(None, result(violated=[INGRESS, "hooks-work"]), "first")

    record = after(failed, result([SERVICE], untested_routes=[INGRESS]))

    assert (record.verdict, record.drill, failures(record)) == (
        "fail",
        "first",
        [("accepts-connections", INGRESS)],
    )
    assert after(record, result()).covered_every_route


@pytest.mark.parametrize(
    ("routes", "verdict"), [({SERVICE}, "pass"), ({SERVICE, INGRESS}, "fail"), (None, "fail")]
)
def test_a_failure_goes_with_its_route(routes, verdict):
    failed = after(None, result(violated=[INGRESS]))

    assert (
        after(failed, result([SERVICE]), subject=Subject("template", "fewer"), routes=routes).verdict
        == verdict
    )


def test_an_idle_stop_does_not_erase_a_kill():
    killed = after(None, result(violated=["ends-in-time"]))

    assert after(killed, result(unmeasured=["finishes-jobs"])) == killed
    both = after(killed, result(violated=["hooks-work"], unmeasured=["finishes-jobs"]))
    assert failures(both) == [("hooks-work", None), ("ends-in-time", None)]


def test_a_failure_that_was_stored_meanwhile_stays():
    meanwhile = after(None, result(violated=[SERVICE]), "other")

    assert failures(after(meanwhile, result(), earlier=None)) == [("accepts-connections", SERVICE)]


def test_the_record_does_not_grow():
    record = None
    for number in range(20):
        record = after(record, result(violated=[SERVICE], rate=5), f"drill-{number}")

    assert len(record.checks) == len(result().checks)


@pytest.mark.parametrize(
    ("drill", "verdict"), [(result(), "pass"), (result([SERVICE], untested_routes=[INGRESS]), "fail")]
)
def test_a_failure_of_an_earlier_release_needs_a_drill_of_every_route(drill, verdict):
    stored = after(None, result(violated=[INGRESS])).model_dump(exclude={"checks", "slow_path"})

    assert after(RecordedDrill(**stored | {"cause": "closed-while-routed"}), drill).verdict == verdict
