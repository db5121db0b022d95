import numpy as np
import pytest

from milp_score.inference.curvature import curvature_of, reference_bandwidth
from milp_score.inference.reshaped import ReshapedBootstrap
from milp_score.inference.sample import sample_of
from tests.inference.designs import fit, logit_sample


def hessian(sample):
    curvature = curvature_of(sample, reference_bandwidth(sample))
    axes = curvature.axes[sample.free]
    return np.linalg.inv(axes @ axes.T)


def test_the_hessian_approaches_its_population_value():
    X, _ = logit_sample(n := 50_000)
    y = X[:, 0] + X[:, 1] + 0.4 * np.random.default_rng(1).logistic(size=n) > 0
    # The slope of E[y] at the boundary, the index's density there, and E[x² | boundary].
    exact = n * 1.25 * np.exp(-0.25) / np.sqrt(4 * np.pi) * 0.75
    assert hessian(sample_of(fit(X[:, :2], y)))[0, 0] == pytest.approx(exact, rel=0.12)


def test_a_reshaped_draw_maximises_the_published_objective():
    X, y = logit_sample(150)
    X[100:] = X[:50]  # equal rows, some with the other outcome
    weights = np.random.default_rng(2).uniform(0.5, 2, 150)
    sample = sample_of(fit(X, y, weights=weights))
    curvature = curvature_of(sample, reference_bandwidth(sample))
    draw = ReshapedBootstrap(sample, curvature)()
    covariates = curvature.normals @ np.linalg.inv(curvature.axes[1:])
    grid = np.stack(np.meshgrid(*[np.linspace(-1.5, 1.5, 121)] * 2), axis=-1).reshape(-1, 2)
    for seed in range(5):
        error, proved = draw(np.random.default_rng(seed), np.inf)
        copies = np.bincount(np.random.default_rng(seed).integers(150, size=150), minlength=150)
        steps = np.vstack([error[1:], grid])
        positive = X @ sample.estimate + steps @ covariates.T > 0
        values = positive @ ((copies - 1) * sample.weights * sample.signs)
        values -= np.sum(steps @ hessian(sample) * steps, axis=1) / 2
        assert proved
        assert error[0] == 0
        assert values[0] >= values.max() - 1e-5


def inverse_hessian(X, y):
    sample = sample_of(fit(X, y, intercept=True))
    axes = curvature_of(sample, reference_bandwidth(sample)).axes
    return axes @ axes.T


def test_a_valley_at_the_boundary_does_not_borrow_the_curvature_of_its_flanks():
    estimates = []
    for rng in map(np.random.default_rng, range(9)):
        X = rng.normal(size=(1000, 2)) + np.outer(rng.choice([-3, 3], 1000), [1, 0])
        y = X @ [1, 0.3] + 0.4 * rng.logistic(size=1000) > 0
        estimates.append(1 / inverse_hessian(X, y)[2, 2])
    rows, density, slope = 1000, 0.0062, 1 / (2 * 0.4)
    assert np.median(estimates) < 2 * rows * density * slope


def test_a_noisy_group_does_not_get_the_curvature_of_its_peak_of_noise():
    estimates = []
    for rng in map(np.random.default_rng, range(9)):
        X = np.c_[rng.normal(size=1000), rng.random(1000) < 0.2]
        y = X @ [1, 0.5] + np.where(X[:, 1], 2.2, 0.2) * rng.logistic(size=1000) > 0
        estimates.append(1 / inverse_hessian(X, y)[1, 1])
    rows, density, slope = 200, 0.352, 1 / (2 * 2.2)
    assert np.median(estimates) < rows * density * slope
