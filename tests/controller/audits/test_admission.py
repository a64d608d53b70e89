"""The webhook's answers. tests/cluster/test_operator_admission.py has the API server call it."""

import pytest

from lastcall.controller.audits.admission import Webhook
from lastcall.kube.cache import key_of
from tests.controller.test_cache import WEB, cache_of, found, placed, profile, record, web
from tests.support.workloads import service


async def warnings(cache, obj):
    review = await Webhook(cache).review({"request": {"uid": "7", "object": obj}})
    response = review["response"]
    assert (response.pop("uid"), response.pop("allowed"), list(response)) == ("7", True, ["warnings"])
    return response["warnings"]


async def test_the_new_object_is_audited_with_its_stored_neighbours_and_nothing_is_kept():
    cache = cache_of(web(pre_stop=5), profile(shutdown={"requirePreStop": True}))
    before = found(cache)
    (warning,) = await warnings(cache, web())
    assert warning.startswith("lastcall error prestop-missing (Deployment web, container web): ")
    assert "Fix: Add a preStop sleep" in warning
    assert await warnings(cache, web(pre_stop=6)) == []
    assert found(cache) == before
    assert WEB in cache.put(placed(service(publishNotReadyAddresses=True)))


async def test_a_service_that_follows_its_deployment_brings_the_warning_once():
    cache, front = cache_of(), placed(service())
    assert await warnings(cache, front) == []
    cache.remove(key_of(front))
    assert await warnings(cache, web()) == []
    (warning,) = await warnings(cache, front)
    assert "prestop-missing (Deployment web" in warning


async def test_a_passed_drill_speaks_only_for_its_own_template():
    cache = cache_of()
    cache.put(record(cache))
    assert await warnings(cache, web(replicas=9)) == []
    assert "prestop-missing" in (await warnings(cache, web(env={"NEW": 1})))[0]


@pytest.mark.parametrize("obj", [None, {}, {"kind": "Deployment", "metadata": {}}, web(replicas="many")])
async def test_what_cannot_be_audited_is_allowed_and_says_so(obj):
    assert "could not audit" in (await warnings(cache_of(), obj))[0]


async def test_a_warning_has_no_control_character():
    odd = web()
    odd["spec"]["template"]["spec"]["containers"][0]["name"] = "web\n\x1b[2J"
    (warning,) = await warnings(cache_of(), odd)
    assert warning.isprintable()
