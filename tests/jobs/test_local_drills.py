"""Local drills of the demo's worker, as a user runs them."""

import asyncio
import json
import sys

import pytest

from tests.support.job_workers import PATTERNS
from tests.support.workloads import assert_outcome, drill, story

QUICK = ["--local", "--baseline", 0.5, "--job-wait", 1]
WORKER = [sys.executable, "-m", "lastcall.demo.worker"]
# Beside its jobs it prints 10,000 lines a second, and now and then one of 5 MB.
FLOOD = """
import itertools, os, runpy, threading, time
def flood():
    for turn in itertools.count():
        os.write(1, b"a" * 5_000_000 + b"\\n" if turn % 100 == 0 else (b"a" * 99 + b"\\n") * 100)
        time.sleep(0.01)
threading.Thread(target=flood, daemon=True).start()
runpy.run_module("lastcall.demo.worker", run_name="__main__")
"""


async def drill_worker(folder, stop, *options, patterns=PATTERNS, worker=WORKER):
    folder.mkdir(exist_ok=True)
    enqueue = ["--enqueue", f"touch {folder}/{{id}}"]
    return await drill(*QUICK, *patterns, *enqueue, *options, "--", *worker, folder, "--stop", stop)


async def test_each_way_to_stop_gets_its_verdict(tmp_path, lastcall):
    stops = {"finish": None, "drop": "job-lost", "put-back": "job-repeated"}

    results = await asyncio.gather(*(drill_worker(tmp_path / stop, stop) for stop in stops))

    for result, cause in zip(results, stops.values(), strict=True):
        assert_outcome(result, cause)
        jobs = result["jobs"]
        assert (bool(jobs["lost"]), bool(jobs["repeated"])) == (cause == "job-lost", cause == "job-repeated")
        assert jobs["started"] == jobs["done"] + jobs["lost"]
    saved = tmp_path / "drop.json"
    saved.write_text(json.dumps(results[1]))
    assert "job lost" in lastcall("report", saved).stdout


@pytest.mark.soak
async def test_repeats_can_be_allowed(tmp_path):
    result = await drill_worker(tmp_path, "put-back", "--allow-repeats")

    assert_outcome(result, None)
    assert result["jobs"]["repeated"]


@pytest.mark.soak
@pytest.mark.parametrize(("stop", "cause"), [("finish", None), ("drop", "job-lost")])
async def test_a_worker_that_logs_only_ends_is_followed_by_our_ids(tmp_path, stop, cause):
    assert_outcome(await drill_worker(tmp_path, stop, patterns=PATTERNS[2:]), cause)


@pytest.mark.soak
async def test_a_flood_and_a_pattern_that_backtracks_hold_nothing_up(tmp_path):
    patterns = ["--job-started", r"(?:a+)*job (\S+) started", "--job-done", r"(?:a|aa)*job (\S+) done"]

    result = await drill_worker(tmp_path, "finish", patterns=patterns, worker=[sys.executable, "-c", FLOOD])

    assert_outcome(result, None)


@pytest.mark.soak
async def test_with_no_job_nothing_is_measured(tmp_path):
    result = await drill(*QUICK, *PATTERNS, "--", *WORKER, tmp_path)

    assert result["verdict"] == "inconclusive", story(result)
    assert result["checks"][-1]["reason"] == "jobs-unseen"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--job-started", "(a)"], "needs --job-done"),
        (["--job-done", "(a)"], "needs --job-started"),
        (["--job-started", "(a", "--job-done", "(b)"], "--job-started is not a regular expression"),
        (["--job-started", "(a)", "--job-done", "b"], "--job-done needs exactly one group"),
        (["--job-started", "(a)", "--job-done", r"(\S{900})"], "too large a pattern"),
        (["--enqueue", " "], "--enqueue is empty"),
    ],
)
def test_options_that_cannot_work_are_refused(lastcall, options, said):
    refused = lastcall("drill", "--local", *options, "--", "true")

    assert refused.returncode == 2
    assert said in refused.stderr
