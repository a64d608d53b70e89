"""`lastcall breaker` on real services. The runs mostly wait, so they are made side by side."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lastcall.drill.running.process import free_port
from tests.support.breaker import EVERYTHING_ON, checks_with, exactly, run_breaker
from tests.support.demo import COMMAND, accepts, reply, scripted_server, wait_for

# -P: that folder has modules named like Python's own.
QUIRKY = [sys.executable, "-P", Path(__file__).parents[1] / "support" / "quirky_service.py"]
STOCK = ["--dependency-env", "STOCK_ADDRESS={host}:{port}"]
SLOW_TO_OPEN = {"MAX_FAILURES": "200", "WARM_UP_SECONDS": "6"}
PROFILE = """
apiVersion: lastcall.dev/v1alpha1
kind: ResilienceProfile
metadata: {name: web}
spec:
  breaker:
    failureThreshold: {max: 2, env: BREAKER_MAX_FAILURES}
    halfOpenCalls: {max: 1}
    timeoutSeconds: {max: 0.5}
"""


@pytest.fixture(scope="module")
def upstream():
    with scripted_server() as server:
        server.answer = lambda head: reply(body=json.dumps({"asked": head.split()[1]}).encode())
        yield server


@pytest.fixture(scope="module")
def runs(lastcall, upstream, tmp_path_factory):
    profile = tmp_path_factory.mktemp("breaker") / "profile.yaml"
    profile.write_text(PROFILE)
    demo = ["--dependency-env", "UPSTREAM_URL", "--", *COMMAND]
    lax = {"BREAKER_HALF_OPEN_CALLS": "1000", "UPSTREAM_TIMEOUT_SECONDS": "0", "RETRY_ATTEMPTS": "1"}
    silent = profile.with_name("silent.yaml")
    silent.write_text(PROFILE.partition("  breaker:")[0] + "  shutdown: {requirePreStop: true}")
    plans = {  # the longest first
        "bare demo": (["--profile", silent, *demo], {"HOST": "127.0.0.1", "UPSTREAM_TIMEOUT_SECONDS": "1"}),
        "slow to open": ([*STOCK, "--", *QUIRKY, "crashes-when-refused"], SLOW_TO_OPEN),
        "good demo": (demo, EVERYTHING_ON | {"RETRY_ATTEMPTS": "4", "RETRY_DELAY_SECONDS": "0.06"}),
        "retries inside": ([*STOCK, "--", *QUIRKY], {"RETRY_DELAYS": "0.1 0.1"}),
        "lax demo": (["--profile", profile, *demo], EVERYTHING_ON | lax),
        "one at a time": ([*STOCK, "--", *QUIRKY, "one-at-a-time"], {}),
        "real replies": (
            [*STOCK, "--upstream", upstream.url, "--", *QUIRKY, "needs-real-replies", "falls-back"],
            {},
        ),
        "polls health": ([*STOCK, "--", *QUIRKY, "polls-health", "crashes-when-refused"], {}),
        "polls": ([*STOCK, "--", *QUIRKY, "polls-the-same-path"], {}),
        "caches": ([*STOCK, "--", *QUIRKY, "caches"], {}),
    }
    with ThreadPoolExecutor(4) as pool:
        yield {
            name: pool.submit(run_breaker, lastcall, *args, env=env) for name, (args, env) in plans.items()
        }


def test_the_demo_passes_and_its_retries_are_seen_past_its_breaker(runs):
    result = runs["good demo"].result()
    seen = result["measurements"]
    assert (result["verdict"], checks_with(result, "fail")) == ("pass", set())
    assert [seen[name] for name in ("failuresToOpen", "attempts", "halfOpenCalls")] == [
        *map(exactly, (3, 4, 1))
    ]
    assert (seen["counts"], seen["jitter"], seen["reusesConnections"]) == ("calls", True, True)
    assert [span["state"] for span in result["breakerStates"][:3]] == ["closed", "open", "half-open"]
    states = [span["state"] for span in result["dependencyStates"]]
    assert [*dict.fromkeys(states), states[-1]] == [
        "healthy",
        "failing",
        "refusing",
        "hanging",
        "flaky",
        "healthy",
    ]


def test_a_profile_is_held_against_a_lax_breaker_without_a_timeout(runs):
    result = runs["lax demo"].result()
    assert result["verdict"] == "fail"
    assert checks_with(result, "fail") == {"failure-threshold", "half-open-calls", "timeout"}
    assert result["measurements"]["timeoutSeconds"]["high"] is None


def test_no_breaker_fails_also_under_a_profile_without_a_breaker_section(runs):
    result = runs["bare demo"].result()
    assert (result["verdict"], checks_with(result, "fail")) == ("fail", {"breaker-opens"})
    assert result["breakerStates"] == []
    (outage,) = (span for span in result["dependencyStates"] if span["state"] == "failing")
    assert outage["end"] - outage["start"] >= 30
    assert result["measurements"]["failuresToOpen"]["low"] >= 1000


def test_a_breaker_that_needs_many_failures_and_a_warm_up_is_seen_to_open(runs):
    seen = runs["slow to open"].result()["measurements"]
    assert seen["opens"] is True
    assert seen["failuresToOpen"]["high"] >= 200


def test_a_breaker_around_fixed_retries_counts_requests(runs):
    seen = runs["retries inside"].result()["measurements"]
    assert (seen["counts"], seen["failuresToOpen"], seen["attempts"]) == ("requests", exactly(4), exactly(3))
    assert (seen["backoff"], seen["reusesConnections"]) == ("fixed", False)
    assert seen["jitter"] is not True


def test_a_service_that_takes_one_request_at_a_time_is_measured(runs):
    result = runs["one at a time"].result()
    assert (result["verdict"], result["measurements"]["halfOpenCalls"]) == ("pass", exactly(1))


def test_healthy_calls_pass_through_and_a_fallback_does_not_hide_the_breaker(runs, upstream):
    result = runs["real replies"].result()
    assert (result["verdict"], result["measurements"]["failuresToOpen"]) == ("pass", exactly(4))
    assert 0 < len(upstream.requests) < result["calls"]
    assert all(text.startswith("GET /items/7 ") and upstream.address in text for _, text in upstream.requests)


def test_health_checks_are_not_counted_and_a_crash_fails(runs):
    result = runs["polls health"].result()
    assert result["measurements"]["failuresToOpen"] == exactly(4)
    assert result["verdict"] == "fail"
    assert result["reasons"][0] == "survives: exited while the dependency was refusing"


@pytest.mark.parametrize(
    ("name", "reason"), [("polls", "cannot be matched to requests"), ("caches", "not cached")]
)
def test_traffic_that_would_mislead_is_inconclusive(runs, name, reason):
    result = runs[name].result()
    assert (result["verdict"], result["checks"]) == ("inconclusive", [])
    assert reason in result["reasons"][0]


def test_a_service_that_cannot_start_shows_its_output_but_not_in_the_result(lastcall):
    done = lastcall("breaker", "-o", "json", *STOCK, "--", sys.executable, "-c", "exit('no token\\x1b[2J')")
    assert done.returncode == 3
    assert json.loads(done.stdout)["reasons"] == ["the service exited with code 1"]
    assert "no token\\x1b[2J" in done.stderr
    assert "token" not in done.stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([*STOCK, "--", "no-such-program"], "cannot run no-such-program"),
        (["--dependency-env", "STOCK=http://stock", "--", "true"], "goes in --upstream"),
        ([*STOCK, "--upstream", "stock:80", "--", "true"], "http"),
    ],
)
def test_wrong_usage_is_named(lastcall, args, message):
    done = lastcall("breaker", *args)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_report_never_replaces_the_profile(lastcall, tmp_path):
    (tmp_path / "p.yaml").write_text("kept")
    done = lastcall("breaker", *STOCK, "--profile", "p.yaml", "-o", "json=p.yaml", "--", "true", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "error: -o would overwrite p.yaml, which this run reads\n")


def test_it_sends_nothing_to_a_program_that_already_has_the_port(lastcall):
    with scripted_server() as other:
        done = lastcall("breaker", *STOCK, "--port", other.server_address[1], "--", *QUIRKY)
    assert (done.returncode, other.requests) == (2, [])
    assert "is not free" in done.stderr


def test_an_interrupt_stops_the_service_and_is_inconclusive():
    port = free_port()
    args = ["breaker", "-o", "json", "--port", str(port), *STOCK, "--", *QUIRKY, "stays-open"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "lastcall", *args], **pipes) as run:
        assert any("the breaker is open" in line for line in run.stderr)
        run.send_signal(signal.SIGTERM)
        assert json.loads(run.stdout.read())["reasons"] == ["the run was interrupted"]
        assert run.wait(30) == 3
    wait_for(lambda: not accepts(port))
