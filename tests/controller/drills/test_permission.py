from dataclasses import replace

import pytest

from lastcall.controller.drills.permission import Permit, RefusedError
from lastcall.drill.stage import Plan
from lastcall.model.base import WorkloadRef
from lastcall.model.drill_resource import DrillSpec
from lastcall.model.installation import Installation

CALL = "/shop.Cart/Empty"


def permit(asked=None, **named):
    annotations = {f"lastcall.dev/drill-{name.replace('_', '-')}": value for name, value in named.items()}
    workload = {"metadata": {"annotations": {"lastcall.dev/drill": "allowed"} | annotations}}
    return Permit(DrillSpec(workload={"name": "web"}, **asked or {}), Installation(), workload)


async def confirm(granted, detected=None, outage=None):
    request = replace(granted.options.request, protocol=detected or granted.options.request.protocol)
    target = WorkloadRef(kind="Deployment", namespace="shop", name="web")
    await granted.confirm(Plan(target, "cluster", request=request, certain_outage=outage))


def test_by_default_the_load_is_gentle_and_the_protocol_is_left_to_the_port():
    options = permit().options
    assert (options.request.method, options.request.path, options.rate, options.max_seconds) == (
        "GET",
        "/",
        100,
        900,
    )
    assert options.request.protocol is None


def test_the_workloads_path_wins_and_the_rest_is_still_the_objects():
    granted = permit({"path": "/a", "slowPath": "/slow", "port": "web"}, path="/b")
    assert (granted.options.request.path, granted.options.request.slow_path) == ("/b", "/slow")
    assert granted.cluster.port == "web"


@pytest.mark.parametrize(
    "lent", [{"method": "POST"}, {"headers_secret": "token"}, {"body_base64": "e30="}, {"protocol": "grpc"}]
)
def test_an_object_cannot_steer_what_a_workload_lends(lent):
    asked = {"path": "/a", "slowPath": "/b", "service": "admin", "port": "9", "protocol": "websocket"}
    granted, unsteered = permit(asked, path=CALL, **lent), permit(path=CALL, **lent)
    assert (granted.options, granted.cluster) == (unsteered.options, unsteered.cluster)
    assert granted.options.request.path == CALL


@pytest.mark.parametrize("lent", [{"method": "DELETE"}, {"headers_secret": "token"}, {"body_base64": "e30="}])
def test_what_a_workload_lends_needs_its_path(lent):
    with pytest.raises(RefusedError, match="drill-path"):
        permit({"path": "/a"}, **lent)


@pytest.mark.parametrize(
    ("asked", "named", "detected"),
    [
        ({"protocol": "grpc", "path": CALL}, {}, None),
        ({"protocol": "grpc", "slowPath": CALL}, {}, None),
        ({"path": CALL}, {"protocol": "grpc"}, None),
        ({"protocol": "grpc"}, {"path": CALL}, None),
        ({"path": CALL}, {}, "grpc"),
        ({"port": "grpc"}, {"path": CALL}, "grpc"),
    ],
)
async def test_an_object_cannot_reach_a_grpc_method(asked, named, detected):
    with pytest.raises(RefusedError, match="gRPC method"):
        await confirm(permit(asked, **named), detected)


async def test_the_health_check_and_the_workloads_own_method_are_allowed():
    health, own = permit({"protocol": "grpc"}), permit(path=CALL)
    await confirm(health)
    await confirm(own, "grpc")
    assert (health.options.request.path, own.options.request.path) == ("/", CALL)


async def test_a_certain_outage_needs_the_workloads_leave():
    await confirm(permit(outage="allowed"), outage="Recreate")
    with pytest.raises(RefusedError, match="drill-outage: allowed"):
        await confirm(permit(outage="true"), outage="Recreate")


def test_a_wrong_annotation_is_named():
    with pytest.raises(RefusedError, match="path"):
        permit(path="no-slash")
