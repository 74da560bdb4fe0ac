from agents.models import LanguageModel
from evalplatform.accounts.models import AuditEvent, Membership, Organization, Project, Team
from evalplatform.accounts.services.members import create_user
from evalplatform.accounts.services.sharing import grants_of
from evalplatform.admin.display import url_of
from evals.models import EvalRun, EvalSet, JobResult
from evals.releases.services.channels import create_channel
from evals.releases.services.schedules import create_schedule
from tests.support.admin import act, add, change, list_url, open_form
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    ProjectFactory,
    TranscriptFactory,
    answered,
    finished,
    member,
)
from tests.support.html_forms import rows
from tests.support.pages import queries, words


def test_staff_sign_in_on_the_consoles_page_and_others_are_told_why_not(client, staff, editor):
    assert client.get("/admin/queue/", follow=True).redirect_chain[-1][0] == (
        "/sign-in?next=/admin/queue/"
    )
    client.force_login(editor)
    assert "The admin is for staff" in client.get("/admin/", follow=True).text
    assert 'href="/admin/"' not in client.get("/").text
    assert 'href="/admin/"' in staff(editor).get("/").text


def test_a_services_refusal_shows_on_its_field_and_keeps_what_was_typed(staff, editor, project):
    eval_run = EvalRunFactory(project=project, name="Before")
    answer = change(staff(editor), eval_run, name="Typed", repeats=0)
    form = answer.context["adminform"].form
    assert (list(form.errors), form["name"].value()) == (["repeats"], "Typed")
    assert EvalRun.objects.get().name == "Before"


def test_two_people_who_change_different_fields_keep_both(staff, editor, admin, project):
    eval_run, client = EvalRunFactory(project=project), staff(editor)
    opened_earlier = open_form(client, url_of(eval_run))
    change(staff(admin), eval_run, repeats=3, **rows("functions", {}, kind="numeric_match"))
    client.post(url_of(eval_run), opened_earlier | {"name": "Renamed"})
    [function] = EvalRun.objects.get(name="Renamed", repeats=3).functions
    assert function["id"] == "numeric_match"


def test_a_picker_offers_only_what_the_actor_sees_in_the_records_project(staff, editor, project):
    eval_run, client = EvalRunFactory(project=project), staff(editor)
    private = AgentFactory(project=project, rights_mode="private")
    Membership.objects.create(project=(other := ProjectFactory()), user=editor, role="viewer")
    AgentFactory(project=other)

    form = change(client, eval_run, agent=private.pk).context["adminform"].form
    assert list(form.errors) == ["agent"]
    assert list(form.fields["agent"].queryset) == [eval_run.agent]
    adding = client.get(f"{list_url(EvalSet)}add/").context["adminform"].form
    assert list(adding.fields["project"].queryset) == [project]


def test_a_key_is_stored_kept_and_replaced_but_never_shown(staff, admin, project):
    client = staff(admin)
    address = {"name": "m", "base_url": "https://model.invalid/v1"}
    add(client, LanguageModel, project=project.pk, api_key="sk-first", **address)
    for typed, stored in [("", "sk-first"), ("sk-second", "sk-second")]:
        change(client, LanguageModel.objects.get(), alias=stored[3:], api_key=typed)
        model = LanguageModel.objects.get(alias=stored[3:])
        assert model.secret.reveal().api_key == stored
    refused = change(client, model, base_url="nonsense", api_key="sk-third")
    assert "sk-" not in words(refused) and "sk-third" not in refused.text


