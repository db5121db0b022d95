"""Ties, labels, padding and rounding that could silently change another estimator's answer."""

from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, ProofRejected, verify
from milp_score.cli import main
from milp_score.solving.family import solve_choice, solve_panel, solve_policy, solve_rank
from tests.reductions.test_objectives import matching, panel, policy
from tests.reductions.test_use import solved

PANEL = pd.DataFrame({"id": [1, 1, 2, 2], "x": [0, 1, 2, 3], "t": [0, 1, 0, 1], "y": [0, 1, 1, 0]})
TRIAL = pd.DataFrame({"e": [1, 1, 2, 2, 3, 3], "D": [0, 1] * 3, "Y": [1, 0, 0, 1, 0, 1]})
ARMS = {"treatment": "D", "propensity": 0.5}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_column_of_both_signs_cannot_untie_a_policy():
    data = pd.DataFrame({"a": [1, -1, 0], "b": [0, 0, 1], "g": [-1, -1, 1]})
    assert solve_policy(data, "~a+b-1", gains="g").objective_bound == pytest.approx(1 / 3)


@pytest.mark.parametrize("seed", range(12))
def test_a_policys_bound_holds_under_signs(seed):
    rng = np.random.default_rng(seed)
    X, gains = rng.integers(-(seed % 2), 3, (12, 2)), rng.normal(size=12)
    signs = rng.choice([-1, 1], 3)
    constraints = [f"{s} * {n} >= 0" for s, n in zip(signs, ("a", "b", "intercept"), strict=True)]
    data = pd.DataFrame(X, columns=["a", "b"]).assign(g=gains)
    fit = solve_policy(data, gains="g", constraints=constraints)
    rules = np.array(list(product(range(7), repeat=3))[1:]) * signs
    best = ((rules[:, :2] @ X.T + rules[:, 2:] > 0) @ gains).max() / 12
    assert best <= fit.objective_bound + 1e-12
    if seed % 2 == 0:
        fit = solve_policy(data, gains="g", constraints=["a <= 0", "b <= 0", "intercept >= 0"])
        tied = fit.problem.index(fit.coefficients) == 0
        assert fit.objective_bound <= max(fit.objective + np.abs(gains) @ tied / 24, 0) + 1e-12


def test_a_tie_on_a_bound_is_pointed_out_and_a_constraint_finds_it():
    data = pd.DataFrame({"e": [12, 12, 13, 14], "g": [-5, -5, 1, 1]})
    fit = solve_policy(data, "~e", gains="g", fix={"e": 1}, bounds=(-12, 12))
    assert "`constraints`" in str(fit.summary())
    fit = solve_policy(data, "~e", gains="g", fix={"e": 1}, constraints="intercept >= -12")
    assert fit.objective == fit.objective_bound == 0.5


def test_the_summary_shows_ties_and_an_unrestricted_baseline():
    data = PANEL.assign(x=[0, 1, 0, 1], t=[0, 1, 0, 0], y=[0, 1, 0, 1])
    fit = solve_panel(data, "y~x+t", entity="id", constraints="x <= 0")
    assert (fit.objective, fit.standing.tied) == (0.5, 0.5)
    assert "75.00%" in str(fit.summary())
    assert "(unrestricted)" in str(fit.summary())


def test_labelled_outcomes():
    labels = {"Y": {1: "yes", 2: "no"}, "e": {1: "poor", 2: "good", 3: "refused"}}
    TRIAL.assign(Y=2 - TRIAL.Y).to_stata("a.dta", write_index=False, value_labels=labels)
    fit = solve_policy("a.dta", "Y ~ I(e)", **ARMS)
    assert fit.predict(TRIAL).tolist() == [0, 0, 1, 1, 1, 1]
    assert "3 = refused" in solve_rank("a.dta", "e ~ D").notes[0]


def test_identifiers_are_read_as_categories_are():
    for ids in (["p", "p ", "q", " q"], [1, "1", 2.0, "2"]):
        assert solve_panel(PANEL.assign(id=ids), "y~x", entity="id").rows == 2
        assert solve_panel(PANEL, "y~x", entity=ids).rows == 2
        fit = solve_choice(PANEL, "y~x", case="id")
        assert fit.predict(PANEL.assign(id=ids)).sum() == 2
    PANEL.assign(id=["NA", "NA", "US", "US"]).to_csv("a.csv", index=False)
    with pytest.raises(InputError, match="'NA' among codes"):
        solve_panel("a.csv", "y~x", entity="id", drop_missing=True)


@pytest.mark.parametrize("start", range(2, 12))
def test_single_precision_rounding_is_no_data(start):
    x = pd.Series([0, 1, start, start + 1])
    for column in (x / 12, (x - x.mean()) / x.std()):
        assert solve_panel(PANEL.assign(x=column.astype("f4")), "y~x+t", entity="id").errors == 1


