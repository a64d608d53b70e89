"""The search, against a model of a service. tests/cluster/test_prove.py has real services."""

from collections import Counter
from copy import deepcopy
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastcall.audit.engine import audit_workload
from lastcall.audit.patches import edited, edits_in
from lastcall.drill.checks.reasons import Doubt
from lastcall.kube.cache import ClusterCache
from lastcall.model.checks import CheckName
from lastcall.model.drill import DrillResult
from lastcall.model.traffic import RequestSpec
from lastcall.objects.fields.paths import dig
from lastcall.prove.live import LiveWorkload
from lastcall.prove.result import build_result
from lastcall.prove.search import Search
from lastcall.report import renderer
from tests.support.workloads import service, workload

SLEEP = {"preStop": {"sleep": {"seconds": 5}}}
APART = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
ALB = {
    "apiVersion": "networking.k8s.io/v1",
    "kind": "Ingress",
    "metadata": {"name": "web", "annotations": {"alb.ingress.kubernetes.io/target-type": "ip"}},
    "spec": {"defaultBackend": {"service": {"name": "web"}}},
}


def container_of(obj, index=0):
    return obj["spec"]["template"]["spec"]["containers"][index]


def faults(obj):
    """What a well-behaved server that takes a while to start drops, by cause."""
    container, found = container_of(obj), {}
    hook = dig(container, "lifecycle", "preStop") or {}
    if dig(hook, "exec", "command") == ["/absent"]:
        found["hook-failed"] = 30
    elif container["command"][0] == "sh" and "exec " not in container["command"][2]:
        found["killed-at-deadline"] = 4
    elif not hook:
        found["closed-while-routed"] = 30
    if "readinessProbe" not in container:
        found["routed-before-ready"] = 50
    if dig(obj, "spec", "strategy", "type") == "Recreate":
        found["no-endpoints"] = 200
    return found


def drilled(obj, causes, verdict=None):
    hook = dig(container_of(obj), "lifecycle", "preStop", "sleep", "seconds") or 0
    old = {
        "name": "old",
        "deleted": 2,
        "listenerClosed": 2 + hook,
        "containers": [{"name": "web", "serves": True}],
    }
    described = {"pods": [], "evidence": "seen", "basis": "observed", "fix": "Drain at SIGTERM."}
    return DrillResult.model_validate(
        {
            "verdict": verdict or ("fail" if causes else "pass"),
            "reasons": [],
            "startedAt": datetime.now(UTC),
            "rate": 100,
            "dropped": sum(causes.values()),
            "target": {"kind": "Deployment", "namespace": "shop", "name": "web"},
            "stage": "cluster",
            "disruptedAt": [2],
            "pods": [old, {"name": "new", "new": True, "ready": 1, "listenerOpened": 3}],
            "causes": [{"cause": cause, "dropped": count} | described for cause, count in causes.items()],
        }
    )


def merged(obj, patch):
    return edited(obj, edits_in(patch))


def in_shop(obj):
    return obj | {"metadata": obj["metadata"] | {"namespace": "shop", "uid": obj["metadata"]["name"]}}


async def prove(original, behave=faults, neighbours=(), waves=None):
    """`waves` gets the number of copies in each."""
    cache = ClusterCache()
    for each in (service(), *neighbours):
        cache.put(in_shop(each))
    live = LiveWorkload(cache, in_shop(original))

    async def wave(trials):
        ([] if waves is None else waves).append(len(trials))
        outcomes = ((each.workload, behave(each.workload)) for each in trials)
        return [each if isinstance(each, DrillResult) else drilled(obj, each) for obj, each in outcomes]

    search = Search(live.original, live.read, RequestSpec(), wave)
    await search.run()
    entry = live.read(live.original).entry
    return build_result(search, entry, datetime.now(UTC), audit_workload(cache.inventory, entry).findings)


def in_rounds(numbers, outcome, otherwise=faults):
    """A service that gives this outcome in the rounds with these numbers."""
    counter = iter(range(1, 1000))
    return lambda obj: outcome(obj) if next(counter) in numbers else otherwise(obj)


def cut_replies(obj):
    result = drilled(obj, {"unexplained": 5}, "inconclusive")
    result.causes[0].fails = False
    return result


def web(command=("uvicorn", "app:app"), **options):
    return workload("shop/web:1", list(command), **options)


