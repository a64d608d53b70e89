"""What only a cluster's objects show, and the fixes that go with them."""

import json
import shlex

import pytest

from lastcall.audit.engine import audit_workload
from lastcall.model.validation import dump_json
from lastcall.objects.inventory.index import Inventory, Key
from tests.support.manifests import merged, neighbour, objects

WEB = Key("Deployment", "default", "web")
PROXY = {"name": "istio-proxy", "image": "istio/proxyv2:1.26"}


def cluster(*found):
    inventory = Inventory(live=True)
    for obj in found:
        inventory.put(obj)
    return inventory


def findings(*found, key=WEB):
    inventory = cluster(*found)
    return {finding.rule: finding for finding in audit_workload(inventory, inventory.entry(key)).findings}


def pod(workload, sidecars=(), **changes):
    spec = workload["spec"]["template"]["spec"]
    spec = merged(spec, {"containers": [*spec["containers"], *sidecars], **changes})
    owners = [{"kind": "ReplicaSet", "name": "web-5d8f"}]
    return neighbour("Pod", "web-5d8f-x", metadata={"ownerReferences": owners}, spec=spec)


@pytest.mark.parametrize(
    ("injected", "found"),
    [
        ({"sidecars": [PROXY]}, {"sidecar-exits-first"}),
        ({"initContainers": [PROXY | {"restartPolicy": "Always"}]}, set()),
        (
            {
                "sidecars": [
                    PROXY | {"env": [{"name": "PROXY_CONFIG", "value": '{"terminationDrainDuration":"20s"}'}]}
                ]
            },
            set(),
        ),
        ({}, set()),
    ],
)
def test_the_pod_shows_what_was_injected(injected, found):
    workload, *others = objects(hook=10, podAnnotations={"sidecar.istio.io/inject": "true"})
    assert findings(workload, *others, pod(workload, **injected)).keys() == found


def test_the_pod_shows_a_grace_period_that_a_webhook_changed():
    workload, *others = objects(hook=10, grace=60)

    finding = findings(workload, *others, pod(workload, terminationGracePeriodSeconds=5))["grace-too-short"]

    assert "5 s in the running pod (60 s in the template)" in finding.message
    assert finding.command is None


def test_a_pod_of_the_former_template_says_nothing():
    former, *_ = objects(hook=1, grace=2)
    assert findings(*objects(hook=10), pod(former)) == {}


@pytest.mark.parametrize(
    ("metadata", "owner"),
    [
        ({"annotations": {"meta.helm.sh/release-name": "shop"}}, "Helm release shop"),
        (
            {"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:a/b"}},
            "Argo CD application shop",
        ),
        (
            {"labels": {"helm.toolkit.fluxcd.io/name": "shop", "helm.toolkit.fluxcd.io/namespace": "flux"}},
            "Flux HelmRelease flux/shop",
        ),
    ],
)
def test_an_owned_object_gets_a_snippet_and_no_command(metadata, owner):
    workload, *others = objects(hook=None)

    finding = findings(merged(workload, {"metadata": metadata}), *others)["prestop-missing"]

    assert (finding.owner, finding.command, finding.fixable) == (owner, None, False)
    assert "- name: web\n        lifecycle:\n          preStop:" in finding.snippet


@pytest.mark.parametrize("kind", ["Deployment", "Rollout"])
def test_a_fix_does_not_repeat_the_secrets_in_a_command(kind):
    command = ["sh", "-c", "DB=hunter2 ./migrate && uvicorn app --password hunter2"]
    found = findings(*objects(kind=kind, container={"command": command}), key=WEB._replace(kind=kind))

    finding = found["signal-not-forwarded"]

    assert "hunter2" not in dump_json(finding)
    assert '"… && exec uvicorn …"' in finding.snippet


def test_a_rollouts_patch_keeps_its_containers():
    finding = findings(*objects(hook=None, kind="Rollout"), key=WEB._replace(kind="Rollout"))[
        "prestop-missing"
    ]

    *words, patch = shlex.split(finding.command)
    assert words == ["kubectl", "patch", "rollout/web", "-n", "default", "--type=json", "-p"]
    assert [(step["op"], step["path"], step["value"]) for step in json.loads(patch)] == [
        ("add", "/spec/template/spec/containers/0/lifecycle", {"preStop": {"sleep": {"seconds": 5}}}),
        ("add", "/spec/template/spec/terminationGracePeriodSeconds", 35),
    ]


def test_an_absence_is_no_finding_where_the_kind_could_not_be_read():
    inventory = cluster(*objects(budget=None))
    assert [finding.rule for finding in audit_workload(inventory, inventory.entry(WEB)).findings] == [
        "pdb-missing"
    ]

    inventory.unread.add("PodDisruptionBudget")

    assert audit_workload(inventory, inventory.entry(WEB)).findings == []


def test_a_change_touches_only_the_workloads_that_looked_for_it():
    workload, service, budget = objects()
    inventory = cluster(workload, service)
    audit_workload(inventory, inventory.entry(WEB))

    assert inventory.put(neighbour("ConfigMap", data={"a": "b"})) == set()
    assert inventory.put(service | {"status": {"loadBalancer": {}}}) == set()
    assert inventory.put(budget) == {WEB}
    assert inventory.remove(Key("Service", "default", "web")) == {WEB}
