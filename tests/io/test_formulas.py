import numpy as np
import pandas as pd
import pytest

from milp_score import InputError
from milp_score.io import read_instance
from milp_score.model.inputs import make_problem

TABLE = pd.DataFrame(
    {
        "a": np.float32([0.1, 0.2, 0.3, 0.7]),
        "age": np.int8([20, 50, 100, 20]),
        "cars owned": [0.0, 1, 2, 1],
        "y": [0, 1, 1, 0],
    }
)


def test_categories_are_groups_and_products_use_typed_values():
    instance = read_instance(TABLE, formula="y ~ a:age + C(`cars owned`) + I(age**2)")
    problem = make_problem(**instance.arguments(sparsity=1))
    assert problem.spec.groups == ((0, 1), (2,), (3,))
    assert instance.X["I(age ** 2)"].tolist() == [400, 2500, 10000, 400]  # no int8 overflow
    assert instance.X["a:age"].tolist() == [0.1 * 20, 0.2 * 50, 0.3 * 100, 0.7 * 20]


def test_a_source_column_names_its_dummies():
    instance = read_instance(TABLE, formula="y ~ a + C(age)")
    assert instance.arguments(keep=["age"])["keep"] == ["C(age)[T.50]", "C(age)[T.100]"]


def test_dot_minus_one_and_a_computed_outcome():
    instance = read_instance(TABLE, formula="I(y > 0) ~ . - 1", weights="age")
    assert (instance.feature_names, instance.intercept) == (("a", "cars owned"), False)
    assert (instance.y == instance.positive).tolist() == [False, True, True, False]


def test_a_column_name_is_never_run():
    table = TABLE.rename(columns={"a": "1 / 0", "age": "{1 / 0}"})
    assert read_instance(table, formula="y ~ .").feature_names[:2] == ("1 / 0", "{1 / 0}")


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ ages", "did you mean 'age'"),
        ("y ~ a +", "failed"),
        ("y ~ nothing(a)", "nothing"),
        ("a + age", "no outcome"),
        ("y + a ~ age", "one outcome"),
        ("y ~ a | age", "several parts"),
        ("y ~ a + y", "both sides"),
        ("y ~ 1", "no covariate"),
        ("y ~ log(`cars owned`)", "-inf in row 0"),
    ],
)
def test_bad_formulas(formula, cause):
    with pytest.raises(InputError, match=cause):
        read_instance(TABLE, formula=formula)


def test_an_id_is_refused_even_inside_c():
    table = pd.DataFrame({"id": range(2000), "y": [0, 1] * 1000})
    with pytest.raises(InputError, match="2,000 different values"):
        read_instance(table, formula="y ~ C(id)")


@pytest.mark.parametrize("term", ["age^2", "age ** 2", "log(age)^2"])
def test_a_square_is_never_silently_lost(term):
    with pytest.raises(InputError, match=r"I\(.*\*\*2\)"):
        read_instance(TABLE, formula=f"y ~ age + {term}")


def test_a_power_of_a_sum_gives_interactions():
    assert read_instance(TABLE, formula="y ~ (a + age)^2").feature_names == ("a", "age", "a:age")


def test_a_formula_cannot_use_a_dropped_column():
    with pytest.raises(InputError, match="`drop` names"):
        read_instance(TABLE, formula="y ~ a + age", drop=["age"])
