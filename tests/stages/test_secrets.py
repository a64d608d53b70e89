"""A marker in every input, and in all that the service says, is in no format of any result."""

import asyncio
import base64
import os
import subprocess
import sys

import pytest

from lastcall.drill.running.process import free_port
from lastcall.report import FORMATS
from tests.support.workloads import eventually

MARKER = "s3cr3tmarker"
# It prints and returns all that it is given. Its first argument says how it goes wrong.
SERVICE = """
import itertools, os, socketserver, sys, urllib.request
mode, secret, served = sys.argv[1], sys.argv[2] + os.environ["TOKEN"], itertools.count()
print("starting with", secret, flush=True)
if mode == "rejects":
    sys.exit(f"unrecognized argument: {secret}")
WRONG = [
    f"HTTP/1.1 500 {secret}\\r\\nProxy-Status: a; details={secret}\\r\\nServer: {secret}\\r\\n\\r\\n",
    f"HTTP/1.1 302 Found\\r\\nLocation: http://me:{secret}@login/;id={secret}?{secret}\\r\\n\\r\\n",
    f"{secret} is not HTTP\\r\\n\\r\\n",
    f"HTTP/1.1 200 OK\\r\\nContent-Length: {secret}\\r\\n\\r\\n",
]
class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        if not (request := self.request.recv(65536)):
            return
        print(request, flush=True)
        number = next(served)
        if "DEP" in os.environ:
            urllib.request.urlopen(os.environ["DEP"] + "/stock?key=" + os.environ["TOKEN"]).close()
        if mode == "crashes" and number > 3:
            os._exit(1)
        reply = f"HTTP/1.1 200 OK\\r\\nConnection: close\\r\\nServer: {secret}\\r\\n\\r\\n{secret}"
        if mode == "redirects" or (mode == "errs" and number > 3):
            reply = WRONG[1 if mode == "redirects" else number % len(WRONG)]
        self.request.sendall(reply.encode())
socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
ENV = os.environ | {"TOKEN": MARKER}
REQUEST = ["-H", f"Authorization: Bearer {MARKER}", "-X", "POST", "--body", MARKER]
PATH = f"/orders?key={MARKER}&{MARKER}"


def service(mode):
    return [sys.executable, "-c", SERVICE, mode, f"--password={MARKER}"]


def run_with_every_format(tmp_path, command, *args):
    """Its stderr and its text result, after a search of stdout and of every format for the marker."""
    outputs = [word for name in FORMATS for word in ("-o", f"{name}={tmp_path / name}")]
    done = subprocess.run(
        [sys.executable, "-m", "lastcall", command, *outputs, *args], env=ENV, capture_output=True, text=True
    )
    assert done.returncode in (1, 3), done.stderr
    documents = {"stdout": done.stdout} | {name: (tmp_path / name).read_text() for name in FORMATS}
    spellings = (MARKER, base64.b64encode(MARKER.encode()).decode())
    assert [name for name, text in documents.items() if any(each in text for each in spellings)] == []
    return done.stderr, " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("mode", "said", "on_stderr"),
    [
        ("rejects", "exited by itself with code 1", "unrecognized argument"),
        ("crashes", "cut short", ""),
        ("redirects", "status 302, a redirect", "It redirects to"),
        ("errs", "cut short", ""),
    ],
)
def test_a_drill(tmp_path, mode, said, on_stderr):
    request = [*REQUEST, "--path", PATH, "--slow-path", PATH, "--expect-text", MARKER]

    stderr, text = run_with_every_format(tmp_path, "drill", "--local", *request, "--", *service(mode))

    assert said in text
    assert on_stderr in stderr


async def test_a_load_run(tmp_path):

    port = free_port()
    server = await asyncio.create_subprocess_exec(
        *service("errs"), env=ENV | {"PORT": str(port)}, stdout=subprocess.DEVNULL
    )

    async def listening():
        try:
            return (await asyncio.open_connection("127.0.0.1", port))[1].close() or True
        except OSError:
            return False

    try:
        await eventually(listening)
        url = f"http://127.0.0.1:{port}{PATH}#{MARKER}"
        _, text = run_with_every_format(tmp_path, "load", url, "--duration", "0.3", *REQUEST)
    finally:
        server.kill()
        await server.wait()

    assert f"http://127.0.0.1:{port}/orders" in text
    assert "garbled" in (tmp_path / "json").read_text()


@pytest.mark.parametrize("mode", ["rejects", "crashes"])
def test_a_breaker_test(tmp_path, mode):
    variables = ["--dependency-env", "DEP", "--dependency-env", f"DSN=db://me:{MARKER}@{{host}}"]

    stderr, text = run_with_every_format(
        tmp_path, "breaker", *variables, *REQUEST, "--path", PATH, "--", *service(mode)
    )

    assert "exited" in text
    assert MARKER in stderr
