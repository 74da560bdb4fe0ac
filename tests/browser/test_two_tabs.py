import pytest
from django.urls import reverse
from playwright.sync_api import expect

from evalplatform.accounts.models import Invitation, Membership
from evalplatform.accounts.services.teams import create_team
from tests.support.factories import EvalSetFactory, ProjectFactory, TestCaseFactory

pytestmark = pytest.mark.browser


def test_each_tab_stays_in_its_own_project(browse, project, admin):
    Membership.objects.create(project=ProjectFactory(name="Other"), user=admin, role="admin")
    first = browse(admin)
    first.goto(reverse("invite"))
    second = first.context.new_page()
    second.goto(reverse("members"))
    second.get_by_title("Switch project").click()
    with second.expect_navigation():
        second.get_by_role("button", name="Other").click()

    first.get_by_role("button", name="Create link").click()
    expect(first.get_by_text(f"join {project} as viewer")).to_be_visible()
    first.reload()
    expect(first.get_by_text("nothing new was made")).to_be_visible()
    assert Invitation.objects.get().project == project

    with second.expect_navigation():
        second.get_by_role("link", name="Eval sets", exact=True).click()
    expect(second.get_by_title("Switch project")).to_contain_text("Other")
    first.reload()
    expect(first.get_by_title("Switch project")).to_contain_text(project.name)


def test_the_later_of_two_saves_undoes_nothing(browse, project, admin, editor):
    team = create_team(actor=admin, project=project, name="QA", members=[admin, editor])
    first = browse(admin)
    second = first.context.new_page()
    for tab in (first, second):
        tab.goto(reverse("team", args=[team.pk]))
    first.get_by_label(editor.username).uncheck()
    first.get_by_role("button", name="Save").click()
    expect(first.get_by_text("Saved.")).to_be_visible()

    second.get_by_label("Name").fill("Quality")
    second.get_by_role("button", name="Save").click()
    expect(second.get_by_role("alert").first).to_contain_text("while you were editing: Members")
    expect(second.get_by_label("Name")).to_have_value("Quality")
    second.get_by_role("button", name="Save").click()
    expect(second.get_by_role("row", name="Quality")).to_be_visible()
    assert list(team.members.all()) == [admin]


def test_a_refused_bulk_action_keeps_the_selection(browse, project, editor):
    eval_set = EvalSetFactory(project=project)
    for key in ("one", "two"):
        TestCaseFactory(project=project, eval_set=eval_set, key=key)
    page = browse(editor)
    page.goto(eval_set.get_absolute_url())
    page.locator("[name=id]").first.check()
    with page.expect_navigation():
        page.get_by_role("button", name="Add tag").click()
    expect(page.locator(".notice.fail")).to_be_visible()
    page.get_by_label("Tags to add or remove").fill("urgent")
    page.get_by_role("button", name="Add tag").click()
    expect(page.get_by_text("1 case changed.")).to_be_visible()
