"""Algorithms 1 to 3: linearly smoothed AdaBoost, then projected ascent on the sigmoid score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError, Integers
from milp_score.heuristics import MAX_THRESHOLDS, Bins, Stumps, boost, make_bins, stop_early
from milp_score.model import whole_number
from milp_score.paper.ascent import combinations, projected_ascent
from milp_score.paper.estimate import Data, Estimate, Fitting, Observations, candidates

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
    booster = _booster(fitting, development, rounds, stopping, thresholds)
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
    booster = _booster(fitting, development, rounds, stopping, thresholds)
    ascent = _ascent(sharpness, step, iterations)
    trials = [booster.run(value) for value in penalties]
    best = int(np.argmin([errors for _, errors in trials]))
    selected = np.unique(trials[best][0].columns)
    tuning = {"penalty": float(penalties[best]), "selected": len(selected)}
    # Nothing is selected only if every column is constant.
    return _two_stages(fitting, booster.on(selected) if len(selected) else booster, ascent, tuning)


@dataclass(frozen=True, eq=False)
class _Booster:
    training: Observations
    development: Observations
    columns: Integers  # of the whole `X`, which are those that it sees
    bins: Bins
    rounds: int
    stopping: str

    def run(self, penalty: float = 0.0) -> tuple[Stumps, float]:
        """Return the classifier after early stopping, and its development errors."""
        training, held = self.training, self.development
        stumps = boost(self.bins, training.signs, training.weights, self.rounds, penalty)
        errors = stumps.errors_by_round(held.X, held.signs, held.weights)
        kept = stop_early(errors, self.stopping)
        return stumps.first(kept), float(errors[kept - 1]) if kept else np.inf

    def on(self, columns: Integers) -> "_Booster":
        samples = self.training.columns(columns), self.development.columns(columns)
        return _Booster(*samples, columns, self.bins.of(columns), self.rounds, self.stopping)


def _booster(
    fitting: Fitting, development: Data | None, rounds: int, stopping: str, thresholds: int | None
) -> _Booster:
    rounds = whole_number(rounds, "rounds", minimum=1)
    if stopping not in STOPPING_RULES:
        raise InputError(f"`stopping` is {stopping!r}; choose {' or '.join(STOPPING_RULES)}.")
    if development is None:
        training, held = next(fitting.folds(3))
    else:
        training, held = fitting.sample, fitting.held_out(development, "development")
    if thresholds is None:
        exact = training.X.size <= _MAX_EXACT_ENTRIES and len(training.X) <= MAX_THRESHOLDS
        thresholds = MAX_THRESHOLDS if exact else _QUANTILES
    if whole_number(thresholds, "thresholds", minimum=2) > MAX_THRESHOLDS:
        raise InputError(f"`thresholds` is {thresholds:,}; choose at most {MAX_THRESHOLDS:,}.")
    columns, bins = np.arange(training.X.shape[1]), make_bins(training.X, thresholds)
    return _Booster(training, held, columns, bins, rounds, stopping)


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
    best = int(booster.development.errors(fits).argmin())
    coefficients[entries] = fits[best]
    chosen = {"sharpness": sharpness.item(best), "step": step.item(best), "iterations": iterations}
    return fitting.estimate(coefficients, tuning | chosen, initial)
