import re
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from evals.comparisons.services import checks
from evals.comparisons.services.comparisons import read_side
from evals.models import Check
from evals.releases.services.decisions import acceptances
from tests.support import jobs
from tests.support.api import Api
from tests.support.checking import Desk, chat_revisions, checked, ended, recorded, service_revisions
from tests.support.comparing import shop_revisions
from tests.support.factories import AgentFactory, TestCaseFactory, finished, written
from tests.support.html_forms import form_at
from tests.support.scripted import ScriptedServer, chat_reply

GREEN = re.compile(r'class="(verdict|badge) pass"')
HOLD = ("fail", "Hold: 2 cases that worked are broken")


def verdicts(html):
    return re.findall(r'<section class="verdict (\w+)">.*?<h2>(.*?)</h2>', html, re.S)


def downloaded(response):
    assert response["Content-Disposition"].endswith('.html"')
    return b"".join(response.streaming_content).decode()


@pytest.fixture
def held(transactional_db, client, editor, project, shop_server):
    client.force_login(editor)
    eval_run, revision = shop_revisions(editor, project, shop_server.base_url, refunds=2)
    check = checks.start_check(actor=editor, eval_run=eval_run, revision=revision)
    jobs.run_all()
    check.refresh_from_db()
    return check


@pytest.fixture
def desk(transactional_db, client, editor):
    client.force_login(editor)
    with ScriptedServer(Desk()) as server:
        yield server


@pytest.fixture
def refunding(transactional_db, client, editor, project, shop_server):
    """Its refund tool is real."""
    client.force_login(editor)
    refund = {"url": f"{shop_server.base_url}/refund"}
    eval_run, revision = shop_revisions(editor, project, shop_server.base_url, refund=refund)
    return SimpleNamespace(eval_run=eval_run, url=reverse("revision-check", args=[revision.pk]))


@pytest.mark.postgres
@pytest.mark.sqlite
def test_every_page_opens_with_the_one_decision_and_names_the_broken_cases(client, held, editor):
    pair = f"baseline={held.baseline_id}&candidate={held.candidate_id}"
    records = (held, held.revision.agent, held.revision, held.candidate, held.eval_run)
    for url in ["/", f"/compare?{pair}", *(record.get_absolute_url() for record in records)]:
        html = client.get(url).text
        assert verdicts(html) == [HOLD], url
        assert html.index("Hold: 2") < html.index("Refund 1") < html.index("instruction"), url
    # The baseline ran last, and is neither the end of the trend nor worse than the candidate.
    agent = client.get(held.revision.agent.get_absolute_url())
    assert agent.context["trends"][0].executions == [held.baseline, held.candidate]
    assert "Worse" not in agent.text
    assert "Hold" in client.get("/agents").text
    assert "Hold" in client.get("/executions").text

    # Neither a lucky pass nor the active revision's good news replaces it.
    lucky = finished(["pass"] * 12, held.eval_run, held.revision)
    for url in ("/", lucky.get_absolute_url(), held.revision.get_absolute_url()):
        assert verdicts(client.get(url).text) == [HOLD], url


def test_accepting_every_break_ships_until_the_revision_fails_again(client, held):
    accept, page = reverse("check-accept", args=[held.pk]), held.get_absolute_url()
    assert "required" in client.post(f"{accept}?case=Refund 0", {"reason": " "}).text
    refused = client.post(f"{accept}?case=Thanks 0", {"reason": "My long reason"}).text
    assert "no broken or unsettled case" in refused
    assert "My long reason" in refused
    for n in range(2):
        client.post(f"{accept}?case=Refund {n}", {"reason": "<b>New</b> policy"})
    html = client.get(page).text
    assert verdicts(html)[0][0] == "pass"
    assert html.count("&lt;b&gt;New&lt;/b&gt; policy") == 2
    assert verdicts(client.get("/").text) == verdicts(html)

    finished(["fail"] * 12, held.eval_run, held.revision)
    for record in (held.revision, held.revision.agent):
        [(_, headline)] = verdicts(client.get(record.get_absolute_url()).text)
        assert headline.startswith("Revision 2 failed")
    assert not GREEN.search(client.get("/").text.partition("Latest executions")[0])


