"""The way through a Gateway to a Service, and the requests that must not be sent by it."""

import pytest

from lastcall.model.traffic import RequestSpec
from lastcall.objects.inventory.references import key_of
from lastcall.stages.cluster.routes.gateways import GatewayApi, gateway_route, parents_of
from lastcall.stages.cluster.routes.services import ServicePort

WEB = ServicePort({"kind": "Service", "metadata": {"name": "web", "namespace": "shop"}}, {"port": 80})
HTTP = {"name": "http", "protocol": "HTTP", "port": 80}
HTTPS = {"name": "https", "protocol": "HTTPS", "port": 443}
SHARED = HTTP | {"allowedRoutes": {"namespaces": {"from": "All"}}}
ELSEWHERE = "does not send"


def rule(path="/", to="web", type="PathPrefix", filters=(), **match):
    return {
        "matches": [{"path": {"type": type, "value": path}} | match],
        "backendRefs": [{"name": to, "namespace": "shop", "port": 80}],
        "filters": list(filters),
    }


def route(*rules, kind="HTTPRoute", namespace="shop", hosts=("shop.test",), accepted="True", **parent):
    parent = {"name": "edge", "namespace": "shop"} | parent
    return {
        "kind": kind,
        "metadata": {"name": "shop", "namespace": namespace},
        "spec": {"parentRefs": [parent], "hostnames": list(hosts), "rules": list(rules or [rule()])},
        "status": {
            "parents": [{"parentRef": parent, "conditions": [{"type": "Accepted", "status": accepted}]}]
        },
    }


def through(front, *others, listeners=(HTTP,), of_all_namespaces=True, **request):
    gateway = {
        "kind": "Gateway",
        "metadata": {"name": "edge", "namespace": "shop"},
        "spec": {"listeners": listeners},
        "status": {"addresses": [{"value": "192.0.2.1"}]},
    }
    api = GatewayApi([front, *others], {key_of(gateway): gateway}, of_all_namespaces)
    found = gateway_route("httproute/shop", front, parents_of(front)[0], api, WEB, RequestSpec(**request))
    return found if isinstance(found, str) else f"{found.origin}{found.path} at {found.addresses[0]}"


@pytest.mark.parametrize(
    ("front", "listeners", "way"),
    [
        (route(), [HTTP, HTTPS], "https://shop.test:443/ at 192.0.2.1:443"),
        (route(sectionName="http"), [HTTP, HTTPS], "http://shop.test:80/ at 192.0.2.1:80"),
        (route(port=80), [HTTP, HTTPS], "http://shop.test:80/"),
        (route(hosts=[]), [HTTP], "http://192.0.2.1:80/"),
        (route(hosts=[]), [HTTP | {"hostname": "*.test"}], "http://lastcall.test:80/"),
        (route(hosts=["*.test"]), [HTTP | {"hostname": "a.b.test"}], "http://a.b.test:80/"),
        (route(hosts=["a.example", "shop.test"]), [HTTP | {"hostname": "*.test"}], "http://shop.test:80/"),
        (route(), [HTTP | {"hostname": "other.test"}], "no HTTP or HTTPS listener"),
        (route(sectionName="http"), [HTTP, HTTP | {"name": "own", "hostname": "shop.test"}], "no HTTP or"),
        (route(), [HTTP | {"protocol": "TCP"}], "no HTTP or HTTPS listener"),
        (route(accepted="False"), [HTTP], "gateway/edge has not accepted it"),
        (route(name="absent"), [HTTP], "gateway/absent cannot be read"),
        (route(namespace="edge"), [SHARED], "http://shop.test:80/"),
    ],
)
def test_the_listener_and_the_host(front, listeners, way):
    assert way in through(front, listeners=listeners)


