"""Real rollouts that someone else starts, as the operator and `lastcall watch` see them."""

import asyncio
import json
import time

import pytest

from lastcall.kube.resources import (
    EVENTS,
    HISTORIES,
    JOBS,
    PODS,
    PROFILES,
)
from tests.support.installation import (
    kubeconfig_for,
    make,
    profile_when,
    restarts,
)
from tests.support.workloads import (
    assert_outcome,
    deploy,
    eventually,
    reach_phase,
    result_of,
    server_command,
    set_env,
    start_cli,
    steady,
    story,
    workload,
)

pytestmark = pytest.mark.usefixtures("operator")

NODE = server_command("node")
SLEEP = 4
CLOSES_AT_ONCE = "closed-while-routed"
SIDECAR = {"name": "cache", "command": ["sh", "-c", "trap 'exit 0' TERM; sleep 9999 & wait"]}
OUTLASTS = {"lifecycle": {"preStop": {"sleep": {"seconds": SLEEP + 2}}}}
# The options of each workload, and the fault and container that must be found.
FAULTY = {
    "killed": (
        {"command": ["sh", "-c", f"{' '.join(NODE)}; true"], "grace": 5},
        ("killed-at-deadline", "web"),
    ),
    "hook": ({"pre_stop": ["/bin/missing"]}, ("hook-failed", "web")),
    "quick": ({}, (CLOSES_AT_ONCE, "web")),
    "sidecar": ({"pre_stop": SLEEP + 2, "containers": SIDECAR}, ("container-stopped-first", "cache")),
    "recreate": ({"pre_stop": SLEEP, "strategy": {"type": "Recreate"}}, ("no-endpoints", None)),
}
CLEAN = {
    "sleeps": {"pre_stop": SLEEP},
    "native": {"pre_stop": SLEEP, "initContainers": SIDECAR | {"restartPolicy": "Always"}},
    "logs": {"pre_stop": SLEEP, "containers": SIDECAR | {"name": "fluent-bit"}},
    "outlasted": {"pre_stop": ["sleep", str(SLEEP)], "containers": SIDECAR | OUTLASTS},
    "gunicorn": {"pre_stop": SLEEP, "command": server_command("gunicorn")},
}
READ_ONLY = [
    {
        "apiGroups": ["", "apps", "discovery.k8s.io"],
        "resources": ["pods", "events", "services", "deployments", "endpointslices"],
        "verbs": ["get", "list", "watch"],
    }
]


def server(image, name, command=NODE, containers=None, initContainers=None, **options):  # noqa: N803
    body = workload(image, command, name=name, **options)
    pod = body["spec"]["template"]["spec"]
    for field, other in (("containers", containers), ("initContainers", initContainers)):
        pod[field] = pod.get(field, []) + ([other | {"image": image}] if other else [])
    return body


async def histories_when(kube, namespace, stops):
    """Once each workload's history has as many pods as `stops` says."""

    async def look():
        stored = (each.get("status") for each in await kube.items(HISTORIES, namespace))
        found = {each["workload"]["name"]: each for each in stored if each}
        seen = {name: sum(each["stopped"] for each in history["rollouts"]) for name, history in found.items()}
        return seen == stops and found

    return await eventually(look)


async def old_pods_gone(kube, namespace, pods):
    async def look():
        return not {each["metadata"]["uid"] for each in await kube.items(PODS, namespace)} & pods

    await eventually(look)


