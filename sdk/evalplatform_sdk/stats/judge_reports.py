"""What is found out about a judge. The JSON forms are public: `--json` and REST both give them."""

from typing import Literal, Self

from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.stats.agreement import Agreement
from evalplatform_sdk.stats.intervals import Interval


class AgreementFigures(Value):
    """The machine's verdicts against people's. Rates run from 0 to 1, and are None when unknown."""

    reviewed: int
    agreed: int
    agreement: float | None
    agreement_interval: Interval | None
    kappa: float | None
    true_passes: int
    false_passes: int
    true_fails: int
    false_fails: int

    @classmethod
    def of(cls, table: Agreement, **more: object) -> Self:
        figures = {
            "reviewed": table.total,
            "agreed": table.agreed,
            "agreement": table.rate,
            "agreement_interval": table.interval,
            "kappa": table.kappa,
        }
        return cls.model_validate(figures | table._asdict() | more)


class FunctionAgreement(AgreementFigures):
    key: str


class JudgeAudit(AgreementFigures):
    """From the random sample alone."""

    execution: str
    sample_size: int
    waiting: int
    unsure: int
    # Reviews of results that people picked, which feed none of these figures.
    picked_reviews: int
    # Both rates are of the scored results.
    scored: int
    errors: int
    judge_pass_rate: float | None
    corrected_pass_rate: float | None
    corrected_interval: Interval | None
    functions: list[FunctionAgreement]


class Contest(Value):
    """The execution's judge and the one on trial, on the same reviewed results."""

    current: AgreementFigures
    trial: AgreementFigures
    # Results on which only the trial, or only the current judge, agrees with people.
    fixed: int
    regressed: int
    p_value: float
    closer: Literal["trial", "current", "neither"]

    @property
    def sides(self) -> list[tuple[str, AgreementFigures]]:
        return [("Current", self.current), ("New", self.trial)]


class TrialReport(Value):
    sample: Contest
    # With the results that people picked, where the current judge is more often wrong.
    all_reviewed: Contest
    errors: int


class PairwiseReport(Value):
    judged: int
    candidate_wins: int
    baseline_wins: int
    ties: int
    errors: int
    unpaired: int
    # The candidate's, with a tie as half a win.
    win_rate: float | None
    win_rate_interval: Interval | None
    p_value: float
    preferred: Literal["candidate", "baseline", "neither"]
    consistent: int
    chose_first: int
    chose_second: int
    wavering: int
    consistency: float | None
    position_p_value: float
    favoured_position: Literal["first", "second", "neither"]
