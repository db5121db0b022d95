"""Horowitz's smoothed maximum score estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from milp_score.base import Booleans, Floats, Printable, described_table
from milp_score.inference.curvature import chosen_bandwidth, normal_density
from milp_score.inference.sample import data_of, sample_of
from milp_score.inference.scale import CLEAR_EFFECT, scale_of
from milp_score.inference.smooth_score import climb
from milp_score.model import Result


@dataclass(frozen=True, eq=False, repr=False)
class SmoothedFit(Printable):
    """One entry per coefficient, the intercept last."""

    names: tuple[str, ...]
    estimate: Floats
    free: Booleans
    bandwidth: float  # in units of the index
    notes: tuple[str, ...]

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one row per coefficient."""
        import pandas as pd

        return pd.DataFrame({"estimate": self.estimate}, index=list(self.names))

    def __str__(self) -> str:
        title = f"Smoothed maximum score, bandwidth {self.bandwidth:.3g}"
        return described_table(title, self.names, {"estimate": self.estimate}, self.notes)


def smoothed_maximum_score(
    result: Result, bandwidth: float | None = None, *, frequency_weights: bool = False
) -> SmoothedFit:
    """Maximise `sum(w * y * K(index / bandwidth))` on the data and model of a fit.

    K is the integral of the fourth-order normal kernel. The maximum is the best of several local
    ones around `result`, and is not proved global.

    Raises:
        InputError: As for `conf_int`, or the smoothed score has no maximum near the fit.
    """
    from scipy.special import ndtr

    data_of(result)
    result.require_binary("Horowitz's estimator is defined")
    sample = sample_of(result, frequency_weights)
    h = chosen_bandwidth(sample, bandwidth)
    stakes, Z = sample.stakes, sample.covariates

    def score(step: Floats) -> tuple[float, Floats]:
        u = (sample.index + Z @ step) / h
        density = normal_density(u)
        return stakes @ (ndtr(u) + u * density / 2), (stakes * (3 - u * u) * density) @ Z / (2 * h)

    step = climb(score, sample, h, bounded=True)
    estimate = np.clip(sample.estimate + sample.axes @ step, *sample.admissible.limits)
    scale = scale_of(sample)
    notes = (*sample.notes, *([scale.objection()] if scale.t < CLEAR_EFFECT else []))
    return SmoothedFit(sample.names, estimate, sample.free, h, notes)
