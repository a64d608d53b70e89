"""What seals a copy, what gets around that, and which faults are not blamed on the service."""

import pytest

from lastcall.model.drill import Cause, ContainerTimeline, PodTimeline
from lastcall.model.errors import InputError
from lastcall.model.seal import SealOptions
from lastcall.model.wire import NamesServed
from lastcall.stages.cluster.copy import leaks, sealing
from lastcall.stages.cluster.copy.doubts import differences, doubts_about
from lastcall.stages.cluster.copy.objects import may_be_singleton
from lastcall.stages.cluster.copy.policies import lost_policies, read_policies
from lastcall.stages.cluster.copy.priority import harmless_priority
from tests.support.workloads import service, workload


def pod(container=(), annotations=(), **spec):
    containers = [{"name": "web", "image": "web:1", **dict(container)}]
    return {
        "metadata": {"name": "web", "annotations": dict(annotations)},
        "spec": {"containers": containers, **spec},
    }


def variables(spec):
    return {each["name"]: each.get("value") for each in spec["containers"][0]["env"]}


def annotated(**values):
    names = {f"lastcall.dev/drill-{name.replace('_', '-')}": value for name, value in values.items()}
    return {"metadata": {"annotations": names}}


def test_options_add_to_annotations_and_win_over_them():
    body = annotated(connect="redis, svc/DB", env="A=1\r\nB=x=y\n", skip_init="true")
    given = SealOptions(connect=["cache"], env={"A": "2"})
    assert sealing.with_annotations(given, body) == SealOptions(
        connect=["redis", "db", "cache"], env={"A": "2", "B": "x=y"}, skip_init=True
    )
    assert sealing.with_annotations(given, annotated(connect="all")).sealed


@pytest.mark.parametrize(
    "values",
    [{"connect": "redis://:MARKER@redis"}, {"env": "MARKER"}, {"env": "=MARKER"}, {"skip_init": "MARKER"}],
)
def test_a_wrong_annotation_is_named_but_not_repeated(values):
    with pytest.raises(InputError, match=f"drill-{next(iter(values)).replace('_', '-')}") as raised:
        sealing.with_annotations(SealOptions(), annotated(**values))
    assert "MARKER" not in str(raised.value)


def test_variables_are_set_as_text_and_native_sidecars_stay():
    inits = [{"name": "migrate"}, {"name": "proxy", "restartPolicy": "Always"}]
    secret = {"name": "DB", "valueFrom": {"secretKeyRef": {"name": "db", "key": "url"}}}
    spec = pod({"env": [secret]}, initContainers=inits)["spec"]
    sealing.apply_options(spec, SealOptions(env={"DB": "$(X)"}, skip_init=True))
    assert [each["name"] for each in spec["initContainers"]] == ["proxy"]
    assert (
        spec["containers"][0]["env"] == spec["initContainers"][0]["env"] == [{"name": "DB", "value": "$$(X)"}]
    )


def test_a_sealed_pod_is_given_names_in_place_of_addresses():
    spec = pod({"env": [{"name": "AGENT", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}]})[
        "spec"
    ]
    sealing.seal_pod(spec, [service("my-db", clusterIP="10.96.0.7")], {"MY_DB_SERVICE_PORT"})
    assert variables(spec) == {
        "MY_DB_SERVICE_HOST": "my-db",
        "MY_DB_SERVICE_PORT_HTTP": "80",
        "AGENT": "node.invalid",
    }
    assert (spec["enableServiceLinks"], spec["automountServiceAccountToken"]) == (False, False)


def test_the_pods_own_name_servers_go_and_connected_names_are_pinned():
    spec = pod(dnsConfig={"nameservers": ["10.0.0.2"], "options": [{"name": "ndots", "value": "2"}]})["spec"]
    searches = ["shop.svc.cluster.local", "svc.cluster.local", "cluster.local"]
    addresses = {
        "db": ["10.96.0.7"],
        "q.jobs": ["10.96.0.8"],
        "a.example.com": ["10.1.1.1"],
        "10.1.1.2": ["10.1.1.2"],
    }
    sealing.use_name_server(
        spec, NamesServed(address="10.9.9.9", upstream="", searches=searches, addresses=addresses)
    )
    assert spec["dnsConfig"] == {
        "nameservers": ["10.9.9.9"],
        "searches": searches,
        "options": [{"name": "ndots", "value": "2"}],
    }
    assert [each["hostnames"] for each in spec["hostAliases"]] == [
        ["db", "db.shop", "db.shop.svc", "db.shop.svc.cluster.local"],
        ["q.jobs", "q.jobs.svc", "q.jobs.svc.cluster.local"],
        ["a.example.com"],
    ]


