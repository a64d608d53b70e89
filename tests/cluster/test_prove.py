"""`lastcall prove` and `drill --copy` on real servers."""

import asyncio
import json
import signal
from collections import Counter
from contextlib import asynccontextmanager, suppress

import aiohttp
import pytest
import yaml

from lastcall.audit.patches import edited, edits_in
from lastcall.kube.resources import DEPLOYMENTS, JOBS, PODS, REPLICA_SETS, SERVICES
from lastcall.model.options import RUN_LABEL
from tests.support.installation import kubectl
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
    return await proof_of(await start_cli("prove", "deploy/web", "-o", "json", *args))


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
    assert_outcome(result["rounds"][0], "closed-while-routed")
    assert [each["verdict"] for each in result["rounds"][-2:]] == ["pass", "pass"]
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
    assert_outcome(await drill("deploy/web", *here), None)


@soak
async def test_a_server_that_exits_at_its_signal_gets_no_pass(kube, namespace, here, servers_image):
    await deploy(kube, namespace, workload(servers_image, NODE, replicas=1, env={"ON_SIGTERM": "exit"}))

    result = await prove(*here)

    assert result["verdict"] == "fail", rounds(result)
    assert [each["cause"] for each in result["changes"]] == ["closed-while-routed"]
    assert "server.close(" in result["codeFixes"][0]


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
