"""Seeded models in badly conditioned columns, each with a rule whose errors are known."""

import warnings
from fractions import Fraction
from math import comb
from typing import NamedTuple

import numpy as np

from milp_score import UnprovedWarning, solve, verify
from tests.cases import recount

CODES = (9999, 99999999, -999999, 999999999999)


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    model: dict
    errors: float  # of the known rule
    margin: float  # its least |x'b| over sum |x_j b_j|


def coded_age():
    """Return an age with a missing-value code and its dummy, on which a rule makes no error."""
    rng = np.random.default_rng(1)
    x, age, missing = rng.integers(-50, 51, 200), rng.integers(18, 80, 200), rng.random(200) < 0.4
    X = np.column_stack([x, np.where(missing, 99999999, age), missing]).astype(float)
    return X, X @ [1, 1, 50 - 99999999] - 49.5 > 0


def _powers(rng, n):
    degree, offset = rng.integers(2, 5), int(rng.choice([40, 1990, 2020, 5000]))
    t = rng.integers(-3, 4, n) if rng.random() < 0.6 else rng.integers(-20, 21, n)
    change = [[comb(k, j) * offset ** (k - j) for j in range(k + 1)] for k in range(1, degree + 1)]
    return [t**k for k in range(1, degree + 1)], change


def _code_and_dummy(rng, n):
    missing = rng.random(n) < rng.uniform(0.05, 0.6)
    age = np.where(missing, 0, rng.integers(18, 80, n))
    return [missing, age], [[0, 1], [0, int(rng.choice(CODES)), 1]]


def _product_with_date(rng, n):
    start, span = [(20230101, 30), (1700000000, 86400), (1700000000000, 1000)][rng.integers(3)]
    d, t = rng.random(n) < 0.6, rng.integers(0, span, n)
    return [d, t, d * t], [[0, 1], [start, 0, 1], [0, start, 0, 1]]


def _near_equal_totals(rng, n):
    size, parts = 10 ** int(rng.integers(3, 13)), rng.integers(2, 4)
    columns = [rng.integers(-30, 31, n), *rng.integers(-4, 5, (parts - 1, n))]
    return columns, [[0, size, *[1] * k] for k in range(parts)]


def _chain(rng, n):
    size = 10 ** int(rng.integers(2, 8))
    return list(rng.integers(-5, 6, (3, n))), [[0, 1], [0, size, 1], [0, 0, size, 1]]


def _options(rng, n, plain, block):
    """Options that mean the same in both bases: they name plain columns, or the whole block."""
    model = {"intercept": True}
    if rng.random() < 0.3:
        model["weights"] = rng.integers(0, 5, n) + 0.0 if rng.random() < 0.5 else rng.random(n)
        model["weights"][:2] = 1
    if rng.random() < 0.35:
        model["fix"] = {0: [1.0, (-1.0, 1.0), -0.3][rng.integers(3)]}
        if plain > 1 and rng.random() < 0.6:
            model["bounds"] = {1: [(-2, 2), (0, np.inf), (0.1, 0.7)][rng.integers(3)]}
    if rng.random() < 0.3:
        model["sparsity"] = int(rng.integers(1, 3))
        model |= {"groups": [block]} if rng.random() < 0.6 else {"keep": block}
    return model


def _known(X, y, model, rule):
    """Count a rule, whose last entry is the intercept, in exact arithmetic."""
    weights, errors, margin = model.get("weights", np.ones(len(y))), 0.0, 1.0
    for row, sign, weight in zip(X.tolist(), y.tolist(), weights, strict=True):
        terms = [Fraction(x) * b for x, b in zip([*row, 1], rule, strict=True)]
        errors += weight * (1 - sign * np.sign(sum(terms))) / 2
        if weight and any(terms):
            margin = min(margin, float(abs(sum(terms)) / sum(map(abs, terms))))
    return Case(X, y, model, float(errors), margin)


def rebased_case(seed):
    """Take a whole-number model through an exact change of basis with large entries."""
    rng = np.random.default_rng([seed, 10])
    n = int(rng.integers(12, 40) if rng.random() < 0.4 else rng.integers(40, 160))
    kinds = _powers, _code_and_dummy, _product_with_date, _near_equal_totals, _chain
    columns, change = kinds[seed % len(kinds)](rng, n)
    plain = int(rng.integers(1, max(2, 5 - len(columns))))
    Z = np.column_stack([*rng.integers(-50, 51, (plain, n)), *columns]).astype(np.int64)
    index = (Z - Z.mean(axis=0)) / (Z.std(axis=0) + 0.1) @ rng.normal(size=Z.shape[1])
    y = np.where(index + rng.choice([0, 0.3, 0.8]) * rng.normal(size=n) > 0, 1, -1)
    y[np.argsort(index)[[0, -1]]] = -1, 1
    block = list(range(plain, Z.shape[1]))
    model = _options(rng, n, plain, block)
    best = solve(Z, y, **model)
    assert best.status == "optimal"

    # Column k of the block is `change[k]` times the constant and the block's plain columns.
    X, basis = Z.copy(), [np.ones(n, np.int64), *Z[:, block].T]
    rule = [Fraction(b) for b in best.coefficients]
    for k in reversed(range(len(block))):
        X[:, block[k]] = sum(factor * basis[j] for j, factor in enumerate(change[k]))
        rule[block[k]] /= change[k][-1]
        for j, factor in zip([-1, *block], change[k][:-1], strict=False):
            rule[j] -= factor * rule[block[k]]
    case = _known(X.astype(float), y, model, rule)
    assert np.isclose(case.errors, best.errors)
    return case


