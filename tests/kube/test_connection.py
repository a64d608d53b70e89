"""How the API server is reached. tests/cluster/test_kubeconfig.py compares that with the real kubectl."""

import asyncio
import json
import os
import ssl
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from kubernetes.aio.config import incluster_config
from yarl import URL

from lastcall.kube.client import ApiError, connect
from lastcall.kube.credentials import load_credentials
from lastcall.kube.proxy import proxy_for
from lastcall.kube.resources import PODS, SERVICES
from lastcall.model.errors import InputError
from tests.support.api_servers import data, issue, tunnel
from tests.support.certificates import self_signed


async def list_services(kubeconfig=None):
    async with connect(kubeconfig) as kube:
        return await kube.items(SERVICES, kube.namespace)


async def test_the_first_file_in_kubeconfig_chooses_the_cluster(api, tmp_path, monkeypatch):
    for name in ("staging", "prod"):
        (tmp_path / name).write_text(json.dumps(api.config(name)))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/staging:{tmp_path}/prod")
    await list_services()
    assert [call["path"] for call in api.calls] == ["/staging/api/v1/namespaces/default/services"]


async def test_netrc_is_not_read(api, tmp_path, lastcall):
    (tmp_path / ".netrc").write_text("default login me password s3cr3t\n")
    env = os.environ | {"HOME": str(tmp_path), "KUBECONFIG": api.kubeconfig()}
    api.refusals.append(web.json_response({"gitVersion": "v1.34.0"}))
    api.refusals.append(web.Response(status=401, text="who are you?"))
    ran = await asyncio.to_thread(lastcall, "audit", "--cluster", env=env)
    assert (ran.returncode, ran.stderr, set(api.tokens)) == (3, "error: who are you?\n", {"Bearer test"})


@pytest.fixture
def strict_by_default(monkeypatch):
    """Give every Python the default that 3.13 has."""
    create = ssl.create_default_context

    def strict(*args, **options):
        context = create(*args, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


async def test_a_ca_without_key_usage_is_trusted_and_another_ca_is_not(api, tmp_path, strict_by_default):
    assert await list_services(api.kubeconfig()) == []
    (tmp_path / "other").mkdir()
    other = {"certificate-authority-data": data(self_signed(tmp_path / "other", "DNS:ca.test")[1])}
    with pytest.raises(ApiError, match="certificate verify failed"):
        await list_services(api.kubeconfig(cluster=other))


async def test_a_busy_server_is_called_again_when_it_says(api):
    api.refusals += [web.Response(status=429, headers={"Retry-After": each}) for each in ("1", "0")]
    began = time.monotonic()
    assert await list_services(api.kubeconfig()) == []
    assert (len(api.calls), time.monotonic() - began >= 1) == (3, True)


async def test_a_server_that_stays_busy_is_given_up(api):
    api.refusals += [web.Response(status=429, headers={"Retry-After": "0"}) for _ in range(20)]
    with pytest.raises(ApiError, match="answered 429"):
        await list_services(api.kubeconfig())
    assert len(api.calls) == 11


async def test_an_eviction_that_a_budget_refuses_is_not_repeated(api):
    api.refusals.append(web.Response(status=429))
    async with connect(api.kubeconfig()) as kube:
        with pytest.raises(ApiError, match="answered 429"):
            await kube.call("POST", PODS.path("shop", "web", "eviction"), {})
    assert len(api.calls) == 1


async def test_a_pod_uses_its_service_account_and_reads_each_new_token(api, tmp_path, monkeypatch):
    monkeypatch.setattr("lastcall.kube.kubeconfig.SERVICE_ACCOUNT", tmp_path)
    no_wait = SimpleNamespace(datetime=datetime, timedelta=lambda minutes: timedelta(0))
    monkeypatch.setattr(incluster_config, "datetime", no_wait)
    api.authority[1].rename(tmp_path / "ca.crt")
    (tmp_path / "namespace").write_text("shop")
    (tmp_path / "token").write_text("first")
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", api.host)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(URL(api.url).port))
    async with connect() as kube:
        await kube.items(SERVICES, None)
        (tmp_path / "token").write_text("second")
        await kube.items(SERVICES, None)
    assert (kube.namespace, api.tokens) == ("shop", ["bearer first", "bearer second"])


def test_a_user_who_has_no_home_can_import_the_client():
    code = "import pwd; pwd.getpwuid = {}.__getitem__; import lastcall.kube.client"
    ran = subprocess.run([sys.executable, "-c", code], env={}, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")


async def test_a_token_file_is_read_for_each_call(api, tmp_path):
    (tmp_path / "token").write_text("first\n")
    async with connect(api.kubeconfig(user={"tokenFile": "token"})) as kube:
        (tmp_path / "token").write_text("second\n")
        await kube.items(SERVICES, None)
    assert api.tokens == ["Bearer second"]


async def test_no_private_key_stays_on_disk(api, tmp_path, monkeypatch):
    key, certificate = issue(tmp_path, "ada", api.authority)
    user = {"client-certificate-data": data(certificate), "client-key-data": data(key)}
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    for _ in range(2):
        await list_services(api.kubeconfig(user=user))
        assert list(temporary.iterdir()) == []
    assert [call["subject"] for call in api.calls] == [((("commonName", "ada"),),)] * 2


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["audit", Path(__file__).parents[2] / "examples/ci/fixed.yaml"], "kubernetes"),
        (["--help"], "kubernetes"),
        (["audit", "--cluster"], "requests"),
        (["operator"], "requests"),
    ],
)
def test_the_kubernetes_package_is_imported_only_as_far_as_it_is_used(lastcall, arguments, absent):
    ran = lastcall(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "KUBECONFIG": "absent"})
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "lastcall" in packages
    assert absent not in packages
    assert ("kubernetes" in packages) == (absent == "requests")