def test_checking_again_offers_the_accepted_breaks_ticked(client, held, editor):
    checks.accept_break(actor=editor, check=held, case="Refund 0", reason="New policy")
    start = reverse("revision-check", args=[held.revision_id])
    client.post(start, form_at(client, start).fields)
    figures = ended(Check.objects.exclude(pk=held.pk).get()).figures()
    assert (figures["accepted"], figures["broken"]) == (["Refund 0"], ["Refund 1"])
    assert acceptances(held.eval_run, held.revision) == [f"{editor} accepted 1 break."]


def test_new_and_edited_cases_are_apart_and_a_viewer_gets_no_controls(client, held, editor, viewer):
    TestCaseFactory(eval_set=held.eval_run.eval_set, key="new", case=written("Hello", expected="x"))
    again = checks.start_check(actor=editor, eval_run=held.eval_run, revision=held.revision)
    jobs.run_all()
    client.force_login(viewer)
    html = client.get(again.get_absolute_url()).text
    order = ['id="broken"', "What changed in the agent", 'id="added"', "Hello"]
    assert sorted(order, key=html.index) == order
    assert "Accept this change" not in html
    assert "Check again" not in html
    assert "Refund 0</h3>" not in client.get(again.get_absolute_url(), {"show": "added"}).text
    assert again.get_absolute_url() in client.get(held.get_absolute_url()).text

    def queries(check, **query):
        with CaptureQueriesContext(connection) as made:
            client.get(check.get_absolute_url(), query)
        return len(made)

    assert queries(again, show="broken") <= queries(again, show="added") + 1


def test_a_check_and_a_comparison_are_one_file_each(client, held, editor):
    rest = Api(editor, held.project)
    pair = {"baseline": held.baseline_id, "candidate": held.candidate_id}
    ids = {f"{side}_id": pk for side, pk in pair.items()}
    for page, route in [
        (client.get(f"/checks/{held.pk}/export"), rest.send("GET", f"check/{held.pk}/export")),
        (client.get("/compare/export", pair), rest.send("GET", "comparison/export", query=ids)),
    ]:
        html = downloaded(page)
        assert html == downloaded(route)
        assert verdicts(html) == [HOLD]
        assert html.index("Refund 1</h3>") < html.index("<ins>generous")
        assert "&lt;img src=x&gt;" in html
        assert not re.search(r'<script|<img|(href|src)="(?!#|data:)', html)
        assert html.endswith("</html>\n")
    first_runs = client.get(f"/executions/{held.candidate_id}/export", {"format": "html"})
    assert verdicts(downloaded(first_runs)) == [("fail", "Hold")]


def test_a_check_with_side_effects_starts_only_with_consent_and_once(client, refunding):
    html = client.get(refunding.url).text
    assert "17 cases of Support, 3 times each" in html
    assert "may call <strong>refund</strong>" in html
    assert "cannot start without this" in client.post(refunding.url, {}).text
    assert not refunding.eval_run.executions.exists()
    for _ in range(2):
        sent = client.post(refunding.url, {"allow_side_effects": "on", "idempotency_key": "k"})
    check = Check.objects.get(allow_side_effects=True)
    assert sent.url == check.get_absolute_url()


def test_a_running_check_is_live_and_can_be_cancelled_and_resumed(client, refunding):
    page = client.post(refunding.url, {"allow_side_effects": "on"}).url
    html = client.get(page).text
    assert verdicts(html) == [("info", "Checking revision 2")]
    assert "data-live" in html
    assert client.get(f"{page}/wait").status_code == 204

    html = client.post(f"{page}/cancel", follow=True).text
    assert verdicts(html)[0][0] == "warn"
    assert "data-live" not in html
    assert client.get(f"{page}/wait")["HX-Refresh"] == "true"
    assert "Checking revision 2" in client.post(f"{page}/resume", follow=True).text


def test_an_unchecked_gain_is_not_green_and_offers_the_check(client, editor, viewer, pair_of):
    baseline, candidate = pair_of("ppff", "pppf")
    compare = f"/compare?baseline={baseline.pk}&candidate={candidate.pk}"
    offer = reverse("revision-check", args=[candidate.revision_id])
    client.force_login(editor)
    for url in (compare, candidate.get_absolute_url(), candidate.agent.get_absolute_url()):
        html = client.get(url).text
        assert offer in html, url
        assert verdicts(html)[0][0] != "pass", url
    assert 'neutral toned"' in client.get("/").text
    client.force_login(viewer)
    assert offer not in client.get(compare).text


