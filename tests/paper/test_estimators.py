import math
import tracemalloc

import numpy as np
import pytest

from milp_score import InputError
from milp_score.designs import generate
from milp_score.paper import (
    boosted_ascent,
    l1_logistic,
    l1_smoothed_score,
    logistic,
    penalised_boosted_ascent,
    random_grid,
)
from milp_score.paper.ascent import smoothed_gradient
from milp_score.paper.estimate import Fitting, Observations
from tests.cases import small_case

SPARSE = [penalised_boosted_ascent, l1_smoothed_score, l1_logistic]
ALL = [boosted_ascent, random_grid, logistic, *SPARSE]


def wrong(estimate, X, y):
    return (1 - y * np.sign(X @ estimate.coef + estimate.intercept)) / 2


@pytest.mark.parametrize("estimator", ALL)
def test_estimates_are_near_the_truth_and_recount(estimator):
    rng = np.random.default_rng(0)
    X, truth = rng.standard_normal((1500, 2)), np.array([2, -1, 1]) / 6**0.5
    y = np.sign(X @ truth[:2] + truth[2] + 0.3 * rng.standard_normal(1500))
    labels, weights = np.where(y > 0, "yes", "no"), rng.integers(1, 4, 1000)
    arguments = {"weights": weights, "intercept": True, "test": (X[1000:], labels[1000:])}
    estimate = estimator(X[:1000], labels[:1000], **arguments)
    for stage in filter(None, (estimate, estimate.initial)):
        coefficients = np.append(stage.coef, stage.intercept)
        assert np.linalg.norm(coefficients) == pytest.approx(1)
        assert np.linalg.norm(coefficients - truth) < 0.25
        assert stage.errors == weights @ wrong(stage, X, y)[:1000]
        assert stage.test_errors == wrong(stage, X, y)[1000:].sum()
    assert estimator(X[:1000], labels[:1000], **arguments).coef.tolist() == estimate.coef.tolist()


@pytest.mark.parametrize("estimator", ALL)
def test_rows_without_weight_are_ignored(estimator):
    X, y, truth = generate("dense", 900, 3, seed=1)
    weights = np.arange(900) < 300
    estimate = estimator(X, np.where(weights, y, -y), weights=weights)
    assert estimate.coef @ truth > 0.9


@pytest.mark.parametrize("estimator", SPARSE)
def test_sparse_estimators_find_the_true_columns(estimator):
    X, y, truth = generate("sparse", 400, 100, 3, seed=0)
    coef = estimator(X, y).coef
    assert set(np.argsort(-np.abs(coef))[:3]) == set(np.flatnonzero(truth))
    assert not coef.all()  # how many more they keep varies widely with the held-out rows


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("estimator", ALL)
def test_degenerate_data_gives_a_fit_or_a_reason(estimator):
    fitted = 0
    for seed in range(25):
        X, y, model = small_case(seed)
        try:
            fit = estimator(X, y, weights=model.get("weights"), intercept=model["intercept"])
        except InputError:
            continue
        fitted += 1
        assert math.hypot(*fit.coef, fit.intercept) in (0, pytest.approx(1))
    assert fitted >= 12


def test_the_gradient_is_that_of_the_papers_smoothed_score():
    X, y, point = generate("dense", 50, 3, seed=0)

    def score(b):
        return np.mean(((y > 0) - 0.5) / (1 + np.exp(-4 * X @ b)))

    differences = [(score(point + s) - score(point - s)) / 2e-6 for s in 1e-6 * np.eye(3)]
    gradient = smoothed_gradient(Observations(X, y, np.ones(50)), point, np.array([4.0]))
    assert gradient == pytest.approx(differences)


def test_tuning_is_obeyed_and_reported():
    X, y, _ = generate("dense", 600, 12, seed=0)
    still = boosted_ascent(X, y, stopping="first_rise", sharpness=3, step=0.5, iterations=0)
    assert still.coef == pytest.approx(still.initial.coef)
    assert (still.tuning["sharpness"], still.tuning["step"]) == (3, 0.5)
    assert still.tuning["rounds"] < boosted_ascent(X, y).tuning["rounds"]
    assert np.count_nonzero(penalised_boosted_ascent(X, y, penalty=1.0).coef) == 1


def test_the_grid_has_the_theorems_size_or_is_refused():
    X, y, _ = generate("dense", 500, 4, seed=0)
    assert random_grid(X, y).tuning["points"] == 4 * 1000
    X, y, _ = generate("dense", 500, 30, seed=0)
    with pytest.raises(InputError, match="out of reach"):
        random_grid(X, y)
    assert random_grid(X, y, points=10).tuning["points"] == 10


def test_a_float32_development_set_is_not_copied():
    X, y, _ = generate("dense", 40_000, 100, seed=0)
    single = X.astype(np.float32)
    assert Fitting(X[:99], y[:99], None, False, 0, None).held_out((single, y), "d").X is single
    boosted_ascent(X[:200], y[:200], rounds=1)  # compiling allocates too
    tracemalloc.start()
    boosted_ascent(X[:200], y[:200], development=(single, y), rounds=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < single.nbytes / 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stopping": "never"}, "`stopping` is 'never'"),
        ({"sharpness": [1, -1]}, "`sharpness` is"),
        ({"step": "big"}, "`step` is 'big'"),
        ({"rounds": 0}, "`rounds` is 0"),
        ({"thresholds": 10**6}, "at most 65,536"),
        ({"test": np.ones(3)}, "`test` is not a pair"),
        ({"test": (np.ones((2, 5)), [1, -1])}, r"shape \(2, 5\)"),
        ({"development": (np.ones((2, 2)), [1, 7])}, "label 7"),
        ({"development": (np.full((2, 2), np.nan, "f4"), [1, -1])}, "In `development`.*nan"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    X, y, _ = generate("dense", 30, 2, seed=0)
    with pytest.raises(InputError, match=message):
        boosted_ascent(X, y, **arguments)


def test_the_logit_has_the_same_index_in_any_units_and_with_redundant_columns():
    X, y, _ = generate("dense", 300, 3)
    raw = np.column_stack([X * [1e9, 6, 1e-9] + [4e9, 2010, 0], X[:, 1], np.zeros(300)])
    fits = [(x, logistic(x, y, intercept=True)) for x in (X, raw)]
    even, uneven = (x @ fit.coef + fit.intercept for x, fit in fits)
    np.testing.assert_allclose(uneven / uneven.std(), even / even.std(), atol=1e-5)
