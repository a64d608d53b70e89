"""Whatever goes wrong around a drill, it says so, does not pass, and leaves nothing behind."""

import asyncio
import os
import pty
import signal
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import yaml

from lastcall.audit.evidence import RESTARTED_AT
from lastcall.drill.engine import run_drill
from lastcall.kube.resources import DEPLOYMENTS, JOBS, PODS, Resource
from lastcall.model.base import WorkloadRef
from lastcall.model.options import RUN_LABEL, ClusterOptions, DrillOptions, RunnerSettings
from lastcall.stages.cluster.stage import ClusterStage
from tests.support.api_servers import tunnel
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    hold_up,
    reach_phase,
    result_of,
    server_command,
    start_cli,
    workload,
)

ACCOUNTS = Resource("v1", "ServiceAccount", "serviceaccounts")
ROLES = Resource("rbac.authorization.k8s.io/v1", "Role", "roles")
BINDINGS = Resource("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings")
soak = pytest.mark.soak


class Web:
    """A graceful Deployment, and drills of it that go wrong."""

    def __init__(self, kube, namespace, image, spec):
        self.kube, self.namespace, self.spec = kube, namespace, spec
        self.args = ["deploy/web", "-n", namespace, "--image", image]

    async def start_drill(self, *more):
        process = await start_cli("drill", *self.args, "-o", "json", "--yes", *more)
        await reach_phase(process, "Following")
        return process

    async def change(self, spec):
        self.spec = (await self.kube.patch(DEPLOYMENTS, self.namespace, "web", {"spec": spec}))["spec"]

    async def assert_cut_short(self, result, naming, aftermath):
        assert result["verdict"] == "inconclusive"
        assert naming in result["reasons"][0]
        assert aftermath in result["reasons"][1]
        for kind in (JOBS, PODS):
            assert await self.kube.items(kind, self.namespace, labelSelector=RUN_LABEL) == []
        spec = (await self.kube.get(DEPLOYMENTS, self.namespace, "web"))["spec"]
        assert without_stamp(spec) == without_stamp(self.spec)


def without_stamp(spec):
    annotations = spec["template"]["metadata"].get("annotations", {})
    metadata = spec["template"]["metadata"] | {"annotations": annotations.keys() - {RESTARTED_AT}}
    return spec | {"template": spec["template"] | {"metadata": metadata}}


@pytest.fixture
async def web(kube, namespace, image):
    await deploy(kube, namespace, workload(image, server_command("demo"), replicas=1))
    return Web(kube, namespace, image, (await kube.get(DEPLOYMENTS, namespace, "web"))["spec"])


def own_kubeconfig():
    return yaml.safe_load(Path(os.environ["LASTCALL_TEST_KUBECONFIG"]).read_text())


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=soak)])
async def test_a_signal(web, stop):
    process = await web.start_drill()

    process.send_signal(stop)

    await web.assert_cut_short(await result_of(process), "interrupted", "goes on")


async def test_someone_elses_deploy(web):
    process = await web.start_drill()

    await web.change({"template": {"metadata": {"labels": {"release": "2"}}}})

    await web.assert_cut_short(await result_of(process), "someone else deployed", "goes on")


@soak
async def test_a_killed_runner(web):
    process = await web.start_drill()

    (runner,) = await web.kube.items(PODS, web.namespace, labelSelector=RUN_LABEL)
    await web.kube.delete(PODS, web.namespace, runner["metadata"]["name"])

    await web.assert_cut_short(await result_of(process), "load runner", "goes on")


@asynccontextmanager
async def behind_a_proxy(folder, idle_seconds=None):
    """A kubeconfig that leads through a TCP proxy, and the list of the proxy's connections."""
    config, connections = own_kubeconfig(), []
    cluster = config["clusters"][0]["cluster"]
    host, _, port = cluster["server"].removeprefix("https://").rpartition(":")

    async def connect(_, writer):
        connections.append(writer)
        return host, port

    async with tunnel(connect, idle_seconds) as address:
        cluster |= {"server": f"https://{address}", "tls-server-name": host}
        (folder / "config").write_text(yaml.safe_dump(config))
        yield folder / "config", connections


@soak
async def test_a_lost_watch(web, tmp_path):
    async with behind_a_proxy(tmp_path) as (kubeconfig, connections):
        process = await web.start_drill("--kubeconfig", kubeconfig)
    for connection in connections:
        connection.transport.abort()

    result = await result_of(process)

    assert result["verdict"] == "inconclusive"
    assert "was lost" in result["reasons"][0]


