"""Algorithms 1 to 3: linearly smoothed AdaBoost, then projected ascent on the sigmoid score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError, Integers
from milp_score.heuristics import MAX_THRESHOLDS, Stumps, boost, make_bins, stop_early
from milp_score.model import whole_number
from milp_score.paper.ascent import combinations, projected_ascent
from milp_score.paper.estimate import Data, Estimate, Fitting, candidates

STOPPING_RULES = ("minimum", "first_rise")
SHARPNESS = (2.0, 5.0, 10.0, 20.0)
STEP = (0.1, 1.0)
PENALTY = (0.01, 0.02, 0.04, 0.08)
_MAX_EXACT_ENTRIES = 1 << 20
_QUANTILES = 256


def boosted_ascent(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    intercept: bool = False,
    seed: int = 0,
    development: Data | None = None,
    test: Data | None = None,
    rounds: int = 400,
    stopping: str = "minimum",
    thresholds: int | None = None,
    sharpness: float | Sequence[float] = SHARPNESS,
    step: float | Sequence[float] = STEP,
    iterations: int = 100,
) -> Estimate:
    """Run Algorithm 1. The estimate's `initial` is the fit before the ascent.

    Args:
        development: `(X, y)` on which to stop the boosting and choose among tuning values.
            Without it, a third of the rows is set aside for that.
        test: `(X, y)` on which to count `test_errors`.
        rounds: The most rounds of boosting, the paper's T.
        stopping: Keep the rounds up to the "minimum" of the development error, or its "first_rise".
        thresholds: Quantiles per column at which a stump may cut. By default every data point
            while `X` has at most 2**20 entries and 65,536 rows, and 256 quantiles beyond.
        sharpness: The sigmoid's scale, the paper's xi: one value, or several to choose from.
        step: The learning rate, the paper's alpha: one value, or several.
        iterations: The most steps of ascent.
    """
    fitting = Fitting(X, y, weights, intercept, seed, test)
    booster = _Booster(fitting, development, rounds, stopping, thresholds)
    return _two_stages(fitting, booster, _ascent(sharpness, step, iterations), {})


def penalised_boosted_ascent(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    intercept: bool = False,
    seed: int = 0,
    development: Data | None = None,
    test: Data | None = None,
    penalty: float | Sequence[float] = PENALTY,
    rounds: int = 400,
    stopping: str = "minimum",
    thresholds: int | None = None,
    sharpness: float | Sequence[float] = SHARPNESS,
    step: float | Sequence[float] = STEP,
    iterations: int = 100,
) -> Estimate:
    """Run Algorithm 3: select columns by Algorithm 2, and run Algorithm 1 on those.

    `penalty` is the paper's rho, added to the weighted error of a stump on a column not yet used.
    Of several values, the one whose boosted classifier does best on the development set is taken.
    The other arguments are those of `boosted_ascent`.
    """
    fitting = Fitting(X, y, weights, intercept, seed, test)
    penalties = np.sort(candidates(penalty, "penalty", zero_allowed=True))[::-1]
    booster = _Booster(fitting, development, rounds, stopping, thresholds)
    ascent = _ascent(sharpness, step, iterations)
    trials = [booster.run(value) for value in penalties]
    best = int(np.argmin([errors for _, errors in trials]))
    selected = np.unique(trials[best][0].columns)
    if len(selected):  # unless every column is constant
        booster.restrict(selected)
    tuning = {"penalty": float(penalties[best]), "selected": len(selected)}
    return _two_stages(fitting, booster, ascent, tuning)


class _Booster:
    """AdaBoost on the training rows, stopped early by the errors on the held-out rows."""

    def __init__(
        self, fitting: Fitting, development: Any, rounds: int, stopping: str, thresholds: int | None
    ) -> None:
        self.rounds, self.stopping = whole_number(rounds, "rounds", minimum=1), stopping
        if stopping not in STOPPING_RULES:
            raise InputError(f"`stopping` is {stopping!r}; choose {' or '.join(STOPPING_RULES)}.")
        if development is None:
            self.training, self.held = next(fitting.folds(3))
        else:
            self.training, self.held = fitting.sample, fitting.held_out(development, "development")
        X = self.training.X
        if thresholds is None:
            exact = X.size <= _MAX_EXACT_ENTRIES and len(X) <= MAX_THRESHOLDS
            thresholds = MAX_THRESHOLDS if exact else _QUANTILES
        if whole_number(thresholds, "thresholds", minimum=2) > MAX_THRESHOLDS:
            raise InputError(f"`thresholds` is {thresholds:,}; choose at most {MAX_THRESHOLDS:,}.")
        self.columns, self.bins = np.arange(X.shape[1]), make_bins(X, thresholds)

    def run(self, penalty: float = 0.0) -> tuple[Stumps, float]:
        """Return the classifier after early stopping, and its development errors."""
        stumps = boost(self.bins, self.training.signs, self.training.weights, self.rounds, penalty)
        errors = stumps.errors_by_round(self.held.X, self.held.signs, self.held.weights)
        kept = stop_early(errors, self.stopping)
        return stumps.first(kept), float(errors[kept - 1]) if kept else np.inf

    def restrict(self, columns: Integers) -> None:
        """See only these columns of `X` from now on."""
        self.training, self.held = self.training.columns(columns), self.held.columns(columns)
        self.columns, self.bins = self.columns[columns], self.bins.of(columns)


def _ascent(sharpness: Any, step: Any, iterations: int) -> tuple[Floats, Floats, int]:
    scales, steps = combinations(candidates(sharpness, "sharpness"), candidates(step, "step"))
    return scales, steps, whole_number(iterations, "iterations", minimum=0)


def _two_stages(
    fitting: Fitting, booster: _Booster, ascent: tuple[Floats, Floats, int], tuning: dict[str, Any]
) -> Estimate:
    """Smooth the boosted classifier into a linear one, and ascend from it."""
    stumps, _ = booster.run()
    slopes, constant = stumps.linear_fit(booster.training.X, booster.training.weights)
    start = np.append(slopes, constant) if fitting.intercept else slopes
    entries = np.append(booster.columns, -1) if fitting.intercept else booster.columns
    coefficients = np.zeros(fitting.size)
    coefficients[entries] = start
    tuning = tuning | {
        "rounds": len(stumps.votes),
        "stopping": booster.stopping,
        "thresholds": booster.bins.thresholds.shape[1],
    }
    initial = fitting.estimate(coefficients, tuning)

    sharpness, step, iterations = ascent
    fits = projected_ascent(booster.training, start, sharpness, step, iterations)
    best = int(booster.held.errors(fits).argmin())
    coefficients[entries] = fits[best]
    chosen = {"sharpness": sharpness.item(best), "step": step.item(best), "iterations": iterations}
    return fitting.estimate(coefficients, tuning | chosen, initial)
