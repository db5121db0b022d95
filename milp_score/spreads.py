"""The size that each column is divided by.

The resolution is measured after that division, so a poor choice would hide real cells or make cells
of rounding. Where no choice is safe for certain, the problem is refused.
"""

from collections.abc import Sequence

import numpy as np

from milp_score.arrays import Booleans, Floats
from milp_score.errors import InputError
from milp_score.problem import Problem
from milp_score.specification import Specification

_ROUNDING = 1e-13  # relative to a column's centre
_GULF = 1e9  # sizes this far apart in one column cannot both be resolved
_MISMATCH = 1e6  # a distortion up to this leaves ordinary cells well above the resolution
_CONFINED = 1e-3


def spreads(problem: Problem, columns: Sequence[int], sample: Floats, centre: Floats) -> Floats:
    """Return each column's median distance from its centre, or 0 if it never leaves it."""
    distances = np.sort(np.abs(sample - centre[:, None]), axis=1)
    negligible = (distances <= _ROUNDING * np.abs(centre)[:, None]).sum(axis=1)
    middle = distances[np.arange(len(sample)), (negligible + sample.shape[1] - 1) // 2]
    # Where the sample shows nothing or only tiny values, it may have missed the rare real ones.
    doubtful = (negligible == sample.shape[1]) | (middle < 1 / _GULF)
    for position in np.flatnonzero(doubtful | (distances[:, -1] > _GULF * middle)).tolist():
        middle[position] = _spread_across_a_gulf(problem, columns[position], centre[position])
    return middle


def _spread_across_a_gulf(problem: Problem, column: int, centre: float) -> float:
    """Tell real values beside an outlier from rounding beside real values, by which is nearer 1."""
    distances = np.sort(np.abs(problem.design([column])[0] - centre))
    distances = distances[distances > _ROUNDING * abs(centre)]
    if not len(distances):
        return 0.0
    small = float(distances[(len(distances) - 1) // 2])
    far = distances[distances > _GULF**0.5 * small]
    if distances[-1] <= _GULF * small:
        return small
    large = float(far[(len(far) - 1) // 2])
    nearer, farther = sorted((small, large), key=lambda size: abs(np.log(size)))
    if 2 * abs(np.log(nearer)) > abs(np.log(farther)):
        raise InputError(
            f"Column {problem.spec.names[column]!r} varies by both {small:.1e} and {large:.1e}, so "
            "one is rounding or the other is an outlier; round the column, or recode the outlier."
        )
    return nearer


def refuse_hidden_offset(problem: Problem, columns: Sequence[int], sample: Floats) -> None:
    """Refuse a huge offset that the other columns could absorb, as centring would, but thinly."""
    low, high = sample.min(axis=1), sample.max(axis=1)
    offset = (high - low > _ROUNDING * np.abs(high)) & ((high - low) * _MISMATCH < np.abs(high))
    for position in np.flatnonzero(offset).tolist():
        others = np.delete(sample, position, axis=0).T
        others = others / np.maximum(np.abs(others).max(axis=0), 1e-300)
        ones = np.ones(len(others))
        if others.size and np.abs(others @ np.linalg.lstsq(others, ones)[0] - 1).max() < 1e-4:
            raise InputError(
                f"Column {problem.spec.names[columns[position]]!r} stays within a millionth of "
                f"{high[position]:g}, which is too little to resolve without a free intercept; "
                "subtract that offset, or add an intercept without narrow bounds."
            )


def is_confined(spec: Specification, columns: Sequence[int], spread: Floats, anchor: int) -> bool:
    """Say whether bounds keep a constant too small to absorb a shift of the fixed columns."""
    fixed, _, reach = _extents(spec, columns)
    return bool(reach[anchor] * spread[anchor] < _CONFINED * (fixed * spread).max())


def widened(
    spec: Specification,
    columns: Sequence[int],
    spread: Floats,
    varies: Booleans,
    anchor: int | None,
) -> Floats:
    """Return spreads under which the admissible box is no sliver, whatever the units."""
    fixed, nearest, reach = _extents(spec, columns)
    room = reach * spread
    limited = room[varies & (room > 0) & (room < np.inf)]
    fixed_size = (fixed * spread * varies).max() or (limited.min() if len(limited) else 1.0)
    size = max(fixed_size, (nearest * spread * varies).max())
    factors = np.maximum(1.0, size / np.where(room > 0, room, np.inf))
    factors[fixed > 0] = size / fixed_size
    if anchor is not None:
        factors[anchor] = 1.0  # its scaled coefficient includes the shift, which must not grow
    free = factors[varies & (fixed == 0) & (reach > 0)]
    if size > _MISMATCH * fixed_size or (len(free) and free.max() > _MISMATCH * free.min()):
        raise InputError(
            "`fix` and `bounds` make some terms over a million times larger than others, which is "
            "too uneven to search; rescale the columns, or change the bounds to suit their units."
        )
    # A column that moves no row is given the size of the rest, so that it hides nothing.
    extent = np.where(fixed > 0, fixed, np.where(nearest > 0, nearest, reach))
    idle = ~varies & (extent > 0) & (extent < np.inf)
    return np.where(idle, size / np.where(idle, extent, 1.0), spread * factors)


def _extents(spec: Specification, columns: Sequence[int]) -> tuple[Floats, Floats, Floats]:
    """Return the largest fixed value, and the least and greatest size that the bounds allow."""
    low, high = spec.low[list(columns)], spec.high[list(columns)]
    fixed = np.array([max(map(abs, spec.fixed.get(j, (0.0,)))) for j in columns])
    return fixed, np.abs(np.clip(0.0, low, high)), np.maximum(-low, high)
