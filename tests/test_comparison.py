import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from milp_score import InputError, compare, generate, solve
from milp_score.studies import comparison
from milp_score.studies.methods import ESTIMATORS, Fit

X, y, BETA = generate("dense", 120, 3, seed=2)


def by_method(*arguments, **keywords):
    return compare(*arguments, n_jobs=1, **keywords).set_index("method")


def first_column(X, y):
    return np.eye(X.shape[1])[0]


def test_every_estimator_is_measured_against_the_proved_optimum():
    table = by_method(X, y, ["heuristic", *ESTIMATORS], beta_true=BETA)
    assert list(table.index) == ["exact", "heuristic", *ESTIMATORS]
    assert list(table["status"]) == ["optimal"] + ["heuristic"] * (1 + len(ESTIMATORS))
    for column in ("gap", "gap_low", "gap_high"):
        np.testing.assert_array_equal(table[column], table["errors"] - solve(X, y).errors)
    assert (table["gap"] >= 0).all()
    assert table["distance"].between(0, 0.7).all()


def test_a_function_joins_and_is_recounted():
    def vandal(X, y):
        X[:], y[:] = 0, 1
        return 3 * BETA

    table = by_method(X, np.where(y > 0, "yes", "no"), [vandal, first_column], beta_true=BETA)
    assert table.loc["vandal", "errors"] == np.sum(np.sign(X @ BETA) != y)
    assert table.loc["vandal", "distance"] == pytest.approx(0, abs=1e-12)
    assert table.loc["first_column", "errors"] == np.sum(np.sign(X[:, 0]) != y)


def test_a_function_gets_the_arguments_that_it_names():
    weights, seen = 1.0 + np.arange(len(y)) % 3, {}

    def logit(X, y, weights, intercept, seed):
        seen.update(seed=seed, model=LogisticRegression(fit_intercept=intercept))
        return seen["model"].fit(X, y, sample_weight=weights)

    table = by_method(X, y, {"mine": logit}, weights=weights, intercept=True, seed=7)
    assert seen["seed"] == 7
    assert table.loc["mine", "errors"] == weights @ (seen["model"].predict(X) != y)


def test_discoveries_and_fits_outside_the_model():
    X, y, beta = generate("sparse", 100, 6, 2, seed=1)
    active, idle = np.flatnonzero(beta), np.flatnonzero(beta == 0)
    guess = np.isin(np.arange(6), [active[0], *idle[:2]]) * 1.0
    row = by_method(X, y, lambda X, y: guess, sparsity=2, beta_true=beta).iloc[1]
    assert (row["true_discoveries"], row["false_discoveries"], row["nonzeros"]) == (1, 2, 3)
    assert row["note"] == "exceeds sparsity 2"


def test_fix_is_judged_up_to_scale():
    methods = {"right": lambda X, y: BETA, "reversed": lambda X, y: -BETA}
    notes = by_method(X, y, methods, fix={0: 1.0})["note"]
    assert list(notes) == ["", "", "breaks the fixed values or the bounds"]


def test_coefficients_are_on_the_scale_of_the_model():
    methods = {"reversed": lambda X, y: [-4, 2, 1], "no scale": lambda X, y: [0, 1, 1]}
    fixed = by_method(X, y, {"bad": lambda X, y: 1 / 0} | methods, fix={0: 2.0}).filter(
        like="coef_"
    )
    assert list(fixed) == ["coef_x0", "coef_x1", "coef_x2"]
    np.testing.assert_allclose(fixed.loc["exact"], solve(X, y, fix={0: 2.0}, n_jobs=1).coef)
    assert list(fixed.loc["reversed"]) == [-2, 1, 0.5]
    assert fixed.loc[["bad", "no scale"]].isna().all(axis=None)
    unit = by_method(X, y, methods).filter(like="coef_")
    np.testing.assert_allclose(unit.loc["reversed"], np.array([-4, 2, 1]) / 21**0.5)