@pytest.mark.parametrize(
    ("key", "text", "found"),
    [
        ("DB", "10.0.0.5", ["10.0.0.5"]),
        ("URL", "postgres://app:pw@34.1.2.3/5", ["34.1.2.3"]),
        ("DB_HOST", "34.1.2.3", ["34.1.2.3"]),
        ("BROKERS", "10.0.0.1:9092,10.0.0.2:9092", ["10.0.0.1", "10.0.0.2"]),
        ("REDIS", "redis://[fd00::5]:6379", ["fd00::5"]),
        ("REDIS", "fd00::5", ["fd00::5"]),
        ("nginx.conf", "allow 10.0.0.9;\n# was 10.0.0.8:80\nresolver 10.96.0.10;\n", ["10.96.0.10"]),
        ("BIND", "0.0.0.0:80 127.0.0.1:81 [::]:82 [::1]:83", []),
        ("NETS", "10.0.0.0/8 255.255.255.0", []),
        ("NO_PROXY", "localhost,169.254.0.1,10.96.0.1", []),
        ("APP_VERSION", "10.2.0.1", []),
        ("AGENT", "Chrome/120.0.0.0 lib-1.2.3.4 4.5.6.7 1.2.3.4.5 12:30:45", []),
        ("CONNECTED", "10.7.7.7:80", []),
    ],
)
def test_addresses_in_settings(key, text, found):
    assert [each.value for each in leaks.addresses_in([leaks.Setting("", key, text)], {"10.7.7.7"})] == found


def test_only_what_the_pod_gets_of_a_secret_counts_and_its_address_is_not_told():
    spec = pod({"envFrom": [{"secretRef": {"name": "db"}}]})["spec"]
    sources = {("Secret", "db"): {"A": "10.0.0.1", "B": "10.0.0.2"}}
    sealing.apply_options(spec, SealOptions(env={"A": "test-db"}))
    (found,) = leaks.addresses_in(leaks.settings_of(spec, sources), ())
    assert (found.setting.place, found.option) == ("B in the Secret db", "--connect ADDRESS")


def mounting(volume, **mount):
    return pod({"volumeMounts": [{"name": "v", **mount}]}, volumes=[{"name": "v", **volume}])


def hooked(*command, **container):
    return pod({"lifecycle": {"preStop": {"exec": {"command": list(command)}}}, **container})


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (pod(hostAliases=[{"ip": "10.0.0.1", "hostnames": ["db"]}]), "hostAliases"),
        (pod(hostAliases=[{"ip": "10.0.0.1", "hostnames": ["connected"]}]), None),
        (pod(hostAliases=[{"ip": "127.0.0.1", "hostnames": ["db"]}]), None),
        (pod(annotations={"ambient.istio.io/redirection": "enabled"}), "ztunnel"),
        (pod({"env": [{"name": "ISTIO_META_DNS_CAPTURE", "value": "true"}]}), "Istio's proxy"),
        (mounting({"persistentVolumeClaim": {"claimName": "files"}}), "write to the volume v"),
        (mounting({"nfs": {"server": "files"}}, readOnly=True), None),
        (mounting({"hostPath": {"path": "/var/run/postgresql"}}, readOnly=True), "listens in"),
        (mounting({"hostPath": {"path": "/var/run/datadog"}}), None),
        (mounting({"projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}), "API token"),
        (mounting({"projected": {"sources": [{"serviceAccountToken": {"audience": "vault"}}]}}), None),
        (hooked("kubectl", "label", "pod"), "a hook of container web needs its API token"),
        (pod({"args": ["--leader-elect"]}), "API token"),
        (pod({"args": ["--leader-elect=false"]}), None),
    ],
)
def test_ways_around_the_seal(body, says):
    way = leaks.way_around(body, body, leaks.settings_of(body["spec"], {}), ["connected"])
    assert says in way if says else way is None


def test_a_sidecar_may_reach_its_control_plane_and_the_application_may_not_name_one():
    address = {"name": "CA_ADDR", "value": "istiod-1-24.istio-system.svc:15012"}
    assert leaks.control_plane(pod({"name": "istio-proxy", "env": [address]})) == ["istiod-1-24.istio-system"]
    assert leaks.control_plane(pod({"env": [address]})) == []


@pytest.mark.parametrize(
    ("replicas", "strategy", "singleton"),
    [
        (1, {"type": "Recreate"}, True),
        (1, {"rollingUpdate": {"maxSurge": 0}}, True),
        (1, {"rollingUpdate": {"maxSurge": "25%"}}, False),
        (3, {"type": "Recreate"}, False),
    ],
)
def test_singletons(replicas, strategy, singleton):
    assert may_be_singleton(workload("web:1", [], replicas=replicas, strategy=strategy)) == singleton


def priority_class(name, value, **fields):
    return {"metadata": {"name": name}, "value": value, **fields}


USUAL = priority_class("usual", 100, globalDefault=True)


@pytest.mark.parametrize(
    ("classes", "chosen"),
    [
        ([priority_class("system-node-critical", 2_000_001_000), priority_class("high", 9)], None),
        ([priority_class("batch", -5)], "batch"),
        ([priority_class("urgent", 900, preemptionPolicy="Never")], None),
        ([USUAL, priority_class("low", 1), priority_class("polite", 50, preemptionPolicy="Never")], "polite"),
        ([USUAL, priority_class("low", 0)], "low"),
        ([USUAL], "usual"),
    ],
)
def test_a_copy_gets_a_class_that_never_preempts_or_the_lowest(classes, chosen):
    assert harmless_priority(classes).name == chosen


def policy(api_version, kind, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "p"}, "spec": spec}