@pytest.mark.parametrize(
    ("clean", "replicas"),
    [(["sleeps"], 1), pytest.param(list(CLEAN), 2, marks=pytest.mark.soak)],
    ids=["6", "10"],
)
async def test_ordinary_rollouts_give_each_fault_and_no_false_one(
    kube, namespace, servers_image, lastcall, tmp_path, clean, replicas
):
    options = {name: case[0] for name, case in FAULTY.items()} | {name: CLEAN[name] for name in clean}
    # A busy kubelet takes seconds to signal a pod.
    await make(kube, PROFILES, namespace, "web", shutdown={"routingLagSeconds": SLEEP})
    bodies = [server(servers_image, name, replicas=replicas, **each) for name, each in options.items()]
    await asyncio.gather(*(deploy(kube, namespace, body) for body in bodies))
    reader = await kubeconfig_for(kube, namespace, READ_ONLY, tmp_path)
    watches = [
        await start_cli("watch", f"deploy/{name}", "--no-load", "--kubeconfig", reader, "-o", "json")
        for name in ("killed", "sleeps")
    ]
    for watch in watches:
        await reach_phase(watch, "Waiting for a deploy")
    pods = {each["metadata"]["uid"] for each in await kube.items(PODS, namespace)}
    for name in options:
        await set_env(kube, namespace, name)

    await old_pods_gone(kube, namespace, pods)
    ended = time.monotonic()
    histories = await histories_when(kube, namespace, dict.fromkeys(options, replicas))
    faults = {
        name: [(each["cause"], each.get("container")) for each in history["faults"]]
        for name, history in histories.items()
    }
    assert faults == {name: [FAULTY[name][1]] if name in FAULTY else [] for name in options}, json.dumps(
        histories
    )
    assert {
        (each["trigger"], each["unjudged"]) for history in histories.values() for each in history["rollouts"]
    } == {("rollout", 0)}
    status = await profile_when(
        kube,
        namespace,
        lambda now: sum(each["rule"] == "shutdown-fault-seen" for each in now["findings"]) >= 5,
    )
    print(f"all findings {time.monotonic() - ended:.1f} s after the last pod's end")

    audit = json.loads(
        (await asyncio.to_thread(lastcall, "audit", "--cluster", "-n", namespace, "-o", "json")).stdout
    )
    seen = [each for each in audit["findings"] if each["rule"] == "shutdown-fault-seen"]
    assert sorted(each["workload"]["name"] for each in seen) == sorted(FAULTY)
    assert {each["message"] for each in seen} <= {each["message"] for each in status["findings"]}
    assert [len(each["rollouts"]) for each in audit["workloads"]] == [1] * len(options)
    events = await kube.items(EVENTS, namespace, fieldSelector="reason=ShutdownFaultSeen,type=Warning")
    assert sorted(each["involvedObject"]["name"] for each in events) == sorted(FAULTY)

    killed, sleeps = [await result_of(watch) for watch in watches]
    assert_outcome(killed, "killed-at-deadline")
    assert (sleeps["verdict"], sleeps["requests"], sleeps["causes"]) == ("inconclusive", 0, []), story(sleeps)


@pytest.mark.soak
async def test_watch_judges_each_deploy_and_a_failure_stays_until_one_passes(kube, namespace, servers_image):
    async def watched(**change):
        watch = await start_cli("watch", "deploy/web", "-n", namespace, "-o", "json")
        await reach_phase(watch, "Waiting for a deploy")
        await set_env(kube, namespace, "web", **change)
        result = await result_of(watch)
        await steady(kube, namespace)
        return result

    def rules(status):
        return {each["rule"]: each["message"] for each in status.get("findings", ())}

    await make(kube, PROFILES, namespace, "web")
    await deploy(kube, namespace, server(servers_image, "web"))
    assert_outcome(await watched(lifecycle={"preStop": {"sleep": {"seconds": SLEEP}}}), CLOSES_AT_ONCE)
    status = await profile_when(
        kube, namespace, lambda now: rules(now).keys() >= {"drill-failed", "shutdown-fault-seen"}
    )
    assert "failed before this release" in rules(status)["drill-failed"]
    assert status["worstDrill"]["verdict"] == "fail"

    assert_outcome(await watched(value="2"), None)
    await profile_when(
        kube, namespace, lambda now: not rules(now).keys() & {"drill-failed", "shutdown-fault-seen"}
    )
    assert await restarts(kube, namespace) == 2
    assert not await kube.items(JOBS, namespace)
