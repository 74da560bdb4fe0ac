import pytest
from playwright.sync_api import expect

from tests.support.browser import axe_violations, in_thread, scrolls_sideways, set_look
from tests.support.comparing import Shop, shop_revisions
from tests.support.jobs import run_all
from tests.support.scripted import ScriptedServer

pytestmark = pytest.mark.browser


def test_a_revision_is_checked_held_and_shipped_once_its_breaks_are_accepted(
    browse, admin, project
):
    page = browse(admin)
    decision = page.locator(".verdict h2")
    with ScriptedServer(Shop()) as server:
        _, revision = shop_revisions(admin, project, server.base_url, refunds=2)
        page.goto(revision.get_absolute_url())
        page.get_by_role("link", name="Check this revision").click()
        expect(page.get_by_text("12 cases of Support, 3 times each")).to_be_visible()
        assert axe_violations(page) == []
        page.get_by_role("button", name="Start the check").click()
        expect(decision).to_have_text("Checking revision 2")
        in_thread(run_all)
    expect(decision).to_have_text("Hold: 2 cases that worked are broken")
    expect(page.locator("#broken h3")).to_have_text(["Refund 0", "Refund 1"])
    expect(page.locator("#broken .answer").nth(1)).to_contain_text("It is <img src=x> gone.")
    expect(page.locator(".diff ins")).to_have_text("generous")
    assert axe_violations(page) == []

    set_look(page, "phone-dark")
    for left in (1, 0):
        page.get_by_text("Accept this change").first.click()
        page.get_by_label("Why was this case meant to change?").first.fill("A new policy")
        assert not scrolls_sideways(page)
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#broken li")).to_have_count(left)
    expect(decision).to_contain_text("Ship: nothing that worked is broken")
    assert axe_violations(page) == []

    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert "A new policy" in download.value.path().read_text()
    page.goto("/")
    expect(decision).to_contain_text("Ship")
    assert axe_violations(page) == []
