"""A formula means what it would in R or Stata, or is refused."""

import itertools

import formulaic
import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, load_result, solve_table
from milp_score.io import read_instance

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "x": [1.0, -2, NAN, 4, 0],
        "k": [1, 2, 3, 2, 1],
        "d": [0, 1, 1, 0, 1],
        "t": [True, True, False, False, True],
        "g": ["u", "v", "u", None, "w"],
        "y": [0, 1, 0, 1, 1],
    },
    index=[7, 7, 3, 2, 1],
)
RNG = np.random.default_rng(0)
LARGE = pd.DataFrame({name: RNG.choice(list("pqr"), 90) for name in "abc"})
LARGE = LARGE.assign(x=RNG.normal(size=90), z=RNG.uniform(1, 2, 90), k=RNG.integers(1, 4, 90))
LARGE["y"] = (LARGE.x + LARGE.z + RNG.normal(size=90) > 1.5).astype(int)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(t + (k > 1))", [1, 2, 1, 1, 1]),
        ("I(-t)", [-1, -1, 0, 0, -1]),
        ("I(~d)", [1, 0, 0, 1, 0]),
        ("I(k & d)", [0, 1, 1, 0, 1]),
        ("I(k ** -1 * 6)", [6, 3, 2, 3, 6]),
        ("I(k * 2^3)", [8, 16, 24, 16, 8]),
        ("I(-k^2 + (g == 'u^'))", [-1, -4, -9, -1]),
        ("exp10(d)", [1, 10, 10, 1, 10]),
        ("I(x > 0)", [1, 0, 1, 0]),
        ("I(0 < x)", [1, 0, 1, 0]),
        ("I((x > 0) | (k == 3))", [1, 0, 1, 1, 0]),
        ("I((x > 0) & (k > 1))", [0, 0, 1, 0]),
        ("I((x > 0).astype(int))", [1, 0, 1, 0]),
        ("I(g != 'u')", [0, 1, 0, 1]),
        ("I(g.isin(['u', 'w']))", [1, 0, 1, 1]),
        ("I(g.str.startswith('u'))", [1, 0, 1, 0]),
        ("np.where(x > 0, k, 9)", [1, 9, 2, 9]),
        ("np.where(x.isna(), 5, x)", [1, -2, 5, 4, 0]),
        ("I(x.fillna(x.mean()))", [1, -2, 0.75, 4, 0]),
        ("center(x)", [0.25, -2.75, 3.25, -0.75]),
        ("lag(k)", [1, 2, 3, 2]),
        ("I(k.groupby(d).transform('max'))", [2, 3, 3, 2, 3]),
    ],
)
def test_values(term, expected):
    X = read_instance(TABLE, formula=f"y ~ {term}", drop_missing=True).X
    assert X.iloc[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ("I(k == 1 | k == 2)", "parentheses"),
        ("I(1 < k < 3)", "parentheses"),
        ("I(!t)", "write ~ for not"),
        ("I(k %in% c(1, 2))", "isin"),
        ("I(t and d)", "use &"),
        ("I('u' in g)", "isin"),
        ("I(k == '1')", "no value like '1'"),
        ("I(g == 1)", "no value like 1"),
        ("I(x == np.nan)", "isna"),
        ("I(g > 'u')", "'u' in row 7"),
        ("I(g * 2)", "'u' in row 7"),
        ("I(k.sort_values())", "one value for each row"),
        ("2:k", "one value for each row"),
        ("factor(k)", r"C\(A\)"),
        (". - xx", "did you mean 'x'"),
        ("I(y * k)", "both sides"),
        ("lag(k)", r"missing in 'lag\(k\)' \(row 7\)"),
    ],
)
def test_refusals(term, cause):
    with pytest.raises(InputError, match=cause):
        read_instance(TABLE, formula=f"y ~ {term}")


@pytest.mark.parametrize("outcome", ["y", "y.astype(bool)", "I(`y` > 0)", "Q('y')", "C(y)"])
def test_the_outcome_stays_out_of_the_dot(outcome):
    assert read_instance(TABLE[["k", "y"]], formula=f"{outcome} ~ .").feature_names == ("k",)


@pytest.mark.parametrize("name", ["hh.income", "class", "log", "C", "\u00b5", "a b", "a~b", "2nd"])
def test_odd_names(name):
    table = TABLE[["k", "y"]].rename(columns={"k": name})
    for spelling in [f"`{name}`", f"Q('{name}')", *[name] * (name not in ("a b", "a~b", "2nd"))]:
        X = read_instance(table, formula=f"y ~ log({spelling}) + C({spelling})").X
        assert X.to_numpy().tolist() == np.c_[np.log(TABLE.k), TABLE.k == 2, TABLE.k == 3].tolist()


def test_covariates_are_formulaics():
    terms = ["a", "x", "a:b", "b:x", "a:b:c", "C(k):z", "c:a:x", "poly(z, 2):a", "C(c, contr.sum)"]
    terms += ["C(k, Treatment(2))", "C(b, levels=['r', 'p', 'q'])", "bs(x, df=4)"]
    for (first, second), constant in itertools.product(itertools.combinations(terms, 2), "01"):
        right = f"{constant} + {first} + {second}"
        theirs = pd.DataFrame(
            formulaic.model_matrix(right, LARGE.astype(dict.fromkeys("abc", object)))
        )
        theirs = theirs.drop(columns="Intercept", errors="ignore")
        ours = read_instance(LARGE, formula=f"y ~ {right}").X
        assert list(ours) == list(theirs), right
        assert ours.to_numpy(float) == pytest.approx(theirs.to_numpy(float)), right


@pytest.mark.parametrize(
    "term",
    [
        "I(x - x.mean())",
        "I(x / np.std(x))",
        "I(x > x[a == 'p'].median())",
        "C(np.sign(x))",
        "cr(x, df=3)",
    ],
)
def test_a_prediction_uses_what_the_fit_learnt(tmp_path, term):
    formula = f"y ~ {term} + z"
    fit = solve_table(LARGE, formula, method="heuristic")
    fit.save(tmp_path / "fit.json")
    expected = fit.decision_function(read_instance(LARGE, formula=formula).X)
    alone = load_result(tmp_path / "fit.json").decision_function(LARGE.iloc[[5]], formula)
    assert alone == pytest.approx(expected[[5]])


@pytest.mark.parametrize("term", ["lag(x)", "x.rank()", "I(x.groupby(a).transform('mean'))"])
def test_a_prediction_from_other_rows_is_refused(term):
    fit = solve_table(LARGE, f"y ~ {term} - 1", drop_missing=True)
    with pytest.raises(InputError, match="depends on other rows"):
        fit.predict(LARGE)


def test_dropping_a_whole_class_is_named():
    with pytest.raises(InputError, match="once the 3 incomplete rows are dropped"):
        read_instance(TABLE.assign(k=TABLE.k.mask(TABLE.y == 1)), columns="k", drop_missing=True)
