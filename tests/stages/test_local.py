"""`lastcall drill --local` and `lastcall demo`, on real processes."""

import os
import re
import signal
import subprocess
import sys

import pytest

from tests.support.cases import CASES
from tests.support.demo import COMMAND
from tests.support.local_drills import drill_locally
from tests.support.workloads import assert_outcome, drill, hold_up, reach_phase, result_of, start_cli

LOOPBACK = os.environ | {"HOST": "127.0.0.1", "SHUTDOWN_DELAY_SECONDS": "3"}


def children(process):
    listed = subprocess.run(
        ["ps", "-A", "-o", "ppid=,pid=,args="], capture_output=True, text=True, check=True
    )
    rows = (line.split(None, 2) for line in listed.stdout.splitlines())
    return {int(pid): args for parent, pid, args in rows if int(parent) == process.pid}


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def start_graceful_drill():
    process = await start_cli("drill", "--local", "-o", "json", "--baseline", 1, "--", *COMMAND, env=LOOPBACK)
    await reach_phase(process, "Following")
    (runner,) = (pid for pid, args in children(process).items() if args.endswith("lastcall.load"))
    return process, runner


def test_the_demo_shows_502s_and_then_none(lastcall, tmp_path):
    done = lastcall("demo", cwd=tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
    broken, fixed = done.stdout.split("2/2")
    assert all(words in broken for words in ("prestop-missing", "broken.yaml:", "closed-while-routed"))
    assert "prestop-missing" not in fixed
    assert re.search(r"502s during the rollout: [1-9]\d* before the fix, 0 after", fixed)


@pytest.mark.parametrize("name", ["exit-after-hook", "ignore-sigterm", "close-database", "ready-early"])
async def test_verdict_and_first_cause(name):
    result = await drill_locally(CASES[name], "--baseline", 1)

    assert_outcome(result, CASES[name].cause)
    assert any("simulated" in note for note in result["notes"])


async def test_a_starved_runner_gives_inconclusive_and_blames_nobody():
    process, runner = await start_graceful_drill()

    await hold_up(runner, 6)
    result = await result_of(process)

    assert result["verdict"] == "inconclusive"
    assert "did not keep up" in result["reasons"][0]
    assert len(result["reasons"]) == 1


async def test_a_drill_that_is_itself_held_up_is_inconclusive():
    process, _ = await start_graceful_drill()

    await hold_up(process.pid, 3)
    result = await result_of(process)

    assert result["verdict"] == "inconclusive"
    assert any("lastcall was held up" in reason for reason in result["reasons"]), result["reasons"]


@pytest.mark.parametrize(
    ("whom", "stop", "named"),
    [
        ("cli", signal.SIGINT, "interrupted"),
        ("cli", signal.SIGTERM, "interrupted"),
        ("runner", signal.SIGKILL, "runner"),
    ],
)
async def test_a_drill_that_is_cut_short_says_why_and_leaves_no_process(whom, stop, named):
    process, runner = await start_graceful_drill()
    started = children(process)

    os.kill(runner if whom == "runner" else process.pid, stop)
    result = await result_of(process)

    assert result["verdict"] == "inconclusive"
    assert named in result["reasons"][0]
    assert not any(map(is_alive, started))


async def test_a_baseline_that_fails_restarts_nothing():
    result = await drill("--local", "--path", "/missing", "--", *COMMAND, env=LOOPBACK)

    assert (result["verdict"], result["disruptedAt"]) == ("inconclusive", [])
    assert "status 404" in result["reasons"][0]
    assert result["reasons"][1] == "Nothing was restarted."


async def test_a_service_that_cannot_bear_the_rate_is_not_restarted():
    one_at_a_time = (
        "import os, time, http.server as h\n"
        "class Slow(h.BaseHTTPRequestHandler):\n"
        "    def do_GET(self): time.sleep(0.05); self.send_response(204); self.end_headers()\n"
        "h.HTTPServer.request_queue_size = 1000\n"
        "h.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), Slow).serve_forever()"
    )

    result = await drill("--local", "--", sys.executable, "-c", one_at_a_time)

    assert (result["verdict"], result["disruptedAt"]) == ("inconclusive", [])
    assert "does not keep up with 100 requests/s" in result["reasons"][0]


async def test_a_command_that_exits_is_quoted():
    result = await drill("--local", "--", sys.executable, "-c", "raise SystemExit('no config')")

    assert result["verdict"] == "inconclusive"
    assert "no config" in result["reasons"][0]


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["--local", "--", "/no/such/server"], "cannot run /no/such/server"),
        (["--local", "--pre-stop", "31", "--", "true"], "longer than the grace period"),
        (["--local", "--evict", "--", "true"], "--evict does not go with --local"),
        (["--local", "--rate", "nan", "--", "true"], "--rate: "),
        (["--local", "--baseline", "0", "--", "true"], "--baseline: "),
        (["deploy/web", "--pre-stop", "3"], "--pre-stop needs --local"),
        (["deploy/web", "--fault", "none"], "only to the demo"),
        (["demo", "--evict"], "does not apply to the demo"),
        (["--local", "--readiness", "http", "--", "true"], "--readiness: must be tcp, none or a path"),
        (["--local", "--", ""], "cannot run an empty command"),
        (["deploy/web", "--trigger", ""], "--trigger is empty"),
        (["deploy/web", "--url", ""], "--url is empty"),
        (["demo", "--local", "--grace", "5"], "--grace does not apply to the demo"),
        (["pod/web"], "the target must be"),
        (["deploy/web"], "it has no current context"),
    ],
)
def test_wrong_usage_is_named(lastcall, args, named):
    done = lastcall("drill", *args)

    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr
