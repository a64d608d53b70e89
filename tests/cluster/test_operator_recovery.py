"""The operator or the API server dies, or is stopped, at a bad time."""

import asyncio
import os
import shlex
import time

import pytest

from lastcall.controller.own_objects import OwnObjects
from lastcall.kube.client import ApiError
from lastcall.kube.lease import Lease
from lastcall.kube.resources import DRILLS, HISTORIES, JOBS, LEASES, PODS, PROFILES
from lastcall.model.errors import EnvironmentFailedError
from tests.support.installation import (
    DEMO,
    STEPS_OF_STARTING,
    SYSTEM,
    condition,
    demo_workload,
    drill_when,
    finished,
    kubeconfig_for,
    leader,
    local_operator,
    make,
    nothing_left,
    podless,
    profile_when,
    replicas_stopped,
    restarts,
    terminated_at,
    turn_drills_on,
)
from tests.support.workloads import eventually, steady

WEB = {"name": "web"}


async def test_a_lease_has_one_holder_and_passes_on_when_released_or_left(kube, namespace):
    first, second, third = (Lease(kube, namespace, "lease", name, seconds=6) for name in "abc")
    await first.acquire()
    waiting = asyncio.create_task(second.acquire())
    await first.release()
    await waiting

    left_at = time.monotonic()
    await third.acquire()
    assert time.monotonic() - left_at >= 6
    with pytest.raises(EnvironmentFailedError, match="could not renew"):
        await second.keep()
    assert (await kube.get(LEASES, namespace, "lease"))["spec"]["holderIdentity"] == "c"


async def test_a_list_finds_what_a_dead_watch_missed(crds, kube, namespace):
    profiles = OwnObjects(kube, PROFILES, namespace, lambda key, obj: None)
    await profiles.deliver("ADDED", await make(kube, PROFILES, namespace, "deleted"))
    await profiles.relist()
    await kube.delete(PROFILES, namespace, "deleted")
    await make(kube, PROFILES, namespace, "made")
    await profiles.relist()
    assert ([key.name for key in profiles.keys()], profiles.stalled) == (["made"], False)  # noqa: SIM118
    await profiles.relist()
    assert profiles.stalled


@pytest.mark.parametrize("step", STEPS_OF_STARTING)
async def test_sigterm_while_starting_exits_cleanly_and_frees_the_lease(
    crds, kube, namespace, tmp_path, step
):
    everything = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
    kubeconfig = await kubeconfig_for(kube, namespace, everything, tmp_path)
    assert await terminated_at(step, kubeconfig, namespace) == 0
    if step != "waiting for the Lease":
        assert "holderIdentity" not in (await kube.get(LEASES, namespace, "lastcall"))["spec"]


async def drill_until(kube, namespace, name, phase):
    """By a watch, as a phase can be over between two looks."""
    made = await make(kube, DRILLS, namespace, name, workload=WEB)
    selector = {"fieldSelector": f"metadata.name={name}"}
    async for _, drill in kube.watch(DRILLS, namespace, made["metadata"]["resourceVersion"], **selector):
        now = drill["status"]["phase"]
        assert now != "Finished", drill["status"]["message"]
        if now == phase:
            return
    raise AssertionError(f"{name} did not reach {phase}")


async def assert_next_drill_passes(kube, namespace):
    before = await restarts(kube, namespace)
    await make(kube, DRILLS, namespace, "undisturbed", workload=WEB)
    status = await finished(kube, namespace, "undisturbed")
    assert status["verdict"] == "pass", status["message"]
    assert await restarts(kube, namespace) == before + 1
    await nothing_left(kube, namespace)


async def kill_in(phase, allowed_restarts, process, kube, namespace):
    before, name = await restarts(kube, namespace), phase.lower()
    await drill_until(kube, namespace, name, phase)
    await process.kill_and_restart(kube)
    status = await finished(kube, namespace, name)
    assert (status["verdict"], condition(status, "Ready")["reason"]) == ("inconclusive", "Orphaned")
    await nothing_left(kube, namespace)
    await steady(kube, namespace)
    assert await restarts(kube, namespace) - before in allowed_restarts, phase


