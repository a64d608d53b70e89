"""Faults that only a real pod has: several containers, and a Service that hides new pods."""

import pytest

from tests.support.workloads import assert_outcome, deploy, drill, server_command, service, workload


def with_backend(image, front_sleep, backend_sleep):
    """A proxy that stops well, in front of a backend that exits at its signal."""
    body = workload(image, ["node", "/app/front.js"], env={"BACKEND_PORT": 9000}, pre_stop=front_sleep)
    alone = workload(
        image,
        server_command("node"),
        env={"PORT": 9000, "ON_SIGTERM": "exit"},
        pre_stop=backend_sleep,
        probe=None,
    )
    backend = alone["spec"]["template"]["spec"]["containers"][0] | {"name": "backend", "ports": []}
    body["spec"]["template"]["spec"]["containers"].append(backend)
    return body


@pytest.mark.parametrize(
    ("backend_sleep", "options"),
    [
        pytest.param(0, ["--path", "/readyz"], id="backend-has-no-sleep"),
        pytest.param(4, ["--slow-path", "/slow"], id="backend-cuts-a-slow-request", marks=pytest.mark.soak),
    ],
)
async def test_the_container_that_stopped_first_is_named(
    kube, namespace, here, servers_image, backend_sleep, options
):
    await deploy(kube, namespace, with_backend(servers_image, 3, backend_sleep))

    result = await drill("deploy/web", *here, *options)

    assert_outcome(result, "container-stopped-first")
    assert result["causes"][0]["container"] == "backend"
    assert result["causes"][0]["advice"]["sleepSeconds"] > max(3, backend_sleep)


@pytest.mark.soak
async def test_session_affinity_does_not_hide_a_pod_that_is_ready_too_soon(
    kube, namespace, here, servers_image
):
    body = workload(servers_image, server_command("node"), env={"WARM_MS": 8000}, pre_stop=10)
    await deploy(kube, namespace, body, service(sessionAffinity="ClientIP"))

    assert_outcome(await drill("deploy/web", *here), "routed-before-ready")
