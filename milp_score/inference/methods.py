"""`conf_int`: check the request, choose how to draw the estimation error, and draw it."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from milp_score.base import Deadline, InputError, OutOfTime, UnprovedWarning
from milp_score.inference.cell import UnmeasuredCell, cell_extent
from milp_score.inference.curvature import chosen_bandwidth, curvature_of
from milp_score.inference.diagnostics import (
    OpenEnds,
    open_ends,
    refusal,
    rests_on_few_clusters,
    with_endless_cell,
    with_weak_scale,
)
from milp_score.inference.hypotheses import fewest_exceeding
from milp_score.inference.intervals import METHODS, RANK_METHODS, Intervals, check_share
from milp_score.inference.refits import SmallerSamples, SmoothedBootstrap, without_inequalities
from milp_score.inference.resampling import INTERRUPTION, TIME_LIMIT, Draw, Draws, resample
from milp_score.inference.reshaped import ReshapedBootstrap
from milp_score.inference.sample import Sample, data_of, sample_of
from milp_score.inference.scale import CLEAR_EFFECT, CREDIBLE_SIGN, scale_of
from milp_score.model import BINARY, Options, Progress, Result, whole_number
from milp_score.runtime import Run

DEFAULT_METHOD = "reshaped"
DEFAULT_RESAMPLES = 500
MAX_RESAMPLES = 1_000_000
_SMALLER_SAMPLES = ("m_out_of_n", "subsampling")
_UNAVAILABLE = {
    "bootstrap": ", but the ordinary bootstrap is inconsistent here",
    "horowitz": ", but intervals around the smoothed estimator cover far too rarely",
}


def conf_int(
    result: Result,
    level: float = 0.95,
    method: str = DEFAULT_METHOD,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    n_jobs: int = -1,
    progress: Callable[[Progress], None] | None = None,
    *,
    clusters: Any = None,
    time_limit: float | None = 300,
    bandwidth: float | None = None,
    subsample_size: int | None = None,
    frequency_weights: bool = False,
    prove: bool = False,
    client: Any = None,
) -> Intervals:
    """Return an interval for each coefficient of a fit whose scale `fix` sets.

    Where the sample is too thin for the theory, an interval is infinite and a note says why.

    Args:
        result: A fit without `sparsity`, with `fix` on a continuous covariate.
        level: The nominal coverage of each interval.
        method: "reshaped", "smoothed", "m_out_of_n" or "subsampling". For `solve_rank`, also the
            ordinary "bootstrap".
        resamples: How many to draw.
        seed: The same seed gives the same intervals whatever `n_jobs` and `client` are.
        n_jobs: Threads; -1 means one per core.
        progress: Called several times a second with a `Progress` of stage "resampling".
        clusters: Groups to resample whole: a column of the fit's table, or a label per row.
            Without it, the other estimators resample their people, cases or markets.
        time_limit: Seconds for the whole call, or None. At the limit or on Ctrl-C, the intervals
            come from the resamples finished, and a note says so.
        bandwidth: For "reshaped" and "smoothed", in units of the index.
        subsample_size: For "m_out_of_n" and "subsampling"; by default n^(2/3). With `clusters`,
            both it and n count clusters.
        frequency_weights: Whether a weight counts repeated observations. Otherwise each row is
            one observation with a sampling weight.
        prove: For "reshaped", whether to prove every resample's maximum, however long it takes.
        client: A `distributed.Client` whose workers draw the resamples.

    Raises:
        InputError: The fit can have no valid intervals, or an option cannot be used.

    Warns:
        UnprovedWarning: The time limit or Ctrl-C cut the resampling short.
    """
    options = Options("auto", time_limit, n_jobs, seed, progress, client=client)
    clock = Deadline(time_limit)
    data_of(result)
    estimator = result.estimator
    check_request(level, method, resamples, bandwidth, subsample_size, clusters, prove, estimator)
    sample = sample_of(result, frequency_weights, clusters)
    if (centre := without_inequalities(result, sample, options)) is not result:
        sample = sample_of(centre, frequency_weights, clusters)
    run = Run.beside(result, options, clock)
    draws, notes = Draws([], 0, None), list(sample.notes)
    if not np.array_equal(sample.estimate, result.coefficients):
        notes.append(
            "The `constraints` change the fit, so the intervals are those of the best fit without "
            "their inequalities, cut at them and extended to hold the estimate."
        )
    errors, scale_errors = np.empty((0, len(sample.names))), np.empty(0)
    # The other methods draw refits, which are ratios already and say nothing of their denominator.
    scale, draws_scale = scale_of(sample), method == "reshaped"
    if reason := refusal(sample, scale, CREDIBLE_SIGN if draws_scale else CLEAR_EFFECT):
        unlimited = _refused(sample, reason)
    else:
        share_drawn = 1.0
        if method in _SMALLER_SAMPLES:
            subsample_size = _subsample_size(sample, subsample_size)
            share_drawn = subsample_size / sample.clusters.count
        unlimited = open_ends(sample, share_drawn)
        new_draw: Callable[[], Draw]
        try:
            cell = cell_extent(sample, clock.check)
            unlimited = with_endless_cell(unlimited, cell, sample)
            if subsample_size is not None:
                new_draw = SmallerSamples(sample, subsample_size, method == "m_out_of_n")
            elif method == "bootstrap":
                new_draw = SmallerSamples(sample, sample.clusters.count, with_replacement=True)
            else:
                bandwidth = chosen_bandwidth(sample, bandwidth, clock.check)
                if method == "smoothed":
                    new_draw = SmoothedBootstrap(sample, bandwidth, clock.check)
                else:
                    curvature = curvature_of(sample, bandwidth)
                    clock.check()
                    new_draw = ReshapedBootstrap(sample, curvature, prove)
            draws = resample(new_draw, resamples, run)
            errors = cell.widen(np.reshape(draws.errors, (-1, len(sample.names))), seed)
            if rests_on_few_clusters(sample):
                errors = errors + scale.departures(len(errors), np.random.default_rng([seed, 1]))
            scale_errors = scale.errors(errors) if draws_scale else np.zeros(len(errors))
            unlimited = with_weak_scale(unlimited, scale, scale_errors)
        except OutOfTime:
            draws = Draws([], 0, TIME_LIMIT)
        except UnmeasuredCell as failure:
            unlimited = _refused(sample, str(failure))
    if shortfalls := shortfalls_of(draws, resamples, level, method != "reshaped"):
        notes += shortfalls
        warnings.warn(" ".join(shortfalls), UnprovedWarning, stacklevel=2)
    return Intervals(
        names=sample.names,
        estimate=result.coefficients,
        centre=sample.estimate,
        errors=errors,
        scale_errors=scale_errors,
        open_ends=unlimited,
        level=float(level),
        method=method,
        independent=sample.clusters.description,
        unproved=draws.unproved,
        bandwidth=bandwidth,
        subsample_size=subsample_size,
        seconds=clock.seconds,
        remarks=tuple(notes),
        fit=result,
        observations=(sample.problem, sample.clusters),
        interrupted=draws.ending == INTERRUPTION,
    )


def check_request(
    level: float = 0.95,
    method: str = DEFAULT_METHOD,
    resamples: int = DEFAULT_RESAMPLES,
    bandwidth: float | None = None,
    subsample_size: int | None = None,
    clusters: Any = None,
    prove: bool = False,
    estimator: str = BINARY,
) -> None:
    """Check what needs no data, so that a caller can refuse before a long fit."""
    check_share(level, "level", 0.95)
    methods = RANK_METHODS if estimator == "rank" else METHODS
    if not isinstance(method, str) or method not in methods:
        reason = _UNAVAILABLE.get(str(method), "")
        raise InputError(f"`method` is {method!r}{reason}; choose from {', '.join(methods)}.")
    fewest = math.ceil(level / (1 - level) - 1e-9)
    if whole_number(resamples, "resamples", minimum=1) < fewest:
        raise InputError(
            f"`resamples` is {resamples}, too few for this `level`; choose at least {fewest}."
        )
    if resamples > MAX_RESAMPLES:
        raise InputError(f"`resamples` is {resamples:,}; choose at most {MAX_RESAMPLES:,}.")
    tunings = {
        "bandwidth": (bandwidth, ("reshaped", "smoothed")),
        "subsample_size": (subsample_size, _SMALLER_SAMPLES),
    }
    for name, (value, users) in tunings.items():
        if value is not None and method not in users:
            raise InputError(
                f"`{name}` is {value!r}, but method {method!r} has none; leave it out."
            )
    if prove and method != "reshaped":
        raise InputError(f"`prove` is for the reshaped bootstrap, not {method!r}; leave it out.")
    if method == "smoothed" and (clusters is not None or estimator not in (BINARY, "policy")):
        raise InputError(
            "The smoothed bootstrap adds independent noise to each row, so it cannot take "
            "`clusters` or pairs; use the default method."
        )


def _refused(sample: Sample, reason: str) -> OpenEnds:
    return OpenEnds(sample.free, sample.free, (f"The intervals are infinite. {reason}",))


def _subsample_size(sample: Sample, given: int | None) -> int:
    count = sample.clusters.count
    fewest = max(2, math.ceil(2 * (sample.dimension + 1) * count / sample.rows))
    if sample.clusters.are_paired:  # a subsample's rows go with the square of its size
        fewest = math.ceil(count * math.sqrt(2 * (sample.dimension + 1) / sample.rows))
    if given is None:
        return max(fewest, math.ceil(count ** (2 / 3)))
    if whole_number(given, "subsample_size", minimum=fewest) > count // 2:
        raise InputError(
            f"`subsample_size` is {given}, too near the {sample.clusters.description} to be "
            f"consistent; choose at most {count // 2}."
        )
    return int(given)


def shortfalls_of(draws: Draws, asked: int, level: float, needs_proofs: bool) -> list[str]:
    """Return notes on unfinished resamples. A search that is thorough needs no proofs."""
    notes, done = [], len(draws.errors)
    if draws.ending:
        verdict = "" if fewest_exceeding(done, level) else ", too few to bound any interval"
        notes.append(f"Only {done} of {asked} resamples finished before {draws.ending}{verdict}.")
    if draws.unproved and needs_proofs:
        notes.append(
            f"{draws.unproved} of {done} resamples are not proved optimal and count at the best "
            "point found; a longer `time_limit` gives each more time."
        )
    return notes
