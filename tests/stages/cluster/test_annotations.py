"""A workload's annotations fill in what the user left out."""

import pytest

from lastcall.cli.options.request import LoadFlags
from lastcall.drill.stage import Plan
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import InputError
from lastcall.model.options import ClusterOptions, RunnerSettings
from lastcall.stages.cluster.annotated import follow_annotations

ORDERS = {
    "path": "/orders",
    "method": "POST",
    "body-base64": "e30=",
    "headers-secret": "token",
    "port": "api",
}


def follow(annotations, path=None, **flags):
    metadata = {"annotations": {f"lastcall.dev/drill-{name}": value for name, value in annotations.items()}}
    load = LoadFlags(**flags)
    target = WorkloadRef(kind="Deployment", namespace="shop", name="web")
    plan, options, runner = follow_annotations(
        {"metadata": metadata},
        Plan(target, "cluster", request=load.request(path)),
        ClusterOptions(given=load.given(path)),
        RunnerSettings(),
    )
    return plan.request, options.port, runner.headers_secret


@pytest.mark.parametrize("path", [None, "/orders"])
def test_the_annotations_set_the_request_and_other_options_stay(path):
    request, port, secret = follow(ORDERS, path, timeout=9, header=["X-A: 1"])
    assert (request.method, request.path, request.body_base64) == ("POST", "/orders", "e30=")
    assert (port, secret, request.timeout, request.headers) == ("api", "token", 9, {"x-a": "1"})


@pytest.mark.parametrize("path", ["/", "/users"])
def test_a_write_or_a_secret_does_not_follow_the_user_to_another_path(path):
    request, port, secret = follow(ORDERS, path)
    assert (request.method, request.path, request.body_base64, port, secret) == ("GET", path, "", "api", None)


def test_an_option_wins_even_at_its_default_value():
    assert follow({"path": "/orders", "method": "POST"}, method="GET")[0].method == "GET"


@pytest.mark.parametrize(
    ("annotations", "message"),
    [({"method": "DELETE"}, "drill-path too"), ({"path": "orders"}, "annotations: path")],
)
def test_a_wrong_annotation_is_named(annotations, message):
    with pytest.raises(InputError, match=message):
        follow(annotations)
