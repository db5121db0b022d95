"""What the paper's estimators are measured against: logistic regression, and a random grid."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError
from milp_score.model import whole_number
from milp_score.paper.estimate import Data, Estimate, Fitting, Observations, candidates

_COLLINEAR = 1e-12
_PENALTY_SHARES = np.geomspace(0.7, 0.005, 10)
_INTERCEPT_SCALING = 10.0  # liblinear penalises the intercept too, but this many times less
MAX_EVALUATIONS = 10**11  # points times rows; a few minutes
_BATCH_ENTRIES = 1 << 17


def logistic(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    intercept: bool = False,
    seed: int = 0,
    test: Data | None = None,
    iterations: int = 1000,
) -> Estimate:
    """Fit logistic regression without a penalty, by at most `iterations` steps of L-BFGS.

    The fit does not depend on the columns' units, nor on their origins if there is an intercept.
    """
    fitting = Fitting(X, y, weights, intercept, seed, test)
    iterations = whole_number(iterations, "iterations", minimum=1)
    sample, coefficients = fitting.sample, np.zeros(fitting.size)
    design = np.column_stack([sample.X, np.ones(len(sample.X))])[:, : fitting.size]
    # L-BFGS stalls on columns such as an income and a year, so it gets orthonormal ones.
    if (axes := _orthonormal_axes(design, sample.weights)).size:
        whitened = replace(sample, X=design @ axes)
        coefficients = axes @ _fit(whitened, False, C=np.inf, max_iter=iterations, tol=1e-8)
    return fitting.estimate(coefficients, {"iterations": iterations})


def _orthonormal_axes(design: Floats, weights: Floats) -> Floats:
    """Return a basis of the coefficients in which the columns' second moment is the identity."""
    weighted = design * np.sqrt(weights / weights.sum())[:, None]
    sizes = np.abs(weighted).max(axis=0)
    sizes[sizes == 0] = np.inf
    triangle = np.linalg.qr(weighted / sizes, mode="r")
    _, values, directions = np.linalg.svd(triangle, full_matrices=False)
    kept = values > _COLLINEAR * values[0]
    return directions[kept].T / values[kept] / sizes[:, None]


def l1_logistic(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    intercept: bool = False,
    seed: int = 0,
    test: Data | None = None,
    penalty: float | Sequence[float] | None = None,
    folds: int = 3,
) -> Estimate:
    """Minimise the mean logistic loss plus `penalty * |b|_1`.

    Of several penalties, `folds`-fold cross-validation of the errors chooses. The default is ten
    shares of the least penalty that selects no column.
    """
    import sklearn

    fitting = Fitting(X, y, weights, intercept, seed, test)
    folds, whole = whole_number(folds, "folds", minimum=2), fitting.sample
    if penalty is None:
        shares = whole.weights / whole.weights.sum()
        residuals = whole.signs - fitting.intercept * (shares @ whole.signs)
        emptying = np.abs((shares * residuals) @ whole.X).max() / 2 or 1.0
        penalty = (emptying * _PENALTY_SHARES).tolist()
    penalties = np.sort(candidates(penalty, "penalty"))[::-1]
    version = tuple(map(int, re.findall(r"\d+", sklearn.__version__)[:2]))
    lasso = {"l1_ratio": 1.0} if version >= (1, 8) else {"penalty": "l1"}
    settings = {"solver": "liblinear", "intercept_scaling": _INTERCEPT_SCALING, **lasso}
    settings["random_state"] = int(fitting.rng.integers(2**31))

    def fit(sample: Observations, value: float) -> Floats:
        strength = 1 / (value * len(sample.X))
        return _fit(sample, fitting.intercept, C=strength, max_iter=1000, **settings)

    errors = np.zeros(len(penalties))
    if len(penalties) > 1:
        for training, held in fitting.folds(folds):
            errors += held.errors(np.array([fit(training, value) for value in penalties]))
    chosen = float(penalties[errors.argmin()])
    return fitting.estimate(fit(whole, chosen), {"penalty": chosen})


def _fit(sample: Observations, intercept: bool, **settings: Any) -> Floats:
    from sklearn.linear_model import LogisticRegression  # slow to import

    model = LogisticRegression(fit_intercept=intercept, **settings)
    model.fit(sample.X, sample.signs, sample_weight=sample.weights / sample.weights.mean())
    return np.append(model.coef_[0], model.intercept_ if intercept else [])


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
    """Return Theorem 3.3's estimator: the best of `points` uniform draws from the sphere.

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
