"""A copy harms nothing: it reaches no live data, displaces no pod, and leaves nothing behind."""

import asyncio
import os
import signal
import sys

import pytest

from lastcall.kube.resources import DEPLOYMENTS, JOBS, PODS, REPLICA_SETS, SERVICES, Resource
from lastcall.kube.waiting import follow
from lastcall.model.options import COPY_LABEL, RUN_LABEL
from lastcall.stages.cluster.copy.policies import NETWORK_POLICIES
from lastcall.stages.cluster.copy.priority import PRIORITY_CLASSES
from tests.support.installation import existing, kubectl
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

soak = pytest.mark.soak
pytestmark = pytest.mark.timeout(600)
NODE = server_command("node")
COPY = ("deploy/web", "--copy", "--rate", "40")
MADE = (JOBS, DEPLOYMENTS, REPLICA_SETS, SERVICES, PODS, NETWORK_POLICIES)
SECRETS = Resource("v1", "Secret", "secrets")
# It stands for a queue, a lock and a database, and logs who connects.
STORE = """
require("http").createServer((request, response) => {
  response.statusCode = request.url === "/leave/web" || request.url === "/" ? 200 : 404;
  response.end();
}).on("connection", (socket) => console.log(socket.remoteAddress)).listen(8080, "0.0.0.0");
process.on("SIGTERM", () => process.exit());
"""
USES_STORE = """
for (const host of process.env.HOSTS.split(" "))
  setInterval(() => require("http").get({ host, agent: false }).on("error", () => {}), 500).unref();
require("/app/server.js");
"""
NEEDS_STORE = """
const start = () => require("http").get("http://queue", { agent: false }, (reply) => {
  reply.resume();
  require("/app/server.js");
}).on("error", () => setTimeout(start, 300));
start();
"""


@pytest.fixture
async def clients(kube, namespace, servers_image):
    """Starts the store. Gives the addresses that have connected to it, but for those of the live pods."""
    for name in ("queue", "lock"):
        await kube.create(SERVICES, namespace, service(name, "database"))
    await deploy(
        kube,
        namespace,
        workload(servers_image, ["node", "-e", STORE], name="database", replicas=1, probe=None),
    )

    async def others():
        live = {pod["status"]["podIP"] for pod in await kube.items(PODS, namespace, labelSelector="app=web")}
        seen = set((await asyncio.to_thread(kubectl, "-n", namespace, "logs", "deploy/database")).split())
        return seen - live

    return others


def web(image, script=None, *, init=None, pre_stop=4, **options):
    body = workload(
        image, ["node", "-e", script] if script else NODE, replicas=1, pre_stop=pre_stop, **options
    )
    if init:
        migrate = {"name": "migrate", "image": image, "command": ["sh", "-c", init]}
        body["spec"]["template"]["spec"]["initContainers"] = [migrate]
    return body


async def made(kube, namespace):
    return [each for kind in MADE for each in await kube.items(kind, namespace, labelSelector=RUN_LABEL)]


async def test_a_live_queue_lock_and_database_see_no_connection(
    kube, namespace, here, servers_image, clients
):
    hosts = f"queue lock.{namespace}.svc.cluster.local $(DATABASE_SERVICE_HOST)"
    migrate = "curl --silent --fail http://database || { sleep 1; exit 1; }"
    await deploy(kube, namespace, web(servers_image, USES_STORE, init=migrate, env={"HOSTS": hosts}))

    stopped = await drill(*COPY, *here)
    result = await drill(*COPY, *here, "--skip-init")

    assert (stopped["verdict"], stopped["seal"]["needs"]) == ("inconclusive", ["database"]), story(stopped)
    assert "add --skip-init" in stopped["reasons"][0]
    assert stopped["reasons"][0].endswith("add --connect database")
    assert_outcome(result, None)
    assert sorted(result["seal"]["refused"]) == ["database", "lock", "queue"]
    assert await clients() == set()
    assert await made(kube, namespace) == []


@soak
async def test_on_a_terminal_a_name_is_offered_and_only_that_is_connected(
    kube, namespace, servers_image, clients
):
    await deploy(
        kube,
        namespace,
        web(
            servers_image,
            NEEDS_STORE + USES_STORE.replace('require("/app/server.js");', ""),
            env={"HOSTS": "lock"},
        ),
    )
    keyboard, terminal = os.openpty()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "lastcall", "drill", *COPY, "-n", namespace, "-o", "json"),
        stdin=terminal,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    for _ in ("go ahead", "queue", "lock"):
        question = (await process.stderr.readuntil(b"[y/N] ")).splitlines()[-1]
        os.write(keyboard, b"n\n" if b"lock" in question else b"y\n")
    assert await process.stderr.readline() == b"Next time, pass --connect queue\n"

    result = await result_of(process)

    for end in (keyboard, terminal):
        os.close(end)
    assert_outcome(result, None)
    assert (result["seal"]["connected"], result["seal"]["refused"]) == (["queue"], ["lock"])
    assert len(await clients()) >= 4


