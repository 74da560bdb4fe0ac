"""A form that is sent late, twice or from another tab does what its page said, or nothing."""

import pytest
from django.urls import reverse

from agents.models import Agent, LanguageModel, Secret
from agents.services.agents import update_agent
from agents.services.language_models import delete_language_model, update_language_model
from evalplatform.accounts.models import ApiToken, Invitation, Membership, Project, Team
from evalplatform.accounts.services.teams import create_team, update_team
from evalplatform.lib.encryption import encrypt
from evalplatform.web import EditForm
from evalplatform.web.fields import SecretField
from evals.models import Channel
from evals.releases.services.channels import create_channel
from evals.releases.services.promotion import set_rule
from evals.releases.services.schedules import create_schedule
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    LanguageModelFactory,
    ProjectFactory,
)
from tests.support.html_forms import Form, form_at, rows
from tests.support.pages import words

STALE = "someone changed this while you were editing"


@pytest.fixture
def client(client, admin):
    client.force_login(admin)
    return client


@pytest.fixture
def other(admin):
    other = ProjectFactory(name="Other")
    Membership.objects.create(project=other, user=admin, role="admin")
    return other


def test_a_form_acts_on_the_project_that_it_shows(client, project, other):
    invite, budget = form_at(client, reverse("invite")), form_at(client, reverse("budget"))
    client.post(reverse("switch-project"), {"project": other.pk})
    invite.send(role="viewer")
    assert Invitation.objects.get().project == project

    client.post(reverse("switch-project"), {"project": other.pk})
    assert budget.send(max_cost="5").wsgi_request.project == project
    assert Project.objects.get(monthly_max_cost=5) == project


def test_a_form_of_a_project_that_one_has_left_acts_on_no_other(client, admin, project, other):
    invite = form_at(client, reverse("invite"))
    Membership.objects.filter(project=project, user=admin).delete()
    assert invite.send(role="viewer").status_code == 404
    assert not Invitation.objects.exists()


def test_a_part_of_a_page_is_of_that_pages_project_and_moves_no_other_tab(client, project, other):
    headers = {"HX-Request": "true", "X-Shown-Project": str(other.pk)}
    assert client.get(reverse("teams"), headers=headers).wsgi_request.project == other
    assert client.get(reverse("teams")).wsgi_request.project == project


def test_a_stale_form_keeps_what_was_typed_and_takes_up_the_other_change(
    client, admin, editor, project
):
    team = create_team(actor=admin, project=project, name="QA", members=[admin, editor])
    first, second = (form_at(client, reverse("team", args=[team.pk])) for _ in range(2))
    first.send(members=[admin.pk])

    page = second.send(name="Quality")
    assert f"{STALE}: Members." in words(page)
    assert Team.objects.get().name == "QA"

    Form(page).send()
    assert (Team.objects.get().name, list(team.members.all())) == ("Quality", [admin])


def channel_of(run):
    fields = {"kind": "slack", "name": "Team", "url": "http://127.0.0.1/hook"}
    return create_channel(actor=run.created_by, project=run.project, **fields)[0]


EDITS = {
    "eval-run-edit": (lambda run: [run.pk], "name"),
    "set-edit": (lambda run: [run.eval_set_id], "name"),
    "agent-rename": (lambda run: [run.agent_id], "name"),
    "model": (lambda run: [LanguageModelFactory(project=run.project).pk], "alias"),
    "channel-edit": (lambda run: [channel_of(run).pk], "name"),
    "project": (lambda run: [], "name"),
    "account": (lambda run: [], "name"),
    "budget": (lambda run: [], "max_tokens"),
    "trace-settings": (lambda run: [], "retention_days"),
    "admin:evals_evalset_change": (lambda run: [run.eval_set_id], "name"),
    "admin:evals_evalrun_change": (lambda run: [run.pk], "name"),
}


@pytest.mark.parametrize("route", EDITS)
def test_two_edits_of_one_field_are_shown_to_whoever_saves_later(client, admin, project, route):
    admin.is_staff = True
    admin.set_unusable_password()
    admin.save()
    client.force_login(admin)
    arguments, name = EDITS[route]
    path = reverse(route, args=arguments(EvalRunFactory(project=project, created_by=admin)))
    first, second = form_at(client, path), form_at(client, path)
    assert STALE not in words(first.send({name: "111"}))

    page = second.send({name: "222"})
    assert "Someone changed this to “111”" in words(page)
    assert (Form(page)[name], form_at(client, path)[name]) == ("222", "111")

    Form(page).send()
    assert form_at(client, path)[name] == "222"


