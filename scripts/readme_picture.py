"""Retakes the README's picture of the demo's check.

python -m scripts.readme_picture
"""

import os
import tempfile
from uuid import UUID

from tests.support import browser
from tests.support.installation import ROOT, Installation

PICTURE = ROOT / "docs/images/check.png"


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as demo:
        server = demo.serve("--demo")
        [(check,)] = demo.query("SELECT id FROM evals_check WHERE decision = 'hold'")
        with browser.chromium() as chromium:
            page = chromium.new_page(viewport={"width": 1280, "height": 860})
            page.goto(server.link)
            page.get_by_role("button").click()
            page.goto(f"{server.url}/checks/{UUID(check)}")
            page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
