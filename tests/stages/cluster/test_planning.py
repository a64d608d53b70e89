"""Which routes a cluster drill loads: for a worker, through a caller, and with some left out."""

import pytest

from lastcall.drill.stage import Plan
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions, RunnerSettings
from lastcall.model.traffic import RequestSpec
from lastcall.stages.cluster.routes.plan import plan_routes
from tests.stages.cluster.test_routes import PODS, ingress, service

WEB, METRICS, FRONTEND = (
    service("web", "http"),
    service("web", "metrics"),
    service("front", "http", app="front"),
)
SHOP = ingress(("/", "web")) | {"kind": "Ingress"}


class Listing:
    """Answers the lists that planning makes."""

    def __init__(self, objects):
        self._objects = [{"kind": "Service"} | each for each in objects]

    async def items(self, resource, namespace):
        return [each for each in self._objects if each["kind"] == resource.kind]

    async def call(self, method, path):
        return {"groups": [{"versions": [{"groupVersion": "networking.k8s.io/v1"}]}]}


async def plan(*objects, path="/", **options):
    target = WorkloadRef(kind="Deployment", namespace="shop", name="web")
    outline = Plan(target, "cluster", request=RequestSpec(path=path))
    return await plan_routes(
        Listing(objects), outline, {"spec": {}}, PODS, ClusterOptions(**options), RunnerSettings()
    )


@pytest.mark.parametrize("services", [[], [FRONTEND], [METRICS]])
async def test_a_workload_that_gets_no_requests_is_a_worker(services):
    planned, port = await plan(*services)

    assert (planned.routes, port, planned.least_delay) == ((), None, 0)
    assert planned.worker


async def test_a_request_that_was_asked_for_is_never_silently_left_unsent():
    with pytest.raises(InputError, match="no Service sends traffic to its pods"):
        await plan(path="/orders")
    assert (await plan(METRICS, path="/metrics"))[0].routes[0].name == "service/web"


async def test_without_load_every_way_in_is_named_as_untested():
    planned, port = await plan(WEB, SHOP, load=False)

    assert (planned.routes, port.name) == ((), "web")
    assert planned.untested_routes == (
        "service/web port 80: no load was sent",
        "ingress/shop: no load was sent",
    )


async def test_a_callers_service_is_loaded_and_the_pods_are_not_sent_its_request():
    planned, port = await plan(WEB, FRONTEND, service="front", service_may_be_caller=True)

    assert ([route.name for route in planned.routes], planned.pod_origin) == (["service/front"], None)
    assert (port.name, planned.proxied) == ("web", {"service/front"})


async def test_other_pods_get_no_load_unless_that_is_allowed():
    with pytest.raises(InputError, match="no such Service port"):
        await plan(WEB, FRONTEND, service="front")


@pytest.mark.parametrize(
    ("skipped", "left", "named"),
    [
        ("ingress/shop", "service/web", "ingress/shop"),
        ("ingress", "service/web", "ingress/shop"),
        ("service/web", "ingress/shop", "service/web"),
    ],
)
async def test_a_route_can_be_left_out(skipped, left, named):
    planned, _ = await plan(WEB, SHOP, skip_routes=[skipped])

    assert [route.name for route in planned.routes] == [left]
    assert planned.untested_routes == (f"{named}: it was left out with --skip-route",)
    assert named not in " ".join(planned.notes)


@pytest.mark.parametrize(
    ("skipped", "problem"),
    [(["ingress/shoop"], "there is no route"), (["ingress", "service"], "leaves no route")],
)
async def test_a_mistake_in_leaving_out_sends_nothing(skipped, problem):
    with pytest.raises(InputError, match=problem):
        await plan(WEB, SHOP, skip_routes=skipped)
