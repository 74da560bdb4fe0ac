import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from evals.releases.services.deliveries import deliver_due
from tests.support.browser import axe_violations, in_thread, scrolls_sideways, set_look
from tests.support.comparing import two_executions
from tests.support.scripted import ScriptedServer

pytestmark = pytest.mark.browser


def check_looks(page):
    set_look(page, "phone-dark")
    assert (axe_violations(page), scrolls_sideways(page)) == ([], False)
    set_look(page, "light")


def test_setting_up_a_schedule_a_channel_and_a_rule_and_overriding_it(browse, admin, project):
    _, candidate = in_thread(two_executions, admin, project, "p" * 8, "f" * 8, name="Support")
    page = browse(admin)

    page.goto("/schedules/new")
    page.get_by_label("Cron expression").fill("0 25 * * *")
    expect(page.locator("#preview")).to_contain_text("The hour field, “25”, is wrong")
    page.get_by_label("Cron expression").fill("30 6 * * *")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    expect(page.locator("#preview").get_by_text("06:30 JST")).to_have_count(3)
    page.get_by_role("button", name="Save schedule").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Paused")
    check_looks(page)

    with ScriptedServer({}) as receiver:
        page.goto("/settings/notifications/new")
        page.get_by_label("Name").fill("Ours")
        page.get_by_label("Address").fill(receiver.url)
        page.get_by_role("button", name="Add channel").click()
        secret = page.get_by_text("whsec_").inner_text()
        page.get_by_role("link", name="Done").click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.locator("#log")).to_contain_text("Sending")
        in_thread(deliver_due)
        expect(page.locator("#log")).to_contain_text("1 attempt")
    [request] = receiver.requests
    assert Webhook(secret).verify(request.body, dict(request.headers))["type"] == "channel.test"
    check_looks(page)

    page.goto("/releases")
    page.get_by_role("link", name="Set a rule").click()
    page.get_by_label("Support").check()
    page.get_by_label("It must also be better or no worse").check()
    page.get_by_role("button", name="Save rule").click()
    expect(page.locator("#promotion")).to_contain_text("8 cases broke")
    page.get_by_role("link", name="Open the revision").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Activate").click()
    page.get_by_role("textbox").fill("The cases are <b>stale</b>.")
    page.get_by_role("button", name="Activate anyway").click()
    page.locator("main").get_by_role("link", name="Releases").click()
    expect(page.get_by_role("heading", name="Revision 2")).to_contain_text("Overridden")
    expect(page.get_by_text("The cases are <b>stale</b>.")).to_be_visible()
    expect(page.locator(f"a[href='{candidate.get_absolute_url()}']").first).to_be_visible()
    check_looks(page)


def test_a_link_inside_a_sentence_of_facts_stands_out_without_colour(browse, admin, project):
    in_thread(two_executions, admin, project, "p", "p", name="Support")
    page = browse(admin)
    page.goto("/schedules/new?agent=")
    page.get_by_label("Cron expression").fill("30 6 * * *")
    page.get_by_role("button", name="Save schedule").click()

    expect(page.locator(".facts")).to_contain_text("transcripts of")
    assert axe_violations(page) == []
