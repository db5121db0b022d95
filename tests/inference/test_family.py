"""Intervals for the other estimators, and a policy's welfare."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import milp_score
from milp_score import InputError
from milp_score.cli import main
from milp_score.inference.clusters import clusters_of
from milp_score.inference.stored import load_intervals

FEW = {"resamples": 39, "n_jobs": 1}
MODEL = {"fix": {"a": 1}, "n_jobs": 1}
FILES = {"output": "json", "table": "tex", "proof": "proof"}
TRUTH = -0.5  # of b


def covariates(n):
    """Return a generator, and rows with their index. A town has every 50th unit of four rows."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "id": np.arange(n) // 4})
    return rng, data.assign(town=data["id"] % 50), data["a"] + TRUTH * data["b"]


def panel():
    rng, data, index = covariates(1200)
    data["y"] = index + rng.normal(size=300)[data["id"]] + 0.7 * rng.normal(size=1200) > 0
    return data, {"entity": "id"}


def choice():
    rng, data, index = covariates(1200)
    utility = index + 0.7 * rng.gumbel(size=1200)
    return data.assign(y=utility == utility.groupby(data["id"]).transform("max")), {"case": "id"}


def rank():
    rng, data, index = covariates(120)
    data["town"] = data.index % 80
    return data.assign(y=np.exp(index + 0.5 * rng.normal(size=120))), {}


