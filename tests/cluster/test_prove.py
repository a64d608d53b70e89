"""`lastcall prove` and `drill --copy` on real servers."""

import asyncio
import json
import signal
from collections import Counter
from contextlib import asynccontextmanager, suppress
from random import Random

import aiohttp
import pytest
import yaml

from lastcall.audit.patches import edited, edits_in
from lastcall.kube.client import RightsRemembered, connect
from lastcall.kube.resources import DEPLOYMENTS, JOBS, PODS, QUOTAS, REPLICA_SETS, SERVICES
from lastcall.model.options import RUN_LABEL
from lastcall.objects.fields.paths import dig
from tests.support.installation import kubeconfig_for, kubectl
from tests.support.job_workers import CELERY, Setup, Worker, start_broker
from tests.support.workloads import (
    EXIT_CODES,
    assert_outcome,
    deploy,
    drill,
    eventually,
    reach_phase,
    server_command,
    service,
    start_cli,
    steady,
    story,
    workload,
)

soak = pytest.mark.soak
pytestmark = pytest.mark.timeout(900)
# Several copies are under load at once.
RATE = 30
NODE, UVICORN = server_command("node"), server_command("uvicorn")
SAYS_ITS_NAME = """
const server = require("http").createServer((_, response) => setTimeout(() => {
  if (!server.listening) response.setHeader("Connection", "close");
  response.end(require("os").hostname());
}, 50)).listen(8080);
process.on("SIGTERM", () => server.close());
"""


async def proof_of(process):
    stdout, stderr = await process.communicate()
    assert stdout, stderr.decode()
    assert b"Traceback" not in stderr, stderr.decode()
    result = json.loads(stdout)
    assert process.returncode == EXIT_CODES[result["verdict"]]
    return result


async def prove(*args):
    return await proof_of(await start_cli("prove", "deploy/web", "-o", "json", "--rate", RATE, *args))


def rounds(result):
    return "\n".join(
        f"{title}: {story(each)}" for title, each in zip(result["roundTitles"], result["rounds"], strict=True)
    )


async def leftovers(kube, namespace):
    kinds = (JOBS, DEPLOYMENTS, REPLICA_SETS, SERVICES, PODS)
    return [
        each["metadata"]["name"]
        for kind in kinds
        for each in await kube.items(kind, namespace, labelSelector=RUN_LABEL)
    ]


@asynccontextmanager
async def live_client(kube, namespace):
    """Counts the answers of the live Service by the pod that gave them."""
    address, answers = (await kube.get(SERVICES, namespace, "web"))["spec"]["clusterIP"], Counter()

    async def ask():
        async with aiohttp.request("GET", f"http://{address}/") as reply:
            answers[await reply.text()] += 1
        return True

    async def is_routed():
        with suppress(aiohttp.ClientConnectorError):
            return await ask()

    async def keep_asking():
        while True:
            await ask()

    # kube-proxy routes to a pod some time after it is ready.
    await eventually(is_routed)
    asking = asyncio.create_task(keep_asking())
    yield answers
    assert asking.cancel(), asking.exception()


async def test_a_missing_sleep_is_proven_and_written_while_the_live_pod_is_left_alone(
    lab, kube, namespace, here, servers_image, tmp_path
):
    body, file = workload(servers_image, ["node", "-e", SAYS_ITS_NAME], replicas=1), tmp_path / "web.yaml"
    file.write_text("# the shop's front\n" + yaml.safe_dump_all([body, service()]))
    await deploy(kube, namespace, body)
    (before,) = await kube.items(PODS, namespace)

    async with live_client(kube, namespace) as answers:
        result = await prove(*here, "--write", tmp_path)

    assert result["verdict"] == "pass", rounds(result)
    assert_outcome(result["rounds"][result["before"]], "closed-while-routed")
    assert [each["verdict"] for each in result["rounds"]] == ["fail", "fail", "pass", "pass"]
    assert [each["cause"] for each in result["changes"]] == ["closed-while-routed"]
    written = next(yaml.safe_load_all(file.read_text()))
    assert written == edited(body, edits_in(result["patch"]))
    # More where this cluster's routing was slower than that.
    assert (
        written["spec"]["template"]["spec"]["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"] >= 5
    )
    assert answers.keys() == {before["metadata"]["name"]}
    assert await kube.items(PODS, namespace) == [before]
    assert await leftovers(kube, namespace) == []


