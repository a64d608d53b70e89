"""Every known way of stopping gets its verdict and its cause, on a real cluster."""

import shlex

import pytest

from tests.support.cases import CASES, cases
from tests.support.workloads import assert_outcome, deploy, drill, server_command, workload


@pytest.fixture
def deploy_case(kube, namespace, image, servers_image):
    async def make(case):
        command = server_command(case.server)
        body = workload(
            image if case.server == "demo" else servers_image,
            ["sh", "-c", f"{shlex.join(command)}; true"] if case.shell else command,
            env=case.env,
            pre_stop=case.pre_stop,
            grace=case.grace,
            probe=case.probe,
            strategy={"type": "Recreate" if case.recreate else "RollingUpdate"},
        )
        await deploy(kube, namespace, body)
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
