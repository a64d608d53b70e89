"""HTTPRoutes and GRPCRoutes get load through a real Gateway: the Traefik of LAB_GATEWAY_API=1 scripts/lab."""

import pytest

from lastcall.drill.stage import Plan
from lastcall.kube.client import ApiError, connect
from lastcall.kube.resources import GATEWAYS, NAMESPACES, SERVICES, Resource
from lastcall.kube.waiting import wait_for
from lastcall.model.base import WorkloadRef
from lastcall.objects.fields.paths import dig
from lastcall.stages.cluster.routes.fronts import with_fronts
from lastcall.stages.cluster.routes.services import ServicePort
from tests.support.installation import kubeconfig_for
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
    """The server is Node's: on a busy machine grpcio cancels the calls that wait for a thread as it stops."""
    body = workload(
        servers_image, SERVERS["http2"], env={"HOST": "0.0.0.0", "STOP": stop}, pre_stop=10, probe=None
    )
    body["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = {
        "tcpSocket": {"port": PORT},
        "periodSeconds": 1,
    }
    await deploy(kube, namespace, body, service(port_name="grpc"))
    await expose("shop", GRPC_ROUTES, matches=[{"method": {"service": "test.Echo"}}])

    result = await drill("deploy/web", "--path", "/test.Echo/Say", "--rate", 40, *here)

    assert_outcome(result, CAUSES[stop])
    assert result["byRoute"]["grpcroute/shop"]["requests"] > 0


async def test_rights_in_one_namespace_reach_its_own_gateway_and_not_a_shared_one(
    kube, namespace, edge, expose, tmp_path
):
    web = SERVICES.type_fields | await kube.create(SERVICES, namespace, service())
    spec = {"gatewayClassName": "traefik", "listeners": [{"name": "web", "protocol": "HTTP", "port": 80}]}
    await kube.create(GATEWAYS, namespace, {"metadata": {"name": "own"}, "spec": spec})
    await expose("shop")
    parents = [{"name": "edge", "namespace": edge}, {"name": "own"}]
    await kube.patch(HTTP_ROUTES, namespace, "shop", {"spec": {"parentRefs": parents}})
    await wait_for(kube, HTTP_ROUTES, namespace, "shop", lambda route: dig(route, "status", "parents", 1), 60)
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    plan = Plan(WorkloadRef(kind="Deployment", namespace=namespace, name="web"), "cluster", "restart")
    port = ServicePort(web, web["spec"]["ports"][0])

    async with connect(await kubeconfig_for(kube, namespace, rules, tmp_path)) as tenant:
        plan = await with_fronts(tenant, plan, [port], port)

    assert [route.name for route in plan.routes] == [f"httproute/shop@{namespace}/own"]
    assert plan.untested_routes == (
        f"httproute/shop@{edge}/edge: gateway/edge cannot be read as a Gateway: test it with --url",
    )
