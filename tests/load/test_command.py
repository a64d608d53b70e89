import asyncio
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from lastcall.cli.options.request import LoadFlags, split_url
from lastcall.model.errors import InputError
from lastcall.model.traffic import Route
from tests.support.load import OK, Server, until


def build_request(path=None, **flags):
    return LoadFlags(**flags).request(path)


async def load(lastcall, *args):
    done = await asyncio.to_thread(lastcall, "load", *args, "--duration", 0.2, "-o", "json")
    assert "secret" not in done.stdout + done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize(("allowed", "code", "verdict"), [(1, 1, "fail"), (2, 0, "pass")])
async def test_drops_past_the_budget_fail(lastcall, allowed, code, verdict):
    async def fail_twice(exchange):
        exchange.write(OK.replace(b"200", b"502") if exchange.number < 2 else OK)

    async with Server(fail_twice) as server:
        url = f"{server.route.origin}/a b?c=é\udcff"
        exit_code, result = await load(lastcall, url, "--max-dropped", allowed, "-H", "X-Key: secret")
    assert (exit_code, result["verdict"], result["byOutcome"]) == (code, verdict, {"502": 2})
    assert [lane["requests"] for lane in result["byLane"].values()] == [10, 10]
    assert {exchange.path for exchange in server.exchanges} == {"/a%20b?c=%C3%A9%FF"}


async def test_tls_with_an_own_ca_and_name(lastcall, runner, certificate):
    context, pem = certificate
    names = set()
    context.sni_callback = lambda _socket, name, _context: names.add(name)
    async with Server(ssl=context) as server:
        _, result = await load(lastcall, "https://shop.test", "--connect-to", server.address, "--ca", pem)
        assert (result["requests"], result["dropped"], names) == (20, 0, {"shop.test"})
        route = Route(name="web", origin="https://shop.test", addresses=[server.address])
        assert "TLS certificate: self" in (await runner.check(route)).detail
        assert "mismatch" in (await runner.check(server.route, ca_pem=pem.read_text())).detail


async def test_ipv6(runner):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6")
    async with Server(host="::1") as server:
        assert (await runner.check(server.route)).served
    assert f"Host: [::1]:{server.port}\r\n".encode() in server.exchanges[0].head


async def test_ctrl_c_gives_the_result_so_far():
    async with Server() as server:
        command = ["-m", "lastcall", "load", server.route.origin, "--duration", "600", "-o", "json"]
        process = await asyncio.create_subprocess_exec(sys.executable, *command, stdout=subprocess.PIPE)
        await until(lambda: server.exchanges)
        process.send_signal(signal.SIGINT)
        result = json.loads((await process.communicate())[0])
    assert (process.returncode, result["verdict"]) == (3, "inconclusive")
    assert result["reasons"][0].startswith("interrupted")
    assert result["requests"] > 0


def test_plain_http_imports_no_other_protocol():
    code = "import sys, lastcall.cli.commands.load, lastcall.load.protocols.http; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"h2", "websockets"}.isdisjoint(modules)


def test_options_become_a_request(tmp_path):
    (tmp_path / "headers").write_bytes(b"\xef\xbb\xbf# for the shop\r\nCookie: a=1\r\n\r\n")
    request = build_request(method="post", header=[f"@{tmp_path}/headers", "cookie:b=2"], expect=["404, 3xx"])
    assert (request.method, request.headers) == ("POST", {"cookie": "a=1; b=2"})
    assert request.expect == [404, *range(300, 400)]
    assert request.protocol is None


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: build_request(header=["Bearer secret"]), "NAME: VALUE"),
        (lambda: build_request(header=["Bearer secret:x"]), "name"),
        (lambda: build_request(header=["X: secret\r\nY: 1"]), "line break"),
        (lambda: build_request(header=["X: secret\udcff"]), "not UTF-8"),
        (lambda: build_request(header=["Content-Length: 1"]), "lastcall sets it"),
        (lambda: build_request(expect=["ok"]), "--expect"),
        (lambda: build_request(timeout=0), "timeout"),
        (lambda: build_request(protocol="ftp"), "protocol"),
        (lambda: build_request(method="GET /"), "--method: must be an HTTP method"),
        (lambda: build_request(path="orders"), "begin with /"),
        (lambda: build_request(body="@/no/such/file"), "cannot read"),
        (lambda: build_request(ca=os.devnull), "no certificate"),
        (lambda: LoadFlags(lanes="slow").parsed_lanes(), "--lanes"),
        (lambda: split_url("localhost:80"), "http://"),
        (lambda: split_url("http://localhost:99999"), "port"),
        (lambda: split_url("http://[::1"), "host"),
        (lambda: split_url("http://me:secret@localhost"), "Authorization"),
    ],
)
def test_wrong_options_are_explained(call, words):
    with pytest.raises(InputError, match=words) as raised:
        call()
    assert "secret" not in str(raised.value)
