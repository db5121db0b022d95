"""The suite that every exact method passes. `benchmarks.brute_force` runs it on more seeds."""

from functools import cache

import numpy as np
import pytest

from milp_score import solve
from tests.cases import medium_case, real_data, recount, small_case
from tests.oracle import errors_by_support, fewest_errors

EXACT = ["auto", "enumerate", "milp"]
SEEDS = range(150)


@cache
def optimum(seed, sparse):
    X, y, model = small_case(seed, sparse)
    return float(fewest_errors(X, y, **model))


def check(result, X, y, model, expected):
    assert result.status == "optimal"
    assert result.errors == result.lower_bound == pytest.approx(expected, abs=1e-9)
    assert recount(result, X, y, model.get("weights")) == pytest.approx(expected, abs=1e-9)
    assert result.spec.admits(result.coefficients)
    if "fix" not in model:
        assert np.linalg.norm(result.coefficients) == pytest.approx(1)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("method", EXACT)
def test_agrees_with_brute_force(method, sparse):
    for seed in SEEDS:
        X, y, model = small_case(seed, sparse)
        check(solve(X, y, method=method, **model), X, y, model, optimum(seed, sparse))


@pytest.mark.usefixtures("cold")
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("method", ["enumerate", "milp"])
def test_agrees_with_brute_force_without_a_warm_start(method, sparse):
    for seed in SEEDS:
        X, y, model = small_case(seed, sparse)
        check(solve(X, y, method=method, **model), X, y, model, optimum(seed, sparse))


@pytest.mark.usefixtures("cold")
@pytest.mark.parametrize("variant", ["paired", "by_simplices"])
def test_the_means_of_long_searches_agree_with_brute_force(variant, request):
    request.getfixturevalue(variant)
    for seed in SEEDS:
        X, y, model = small_case(seed)
        check(solve(X, y, **model), X, y, model, optimum(seed, False))


@pytest.mark.parametrize("sparse", [False, True])
def test_the_heuristic_is_honest(sparse):
    for seed in SEEDS[:40]:
        X, y, model = small_case(seed, sparse)
        result = solve(X, y, method="heuristic", **model)
        assert result.status == "heuristic"
        assert result.lower_bound <= optimum(seed, sparse) <= result.errors + 1e-9
        assert recount(result, X, y, model.get("weights")) == pytest.approx(result.errors)


@pytest.mark.usefixtures("cold")
@pytest.mark.parametrize("seed", range(12))
def test_the_engines_agree_beyond_the_brute_force(seed):
    X, y, model = medium_case(seed)
    by_highs = solve(X, y, method="milp", **model)
    assert by_highs.status == "optimal"
    check(solve(X, y, method="enumerate", **model), X, y, model, by_highs.errors)


@pytest.mark.parametrize("method", EXACT)
def test_a_sparse_fit_keeps_no_column_that_it_can_do_without(method):
    for seed in SEEDS[:50]:
        X, y, model = small_case(seed, sparse=True)
        result, table = solve(X, y, method=method, **model), errors_by_support(X, y, **model)
        groups = [result.spec.groups[g] for g in result.spec.groups_of(result.coefficients)]
        for left_out in groups:
            rest = tuple(sorted(j for group in groups if group != left_out for j in group))
            assert table.get(rest, np.inf) > result.errors + 1e-9


@pytest.mark.parametrize("method", EXACT)
def test_a_pair_that_predicts_only_jointly(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 8))
    X[:, 5] = X[:, 2] + 0.01 * rng.normal(size=40)
    result = solve(X, np.sign(X[:, 5] - X[:, 2]), sparsity=2, method=method)
    assert (result.status, result.errors, result.support.tolist()) == ("optimal", 0, [2, 5])


@pytest.mark.parametrize("method", EXACT)
def test_more_columns_than_rows(method):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 60)), np.resize([1, -1], 12)
    X[1] = X[0]
    check(solve(X, y, method=method), X, y, {}, 1)


# The optima were found independently, by Gurobi, by `e01loss` or by a plain search.
@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("horowitz", 77),
        ("haberman", 66),
        ("caesarian", 18),
        ("cryotherapy", 4),
        ("transfusion_502", 108),
        ("skin_51433", 6890),
        ("ai4i_10000", 251),
    ],
)
def test_known_optima_of_real_data(name, errors):
    X, y = real_data(name)
    check(solve(X, y, intercept=True), X, y, {}, errors)
