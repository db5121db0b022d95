"""Rounding is not information: the optimum survives every harmless change of the data."""

import numpy as np
import pytest

from milp_score import UnprovedWarning, generate, solve, verify
from tests.cases import medium_case, recount, small_case


def rescaled(X, model, factors):
    """Return the data in other units, with `fix` and `bounds` changed to match."""
    model = dict(model)
    if "fix" in model:
        model["fix"] = {j: np.divide(value, factors[j]) for j, value in model["fix"].items()}
    if "bounds" in model:
        bounds = model["bounds"]
        if not isinstance(bounds, dict):
            free = [j for j in range(X.shape[1]) if j not in model["fix"]]
            bounds = dict.fromkeys(free + ["intercept"] * model["intercept"], bounds)
        model["bounds"] = {
            j: pair if j == "intercept" else tuple(np.divide(pair, factors[j]))
            for j, pair in bounds.items()
        }
    return X * factors, model


def in_other_units(rng, X, y, model):
    units = [0.1, 1 / 3, 1e6, 1e-6, np.pi, 2.0**-20, 1e40, 1e-40]
    X, model = rescaled(X, model, rng.choice(units, X.shape[1]))
    return X, y, model


def z_scored(rng, X, y, model):
    if model["intercept"] and "bounds" not in model and X.std(axis=0).all():
        X, model = rescaled(X - X.mean(axis=0), model, 1 / X.std(axis=0))
    return X, y, model


def shifted(rng, X, y, model):
    return X + 1000.1 * (model["intercept"] and "bounds" not in model), y, model


def rows_reordered(rng, X, y, model):
    order = rng.permutation(len(y))
    weights = {"weights": model["weights"][order]} if "weights" in model else {}
    return X[order], y[order], model | weights


def columns_reordered(rng, X, y, model):
    named = {"fix", "keep", "groups"}.intersection(model)
    return (X if named else X[:, rng.permutation(X.shape[1])]), y, model


def stored_as_float32(rng, X, y, model):
    return X.astype(np.float32), y, model


def widened_from_float32(rng, X, y, model):
    return X.astype(np.float32).astype(float), y, model


CHANGES = [
    in_other_units,
    z_scored,
    shifted,
    rows_reordered,
    columns_reordered,
    stored_as_float32,
    widened_from_float32,
]


def check_changes(case, seed, sparse, method):
    X, y, model = case(seed, sparse)
    plain = solve(X, y, **model)
    expected, spec = plain.errors, plain.spec
    if len(spec.fixed) + (spec.low == spec.high).sum() > 1:
        return  # two pinned terms can cancel exactly, which no recount in other units reproduces
    for change in CHANGES:
        other_X, other_y, other = change(np.random.default_rng(seed), X, y, model)
        result = solve(other_X, other_y, method=method, **other)
        found = (
            result.status,
            result.errors,
            recount(result, other_X, other_y, other.get("weights")),
        )
        assert found == ("optimal", *[pytest.approx(expected)] * 2), (change.__name__, seed)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("method", "seeds"), [("enumerate", 80), ("milp", 25)])
def test_small_cases(method, seeds, sparse):
    for seed in range(seeds):
        check_changes(small_case, seed, sparse, method)


@pytest.mark.parametrize("sparse", [False, True])
def test_medium_cases(sparse):
    for seed in range(25):
        check_changes(medium_case, seed, sparse, "auto")


def test_tenths_on_a_line_do_not_separate():
    # In binary the middle point is a hair off the line through the other two.
    X = np.array([[0.1, 0.3], [0.2, 0.6], [0.3, 0.9]])
    assert solve(X, [1, 0, 1], intercept=True).errors == 1


def test_a_thin_cell_is_found():
    X = np.array([[0.0, 0.0], [1.0, 1.0 + 1e-7], [2.0, 2.0], [3.0, 0.0], [0.0, 3.0]])
    y = np.array([1, -1, 1, 1, -1])
    result = solve(X, y, intercept=True)
    assert (result.status, result.errors, recount(result, X, y)) == ("optimal", 0, 0)


@pytest.mark.parametrize("noise", [1e-6, 1e-8, 1e-9, 3e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 0])
def test_a_nearly_collinear_column_is_solved_and_proved(noise, tmp_path):
    X, y, _ = generate("dense", 150, 3, seed=1)
    wider = np.column_stack([X, X[:, 0] + noise * np.random.default_rng(0).normal(size=len(y))])
    result = solve(wider, y, proof=tmp_path / "proof")
    assert result.status == verify(wider, y, tmp_path / "proof").status == "optimal"
    assert result.errors == recount(result, wider, y) <= solve(X, y).errors


