"""The Hessian of the population score at the estimate, and the bandwidth that measures it."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from milp_score.arrays import Booleans, Floats
from milp_score.errors import InputError
from milp_score.inference.sample import Sample

_ROUGHNESS = 1 / (4 * np.sqrt(np.pi))  # the integral of the squared slope of the normal density
_PILOT_WIDTH = 2.0  # in bandwidths
# The estimate sits on a peak of the score's noise, which inflates H at narrow bandwidths. The
# asymptotic formula omits that; this factor was set by simulation.
_WIDENING = 1.4
_FEWEST_NEAR = 10  # rows within one bandwidth of the boundary, per coefficient


def normal_density(u: Floats) -> Floats:
    return np.exp(-u * u / 2) / np.sqrt(2 * np.pi)


def chosen_bandwidth(
    sample: Sample, given: float | None, poll: Callable[[], object] = bool
) -> float:
    """Return the caller's bandwidth once checked, or else the reference one."""
    if given is None:
        return reference_bandwidth(sample, poll)
    distances = np.sort(np.abs(sample.index))
    low, high = max(distances[sample.dimension + 1], 1e-6 * distances[-1]), 10 * distances[-1]
    if isinstance(given, bool) or not isinstance(given, Real) or not low <= float(given) <= high:
        raise InputError(
            f"`bandwidth` is {given!r}; give a distance from the boundary in units of the index, "
            f"here between {low:.3g} and {high:.3g}."
        )
    return float(given)


def reference_bandwidth(sample: Sample, poll: Callable[[], object] = bool) -> float:
    """Return a bandwidth, in units of the index, from the mean squared error of H.

    The reference model is `E[y | index] = tanh(slope * index + bend * index³)`. The relative bias
    of H is then `h² (slope² - 3 bend / slope)`, and its relative variance is
    `roughness * kurtosis / (n * density * slope² * h³)`. The model is fitted near the boundary,
    in a window that follows the bandwidth until the two agree.
    """
    index, weights, d = sample.index, sample.weights, sample.dimension
    quartiles = np.quantile(index, [0.25, 0.75])
    spread = float(min(index.std(), (quartiles[1] - quartiles[0]) / 1.349 or np.inf))
    nearest = min(_FEWEST_NEAR * (d + 1), sample.rows // 2)
    narrowest = max(float(np.partition(np.abs(index), nearest)[nearest]), 1e-6 * spread)
    bandwidth = max(spread * sample.rows ** (-1 / 7), narrowest)
    for _ in range(8):
        poll()
        window = _PILOT_WIDTH * bandwidth
        near = weights * normal_density(index / window)
        slope, bend = _local_logit(sample.signs * index / window, near)
        slope, bend = slope * spread / window, bend * (spread / window) ** 3
        slope = max(slope, 0.25)  # flatter than this, the window would take in all the rows
        whitened = sample.covariates @ _whitening(sample, near)
        leverage = np.einsum("ij,ij->i", whitened, whitened)
        # kurtosis / (n * density), with lengths in units of `spread`
        noise = (near * weights) @ leverage**2 / d * window / spread
        # The floors stand for the density's own curvature, and for terms that cancel by chance.
        bias = max(slope**2 - 3 * bend / slope, slope**2 / 2, 1.5)
        optimal = spread * (3 * _ROUGHNESS * noise / (4 * slope**2 * bias**2)) ** (1 / 7)
        bandwidth = max(float(optimal), narrowest)
    return _WIDENING * bandwidth


def _local_logit(margins: Floats, weights: Floats) -> tuple[float, float]:
    """Fit `E[y] = tanh(slope * index + bend * index³)` by Newton's method.

    The cubic term stands for heteroskedasticity. A slight ridge allows separation.
    """
    inside = np.abs(margins) < 4  # the kernel gives the other rows next to no weight
    margins, weights = margins[inside], weights[inside]
    terms = np.array([margins, margins**2 * margins])
    fit, ridge = np.zeros(2), 0.01 * weights.max() * np.eye(2)
    for _ in range(12):
        fitted = np.tanh(fit @ terms)
        gradient = terms @ (weights * (1 - fitted)) - ridge @ fit
        step = np.linalg.solve((terms * (weights * (1 - fitted**2))) @ terms.T + ridge, gradient)
        fit += step
        if abs(step[0]) < 1e-3 * abs(fit[0]):
            break
    return float(fit[0]), float(fit[1])


def _whitening(sample: Sample, near: Floats) -> Floats:
    """Return axes in which the covariates' weighted second moment is the identity.

    One average row is added, for directions in which no row is near the boundary.
    """
    moment = (sample.covariates.T * near) @ sample.covariates
    moment += np.eye(sample.dimension) * (near @ near) / near.sum()
    return np.linalg.inv(np.linalg.cholesky(moment)).T


@dataclass(frozen=True, eq=False)
class Curvature:
    """The score falls by `|u|² / 2` at the step `axes @ u`."""

    axes: Floats
    weak: Booleans  # for each axis, whether its curvature was too slight to measure


def curvature_of(sample: Sample, bandwidth: float) -> Curvature:
    """Estimate `H = -sum(w y K'(index / h) z z') / h²` with a normal kernel K.

    With several coefficients that need not be positive definite. Eigenvalues below their own
    standard error are raised to it, which stops happening as the sample grows.
    """
    scaled = sample.index / bandwidth
    near = sample.weights * normal_density(scaled)
    terms = near * sample.signs * scaled / bandwidth**2
    whitening = _whitening(sample, near)
    whitened = sample.covariates @ whitening
    values, vectors = np.linalg.eigh((whitened.T * terms) @ whitened)
    errors = np.sqrt(terms**2 @ np.square((whitened @ vectors) ** 2))
    errors = np.maximum(errors, np.sqrt(terms @ terms) / near.sum())
    return Curvature(whitening @ vectors / np.sqrt(np.maximum(values, errors)), values < errors)
