import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from milp_score import MaximumScoreClassifier, solve

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 4)), columns=list("abcd"))
Y = np.where(X.a - X.c + RNG.normal(size=120) / 2 > 0.3, "yes", "no")


# Some checks fit noise in ten dimensions, which is about the interface and not worth a proof.
@pytest.mark.filterwarnings("ignore::milp_score.UnprovedWarning")
@parametrize_with_checks([MaximumScoreClassifier(time_limit=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_reaches_the_optimum_of_solve_with_repeated_and_weightless_rows():
    rounded, weights = X.round(), RNG.integers(0, 3, 120)
    model = MaximumScoreClassifier().fit(rounded, Y, sample_weight=weights)
    assert (model.result_.status, model.result_.rows) == ("optimal", 120)
    assert weights @ (model.predict(rounded) != Y) == model.result_.errors
    assert model.result_.errors == solve(rounded, Y, weights=weights, intercept=True).errors


def test_grid_search_finds_the_true_columns():
    pipeline = make_pipeline(StandardScaler(), MaximumScoreClassifier())
    search = GridSearchCV(pipeline, {"maximumscoreclassifier__sparsity": [1, 2]}, cv=3).fit(X, Y)
    assert search.best_estimator_[-1].result_.support.tolist() == [0, 2]
    assert search.best_score_ > 0.8


def test_columns_go_by_name_and_intervals_see_every_row():
    frame = pl.from_pandas(X[["a", "c"]])
    model = MaximumScoreClassifier(fix={"c": -1}).fit(frame, Y)
    intervals = model.conf_int(resamples=19)
    assert intervals.low[0] < model.coef_[0, 0] < intervals.high[0]
    assert model.ranges().low[0] < model.coef_[0, 0]
    assert model.summary(intervals=intervals).as_frame().loc["c", "coef"] == -1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0, 0, 1]),
        ({"quantile": 0.7}, [0, 1, 1]),
        ({"quantile": 0.9}, [1, 1, 1]),
        ({"quantile": 0.1}, [0, 0, 0]),
        ({"class_weight": {0: 3, 1: 7}}, [0, 1, 1]),
    ],
)
def test_positive_where_its_probability_exceeds_one_minus_the_quantile(settings, expected):
    x = np.repeat([0.0, 1, 2], 5)[:, None]
    y = np.concatenate([np.arange(5) < positives for positives in (1, 2, 4)]).astype(int)
    assert MaximumScoreClassifier(**settings).fit(x, y).predict(x[::5]).tolist() == expected
