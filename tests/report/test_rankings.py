"""What an audit's reports put first, and what they tell only once."""

from lastcall.audit.profiles import ProfilePolicy, audit_under
from lastcall.model.audit import AuditedWorkload, AuditResult
from lastcall.model.policy import Policy
from lastcall.model.validation import parse
from lastcall.objects.inventory.references import Key
from lastcall.report.formats import html, markdown, text
from lastcall.report.views import view_of
from tests.support.manifests import loaded, text_of
from tests.support.results import finding


def test_the_team_with_most_errors_is_the_worst(visit):
    one, warned, four = workloads = [
        AuditedWorkload(kind="Deployment", namespace="shop", name=name, team=team)
        for name, team in (("a", "ads"), ("b", "ads"), ("c", "billing"))
    ]
    errors = [finding(four, severity="error", container=name) for name in "wxyz"]
    found = [finding(one, severity="error"), finding(warned), *errors]
    result = AuditResult(verdict="fail", workloads=workloads, findings=found, team_label="team")
    assert list(view_of(result).issues_by_team) == ["billing", "ads"]
    buttons = visit(html.render(result)).locator("[data-facet=team] button").all()
    assert [each.get_attribute("aria-label") for each in buttons] == [
        "billing: errors 4, warnings 0",
        "ads: errors 1, warnings 1",
    ]


def test_a_fault_in_a_base_is_told_once_though_each_overlay_needs_its_own_patch():
    workloads = [
        AuditedWorkload(kind="Deployment", namespace=name, name="web", origin=f"overlays/{name}")
        for name in ("prod", "staging")
    ]
    found = [
        finding(each, affects=[each.id], file="base/web.yaml", line=17, snippet=f"grace: {grace}")
        for each, grace in zip(workloads, (35, 65), strict=True)
    ]
    result = AuditResult(verdict="pass", workloads=workloads, findings=found)
    for document in (text.render(result), markdown.render(result)):
        assert document.count("It closes too early.") == 1
        assert "prod" in document
        assert "staging" in document
        assert "grace: " not in document


def test_a_workloads_row_has_the_lag_of_its_strictest_profile():
    ((inventory, entry),) = loaded(text_of(hook=4)).workloads()
    profiles = [
        ProfilePolicy(Key("ResilienceProfile", "default", "any"), parse(Policy, policy), None, None)
        for policy in ({}, {"shutdown": {"routingLagSeconds": 5}})
    ]
    audit = audit_under(inventory, entry, profiles, None)
    assert "5 s (set by the profile)" in audit.findings[0].message
    assert audit.workload.budget.routing_lag == 5
