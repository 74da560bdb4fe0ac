from typing import Any

from django import forms
from django.http import QueryDict

from agents.models import LanguageModel
from agents.pages.revision_forms import models_of
from evalplatform.accounts.models import User
from evalplatform.accounts.pages.fields import offer
from evalplatform.web import LongTextField, PageRequest
from evals.models import JobResult, Review
from evals.reviews.services.queue import DEFAULT_SAMPLE, reviewers_of


class ReviewForm(forms.Form):
    verdict = forms.ChoiceField(
        choices=Review.Verdict.choices,
        widget=forms.RadioSelect,
        error_messages={"required": "Choose pass, fail or unsure."},
    )
    note = LongTextField(rows=2, required=False)
    correction = LongTextField(rows=2, required=False, help_text="What the case should expect.")
    # A retry reuses its result's row, so only this tells which try the reviewer saw.
    ended = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, result: JobResult, data: QueryDict | None = None, **options: Any) -> None:
        ended = result.finished_at.isoformat() if result.finished_at else ""
        self.was_retried = data is not None and data.get("ended", ended) != ended
        if data is not None:
            data = data.copy()
            data["ended"] = ended
        super().__init__(data, **options)
        self.fields["ended"].initial = ended

    def clean(self) -> None:
        self.cleaned_data.pop("ended", None)
        if self.was_retried:
            raise forms.ValidationError(
                "Nothing was saved, because this result was retried after you opened it. "
                "Read its new answer, then save again."
            )

    def with_keys(self) -> "ReviewForm":
        self.fields["note"].widget.attrs["data-key"] = "n"
        self.fields["correction"].widget.attrs["data-key"] = "c"
        return self


class AssignForm(forms.Form):
    assignees = forms.ModelMultipleChoiceField(
        User.objects.none(),
        label="Assign to",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="They share the results evenly. With nobody ticked, any reviewer may take them.",
    )

    def __init__(self, request: PageRequest, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer(self, "assignees", reviewers_of(request.project).filter(is_machine=False))


class QueueForm(AssignForm):
    field_order = ["selection", "size", "assignees", "blind"]

    selection = forms.ChoiceField(
        label="Results",
        choices=[
            ("sample", "A random sample, which audits the judge"),
            ("fail", "Every failure"),
            ("pass", "Every pass"),
            ("error", "Every error"),
        ],
        initial="sample",
        widget=forms.RadioSelect,
    )
    size = forms.IntegerField(
        label="Sample size",
        min_value=1,
        initial=DEFAULT_SAMPLE,
        help_text="A second sample adds to the first.",
    )
    blind = forms.BooleanField(
        label="Blind: hide the machine's verdict from the reviewer", initial=True, required=False
    )


class JudgeForm(forms.Form):
    judge = forms.ModelChoiceField(LanguageModel.objects.none())

    def __init__(self, request: PageRequest, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer(self, "judge", models_of(request))


class TrialForm(JudgeForm):
    prompt = LongTextField(
        rows=12,
        code=True,
        required=False,
        help_text="It may use {input}, {actual_output}, {expected_output}, {transcript}, "
        "{context}, {reference} and {metadata.NAME}.",
    )


class PairwiseForm(JudgeForm):
    criteria = LongTextField(
        required=False,
        help_text="What makes one answer better. It may use {expected_output} and {metadata.NAME}.",
    )
