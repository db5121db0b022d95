"""The arithmetic that bounds rest on, against rationals."""

from fractions import Fraction

import numpy as np
import pytest

from milp_score.base.precise import product
from milp_score.geometry.simplex import separate_exactly
from milp_score.model.decimals import whole_columns
from milp_score.model.inputs import make_problem
from milp_score.model.result import Status
from milp_score.model.verdict import certify
from tests.oracle import _best_cell


def exact(values):
    return np.vectorize(Fraction, otypes=[object])(values)


@pytest.mark.parametrize("spread", [0, 10, 170])
def test_a_product_is_within_its_bound(spread):
    rng = np.random.default_rng(spread)
    matrix, columns = (
        rng.normal(size=s) * 10.0 ** rng.integers(-spread, 1, s) for s in [(3, 8), (4, 50)]
    )
    columns[3] = -(matrix[0, :3] @ columns[:3]) / matrix[0, 3]
    high, low, error = exact(product(matrix, columns))
    true = (exact(matrix[:, :4]) + exact(matrix[:, 4:])) @ exact(columns)
    assert (abs(high + low - true) <= error).all()
    assert (error <= 1e-30 * (abs(matrix) @ abs(np.vstack([columns, columns]))) + 1e-270).all()


def test_the_simplex_method_agrees_with_the_brute_force():
    verdicts = set()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        d = int(rng.integers(1, 5))
        rows = rng.integers(-2, 4, (d, rng.integers(1, 12))).astype(float)
        rows[0, ~rows.any(axis=0)] = 1
        mixed = np.vstack([rows[:1], rows[1:] + 1e7 * rows[:-1]])
        found = separate_exactly(mixed, np.zeros(rows.shape), lambda: None)
        separable = _best_cell(exact(rows.T).tolist(), [1] * rows.shape[1], []) == 0
        assert isinstance(found, tuple) != separable
        verdicts.add(separable)
        if not separable:
            shares = exact(found[1]).reshape(2, -1).sum(axis=0)
            terms = exact(mixed[:, found[0]]) * shares
            assert (shares > 0).all()
            assert (abs(terms.sum(axis=1)) <= 1e-30 * abs(terms).sum(axis=1)).all()
    assert verdicts == {False, True}


def test_short_decimals_become_whole_numbers():
    X = np.array([[0.1 + 0.2, 99999999, np.pi, 2.0**52 + 1, 1e20], [0.25, 0.0001, 1, 3, 3e20]])
    values, scales, computed = whole_columns(X, np.ones(2, np.int64))
    assert computed.tolist() == [False, False, True, False, True, False]
    assert scales.tolist() == [100, 1e4, 1, 1, 1, 1]
    assert values[:, :2].tolist() == [[30, 999999990000], [25, 1]]
    assert not whole_columns(X, np.array([0, 1])).computed.any()


@pytest.mark.parametrize(
    ("slope", "bound", "stopped", "status", "lower_bound"),
    [
        (2.0, 2, None, "optimal", 1),
        (2.0, 2, Status.TIME_LIMIT, "optimal", 1),
        (2.0, 2, Status.HEURISTIC, "heuristic", 1),
        (2.0, 1, Status.TIME_LIMIT, "time_limit", 0.5),
        (2.0, 0, Status.INTERRUPTED, "interrupted", 0),
        (2.0, 0, None, "numerical_limit", 0),
        (1 + 2e-16, 2, None, "numerical_limit", 1),  # right by rounding alone
        (1 + 2e-16, 4, None, "numerical_limit", 1),
    ],
)
def test_the_status(slope, bound, stopped, status, lower_bound):
    problem = make_problem([[1, -1], [1, 0], [2, 0]], [1, 1, -1])
    verdict = certify(problem, np.array([slope, 1.0]), bound, stopped)
    assert verdict[:3] == (1, lower_bound, status)
    assert bool(verdict.notes) == (status == "numerical_limit")
