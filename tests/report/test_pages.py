"""What holds for every page, and the pages with a timeline, used in a real browser."""

import pytest
from playwright.sync_api import expect

from lastcall.model.drill import Bucket, ContainerTimeline, PodTimeline
from lastcall.report.formats import html
from tests.support.results import HOSTILE, SAVED, audit_saying, breaker_saying, drill, proof, saved

PHONE = {"width": 360, "height": 740}


def test_every_real_result_opens_and_fits_a_phone(visit):
    for path in SAVED.glob("*.json"):
        result = saved(path.stem)
        page = visit(html.render(result))
        page.set_viewport_size(PHONE)
        assert page.locator(".badge").first.text_content() == result.verdict
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path.name


def test_hostile_text_stays_text(visit):
    for result in (audit_saying(HOSTILE), drill(HOSTILE), breaker_saying(HOSTILE), proof(HOSTILE)):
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


def with_drops(seconds, bucket_seconds, drops, **fields):
    """`drops` maps a bucket's number to its drops by outcome."""
    buckets = [
        Bucket(start=index * bucket_seconds, requests=100, dropped=drops.get(index, {}))
        for index in range(round(seconds / bucket_seconds))
    ]
    outcomes = {outcome: 1 for dropped in drops.values() for outcome in dropped}
    return drill(
        duration=seconds, bucket_seconds=bucket_seconds, buckets=buckets, by_outcome=outcomes, **fields
    )


def test_a_comparison_begins_with_both_verdicts_and_draws_equal_drops_alike(visit):
    before = with_drops(10, 0.1, {40: {"502": 15}, 41: {"502": 15}, 70: {"reset": 40}})
    after = with_drops(100, 0.2, {20: {"502": 30}}, verdict="pass")
    page = visit(html.compare(before, after))
    page.set_viewport_size(PHONE)
    expect(page.locator("h2").first).to_have_text("Before fail → After pass")
    assert page.locator("h2").first.bounding_box()["height"] < 40
    look = "bar => [bar.offsetWidth, bar.offsetHeight, getComputedStyle(bar).background]"
    first, second = (
        panel.locator(".stack i").first.evaluate(look) for panel in page.locator("article").all()
    )
    assert first == second


def test_a_table_keeps_its_headings_on_a_phone(visit):
    page = visit(html.render(saved("breaker")))
    page.set_viewport_size(PHONE)
    assert (
        page.locator("td").first.evaluate("cell => getComputedStyle(cell, '::before').content")
        == '"Measured"'
    )


def test_the_tooltip_stays_whole_and_on_screen_and_counts_the_pods_that_it_leaves_out(visit):
    others = [PodTimeline(name=f"checkout-frontend-canary-6fd8f7bc9b-{index:05}") for index in range(50)]
    gone = PodTimeline(name="web-old", deleted=3, exited=3.5, endpoint_withdrawn=4.5)
    page = visit(html.render(drill(pods=[*others, gone])))
    x = page.locator(".stack").bounding_box()["x"] + 2
    last_row = page.locator(".track .plot").last
    last_row.hover(position={"x": x - last_row.bounding_box()["x"], "y": 5})
    tip = page.get_by_role("status")
    expect(tip).to_be_in_viewport(ratio=1)
    for said in ("12:00:04.0 UTC", "web-oldexited, still routed to", "and 41 more"):
        expect(tip).to_contain_text(said)
    assert tip.get_by_text("00001").bounding_box()["height"] < 20


def test_zooming_parts_two_stops_that_share_a_column(visit):
    page = visit(html.render(with_drops(480, 0.8, {300: {"502": 5}, 302: {"502": 7}})))
    bars = page.locator(".stack:visible")
    assert bars.count() == 1
    bar = bars.bounding_box()
    page.mouse.move(bar["x"] - 15, bar["y"] + 5)
    page.mouse.down()
    page.mouse.move(bar["x"] + 15, bar["y"] + 5)
    page.mouse.up()
    first, second = (each.bounding_box() for each in bars.all())
    assert second["x"] - first["x"] > 1.9 * first["width"] > 30
    expect(page.locator(".axis")).to_contain_text("240 s")
    page.get_by_role("button", name="Whole run").click()
    assert bars.count() == 1


def test_opening_a_stop_zooms_to_it_and_shows_its_containers(visit):
    result = drill(seconds=100)
    result.pods[1].containers = [
        ContainerTimeline(name="nginx", serves=True, hook_seconds=0.4, signalled=4, exited=5, exit_code=0),
        ContainerTimeline(name="php", hook_seconds=0, signalled=3.6, exited=3.7, exit_code=143),
    ]
    result.causes[0].container = "php"
    page = visit(html.render(result))
    expect(page.locator(".issue")).to_contain_text("container php")
    page.locator("summary", has_text="web-old").click()
    containers = page.locator(".pod[open] > .track:not(summary)")
    expect(containers.last).to_contain_text("exit 143 suspect")
    assert containers.first.locator(".waiting").bounding_box()["width"] > 50


def test_a_proof_shows_its_patch_to_copy_and_every_round(visit):
    result = proof()
    result.changes[0].snippet = "preStop:\n  sleep: {seconds: 5}"
    page = visit(html.render(result))
    page.set_viewport_size(PHONE)
    expect(page.locator(".patch")).to_contain_text("removed 10 drops")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.locator(".code button").first).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "preStop:\n  sleep: {seconds: 5}\n"
    page.locator(".round > summary").first.click()
    expect(page.locator(".round[open] .stack")).to_be_visible()
    assert page.locator(".round").count() == 3
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_finger_zooms_by_dragging(visit):
    page = visit(html.render(drill()))
    page.set_viewport_size(PHONE)
    plot = page.locator(".chart .plot").first
    plot.scroll_into_view_if_needed()
    box, browser = plot.bounding_box(), page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0.2), ("touchMove", 0.3), ("touchMove", 0.6), ("touchEnd", None)):
        points = [{"x": box["x"] + share * box["width"], "y": box["y"] + 10}] if share else []
        browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.locator(".timeline.zoomed")).to_be_visible()


def test_a_breakers_page_says_when_it_opened(visit):
    result = saved("breaker")
    opened = next(span.start for span in result.breaker_states if span.state == "open")
    page = visit(html.render(result))
    expect(page.locator(".facts")).to_contain_text(f"Breaker seen to open at{opened:.1f} s")
    expect(page.locator(".mark").first).to_have_text("open")
