"""Drills, calibration and a drain where the load and the pods are on different nodes."""

import asyncio
import os
import shlex
import subprocess

import pytest

from lastcall.kube.resources import HISTORIES, PODS, PROFILES
from tests.support.cases import CASES
from tests.support.installation import kubectl, make
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    eventually,
    result_of,
    server_command,
    service,
    start_cli,
    story,
    workload,
)

pytestmark = [pytest.mark.soak, pytest.mark.usefixtures("two_nodes")]
FIRST, SECOND = "lab", "lab-2"
NODE = server_command("node")
LAG = 4
ONE_OF_EACH_CAUSE = [
    *("graceful", "uvicorn-hook", "exit-at-once", "node-quick-exit", "close-database", "ready-early"),
    *("shell-as-pid-1", "hook-binary-missing", "recreate"),
]


@pytest.fixture
async def two_nodes(kube):
    if [node["metadata"]["name"] for node in (await kube.call("GET", "/api/v1/nodes"))["items"]] != [
        FIRST,
        SECOND,
    ]:
        pytest.skip("needs scripts/lab with LAB_NODES=2")
    yield
    for node in (FIRST, SECOND):
        await cordon(kube, node, False)


async def cordon(kube, node, closed=True):
    patch = {"spec": {"unschedulable": closed}}
    await kube.call("PATCH", f"/api/v1/nodes/{node}", patch, "application/merge-patch+json")


@pytest.fixture
def slow_second_node():
    """Its kube-proxy hears of every change LAG seconds late."""
    command = shlex.split(os.environ["LASTCALL_TEST_LAG"])
    subprocess.run([*command, str(LAG)], check=True)
    yield
    subprocess.run([*command, "0"], check=True)


def on(node, body):
    """Pods that name their node run there even if it is cordoned."""
    body["spec"]["template"]["spec"]["nodeName"] = node
    return body


@pytest.mark.parametrize("name", ONE_OF_EACH_CAUSE)
async def test_the_verdict_is_the_same_from_another_node(kube, namespace, here, image, servers_image, name):
    await cordon(kube, FIRST)
    await deploy(kube, namespace, on(FIRST, CASES[name].workload(image, servers_image)))

    result = await drill("deploy/web", *here)

    assert_outcome(result, CASES[name].cause)
    assert any(note.startswith("The load came from only 1 node") for note in result["notes"])


@pytest.mark.usefixtures("slow_second_node")
@pytest.mark.parametrize("sleep", [0, LAG - 2])
async def test_the_advised_sleep_outlasts_the_slowest_node(kube, namespace, here, servers_image, sleep):
    await deploy(kube, namespace, on(FIRST, workload(servers_image, NODE, pre_stop=sleep)))

    result = await drill("deploy/web", "--runners", 2, *here)

    assert_outcome(result, "closed-while-routed")
    advised = result["causes"][0]["advice"]["sleepSeconds"]
    assert LAG < advised <= 2 * LAG + 1, story(result)


@pytest.mark.usefixtures("slow_second_node")
async def test_a_sleep_that_outlasts_the_slowest_node_passes(kube, namespace, here, servers_image):
    await deploy(kube, namespace, on(FIRST, workload(servers_image, NODE, pre_stop=LAG + 3)))

    result = await drill("deploy/web", "--runners", 2, *here)

    assert_outcome(result, None)
    assert not any(note.startswith("The load came from only") for note in result["notes"])


@pytest.mark.usefixtures("slow_second_node")
async def test_calibrate_finds_the_lag_of_the_slowest_node(here, record_property):
    result = await result_of(await start_cli("calibrate", "--longest-lag", 9, "-o", "json", *here))

    record_property("reasons", result["reasons"])
    assert result["verdict"] == "pass", story(result)
    assert f"The load came from 2 nodes: {FIRST}, {SECOND}." in result["notes"]
    # The advice adds 2 s or half to a lag that kube-proxy can lengthen by a second.
    assert LAG + 2 <= result["routingLagSeconds"] <= 1.5 * (LAG + 2), result["reasons"]