@soak
async def test_a_proxy_that_cuts_idle_connections_does_not_end_a_drill(web, tmp_path):
    async with behind_a_proxy(tmp_path, idle_seconds=20) as (kubeconfig, _):
        result = await drill(*web.args, "--yes", "--kubeconfig", kubeconfig, "--baseline", 19, "--repeat", 3)

    assert result["duration"] > 22
    assert_outcome(result, None)


@soak
async def test_a_rollout_that_never_ends(web):
    trigger = f"kubectl -n {web.namespace} set image deploy/web web=lastcall.local/missing:1"
    web.spec["template"]["spec"]["containers"][0]["image"] = "lastcall.local/missing:1"

    result = await drill(*web.args, "--yes", "--trigger", trigger)

    await web.assert_cut_short(result, "the rollout does not end", "goes on")


@soak
async def test_the_time_limit(web):
    result = await drill(*web.args, "--yes", "--baseline", 60, "--max-seconds", 8)

    await web.assert_cut_short(result, "did not finish in 8 s", "Nothing was restarted")


@soak
async def test_a_missing_image(web):
    result = await drill(*web.args, "--yes", "--image", "lastcall.local/missing:1")

    await web.assert_cut_short(
        result, "cannot get the image lastcall.local/missing:1", "Nothing was restarted"
    )


async def test_nothing_is_touched_without_rights_or_consent_or_while_paused(web, tmp_path, lastcall):
    kube, namespace = web.kube, web.namespace
    await kube.create(ACCOUNTS, namespace, {"metadata": {"name": "reader"}})
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    await kube.create(ROLES, namespace, {"metadata": {"name": "reader"}, "rules": [rule]})
    binding = {
        "roleRef": {"kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "reader"}],
    }
    await kube.create(BINDINGS, namespace, {"metadata": {"name": "reader"}, **binding})
    token = await kube.call("POST", ACCOUNTS.path(namespace, "reader", "token"), {"spec": {}})
    config = own_kubeconfig()
    config["users"][0]["user"] = {"token": token["status"]["token"]}
    (tmp_path / "config").write_text(yaml.safe_dump(config))

    as_reader = await drill(*web.args, "--yes", "--kubeconfig", tmp_path / "config")
    await web.assert_cut_short(
        as_reader, "create jobs, delete jobs, create pods/attach, patch deployments", "Nothing"
    )

    unasked = lastcall("drill", *web.args)
    assert (unasked.returncode, unasked.stdout) == (2, "")
    assert f"Context {kube.context}: Deployment {namespace}/web will be restarted" in unasked.stderr
    assert "--yes" in unasked.stderr

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    asked = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "lastcall", "drill", *web.args, stdin=terminal, stderr=asyncio.subprocess.PIPE
    )
    assert b"Go ahead? [y/N] error: not confirmed" in (await asked.communicate())[1]
    os.close(keyboard)
    os.close(terminal)

    await web.change({"paused": True})
    await web.assert_cut_short(await drill(*web.args, "--yes"), "is paused", "Nothing was restarted")
    assert RESTARTED_AT not in str(await kube.get(DEPLOYMENTS, namespace, "web"))


@pytest.fixture
async def deaf(kube, namespace, image):
    """A pod that is killed at its deadline, under so little load that no request is cut."""
    body = workload(image, server_command("demo"), replicas=1, env={"FAULT": "ignore-sigterm"}, grace=4)
    await deploy(kube, namespace, body)
    return DrillOptions(lanes=["fresh"], rate=5)


async def test_a_drill_that_sleeps_through_a_kill_does_not_pass(deaf, here):
    process = await start_cli(
        "drill", "deploy/web", "-o", "json", "--lanes", "fresh", "--rate", deaf.rate, *here
    )
    await reach_phase(process, "Following")

    await hold_up(process.pid, 8)
    result = await result_of(process)

    assert result["verdict"] == "inconclusive"
    assert any("lastcall was held up" in reason for reason in result["reasons"]), result["reasons"]


@soak
async def test_a_kill_is_seen_through_a_watch_that_lags(deaf, kube, namespace, image, monkeypatch):
    prompt = kube.watch

    async def lagging(resource, *args, **query):
        late = resource == PODS
        async for change, found in prompt(resource, *args, **query):
            if late and "deletionTimestamp" in found["metadata"]:
                late = await asyncio.sleep(8, False)
            yield change, found

    monkeypatch.setattr(kube, "watch", lagging)
    target = WorkloadRef(kind="Deployment", namespace=namespace, name="web")

    result = await run_drill(
        ClusterStage(kube, target, ClusterOptions(), RunnerSettings(image=image), "late"), deaf
    )

    assert (result.verdict, [cause.cause for cause in result.causes]) == ("fail", ["killed-at-deadline"])
