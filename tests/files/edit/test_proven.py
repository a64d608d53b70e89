"""A proven patch, written into the user's files."""

import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lastcall.audit.fingerprint import fingerprint
from lastcall.files.edit.proven import WorkloadFiles
from lastcall.files.edit.rewrite import replace_files
from lastcall.files.edit.splices import Editor
from lastcall.files.read.written import RenderOptions, written_of
from lastcall.files.read.yaml_values import parse
from lastcall.files.render.manifests import load, read_files
from lastcall.model.base import WorkloadRef
from lastcall.model.errors import InputError
from lastcall.model.prove import ProofsResult
from tests.support.manifests import WEB, text_of
from tests.support.programs import need
from tests.support.repositories import (
    BASE,
    CHART,
    EXEC_HOOK,
    NEG_PATCH,
    changed_files,
    fix_paths,
    need_kustomize,
    overlay,
    patch,
    pod_of,
    times_in,
    write,
)
from tests.support.results import NOON, proof

SLEEP = {"lifecycle": {"preStop": {"exec": None, "sleep": {"seconds": 7}}}}
ENV = [{"name": "B", "value": "on"}, {"name": "C", "value": "3"}]


def files_under(path):
    return WorkloadFiles(load(read_files([path], RenderOptions(namespace="shop"))), path)


def proof_of(change, live, name="web"):
    target = WorkloadRef(kind="Deployment", namespace="shop", name=name)
    return proof(target=target, patch={"spec": change["spec"]}, fingerprint=fingerprint(live))


def patched(path, container, name="web", **spec):
    """Write a patch that was proven for the workload as the files have it."""
    files = files_under(path)
    found = files.definition(WorkloadRef(kind="Deployment", namespace="shop", name=name))
    fixed = files.patched([proof_of(patch(container, **spec), written_of(found.entry).obj, name)])
    replace_files(fixed.files)
    return fixed


def built(folder):
    (_, entry), *_ = load(read_files([folder])).workloads()
    return written_of(entry).obj["spec"]["template"]["spec"]


def web(**container):
    body = next(yaml.safe_load_all(WEB))
    body["spec"]["template"]["spec"]["containers"][0].update(container)
    return body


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


@pytest.mark.parametrize(
    "kustomization",
    [
        "# production\nresources: [../base]\n",
        "resources:\r\n  - ../base",
        "resources: [../base]\npatches:\n  - path: service.yaml  # mine\nnamespace: shop\n",
        "resources: [../base]\npatches: [{path: service.yaml}]\n",
        '{"resources": ["../base"]}',
    ],
    ids=["no-patches", "crlf", "other-patches", "flow", "json"],
)
def test_the_overlay_gets_a_patch_where_the_base_would_break_another(repository, kustomization):
    need_kustomize()
    own = {
        "prod/kustomization.yaml": kustomization,
        "prod/service.yaml": NEG_PATCH | {"metadata": {"name": "web"}},
    }
    write(BASE | own | overlay("dev", patch(EXEC_HOOK)))
    dev = built("dev")

    fixed = patched("prod", SLEEP)

    assert (changed_files(fixed), fixed.left) == (["prod/kustomization.yaml"], [])
    assert fixed.written == {"Deployment shop/web": ["prod/kustomization.yaml"]}
    assert built("prod")["containers"][0]["lifecycle"] == {"preStop": {"sleep": {"seconds": 7}}}
    assert built("dev") == dev
    assert set(re.findall("#.*", kustomization)) <= set(re.findall("#.*", fixed.files[0][1].text))


@pytest.mark.parametrize("own", [[], [patch(replicas=3)]], ids=["new-patch", "own-patch"])
def test_an_overlays_patch_removes_the_bases_hook_and_keeps_the_containers_in_order(repository, own):
    need_kustomize()
    base = web(**EXEC_HOOK)
    base["spec"]["template"]["spec"]["containers"].insert(0, {"name": "log", "image": "log"})
    other_hook = {"lifecycle": {"preStop": {"exec": {"command": ["sleep", "30"]}}}}
    write(BASE | {"base/web.yaml": base} | overlay("prod", *own) | overlay("dev", patch(other_hook)))

    assert patched("prod", SLEEP).left == []

    assert [(each["name"], each.get("lifecycle")) for each in built("prod")["containers"]] == [
        ("log", None),
        ("web", {"preStop": {"sleep": {"seconds": 7}}}),
    ]
    assert yaml.safe_load(Path("base/web.yaml").read_text()) == base


def test_a_base_that_a_broken_overlay_uses_stays_as_it_is(repository):
    need_kustomize()
    write(BASE | overlay("prod") | overlay("dev", resources=["absent.yaml"]))
    assert changed_files(patched("prod", SLEEP)) == ["prod/kustomization.yaml"]


