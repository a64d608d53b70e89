import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from lastcall.kube.client import ApiError
from lastcall.kube.resources import DEPLOYMENTS, DRILL_RECORDS, DRILLS, JOBS, PROFILES, SERVICES
from lastcall.model.drill_resource import ResilienceDrill
from tests.support.installation import (
    DEMO,
    QUOTAS,
    another_namespace,
    condition,
    demo_workload,
    drill_when,
    event_reasons,
    finished,
    frozen,
    kubeconfig_for,
    kubectl,
    make,
    nothing_left,
    profile_when,
    restarts,
    severities,
    turn_drills_on,
)
from tests.support.workloads import drill as drill_from_cli
from tests.support.workloads import eventually, service

pytestmark = pytest.mark.usefixtures("operator")

WEB = {"name": "web"}


async def verdict_of_profile(kube, namespace, after=None):
    def has_one(status):
        return status.get("lastDrill", {}).get("name") not in (None, after)

    return await profile_when(kube, namespace, has_one)


async def test_the_demo_fails_with_502s_when_it_exits_at_once_and_passes_when_graceful(
    kube, tenant, namespace
):
    await make(
        tenant,
        PROFILES,
        namespace,
        "web",
        drill={"target": "demo", "fault": "exit-at-once", "historyLimit": 1},
    )
    await eventually(lambda: kube.items(JOBS, DEMO))
    assert not await kube.items(DEPLOYMENTS, namespace)
    status = await verdict_of_profile(kube, namespace)
    broken = ResilienceDrill.model_validate(await kube.get(DRILLS, namespace, status["lastDrill"]["name"]))
    assert broken.status.verdict == "fail", broken.status.message
    assert broken.status.result.by_outcome["502"] == status["lastDrill"]["dropped"] > 0
    assert (condition(status, "DrillPassed")["status"], condition(status, "Ready")["status"]) == (
        "False",
        "True",
    )

    await kube.patch(PROFILES, namespace, "web", {"spec": {"drill": {"fault": "none"}}})
    status = await verdict_of_profile(kube, namespace, after=broken.metadata.name)
    assert condition(status, "DrillPassed")["status"] == "True", condition(status, "DrillPassed")
    assert status["lastDrill"]["dropped"] == 0 < status["lastDrill"]["requests"]
    assert [drill["metadata"]["name"] for drill in await kube.items(DRILLS, namespace)] == [
        status["lastDrill"]["name"]
    ]
    await nothing_left(kube, DEMO)


async def test_a_pass_clears_suspicion_until_the_workload_or_its_routes_change(
    kube, namespace, image, lastcall
):
    await turn_drills_on(kube, namespace)
    await make(kube, PROFILES, namespace, "web", drill={"target": "workloads"})
    await demo_workload(kube, namespace, image)
    status = await verdict_of_profile(kube, namespace)
    assert status["lastDrill"]["verdict"] == "pass", condition(status, "DrillPassed")

    async def suspected(expected):
        return await profile_when(
            kube, namespace, lambda now: ("prestop-missing" in severities(now)) == expected
        )

    await kube.delete(DRILLS, namespace, status["lastDrill"]["name"])
    await suspected(False)
    done = await asyncio.to_thread(lastcall, "audit", "--cluster", "-n", namespace, "-o", "json")
    audit = json.loads(done.stdout)
    assert audit["workloads"][0]["lastDrill"]["verdict"] == "pass"
    assert "prestop-missing" not in [finding["rule"] for finding in audit["findings"]]

    for required in (True, False):
        await kube.patch(PROFILES, namespace, "web", {"spec": {"shutdown": {"requirePreStop": required}}})
        await suspected(required)

    await kube.create(SERVICES, namespace, service("second"))
    await suspected(True)
    await kube.delete(SERVICES, namespace, "second")
    await suspected(False)

    (record,) = await kube.items(DRILL_RECORDS, namespace)
    for age, lapsed in ((timedelta(days=30, seconds=-3), True), (timedelta(days=29), False)):
        older = {"status": {"finishedAt": (datetime.now(UTC) - age).isoformat()}}
        await kube.patch(DRILL_RECORDS, namespace, record["metadata"]["name"], older, "status")
        await suspected(lapsed)

    assert await restarts(kube, namespace) == 1
    unread_by_any_rule = {"spec": {"template": {"spec": {"enableServiceLinks": False}}}}
    await kube.patch(DEPLOYMENTS, namespace, "web", unread_by_any_rule)
    assert condition(await suspected(True), "DrillPassed")["reason"] == "NotDrilled"
    assert not await kube.items(DRILLS, namespace)


async def test_a_verdict_whose_record_is_refused_is_stored_but_is_no_evidence(kube, namespace, image):
    async def records_are_refused():
        try:
            await kube.create(DRILL_RECORDS, namespace, {"metadata": {"name": "trial"}}, dryRun="All")
        except ApiError as error:
            return error.status == 403
        return False

    await make(kube, QUOTAS, namespace, "no-records", hard={"count/drillrecords.lastcall.dev": "0"})
    await turn_drills_on(kube, namespace)
    await demo_workload(kube, namespace, image)
    await eventually(records_are_refused)
    await make(kube, PROFILES, namespace, "web", drill={"target": "workloads"})
    profile = await verdict_of_profile(kube, namespace)
    drill = await finished(kube, namespace, profile["lastDrill"]["name"])
    assert drill["verdict"] == "pass", drill["message"]
    assert "could not be kept as evidence" in drill["message"]
    assert "no-records" in drill["message"]
    assert not await kube.items(DRILL_RECORDS, namespace)
    assert condition(profile, "DrillPassed")["status"] == "Unknown"
    assert "prestop-missing" in severities(profile)