@pytest.mark.parametrize(
    ("pace", "cause"),
    [({"maxUnavailable": 1}, "no-endpoints"), ({"maxUnavailable": 0, "maxSurge": 1}, None)],
    ids=["default", "surge"],
)
async def test_a_daemon_set_that_serves_its_own_node(kube, namespace, here, servers_image, pace, cause):
    body = workload(servers_image, NODE, kind="DaemonSet", pre_stop=4, updateStrategy={"rollingUpdate": pace})
    await deploy(kube, namespace, body, service(internalTrafficPolicy="Local"))

    result = await drill("ds/web", *here)

    assert_outcome(result, cause)
    assert not cause or "run a DaemonSet with maxUnavailable 0" in result["causes"][0]["fix"]


@pytest.mark.parametrize("node", [FIRST, SECOND])
async def test_the_runner_goes_where_a_local_service_has_pods(kube, namespace, here, servers_image, node):
    body = on(node, workload(servers_image, NODE, replicas=1, pre_stop=4))
    await deploy(kube, namespace, body, service(internalTrafficPolicy="Local"))

    assert_outcome(await drill("deploy/web", *here), None)


async def test_a_node_that_loses_its_only_local_pod_prevents_a_pass(kube, namespace, here, servers_image):
    body = workload(servers_image, NODE, pre_stop=4)
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": body["spec"]["selector"]}
    body["spec"]["template"]["spec"]["topologySpreadConstraints"] = [
        apart | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
    ]
    await deploy(kube, namespace, body, service(internalTrafficPolicy="Local"))
    await cordon(kube, SECOND)

    result = await drill("deploy/web", *here)

    assert (result["verdict"], result["dropped"]) == ("inconclusive", 0), story(result)
    assert result["reasons"][0].startswith(f"Node {SECOND} was left with no ready endpoint")


def drain(namespace):
    options = ["--ignore-daemonsets", "--pod-selector", f"drained={namespace}"]
    return ["drain", SECOND, *options]


async def deploy_on_second(kube, namespace, *bodies):
    """The pods may move to the first node, and all else starts there."""
    await cordon(kube, FIRST)
    for body in bodies:
        body["spec"]["template"]["metadata"]["labels"]["drained"] = namespace
        await deploy(kube, namespace, body)
    await cordon(kube, FIRST, False)
    await cordon(kube, SECOND)


async def test_a_drain_that_takes_every_replica_is_an_outage(kube, namespace, here, servers_image):
    slow_start = workload(servers_image, NODE, pre_stop=2, env={"START_MS": 4000})
    await deploy_on_second(kube, namespace, slow_start)

    result = await drill("deploy/web", "--trigger", shlex.join(["kubectl", *drain(namespace)]), *here)

    assert_outcome(result, "no-endpoints")
    assert "PodDisruptionBudget" in result["causes"][0]["fix"]


async def test_the_operator_judges_the_pods_of_a_drain(operator, kube, namespace, servers_image):
    await make(kube, PROFILES, namespace, "web")
    await deploy_on_second(
        kube,
        namespace,
        workload(servers_image, NODE, name="broken", replicas=1, pre_stop=["/bin/missing"]),
        workload(servers_image, NODE, name="sleeps", replicas=1, pre_stop=15),
    )

    await asyncio.to_thread(kubectl, *drain(namespace))

    async def both():
        found = [each["status"] for each in await kube.items(HISTORIES, namespace) if each.get("status")]
        return len(found) == 2 and {each["workload"]["name"]: each for each in found}

    histories = await eventually(both)
    assert "hook-failed" in [each["cause"] for each in histories["broken"]["faults"]]
    assert histories["sleeps"]["faults"] == []
    assert {each["trigger"] for history in histories.values() for each in history["rollouts"]} == {"eviction"}
    assert {pod["spec"]["nodeName"] for pod in await kube.items(PODS, namespace)} == {FIRST}
