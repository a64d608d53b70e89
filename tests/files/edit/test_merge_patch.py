"""A proven patch, written into the user's files."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lastcall.files.edit.merge_patch import WorkloadFiles
from lastcall.files.edit.rewrite import replace_files
from lastcall.files.edit.splices import Editor
from lastcall.files.read.yaml_values import parse
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import InputError
from tests.support.manifests import WEB, text_of
from tests.support.programs import need
from tests.support.repositories import (
    BASE,
    CHART,
    EXEC_HOOK,
    changed_files,
    need_kustomize,
    overlay,
    patch,
    pod_of,
    write,
)

SLEEP = {"lifecycle": {"preStop": {"exec": None, "sleep": {"seconds": 7}}}}
ENV = [{"name": "B", "value": "on"}, {"name": "C", "value": "3"}]


def patched(path, container, name="web", **spec):
    files = WorkloadFiles([path], WorkloadRef(kind="Deployment", namespace="shop", name=name))
    fixed = files.patched({"spec": patch(container, **spec)["spec"]})
    replace_files(fixed.files)
    return fixed


def test_handlers_commands_and_variables_change_and_comments_stay(repository):
    before = text_of(
        hook="sleep 1", env={"A": 1, "B": 2}, container={"command": ["sh", "-c", "a | b"], "args": ["x"]}
    )
    write({"web.yaml": before.replace("image: shop/web:1", "image: shop/web:1  # pinned")})

    fixed = patched(".", SLEEP | {"env": ENV, "command": ["a"], "args": None})

    (container,) = pod_of("web.yaml")["containers"]
    assert (container["lifecycle"], container["command"]) == ({"preStop": {"sleep": {"seconds": 7}}}, ["a"])
    assert (container["env"], "args" in container) == ([{"name": "A", "value": "1"}, *ENV], False)
    assert (fixed.left, "# pinned" in fixed.files[0][1].text) == ([], True)


def test_a_field_is_changed_in_the_patch_that_sets_it(repository):
    need_kustomize()
    write(BASE | overlay("prod", patch(EXEC_HOOK), namespace="shop") | overlay("dev"))

    assert changed_files(patched("prod", SLEEP)) == ["prod/patch-0.yaml"]
    assert pod_of("prod/patch-0.yaml")["containers"][0]["lifecycle"] == {"preStop": {"sleep": {"seconds": 7}}}


def test_a_base_is_left_where_another_overlay_would_break(repository):
    need_kustomize()
    write(BASE | overlay("prod") | overlay("dev", patch(EXEC_HOOK)))

    (left,) = patched("prod", SLEEP).left

    assert "in dev, a hook or probe would have two handlers" in left.reason
    assert "seconds: 7" in left.details


def test_a_chart_of_any_release_gets_values_to_set(repository):
    need("helm")
    write(CHART)
    assert "# Set these values for chart:\nlifecycle:" in patched("chart", SLEEP, "live-web").left[0].details


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.yaml": WEB.replace("web", "db")}, "does not define"),
        ({"a.yaml": WEB, "b.yaml": WEB}, "a.yaml, b.yaml"),
    ],
)
def test_the_paths_must_define_the_workload_once(repository, files, words):
    write(files)
    with pytest.raises(InputError, match=words):
        patched(".", SLEEP)


SCALARS = st.sampled_from([1, 20, "a", "b c", "on", "7", "x: y", "two\nlines\n", "café", True])
ITEMS = st.dictionaries(st.sampled_from("abc"), SCALARS).map(
    lambda values: [{"name": name, "value": value} for name, value in sorted(values.items())]
)
VALUES = st.recursive(
    SCALARS | st.lists(SCALARS, max_size=3) | ITEMS,
    lambda inner: st.dictionaries(st.sampled_from("pqr"), inner),
)


@given(VALUES, VALUES, st.sampled_from([True, False, None, "json"]))
def test_the_editor_turns_any_value_into_any_other(one, other, style):
    old, new = ({"kind": "A", "spec": each, "last": 1} for each in (one, other))
    text = json.dumps(old, indent=2) if style == "json" else yaml.safe_dump(old, default_flow_style=style)

    edited = Editor(text).edited(old, new)

    assert (json.loads(edited) if style == "json" else parse(edited)) == new


@pytest.mark.parametrize(
    ("in_file", "live", "change"),
    [
        ({"args": ["--db=${DB_URL}"]}, {"args": ["--db=secret"]}, {"args": ["--db=secret", "--drain"]}),
        (
            {"lifecycle": {"preStop": {"exec": {"command": ["a"]}}}},
            {},
            {"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}},
        ),
        ({}, {"startupProbe": {"grpc": {"port": 1}}}, {"startupProbe": {"grpc": {"service": "a"}}}),
        ({"name": "renamed"}, {}, SLEEP),
    ],
    ids=["variable", "other-hook", "no-probe", "other-container"],
)
def test_a_file_that_differs_from_the_live_workload_where_the_patch_applies_is_left(
    repository, in_file, live, change
):
    body = next(yaml.safe_load_all(WEB))
    body["spec"]["template"]["spec"]["containers"][0].update(in_file)
    write({"web.yaml": yaml.safe_dump(body)})
    files = WorkloadFiles(["web.yaml"], WorkloadRef(kind="Deployment", namespace="shop", name="web"))

    fixed = files.patched({"spec": patch(change)["spec"]}, patch(live))

    assert (fixed.files, "differs from the live workload" in fixed.left[0].reason) == ([], True)


def test_the_api_servers_defaults_and_other_fields_are_no_difference(repository):
    write({"web.yaml": WEB})
    files = WorkloadFiles(["web.yaml"], WorkloadRef(kind="Deployment", namespace="shop", name="web"))
    probe = {"httpGet": {"path": "/readyz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10}
    live = patch({"image": "shop/web:0", "readinessProbe": probe, "env": ENV[1:]})
    live["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 30
    change = patch(SLEEP | {"readinessProbe": {"httpGet": {"path": "/"}}, "env": ENV[:1]})
    change["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 55

    fixed = files.patched({"spec": change["spec"]}, live)

    assert (len(fixed.files), fixed.left) == (1, [])
