"""A real browser for the tests of pages."""

import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
QUIET = "gpu quic background-networking component-update sync"
MARKUP = "<img/src=x/onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser):
    def visit(path, width=360):
        """On a phone's screen unless told otherwise, with everything unfolded."""
        page, requests = browser.new_page(viewport={"width": width, "height": 740}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert requests == [path.as_uri()]
        assert page.locator("script, img, iframe, a").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    return visit