def test_a_stale_schedule_form_keeps_the_other_change(client, admin, project):
    eval_run = EvalRunFactory(project=project, created_by=admin, cases=1)
    schedule = create_schedule(actor=admin, project=project, eval_run=eval_run, cron="0 3 * * *")
    path = reverse("schedule-edit", args=[schedule.pk])
    first, second = form_at(client, path), form_at(client, path)
    first.send(cron="0 4 * * *")
    page = second.send(time_zone="Europe/Oslo")
    assert f"{STALE}: Cron expression." in words(page)
    Form(page).send()
    schedule.refresh_from_db()
    assert (schedule.cron, schedule.time_zone) == ("0 4 * * *", "Europe/Oslo")


def test_a_stale_rule_form_drops_no_eval_run_that_was_required_since(client, admin, project):
    old = EvalRunFactory(project=project, created_by=admin)
    new = EvalRunFactory(agent=old.agent)
    rule = set_rule(actor=admin, agent=old.agent, eval_runs=[old])
    form = form_at(client, reverse("promotion-rule", args=[old.agent_id]))
    set_rule(actor=admin, agent=old.agent, eval_runs=[old, new])
    page = form.send(margin_points="9")
    assert f"{STALE}: A revision must pass." in words(page)
    Form(page).send()
    rule.refresh_from_db()
    assert (rule.margin_points, rule.eval_runs.count()) == (9, 2)


def test_a_stale_member_form_gives_no_role_back(client, editor):
    path = reverse("member", args=[editor.memberships.get().pk])
    first, second = form_at(client, path), form_at(client, path)
    first.send(role="viewer")
    assert f"{STALE}: Role." in words(second.send(role="editor"))
    assert editor.memberships.get().role == "viewer"


@pytest.mark.postgres
@pytest.mark.sqlite
@pytest.mark.parametrize("route", ["eval-run-edit", "set-edit", "agent-rename", "channel-edit"])
def test_a_save_between_a_forms_check_and_its_own_save_is_kept(
    client, admin, project, route, monkeypatch
):
    eval_run = EvalRunFactory(project=project, created_by=admin)
    path = reverse(route, args=EDITS[route][0](eval_run))
    first, second = form_at(client, path), form_at(client, path)
    check = EditForm.full_clean

    def overtaken(form):
        check(form)
        monkeypatch.setattr(EditForm, "full_clean", check)
        first.send(name="First")

    monkeypatch.setattr(EditForm, "full_clean", overtaken)
    page = second.send(name="Second")
    assert "someone else saved just then" in words(page)
    assert (Form(page)["name"], form_at(client, path)["name"]) == ("Second", "First")
    assert "Someone changed this to “First”" in words(Form(page).send())


@pytest.mark.parametrize(("route", "field"), [("project", "name"), ("budget", "max_tokens")])
def test_a_projects_forms_catch_a_save_in_the_same_instant(
    client, project, route, field, monkeypatch
):
    path, check = reverse(route), EditForm.full_clean
    first, second = form_at(client, path), form_at(client, path)

    def overtaken(form):
        check(form)
        monkeypatch.setattr(EditForm, "full_clean", check)
        first.send({field: "100"})

    monkeypatch.setattr(EditForm, "full_clean", overtaken)
    assert "someone else saved just then" in words(second.send({field: "200"}))
    assert form_at(client, path)[field] == "100"


def test_a_stale_sharing_form_gives_no_withdrawn_grant_back(client, admin, editor, project):
    path = reverse("agent-sharing", args=[AgentFactory(project=project, created_by=admin).pk])
    grant, mode = f"users-{editor.pk}", {"rights_mode": "public"}
    form_at(client, path).send(mode | {grant: "write"})
    first, second = form_at(client, path), form_at(client, path)
    first.send(mode | {grant: ""})

    page = second.send(mode)
    assert f"{STALE}: {editor}." in words(page)
    assert Form(page)[grant] == form_at(client, path)[grant] == ""