def test_each_form_saves_through_its_service(staff, admin, editor, project):
    client, ours = staff(admin), {"project": project.pk}
    eval_run = EvalRunFactory(project=project, cases=1)
    schedule = create_schedule(actor=editor, project=project, eval_run=eval_run, cron="@daily")
    channel, _ = create_channel(
        actor=admin, project=project, kind="slack", name="Chat", url="https://chat.invalid/hook"
    )
    add(client, Team, name="Support", **ours)
    add(client, EvalSet, name="New", **ours)
    add(client, Project, organization=project.organization_id, name="Second")
    add(
        client,
        Membership,
        project=Project.objects.get(name="Second").pk,
        user=editor.pk,
        role="viewer",
    )
    new_set = EvalSet.objects.get(name="New", created_by=admin)
    add(
        client,
        EvalRun,
        name="Made",
        agent=eval_run.agent_id,
        eval_set=new_set.pk,
        **rows("functions", {}, kind="exact_match"),
    )
    assert EvalRun.objects.get(name="Made").project == project

    for record, typed in [
        (project, {"name": "Renamed"}),
        (editor.memberships.get(project__name="Second"), {"role": "reviewer"}),
        (Team.objects.get(), {"members": [editor.pk]}),
        (schedule, {"cron": "0 3 * * *"}),
        (eval_run.agent, {"name": "Renamed"}),
        (eval_run.eval_set.cases.get(), {"eval_set": new_set.pk}),
        (new_set, {"description": "Described"}),
        (channel, {"name": "Renamed"}),
    ]:
        answer = change(client, record, **typed)
        assert answer.status_code == 302, answer.context["errors"]
        [(name, value)] = typed.items()
        stored = type(record).objects.values_list(name, flat=True).get(pk=record.pk)
        assert value in (stored, [stored])
    assert "last admin" in words(change(client, admin.memberships.first(), role="viewer"))


def test_the_owner_manages_organizations_and_accounts(staff, project):
    owner = member(project, "admin", is_superuser=True)
    client = staff(owner)
    add(client, Organization, name="Acme")
    acme = Organization.objects.get(name="Acme")
    assert "Another organization has this name" in words(add(client, Organization, name="Acme"))
    change(client, acme, evals_enabled=False)
    event = AuditEvent.objects.get(action="organization.changed", project__organization=acme)
    assert event.detail == {"evals_enabled": False}
    assert not Organization.objects.get(name="Acme").evals_enabled

    person = create_user("newcomer")
    change(client, person, is_staff=True, is_superuser=True)
    act(client, "deactivate", person, owner, confirmed=1)
    person.refresh_from_db()
    assert (person.is_staff, person.is_superuser, person.is_active) == (True, False, False)
    assert "is always staff" in words(change(client, owner, is_staff=False))


def test_object_permissions_are_guardians_grants(staff, editor, viewer, stranger, project):
    agent, client = AgentFactory(project=project, created_by=editor), staff(editor)
    path = url_of(agent).replace("change", "permissions")
    assert path in client.get(url_of(agent)).text
    rights = {f"users-{viewer.pk}": "read", f"users-{stranger.pk}": "write"}
    client.post(path, {"rights_mode": "users", **rights})
    assert grants_of(agent).users == {viewer.pk: "read"}
    assert viewer.has_perm("agents.view_agent", agent)

    for_one = queries(client, path)
    rights |= {f"users-{member(project).pk}": "write" for _ in range(3)}
    client.post(path, {"rights_mode": "users", **rights})
    assert queries(client, path) == for_one


def test_a_record_links_to_its_own_children(staff, viewer, project):
    client, execution = staff(viewer), finished(project=project)
    finished(project=project)
    links = dict(client.get(url_of(execution)).context["children"])
    shown = client.get(links["job results"]).context["cl"].result_list
    assert list(shown) == list(execution.results.in_order())
    assert client.get(f"{list_url(JobResult)}?execution__id__exact=7").url.endswith("?e=1")


def test_an_agents_text_stays_text_and_a_long_one_is_cut(staff, viewer, project):
    run = answered("<img src=x>", "<script>" + "a" * 1_000_000)
    transcript = TranscriptFactory(agent__project=project, run=run)
    for path in (list_url(type(transcript)), url_of(transcript)):
        page = staff(viewer).get(path).text
        assert "&lt;img src=x&gt;" in page and "<img src=x>" not in page and "<script>" not in page
        assert len(page) < 100_000


def test_a_new_eval_run_is_offered_one_projects_records(staff, editor, project):
    Membership.objects.create(project=(other := ProjectFactory()), user=editor, role="editor")
    ours, theirs = AgentFactory(project=project), AgentFactory(project=other)
    for query, agent in [("", ours), (f"?project={other.pk}", theirs)]:
        form = staff(editor).get(f"{list_url(EvalRun)}add/{query}").context["adminform"].form
        assert list(form.fields["agent"].queryset) == [agent]
