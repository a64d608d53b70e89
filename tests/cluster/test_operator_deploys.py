"""Deploys that the operator measures under load. Their pods are ready at once."""

import asyncio
import time
from asyncio.subprocess import PIPE

import pytest

from lastcall.kube.resources import DEPLOYMENTS, DRILL_RECORDS, EVENTS, JOBS, PODS, SERVICES
from tests.support.installation import (
    QUOTAS,
    event_reasons,
    frozen,
    leaders_metrics,
    nothing_left,
    operator_may,
    turn_drills_on,
)
from tests.support.job_workers import ANNOTATED, deploy_busy
from tests.support.measured_deploys import NODE, OPT_IN, measured, opt_in, rehearsed
from tests.support.workloads import (
    assert_outcome,
    deploy,
    eventually,
    server_command,
    set_env,
    steady,
    workload,
)

pytestmark = pytest.mark.usefixtures("operator")

SLEEP = 3
RECREATE = {"strategy": {"type": "Recreate"}}
NO_SURGE = {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}
# The options of each workload, and the cause that must be found.
CASES = {
    "clean": ({"pre_stop": SLEEP}, None),
    "no-surge": ({"pre_stop": SLEEP, **NO_SURGE}, None),
    "one-replica": ({"pre_stop": SLEEP, "replicas": 1}, None),
    "uvicorn": ({"pre_stop": SLEEP, "command": server_command("uvicorn")}, None),
    "stateful": ({"pre_stop": SLEEP, "kind": "StatefulSet"}, None),
    "recreate": (RECREATE, "no-endpoints"),
    "recreate-sleeps": ({"pre_stop": SLEEP, **RECREATE}, "no-endpoints"),
    "exits": ({"pre_stop": SLEEP, "env": {"ON_SIGTERM": "exit"}}, "cut-in-flight"),
    "no-hook": ({}, "closed-while-routed"),
    "broken-hook": ({"pre_stop": ["/bin/missing"]}, "hook-failed"),
    "killed": (
        {"pre_stop": SLEEP, "grace": 5, "command": ["sh", "-c", f"{' '.join(NODE)}; true"]},
        "killed-at-deadline",
    ),
}


async def test_one_waiting_runner_judges_a_namespaces_deploys_and_leaves_with_the_last_opt_in(
    kube, namespace, servers_image
):
    names = ["no-surge", "recreate", "exits"]
    await turn_drills_on(kube, namespace, "deploy-watcher")
    assert not await operator_may(kube, "patch", DEPLOYMENTS, namespace)
    assert not await operator_may(kube, "create", PODS, namespace, "eviction")
    await asyncio.gather(*(opt_in(kube, namespace, servers_image, name, **CASES[name][0]) for name in names))
    await asyncio.gather(*(rehearsed(kube, namespace, name) for name in names))
    before = await leaders_metrics(kube)

    results = await asyncio.gather(*(measured(kube, namespace, name) for name in names))
    for name, result in zip(names, results, strict=True):
        assert_outcome(result, CASES[name][1])
    records = [each["status"] for each in await kube.items(DRILL_RECORDS, namespace)]
    assert {each["workload"]["name"]: each.get("cause") for each in records} == {
        name: CASES[name][1] for name in names
    }
    added = {name: value - before.get(name, 0) for name, value in (await leaders_metrics(kube)).items()}
    assert [added[f'lastcall_deploys_total{{team="",verdict="{each}"}}'] for each in ("pass", "fail")] == [
        1,
        2,
    ]
    lost = [result["secondsLost"] for result in results]
    assert lost[0] == 0 < lost[1]
    assert added['lastcall_traffic_lost_seconds_total{team=""}'] == pytest.approx(sum(lost))

    (runner,) = await kube.items(JOBS, namespace)
    assert runner["spec"]["template"]["spec"]["priorityClassName"] == "lastcall-waiting"
    for name in names:
        await kube.patch(DEPLOYMENTS, namespace, name, {"metadata": {"annotations": {OPT_IN: None}}})
    await nothing_left(kube, namespace)


@pytest.mark.soak
@pytest.mark.parametrize("name", CASES)
async def test_two_deploys_in_a_row_get_the_right_verdict(kube, namespace, servers_image, name):
    options, cause = CASES[name]
    await turn_drills_on(kube, namespace, "deploy-watcher")
    await opt_in(kube, namespace, servers_image, name, **options)
    for release in "12":
        await rehearsed(kube, namespace, name, int(release))
        assert_outcome(
            await measured(kube, namespace, name, options.get("kind", "Deployment"), release), cause
        )


