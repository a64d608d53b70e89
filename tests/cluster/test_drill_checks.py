"""Verdicts that need each check to have evidence of its own, and what is stored of them."""

import asyncio
import json

import pytest

from lastcall.kube.resources import CONFIG_MAPS, DEPLOYMENTS, DRILL_RECORDS, PODS
from lastcall.model.lag import KUBE_PROXY_LAG
from tests.support.generated_servers import FIRST_SEED, RATE, SOURCES, Server, assert_verdicts, go_server
from tests.support.installation import kubectl
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    eventually,
    expose,
    reach_phase,
    result_of,
    server_command,
    start_cli,
    steady,
    workload,
)

soak = pytest.mark.soak
NODE = server_command("node")


@soak
@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"pre_stop": 1}, "closed-while-routed"), ({"pre_stop": 3, "probe": None}, "routed-before-ready")],
)
async def test_luck_is_no_pass(kube, namespace, here, servers_image, settings, cause):
    await deploy(kube, namespace, workload(servers_image, NODE, **settings))

    assert_outcome(await drill("deploy/web", "--rate", 2, *here), cause)


@pytest.mark.parametrize(
    ("crash_ms", "said"),
    [pytest.param(7000, "became ready, and then exited", marks=soak), (0, "never started")],
)
async def test_a_release_that_crashes_is_named(kube, namespace, servers_image, crash_ms, said):
    await deploy(kube, namespace, workload(servers_image, NODE, pre_stop=8 if crash_ms else 3))
    watch = await start_cli("watch", "deploy/web", "-n", namespace, "--rate", RATE, "-o", "json")
    await reach_phase(watch, "Waiting for a deploy")

    kubectl("-n", namespace, "set", "env", "deploy/web", f"CRASH_MS={crash_ms}")
    if not crash_ms:
        crashed = "--for=jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}=1"
        await reach_phase(watch, "Following")
        await asyncio.to_thread(kubectl, "-n", namespace, "wait", crashed, await newest_pod(kube, namespace))
        kubectl("-n", namespace, "rollout", "undo", "deploy/web")
    result = await result_of(watch)

    assert_outcome(result, "new-pod-crashed")
    assert said in result["causes"][0]["evidence"]
    # An old pod may close an idle connection meanwhile, which gets a remark of its own.
    blamed = [each for each in result["causes"] if each["fails"]]
    assert "preStop" not in json.dumps([blamed, result["reasons"]])


async def newest_pod(kube, namespace):
    async def look():
        pods = await kube.items(PODS, namespace, labelSelector="app=web")
        return [pod for pod in pods if "CRASH_MS" in str(pod["spec"])]

    return f"pod/{(await eventually(look))[0]['metadata']['name']}"


async def failures(kube, namespace):
    (record,) = await kube.items(DRILL_RECORDS, namespace)
    checks = record["status"]["checks"]
    return [(each["check"], each.get("route")) for each in checks if each["state"] == "violated"]


@soak
async def test_a_skipped_route_keeps_its_failure(lab, crds, kube, namespace, here, servers_image, lastcall):
    # Node 18 leaves idle connections open, so the drain must outlast a turn of the kept-alive clients.
    env = {"PROXIED_MS": 8000, "DRAIN_MS": 2500}
    await deploy(kube, namespace, workload(servers_image, NODE, env={"DRAIN_MS": 500}, pre_stop=4))
    await expose(kube, namespace)
    kubectl("-n", namespace, "set", "env", "deploy/web", *(f"{name}={value}" for name, value in env.items()))
    await steady(kube, namespace)
    options = ["deploy/web", "--rate", RATE, "--timeout", 10, *here]

    assert_outcome(await drill(*options), "cut-in-flight")
    assert_outcome(await drill(*options, "--skip-route", "ingress"), None)

    assert await failures(kube, namespace) == [("finishes-requests", "ingress/shop")]
    assert "drill-failed" in lastcall("audit", "--cluster", "-n", namespace).stdout


@soak
async def test_a_pass_leaves_a_failure_that_was_stored_while_it_ran(
    crds, kube, namespace, here, servers_image
):
    await deploy(kube, namespace, workload(servers_image, NODE, env={"ON_SIGTERM": "exit"}, pre_stop=3))
    assert_outcome(await drill("deploy/web", "--rate", RATE, *here), "cut-in-flight")
    (failed,) = await kube.items(DRILL_RECORDS, namespace)
    await kube.delete(DRILL_RECORDS, namespace, name := failed["metadata"]["name"])
    kubectl("-n", namespace, "set", "env", "deploy/web", "ON_SIGTERM=drain")
    await steady(kube, namespace)

    passing = await start_cli("drill", "deploy/web", "-o", "json", "--rate", RATE, *here)
    await reach_phase(passing, "Following")
    await kube.create(DRILL_RECORDS, namespace, {"metadata": {"name": name}})
    await kube.patch(DRILL_RECORDS, namespace, name, {"status": failed["status"]}, "status")

    assert_outcome(await result_of(passing), None)
    assert await failures(kube, namespace) == [("finishes-requests", None)]


def generated(server, name, image):
    commands = {
        "python": ["python3", "/code/server.py"],
        "node": ["node", "/code/server.js"],
        "go": ["/code"],
    }
    body = workload(
        image,
        commands[server.language],
        name=name,
        env=server.env,
        pre_stop=round(server.hook(KUBE_PROXY_LAG)),
        grace=server.grace(KUBE_PROXY_LAG),
        probe=None if server.warm_up == "unprobed" else "/readyz",
    )
    pod = body["spec"]["template"]["spec"]
    source = (
        {"hostPath": {"path": str(go_server())}}
        if server.language == "go"
        else {"configMap": {"name": "code"}}
    )
    pod["volumes"].append({"name": "code"} | source)
    pod["containers"][0]["volumeMounts"].append({"name": "code", "mountPath": "/code"})
    return body


@soak
@pytest.mark.timeout(1800)
async def test_generated_servers_get_their_true_verdicts(lab, kube, namespace, here, servers_image):
    files = {path.name: path.read_text() for path in SOURCES.glob("server.*")}
    await kube.create(CONFIG_MAPS, namespace, {"metadata": {"name": "code"}, "data": files})
    room = asyncio.Semaphore(2)

    async def drilled(seed):
        server, name = Server.of(seed), f"web-{seed}"
        async with room:
            await deploy(kube, namespace, generated(server, name, servers_image))
            await asyncio.sleep(float(server.env["FAIL_FOR"]))
            result = await drill(f"deploy/{name}", "--rate", RATE, *here)
            await kube.delete(DEPLOYMENTS, namespace, name)
        return server, result

    assert_verdicts(await asyncio.gather(*map(drilled, range(FIRST_SEED, FIRST_SEED + 24))))
