"""What the operator makes of real stops, from replayed watches."""

import asyncio
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastcall.controller.stops import recorder as stop_recorder
from lastcall.controller.stops.causes import causes_of
from lastcall.controller.stops.follower import StopFollower
from lastcall.controller.stops.recorder import StopRecorder
from lastcall.kube.cache import key_of
from lastcall.kube.resources import DEPLOYMENTS, HISTORIES
from lastcall.model.policy import Policy
from lastcall.objects.workload import Workload
from tests.controller.test_cache import WEB, cache_of, placed, web
from tests.support.stopping_pods import deleted, ended, hook_failure, reported, running
from tests.support.workloads import eventually, service, workload


class Cluster:
    """A workload with its pods `old` and, if it has two replicas, `other`."""

    def __init__(self, deployment, *objects, follower=None):
        self.deployment, self.cache, self._ended = deployment, cache_of(deployment, *objects), []
        self.follower = follower or StopFollower(self._ended.append)
        self.follower.see_workload(WEB, deployment, -99)
        self.pods = [running(deployment, name) for name in ("old", "other")[: deployment["spec"]["replicas"]]]
        for pod in self.pods:
            self.see(pod, -99)

    def see(self, pod, time):
        self.follower.see_pod(key_of(pod), pod, time)

    def stop(self, lasts, *, at=0.5, seen=None, node_clock=0, deletion=None, **end):
        """Stop `old`. Each container `lasts` some seconds, and `seen` is when the two changes reach us."""
        lasts = lasts if isinstance(lasts, dict) else {"web": lasts}
        first, last = seen or (at, at + max(lasts.values()) + 0.5)
        pod = deleted(self.pods[0], at, **deletion or {})
        self.see(pod, first)
        self.see(ended(pod, {name: at + each + node_clock for name, each in lasts.items()}, **end), last)
        return self

    def judged(self):
        stop = self._ended.pop()
        assert self.follower.complete(stop)
        causes = causes_of(stop, Workload(self.cache.inventory, self.cache.inventory.entry(WEB), Policy()))
        return stop.trigger, causes and [(each.cause, each.container) for each in causes]

    def faults(self):
        return self.judged()[1]


def beside(name, image, **options):
    deployment = web(**options)
    deployment["spec"]["template"]["spec"]["containers"].append({"name": name, "image": image})
    return deployment


fractions = st.floats(0, 0.999)


@given(at=fractions, lasts=st.floats(3, 20), late=st.floats(0, 30), node_clock=st.floats(0, 5))
def test_a_pod_that_outlasts_the_lag_is_clean_however_late_we_hear(at, lasts, late, node_clock):
    seen = (at + late, max(at + late, at + lasts))
    assert Cluster(web()).stop(lasts + 0.02, at=at, seen=seen, node_clock=node_clock).faults() == []


@given(at=fractions, lasts=st.floats(0, 1), late=st.floats(0, 3))
def test_a_pod_that_ends_at_once_is_caught_though_the_kubelet_reports_late(at, lasts, late):
    cluster = Cluster(web()).stop(lasts, at=at, seen=(at, at + lasts + late))
    assert cluster.faults() == [("closed-while-routed", "web")]


def test_a_node_whose_clock_is_far_behind_is_not_believed():
    assert Cluster(web()).stop(5, node_clock=-5).faults() is None


@pytest.mark.parametrize(
    ("node", "stamped", "stored", "faults"),
    [
        ("node-1", -9.8, -9.7, [("closed-while-routed", "web")]),
        ("node-2", -9.8, -9.7, None),
        ("node-1", -12, -9.7, None),
        ("node-1", -9000.8, -9000.7, None),
    ],
    ids=["prompt", "another node", "late or behind", "long ago"],
)
def test_a_very_late_report_counts_if_another_has_shown_the_nodes_clock_to_be_right(
    node, stamped, stored, faults
):
    cluster = Cluster(web())
    other = reported(cluster.pods[1], stamped, stored)
    other["spec"]["nodeName"] = node
    cluster.see(other, -9)
    assert cluster.stop(0.1, seen=(0.5, 20)).faults() == faults


@pytest.mark.parametrize(
    ("hook", "event_after", "cause"),
    [
        (["/missing"], 0.2, "hook-failed"),
        (["true"], None, "closed-while-routed"),
        (None, None, "closed-while-routed"),
    ],
)
async def test_an_early_end_despite_a_hook_waits_for_its_event(
    api, kube, monkeypatch, hook, event_after, cause
):
    monkeypatch.setattr(stop_recorder, "LATE_EVENT_SECONDS", 0.01)
    monkeypatch.setattr(stop_recorder, "LIKELY_EVENT_SECONDS", 2 if hook else 3600)
    deployment = api.put(DEPLOYMENTS, web(pre_stop=hook))
    recorder = StopRecorder(kube, None, cache_of(deployment), lambda key, obj: None)
    cluster = Cluster(deployment, follower=recorder.follower)
    writing, now = asyncio.create_task(recorder.run()), time.monotonic()

    cluster.stop(0.1, seen=(now, now))
    if event_after:
        await asyncio.sleep(event_after)
        event = hook_failure(cluster.pods[0], "web")
        recorder.follower.see_hook_failure(key_of(event), event, time.monotonic())

    async def stored():
        return [each["status"] for each in api.objects[HISTORIES].values() if each.get("status")]

    (history,) = await eventually(stored, 30)
    writing.cancel()
    assert [each["cause"] for each in history["faults"]] == [cause]


