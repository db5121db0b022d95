"""The score with a sigmoid in place of the sign, and projected ascent on it."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from milp_score.base import Array, Floats

Score = Callable[[Floats], tuple[Floats, Floats]]  # a direction's value and gradient

_BLOCK_ENTRIES = 1 << 17  # a block is read twice, and should still be in the cache
_LEAST_BLOCK_ROWS = 64


def sigmoid_terms(index: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the sum of `weights * (sigmoid(2 * index) - 1/2) * 2`, and each term's derivative.

    `index` is overwritten. It may hold one row per coefficient vector.
    """
    curve = np.tanh(index, out=index)
    value = curve @ weights
    curve *= curve
    np.subtract(1.0, curve, out=curve)
    curve *= weights
    return value, curve


def row_blocks(X: Array, columns: Sequence[int] | None = None) -> Iterator[tuple[slice, Array]]:
    """Yield consecutive rows and their entries, so that a pass never copies all of `X`."""
    step = max(_LEAST_BLOCK_ROWS, _BLOCK_ENTRIES // (len(columns) if columns else X.shape[1]))
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        yield rows, X[rows] if columns is None else X[rows].take(columns, axis=1)


def linear_index(block: Array, coefficients: Floats) -> Floats:
    """Return the index of each row under a vector, or under each row of a matrix of them.

    An entry beyond the block's columns is the intercept.
    """
    p = block.shape[1]
    index = coefficients[..., :p] @ block.T
    if coefficients.shape[-1] > p:
        index += coefficients[..., p:]
    return index


def blockwise_score(
    blocks: Iterator[tuple[slice, Array]], signed_weights: Floats, coefficients: Floats
) -> tuple[Floats, Floats]:
    """Return the sum of `signed_weights * tanh(index)` and its gradient, as in `linear_index`."""
    value, gradient = np.zeros(coefficients.shape[:-1]), np.zeros(coefficients.shape)
    for rows, block in blocks:
        part, slopes = sigmoid_terms(linear_index(block, coefficients), signed_weights[rows])
        value += part
        gradient[..., : block.shape[1]] += slopes @ block
        gradient[..., block.shape[1] :] += slopes.sum(axis=-1, keepdims=True)
    return value, gradient


def unit(vector: Floats) -> Floats:
    """Project a nonzero vector of moderate size onto the sphere."""
    return vector / math.sqrt(vector @ vector)


def ascend(score: Score, direction: Floats, bandwidth: float, steps: int) -> Floats:
    """Climb `score(direction / bandwidth)` on the unit sphere, by at most `steps` evaluations.

    Step lengths follow Barzilai and Borwein, and a step that loses score is retried shorter.
    """
    value, gradient = score(direction / bandwidth)
    gradient -= (gradient @ direction) * direction
    length = bandwidth / 2
    for _ in range(steps):
        slope = math.sqrt(gradient @ gradient)
        if slope < 1e-100 or length < bandwidth / 200:
            break
        trial = unit(direction + (length / slope) * gradient)
        trial_value, trial_gradient = score(trial / bandwidth)
        if trial_value <= value:
            length /= 3
            continue
        trial_gradient -= (trial_gradient @ trial) * trial
        flattening = slope - float(trial_gradient @ gradient) / slope
        newton = math.sqrt(trial_gradient @ trial_gradient) / max(flattening, 1e-100) * length
        direction, value, gradient = trial, trial_value, trial_gradient
        length = min(newton, 4 * length, 1.0)
    return direction
