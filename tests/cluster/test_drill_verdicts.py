"""Every known way of stopping gets its verdict and its cause, on a real cluster."""

import pytest

from tests.support.cases import CASES, cases
from tests.support.workloads import assert_outcome, deploy, drill


@pytest.fixture
def deploy_case(kube, namespace, image, servers_image):
    async def make(case):
        await deploy(kube, namespace, case.workload(image, servers_image))
        return ["deploy/web", "-n", namespace, "--image", image, "--yes", *case.options]

    return make


@pytest.mark.parametrize(
    "case", cases({"graceful", "exit-after-hook", "shell-as-pid-1", "hook-binary-missing"})
)
async def test_verdict_and_first_cause(deploy_case, case, record_property):
    result = await drill(*await deploy_case(case))

    record_property("result", result)
    assert_outcome(result, case.cause)
    old = [pod for pod in result["pods"] if not pod["new"]]
    assert len(old) == result["reach"]["podsStopped"] == 2
    assert all(pod["deleted"] <= pod["exited"] <= pod["gone"] for pod in old)


@pytest.mark.soak
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", ["graceful", "exit-after-hook"])
async def test_twenty_drills_in_a_row_agree(deploy_case, name):
    target = await deploy_case(CASES[name])

    for _ in range(20):
        assert_outcome(await drill(*target), CASES[name].cause)
