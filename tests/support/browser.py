"""Drives the system's Chromium, for tests and for screenshots."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from axe_playwright_python.base import AXE_SCRIPT
from django.conf import settings
from django.db import connections
from django.test import Client
from playwright.sync_api import sync_playwright

# The shell is the same engine without a browser's windows, and needs a third of the CPU time.
CHROMIUM = (
    os.environ.get("CHROMIUM")
    or shutil.which("chromium-headless-shell")
    or shutil.which("chromium")
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
# Stopping requests with Playwright's `route` would turn the browser's cache off.
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
LOOKS = {
    "light": ("light", 1280, 800),
    "dark": ("dark", 1280, 800),
    "phone-light": ("light", 375, 740),
    "phone-dark": ("dark", 375, 740),
}


@contextmanager
def chromium():
    # Playwright keeps an event loop on this thread, though no coroutine of ours runs in it.
    with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="1"), sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=CHROMIUM,
            args=[*QUIET, "--no-proxy-server", ONLY_LOOPBACK],
            # Chromium's sandbox refuses to start as root.
            chromium_sandbox=os.geteuid() != 0,
        )
        yield browser
        browser.close()
        connections.close_all()


def in_thread(function, *args, **kwargs):
    """Call what starts an event loop, such as a drain job, away from Playwright's."""

    def call():
        try:
            return function(*args, **kwargs)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call).result()


class Visitor:
    """One person's tab. It notes console errors and calls to other origins."""

    def __init__(self, browser, base_url, user=None):
        self.problems, self.base_url = [], base_url
        self.context = browser.new_context(
            base_url=base_url, viewport={"width": 1280, "height": 800}, reduced_motion="reduce"
        )
        self.context.on("request", self._note_foreign)
        if user:
            self.context.add_cookies([_session_cookie(user) | {"url": base_url}])
        self.page = self.context.new_page()
        self.page.on("console", self._note)
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))

    def _note_foreign(self, request):
        if not request.url.removeprefix("blob:").startswith(f"{self.base_url}/"):
            self.problems.append(f"A request to another origin: {request.url}")

    def _note(self, message):
        # Chromium also logs a page's own 403 or 404, which a test may well have asked for.
        is_refusal = "status of 4" in message.text and message.location["url"] == self.page.url
        if message.type == "error" and not is_refusal:
            self.problems.append(f"{message.text} ({message.location['url']})")


def _session_cookie(user):
    client = Client()
    client.force_login(user)
    name = settings.SESSION_COOKIE_NAME
    return {"name": name, "value": client.cookies[name].value}


def axe_violations(page):
    """What axe finds serious or critical on the page as it stands, one line each."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    options = {"resultTypes": ["violations"], "preload": False}
    found = page.evaluate("async options => (await axe.run(options)).violations", options)
    return [
        f"{violation['id']}: {violation['help']}: {node['html'][:160]}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]


def press(page, *keys):
    """The last key leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def set_look(page, look):
    scheme, width, height = LOOKS[look]
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": height})


def screenshot(page, stem, looks=tuple(LOOKS)):
    """Save the whole page as STEM-LOOK.png in each look."""
    for look in looks:
        set_look(page, look)
        page.screenshot(path=Path(f"{stem}-{look}.png"), full_page=True, caret="initial")
    set_look(page, "light")
