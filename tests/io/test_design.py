import numpy as np
import pandas as pd
import pytest

from milp_score import InputError
from milp_score.io import read_instance
from milp_score.model.inputs import make_problem

TABLE = pd.DataFrame(
    {"a": np.arange(12) % 5 / 2, "g": list("uvw") * 4, "n": [1, 1, 2, 3] * 3, "y": [0, 1] * 6}
)


@pytest.mark.parametrize(
    "pair", [(0, 1), (-1, 1), (1, 2), ("no", "yes"), ("no", "Yes"), (False, True), ("N", "Y")]
)
def test_outcomes_as_people_code_them(pair):
    problem = make_problem(**read_instance(TABLE.assign(y=pair * 6)).arguments())
    assert (problem.origin.labels, problem.signs[:2].tolist()) == (pair, [-1, 1])


@pytest.mark.parametrize(("pair", "typed"), [((0, 1), "0"), ((False, True), "false")])
def test_the_positive_label_may_be_typed(pair, typed):
    assert read_instance(TABLE.assign(y=pair * 6), positive=typed).positive == pair[0]


def test_a_categorical_is_one_group_and_its_name_stands_for_its_dummies():
    instance = read_instance(TABLE, categorical="n")
    assert instance.feature_names == ("a", "g[T.v]", "g[T.w]", "n[T.2]", "n[T.3]")
    model = {"sparsity": 1, "keep": "n", "fix": {"a": 1}, "bounds": {"g": (0, 2)}}
    spec = make_problem(**instance.arguments(**model)).spec
    assert (spec.groups, spec.keep) == (((1, 2),), (3, 4))
    assert spec.high.tolist() == [np.inf, 2, 2, np.inf, np.inf, np.inf]
    joined = make_problem(**instance.arguments(sparsity=1, groups=[["a", "g"]])).spec
    assert joined.groups == ((0, 1, 2), (3, 4))


def test_without_an_intercept_the_first_categorical_keeps_every_level():
    for options in ({"columns": ["g"]}, {"formula": "y ~ g"}):
        instance = read_instance(TABLE, intercept=False, **options)
        assert (instance.feature_names, instance.intercept) == (("g[u]", "g[v]", "g[w]"), False)


def test_only_used_columns_lose_rows_and_weights_lose_the_same():
    table = TABLE.assign(a=TABLE.a.mask(TABLE.index == 3), unused=np.nan)
    with pytest.raises(InputError, match=r"'a' \(row 3\)"):
        read_instance(table, drop="unused")
    instance = read_instance(table, drop="unused", weights=np.arange(12), drop_missing=True)
    assert instance.weights.tolist() == [0, 1, 2, *range(4, 12)]
    assert instance.notes == ("Dropped 1 of 12 rows for missing values.",)


def test_quantile_multiplies_the_weights():
    instance = read_instance(TABLE, weights="n", quantile=0.9)
    assert "n" not in instance.feature_names
    assert instance.weights[:4] == pytest.approx([0.2, 1.8, 0.4, 5.4])


def test_a_numeric_id_is_pointed_out():
    assert "like an ID" in read_instance(TABLE.assign(id=range(100, 112))).notes[0]


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"id": [f"P{i}" for i in range(12)]}, {}, "12 different values .* like an ID"),
        ({"a": ["1"] * 11 + ["?"]}, {}, r"'\?' in row 11"),
        ({"a": [1] * 11 + [np.inf]}, {}, "inf in row 11"),
        ({"a": pd.date_range("2020", periods=12)}, {}, "dates"),
        ({"a": [[1]] * 12}, {}, "lists"),
        ({"g": list("uUv") * 4}, {}, "differ only in case"),
        ({"g": ["u", "v", " "] * 4}, {}, "missing in 'g'"),
        ({"y": 1}, {}, "one class"),
        ({"y": [0, 1] * 5 + [9, 0]}, {}, "3 classes .* 9 first in row 10"),
        ({"n": -1}, {"weights": "n"}, "nonnegative"),
        ({}, {"weights": [1, 2]}, "one value per row"),
        ({}, {"target": "Y"}, "did you mean 'y'"),
        ({}, {"drop": "y"}, "Name the outcome"),
        ({}, {"drop": ["a", "g", "n"]}, "no covariate"),
        ({}, {"quantile": 1}, "between 0 and 1"),
        ({}, {"formula": "y ~ a", "columns": "a"}, "give only one"),
    ],
)
def test_bad_tables(changes, options, cause):
    with pytest.raises(InputError, match=cause):
        read_instance(TABLE.assign(**changes), **options)