def test_the_guard_judges_the_patch_in_the_file(repository):
    body = web()
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    body["spec"]["template"]["spec"]["affinity"] = affinity
    body["spec"]["strategy"] = {"type": "Recreate"}
    write({"web.yaml": body})

    fixed = patched(".", None, strategy={"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0}})

    assert (fixed.files, "could hang" in fixed.left[0].reason) == ([], True)


def test_of_several_environments_the_one_with_the_workloads_namespace_is_chosen(repository):
    need_kustomize()
    own = patch(EXEC_HOOK)
    write(BASE | overlay("a", own, namespace="shop") | overlay("b", own, namespace="x") | overlay("c", own))
    assert changed_files(patched(".", SLEEP)) == ["a/patch-0.yaml"]


def test_a_chart_of_any_release_gets_values_to_set(repository):
    need("helm")
    write(CHART)
    assert "# Set these values for chart:\nlifecycle:" in patched("chart", SLEEP, "live-web").left[0].details


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.yaml": WEB.replace("web", "db")}, "does not define"),
        ({"a.yaml": WEB, "b.yaml": WEB}, "a.yaml, b.yaml"),
        ({"a.yaml": WEB.replace("\n  name: web\n", "\n  name: web\n  namespace: x\n")}, "is for namespace x"),
        ({"a.yaml": WEB, "b.yaml": "apiVersion: [\n"}, "cannot tell which file .* b.yaml"),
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

    assert (json.loads(edited) if style == "json" else parse(edited).value) == new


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
    write({"web.yaml": web(**in_file)})

    fixed = files_under("web.yaml").patched([proof_of(patch(change), web(**live))])

    assert (fixed.files, "proven for a workload with another" in fixed.left[0].reason) == ([], True)


def test_the_api_servers_defaults_and_other_fields_are_no_difference(repository):
    write({"web.yaml": WEB})
    probe = {"httpGet": {"path": "/readyz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10}
    live = patch({"image": "shop/web:0", "readinessProbe": probe, "env": ENV[1:]})
    live["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 30
    change = patch(SLEEP | {"readinessProbe": {"httpGet": {"path": "/"}}, "env": ENV[:1]})
    change["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 55

    fixed = files_under("web.yaml").patched([proof_of(change, live)])

    assert (len(fixed.files), fixed.left) == (1, [])


def test_fix_makes_the_patches_of_a_saved_proof_once(repository, lastcall):
    write({"k8s/web.yaml": WEB, "k8s/cart.yaml": WEB.replace("name: web\n", "name: cart\n", 1)})
    proofs = [proof_of(patch(SLEEP), web(), name) for name in ("web", "cart")]
    write({"proof.json": ProofsResult(verdict="pass", started_at=NOON, proofs=proofs).model_dump_json()})

    shown = lastcall("fix", "k8s", "--from", "proof.json")
    assert (shown.returncode, shown.stdout.count("seconds: 7"), times_in("k8s/web.yaml")[0]) == (0, 2, None)
    assert (
        "Made 2 proven changes in 2 files" in lastcall("fix", "k8s", "--from", "proof.json", "--write").stderr
    )
    assert [times_in(f"k8s/{name}.yaml")[0] for name in ("web", "cart")] == [7, 7]
    again = lastcall("fix", "k8s", "--from", "proof.json", "--write")
    assert (again.returncode, again.stdout) == (0, "")


@pytest.mark.parametrize(
    ("now", "fields", "said"),
    [
        ({"image": "shop/web:2"}, {}, "with another web.image"),
        ({"env": ENV}, {}, "with another web.env.B, web.env.C"),
        ({}, {"verdict": "fail"}, "no proven patch"),
        ({}, {"fingerprint": {}}, "prove it again"),
    ],
)
def test_fix_refuses_a_proof_of_another_workload_or_of_none(repository, lastcall, now, fields, said):
    saved = proof_of(patch(SLEEP), web()).model_copy(update=fields)
    write({"web.yaml": web(**now), "proof.json": saved.model_dump_json()})

    ran = lastcall("fix", "web.yaml", "--from", "proof.json", "--write")

    assert (ran.returncode, said in ran.stderr, times_in("web.yaml")[0]) == (2, True, None), ran.stderr


def test_a_finding_that_fix_mends_in_the_given_overlay_is_not_also_left_for_the_others(repository):
    need_kustomize()
    short = patch(pod={"terminationGracePeriodSeconds": 10})
    write(BASE | overlay("staging", short) | overlay("prod", short) | overlay("ci"))

    fixed = fix_paths("staging")

    assert (changed_files(fixed), fixed.left) == (["staging/patch-0.yaml"], [])
