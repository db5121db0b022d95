"""Every analysis takes a table and a formula, as `solve_table` does."""

import numpy as np
import pandas as pd
import pytest

from milp_score import (
    InputError,
    check_theorem,
    cross_validate,
    select,
    solve_penalised,
    solve_table,
    sparsity_path,
)

FORMULA = "works ~ age + I(wage ** 2) + region"
DUMMIES = ("region[T.south]", "region[T.west]")
OPTIONS = {"drop_missing": True, "n_jobs": 1, "time_limit": 30}

rng = np.random.default_rng(0)
DATA = pd.DataFrame(rng.normal(size=(60, 2)), columns=["age", "wage"])
DATA["region"], DATA["home"] = rng.choice(["north", "south", "west"], 60), np.arange(60) // 3
DATA["works"] = np.where((DATA["region"] == "north") ^ (rng.random(60) < 0.05), "no", "yes")
DATA.loc[0, "age"] = np.nan


@pytest.mark.parametrize(
    "fit_of",
    [
        lambda *data: select(*data, 1, **OPTIONS).fit,
        lambda *data: sparsity_path(*data, 2, **OPTIONS).fits[1],
        lambda *data: cross_validate(*data, 1, folds=2, **OPTIONS).fit,
        lambda *data: solve_penalised(*data, 5, **OPTIONS).fit,
    ],
)
def test_a_categorical_counts_once_and_the_fit_predicts_from_a_frame(fit_of):
    fit, direct = fit_of(DATA, FORMULA), solve_table(DATA, FORMULA, sparsity=1, **OPTIONS)
    assert tuple(fit.feature_names[j] for j in fit.support) == DUMMIES
    assert (fit.errors, fit.notes) == (direct.errors, ("Dropped 1 of 60 rows for missing values.",))
    new = pd.DataFrame({"region": ["west", "north"], "wage": [1.0, 2.0], "age": [0.0, 0.0]})
    assert list(fit.predict(new)) == ["yes", "no"]


def test_a_file_with_a_target_and_the_notes_of_a_path(tmp_path):
    DATA.to_csv(file := tmp_path / "data.csv", index=False)
    path = sparsity_path(file, target="works", drop="home", sparsity=1, **OPTIONS)
    assert path.rows()[0]["columns"] == DUMMIES
    assert str(path).count("Dropped 1 of 60 rows") == 1


def test_clusters_name_a_column_after_rows_are_dropped():
    found = cross_validate(DATA, formula=FORMULA, sparsity=1, folds=3, clusters="home", **OPTIONS)
    assert found.independent == "20 clusters by home"
    assert (DATA[1:].assign(fold=found.fold_of_row).groupby("home")["fold"].nunique() == 1).all()


def test_the_true_support_can_name_a_categorical():
    check = check_theorem(DATA, FORMULA, 1, "region", pair=(["region"], ["age"]), **OPTIONS)
    assert (check.true_support, check.pair.verdict) == (DUMMIES, "holds")


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((DATA, FORMULA), {"drop_missing": True}, "`sparsity` is not given"),
        ((np.eye(3),), {"sparsity": 1}, "needs outcomes"),
        ((DATA, FORMULA, 1), {"formula": FORMULA}, "give only one"),
        ((DATA, "works", 1), {}, "has no outcome"),
    ],
)
def test_bad_calls_are_refused(arguments, keywords, message):
    with pytest.raises(InputError, match=message):
        select(*arguments, **keywords)
