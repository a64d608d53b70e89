"""Workloads that get no load of their own, and what a drill leaves undone or unsaid."""

import json

import pytest

from lastcall.audit.evidence import RESTARTED_AT
from lastcall.kube.resources import DEPLOYMENTS, JOBS, SERVICES
from tests.support.workloads import assert_outcome, deploy, drill, server_command, start_cli, story, workload

POLITE = ["sh", "-c", "trap 'exit 0' TERM; sleep 600 & wait"]
DEAF = ["sleep", "600"]
SECRET = "s3cr3tmarker"


async def deploy_worker(kube, namespace, image, command, **settings):
    await deploy(kube, namespace, workload(image, command, replicas=1, probe=None, grace=4, **settings))
    await kube.delete(SERVICES, namespace, "web")


@pytest.mark.parametrize(
    ("command", "hook", "cause"),
    [
        pytest.param(POLITE, 0, None, id="polite"),
        pytest.param(DEAF, 0, "killed-at-deadline", id="deaf", marks=pytest.mark.soak),
        pytest.param(POLITE, ["/bin/missing"], "hook-failed", id="broken-hook", marks=pytest.mark.soak),
    ],
)
async def test_a_worker_is_drilled_with_no_runner(kube, namespace, image, lastcall, command, hook, cause):
    await deploy_worker(kube, namespace, image, command, pre_stop=hook)
    # A runner with this image could never start.
    args = ["deploy/web", "-n", namespace, "--image", "lastcall.local/missing:1"]

    planned = lastcall("drill", *args, "--dry-run")
    assert "will be restarted (1 pod), with no load" in planned.stdout, planned.stderr
    assert RESTARTED_AT not in str(await kube.get(DEPLOYMENTS, namespace, "web"))
    result = await drill(*args, "--yes", "--no-jobs")

    assert_outcome(result, cause)
    assert {each["check"]: each["reason"] for each in result["checks"]}["finishes-jobs"] == "no-jobs"


@pytest.mark.soak
@pytest.mark.parametrize(("fault", "cause"), [("none", None), ("exit-at-once", "closed-while-routed")])
async def test_a_backend_is_drilled_through_its_caller(kube, namespace, image, here, fault, cause):
    demo = server_command("demo")
    await deploy(kube, namespace, workload(image, demo, env={"FAULT": fault}))
    address = (await kube.get(SERVICES, namespace, "web"))["spec"]["clusterIP"]
    env = {"UPSTREAM_URL": f"http://{address}", "RETRY_ATTEMPTS": 1, "BREAKER_MAX_FAILURES": 0}
    await deploy(kube, namespace, workload(image, demo, name="front", replicas=1, env=env))

    result = await drill("deploy/web", "--service", "front", *here)

    assert_outcome(result, cause)
    assert list(result["byRoute"]) == ["service/front"]
    assert RESTARTED_AT not in str(await kube.get(DEPLOYMENTS, namespace, "front"))


@pytest.mark.parametrize(
    ("trigger", "said"),
    [
        pytest.param(f"echo token={SECRET}; exit 7", "the trigger exited with code 7", id="trigger"),
        pytest.param(
            "kubectl -n {namespace} patch deploy/web --type json -p '"
            + json.dumps(
                [{"op": "add", "path": "/spec/template/spec/containers/0/command", "value": [SECRET]}]
            )
            + "'",
            "cannot start",
            id="runtime",
            marks=pytest.mark.soak,
        ),
    ],
)
async def test_what_others_say_of_a_failure_goes_to_stderr_alone(kube, namespace, image, here, trigger, said):
    await deploy_worker(kube, namespace, image, POLITE)

    process = await start_cli(
        "drill", "deploy/web", "-o", "json", "--trigger", trigger.replace("{namespace}", namespace), *here
    )
    stdout, stderr = (each.decode() for each in await process.communicate())

    assert said in " ".join(json.loads(stdout)["reasons"]), story(json.loads(stdout))
    assert SECRET not in stdout
    assert SECRET in stderr
    assert await kube.items(JOBS, namespace) == []
