"""What else goes on in a real namespace neither harms its users nor changes the verdict."""

import secrets

import pytest

from lastcall.drill.engine import run_drill
from lastcall.kube import client
from lastcall.kube.resources import DEPLOYMENTS, ENDPOINT_SLICES, PODS, SERVICES
from lastcall.model.base import WorkloadRef
from lastcall.model.options import ClusterOptions, DrillOptions, RunnerSettings
from lastcall.stages.cluster.following import pods as pod_facts
from lastcall.stages.cluster.stage import ClusterStage
from tests.support.installation import QUOTAS
from tests.support.webhook import mutating_webhook
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    eventually,
    reach_phase,
    result_of,
    server_command,
    service,
    start_cli,
    story,
    workload,
)

pytestmark = pytest.mark.soak


@pytest.fixture
def demo(image):
    return lambda **settings: workload(image, server_command("demo"), **settings)


async def drill_in_process(kube, namespace, image):
    """For a test that shortens one of the drill's waits."""
    target = WorkloadRef(kind="Deployment", namespace=namespace, name="web")
    stage = ClusterStage(kube, target, ClusterOptions(), RunnerSettings(image=image), "brief")
    return await run_drill(stage, DrillOptions())


async def test_a_service_that_selects_the_runners_label_sends_it_nothing(
    kube, namespace, demo, here, lastcall
):
    await deploy(kube, namespace, demo(replicas=1))
    front = service("front", "front", ports=[{"port": 80, "targetPort": 8080}])
    await kube.create(SERVICES, namespace, front)
    label = ["--runner-label", "app=front"]

    process = await start_cli("drill", "deploy/web", "-o", "json", *label, *here)
    await reach_phase(process, "Following")
    (found,) = await kube.items(ENDPOINT_SLICES, namespace, labelSelector="kubernetes.io/service-name=front")

    assert [endpoint["conditions"]["ready"] for endpoint in found["endpoints"]] == [False]
    assert_outcome(await result_of(process), None)
    assert "service/front would send its traffic" in lastcall("drill", "demo", *label, *here).stderr


async def test_a_quota_that_holds_the_rollout_up_for_a_while(kube, namespace, demo, here):
    await deploy(kube, namespace, demo(replicas=1))
    process = await start_cli("drill", "deploy/web", "--baseline", 5, "-o", "json", *here)
    await reach_phase(process, "baseline")
    await kube.create(QUOTAS, namespace, {"metadata": {"name": "two"}, "spec": {"hard": {"pods": "2"}}})

    async def refused():
        return "FailedCreate" in str((await kube.get(DEPLOYMENTS, namespace, "web"))["status"])

    await eventually(refused)
    await kube.delete(QUOTAS, namespace, "two")

    assert_outcome(await result_of(process), None)


async def test_a_trigger_on_a_partition_follows_the_pods_that_are_replaced(kube, namespace, demo, here):
    strategy = {"rollingUpdate": {"partition": 1}}
    await deploy(kube, namespace, demo(kind="StatefulSet", replicas=3, updateStrategy=strategy))

    result = await drill("sts/web", "--trigger", f"kubectl -n {namespace} set env sts/web RELEASE=2", *here)

    assert_outcome(result, None)
    assert sorted(pod["name"] for pod in result["pods"] if pod["gone"]) == ["web-1", "web-2"]


@pytest.mark.parametrize(("place", "cause"), [("initContainers", None), ("containers", "killed-at-deadline")])
async def test_a_sidecar_that_ignores_the_signal_is_named(kube, namespace, image, demo, here, place, cause):
    body = demo(replicas=1, grace=9)
    sidecar = {"name": "logs", "image": image, "command": ["sleep", "inf"]}
    sidecar |= {"restartPolicy": "Always"} if place == "initContainers" else {}
    body["spec"]["template"]["spec"].setdefault(place, []).append(sidecar)
    await deploy(kube, namespace, body)

    result = await drill("deploy/web", *here)

    assert_outcome(result, cause)
    assert " logs " in (result["causes"][0]["fix"] if cause else result["notes"][0])


