import pytest
from playwright.sync_api import expect

from agents.models import Transcript
from evalplatform.accounts.models import Membership
from evalplatform_sdk.runtime.messages import Message, Run, ToolCall
from evals.executions.services.launch import launch
from tests.support import jobs
from tests.support.browser import axe_violations, in_thread, scrolls_sideways, set_look
from tests.support.factories import EvalRunFactory, ProjectFactory, finished

pytestmark = pytest.mark.browser

MARKUP = (
    "<script>document.title='ran'</script><img src='/fetched.png'> ![a](/fetched.png) "
    "<a href='javascript:void(0)'>link</a> <b hx-get='/fetched' hx-trigger='load'>bold</b>"
)


def answer_with(result, *messages):
    run = Run(messages=[Message(role="user", content="Go."), *messages])
    Transcript.objects.filter(pk=result.transcript_id).update(**Transcript.columns(run))


def said(content="", **more):
    return Message(role="assistant", content=content, generated=True, **more)


def test_an_execution_is_watched_to_its_verdict_and_read_from_the_keyboard(
    browse, project, editor, model_server
):
    eval_run = EvalRunFactory(
        project=project, created_by=editor, cases=3, agent__revision__url=model_server.url
    )
    launch(actor=editor, eval_run=eval_run)
    page = browse(editor)
    page.goto("/")
    page.get_by_role("link", name=eval_run.name).click()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("heading", name="Waiting for a worker")).to_be_visible()
    page.get_by_role("searchbox").fill("half typed")

    in_thread(jobs.run_all)

    expect(page.get_by_role("heading", name="Revision 1 passed")).to_be_visible()
    expect(page.locator("#results .badge")).to_have_text(["Passed"] * 3)
    expect(page.get_by_role("searchbox")).to_have_value("half typed")
    expect(page.locator("[hx-trigger], button:text('Pause')")).to_have_count(0)

    page.get_by_role("link", name="Question 0").click()
    for key, heading in [("j", "Question 1"), ("k", "Question 0"), ("u", eval_run.name)]:
        page.wait_for_load_state()
        page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text(heading)


def test_an_agents_text_is_inert_and_a_huge_transcript_stays_usable(browse, project, admin):
    execution = finished(["fail"], project=project)
    result = execution.results.get()
    call = said(tool_calls=[ToolCall(name="look_up", arguments={"text": MARKUP})])
    steps = [call, Message(role="tool", content=MARKUP, generated=True)] * 500
    answer_with(result, *steps, said(f"{MARKUP} {'word ' * 200_000}The end."))
    page = browse(admin)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))

    for path in (execution.get_absolute_url(), result.get_absolute_url()):
        page.goto(path)
        expect(page.locator("main :is(script, img, b, [href^=javascript])")).to_have_count(0)
    page.locator("#transcript .fold summary").last.click()
    expect(page.locator("#transcript .fold[open] .text").last).to_have_text(MARKUP)
    page.locator(".long-text summary").click()

    assert page.locator(".long-text .scroll").text_content().endswith("The end.")
    assert not [url for url in fetched if "fetched" in url]


def test_each_page_passes_axe_and_fits_a_phone(browse, project, admin):
    page = browse(admin)

    def faults(path):
        page.goto(path)
        found = []
        for look in ("light", "phone-dark"):
            set_look(page, look)
            found += axe_violations(page) + ["It scrolls sideways."] * scrolls_sideways(page)
        return [f"{path}: {fault}" for fault in found]

    found = faults("/") + faults("/no-such-page")
    eval_run = EvalRunFactory(project=project, repeats=2, name="Unbroken" * 12)
    finished(["pass"] * 4, eval_run)
    execution = finished(["pass", "fail", "error", "fail"], eval_run)
    result = execution.results.get(position=1)
    answer_with(result, said(tool_calls=[ToolCall(name="look_up")]), said("x" * 5000))
    tabs = [
        execution.get_absolute_url() + tab for tab in ("", "/breakdown", "/history", "/rescore")
    ]
    for path in ("/", "/executions", *tabs, result.get_absolute_url()):
        found += faults(path)
    assert found == []


def test_a_phone_reaches_the_menu_the_projects_and_the_theme(browse, viewer):
    Membership.objects.create(project=ProjectFactory(name="Second"), user=viewer, role="viewer")
    page = browse(viewer)
    set_look(page, "phone-light")
    page.goto("/executions")
    page.get_by_role("button", name="Menu").click()
    page.get_by_text(viewer.username).click()
    page.get_by_role("button", name="Switch light and dark").click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Menu").click()
    page.get_by_title("Switch project").click()
    page.get_by_role("button", name="Second").click()

    expect(page.get_by_title("Switch project")).to_contain_text("Second")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
