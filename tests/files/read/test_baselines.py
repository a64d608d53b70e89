"""Baselines, where several files or overlays use one name."""

import json
from pathlib import Path

import pytest

from lastcall.model.validation import dump_json
from tests.support.manifests import WEB, text_of
from tests.support.repositories import BASE, audit_paths, need_kustomize, overlay, serious, write

pytestmark = pytest.mark.usefixtures("repository")
NEW_IN_PROD = [("prestop-missing", "prod/web.yaml", "prod/web.yaml")]


def saved(*paths):
    return json.loads(dump_json(audit_paths(*paths)))


def from_release_0_1(file):
    """Its one finding is prestop-missing, on default/web."""
    result = json.loads((Path(__file__).parents[2] / "report/saved/audit.json").read_text())
    return result | {"findings": [result["findings"][0] | {"file": file}]}


@pytest.mark.parametrize("paths", [["."], ["prod"]])
@pytest.mark.parametrize("old", [False, True])
def test_one_environments_baseline_excuses_no_other(old, paths):
    write({"staging/web.yaml": WEB, "prod/web.yaml": WEB})
    baseline = from_release_0_1("staging/web.yaml") if old else saved("staging")

    assert serious(audit_paths(*paths, baseline=baseline)) == NEW_IN_PROD


def test_a_baseline_holds_in_another_checkout(repository, monkeypatch):
    write({"staging/web.yaml": WEB, "prod/web.yaml": text_of()})
    baseline = saved(str(repository))
    monkeypatch.chdir(repository.rename(repository.with_name("elsewhere")))
    write({"prod/web.yaml": WEB})

    result = audit_paths(baseline=baseline)

    assert (serious(result), [each.file for each in result.baselined_findings]) == (
        NEW_IN_PROD,
        ["staging/web.yaml"],
    )


def test_a_deleted_environments_findings_do_not_pass_to_another():
    write({"staging/web.yaml": WEB, "prod/web.yaml": text_of()})
    baseline = saved()
    Path("staging/web.yaml").unlink()
    write({"prod/web.yaml": WEB})

    assert serious(audit_paths(baseline=baseline)) == NEW_IN_PROD


def test_a_base_that_release_0_1_audited_as_a_file_stays_excused_in_its_overlays():
    need_kustomize()
    write(BASE | overlay("dev", namePrefix="dev-") | overlay("prod", namespace="shop"))

    result = audit_paths(baseline=from_release_0_1("base/web.yaml"))

    assert (result.findings, result.baselined) == ([], 1)
