import pytest
from playwright.sync_api import expect

from evals.cases.services.batches import save_cases
from evals.cases.services.cases import update_case
from evals.executions.services.exports import export_execution
from evals.models import TestCase
from tests.support.browser import axe_violations, in_thread, scrolls_sideways, set_look
from tests.support.factories import EvalRunFactory, finished, written
from tests.support.files import workbook

pytestmark = pytest.mark.browser

HOSTILE = "<script>alert(1)</script><img src=x> ![a](x.png) [b](javascript:alert(1))"


def test_an_editor_maps_a_files_columns_in_the_preview_and_imports_it(browse, editor, tmp_path):
    (tmp_path / "Support.csv").write_text(f"Ask;Answer;Area\nWhy?;007;billing\n{HOSTILE};b;c\n")
    page = browse(editor)
    page.goto("/import")
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "Support.csv")
    expect(page.get_by_role("alert")).to_contain_text("no column looks like the input")

    page.get_by_label("Input").select_option("input=Ask")
    expect(page.get_by_text("2 cases would go into a new set")).to_be_visible()
    page.get_by_label("Tags").select_option("tags=Area")
    expect(page.locator(".tag", has_text="billing")).to_be_visible()
    expect(page.get_by_text(HOSTILE)).to_be_visible()
    assert axe_violations(page) == []
    set_look(page, "phone-dark")
    assert not scrolls_sideways(page)
    assert not TestCase.objects.exists()

    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Imported 2 cases")).to_be_visible()
    first = TestCase.objects.in_order().first().value
    assert (first.plain_input, first.expected, first.tags) == ("Why?", "007", ["billing"])


def test_a_sheet_and_then_its_corrected_copy_make_one_set_that_keeps_its_marks(
    browse, editor, tmp_path
):
    rows = [
        ["Test name:", "Support QA"],
        ["Customer question", "Bot should say", "Type", "Tier"],
        ["How do I get a refnud?", "Ask within 30 days.", "Request", "Gold"],
        ["When do you open?", "At 8 on weekdays.", "Hours", "Free"],
        ["Do you ship abroad?", "Yes.", "Shipping", "Free"],
    ]
    page, file = browse(editor), tmp_path / "Support.xlsx"
    file.write_bytes(workbook(Cases=rows))
    page.goto("/import")
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.get_by_label("Header row")).to_have_attribute("placeholder", "Automatic: 2")
    page.get_by_label("Expected", exact=True).select_option("expected=Bot should say")
    expect(page.get_by_role("cell", name="Yes.")).to_be_visible()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Imported 3 cases")).to_be_visible()
    first = TestCase.objects.in_order().first()
    marked = first.value.model_copy(update={"must_pass": True, "tags": ["money"]})
    update_case(actor=editor, test_case=first, case=marked)

    rows[2][0], rows[3][1] = "How do I get a refund?", "At 9 on weekdays."
    file.write_bytes(workbook(Cases=rows[:-1]))
    page.goto("/import")
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.get_by_text("1 new case may only reword one")).to_be_visible()
    page.get_by_label("How do I get a refund?").select_option(index=1)
    expect(page.get_by_text("“Support”: 2 changed.")).to_be_visible()
    expect(page.locator("ins")).to_contain_text(["refund", "9"])
    expect(page.get_by_role("listitem").filter(has_text="Do you ship abroad?")).to_be_visible()
    assert axe_violations(page) == []
    set_look(page, "phone-dark")
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Imported 2 cases")).to_be_visible()
    refund, hours, _ = (case.value for case in TestCase.objects.in_order())
    assert (refund.plain_input, refund.must_pass, refund.tags) == (rows[2][0], True, ["money"])
    assert hours.expected == "At 9 on weekdays."


def test_the_report_shows_hostile_text_as_text_and_fetches_nothing(
    browser, transactional_db, editor, project, tmp_path
):
    eval_run = EvalRunFactory(project=project, created_by=editor, name=HOSTILE)
    cases = [written(HOSTILE), written("Why?"), written("How?")]
    save_cases(actor=editor, eval_set=eval_run.eval_set, cases=cases)
    execution = in_thread(finished, ["pass", "fail", "error"], eval_run)
    export_execution(actor=editor, execution=execution, format="html").save(tmp_path / "a.html")

    with browser.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "a.html").as_uri())
        page.locator("#results-pass summary").click()
        expect(page.locator(".assistant .said", has_text=HOSTILE)).to_be_visible()
        assert page.locator("script, img, a[href^=javascript]").count() == 0
        assert requests == [page.url]
        assert axe_violations(page) == []
        set_look(page, "phone-dark")
        assert not scrolls_sideways(page)
