"""Small sparse cases with every support's exact errors."""

from fractions import Fraction
from functools import cache

import numpy as np

from tests.cases import small_case
from tests.oracle import errors_by_support


def _named_case(name):
    rng = np.random.default_rng(3)
    y = np.array([1, -1] * 5)
    if name == "wide":
        return rng.standard_normal((6, 8)).round(2), y[:6], {"sparsity": 2}
    if name == "dummies":
        return rng.integers(0, 2, (10, 5)).astype(float), y, {"sparsity": 3}
    if name == "duplicates":
        return np.tile(rng.standard_normal((10, 2)).round(2), 3), y, {"sparsity": 3}
    if name == "away from zero":
        model = {"sparsity": 2, "fix": {0: 1.0}, "bounds": (0.5, 2)}
        return rng.integers(-3, 4, (10, 6)).astype(float), y, model
    X = rng.standard_normal((10, 5)).round(2)
    X[:, 1] *= 10
    X[:, 3] = (X[:, 1] + 0.1 * y).round(2)  # only the difference of the two predicts
    return X, y, {"sparsity": 2}


CASES = ["wide", "dummies", "duplicates", "joint", "away from zero", *range(60)]


@cache
def case(key):
    """Return X, y, the arguments of `solve`, and a dict from selected columns to errors."""
    X, y, model = _named_case(key) if isinstance(key, str) else small_case(key, sparse=True)
    table = errors_by_support(X, y, **model)
    return X, y, model, {s: Fraction(e).limit_denominator(1000) for s, e in table.items()}


def size_of(columns, model):
    """Count a group of columns once."""
    return len(columns) - sum(len(g) - 1 for g in model.get("groups", ()) if g[0] in columns)


def recount_model(found, X, y, model):
    """Count a listed model's errors from its named coefficients."""
    columns = {f"x{j}": X[:, j] for j in range(X.shape[1])} | {"intercept": np.ones(len(y))}
    index = sum(value * columns[name] for name, value in found.coefficients.items())
    return float(np.sum(model.get("weights", 1) * (1 - y * np.sign(index)) / 2))
