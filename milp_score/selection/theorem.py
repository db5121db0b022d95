"""Decide on one sample the events that Theorem 3.5 and Corollary 3.6 give probabilities for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from milp_score.engines.enumeration import INFINITE_COUNT
from milp_score.model import Column, blurred_ties
from milp_score.selection import text
from milp_score.selection.extremes import best_lacking, of_full_size, worst_containing
from milp_score.selection.models import (
    IMPOSSIBLE,
    Model,
    Scored,
    model_of,
    selected_names,
    weight_of,
)
from milp_score.selection.restricted import RestrictedFits
from milp_score.selection.truth import Theory, Truth, read_truth
from milp_score.solving import Analysis, Budget


class Verdict(StrEnum):
    """Every verdict but `undecided` is proved."""

    HOLDS = "holds"
    FAILS = "fails"
    VACUOUS = "vacuous"  # there is no pair to compare
    EVERY = "every"
    SOME = "some"  # but not all
    NONE = "none"
    UNDECIDED = "undecided"


_INEQUALITY = {True: Verdict.HOLDS, False: Verdict.FAILS, None: Verdict.UNDECIDED}


@dataclass(frozen=True, eq=False)
class Contest:
    """A model that contains the true support against one that lacks a part of it.

    Where the paper's event fails, the two are the witness. None means that no such model exists.
    """

    verdict: Verdict
    containing: Model | None
    lacking: Model | None

    def to_dict(self) -> dict[str, Any]:
        sides = {"containing": self.containing, "lacking": self.lacking}
        return {"verdict": self.verdict} | {k: m and m.to_dict() for k, m in sides.items()}


@dataclass(frozen=True, eq=False, repr=False)
class TheoremCheck(Analysis):
    """What `check_theorem` returns."""

    true_support: tuple[str, ...]
    sparsity: int
    pair: Contest | None  # (a) the given pair: holds or fails
    all_pairs: Contest  # (b) the worst model that contains it, and the best that does not
    optimal_models: Contest  # (c) the best of each kind: every, some or none
    theory: Theory

    __str__ = text.theorem_text


def check_theorem(
    X: Any,
    y: Any = None,
    sparsity: int | None = None,
    true_support: Iterable[Column] | None = None,
    *,
    beta_true: Any = None,
    pair: Sequence[Iterable[Column]] | None = None,
    constants: Mapping[str, float] | None = None,
    **arguments: Any,
) -> TheoremCheck:
    """Decide whether the models that contain a true support beat those that do not.

    Args:
        X, y: Covariates and outcomes, or a table and a formula as for `solve_table`.
        sparsity: s0, the size of the models.
        true_support: The true model's columns. Or give `beta_true`, its coefficients.
        pair: Two lists of columns, one of which contains the true support.
        constants: `{"alpha": ..., "C": ..., "c": ...}` of the paper's (A1) and (A2), from which
            its beta-min threshold follows.
        arguments: Those of `solve` or `solve_table`. `time_limit` covers the whole check.
    """
    budget = Budget.of(X, y, {"sparsity": sparsity, **arguments})
    fits = RestrictedFits(budget)
    truth = read_truth(fits.problem, true_support, beta_true, pair, constants)
    return budget.conduct("The check of the theorem", decide, fits, truth)


def decide(fits: RestrictedFits, truth: Truth, later: int = 0) -> TheoremCheck:
    """Run the searches, the cheap ones first, and leave time for `later` ones of the full size."""
    true, size, slack = truth.support, fits.size, fits.slack
    spare = size - len(true)
    quick = 1 / (2 + len(true) + later)
    pair = truth.pair and [fits.containing(support, quick) for support in truth.pair]
    best = worst = IMPOSSIBLE
    if spare >= 0:
        best = fits.containing(true, quick, spare)
        worst = worst_containing(fits, true, best, quick)
    lacking = rival = IMPOSSIBLE
    if true:
        to_beat = min(INFINITE_COUNT, (worst if worst.exact else best).high + slack + 1)
        lacking = best_lacking(fits, true, to_beat, later)
    if true and size < len(fits.spec.groups):
        rival = of_full_size(fits, true, lacking, 1 / (1 + later))

    def contest(verdict: Verdict, *sides: Scored) -> Contest:
        models = [None if s.low >= INFINITE_COUNT else model_of(fits.problem, s) for s in sides]
        return Contest(verdict, *models)

    theory, first = truth.theory, None
    if pair:
        first = contest(_INEQUALITY[pair[1].beats(pair[0], slack)], pair[1], pair[0])
        if any(len(scored.support) != size for scored in pair):
            reason = f"Theorem 3.5 compares models of size {size}, and the given pair is smaller."
            theory = replace(theory, outside=(*theory.outside, reason))
    vacuous = INFINITE_COUNT in (worst.low, rival.low)
    verdict = Verdict.VACUOUS if vacuous else _INEQUALITY[worst.beats(rival, slack)]
    second = contest(verdict, worst, rival)
    third = contest(_optimal_models(best, lacking, slack), best, lacking)
    proved = all(scored.exact for scored in (*(pair or ()), best, worst, lacking, rival))
    proved &= not blurred_ties(fits.problem, weight_of(fits.problem, fits.best.high))
    names = selected_names(fits.spec, true)
    return TheoremCheck(*fits.budget.ending(proved), names, size, first, second, third, theory)


def _optimal_models(containing: Scored, lacking: Scored, slack: int) -> Verdict:
    if lacking.low >= INFINITE_COUNT or containing.beats(lacking, slack):
        return Verdict.EVERY
    if containing.low >= INFINITE_COUNT or lacking.beats(containing, slack):
        return Verdict.NONE
    return Verdict.SOME if containing.exact and lacking.exact else Verdict.UNDECIDED
