"""lastcall and the real kubectl, given one kubeconfig, call the same server as the same user."""

import asyncio
import json
import os
import sys

from lastcall.kube.client import connect
from lastcall.kube.resources import SERVICES
from lastcall.model.errors import LastcallError
from tests.support.api_servers import RecordingServer, data, http_or_socks, id_token, issue, tunnel

# Go never uses a proxy from the environment for a loopback address.
NODE = "10.200.0.1"
PLUGIN = """
import base64, json, os
request = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
token = base64.b64encode(json.dumps(request["spec"], sort_keys=True).encode()).decode()
print(json.dumps(request | {"status": {"token": token}}))
"""
EXEC = {
    "apiVersion": "client.authentication.k8s.io/v1",
    "command": sys.executable,
    "args": ["-c", PLUGIN],
    "interactiveMode": "Never",
}


def cases(api, proxy):
    """By name: the files, in the order of $KUBECONFIG, and other variables."""
    config, (key, certificate) = api.config, issue(api.folder, "ada", api.authority)
    staging, prod = config("staging"), config("prod", context={"namespace": "shop"})
    (api.folder / "token").write_text("from-file\n")
    no_data = {"certificate-authority-data": None}
    extension = {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"a": 1}}]}
    whom = {"as": "ada", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"x.test/y": ["1", "2"]}}
    pair = {"client-certificate-data": data(certificate), "client-key-data": data(key)}
    return {
        "two files": [staging, prod],
        "a missing and an empty file first": [None, {}, prod, staging],
        "the current context in a later file": [staging | {"current-context": ""}, prod],
        "a context from another file": [{"current-context": "prod"}, staging, prod],
        "one name in two files": [
            config(user={"token": "first"}),
            config(user={"token": "second", "as": "root"}, cluster={"server": api.url}),
        ],
        "paths beside the file that names them": [
            {"current-context": "test"},
            config(
                cluster=no_data | {"certificate-authority": "../certificate"},
                user={"client-certificate": "../ada.crt", "client-key": "../ada.key"},
            ),
        ],
        "a certificate and a token": [config(user=pair | {"token": "both"})],
        "a token file and a token": [config(user={"tokenFile": "../token", "token": "inline"})],
        "a password": [config(user={"username": "ada", "password": "secret"})],
        "impersonation": [config(user={"token": "t"} | whom)],
        "plain HTTP": [config(cluster={"server": api.plain_url}, user={"token": "t", "as": "ada"})],
        "a server name": [config(cluster={"tls-server-name": "api.test"})],
        "no verification": [config(cluster=no_data | {"insecure-skip-tls-verify": True})],
        "a plugin": [config(cluster=extension, user={"exec": EXEC | {"provideClusterInfo": True}})],
        "a plugin and a token": [config(user={"exec": EXEC, "token": "inline"})],
        "an OIDC token": [config(user=api.oidc_user(id_token=id_token(3600)))],
        "an OIDC token that has expired": [{"current-context": "test"}, config(user=api.oidc_user())],
        "OIDC with no token yet": [config(user=api.oidc_user(id_token=None))],
        "refused: an OIDC issuer that is not trusted": [
            config(user=api.oidc_user(idp_certificate_authority_data=None))
        ],
        "refused: a token and a password": [config(user={"token": "t", "username": "a", "password": "b"})],
        "proxy-url": [config(cluster={"proxy-url": f"http://me:secret@{proxy}"}), ("NO_PROXY", "*")],
        "a SOCKS proxy-url": [config(cluster={"proxy-url": f"socks5://{proxy}"})],
        "HTTPS_PROXY": [staging, ("HTTPS_PROXY", proxy), ("NO_PROXY", "10.201.0.0/16")],
        "a SOCKS https_proxy": [staging, ("https_proxy", f"socks5://{proxy}")],
        "a network in NO_PROXY": [staging, ("HTTPS_PROXY", proxy), ("NO_PROXY", "a.test, 10.200.0.0/16")],
        "refused: a wrong server name": [config(cluster={"tls-server-name": "other.test"})],
        "refused: groups with no user": [config(user={"token": "t", "as-groups": ["a"]})],
        "refused: one name twice": [staging | {"clusters": staging["clusters"] * 2}],
        "refused: a context that is not there": [{"current-context": "gone"}, staging],
    }


def arrange(parts, folder, patch):
    files = []
    for number, part in enumerate(parts):
        if isinstance(part, tuple):
            patch.setenv(*part)
            continue
        files.append(file := folder / str(number) / "config")
        file.parent.mkdir(exist_ok=True)
        file.unlink(missing_ok=True)
        if part is not None:
            file.write_text(json.dumps(part) if part else "")
    patch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))


async def create_with_kubectl(folder):
    """This command needs no discovery, and takes its namespace from the context."""
    command = ["kubectl", "--cache-dir", folder, "create", "service", "clusterip", "web", "--tcp=80"]
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.DEVNULL)
    await (await asyncio.create_subprocess_exec(*command, "--validate=false", **silent)).wait()


async def create_with_lastcall(_):
    try:
        async with connect() as kube:
            await kube.create(SERVICES, kube.namespace, {})
    except LastcallError:
        pass


async def test_the_server_and_the_user_are_those_of_kubectl(lab, tmp_path, monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    proxies, seen = set(), {create_with_kubectl: {}, create_with_lastcall: {}}
    async with RecordingServer(tmp_path, NODE).serving() as api, tunnel(http_or_socks(proxies)) as proxy:
        for name, parts in cases(api, proxy).items():
            for create, results in seen.items():
                with monkeypatch.context() as patch:
                    arrange(parts, tmp_path, patch)
                    patch.setattr(api, "refresh_tokens", dict(api.refresh_tokens))
                    await create(tmp_path)
                    calls = [call for call in api.calls if call["path"].endswith("/services")]
                    assert len(calls) == (0 if name.startswith("refused") else 1), (name, create.__name__)
                    results[name] = calls, set(proxies)
                    api.calls.clear()
                    proxies.clear()
    assert seen[create_with_lastcall] == seen[create_with_kubectl]


async def test_kubectl_goes_on_with_the_oidc_token_that_lastcall_stored(tmp_path, monkeypatch):
    async with RecordingServer(tmp_path).serving() as api:
        monkeypatch.setenv("KUBECONFIG", api.kubeconfig(user=api.oidc_user()))
        await create_with_lastcall(tmp_path)
        await create_with_kubectl(tmp_path)
    assert [token.rpartition(".")[2] for token in api.tokens] == ["renewed"] * 2
