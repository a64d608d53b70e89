"""Each server that is marked as drilled fails as it comes, and passes with a sleep and exactly its remedy."""

import asyncio
import os
import signal
import sys
import threading
import time
from contextlib import AsyncExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from lastcall.drill.running.process import Process, free_port
from lastcall.servers import SERVERS, Remedy
from tests.servers.real_servers import COMMANDS
from tests.support.workloads import assert_outcome, drill, eventually, story

pytestmark = pytest.mark.soak
DRILLED = [name for name, server in SERVERS.items() if server.drilled and not server.runs_jobs]
SLEEP = 4
# Neither their commands here nor their replies name them.
UNRECOGNISED = ("php-fpm", "HAProxy", "Tomcat", "Spring Boot", "Go net/http")


class Backend(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        time.sleep(3 if self.path == "/slow" else 0.05)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


@pytest.fixture(scope="module")
def backend():
    """What the proxies stand in front of."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def command_of(tmp_path, backend, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(sys.executable).parent}")
    return lambda name, remedy: COMMANDS[name](tmp_path, backend, remedy)


@pytest.fixture
def drill_server(command_of, record_property):
    async def run(name, remedy, sleep):
        command = command_of(name, remedy)
        options = ["--pre-stop", sleep, "--stop-signal", remedy.stop_signal or "SIGTERM", "--readiness", "/"]
        options += ["--routing-lag", 2, "--grace", 15, "--rate", 50, "--slow-path", "/slow"]
        result = await drill("--local", *options, "--", *command, env=os.environ | dict(remedy.variables))
        record_property("result", result)
        return result

    return run


@pytest.mark.parametrize("name", DRILLED)
async def test_it_fails_as_it_comes(name, drill_server):
    """With the sleep, if its remedy says that the sleep is not enough."""
    remedy = SERVERS[name].remedy
    needs_more = remedy.stop_signal or remedy.flags or remedy.variables or remedy.lines

    result = await drill_server(name, Remedy(), SLEEP if needs_more else 0)

    assert result["verdict"] == "fail", story(result)
    if needs_more and name not in UNRECOGNISED:
        assert any(remedy.text in cause["fix"] for cause in result["causes"]), story(result)


@pytest.mark.parametrize("name", DRILLED)
async def test_it_passes_with_its_remedy(name, drill_server):
    result = await drill_server(name, SERVERS[name].remedy, SLEEP)

    assert result["verdict"] == "pass", story(result)


@pytest.mark.parametrize("name", DRILLED)
async def test_with_its_remedy_it_answers_requests_that_end_at_different_times(name, command_of):
    """A plain client, so that the remedy does not rest on the drill alone."""
    remedy, port = SERVERS[name].remedy, free_port()
    server = await Process.start(list(map(str, command_of(name, remedy))), port, dict(remedy.variables))
    async with AsyncExitStack() as stack:
        stack.push_async_callback(server.close)
        client = httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", headers={"Connection": "close"})
        await stack.enter_async_context(client)

        async def serves():
            with suppress(httpx.TransportError):
                return (await client.get("/")).is_success

        await eventually(serves)
        requests = []
        for pause in (1, 1, 0.5):
            requests.append(asyncio.create_task(client.get("/slow")))
            await asyncio.sleep(pause)
        server.signal_leader(signal.Signals[remedy.stop_signal or "SIGTERM"])

        assert [reply.status_code for reply in await asyncio.gather(*requests)] == [200] * 3


async def test_the_signal_alone_does_not_mend_php_fpm(drill_server):
    result = await drill_server("php-fpm", Remedy(stop_signal="SIGQUIT"), SLEEP)

    assert result["verdict"] == "fail", story(result)


async def test_the_timeout_alone_does_not_mend_quarkus(drill_server):
    result = await drill_server("Quarkus", Remedy(variables=SERVERS["Quarkus"].remedy.variables), SLEEP)

    assert_outcome(result, "cut-in-flight")
