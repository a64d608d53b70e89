"""The runner fits a LimitRange, and leaves a quota's last room to the rollout."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastcall.model.errors import EnvironmentFailedError
from lastcall.model.options import RunnerSettings
from lastcall.stages.cluster.runners.own_pods import NamespaceRules, confine
from lastcall.stages.cluster.runners.quota import PodDemand, require_room, surge_demand
from lastcall.stages.cluster.runners.resource_limits import fit_resources, parse_quantity

WANTED = RunnerSettings().resources
RUNNER = PodDemand("the load runner", {"spec": {"containers": [{"resources": WANTED}]}})
POD = {"spec": {"containers": [{"resources": {"limits": {"cpu": "1"}}}], "priorityClassName": "high"}}


def limit_range(**bounds):
    return {"spec": {"limits": [{"type": "Container", **bounds}]}}


def has_room(hard, used, kind="Deployment", scope=None, replicas=2, **spec):
    quota = {"metadata": {"name": "q"}, "spec": {"hard": hard, **(scope or {})}, "status": {"used": used}}
    workload = {"kind": kind, "spec": {"replicas": replicas, **spec}}
    try:
        require_room([quota], [RUNNER, *surge_demand(workload, POD)])
    except EnvironmentFailedError:
        return False
    return True


@pytest.mark.parametrize(
    ("text", "value"),
    [("100m", 0.1), ("1.5Gi", 1.5 * 2**30), ("1e3", 1000), ("2E", 2e18), (".5", 0.5), (3, 3)],
)
def test_quantities(text, value):
    assert float(parse_quantity(text)) == value


def test_no_cpu_limit_is_set_unless_the_namespace_demands_one():
    assert fit_resources(WANTED, [], []) == WANTED
    assert fit_resources(WANTED, [], [{"spec": {"hard": {"limits.cpu": "4"}}}])["limits"]["cpu"] == "500m"
    # This default would be below the request, which makes a pod invalid.
    assert fit_resources(WANTED, [limit_range(default={"cpu": "50m"})], [])["limits"]["cpu"] == "500m"


@settings(derandomize=True, max_examples=60)
@given(
    st.sampled_from([("cpu", "m"), ("memory", "Mi")]),
    st.lists(st.integers(1, 4000), min_size=2, max_size=2).map(sorted),
    st.sampled_from(["1", "1500m", "3", "7"]),
)
def test_every_limit_range_is_met(resource, span, ratio):
    name, unit = resource
    lowest, highest = (f"{number}{unit}" for number in span)
    bounds = limit_range(min={name: lowest}, max={name: highest}, maxLimitRequestRatio={name: ratio})
    fitted = fit_resources(WANTED, [bounds], [])
    request, limit = (parse_quantity(fitted[kind][name]) for kind in ("requests", "limits"))
    assert parse_quantity(lowest) <= request <= limit <= parse_quantity(highest)
    assert limit / request <= parse_quantity(ratio)


@pytest.mark.parametrize(
    ("free", "workload", "expected"),
    [
        (2, {}, True),
        (1, {}, False),
        (1, {"replicas": 8}, False),
        (1, {"strategy": {"type": "Recreate"}}, True),
        (0, {"strategy": {"type": "Recreate"}}, False),
        (1, {"kind": "StatefulSet"}, True),
        (1, {"kind": "DaemonSet"}, True),
    ],
)
def test_the_last_pod_of_a_quota_is_left_to_a_rollout_that_surges(free, workload, expected):
    assert has_room({"pods": "10"}, {"pods": str(10 - free)}, **workload) == expected


def test_cpu_counts_and_a_limit_stands_for_a_missing_request():
    assert has_room({"requests.cpu": "3100m"}, {"requests.cpu": "2"})
    assert not has_room({"cpu": "3050m"}, {"cpu": "2"})


def test_a_rollout_that_has_no_room_to_surge_today_is_drilled_only_if_it_need_not():
    assert has_room({"cpu": "500m"}, {}, replicas=8)
    assert not has_room({"cpu": "500m"}, {}, replicas=2)


def test_a_quota_counts_only_the_pods_in_its_scope():
    high = {"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}
    assert has_room({"pods": "1"}, {}, scope={"scopeSelector": {"matchExpressions": [high]}})
    assert not has_room({"pods": "0"}, {}, scope={"scopeSelector": {"matchExpressions": [high]}})
    assert has_room({"pods": "0"}, {}, scope={"scopes": ["BestEffort"]})
    assert not has_room({"pods": "1"}, {}, scope={"scopes": ["NotTerminating"]})


@pytest.mark.parametrize(("openshift", "user"), [(False, 65532), (True, None)])
def test_a_stock_image_gets_a_user_id_unless_the_cluster_assigns_one(openshift, user):
    template = {"metadata": {"labels": {}}, "spec": {"containers": [{}]}}
    confine(template, RunnerSettings(), "run", NamespaceRules([], [], openshift))
    assert template["spec"]["securityContext"].get("runAsUser") == user
