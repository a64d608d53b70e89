"""Flux's and Argo CD's objects, and what they deploy."""

import subprocess

import pytest
import yaml

from lastcall.ci.manifests import objects_to_apply
from lastcall.files.read.written import RenderOptions
from lastcall.files.render.manifests import load, read_files
from tests.support.manifests import WEB, audit, rules_of, text_of
from tests.support.programs import need
from tests.support.repositories import (
    BASE,
    CHART,
    EXEC_HOOK,
    audit_paths,
    fix_paths,
    need_kustomize,
    patch,
    serious,
    write,
)

HOOK_PATCH = [{"patch": yaml.safe_dump(patch(EXEC_HOOK)), "target": {"kind": "Deployment"}}]
FROM_GIT = {"kind": "GitRepository", "name": "fleet"}
RECREATE = {"strategy": "Recreate"}


def stub(api_version, kind, name, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def flux(name, path, **spec):
    return stub(
        "kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, path=path, sourceRef=FROM_GIT, **spec
    )


def release(**spec):
    return stub("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", **spec)


def argo(name, **source):
    return stub("argoproj.io/v1alpha1", "Application", name, source=source, destination={"namespace": "shop"})


@pytest.fixture(autouse=True)
def _tools(repository):
    need_kustomize()


@pytest.mark.parametrize(
    "deployer",
    [flux("web", "./base", patches=HOOK_PATCH), argo("web", path="base", kustomize={"patches": HOOK_PATCH})],
    ids=["Flux", "Argo CD"],
)
def test_a_hook_that_a_patch_adds_is_seen_and_gets_no_second_handler(deployer):
    write(BASE | {"clusters/prod.yaml": deployer})

    result = audit_paths()

    assert ([each.origin for each in result.workloads], serious(result)) == (["clusters/prod.yaml#web"], [])
    assert fix_paths("base").files == []


def test_flux_is_followed_from_the_cluster_that_deploys_itself():
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    settings = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "settings"},
        "data": {"GRACE": "4"},
    }
    write(
        {
            "clusters/prod/sync.yaml": flux("flux-system", "./clusters/prod"),
            "clusters/prod/settings.yaml": settings,
            "clusters/prod/apps.yaml": flux("apps", "./apps", targetNamespace="shop", postBuild=variables),
            "apps/web/web.yaml": text_of(hook="sleep ${NAP:=5}", grace="${GRACE:=60}"),
        }
    )

    result = audit_paths()

    assert serious(result) == [("grace-too-short", "apps/web/web.yaml", "clusters/prod#apps")]
    assert (result.workloads[0].namespace, result.gaps) == ("shop", 0)


def test_a_variable_in_a_plain_file_has_its_default():
    assert rules_of(audit(text_of(spec={"replicas": "${REPLICAS:=1}"}))) == ["single-replica"]


def test_a_chart_in_the_repository_gets_each_releases_values():
    need("helm")
    hooked = [{"kustomize": {"patches": HOOK_PATCH}}]
    chart = {"spec": {"chart": "./chart", "sourceRef": FROM_GIT}}
    helm = {
        "valueFiles": ["/prod.yaml"],
        "parameters": [{"name": "lifecycle.preStop.sleep.seconds", "value": "5"}],
    }
    write(CHART | {"prod.yaml": RECREATE, "argo.yaml": argo("shop", path="chart", helm=helm)})
    write({"flux.yaml": release(chart=chart, values=RECREATE, postRenderers=hooked)})

    assert serious(audit_paths()) == [
        ("rollout-outage", "chart/templates/web.yaml", "argo.yaml#shop", "flux.yaml#shop")
    ]


