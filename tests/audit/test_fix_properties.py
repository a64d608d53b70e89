"""`lastcall fix` on random pods: the result is valid, has no new finding, and stops nothing too early."""

import json
import random

import pytest
import yaml

from tests.support.manifests import audit, fixed, text_of

HOOKS = [
    *[None] * 6,
    {"sleep": {"seconds": 1}},
    {"sleep": {"seconds": 8}},
    {"sleep": {"seconds": 30}},
    {"exec": {"command": ["sleep", "2"]}},
    {"exec": {"command": ["sh", "-c", "sleep 12; kill 1"]}},
    {"exec": {"command": ["/drain"]}},
    {"httpGet": {"port": 8080}},
]
SERVERS = [
    {},
    {"image": "nginx"},
    {"command": ["nginx"]},
    {"args": ["--graceful-timeout=20"]},
    {"args": ["--shutdown-delay=2s"]},
    {"command": ["sh", "-c", "migrate && gunicorn app"]},
    {"image": "postgres"},
]
# A request may need each of these but the exporter.
SIDECARS = [
    {"name": "php", "image": "shop/web:1", "command": ["php-fpm"]},
    {
        "name": "api",
        "image": "shop/api",
        "ports": [{"containerPort": 9000}],
        "args": ["--graceful-timeout=9"],
    },
    {"name": "agent", "image": "agent"},
    {"name": "sql", "image": "gce-proxy:1.37"},
    {"name": "sql2", "image": "cloud-sql-proxy:2", "args": ["--min-sigterm-delay=2s"]},
    {"name": "cache", "image": "redis"},
    {"name": "exporter", "image": "exporter"},
]
MESHES = [
    *[None] * 5,
    {"sidecar.istio.io/inject": "true"},
    {"linkerd.io/inject": "enabled"},
    {"consul.hashicorp.com/connect-inject": "true"},
]
FRONTS = [
    [],
    [{"kind": "Ingress"}],
    [{"kind": "TargetGroupBinding", "spec": {"targetType": "ip"}}],
    [{"kind": "Ingress", "spec": {"ingressClassName": "gce"}}],
]
STRATEGIES = [None, None, None, {"type": "Recreate"}, {"rollingUpdate": {"maxUnavailable": "100%"}}]
PORTS = [{"name": "web", "port": 80, "targetPort": 8080}, {"name": "api", "port": 9000}]


def random_manifest(seed):
    dice = random.Random(seed)
    sidecars = [
        each | ({"lifecycle": {"preStop": dict(hook)}} if (hook := dice.choice(HOOKS)) else {})
        for each in dice.sample(SIDECARS, dice.randrange(4))
    ]
    two_ports = any(each["name"] == "api" for each in sidecars) and dice.random() < 0.5
    changes = {
        "hook": dice.choice(HOOKS),
        "container": dice.choice(SERVERS),
        "sidecars": sidecars,
        "grace": dice.choice([None, None, 30, 45, 120]),
        "podAnnotations": dice.choice(MESHES),
        "others": dice.choice(FRONTS),
        "service": {"spec": {"ports": PORTS[: 1 + two_ports]}},
        "spec": {"replicas": dice.choice([1, 3]), "strategy": dice.choice(STRATEGIES)},
    }
    # Through JSON, since a fix leaves alone what an anchor shares.
    return text_of(**json.loads(json.dumps(changes)))


def pod_of(text):
    return next(yaml.load_all(text, yaml.CSafeLoader))["spec"]["template"]["spec"]


def handlers(container):
    return container.get("lifecycle", {}).get("preStop", {})


def sleep_of(container):
    return handlers(container).get("sleep", {}).get("seconds", 0)


def findings(text):
    result = audit(text)
    assert result.problems == []
    return {(each.rule, each.container, each.severity) for each in result.findings}


@pytest.mark.parametrize("batch", range(4))
def test_a_fixed_manifest_is_valid_and_no_worse(batch):
    changed = 0
    for seed in range(batch * 100, batch * 100 + 100):
        before = random_manifest(seed)
        after = fixed(before)
        if after == before:
            continue
        changed += 1
        assert findings(after) <= findings(before), seed
        assert fixed(after) == after, seed
        old, new = pod_of(before), pod_of(after)
        for was, now in zip(old["containers"], new["containers"], strict=True):
            assert len(handlers(now)) <= 1, seed
            assert sleep_of(was) <= sleep_of(now) <= new.get("terminationGracePeriodSeconds", 30), seed
        server, *others = new["containers"]
        if server["image"] != "postgres" and sleep_of(server) > sleep_of(old["containers"][0]):
            for other in others:
                has_own_way = other["name"] in ("exporter", "sql2") or handlers(other).keys() - {"sleep"}
                assert has_own_way or sleep_of(other) >= sleep_of(server), seed
    assert changed >= 30
