import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.breaker import VARIANTS, assert_variant, checks_with, exactly, run_breaker, run_variant
from tests.support.programs import need

pytestmark = [pytest.mark.soak, pytest.mark.timeout(900)]


def ten_times(run):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(lambda _: run(), range(10)))


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_of_the_demo_is_told_apart_ten_times(lastcall, name):
    results = ten_times(lambda: run_variant(lastcall, name))
    print(f"{name}: {sorted(round(result['duration']) for result in results)} s")
    for result in results:
        assert_variant(result, name)


@pytest.fixture(scope="module")
def node_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    install = [need("npm"), "install", "--no-package-lock", "--ignore-scripts", "--prefix", folder]
    subprocess.run([*install, "opossum@9.0.0", "cockatiel@3.2.1"], check=True, capture_output=True)
    return folder


@pytest.mark.parametrize(("breaker", "failures"), [("sampling", 745), ("warm-up", 111)])
def test_breakers_that_need_a_rate_or_a_warm_up_are_seen_to_open(lastcall, node_project, breaker, failures):
    service = shutil.copy(Path(__file__).with_name("slow_breakers.js"), node_project)
    result = run_breaker(lastcall, "--dependency-env", "STOCK_URL", "--", "node", service, breaker)
    assert result["verdict"] == "pass", result["reasons"]
    assert result["measurements"]["failuresToOpen"]["high"] >= failures


def test_a_node_service_on_opossum_is_measured_ten_times(lastcall, node_project):
    service = shutil.copy(Path(__file__).with_name("opossum_service.js"), node_project)
    results = ten_times(lambda: run_breaker(lastcall, "--dependency-env", "STOCK_URL", "--", "node", service))
    print(f"opossum: {sorted(round(result['duration']) for result in results)} s")
    for result in results:
        seen = result["measurements"]
        assert result["verdict"] == "pass", result["reasons"]
        assert checks_with(result, "fail") == set()
        assert [seen[name] for name in ("failuresToOpen", "halfOpenCalls", "attempts")] == [
            exactly(6),
            exactly(1),
            exactly(1),
        ]
        for name, configured in {"openSeconds": 2, "timeoutSeconds": 1.5}.items():
            assert seen[name]["low"] - 0.2 <= configured <= seen[name]["high"] + 0.2
        assert seen["reusesConnections"] is True
