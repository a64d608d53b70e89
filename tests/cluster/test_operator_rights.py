"""Who may do what. `tenant` may only create our objects in one namespace; `kube` is an administrator."""

import json
from base64 import b64encode

import pytest

from lastcall.kube.client import ApiError
from lastcall.kube.resources import (
    CLUSTER_PROFILES,
    CONFIG_MAPS,
    DAEMON_SETS,
    DEPLOYMENTS,
    DRILL_RECORDS,
    DRILLS,
    EVENTS,
    HISTORIES,
    INGRESSES,
    JOBS,
    PODS,
    PROFILES,
    ROLLOUTS,
    SERVICES,
    STATEFUL_SETS,
    Resource,
)
from tests.support.installation import (
    OPT_IN,
    SYSTEM,
    another_namespace,
    condition,
    demo_workload,
    drill_when,
    finished,
    kubectl,
    leader,
    make,
    nothing_left,
    operator_may,
    podless,
    profile_when,
    restarts,
    severities,
    turn_drills_on,
)
from tests.support.workloads import deploy, eventually, server_command, service, workload

SECRETS = Resource("v1", "Secret", "secrets")
WEB = {"name": "web"}


async def refusal(kube, tenant, namespace, name, **spec):
    await make(tenant, DRILLS, namespace, name, **{"workload": WEB} | spec)
    status = await finished(kube, namespace, name)
    assert (status["verdict"], condition(status, "Ready")["reason"]) == ("inconclusive", "Refused"), status[
        "message"
    ]
    return status["message"]