def test_a_table_and_a_formula_name_the_coefficients_and_the_truth():
    data = pd.DataFrame(X, columns=["a", "b", "c"]).assign(works=y > 0)
    table = by_method(data, "works ~ b + a", lambda X, y: [3, 4], beta_true={"a": 4, "b": 3})
    assert table.iloc[1][["coef_b", "coef_a", "coef_intercept"]].tolist() == [0.6, 0.8, 0]
    assert table["distance"].iloc[1] == 0


def test_without_a_proof_the_gap_is_a_range_that_only_admissible_fits_narrow(monkeypatch):
    def fit_by(method, problem, options):
        stopped = Fit(np.eye(3)[0], 1.0, "time_limit", lower_bound=5)
        return stopped if method == "exact" else Fit(method(X, y), 1.0)

    monkeypatch.setattr(comparison, "fit_by", fit_by)
    methods = {"two": lambda X, y: BETA * [1, 1, 0], "three": lambda X, y: BETA}
    table = by_method(X, y, methods, sparsity=2)
    assert table["errors"].is_monotonic_decreasing
    assert table["gap"].isna().all()
    np.testing.assert_array_equal(table["gap_high"], table["errors"] - 5)
    np.testing.assert_array_equal(table["gap_low"], table["errors"] - table.loc["two", "errors"])


@pytest.mark.parametrize(
    ("method", "note"),
    [
        (lambda X, y: 1 / 0, "ZeroDivisionError"),
        (lambda X, y: [1.0], "return 3 finite coefficients"),
        (lambda X, y: [1, 1, np.nan], "return 3 finite coefficients"),
        (lambda X, y: [1, 1, 1, 2], "the model has none"),
    ],
)
def test_a_failure_costs_only_its_own_row(method, note):
    table = by_method(X, y, {"bad": method, "good": first_column})
    assert list(table["status"]) == ["optimal", "failed", "heuristic"]
    assert note in table.loc["bad", "note"]


def test_ctrl_c_keeps_the_rows_so_far():
    def impatient(X, y):
        raise KeyboardInterrupt

    table = by_method(X, y, [impatient, first_column])
    assert table["status"].to_dict() == {"exact": "optimal", "impatient": "interrupted"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["probit"]}, "choose from exact"),
        ({"methods": []}, "is empty"),
        ({"methods": ["logistic", "logistic"]}, "Two `methods`"),
        ({"methods": ["math:absent"]}, "cannot be imported"),
        ({"beta_true": [1, 2]}, "give 3 finite numbers"),
        ({"time_limit": -1}, "`time_limit` is -1"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        compare(X, y, **arguments)


@pytest.mark.parametrize("method", ["logistic", "l1-logistic", "boosted-ascent"])
def test_a_baseline_does_not_suffer_from_raw_units(method):
    X, y, _ = generate("dense", 300, 3)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    income_year_rate = X * [2e4, 6, 1e-3] + [4e4, 2010, 0.05]
    even, raw = (compare(x, y, method, intercept=True)["errors"][1] for x in (X, income_year_rate))
    assert raw == even


def test_a_method_that_exits_costs_only_its_own_row():
    def leaves(X, y):
        raise SystemExit(3)

    X, y, _ = generate("dense", 40, 2)
    assert compare(X, y, [leaves, "exact"])["status"].tolist() == ["failed", "optimal"]


def test_a_baseline_that_breaks_a_constraint_is_flagged():
    X, y = np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]), [1, 1, 0]
    methods = {"inside": lambda X, y: [-1.0, 2.0], "outside": lambda X, y: [1.0, 1.0]}
    notes = compare(X, y, methods, constraints="x0 <= 0")["note"]
    assert list(notes) == ["", "", "breaks the constraints"]


def test_the_constant_rule_is_given():
    assert compare(X, y, ["logistic"]).attrs["constant_rule"] == min(np.sum(y > 0), np.sum(y < 0))
