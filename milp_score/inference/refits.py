"""Resampling schemes whose draws are plain maximum score fits."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from milp_score.base import Floats
from milp_score.inference.curvature import normal_density
from milp_score.inference.resampling import Draw
from milp_score.inference.sample import Sample, data_of, is_continuous
from milp_score.inference.smooth_score import climb
from milp_score.model import Options, Problem, Progress, Result, Status
from milp_score.runtime import is_dropped
from milp_score.solving import solve_problem


def refit(
    problem: Problem, rng: np.random.Generator, seconds: float, method: str = "auto"
) -> tuple[Floats, bool]:
    """Fit from scratch with a fresh seed, so that no tie is broken toward the first estimate."""

    def check(_: Progress) -> None:
        if is_dropped():
            raise KeyboardInterrupt

    time_limit = seconds if math.isfinite(seconds) else None
    options = Options(method, time_limit, 1, int(rng.integers(2**31)), check)
    fit = solve_problem(problem, options)
    return fit.coefficients, fit.status == Status.OPTIMAL


def solved(problem: Problem, options: Options, start: Floats | None = None) -> Result:
    """Make a fit that resampling has to wait for."""
    fit = solve_problem(problem, options, start=start)
    if fit.status == Status.INTERRUPTED:  # no interval exists yet, so there is nothing to keep
        raise KeyboardInterrupt
    return fit


def without_inequalities(result: Result, sample: Sample, options: Options) -> Result:
    """Return the best fit that ignores the inequalities among `constraints`; `result` if it is one.

    An estimate that they hold back has a law that depends on how near the truth is to them, which
    no resample knows. Intervals around this fit are valid wherever the truth lies.
    """
    problem, spec = data_of(result), result.spec
    if all(constraint.relation == "=" for constraint in spec.constraints):
        return result
    held = {j: (float(result.coef[j]),) for j in spec.fixed}
    problem = problem.with_spec(fixed=held, constraints=sample.admissible.equations)
    half = options.time_limit and options.time_limit / 2
    fit = solved(problem, replace(options, time_limit=half), result.coefficients)
    best = fit if fit.errors < result.errors else result
    return replace(result, coef=best.coef, intercept=best.intercept, status=fit.status)


class SmallerSamples:
    """Fits m of the n clusters, and shrinks the error at the estimator's rate."""

    def __init__(self, sample: Sample, size: int, with_replacement: bool) -> None:
        self._sample, self._size, self._with_replacement = sample, size, with_replacement
        share = size / sample.clusters.count
        # Without replacement, the score's noise has `1 - share` of its variance.
        rate = 1 / 2 if sample.clusters.are_paired else 1 / 3
        self._shrink = (share if with_replacement else share / (1 - share)) ** rate

    def __call__(self) -> Draw:
        return self._draw

    def _draw(self, rng: np.random.Generator, seconds: float) -> tuple[Floats, bool]:
        sample = self._sample
        copies = sample.clusters.copies(rng, self._size, self._with_replacement)
        rows = np.repeat(np.arange(sample.rows), copies)
        coefficients, proved = refit(sample.problem.take_rows(rows), rng, seconds)
        return self._shrink * (coefficients - sample.estimate), proved


class SmoothedBootstrap:
    """Patra, Seijo and Sen's bootstrap: fits n draws from a kernel estimate of the population.

    With one normal kernel for the covariates' density and the outcome's regression, a draw is a
    row with noise added to its continuous covariates. The noise has their covariance, scaled to
    give the index a standard deviation of `bandwidth`. Errors are measured from the maximiser of
    that population's score, which is not the first estimate.
    """

    def __init__(self, sample: Sample, bandwidth: float, poll: Callable[[], object] = bool) -> None:
        X = sample.problem.X
        noisy = np.array([is_continuous(column) for column in X.T])
        if not noisy[list(sample.problem.spec.fixed)].any():  # only their sum is continuous
            noisy[list(sample.problem.spec.fixed)] = True
        root = np.asarray(np.linalg.qr((X - X.mean(axis=0)) * noisy, mode="r")) * noisy
        self._noise = root * bandwidth / np.linalg.norm(root @ sample.estimate[: X.shape[1]])
        self._sample = sample
        self.centre = self._population_maximiser(bandwidth, poll)

    def __call__(self) -> Draw:
        return self._draw

    def _population_maximiser(self, bandwidth: float, poll: Callable[[], object]) -> Floats:
        from scipy.special import ndtr

        sample, stakes, p = self._sample, self._sample.stakes, self._noise.shape[1]
        at_estimate, per_step = self._noise @ sample.estimate[:p], self._noise @ sample.axes[:p]

        def score(step: Floats) -> tuple[float, Floats]:
            poll()
            blur = at_estimate + per_step @ step
            width = np.linalg.norm(blur)
            scaled = (sample.index + sample.covariates @ step) / width
            slopes = stakes * normal_density(scaled) / width
            widening = (slopes @ scaled) * (blur @ per_step) / width
            return stakes @ ndtr(scaled), slopes @ sample.covariates - widening

        return sample.estimate + sample.axes @ climb(score, sample, bandwidth, bounded=False)

    def _draw(self, rng: np.random.Generator, seconds: float) -> tuple[Floats, bool]:
        n = self._sample.rows
        problem = self._sample.problem.take_rows(rng.integers(n, size=n))
        X = problem.X + rng.standard_normal((n, len(self._noise))) @ self._noise
        coefficients, proved = refit(replace(problem, X=X, stored_X=X), rng, seconds)
        return coefficients - self.centre, proved
