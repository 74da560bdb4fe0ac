import pytest
from playwright.sync_api import expect

from evals.models import EvalRun
from tests.support.browser import axe_violations, in_thread, scrolls_sideways, set_look
from tests.support.factories import EvalRunFactory, member
from tests.support.jobs import run_all

pytestmark = pytest.mark.browser


def test_launching_from_the_admin(browse, project, model_server):
    editor = in_thread(member, project, "editor", is_staff=True)
    ours = {"project": project, "created_by": editor, "agent__revision__url": model_server.url}
    in_thread(EvalRunFactory, name="Nightly", cases=3, **ours)
    page = browse(editor)
    page.goto("/")
    page.locator("summary", has_text=editor.username).click()
    page.get_by_role("link", name="Admin").click()
    page.get_by_role("main").get_by_role("link", name="Eval runs", exact=True).click()

    page.get_by_role("row", name="Nightly").get_by_role("checkbox").check()
    page.get_by_label("Action:").select_option(label="Launch")
    assert axe_violations(page) == []
    page.get_by_role("button", name="Go").click()
    expect(page.get_by_text("3 calls to the agent")).to_be_visible()
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_text("Launched: Nightly")).to_be_visible()

    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".badge", has_text="Cancelled")).to_be_visible()
    page.get_by_role("button", name="Resume").click()
    page.get_by_role("link", name="Queue").click()
    expect(page.locator(".counts div", has_text="Waiting")).to_contain_text("3")
    in_thread(run_all)
    page.get_by_role("link", name="Nightly").click()
    expect(page.get_by_text("100% (3 of 3)")).to_be_visible()

    set_look(page, "phone-dark")
    assert axe_violations(page) == []
    assert not scrolls_sideways(page)
    page.get_by_role("link", name="Open in the console").click()
    expect(page.locator(".verdict")).to_contain_text("Revision 1 passed")


def test_picking_a_function_in_the_admin(browse, project):
    editor = in_thread(member, project, "editor", is_staff=True)
    eval_run = in_thread(EvalRunFactory, project=project, created_by=editor)
    page = browse(editor)
    page.goto(f"/admin/evals/evalrun/{eval_run.pk}/change/")
    page.locator("summary", has_text="Add function").click()
    page.get_by_role("button", name="Maximum cost").click()
    page.get_by_label("Dollars").fill("0.5")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    assert in_thread(EvalRun.objects.get).functions[-1]["config"] == {"dollars": 0.5}
