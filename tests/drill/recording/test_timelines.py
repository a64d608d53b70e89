"""A pod's timeline, as the reducer builds it from its containers' events."""

import pytest

from lastcall.drill.recording import events
from lastcall.drill.recording.reducer import Reducer
from lastcall.model.drill import ContainerTimeline
from lastcall.objects.containers.container import Container
from lastcall.servers import signal_hook

CONTAINERS = (
    ContainerTimeline(name="web", serves=True, hook_seconds=5),
    ContainerTimeline(name="jobs", hook_seconds=8),
)


def stop(*more, containers=CONTAINERS):
    reducer = Reducer()
    for event in (
        events.PodCreated(0, "uid", "web-1", containers, "web", 30, True),
        events.Started(0),
        events.Disrupted(1),
        events.PodDeleted(2, "uid"),
        *more,
    ):
        reducer.apply(event)
    return reducer.record(40)


def test_a_hook_that_fails_hurries_only_its_own_container():
    (pod,) = stop(events.HookFailed(2.1, "uid", "jobs")).pods

    assert [each.signalled for each in pod.containers] == [7, 2]
    assert (pod.signal_delay, pod.hook_failure) == (5, "FailedPreStopHook in container jobs")


def test_a_hook_that_fails_at_the_deadline_overran():
    (pod,) = stop(events.HookFailed(32, "uid", "web")).pods

    assert (pod.hook_overran, pod.deadline, pod.containers[0].signalled) == (True, 32, 32)


@pytest.mark.parametrize(
    ("script", "at", "fails"),
    [
        (signal_hook("SIGQUIT", 5)[-1], 7.2, False),
        (signal_hook("SIGQUIT", 5)[-1], 2.1, True),
        (signal_hook("SIGQUIT", 5)[-1], 32, True),
        ("sleep 5; nginx -s quit; while killall -0 nginx; do sleep 1; done", 9, False),
        ("sleep 5; nginx -s quit", 7.2, True),
        ("sleep 5; ./deregister", 7.2, True),
    ],
)
def test_a_hook_that_is_killed_with_the_server_that_it_stopped_has_not_failed(script, at, fails):
    hook = Container.alone({"lifecycle": {"preStop": {"exec": {"command": ["sh", "-c", script]}}}}).hook
    web = ContainerTimeline(name="web", hook_seconds=hook.length, hook_outlives_server=hook.outlives_server)

    (pod,) = stop(events.HookFailed(at, "uid", "web"), containers=(web,)).pods

    assert bool(pod.hook_failure) == fails


def test_a_watch_that_was_down_while_a_pod_stopped_spoils_the_drill():
    assert "cut off for 3.0 s" in stop(events.WatchResumed(9, 3), events.PodGone(9, "uid")).starved
    assert stop(events.WatchResumed(9, 0.1), events.PodGone(9, "uid")).starved is None
