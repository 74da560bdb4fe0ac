"""Reports on a judge in plain words, the same in a terminal and in the console."""

from collections.abc import Iterator

from evalplatform_sdk.lib.text import count
from evalplatform_sdk.stats.intervals import Interval
from evalplatform_sdk.stats.judge_reports import (
    AgreementFigures,
    JudgeAudit,
    PairwiseReport,
    TrialReport,
)
from evalplatform_sdk.stats.wording import p_value, percent

# With fewer, the corrected rate's interval has not been checked by simulation.
FEW_REVIEWS = 20


def audit_summary(audit: JudgeAudit) -> str:
    if not audit.sample_size:
        return "The judge has not been audited: no random sample has been drawn."
    if not audit.reviewed:
        return "The judge has not been audited yet: no sampled result has a pass or fail review."
    return f"The judge agrees with people on {_agreement(audit)}."


def audit_notes(audit: JudgeAudit) -> Iterator[str]:
    if audit.reviewed:
        yield (
            f"It passed {percent(audit.judge_pass_rate)} of {count(audit.scored, 'scored result')}"
            f". People would pass about {percent(audit.corrected_pass_rate)} "
            f"({_interval(audit.corrected_interval)})."
        )
    if audit.waiting:
        left = f"Still to review: {audit.waiting:,} of the {audit.sample_size:,} in the sample."
        caution = " The figures are provisional, and biased if hard results were skipped."
        yield left + caution if audit.reviewed else left
    elif 0 < audit.reviewed < FEW_REVIEWS and audit.sample_size < audit.scored:
        yield f"Fewer than {FEW_REVIEWS} reviews say little. Enlarge the sample."
    if audit.unsure:
        yield f"Left out: {count(audit.unsure, 'sampled result')} on which the reviewer was unsure."
    if audit.errors:
        yield f"Left out: {count(audit.errors, 'result')} that ended as an error."
    if audit.picked_reviews:
        yield f"Not counted: {count(audit.picked_reviews, 'review')} from outside the sample."


def trial_summary(report: TrialReport) -> str:
    contest = report.sample
    if not contest.trial.reviewed:
        return "No result of a random sample was scored, so the trial cannot tell which is better."
    claim = {
        "trial": "The new judge is closer to people than the current one",
        "current": "The new judge is further from people than the current one",
        "neither": "There is no clear difference between the two judges",
    }[contest.closer]
    return (
        f"{claim}. In the random sample, the new one mends {count(contest.fixed, 'verdict')} "
        f"and spoils {contest.regressed:,} ({p_value(contest.p_value)})."
    )


def trial_notes(report: TrialReport) -> Iterator[str]:
    sample, everything = report.sample, report.all_reviewed
    if sample.trial.reviewed:
        yield f"The current judge agrees on {_agreement(sample.current)}."
        yield f"The new judge agrees on {_agreement(sample.trial)}."
    if everything.trial.reviewed > sample.trial.reviewed:
        yield (
            f"On all {count(everything.trial.reviewed, 'reviewed result')} it mends "
            f"{everything.fixed:,} and spoils {everything.regressed:,}. People tend to pick the "
            "current judge's mistakes, which flatters any other."
        )
    if report.errors:
        yield f"Left out: {count(report.errors, 'result')} that the new judge could not score."


def pairwise_summary(report: PairwiseReport) -> str:
    if not report.judged:
        return "No pair has been judged."
    claim = {
        "candidate": "The judge prefers the candidate",
        "baseline": "The judge prefers the baseline",
        "neither": "The judge has no clear preference",
    }[report.preferred]
    return (
        f"{claim}: the candidate won {report.candidate_wins:,}, lost {report.baseline_wins:,} and "
        f"tied {report.ties:,} of {count(report.judged, 'case')}."
    )


def pairwise_notes(report: PairwiseReport) -> Iterator[str]:
    if report.judged:
        yield (
            f"With a tie as half a win, the candidate's win rate is {percent(report.win_rate)} "
            f"({_interval(report.win_rate_interval)}, {p_value(report.p_value)})."
        )
        bias = (
            "There is no clear position bias"
            if report.favoured_position == "neither"
            else f"The judge favours the {report.favoured_position} position"
        )
        yield (
            f"{bias} ({p_value(report.position_p_value)}). It chose alike in both orders on "
            f"{report.consistent:,} of {report.judged:,}, the first answer both times on "
            f"{report.chose_first:,}, and the second on {report.chose_second:,}."
        )
    if report.errors:
        yield f"Left out: {count(report.errors, 'case')} on which the judge gave no choice."
    if report.unpaired:
        yield f"Left out: {count(report.unpaired, 'case')} added, removed, edited or unanswered."


def _agreement(figures: AgreementFigures) -> str:
    kappa = "" if figures.kappa is None else f", kappa {figures.kappa:z.2f}"
    passes = f"{figures.false_passes:,} false pass{'' if figures.false_passes == 1 else 'es'}"
    return (
        f"{figures.agreed:,} of {count(figures.reviewed, 'sampled result')} "
        f"({percent(figures.agreement)}{kappa}), with {passes} and "
        f"{count(figures.false_fails, 'false fail')}"
    )


def _interval(interval: Interval | None) -> str:
    return "95% interval " + " to ".join(map(percent, interval or (None, None)))
