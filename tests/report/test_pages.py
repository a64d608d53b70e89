"""Both pages, used in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from lastcall.report.formats import html
from tests.support.programs import need
from tests.support.results import HOSTILE, SAVED, audit_saying, breaker_saying, drill, large_audit, saved

PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a document as a file. Any request beyond it, dialog, or line on the console fails the test."""
    file = tmp_path / "report.html"
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    troubles = []
    page.on("request", lambda request: request.url == file.as_uri() or troubles.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(str(trouble)))

    def open_page(document):
        file.write_text(document, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert troubles == []


def names(page):
    return page.locator(".workload summary b").all_inner_texts()


def test_every_real_result_opens_and_fits_a_phone(visit):
    for path in SAVED.glob("*.json"):
        result = saved(path.stem)
        page = visit(html.render(result))
        page.set_viewport_size(PHONE)
        assert page.locator(".badge").text_content() == result.verdict
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path.name


def test_hostile_text_stays_text(visit):
    for result in (audit_saying(HOSTILE), drill(HOSTILE), breaker_saying(HOSTILE)):
        page = visit(html.render(result))
        page.locator(".workload summary, .timeline, table").first.click()
        expect(page.locator(".issue").first).to_contain_text("</script><img src=x onerror=alert(1)>")
        assert page.locator("img, a").count() == 0


def test_drops_line_up_with_the_pod_and_the_pointer_tells_of_both(visit):
    page = visit(html.render(drill()))
    bar, closed = page.locator(".stack").bounding_box(), page.locator(".blamed .shut").bounding_box()
    assert bar["x"] == pytest.approx(closed["x"], abs=1)
    page.locator(".stack").hover()
    expect(page.get_by_role("status")).to_contain_text("dropped, HTTP 50210")
    expect(page.get_by_role("status")).to_contain_text("web-oldlistener closed")


def test_the_keyboard_reads_the_timeline_from_the_first_drop(visit):
    page = visit(html.render(drill()))
    page.keyboard.press("Tab")
    expect(page.get_by_role("status")).to_contain_text("4 to 4.1 s")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("status")).to_contain_text("web-oldterminating")
    expect(page.get_by_role("status")).not_to_contain_text("502")


def test_the_page_follows_the_readers_dark_mode(visit):
    page = visit(html.render(drill()))
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def test_two_drills_stand_side_by_side_on_one_scale(visit):
    page = visit(html.compare(drill(seconds=10), drill(seconds=20)))
    before, after = (bar.bounding_box() for bar in page.locator(".blamed .good").all())
    assert before["y"] == after["y"]
    assert before["x"] < after["x"]
    assert before["width"] == pytest.approx(after["width"], abs=1)


def test_ten_million_requests_make_a_small_page():
    assert len(html.render(drill(seconds=100, rate=100_000))) < 100_000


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
    result.workloads[3] = result.workloads[3].model_copy(
        update={"last_drill": audit_saying("web").workloads[0].last_drill}
    )
    page = visit(html.render(result))
    assert names(page)[:3] == ["app-3", "app-19", "app-9"]
    expect(page.locator(".drill").first).to_contain_text("Drill failed")
