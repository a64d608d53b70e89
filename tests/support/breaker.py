"""The demo's variants that `lastcall breaker` must tell apart."""

import json
import os

from tests.support.demo import COMMAND

EVERYTHING_ON = {
    "HOST": "127.0.0.1",
    "RETRY_ATTEMPTS": "3",
    "BREAKER_MAX_FAILURES": "3",
    "BREAKER_OPEN_SECONDS": "1",
    "UPSTREAM_TIMEOUT_SECONDS": "1",
}
# What each changes, and the checks that must then fail.
VARIANTS = {
    "everything-on": ({}, set()),
    "no-breaker": ({"BREAKER_MAX_FAILURES": "0"}, {"breaker-opens"}),
    "all-pass-half-open": ({"BREAKER_HALF_OPEN_CALLS": "1000"}, {"half-open-calls"}),
    "fixed-delay": ({"RETRY_BACKOFF_FACTOR": "1", "RETRY_JITTER": "false"}, {"backoff", "jitter"}),
    "no-jitter": ({"RETRY_JITTER": "false"}, {"jitter"}),
    "no-timeout": ({"UPSTREAM_TIMEOUT_SECONDS": "0"}, {"timeout"}),
}
EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


def run_breaker(lastcall, *args, env=None):
    done = lastcall("breaker", "-o", "json", *args, env={**os.environ, **(env or {})})
    assert "Traceback" not in done.stderr, done.stderr
    assert done.stdout, (done.returncode, done.stderr)
    result = json.loads(done.stdout)
    assert done.returncode == EXIT_CODES[result["verdict"]]
    return result


def run_variant(lastcall, name):
    env = EVERYTHING_ON | VARIANTS[name][0]
    return run_breaker(lastcall, "--dependency-env", "UPSTREAM_URL", "--", *COMMAND, env=env)


def checks_with(result, status):
    return {check["name"] for check in result["checks"] if check["status"] == status}


def assert_variant(result, name):
    failing = VARIANTS[name][1]
    assert checks_with(result, "fail") == failing, result["checks"]
    assert result["verdict"] == ("fail" if failing else "pass"), result["reasons"]
    seen = result["measurements"]
    assert seen["attempts"] == exactly(3)
    if name != "no-breaker":
        assert seen["failuresToOpen"] == exactly(3)
        assert seen["halfOpenCalls"] == ({"low": 20, "high": None} if "half-open" in name else exactly(1))


def exactly(number):
    return {"low": number, "high": number}
