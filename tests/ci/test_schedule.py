"""Which workloads `lastcall ci` drills, and which of them at the same time."""

import asyncio
from datetime import UTC, datetime
from itertools import combinations

import pytest

from lastcall.ci.schedule import drill_all
from lastcall.ci.targets import Application
from lastcall.model.base import WorkloadRef
from lastcall.model.drill import DrillResult
from lastcall.model.errors import InputError
from tests.support.workloads import service, workload


def app(name, image="shop/app", annotations=None, **settings):
    body = workload(image, ["serve"], name=name, **settings)
    body["metadata"]["annotations"] = annotations or {}
    return [body, service(name, name)]


def result(verdict, **fields):
    target = WorkloadRef(kind="Deployment", namespace="shop", name="web")
    started = datetime.now(UTC)
    return DrillResult(
        verdict=verdict, reasons=[], started_at=started, rate=1, target=target, stage="cluster", **fields
    )


async def run(objects, results=None, at_once=4):
    """The names in the order in which they were drilled, and the pairs that ran together."""
    order, running, together = [], set(), set()

    async def drill(target):
        order.append(name := target.name.partition("/")[2])
        running.add(name)
        together.update(combinations(sorted(running), 2))
        await asyncio.sleep(0)
        running.remove(name)
        return (results or {}).get(name, result("pass"))

    await drill_all(Application(objects).choose()[0], drill, at_once)
    return order, together


def test_each_workload_is_drilled_or_left_out_with_a_reason():
    objects = [
        *app("web"),
        *app("db", image="postgres:17"),
        *app("idle", replicas=0),
        *app("legacy", annotations={"lastcall.dev/drill": "skip"}),
        app("worker")[0],
    ]
    targets, skipped = Application(objects).choose()
    assert {each.name: each.takes_requests for each in targets} == {
        "deployment/web": True,
        "deployment/worker": False,
    }
    assert [line.partition(":")[0].partition("/")[2] for line in skipped] == ["db", "idle", "legacy"]


def test_nothing_to_drill_is_no_pass():
    with pytest.raises(InputError, match="no workload to drill"):
        Application([*app("a", image="redis"), *app("b", replicas=0)]).choose()


async def test_workloads_that_call_each_other_take_turns():
    settings = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "api-app"},
        "data": {"a": "to:\nstock"},
    }
    objects = [
        *app("web", env={"API": "http://api.shop:80"}),
        *app("api"),
        settings,
        *app("stock"),
        *app("blog"),
    ]
    order, together = await run(objects)
    assert sorted(order) == ["api", "blog", "stock", "web"]
    assert together == {("blog", "web")}


async def test_workloads_behind_one_service_take_turns():
    canary = app("web")[0] | {"metadata": {"name": "canary"}}
    assert await run([*app("web"), canary]) == (["web", "canary"], set())


@pytest.mark.parametrize(
    ("outcome", "at_once", "again"),
    [
        (result("fail", by_outcome={"status": 3}), 2, True),
        (result("inconclusive"), 2, True),
        (result("fail", by_outcome={"refused": 3}), 2, False),
        (result("fail", by_outcome={"status": 3}), 1, False),
    ],
)
async def test_a_drill_that_another_may_have_disturbed_runs_again_alone(outcome, at_once, again):
    order, _ = await run([*app("web"), *app("api")], {"web": outcome}, at_once)
    assert order == ["web", "api", *["web"] * again]
