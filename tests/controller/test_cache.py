from copy import deepcopy
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastcall.audit.rules import RULES
from lastcall.kube.cache import ClusterCache
from lastcall.kube.compact import share
from lastcall.model.audit import SEVERITIES
from lastcall.objects.inventory.index import Key
from tests.support.stopping_pods import running
from tests.support.workloads import service, workload

WEB = Key("Deployment", "shop", "web")


def placed(obj):
    obj["metadata"] |= {"namespace": "shop", "uid": obj["metadata"]["name"]}
    return obj


def profile(**spec):
    return placed({"kind": "ResilienceProfile", "metadata": {"name": "team"}, "spec": spec})


def cluster_profile(**spec):
    return {"kind": "ClusterResilienceProfile", "metadata": {"name": "all"}, "spec": spec}


def web(**options):
    return placed(workload("shop/web", ["server"], **options))


def cache_of(*objects):
    cache = ClusterCache()
    for obj in (web(), placed(service()), *objects):
        cache.put(obj)
    return cache


def found(cache):
    return {finding.rule: finding.severity for finding in cache.audit(WEB).findings}


def record(cache, verdict="pass", days=0):
    status = {
        "workload": {"name": "web"},
        **cache.subject(WEB)._asdict(),
        "drill": "web-1",
        "verdict": verdict,
        "finishedAt": datetime.now(UTC) - timedelta(days=days),
        "requests": 900,
        "dropped": 0 if verdict == "pass" else 9,
        "coveredEveryRoute": True,
    }
    return placed({"kind": "DrillRecord", "metadata": {"name": "web"}, "status": status})


seconds = st.none() | st.integers(0, 40)
policies = st.fixed_dictionaries(
    {
        "shutdown": st.fixed_dictionaries(
            {"requirePreStop": st.booleans(), "routingLagSeconds": seconds, "drainSeconds": seconds}
        ),
        "breaker": st.fixed_dictionaries({"required": st.booleans()}),
        "rules": st.dictionaries(st.sampled_from(sorted(RULES)), st.sampled_from([*SEVERITIES, "ignore"])),
    }
)


@given(policies, policies, st.integers(0, 20))
def test_no_team_profile_loosens_the_clusters(clusters, teams, hook):
    alone = found(cache_of(web(pre_stop=hook), cluster_profile(**clusters)))
    together = cache_of(web(pre_stop=hook), cluster_profile(**clusters), profile(**teams)).audit(WEB).findings
    for rule, severity in alone.items():
        assert min(
            SEVERITIES.index(each.severity) for each in together if each.rule == rule
        ) <= SEVERITIES.index(severity)


def test_a_team_names_the_variable_that_the_cluster_bounds():
    bounds = cluster_profile(breaker={"required": True, "failureThreshold": {"max": 10}})
    names = profile(breaker={"failureThreshold": {"max": 99, "env": "TRIPS"}})
    assert "breaker-missing" in found(cache_of(web(env={"TRIPS": 50}), bounds))
    findings = found(cache_of(web(env={"TRIPS": 50}), bounds, names))
    assert "breaker-out-of-bounds" in findings
    assert "breaker-missing" not in findings


def test_an_exemption_that_one_profile_forbids_does_not_count():
    exempt = web()
    exempt["metadata"]["annotations"] = {"exempt.lastcall.dev/prestop-missing": "it delays by itself"}
    assert [each.rule for each in cache_of(exempt, profile()).audit(WEB).exemptions] == ["prestop-missing"]
    cache = cache_of(exempt, profile(), cluster_profile(allowExemptions=False))
    assert (cache.audit(WEB).exemptions, found(cache)["prestop-missing"]) == ([], "warning")


def test_evidence_survives_a_restart_and_scaling():
    cache = cache_of()
    assert cache.put(record(cache)) == {WEB}
    restarted = web(replicas=7)
    restarted["spec"]["template"]["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": "now"}
    cache.put(restarted)
    assert "prestop-missing" not in found(cache)


def with_new_image():
    changed = deepcopy(web())
    changed["spec"]["template"]["spec"]["containers"][0]["image"] = "shop/web:2"
    return changed


def ingress():
    spec = {"defaultBackend": {"service": {"name": "web"}}}
    return placed(
        {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"}, "spec": spec}
    )


@pytest.mark.parametrize("change", [with_new_image(), ingress(), placed(service(sessionAffinity="ClientIP"))])
def test_a_change_ends_a_pass_but_not_a_failure(change):
    passed, failed = cache_of(), cache_of()
    passed.put(record(passed))
    failed.put(record(failed, "fail"))
    assert found(failed)["drill-failed"] == "error"
    assert WEB in passed.put(change) & failed.put(change)
    assert passed.evidence(WEB) is None
    (finding,) = (each for each in failed.audit(WEB).findings if each.rule == "drill-failed")
    assert finding.severity == "warning"
    assert "failed before this release: it dropped 9 of 900" in finding.message
    failed.put(record(failed))
    assert "drill-failed" not in found(failed)


@pytest.mark.parametrize(("verdict", "stays"), [("pass", False), ("fail", True)])
def test_time_ends_a_pass_but_not_a_failure(verdict, stays):
    cache = cache_of()
    cache.put(record(cache, verdict, days=30))
    assert bool(cache.evidence(WEB)) == stays


def test_a_malformed_object_is_named_and_its_earlier_form_forgotten():
    cache = cache_of(profile(shutdown={"requirePreStop": True}))
    assert cache.put(profile(shutdown={"requirePreStop": "perhaps"})) == {WEB}
    assert "shutdown.requirePreStop" in cache.problems[0].message
    assert found(cache)["prestop-missing"] == "warning"
    cache.remove(Key("ResilienceProfile", "shop", "team"))
    assert not cache.problems


values = st.recursive(
    st.sampled_from([0, 1, "a", "b", None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=8,
)


@given(values, values)
def test_sharing_changes_no_value(value, other):
    before = deepcopy((value, other))
    assert (share(value, other), other) == before


def test_the_pods_of_a_workload_share_their_spec():
    cache = cache_of(*(running(web(), name) for name in "ab"))
    first, second = (cache.inventory.entry(Key("Pod", "shop", name)) for name in "ab")
    assert first.spec is second.spec
