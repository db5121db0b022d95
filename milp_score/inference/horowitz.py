"""Horowitz's smoothed maximum score estimator and its standard errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from milp_score.arrays import Booleans, Floats
from milp_score.errors import InputError
from milp_score.inference.curvature import chosen_bandwidth, normal_density
from milp_score.inference.diagnostics import scale_notes, too_rare
from milp_score.inference.sample import Sample, sample_of
from milp_score.inference.smooth_score import climb
from milp_score.report.text import Printable, described_table
from milp_score.result import Result

_CAUTION = (
    "The estimates are a local maximum of the smoothed score, and its asymptotic standard errors "
    "tend to be too small."
)


@dataclass(frozen=True, eq=False, repr=False)
class SmoothedFit(Printable):
    """One entry per coefficient, the intercept last. Fixed ones have a standard error of 0."""

    names: tuple[str, ...]
    estimate: Floats
    standard_errors: Floats
    covariance: Floats
    free: Booleans
    bandwidth: float  # in units of the index
    notes: tuple[str, ...]

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one row per coefficient."""
        import pandas as pd

        columns = {"estimate": self.estimate, "standard_error": self.standard_errors}
        return pd.DataFrame(columns, index=list(self.names))

    def __str__(self) -> str:
        columns = {"estimate": self.estimate, "standard error": self.standard_errors}
        title = f"Smoothed maximum score, bandwidth {self.bandwidth:.3g}"
        return described_table(title, self.names, columns, self.notes)


def smoothed_maximum_score(
    result: Result, bandwidth: float | None = None, *, frequency_weights: bool = False
) -> SmoothedFit:
    """Maximise `sum(w * y * K(index / bandwidth))` on the data and model of a fit.

    K is the integral of the fourth-order normal kernel. The default bandwidth shrinks as
    n^(-1/7), faster than the optimal n^(-1/9), so the bias vanishes against the standard error.
    The maximum is the best of several local ones around `result`, and is not proved global.

    Raises:
        InputError: As for `conf_int`, or the smoothed score has no strict maximum there.
    """
    sample = sample_of(result, frequency_weights)
    fit, notes = smooth_fit(sample, bandwidth), scale_notes(sample)
    if (rare := too_rare(sample, sample.rows)).any():
        notes.append(f"Too few rows vary in {sample.named(rare)} to trust a standard error.")
    return replace(fit, notes=(*fit.notes, *notes))


def smooth_fit(sample: Sample, bandwidth: float | None) -> SmoothedFit:
    """Fit a checked sample, with the sandwich covariance `Q⁻¹ D Q⁻¹`."""
    from scipy.special import ndtr

    h = chosen_bandwidth(sample, bandwidth)
    stakes, Z = sample.weights * sample.signs, sample.covariates

    def score(step: Floats) -> tuple[float, Floats]:
        u = (sample.index + Z @ step) / h
        density = normal_density(u)
        return stakes @ (ndtr(u) + u * density / 2), (stakes * (3 - u * u) * density) @ Z / (2 * h)

    step = climb(score, sample, h, bounded=True)
    u = (sample.index + Z @ step) / h
    terms = stakes * normal_density(u) / 2
    gradients = Z.T * (terms * (3 - u * u) / h)
    curvature = (Z.T * (terms * u * (5 - u * u) / h**2)) @ Z
    eigenvalues = np.linalg.eigvalsh(curvature)
    if not eigenvalues[0] > 1e-8 * abs(eigenvalues[-1]):
        raise InputError(
            f"At bandwidth {h:.3g} the smoothed score is flat or rising in some direction, so it "
            "gives no standard errors; widen `bandwidth` or `bounds`, or drop a rare dummy."
        )
    influence = sample.axes @ np.linalg.solve(curvature, gradients)
    covariance = influence @ influence.T
    return SmoothedFit(
        names=sample.names,
        estimate=np.clip(sample.estimate + sample.axes @ step, sample.low, sample.high),
        standard_errors=np.sqrt(np.diag(covariance)),
        covariance=covariance,
        free=sample.free,
        bandwidth=h,
        notes=(*sample.notes, _CAUTION),
    )
