"""`--registry` against a real registry on loopback."""

import base64
import hashlib
import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from lastcall.drill.running.process import free_port
from lastcall.model.validation import dump_json
from tests.support.certificates import self_signed
from tests.support.programs import need

USER, PASSWORD = "reader", "open-sesame"
HTPASSWD = "reader:$2y$04$bNLnbxx6g9lO4FYUO9WEXOQJktSRvJHZsnZRTpcg8BPufcQg7wVWW\n"
LOGIN = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
OCI = "application/vnd.oci.image"
SHELL_FORM = {"Cmd": ["/bin/sh", "-c", "gunicorn app"]}


@contextmanager
def registry(folder, auth):
    host = f"127.0.0.1:{free_port()}"
    config = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": host}, "auth": auth}
    (folder / "config.yml").write_text(json.dumps(config))
    command = [need("docker-registry"), "serve", folder / "config.yml"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _answers(host):
                assert process.poll() is None
                time.sleep(0.05)
            yield host
        finally:
            process.kill()


def _answers(host):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://{host}/v2/", trust_env=False)


def push(host, authorization, tag, config, history=()):
    """An index of two images, of which the first is for Windows."""

    def put(url, value, kind):
        body = json.dumps(value).encode()
        digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
        client.put(
            url.replace("DIGEST", digest), content=body, headers={"Content-Type": kind}
        ).raise_for_status()
        return {"mediaType": kind, "digest": digest, "size": len(body)}

    def image(system, config):
        upload = client.post("blobs/uploads/").raise_for_status().headers["Location"]
        document = {"os": system, "config": config, "history": [{"created_by": step} for step in history]}
        blob = put(f"{upload}&digest=DIGEST", document, f"{OCI}.config.v1+json")
        manifest = {"schemaVersion": 2, "config": blob, "layers": []}
        entry = put("manifests/DIGEST", manifest, f"{OCI}.manifest.v1+json")
        return entry | {"platform": {"os": system, "architecture": "amd64"}}

    headers = {"Authorization": authorization}
    with httpx.Client(base_url=f"http://{host}/v2/shop/web/", headers=headers, trust_env=False) as client:
        index = {"schemaVersion": 2, "manifests": [image("windows", {}), image("linux", config)]}
        return put(f"manifests/{tag}", index, f"{OCI}.index.v1+json")["digest"]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    (folder / "users").write_text(HTPASSWD)
    with registry(folder, {"htpasswd": {"realm": "test", "path": str(folder / "users")}}) as host:
        push(host, f"Basic {LOGIN}", "shell", SHELL_FORM)
        yield host


@pytest.fixture
def docker_config(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return lambda config: (tmp_path / "config.json").write_text(json.dumps(config))


@pytest.fixture
def audit_image(audit_tree, docker_config):
    def run(image, files=None):
        result = audit_tree(files or {}, image, {"registry": True})
        assert PASSWORD not in dump_json(result)
        return [each.rule for each in result.findings] + [each.message for each in result.not_checked]

    return run


@pytest.mark.parametrize(
    ("config", "history", "found"),
    [
        (SHELL_FORM, [], ["signal-not-forwarded"]),
        (SHELL_FORM, ["ADD alpine-minirootfs-3.20.3-x86_64.tar.gz / # buildkit"], []),
        ({"Entrypoint": ["tini", "--"], "Cmd": ["nginx"]}, [], ["drain-disabled"]),
        ({"Cmd": ["nginx"], "StopSignal": "SIGQUIT"}, [], []),
        ({"Env": ["SERVER_SHUTDOWN=immediate"], "Cmd": None}, [], ["drain-disabled"]),
    ],
)
def test_an_image_is_read_by_its_digest(host, docker_config, audit_image, config, history, found):
    digest = push(host, f"Basic {LOGIN}", "other", config, history)
    docker_config({"auths": {f"http://{host}/v1/": {"auth": LOGIN}}})

    assert audit_image(f"{host}/shop/web:shell@{digest}") == found


def test_no_registry_is_asked_without_the_option(host, docker_config, audit_tree):
    docker_config({"auths": {host: {"auth": LOGIN}}})

    result = audit_tree({}, f"{host}/shop/web:shell")

    assert (result.findings, result.not_checked) == ([], [])


def test_the_base_of_a_dockerfile_is_read(host, docker_config, audit_image):
    docker_config({"auths": {host: {"auth": LOGIN}}})

    files = {"api/Dockerfile": f"FROM {host}/shop/web:shell\nCOPY . /app\n"}

    assert audit_image(f"{host}/shop/api:1", files) == ["signal-not-forwarded"]


def test_a_credential_helper_is_asked(host, docker_config, audit_image, tmp_path, monkeypatch):
    helper = tmp_path / "docker-credential-test"
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    helper.write_text(f"#!/bin/sh\n[ \"$1 $(cat)\" = 'get {host}' ] && echo '{answer}'\n")
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    docker_config({"credsStore": "missing", "credHelpers": {host: "test"}})

    assert audit_image(f"{host}/shop/web:shell") == ["signal-not-forwarded"]


@pytest.mark.parametrize(
    ("config", "tag", "says"),
    [
        ({"auths": {"127.0.0.2": {"auth": LOGIN}}}, "shell", "refused access"),
        ({"auths": {"HOST": {"auth": LOGIN}}}, "missing", "has no such image"),
        ({"auths": {"HOST": {"auth": "not base64"}}}, "shell", "config.json cannot be read"),
        ({"credsStore": "missing"}, "shell", "docker-credential-missing gave no credentials"),
        ({}, "${TAG}", "not a valid name"),
    ],
)
def test_an_image_that_cannot_be_read_is_named(host, docker_config, audit_image, config, tag, says):
    docker_config(json.loads(json.dumps(config).replace("HOST", host)))

    [message] = audit_image(f"{host}/shop/web:{tag}")

    assert message.startswith(f"the image {host}/shop/web:{tag}: ")
    assert says in message


def test_a_registry_that_is_down_is_named(audit_image):
    [message] = audit_image(f"127.0.0.1:{free_port()}/shop/web:1")

    assert "cannot be reached" in message


def signed_token(folder):
    """A token for shop/web, and the certificate by which a registry trusts it."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    key, certificate = self_signed(folder, "DNS:tokens.test")
    header = {"typ": "JWT", "alg": "ES256", "x5c": ["".join(certificate.read_text().splitlines()[1:-1])]}
    access = [{"type": "repository", "name": "shop/web", "actions": ["pull", "push"]}]
    claims = {"iss": "test", "aud": "test", "exp": int(time.time()) + 600, "access": access}
    signed = b".".join(encoded(json.dumps(part).encode()) for part in (header, claims))
    der = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", key], input=signed)
    numbers = der[4 : 4 + der[3]], der[6 + der[3] :]
    signature = b"".join(int.from_bytes(number).to_bytes(32) for number in numbers)
    return (signed + b"." + encoded(signature)).decode(), certificate


def test_a_registry_with_a_token_service_is_logged_in_to(tmp_path, docker_config, audit_image):
    token, certificate = signed_token(tmp_path)

    class Tokens(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == f"Basic {LOGIN}" and "shop%2Fweb%3Apull" in self.path
            self.send_response(200 if allowed else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"token": token if allowed else ""}).encode())

    with HTTPServer(("127.0.0.1", 0), Tokens) as tokens:
        threading.Thread(target=tokens.serve_forever, args=(0.05,), daemon=True).start()
        auth = {"realm": f"http://127.0.0.1:{tokens.server_port}/token", "service": "test", "issuer": "test"}
        with registry(tmp_path, {"token": auth | {"rootcertbundle": str(certificate)}}) as host:
            push(host, f"Bearer {token}", "1", SHELL_FORM)
            docker_config({"auths": {host: {"auth": LOGIN}}})

            found = audit_image(f"{host}/shop/web:1")
        tokens.shutdown()

    assert found == ["signal-not-forwarded"]
