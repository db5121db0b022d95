from functools import partial

import numpy as np
import pytest
from scipy.optimize import linprog

from milp_score import conf_int
from milp_score.inference import cell
from milp_score.inference.cell import cell_extent
from milp_score.inference.sample import sample_of
from tests.inference.designs import fit


@pytest.fixture(scope="module")
def on_a_lattice():
    """Every intercept in (-13, -12) predicts alike, if with the dummy's it sums to (-10, -9)."""
    X = np.random.default_rng(0).integers([25, 2], size=(3000, 2)).astype(float)
    return fit(X, X @ [1, 2.2] > 12.1, intercept=True)


def test_the_corners_are_those_of_the_lattice(on_a_lattice):
    extent = cell_extent(sample_of(on_a_lattice))
    corners = on_a_lattice.coefficients + extent.corners
    np.testing.assert_allclose(corners.min(axis=0), [1, 2, -13])
    np.testing.assert_allclose(corners.max(axis=0), [1, 4, -12])
    assert not (extent.below | extent.above).any()


@pytest.mark.parametrize("method", ["reshaped", "subsampling"])
def test_coefficients_that_predict_alike_are_not_rejected(on_a_lattice, method):
    intervals = conf_int(on_a_lattice, method=method, resamples=99)
    assert (intervals.low[1:] < [2.01, -12.99]).all()
    assert (intervals.high[1:] > [3.99, -12.01]).all()
    assert intervals.test("x1 = 2.2, intercept = -12.1").p_value > 0.05
    assert intervals.test("x1 = 8").p_value < 0.05
    ratio = intervals.ratio("x1", "intercept")
    assert ratio.low < 2.2 / -12.1 < ratio.high


def test_a_cell_that_cannot_be_measured_bounds_nothing(on_a_lattice, monkeypatch):
    monkeypatch.setattr(
        cell, "linprog", partial(linprog, options={"maxiter": 0, "presolve": False})
    )
    intervals = conf_int(on_a_lattice)
    assert intervals.high.tolist() == [1, np.inf, np.inf]
    assert "could not be measured (Iteration limit" in intervals.notes[0]


def test_a_quadratic_with_one_root_among_the_data_has_open_ends():
    rng = np.random.default_rng(0)
    years = rng.integers(30, size=600).astype(float)
    result = fit(np.c_[years, years**2], years + rng.logistic(size=600) > 8, intercept=True)
    intervals = conf_int(result, resamples=19)
    assert (intervals.high[1], intervals.low[2]) == (np.inf, -np.inf)
    assert np.isfinite([intervals.low[1], intervals.high[2]]).all()
    assert "leave every prediction as it is" in intervals.notes[0]