@pytest.mark.parametrize(
    ("rival", "is_taken"),
    [
        (route(rule("/api", "api")), True),
        (route(rule("/ap", "api")), False),
        (route(rule("/api/cart", "api", "Exact")), True),
        (route(rule("/", "api")), True),
        (route(rule("/", "api", method="POST")), True),
        (route(rule("/api", "api", method="GET")), False),
        (route(rule("/api", "api", headers=[{"name": "x-canary", "value": "1"}])), False),
        (route(rule("/", "api", queryParams=[{"name": "v", "value": "2"}])), True),
        (route(rule("^/api/.*", "api", "RegularExpression")), True),
        (route(rule("/apis?/.*", "api", "RegularExpression")), True),
        (route(rule("/admin/.*|/api/.*", "api", "RegularExpression")), True),
        (route(rule("/admin/.*", "api", "RegularExpression")), False),
        (route(rule("/api") | {"backendRefs": []}), True),
        (route(rule("/api", "api"), hosts=["other.test"]), False),
        (route(rule("/api", "api"), hosts=["*.test"]), False),
        (route(rule("/api", "api"), accepted="False"), False),
        (route(rule("/api", "api"), namespace="other"), True),
    ],
)
def test_a_request_that_another_rule_may_take_is_not_sent(rival, is_taken):
    way = through(route(), rival, listeners=[SHARED], path="/api/cart?v=2", method="POST")
    assert (ELSEWHERE if is_taken else "http://shop.test:80/api/cart?v=2") in way


def test_the_slow_path_must_lead_here_too():
    assert ELSEWHERE in through(route(rule(), rule("/report", "reports")), slow_path="/report")


@pytest.mark.parametrize(("weight", "way"), [(0, "http://"), (1, ELSEWHERE)])
def test_a_rule_that_is_shared_with_a_canary_gets_no_load(weight, way):
    shared = rule()
    shared["backendRefs"].append({"name": "canary", "port": 80, "weight": weight})
    assert way in through(route(shared))


def test_routes_that_cannot_be_seen_are_not_taken_to_be_absent():
    assert "RBAC hides them" in through(route(), listeners=[SHARED], of_all_namespaces=False)
    assert through(route(), of_all_namespaces=False).startswith("http://")


def test_the_rules_own_path_is_used_only_for_a_plain_get():
    assert "/shop at" in through(route(rule("/shop")))
    assert ELSEWHERE in through(route(rule("/shop")), method="POST")


@pytest.mark.parametrize(
    ("outer", "rewrite", "way"),
    [
        ("/shop", {"replacePrefixMatch": "/"}, ":80/shop/v1/cart at"),
        ("/", {"replacePrefixMatch": "/v1"}, ":80/cart at"),
        ("/", {"replacePrefixMatch": "/v2"}, ELSEWHERE),
        ("/", {"replaceFullPath": "/reset"}, ELSEWHERE),
    ],
)
def test_the_pod_gets_the_users_path_through_a_rewrite(outer, rewrite, way):
    front = route(rule(outer, filters=[{"urlRewrite": {"path": rewrite}}]))
    assert way in through(front, path="/v1/cart", method="POST")


@pytest.mark.parametrize("private", [{"headers": {"a": "b"}}, {"headers_dir": "/a"}, {"body_base64": "e30="}])
def test_headers_and_bodies_go_only_over_tls_and_by_the_namespaces_own_routes(private):
    assert "not sent unencrypted" in through(route(), **private)
    assert through(route(), listeners=[HTTPS], **private).startswith("https://")
    assert "another namespace" in through(route(namespace="edge"), listeners=[SHARED | HTTPS], **private)


@pytest.mark.parametrize(
    ("method", "request_", "way"),
    [
        ({}, {"protocol": "grpc"}, ":80/ at"),
        ({"service": "grpc.health.v1.Health"}, {"protocol": "grpc"}, ":80/ at"),
        ({"service": "shop.Cart"}, {"protocol": "grpc"}, "does not send /grpc.health.v1.Health/Check"),
        ({"method": "Add"}, {"protocol": "grpc", "path": "/shop.Cart/Add"}, ":80/shop.Cart/Add at"),
        (
            {"service": "shop.Cart", "method": "Get"},
            {"protocol": "grpc", "path": "/shop.Cart/Add"},
            ELSEWHERE,
        ),
        ({}, {"protocol": "http"}, "--protocol grpc"),
    ],
)
def test_a_grpc_route(method, request_, way):
    assert way in through(route(rule() | {"matches": [{"method": method}]}, kind="GRPCRoute"), **request_)