def _odd_column(rng, n):
    """Return a column, and the size of the values that the rule should tell apart."""
    size = 10.0 ** rng.integers(-9, 10)
    values = rng.normal(size=n) if rng.random() < 0.5 else rng.lognormal(0, 1, n)
    values = values if rng.random() < 0.5 else values.round(rng.integers(0, 4))
    other, kind = rng.random(n) < rng.choice([0.03, 0.2, 0.5, 0.8]), rng.integers(6)
    if kind == 0:
        return np.where(other, rng.choice([*CODES, 1e20]), values), 1.0
    if kind == 1:  # two humps, of which the rule uses one
        gulf = 10.0 ** rng.integers(4, 18)
        return size * values * np.where(other, gulf, 1), size * rng.choice([1, gulf])
    if kind == 2:
        return size * (values + 10.0 ** rng.integers(2, 9)), size
    if kind == 3:
        return size * values * other, size
    if kind == 4:  # like p-values
        return 10.0 ** -rng.exponential(5, n), 10.0 ** -rng.integers(0, 8)
    return size * values, size


def planted_case(seed):
    """Plant a rule in columns of mixed and two-humped scales, and flip some outcomes."""
    rng = np.random.default_rng([seed, 11])
    n, p = int(rng.integers(15, 200)), int(rng.integers(1, 4))
    columns, sizes = zip(*(_odd_column(rng, n) for _ in range(p)), strict=True)
    X = np.column_stack([rng.normal(size=n).round(2), *columns])
    rule = rng.normal(size=p + 1) / [1, *sizes]
    model = _options(rng, n, 1, [1])
    if "fix" in model:
        rule[0] = np.ravel(model["fix"][0])[0]
        if rng.random() < 0.5:
            model["bounds"] = {1: tuple(sorted([rule[1] * rng.choice([-3, 0, 0.5]), 2 * rule[1]]))}
    if "sparsity" in model:
        model.pop("groups", None)
        optional = [
            j for j in range(p + 1) if j not in {*model.get("fix", ()), *model.get("keep", ())}
        ]
        rule[optional[model["sparsity"] :]] = 0
    index = np.unique(X @ rule)
    middle = rng.integers(len(index) // 4, max(1, 3 * len(index) // 4))
    rule = np.append(rule, -index[middle : middle + 2].mean())
    y = np.where(X @ rule[:-1] + rule[-1] > 0, 1, -1)
    y[rng.random(n) < rng.choice([0, 0.03, 0.15])] *= -1
    y[0] = y[0] if len(set(y)) > 1 else -y[0]
    return _known(X, y, model, [Fraction(b) for b in rule])


def check_promise(case, proof, exact, method="auto", time_limit=120):
    """No bound is above the known rule, no proof is rejected, and a wide optimum is proved.

    `exact` says that the known rule is the optimum, which binds the bound whatever its margin.
    """
    X, y, model, errors, margin = case
    with warnings.catch_warnings(action="ignore", category=UnprovedWarning):
        options = {"method": method, "time_limit": time_limit, "n_jobs": 1, "proof": proof}
        fit = solve(X, y, **model, **options)
    assert fit.status in ("optimal", "numerical_limit")
    assert np.isclose(recount(fit, X, y, model.get("weights")), fit.errors)
    if exact or margin >= 1e-13:
        assert fit.lower_bound <= errors + 1e-9
    if exact:
        assert np.isclose(fit.lower_bound, errors)
    if margin > 1e-12:
        assert fit.errors <= errors + 1e-9
        assert fit.status == "optimal" or fit.lower_bound < errors - 1e-9
    if fit.status != "optimal":
        assert "nearly cancel" in fit.notes[-1]
    if proof is not None:
        checked = verify(X, y, proof, weights=model.get("weights"), n_jobs=1)
        assert (checked.status, checked.errors) == (fit.status, fit.errors)
        assert np.isclose(checked.lower_bound, fit.lower_bound)
    return fit


def coded_survey(seed, code):
    """Return a survey with a missing-value code in two columns, and a dummy for the second."""
    rng = np.random.default_rng([seed, 12])
    n = int(rng.integers(60, 200))
    X = np.column_stack([rng.normal(10, 1, n).round(3), rng.poisson(1, n), rng.integers(20, 60, n)])
    y = np.where((X - X.mean(0)) / X.std(0) @ rng.normal(size=3) + rng.logistic(size=n) > 0, 1, -1)
    missing = rng.random((n, 2)) < 0.15
    X[:, :2][missing] = code
    return np.column_stack([X, missing[:, 1]]), y
