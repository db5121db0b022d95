"""Seeded samples with known coefficients."""

import numpy as np

from milp_score import solve


def logit_sample(n=400, seed=0):
    """Return (X, y) with coefficients (1, 1, -1) and no intercept; the last column is a dummy."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=n), rng.normal(1, 1, n), rng.integers(0, 2, n)])
    return X, X @ [1, 1, -1] + 0.4 * rng.logistic(size=n) > 0


def fit(X=None, y=None, **model):
    """Solve, by default on `logit_sample` with the first coefficient fixed at 1."""
    if X is None:
        X, y = logit_sample()
    return solve(X, y, **{"fix": {0: 1.0}, "n_jobs": 1, **model})