def verdicts(result):
    return [each.verdict for each in result.rounds]


@given(
    st.sampled_from([("uvicorn", "app:app"), ("sh", "-c", "cd /app; ./server; echo done")]),
    st.sampled_from([0, 5, ["/absent"]]),
    st.sampled_from([None, "/readyz"]),
    st.sampled_from([{}, {"type": "Recreate"}]),
)
async def test_any_mix_of_faults_gets_a_patch_that_passed_twice(command, hook, probe, strategy):
    original = web(command, pre_stop=hook, probe=probe, strategy=strategy)
    result = await prove(original)
    assert (result.verdict, verdicts(result).count("pass") >= 2) == ("pass", True)
    assert faults(merged(original, result.patch)) == {}
    assert len(result.changes) == (command[0] == "sh") + (hook != 5) + (not probe) + bool(strategy)
    for change in result.changes:
        assert [verdicts(result)[index] for index in change.failed_without][:2] == ["fail", "fail"]
    assert sum(change.drops_removed for change in result.changes) == result.rounds[result.before].dropped


async def test_a_fault_that_the_audit_predicts_takes_one_wave_and_one_change():
    result = await prove(web(), waves=(waves := []))
    assert (verdicts(result), waves) == (["fail", "fail", "pass", "pass"], [4])
    assert result.patch == {
        "spec": {"template": {"spec": {"containers": [{"name": "web", "lifecycle": SLEEP}]}}}
    }
    assert [(each.cause, each.drops_removed) for each in result.changes] == [("closed-while-routed", 30)]
    assert result.command.startswith("kubectl patch deployment/web -n shop -p '{")


async def test_a_change_that_a_later_one_makes_needless_is_taken_out():
    def only_a_probe_helps(obj):
        has_probe, has_hook = (field in container_of(obj) for field in ("readinessProbe", "lifecycle"))
        return {} if has_probe else {"routed-before-ready" if has_hook else "closed-while-routed": 9}

    result = await prove(web(probe=None), only_a_probe_helps)
    assert (result.verdict, [each.cause for each in result.changes]) == ("pass", ["routed-before-ready"])
    assert "lifecycle" not in container_of(result.patch)
    assert result.round_titles[result.after].startswith("Without: sleep 5 s")


async def test_two_faults_take_a_second_wave_that_leaves_out_each_change():
    result = await prove(web(probe=None), waves=(waves := []))
    assert (result.verdict, len(result.changes), waves) == ("pass", 2, [4, 4])


async def test_a_clean_service_takes_two_copies():
    result = await prove(web(pre_stop=5), waves=(waves := []))
    assert (result.verdict, result.patch, waves) == ("pass", {}, [2])


async def test_a_prediction_that_the_control_does_not_bear_out_is_no_patch():
    result = await prove(web(), lambda _: {})
    assert (result.verdict, result.patch, verdicts(result)) == ("pass", {}, ["pass"] * 4)


@given(
    st.sets(st.integers(1, 12), min_size=1, max_size=2),
    st.sampled_from(["errors-while-draining", "routed-before-ready", "closed-while-routed", None]),
)
async def test_a_glitch_in_one_or_two_rounds_gets_no_patch_and_no_pass(numbers, cause):
    glitch = (lambda _: {cause: 20}) if cause else cut_replies
    result = await prove(web(pre_stop=3), in_rounds(numbers, glitch))
    met = min(numbers) <= 2
    assert (result.verdict, result.patch) == ("inconclusive" if met else "pass", {})


async def test_unexplained_drops_in_a_patched_copy_do_not_end_in_no_change_needed():
    result = await prove(web(), in_rounds({3}, cut_replies, lambda _: {}))
    assert (result.verdict, result.patch) == ("inconclusive", {})
    assert result.reasons[0].startswith("Round 3 went wrong")


async def test_a_fault_that_comes_and_goes_must_stay_away_for_longer():
    result = await prove(web(), in_rounds({1}, lambda _: {}))
    assert (result.verdict, verdicts(result)[result.before]) == ("pass", "fail")
    assert Counter(result.round_titles) == {"As it is": 4, result.changes[0].summary: 4}


async def test_a_patch_with_one_bad_round_is_not_proven():
    result = await prove(web(), in_rounds({4}, cut_replies))
    assert (result.verdict, container_of(result.patch)["lifecycle"]) == ("inconclusive", SLEEP)


