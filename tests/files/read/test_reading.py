import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lastcall.files.read.sources import LARGEST_FILE
from lastcall.files.read.yaml_values import parse
from lastcall.files.render.manifests import read_files
from lastcall.model.validation import dump_json
from tests.files.read.values import READ_BY_KUBECTL
from tests.support.manifests import WEB, audit, fixed, merged, objects, rules_of

DOCUMENTS = list(yaml.safe_load_all(WEB))
LIST = {"apiVersion": "v1", "kind": "List", "items": DOCUMENTS}
SAVED = {
    "plain": WEB,
    "CRLF": WEB.replace("\n", "\r\n"),
    "BOM": WEB.encode("utf-8-sig"),
    "UTF-16, as PowerShell redirects": WEB.encode("utf-16"),
    "a comment in another encoding": WEB.encode("latin-1"),
    "joined files with BOMs": WEB.replace("---\n", "---\n\ufeff", 1).replace("8080\n---", "8080\n\ufeff---"),
    "empty documents": "---\n# none\n---\n" + WEB.replace("---\n", "--- # next\n\n---\n") + "---",
    "end markers": WEB.replace("---\n", "...\n---\n"),
    "a directive": "# one\n%YAML 1.1\n---\n" + WEB,
    "a List": yaml.safe_dump(LIST),
    "a JSON List with tabs": json.dumps(LIST, indent="\t"),
    "a JSON array": json.dumps(DOCUMENTS, indent=2),
    "a stream of JSON": "".join(json.dumps(each | {"note": "🎉"}, indent=2) for each in DOCUMENTS),
}


def bomb(levels):
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(levels))


def stub(api_version, kind):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: web}}\nspec: {{}}\n"


BROKEN = {
    "an open bracket": ("a: 1\nb: [1,\nc: 2\n", 2, "not valid YAML"),
    "a tab": ("a:\n\tb: 1\n", 2, "not valid YAML"),
    "a control character": ("a: 1\nb: \x01\n", 2, "not valid YAML"),
    "an alias without its anchor": ("a: *b\n", 1, "has no anchor"),
    "a missing separator": ("kind: A\napiVersion: v1\nkind: B\n", 3, "`---` missing"),
    "lone carriage returns": ("a: 1\r---\rb: 2\n", 2, "LF or CRLF"),
    "a Helm value": (WEB.replace("replicas: 2", "replicas: {{ .Values.n }}"), 6, "unrendered template"),
    "a Helm action": (
        WEB.replace("  replicas", "  {{- if .Values.n }}\n  replicas"),
        6,
        "unrendered template",
    ),
    "a variable": (WEB.replace("replicas: 2", "replicas: ${N}"), 6, "unrendered template"),
    "a quoted number": (WEB.replace("replicas: 2", 'replicas: "2"'), 6, "spec.replicas must be a whole"),
    "a label that is no string": (WEB.replace("        app: web", "        app: on"), 13, "(quote it)"),
    "a nameless container": (WEB.replace("- name: web", "- tty: true"), 17, "containers[0].name must be set"),
    "a quoted port": (WEB.replace("port: 8080}", 'port: "8080"}'), 22, "a number without quotes"),
    "a quoted target port": (WEB.replace("targetPort: 8080", 'targetPort: "8080"'), 33, "without quotes"),
    "misspelt containers": (WEB.replace("containers", "container"), 14, "spec.containers must be set"),
    "a kind in lower case": (WEB.replace("Deployment", "deployment"), 2, "kind must be Deployment"),
    "a misspelt kind": (WEB.replace("Deployment", "Deploymnet"), 2, "kind must be Deployment"),
    "a short name": (WEB.replace("Deployment", "deploy"), 2, "kind must be one that apps/v1 has"),
    "no kind": (WEB.replace("kind: Deployment", "Kind: Deployment"), 1, "kind must be set"),
    "a misspelt Service": (WEB.replace("Service", "Sevrice"), 25, "kind must be Service"),
    "no apiVersion": (WEB.replace("apiVersion", "apiversion", 1), 2, "apiVersion must be apps/v1"),
    "a wrong version": (WEB.replace("apps/v1", "apps/v2"), 1, "apiVersion must be apps/v1"),
    "a removed group": (WEB.replace("apps/v1", "extensions/v1beta1"), 1, "apiVersion must be apps/v1"),
    "a reserved group": (WEB.replace("apps/v1", "apps.k8s.io/v1"), 1, "apiVersion must be apps/v1"),
    "a misspelt Rollout": (stub("argoproj.io/v1alpha1", "rollout"), 2, "kind must be Rollout"),
    "a misspelt custom group": (stub("argoprj.io/v1alpha1", "Rollout"), 1, "must be argoproj.io/v1alpha1"),
    "a misspelt custom version": (stub("argoproj.io/v1alpha", "Rollout"), 1, "must be argoproj.io/v1alpha1"),
    "a neighbour's wrong group": (stub("v1", "Ingress"), 1, "must be networking.k8s.io/v1"),
    "a wrong group": (WEB.replace("apps/v1", "v1"), 1, "apiVersion must be apps/v1"),
    "an alias bomb": (bomb(40), 6, "aliases make the document"),
    "many aliases of a long text": (f"a: &a {'x' * 9999}\nb: [{'*a, ' * 999}]\n", 2, "aliases make"),
    "deep nesting": ('{"a":' * 100_000 + "\n", 1, "nested deeper"),
}


