"""Seeded small instances, most of them degenerate, and the real data sets where they exist."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from benchmarks.instances import DATA
from milp_score.engines.enumeration import cone_search, fallback, opposites

_BOUNDS = [(-1, 1), (-2, 0.5), (0, 3), (-1.5, 0), (0.5, 2), (-np.inf, 1), (0, np.inf), (1, 1)]


def real_data(name):
    """Return (covariates as a frame, outcome), or skip the test when the file is absent."""
    path = DATA / f"{name}.csv"
    if not path.exists():
        pytest.skip(f"{name}.csv is not distributed with the project")
    frame = pd.read_csv(path)
    return frame.drop(columns="Y"), frame["Y"].to_numpy()


@contextmanager
def pairing_always():
    """Have every sweep pair its rows, as otherwise only those of long searches do."""
    with (
        mock.patch.object(cone_search, "pairs_pay", return_value=True),
        mock.patch.object(opposites, "WORTHWHILE", (2, 0.0)),
    ):
        yield


def simplices_first():
    """Have the search that backs up stalled boxes go first, and alone until it ends."""
    return mock.patch.object(fallback.Fallback, "share", return_value=1e9)


def _covariates(rng, n, p):
    kinds = [
        lambda: rng.integers(0, 2, n),
        lambda: rng.integers(-1, 2, n),
        lambda: rng.poisson(1.0, n),
        lambda: rng.integers(-5, 6, n) / 10,
        lambda: rng.standard_normal(n).round(3),
    ]
    shared = rng.integers(len(kinds) + 3)
    picks = [shared if shared < len(kinds) else rng.integers(len(kinds)) for _ in range(p)]
    X = np.column_stack([kinds[k]() for k in picks]).astype(float)
    twist, (a, b, c) = rng.integers(12), rng.integers(p, size=3)
    if twist == 0:
        X[:, a] = X[:, b]
    elif twist == 1:
        X[:, a] = (X[:, b] - 2 * X[:, c]).round(3)
    elif twist == 2:
        X[:, a] = rng.choice([0, 1, 2.5])
    elif twist == 3:
        X[n // 2 :] = X[: n - n // 2]
    elif twist == 4:
        X[rng.integers(n)] = 0
    return X


def small_case(seed, sparse=False):
    """Return (X, y, keyword arguments of `solve`), small enough for the brute force."""
    rng = np.random.default_rng([seed, sparse])
    n = int(rng.integers(2, 15))
    p = int(rng.integers(2, 7) if sparse else rng.integers(1, 5))
    X = _covariates(rng, n, p)
    y = np.where(rng.choice([0, 1]) * X @ rng.normal(size=p) + rng.normal(size=n) > 0, 1, -1)
    y[:2] = rng.permutation([-1, 1])
    model = {"intercept": bool(rng.integers(2)) and (sparse or p < 4 or n < 12)}
    if rng.random() < 0.4:
        model["weights"] = rng.integers(0, 5, n) / rng.choice([1, 10])
        model["weights"][0] += 1
    if rng.random() < 0.4:
        model["fix"] = {0: [1.0, -2.0, (-1.0, 1.0)][rng.integers(3)]}
        if p > 2 and rng.random() < 0.15:
            model["fix"][1] = float(rng.choice([0, 1, -1]))
        style = rng.integers(3)
        if style == 1:
            model["bounds"] = _BOUNDS[rng.integers(len(_BOUNDS) - 1)]
        elif style == 2:
            free = [j for j in range(p) if j not in model["fix"]]
            free += ["intercept"] * model["intercept"]
            model["bounds"] = {j: _BOUNDS[rng.integers(len(_BOUNDS))] for j in free}
    if sparse:
        model["sparsity"] = int(rng.integers(1, 3 if "fix" in model or model["intercept"] else 4))
        extra = rng.integers(5)
        if extra == 0 and p > 2:
            model["keep"] = [p - 1]
        elif extra == 1 and p > 3:
            model["groups"] = [[p - 2, p - 1]]
    return X, y, model


def restricted_case(seed, sparse=False):
    """Return (X, y, arguments of `solve`, those of the brute force), with random restrictions."""
    X, y, model = small_case(seed, sparse)
    rng, p = np.random.default_rng([seed, sparse, 2]), X.shape[1]
    if rng.random() < 0.5:  # rows that can lie on a constraint
        X, model["intercept"] = rng.integers(-1, 2, X.shape).astype(float), False
    # The search leaves out ties on a bound other than 0.
    if model.pop("bounds", None) is not None:
        model["bounds"] = {j: (0, np.inf) for j in range(p) if j not in model["fix"] and j % 2}
    entries, texts, weak = [*range(p), *["intercept"] * model["intercept"]], [], []
    for _ in range(rng.integers(not sparse, 4)):
        chosen = rng.permutation(len(entries))[: rng.choice([1, 1, 2, 2, 2, 3])]
        own = {entries[k]: float(rng.choice([1, -1, 1, -1, 1, -1, 2, -3, 0.5])) for k in chosen}
        least = float(rng.choice([0, 0, 1, -1, 0.5])) if "fix" in model else 0.0
        left = " + ".join(f"{a} * {j if j == 'intercept' else f'x{j}'}" for j, a in own.items())
        kind, opposite = rng.integers(8), ({j: -a for j, a in own.items()}, -least)
        texts.append([f"{left} = {least}", f"{least} <= {left} <= {least}"][kind % 2])
        weak += [(own, least), opposite]
        if kind > 1:
            texts[-1] = f"{left} >= {least}"
            weak.pop()
    if sparse and rng.random() < 0.6:
        free = [j for j in range(1, p) if j not in (*model.get("keep", ()), *model.get("fix", ()))]
        model["hierarchy"] = {
            j: rng.permutation(j)[: rng.integers(1, 3)].tolist() for j in free if rng.random() < 0.5
        }
    return X, y, model | {"constraints": texts}, model | {"constraints": weak}


def medium_case(seed, sparse=False):
    """Return a degenerate case that is too large for the brute force, but not for any engine."""
    rng = np.random.default_rng([seed, sparse, 1])
    n, p = int(rng.integers(30, 70)), int(rng.integers(6, 11) if sparse else rng.integers(3, 6))
    X = _covariates(rng, n, p)
    index = (X - X.mean(axis=0)) @ (rng.normal(size=p) / (X.std(axis=0) + 0.1))
    y = np.where(index + 0.6 * index.std() * rng.normal(size=n) > 0, 1, -1)
    y[:2] = -1, 1
    model = {"intercept": bool(rng.integers(3))}
    if rng.random() < 0.4:
        model["weights"] = rng.integers(1, 5, n) if rng.random() < 0.5 else rng.exponential(size=n)
    if rng.random() < 0.3:
        model |= {"fix": {0: (-1.0, 1.0)}, "bounds": _BOUNDS[rng.integers(len(_BOUNDS) - 1)]}
    if sparse:
        model["sparsity"] = int(rng.integers(1, 4))
    return X, y, model


def recount(result, X, y, weights=None):
    """Count a result's errors the way a user would."""
    sides = np.sign(np.asarray(X, dtype=float) @ result.coef + result.intercept)
    outcome = np.where(np.asarray(y) == result.labels[1], 1, -1)
    return float(np.sum((1 if weights is None else weights) * (1 - outcome * sides) / 2))
