"""The kinds of workload, route and disruption that a drill takes."""

import pytest

from lastcall.kube.resources import (
    CONFIG_MAPS,
    DEPLOYMENTS,
    INGRESSES,
    PODS,
    REPLICA_SETS,
    ROLLOUTS,
    SERVICES,
    Resource,
)
from tests.support.certificates import self_signed
from tests.support.workloads import (
    assert_outcome,
    deploy,
    drill,
    eventually,
    expose,
    result_of,
    server_command,
    service,
    start_cli,
    story,
    workload,
)

BUDGETS = Resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
CRDS = Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", False)
soak = pytest.mark.soak


@pytest.fixture
def demo(kube, namespace, image):
    async def make(fault="none", front=None, **settings):
        await deploy(
            kube, namespace, workload(image, server_command("demo"), env={"FAULT": fault}, **settings), front
        )

    return make


def stopped(result):
    return [pod["name"] for pod in result["pods"] if pod["deleted"] is not None]


async def test_the_ingress_is_drilled_in_the_same_rollout_and_its_502s_are_counted(
    lab, kube, namespace, demo, here, record_property
):
    await demo("exit-at-once", service(type="NodePort"))
    await expose(kube, namespace)

    result = await drill("deploy/web", *here)

    record_property("result", result)
    assert_outcome(result, "closed-while-routed")
    assert set(result["byRoute"]) == {"service/web", "ingress/shop"}
    assert 0 < result["byOutcome"]["502"] <= result["byRoute"]["ingress/shop"]["dropped"]
    assert any("ingress/shop retries" in note for note in result["notes"])
    assert "NodePort address of service/web" in result["untestedRoutes"][0]


@soak
async def test_a_url_is_loaded_from_here_with_no_image(lab, kube, namespace, demo):
    await demo(pre_stop=20)  # An emulated Ingress controller on a busy machine can lag by 15 s.
    address = await expose(kube, namespace)

    result = await drill(
        "deploy/web",
        "-n",
        namespace,
        "--yes",
        "--image",
        "nowhere/none",
        "--url",
        f"http://{address}/",
        "-H",
        f"Host: {namespace}.test",
    )

    assert_outcome(result, None)
    assert list(result["byRoute"]) == ["url"]
    assert result["untestedRoutes"][0].startswith("service/web")


@soak
async def test_a_stateful_set_behind_a_headless_service(demo, here, record_property):
    await demo(front=service(clusterIP="None"), kind="StatefulSet", serviceName="web")

    result = await drill("sts/web", *here)

    record_property("result", result)
    assert_outcome(result, None)
    assert stopped(result) == ["web-0", "web-1"]
    assert sorted(pod["name"] for pod in result["pods"] if pod["new"]) == ["web-0", "web-1"]


@soak
async def test_a_daemon_set_on_one_node_is_announced_as_an_outage_and_found_so(demo, here):
    await demo(kind="DaemonSet")

    process = await start_cli("drill", "ds/web", "-o", "json", *here)
    announced = await process.stderr.readuntil(b"Measuring a baseline")

    assert b"This WILL take the service down" in announced
    assert_outcome(await result_of(process), "no-endpoints")


@soak
@pytest.mark.parametrize(
    ("fault", "cause", "pods_stopped"), [("none", None, 5), ("close-database", "errors-while-draining", 1)]
)
async def test_above_three_replicas_one_pod_goes_first(
    kube, namespace, demo, here, fault, cause, pods_stopped
):
    await demo(fault, replicas=4)

    result = await drill("deploy/web", *here)

    assert_outcome(result, cause)
    assert len(stopped(result)) == pods_stopped
    assert (await kube.get(DEPLOYMENTS, namespace, "web"))["metadata"]["generation"] == (1 if cause else 2)


@soak
async def test_evictions_repeat_under_several_runners(demo, here):
    await demo()

    result = await drill(
        "deploy/web", "--evict", "--repeat", 2, "--runners", 2, "--slow-path", "/slow", *here
    )

    assert_outcome(result, None)
    assert len(result["disruptedAt"]) == len(stopped(result)) == 2
    assert result["requests"] == pytest.approx(100 * result["duration"], rel=0.1)
    assert result["byLane"]["slow"]["requests"] > 0


async def test_an_eviction_honours_the_budget(kube, namespace, demo, here):
    await demo(replicas=1)
    spec = {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "web"}}}
    await kube.create(BUDGETS, namespace, {"metadata": {"name": "web"}, "spec": spec})

    result = await drill("deploy/web", "--evict", *here)

    assert (result["verdict"], result["disruptedAt"]) == ("inconclusive", [])
    assert "PodDisruptionBudget" in result["reasons"][0]


@soak
async def test_a_trigger_deploys_and_a_budget_allows_its_drops(namespace, demo, here):
    await demo("close-listener")
    trigger = f"kubectl -n {namespace} set env deploy/web RELEASE=2"

    result = await drill("deploy/web", "--trigger", trigger, "--max-dropped", 10_000, *here)

    assert (result["verdict"], result["disruption"], len(stopped(result))) == ("pass", "trigger", 2), story(
        result
    )
    assert result["causes"][0]["cause"] == "closed-while-routed"


