"""Theorem 3.3's estimator: the best of many random points on the sphere."""

import math
from typing import Any

import numpy as np

from milp_score.base import InputError
from milp_score.model import whole_number
from milp_score.paper.estimate import Data, Estimate, Fitting

MAX_EVALUATIONS = 10**11  # points times rows; a few minutes
_BATCH_ENTRIES = 1 << 17


def random_grid(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    intercept: bool = False,
    seed: int = 0,
    test: Data | None = None,
    points: int | None = None,
) -> Estimate:
    """Return the point with the fewest errors among `points` uniform draws from the sphere.

    The default is the theorem's `p * (8 n / p) ** ((p - 1) / 3)`, where p counts the intercept.
    """
    fitting = Fitting(X, y, weights, intercept, seed, test)
    n, p = len(fitting.sample.X), fitting.size
    if points is None:
        digits = math.log10(p) + (p - 1) / 3 * math.log10(8 * n / p)
    else:
        digits = math.log10(whole_number(points, "points", minimum=1))
    if digits > math.log10(MAX_EVALUATIONS // n):
        raise InputError(
            f"The random grid has about 10^{digits:.1f} points for {n:,} rows and {p} "
            f"coefficients, which is out of reach; use fewer columns, or set `points` to at most "
            f"{MAX_EVALUATIONS // n:,}."
        )
    points = max(1, math.ceil(10**digits - 1e-9)) if points is None else int(points)
    best, fewest = np.zeros(p), math.inf
    batch = max(1, _BATCH_ENTRIES // max(n, p))
    for done in range(0, points, batch):
        draws = fitting.rng.standard_normal((min(batch, points - done), p))  # length is irrelevant
        errors = fitting.sample.errors(draws)
        if errors.min() < fewest:
            best, fewest = draws[errors.argmin()], errors.min()
    return fitting.estimate(best, {"points": points})
