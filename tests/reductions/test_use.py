"""What the other estimators share with the core, and what they refuse."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import milp_score
from milp_score import InputError, ProofRejected, load_result, plots, verify
from milp_score.cli import main
from tests.reductions.test_objectives import ESTIMATORS, choice, matching, panel, policy, rank, rows


def solved(make, change=lambda data: data, **more):
    data, options, _ = make(0)
    return getattr(milp_score, f"solve_{make.__name__}")(change(data), **options | more)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_the_command_saves_proves_and_resumes_as_the_function_does(make, capsys):
    data, options, _ = make(0)
    if make is rows:
        data, options = data.assign(w=options["weights"]), {"weights": "w"}
    data.to_csv("data.csv", index=False)
    flags = [f"--{name}={value}" for name, value in options.items()]
    files = ["--output=fit.json", "--proof=fit.proof", "--checkpoint=fit.npz", "--latex=fit.tex"]
    assert main([make.__name__, "data.csv", *flags, *files, "--ranges", "--shortest"]) == 0
    text = capsys.readouterr().out
    assert not re.search(
        "class|constant rule|label" + "|intercept" * (make is not policy), text, re.I
    )
    fit, loaded = solved(make), load_result("fit.json")
    assert loaded.standing == fit.standing
    assert (loaded.estimator, loaded.constant_rule, loaded.quantile) == (make.__name__, None, None)
    assert "Upper bound" in str(loaded.summary())
    assert main([make.__name__, "data.csv", *flags, "--checkpoint=fit.npz", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["objective"] == fit.objective
    assert main(["verify", "data.csv", "fit.proof", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["objective"] == fit.objective
    assert verify(data, None, "fit.proof").standing == fit.standing
    with pytest.raises(ProofRejected, match="other data"):
        verify(data.assign(a=data["a"] * 2), None, "fit.proof")
    assert main(["predict", "fit.json", "data.csv"]) == 0
    assert ("prediction" in capsys.readouterr().out) == (make in (choice, policy))


@pytest.mark.parametrize("make", ESTIMATORS)
def test_the_table_is_in_the_estimators_terms(make):
    fit = solved(make, fix={"a": (-1, 1)})
    made = milp_score.table([fit, fit])
    assert made.caption == fit.summary().caption
    assert "Upper bound" in str(made)
    assert not re.search("None|Binary|constant rule", str(made))


def test_a_proof_asks_again_for_what_it_cannot_keep():
    data, formula = policy(0)[0], "y ~ a + I(b**2)"
    fit = solved(policy, formula=formula, propensity=data["p"], proof="fit.proof")
    with pytest.raises(InputError, match="`propensity` for each row"):
        verify(data, formula, "fit.proof")
    with pytest.raises(InputError, match="pass `formula` again"):
        verify(data, None, "fit.proof", propensity="p")
    assert verify(data, formula, "fit.proof", propensity="p").objective == fit.objective
    with pytest.raises(ProofRejected):
        verify(data, formula, "fit.proof", propensity=0.5)


def test_a_proof_codes_categories_as_its_fit_did():
    for make, options in ((choice, {}), (policy, {"intercept": False})):
        fit = solved(make, formula="y ~ a + C(b)", proof="fit.proof", **options)
        for formula in (None, "y ~ a + C(b)"):
            assert verify(make(0)[0], formula, "fit.proof").objective == fit.objective


def test_choices_are_predicted_in_new_sets_with_their_constants():
    trips = pd.DataFrame(
        [
            (k, m, c, m == y)
            for k, (y, costs) in enumerate(
                [
                    ("bus", (1, 5, 9)),
                    ("car", (1, 2, 9)),
                    ("air", (5, 9, 1)),
                    ("car", (3, 4)),
                    ("bus", (1, 6)),
                ]
            )
            for m, c in zip(("bus", "car", "air"), costs, strict=False)
        ],
        columns=["trip", "mode", "cost", "chosen"],
    )
    for formula in ("chosen ~ cost + mode", "chosen ~ 0 + log(cost) + C(mode)"):
        fit = milp_score.solve_choice(trips, formula, case="trip")
        fit.save("fit.json")
        assert (fit.objective, fit.standing.share, len(fit.coef)) == (1, 1, 3)
        new = trips.iloc[::-1].drop(index=2)
        predicted = load_result("fit.json").predict(new.drop(columns="chosen"), formula)
        assert predicted.tolist() == new["chosen"].tolist()


def test_a_case_that_loses_its_chosen_row_is_left_out():
    fit = solved(
        choice, lambda d: d.assign(a=d["a"].mask(d["y"] & (d["case"] == 4))), drop_missing=True
    )
    assert fit.errors == solved(choice, lambda d: d[d["case"] != 4]).errors
    assert "no chosen row" in fit.notes[-1]


def test_matching_columns_go_by_name_or_position():
    expected = solved(matching).objective
    names = {"market": "m", "upstream": "u", "downstream": 4, "match": "y"}
    assert solved(matching, lambda d: d[[*"yaumdb"]], **names).objective == expected
    usual = {"m": "Market", "u": "UpStream", "d": "DownStream", "y": "Match"}
    assert solved(matching, lambda d: d.iloc[:, ::-1].rename(columns=usual)).objective == expected
    assert solved(matching, lambda d: d.to_numpy()).objective == expected
    assert solved(matching, formula="y ~ b + a").objective == expected
    assert solved(matching, formula="b + a").objective == expected


def test_outcomes_may_be_ordered_categories_or_words():
    def graded(data):
        return data.assign(y=pd.cut(data["y"], 4, labels=["low", "fair", "good", "best"]))

    assert solved(rank, graded).objective == solved(rank).objective
    words = solved(panel, lambda d: d.assign(y=d["y"].map({0: "out", 1: "in"})), positive="in")
    assert (words.coef == solved(panel).coef).all()


def test_own_gains_and_what_a_reduction_keeps_for_resampling():
    data, fit = policy(0)[0], solved(policy)
    gains = fit.problem.weights * fit.problem.signs
    own = milp_score.solve_policy(data.assign(g=gains), "~ a + b - 1", gains="g")
    assert own.objective == fit.objective
    assert milp_score.solve_policy(data, "~ a", gains=np.ones(16)).standing.share == 1
    problem, X = solved(rank).problem, rank(0)[0][["a", "b"]].to_numpy()
    higher, lower = problem.origin.reduction.units.T
    assert np.array_equal(X[higher] - X[lower], problem.X)
    assert solved(rows).problem.origin.reduction.units is None
    clustered = solved(rows, lambda d: d.to_numpy(), clusters=list("ab") * 7)
    assert clustered.problem.origin.reduction.units.ravel().tolist() == [0, 1] * 7


@pytest.mark.parametrize("make", ESTIMATORS)
def test_what_holds_for_binary_choice_only_is_refused(make):
    fit = solved(make, fix={"a": (-1, 1)})
    for call in (
        lambda: milp_score.smoothed_maximum_score(fit),
        lambda: milp_score.table([fit, "logit"]),
        lambda: plots.plot_boundary(fit),
        lambda: plots.plot_quantiles([fit]),
    ):
        with pytest.raises(InputError, match="binary choice only"):
            call()


@pytest.mark.parametrize(
    ("make", "change", "options", "message"),
    [
        (panel, lambda d: d.assign(b=d["id"] / 3), {}, "cancels 'b'"),
        (panel, lambda d: d.assign(t=1), {}, "two rows for the period 1"),
        (panel, lambda d: d.assign(y=d["id"] % 2), {}, "ever changes"),
        (panel, lambda d: d, {"entity": None}, "`entity` is missing"),
        (panel, lambda d: d, {"intercept": True}, "cancels in every pair"),
        (panel, lambda d: d, {"quantile": 0.3}, "no meaning"),
        (panel, lambda d: d, {"weights": "t"}, "differ within the person"),
        (choice, lambda d: d.assign(y=d["y"] & (d["case"] != 4)), {}, "no chosen row in case"),
        (choice, lambda d: d.assign(y=d["y"] | (d["case"] == 4)), {}, "more than one chosen"),
        (rank, lambda d: d.assign(y=list("abc") * 4), {}, "give plain numbers"),
        (
            rank,
            lambda d: d.sample(7000, replace=True).assign(y=range(7000)),
            {},
            "24,496,500 pairs",
        ),
        (matching, lambda d: d[(d["y"] == 1) | (d["u"] > 0)], {}, "no complete row for upstream"),
        (matching, lambda d: pd.concat([d, d[:1]]), {}, "two rows for upstream"),
        (matching, lambda d: d.assign(a=d["d"]), {}, "cancels 'a'"),
        (policy, lambda d: d, {"propensity": 0}, "`propensity` is 0 in row 0"),
        (policy, lambda d: d, {"propensity": None}, "needs `treatment` and `propensity`"),
        (policy, lambda d: d, {"gains": "a"}, "used as they are"),
        (policy, lambda d: d, {"formula": "y ~ a + d"}, "cannot depend on the treatment"),
        (policy, lambda d: d.assign(d=d["d"] + 1), {}, "as 1 and 0"),
        (policy, lambda d: d.assign(y=0.1), {"cost": 0}, "Every gain is 0"),
        (rows, lambda d: d, {"clusters": [1, None] * 7}, "give each row a label"),
    ],
)
def test_bad_input_is_explained(make, change, options, message):
    with pytest.raises(InputError, match=message):
        solved(make, change, **options)
