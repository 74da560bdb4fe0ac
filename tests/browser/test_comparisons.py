import pytest
from playwright.sync_api import expect

from evals.models import Review
from tests.support.browser import axe_violations, in_thread, press, scrolls_sideways, set_look
from tests.support.comparing import Shop, shop_executions
from tests.support.jobs import run_all
from tests.support.scripted import ScriptedServer

pytestmark = pytest.mark.browser
# The machine may be busy, and what is awaited returns as soon as it is there.
expect.set_options(timeout=60_000)


def test_a_regression_is_found_explained_and_reviewed_from_the_keyboard(browse, admin, project):
    with ScriptedServer(Shop()) as server:
        in_thread(shop_executions, admin, project, server.base_url)
        page = browse(admin)
        page.goto("/compare")
        page.get_by_role("button", name="Compare").click()
        expect(page.locator(".verdict h2")).to_contain_text(
            "the average hides that 8 cases broke (7 of them tagged “refund”)"
        )
        expect(page.locator(".diff ins").first).to_have_text("generous")

        page.get_by_role("button", name="Recheck").click()
        expect(page.get_by_text("Rechecking: 0 of 80")).to_be_visible()
        in_thread(run_all)
        expect(page.get_by_text("7 real breaks, 0 unclear, 1 noise")).to_be_visible()
    assert axe_violations(page) == []

    page.locator(".groups").get_by_role("link", name="refund", exact=True).click()
    expect(page.locator("#cases li")).to_have_count(7)
    set_look(page, "phone-dark")
    assert not scrolls_sideways(page)
    page.get_by_role("link", name="Refund 0").click()
    expect(page.locator(".parting")).to_contain_text("Calls refund")
    expect(page.locator(".steps")).to_contain_text("<img src=x>")
    page.wait_for_load_state()
    page.keyboard.press("j")
    expect(page.get_by_role("heading", level=1)).to_have_text("Refund 1")
    assert axe_violations(page) == []
    assert not scrolls_sideways(page)

    set_look(page, "light")
    page.get_by_role("link", name="Support").first.click()
    page.get_by_role("button", name="Review what broke").focus()
    press(page, "Enter")
    press(page, "s")
    for left in range(8, 0, -1):
        expect(page.get_by_text(f"{left} left for you")).to_be_visible()
        press(page, "2", "s")
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()
    reviewed = dict(Review.objects.values_list("result__case__key", "verdict"))
    assert reviewed == dict.fromkeys([*(f"Refund {n}" for n in range(7)), "Where is it?"], "fail")
