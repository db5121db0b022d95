import re
from itertools import product, starmap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, generate, grid_study, run_study, solve_table
from milp_score.studies.coefficients import coefficient_study
from milp_score.studies.running import replicate, write_results
from milp_score.studies.study import Task, open_folder

FORMULA = "works ~ wage + educ"
MODEL = {"formula": FORMULA, "fix": {"wage": 1}}
QUICK = {"resamples": 39}


def labour(rng, n=200, shift=-1.0):
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["wage", "educ"])
    data["works"] = data @ [2, 3] + shift + rng.logistic(size=n) > 0
    return data.assign(home=np.arange(n) // 2), {"wage": 2, "educ": 3, "intercept": shift}


def arrays(rng):
    X = rng.normal(size=(60, 2))
    return X, X @ [-3, 4] + rng.normal(size=60) > 0, [-3, 4]


def run_here(study, folder, replications):
    """Run without a worker, whose start would take longer than the replications do."""
    with open_folder(folder, study) as store:
        for task in starmap(Task, product(range(len(study.designs)), range(replications))):
            store.save(task, replicate(study, task))
        return write_results(study, store)


def test_the_tables_agree_with_fits_made_by_hand(tmp_path):
    options = {"level": 0.5, "resamples": 39, "clusters": "home"}
    found = run_here(coefficient_study(labour, 300, intervals=options, **MODEL), tmp_path, 6)
    errors, covered, lengths = [], [], []
    for seed in found.results["seed"].unique().tolist():
        data, _ = labour(np.random.default_rng(seed), 300)
        fit = solve_table(data, FORMULA, fix={"wage": 1}, seed=seed, n_jobs=1)
        low, high = fit.conf_int(**options, seed=seed).to_frame().loc["educ", ["low", "high"]]
        errors.append(fit.coef[1] - 1.5)
        covered.append(low <= 1.5 <= high)
        lengths.append(high - low)
    assert list(found.tables["accuracy"]["coefficient"]) == ["educ", "intercept"]
    assert list(found.tables["accuracy"]["truth"]) == [1.5, -0.5]
    accuracy, coverage = (table.iloc[0] for table in found.tables.values())
    squares, root = np.square(errors), np.sqrt(6)
    rmse = np.sqrt(squares.mean())
    assert list(accuracy["bias":"rmse_se"]) == pytest.approx(
        [
            np.mean(errors),
            np.std(errors, ddof=1) / root,
            rmse,
            squares.std(ddof=1) / root / 2 / rmse,
        ]
    )
    assert 0 < np.mean(covered) < 1
    assert list(coverage[["coverage", "coverage_se", "length"]]) == pytest.approx(
        [np.mean(covered), np.std(covered, ddof=1) / root, np.mean(lengths)]
    )
    assert "wage has the absolute value 1" in str(found)
    assert found.plot.exists()


def test_refusals_are_counted_and_explained(tmp_path):
    study = coefficient_study(labour, [25, 50, 300], intervals=QUICK, **MODEL)
    found = run_here(study, tmp_path, 3)
    table = found.tables["coverage"].query("coefficient == 'educ'").set_index("n")
    assert (list(table["refused"]), list(table["infinite"])) == ([3, 3, 0], [0, 0, 0])
    assert list(table["coverage"].isna()) == [True, True, False]
    assert list(table["finite_coverage"].isna()) == list(table["length"].isna()) == [1, 1, 0]
    assert "6 fit(s) have no intervals. The first: 25 observations are too few" in str(found)


def test_an_open_end_is_no_refusal(tmp_path):
    def rare_dummy(rng):
        X = np.c_[rng.normal(size=300), np.arange(300) < 3]
        return X, X[:, 0] + 0.3 * rng.logistic(size=300) > 0, [1, 0, 0]

    study = coefficient_study(rare_dummy, intervals=QUICK, fix={0: 1}, intercept=True)
    found = run_here(study, tmp_path, 3)
    table = found.tables["coverage"]
    assert (list(table["refused"]), list(table["infinite"])) == ([0, 0], [3, 0])
    assert "3 fit(s) have an infinite interval. The first: Too few rows" in str(found)


def test_other_methods_are_put_on_the_same_scale(tmp_path):
    methods = {
        "doubled": lambda X, y: [-6, 8],
        "flipped": lambda X, y: [3, 3],
        "no scale": lambda X, y: [0, 1],
    }
    found = run_here(coefficient_study(arrays, methods=methods, fix={0: -3}), tmp_path, 2)
    assert found.tables["accuracy"].set_index("method")["bias"].to_dict() == pytest.approx(
        {"doubled": 0, "flipped": -1}
    )
    assert "2 fit(s) of flipped give the fixed coefficient the wrong sign" in str(found)
    assert "Failed in 2 replication(s) and left out of the means: no scale" in str(found)


def test_without_fix_the_scale_is_unit_length(tmp_path):
    found = run_here(coefficient_study(arrays), tmp_path, 2)
    assert list(found.tables) == ["accuracy"]
    assert list(found.tables["accuracy"]["truth"]) == pytest.approx([-0.6, 0.8])
    assert "unit length" in found.notes[0]


def test_a_built_in_design_is_redrawn_by_generate(tmp_path):
    study = coefficient_study("sparse", 40, {"p": 3, "sparsity": 1}, sparsity=1)
    results = run_here(study, tmp_path, 1).results
    truth = generate("sparse", 40, 3, 1, seed=int(results["seed"][0])).beta_true
    assert list(results["truth"]) == list(truth)


def test_an_unproved_fit_is_listed_apart_and_counted_once(tmp_path):
    study = coefficient_study("dense", 600, {"p": 25}, time_limit=1e-3)
    found = run_here(study, tmp_path, 1)
    assert set(found.tables["accuracy"]["method"]) == {"exact (unproved)"}
    assert found.notes[-1].startswith("1 exact fit(s) ended without a proof")


def test_it_resumes_in_parallel_and_refuses_another_model(tmp_path):
    def study(shifts, design=labour, **changes):
        settings = {"intervals": QUICK, "replications": 2, **MODEL, **changes}
        return coefficient_study(design, settings={"shift": shifts}, **settings)

    whole = run_here(study([0, 1]), tmp_path / "whole", 2).results
    run_here(study([0.0, 1.0]), tmp_path / "parts", 1)
    parts = run_study(study(np.arange(2)), tmp_path / "parts", n_jobs=2).results
    pd.testing.assert_frame_equal(parts.drop(columns="seconds"), whole.drop(columns="seconds"))
    for changes, message in (
        ({"fix": {"educ": 1}}, "`model`"),
        ({"intervals": False}, "`intervals`"),
        ({"design": lambda rng, shift: labour(rng)}, "`design`"),
    ):
        with pytest.raises(InputError, match=message):
            run_study(study([0, 1], **changes), tmp_path / "parts")


@pytest.mark.parametrize(
    ("design", "arguments", "message"),
    [
        (lambda rng: arrays(rng)[:2], {}, "must return"),
        (lambda rng: 1 / 0, {}, "ZeroDivisionError"),
        (lambda rng: arrays(np.random.default_rng(0)), {}, "does not follow from its first"),
        (lambda rng: arrays(np.random.default_rng()), {}, "does not follow from its first"),
        (lambda rng: (*arrays(rng)[:2], {"z": 1}), {}, "`beta_true` names 'z'"),
        (arrays, {"n": 50}, r"called as design\(rng, n=50\)"),
        (arrays, {"fix": {0: 1}}, "another sign"),
        (arrays, {"fix": {1: (1, 2)}}, "different scales"),
        (arrays, {"fix": {0: -1, 1: 1}}, "no coefficient to estimate"),
        (arrays, {"intervals": QUICK}, "Intervals need `fix`"),
        (arrays, {"settings": {"seed": 1}}, "column of the results"),
        (labour, {"settings": {"shift": [[1, 2]]}}, "give numbers or words"),
        (labour, MODEL | {"intervals": {"levels": 0.9}}, "a dict of any of level"),
        (labour, MODEL | {"intervals": {"level": 95}}, "`level` is 95"),
        (labour, MODEL | {"intervals": {"clusters": "firm"}}, "'firm'"),
    ],
)
def test_mistakes_show_before_the_study_runs(design, arguments, message):
    with pytest.raises(InputError, match=message):
        coefficient_study(design, **arguments)


def test_a_grid_study_says_where_a_function_goes():
    with pytest.raises(InputError, match="coefficient_study"):
        grid_study(labour)


def test_the_manuals_design_has_the_truth_that_it_states(tmp_path):
    page = (Path(__file__).parents[2] / "docs/studies.md").read_text("utf-8")
    example = re.findall(r"```python\n(.*?)found = ", page, re.DOTALL)[1]
    exec(example, names := {})
    table = run_here(names["study"], tmp_path, 1).tables["accuracy"]
    assert list(table["truth"]) == [1.5, -0.5] * 4
    assert (table.query("n == 1000")["rmse"] < 1).all()


def test_arrays_take_a_quantile(tmp_path):
    study = coefficient_study(arrays, fix={"x0": -1}, quantile=0.25, intervals=False)
    row = run_here(study, tmp_path, 1).results.iloc[0]
    X, y, _ = arrays(np.random.default_rng(seed := int(row["seed"])))
    table = pd.DataFrame(X, columns=["x0", "x1"]).assign(y=y)
    fit = solve_table(table, fix={"x0": -1}, quantile=0.25, intercept=False, seed=seed, n_jobs=1)
    assert row["estimate"] == pytest.approx(fit.coef[1])


@pytest.mark.parametrize("truth", [[-3, 4, 1], {"x0": -3, "intercept": 1}])
def test_a_true_intercept_needs_one_in_the_model(truth):
    with pytest.raises(InputError, match="ask for one with `intercept`"):
        coefficient_study(lambda rng: (*arrays(rng)[:2], truth), fix={"x0": -1})
