from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, grid_study, run_study
from milp_score.studies import comparison
from milp_score.studies.methods import Fit
from milp_score.studies.reporting import caveats, summarise


def test_a_setting_multiplies_only_the_designs_that_take_it():
    study = grid_study(["dense", "margin"], n=[50, 60], p=2, alpha=[1, 2])
    assert [(d.design, d.n, d.alpha) for d in study.designs] == [
        ("dense", 50, None),
        ("dense", 60, None),
        *(("margin", n, alpha) for n in (50, 60) for alpha in (1, 2)),
    ]


def test_a_seed_does_not_depend_on_the_rest_of_the_grid():
    one, two = grid_study(n=60), grid_study(n=[50, 60])
    assert one.seed_of(one.designs[0], 3) == two.seed_of(two.designs[1], 3)
    assert one.seed_of(one.designs[0], 3) != grid_study(n=60, seed=1).seed_of(one.designs[0], 3)


def test_an_unproved_fit_is_never_averaged_in_as_exact(monkeypatch):
    def fit_by(method, problem, options):
        return Fit(np.ones(2), 1.0, "optimal" if options.seed else "time_limit")

    monkeypatch.setattr(comparison, "fit_by", fit_by)
    study = grid_study(n=30, p=2, methods="exact")
    design = study.designs[0]
    records = [record for seed in range(3) for record in study.measure(study, design, seed)]
    results = pd.DataFrame([{**asdict(design), **record} for record in records])
    counts = summarise(results).set_index(["method", "measure"])["replications"]
    assert (counts["exact", "distance"], counts["exact (unproved)", "distance"]) == (2, 1)
    assert ("exact (unproved)", "gap") not in counts
    assert "1 exact fit(s) ended without a proof" in caveats(results)[0]


def test_a_fit_that_wins_by_using_more_columns_is_pointed_out():
    study = grid_study(n=60, p=8, sparsity=1, noise=2, methods=["exact", "logistic"])
    results = pd.DataFrame(study.measure(study, study.designs[0], 0))
    assert "1 fit(s) of logistic have a negative gap" in caveats(results)[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": []}, "has 0 designs"),
        ({"n": range(2, 200), "p": range(1, 200)}, "has 39,402 designs"),
        ({"alpha": 2}, "has no `alpha`"),
        ({"replications": 0}, "`replications` is 0"),
        ({"replications": 10**7}, "from 1 to 1,000,000"),
        ({"seed": -1}, "`seed` is -1"),
    ],
)
def test_bad_grids_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        grid_study(**settings)


def test_a_bad_restriction_is_refused_before_anything_is_written(tmp_path):
    for only, message in (({"q": 1}, "names 'q'"), ({"p": 9}, "choose from 5")):
        with pytest.raises(InputError, match=message):
            run_study(grid_study(), tmp_path / "out", only=only)
    assert not (tmp_path / "out").exists()
