import pytest
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, Visitor, chromium


@pytest.fixture(scope="package")
def browser():
    """One for all these tests. It ends with them, since its event loop would block async tests."""
    if not CHROMIUM:
        pytest.skip("Install chromium, or set CHROMIUM to a browser's path.")
    # As long as Playwright waits for an action, since a busy machine is slow to load a page.
    expect.set_options(timeout=30_000)
    with chromium() as started:
        yield started


@pytest.fixture
def browse(browser, live_server, settings):
    """`browse(user)` opens a signed-in tab. A console error or a foreign request fails the test."""
    settings.BASE_URL = live_server.url
    visitors = []

    def open_tab(user=None, base_url=None):
        visitors.append(Visitor(browser, base_url or live_server.url, user))
        return visitors[-1].page

    yield open_tab
    for visitor in visitors:
        visitor.context.close()
    assert [problem for visitor in visitors for problem in visitor.problems] == []
