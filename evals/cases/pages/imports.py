"""The import page. The file stays in the browser, which sends it again with each choice."""

from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from evalplatform.accounts.models import RoleName
from evalplatform.web import PageRequest, is_htmx, open_record, page, posted, service_errors
from evalplatform_sdk.files.columns import PARTS
from evalplatform_sdk.files.formats import EXTENSIONS
from evalplatform_sdk.files.preview import Preview, preview
from evalplatform_sdk.files.reader import Choices
from evalplatform_sdk.files.source import located, read_stream
from evals.cases.services.imports import import_cases
from evals.models import EvalSet

CASES_SHOWN = 10
SETS_SUGGESTED = 200
MAIN_PARTS = ("input", "expected", "id", "tags")
ENCODINGS = {
    "": "UTF-8, or as the file marks itself",
    "windows-1252": "Western European (windows-1252)",
    "windows-1250": "Central European (windows-1250)",
    "windows-1251": "Cyrillic (windows-1251)",
    "windows-1254": "Turkish (windows-1254)",
    "windows-1256": "Arabic (windows-1256)",
    "macintosh": "Older Mac (macintosh)",
    "shift_jis": "Japanese (shift_jis)",
    "gb18030": "Simplified Chinese (gb18030)",
    "big5": "Traditional Chinese (big5)",
    "euc-kr": "Korean (euc-kr)",
    "utf-16le": "UTF-16 without a mark",
}


class ImportForm(forms.Form):
    file = forms.FileField(
        allow_empty_file=True,
        widget=forms.FileInput({"accept": ",".join([*EXTENSIONS, ".txt", ".gz"])}),
        help_text="CSV, TSV, xlsx, JSON, JSONL or YAML. Files of promptfoo, Inspect, OpenAI Evals, "
        "DeepEval and Google ADK work as they are.",
        error_messages={"required": "Choose a file."},
    )
    name = forms.CharField(
        label="Eval set",
        max_length=255,
        required=False,
        widget=forms.TextInput({"list": "sets", "autocomplete": "off"}),
        help_text="A new name, or an existing set to update. By default, the file's name.",
    )
    replace = forms.BooleanField(label="Remove the set's cases that the file lacks", required=False)

    def choices(self) -> Choices:
        """Those made in the preview. Another file or sheet has other columns."""
        if self.data.get("for_file") != self.cleaned_data["file"].name:
            return Choices()
        sheet = self.data.get("sheet", "")
        pairs = self.data.getlist("column") if self.data.get("for_sheet") == sheet else []  # type: ignore[attr-defined]
        return Choices.of(filter(None, pairs), sheet, self.data.get("encoding", ""))


class Picker(NamedTuple):
    """The menu that gives one part of a case its column."""

    part: str
    label: str
    found: str
    chosen: str | None


@page(evals=True, role=RoleName.EDITOR)
def import_anywhere(request: PageRequest) -> HttpResponse:
    return _import_page(request, None)


@page()
def import_into_set(request: PageRequest, pk: UUID) -> HttpResponse:
    eval_set = open_record(request, EvalSet, pk, to_change=True)
    return _import_page(request, eval_set)


def _import_page(request: PageRequest, eval_set: EvalSet | None) -> HttpResponse:
    form = ImportForm(posted(request), request.FILES or None)
    sets = EvalSet.objects.editable_by(request.user).filter(project=request.project)
    names = sets.order_by("name").values_list("name", flat=True)[:SETS_SUGGESTED]
    context: dict[str, Any] = {"form": form, "eval_set": eval_set, "set_names": names}
    if form.is_valid():
        with service_errors(form):
            upload, choices = form.cleaned_data["file"], form.choices()
            with located(upload.name):
                seen = preview(read_stream(upload, upload.name), upload.name, choices)
            context |= _preview_context(upload.name, seen, choices)
            if seen.found:
                imported = import_cases(
                    actor=request.user,
                    project=request.project,
                    into=eval_set or form.cleaned_data["name"] or _stem(upload.name),
                    found=seen.found,
                    replace=form.cleaned_data["replace"],
                    dry_run="import" not in request.POST,
                )
                context |= {"imported": imported, "cases": seen.found.cases[:CASES_SHOWN]}
    return render(
        request,
        "cases/import/preview.html" if is_htmx(request) else "cases/import/page.html",
        context,
    )


def _stem(name: str) -> str:
    return PurePath(name.removesuffix(".gz")).stem


def _preview_context(name: str, seen: Preview, choices: Choices) -> dict[str, Any]:
    def picker(part: str) -> Picker:
        label = part.replace("_", " ").capitalize()
        return Picker(part, label, seen.mapping.get(part, ""), choices.columns.get(part))

    asks_encoding = choices.encoding or (seen.problem and seen.problem.field == "encoding")
    others = [picker(part) for part in PARTS if part not in MAIN_PARTS]
    problem_part = seen.problem and seen.problem.field
    return {
        "file_name": name,
        "preview": seen,
        "choices": choices,
        "encodings": ENCODINGS.items() if asks_encoding else (),
        "pickers": [picker(part) for part in MAIN_PARTS],
        "other_pickers": others,
        "others_open": any(p.chosen is not None or p.part == problem_part for p in others),
    }
