"""A kubeconfig's credential plugin, as a real program."""

import asyncio
import json
import os
import sys

import pytest
from aiohttp import web

from lastcall.kube.client import ApiError, connect
from lastcall.kube.credentials import load_credentials
from lastcall.kube.resources import SERVICES
from lastcall.model.errors import EnvironmentFailedError
from tests.support.api_servers import issue
from tests.support.workloads import eventually

PLUGIN = """
import datetime, json, os, pathlib, sys, time

runs = pathlib.Path(os.environ["RUNS"])
runs.write_text(runs.read_text() + f"{os.getpid()} ")
number = len(runs.read_text().split())
match json.loads(sys.argv[number]):
    case "fail":
        sys.exit("your session has expired: log in again")
    case "hang":
        time.sleep(60)
    case int(seconds):
        expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)
        status = {"token": f"token-{number}", "expirationTimestamp": expiry.isoformat()}
    case status:
        pass
print(json.dumps(json.loads(os.environ["KUBERNETES_EXEC_INFO"]) | {"status": status}))
"""


@pytest.fixture
def with_plugin(api, tmp_path):
    """Each of `runs` is what one run does; a number is the lifetime of its token."""

    def kubeconfig(*runs, **settings):
        (tmp_path / "runs").touch()
        (tmp_path / "login").write_text(f"#!{sys.executable}{PLUGIN}")
        (tmp_path / "login").chmod(0o700)
        plugin = {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": "./login",
            "args": [json.dumps(run) for run in runs],
            "env": [{"name": "RUNS", "value": str(tmp_path / "runs")}],
        }
        return api.kubeconfig(user={"exec": plugin | settings})

    return kubeconfig


async def test_a_token_that_has_lapsed_is_renewed_once_for_all_calls(api, with_plugin):
    async with connect(with_plugin(-1, 120)) as kube:
        await asyncio.gather(*(kube.items(SERVICES, None) for _ in range(5)))
    assert api.tokens == ["Bearer token-2"] * 5


async def test_a_token_without_an_expiry_is_kept(api, with_plugin):
    async with connect(with_plugin({"token": "lasting"})) as kube:
        await kube.items(SERVICES, None)
    assert api.tokens == ["Bearer lasting"]


async def test_a_renewal_that_fails_says_why_and_is_tried_again(api, with_plugin, capfd):
    async with connect(with_plugin(-1, "fail", 120)) as kube:
        with pytest.raises(ApiError, match="login exited with code 1") as refusal:
            await kube.items(SERVICES, None)
        await kube.items(SERVICES, None)
    assert (refusal.value.status, api.tokens) == (401, ["Bearer token-3"])
    assert "log in again" in capfd.readouterr().err


async def test_the_user_reads_why_a_plugin_failed_and_nothing_is_sent(api, with_plugin, lastcall):
    ran = await asyncio.to_thread(lastcall, "audit", "--cluster", "--kubeconfig", with_plugin("fail"))
    assert (ran.returncode, api.tokens) == (3, [])
    assert ran.stderr.splitlines() == [
        "your session has expired: log in again",
        "error: the kubeconfig's credential plugin login exited with code 1",
    ]


@pytest.mark.parametrize(
    ("status", "settings", "message"),
    [
        ({}, {"command": "./absent", "installHint": "Install it."}, "No such file or directory. Install it."),
        ({"token": "s3cr3t", "expirationTimestamp": "soon"}, {}, "printed no valid ExecCredential$"),
        ({"clientCertificateData": "x"}, {}, "neither a token nor a certificate with its key"),
    ],
)
async def test_a_plugin_that_gives_no_credential_is_named(with_plugin, status, settings, message):
    with pytest.raises(EnvironmentFailedError, match=message):
        await load_credentials(with_plugin(status, **settings), None)


async def test_a_certificate_from_a_plugin_is_renewed(api, with_plugin, tmp_path):
    def status(name, **more):
        key, certificate = issue(tmp_path, name, api.authority)
        return {"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()} | more

    lapsed = status("old", expirationTimestamp="2020-01-01T00:00:00Z")
    async with connect(with_plugin(lapsed, lapsed, status("new"))) as kube:
        # The first call leaves a connection open, which goes on showing the old certificate.
        for _ in range(2):
            await kube.items(SERVICES, None)
    assert [call["subject"] for call in api.calls] == [((("commonName", name),),) for name in ("old", "new")]


async def test_a_token_that_the_server_refuses_is_not_sent_again(api, with_plugin):
    api.refusals.append(web.Response(status=401))
    async with connect(with_plugin(120, 120)) as kube:
        with pytest.raises(ApiError):
            await kube.items(SERVICES, None)
        await kube.items(SERVICES, None)
    assert api.tokens == ["Bearer token-1", "Bearer token-2"]


async def test_a_plugin_does_not_outlive_the_call_that_waits_for_it(with_plugin, tmp_path):
    loading = asyncio.create_task(load_credentials(with_plugin("hang"), None))
    pid = int(await eventually(lambda: asyncio.to_thread((tmp_path / "runs").read_text)))
    loading.cancel()
    await asyncio.wait([loading])
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
