"""What `optimal` promises holds in any columns. `benchmarks.brute_force` runs more seeds."""

import warnings

import numpy as np
import pandas as pd
import pytest

from milp_score import (
    UnprovedWarning,
    select,
    solve,
    solve_penalised,
    solve_table,
    sparsity_path,
    verify,
)
from tests.cases import recount
from tests.conditioning import check_promise, coded_age, coded_survey, planted_case, rebased_case


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_an_exact_change_of_basis_changes_no_bound(first, tmp_path):
    for seed in range(first, first + 50):
        check_promise(rebased_case(seed), tmp_path / "proof", exact=True)


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_no_planted_rule_beats_the_bound(first, tmp_path):
    for seed in range(first, first + 50):
        check_promise(planted_case(seed), tmp_path / "proof", exact=False)


@pytest.mark.usefixtures("by_simplices")
@pytest.mark.parametrize(("make", "exact"), [(rebased_case, True), (planted_case, False)])
def test_simplices_keep_the_promise(make, exact, tmp_path):
    for seed in range(200, 225):
        check_promise(make(seed), tmp_path / "proof", exact)


@pytest.mark.parametrize(("seed", "errors"), [(5058, 4.22734499), (5454, 17), (7981, 43)])
def test_columns_that_suit_no_single_frame_are_proved(seed, errors, tmp_path):
    fit = check_promise(planted_case(seed), tmp_path / "proof", exact=False)
    assert (fit.status, fit.errors) == ("optimal", pytest.approx(errors))


@pytest.mark.parametrize("seed", [5499, 8964])
def test_the_search_for_a_rule_that_float64_holds_comes_to_an_end(seed, tmp_path):
    fit = check_promise(rebased_case(seed), tmp_path / "proof", exact=True)
    assert (fit.status, fit.lower_bound) == ("numerical_limit", 0)


@pytest.mark.parametrize(
    ("seed", "code", "errors"),
    [(9, 1e15, 20), (99, 1e15, 53), (0, 1e20, 60), (39, 1e20, 46), (68, 1e20, 33)],
)
def test_huge_codes_beside_a_dummy_end_with_a_proof_that_is_accepted(seed, code, errors, tmp_path):
    X, y = coded_survey(seed, code)
    with pytest.warns(UnprovedWarning):
        fit = solve(X, y, intercept=True, time_limit=120, n_jobs=1, proof=tmp_path / "proof")
    assert (fit.status, fit.errors) == ("numerical_limit", errors)
    assert "'x1'" in fit.notes[-1]
    assert verify(X, y, tmp_path / "proof").lower_bound == fit.lower_bound < errors


@pytest.mark.parametrize("code", [1e16, 1e20])
def test_fixing_the_coded_column_keeps_the_bound_of_the_recoded_model(code, tmp_path):
    X = np.array([[6, 0, 2, 7, 8, 1, 0], [7, 2, 8, 2, 5, 2, 7], [0, 1, 0, 0, 0, 0, 1]], float).T
    y, model = [1, -1, -1, -1, -1, -1, 1], {"fix": {0: 1}}
    proves(0, X, y, tmp_path, **model)
    X[:, 0] += code * X[:, 2]
    with pytest.warns(UnprovedWarning):
        fit = solve(X, y, intercept=True, **model)
    assert (fit.status, fit.lower_bound) == ("numerical_limit", 0)
    assert "'x0', 'x2'" in fit.notes[-1]


def test_a_fit_that_rounding_flatters_names_its_columns(tmp_path):
    fit = check_promise(rebased_case(5784), tmp_path / "proof", exact=True)
    assert fit.errors == fit.lower_bound == 3


@pytest.mark.parametrize(("make", "exact"), [(rebased_case, True), (planted_case, False)])
def test_the_milp_keeps_the_promise(make, exact):
    cases = [case for case in map(make, range(100)) if len(case.y) < 60]
    assert len(cases) > 20
    for case in cases:
        check_promise(case, None, exact, "milp")


def proves(errors, X, y, folder, **model):
    fit = solve(X, y, intercept=True, time_limit=60, proof=folder / "proof", **model)
    assert (fit.status, fit.errors, fit.lower_bound) == ("optimal", errors, errors)
    assert verify(X, y, folder / "proof", weights=model.get("weights")).status == "optimal"


def test_a_missing_value_code_with_its_dummy(tmp_path):
    proves(0, *coded_age(), tmp_path)


