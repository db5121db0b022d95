"""Confidence intervals for the coefficients of a fit."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np

from milp_score.arrays import Booleans, Floats
from milp_score.errors import InputError, UnprovedWarning
from milp_score.inference import diagnostics
from milp_score.inference.curvature import chosen_bandwidth, curvature_of
from milp_score.inference.horowitz import smooth_fit
from milp_score.inference.refits import SmallerSamples, SmoothedBootstrap
from milp_score.inference.resampling import INTERRUPTION, TIME_LIMIT, Clock, Draw, Draws, resample
from milp_score.inference.reshaped import ReshapedBootstrap
from milp_score.inference.sample import Sample, sample_of
from milp_score.options import Options, Progress
from milp_score.report.text import Printable, described_table
from milp_score.result import Result
from milp_score.run import OutOfTime
from milp_score.specification import whole_number

METHODS = {
    "reshaped": "reshaped bootstrap",
    "smoothed": "smoothed bootstrap",
    "m_out_of_n": "m out of n bootstrap",
    "subsampling": "subsampling",
    "horowitz": "smoothed maximum score",
}
DEFAULT_METHOD = "reshaped"
DEFAULT_RESAMPLES = 500
MAX_RESAMPLES = 1_000_000
_SMALLER_SAMPLES = ("m_out_of_n", "subsampling")


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(Printable):
    """One entry per coefficient, in the order of `Result.coefficients`.

    Each interval holds on its own, not jointly. A fixed coefficient has `low == high`.
    """

    names: tuple[str, ...]
    estimate: Floats  # the fit's, except that method "horowitz" has its own
    low: Floats
    high: Floats
    free: Booleans
    level: float
    method: str
    resamples: int  # those finished; 0 for method "horowitz"
    unproved: int  # resamples counted at the best point found, without a proof
    bandwidth: float | None
    subsample_size: int | None
    seconds: float
    notes: tuple[str, ...]
    interrupted: bool = False  # Ctrl-C ended the resampling

    @property
    def description(self) -> str:
        """The level and the method in words."""
        count = f", {self.resamples} resamples" if self.method != "horowitz" else ""
        return f"{100 * self.level:g}% intervals: {METHODS[self.method]}{count}"

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one row per coefficient, and the notes in `attrs`."""
        import pandas as pd

        columns = {"estimate": self.estimate, "low": self.low, "high": self.high}
        frame = pd.DataFrame(columns, index=list(self.names))
        frame.attrs.update(description=self.description, notes=self.notes)
        return frame

    def __str__(self) -> str:
        columns = {"estimate": self.estimate, "low": self.low, "high": self.high}
        return described_table(self.description, self.names, columns, self.notes)


def conf_int(
    result: Result,
    level: float = 0.95,
    method: str = DEFAULT_METHOD,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    n_jobs: int = -1,
    progress: Callable[[Progress], None] | None = None,
    *,
    time_limit: float | None = 300,
    bandwidth: float | None = None,
    subsample_size: int | None = None,
    frequency_weights: bool = False,
    client: Any = None,
) -> Intervals:
    """Return an interval for each coefficient of a fit whose scale `fix` sets.

    Args:
        result: A fit without `sparsity`, with `fix` on a continuous covariate.
        level: The nominal coverage of each interval.
        method: "reshaped", "smoothed", "m_out_of_n", "subsampling" or "horowitz".
        resamples: How many to draw. "horowitz" draws none.
        seed: The same seed gives the same intervals whatever `n_jobs` and `client` are.
        n_jobs: Threads; -1 means one per core.
        progress: Called several times a second with a `Progress` of stage "resampling".
        time_limit: Seconds for the whole call, or None. At the limit or on Ctrl-C, the intervals
            come from the resamples finished, and a note says so.
        bandwidth: For "reshaped", "smoothed" and "horowitz", in units of the index.
        subsample_size: For "m_out_of_n" and "subsampling"; by default n^(2/3).
        frequency_weights: Whether a weight counts repeated observations. Otherwise each row is
            one observation with a sampling weight.
        client: A `distributed.Client` whose workers draw the resamples.

    Raises:
        InputError: The fit can have no valid intervals, or an option cannot be used.

    Warns:
        UnprovedWarning: Some resamples were unproved or unfinished.
    """
    clock = Clock(time_limit)
    options = Options("auto", time_limit, n_jobs, seed, progress, client=client)
    check_request(level, method, resamples, bandwidth, subsample_size)
    sample = sample_of(result, frequency_weights)

    def report(seconds: float, share: float) -> None:
        if progress is not None:
            left = seconds * (1 - share) / share if share else None
            progress(
                Progress("resampling", result.errors, result.lower_bound, seconds, share, left)
            )

    if method in _SMALLER_SAMPLES:
        subsample_size = _subsample_size(sample, subsample_size)
    # Before the resamples, which use up the time.
    rare = diagnostics.too_rare(sample, subsample_size or sample.rows)
    open_ends, scale_notes = diagnostics.open_ends(sample), diagnostics.scale_notes(sample)
    if method == "horowitz":
        fit, draws = smooth_fit(sample, bandwidth), Draws([], 0, None)
        estimate, bandwidth, notes = fit.estimate, fit.bandwidth, list(fit.notes)
        reach = -NormalDist().inv_cdf((1 - level) / 2) * fit.standard_errors
    else:
        estimate, notes = sample.estimate, list(sample.notes)
        new_draw: Callable[[], Draw]
        try:
            if subsample_size is not None:
                new_draw = SmallerSamples(sample, subsample_size, method == "m_out_of_n")
            else:
                bandwidth = chosen_bandwidth(sample, bandwidth, clock.check)
                if method == "smoothed":
                    new_draw = SmoothedBootstrap(sample, bandwidth, clock.check)
                else:
                    new_draw = _reshaped(sample, bandwidth, notes, clock)
            draws = resample(new_draw, resamples, options, report, clock)
        except OutOfTime:
            draws = Draws([], 0, TIME_LIMIT)
        reach = _quantile_of_size(draws.errors, level, len(estimate))
        if shortfalls := _shortfalls(draws, resamples, bool(np.isinf(reach).all())):
            notes += shortfalls
            warnings.warn(" ".join(shortfalls), UnprovedWarning, stacklevel=2)
    if rare.any():
        reach = np.where(rare, np.inf, reach)
        where = "a subsample" if subsample_size else "the sample"
        notes.append(f"Too few rows of {where} vary in {sample.named(rare)} to bound an interval.")
    low, high = _ends(sample, estimate, reach, *open_ends, notes)
    return Intervals(
        names=sample.names,
        estimate=estimate,
        low=low,
        high=high,
        free=sample.free,
        level=float(level),
        method=method,
        resamples=len(draws.errors),
        unproved=draws.unproved,
        bandwidth=bandwidth,
        subsample_size=subsample_size,
        seconds=clock.seconds,
        notes=(*notes, *scale_notes),
        interrupted=draws.ending == INTERRUPTION,
    )