def test_a_kill_at_the_deadline():
    assert Cluster(web(grace=9)).stop(9, code=137).faults() == [("killed-at-deadline", "web")]


def test_a_failed_hook_counts_even_if_its_event_comes_after_the_pods_end():
    cluster = Cluster(web(pre_stop=["/missing"])).stop(0.1)
    event = hook_failure(cluster.pods[0], "web")
    cluster.follower.see_hook_failure(key_of(event), event, 1.5)
    assert cluster.faults() == [("hook-failed", "web")]


def test_a_hook_that_failed_at_an_earlier_restart_of_the_container_does_not_count():
    cluster = Cluster(web(pre_stop=["drain"]))
    event = hook_failure(cluster.pods[0], "web")
    for at in (-60, 1):  # A new list brings it again.
        cluster.follower.see_hook_failure(key_of(event), event, at)
    assert cluster.stop(5).faults() == []


@pytest.mark.parametrize(
    ("name", "image", "faults"),
    [
        ("sql", "cloud-sql-proxy:2", [("container-stopped-first", "sql")]),
        ("istio-proxy", "istio/proxyv2", [("container-stopped-first", "istio-proxy")]),
        ("logs", "fluent-bit:3", []),
    ],
)
def test_a_sidecar_that_ends_first_counts_if_a_request_may_need_it(name, image, faults):
    sleep = 5 if name == "istio-proxy" else 3  # The assumed routing lag.
    assert (
        Cluster(beside(name, image, pre_stop=sleep)).stop({"web": sleep + 0.1, name: 0.1}).faults() == faults
    )


def test_sidecars_that_end_with_the_application_are_clean():
    assert (
        Cluster(beside("sql", "cloud-sql-proxy:2", pre_stop=5)).stop({"web": 5.6, "sql": 5.1}).faults() == []
    )


def test_a_service_that_is_left_with_no_ready_pod():
    assert Cluster(web(replicas=1, pre_stop=5)).stop(5.1).faults() == [("no-endpoints", None)]


def test_no_outage_is_blamed_where_it_is_meant_or_another_workload_serves():
    scaled = Cluster(web(replicas=1))
    scaled.follower.see_workload(WEB, web(replicas=0), 0)
    assert scaled.stop(0.1).judged() == ("scale-down", [])
    canary = placed(workload("shop/web", ["server"]) | {"metadata": {"name": "canary"}})
    assert Cluster(web(replicas=1, pre_stop=5), canary).stop(5.1).faults() == []


def test_a_lone_database_a_worker_and_a_headless_service_may_end_at_once():
    database = web(replicas=1)
    database["spec"]["template"]["spec"]["containers"][0] |= {"image": "postgres:17", "command": ["postgres"]}
    assert Cluster(database).stop(0.1).faults() == []
    assert Cluster(web(), placed(service(app="another"))).stop(0.1).faults() == []
    assert Cluster(web(), placed(service(clusterIP="None"))).stop(0.1).faults() == []


@pytest.mark.parametrize(
    "how",
    [
        {"reason": "OOMKilled"},
        {"reason": "ContainerStatusUnknown"},
        {"deletion": {"grace": 1}},
        {"deletion": {"grace": 0}},
        {"deletion": {"grace": 1, "disruption": "EvictionByEvictionAPI"}},
        {"deletion": {"disruption": "DeletionByTaintManager"}},
        {"deletion": {"disruption": "DeletionByPodGC"}},
        {"deletion": {"disruption": "TerminationByKubelet"}},
    ],
    ids=str,
)
def test_what_is_not_the_workloads_doing_is_neither_faulty_nor_clean(how):
    assert Cluster(web(replicas=1, grace=2)).stop(2, code=137, **how).faults() is None


def test_a_pod_that_vanishes_or_stops_in_a_gap_or_was_not_ready_is_not_judged():
    vanished = Cluster(web())
    vanished.see(deleted(vanished.pods[0], 0), 0)
    vanished.follower.see_pod(key_of(vanished.pods[0]), None, 0.1)
    unwatched = Cluster(web())
    unwatched.follower.see_gap(10, 0)
    unready = Cluster(web())
    unready.pods[0] = running(unready.deployment, "old", ready=False)
    assert [vanished.faults(), unwatched.stop(0.1).faults(), unready.stop(0.1).faults()] == [None] * 3


def test_why_a_pod_stopped():
    assert Cluster(web()).stop(5).judged()[0] == "deletion"
    drained = Cluster(web()).stop(0.1, deletion={"disruption": "EvictionByEvictionAPI"})
    assert drained.judged() == ("eviction", [("closed-while-routed", "web")])
    deployed = Cluster(web())
    assert not deployed.follower.see_workload(WEB, web(env={"NEW": 1}, paused=True), 0)
    assert deployed.follower.see_workload(WEB, web(env={"NEW": 1}), 0) == {"old", "other"}
    assert deployed.stop(5).judged()[0] == "rollout"


def test_nothing_is_kept_of_a_workload_that_is_gone():
    cluster = Cluster(web())
    cluster.follower.see_workload(WEB, None, 0)
    cluster.stop(0.1).follower.see_pod(key_of(cluster.pods[1]), None, 1)
    assert not cluster.follower.complete(cluster._ended[0])
    assert not any(vars(cluster.follower)[name] for name in ("_workloads", "_owners"))
