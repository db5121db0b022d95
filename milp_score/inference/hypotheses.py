"""Tests and ratios from draws of the estimation error, whose law is symmetric about zero.

Nothing here depends on how the errors were drawn, or on the rate at which they shrink.
"""

import math
from dataclasses import dataclass

import numpy as np

from milp_score.base import Floats, Printable, printable

_REDUNDANT = 1e-9  # a restriction this near to a combination of the others adds nothing


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(Printable):
    """A test of linear restrictions on the coefficients."""

    hypothesis: str
    p_value: float
    notes: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join(
            map(printable, [f"{self.hypothesis}: p = {self.p_value:.3g}", *self.notes])
        )


@dataclass(frozen=True, eq=False, repr=False)
class Ratio(Printable):
    """A ratio of coefficients, or of linear combinations of them, with its interval."""

    name: str
    estimate: float
    low: float
    high: float
    level: float
    notes: tuple[str, ...]

    def __str__(self) -> str:
        interval = f"{100 * self.level:g}% interval [{self.low:.6g}, {self.high:.6g}]"
        lines = [f"{self.name} = {self.estimate:.6g}, {interval}", *self.notes]
        return "\n".join(map(printable, lines))


def fewest_exceeding(draws: int, level: float) -> int:
    """Return how many draws must be as large as a discrepancy for it not to be rejected.

    One more draw would then be rejected with probability at most `1 - level`. With 0, there are
    too few draws to reject anything.
    """
    return min(draws, math.floor((1 - level) * (draws + 1) + 1e-9))


def p_value(discrepancies: Floats, errors: Floats) -> float:
    """Rank the Wald distance of k discrepancies among those of their (draws, k) errors.

    The discrepancies enter the covariance as one more draw, so that few draws do not bias the rank.
    """
    pooled = np.vstack([discrepancies, errors])
    pooled = pooled[:, pooled.any(axis=0)]
    if not pooled.size:
        return 1.0
    whitened, sizes, _ = np.linalg.svd(pooled / np.abs(pooled).max(axis=0), full_matrices=False)
    distances = np.sum(whitened[:, sizes > _REDUNDANT * sizes[0]] ** 2, axis=1)
    return float(np.mean(distances >= distances[0] * (1 - _REDUNDANT)))


def fieller_interval(estimates: Floats, errors: Floats, level: float) -> tuple[float, float]:
    """Return the least and greatest r at which `a = r * b` is not rejected.

    `estimates` is (a, b), and `errors` has a column for each. A draw is as large as `a - r * b`
    between two roots, or outside them if its error in b is larger than b itself. If the two are
    equal, one root is infinite.
    """
    outside = np.abs(errors[:, 1]) > abs(estimates[1])
    needed = fewest_exceeding(len(errors), level) - int(outside.sum())
    if needed <= 0:
        return -math.inf, math.inf
    estimates = estimates * math.copysign(1, estimates[1])  # so that b reaches 0 from above
    ends = np.stack([estimates - errors, estimates + errors])
    with np.errstate(all="ignore"):
        ratios = ends[..., 0] / ends[..., 1]
    roots = np.concatenate([np.fmin(*ratios), np.fmax(*ratios)])  # 0 / 0 is no root
    changes = np.outer([1, -1], np.where(outside, -1, 1)).ravel()
    order = np.lexsort((-changes, roots))
    accepted = np.flatnonzero(np.cumsum(changes[order]) >= needed)
    return float(roots[order[accepted[0]]]), float(roots[order[accepted[-1] + 1]])
