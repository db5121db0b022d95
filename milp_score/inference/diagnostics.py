"""Where a sample is too thin for the asymptotic theory, so that an interval must be infinite.

The thresholds were chosen on the tuning half of benchmarks/inference_designs.py.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from milp_score.base import Booleans, Floats
from milp_score.inference.cell import CellExtent
from milp_score.inference.clusters import Clusters
from milp_score.inference.sample import Sample
from milp_score.inference.scale import CLEAR_EFFECT, Scale

_FEWEST_ON_A_SIDE = 30
_FEWEST_CLUSTERS = 15
_FEWEST_IN_A_GROUP = 5
_FEWEST_ACROSS = 3  # rows of a dummy's group on each side of the boundary
_HEAVIEST_TAIL = 0.5  # a heavier one has no variance
_SLIGHT_SKEW = 0.1  # of the mean gain


@dataclass(frozen=True, eq=False)
class OpenEnds:
    """The coefficients that the data do not limit from below, and from above, and why."""

    below: Booleans
    above: Booleans
    reasons: tuple[str, ...]


def refusal(sample: Sample, scale: Scale, least_t: float) -> str | None:
    """Return the reason, if there is one, why no coefficient can have a finite interval."""
    thin = few_clusters(sample.clusters, sample.weights) or _thin_side(sample)
    return thin or (scale.objection() if scale.evidence < least_t else None)


def _effective_count(weights: Floats) -> float:
    """Kish's count: as many equal weights would give a mean of the same precision."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def few_clusters(clusters: Clusters, weights: Floats) -> str | None:
    """Return the reason, if the clusters of rows with these weights are too few to resample."""
    effective = clusters.effective_count(weights)
    if not clusters.given or round(effective) >= _FEWEST_CLUSTERS:
        return None
    finer = "smaller clusters if those are independent"
    remedy = finer if clusters.kind == "clusters" else f"more {clusters.kind}"
    return (
        f"The {clusters.description} count as {effective:.0f} of equal size, and resampling needs "
        f"{_FEWEST_CLUSTERS}; use {remedy}."
    )


def few_gains(sizes: Floats) -> str | None:
    """Return the reason, if a mean of gains with these absolute values rests on too few."""
    if (effective := round(_effective_count(sizes))) >= _FEWEST_ON_A_SIDE:
        return None
    return (
        f"The gains count as {effective} of equal size, and resampling needs {_FEWEST_ON_A_SIDE}; "
        "use more data, or drop the people with extreme propensities."
    )


def heavy_tail(gains: Floats) -> str | None:
    """Return the reason, if gains larger than any in the sample may carry much of their mean."""
    largest = np.sort(gains[gains > 0])[-math.isqrt(len(gains)) - 1 :]
    if len(largest) < 2 or skewness_of_sum(gains - gains.mean()) < _SLIGHT_SKEW:
        return None
    # Hill's estimate of 1 / a, for a tail that falls with the power a.
    if np.log(largest[1:] / largest[0]).mean() < _HEAVIEST_TAIL:
        return None
    return (
        "The largest gains thin out too slowly to rule out much larger ones; use more data, or "
        "cap the outcome."
    )


def skewness_of_sum(terms: Floats) -> float:
    """Estimate the skewness of a sum of independent, centred terms."""
    return float(np.sum((terms / (np.linalg.norm(terms) or 1)) ** 3))


def _thin_side(sample: Sample) -> str | None:
    """Near a constant rule the score is flat, and nothing like the quadratic of the theory."""
    for label, side in zip(
        sample.problem.origin.labels, (sample.index <= 0, sample.index > 0), strict=True
    ):
        rows, effective = side.sum(), round(_effective_count(sample.weights[side]))
        if effective >= _FEWEST_ON_A_SIDE:
            continue
        weighted = f" ({effective} of equal weight)" if effective != rows else ""
        shortage = f"{rows} rows{weighted}, and intervals need {_FEWEST_ON_A_SIDE}"
        if reduction := sample.problem.origin.reduction:
            if reduction.estimator == "policy" and not rows:
                whom = "everyone" if (sample.index > 0).all() else "nobody"
                return f"The rule treats {whom}, so the data do not locate its boundary."
            return f"One side of the fit's boundary has {shortage} on each; use more data."
        return (
            f"The fit predicts {label!r} in {shortage} on each side of its boundary; use more "
            "data, or a `quantile` that divides the rows more evenly."
        )
    return None