async def test_drills_take_turns_and_stop_when_deleted_or_frozen(kube, namespace, image):
    await turn_drills_on(kube, namespace)
    # A drill tries its slow path before anything else, so these stay in their check until they are stopped.
    await demo_workload(kube, namespace, image, slow=55)
    await make(kube, DRILLS, namespace, "first", workload=WEB, slowPath="/slow")
    await eventually(lambda: kube.items(JOBS, namespace))
    await make(kube, DRILLS, namespace, "second", workload=WEB, slowPath="/slow")
    await drill_when(kube, namespace, "second", "Pending", reason="Queued")

    await kube.delete(DRILLS, namespace, "first")
    await drill_when(kube, namespace, "second", "Checking")
    async with frozen(kube):
        status = await finished(kube, namespace, "second")
        assert status["verdict"] == "inconclusive"
        assert "frozen (peak season)" in status["message"]
        await make(kube, DRILLS, namespace, "third", workload={"name": "absent"})
        await drill_when(kube, namespace, "third", "Pending", reason="Frozen")
        await make(kube, DRILLS, namespace, "late", workload=WEB, startBy=datetime.now(UTC).isoformat())
        await drill_when(kube, namespace, "late", "Finished", reason="Missed")
    await finished(kube, namespace, "third")
    await nothing_left(kube, namespace)
    assert await restarts(kube, namespace) == 0


@pytest.mark.soak
async def test_no_more_drills_run_than_the_cluster_allows(kube, namespace, image):
    async with another_namespace(kube, f"{namespace}-b"), another_namespace(kube, f"{namespace}-c"):
        places = [namespace, f"{namespace}-b", f"{namespace}-c"]
        for place in places:
            await turn_drills_on(kube, place)
            await demo_workload(kube, place, image)
        for place in places:
            await make(kube, DRILLS, place, "web", workload=WEB)
        await drill_when(kube, places[2], "web", "Pending", reason="Queued")
        first, second, third = [await finished(kube, place, "web") for place in places]
    assert second["startedAt"] < first["finishedAt"]
    assert third["startedAt"] >= min(first["finishedAt"], second["finishedAt"])


@pytest.mark.soak
@pytest.mark.timeout(900)
async def test_a_schedule_skips_what_is_suspended_missed_or_known_to_fail(kube, namespace, image):
    async def next_occasion():
        planned = (await profile_when(kube, namespace, lambda now: "nextScheduleTime" in now))[
            "nextScheduleTime"
        ]
        await profile_when(kube, namespace, lambda now: now["nextScheduleTime"] > planned)

    await turn_drills_on(kube, namespace)
    await demo_workload(kube, namespace, image, "exit-at-once")
    drill = {"target": "workloads", "schedule": "* * * * *", "suspend": True}
    await make(kube, PROFILES, namespace, "web", drill=drill)
    assert "nextScheduleTime" not in await profile_when(kube, namespace, lambda now: True)

    await kube.patch(
        PROFILES, namespace, "web", {"spec": {"drill": {"suspend": False, "schedule": "0 0 1 1 *"}}}
    )
    await profile_when(kube, namespace, lambda now: "nextScheduleTime" in now)
    await kube.patch(
        PROFILES, namespace, "web", {"status": {"nextScheduleTime": "2020-01-01T00:00:00Z"}}, "status"
    )
    await profile_when(kube, namespace, lambda now: now["nextScheduleTime"] > "2021")
    assert "ScheduleSkipped" in await event_reasons(kube, namespace, "web")
    assert not await kube.items(DRILLS, namespace)

    await kube.patch(PROFILES, namespace, "web", {"spec": {"drill": {"schedule": "* * * * *"}}})
    failed = await verdict_of_profile(kube, namespace)
    assert failed["lastDrill"]["verdict"] == "fail"
    await profile_when(kube, namespace, lambda now: severities(now).get("drill-failed") == "error")
    await next_occasion()
    assert len(await kube.items(DRILLS, namespace)) == 1

    await kube.call(
        "PATCH",
        DEPLOYMENTS.path(namespace, "web"),
        {
            "spec": {
                "template": {
                    "spec": {"containers": [{"name": "web", "env": [{"name": "FAULT", "value": "none"}]}]}
                }
            }
        },
        "application/strategic-merge-patch+json",
    )
    status = await verdict_of_profile(kube, namespace, after=failed["lastDrill"]["name"])
    assert status["lastDrill"]["verdict"] == "pass"
    assert "drill-failed" not in severities(status)


@pytest.mark.soak
async def test_a_cli_drill_is_recorded_only_where_its_user_has_the_right(kube, namespace, image, tmp_path):
    await make(kube, PROFILES, namespace, "web")
    await demo_workload(kube, namespace, image, "exit-at-once", annotations={})
    others = ["", "apps", "batch", "discovery.k8s.io", "networking.k8s.io"]
    rules = [{"apiGroups": others, "resources": ["*"], "verbs": ["*"]}]
    user = ("--kubeconfig", await kubeconfig_for(kube, namespace, rules, tmp_path), "--yes")
    assert (await drill_from_cli("deploy/web", *user))["verdict"] == "fail"
    assert not await kube.items(DRILL_RECORDS, namespace)

    role = "--clusterrole=lastcall-drill-recorder"
    kubectl(
        "-n", namespace, "create", "rolebinding", "recorder", role, f"--serviceaccount={namespace}:tenant"
    )
    result = await drill_from_cli("deploy/web", *user)
    status = await profile_when(kube, namespace, lambda now: "worstDrill" in now)
    assert (status["worstDrill"]["dropped"], severities(status)["drill-failed"]) == (
        result["dropped"],
        "error",
    )