@soak
async def test_https_with_an_own_ca_and_a_header_that_stays_secret(
    kube, namespace, servers_image, here, tmp_path
):
    key, certificate = self_signed(tmp_path, "DNS:shop.test")
    files = {"key": key.read_text(), "certificate": certificate.read_text()}
    await kube.create(CONFIG_MAPS, namespace, {"metadata": {"name": "tls"}, "data": files})
    body = workload(
        servers_image,
        [*server_command("uvicorn"), "--ssl-keyfile", "/tls/key", "--ssl-certfile", "/tls/certificate"],
        pre_stop=4,
    )
    pod = body["spec"]["template"]["spec"]
    pod["volumes"].append({"name": "tls", "configMap": {"name": "tls"}})
    pod["containers"][0]["volumeMounts"].append({"name": "tls", "mountPath": "/tls"})
    pod["containers"][0]["readinessProbe"]["httpGet"]["scheme"] = "HTTPS"
    await deploy(kube, namespace, body, service(port_name="https"))
    options = [
        "--ca",
        certificate,
        "-X",
        "POST",
        "--body",
        "{}",
        "-H",
        "Authorization: hunter2",
        "--lanes",
        "fresh",
        "--rate",
        20,
    ]

    wrong_name = await drill("deploy/web", *options, *here)
    result = await drill("deploy/web", "--server-name", "shop.test", *options, *here)

    assert (wrong_name["verdict"], wrong_name["disruptedAt"]) == ("inconclusive", [])
    assert_outcome(result, None)
    assert "hunter2" not in str([wrong_name, result])


@soak
async def test_an_argo_rollout_is_drilled_by_eviction(kube, namespace, image, here, lastcall):
    """Argo's controller is not here: a ReplicaSet stands in, named and labelled as it would make one."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": schema}
    names = {"kind": "Rollout", "plural": "rollouts"}
    spec = {"group": "argoproj.io", "scope": "Namespaced", "names": names, "versions": [version]}
    await kube.create(CRDS, None, {"metadata": {"name": "rollouts.argoproj.io"}, "spec": spec})
    try:
        pods = workload(image, server_command("demo"))["spec"]
        pods["template"]["metadata"]["labels"]["rollouts-pod-template-hash"] = "5d8f"
        await kube.create(CONFIG_MAPS, namespace, {"metadata": {"name": "web-app"}})
        await kube.create(SERVICES, namespace, service())
        await kube.create(REPLICA_SETS, namespace, {"metadata": {"name": "web-5d8f"}, "spec": pods})

        async def ready():
            return (await kube.get(REPLICA_SETS, namespace, "web-5d8f"))["status"].get("readyReplicas") == 2

        await eventually(ready)
        status = {
            "observedGeneration": "1",
            "phase": "Healthy",
            "replicas": 2,
            "updatedReplicas": 2,
            "availableReplicas": 2,
        }
        await kube.create(ROLLOUTS, namespace, {"metadata": {"name": "web"}, "spec": pods, "status": status})

        assert "use an eviction or a trigger" in lastcall("drill", "rollout/web", *here).stderr
        assert_outcome(await drill("rollout/web", "--evict", *here), None)
    finally:
        await kube.delete(CRDS, None, "rollouts.argoproj.io")


@soak
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("none", None),
        ("exit-at-once", "closed-while-routed"),
        ("cut-keepalive", "cut-in-flight"),
        ("ready-early", "routed-before-ready"),
    ],
)
async def test_the_demo_drops_real_502s_and_is_removed(kube, namespace, here, fault, cause):
    result = await drill("demo", "--fault", fault, *here)

    assert_outcome(result, cause)
    assert result["byOutcome"].get("502", 0) == result["dropped"]
    assert [await kube.items(kind, namespace) for kind in (PODS, DEPLOYMENTS, SERVICES)] == [[], [], []]


async def calibrate(kube, namespace, *options):
    result = await result_of(await start_cli("calibrate", "-o", "json", *options))

    assert result["verdict"] == "pass", story(result)
    deleted = max(pod["deleted"] for pod in result["pods"] if pod["deleted"] is not None)
    assert all(drop["sent"] - deleted < result["routingLagSeconds"] for drop in result["drops"])
    assert [await kube.items(kind, namespace) for kind in (PODS, INGRESSES)] == [[], []]
    return result


async def test_calibrate_measures_a_services_routing_lag(kube, namespace, here, record_property):
    result = await calibrate(kube, namespace, "--repeat", 1, "--longest-lag", 8, *here)

    record_property("result", result)
    assert result["reasons"][1].startswith("Service routing went on for")


@soak
async def test_calibrate_through_an_ingress(lab, kube, namespace, here, record_property):
    result = await calibrate(kube, namespace, "--host", f"{namespace}.test", "--repeat", 2, *here)

    record_property("result", result)
    assert len(result["byRoute"]) == 1
    assert result["reasons"][1].startswith("Ingress routing went on for")
