"""Choosing the Service port and the way through an Ingress."""

import pytest

from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions
from lastcall.model.traffic import RequestSpec
from lastcall.objects.pods import serving_container
from lastcall.stages.cluster.routes.ingresses import ingress_route
from lastcall.stages.cluster.routes.services import choose_port, ports_in_front

PORTS = [
    {"name": name, "containerPort": 8080 + n} for n, name in enumerate(("http", "admin", "metrics", "pprof"))
]
PODS = [
    {
        "metadata": {"name": "web-1", "labels": {"app": "web", "version": "1"}},
        "spec": {"containers": [{"name": "web", "ports": PORTS}]},
    }
]


def service(name, *ports, app="web", ip="10.96.0.7"):
    ports = [
        port if isinstance(port, dict) else {"name": port, "port": 80, "targetPort": port} for port in ports
    ]
    spec = {"selector": {"app": app}, "clusterIP": ip, "ports": ports}
    return {"metadata": {"name": name, "namespace": "shop"}, "spec": spec}


def choose(*services, **options):
    return choose_port(ports_in_front(list(services), PODS), ClusterOptions(**options))


def ingress(*paths, host="shop.test", tls=(), name="shop"):
    entries = [
        {"path": path, "pathType": "Prefix", "backend": {"service": {"name": to, "port": {"number": 80}}}}
        for path, to in paths
    ]
    return {
        "metadata": {"name": name},
        "spec": {"rules": [{"host": host, "http": {"paths": entries}}], "tls": list(tls)},
        "status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}},
    }


def through(front, *others, **request):
    return ingress_route(front, [front, *others], choose(service("web", "http")), RequestSpec(**request))


def test_metrics_ports_headless_twins_and_other_pods_services_are_passed_over():
    chosen = choose(
        service("web", "http", "metrics", "pprof"),
        service("peers", "http", ip="None"),
        service("db", "http", app="db"),
    )

    assert str(chosen) == "--service web --port http"
    assert chosen.route(None).addresses == ["10.96.0.7:80"]


def test_several_ports_are_listed_and_one_can_be_named():
    both = service("web", "http", "admin")

    with pytest.raises(InputError, match=r"--service web --port http\n  --service web --port admin"):
        choose(both)
    assert choose(both, port="admin").target == "admin"


def test_a_service_of_other_pods_cannot_be_named():
    with pytest.raises(InputError, match="no such Service port"):
        choose(service("web", "http"), service("db", "http", app="db"), service="db")


@pytest.mark.parametrize(
    ("port", "protocol", "scheme"),
    [
        ({"name": "grpc-api"}, "grpc", "http"),
        ({"name": "grpc-web"}, "http", "http"),
        ({"name": "grpc", "appProtocol": "http"}, "http", "http"),
        ({"appProtocol": "kubernetes.io/h2c"}, "http2", "http"),
        ({"appProtocol": "kubernetes.io/wss"}, "websocket", "https"),
        ({"name": "https"}, "http", "https"),
        ({"name": "http", "port": 443}, "http", "http"),
        ({"port": 443}, "http", "https"),
    ],
)
def test_the_port_gives_the_protocol(port, protocol, scheme):
    chosen = choose(service("web", {"port": 8000} | port))

    assert (chosen.protocol, chosen.route(None).origin.partition(":")[0]) == (protocol, scheme)


def test_an_ingress_is_reached_at_its_status_address_under_its_host():
    route = through(ingress(("/", "web"), tls=[{"hosts": ["*.test"]}]), path="/cart")

    assert (route.origin, route.addresses, route.path) == (
        "https://shop.test:443",
        ["192.0.2.1:443"],
        "/cart",
    )


def test_a_path_that_the_ingress_sends_elsewhere_is_not_loaded():
    front, rival = ingress(("/", "web")), ingress(("/api", "api"), name="api")

    assert through(front, rival, path="/api/cart") == "it does not send /api/cart to this Service"
    assert through(front, rival, path="/apiary").path == "/apiary"


def test_the_rules_own_path_is_used_only_for_a_plain_get():
    front = ingress(("/shop", "web"))

    assert through(front).path == "/shop"
    assert isinstance(through(front, method="POST"), str)
    assert isinstance(through(front, headers={"authorization": "secret"}), str)


@pytest.mark.parametrize("private", [{"headers": {"authorization": "a"}}, {"body_base64": "e30="}])
def test_headers_and_bodies_go_to_an_ingress_only_over_tls(private):
    assert "not sent unencrypted" in through(ingress(("/", "web")), **private)
    assert through(ingress(("/", "web"), tls=[{"hosts": ["shop.test"]}]), **private).origin.startswith(
        "https"
    )


def test_an_undeclared_port_is_the_containers_that_is_probed_on_it():
    server = {"name": "web", "readinessProbe": {"httpGet": {"port": 8080}}}

    container, port = serving_container(PODS[0] | {"spec": {"containers": [{"name": "logs"}, server]}}, 8080)

    assert (container.name, port) == ("web", 8080)
