import pytest
from playwright.sync_api import expect

from evals.cases.services.cases import save_cases
from evals.executions.services.exports import export_execution
from evals.models import TestCase
from tests.support.browser import axe_violations, in_thread, scrolls_sideways, set_look
from tests.support.factories import EvalRunFactory, finished, written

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
