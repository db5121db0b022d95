"""Seeded problems too large for the brute force, and ways to prove one or forge its proof."""

import warnings
from dataclasses import replace

import numpy as np

from milp_score import UnprovedWarning, solve
from milp_score.model.counting import half_counts
from milp_score.model.inputs import make_problem
from milp_score.proof.format import read_proof, stamp_of

KINDS = ("continuous", "discrete", "mixed", "collinear", "wide", "odd scale", "few errors")


def prove(path, X, y, **model):
    """Return the result of `solve`, and the proof that it wrote."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnprovedWarning)
        result = solve(X, y, **{"n_jobs": 1, **model}, proof=path)
    return result, read_proof(path)


def middle_case(seed):
    """Return (X, y, keyword arguments of `solve`); the seed runs through `KINDS`."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    sparse = rng.random() < 0.5
    n, p = int(rng.integers(30, 250)), int(rng.integers(5, 14) if sparse else rng.integers(2, 5))
    if kind == "wide":
        n, p = int(rng.integers(8, 25)), int(rng.integers(25, 40))
    elif kind == "few errors":
        n, p, sparse = int(rng.integers(30, 70)), int(rng.integers(6, 16)), False
    X = rng.standard_normal((n, p))
    for j in range(p):
        if kind == "discrete" or (kind in ("mixed", "collinear") and rng.random() < 0.5):
            X[:, j] = rng.poisson(1.5, n) if rng.random() < 0.4 else rng.random(n) < rng.random()
    if kind == "collinear":
        X[:, -1] = X[:, 0] - X[:, -2] / 3 + rng.choice([0, 1e-13, 1e-6]) * rng.standard_normal(n)
    noise = 0.3 if kind == "few errors" else 1.0
    y = np.where(X[:, :2] @ [1, -1] + noise * rng.standard_normal(n) > 0, 1, -1)
    y[:2] = -1, 1
    if kind == "wide":  # the same rows with the other outcome, so that some errors remain
        X[2:5], y[2:5] = X[5:8], -y[5:8]
    model = {"intercept": bool(rng.integers(2))}
    if kind == "odd scale":
        X = (X + model["intercept"] * 10.0 ** rng.integers(0, 7, p)) * 10.0 ** rng.integers(
            -9, 9, p
        )
    weights = [None, None, rng.integers(0, 9, n), rng.random(n), rng.lognormal(0, 3, n)]
    model["weights"] = weights[rng.integers(len(weights))]
    if rng.random() < 0.4:
        model["fix"] = {0: [1.0, (-1.0, 1.0)][rng.integers(2)]}
        choices = [None, (-10, 10), (-0.5, 0.5), {1: (0, np.inf)}, {1: (-2, -0.5)}]
        model["bounds"] = choices[rng.integers(len(choices))]
    if sparse:
        model["sparsity"] = int(rng.integers(1, 4 - ("fix" in model)))
        model |= [{}, {}, {"keep": [2]}, {"groups": [[3, 4]]}][rng.integers(4)]
    return X, y, model


def claiming(proof, X, y, coefficients=None, bound=None, weights=None, **model):
    """Return a proof's records under another claim, with the stamp and the errors made to fit.

    `model` replaces the proof's own, and `bound` is in half-counts: by default, the errors.
    """
    problem = make_problem(X, y, weights=weights, **model)
    coefficients = proof.coefficients if coefficients is None else np.array(coefficients, float)
    spec = problem.spec if model else proof.spec
    errors = half_counts(problem, coefficients)
    claim = {"coefficients": coefficients, "errors": errors, "spec": spec}
    return replace(proof, data=stamp_of(problem), bound=bound or errors, **claim)


def noisy(n, p, seed=0, noise=1.0):
    """Return continuous data in which only the first two columns matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, np.where(X[:, 0] + 2 * X[:, 1] + noise * rng.standard_normal(n) > 0, 1, -1)