async def ingress_to_the_service(kube, namespace):
    """No controller serves it and its host is in no DNS: only the address in its status leads anywhere."""
    backend = {"service": {"name": "web", "port": {"name": "http"}}}
    rule = {"host": "shop.test", "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
    await make(kube, INGRESSES, namespace, "web", ingressClassName="none", rules=[rule])
    address = {"ip": (await kube.get(SERVICES, namespace, "web"))["spec"]["clusterIP"]}
    await kube.patch(
        INGRESSES, namespace, "web", {"status": {"loadBalancer": {"ingress": [address]}}}, "status"
    )


async def test_as_installed_the_operator_reads_no_secret_and_writes_no_workload(operator, kube, namespace):
    for place in (namespace, SYSTEM):
        for resource in (
            DEPLOYMENTS,
            STATEFUL_SETS,
            DAEMON_SETS,
            ROLLOUTS,
            JOBS,
            PODS,
            SERVICES,
            CONFIG_MAPS,
        ):
            for verb in ("create", "update", "patch", "delete"):
                assert not await operator_may(kube, verb, resource, place), (verb, resource, place)
        for subresource in ("attach", "exec", "eviction"):
            assert not await operator_may(kube, "create", PODS, place, subresource)
    await turn_drills_on(kube, namespace)
    for place in (namespace, SYSTEM, "lastcall-demo"):
        for verb in ("get", "list", "watch"):
            assert not await operator_may(kube, verb, SECRETS, place)


async def test_a_profile_writes_to_no_workload_and_sees_only_its_namespace(kube, tenant, namespace):
    await turn_drills_on(kube, namespace)
    await podless(kube, namespace)
    async with another_namespace(kube, other := f"{namespace}-other"):
        await podless(kube, other, "theirs", OPT_IN)
        await make(tenant, PROFILES, namespace, "web", drill={"target": "workloads"})
        status = await profile_when(kube, namespace, lambda now: "prestop-missing" in severities(now))
        assert status["summary"]["workloads"] == 1
        assert condition(status, "DrillPassed")["reason"] == "NoTargets"
        assert "there is no Deployment theirs" in await refusal(
            kube, tenant, namespace, "x", workload={"name": "theirs"}
        )
    metadata = (await kube.get(DEPLOYMENTS, namespace, "web"))["metadata"]
    assert metadata["generation"] == 1
    assert not metadata.get("finalizers")
    assert not [name for name in metadata.get("annotations", ()) if "kopf" in name or "lastcall" in name]
    with pytest.raises(ApiError, match="forbidden"):
        await make(tenant, CLUSTER_PROFILES, None, namespace)


NOT_AN_OBJECTS_TO_CHOOSE = [
    {"workload": {"name": "web", "namespace": "kube-system"}},
    {"workload": {"name": "../../kube-system/deployments/web"}},
    {"service": "web.kube-system"},
    {"image": "theirs"},
    {"runner": {"image": "theirs"}},
    {"command": ["sh"]},
    {"trigger": "sh"},
    {"disruption": "trigger"},
    {"url": "http://elsewhere.invalid"},
    {"path": "http://elsewhere.invalid/"},
    {"path": "/ HTTP/1.1\r\nHost: elsewhere.invalid"},
    {"headersSecret": "token"},
    {"headers": {"Host": "elsewhere.invalid"}},
    {"method": "POST"},
]


async def test_an_object_cannot_choose_a_namespace_image_command_url_secret_or_method(tenant, namespace):
    for spec in NOT_AN_OBJECTS_TO_CHOOSE:
        for resource, fields in ((DRILLS, {"workload": WEB} | spec), (PROFILES, {"drill": spec})):
            with pytest.raises(ApiError, match=next(iter(spec))):
                await make(tenant, resource, namespace, "x", **fields)


async def test_a_drill_needs_the_administrator_the_workload_and_the_caps(kube, tenant, namespace, image):
    await demo_workload(kube, namespace, image, strategy={"type": "Recreate"})
    assert "drills are off in this namespace" in await refusal(kube, tenant, namespace, "off")
    assert "drill-copy: allowed" in await refusal(kube, tenant, namespace, "copy", copy=True)
    assert "only the operator creates drills" in await refusal(
        kube, tenant, namespace, "deploy", disruption="deploy"
    )
    await turn_drills_on(kube, namespace)
    assert "cap of 500" in await refusal(kube, tenant, namespace, "fast", rate=501)
    assert "cap of 900" in await refusal(kube, tenant, namespace, "long", timeoutSeconds=901)
    assert "sure to cause an outage" in await refusal(kube, tenant, namespace, "outage")
    assert "gRPC method" in await refusal(
        kube, tenant, namespace, "call", protocol="grpc", path="/shop.Cart/Empty"
    )

    await kube.patch(SERVICES, namespace, "web", service(port_name="grpc"))
    assert "gRPC method" in await refusal(kube, tenant, namespace, "detected", path="/shop.Cart/Empty")
    await kube.create(SERVICES, namespace, service("database", app="database"))
    assert "web" in await refusal(kube, tenant, namespace, "neighbour", service="database")

    await kube.patch(
        DEPLOYMENTS, namespace, "web", {"metadata": {"annotations": {"lastcall.dev/drill": None}}}
    )
    assert "has not opted in" in await refusal(kube, tenant, namespace, "unasked")
    assert await restarts(kube, namespace) == 0
    assert not await kube.items(JOBS, namespace)


async def test_only_the_workload_says_where_its_secret_goes(kube, tenant, namespace, image):
    await turn_drills_on(kube, namespace)
    await kube.create(
        SECRETS, namespace, {"metadata": {"name": "token"}, "stringData": {"X-Token": "s3cr3t-value"}}
    )
    lent = OPT_IN | {"lastcall.dev/drill-headers-secret": "token", "lastcall.dev/drill-outage": "allowed"}
    await demo_workload(kube, namespace, image, annotations=lent, strategy={"type": "Recreate"})
    assert "must name its lastcall.dev/drill-path" in await refusal(kube, tenant, namespace, "pathless")

    await kube.patch(
        DEPLOYMENTS, namespace, "web", {"metadata": {"annotations": {"lastcall.dev/drill-path": "/"}}}
    )
    await ingress_to_the_service(kube, namespace)
    # The demo answers 404 to these paths, so the baseline holds only if they are not used.
    await make(tenant, DRILLS, namespace, "lent", workload=WEB, path="/admin", slowPath="/export")
    (job,) = await eventually(lambda: kube.items(JOBS, namespace))
    pod = job["spec"]["template"]["spec"]
    assert [container["image"] for container in pod["containers"]] == [image]
    assert [volume["secret"]["secretName"] for volume in pod["volumes"] if "secret" in volume] == ["token"]
    assert pod["automountServiceAccountToken"] is False

    status = await finished(kube, namespace, "lent")
    assert (status["verdict"], status["cause"]) == ("fail", "no-endpoints"), status["message"]
    assert status["result"]["rate"] == 100
    assert status["result"]["byRoute"].keys() == {"service/web"}
    assert "ingress/web: it lists no TLS host" in status["result"]["untestedRoutes"][0]
    assert "s3cr3t" not in json.dumps([status, job]) + kubectl("-n", SYSTEM, "logs", await leader(kube))
    await nothing_left(kube, namespace)


async def test_a_copy_is_drilled_with_no_right_to_the_live_pods_and_no_input_is_repeated(
    kube, tenant, namespace, servers_image
):
    marker = "s3cr3t-marker"
    await turn_drills_on(kube, namespace, "copy-driller")
    await kube.create(SECRETS, namespace, {"metadata": {"name": "token"}, "stringData": {"X-Token": marker}})
    hook = ["sh", "-c", f"echo {marker} >&2; exit 1"]
    body = workload(
        servers_image, [*server_command("node"), marker], replicas=1, env={"TOKEN": marker}, pre_stop=hook
    )
    lent = {
        "copy": "allowed",
        "path": f"/?token={marker}",
        "slow-path": f"/report?token={marker}",
        "method": "POST",
        "body-base64": b64encode(marker.encode()).decode(),
        "headers-secret": "token",
    }
    body["metadata"]["annotations"] = {f"lastcall.dev/drill-{name}": value for name, value in lent.items()}
    await deploy(kube, namespace, body)
    (live,) = await kube.items(PODS, namespace)
    for verb in ("patch", "update", "delete"):
        assert not await operator_may(kube, verb, DEPLOYMENTS, namespace, name="web")
    assert not await operator_may(kube, "create", PODS, namespace, "eviction")
    assert "lastcall.dev/drill: allowed" in await refusal(kube, tenant, namespace, "live")

    drill = {"target": "workloads", "copy": True, "path": f"/own?token={marker}"}
    await make(tenant, PROFILES, namespace, "web", drill=drill)
    profile = await profile_when(kube, namespace, lambda now: "lastDrill" in now)
    status = await finished(kube, namespace, profile["lastDrill"]["name"])
    assert (status["verdict"], status.get("cause")) == ("fail", "hook-failed"), status["message"]
    await nothing_left(kube, namespace)
    assert [pod["metadata"]["uid"] for pod in await kube.items(PODS, namespace)] == [live["metadata"]["uid"]]

    await kube.delete(PODS, namespace, live["metadata"]["name"])
    profile = await profile_when(kube, namespace, lambda now: "shutdown-fault-seen" in severities(now))
    assert (profile["summary"]["workloads"], severities(profile)["drill-failed"]) == (1, "error")
    written = [
        profile,
        status,
        await kube.items(DRILL_RECORDS, namespace),
        await kube.items(HISTORIES, namespace),
        await kube.items(EVENTS, namespace, fieldSelector="source=lastcall"),
        kubectl("-n", SYSTEM, "logs", await leader(kube)),
    ]
    assert all(written)
    assert [part for part in (marker, lent["body-base64"]) if part in json.dumps(written)] == []


async def test_an_opt_in_that_is_withdrawn_before_the_restart_holds(kube, tenant, namespace, image):
    await turn_drills_on(kube, namespace)
    await demo_workload(kube, namespace, image)
    # Trying the slow path holds the drill back while the annotation is removed.
    await make(tenant, DRILLS, namespace, "late", workload=WEB, slowPath="/slow")
    await eventually(lambda: kube.items(JOBS, namespace))
    await kube.patch(
        DEPLOYMENTS, namespace, "web", {"metadata": {"annotations": {"lastcall.dev/drill": None}}}
    )
    assert (
        "has not opted in"
        in (await drill_when(kube, namespace, "late", "Finished", reason="Refused"))["message"]
    )
    assert await restarts(kube, namespace) == 0


async def test_evidence_and_verdicts_cannot_be_forged_by_creating_them(kube, tenant, namespace):
    record = await tenant.create(
        DRILL_RECORDS, namespace, {"metadata": {"name": "web"}, "status": {"verdict": "pass"}}
    )
    assert "status" not in record
    forged = {
        "metadata": {"name": "x"},
        "spec": {"workload": WEB},
        "status": {"phase": "Finished", "verdict": "pass"},
    }
    await tenant.create(DRILLS, namespace, forged)
    assert (await finished(kube, namespace, "x"))["verdict"] == "inconclusive"
    with pytest.raises(ApiError, match="cannot be changed"):
        await kube.patch(DRILLS, namespace, "x", {"spec": {"rate": 200}})