def test_a_path_is_traced_through_an_artifact_generator():
    copy = [{"from": "@fleet/base/**", "to": "@artifact/apps/"}]
    parts = {"sources": [FROM_GIT | {"alias": "fleet"}], "artifacts": [{"name": "apps", "copy": copy}]}
    deployer = flux("web", "./apps")
    deployer["spec"]["sourceRef"] = {"kind": "ExternalArtifact", "name": "apps"}
    generator = stub("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "all", **parts)
    write(BASE | {"prod.yaml": deployer, "artifacts.yaml": generator})

    assert [each.origin for each in audit_paths().workloads] == ["prod.yaml#web"]


def test_argo_cd_puts_a_plain_folder_into_its_namespace():
    write({"web/web.yaml": WEB, "app.yaml": argo("web", path="web")})

    assert [each.namespace for each in audit_paths().workloads] == ["shop"]
    assert (fix_paths().made, audit_paths().findings) == (1, [])


def test_what_a_plugin_deploys_is_not_fixed():
    write({"web/web.yaml": WEB, "app.yaml": argo("web", path="web", plugin={})})
    assert "Application web in app.yaml may change it" in str(*fix_paths().left)


@pytest.mark.parametrize(
    ("obj", "words"),
    [
        (release(chart={"spec": {"chart": "redis", "sourceRef": {"kind": "HelmRepository"}}}), "chart redis"),
        (flux("crds", "./config/crd"), "Kustomization crds: its path ./config/crd is not in this repository"),
        (flux("other", "./"), "its path ./ is not in this repository"),
        (flux("above", "../.."), "is not in this repository"),
        (argo("cache", chart="redis"), "Application cache: its chart redis"),
        (stub("argoproj.io/v1alpha1", "ApplicationSet", "all"), "ApplicationSet all"),
        (stub("apps.openshift.io/v1", "DeploymentConfig", "old"), "DeploymentConfig old"),
        (patch(EXEC_HOOK) | {"kind": "CloneSet", "apiVersion": "apps.kruise.io/v1alpha1"}, "CloneSet web"),
        (patch(replicas=3), "only part of a Deployment"),
    ],
)
def test_what_is_not_checked_is_named_and_is_no_pass(obj, words):
    write({"web.yaml": text_of(), "other.yaml": obj})

    result = audit_paths()

    (gap,) = result.not_checked
    assert (gap.file, gap.line, result.verdict, len(result.workloads)) == ("other.yaml", 2, "inconclusive", 1)
    assert words in gap.message


def test_what_is_not_checked_is_counted_last_and_fails_no_gate(lastcall):
    write({"web.yaml": text_of(), "cache.yaml": argo("cache", chart="redis")})

    done = lastcall("audit", ".")

    assert done.returncode == 0
    assert done.stdout.endswith(
        "\nINCONCLUSIVE  1 workload: 1 unknown, 0 errors, 0 warnings, 1 not checked\n"
    )


def test_a_path_of_another_repository_is_not_taken_for_a_folder_of_that_name():
    team = flux("team", "./")
    write(
        {
            "web.yaml": text_of(),
            "clusters/tenants.yaml": flux("tenants", "./tenants/staging"),
            "tenants/staging/kustomization.yaml": {
                "resources": ["team.yaml"],
                "patches": [{"path": "p.yaml"}],
            },
            "tenants/staging/team.yaml": team,
            "tenants/staging/p.yaml": team | {"spec": {"path": "./staging"}},
        }
    )

    (gap,) = audit_paths().not_checked

    assert gap.message == "Kustomization team: its path ./staging is not in this repository"


def test_a_release_takes_values_from_config_maps_and_names_those_that_it_cannot_see():
    need("helm")
    data = {"values.yaml": yaml.safe_dump(RECREATE), "nap": "40"}
    sources = [
        {"kind": "ConfigMap", "name": "prod"},
        {
            "kind": "ConfigMap",
            "name": "prod",
            "valuesKey": "nap",
            "targetPath": "lifecycle.preStop.sleep.seconds",
        },
        {"kind": "Secret", "name": "tokens"},
    ]
    values = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "prod"}, "data": data}
    chart = {"spec": {"chart": "./chart", "sourceRef": FROM_GIT}}
    write(CHART | {"prod.yaml": values, "flux.yaml": release(chart=chart, valuesFrom=sources)})

    result = audit_paths()

    assert {rule for rule, *_ in serious(result)} == {"rollout-outage", "grace-too-short"}
    assert "its values in the Secret tokens cannot be seen" in result.not_checked[0].message


@pytest.mark.parametrize("image", ["{old}=nginx:1.27", "{old}=mirror.example:5000/nginx@sha256:" + "0" * 64])
def test_an_image_that_argo_cd_sets_is_the_one_that_is_judged(image):
    (container,) = next(yaml.safe_load_all(WEB))["spec"]["template"]["spec"]["containers"]
    image = image.format(old=container["image"].partition(":")[0])
    write(BASE | {"app.yaml": argo("web", path="base", kustomize={"images": [image]})})

    (deployment,) = (
        each
        for each in objects_to_apply(load(read_files(["."], RenderOptions())))
        if each["kind"] == "Deployment"
    )

    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == image.partition("=")[2]


@pytest.mark.parametrize(
    ("url", "origin"),
    [("https://git.example/fork/Shop", "app.yaml#web"), ("https://git.example/team/other", "base")],
)
def test_a_folder_is_deployed_only_by_a_source_that_names_this_repository(url, origin):
    write(BASE | {"app.yaml": argo("web", path="base", repoURL=url)})
    for command in ("init -q", "remote add origin git@git.example:team/shop.git"):
        subprocess.run([need("git"), *command.split()], check=True)

    assert [each.origin for each in audit_paths().workloads] == [origin]