@soak
async def test_a_singleton_is_not_offered_a_connection(kube, namespace, here, servers_image, clients):
    await deploy(kube, namespace, web(servers_image, NEEDS_STORE, strategy={"type": "Recreate"}))

    result = await drill(*COPY, *here)

    assert result["verdict"] == "inconclusive"
    assert "may be a singleton" in result["reasons"][0]
    assert "--connect" not in result["reasons"][0]
    assert await clients() == set()


@soak
async def test_a_hook_that_fails_only_in_a_copy_is_not_blamed(kube, namespace, here, servers_image, clients):
    body = web(servers_image, pre_stop=["sh", "-c", "curl --fail http://lock/leave/$APP && sleep 4"])
    label = {"name": "APP", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['app']"}}}
    body["spec"]["template"]["spec"]["containers"][0]["env"].append(label)
    await deploy(kube, namespace, body)

    sealed = await drill(*COPY, *here)
    connected = await drill(*COPY, *here, "--connect", "lock")

    for result, option in ((sealed, "--connect lock --env APP=web"), (connected, "--env APP=web")):
        assert (result["verdict"], result["seal"]["suspected"]) == ("inconclusive", ["hook-failed"]), story(
            result
        )
        assert not any(cause["fails"] or cause.get("advice") for cause in result["causes"])
        assert "violated" not in {check["state"] for check in result["checks"]}
        assert result["reasons"][0].endswith(f"dd {option}")
    assert_outcome(await drill(*COPY, *here, "--connect", "lock", "--env", "APP=web"), None)


@soak
async def test_an_address_in_a_secret_is_refused_or_fenced(kube, namespace, here, servers_image, clients):
    address = (await kube.get(SERVICES, namespace, "database"))["spec"]["clusterIP"]
    await kube.create(SECRETS, namespace, {"metadata": {"name": "db"}, "stringData": {"HOSTS": address}})
    body = web(servers_image, USES_STORE)
    body["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "db"}}]
    await deploy(kube, namespace, body)

    process = await start_cli("drill", *COPY, *here)
    stdout, stderr = await process.communicate()

    if process.returncode:
        assert b"HOSTS in the Secret db holds an address, and this cluster does not enforce" in stderr, stdout
    else:
        assert b"held when it was tested" in b" ".join(stdout.split())
    assert address.encode() not in stdout + stderr
    assert await clients() == set()
    assert await made(kube, namespace) == []


@soak
async def test_a_worker_is_copied_with_the_users_labels_and_preempts_nothing(
    kube, namespace, here, servers_image
):
    body = web(servers_image, pre_stop=0)
    body["metadata"]["labels"] = {"team": "shop"}
    await deploy(kube, namespace, body, service("other", "other"))
    polite = {"metadata": {"name": namespace}, "value": -1, "preemptionPolicy": "Never"}
    async with existing(kube, PRIORITY_CLASSES, None, polite):
        process = await start_cli("drill", *COPY, *here, "--runner-label", "cost=42", "-o", "json")
        await eventually(lambda: kube.items(PODS, namespace, labelSelector=COPY_LABEL))
        objects = await made(kube, namespace)
        result = await result_of(process)

    assert sum("deleted" in pod and pod["deleted"] is not None for pod in result["pods"]) == 2, story(result)
    assert {each["kind"] for each in objects} == {kind.kind for kind in MADE} - {"Service"}
    for each in objects:
        assert each["metadata"]["labels"]["cost"] == "42"
        if each["kind"] == "Pod":
            assert each["spec"]["preemptionPolicy"] == "Never"
        elif each["kind"] != "ReplicaSet":
            assert each["metadata"]["labels"]["team"] == "shop"


@soak
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("step", ["Job", "Service", "NetworkPolicy", "Deployment", "restart", "removal"])
async def test_nothing_is_left_and_the_fence_outlasts_the_pods(
    kube, namespace, here, servers_image, step, stop
):
    await deploy(kube, namespace, web(servers_image))
    kind = next((each for each in MADE if each.kind == step), DEPLOYMENTS)
    mark = {
        "restart": lambda meta: meta["generation"] > 1,
        "removal": lambda meta: "deletionTimestamp" in meta,
    }.get(step, bool)
    async with follow(kube, kind, namespace, labelSelector=RUN_LABEL) as own:
        process = await start_cli("drill", *COPY, *here)
        assert await own.until(lambda found: found and mark(found[0]["metadata"]), 120)
    process.send_signal(stop)

    async def all_gone():
        fence = await kube.items(NETWORK_POLICIES, namespace)
        # Read in this order, a pod that is found with no fence has outlasted it.
        pods = await kube.items(PODS, namespace, labelSelector=COPY_LABEL)
        assert fence or not pods
        return process.returncode is not None and not await made(kube, namespace)

    if stop == signal.SIGINT:
        await process.communicate()
        assert await made(kube, namespace) == []
    await eventually(all_gone, 180)
