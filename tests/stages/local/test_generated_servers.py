"""Local drills of generated servers, whose true verdicts are known. LASTCALL_TEST_SEED picks other ones."""

import asyncio
import sys

import pytest

from tests.support.generated_servers import FIRST_SEED, Server, assert_verdicts, drill_generated
from tests.support.programs import need
from tests.support.workloads import APPS, assert_outcome, drill, server_command, story


async def drill_all(servers, at_once):
    room = asyncio.Semaphore(at_once)

    async def drilled(server):
        async with room:
            return server, await drill_generated(server)

    return await asyncio.gather(*map(drilled, servers))


async def test_a_sample():
    servers = [
        each for each in map(Server.of, range(100)) if each.language != "go" and 0.01 < each.handler < 1
    ]
    faulty, correct = ([each for each in servers if each.faulty == wanted][:2] for wanted in (True, False))

    assert_verdicts(await drill_all(faulty + correct, at_once=2))


@pytest.mark.soak
@pytest.mark.timeout(2400)
async def test_two_hundred():
    assert_verdicts(await drill_all(map(Server.of, range(FIRST_SEED, FIRST_SEED + 200)), at_once=3))


@pytest.mark.parametrize("ending", ["drain", "exit", pytest.param("close", marks=pytest.mark.soak)])
async def test_a_server_that_answers_at_once_passes_only_if_it_drains(ending):
    result = await drill_generated(Server("node", ending, 0, True, "length", 0.5, "none"))

    assert (result["verdict"] == "pass") == (ending == "drain"), story(result)


@pytest.mark.soak
@pytest.mark.parametrize("parser", ["h11", "httptools"])
async def test_uvicorn_passes_though_it_closes_requests_that_have_not_begun(parser):
    server = [sys.executable, "-m", "uvicorn", "--app-dir", APPS, "--port", "{port}", "--http", parser]

    assert_outcome(await drill("--local", "--pre-stop", 2, "--", *server, "web:instant"), None)


@pytest.mark.soak
@pytest.mark.parametrize("stop_signal", ["TERM", "QUIT"])
async def test_nginx_passes_only_with_its_graceful_signal(stop_signal):
    need("nginx")
    command = ["env", "HOST=127.0.0.1", *server_command("nginx", str(APPS))]

    result = await drill("--local", "--pre-stop", 2, "--stop-signal", stop_signal, "--", *command)

    assert (result["verdict"] == "pass") == (stop_signal == "QUIT"), story(result)
