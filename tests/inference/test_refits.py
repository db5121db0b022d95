import numpy as np
import pytest

from milp_score.inference.refits import SmoothedBootstrap
from milp_score.inference.sample import sample_of
from tests.inference.designs import fit, logit_sample


def test_the_smoothed_bootstrap_is_centred_on_its_own_population():
    X, y = logit_sample(200)
    result = fit(X, y)
    bootstrap = SmoothedBootstrap(sample_of(result), bandwidth=0.6)
    covariance = np.cov(X[:, :2].T)
    covariance *= 0.36 / (result.coef[:2] @ covariance @ result.coef[:2])
    population = np.tile(X, (300, 1))
    population[:, :2] += np.random.default_rng(0).multivariate_normal([0, 0], covariance, 60_000)
    assert bootstrap.centre == pytest.approx(fit(population, np.tile(y, 300)).coef, abs=0.12)
