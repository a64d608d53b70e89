"""`lastcall report old.json new.json`, on real audits."""

from dataclasses import replace

import pytest

from lastcall.model.validation import dump_json
from lastcall.report.formats import html, markdown, text
from lastcall.report.teams import team_in_both
from lastcall.report.views.audit_changes import changes_between
from tests.support.manifests import audit, text_of
from tests.support.results import HOSTILE, audit_saying, large_audit, team_audit

HOOKLESS, CLEAN = text_of(hook=None), text_of()
EXEMPT = {"exempt.lastcall.dev/prestop-missing": "it drains by itself"}
WORKLOAD = HOOKLESS.partition("---")[0]


def changes(before, after):
    (found,) = changes_between(before, after).teams.values()
    return {(change, issue.rule): issue.detail for change, issues in found.items() for issue in issues}


def test_findings_are_fixed_new_or_unchanged():
    before, after = audit(text_of(hook=None, grace=0)), audit(text_of(hook=1, grace=0))
    assert changes(audit(HOOKLESS), audit(CLEAN)).keys() == {("fixed", "prestop-missing")}
    assert changes(audit(CLEAN), audit(HOOKLESS)).keys() == {("new", "prestop-missing")}
    assert ("unchanged", "grace-too-short") in changes(before, after)


def test_a_moved_file_keeps_its_findings_and_a_worse_one_is_new():
    strict = {"shutdown": {"requirePreStop": True}}
    assert changes(audit(HOOKLESS), audit({"moved.yaml": HOOKLESS})).keys() == {
        ("unchanged", "prestop-missing")
    }
    assert "was warning" in changes(audit(HOOKLESS), audit(HOOKLESS, strict))["new", "prestop-missing"]


@pytest.mark.parametrize(
    ("files", "profile", "why"),
    [
        (CLEAN.replace("name: web", "name: other"), None, "gone"),
        ("kind: [", None, "gone"),
        (text_of(hook=None, annotations=EXEMPT), None, "exempted"),
        (HOOKLESS, {"rules": {"prestop-missing": "ignore"}}, "ignores"),
        (HOOKLESS, {"rules": {"prestop-missing": "info"}}, "advice"),
        (
            {"web.yaml": WORKLOAD, "services/web.yaml": "]["},
            None,
            "no longer decide|not checked",
        ),
    ],
    ids=["renamed", "unreadable", "exempted", "ignored", "lowered", "service-unreadable"],
)
def test_what_was_not_looked_for_is_not_fixed(files, profile, why):
    found = changes(audit(HOOKLESS), audit(files, profile))
    assert any(words in found["unconfirmed", "prestop-missing"] for words in why.split("|"))
    assert "fixed" not in {change for change, _ in found}


def test_changes_go_by_team_and_a_workload_that_changes_teams_is_neither_gone_nor_new():
    before, after = team_audit(), team_audit()
    after.findings = after.findings[1:]
    after.workloads[3] = replace(after.workloads[3], team="payments")
    assert changes_between(before, after).table.rows == [
        ["payments", "0", "0", "0", "2"],
        ["storefront", "0", "1", "0", "0"],
    ]
    assert changes_between(*team_in_both(before, after, "payments")).headline.endswith("0 fixed, 2 unchanged")


def test_the_command_compares_in_three_formats_and_exits_as_the_second_audit(lastcall, tmp_path):
    for name, result in (("old", audit(text_of(hook=None, grace=0))), ("new", audit(CLEAN))):
        (tmp_path / name).write_text(dump_json(result))
    done = lastcall("report", "old", "new", "-o", "html=page", "-o", "markdown=comment", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for document in (done.stdout, (tmp_path / "page").read_text(), (tmp_path / "comment").read_text()):
        assert "0 new, 2 fixed, 0 unchanged" in document
    assert lastcall("report", "new", "old", cwd=tmp_path).returncode == 1


def test_hostile_text_stays_text_and_the_page_fits_a_phone(visit):
    pair = (team_audit(), audit_saying(HOSTILE))
    page = visit(html.compare(*pair))
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.locator("img, a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "\x1b" not in text.compare(*pair)


def test_a_large_comparison_fits_a_comment():
    assert len(markdown.compare(large_audit(1000), large_audit(3000))) < 65_536
