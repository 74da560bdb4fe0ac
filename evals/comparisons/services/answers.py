"""Cases with what each side answered, as a check's page and the reports list them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from evalplatform.accounts.models import User
from evalplatform_sdk.stats.check_report import describe_sides
from evalplatform_sdk.stats.decision import CheckedCase
from evalplatform_sdk.stats.transcript_diff import Parting
from evalplatform_sdk.stats.wording import describe_trials
from evals.comparisons.services.changes import CasePair
from evals.models import Execution, JobResult


class Answer(NamedTuple):
    # None for a baseline file, which holds outcomes and no text.
    result: JobResult | None = None
    # Such as "passed 2 of 5". Empty if this side did not run the case.
    runs: str = ""

    @property
    def output(self) -> str:
        return self.result.transcript.output if self.result and self.result.transcript else ""


class Answers(NamedTuple):
    key: str
    baseline: Answer
    candidate: Answer

    @property
    def input(self) -> str:
        result = self.candidate.result or self.baseline.result
        return (result.version.input_text if result else "") or self.key

    @property
    def parting(self) -> Parting | None:
        """The first tool call in which the two differ."""
        before, after = self.baseline.result, self.candidate.result
        return (
            CasePair(self.key, before, after, [], []).first_parting_call
            if before and after
            else None
        )

    def counting(self, case: CheckedCase) -> "Answers":
        """With a check's counts, which cover its reruns too."""
        before, after = describe_sides(case)
        return Answers(
            self.key, Answer(self.baseline.result, before), Answer(self.candidate.result, after)
        )


def both_answers(
    *,
    actor: User,
    baseline: Execution | None,
    candidate: Execution,
    keys: Sequence[str],
    improved: bool = False,
) -> list[Answers]:
    """Of a case's repeats, one that passed before and one that failed after, or the reverse."""
    telling = ("fail", "pass") if improved else ("pass", "fail")
    before = _answers(actor, baseline, keys, telling[0]) if baseline else {}
    after = _answers(actor, candidate, keys, telling[1])
    return [Answers(key, before.get(key, Answer()), after.get(key, Answer())) for key in keys]


def _answers(
    actor: User, execution: Execution, keys: Sequence[str], telling: str
) -> dict[str, Answer]:
    results = JobResult.objects.visible_to(actor).filter(execution=execution, case__key__in=keys)
    repeats: dict[str, dict[UUID, str]] = defaultdict(dict)
    ended = results.exclude(outcome="").in_order()
    for key, pk, outcome in ended.values_list("case__key", "pk", "outcome"):
        repeats[key][pk] = outcome
    chosen = {
        key: max(own, key=lambda pk: (own[pk] == telling, own[pk] == "error"))
        for key, own in repeats.items()
    }
    shown = JobResult.objects.select_related("version", "transcript").in_bulk(chosen.values())
    return {key: Answer(shown[pk], _runs(*repeats[key].values())) for key, pk in chosen.items()}


def _runs(*outcomes: str) -> str:
    return describe_trials(outcomes.count("pass"), outcomes.count("error"), len(outcomes))
