"""A workload is clear only if the audit saw all of it."""

import pytest

from lastcall.audit.engine import audit_workload
from lastcall.model.audit import DrillEvidence
from lastcall.model.validation import parse
from lastcall.report.text.audit import render
from lastcall.report.views.workloads import Workloads
from tests.audit.test_rules import DRILL
from tests.support.manifests import audit, loaded, text_of

KNOWN = {"image": "python:3.14", "command": ["uvicorn", "app:app"]}
WORKER = {"container": KNOWN | {"command": ["python", "work.py"], "ports": None}, "service": None}


@pytest.mark.parametrize(
    ("changes", "answer", "state", "headline", "way"),
    [
        ({"container": KNOWN}, "clear", "clear", "PASS", ""),
        ({"container": KNOWN, "hook": None}, "finding", "at-risk", "AT RISK", ""),
        ({}, "unknown", "unknown", "INCONCLUSIVE", "--dockerfile or --registry"),
        ({"container": {"command": ["/app"]}}, "unknown", "unknown", "INCONCLUSIVE", "--dockerfile"),
        (WORKER, "unknown", "unknown", "INCONCLUSIVE", "`lastcall drill` can tell"),
        ({"container": KNOWN, "service": None}, "unknown", "unknown", "INCONCLUSIVE", "add its Service"),
    ],
)
def test_the_answer_is_the_same_in_the_result_the_text_and_the_page(changes, answer, state, headline, way):
    result = audit(text_of(**changes))

    assert (result.workloads[0].answer, Workloads(result).rows[0].state) == (answer, state)
    assert render(result).splitlines()[-1].startswith(headline)
    assert way in render(result)


@pytest.mark.parametrize("changes", [{}, WORKER])
def test_a_passed_drill_has_seen_the_image_and_the_jobs(changes):
    passed = parse(DrillEvidence, DRILL | {"verdict": "pass", "dropped": 0})

    assert audit(text_of(**changes), evidence=passed).workloads[0].answer == "clear"


@pytest.mark.parametrize("kind", ["PodDisruptionBudget", "ConfigMap"])
def test_a_kind_that_may_not_be_listed_leaves_a_workload_unknown(kind):
    [(inventory, entry)] = loaded(text_of(container=KNOWN)).workloads()
    inventory.unread = {kind}

    assert audit_workload(inventory, entry).answer == "unknown"


def test_many_unknowns_and_gaps_take_a_few_lines():
    release = "{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web}}\n"
    one = f"{text_of(hook=['/drain'])}---\n{release}"

    text = render(audit("---\n".join(one.replace("web", f"app-{number}") for number in range(40))))

    assert len(text.splitlines()) < 12
    assert "app-0 and 39 other workloads: its image was not read" in text
    assert "37 other things" in text
    assert "(and 39 more like it)" in text