@pytest.mark.parametrize(("code", "unit"), [(99999999, 1e7), (9999999999, 1e5), (1e20, 1)])
def test_a_huge_code_beside_long_decimals_leaves_them_exact(code, unit):
    X, y = coded_age()
    X[:, 1] = np.where(X[:, 2], code, X[:, 1] / unit)
    with warnings.catch_warnings(action="ignore", category=UnprovedWarning):
        assert solve(X, y, intercept=True).lower_bound == 0


@pytest.mark.parametrize("code", [99999999, 9999999999])
def test_a_computed_column_with_a_code_has_its_proofs_accepted(code, tmp_path):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        missing, x = rng.random(150) < 0.3, rng.integers(18, 80, 150)
        wage = np.log(rng.integers(900, 3000, 150))
        X = np.column_stack([x, np.where(missing, code, wage), missing])
        y = (x - 50) / 15 + 3 * (wage - 7.5) * ~missing + rng.normal(size=150) > 0
        solve(X, y, intercept=True, time_limit=60, proof=tmp_path / "proof")
        assert verify(X, y, tmp_path / "proof").status == "optimal"


@pytest.mark.parametrize("stored", [lambda v: np.exp(np.log(v)), lambda v: np.float32(v / 100)])
def test_a_last_bit_does_not_change_how_a_proof_reads_a_column(stored, tmp_path):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, v = rng.normal(size=100), rng.integers(10, 400, 100)
        y, here = x + (v - 200) / 100 + rng.normal(size=100) > 0, stored(v).astype(float)
        solve(np.column_stack([x, here]), y, intercept=True, proof=tmp_path / "proof")
        there = np.nextafter(here, rng.choice([0, 9e9], 100))
        assert verify(np.column_stack([x, there]), y, tmp_path / "proof").status == "optimal"


def test_a_float32_column_beside_a_code_gets_room_for_its_rounding():
    for seed in range(15):
        rng = np.random.default_rng(seed)
        price, rate = 50 + rng.integers(-9, 10, 60) / 100, rng.integers(-6, 7, 60) / 100
        missing = rng.random(60) < 0.3
        y = price - 50 + rate * ~missing + 0.05 * rng.normal(size=60) > 0
        X = np.column_stack([np.float32(price), missing, np.where(missing, 99999999, rate)])
        assert solve(X, y, intercept=True, fix={0: (-1, 1)}).status == "optimal"


def float32_prices_and_coded_age(seed):
    """The best rule here often needs the ages to break ties among the prices."""
    rng = np.random.default_rng(seed)
    prices = np.float32(rng.choice([0.59, 0.89, 1.19], (40, 2)))
    age = np.where(rng.random(40) < 0.3, 99999999, rng.integers(18, 80, 40))
    return np.column_stack([prices, age]), rng.random(40) < 0.5


@pytest.mark.parametrize(("seed", "errors"), [(3, 10), (22, 9), (45, 8)])
def test_a_thin_rule_is_placed_where_float32_agrees_with_the_decimals(seed, errors, tmp_path):
    proves(errors, *float32_prices_and_coded_age(seed), tmp_path)


@pytest.mark.parametrize("seed", [11, 87, 90])
def test_a_rule_that_float32_spoils_gives_way_to_an_earlier_one(seed, tmp_path):
    X, y = float32_prices_and_coded_age(seed)
    with pytest.warns(UnprovedWarning):
        fit = solve(X, y, intercept=True, proof=tmp_path / "proof")
    assert fit.errors <= solve(X, y, intercept=True, method="heuristic").errors
    assert fit.errors == recount(fit, X, np.where(y, 1, -1), None)
    assert verify(X, y, tmp_path / "proof").errors == fit.errors
    assert "round float32 columns" in fit.notes[-1]
    proves(fit.lower_bound, X.round(2), y, tmp_path)


def test_many_z_scores_with_collinear_ones():
    rng = np.random.default_rng(0)
    Z = rng.integers(-9, 10, (300, 70)).astype(float)
    Z[:, -3:] = Z[:, :3] + Z[:, 3:6]
    y = np.append(False, (Z @ rng.normal(size=70) > 0)[1:])
    fits = (solve(X, y, intercept=True, time_limit=60) for X in (Z, (Z - Z.mean(0)) / Z.std(0)))
    assert len({(fit.status, fit.errors) for fit in fits}) == 1


def coded_rate(missing):
    rng = np.random.default_rng(0)
    x, rate = rng.normal(size=len(missing)).round(2), rng.uniform(0.01, 0.1, len(missing)).round(4)
    X = np.column_stack([x, np.where(missing, 99999999, rate)])
    return X, X[:, 1] - 0.055 + 0.01 * x + 1e-5 > 0


