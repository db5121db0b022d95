"""Arrays and frames mean the same to `solve`, `solve_table` and the classifier."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from milp_score import InputError, MaximumScoreClassifier, select, solve, solve_table
from milp_score.inference.sample import sample_of
from milp_score.inference.splitting import split_conf_int
from milp_score.io import read_instance
from milp_score.model.inputs import make_problem

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.normal(size=120).round(2), "g": list("uvw") * 40})
TABLE["w"] = RNG.integers(1, 4, 120)
TABLE["y"] = (TABLE.x + (TABLE.g == "v") + RNG.normal(size=120) / 2 > 0).astype(int)


@pytest.mark.parametrize("name", ["y", "weights"])
def test_rows_in_another_order_are_refused(name):
    given = {"y": TABLE.y, "weights": TABLE.w}
    with pytest.raises(InputError, match=f"`{name}` have different indexes"):
        solve(TABLE[["x"]], **given | {name: given[name][::-1]})


@pytest.mark.parametrize(
    ("y", "positive"),
    [
        (pd.Categorical(["low", "high"], ["low", "high"]), "high"),
        (pl.Series(["low", "high"], dtype=pl.Enum(["low", "high"])), "high"),
        (["no", "Yes"], "Yes"),
        (["nein", "ja"], "ja"),
        (["a", "B"], "B"),
        ([10, 9], 10),
    ],
)
def test_arrays_and_tables_have_one_positive_outcome(y, positive):
    frame = (pl if isinstance(y, pl.Series) else pd).DataFrame({"x": [0.0, 1], "y": y})
    assert read_instance(frame).positive == positive
    assert make_problem(frame[["x"]], frame["y"]).origin.labels[1] == positive
    assert make_problem(frame[["x"]], frame[["y"]]).origin.labels[1] == positive


def test_the_classifier_pairs_by_position_and_sorts_its_classes():
    y = pd.Series(np.where(TABLE.y, "ja", "nein"), index=TABLE.index[::-1])
    fitted = MaximumScoreClassifier().fit(TABLE[["x"]], y)
    assert fitted.result_.labels == ("ja", "nein")
    assert (fitted.predict(TABLE[["x"]]) != y).sum() == fitted.result_.errors < 30


def test_the_classifier_takes_sparse_input():
    X = TABLE[["x", "w"]].to_numpy()
    dense, thin = (MaximumScoreClassifier().fit(A, TABLE.y) for A in (X, sparse.coo_array(X)))
    assert (thin.predict(sparse.csc_matrix(X)) == dense.predict(X)).all()


def test_every_analysis_of_an_instance_predicts_from_tables():
    instance = read_instance(TABLE, formula="y ~ x + g + w")
    fit = select(**instance.arguments(sparsity=1, fix={"x": 1})).fit
    assert (fit.predict(TABLE) != TABLE.y).sum() == fit.errors
    split = split_conf_int(fit, resamples=39)
    rows = TABLE.iloc[split.held_out]
    assert (split.fit.predict(rows) != rows.y).sum() == split.fit.errors


def test_a_quantile_is_no_sampling_weight():
    model = {"formula": "y ~ x + g", "fix": {"x": 1}, "quantile": 0.3}
    assert sample_of(solve_table(TABLE, **model)).notes == ()
    weighted = solve_table(TABLE, weights="w", **model)
    assert "sampling weight" in sample_of(weighted).notes[0]
    repeated = solve_table(TABLE.loc[TABLE.index.repeat(TABLE.w)], **model)
    assert sample_of(weighted, True).weights.tolist() == sample_of(repeated).weights.tolist()
