"""Repositories that hold several environments."""

from tests.support.manifests import WEB, audit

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