async def test_a_pod_that_someone_else_kills_is_not_the_rollouts(kube, namespace, demo, here):
    await deploy(kube, namespace, demo(replicas=3))
    process = await start_cli("drill", "deploy/web", "--evict", "-o", "json", *here)
    await reach_phase(process, "Following")

    pods = await kube.items(PODS, namespace, labelSelector="app=web")
    running = [pod["metadata"] for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    victim = min(running, key=lambda metadata: metadata["creationTimestamp"])["name"]
    await kube.call("DELETE", PODS.path(namespace, victim), gracePeriodSeconds="1")
    result = await result_of(process)

    assert result["verdict"] != "fail", story(result)
    assert f"Not caused by the drill: {victim} was stopped by something else." in result["notes"]


async def test_watches_that_the_server_ends_are_taken_up_again(kube, namespace, image, demo, monkeypatch):
    monkeypatch.setattr(client, "WATCH_SECONDS", 1)
    await deploy(kube, namespace, demo(replicas=1, pre_stop=["/bin/missing"]))

    result = await drill_in_process(kube, namespace, image)

    assert (result.verdict, [cause.cause for cause in result.causes]) == ("fail", ["hook-failed"])
    assert "in container web" in result.causes[0].evidence


async def test_what_a_webhook_changes_is_not_someone_elses_deploy(lab, kube, namespace, demo, here, tmp_path):
    def mutate(found):
        if found["kind"] == "Deployment":
            return {
                "op": "add",
                "path": "/spec/template/metadata/labels/stamp",
                "value": secrets.token_hex(4),
            }
        if "readinessProbe" in found["spec"]["containers"][0]:
            # As Istio's injector does.
            return {"op": "add", "path": "/spec/containers/0/readinessProbe/httpGet/path", "value": "/"}
        return None

    async with mutating_webhook(kube, namespace, mutate, tmp_path):
        await deploy(kube, namespace, demo(replicas=1))
        before = await kube.get(DEPLOYMENTS, namespace, "web")
        result = await drill("deploy/web", "--path", "/readyz", *here)

    after = await kube.get(DEPLOYMENTS, namespace, "web")
    assert len({each["spec"]["template"]["metadata"]["labels"]["stamp"] for each in (before, after)}) == 2
    assert result["reasons"][0].startswith("The drilled path is the readiness route"), story(result)


async def test_a_pod_left_on_a_lost_node_is_not_waited_for(kube, namespace, image, demo, monkeypatch):
    await deploy(kube, namespace, demo(replicas=1))
    (pod,) = await kube.items(PODS, namespace)
    metadata = {"name": "left", **{key: pod["metadata"][key] for key in ("labels", "ownerReferences")}}
    spec = pod["spec"] | {"nodeName": "lost", "terminationGracePeriodSeconds": 1}
    await kube.create(PODS, namespace, {"metadata": metadata, "spec": spec})
    monkeypatch.setattr(pod_facts, "STUCK_SECONDS", 5)

    async def stuck():
        return pod_facts.is_stuck(await kube.get(PODS, namespace, "left"))

    await eventually(stuck)
    result = await drill_in_process(kube, namespace, image)

    assert result.verdict == "pass", result.reasons
    assert "left" not in [pod.name for pod in result.pods]


async def test_a_pod_that_never_goes_ends_the_drill(kube, namespace, image, demo, monkeypatch):
    await deploy(kube, namespace, demo(replicas=1, grace=9))
    (pod,) = await kube.items(PODS, namespace)
    name = pod["metadata"]["name"]
    await kube.patch(PODS, namespace, name, {"metadata": {"finalizers": ["lastcall.dev/test"]}})
    monkeypatch.setattr(pod_facts, "STUCK_SECONDS", 1)

    result = await drill_in_process(kube, namespace, image)
    await kube.patch(PODS, namespace, name, {"metadata": {"finalizers": None}})

    assert result.verdict == "inconclusive"
    assert f"{name} is still there long after its grace period" in result.reasons[0]


async def test_a_service_that_routes_within_the_node(kube, namespace, demo, here):
    await deploy(kube, namespace, demo(replicas=1), service(internalTrafficPolicy="Local"))

    result = await drill("deploy/web", *here)

    assert_outcome(result, None)
    assert "service/web sends each runner's connections to only some of the pods." in result["notes"]
