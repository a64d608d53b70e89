"""The runner's Job on a stock Python image: what it fits, what it waits for, and how it goes."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from lastcall.kube.client import ApiError
from lastcall.kube.resources import (
    CONFIG_MAPS,
    DEPLOYMENTS,
    JOBS,
    LIMIT_RANGES,
    NAMESPACES,
    PODS,
    QUOTAS,
    Resource,
)
from lastcall.model import wire
from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import DEFAULT_BASE_IMAGE, RunnerSettings
from lastcall.stages.cluster.runners import own_pods
from lastcall.stages.cluster.runners.load_source import JobRunners
from tests.support.installation import nothing_left
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    eventually,
    reach_phase,
    start_cli,
    workload,
)

ACCOUNTS = Resource("v1", "ServiceAccount", "serviceaccounts")
PEER = {"metadata": {"name": "peer"}, "spec": {"containers": [{"name": "web"}]}}
SERVER = ["python3", "-m", "http.server", "8080"]


@asynccontextmanager
async def answering_runner(kube, namespace, **settings):
    runners = JobRunners(kube, namespace, RunnerSettings(**settings), "test", 1)
    async with AsyncExitStack() as cleanup:
        await runners.check_beside([], PEER, 60)
        (link,) = await runners.start(cleanup)
        await link.send(wire.Ping())
        assert isinstance(await link.receive(), wire.Pong)
        yield runners


async def add_quota(kube, namespace, hard):
    await kube.create(QUOTAS, namespace, {"metadata": {"name": "team"}, "spec": {"hard": hard}})

    async def counted():
        return (await kube.get(QUOTAS, namespace, "team"))["status"].get("used")

    await eventually(counted)


async def test_the_runner_and_the_demo_run_on_the_oldest_python_that_is_promised(here, servers_image):
    """The servers' image has Debian 12's Python, which is 3.11."""
    assert_outcome(await drill("demo", "--base-image", servers_image, *here), None)


async def test_it_fits_a_strict_namespace_and_takes_a_service_account(kube, namespace):
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    await kube.patch(NAMESPACES, None, namespace, {"metadata": {"labels": restricted}})
    bounds = {
        "type": "Container",
        "min": {"memory": "100Mi"},
        "max": {"memory": "256Mi", "cpu": "400m"},
        "maxLimitRequestRatio": {"cpu": "2"},
    }
    await kube.create(LIMIT_RANGES, namespace, {"metadata": {"name": "team"}, "spec": {"limits": [bounds]}})
    await add_quota(kube, namespace, {"limits.cpu": "1"})
    await kube.create(ACCOUNTS, namespace, {"metadata": {"name": "tester"}})

    async with answering_runner(kube, namespace, service_account="tester") as runners:
        (pod,) = await kube.items(PODS, namespace)

    assert runners.owner_reference.items() <= pod["metadata"]["ownerReferences"][0].items()
    assert pod["spec"]["containers"][0]["image"] == DEFAULT_BASE_IMAGE
    assert pod["spec"]["serviceAccountName"] == "tester"
    assert pod["spec"]["terminationGracePeriodSeconds"] > 0, "its deletion would be a forced one"
    assert [volume["name"] for volume in pod["spec"]["volumes"]] == ["tmp"]


async def test_an_idle_runners_pod_is_not_waited_for(kube, namespace):
    async with answering_runner(kube, namespace) as runners:
        name = (await kube.items(PODS, namespace))[0]["metadata"]["name"]
        await kube.patch(PODS, namespace, name, {"metadata": {"finalizers": ["lastcall.dev/test"]}})
        runners.note_idle()

    assert await kube.items(JOBS, namespace) == []
    await kube.patch(PODS, namespace, name, {"metadata": {"finalizers": None}})
    await nothing_left(kube, namespace)


async def test_an_idle_runner_has_left_a_quota_when_the_drill_ends(kube, namespace):
    await add_quota(kube, namespace, {"pods": "5"})

    async with answering_runner(kube, namespace) as runners:
        runners.note_idle()

    assert await kube.items(PODS, namespace) == []


async def test_it_leaves_a_quotas_last_pod_alone_and_goes_when_lastcall_is_killed(kube, namespace, here):
    await deploy(kube, namespace, workload(DEFAULT_BASE_IMAGE, SERVER, replicas=1, grace=1, probe="/"))
    await add_quota(kube, namespace, {"pods": "2"})

    result = await drill("deploy/web", *here)

    assert result["verdict"] == "inconclusive"
    assert "no room for the load runner and the rollout's new pod" in result["reasons"][0]
    assert (await kube.get(DEPLOYMENTS, namespace, "web"))["metadata"]["generation"] == 1

    await kube.delete(QUOTAS, namespace, "team")
    process = await start_cli("drill", "deploy/web", "--baseline", 600, "--rate", 5, *here)
    await reach_phase(process, "baseline")
    (job,) = await kube.items(JOBS, namespace)
    owner = JOBS.type_fields | {key: job["metadata"][key] for key in ("name", "uid")}
    owned = {"name": "owned", "labels": {"owned": "yes"}, "ownerReferences": [owner]}
    await kube.create(CONFIG_MAPS, namespace, {"metadata": owned})
    process.kill()
    await process.wait()

    async def gone():
        left = await kube.items(CONFIG_MAPS, namespace, labelSelector="owned")
        return not (left or await kube.items(JOBS, namespace))

    await eventually(gone, 60)


@pytest.mark.soak
async def test_it_waits_for_a_node(kube, namespace, caplog):
    """A made-up resource that a node gains after a while stands in for an autoscaler."""
    resource = f"lastcall.dev/{namespace}"
    node = (await kube.call("GET", "/api/v1/nodes"))["items"][0]["metadata"]["name"]

    async def offer(amount, delay=0):
        await asyncio.sleep(delay)
        status = {"status": {"capacity": {resource: amount}, "allocatable": {resource: amount}}}
        await kube.patch(Resource("v1", "Node", "nodes", namespaced=False), None, node, status, "status")

    scaling = asyncio.create_task(offer("1", delay=20))
    try:
        async with answering_runner(kube, namespace, resources={"limits": {resource: "1"}}):
            assert scaling.done()
    finally:
        scaling.cancel()
        await offer(None)
    assert "for a node, since the load runner cannot be scheduled" in caplog.text


@pytest.mark.soak
@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"resources": {"requests": {"cpu": "10000"}}}, "got no node in 8 s and cannot be scheduled"),
        ({"base_image": "lastcall.local/missing:1"}, "cannot get the image .* --base-image"),
        ({"base_image": "lab.local/pause:1"}, "python3"),
        ({"service_account": "missing"}, 'serviceaccount "missing" not found'),
        ({"headers_secret": "missing"}, 'cannot start: .*secret "missing" not found'),
    ],
)
async def test_it_says_why_it_cannot_start(lab, kube, namespace, monkeypatch, settings, reason):
    monkeypatch.setattr(own_pods, "NODE_SECONDS", 8)
    with pytest.raises(EnvironmentFailedError, match=reason):
        async with answering_runner(kube, namespace, **settings):
            pass
    assert await kube.items(PODS, namespace) == []


@pytest.mark.soak
async def test_a_csi_driver_that_is_not_yet_registered_is_waited_for(kube, namespace, monkeypatch):
    monkeypatch.setattr(own_pods, "START_SECONDS", own_pods.GRACE_SECONDS + 4)
    body = workload(DEFAULT_BASE_IMAGE, SERVER, replicas=1, grace=1)
    body["spec"]["template"]["spec"]["volumes"] = [{"name": "app", "csi": {"driver": "late.csi.test"}}]
    made = await kube.create(DEPLOYMENTS, namespace, body)
    with pytest.raises(EnvironmentFailedError, match=r"was not up in 9 s: .* not found in the list of regis"):
        await own_pods.wait_for_pods(kube, made, 1, "the demo")


async def test_a_policy_that_refuses_attach_gives_its_reason(kube, namespace):
    group = "admissionregistration.k8s.io/v1"
    policies = Resource(group, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", False)
    bindings = Resource(group, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", False)
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CONNECT"], "resources": ["pods/attach"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    specs = {
        policies: {
            "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
            "validations": [{"expression": "false", "message": "ask the platform team"}],
        },
        bindings: {"policyName": namespace, "validationActions": ["Deny"]},
    }

    async def refusal():
        try:
            async with answering_runner(kube, namespace):
                return None
        except ApiError as error:
            return str(error)

    async with AsyncExitStack() as cleanup:
        for resource, spec in specs.items():
            await kube.create(resource, None, {"metadata": {"name": namespace}, "spec": spec})
            cleanup.push_async_callback(kube.delete, resource, None, namespace)
        # A policy takes a moment to come into force.
        assert (await eventually(refusal, 60)).endswith("denied request: ask the platform team")