async def test_sigkill_in_mid_drill(operator, kube, namespace, image, tmp_path):
    """A process with the operator's own account, since SIGKILL cannot be sent to a pod's first process."""
    await turn_drills_on(kube, namespace)
    async with replicas_stopped(kube), local_operator(kube, image, tmp_path) as process:
        await demo_workload(kube, namespace, image)
        await kill_in("Following", {1}, process, kube, namespace)


@pytest.mark.soak
@pytest.mark.timeout(1500)
async def test_sigkill_in_each_other_phase(operator, kube, namespace, image, tmp_path):
    await turn_drills_on(kube, namespace)
    await demo_workload(kube, namespace, image)
    expected = {"Checking": {0}, "Baseline": {0}, "Disrupting": {0, 1}, "Settling": {1}}
    async with replicas_stopped(kube), local_operator(kube, image, tmp_path) as process:
        for phase, allowed in expected.items():
            await kill_in(phase, allowed, process, kube, namespace)

        await make(kube, PROFILES, namespace, "web", drill={"target": "demo"})
        await eventually(lambda: kube.items(JOBS, DEMO))
        await process.kill_and_restart(kube)
        status = await profile_when(kube, namespace, lambda now: "lastDrill" in now)
        assert status["lastDrill"]["verdict"] == "inconclusive"
        await nothing_left(kube, DEMO)

        await assert_next_drill_passes(kube, namespace)
        assert len(await kube.items(DRILLS, namespace)) == len(expected) + 2


async def stops_seen(kube, namespace, least):
    histories = await kube.items(HISTORIES, namespace)
    rollouts = [rollout for each in histories for rollout in each.get("status", {}).get("rollouts", ())]
    return sum(each["stopped"] for each in rollouts) >= least and rollouts


async def test_the_leaders_pod_is_deleted(operator, kube, namespace, image):
    await turn_drills_on(kube, namespace)
    await demo_workload(kube, namespace, image, "exit-at-once")
    (pod,) = await kube.items(PODS, namespace)
    await make(kube, PROFILES, namespace, "web")
    await profile_when(kube, namespace, lambda now: now["summary"]["workloads"])
    await kube.delete(PODS, namespace, pod["metadata"]["name"])
    (first,) = await eventually(lambda: stops_seen(kube, namespace, 1))
    await drill_until(kube, namespace, "cut", "Following")
    await kube.delete(PODS, SYSTEM, await leader(kube))
    status = await finished(kube, namespace, "cut")
    assert status["verdict"] == "inconclusive"
    assert "the operator is shutting down" in status["message"]
    await steady(kube, namespace)
    assert await restarts(kube, namespace) == 1

    # The next leader takes drills, and adds to the history of the last.
    await make(kube, DRILLS, namespace, "next", workload={"name": "absent"})
    await finished(kube, namespace, "next")
    await nothing_left(kube, namespace)
    before = sum(each["stopped"] for each in await stops_seen(kube, namespace, 1))
    for each in await kube.items(PODS, namespace):
        await kube.delete(PODS, namespace, each["metadata"]["name"])
    assert (await eventually(lambda: stops_seen(kube, namespace, before + 1)))[-1] == first


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.skipif(
    "LASTCALL_TEST_CRASH_API" not in os.environ, reason="only scripts/lab can crash its API server"
)
async def test_the_api_server_crashes(operator, kube, namespace, image):
    async def answers():
        try:
            return await kube.items(DRILLS, namespace)
        except ApiError:
            return None

    await turn_drills_on(kube, namespace)
    await demo_workload(kube, namespace, image)
    await make(kube, PROFILES, namespace, "web")
    await make(kube, DRILLS, namespace, "cut", workload=WEB)
    await drill_when(kube, namespace, "cut", "Following")
    crash = await asyncio.create_subprocess_exec(*shlex.split(os.environ["LASTCALL_TEST_CRASH_API"]))
    assert await crash.wait() == 0
    await eventually(answers, 300)

    assert (await finished(kube, namespace, "cut"))["verdict"] == "inconclusive"
    await nothing_left(kube, namespace)
    await steady(kube, namespace)
    assert await restarts(kube, namespace) == 1
    await assert_next_drill_passes(kube, namespace)
    await podless(kube, namespace, "later")
    await profile_when(kube, namespace, lambda now: now["summary"]["workloads"] == 2)
