"""Each rule against cases/RULE.yaml.

A case holds changes to a workload with no fault (see `objects`), and may add a `profile`, a Kubernetes
`version`, a `drill` and the faults `seen` in real stops. `finds` is the severity of the rule's one finding,
`unknown` or `nothing`; `says` is part of its message and `advises` part of its fix.
`fixable` is whether `lastcall fix` clears it.
"""

from pathlib import Path

import pytest
import yaml

from lastcall.audit.blind_spots import UNREAD_IMAGE, UNSEEN_JOBS
from lastcall.audit.problems import Doubt
from lastcall.audit.rules import RULES
from lastcall.model.audit import SEVERITIES, DrillEvidence
from lastcall.model.history import History
from lastcall.model.validation import parse
from tests.support.manifests import audit, fixed, text_of

CASES = {path.stem: yaml.safe_load(path.read_text()) for path in Path(__file__).parent.glob("cases/*.yaml")}
EACH = [
    pytest.param(rule, case, id=f"{rule}: {name}")
    for rule, cases in sorted(CASES.items())
    for name, case in cases.items()
]
DRILL = {"name": "web-1", "finishedAt": "2026-01-02T00:00:00Z", "requests": 900, "coveredEveryRoute": True}
SEEN = {"pods": 9, "of": 10, "lastSeen": "2026-01-02T03:04:05Z", "evidence": "Seen.", "fix": "Mend it."}


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_has_a_passing_and_a_failing_case(rule):
    outcomes = {case["finds"] for case in CASES.get(rule, {}).values()}
    assert {"nothing", RULES[rule].severity} <= outcomes


def test_the_unchanged_workload_has_no_fault():
    result = audit(text_of())
    assert (result.verdict, result.findings) == ("pass", [])
    assert [each.message for each in result.unknowns] == [UNREAD_IMAGE.message]


@pytest.mark.parametrize(("rule", "case"), EACH)
def test_case(rule, case):
    text, settings = text_of(**case), (case.get("profile"), case.get("version") and tuple(case["version"]))
    evidence = parse(DrillEvidence, DRILL | case["drill"]) if "drill" in case else None

    seen = History(workload={"name": "web"}, faults=[SEEN | fault for fault in case.get("seen", ())])

    def reports(text):
        result = audit(text, *settings, evidence, seen)
        assert result.problems == []
        doubts = (each for each in result.unknowns if Doubt(each.message) not in (UNREAD_IMAGE, UNSEEN_JOBS))
        everything = (*result.findings, *doubts)
        return [each for each in everything if each.rule == rule and each.workload.name == "web"]

    found = reports(text)
    outcomes = [getattr(each, "severity", "unknown") for each in found] or ["nothing"]
    assert outcomes == [case["finds"]], [each.message for each in found]
    if found:
        assert case["says"] in found[0].message
    if case["finds"] in SEVERITIES:
        assert case.get("advises", "") in found[0].fix
        assert text.split("\n")[found[0].line - 1].startswith((found[0].source or "").removesuffix(" …"))
        assert found[0].fixable == case.get("fixable", False)
    after = fixed(text, *settings)
    assert fixed(after, *settings) == after
    if case.get("fixable"):
        assert reports(after) == []
    errors_before, errors_after = (
        {each.rule for each in audit(version, *settings).findings if each.severity == "error"}
        for version in (text, after)
    )
    assert errors_after <= errors_before
