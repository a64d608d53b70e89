import asyncio
import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from lastcall.kube.resources import (
    CLUSTER_PROFILES,
    CONFIG_MAPS,
    DEPLOYMENTS,
    NAMESPACES,
    PODS,
    PROFILES,
    REPORTS,
    ROLLOUTS,
    SERVICES,
    Resource,
)
from tests.support.installation import (
    ROOT,
    SYSTEM,
    condition,
    event_reasons,
    existing,
    kubectl,
    leader,
    make,
    operator_restarts,
    podless,
    profile_when,
    served,
    severities,
    status_when,
)
from tests.support.workloads import eventually, service

pytestmark = pytest.mark.usefixtures("operator")

EXAMPLES = ROOT / "manifests/examples"
BUDGETS = Resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
DESTINATION_RULES = Resource("networking.istio.io/v1beta1", "DestinationRule", "destinationrules")


async def test_the_example_profile_reports_a_bad_deployment_until_it_is_repaired(kube, namespace):
    kubectl("-n", namespace, "apply", "-f", EXAMPLES / "web.yaml", "-f", EXAMPLES / "profile.yaml")
    status = await profile_when(kube, namespace, lambda now: "readiness-missing" in severities(now))
    assert severities(status).items() >= {"prestop-missing": "error", "rollout-outage": "error"}.items()
    assert condition(status, "Ready")["status"] == "True"
    assert condition(status, "Compliant")["status"] == "False"

    async def announced(reason, before=()):
        reasons = await event_reasons(kube, namespace, "web")
        return reasons.count(reason) > before.count(reason) and reasons

    before = await eventually(lambda: announced("ErrorsFound"))
    kubectl("-n", namespace, "apply", "-f", EXAMPLES / "web-repaired.yaml")
    kubectl("-n", namespace, "wait", "rp/web", "--for=condition=Compliant", "--timeout=120s")
    await profile_when(kube, namespace, lambda now: not severities(now))
    assert await eventually(lambda: announced("NoErrors", before)) == sorted([*before, "NoErrors"])


async def test_findings_follow_services_budgets_and_config_maps(kube, namespace):
    await podless(kube, namespace)
    container = {"name": "web", "image": "unused", "envFrom": [{"configMapRef": {"name": "settings"}}]}
    await kube.patch(
        DEPLOYMENTS, namespace, "web", {"spec": {"template": {"spec": {"containers": [container]}}}}
    )
    await kube.patch(SERVICES, namespace, "web", {"spec": {"ports": [{"name": "http", "port": 80}]}})
    breaker = {"failureThreshold": {"max": 10, "env": "MAX_FAILURES"}}
    await make(kube, PROFILES, namespace, "web", breaker=breaker, rules={"pdb-missing": "warning"})

    async def comes_and_goes(rule, present):
        await profile_when(kube, namespace, lambda now: (rule in severities(now)) == present)

    await comes_and_goes("pdb-missing", True)
    budget = {
        "metadata": {"name": "web"},
        "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}},
    }
    async with existing(kube, BUDGETS, namespace, budget):
        await comes_and_goes("pdb-missing", False)
    await comes_and_goes("pdb-missing", True)

    settings = {"metadata": {"name": "settings"}, "data": {"MAX_FAILURES": "50"}}
    async with existing(kube, CONFIG_MAPS, namespace, settings):
        await comes_and_goes("breaker-out-of-bounds", True)
    await comes_and_goes("breaker-out-of-bounds", False)

    await kube.delete(SERVICES, namespace, "web")
    await comes_and_goes("prestop-missing", False)
    await kube.create(
        SERVICES, namespace, service() | {"spec": service()["spec"] | {"ports": [{"port": 80}]}}
    )
    await comes_and_goes("prestop-missing", True)
    await kube.delete(DEPLOYMENTS, namespace, "web")
    await profile_when(kube, namespace, lambda now: now["summary"]["workloads"] == 0)


async def test_a_team_cannot_loosen_the_clusters_profile(kube, namespace):
    await podless(kube, namespace)
    await make(kube, PROFILES, namespace, "web", rules={"prestop-missing": "ignore"})
    status = await profile_when(kube, namespace, lambda now: now["summary"]["workloads"] == 1)
    assert "prestop-missing" not in severities(status)

    spec = {
        "namespaceSelector": {"matchLabels": {"held-to": namespace}},
        "shutdown": {"requirePreStop": True},
    }
    async with existing(kube, CLUSTER_PROFILES, None, {"metadata": {"name": namespace}, "spec": spec}):
        await status_when(
            kube, CLUSTER_PROFILES, None, namespace, lambda now: now["summary"]["workloads"] == 0
        )
        await kube.patch(NAMESPACES, None, namespace, {"metadata": {"labels": {"held-to": namespace}}})
        await profile_when(kube, namespace, lambda now: severities(now).get("prestop-missing") == "error")
        await status_when(kube, CLUSTER_PROFILES, None, namespace, lambda now: now["summary"]["errors"] == 1)
    await profile_when(kube, namespace, lambda now: "prestop-missing" not in severities(now))