@pytest.mark.soak
@pytest.mark.parametrize(
    "options",
    [{"env": {"START_MS": 8000}, **RECREATE}, {"env": {"START_MS": 12000}, "probe": None, "pre_stop": SLEEP}],
    ids=["outage", "ready-early"],
)
async def test_seconds_lost_agree_with_another_client(kube, namespace, servers_image, options):
    await turn_drills_on(kube, namespace, "deploy-watcher")
    await opt_in(kube, namespace, servers_image, "web", **options)
    await deploy(kube, namespace, workload(servers_image, NODE, name="client", replicas=1))
    await rehearsed(kube, namespace)
    address = (await kube.get(SERVICES, namespace, "web"))["spec"]["clusterIP"]
    command = ("exec", "-i", "-n", namespace, "deploy/client", "--", "python3", "/app/client.py", address)
    client = await asyncio.create_subprocess_exec("kubectl", *command, stdin=PIPE, stdout=PIPE)
    await client.stdout.readline()
    result = await measured(kube, namespace, "web")
    theirs = float((await client.communicate(b"\n"))[0])
    print(f"lastcall: {result['secondsLost']} s; the other client: {theirs:.2f} s")
    assert theirs > 1
    assert result["secondsLost"] == pytest.approx(theirs, rel=0.2)


@pytest.mark.soak
async def test_a_deploy_that_finds_no_runner_waiting_cannot_pass(kube, namespace, servers_image):
    await opt_in(kube, namespace, servers_image, "web", pre_stop=8, **NO_SURGE)

    async def told():
        return "NotReadyToMeasure" in await event_reasons(kube, namespace, "web")

    await eventually(told)
    await turn_drills_on(kube, namespace, "deploy-watcher")
    result = await measured(kube, namespace, "web")
    assert result["verdict"] == "inconclusive"
    assert "before the load was up" in " ".join(result["reasons"])


@pytest.mark.soak
async def test_a_waiting_runner_gives_way_to_a_quota_and_to_the_freeze(kube, namespace, servers_image):
    await turn_drills_on(kube, namespace, "deploy-watcher")
    await opt_in(kube, namespace, servers_image, "web", replicas=1, pre_stop=SLEEP)
    await rehearsed(kube, namespace)
    async with frozen(kube):
        await nothing_left(kube, namespace)
    await rehearsed(kube, namespace, times=2)

    # There is room for the rollout's new pod or for the runner, but not for both.
    await kube.create(QUOTAS, namespace, {"metadata": {"name": "pods"}, "spec": {"hard": {"pods": "2"}}})

    async def counted():
        return (await kube.get(QUOTAS, namespace, "pods"))["status"].get("used") == {"pods": "2"}

    await eventually(counted)
    begun = time.monotonic()
    await set_env(kube, namespace, "web")
    await steady(kube, namespace)
    print(f"the rollout took {time.monotonic() - begun:.1f} s")
    assert await kube.items(EVENTS, namespace, fieldSelector="reason=FailedCreate")
    await nothing_left(kube, namespace)


@pytest.mark.soak
async def test_a_workers_deploy_takes_only_the_right_to_its_logs_and_no_id_is_stored(kube, namespace, image):
    annotations = ANNOTATED | {OPT_IN: "allowed", "lastcall.dev/drill-logs": "allowed"}
    await turn_drills_on(kube, namespace, "log-reader")
    assert not await operator_may(kube, "create", JOBS, namespace)
    for name, drops in {"sound": False, "dropper": True}.items():
        await deploy_busy(kube, namespace, image, name, annotations, drops=drops)
        await rehearsed(kube, namespace, name)

    sound, dropper = await asyncio.gather(*(measured(kube, namespace, name) for name in ("sound", "dropper")))

    assert_outcome(sound, None)
    assert_outcome(dropper, "job-lost")
    assert dropper["jobs"]["lost"] == 1
    assert not dropper["jobs"].get("faults")
    assert (await leaders_metrics(kube))['lastcall_jobs_lost_total{team=""}'] >= 1


@pytest.mark.soak
async def test_no_log_is_read_without_the_workloads_consent(kube, namespace, image):
    for role in ("deploy-watcher", "log-reader"):
        await turn_drills_on(kube, namespace, role)
    await deploy_busy(kube, namespace, image, "web", ANNOTATED | {OPT_IN: "allowed"}, drops=True)
    await rehearsed(kube, namespace)

    result = await measured(kube, namespace, "web")

    assert (result["verdict"], result.get("jobs")) == ("inconclusive", None)
    assert "logs-not-read" in [each["reason"] for each in result["checks"]]