@pytest.mark.parametrize(
    ("no_proxy", "server", "direct"),
    [
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/16", "10.1.2.3", False),
        ("fd00::/8", "[fd00::1]:6443", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("10.1.2.3:6443", "10.1.2.3", False),
        ("a.test, Shop.test", "api.shop.test", True),
        ("shop.test:443", "shop.test", True),
        (".shop.test", "shop.test", False),
        ("*.shop.test", "api.shop.test", True),
        ("shop.test", "myshop.test", False),
        ("*", "shop.test", True),
        (",", "shop.test.", False),
        ("", "localhost:6443", True),
        ("", "127.0.0.2", True),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(no_proxy, server, direct, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy or ",")
    assert proxy_for(URL(f"https://{server}"), None) == (None if direct else URL("http://proxy.test:3128"))


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_refuses_is_an_error_without_its_password(api, scheme):
    async def refuse(reader, writer):
        await reader.read(1000)
        writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
        raise EOFError

    async with tunnel(refuse) as address:
        with pytest.raises(ApiError, match=r"407|SOCKS proxy failed") as refusal:
            await list_services(api.kubeconfig(cluster={"proxy-url": f"{scheme}://me:s3cr3t@{address}"}))
    assert "s3cr3t" not in str(refusal.value)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"user": {"auth-provider": {"name": "gcp"}}}, "auth-provider gcp is not supported"),
        ({"user": {"token": "s3cr3t\nmore"}}, "holds a line break"),
        ({"user": {"token": ["s3cr3t"]}}, "token: Input should be a valid string"),
        ({"user": {"client-certificate-data": "czNjcjN0"}}, "not a pair in PEM form"),
        ({"user": {"client-key": "key", "client-key-data": "czNjcjN0"}}, "keep one of them"),
        ({"user": {"client-certificate": "absent"}}, "does not exist"),
        ({"user": {"client-certificate-data": "s3cr3t1"}}, "padding"),
        ({"cluster": {"certificate-authority-data": "czNjcjN0"}}, "the CA is not a certificate"),
        ({"context": {"user": "absent"}}, "no user named 'absent'"),
        ({"cluster": {"server": "127.0.0.1:6443"}}, "must be a URL such as"),
        ({"cluster": {"proxy-url": "socks4://me:s3cr3t@127.0.0.1"}}, "socks4:// proxy is not supported"),
        ({"cluster": {"proxy-url": "socks5://127.0.0.1", "tls-server-name": "a"}}, "tls-server-name is not"),
    ],
)
async def test_what_cannot_be_used_is_refused_by_name(api, sections, message):
    with pytest.raises(InputError, match=message) as refusal:
        await load_credentials(api.kubeconfig(**sections), None)
    assert "s3cr3t" not in str(refusal.value)


@pytest.mark.parametrize("content", [b"token: [s3cr3t", b"\xff\xfe\x00", b"s3cr3t", b"users: s3cr3t"])
async def test_what_is_no_kubeconfig_is_wrong_input_and_is_not_quoted(content, tmp_path):
    (tmp_path / "config").write_bytes(content)
    with pytest.raises(InputError, match="is not a kubeconfig") as refusal:
        await load_credentials(str(tmp_path / "config"), None)
    assert "s3cr3t" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_kubeconfig_that_windows_saved_is_read(api, encoding):
    file = Path(api.kubeconfig())
    await asyncio.to_thread(file.write_text, json.dumps(api.config(), indent="\t"), encoding, newline="\r\n")
    assert await list_services(str(file)) == []


async def test_a_server_whose_url_spells_out_port_443_is_reached(api):
    async def to_api(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return api.host, URL(api.url).port

    async with tunnel(to_api) as proxy:
        await list_services(api.kubeconfig(cluster={"server": "https://api.test:443", "proxy-url": proxy}))
    assert api.tokens == ["Bearer test"]