def matching():
    rng, data, index = covariates(1600)  # markets of two agents on each side
    sides = np.tile([1, -1, -1, 1], 400)
    surplus = ((index + 0.7 * rng.normal(size=1600)) * sides).groupby(data["id"]).transform("sum")
    data = data.assign(up=data.index // 2 % 2, down=data.index % 2, y=surplus * sides > 0)
    return data, {"market": "id", "upstream": "up", "downstream": "down"}


def policy():
    rng, data, index = covariates(800)
    data["d"] = rng.integers(2, size=800)
    data["y"] = 2 * data["d"] * np.tanh(index) + rng.normal(size=800)
    return data, {"treatment": "d", "propensity": 0.5}


def solved(make, change=lambda data: data, formula="y ~ a + b", **more):
    data, roles = make()
    solve = getattr(milp_score, f"solve_{make.__name__}")
    return solve(change(data), formula, **roles | MODEL | more)


@pytest.mark.parametrize(
    ("make", "units"),
    [
        (panel, "people"),
        (choice, "300 cases"),
        (rank, "120 observations"),
        (matching, "400 markets"),
        (policy, "800 people"),
    ],
)
def test_each_estimator_resamples_its_units_in_function_and_command(make, units, tmp_path, capsys):
    fit, (data, roles) = solved(make), make()
    own, coarse = fit.conf_int(**FEW), fit.conf_int(clusters="town", **FEW)
    assert own.independent.endswith(units)
    assert coarse.independent.endswith("clusters by town")
    for found in (own, coarse):
        assert -1.5 < found.low[1] < TRUTH < found.high[1] < 0.2
        assert found.test("b = 1").p_value < 0.05
    assert units in str(fit.summary(own))
    assert units in " ".join(str(milp_score.table([own, coarse])).split())
    again = pickle.loads(pickle.dumps(fit)).conf_int(clusters=data["town"], **FEW)
    assert (again.errors == coarse.errors).all()
    kept = ["a", "b", "y", "town", *(name for name in roles.values() if isinstance(name, str))]
    data[kept].to_csv(file := tmp_path / "data.csv", index=False)
    flags = [f"--{name}={value}" for name, value in roles.items()]
    flags += ["--target=y", "--fix=a=1", "--ci", "--clusters=town", "--resamples=39", "--test=b=0"]
    flags += [f"--{flag}={tmp_path / flag}.{end}" for flag, end in FILES.items()]
    assert main([make.__name__, str(file), *flags]) == 0
    assert "b=0: p =" in capsys.readouterr().out.replace("b = 0", "b=0")
    assert load_intervals(tmp_path / "output.json").low == pytest.approx(coarse.low)
    assert main(["verify", str(file), str(tmp_path / "proof.proof")]) == 0


def test_repeating_a_persons_periods_adds_no_information():
    once, twice = solved(panel), solved(panel, lambda data: pd.concat([data, data]))
    assert twice.rows == 4 * once.rows
    first, second = (fit.conf_int(bandwidth=0.7, **FEW).errors.std() for fit in (once, twice))
    assert second == pytest.approx(first, rel=0.15)


def test_a_pair_is_drawn_as_often_as_the_product_of_its_members():
    problem = solved(rank).problem
    copies = clusters_of(problem, None).copies(np.random.default_rng(0))
    drawn = np.bincount(np.random.default_rng(0).choice(120, 120), minlength=120)
    assert (copies == drawn[problem.origin.reduction.units].prod(axis=1)).all()


def test_the_methods_agree_for_ranks_and_only_ranks_have_the_ordinary_bootstrap():
    fit = solved(rank)
    methods = "reshaped", "bootstrap", "subsampling"
    spreads = [fit.conf_int(method=method, **FEW).errors[:, 1].std() for method in methods]
    assert max(spreads) < 1.7 * min(spreads)
    with pytest.raises(InputError, match="inconsistent"):
        solved(panel).conf_int(method="bootstrap")


def test_few_markets_or_few_of_one_outcome_give_no_interval():
    market, up, down = np.indices((10, 4, 40)).reshape(3, -1)
    few = {"id": market, "up": up, "down": down, "y": up == down}
    found = solved(matching, lambda data: data.assign(**few)).conf_int()
    assert np.isinf([found.low[1], found.high[1]]).all()
    assert "use more markets" in found.notes[0]
    rare = solved(rank, lambda data: data.assign(y=data["y"].rank() > 112)).conf_int()
    assert np.isinf(rare.high[1])


def test_what_would_be_invalid_is_refused():
    fit = solved(panel)
    for settings, message in [
        ({"clusters": np.arange(1200) % 50}, "divides some of the fit's people"),
        ({"frequency_weights": True}, "binary choice only"),
        ({"method": "smoothed"}, "independent noise"),
    ]:
        with pytest.raises(InputError, match=message):
            fit.conf_int(**settings)
    with pytest.raises(InputError, match="solve_policy"):
        fit.welfare()


def test_rows_need_to_be_told_which_are_independent():
    pairs = solved(panel)
    A, people = pairs.problem.X, pairs.problem.origin.reduction.units[:, 0]
    untold = milp_score.solve_rows(A, fix={0: 1})
    with pytest.raises(InputError, match="which rows are independent"):
        untold.conf_int()
    told = milp_score.solve_rows(A, clusters=people, fix={0: 1}).conf_int(**FEW)
    assert (told.errors == untold.conf_int(clusters=people, **FEW).errors).all()
    assert told.errors.std() == pytest.approx(pairs.conf_int(**FEW).errors.std(), rel=0.4)


@pytest.mark.parametrize("make", [panel, rank])
def test_a_split_keeps_each_unit_in_one_part(make):
    fit = solved(make, formula="y ~ a + b + I(b**2)", sparsity=1)
    split = fit.split_conf_int(0.3, **FEW)
    parts = [own.problem.origin.reduction.units for own in (split.selection, split.fit)]
    assert not np.intersect1d(*parts).size
    assert f"{split.fit.rows}, from" in str(split)


def test_welfare_allows_for_the_choice_of_the_rule():
    def without_effect(data):
        return data.assign(y=np.random.default_rng(1).normal(size=len(data)))[:300]

    found = solved(policy, without_effect, fix=None).welfare(**FEW)
    assert found.low < 0 < found.in_sample < found.high
    assert abs(found.cross_fitted) < 2 * found.standard_error
    assert found.cross_fitted < found.in_sample
    real = solved(policy, fix=None).welfare(**FEW)
    best = np.mean(2 * np.tanh(covariates(100_000)[2]).clip(0))
    assert 0 < real.low < best < real.high


def test_welfare_allows_for_skewed_gains():
    def welfare(gains):
        fit = milp_score.solve_policy(covariates(800)[1].assign(g=gains), "~ a", gains="g")
        return fit.welfare(folds=2, **FEW)

    rng = np.random.default_rng(1)
    gains = rng.exponential(size=800)
    skewed = welfare(gains)
    assert 2 < (skewed.high - skewed.in_sample) / (gains.std() / np.sqrt(800)) < 2.2
    heavy = welfare(rng.lognormal(0, 1.5, 800))
    assert 0 < heavy.low < heavy.high == np.inf
    assert "no upper end" in heavy.notes[0]


def test_a_rule_that_treats_nobody_says_so():
    fit = solved(policy, cost=50)
    found = fit.welfare(folds=2, **FEW)
    assert found.low == found.in_sample == 0 < found.high
    assert "treats nobody" in found.notes[0]
    assert "treats nobody" in fit.conf_int(**FEW).notes[0]


def test_welfare_is_infinite_for_few_clusters_and_checks_its_options():
    fit = solved(policy, fix=None)
    found = fit.welfare(clusters=np.arange(800) % 8)
    assert (found.low, found.high, found.standard_error) == (-np.inf, np.inf, np.inf)
    for settings in ({"folds": 1}, {"folds": 101}, {"resamples": 19}, {"level": 2}):
        with pytest.raises(InputError, match=next(iter(settings))):
            fit.welfare(**settings)


def test_the_command_reports_welfare(tmp_path, capsys):
    policy()[0].to_csv(file := tmp_path / "data.csv", index=False)
    words = ["policy", str(file), "--formula=y ~ a + b", "--treatment=d", "--propensity=1/2"]
    assert main([*words, "--folds=3"]) == 2
    words += ["--welfare", "--folds=3", "--resamples=19", "--level=0.9", "--clusters=town"]
    assert main([*words, "--json", "--n-jobs=2"]) == 0
    expected = solved(policy, fix=None).welfare(0.9, 19, 3, n_jobs=1, clusters="town")
    printed = json.loads(capsys.readouterr().out)["welfare"]
    assert printed == expected.to_dict() | {"notes": []}
    assert main(words) == 0
    assert str(expected) in capsys.readouterr().out
