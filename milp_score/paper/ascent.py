"""Projected gradient ascent on the sigmoid score, and section 3.2's l1-penalised estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from milp_score.base import Floats
from milp_score.heuristics import blockwise_score, row_blocks
from milp_score.model import whole_number
from milp_score.paper.estimate import Data, Estimate, Fitting, Observations, candidates, on_sphere

_SETTLED = 1e-6
SHARPNESS = (2.0, 5.0, 10.0)
_PENALTY_SHARES = np.geomspace(0.7, 0.01, 8)


def combinations(*values: Floats) -> list[Floats]:
    """Return each parameter's value in every combination, as columns."""
    return [grid.reshape(-1, 1) for grid in np.meshgrid(*values, indexing="ij")]


def smoothed_gradient(sample: Observations, coefficients: Floats, sharpness: Floats) -> Floats:
    """Return the gradient of the paper's SM_n, the mean of `y / 2 * sigmoid(sharpness * x'b)`."""
    signed = sample.signs * sample.weights / (4 * sample.weights.sum())
    _, gradient = blockwise_score(row_blocks(sample.X), signed, coefficients * sharpness / 2)
    return gradient * sharpness / 2


def projected_ascent(
    sample: Observations,
    start: Floats,
    sharpness: Floats,
    step: Floats,
    iterations: int,
    penalty: Floats | None = None,
) -> Floats:
    """Return one coefficient vector for each row of the columns `sharpness`, `step` and `penalty`.

    With an l1 `penalty`, each step is followed by soft thresholding, which spares the intercept.
    """
    p = sample.X.shape[1]
    fits = np.tile(on_sphere(start), (len(sharpness), 1))
    moving = np.arange(len(fits))
    for _ in range(iterations):
        before = fits[moving]
        after = before + step[moving] * smoothed_gradient(sample, before, sharpness[moving])
        if penalty is not None:
            cut = step[moving] * penalty[moving]
            after[:, :p] -= np.clip(after[:, :p], -cut, cut)
        alive = after.any(axis=1, keepdims=True)  # a step to zero would leave the sphere
        after = np.where(alive, on_sphere(after), before)
        fits[moving] = after
        moving = moving[np.abs(after - before).max(axis=1) > _SETTLED]
        if not len(moving):
            break
    return fits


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

    def slope_at_zero(sample: Observations) -> Floats:
        return smoothed_gradient(sample, np.zeros(fitting.size), np.array(SHARPNESS[:1]))

    def fit(sample: Observations, penalties: Floats, scales: Floats, steps: Floats) -> Floats:
        return projected_ascent(sample, slope_at_zero(sample), scales, steps, iterations, penalties)

    if penalty is None:
        slopes = slope_at_zero(fitting.sample)[: fitting.sample.X.shape[1]]
        penalty = (np.abs(slopes).max() * _PENALTY_SHARES).tolist()
    penalties = candidates(penalty, "penalty", zero_allowed=True)
    grid = combinations(penalties, candidates(sharpness, "sharpness"), candidates(step, "step"))
    best = 0
    if len(grid[0]) > 1:
        errors = [held.errors(fit(training, *grid)) for training, held in fitting.folds(folds)]
        best = int(np.sum(errors, axis=0).argmin())
    chosen = [values[best : best + 1] for values in grid]
    tuning = dict(zip(("penalty", "sharpness", "step"), (v.item() for v in chosen), strict=True))
    return fitting.estimate(fit(fitting.sample, *chosen)[0], tuning | {"iterations": iterations})
