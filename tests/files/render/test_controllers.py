"""A chart is rendered with all that Argo CD, Flux or helmfile would give it."""

import pytest

from tests.support.manifests import WEB, rules_of
from tests.support.programs import need
from tests.support.repositories import CHART, audit_paths, serious, write

SLEEP = {"lifecycle": {"preStop": {"sleep": {"seconds": 9}}}}
RECREATE = {"strategy": "Recreate"}
TEMPLATE = CHART["chart/templates/web.yaml"]


@pytest.fixture(autouse=True)
def _chart(repository):
    need("helm")
    write(CHART | {"chart/values.yaml": {"strategy": "RollingUpdate"} | SLEEP})


def application(**helm):
    spec = {"destination": {"namespace": "shop"}, "source": {"path": "chart", "helm": helm}}
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "web"}}
    return {"app.yaml": head | {"spec": spec}}


def helm_release(**spec):
    head = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "web"}}
    return {"release.yaml": head | {"spec": spec}}


def parameter(value):
    return {"parameters": [{"name": "strategy", "value": value}]}


@pytest.mark.parametrize(
    ("helm", "files", "outage"),
    [
        ({}, {"chart/.argocd-source.yaml": {"helm": parameter("Recreate")}}, True),
        (parameter("Recreate"), {"chart/.argocd-source-web.yaml": {"helm": {"parameters": None}}}, False),
        ({}, {"chart/.argocd-source-other.yaml": {"helm": parameter("Recreate")}}, False),
        ({"valueFiles": ["/env/*.yaml"]}, {"env/a.yaml": {"strategy": "x"}, "env/b.yaml": RECREATE}, True),
        (
            {"valueFiles": ["/env/a.yaml", "/env/*.yaml"]},
            {"env/a.yaml": {"strategy": "x"}, "env/b.yaml": RECREATE},
            True,
        ),
        ({"valueFiles": ["$ARGOCD_APP_NAMESPACE.yaml"]}, {"chart/shop.yaml": RECREATE}, True),
        ({"fileParameters": [{"name": "strategy", "path": "type"}]}, {"chart/type": "Recreate"}, True),
        (parameter("Re${UNSET}create"), {}, True),
    ],
)
def test_argo_cd_values(helm, files, outage):
    write(application(**helm) | files)

    result = audit_paths()

    assert (rules_of(result), result.not_checked) == (["rollout-outage"] if outage else [], [])


@pytest.mark.parametrize(
    ("condition", "files"),
    [
        ('.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget"', {}),
        ('.Capabilities.APIVersions.Has "shop.example/v1"', application(apiVersions=["shop.example/v1"])),
        ('eq .Capabilities.KubeVersion.Minor "31"', application(kubeVersion="1.31.0")),
        ('eq .Release.Namespace "other"', application(namespace="other")),
    ],
)
def test_a_chart_is_told_what_the_cluster_would_tell_it(condition, files):
    budget = TEMPLATE.rpartition("---\n")[2]
    write(
        files
        | {
            "chart/templates/web.yaml": TEMPLATE.replace(
                budget, f"{{{{ if {condition} }}}}\n{budget}{{{{ end }}}}"
            )
        }
    )

    result = audit_paths()

    assert (len(result.workloads), result.findings, result.problems) == (1, [], [])


@pytest.mark.parametrize(
    ("files", "rules"), [(["prod.yaml"], ["prestop-missing"]), (["chart/values.yaml", "prod.yaml"], [])]
)
def test_the_values_files_of_flux_replace_the_charts_defaults(files, rules):
    chart = {"chart": "./chart", "sourceRef": {"kind": "GitRepository", "name": "a"}, "valuesFiles": files}
    write(helm_release(chart={"spec": chart}) | {"prod.yaml": {"strategy": "RollingUpdate"}})

    assert rules_of(audit_paths()) == rules


def test_a_patch_of_a_helm_release_is_called_one():
    write(helm_release(values={"size": 1}))

    assert ["names no chart" in each.message for each in audit_paths().not_checked] == [True]


def test_a_schema_that_wants_a_password_does_not_stop_the_audit():
    write({"chart/values.schema.json": '{"type": "object", "required": ["password"]}'})

    assert (len(audit_paths().workloads), audit_paths().problems) == (1, [])
    assert "--values or --set" in audit_paths(sets=["a=b"]).problems[0].message