def check_request(
    level: float = 0.95,
    method: str = DEFAULT_METHOD,
    resamples: int = DEFAULT_RESAMPLES,
    bandwidth: float | None = None,
    subsample_size: int | None = None,
) -> None:
    """Check what needs no data, so that a caller can refuse before a long fit."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"`level` is {level!r}; give a number between 0 and 1, such as 0.95.")
    if not isinstance(method, str) or method not in METHODS:
        ordinary = isinstance(method, str) and method == "bootstrap"
        reason = ", but the ordinary bootstrap is inconsistent here" if ordinary else ""
        raise InputError(f"`method` is {method!r}{reason}; choose from {', '.join(METHODS)}.")
    fewest = 0 if method == "horowitz" else math.ceil(level / (1 - level) - 1e-9)
    if whole_number(resamples, "resamples", minimum=fewest) > MAX_RESAMPLES:
        raise InputError(f"`resamples` is {resamples:,}; choose at most {MAX_RESAMPLES:,}.")
    unused, value = (
        ("bandwidth", bandwidth)
        if method in _SMALLER_SAMPLES
        else ("subsample_size", subsample_size)
    )
    if value is not None:
        raise InputError(f"`{unused}` is {value!r}, but method {method!r} has none; leave it out.")


def _reshaped(
    sample: Sample, bandwidth: float, notes: list[str], clock: Clock
) -> ReshapedBootstrap:
    curvature = curvature_of(sample, bandwidth)
    clock.check()
    if curvature.weak.any():
        moved = sample.named(diagnostics.moved_by(sample, curvature.axes[:, curvature.weak]))
        notes.append(
            "The score's curvature is too slight to measure in some direction, so the intervals "
            f"may be too short{f', most of all for {moved}' if moved else ''}."
        )
    return ReshapedBootstrap(sample, curvature)


def _subsample_size(sample: Sample, given: int | None) -> int:
    fewest, most = 2 * (sample.dimension + 1), sample.rows // 2
    if given is None:
        return max(fewest, math.ceil(sample.rows ** (2 / 3)))
    if whole_number(given, "subsample_size", minimum=fewest) > most:
        raise InputError(
            f"`subsample_size` is {given}, too near the {sample.rows} observations to be "
            f"consistent; choose at most {most}."
        )
    return int(given)


def _quantile_of_size(errors: list[Floats], level: float, size: int) -> Floats:
    """Return the size that one more draw would stay within with probability `level`.

    The limit law is symmetric, so both tails inform both ends.
    """
    rank = max(1, math.ceil(level * (len(errors) + 1) - 1e-9))
    if rank > len(errors):
        return np.full(size, np.inf)
    return np.sort(np.abs(errors), axis=0)[rank - 1]


def _shortfalls(draws: Draws, asked: int, too_few: bool) -> list[str]:
    notes, done = [], len(draws.errors)
    if draws.ending:
        verdict = ", too few to bound any interval" if too_few else ""
        notes.append(f"Only {done} of {asked} resamples finished before {draws.ending}{verdict}.")
    if draws.unproved:
        notes.append(
            f"{draws.unproved} of {done} resamples are not proved optimal and count at the best "
            "point found; a longer `time_limit` gives each more time."
        )
    return notes


def _ends(
    sample: Sample,
    estimate: Floats,
    reach: Floats,
    falls: Booleans,
    rises: Booleans,
    notes: list[str],
) -> tuple[Floats, Floats]:
    low = np.where(falls, -np.inf, estimate - reach)
    high = np.where(rises, np.inf, estimate + reach)
    if (falls | rises).any():
        notes.append(
            f"The outcome is predicted perfectly wherever {sample.named(falls | rises)} is not 0, "
            "so the data set no limit on one side."
        )
    if (cut := sample.free & ((low < sample.low) | (high > sample.high))).any():
        notes.append(
            f"`bounds` cut the interval of {sample.named(cut)}; the theory needs the true "
            "coefficients strictly inside them."
        )
    return np.maximum(low, sample.low), np.minimum(high, sample.high)
