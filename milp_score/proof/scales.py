"""The scaling in which the resolution is measured, derived from the data and the options alone."""

from collections.abc import Sequence

import numpy as np

from milp_score.arrays import Booleans, Floats
from milp_score.problem import Problem
from milp_score.proof.format import ProofRejected


def scaled_rows(
    problem: Problem, columns: Sequence[int], design: Floats, free: Booleans
) -> tuple[Floats, dict[int, Floats], Floats]:
    """Return the spreads, the anchor's share of each centre, and the scaled, signed unit rows."""
    spec = problem.spec
    low, high = spec.low[list(columns)], spec.high[list(columns)]
    fixed = np.array([max(map(abs, spec.fixed.get(j, (0.0,)))) for j in columns])
    nearest, reach = abs(np.clip(0, low, high)), np.maximum(-low, high)
    sample = design[:: -(-len(design) // 2048)]
    constant = np.flatnonzero(free & (design == design[0]).all(axis=0) & (design[0] != 0))
    for anchor in (*([j] for j in constant[::-1]), []):
        centre = np.sort(sample, axis=0)[len(sample) // 2] * len(anchor)
        centre[anchor] = 0.0
        spread = np.array([_spread(sample[:, j], design[:, j], c) for j, c in enumerate(centre)])
        if (reach[anchor] * spread[anchor] >= 1e-3 * (fixed * spread).max()).all():
            break
    varies = spread > 0
    spread = np.where(varies, spread, np.where(centre, abs(centre), 1.0))
    if spec.fixed:
        room = reach * spread
        limited = room[varies & (room > 0) & (room < np.inf)]
        fixed_size = (fixed * spread * varies).max() or min(limited, default=1.0)
        size = max(fixed_size, (nearest * spread * varies).max())
        factors = np.where(
            fixed, size / fixed_size, np.maximum(1, size / np.where(room, room, np.inf))
        )
        factors[anchor] = 1.0
        others = factors[varies & (fixed == 0) & (reach > 0)]
        if size > 1e6 * fixed_size or max(others, default=1) > 1e6 * min(others, default=1):
            raise ProofRejected("`fix` and `bounds` are too uneven for the resolution to mean much")
        extent = np.where(fixed, fixed, np.where(nearest, nearest, reach))
        idle = ~varies & (extent > 0) & (extent < np.inf)
        spread = np.where(idle, size / extent, spread * factors)
    rows = (design - centre) / spread * problem.signs[:, None]
    lengths = np.hypot.reduce(rows, axis=1, initial=0.0)
    rows /= np.where(lengths > 1e-300, lengths, np.inf)[:, None]  # underflow leaves no direction
    return spread, {j: centre / design[0, j] for j in anchor}, rows


def _spread(sample: Floats, column: Floats, centre: float) -> float:
    """Return the median distance from the centre; across a gulf, the side that is nearer 1."""
    for is_whole, values in enumerate((sample, column)):
        distances = np.sort(abs(values - centre))
        distances = distances[distances > 1e-13 * abs(centre)]
        small = _lower_median(distances)
        if not (distances > 1e9 * small).any() and (small >= 1e-9 or is_whole):
            return small
    large = _lower_median(distances[distances > 1e9**0.5 * small])
    return min(small, large, key=lambda size: abs(np.log(size)))


def _lower_median(ascending: Floats) -> float:
    return float(ascending[(len(ascending) - 1) // 2]) if len(ascending) else 0.0