def test_a_helmfiles_releases_are_judged_with_their_values():
    releases = [
        {"name": "good", "chart": "./chart", "values": [{"strategy": "RollingUpdate"}, "sleep.yaml"]},
        {
            "name": "bad",
            "chart": "chart",
            "values": ["sleep.yaml"],
            "set": [{"name": "strategy", "value": "Recreate"}],
        },
    ]
    write({"chart/values.yaml": RECREATE, "sleep.yaml": SLEEP, "helmfile.yaml": {"releases": releases}})

    result = audit_paths()

    assert serious(result) == [("rollout-outage", "chart/templates/web.yaml", "helmfile.yaml#bad")]
    assert result.not_checked == []


def test_a_chart_that_only_helmfile_can_render_is_not_judged_by_its_defaults():
    text = "releases:\n- name: web\n  chart: ./chart\n  values: [{{ .Environment.Name }}.yaml]\n"
    write({"chart/values.yaml": RECREATE, "helmfile.yaml.gotmpl": text})

    result = audit_paths()

    assert (result.findings, [each.reason for each in result.not_checked]) == ([], ["helmfile"])


@pytest.mark.parametrize(
    ("name", "text", "way"),
    [
        ("deploy.tmpl", WEB, "lastcall audit -"),
        ("roles/web.yaml.j2", WEB, "lastcall audit -"),
        ("main.tf", 'resource "kubernetes_deployment_v1" "web" {}', "--cluster"),
        (
            "edge.yaml",
            "{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: EnvoyProxy, metadata: {name: a}}",
            "--cluster",
        ),
        ("tests/policy/web.yaml", WEB, "name its folder"),
    ],
)
def test_what_is_not_judged_is_named_with_the_way_to_judge_it(name, text, way):
    write({name: text, "notes.tmpl": "Hello {{ .Name }}"})

    result = audit_paths()

    assert [(each.file, way in each.message) for each in result.not_checked] == [(name, True)]
    assert [each.origin for each in result.workloads] == ["chart"]


def test_a_fixture_that_the_user_names_is_audited():
    write({"tests/policy/web.yaml": WEB})

    assert rules_of(audit_paths("tests")) == ["prestop-missing"]


def application_set(generator, path, **helm):
    spec = {"destination": {"namespace": "shop"}, "source": {"path": path, "helm": helm}}
    template = {
        "metadata": {"name": "{{ .name }}" if "list" in generator else "{{path.basename}}"},
        "spec": spec,
    }
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"}}
    return {"set.yaml": head | {"spec": {"generators": [generator], "template": template}}}


def test_each_element_of_a_list_generator_is_judged_with_its_values():
    elements = [
        {"name": "a", "values": {"type": "RollingUpdate"}},
        {"name": "b", "values": {"type": "Recreate"}},
    ]
    write(application_set({"list": {"elements": elements}}, "chart", **parameter("{{.values.type}}")))

    result = audit_paths()

    assert serious(result) == [("rollout-outage", "chart/templates/web.yaml", "set.yaml#b")]
    assert (len(result.workloads), result.not_checked) == (2, [])


def test_each_folder_of_a_git_generator_is_judged():
    folders = [{"path": "env/*"}, {"path": "env/old", "exclude": True}]
    write(
        application_set(
            {"git": {"directories": folders}},
            "chart",
            valueFiles=["/{{ index .path.segments 0 }}/{{path[1]}}/v.yaml"],
        )
    )
    write({"env/dev/v.yaml": {}} | {f"env/{name}/v.yaml": RECREATE for name in ("prod", "old", ".hidden")})

    result = audit_paths()

    assert [each.origin for each in result.workloads] == ["set.yaml#dev", "set.yaml#prod"]
    assert serious(result) == [("rollout-outage", "chart/templates/web.yaml", "set.yaml#prod")]


@pytest.mark.parametrize(
    ("generator", "value"),
    [({"clusters": {}}, "Recreate"), ({"list": {"elements": [{"name": "a"}]}}, "{{ .name | title }}")],
)
def test_an_application_set_that_needs_argo_cd_itself_is_named(generator, value):
    write(application_set(generator, "chart", **parameter(value)))

    assert [each.reason for each in audit_paths().not_checked] == ["generators"]
