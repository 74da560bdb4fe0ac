"""An execution as one HTML file that needs no server, script or network."""

import re
from collections.abc import Iterator
from pathlib import Path

from django.contrib.staticfiles.finders import find
from django.db.models import Count
from django.template.loader import get_template
from django.templatetags.static import static

from evalplatform_sdk.files.scalars import as_text
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Run
from evals.executions.services.result_records import result_records
from evals.models import Execution
from evals.models.results import JobResultQuerySet

SECTIONS = {"fail": "Failed", "error": "Ended in an error", "pass": "Passed"}
STYLES, ICONS = "console/console.css", "vendor/lucide/icons.svg"
FONT_RULE = re.compile(r"@font-face \{.*?\}", re.S)


def report_chunks(
    execution: Execution, results: JobResultQuerySet, *, instruction: bool
) -> Iterator[bytes]:
    """Rendered a result at a time, from the console's own components."""
    counts = dict(results.order_by().values_list("outcome").annotate(Count("pk")))
    sections = [(o, title, counts[o]) for o, title in SECTIONS.items() if o in counts]
    icons_elsewhere = f'<use href="{static(ICONS)}'

    def rendered(template: str, **context: object) -> bytes:
        html = get_template(f"executions/report/{template}.html").render(
            {"execution": execution, **context}
        )
        return html.replace(icons_elsewhere, '<use href="').encode()

    styles = FONT_RULE.sub("", _static_text(STYLES))
    left_out = execution.total_count - sum(counts.values())
    yield rendered(
        "top", styles=styles, icons=_static_text(ICONS), sections=sections, left_out=left_out
    )
    for outcome, title, count in sections:
        yield rendered("section", outcome=outcome, title=title, count=count)
        section = results.filter(outcome=outcome)
        for record in result_records(execution, section, instruction=instruction):
            yield rendered("result", record=record, **_details(record))
        yield b"</section>\n"
    yield b"</main>\n</body>\n</html>\n"


def _details(record: Json) -> Json:
    run = Run.model_validate({"messages": record["messages"], "context": record["context"]})
    expected = record["expected"]
    return {
        "run": run,
        "input": as_text(record["input"]),
        "accepted": [expected] if isinstance(expected, str) else expected,
        # In a template, `items` would find a function of that name first.
        "functions": list(record["functions"].items()),
    }


def _static_text(name: str) -> str:
    return Path(str(find(name))).read_text(encoding="utf-8")
