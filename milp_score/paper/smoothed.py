"""Section 3.2's l1-penalised smoothed score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from milp_score.base import Floats
from milp_score.model import whole_number
from milp_score.paper.ascent import combinations, projected_ascent, smoothed_gradient
from milp_score.paper.estimate import Data, Estimate, Fitting, Sample, candidates

SHARPNESS = (2.0, 5.0, 10.0)
_PENALTY_SHARES = np.geomspace(0.7, 0.01, 8)


def l1_smoothed_score(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    intercept: bool = False,
    seed: int = 0,
    test: Data | None = None,
    penalty: float | Sequence[float] | None = None,
    sharpness: float | Sequence[float] = SHARPNESS,
    step: float | Sequence[float] = 1.0,
    iterations: int = 100,
    folds: int = 3,
) -> Estimate:
    """Find a local maximum of `SM_n(b) - penalty * |b|_1` on the unit sphere.

    The paper gives no algorithm. This is proximal gradient ascent from the gradient at zero.
    Where `penalty`, `sharpness` or `step` has several values, `folds`-fold cross-validation of
    the errors chooses. The default penalties are eight shares of that gradient's largest entry.
    """
    fitting = Fitting(X, y, weights, intercept, seed, test)
    iterations = whole_number(iterations, "iterations", minimum=0)
    folds = whole_number(folds, "folds", minimum=2)

    def slope_at_zero(sample: Sample) -> Floats:
        return smoothed_gradient(sample, np.zeros(fitting.size), np.array(SHARPNESS[:1]))

    def fit(sample: Sample, penalties: Floats, scales: Floats, steps: Floats) -> Floats:
        return projected_ascent(sample, slope_at_zero(sample), scales, steps, iterations, penalties)

    if penalty is None:
        slopes = slope_at_zero(fitting.sample)[: fitting.sample.X.shape[1]]
        penalty = (np.abs(slopes).max() * _PENALTY_SHARES).tolist()
    grid = combinations(
        candidates(penalty, "penalty", zero_allowed=True),
        candidates(sharpness, "sharpness"),
        candidates(step, "step"),
    )
    best = 0
    if len(grid[0]) > 1:
        errors = [held.errors(fit(training, *grid)) for training, held in fitting.folds(folds)]
        best = int(np.sum(errors, axis=0).argmin())
    chosen = [values[best : best + 1] for values in grid]
    tuning = dict(zip(("penalty", "sharpness", "step"), (v.item() for v in chosen), strict=True))
    return fitting.estimate(fit(fitting.sample, *chosen)[0], tuning | {"iterations": iterations})