def test_the_order_and_weight_of_coded_rows_do_not_matter(tmp_path):
    proves(0, *coded_rate(np.arange(6000) % 3 == 0), tmp_path)
    missing = np.arange(500) % 5 < 3
    proves(0, *coded_rate(missing), tmp_path, weights=1.0 * ~missing)


def test_z_scores_of_a_coded_column(tmp_path):
    X, y = coded_rate(np.arange(300) % 10 == 0)
    proves(0, (X - X.mean(axis=0)) / X.std(axis=0), y, tmp_path)


def powers(degree, first, seed=0, n=300):
    """Return raw and centred powers of a year, and an outcome that needs all of them."""
    rng = np.random.default_rng(seed)
    x, t = rng.integers(-50, 51, n), rng.integers(0, degree + 1, n)
    y = x + 40 * (-1) ** t + 20 * rng.normal(size=n) > 0
    raw, centred = (
        np.column_stack([x, *(v**k for k in range(1, degree + 1))]) for v in (first + t, t)
    )
    return raw.astype(float), centred.astype(float), y


def test_a_cubic_in_the_year(tmp_path):
    raw, centred, y = powers(3, 2019)
    proves(solve(centred, y, intercept=True).errors, raw, y, tmp_path)


@pytest.mark.parametrize("method", ["enumerate", "milp"])
def test_an_inexpressible_rule_lowers_the_bound_and_names_its_columns(method, tmp_path):
    raw, centred, y = powers(4, 9000, n=60)
    names = ["x", "t", "t2", "t3", "t4"]
    with pytest.warns(UnprovedWarning):
        fit = solve(
            raw, y, intercept=True, method=method, feature_names=names, proof=tmp_path / "p"
        )
    assert fit.status == verify(raw, y, tmp_path / "p").status == "numerical_limit"
    assert fit.lower_bound == solve(centred, y, intercept=True).errors < fit.errors
    assert "'t2', 't3', 't4'" in fit.notes[-1]
    assert "'x'" not in fit.notes[-1]
    assert "Subtract a typical value" in fit.notes[-1]


@pytest.mark.parametrize("seed", range(4))
def test_computed_columns_that_are_collinear_add_nothing(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 3)) * (rng.random((1500, 3)) < [1, 0.6, 0.6]) + seed % 2 * 5
    y = X.sum(axis=1) - seed % 2 * 15 + rng.normal(size=1500) > 0
    wide = np.column_stack([X, 2.2046 * X[:, 0], X[:, 1] - X[:, 2]])
    wide = (wide - wide.mean(axis=0)) / wide.std(axis=0) if seed > 1 else wide
    proves(solve(X, y, intercept=True).errors, wide, y, tmp_path)


def test_selection_sees_through_a_code():
    X, y = coded_age()
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(len(y), 3))])
    found = select(X, y, 3, intercept=True)
    assert (found.status, [model.columns for model in found.tied]) == ("optimal", [(0, 1, 2)])
    assert sparsity_path(X, y, 3, intercept=True).fits[3].errors == 0
    penalised = solve_penalised(X, y, 1, intercept=True)
    assert (penalised.status, penalised.objective) == ("optimal", 3)


@pytest.mark.filterwarnings("ignore::milp_score.UnprovedWarning")
def test_no_analysis_is_optimal_when_its_best_rule_is_inexpressible():
    raw, centred, y = powers(4, 9000, n=60)
    model, best = {"intercept": True, "keep": [0, 1, 2]}, solve(centred, y, intercept=True).errors
    assert select(raw, y, 2, **model).status == "numerical_limit"
    assert sparsity_path(raw, y, 2, **model).status == "numerical_limit"
    penalised = solve_penalised(raw, y, 0.25, **model)
    assert penalised.status == "numerical_limit"
    assert penalised.lower_bound <= best + 0.5


@pytest.mark.parametrize("seed", range(12))
def test_ranges_are_those_of_the_recoded_model(seed):
    rng = np.random.default_rng(seed)
    x, rate, missing = rng.integers(-9, 10, 60), rng.integers(-6, 7, 60) / 100, rng.random(60) < 0.3
    y = x + 200 * rate * ~missing + 5 * rng.normal(size=60) > 0
    coded, plain = (
        solve(
            np.column_stack([x, np.where(missing, code, rate), missing]),
            y,
            intercept=True,
            fix={0: 1},
        ).ranges()
        for code in (99999999, 0)
    )
    assert coded.exact[[1, 3]].all()
    for ends in ("low", "high"):
        expected = pytest.approx(getattr(plain, ends)[[1, 3]], rel=1e-5, abs=1e-5)
        assert getattr(coded, ends)[[1, 3]] == expected


