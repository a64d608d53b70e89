"""Each format says what the result says, in the form that its readers take."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import xmlschema
from markdown_it import MarkdownIt

from lastcall.model.checks import Check
from lastcall.model.results import RESULT_TYPES
from lastcall.model.validation import adapter
from lastcall.report import FORMATS, renderer
from lastcall.report.formats import sarif
from tests.support.results import (
    HOSTILE,
    SAVED,
    audit_saying,
    breaker_saying,
    drill,
    large_audit,
    proof,
    proofs,
    saved,
    team_audit,
)

SCHEMAS = Path(__file__).with_name("schemas")
OUR_SCHEMAS = Path(__file__).parents[2] / "schemas"
SARIF = jsonschema.Draft4Validator(json.loads((SCHEMAS / "sarif-2.1.0.json").read_bytes()))
JUNIT = xmlschema.XMLSchema(SCHEMAS / "junit-10.xsd")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
OUR_FOLD = re.compile(r"<details><summary>[\w :]+</summary>|</details>")
NOTHING_RAN = drill(
    verdict="inconclusive", reasons=["No image."], requests=0, dropped=0, duration=0, buckets=[], causes=[]
)
RESULTS = {
    **{path.stem: saved(path.stem) for path in SAVED.glob("*.json")},
    "hostile-audit": audit_saying(HOSTILE),
    "hostile-drill": drill(HOSTILE),
    "hostile-breaker": breaker_saying(HOSTILE),
    "hostile-proof": proof(HOSTILE),
    "hostile-proofs": proofs(HOSTILE),
    "hostile-failed-proof": proof(
        HOSTILE, verdict="fail", code_fixes=[f"{HOSTILE}\n    {HOSTILE}"], owner=HOSTILE
    ),
    "proof-without-rounds": proof(verdict="inconclusive", rounds=[], after=None, patch={}, changes=[]),
    "teams": team_audit(),
    "nothing-ran": NOTHING_RAN,
    "no-workload": large_audit(0, verdict="inconclusive"),
}
every_result = pytest.mark.parametrize("result", RESULTS.values(), ids=RESULTS)
hostile_results = pytest.mark.parametrize("name", [name for name in RESULTS if name.startswith("hostile")])


def render(result, format_name):
    return renderer(format_name).render(result)


def sarif_run(result):
    return json.loads(render(result, "sarif"))["runs"][0]


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_drill_lists_its_checks(format_name):
    checks = [
        Check(check="hooks-work", state="proven", reason="no-hook-failed", detail="No hook failed."),
        Check(check="finishes-jobs", state="not-measured", reason="no-job-open", detail="No job was open."),
    ]

    document = render(drill(checks=checks, disrupted_at=[2]), format_name)

    assert all(each.check in document and each.detail in document for each in checks)


def test_every_kind_of_result_has_an_example():
    assert {result.kind for result in RESULTS.values()} == set(RESULT_TYPES)


@every_result
def test_json_fits_the_published_schema_and_loses_nothing(result):
    document = render(result, "json")
    schema = json.loads((OUR_SCHEMAS / f"{result.kind}.schema.json").read_bytes())
    jsonschema.Draft202012Validator(schema).validate(json.loads(document))
    assert adapter(type(result)).validate_json(document) == result


@every_result
def test_sarif_fits_its_schema_and_has_what_github_requires(result):
    log = json.loads(render(result, "sarif"))
    SARIF.validate(log)
    (run,) = log["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    assert run["results"] or result.verdict == "pass"
    for found in run["results"]:
        assert all(
            rules[found["ruleId"]][part]["text"] for part in ("shortDescription", "fullDescription", "help")
        )
        place = found["locations"][0]["physicalLocation"]
        assert place["artifactLocation"]["uri"].isascii()
        assert place["region"]["startLine"] >= 1


@every_result
def test_junit_fits_its_schema_and_is_green_only_for_a_pass(result):
    document = render(result, "junit")
    JUNIT.validate(document)
    root = ElementTree.fromstring(document)
    failures, errors = len(root.findall(".//failure")), len(root.findall(".//error"))
    assert (root.get("failures"), root.get("errors")) == (str(failures), str(errors))
    assert (bool(failures), bool(errors)) == (result.verdict == "fail", result.verdict == "inconclusive")


@every_result
@pytest.mark.parametrize("format_name", FORMATS)
def test_no_format_lets_text_reach_a_terminal_or_a_runner_as_an_order(result, format_name):
    document = render(result, format_name)
    assert not set(document) & set("\x00\x07\x1b\r\x7f\x85\x9b\u2028\u202e")
    assert "##[" not in document
    assert "##vso[" not in document
    commands = {line.split()[0] for line in document.splitlines() if line.lstrip().startswith("::")}
    assert commands <= ({"::error", "::warning", "::notice"} if format_name == "github" else set())


@hostile_results
def test_markdown_makes_no_element_of_users_text(name):
    def elements(result):
        blocks = MARKDOWN.parse(render(result, "markdown"))
        blocks = [block for block in blocks if not OUR_FOLD.fullmatch(block.content.strip())]
        return {token.type for block in blocks for token in (block, *(block.children or []))}

    assert not elements(RESULTS[name]) & {
        "html_block",
        "html_inline",
        "link_open",
        "image",
        "em_open",
        "s_open",
    }
    assert "&lt;/script&gt;&lt;img" in MARKDOWN.render(render(RESULTS[name], "markdown"))


@pytest.mark.parametrize(
    "text", ["# big", "- item", "1. item", "> quote", "---", "===", "```", "a | b", "*a*"]
)
def test_a_reason_stays_one_paragraph_of_markdown(text):
    html = MARKDOWN.render(render(drill(reasons=[text]), "markdown"))
    assert f"<p>{text.replace('>', '&gt;')}</p>" in html


def test_markdown_mentions_nobody():
    assert "@team" not in render(drill(reasons=["ask @team"]), "markdown")


def test_markdown_fits_a_comment_and_says_what_it_left_out():
    document = render(large_audit(2000), "markdown")
    assert len(document) < 65_536
    assert "| error | grace-too-short | 200 |" in document
    assert "did not fit here" in document
    assert document.index("**grace-too-short**") < document.index("**prestop-missing**")


def test_an_annotation_escapes_its_properties_and_its_message():
    result = large_audit(1, verdict="pass")
    result.findings[0] = replace(result.findings[0], file="a,b:c.yaml", line=7, fix="100%0A")
    assert render(result, "github").splitlines()[0] == (
        "::warning file=a%2Cb%3Ac.yaml,line=7,title=prestop-missing"
        "::Deployment team-0/app-0: It closes too early.%0AFix: 100%250A"
    )


@pytest.mark.parametrize(("fail_on", "failures"), [("error", 2), ("warning", 12), ("never", 0)])
def test_junit_fails_the_workloads_that_fail_the_audit(fail_on, failures):
    result = large_audit(20, fail_on=fail_on, verdict="fail" if failures else "pass")
    root = ElementTree.fromstring(render(result, "junit"))
    assert (root.get("tests"), root.get("failures")) == ("20", str(failures))


def test_a_verdict_without_a_cause_still_raises_an_alert():
    assert render(NOTHING_RAN, "github").startswith(
        "::error title=drill-inconclusive::Deployment shop/web: No image.\n"
    )
    assert not sarif_run(NOTHING_RAN)["invocations"][0]["executionSuccessful"]


def test_drops_within_the_budget_are_no_error():
    (found,) = sarif_run(drill(verdict="pass", max_dropped=10))["results"]
    assert found["level"] == "warning"


def test_a_sarif_fingerprint_outlives_a_move_of_the_line():
    def located(line):
        result = large_audit(1, verdict="pass")
        result.findings[0] = replace(result.findings[0], file="./k8s/my app.yaml", line=line)
        return sarif_run(result)["results"][0]

    assert located(3)["partialFingerprints"] == located(9)["partialFingerprints"]
    assert located(9)["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "k8s/my%20app.yaml"},
        "region": {"startLine": 9},
    }


def test_sarif_over_githubs_limit_keeps_the_errors_and_says_so(monkeypatch):
    monkeypatch.setattr(sarif, "MAX_RESULTS", 3)
    run = sarif_run(large_audit(20))
    assert [found["level"] for found in run["results"]] == ["error", "error", "warning"]
    assert "3 of 12" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


@pytest.mark.parametrize("format_name", ["text", "markdown", "html", "github"])
def test_a_calibration_leads_with_its_value_and_not_with_its_drops(format_name):
    result = saved("calibration")
    document = render(result, format_name)
    assert f"Allow {result.routing_lag_seconds} s for routing" in document
    assert f"of {result.requests:,} requests dropped" not in document
