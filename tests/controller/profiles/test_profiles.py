"""A profile's conditions where the operator cannot read or write all that it should."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import generate_latest

from lastcall.controller.controller import Controller
from lastcall.controller.drills.run import DrillRun
from lastcall.controller.profiles.reconcile import SETTLE_SECONDS
from lastcall.kube.cache import AUDITED, ClusterCache, key_of
from lastcall.kube.resources import DEPLOYMENTS, DRILL_RECORDS, DRILLS, PROFILES, SERVICES
from lastcall.model.drill import DrillResult
from lastcall.model.installation import Installation
from tests.support.installation import OPT_IN, condition
from tests.support.workloads import eventually, service, workload

KINDS = {resource.kind: resource for resource in AUDITED}
UNSEEN = {"observedGeneration": -1}


@pytest.fixture(autouse=True)
def web(api, monkeypatch):
    monkeypatch.setattr("lastcall.kube.informer.FAILURES_TO_BELIEVE", 1)
    body = workload("shop/web", ["server"])
    body["metadata"]["annotations"] = OPT_IN
    steady = {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2}
    api.put(SERVICES, service())
    return api.put(DEPLOYMENTS, body | {"status": steady | {"availableReplicas": 2}})


@asynccontextmanager
async def operating(api, kube, **spec):
    api.put(PROFILES, {"metadata": {"name": "web"}, "spec": spec, "status": UNSEEN})
    controller = Controller(kube, Installation())
    await controller.await_crds()
    running = asyncio.create_task(controller.run())
    try:
        yield controller
    finally:
        running.cancel()
        await asyncio.wait([running])


async def condition_when(api, kind, reason):
    async def look():
        found = condition(api.objects[PROFILES]["web"]["status"], kind)
        return found.get("reason") == reason and found

    return await eventually(look, 20)


async def test_a_breaker_that_may_be_in_unread_mesh_objects_is_unknown_until_they_are_read(api, kube):
    api.refused = {("GET", KINDS[kind]) for kind in ("DestinationRule", "HTTPRoute")}
    async with operating(api, kube, breaker={"required": True}):
        compliant = await condition_when(api, "Compliant", "Incomplete")
        assert compliant["status"] == "Unknown"
        assert (
            "DestinationRule, HTTPRoute objects cannot be read: destinationrules is" in compliant["message"]
        )
        api.refused.clear()
        assert (await condition_when(api, "Compliant", "ErrorsFound"))["status"] == "False"


async def test_errors_come_with_every_kind_that_could_not_be_read(api, kube):
    unread = [kind for kind, resource in KINDS.items() if "." in resource.group]
    api.refused = {("GET", KINDS[kind]) for kind in unread}
    async with operating(api, kube, shutdown={"requirePreStop": True}):
        compliant = await condition_when(api, "Compliant", "ErrorsFound")
    assert f"missing or mistaken, as {', '.join(sorted(unread))} objects" in compliant["message"]


async def test_a_malformed_neighbour_leaves_compliance_unknown_while_it_is_there(api, kube):
    rules = KINDS["DestinationRule"]
    async with operating(api, kube):
        await condition_when(api, "Compliant", "NoErrors")
        garbled = api.put(rules, {"metadata": {"name": "garbled"}, "spec": {"host": ["web"]}})
        api.announce(rules, "ADDED", garbled)
        compliant = await condition_when(api, "Compliant", "Incomplete")
        assert "DestinationRule shop/garbled is malformed" in compliant["message"]
        api.announce(rules, "DELETED", garbled)
        assert (await condition_when(api, "Compliant", "NoErrors"))["status"] == "True"


def record_a_pass(api, web, days_ago):
    cache = ClusterCache()
    cache.put(web)
    cache.put(api.objects[SERVICES]["web"])
    status = {
        "workload": {"name": "web"},
        **cache.subject(key_of(web))._asdict(),
        "drill": "earlier",
        "verdict": "pass",
        "finishedAt": (datetime.now(UTC) - timedelta(days=days_ago)).isoformat(),
        "requests": 900,
        "dropped": 0,
        "coveredEveryRoute": True,
    }
    api.put(DRILL_RECORDS, {"metadata": {"name": "earlier"}, "status": status})


@pytest.fixture
def drill(api, monkeypatch):
    """Run a drill that measures nothing, and ends with the given result."""

    async def allowed(*_):
        return None

    async def run(controller, **outcome):
        async def measure(*_, **__):
            target = {"kind": "Deployment", "namespace": "shop", "name": "web"}
            fields = {"reasons": [], "rate": 100, "target": target, "stage": "cluster", "requests": 900}
            return DrillResult(started_at=datetime.now(UTC), **fields | outcome)

        async def finished():
            return api.objects[DRILLS]["now"]["status"].get("verdict") and api.objects[DRILLS]["now"]

        monkeypatch.setattr("lastcall.controller.drills.run.require_role", allowed)
        monkeypatch.setattr(DrillRun, "_workload_stage", lambda *_: None)
        monkeypatch.setattr("lastcall.controller.drills.run.run_drill", measure)
        metadata = {"name": "now", "creationTimestamp": "2020-01-01T00:00:00Z"}
        spec = {"workload": {"kind": "Deployment", "name": "web"}}
        made = api.put(DRILLS, {"metadata": metadata, "spec": spec, "status": UNSEEN})
        await next(own for own in controller.own if own.resource == DRILLS).deliver("ADDED", made)
        return (await eventually(finished, 20))["status"]

    return run


async def test_a_failure_that_could_not_be_recorded_ends_an_earlier_pass(api, kube, web, drill):
    record_a_pass(api, web, days_ago=1)
    api.refused = {("PATCH", DRILL_RECORDS)}
    async with operating(api, kube, drill={"target": "workloads", "suspend": True}) as controller:
        await condition_when(api, "DrillPassed", "Passed")
        status = await drill(controller, verdict="fail", dropped=9)
        assert status["verdict"] == "fail"
        assert status["message"] == "The verdict could not be kept as evidence: drillrecords is forbidden."
        assert (await condition_when(api, "DrillPassed", "NotRecorded"))["status"] == "Unknown"


@pytest.mark.parametrize(("days_ago", "recorded"), [(29, ["earlier"]), (31, ["earlier", "now"])])
async def test_a_lenient_pass_replaces_only_a_pass_that_has_lapsed(api, kube, web, drill, days_ago, recorded):
    record_a_pass(api, web, days_ago)
    async with operating(api, kube) as controller:
        await condition_when(api, "Ready", "Audited")
        await drill(controller, verdict="pass", dropped=1, max_dropped=5)
    assert [record["status"]["drill"] for record in api.objects[DRILL_RECORDS].values()] == recorded


async def test_a_profile_without_a_target_drills_nothing_and_says_so(api, kube):
    async with operating(api, kube, drill={"rate": 50}):
        stalled = await condition_when(api, "Stalled", "InvalidSpec")
    assert "spec.drill.target is not set" in stalled["message"]
    assert api.objects[PROFILES]["web"]["status"]["summary"]["workloads"] == 1
    assert not api.objects[DRILLS]


async def test_a_schedule_that_was_given_the_demo_by_default_says_so(api, kube):
    async with operating(api, kube, selector={}, drill={"target": "demo", "schedule": "0 10 * * 2"}):
        passed = await condition_when(api, "DrillPassed", "DemoOnly")
    assert passed["status"] == "Unknown"
    assert "set spec.drill.target to workloads" in passed["message"]


async def test_the_worst_drill_is_shown_whoever_ran_it_and_whatever_changed_since(api, kube, web):
    record_a_pass(api, web, days_ago=0)
    api.put(DEPLOYMENTS, workload("shop/api", ["server"], name="api"))
    earlier = api.objects[DRILL_RECORDS]["earlier"]["status"]
    failure = {
        "workload": {"name": "api"},
        "verdict": "fail",
        "dropped": 62,
        "finishedAt": "2020-01-01T00:00:00Z",
    }
    api.put(DRILL_RECORDS, {"metadata": {"name": "api"}, "status": earlier | failure})
    async with operating(api, kube):
        await condition_when(api, "Ready", "Audited")
    worst = api.objects[PROFILES]["web"]["status"]["worstDrill"]
    assert (worst["target"], worst["verdict"], worst["dropped"], worst["earlierRelease"]) == (
        "api",
        "fail",
        62,
        True,
    )


async def test_metrics_by_workload_name_findings_and_drills_while_they_last(api, kube, web):
    record_a_pass(api, web, days_ago=0)
    async with operating(api, kube, shutdown={"requirePreStop": True}) as controller:
        await condition_when(api, "Compliant", "ErrorsFound")
        text = generate_latest(controller.workload_metrics).decode()
        labels = 'kind="Deployment",namespace="shop"'
        assert f'findings{{{labels},rule="prestop-missing",severity="error",workload="web"}} 1.0' in text
        assert f'drill_failed{{{labels},workload="web"}} 0.0' in text
        api.announce(DEPLOYMENTS, "DELETED", web)
        await condition_when(api, "Compliant", "NoWorkloads")
        assert b'workload="web"' not in generate_latest(controller.workload_metrics)
    assert b"namespace=" not in generate_latest()


async def test_a_replica_writes_nothing_until_it_is_elected(api, kube):
    api.put(PROFILES, {"metadata": {"name": "web"}, "spec": {}, "status": UNSEEN})
    controller, elected = Controller(kube, Installation()), asyncio.Event()
    await controller.await_crds()
    running = asyncio.create_task(controller.run(elected))
    await controller.synced.wait()
    await asyncio.sleep(3 * SETTLE_SECONDS)
    assert api.objects[PROFILES]["web"]["status"] == UNSEEN
    elected.set()
    await condition_when(api, "Compliant", "NoErrors")
    running.cancel()