@pytest.mark.filterwarnings("ignore::milp_score.UnprovedWarning")
def test_one_huge_weight_makes_no_analysis_optimal():
    X = np.array([[-3, 1], [-2, -1], [-1, 2], [1, 1], [2, -2], [3, 1], [4, -1], [-4, 0]] * 2, float)
    y, model = X[:, 0] > 0, {"weights": np.append(1e14, np.ones(15)), "intercept": True}
    assert solve_penalised(X, y, penalty=1, sparsity=2, **model).lower_bound <= 1
    assert select(X, y, 1, **model).status == "numerical_limit"
    assert not solve(X, y, **model).ranges().exact.any()


DATES = (20000 + np.arange(101)) / 10
CUBIC = (DATES - 2002.05) * (DATES - 2005.05) * (DATES - 2008.05) > 0


@pytest.mark.parametrize("method", ["enumerate", "milp"])
def test_powers_of_a_stored_float32_are_not_parted_from_it(method):
    x = np.float32(DATES).astype(float)
    fit = solve(np.column_stack([x, x**2, x**3]), CUBIC, intercept=True, method=method)
    assert (fit.status, fit.errors) == ("optimal", 0)


def test_a_rule_too_thin_for_float32_gets_a_remedy_that_works():
    table = pd.DataFrame({"x": np.float32(DATES), "y": CUBIC})
    with pytest.warns(UserWarning, match="not proved"):
        fit = solve_table(table, "y ~ x + I(x**2) + I(x**3)")
    assert fit.lower_bound == 0
    assert "round float32 columns" in fit.notes[0]
    table["x"] = table["x"].astype(float).round(1)
    fit = solve_table(table, "y ~ x + I(x**2) + I(x**3)")
    assert (fit.status, fit.errors) == ("optimal", 0)
    assert (fit.predict(table) == CUBIC).all()


@pytest.mark.parametrize("relation", ["stored sum", "typed sum"])
def test_a_relation_among_float32_columns_adds_no_dimension(relation):
    rng = np.random.default_rng(0)
    a, b = rng.integers(100, 4000, (2, 200)) / 10_000
    z = rng.normal(size=200)
    y = 9 * (a - b) + z + rng.normal(size=200) > 0
    first, second, typed_sum = np.float32([a, b, a + b]).astype(float)
    X = np.column_stack(
        [first, second, z, typed_sum if relation == "typed sum" else first + second]
    )
    fit, plain = solve(X, y, intercept=True), solve(np.column_stack([a, b, z]), y, intercept=True)
    assert (fit.status, fit.errors) == ("optimal", plain.errors)


