import re

import pytest

from agents.services.agents import delete_agent
from agents.services.revisions import activate_revision
from evals.models import Channel, Schedule
from evals.releases.services.channels import create_channel
from evals.releases.services.deliveries import send_test
from evals.releases.services.schedules import create_schedule, run_now
from tests.support.factories import AgentFactory, EvalRunFactory, RevisionFactory, finished
from tests.support.html_forms import form_at
from tests.support.pages import queries, words
from tests.support.sessions import signed_in

pytestmark = pytest.mark.django_db


def test_a_replays_form_keeps_what_was_typed_and_its_problem_reaches_the_home_page(editor, agent):
    client = signed_in(editor)
    form = {"agent": agent.pk, "transcript_count": 5, "pass_threshold": 80, "time_zone": "UTC"}
    refused = client.post("/schedules/new?agent=", form | {"cron": "0 3 * * FRY"})
    assert "The day-of-week field" in words(refused)
    assert 'value="0 3 * * FRY"' in refused.text

    path = client.post("/schedules/new?agent=", form | {"cron": "@yearly"}).url
    client.post(f"{path}/edit", form | {"cron": "0 3 * * FRI"})
    assert Schedule.objects.values_list("cron", "transcript_count").get() == ("0 3 * * FRI", 5)
    client.post(f"{path}/run")
    assert "could not launch. The agent has no completed run" in words(client.get("/"))


def test_editing_a_channel_keeps_the_address_that_it_does_not_show(editor, receiver):
    client, url = signed_in(editor), f"{receiver.url}/s3cret"
    form = {"name": "Ours", "events": ["budget.spent"]}
    path = client.post("/settings/notifications/new?kind=slack", form | {"url": url}).url
    assert "s3cret" not in client.get(f"{path}/edit").text
    client.post(f"{path}/edit", form | {"name": "Theirs", "url": ""})
    channel = Channel.objects.get()
    assert (channel.name, channel.address.reveal().api_key) == ("Theirs", url)


def test_a_delivery_that_waits_after_a_failure_is_shown_as_retrying(editor, project, receiver):
    create_channel(actor=editor, project=project, name="Ours", kind="slack", url=receiver.url)
    channel, client = Channel.objects.get(), signed_in(editor)
    send_test(actor=editor, channel=channel)
    for failures, shown in enumerate(["Sending", "Retrying"]):
        channel.deliveries.update(failures=failures)
        for path in ("/settings/notifications", channel.get_absolute_url()):
            assert shown in words(client.get(path))


def test_more_rows_cost_no_more_queries(editor, project, eval_run, receiver):
    own, agent = {"actor": editor, "project": project}, eval_run.agent

    def grow():
        run_now(actor=editor, schedule=create_schedule(**own, eval_run=eval_run, cron="@yearly"))
        create_channel(**own, name="Ours", kind="slack", url=receiver.url)
        send_test(actor=editor, channel=Channel.objects.earliest("created_at"))
        for each in (agent, AgentFactory(project=project)):
            activate_revision(actor=editor, revision=RevisionFactory(agent=each))

    grow()
    client = signed_in(editor)
    client.get("/")
    paths = ["/schedules", "/settings/notifications", "/releases", f"/agents/{agent.pk}/releases"]
    paths.append(Channel.objects.get().get_absolute_url())
    before = {path: queries(client, path) for path in paths}
    grow()
    assert {path: queries(client, path) for path in paths} == before


def test_the_list_of_schedules_shows_the_last_execution_of_each(editor, project, eval_run):
    schedule = create_schedule(actor=editor, project=project, eval_run=eval_run, cron="@yearly")
    tick = run_now(actor=editor, schedule=schedule)
    assert tick.execution.get_absolute_url() in signed_in(editor).get("/schedules").text


def test_renaming_a_channel_whose_agent_was_deleted_does_not_widen_it(client, admin, project):
    agent = AgentFactory(project=project)
    url = "https://hooks.example.com/in"
    channel, _ = create_channel(
        actor=admin, project=project, kind="slack", url=url, name="Ours", agent=agent
    )
    delete_agent(actor=admin, agent=agent)
    client.force_login(admin)
    form_at(client, f"{channel.get_absolute_url()}/edit").send(name="Renamed")
    channel.refresh_from_db()
    assert (channel.name, channel.agent) == ("Renamed", agent)


def test_deleting_an_eval_run_warns_of_its_schedule(client, admin, project):
    eval_run = EvalRunFactory(project=project, cases=1)
    create_schedule(actor=admin, project=project, eval_run=eval_run, cron="@daily")
    client.force_login(admin)
    assert "with its 1 schedule" in client.get(eval_run.get_absolute_url()).text


def test_deleting_an_agent_or_an_execution_names_what_goes_with_it(client, admin, project):
    execution = finished(project=project)
    client.force_login(admin)
    for record, named in [
        (execution.agent, ["schedules", "promotion rule", "eval runs"]),
        (execution, ["results", "reviews", "judge trials", "pairwise judgements", "check"]),
    ]:
        path = record.get_absolute_url()
        asked = re.search(f'action="{path}/delete" data-confirm="([^"]+)"', client.get(path).text)
        assert [each for each in named if each not in asked[1]] == []