def test_a_change_to_a_list_of_rows_is_caught(client, admin, project):
    eval_run = EvalRunFactory(project=project, created_by=admin)
    form = form_at(client, reverse("eval-run-edit", args=[eval_run.pk]))
    eval_run.functions = [*eval_run.functions, *eval_run.functions]
    eval_run.save()
    assert f"{STALE}: Eval functions." in words(form.send(name="Late"))


def test_a_service_given_an_old_copy_writes_only_what_it_was_asked_to(admin, project):
    agent, model = AgentFactory(project=project), LanguageModelFactory(project=project)
    team = create_team(actor=admin, project=project, name="QA")
    Agent.objects.update(run_visibility="owner_only")
    LanguageModel.objects.update(rpm=60)
    Team.objects.update(description="Testers")

    update_agent(actor=admin, agent=agent, name="New")
    update_language_model(actor=admin, model=model, tpm=1000)
    update_team(actor=admin, team=team, name="Quality")
    assert Agent.objects.get().run_visibility == "owner_only"
    assert Team.objects.get().description == "Testers"
    assert LanguageModel.objects.values_list("rpm", "tpm").get(pk=model.pk) == (60, 1000)

    LanguageModel.objects.update(rpm=30)
    delete_language_model(actor=admin, model=model)
    assert LanguageModel._base_manager.get(pk=model.pk).rpm == 30


@pytest.mark.parametrize(
    ("route", "typed", "model"),
    [
        ("invite", {"role": "viewer"}, Invitation),
        ("token-new", {"name": "CI"}, ApiToken),
        ("channel-new", {"name": "Hook", "url": "http://127.0.0.1/hook"}, Channel),
    ],
)
def test_reloading_a_new_secret_makes_no_second_record(client, route, typed, model):
    path = reverse(route)
    client.defaults["HTTP_REFERER"] = f"http://testserver{path}"
    form = form_at(client, path)
    form.send(typed)
    assert "nothing new was made" in words(form.send(typed))
    assert model.objects.count() == 1

    form_at(client, path).send(typed)
    assert model.objects.count() == 2


def test_an_invitations_link_starts_with_the_base_url(client, settings):
    settings.BASE_URL = "https://evals.example"
    page = form_at(client, reverse("invite")).send(role="viewer")
    assert "https://evals.example/join/" in words(page)


def test_reloading_a_reset_link_makes_no_second_one(client, editor):
    path = reverse("member-reset-link", args=[editor.memberships.get().pk])
    sent = {"csrfmiddlewaretoken": "of-one-page"}
    assert [client.post(path, sent).status_code for _ in range(2)] == [200, 409]


def test_an_error_on_the_agent_form_keeps_a_secret_header_without_showing_it(client):
    header = rows("headers", {"name": "X-Key", "value": "hush-hush"})
    page = form_at(client, reverse("agent-new") + "?kind=http").send(header, name="Shop", url="no")
    page = Form(page).send(url="still no")
    assert "hush-hush" not in page.text
    assert not Agent.objects.exists()

    Form(page).send(url="http://127.0.0.1/agent")
    assert Secret.objects.get().reveal().headers == {"X-Key": "hush-hush"}


def test_a_secret_field_decrypts_nothing_that_it_did_not_encrypt(client):
    header = rows("headers", {"name": "X-Key", "value": SecretField.MARK + encrypt("stored")})
    form = form_at(client, reverse("agent-new") + "?kind=http")
    page = form.send(header, name="Shop", url="http://127.0.0.1/agent")
    assert "Enter the whole of this again." in words(page)


def test_a_button_pressed_after_the_session_ended_leads_back_to_its_page(client, admin, project):
    team = create_team(actor=admin, project=project, name="QA")
    button, teams = reverse("team-delete", args=[team.pk]), f"http://testserver{reverse('teams')}"
    client.logout()
    page = client.post(button, headers={"Referer": teams}, follow=True)
    assert "Your session had ended" in words(page)
    assert Form(page)["next"] == teams
    assert client.post(button).url == "/sign-in?next=/"

    client.force_login(admin)
    assert client.get(button, headers={"Accept": "text/html"}).url == reverse("home")
    assert Team.objects.exists()