def test_float32_printed_with_15_digits_is_read_alike_with_any_last_bit(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(20):
        x = np.array([float(f"{v:.15g}") for v in np.float32(rng.integers(700, 999, 6) / 100)])
        y = np.arange(6) % 2
        solve(x, y, intercept=True, proof=tmp_path / "proof")
        assert verify(np.nextafter(x, 0), y, tmp_path / "proof").status == "optimal"


def test_an_unrelated_logarithm_leaves_float32_columns_as_they_would_be_read():
    for seed in range(20, 30):
        rng = np.random.default_rng(seed)
        (a, b), z = rng.integers(1, 9, (2, 120)) / 10, rng.integers(2, 5, 120)
        X, y = np.column_stack([a, b, np.log(z)]), a - b + rng.normal(0, 0.4, 120) > 0
        assert solve(np.float32(X), y, intercept=True).errors == solve(X, y, intercept=True).errors
        table = pd.DataFrame(np.float32(X[:, :2]), columns=["a", "b"]).assign(z=z, y=y)
        table["total"] = table["a"].astype(float) + table["b"]
        fit = solve_table(table, "y ~ a + b + total + np.log(z)")
        index = np.column_stack([table[["a", "b", "total"]], np.log(z)]) @ fit.coef + fit.intercept
        assert (fit.status, fit.errors) == ("optimal", ((index > 0) != y).sum())


@pytest.mark.parametrize("term", ["I(x / (x + z))", "x:z", "I(x * z * (x > 100.3))"])
@pytest.mark.filterwarnings("ignore::milp_score.UnprovedWarning")
def test_an_optimum_recounts_with_terms_computed_from_stored_float32(term):
    statuses = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x, z = np.float32(100 + rng.integers(1, 6, (2, 60)) / 10).astype(float)
        table = pd.DataFrame({"x": x, "z": z, "y": rng.choice([-1, 1], 60)})
        fit = solve_table(table, f"y ~ x + z + {term}", time_limit=5)
        own = x / (x + z) if "/" in term else x * z * (x.round(1) > 100.3 if ">" in term else 1)
        index = np.column_stack([x, z, own]) @ fit.coef + fit.intercept
        statuses.append(fit.status)
        if fit.status == "optimal":
            assert (np.sign(index) != table.y).sum() == fit.errors
        else:
            assert "round float32 columns" in fit.notes[0]
    assert "optimal" in statuses


@pytest.mark.parametrize("seed", range(12))
def test_a_difference_of_decimals_in_a_formula_adds_no_dimension(seed):
    rng = np.random.default_rng(seed)
    x, z = (1000 + rng.integers(1, 6, (2, 40))) / 10
    table = pd.DataFrame({"x": x, "z": z, "y": rng.choice([-1, 1], 40)})
    fit = solve_table(table, "y ~ x + z + I(x - z)")
    assert (fit.status, fit.errors) == ("optimal", solve_table(table, "y ~ x + z").errors)


def test_a_sum_of_decimals_depends_on_no_other_row():
    a, b = [10000.3, 20000.4, 10000.1, 10000.5, 1 / 3], [10000.1, 20000.2, 10000.1, 10000.1, 0.1]
    table = pd.DataFrame({"a": a, "b": b, "y": [0, 1, 0, 1, np.nan]})
    assert solve_table(table, "y ~ I(a - b)", drop_missing=True).errors == 1
    fit = solve_table(table.assign(y=[0, 0, 0, 1, 1])[:4], "y ~ I(a - b > 0.2)")
    assert fit.predict(table).tolist() == [0, 0, 0, 1, 1]


def test_a_sum_of_decimals_that_cancels_is_on_the_plane():
    table = pd.DataFrame({"a": [1, 5, 2, 1], "b": [2, 2, 1, 1], "c": [3, 1, 9, 7]}) / 10
    fit = solve_table(table.assign(y=[1, 1, 0, 0]), "y ~ 0 + I(a + b - c)")
    assert (fit.status, fit.errors) == ("optimal", 0.5)


def test_a_term_that_needs_the_typed_decimals_still_fits():
    table = pd.DataFrame({"k": np.float32([0.1, 0.2, 0.3, 0.2]), "y": [0, 1, 0, 1]})
    fit = solve_table(table, "y ~ I(k.map(lambda v: {0.1: 1.0, 0.2: 5.0, 0.3: 2.0}[round(v, 9)]))")
    assert (fit.status, fit.errors) == ("optimal", 0)


@pytest.mark.parametrize("code", [999999999999999, 1e16, 1e20])
@pytest.mark.parametrize(
    "model",
    [
        {"fix": {0: 1, 1: 0.01}},
        {"fix": {0: 1}, "bounds": {1: (1 / 3, 10)}},
        {"fix": {0: 1}, "bounds": (-1e22, 1e22)},
        {"fix": {0: 1}, "bounds": {3: (-1e30, 1e30), 1: (-5, 16 / 3)}},
        {"fix": {0: 1}, "bounds": {3: (-1e22, 1e22)}, "constraints": ["x3 <= x1"]},
        {"fix": {0: 1}, "bounds": {3: (-np.pi * 1e20, 0)}},
        {"constraints": ["x0 = x1"]},
        {"constraints": ["x0 = -2 * x1"], "fix": {2: (-1, 1)}},
    ],
)
def test_a_code_inside_a_sum_of_columns_keeps_the_bound_of_the_recoded_model(code, model, tmp_path):
    for seed, method in enumerate(["auto", "auto", "milp"]):
        rng, missing = np.random.default_rng(seed), np.arange(24) < 8
        X = np.column_stack([rng.integers(-50, 51, (24, 3)), missing]).astype(float)
        X[missing, 0] = 0
        y = X.sum(axis=1) + 10 * rng.normal(size=24) > 0
        recoded = solve(X, y, intercept=True, **model)
        X[missing, 0], proof = code, tmp_path / "proof" if method == "auto" else None
        with warnings.catch_warnings(action="ignore", category=UnprovedWarning):
            fit = solve(X, y, intercept=True, method=method, proof=proof, **model)
        assert fit.lower_bound <= recoded.errors
        assert proof is None or verify(X, y, proof).lower_bound == fit.lower_bound


@pytest.mark.parametrize("model", [{"fix": {0: 1, 1: 1}}, {"constraints": ["x0 = x1"]}])
def test_equal_rows_with_a_code_inside_a_sum_still_cancel(model, tmp_path):
    X = np.array([[1e16, 1, 1], [1e16, 1, 1], [1, 2, 0], [-3, 1, 0], [4, 0, 0]])
    proves(1, X, [1, -1, 1, -1, 1], tmp_path, **model)
