"""The audit's page, used in a real browser."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from lastcall.model.stops import CountedFault, SeenRollout
from lastcall.report.formats import html
from tests.support.results import NOON, audit_saying, large_audit, saved, team_audit


def names(page):
    return page.locator(".workload summary b").all_inner_texts()


def row(page, text):
    return page.locator(".workload").filter(has=page.locator("summary", has_text=text))


def test_filters_narrow_ten_thousand_workloads(visit):
    page = visit(html.render(large_audit(10_000)))
    shown = page.get_by_role("status")
    expect(shown).to_have_text("10,000 of 10,000 workloads; the first 50 are listed")
    assert page.locator(".workload > summary > .state").all_inner_texts() == ["Failing"] * 50
    page.get_by_role("button", name="Show more").click()
    assert len(set(names(page))) == 100

    page.locator(".tile.at-risk").click()
    expect(shown).to_contain_text("5,000 of 10,000 workloads")
    page.get_by_label("Namespace", exact=True).select_option("team-2")
    expect(shown).to_contain_text("1,000 of 10,000 workloads")
    page.get_by_label("Search").fill("APP-999 early")
    assert names(page) == ["app-9992"]
    page.get_by_label("Rule", exact=True).select_option("grace-too-short")
    expect(shown).to_have_text("0 of 10,000 workloads", use_inner_text=True)

    page.get_by_role("button", name="Reset").click()
    expect(shown).to_have_text("10,000 of 10,000 workloads; the first 50 are listed")
    page.locator("[data-facet=namespace] button").first.press("Enter")
    expect(page.get_by_label("Namespace", exact=True).locator(":checked")).to_have_text("team-9")


def test_a_workload_shows_its_budget_and_a_fix_to_copy(visit):
    page = visit(html.render(large_audit(20)))
    workload = page.locator(".workload").nth(1)
    expect(workload.locator(".budget")).to_contain_text("10 s over")
    hook, grace = (workload.locator(f".bar .{part}").bounding_box()["width"] for part in ("good", "grace"))
    assert hook / grace == pytest.approx(10 / 30, abs=0.01)
    workload.locator("summary").press("Enter")
    workload.get_by_role("button", name="Copy").click()
    expect(workload.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "grace: 45"


def test_a_failed_drill_outranks_every_finding(visit):
    result = large_audit(20)
    result.workloads[3] = replace(result.workloads[3], last_drill=audit_saying("web").workloads[0].last_drill)
    page = visit(html.render(result))
    assert names(page)[:3] == ["app-3", "app-19", "app-9"]
    expect(page.locator(".drill").first).to_contain_text("Drill failed")


def test_workloads_of_one_name_have_a_row_each_with_their_own_timings(visit):
    page = visit(html.render(team_audit()))
    expect(row(page, "prod/web.yaml")).to_contain_text(re.compile("Failing.*grace 5 s"))
    expect(row(page, "staging/web.yaml")).to_contain_text(re.compile("Clear.*grace 60 s"))


def test_namesakes_in_an_old_result_share_a_row_that_draws_no_timings(visit):
    page = visit(html.render(saved("audit")))
    expect(page.locator(".budget")).to_have_text("2 workloads have this name")


def test_a_workload_with_a_baselined_error_is_not_clear(visit):
    page = visit(html.render(team_audit()))
    row(page, "cart").click()
    expect(row(page, "cart")).to_contain_text(re.compile("In baseline.*grace-too-short in the baseline"))
    expect(page.locator(".tile.clear b")).to_have_text("1")


def test_an_old_result_with_a_baseline_does_not_say_that_nothing_was_found(visit):
    page = visit(html.render(team_audit(baselined_findings=[])))
    row(page, "cart").click()
    expect(row(page, "cart")).to_contain_text(re.compile("Nothing new.*may have findings in the baseline"))


def test_the_page_says_when_and_of_what_and_where_a_helm_finding_is(visit):
    page = visit(html.render(team_audit()))
    expect(page.locator("header")).to_contain_text("audit of k8s/2026-01-02 12:00:00 UTC")
    expect(page.locator(".problems")).to_contain_text("redis.yaml:2 Its chart is remote.")
    row(page, "search").click()
    expect(row(page, "search")).to_contain_text("all.yaml:7 (search/templates/app.yaml)")


def test_workloads_are_grouped_and_filtered_by_team(visit):
    page = visit(html.render(team_audit()))
    assert page.locator("h3.team").all_inner_texts() == ["storefront", "discovery", "payments"]
    assert names(page) == ["web", "web", "search", "cart"]
    page.get_by_label("Team", exact=True).select_option("payments")
    assert names(page) == ["cart"]


def test_a_view_survives_a_reload_and_going_back(visit):
    page = visit(html.render(large_audit(200)))
    page.locator(".tile.at-risk").click()
    page.get_by_label("Namespace", exact=True).select_option("team-2")
    page.get_by_label("Search").fill("app-1")
    row(page, "app-132").click()
    listed = names(page)
    for leave_and_return in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
        leave_and_return()
        expect(page.get_by_label("Namespace", exact=True)).to_have_value("team-2")
        assert names(page) == listed
        expect(page.locator(".workload[open]")).to_contain_text(re.compile("app-132.*Add a sleep"))


def test_a_link_opens_a_row_far_down_and_never_widens_its_filter(visit):
    document = html.render(large_audit(200))
    expect(visit(document, "#open=Deployment/team-7/app-197").locator(".workload[open]")).to_be_in_viewport()
    assert names(visit(document, "#namespace=gone")) == []


def test_an_exact_name_comes_first(visit):
    page = visit(html.render(large_audit(200)))
    page.get_by_label("Search").fill("app-1")
    assert names(page)[0] == "app-1"


def test_a_ranking_shows_whole_names_and_all_of_them_on_request(visit):
    result = large_audit(20)
    result.findings += [replace(result.findings[0], rule=f"{'long-' * 20}{n}") for n in range(9)]
    page = visit(html.render(result))
    page.get_by_role("button", name="4 more").click()
    shown = page.locator("[data-facet=rule] button > :first-child")
    assert (
        shown.evaluate_all("names => names.map(name => name.scrollWidth <= name.clientWidth)") == [True] * 11
    )


def test_print_has_every_matching_row_with_its_reason_and_fix(visit):
    page = visit(html.render(large_audit(120)), "#state=at-risk")
    page.evaluate("addEventListener('beforeprint', () => window.printed = document.body.textContent)")
    page.pdf()
    printed = page.evaluate("printed").partition("Workloads, worst first")[2].partition("Show more")[0]
    assert "60 of 120 workloads (state: At risk)" in printed
    assert printed.count("It closes too early.Fix Add a sleep.") == 60
    assert len(names(page)) == 50


def test_without_its_script_the_page_lists_the_worst_workloads_and_says_so(visit):
    page = visit(re.sub("<script.*?</script>", "", html.render(large_audit(300)), flags=re.S))
    expect(page.get_by_text("the worst 200 of 300")).to_be_visible()
    expect(page.get_by_text("It is killed.").first).to_be_visible()
    expect(page.get_by_label("Search")).to_be_hidden()


def test_yaml_is_not_wrapped_on_a_phone(visit):
    page = visit(html.render(team_audit()))
    row(page, "prod/web.yaml").click()
    height = page.locator("pre").bounding_box()["height"]
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.locator("pre").bounding_box()["height"] == height
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_rollouts_and_a_drill_of_an_earlier_release_are_told_as_such(visit):
    result = large_audit(2, verdict="pass")
    seen = {"trigger": "rollout", "started_at": NOON, "finished_at": NOON, "stopped": 3}
    rollouts = [
        SeenRollout(faults=[CountedFault(cause="killed-at-deadline", container="web", pods=2)], **seen),
        SeenRollout(**seen),
        SeenRollout(unjudged=3, **seen),
    ]
    drill = replace(audit_saying("old").workloads[0].last_drill, earlier_release=True)
    result.workloads[1] = replace(result.workloads[1], rollouts=rollouts, last_drill=drill)
    page = visit(html.render(result))
    expect(page.locator(".badge")).to_have_text("at risk")
    expect(row(page, "app-1")).to_contain_text(re.compile("At risk.*Failed before this release"))
    row(page, "app-1").click()
    assert row(page, "app-1").locator(".issue p").all_inner_texts()[1:] == [
        "3 pods stopped, 2 killed-at-deadline in container web",
        "3 pods stopped, no fault seen",
        "3 pods stopped, 3 not judged",
    ]
