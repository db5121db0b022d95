"""The screen's test for flats, against the exact search of the same support."""

import numpy as np
import pytest

from milp_score import solve
from milp_score.engines.enumeration.search import Search
from milp_score.model.inputs import make_problem
from milp_score.runtime.pool import Workers


def survives(X, y, errors, **model):
    """Say whether the screen leaves X's columns open for a fit with fewer than these errors."""
    size = X.shape[1] - len(model.get("fix", ()))
    problem = make_problem(np.column_stack([X, np.zeros(len(X))]), y, sparsity=size, **model)
    visited = []
    visit = lambda support: iter(visited.append(support) or ())  # noqa: E731
    list(Search(problem, Workers(1, lambda: None)).each_support(size, lambda: 2 * errors, visit))
    return tuple(range(size)) in visited


def survey(seed):
    """Draw counts, a dummy and a continuous column, and return some of them and their products."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(40, 300))
    base = np.array(
        [
            np.ones(n),
            rng.random(n) < 0.3,
            rng.poisson(0.5, n),
            rng.choice([8, 10, 12, 12, 12, 16], n),
            rng.integers(20, 60, n),
            rng.lognormal(size=n),
        ]
    )
    products = np.array([base[j] * base[k] for j in range(6) for k in range(j)])
    X = rng.permutation(products)[: rng.integers(2, 5)].T
    index = (X - X.mean(axis=0)) @ (rng.normal(size=X.shape[1]) / (X.std(axis=0) + 0.1))
    model = {"intercept": bool(seed % 4)}
    if seed % 3 == 0:
        model["weights"] = np.append(1, rng.integers(1, 5, n - 1))
    if seed % 5 == 0:
        model["fix"] = {0: (-1) ** seed}
    if seed % 7 == 0:
        X = (X - X.mean(axis=0)) / (X.std(axis=0) + 0.1)
    y = index + index.std() * rng.normal(size=n) > 0
    y[:2] = False, True
    return X, y, model


def check_flats(seed, time_limit=60):
    """Fail if the optimum is screened out; say whether a limit a little below it is refuted."""
    X, y, model = survey(seed)
    errors = solve(X, y, **model, n_jobs=1, time_limit=time_limit).errors
    assert survives(X, y, int(errors) + 1, **model), seed
    # The screen charges nothing for a row of zeros.
    zeros = (~X.any(axis=1) * model.get("weights", 1)).sum() * (not model["intercept"])
    return not survives(X, y, int(0.9 * (errors - zeros / 2)), **model)


def test_flats_hide_no_optimum_and_stop_few_refutations():
    assert sum(map(check_flats, range(60))) >= 50


def test_only_a_sign_that_fix_imposes_excludes_the_good_fits():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X.sum(axis=1) > 0
    assert not survives(X, y, 20, fix={0: -1})
    for values in (1, (-1, 1)):
        assert survives(X, y, 1, fix={0: values})
    assert survives(X * [0, 1, 1], X[:, 1] > 0, 1, fix={0: -1})


@pytest.mark.parametrize(("size", "step"), [(1e3, 1), (1e12, 1), (1.0, 1e-9), (1e9, 1e-3)])
def test_rows_that_nearly_meet_in_a_flat_keep_their_columns(size, step):
    rng = np.random.default_rng(0)
    y, first = rng.choice([-1, 1], 200), size * rng.integers(1, 9, 200)
    X = np.column_stack([first, first + step * y, rng.integers(0, 3, 200)])
    assert survives(X, y, 1, intercept=True)  # the difference of two columns makes no error


def test_rows_that_the_sample_misses_are_tested_too():
    rng = np.random.default_rng(0)
    y, first = rng.choice([-1, 1], 2000), 1e11 * rng.integers(1, 9, 2000)
    X = np.column_stack([first, first + y * (np.arange(2000) % 250 == 7)])
    assert survives(X, y, int(solve(X, y).errors) + 1)
