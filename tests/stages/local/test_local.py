"""`lastcall drill --local` and `lastcall demo`, on real processes."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from lastcall.drill.engine import run_drill
from lastcall.drill.running.process import pid_1_launcher
from lastcall.model.options import DrillOptions, LocalOptions
from lastcall.stages.local.stage import LocalStage
from tests.support.cases import CASES
from tests.support.demo import COMMAND
from tests.support.local_drills import drill_locally
from tests.support.workloads import (
    assert_outcome,
    drill,
    eventually,
    hold_up,
    reach_phase,
    result_of,
    start_cli,
)

LOOPBACK = os.environ | {"HOST": "127.0.0.1", "SHUTDOWN_DELAY_SECONDS": "3"}
QUICK = ["--replicas", 1, "--baseline", 0.5]
ONLY_IPV6 = {"HOST": "::1", "SHUTDOWN_DELAY_SECONDS": "0"}
NO_HANDLER = (
    "import os, http.server as h\n"
    "class Empty(h.BaseHTTPRequestHandler):\n"
    "    def do_GET(self): self.send_response(204); self.end_headers()\n"
    "h.ThreadingHTTPServer(('127.0.0.1', int(os.environ['PORT'])), Empty).serve_forever()"
)


def processes():
    """The parent and command line of each that has not ended, by its id."""
    listed = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(None, 3) for line in listed.splitlines())
    return {int(pid): (int(parent), args) for pid, parent, state, args in rows if not state.startswith("Z")}


def descendants(root):
    found, listed = {}, processes()
    while more := {
        pid: args for pid, (parent, args) in listed.items() if parent in (root, *found) and pid not in found
    }:
        found |= more
    return found


def has_ipv6_loopback():
    with suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


async def start_graceful_drill():
    process = await start_cli("drill", "--local", "-o", "json", "--baseline", 1, "--", *COMMAND, env=LOOPBACK)
    await reach_phase(process, "Following")
    (runner,) = (pid for pid, args in descendants(process.pid).items() if args.endswith("lastcall.load"))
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
    started = descendants(process.pid)

    os.kill(runner if whom == "runner" else process.pid, stop)
    result = await result_of(process)

    assert result["verdict"] == "inconclusive"
    assert named in result["reasons"][0]
    assert not started.keys() & processes().keys()


async def test_a_baseline_that_fails_restarts_nothing():
    result = await drill("--local", "--path", "/missing", "--", *COMMAND, env=LOOPBACK)

    assert (result["verdict"], result["disruptedAt"]) == ("inconclusive", [])
    assert "status 404" in result["reasons"][0]
    assert result["reasons"][1] == "Nothing was restarted."


async def test_a_service_that_cannot_bear_the_rate_is_not_restarted():
    one_at_a_time = (
        "import os, time, http.server as h\n"
        "class Slow(h.BaseHTTPRequestHandler):\n"
        "    server_version = 'gunicorn'\n"
        "    def do_GET(self): time.sleep(0.05); self.send_response(204); self.end_headers()\n"
        "h.HTTPServer.request_queue_size = 1000\n"
        "h.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), Slow).serve_forever()"
    )

    result = await drill("--local", "--", sys.executable, "-c", one_at_a_time)

    assert (result["verdict"], result["disruptedAt"]) == ("inconclusive", [])
    assert {pod["containers"][0]["server"] for pod in result["pods"]} == {"gunicorn"}
    assert "does not keep up with 100 requests/s" in result["reasons"][0]


async def test_a_drill_that_is_killed_leaves_no_server():
    process, _ = await start_graceful_drill()
    started = descendants(process.pid)
    assert sum("lastcall.demo" in args for args in started.values()) >= 2

    process.kill()
    await process.wait()

    async def all_ended():
        return not started.keys() & processes().keys()

    await eventually(all_ended, 10)


@pytest.mark.skipif(not pid_1_launcher(), reason="this machine cannot start a PID namespace")
@pytest.mark.parametrize(
    "command",
    [
        pytest.param(["sh", "-c", f"{shlex.join(COMMAND)}; exit"], id="shell"),
        pytest.param([sys.executable, "-c", NO_HANDLER], id="no-handler", marks=pytest.mark.soak),
    ],
)
async def test_as_on_a_cluster_a_signal_with_no_handler_is_ignored(command):
    result = await drill("--local", *QUICK, "--grace", 2, "--", *command, env=LOOPBACK)

    assert_outcome(result, "killed-at-deadline")
    (container,) = result["pods"][0]["containers"]
    assert (container["exitCode"], container["killed"]) == (137, True)
    assert container["exited"] - container["signalled"] >= 2


async def test_without_namespaces_a_death_by_the_signal_is_explained(monkeypatch):
    monkeypatch.setattr("lastcall.stages.local.replica.pid_1_launcher", tuple)
    stage = LocalStage(LocalOptions(command=["sleep", "60"], replicas=1, load=False, readiness="none"))

    result = await run_drill(stage, DrillOptions(baseline_seconds=0.5))

    assert result.pods[0].exit_code == 143
    assert any("In a container it would ignore the signal" in note for note in result.notes)


@pytest.mark.skipif(not has_ipv6_loopback(), reason="this machine has no ::1")
async def test_a_server_that_listens_on_ipv6_alone_is_drilled():
    result = await drill("--local", *QUICK, "--pre-stop", 2, "--", *COMMAND, env=os.environ | ONLY_IPV6)

    assert_outcome(result, None)


async def test_a_worker_is_drilled_without_load():
    worker = ["sh", "-c", "trap 'exit 0' QUIT; sleep 60 & wait"]
    # As after `&` in a script. A shell cannot trap a signal that it inherits as ignored.
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGQUIT, signal.SIG_IGN)}

    result = await drill(
        "--local", "--no-load", "--no-jobs", *QUICK, "--stop-signal", "QUIT", "--", *worker, **ignoring
    )

    assert (result["verdict"], result["requests"], result["pods"][0]["exitCode"]) == ("pass", 0, 0)
    assert "declared to hold no jobs" in result["reasons"][-1]


def test_a_dry_run_prints_the_plan_and_starts_nothing(lastcall, tmp_path):
    done = lastcall("drill", "--local", "--dry-run", "--path", "/cart?key=1", "--", "touch", tmp_path / "ran")

    assert done.returncode == 0, done.stderr
    assert "Load on service: GET http://localhost/cart\n" in done.stdout
    assert not (tmp_path / "ran").exists()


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
        (["deploy/web", "--no-load", "--path", "/a"], "--path does not go with --no-load"),
        (["deploy/web", "--dry-run", "-o", "json"], "does not go with -o"),
        (["deploy/web", "--skip-route", "shop"], "--skip-route: must be ingress/NAME"),
        (["pod/web"], "the target must be"),
        (["deploy/web"], "it has no current context"),
    ],
)
def test_wrong_usage_is_named(lastcall, args, named):
    done = lastcall("drill", *args)

    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr
