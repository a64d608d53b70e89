"""Repositories that hold several environments."""

import pytest

from tests.support.manifests import WEB, audit
from tests.support.repositories import SLOW_ROUTE, audit_paths, write

DEPLOYMENT, SERVICE, BUDGET = WEB.split("---\n")


def test_each_environment_is_judged_with_its_own_neighbours():
    files = {
        "shared/service.yaml": SERVICE,
        "prod/web.yaml": DEPLOYMENT,
        "prod/budgets/web.yaml": BUDGET,
        "staging/web.yaml": DEPLOYMENT,
        "test/web.yaml": DEPLOYMENT,
        "test/budget.yaml": BUDGET.replace("maxUnavailable: 1", "maxUnavailable: 0"),
    }

    found = {(finding.file, finding.rule) for finding in audit(files).findings}

    assert found == {
        *((f"{folder}/web.yaml", "prestop-missing") for folder in ("prod", "staging", "test")),
        ("staging/web.yaml", "pdb-missing"),
        ("test/budget.yaml", "pdb-blocks-eviction"),
    }


def test_a_workload_that_cannot_be_read_keeps_its_neighbours_from_its_twin():
    old = DEPLOYMENT.replace("apps/v1", "extensions/v1beta1")
    files = {"web.yaml": WEB, "old/web.yaml": old, "old/ingress.yaml": SLOW_ROUTE}

    (finding,) = audit(files).findings

    assert "3 s (assumed for a Service)" in finding.message


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("helmfile.yaml.gotmpl", "helmfile"),
        ("cdk8s.yaml", "cdk8s"),
        ("timoni.cue", "timoni"),
        ("jsonnetfile.json", "jsonnet"),
    ],
)
def test_a_project_of_another_tool_is_named(repository, name, tool):
    write({"web.yaml": WEB, f"other/{name}": "{{ not YAML"})

    result = audit_paths()

    (gap,) = result.not_checked
    assert (gap.file, f"`{tool}" in gap.message, result.problems) == (f"other/{name}", True, [])


@pytest.mark.parametrize("whole", ["all/web.yaml", "a.yaml", "z.yaml"])
def test_a_file_that_holds_everything_does_not_hide_the_service_of_the_split_files(whole):
    files = {"budget.yaml": BUDGET, "deployment.yaml": DEPLOYMENT, "service.yaml": SERVICE, whole: WEB}

    found = {(each.file, each.rule) for each in audit(dict(sorted(files.items(), key=depth))).findings}

    assert found == {("deployment.yaml", "prestop-missing"), (whole, "prestop-missing")}


def depth(item):
    return item[0].count("/"), item[0]
