import csv
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from evals.models import Execution
from tests.support.factories import finished

pytestmark = pytest.mark.browser


def test_a_paused_page_follows_its_last_cases_under_the_keyboard_and_exports_what_it_shows(
    browse, project, admin
):
    execution = finished(["pass", "fail", "fail", "pass"], project=project)
    row = Execution.objects.filter(pk=execution.pk)
    row.update(status="running", finished_at=None, total_count=6, pass_count=0)
    lease = execution.leases.create(expires_at=timezone.now() + timedelta(minutes=5))
    page = browse(admin)
    page.goto(f"{execution.get_absolute_url()}?outcome=fail")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("heading", name="Paused after 2 of 6 results")).to_be_visible()

    controls = [
        page.get_by_role("link", name="Question 2"),
        page.get_by_role("button", name="Resume"),
    ]
    page.keyboard.press("Tab")
    for passes, control in enumerate(controls, 1):
        control.focus()
        row.update(pass_count=passes)
        expect(page.get_by_role("heading", name=f"Paused after {2 + passes} of 6")).to_be_visible()
        expect(control).to_be_focused()
    lease.delete()
    expect(page.locator("[data-live]")).to_have_count(0)

    page.goto(f"{execution.get_absolute_url()}?outcome=fail")
    page.get_by_text("Export 2 of 6").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [line["input"] for line in csv.DictReader(file)] == ["Question 1", "Question 2"]
