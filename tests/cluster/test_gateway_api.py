"""HTTPRoutes and GRPCRoutes get load through a real Gateway: the Traefik of LAB_GATEWAY_API=1 scripts/lab."""

import pytest

from lastcall.kube.client import ApiError
from lastcall.kube.resources import GATEWAYS, NAMESPACES, Resource
from lastcall.kube.waiting import wait_for
from lastcall.objects.fields import dig
from tests.support.protocol_servers import CAUSES, SERVERS
from tests.support.workloads import PORT, assert_outcome, deploy, drill, server_command, service, workload

pytestmark = pytest.mark.soak
GROUP = GATEWAYS.api_version
HTTP_ROUTES, GRPC_ROUTES = (
    Resource(GROUP, "HTTPRoute", "httproutes"),
    Resource(GROUP, "GRPCRoute", "grpcroutes"),
)
GRANTS = Resource(GROUP, "ReferenceGrant", "referencegrants")


@pytest.fixture
async def edge(lab, kube, namespace):
    """The namespace of a Gateway that other namespaces share."""
    try:
        await kube.items(GATEWAYS, namespace)
    except ApiError:
        pytest.skip("needs a lab that was started with LAB_GATEWAY_API=1")
    name = f"{namespace}-edge"
    await kube.create(NAMESPACES, None, {"metadata": {"name": name}})
    listener = {"name": "web", "protocol": "HTTP", "port": 80, "hostname": f"*.{namespace}.test"}
    listener["allowedRoutes"] = {"namespaces": {"from": "All"}}
    spec = {"gatewayClassName": "traefik", "listeners": [listener]}
    await kube.create(GATEWAYS, name, {"metadata": {"name": "edge"}, "spec": spec})
    yield name
    await kube.delete(NAMESPACES, None, name)


@pytest.fixture
def expose(kube, namespace, edge):
    async def make(name, resource=HTTP_ROUTES, *, host="shop", within=namespace, to="web", **rule):
        spec = {
            "parentRefs": [{"name": "edge", "namespace": edge}],
            "hostnames": [f"{host}.{namespace}.test"],
            "rules": [{"backendRefs": [{"name": to, "namespace": namespace, "port": 80}]} | rule],
        }
        await kube.create(resource, within, {"metadata": {"name": name}, "spec": spec})
        await wait_for(kube, resource, within, name, lambda route: dig(route, "status", "parents"), 60)

    return make


async def test_an_http_route_is_drilled_in_the_same_rollout_and_its_502s_are_counted(
    kube, namespace, image, expose, here
):
    await deploy(kube, namespace, workload(image, server_command("demo"), env={"FAULT": "exit-at-once"}))
    await expose("shop")

    result = await drill("deploy/web", *here)

    assert_outcome(result, "closed-while-routed")
    assert set(result["byRoute"]) == {"service/web", "httproute/shop"}
    assert 0 < result["byOutcome"]["502"] <= result["byRoute"]["httproute/shop"]["dropped"]


async def test_a_sound_service_passes_by_each_route_that_is_its_own(
    kube, namespace, image, edge, expose, here
):
    await deploy(kube, namespace, workload(image, server_command("demo"), pre_stop=10))
    grant = {
        "from": [{"group": GATEWAYS.group, "kind": "HTTPRoute", "namespace": edge}],
        "to": [{"group": "", "kind": "Service"}],
    }
    await kube.create(GRANTS, namespace, {"metadata": {"name": "edge"}, "spec": grant})
    strip = {
        "type": "URLRewrite",
        "urlRewrite": {"path": {"type": "ReplacePrefixMatch", "replacePrefixMatch": "/"}},
    }
    await expose("rewritten", matches=[{"path": {"value": "/shop"}}], filters=[strip])
    await expose("granted", host="granted", within=edge)
    await expose("skipped", host="skipped")
    await expose("shadowed", host="shadowed")
    await expose(
        "rival",
        host="shadowed",
        within=edge,
        to="other",
        matches=[{"queryParams": [{"name": "v", "value": "2"}]}],
    )

    result = await drill("deploy/web", "--path", "/?v=2", "--skip-route", "httproute/skipped", *here)

    assert_outcome(result, None)
    assert set(result["byRoute"]) == {"service/web", "httproute/rewritten", f"httproute/{edge}/granted"}
    assert sorted(result["untestedRoutes"]) == [
        "httproute/shadowed: it does not send / to this Service alone",
        "httproute/skipped: it was left out with --skip-route",
    ]


@pytest.mark.parametrize("stop", CAUSES)
async def test_a_grpc_route(kube, namespace, servers_image, expose, here, stop):
    body = workload(
        servers_image, SERVERS["grpc"], env={"HOST": "0.0.0.0", "STOP": stop}, pre_stop=10, probe=None
    )
    body["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = {
        "tcpSocket": {"port": PORT},
        "periodSeconds": 1,
    }
    await deploy(kube, namespace, body, service(port_name="grpc"))
    await expose("shop", GRPC_ROUTES, matches=[{"method": {"service": "grpc.health.v1.Health"}}])

    result = await drill("deploy/web", *here)

    assert_outcome(result, CAUSES[stop])
    assert result["byRoute"]["grpcroute/shop"]["sent"] > 0
