import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lastcall.model.errors import InputError
from lastcall.objects.inventory.selectors import matches
from lastcall.objects.rollout import certain_outage
from lastcall.stages.cluster.copy.objects import (
    LiveSelector,
    copy_deployment,
    copy_service,
    live_selectors,
    private_labels,
    why_not_copied,
)
from tests.support.workloads import service, workload

LABELS = {"app": "web", "release": "shop", "tier": "front", "version": "v1"}


def selecting(*keys):
    return LiveSelector("Service web", {"matchLabels": {key: LABELS[key] for key in keys}})


def changed_keys(selectors, guarded=()):
    private = private_labels(LABELS, selectors, guarded)
    return {key for key in LABELS if private.get(key) != LABELS[key]}


terms = st.fixed_dictionaries(
    {
        "key": st.sampled_from([*LABELS, "other"]),
        "operator": st.sampled_from(["In", "In", "NotIn", "Exists", "DoesNotExist"]),
        "values": st.lists(st.sampled_from([*LABELS.values()]), min_size=1),
    }
)


@given(st.lists(st.lists(terms, max_size=2), max_size=3), st.sets(st.sampled_from([*LABELS]), min_size=1))
def test_no_live_selector_matches_the_copy_and_no_label_is_changed_needlessly(expressions, keys):
    selectors = [selecting(*keys), *(LiveSelector("x", {"matchExpressions": each}) for each in expressions)]
    try:
        private = private_labels(LABELS, selectors, [])
    except InputError:
        assume(False)
    assert not any(matches(each.selector, private) for each in selectors)
    for key in changed_keys(selectors):
        assert any(matches(each.selector, private | {key: LABELS[key]}) for each in selectors)


def test_the_label_that_all_selectors_share_is_the_one_that_changes():
    assert changed_keys([selecting("app", "version"), selecting("app", "tier")]) == {"app"}


def test_a_label_that_a_network_policy_uses_is_kept_where_another_will_do():
    assert changed_keys([selecting("app", "version")], {"version"}) == {"app"}


def test_a_budget_for_every_pod_rules_a_copy_out():
    budget = {"kind": "PodDisruptionBudget", "metadata": {"name": "all"}, "spec": {"selector": {}}}
    manual = service("manual", selector=None)
    with pytest.raises(InputError, match="PodDisruptionBudget all would select the copy's pods"):
        private_labels(LABELS, live_selectors([manual, budget]), [])


def web(pod=(), annotations=(), **options):
    body = workload("web:1", ["server"], **options)
    body["spec"]["template"]["spec"] |= dict(pod)
    body["spec"]["template"]["metadata"]["annotations"] = dict(annotations)
    return body


def mounting(path, **mount):
    return {
        "volumes": [{"name": "node", "hostPath": {"path": path}}],
        "containers": [{"name": "web", "volumeMounts": [{"name": "node", "mountPath": "/a", **mount}]}],
    }


def claim(*modes):
    return {"metadata": {"name": "data"}, "spec": {"accessModes": list(modes)}}


@pytest.mark.parametrize(
    ("body", "claims", "reason"),
    [
        (web(kind="StatefulSet"), [], "StatefulSet"),
        (web({"hostNetwork": True}), [], "node's ports"),
        (web({"initContainers": [{"ports": [{"hostPort": 80}]}]}), [], "node's ports"),
        (web(), [claim("ReadWriteOnce")], "single-writer volume data"),
        (web({"volumes": [{"name": "disk", "iscsi": {}}]}), [], "single-writer volume disk"),
        (web(mounting("/var/lib/web")), [], "write to /var/lib/web on the node"),
        (web(mounting("/var/run/agent"), kind="DaemonSet"), [], "write to /var/run/agent"),
        (web(annotations={"dapr.io/app-id": "web"}), [], "Dapr would send live requests"),
    ],
)
def test_what_a_copy_could_harm_is_refused(body, claims, reason):
    assert reason in why_not_copied(body, claims)
    assert why_not_copied(web(), [claim("ReadWriteOnce", "ReadWriteMany")]) is None


@pytest.mark.parametrize(
    "pod",
    [mounting("/var/lib/web", readOnly=True), mounting("/etc/localtime"), mounting("/var/run/datadog/")],
)
def test_a_path_on_the_node_that_holds_none_of_the_pods_data_can_be_shared(pod):
    assert why_not_copied(web(pod), []) is None


@pytest.mark.parametrize("replicas", [1, 2, 10])
@pytest.mark.parametrize("pace", [None, {}, {"maxUnavailable": 1}, {"maxUnavailable": 2}, {"maxSurge": 0}])
def test_the_copy_has_an_outage_exactly_if_the_workload_has_one(replicas, pace):
    body = web(replicas=replicas, strategy={"type": "Recreate"} if pace is None else {"rollingUpdate": pace})
    copy = copy_deployment(body, "copy", "1", {}, {}) | {"kind": "Deployment"}
    assert bool(certain_outage(copy)) == bool(certain_outage(body))


def test_no_gitops_tool_or_load_balancer_can_take_the_copy_for_its_own():
    body = web({"readinessGates": [{"conditionType": "target-health.elbv2.k8s.aws/web"}]})
    tracked = (
        "app.kubernetes.io/instance",
        "kustomize.toolkit.fluxcd.io/name",
        "argocd.argoproj.io/instance",
    )
    body["metadata"] |= {"labels": dict.fromkeys((*tracked, "team"), "shop"), "annotations": {"a": "b"}}
    copy = copy_deployment(body, "copy", "1", {}, {})
    assert copy["metadata"] == {"name": "copy", "labels": {"team": "shop", "lastcall.dev/run": "1"}}
    assert copy["spec"]["template"]["spec"]["readinessGates"] == []
    live = service(type="LoadBalancer", clusterIP="10.96.0.9", externalIPs=["10.0.0.1"])
    assert copy_service(live, {"port": 80, "nodePort": 30080}, {}, "1")["spec"] == {
        "ports": [{"port": 80}],
        "selector": {"lastcall.dev/copy": "1"},
    }
