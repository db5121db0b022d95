"""Projected gradient ascent with a fixed step, for many tuning values in the same passes."""

import numpy as np

from milp_score.base import Floats
from milp_score.heuristics import blockwise_score, row_blocks
from milp_score.paper.estimate import Sample, on_sphere

_SETTLED = 1e-6


def combinations(*values: Floats) -> list[Floats]:
    """Return each parameter's value in every combination, as columns."""
    return [grid.reshape(-1, 1) for grid in np.meshgrid(*values, indexing="ij")]


def smoothed_gradient(sample: Sample, coefficients: Floats, sharpness: Floats) -> Floats:
    """Return the gradient of the paper's SM_n, the mean of `y / 2 * sigmoid(sharpness * x'b)`."""
    signed = sample.signs * sample.weights / (4 * sample.weights.sum())
    _, gradient = blockwise_score(row_blocks(sample.X), signed, coefficients * sharpness / 2)
    return gradient * sharpness / 2


def projected_ascent(
    sample: Sample,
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