def test_a_tie_that_floating_point_misses_has_its_own_remedy():
    data = pd.DataFrame({"a": [0.1, 0.3], "b": [0.2, 0.0], "y": [1, 0]})
    assert "round its scores" in str(solve_rank(data, "y~a+b", fix={"a": 1, "b": 1}).summary())
    data = pd.DataFrame({"a": [0.1, 0], "b": [0.2, 0], "c": [0, 0.3], "y": [1, 0]})
    with pytest.warns(UserWarning, match="not proved"):
        fit = solve_rank(data, "y~a+b+c", fix={"a": 1, "b": 1, "c": 1})
    assert "to whole numbers" in fit.notes[-1]


def test_a_rule_cannot_see_the_treatment_or_the_gains():
    for formula, options in (
        ("Y ~ e + I(D * e)", ARMS),
        ("Y ~ .", ARMS | {"treatment": TRIAL.D}),
        ("~ e + Y", {"gains": "Y"}),
    ):
        with pytest.raises(InputError, match="cannot depend"):
            solve_policy(TRIAL, formula, **options)


def test_the_chosen_label():
    pairs = PANEL.assign(x=PANEL.y)
    triples = pd.concat([pairs, pairs[pairs.y == 0]])
    for data, words in ((pairs, ("chosen", "rejected")), (triples, ("first", "other"))):
        assert solve_choice(data.assign(y=np.where(data.y, *words)), "y~x", case="id").coef[0] > 0
    with pytest.raises(InputError, match="`positive`"):
        solve_choice(pairs.assign(y=np.where(pairs.y, "first", "other")), "y~x", case="id")
    twice = pd.concat([pairs, pairs[pairs.y == 1].assign(x=np.nan)])
    with pytest.raises(InputError, match="more than one chosen"):
        solve_choice(twice, "y~x", case="id", drop_missing=True)


def test_proofs_of_other_spellings_of_a_propensity():
    data = TRIAL.assign(p=np.float32(0.4), D=TRIAL.D.astype("category"))
    data.to_csv("a.csv", index=False)
    for given in (Fraction(2, 3), "p"):
        fit = solve_policy(data, "Y~e", treatment="D", propensity=given, proof="a.proof")
        assert verify("a.csv", None, "a.proof").objective == fit.objective
    with pytest.raises(ProofRejected, match="other gains"):
        verify(data.assign(Y=2 * data.Y), None, "a.proof")


def test_a_period_without_a_change_loses_its_dummy():
    data = pd.concat([PANEL, pd.DataFrame({"id": [3], "x": 1, "t": 2, "y": 1})])
    fit = solve_panel(data, "y ~ x + C(t)", entity="id", proof="a.proof")
    assert fit.feature_names == ("x", "C(t)[T.1]")
    assert "Left out 'C(t)[T.2]'" in fit.notes[0]
    assert fit.decision_function(data)[-1] == fit.coef[0]
    assert verify(data, None, "a.proof").errors == fit.errors


def test_gaps_in_arrays_and_clusters_are_dropped():
    gains = TRIAL.Y.mask(TRIAL.index == 0) - 0.5
    assert solve_policy(TRIAL, "~e", gains=gains, drop_missing=True).rows == 5
    data = pd.concat([TRIAL] * 4).assign(town=[np.nan, *range(23)])
    data.to_csv("a.csv", index=False)
    flags = "--target Y --treatment D --propensity 0.5 --clusters town --drop-missing --welfare"
    assert main(["policy", "a.csv", *flags.split(), "--resamples=39", "--proof=a.proof"]) == 0
    assert verify("a.csv", None, "a.proof").rows == 23


def test_positions_and_hierarchy():
    for place in (np.int64(0), "0"):
        assert solved(matching, market=place).objective == solved(matching).objective
    options = {"entity": "id", "sparsity": 1, "hierarchy": True}
    assert solve_panel(PANEL, "y ~ x + I(x**2.0)", **options).spec.hierarchy == {1: (0,)}
    assert "no column is named like" in solve_panel(PANEL, "y ~ x + t", **options).notes[0]


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (panel, {"sparsty": 1}, "did you mean `sparsity`"),
        (matching, {"market": 99}, "count from 0"),
        (matching, {"match": np.ones(3)}, "name or position"),
        (policy, {"formula": "y ~ a * b", "constraints": "b:a >= 0"}, "as 'a:b'"),
        (policy, {"formula": "y ~ C(b)", "constraints": "C(b) >= 0"}, r"so name C\(b\)\["),
    ],
)
def test_slips_are_explained(make, options, message):
    with pytest.raises(InputError, match=message):
        solved(make, **options)