def calico(selector):
    return policy("crd.projectcalico.org/v1", "NetworkPolicy", selector=selector)


WEB = {"matchLabels": {"app": "web"}}
IN_SHOP = {"matchLabels": {"k8s:app": "web", "k8s:io.kubernetes.pod.namespace": "shop"}}


@pytest.mark.parametrize(
    ("body", "lost"),
    [
        (policy("networking.k8s.io/v1", "NetworkPolicy", podSelector=WEB), "NetworkPolicy p"),
        (policy("networking.k8s.io/v1", "NetworkPolicy", podSelector={}), None),
        (policy("cilium.io/v2", "CiliumNetworkPolicy", endpointSelector=IN_SHOP), "CiliumNetworkPolicy p"),
        (policy("cilium.io/v2", "CiliumClusterwideNetworkPolicy", nodeSelector=WEB), None),
        (calico("app == 'web' && has(tier)"), "Calico NetworkPolicy p"),
        (calico('app in {"api", "web"}'), "Calico NetworkPolicy p"),
        (calico("app == 'web' || tier == 'front'"), None),
        (calico("app == 'api'"), None),
        (calico("all()"), None),
        (
            policy("security.istio.io/v1beta1", "AuthorizationPolicy", selector=WEB),
            "Istio AuthorizationPolicy p",
        ),
        (
            policy("networking.istio.io/v1beta1", "Sidecar", workloadSelector={"labels": {"app": "web"}}),
            "Istio Sidecar p",
        ),
    ],
)
def test_policies_that_no_longer_select_the_copy_are_named(body, lost):
    live = {"app": "web", "tier": "front"}
    assert lost_policies(read_policies([body]), live, live | {"app": "copy"}) == ([lost] if lost else [])


@pytest.mark.parametrize(
    ("egress", "widens"),
    [([], False), ([{"ports": [{"port": 53}]}], False), ([{}], True), ([{"ports": [{"port": 6379}]}], True)],
)
def test_a_policy_that_allows_more_than_dns_widens_the_fence(egress, widens):
    (read,) = read_policies(
        [policy("networking.k8s.io/v1", "NetworkPolicy", policyTypes=["Egress"], egress=egress)]
    )
    assert (read.limits_egress, read.allows_egress) == (True, widens)


OWN_LABEL = [{"name": "APP", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['app']"}}}]
ALL_ALONG, AT_START, AT_STOP = [1, 5, 10.2], [1], [10.1]


@pytest.mark.parametrize(
    ("cause", "body", "asked", "end", "options"),
    [
        ("hook-failed", hooked("deregister"), AT_STOP, {"hook_failure": "x"}, ["--connect db"]),
        ("hook-failed", hooked("deregister"), ALL_ALONG, {"hook_failure": "x"}, ["--connect db"]),
        ("hook-failed", hooked("deregister"), AT_START, {"hook_failure": "x"}, []),
        ("hook-failed", hooked("deregister", env=OWN_LABEL), [], {"hook_failure": "x"}, ["--env APP=web"]),
        ("hook-failed", hooked("sleep", "5", env=OWN_LABEL), ALL_ALONG, {"hook_failure": "x"}, []),
        ("killed-at-deadline", pod(), ALL_ALONG, {"exit_code": 137, "killed": True}, ["--connect db"]),
        ("killed-at-deadline", pod(), AT_START, {"exit_code": 137, "killed": True}, []),
        ("closed-while-routed", pod({"env": OWN_LABEL}), ALL_ALONG, {"exit_code": 143}, []),
        ("closed-while-routed", pod(), AT_STOP, {"exit_code": 0}, ["--connect db"]),
        ("cut-in-flight", pod(), AT_START, {"exit_code": 1}, ["--connect db"]),
        ("routed-before-ready", pod(), AT_START, {}, ["--connect db"]),
        ("new-pod-crashed", pod({"env": OWN_LABEL}), AT_START, {}, ["--connect db", "--env APP=web"]),
        ("no-endpoints", pod(), AT_STOP, {"exit_code": 1}, []),
    ],
)
def test_a_fault_is_doubted_only_where_the_copy_could_have_caused_it(cause, body, asked, end, options):
    containers = [ContainerTimeline(name="web", **end)]
    stopped = PodTimeline(name="a", deleted=10, containers=containers, killed=end.get("killed", False))
    found = Cause(cause=cause, dropped=1, pods=["a"], evidence="", basis="observed", fix="")
    known = differences(body, body["spec"], {"app": "web"}, None, sealed=True)

    doubts = doubts_about([found], [stopped], {"a": {"db": asked}} if asked else {}, known, outage=True)

    assert [option for doubt in doubts.get(cause, []) for option in doubt.options] == options
