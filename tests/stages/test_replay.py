"""The watch, the observer, the rollout and the reducer, on logs of drills of a real cluster."""

import pytest

from lastcall.drill.recording.events import Disrupted
from lastcall.drill.recording.reducer import Reducer
from lastcall.drill.verdict import judge
from lastcall.model.errors import EnvironmentFailedError
from lastcall.stages.cluster.following.observer import Observer
from lastcall.stages.cluster.following.workload import unsteadiness
from tests.support.event_logs import SCENARIOS, Replay, read


def objects(lines, kind):
    return [line for line in lines if line.get("object", {}).get("kind") == kind]


def stopped(record):
    return [pod for pod in record.pods if pod.deleted is not None]


def failing_causes(record):
    return [cause.cause for cause in judge(record, 0).causes if cause.fails]


def terminations(lines):
    """The end states of containers in stopping pods, to be changed in place."""
    return [
        status["state"]["terminated"]
        for line in objects(lines, "Pod")
        for status in line["object"]["status"].get("containerStatuses", [])
        if "terminated" in status["state"]
    ]


@pytest.mark.parametrize("name", SCENARIOS)
async def test_a_rollout_is_over_only_when_old_pods_are_gone_and_new_ones_ready(name):
    replay = Replay(read(name))

    record = await replay.run()

    old, new = stopped(record), [pod for pod in record.pods if pod.new]
    assert len(old) == len(new) > 0
    assert replay.rollout_ended >= max(*(pod.gone for pod in old), *(pod.ready for pod in new)) - 0.001
    assert replay.rollout_ended < record.duration
    assert all(pod.deleted <= pod.exited <= pod.gone and pod.endpoint_withdrawn for pod in old)
    assert all(pod.created <= pod.started <= pod.ready for pod in new)
    assert record.outside_changes == []


async def test_a_graceful_restart_passes_and_outlasts_kubectl_rollout_status():
    replay = Replay(lines := read("graceful"))

    record = await replay.run()

    assert (judge(record, 0).verdict, replay.writes) == ("pass", ["patch web"])
    steady = next(line["time"] for line in objects(lines, "Deployment") if not unsteadiness(line["object"]))
    assert steady < replay.rollout_ended - 1


async def test_a_pods_life_is_known_however_late_the_kubelet_reports_its_exit():
    pods = stopped(await Replay(read("graceful")).run())

    assert all(pod.exited_after in (3, 4) and pod.exited - pod.deleted > 3 for pod in pods)


async def test_recreate_leaves_the_service_without_endpoints():
    record = await Replay(read("recreate")).run()

    ((start, end),) = record.outages
    old, new = record.pods
    assert (start, end) == pytest.approx((old.endpoint_withdrawn, new.ready), abs=1.5)
    assert "no-endpoints" in failing_causes(record)


async def test_each_container_has_its_own_end():
    record = await Replay(read("killed-neighbours")).run()

    (pod,) = stopped(record)
    assert [
        (each.name, each.serves, each.sidecar, each.exit_code, each.killed) for each in pod.containers
    ] == [
        ("web", True, False, 0, False),
        ("jobs", False, False, 137, True),
        ("logs", False, True, 137, True),
    ]
    assert pod.containers[2].signalled >= pod.containers[1].exited
    assert (pod.killed_beside, failing_causes(record)) == ("jobs", ["killed-at-deadline"])
    assert "The native sidecar logs was killed at the deadline." in record.notes


@pytest.mark.parametrize("reason", ["OOMKilled", "ContainerStatusUnknown"])
async def test_other_exits_with_code_137_are_no_kill_at_the_deadline(reason):
    for end in terminations(lines := read("killed-neighbours")):
        end["reason"] = reason

    assert not stopped(await Replay(lines).run())[0].killed


async def test_a_failed_hook_is_its_containers_and_delays_nothing():
    record = await Replay(read("broken-hook")).run()

    (pod,) = stopped(record)
    assert (pod.containers[0].hook_failure, pod.hook_overran) == ("FailedPreStopHook in container web", False)
    assert pod.containers[0].signalled == pod.deleted
    assert failing_causes(record) == ["hook-failed"]


async def test_a_stateful_sets_pods_are_told_apart_though_their_names_repeat():
    replay = Replay(read("stateful-set"))

    record = await replay.run()

    assert sorted((pod.name, pod.new) for pod in record.pods) == [
        (name, new) for name in ("web-0", "web-1") for new in (False, True)
    ]
    running = {pod.address for pod in replay.state.seen.pods.values() if pod.new}
    assert set(replay.state.seen.routing["service/web"]) == running


async def test_an_eviction_stops_one_pod():
    replay = Replay(read("eviction"))

    (pod,) = stopped(await replay.run())

    assert replay.writes == [f"evict {pod.name}"]


async def test_a_pod_that_is_preempted_during_a_restart_is_not_the_drills_doing():
    for line in objects(lines := read("killed-neighbours"), "Pod"):
        preempted = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
        line["object"]["status"].setdefault("conditions", []).append(preempted)

    record = await Replay(lines).run()

    (pod,) = stopped(record)
    assert [each.what for each in record.outside_changes] == [f"{pod.name} was stopped by something else"]
    assert failing_causes(record) == []


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (
            lambda found: found["spec"]["template"]["metadata"]["labels"].update(v="2"),
            "someone else deployed",
        ),
        (lambda found: found["spec"].update(paused=True), "someone paused the rollout"),
        (lambda found: found["metadata"].update(deletionTimestamp="now"), "someone deleted the Deployment"),
        (
            lambda found: found["status"].update(
                conditions=[{"reason": "RolloutAborted", "message": "s3cret"}]
            ),
            r"its controller aborted it \(RolloutAborted\)$",
        ),
    ],
    ids=["deploy", "pause", "deletion", "abort"],
)
async def test_someone_elses_change_ends_the_drill(change, problem):
    for line in objects(lines := read("graceful"), "Deployment")[3:]:
        change(line["object"])

    with pytest.raises(EnvironmentFailedError, match=problem):
        await Replay(lines).run()


def test_one_pod_can_be_followed_from_its_last_object_with_no_drill():
    last = next(line for line in objects(read("killed-neighbours"), "Pod") if line["change"] == "DELETED")
    reducer = Reducer()

    for event in (Disrupted(0, "deploy"), *Observer().see_pod(last["object"], 1, gone=True)):
        reducer.apply(event)

    (pod,) = reducer.record(2).pods
    assert [(each.name, each.exit_code) for each in pod.containers] == [
        ("web", 0),
        ("jobs", 137),
        ("logs", 137),
    ]
    assert pod.gone == 1
