import numpy as np
import pytest
from scipy.stats import norm

from milp_score import InputError, smoothed_maximum_score
from tests.inference.designs import fit, logit_sample


def test_the_estimate_is_a_stationary_point_of_the_smoothed_score():
    X, y = logit_sample()
    smoothed, h, tiny = smoothed_maximum_score(fit(), bandwidth=0.5), 0.5, 1e-4

    def terms(b):
        u = X @ b / h
        return (2 * y - 1) * (norm.cdf(u) + u * norm.pdf(u) / 2)

    def slopes(function, b):
        return (
            np.array([function(b + e) - function(b - e) for e in tiny * np.eye(3)[1:]]) / tiny / 2
        )

    gradients = slopes(terms, smoothed.estimate)
    assert np.abs(gradients.sum(axis=1)).max() < 1e-2
    assert smoothed.to_frame().loc["x0"].tolist() == [1]


def test_a_climb_that_escapes_the_smoothing_is_refused():
    X, y = logit_sample()
    with pytest.raises(InputError, match="no maximum near the fit; narrow `bandwidth`"):
        smoothed_maximum_score(fit(X, y), bandwidth=30)


def test_bounds_hold():
    limit = smoothed_maximum_score(fit()).estimate[1] - 0.05
    bounded = smoothed_maximum_score(fit(bounds={1: (0, limit)}))
    assert bounded.estimate[1] == pytest.approx(limit)
