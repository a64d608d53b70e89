"""Local drills of servers that are easy to judge wrongly."""

import sys

import pytest

from tests.support.programs import need
from tests.support.workloads import APPS, assert_outcome, drill, story

pytestmark = pytest.mark.soak


async def drill_tricky(trait, *options, pre_stop=2):
    return await drill(
        "--local", "--pre-stop", pre_stop, *options, "--", sys.executable, APPS / "tricky.py", trait
    )


@pytest.mark.parametrize(
    ("trait", "options", "cause"),
    [
        ("rare-long-replies", [], None),
        ("rare-long-replies-cut", [], "cut-in-flight"),
        ("slow-at-first", [], "routed-before-ready"),
        ("error-in-body", [], None),
        ("error-in-body", ["--expect-text", "fine"], "errors-while-draining"),
    ],
)
async def test_verdict_and_first_cause(trait, options, cause):
    assert_outcome(await drill_tricky(trait, *options), cause)


async def test_a_listener_that_stays_open_but_accepts_nothing_needs_a_sleep():
    result = await drill_tricky("stops-accepting", pre_stop=0)

    assert_outcome(result, "closed-while-routed")
    assert 3 <= result["causes"][0]["advice"]["sleepSeconds"] <= 4


async def test_replies_without_a_length_that_end_with_the_process_are_cut():
    result = await drill_tricky("no-length")

    assert_outcome(result, "cut-in-flight")
    assert "it was shorter than every earlier reply" in {drop["detail"] for drop in result["drops"]}


@pytest.mark.parametrize(
    ("trait", "options"), [("rate-limit", ["--rate", 30]), ("one-at-a-time", ["--rate", 1, "--replicas", 4])]
)
async def test_the_drills_own_requests_fail_no_service(trait, options):
    result = await drill_tricky(trait, *options)

    assert result["disruptedAt"], story(result)
    assert result["verdict"] != "fail", story(result)


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("handler_ms", [1, 10])
async def test_an_abrupt_exit_with_a_quick_handler_fails_every_time(handler_ms):
    command = ["env", "HOST=127.0.0.1", "ON_SIGTERM=exit", f"HANDLER_MS={handler_ms}", need("node")]

    for _ in range(10):
        result = await drill("--local", "--pre-stop", 2, "--", *command, APPS / "server.js")
        assert_outcome(result, "cut-in-flight")


@pytest.mark.parametrize(("drain_ms", "cause"), [(1450, "cut-in-flight"), (3000, None)])
async def test_a_drain_must_outlast_a_slow_request_that_began_just_before_the_signal(drain_ms, cause):
    command = ["env", "HOST=127.0.0.1", f"DRAIN_MS={drain_ms}", need("node"), APPS / "server.js"]

    assert_outcome(await drill("--local", "--pre-stop", 4, "--slow-path", "/slow", "--", *command), cause)


@pytest.mark.parametrize(("drain_ms", "cause"), [(1300, "cut-in-flight"), (3000, None)])
async def test_a_drain_must_outlast_a_slow_request_also_after_a_delay_of_the_servers_own(drain_ms, cause):
    settings = ["HOST=127.0.0.1", "DELAY_MS=3800", f"DRAIN_MS={drain_ms}"]
    command = ["env", *settings, need("node"), APPS / "server.js"]

    assert_outcome(await drill("--local", "--slow-path", "/slow", "--", *command), cause)