def test_a_comparison_of_an_active_revision_is_checked_against_its_own_baseline(
    client, editor, pair_of
):
    baseline, candidate = pair_of("ppff", "pppf")
    candidate.agent.active_revision = candidate.revision
    candidate.agent.save()
    client.force_login(editor)
    html = client.get("/compare", {"baseline": baseline.pk, "candidate": candidate.pk}).text
    offer = re.search(r'href="(/revisions/[^"]+/check[^"]+)"', html)[1].replace("&amp;", "&")
    assert "Revision 1 has 1 of the 5 runs" in client.get(offer).text


def test_a_check_against_a_file_stops_for_consent_and_goes_on_with_it(
    client, desk, editor, project
):
    eval_run, revision = service_revisions(editor, project, desk, tool_calls="calls")
    file = read_side(actor=editor, execution=recorded(eval_run))
    refunded = chat_reply("No.").body | {"calls": [{"name": "refund", "arguments": {}}]}
    desk.handler.script["Question 1"] = [refunded] * 100
    check = checked(eval_run, revision, baseline=file)
    page = check.get_absolute_url()
    html = client.get(page).text
    assert "side effects: refund" in html
    assert all(each in html for each in ('id="unsettled"', 'name="allow_side_effects"'))

    client.post(f"{page}/resume", {})
    assert ended(check).status == "stopped"
    client.post(f"{page}/resume", {"allow_side_effects": "on"})
    assert ended(check).decision == "hold"
    for html in (client.get(page).text, downloaded(client.get(f"{page}/export"))):
        assert "Against a baseline file" in html
        assert "Passed 5 of 5" in html


def test_a_check_that_spent_its_budget_leads_to_raising_it(client, desk, editor, project):
    check = checked(*chat_revisions(editor, project, desk, concurrency=1, max_tokens=20))
    html = client.get(check.get_absolute_url()).text
    assert "spent its budget" in html
    assert reverse("execution-budget", args=[check.current.pk]) in html


@pytest.mark.parametrize("decision", ["Hold", "Ship"])
def test_a_decision_is_shown_only_to_those_who_may_open_its_check(
    client, desk, editor, admin, project, decision
):
    eval_run, revision = chat_revisions(editor, project, desk, cases=2)
    private = AgentFactory(project=project, created_by=admin, rights_mode="private")
    hidden = {"source_agent": private, "source_owner": admin, "created_by": admin}
    TestCaseFactory(eval_set=eval_run.eval_set, case=written("Hush", expected="Hush"), **hidden)
    desk.handler.wrong = {("new", "Hush")} if decision == "Hold" else set()
    first_runs = checked(eval_run, revision, actor=admin).candidate
    pages = ["/", "/executions", revision.agent.get_absolute_url(), eval_run.get_absolute_url()]
    for user, may_open in ((editor, False), (admin, True)):
        client.force_login(user)
        report = client.get(f"/executions/{first_runs.pk}/export", {"format": "html"})
        for html in (downloaded(report), *(client.get(url).text for url in pages)):
            assert bool(re.search(rf">\s*{decision}\b", html)) == may_open
            assert may_open or "pass" not in dict(verdicts(html))


def test_no_page_names_a_broken_case_that_is_hidden(client, desk, editor, admin, project):
    eval_run, revision = chat_revisions(editor, project, desk, cases=2)
    private = AgentFactory(project=project, created_by=admin, rights_mode="private")
    hidden = {"source_agent": private, "source_owner": admin, "created_by": admin}
    case = written("Hush", expected="Hush")
    TestCaseFactory(eval_set=eval_run.eval_set, key="Hush", case=case, **hidden)
    desk.handler.wrong = {("new", "Hush")}
    check = checked(eval_run, revision, actor=admin)
    assert check.report["broken"] == ["Hush"]
    pair = f"baseline={check.baseline_id}&candidate={check.candidate_id}"
    records = (revision.agent, revision, check.candidate, eval_run)
    for url in ["/", f"/compare?{pair}", *(record.get_absolute_url() for record in records)]:
        html = client.get(url).text
        assert "Hush" not in html, url
        assert "pass" not in dict(verdicts(html)), url
    assert "Hush" not in downloaded(client.get(f"/compare/export?{pair}"))
    assert client.get(check.get_absolute_url()).status_code == 404
