"""`lastcall breaker` measures a real Resilience4j, and the audit reads the same from its settings."""

import pytest

from tests.servers.real_servers import spring_boot
from tests.support.breaker import checks_with, exactly, run_breaker
from tests.support.manifests import audit, rules_of, text_of

pytestmark = [pytest.mark.soak, pytest.mark.timeout(900)]
BREAKER = "RESILIENCE4J_CIRCUITBREAKER_INSTANCES_STOCK_"
RETRY = "RESILIENCE4J_RETRY_INSTANCES_STOCK_"
DEFAULT_RETRY = "RESILIENCE4J_RETRY_CONFIGS_DEFAULT_"
QUICK = {"WAITDURATIONINOPENSTATE": "2s", "PERMITTEDNUMBEROFCALLSINHALFOPENSTATE": "3"}
SWITCHES = {"ENABLEEXPONENTIALBACKOFF": "true", "ENABLERANDOMIZEDWAIT": "true"}


def named(prefix, properties):
    return {prefix + name: str(value) for name, value in properties.items()}


def measure(lastcall, path, env):
    options = ["--dependency-env", "DEPENDENCY_URL", "--path", path]
    return run_breaker(lastcall, *options, "--", *spring_boot(), env=env)


@pytest.mark.parametrize(
    ("window", "fewest", "after_five_successes"),
    [
        # The window caps the minimum number of calls, which is 100 by default.
        ({"SLIDINGWINDOWSIZE": 10}, 5, 5),
        ({"SLIDINGWINDOWSIZE": 20, "MINIMUMNUMBEROFCALLS": 10, "FAILURERATETHRESHOLD": 70}, 7, 12),
        ({"SLIDINGWINDOWTYPE": "TIME_BASED", "SLIDINGWINDOWSIZE": 8, "MINIMUMNUMBEROFCALLS": 10}, 5, 5),
    ],
    ids=["count", "count with a minimum", "time"],
)
def test_a_breaker_is_measured_as_it_is_set(lastcall, window, fewest, after_five_successes):
    env = named(BREAKER, QUICK | window)

    def is_within(failures):
        exact = {"failureThreshold": failures, "openSeconds": 2, "halfOpenCalls": 3}
        profile = {"breaker": {name: {"min": value, "max": value} for name, value in exact.items()}}
        return "breaker-out-of-bounds" not in rules_of(audit(text_of(env=env), profile))

    result = measure(lastcall, "/breaker", env)

    seen = result["measurements"]
    assert result["verdict"] == "pass", result["reasons"]
    assert (seen["failuresToOpen"], seen["halfOpenCalls"]) == (exactly(after_five_successes), exactly(3))
    assert seen["openSeconds"]["low"] - 0.2 <= 2 <= seen["openSeconds"]["high"] + 0.2
    assert is_within(fewest)
    assert not is_within(fewest + 1)


@pytest.mark.parametrize(
    ("env", "lacks"),
    [
        (named(RETRY, SWITCHES), {"backoff", "jitter"}),
        (named(RETRY, SWITCHES | {"WAITDURATION": "200ms"}), set()),
        (named(RETRY, {"WAITDURATION": 200, "ENABLEEXPONENTIALBACKOFF": "true"}), {"jitter"}),
        (named(RETRY, SWITCHES) | named(DEFAULT_RETRY, {"WAITDURATION": 200}), {"backoff", "jitter"}),
        (named(RETRY, {"WAITDURATION": 200}) | named(DEFAULT_RETRY, SWITCHES), set()),
    ],
    ids=["no wait", "a wait", "backoff alone", "the base's wait", "the base's switches"],
)
def test_the_audit_finds_what_the_retries_lack(lastcall, env, lacks):
    env = env | {f"{RETRY}MAXATTEMPTS": "4"}

    result = measure(lastcall, "/retry", env)

    findings = [each for each in audit(text_of(env=env)).findings if "Resilience4j's stock" in each.message]
    assert {each.rule.removeprefix("retry-without-") for each in findings} == lacks
    assert result["measurements"]["attempts"] == exactly(4)
    assert checks_with(result, "fail") >= lacks, result["checks"]
    assert checks_with(result, "pass") >= {"backoff", "jitter"} - lacks, result["checks"]
