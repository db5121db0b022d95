import numpy as np
import pytest
from scipy.stats import norm

from milp_score import conf_int, smoothed_maximum_score
from tests.inference.designs import fit, logit_sample


def test_estimate_and_covariance_match_numerical_derivatives():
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
    inverse = np.linalg.inv(slopes(lambda b: slopes(terms, b).sum(axis=1), smoothed.estimate))
    assert np.abs(gradients.sum(axis=1)).max() < 1e-2
    assert smoothed.covariance[1:, 1:] == pytest.approx(
        inverse @ gradients @ gradients.T @ inverse, rel=1e-3
    )
    assert smoothed.to_frame().loc["x0"].tolist() == [1, 0]


def test_intervals_are_normal_ones():
    result = fit()
    smoothed, intervals = smoothed_maximum_score(result), conf_int(result, 0.9, "horowitz")
    assert intervals.high == pytest.approx(smoothed.estimate + 1.644854 * smoothed.standard_errors)
    assert intervals.resamples == 0


def test_bounds_hold():
    limit = smoothed_maximum_score(fit()).estimate[1] - 0.05
    bounded = smoothed_maximum_score(fit(bounds={1: (0, limit)}))
    assert bounded.estimate[1] == pytest.approx(limit)
