"""The paper's initial estimates, on as many rows and rounds as a warm start can afford."""

from collections.abc import Sequence

import numpy as np

from milp_score.base import Booleans, Floats
from milp_score.heuristics.sphere import sample_rows
from milp_score.heuristics.stumps import boost, make_bins, stop_early
from milp_score.model import Problem

_THRESHOLDS = 16
_MAX_ROWS = 3000
_MAX_ENTRIES = 1 << 20
_MAX_WORK = 1 << 25


def boosted_fit(
    problem: Problem,
    columns: Sequence[int],
    rounds: int,
    rng: np.random.Generator,
    penalty: float = 0.0,
    exempt: Booleans | None = None,
) -> Floats:
    """Return the coefficient vector of linearly smoothed AdaBoost on these ascending entries.

    A third of the rows decide when to stop. The vector may be zero, and ignores `fix` and `bounds`.
    """
    p = problem.X.shape[1]
    coefficients = np.zeros(problem.spec.size)
    real = np.array([j for j in columns if j < p], dtype=np.int64)
    if not len(real):
        return coefficients
    size = min(_MAX_ROWS, 100 + 40 * len(real), 3 + _MAX_ENTRIES // len(real))
    rows = sample_rows(problem, size, rng)
    X, signs, weights = problem.X[rows[:, None], real], problem.signs[rows], problem.weights[rows]
    held_out, training = slice(len(rows) // 3), slice(len(rows) // 3, None)
    bins = make_bins(X[training], _THRESHOLDS)
    rounds = min(rounds, _MAX_WORK // X.size)
    exempt = None if exempt is None else exempt[real]
    stumps = boost(bins, signs[training], weights[training], rounds, penalty, exempt)
    errors = stumps.errors_by_round(X[held_out], signs[held_out], weights[held_out])
    coefficients[real], constant = stumps.first(stop_early(errors)).linear_fit(X, weights)
    coefficients[p:] = constant
    return coefficients