@pytest.mark.parametrize(("text", "value"), READ_BY_KUBECTL.items())
def test_values_are_kubectls(text, value):
    assert json.dumps(parse(f"key: {text}").value["key"], sort_keys=True) == json.dumps(value, sort_keys=True)


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_was_saved(data):
    result = audit(data)

    assert (rules_of(result), result.problems) == (["prestop-missing"], [])
    assert result.findings[0].source.strip(" \t-,").replace('"', "") == "name: web"


@pytest.mark.parametrize(("text", "line", "words"), BROKEN.values(), ids=BROKEN)
def test_a_broken_document_is_named_with_its_line_and_the_rest_is_audited(text, line, words):
    other = WEB.replace("web", "other") + "---\n"

    result = audit(other + text)

    (problem,) = result.problems
    assert (problem.file, problem.line - other.count("\n")) == ("web.yaml", line)
    assert words in problem.message
    assert [finding.workload.name for finding in result.findings] == ["other"]
    assert result.verdict != "pass"


def test_a_typed_list_names_its_kind_once():
    items = [merged(DOCUMENTS[0], {"kind": None, "apiVersion": None})]
    listing = json.dumps({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": items})
    assert rules_of(audit({"a.json": listing, "b.json": json.dumps(DOCUMENTS[1:])})) == ["prestop-missing"]


def test_another_products_service_is_not_taken_for_one():
    result = audit(WEB.replace("apiVersion: v1", "apiVersion: serving.knative.dev/v1"))
    assert (result.findings, result.problems) == ([], [])


@pytest.mark.parametrize(
    "text",
    [
        stub("rollouts.kruise.io/v1beta1", "Rollout"),
        stub("apps.kruise.io/v1beta1", "StatefulSet"),
        stub("apps.openshift.io/v1", "DeploymentConfig"),
        stub("policy.linkerd.io/v1beta3", "HTTPRoute"),
        stub("gateway.networking.k8s.io/v1", "GRPCRoute"),
        stub("traefik.io/v1alpha1", "IngressRouteTCP"),
        stub("keda.sh/v1alpha1", "ScaledJob"),
        stub("networking.k8s.io/v1", "IngressClass"),
        stub("apiregistration.k8s.io/v1", "APIService"),
        stub("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
        stub("apps/v1", "ReplicaSet"),
        stub("v1", "ServiceAccount"),
        stub("skaffold/v4beta6", "Config"),
        "kind: Pod\nmetadata: {name: agent}\n",
        "kind: service\nname: some other tool's\n",
        "apiVersion: v2\nname: a chart\n",
    ],
)
def test_a_kind_that_is_not_read_is_no_misspelling(text):
    result = audit(f"{WEB}---\n{text}")
    assert (rules_of(result), result.problems, len(result.workloads)) == (["prestop-missing"], [], 1)


def test_helm_puts_objects_without_a_namespace_into_the_releases():
    placed = WEB.replace("  name: web\n", "  name: web\n  namespace: shop\n", 1)
    rendered = "".join(f"---\n# Source: shop/templates/web.yaml\n{each}" for each in placed.split("---\n"))

    (finding,) = audit(rendered).findings

    assert (finding.workload.namespace, finding.template) == ("shop", "shop/templates/web.yaml")


def test_a_long_line_is_not_quoted_since_it_may_hold_a_secret():
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"key": "hunter2"}}
    result = audit(json.dumps([*DOCUMENTS, secret]))
    assert (rules_of(result), "hunter2" in dump_json(result)) == (["prestop-missing"], False)


def test_a_folders_other_files_are_passed_over(tmp_path):
    files = {"k8s/web.YML": WEB, "values.yaml": "a: [", "README.md": WEB, "node_modules/web.yaml": WEB}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "link.yaml").symlink_to("k8s/web.YML")
    (tmp_path / "loop").symlink_to(".")

    found = read_files([str(tmp_path), str(tmp_path / "k8s")])

    assert ([source.text for source in found.sources], found.unread.problems) == ([WEB], [])


def test_a_missing_or_oversized_file_is_named(tmp_path):
    with (tmp_path / "large.yaml").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)

    found = read_files([str(tmp_path / "large.yaml"), str(tmp_path / "gone.yaml")])

    assert found.sources == []
    assert [problem.message for problem in found.unread.problems] == [
        "larger than the limit of 64 MiB",
        "cannot read it: No such file or directory",
    ]


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@given(st.data())
def test_no_wrong_value_breaks_the_audit_or_the_fixes(data):
    found = objects(
        hook="sleep $A", env={"A": 1}, container={"command": ["sh", "-c", "java a"]}, httpRoute={}
    )
    odd = st.sampled_from(["null", "{}", "[null]", "[[]]", '""', "-1", "1.5", "true", '"²"', '"100%"'])
    for holder, key in data.draw(st.lists(st.sampled_from(list(places(found))), min_size=1, max_size=3)):
        holder[key] = json.loads(data.draw(odd))

    after = fixed(json.dumps(found, indent=2))

    assert not any(finding.fixable for finding in audit(after).findings)
