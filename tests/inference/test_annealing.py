import numpy as np
import pytest

from milp_score import solve
from milp_score.inference import reshaped
from milp_score.inference.annealing import Annealer
from milp_score.inference.boxes import BoxSearch
from tests.inference.test_boxes import brute_force, objective, planes


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(("d", "most"), [(1, 200), (2, 50), (4, 15), (6, 10)])
def test_nearly_always_matches_brute_force(d, most, discrete):
    rng, shortfalls = np.random.default_rng([d, discrete]), []
    for _ in range(40):
        n = int(rng.integers(1, most + 1))
        normals, offsets = planes(rng, d, n, discrete)
        gains = (rng.poisson(1, n) - 1) * rng.choice([-1, 1], n) * rng.exponential(2, n)
        found = objective(normals, offsets, gains, Annealer(normals, offsets, 8).maximise(gains))
        shortfalls.append(brute_force(normals, offsets, gains) - found)
    assert np.mean(np.abs(shortfalls) < 1e-5) >= 0.95


def test_finds_the_thin_cells_of_many_planes():
    rng = np.random.default_rng(0)
    normals, offsets = planes(rng, 4, 300, discrete=False)
    annealer, boxes = Annealer(normals, offsets, 10), BoxSearch(normals, offsets)
    gains = rng.normal(size=(20, 300))
    same = [np.allclose(annealer.maximise(own), boxes.maximise(own)[0], atol=1e-3) for own in gains]
    assert sum(same) >= 19


def test_without_gains_within_reach_it_stays_at_the_origin():
    annealer = Annealer(np.eye(2), np.array([1.0, 5.0]), 3)
    assert annealer.maximise(np.array([0.0, 1.0])).tolist() == [0, 0]


def near_copies(rng):
    X = rng.normal(size=(150, 2))
    y, person = X @ [1, 0.7] + 0.5 * rng.logistic(size=150) > 0, np.arange(4500) // 30
    return X[person] + 0.01 * rng.normal(size=(4500, 2)), y[person], person


def gap_at_the_boundary(rng):
    X = np.c_[rng.integers(25, size=2000), rng.integers(2, size=2000)]
    return X, X @ [1, 2.2] - 12.1 + rng.logistic(size=2000) > 0, None


@pytest.mark.parametrize("design", [near_copies, gap_at_the_boundary])
def test_reaches_as_far_as_a_proof(design, monkeypatch):
    X, y, clusters = design(np.random.default_rng(0))
    fit = solve(X, y, intercept=True, fix={0: 1})
    proved = fit.conf_int(resamples=39, clusters=clusters, prove=True)
    monkeypatch.setattr(reshaped, "_WORK_OF_A_PROOF", 0)
    searched = fit.conf_int(resamples=39, clusters=clusters)
    assert (proved.unproved, searched.unproved) == (0, 39)
    assert np.isclose(searched.draws, proved.draws, atol=0.02).all(axis=1).mean() > 0.9
