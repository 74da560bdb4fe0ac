"""Names a case that came without an id by its input, since a hash tells a reader nothing."""

import re

from evalplatform_sdk.files.keys import is_assigned
from evalplatform_sdk.lib.text import one_line
from evals.models import Check, JobResult


def with_inputs(check: Check, text: str) -> str:
    words = re.split(r"([\w-]+)", text)
    first_runs = JobResult.objects.filter(execution=check.candidate_id, repeat=0)
    named = first_runs.filter(case__key__in=set(filter(is_assigned, words)))
    inputs = dict(named.values_list("case__key", "version__input_text"))
    return "".join(f"“{one_line(inputs[word], 60)}”" if word in inputs else word for word in words)