async def test_a_round_that_measured_nothing_is_replaced():
    disturbed = in_rounds({1, 4}, lambda obj: drilled(obj, {}, "inconclusive"))
    assert (await prove(web(), disturbed)).verdict == "pass"


def doubted(obj, doubt, dropped=0):
    result = drilled(obj, {}, "inconclusive")
    result.dropped, result.checks = (
        dropped,
        [doubt(why="Held up", pod="old").as_check(CheckName.ROLLOUT_SEEN)],
    )
    return result


async def test_the_drops_of_a_starved_runner_are_not_the_services():
    result = await prove(web(pre_stop=5), in_rounds({2}, lambda obj: doubted(obj, Doubt.STARVED, 9)))
    assert (result.verdict, verdicts(result)) == ("pass", ["pass", "inconclusive", "pass"])


async def test_a_doubt_that_would_come_again_ends_the_search():
    result = await prove(web(pre_stop=5), lambda obj: doubted(obj, Doubt.TOO_QUICK))
    assert (result.verdict, len(result.rounds)) == ("inconclusive", 2)


async def test_rounds_that_measure_nothing_are_not_run_for_ever():
    result = await prove(web(pre_stop=5), lambda obj: drilled(obj, {}, "inconclusive"))
    assert (result.verdict, verdicts(result), result.patch) == ("inconclusive", ["inconclusive"] * 4, {})


async def test_a_change_with_which_the_copy_does_not_start_gives_way_to_its_alternative():
    def no_port_probe(obj):
        result = drilled(obj, faults(obj))
        if dig(container_of(obj), "readinessProbe", "tcpSocket"):
            return result.model_copy(update={"verdict": "inconclusive", "disrupted_at": []})
        return result

    result = await prove(web(probe=None), no_port_probe)
    assert (result.verdict, "httpGet" in container_of(result.patch)["readinessProbe"]) == ("pass", True)


@pytest.mark.parametrize(
    "pod",
    [
        {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}}},
        {"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "d"}}]},
    ],
)
async def test_no_surge_is_tried_that_the_real_pods_may_have_no_room_for(pod):
    original = web(pre_stop=5, strategy={"type": "Recreate"})
    original["spec"]["template"]["spec"] |= pod
    result = await prove(original)
    assert (result.verdict, result.patch, set(result.round_titles)) == ("fail", {}, {"As it is"})
    assert ["the rollout could hang" in each for each in result.code_fixes] == [True]


@pytest.mark.parametrize(
    ("kind", "notes", "verdict", "annotated"),
    [
        ("containers", {}, "pass", True),
        ("initContainers", {}, "pass", False),
        ("containers", {"proxy.istio.io/config": "concurrency: 2"}, "fail", False),
    ],
    ids=["sidecar", "native", "own-config"],
)
async def test_a_sleep_never_outlasts_the_proxy_that_a_mesh_injects(kind, notes, verdict, annotated):
    original = web()
    original["spec"]["template"]["metadata"]["annotations"] = notes
    pod = deepcopy(original["spec"]["template"]) | {"apiVersion": "v1", "kind": "Pod"}
    owner = {"kind": "ReplicaSet", "name": "web-1", "controller": True}
    pod["metadata"] |= {"name": "web-1-a", "ownerReferences": [owner]}
    pod["metadata"]["labels"]["pod-template-hash"] = "1"
    proxy = {"name": "istio-proxy", "image": "istio/proxyv2:1"}
    pod["spec"].setdefault(kind, []).append(
        proxy | ({} if kind == "containers" else {"restartPolicy": "Always"})
    )

    result = await prove(original, neighbours=[ALB, pod])

    assert (result.verdict, "terminationDrainDuration" in str(result.patch)) == (verdict, annotated)


async def test_a_start_script_with_no_exec_is_named_and_nothing_is_tried_behind_it():
    script = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web-app"}}
    script["data"] = {"start.sh": "#!/bin/sh\ncd /app\ngunicorn --threads 8 app:app\n"}

    result = await prove(
        web(["sh", "/app/start.sh"], pre_stop=5), lambda _: {"killed-at-deadline": 3}, [script]
    )

    assert (result.verdict, verdicts(result)) == ("fail", ["fail", "fail"])
    assert result.code_fixes[0].startswith("ConfigMap shop/web-app")
    assert "start.sh gets the stop signal" in result.code_fixes[0]


