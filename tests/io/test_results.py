import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, load_result, solve, solve_table
from milp_score.io import read_instance

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.uniform(1, 3, 40), "g": list("uvww") * 10, "n": [0, 1] * 20})
TABLE["y"] = np.where(TABLE.a + (TABLE.g == "v") + RNG.normal(size=40) / 2 > 2.3, "yes", "no")
FAST = {"method": "heuristic"}


def reloaded(result, tmp_path):
    result.save(tmp_path / "fit.json")
    return load_result(tmp_path / "fit.json")


def test_round_trip_keeps_everything_but_the_data(tmp_path):
    model = {"fix": {"a": (-1, 1)}, "bounds": {"intercept": (None, 9)}, "sparsity": 1, "keep": "n"}
    result = solve_table(TABLE, **model, **FAST)
    loaded = reloaded(result, tmp_path)
    assert loaded.to_dict() == result.to_dict()
    assert str(loaded.summary()) == str(result.summary())
    assert (loaded.predict(TABLE) != TABLE.y).sum() == result.errors


@pytest.mark.parametrize(
    ("formula", "needs_formula"),
    [
        (None, False),
        ("y ~ a * g", False),
        ("y ~ a:C(n) + g - 1", False),
        ("y ~ center(a) + g + C(n)", True),
        ("y ~ poly(a, 2) + C(g, contr.sum)", True),
        ("y ~ bs(a, df=4)", True),
    ],
)
def test_a_few_new_rows_are_encoded_as_in_the_fit(tmp_path, formula, needs_formula):
    result = solve_table(TABLE, formula, **FAST)
    X = read_instance(TABLE, formula=formula).X.to_numpy(dtype=float)
    expected = pytest.approx((X @ result.coef + result.intercept)[[5, 1]])
    new, loaded = TABLE.iloc[[5, 1], 2::-1], reloaded(result, tmp_path)
    assert result.decision_function(new) == expected
    assert "~" not in (tmp_path / "fit.json").read_text()
    if needs_formula:
        with pytest.raises(InputError, match="pass `formula` again"):
            loaded.predict(new)
        with pytest.raises(InputError, match="formula that it was fitted with"):
            loaded.predict(new, "y ~ a")
    assert loaded.decision_function(new, formula if needs_formula else None) == expected


@pytest.mark.parametrize("formula", ["y ~ a + g", "y ~ log(a) + g", "y ~ a + C(g, contr.sum)"])
def test_bad_new_rows(formula):
    result = solve_table(TABLE, formula, **FAST)
    with pytest.raises(InputError, match=r"never saw|outside of the nominated"):
        result.predict(TABLE.assign(g="x"))
    with pytest.raises(InputError, match=r"missing in '(log\()?a.*drop those rows\.$"):
        result.predict(TABLE.assign(a=TABLE.a.shift()))
    with pytest.raises(InputError, match="'a'"):
        result.predict(TABLE.drop(columns="a"))


def test_arrays_go_by_position_and_frames_by_name():
    X = TABLE[["a", "n"]]
    named, unnamed = (solve(data, TABLE.y, intercept=True, **FAST) for data in (X, X.to_numpy()))
    assert (named.predict(X[["n", "a"]]) == named.predict(X.to_numpy())).all()
    assert (unnamed.predict(X) != TABLE.y).sum() == unnamed.errors
    with pytest.raises(InputError, match="1 columns but the fit has 2"):
        named.predict(np.ones((3, 1)))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 3}, "version 3"),
        ({"format": "other"}, "no saved result"),
        ({"coef": {}}, "it has no 'a'"),
        ({"intercept": float("nan")}, "nan"),
    ],
)
def test_bad_saved_results(tmp_path, changes, cause):
    document = solve_table(TABLE, **FAST).to_dict()
    (tmp_path / "fit.json").write_text(json.dumps(document | changes))
    with pytest.raises(InputError, match=cause):
        load_result(tmp_path / "fit.json")


def test_a_result_of_version_1_predicts_as_it_did():
    fit = load_result(Path(__file__).parents[1] / "fixtures" / "result-1.json")
    new = pd.DataFrame({"a b": [1.5, 2], "g": ["w", "u"], "n": [1, 0.5]})
    index = fit.decision_function(new, "y ~ center(`a b`) + C(g, contr.sum) + C(n)")
    assert index == pytest.approx([-0.6466538805210482, -0.023080963315691816])