async def test_crds_that_come_later_are_taken_up_and_a_malformed_object_stops_nothing(
    kube, namespace, lastcall
):
    for number in range(12):
        await podless(kube, namespace, f"web-{number}", probe=None)
    await make(kube, PROFILES, namespace, "web", shutdown={"requirePreStop": True})
    status = await profile_when(kube, namespace, lambda now: now["summary"]["errors"] >= 12)
    assert len(status["findings"]) == 20 < status["summary"]["errors"] + status["summary"]["warnings"]

    async with served(kube, REPORTS), served(kube, DESTINATION_RULES), served(kube, ROLLOUTS):
        policy = {"outlierDetection": {"consecutive5xxErrors": 1, "maxEjectionPercent": 100}}
        await make(kube, DESTINATION_RULES, namespace, "web-0", host="web-0", trafficPolicy=policy)
        await make(kube, DESTINATION_RULES, namespace, "garbled", host=["web-1"], trafficPolicy="none")
        await make(kube, ROLLOUTS, namespace, "garbled", template=7)
        status = await profile_when(kube, namespace, lambda now: now["summary"]["workloads"] == 13)
        assert "Rollout" in condition(status, "Compliant")["message"]

        done = await asyncio.to_thread(lastcall, "audit", "--cluster", "-n", namespace, "-o", "json")
        audit = json.loads(done.stdout)
        by_cli = sorted(
            (each["workload"]["name"], each["rule"], each["message"]) for each in audit["findings"]
        )
        assert ("web-0", "breaker-ineffective") in [each[:2] for each in by_cli]
        assert len(audit["problems"]) == 2

        async def reported():
            return sorted(
                (report["scope"]["name"], result["policy"], result["message"])
                for report in await kube.items(REPORTS, namespace)
                for result in report["results"]
                if result["result"] != "error"
            )

        async def agree():
            return await reported() == by_cli

        await eventually(agree)
        await kube.delete(REPORTS, namespace, (await kube.items(REPORTS, namespace))[-1]["metadata"]["name"])
        await eventually(agree)


async def test_the_largest_config_map_that_kubernetes_allows_is_followed(kube, namespace):
    await podless(kube, namespace)
    container = {"name": "web", "image": "unused", "envFrom": [{"configMapRef": {"name": "settings"}}]}
    await kube.patch(
        DEPLOYMENTS, namespace, "web", {"spec": {"template": {"spec": {"containers": [container]}}}}
    )
    await make(kube, PROFILES, namespace, "web", breaker={"attempts": {"max": 3, "env": "TRIES"}})
    before = await operator_restarts(kube)
    # The API server writes each of these characters as six.
    settings = {"metadata": {"name": "settings"}, "data": {"TRIES": "9", "page.html": "<" * 1_040_000}}
    async with existing(kube, CONFIG_MAPS, namespace, settings):
        await profile_when(kube, namespace, lambda now: "breaker-out-of-bounds" in severities(now))
    assert await operator_restarts(kube) == before


async def test_a_spec_that_cannot_be_carried_out_stalls_but_is_still_audited(kube, namespace):
    await podless(kube, namespace)
    drill = {"target": "workloads", "schedule": "0 3 * * *", "timeZone": "Mars/Olympus"}
    await make(kube, PROFILES, namespace, "web", drill=drill, rules={"no-such": "ignore"})
    status = await profile_when(kube, namespace, lambda now: "prestop-missing" in severities(now))
    assert condition(status, "Ready")["status"] == "False"
    assert "Mars/Olympus" in condition(status, "Stalled")["message"]
    assert "no-such" in condition(status, "Stalled")["message"]

    await kube.patch(
        PROFILES, namespace, "web", {"spec": {"rules": None, "drill": {"timeZone": "Asia/Kolkata"}}}
    )
    status = await profile_when(kube, namespace, lambda now: not condition(now, "Stalled"))
    assert status["nextScheduleTime"].endswith("T21:30:00Z")


async def test_the_other_replica_takes_over_and_rewrites_nothing(kube, namespace):
    await podless(kube, namespace)
    await make(kube, PROFILES, namespace, "web")
    await profile_when(kube, namespace, lambda now: "prestop-missing" in severities(now))
    before, old = await kube.get(PROFILES, namespace, "web"), await leader(kube)
    logs = kubectl("-n", SYSTEM, "logs", old).splitlines()
    assert "leading" in [json.loads(line)["message"] for line in logs]

    await kube.delete(PODS, SYSTEM, old)

    async def succeeded():
        return (holder := await leader(kube)) not in (None, old) and holder

    new = await eventually(succeeded)
    await make(kube, PROFILES, namespace, "later")
    await profile_when(kube, namespace, lambda now: now["summary"]["workloads"] == 1, "later")
    assert await kube.get(PROFILES, namespace, "web") == before

    text = kubectl("get", "--raw", f"{PODS.path(SYSTEM, new)}:8080/proxy/metrics")
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    ours = [sample for sample in samples if sample.name.startswith("lastcall_")]
    assert [sample.value for sample in ours if sample.name == "lastcall_leader"] == [1]
    assert any(sample.labels.get("rule") == "prestop-missing" and sample.value for sample in ours)
    assert {name for sample in ours for name in sample.labels} <= {
        "rule",
        "severity",
        "kind",
        "step",
        "outcome",
        "target",
        "verdict",
    }