def rests_on_few_clusters(sample: Sample) -> bool:
    """Say whether one side of the boundary has so few clusters that the fit may follow their noise.

    Such a fit cuts between whole clusters, on a peak so sharp that no resample leaves it. A score
    of pairs is smooth, and has no such peak.
    """
    sides = (sample.weights * (sample.index <= 0), sample.weights * (sample.index > 0))
    fewest = round(min(map(sample.clusters.effective_count, sides)))
    return fewest < _FEWEST_ON_A_SIDE and not sample.clusters.are_paired


def open_ends(sample: Sample, share_drawn: float) -> OpenEnds:
    """Find the coefficients that too few rows inform, when a resample has this share of them.

    Resamples cannot reveal these: one that misses the rows makes the coefficient look precise.
    """
    columns = sample.problem.design(range(len(sample.names)))
    moves = sample.admissible.moves
    moved = moves @ columns
    unusual = moved != np.median(moved, axis=1)[:, None]
    informing = np.array([sample.clusters.informing(rows) for rows in unusual])
    rare = moves[(informing > 0) & (informing * share_drawn < _FEWEST_IN_A_GROUP)].any(axis=0)
    below, above = rare.copy(), rare.copy()
    for direction in _group_directions(sample, columns):
        for way in (direction, -direction):
            # The rows whose prediction changes on the way to infinity.
            if np.count_nonzero((way @ columns) * sample.index < 0) < _FEWEST_ACROSS:
                below, above = below | (way < 0), above | (way > 0)
    reasons = []
    if rare.any():
        units = sample.clusters.kind if sample.clusters.given else "rows"
        where = "the sample" if share_drawn == 1 else "a subsample"
        reasons.append(
            f"Too few {units} of {where} vary in {sample.named(rare)} to bound an interval."
        )
    if (one_sided := (below | above) & ~rare).any():
        reasons.append(
            f"The data set no limit on one side of {sample.named(one_sided)}, because the fit "
            "predicts one outcome for all or nearly all the rows of a group; merge that group "
            "with another, or drop its rows."
        )
    return OpenEnds(below, above, tuple(reasons))


def with_endless_cell(ends: OpenEnds, cell: CellExtent, sample: Sample) -> OpenEnds:
    """Open also the ends toward which the coefficients can move without changing a prediction."""
    added = cell.below & ~ends.below | cell.above & ~ends.above
    if not added.any():
        return ends
    reason = (
        f"The data set no limit on one side of {sample.named(added)}, because ever larger changes "
        "leave every prediction as it is; drop a column, or fix a covariate that varies when the "
        "others are held constant."
    )
    return OpenEnds(ends.below | cell.below, ends.above | cell.above, (*ends.reasons, reason))


def with_weak_scale(ends: OpenEnds, scale: Scale, scale_errors: Floats) -> OpenEnds:
    """Add the reason for the ends that the draws open, which depend on the level."""
    if scale.t > CLEAR_EFFECT and (np.abs(scale_errors) < 1).all():
        return ends
    reason = scale.objection(", so an interval may have no end")
    return replace(ends, reasons=(*ends.reasons, reason))


def _group_directions(sample: Sample, columns: Floats) -> Iterator[Floats]:
    """Yield the changes of coefficients that may move one group of rows alone.

    These are each free coefficient, and the reference level of each run of exclusive dummies.
    """
    units = np.eye(len(columns))
    yield from sample.admissible.moves
    if not (sample.problem.spec.intercept and sample.free[-1]):
        return
    runs: list[list[int]] = []
    for j in np.flatnonzero(sample.free[:-1]):
        if np.isin(columns[j], (0, 1)).all():
            if not runs or (columns[runs[-1]] @ columns[j]).any():
                runs.append([])
            runs[-1].append(int(j))
    yield from (units[-1] - units[run].sum(axis=0) for run in runs)
