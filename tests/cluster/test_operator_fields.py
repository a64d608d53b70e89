"""What the API server takes in our objects. The CLI reads the same objects from files, and must agree."""

import pytest
import yaml
from pydantic import ValidationError

from lastcall.controller.crds import DEFINITIONS
from lastcall.kube.client import ApiError
from lastcall.kube.resources import CLUSTER_PROFILES, DRILLS, PROFILES
from lastcall.records.status import replace_status
from tests.controller.test_stored import BY_KIND, STORED, is_within
from tests.support.installation import ROOT

pytestmark = pytest.mark.usefixtures("crds")

WRITTEN_BY_USERS = {each.resource: each for each in DEFINITIONS if "spec" in each.schema()["properties"]}
# What a field's neighbours must be for the field alone to be wrong.
NEIGHBOURS = {
    "matchExpressions": {"key": "a", "operator": "In", "values": ["b"]},
    "workload": {"name": "web"},
    "drill": {"target": "demo"},
    "measurements": {"by": "drill", "measuredAt": "2026-11-27T09:00:00Z", "seconds": 6, "withMargin": 9},
}


async def try_out(kube, resource, spec):
    body = {"metadata": {"name": "x"}, "spec": spec}
    return await kube.create(resource, "default", body, dryRun="All", fieldValidation="Strict")


def wrong_values(schema, name):
    """Each is too large, too small or of the wrong type in one place, and comes with that place's name."""
    yield name, [7] if schema["type"] != "array" else 7
    if schema["type"] in ("integer", "number"):
        yield from ((name, -1), (name, 10**15))
    elif schema["type"] == "string":
        yield from ((name, "a" * 5000), (name, "/" + "a" * 5000))
    elif schema["type"] == "array":
        yield name, [NEIGHBOURS.get(name, "a")] * 300
        yield from ((place, [value]) for place, value in wrong_values(schema["items"], name))
    elif "additionalProperties" in schema:
        yield name, {f"key-{number}": "error" for number in range(300)}
        for place, value in wrong_values(schema["additionalProperties"], name):
            yield place, {"key": value}
    for field, inner in schema.get("properties", {}).items():
        for place, value in wrong_values(inner, field):
            yield place, NEIGHBOURS.get(name, {}) | {field: value}


@pytest.mark.parametrize("resource", WRITTEN_BY_USERS, ids=lambda resource: resource.kind)
async def test_every_field_refuses_a_wrong_or_oversized_value_by_name(kube, resource):
    definition = WRITTEN_BY_USERS[resource]
    for place, spec in wrong_values(definition.schema()["properties"]["spec"], "spec"):
        if resource == DRILLS and isinstance(spec, dict) and "demo" not in spec:
            spec = {"workload": NEIGHBOURS["workload"]} | spec
        with pytest.raises(ApiError, match=place):
            await try_out(kube, resource, spec)
        with pytest.raises(ValidationError, match=place):
            definition.model.model_validate({"spec": spec})


@pytest.mark.parametrize(
    ("resource", "spec", "named"),
    [
        (PROFILES, {"rules": {"pdb-missing": "off"}}, "spec.rules.pdb-missing"),
        (PROFILES, {"drill": {"target": "demo", "schedule": "daily"}}, "spec.drill.schedule"),
        (PROFILES, {"drill": {"target": "demo", "timeZone": "../../etc/passwd"}}, "spec.drill.timeZone"),
        (PROFILES, {"drill": {"target": "workloads", "fault": "exit-at-once"}}, "fault needs target: demo"),
        (PROFILES, {"selector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "need values"),
        (PROFILES, {"selector": {"matchLabels": {"tier": "web, api"}}}, "spec.selector.matchLabels.tier"),
        (PROFILES, {"breaker": {"attempts": {"min": 3, "max": 2}}}, "spec.breaker.attempts"),
        (CLUSTER_PROFILES, {"drill": {"target": "demo"}}, "spec.drill"),
        (DRILLS, {}, "either workload or demo"),
        (DRILLS, {"demo": {}, "startBy": "0000-01-01T00:00:00Z"}, "spec.startBy"),
        (DRILLS, {"demo": {}, "startBy": "2027-02-30T00:00:00Z"}, "spec.startBy"),
    ],
)
async def test_a_value_that_makes_no_sense_is_refused(kube, resource, spec, named):
    with pytest.raises(ApiError, match=named):
        await try_out(kube, resource, spec)
    with pytest.raises(ValidationError):
        WRITTEN_BY_USERS[resource].model.model_validate({"spec": spec})


async def test_a_profile_must_say_what_it_drills(kube):
    spec = {"selector": {"matchLabels": {"tier": "web"}}, "drill": {"schedule": "0 10 * * 2"}}
    with pytest.raises(ApiError, match=r"spec\.drill\.target: Required"):
        await try_out(kube, PROFILES, spec)


async def test_the_api_server_keeps_every_field_that_earlier_releases_stored(kube, namespace):
    for stored in STORED:
        resource, name = BY_KIND[stored["kind"]].resource, stored["metadata"]["name"]
        made = await kube.create(resource, namespace, stored, fieldValidation="Strict")
        try:
            written = await replace_status(kube, resource, made, stored["status"])
        finally:
            await kube.delete(resource, namespace, name)
        assert is_within(stored, written), name


async def test_every_example_is_taken(kube):
    resources = {resource.kind: resource for resource in WRITTEN_BY_USERS}
    examples = (ROOT / "manifests/examples").rglob("*.yaml")
    documents = [each for path in examples for each in yaml.safe_load_all(path.read_text())]
    ours = [document for document in documents if document["kind"] in resources]
    assert {document["kind"] for document in ours} == resources.keys()
    for document in ours:
        made = await try_out(kube, resources[document["kind"]], document["spec"])
        assert is_within(document["spec"], made["spec"])
        assert document["kind"] == "RoutingLag" or made["status"]["observedGeneration"] == -1