async def test_a_hook_that_two_changes_make_is_printed_once():
    def needs_sigquit(obj):
        hook = str(container_of(obj).get("lifecycle"))
        return ({} if "QUIT" in hook else {"cut-in-flight": 7}) | (
            {} if "5" in hook else {"closed-while-routed": 15}
        )

    result = await prove(web(["nginx"]), needs_sigquit)

    assert [each.drops_removed for each in result.changes] == [15, 7]
    assert result.rounds[result.before].dropped == 22
    assert "".join(each.snippet for each in result.changes).count("preStop") == 1


async def test_where_only_code_can_help_the_patch_holds_what_did():
    result = await prove(web(["nginx"]), lambda obj: faults(obj) | {"cut-in-flight": 3})
    assert (result.verdict, result.code_fixes) == ("fail", ["Drain at SIGTERM."])
    assert container_of(result.patch) == {"name": "web", "lifecycle": SLEEP}
    assert any("SIGQUIT" in title for title in result.round_titles)
    assert result.rounds[result.after].dropped == 3


async def test_a_change_that_drops_more_is_not_offered():
    result = await prove(web(), lambda obj: faults(obj) or {"cut-in-flight": 300})
    assert (result.verdict, result.patch, result.changes) == ("fail", {}, [])


@pytest.mark.parametrize("hook", [0, 5])
async def test_the_sleep_is_as_long_as_the_live_routes_need(hook):
    result = await prove(web(pre_stop=hook), neighbours=[ALB])
    pod = result.patch["spec"]["template"]["spec"]
    assert (result.verdict, pod["containers"][0]["lifecycle"]) == (
        "pass",
        {"preStop": {"sleep": {"seconds": 25}}},
    )
    assert pod["terminationGracePeriodSeconds"] == 55 - hook
    assert "kube-proxy's lag only. The live routes need 25 s" in result.changes[0].note


async def test_a_container_that_the_sleeping_one_may_need_outlasts_it_though_no_round_shows_that():
    original = web(["nginx"])
    original["spec"]["template"]["spec"]["containers"].append({"name": "php", "image": "php:8-fpm"})
    result = await prove(original)
    patch = result.patch
    assert result.changes[0].summary.endswith("in the containers that it may need")
    front, php = (container_of(patch, index)["lifecycle"]["preStop"]["sleep"]["seconds"] for index in (0, 1))
    assert php > front == 5


async def test_what_a_hook_does_besides_sleeping_is_kept():
    def needs_a_sleep(obj):
        return {} if "sleep" in str(container_of(obj)["lifecycle"]) else {"closed-while-routed": 9}

    patch = (await prove(web(pre_stop=["/deregister", "a b"]), needs_a_sleep)).patch
    assert container_of(patch)["lifecycle"]["preStop"]["exec"]["command"] == [
        "sh",
        "-c",
        "sleep 5; /deregister 'a b'",
    ]


async def test_a_single_writer_keeps_recreate():
    original = web(replicas=1, pre_stop=5, strategy={"type": "Recreate"})
    original["spec"]["template"]["spec"]["volumes"].append(
        {"name": "d", "persistentVolumeClaim": {"claimName": "d"}}
    )
    result = await prove(original)
    assert (result.verdict, result.patch) == ("fail", {})


async def test_no_pass_where_the_sleep_that_the_live_routes_need_cannot_be_added():
    original = web()
    container_of(original)["lifecycle"] = {"preStop": {"httpGet": {"path": "/drain", "port": "http"}}}
    result = await prove(original, neighbours=[ALB])
    assert (result.verdict, result.patch) == ("inconclusive", {})
    assert "The live routes need 25 s" in " ".join(result.reasons)


async def test_no_pass_where_the_sleep_that_the_live_routes_need_was_taken_back():
    def disturbed_with_it(obj):
        return drilled(obj, {}, "pass" if container_of(obj)["lifecycle"] == SLEEP else "inconclusive")

    result = await prove(web(pre_stop=5), disturbed_with_it, neighbours=[ALB])
    assert (result.verdict, result.patch) == ("inconclusive", {})