def tenths():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(120, 3)).round(1)
    return X, np.sign(X @ [1, 1, -1] + 0.5 + 0.7 * rng.normal(size=120))


def proved(X, y, folder, **model):
    """Return the optimum, once both engines and the checker agree on it."""
    result = solve(X, y, proof=folder / "proof", **model)
    assert result.status == verify(X, y, folder / "proof").status == "optimal"
    by_highs = solve(X, y, method="milp", **model)
    assert (by_highs.status, by_highs.errors) == ("optimal", result.errors)
    return result.errors


@pytest.mark.parametrize("size", [3e5, 1e6, 3e6])
def test_a_confined_intercept_beside_large_columns(size, tmp_path):
    X, y = tenths()
    model = {"fix": {0: 1.0}, "bounds": (-10, 10)}
    errors = proved(X * size, y, tmp_path, intercept=True, **model)
    assert solve(X, y, intercept=True, **model).errors <= errors <= solve(X, y, **model).errors


@pytest.mark.parametrize("offset", [2e7, 1.7e9])
def test_an_intercept_with_a_bound_of_zero_absorbs_an_offset(offset, tmp_path):
    X, y = tenths()
    X = np.rint(10 * X)
    model = {"fix": {0: 1.0}, "intercept": True}
    errors = proved(
        X + np.array([0, offset, 0]), y, tmp_path, bounds={"intercept": (None, 0)}, **model
    )
    assert errors == solve(X, y, **model).errors


def test_computed_zeros_are_no_regressor(tmp_path):
    X, y = tenths()
    X[20:, 2] = 0
    a, b = np.random.default_rng(0).uniform(10, 50, (2, len(y))).round(1)
    computed = np.column_stack([X[:, :2], (a + b + X[:, 2]).round(1) - a - b])
    assert np.count_nonzero(computed[20:, 2]) > 20
    assert proved(computed, y, tmp_path, intercept=True) == solve(X, y, intercept=True).errors


@pytest.mark.parametrize("idle", [{"bounds": {3: (1e10, None)}}, {"fix": {0: 1.0, 3: 1e9}}])
def test_a_column_of_zeros_hides_nothing(idle, tmp_path):
    X, y = tenths()
    model = {"fix": {0: 1.0}, "intercept": True}
    wider = np.column_stack([X, np.zeros(len(y))])
    assert proved(wider, y, tmp_path, **model | idle) == solve(X, y, **model).errors


def test_offsets_uneven_terms_and_gulfs_are_solved(tmp_path):
    X, y = tenths()
    halves = np.eye(2)[np.arange(len(y)) % 2]
    offset = np.column_stack([X + np.array([0, 2e7, 0]), halves])
    assert proved(offset, y, tmp_path) == solve(np.column_stack([X, halves]), y).errors
    errors = proved(X, y, tmp_path, fix={0: 1e9}, bounds={1: (-1, 1)})
    assert errors == solve(X, y, fix={0: 1}, bounds={1: (-1e-4, 1e-4)}).errors
    errors = proved(X, y, tmp_path, fix={0: 1}, bounds={1: (1, 1 + 1e-12)})
    assert errors == solve(X, y, fix={0: 1}, bounds={1: (1, 1 + 1e-5)}).errors
    X[:60, 0], X[60:, 0] = 1e-7 * (1 + X[:60, 1] ** 2), 1e7 * (np.arange(60) > 50)
    assert proved(X, y, tmp_path) <= solve(X * [1e7, 1, 1], y, method="heuristic").errors


def test_a_weight_that_dwarfs_the_errors_withholds_optimal():
    X, y = tenths()
    with pytest.warns(UnprovedWarning):
        result = solve(X, y, weights=np.append(1e16, np.ones(len(y) - 1)))
    assert result.status == "numerical_limit"
    assert result.lower_bound <= solve(X, y).errors


@pytest.mark.parametrize("outlier", [1e13, 1e20, 9.97e36])
def test_one_outlier_does_not_flatten_the_other_rows(outlier):
    x = np.append(np.arange(10.0), outlier)
    assert solve(x, x > 4, intercept=True).errors == 0
