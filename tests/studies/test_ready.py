from dataclasses import asdict, replace
from itertools import product, starmap

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, solve
from milp_score.designs import make_design
from milp_score.studies.reporting import summarise
from milp_score.studies.running import READY_MADE, ready_made, replicate, write_results
from milp_score.studies.study import Task, open_folder
from milp_score.studies.theorems import fitted_slope


def run_here(study, folder, positions, replications=1):
    """Run replications without a worker, whose start would take longer than they do."""
    with open_folder(folder, study) as store:
        for task in starmap(Task, product(positions, range(replications))):
            store.save(task, replicate(study, task))
        found = write_results(study, store)
    assert found.notes == ()
    assert found.plot.exists()
    return found


def test_the_tables_have_the_papers_rows():
    sizes = [(d.n, d.p, d.sparsity) for d in ready_made("paper-tables").designs]
    assert sizes[:5] == [(p**2, p, None) for p in (50, 100, 200, 500, 1000)]
    assert (len(sizes), sizes[5], sizes[9]) == (10, (386, 700, 20), (4329, 10_000, 66))


def test_the_tables_set_ours_beside_the_published_figures(tmp_path):
    shrunk = make_design("dense", 80, 50), make_design("sparse", 60, 700, 2)
    found = run_here(replace(ready_made("paper-tables"), designs=shrunk), tmp_path, [0, 1])
    fits = found.results.set_index(["design", "method"])
    assert (
        fits.loc[("sparse", "heuristic"), "nonzeros"] <= fits.loc[("sparse", "final"), "nonzeros"]
    )
    assert fits.loc[("sparse", "truth"), "true_discovery_share"] == 1
    beside = found.tables["published"].set_index(["design", "method", "measure"])
    assert len(beside) == 7 + 9
    assert beside.loc[("dense", "final", "distance"), "published"] == 0.1981
    assert beside.loc[("sparse", "final", "false_discovery_share"), "published"] == 0.0351
    ours = beside.loc[("dense", "final", "distance"), "mean"]
    assert ours == fits.loc[("dense", "final"), "distance"]
    assert list(found.tables["heuristic"]["no_worse"]) == [1, 1]


def test_gaps_are_at_equal_sparsity_and_from_a_proved_optimum(tmp_path):
    study = ready_made("heuristic-gap")
    sparse = next(i for i, design in enumerate(study.designs) if design.sparsity == 2)
    found = run_here(study, tmp_path, [0, sparse])
    assert (found.results["gap"] >= 0).all()
    assert (found.results.query("design == 'sparse'")["nonzeros"] <= 2).all()
    assert list(found.tables["gaps"].query("method == 'exact'")["at_optimum"]) == [1, 1]


def test_the_distance_falls_with_n(tmp_path):
    slopes = run_here(ready_made("rates"), tmp_path, [0, 5], replications=10).tables["slopes"]
    assert list(slopes["sizes"]) == [2, 0, 0, 0]
    assert list(slopes["theory"]) == pytest.approx([-1 / 3, -1 / 2] * 2)
    assert -0.6 < slopes["slope"][0] < -0.1


def test_the_slope_and_its_standard_error():
    rows = pd.DataFrame({"n": [100, 800], "mean": [0.4, 0.2], "standard_error": [0.012, 0.008]})
    assert fitted_slope(rows) == pytest.approx((-1 / 3, 0.05 / np.log(8)))


def test_a_size_with_an_unproved_fit_is_left_out_of_the_slope():
    study = ready_made("rates")
    fits = [{**asdict(d), "method": "exact", "distance": d.n**-0.4} for d in study.designs[:3]]
    fits[2]["distance"] = 1.0
    results = pd.DataFrame([*fits, fits[2] | {"method": "exact (unproved)"}])
    slope = study.report(results, summarise(results)).tables["slopes"].iloc[0]
    assert (slope["sizes"], slope["slope"]) == (2, pytest.approx(-0.4))


def test_the_events_agree_with_plain_fits(tmp_path):
    study = ready_made("selection")
    design = study.designs[position := 11]
    results = run_here(study, tmp_path, [position], replications=8).results
    assert set(results["some_optimum"]) == {0, 1}
    for row in results.itertuples():
        X, y, beta = design.draw(row.seed)
        true_errors = solve(X[:, beta != 0], y).errors
        assert row.some_optimum == (true_errors == solve(X, y, sparsity=3).errors)
        rival = [*np.flatnonzero(beta > design.smallest), np.flatnonzero(beta == 0)[0]]
        assert row.pair == (true_errors < solve(X[:, rival], y).errors)
        assert row.every_optimum <= min(row.pair, row.some_optimum)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match=", ".join(READY_MADE)):
        ready_made("table-3")
