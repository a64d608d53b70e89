import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need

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
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    troubles = []
    context.on(
        "request", lambda request: request.url.startswith(tmp_path.as_uri()) or troubles.append(request.url)
    )
    for event in ("console", "weberror", "dialog"):
        context.on(event, lambda trouble: troubles.append(str(getattr(trouble, "error", trouble))))
    page = context.new_page()

    def open_page(document, fragment=""):
        file.write_text(document, encoding="utf-8")
        page.goto("about:blank")
        page.goto(file.as_uri() + fragment)
        return page

    yield open_page
    context.close()
    assert troubles == []