async def test_a_port_that_the_audit_takes_for_no_route_gets_its_sleep():
    result = await prove(web(), neighbours=[service(port_name="metrics")])
    assert (result.verdict, container_of(result.patch)["lifecycle"]) == ("pass", SLEEP)


@pytest.mark.parametrize(
    "secret", [{"path": "/live?key=MARKER"}, {"httpHeaders": [{"name": "Authorization", "value": "MARKER"}]}]
)
async def test_the_query_or_header_of_another_probe_stays_out_of_the_result(secret):
    def needs_an_http_probe(obj):
        return {} if dig(container_of(obj), "readinessProbe", "httpGet") else {"routed-before-ready": 9}

    original = web(probe=None)
    container_of(original)["livenessProbe"] = {"httpGet": {"path": "/live", "port": "http"} | secret}
    result = await prove(original, needs_an_http_probe)
    assert result.verdict == "pass"
    assert "MARKER" not in result.model_dump_json()


async def test_a_new_variable_leaves_those_from_secrets_and_fields_as_they_are():
    def needs_a_variable(obj):
        return {} if len(container_of(obj)["env"]) > 3 else {"cut-in-flight": 9}

    original = web(["java", "org.springframework.boot.loader.JarLauncher"], pre_stop=5)
    container_of(original)["env"] += [
        {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}},
        {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
    ]
    result = await prove(original, needs_a_variable)
    assert result.verdict == "pass"
    assert container_of(merged(original, result.patch))["env"][:3] == container_of(original)["env"]


async def test_a_new_readiness_probe_keeps_the_old_ones_timing_and_the_other_probes_scheme():
    def needs_an_http_probe(obj):
        return {} if dig(container_of(obj), "readinessProbe", "httpGet") else {"routed-before-ready": 9}

    live = {
        "path": "/live",
        "port": "http",
        "scheme": "HTTPS",
        "httpHeaders": [{"name": "Host", "value": "a"}],
    }
    timing = {"timeoutSeconds": 9, "failureThreshold": 6}
    original = web()
    container_of(original).update(
        livenessProbe={"httpGet": live}, readinessProbe={"exec": {"command": ["true"]}} | timing
    )
    result = await prove(original, needs_an_http_probe)
    assert container_of(merged(original, result.patch))["readinessProbe"] == {"httpGet": live} | timing
    assert result.verdict == "pass"


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (
            {"command": ["sh", "-c", "A=MARKER;./server --key 'MARKER 2' -p MARKER; echo done"]},
            "exec ./server",
        ),
        ({"pre_stop": ["deregister", "--token=MARKER", "it's MARKER"]}, "sleep 5; …"),
    ],
)
async def test_only_the_patch_itself_repeats_the_workloads_commands(options, shown):
    def needs_sleep_and_exec(obj):
        hook = dig(container_of(obj), "lifecycle", "preStop", "exec", "command")
        return {"closed-while-routed": 9} if hook and "sleep" not in str(hook) else faults(obj)

    result = await prove(web(**options), needs_sleep_and_exec)

    assert (result.verdict, result.command) == ("pass", None)
    assert "MARKER" in str(result.patch)
    assert "MARKER" not in result.model_dump_json(exclude={"patch"})
    assert shown in result.changes[0].snippet
    for name in ("text", "html", "markdown", "sarif", "junit", "github"):
        assert "MARKER" not in renderer(name).render(result)


async def test_a_server_that_only_its_replies_name_gets_its_stop_signal():
    def behave(obj):
        hook = dig(container_of(obj), "lifecycle", "preStop", "exec", "command") or [""]
        result = drilled(obj, {} if "kill -s INT" in hook[-1] else {"cut-in-flight": 8})
        result.pods[0].containers[0].server = "lighttpd"
        return result

    result = await prove(web(["/start"], pre_stop=5), behave)

    assert (result.verdict, [each.summary for each in result.changes]) == (
        "pass",
        ["Stop lighttpd in web with SIGINT"],
    )


@pytest.mark.parametrize(("program", "is_unknown"), [("/start", True), ("uvicorn", False)])
async def test_it_says_when_it_did_not_recognise_the_server(program, is_unknown):
    def behave(obj):
        result = drilled(obj, {"cut-in-flight": 8})
        result.pods[0].containers[0].server = None if is_unknown else program
        return result

    result = await prove(web([program], pre_stop=5), behave)

    assert any("did not recognise the server" in note for note in result.notes) == is_unknown