@soak
@pytest.mark.parametrize(
    ("command", "options", "causes"),
    [
        (UVICORN, {}, ["closed-while-routed"]),
        (
            ["sh", "-c", " ".join(UVICORN) + "; echo done"],
            {"pre_stop": 5, "grace": 12},
            ["killed-at-deadline"],
        ),
        (["sh", "-c", " ".join(NODE)], {"grace": 8}, ["killed-at-deadline", "closed-while-routed"]),
        (NODE, {"pre_stop": ["/bin/absent", "5"]}, ["hook-failed"]),
        (NODE, {"pre_stop": 5, "probe": None, "env": {"START_MS": 4000}}, ["routed-before-ready"]),
        (NODE, {"pre_stop": 5, "strategy": {"type": "Recreate"}}, ["no-endpoints"]),
        (server_command("gunicorn"), {"pre_stop": 5}, ["cut-in-flight"]),
        (server_command("nginx"), {"pre_stop": 5, "env": {"BYTES_PER_SECOND": 3000}}, ["cut-in-flight"]),
        (NODE, {"pre_stop": 1}, ["closed-while-routed"]),
        (NODE, {"pre_stop": ["sleep", "8"], "grace": 4}, ["killed-at-deadline"]),
        (NODE, {"pre_stop": ["sleep 5"]}, ["hook-failed"]),
        (NODE, {"pre_stop": ["touch", "/tmp/draining"]}, ["closed-while-routed"]),
        (NODE, {"pre_stop": 5, "probe": None, "env": {"WARM_MS": 5000}}, ["routed-before-ready"]),
        (
            NODE,
            {"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}},
            ["no-endpoints", "closed-while-routed"],
        ),
        (UVICORN, {"probe": None}, ["routed-before-ready", "closed-while-routed"]),
    ],
    ids=[
        "no-hook",
        "shell",
        "shell-no-hook",
        "no-hook-binary",
        "no-probe",
        "recreate",
        "flag",
        "stop-signal",
        "short-sleep",
        "hook-overruns",
        "hook-in-one-word",
        "hook-does-not-wait",
        "warms-up",
        "all-at-once-no-hook",
        "no-probe-no-hook",
    ],
)
async def test_the_patch_mends_the_original(kube, namespace, here, servers_image, command, options, causes):
    await deploy(kube, namespace, workload(servers_image, command, **options))

    result = await prove(*here)

    assert (result["verdict"], [each["cause"] for each in result["changes"]]) == ("pass", causes), rounds(
        result
    )
    await asyncio.to_thread(
        kubectl, "-n", namespace, "patch", "deploy/web", "-p", json.dumps(result["patch"])
    )
    await steady(kube, namespace)
    assert_outcome(await drill("deploy/web", "--rate", RATE, *here), None)


@soak
@pytest.mark.parametrize("queue", ["q-{copy}", "q"])
async def test_a_celery_worker_under_a_shell_with_too_little_time_is_mended(
    kube, namespace, here, servers_image, queue
):
    await start_broker(kube, namespace, servers_image, "redis")
    setup = Setup(f"{CELERY}; true", grace=3)
    worker = await Worker(namespace, servers_image, "celery-redis", setup, replicas=1).start(kube)
    own_queue = ["--connect", "broker", "--env", f"QUEUE={queue}"]
    enqueue = worker.enqueue.replace(worker.name, queue)

    result = await proof_of(
        await start_cli("prove", *worker.target, "--yes", "-o", "json", *own_queue, "--enqueue", enqueue)
    )

    assert (result["verdict"], len(result["changes"])) == ("pass", 2), rounds(result)
    assert (
        dig(result["patch"], "spec", "template", "spec", "containers", 0, "command", 2)
        == f"exec {setup.script}"
    )
    assert (await worker.ledger())["started"] == 0
    await asyncio.to_thread(kubectl, "patch", *worker.target, "-p", json.dumps(result["patch"]))
    await steady(kube, namespace, name=worker.name)
    assert_outcome(await drill(*worker.target, "--yes", "--enqueue", worker.enqueue), None)
    assert (await worker.ledger())["lost"] == 0


@soak
async def test_a_server_that_exits_at_its_signal_gets_no_pass(kube, namespace, here, servers_image):
    await deploy(kube, namespace, workload(servers_image, NODE, replicas=1, env={"ON_SIGTERM": "exit"}))

    result = await prove(*here)

    assert result["verdict"] == "fail", rounds(result)
    assert [each["cause"] for each in result["changes"]] == ["closed-while-routed"]
    assert "server.close(" in result["codeFixes"][0]


@soak
@pytest.mark.parametrize("seed", range(10))
async def test_a_correct_service_with_a_glitch_gets_no_patch(kube, namespace, here, servers_image, seed):
    chance, command = Random(seed), ["node", "/app/glitch.js"]
    glitch = {
        "GLITCH": chance.choice(["cut", "500"]),
        "NTH": chance.randint(2, 8),
        "AT_MS": chance.randint(2000, 9000),
    }
    await deploy(kube, namespace, workload(servers_image, command, name="counter", replicas=1))
    env = glitch | {"COUNTER": "http://counter/number"}
    await deploy(kube, namespace, workload(servers_image, command, replicas=1, pre_stop=3, env=env))

    result = await prove(*here, "--connect", "counter")

    assert (result["patch"], result["verdict"] != "fail") == ({}, True), rounds(result)
    starved = [any(check["reason"] == "starved" for check in each["checks"]) for each in result["rounds"]]
    blamed = [
        any(cause["dropped"] and cause["cause"] != "closed-idle-connection" for cause in each["causes"])
        for each in result["rounds"]
    ]
    if any(dropped and not excused for dropped, excused in zip(blamed, starved, strict=True)):
        assert result["verdict"] == "inconclusive", rounds(result)


@soak
@pytest.mark.timeout(2400)
async def test_twenty_proofs_of_a_clean_service_pass(kube, namespace, here, servers_image):
    await deploy(kube, namespace, workload(servers_image, NODE, replicas=1, pre_stop=5))
    for _ in range(20):
        result = await prove(*here)
        assert (result["verdict"], result["patch"]) == ("pass", {}), rounds(result)


@soak
async def test_a_namespace_is_proven_within_its_quota_and_written_later(
    kube, namespace, here, servers_image, tmp_path
):
    bodies = [
        workload(servers_image, NODE, replicas=1),
        workload(servers_image, NODE, name="cart", replicas=1, pre_stop=5),
        workload(servers_image, NODE, name="idle", replicas=0),
    ]
    for body in bodies:
        await deploy(kube, namespace, body)
    (file := tmp_path / "shop.yaml").write_text(yaml.safe_dump_all(bodies))
    # Room for three copies.
    await kube.create(QUOTAS, namespace, {"metadata": {"name": "team"}, "spec": {"hard": {"pods": "14"}}})

    async def is_counted():
        return dig(await kube.get(QUOTAS, namespace, "team"), "status", "used")

    await eventually(is_counted)

    result = await proof_of(await start_cli("prove", "--all", "-o", "json", "--rate", RATE, *here))

    changes = {each["target"]["name"]: len(each["changes"]) for each in result["proofs"]}
    assert (result["verdict"], changes) == ("pass", {"web": 1, "cart": 0}), list(
        map(rounds, result["proofs"])
    )
    assert [each["target"]["name"] for each in result["untried"]] == ["idle"]
    (saved := tmp_path / "proof.json").write_text(json.dumps(result))
    fixing = await start_cli("fix", file, "--from", saved, "--write")
    assert b"Made 1 proven change in 1 file" in (await fixing.communicate())[1]
    assert await leftovers(kube, namespace) == []


@pytest.mark.parametrize("stop", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=soak)])
async def test_nothing_is_left_when_it_is_stopped(kube, namespace, here, servers_image, stop):
    await deploy(kube, namespace, workload(servers_image, NODE, replicas=1))
    process = await start_cli("prove", "deploy/web", "-o", "json", *here)
    await reach_phase(process, "Measuring")
    assert len(await leftovers(kube, namespace)) >= 7

    process.send_signal(stop)

    if stop == signal.SIGINT:
        assert (await proof_of(process))["verdict"] == "inconclusive"
        assert await leftovers(kube, namespace) == []
    await process.wait()

    async def all_gone():
        return not await leftovers(kube, namespace)

    await eventually(all_gone)


async def test_a_right_to_one_name_is_not_remembered_for_others(kube, namespace, tmp_path):
    rules = [
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get"]},
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["patch"], "resourceNames": ["web"]},
    ]
    async with connect(await kubeconfig_for(kube, namespace, rules, tmp_path)) as tenant:
        await eventually(lambda: tenant.may("get", DEPLOYMENTS, namespace, "", ""))
        remembering = RightsRemembered(tenant)
        asked = [("patch", "web"), ("patch", "db"), ("patch", ""), ("get", "db"), ("delete", "web")] * 2

        granted = [await remembering.may(verb, DEPLOYMENTS, namespace, name, "") for verb, name in asked]

    assert granted == [True, False, False, True, False] * 2
