"""The Hessian of the population score at the estimate, and the bandwidth that measures it."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from milp_score.base import Booleans, Floats, InputError
from milp_score.inference.sample import Sample

_ROUGHNESS = 1 / (4 * np.sqrt(np.pi))  # the integral of the squared slope of the normal density
_PILOT_WIDTH = 2.0  # in bandwidths
_EVEN_SHARE = 1 / 3  # a side of the boundary with less of the nearby rows is thin
_RIPPLE = 0.25  # in bandwidths
_WIDE_WINDOW = 4.0  # in bandwidths
_FLATTEST = 0.05  # a direction's slope as a share of the overall one, at least
_FLATTEST_SIDE = 0.25  # and a side's as a share of the other's
_SIGNED_WIDENING = 1.4  # chosen on the tuning samples of benchmarks/inference_family.py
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
    in a window that follows the bandwidth until the two agree. Clusters divide n by their design
    effect on H.
    """
    index, weights, d = sample.index, sample.weights, sample.dimension
    quartiles = np.quantile(index, [0.25, 0.75])
    spread = float(min(index.std(), (quartiles[1] - quartiles[0]) / 1.349 or np.inf))

    def narrowest(design_effect: float) -> float:
        nearest = min(int(_FEWEST_NEAR * (d + 1) * design_effect), sample.rows // 2)
        return max(float(np.partition(np.abs(index), nearest)[nearest]), 1e-6 * spread)

    bandwidth = max(spread * sample.rows ** (-1 / 7), narrowest(1))
    for _ in range(8):
        poll()
        window = _PILOT_WIDTH * bandwidth
        near = weights * normal_density(index / window)
        slope, bend = _local_logit(sample.signs * index / window, near)
        slope, bend = slope * spread / window, bend * (spread / window) ** 3
        slope = max(slope, 0.25)  # flatter than this, the window would take in all the rows
        whitened = sample.covariates @ _whitening(sample.covariates, near)
        leverage = np.einsum("ij,ij->i", whitened, whitened)
        scaled = index / spread
        residuals = sample.signs - np.tanh(scaled * (slope + bend * scaled**2))
        design_effect = sample.clusters.design_effect(near * scaled * leverage * residuals)
        # kurtosis / (n * density), with lengths in units of `spread`
        noise = (near * weights) @ leverage**2 / d * window / spread * design_effect
        # The floors stand for the density's own curvature, and for terms that cancel by chance.
        bias = max(slope**2 - 3 * bend / slope, slope**2 / 2, 1.5)
        optimal = spread * (3 * _ROUGHNESS * noise / (4 * slope**2 * bias**2)) ** (1 / 7)
        bandwidth = max(float(optimal), narrowest(design_effect))
    # The estimate sits on a peak of the score's noise, the sharper the more coefficients are free.
    # That inflates H at narrow bandwidths, which the asymptotic formula omits.
    # It also counts rows, of which a person's or a market's raise that peak together.
    return (1.5 - 0.5 / d) * bandwidth * (_SIGNED_WIDENING if sample.is_signed else 1)


def _local_logit(margins: Floats, weights: Floats, bent: bool = True) -> tuple[float, float]:
    """Fit `E[y] = tanh(slope * index + bend * index³)` by Newton's method.

    The cubic term stands for heteroskedasticity. A slight ridge allows separation.
    """
    inside = np.abs(margins) < 4  # the kernel gives the other rows next to no weight
    margins, weights = margins[inside], weights[inside]
    terms = np.array([margins, bent * margins**2 * margins])
    fit, ridge = np.zeros(2), 0.01 * weights.max() * np.eye(2)
    for _ in range(12):
        fitted = np.tanh(fit @ terms)
        gradient = terms @ (weights * (1 - fitted)) - ridge @ fit
        step = np.linalg.solve((terms * (weights * (1 - fitted**2))) @ terms.T + ridge, gradient)
        fit += step
        if abs(step[0]) < 1e-3 * abs(fit[0]):
            break
    return float(fit[0]), float(fit[1])


def _whitening(covariates: Floats, near: Floats) -> Floats:
    """Return axes in which the covariates' weighted second moment is the identity.

    One average row is added, for directions in which no row is near the boundary.
    """
    moment = (covariates.T * near) @ covariates
    moment += covariates.T @ covariates / len(covariates) * (near @ near) / near.sum()
    return np.linalg.inv(np.linalg.cholesky(moment)).T


@dataclass(frozen=True, eq=False)
class Curvature:
    """Coordinates u in which the population's score falls by `|u|² / 2`."""

    normals: Floats  # (n, free): the index moves by `normals @ u`
    axes: Floats  # (coefficients, free): the coefficients move by `axes @ u`


def curvature_of(sample: Sample, bandwidth: float) -> Curvature:
    """Estimate `H = -sum(w y K'(index / h) z z') / h²` with a normal kernel K.

    The corrections to it matter in a finite sample, and vanish in the limit.
    """
    scaled = sample.index / bandwidth
    near = sample.weights * normal_density(scaled)
    # The part of a covariate that follows the index only rescales it, and moves no boundary. Left
    # in z, it would pass for curvature.
    follows = sample.along_index(sample.covariates)
    covariates = sample.covariates - np.outer(sample.index, follows)
    whitening = _whitening(covariates, near)
    whitened = covariates @ whitening
    terms = near * sample.signs * scaled / bandwidth**2
    values, vectors = np.linalg.eigh((whitened.T * terms) @ whitened)
    # H need not be positive definite, so no eigenvalue is taken below its standard error.
    errors = np.sqrt(terms**2 @ np.square((whitened @ vectors) ** 2))
    errors = np.maximum(errors, np.sqrt(terms @ terms) / near.sum())
    ceilings = _ceilings(sample, whitened @ vectors, bandwidth)
    axes = whitening @ vectors / np.sqrt(np.minimum(np.maximum(values, errors), ceilings))
    masses = near * scaled**2 * _steepness(sample, scaled / _PILOT_WIDTH)
    axes = axes @ _imbalance(covariates @ axes, masses, scaled > 0)
    # Noise hides a shallow valley from the narrow window, and the wide one spans a deep valley.
    for width in (1, _PILOT_WIDTH):
        axes /= np.sqrt(_valley(sample.weights, scaled / width))
    # Where the fixed coefficient reaches 0, all rows with the same dummies would cross the boundary
    # at one point, on which a search stalls. A slight ripple spreads them out.
    covariates -= np.outer(_RIPPLE * bandwidth * np.sin(100 * scaled), follows)
    return Curvature(covariates @ axes, sample.axes @ axes)


def _ceilings(sample: Sample, whitened: Floats, bandwidth: float) -> Floats:
    """Return the most curvature to believe in the direction of each whitened covariate.

    The bandwidth suits the average row. In a much noisier group it measures only the peak of noise
    on which the estimate sits. A logit in a wide window, on the rows that a direction moves, does
    not see that peak. The ceiling is twice the curvature that its slope implies, times the ratio
    of that slope to the slope of all rows.
    """
    window = _WIDE_WINDOW * bandwidth
    margins = sample.signs * sample.index / window
    near = sample.weights * normal_density(margins)
    overall, *slopes = (
        _local_logit(margins, near * moved, bent=False)[0] / window for moved in (1, *whitened.T**2)
    )
    shares = np.maximum(np.divide(slopes, overall), _FLATTEST)
    return 2 * shares**2 * abs(overall) / bandwidth


def _valley(weights: Floats, scaled: Floats) -> float:
    """Return the share of H to keep if the rows are denser on both sides than at the boundary.

    H is proportional to the density at the boundary, but its kernel weighs most the rows a
    bandwidth or two away. The power 3/2 is that of the bias if the log density is quadratic.
    """
    near = weights * normal_density(scaled)
    flanks = near * scaled**2
    thinner = 2 * min(flanks[scaled > 0].sum(), flanks[scaled <= 0].sum())
    return float((near.sum() / max(thinner, near.sum())) ** 1.5)


def _steepness(sample: Sample, scaled: Floats) -> Floats:
    """Return for each row how fast the outcome rises on its side, as a share of the faster side.

    Where noise grows across the boundary, the score flattens just as where the rows thin out.
    """
    pull, side = sample.weights * normal_density(scaled) * scaled, (scaled > 0).astype(np.int64)
    rises, runs = (np.bincount(side, pull * values, 2) for values in (sample.signs, scaled))
    slopes = np.maximum(rises / np.maximum(runs, 1e-9), 1e-9)  # a side may have no rows nearby
    return np.asarray(np.maximum(slopes / slopes.max(), _FLATTEST_SIDE)[side])


def _imbalance(covariates: Floats, masses: Floats, positive: Booleans) -> Floats:
    """Return the stretch that makes H follow the thinner side of the boundary.

    Where the rows thin out across the boundary, the score is flatter toward the thin side, and the
    estimate strays that way. A direction with a share p < 1/3 of its mass on one side keeps 3p of
    its curvature.
    """
    whitening = _whitening(covariates, masses)
    whitened = covariates[positive] @ whitening
    # `_whitening` adds one average row, half of which goes to each side so that neither is empty.
    whole = whitening.T @ ((covariates.T * masses) @ covariates) @ whitening
    side = (whitened.T * masses[positive]) @ whitened + (np.eye(len(whole)) - whole) / 2
    shares, directions = np.linalg.eigh(side)
    return directions / np.sqrt(np.minimum(np.minimum(shares, 1 - shares) / _EVEN_SHARE, 1))
