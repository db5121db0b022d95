"""Decide whether some rows can all be right, and find their widest margin.

This is Goldfarb and Idnani's dual method for the shortest `x` with `a @ x >= 1` on every row, so
the margin is `1 / |x|`. It is the only place where the search gives up a cell for being thin.
"""

import numpy as np

from milp_score.arrays import Booleans, Floats, Integers
from milp_score.compiled import kernel, subroutine
from milp_score.enumeration.vectors import FLOAT_LANES, load, negative_lanes, spread, store

SEPARABLE, CONFLICT, UNDECIDED = 0, 1, 2
# The documented resolution, less the quarter that presolve may spend on collinear directions.
THINNEST = 0.74e-9
# A separating direction reaches this share of the widest margin, which is above `CLEAR`.
ROUGHLY = 0.6
# A row counts as right when its margin exceeds this, which is more than a recount asks for.
CLEAR = 0.4e-9
IGNORED = -1e300

# Rows of the scratch array, which is followed by the two factors.
POINT, MULTIPLIERS, _RESIDUAL, _ALONG, _STEP, _NORMAL, _LANES, _FACTORS = range(8)


@subroutine
def padded(count: int) -> int:
    """Round up to whole vectors."""
    return (count + FLOAT_LANES - 1) // FLOAT_LANES * FLOAT_LANES


@subroutine
def scratch_shape(dimension: int) -> tuple[int, int]:
    """Return the shape of the scratch array of `separate`."""
    return _FACTORS + 2 * dimension, dimension + FLOAT_LANES


@subroutine
def separate(
    rows: Floats, needs: Floats, first: int, count: int, scratch: Floats, active: Integers
) -> tuple[int, int]:
    """Look for `x` with `x @ rows[:, i] >= needs[i]` for i below `count`.

    `rows` is (d, padded). `needs[i]` is at most 1, and `IGNORED` for rows left out and for
    padding. Rows below `first` are tried before the rest. Returns the outcome and a size k:
    `SEPARABLE` leaves x in `scratch[POINT]`; `CONFLICT` leaves in `active[:k]` rows that no
    direction gets right with a margin of `THINNEST`, and their shares in `scratch[MULTIPLIERS]`.
    """
    d = len(rows)
    for j in range(d):
        scratch[POINT, j] = 0.0
    size = 0
    for _ in range(200 + 60 * d):
        entering = _most_violated(rows, needs, 0, padded(first), scratch)
        if entering < 0:
            entering = _most_violated(rows, needs, padded(first), count, scratch)
        if entering < 0:
            return SEPARABLE, size
        shortfall = 1.0
        for j in range(d):
            scratch[_NORMAL, j] = rows[j, entering]
            shortfall -= rows[j, entering] * scratch[POINT, j]
        while True:
            residual = _decompose(scratch, d, size)
            active[size] = entering
            if residual < 1e-8:
                # The row is nearly a combination of the active ones, perhaps with no positive term.
                for k in range(size):
                    scratch[_LANES, k] = -scratch[_STEP, k]
                scratch[_LANES, size] = 1.0
                conflict = _confirm_conflict(rows, scratch, _LANES, active, size + 1)
                if conflict:
                    return CONFLICT, conflict
            step = shortfall / residual if size < d and residual > 1e-28 else np.inf
            leaving = -1
            for k in range(size):
                if scratch[_STEP, k] > 0 and scratch[MULTIPLIERS, k] < step * scratch[_STEP, k]:
                    step, leaving = scratch[MULTIPLIERS, k] / scratch[_STEP, k], k
            if step == np.inf:
                return UNDECIDED, 0
            if leaving < 0:
                break
            for k in range(size):
                scratch[MULTIPLIERS, k] -= step * scratch[_STEP, k]
            shortfall -= step * residual
            _drop(scratch, active, d, size, leaving)
            size -= 1
        length = np.sqrt(residual)
        for j in range(d):
            scratch[_FACTORS + size, j] = scratch[_RESIDUAL, j] / length
        for k in range(size):
            scratch[_FACTORS + d + k, size] = scratch[_ALONG, k]
        scratch[_FACTORS + d + size, size] = length
        size += 1
        if _place_point(scratch, d, size) * THINNEST > 1.01:
            conflict = _confirm_conflict(rows, scratch, MULTIPLIERS, active, size)
            return (CONFLICT, conflict) if conflict else (UNDECIDED, 0)
    return UNDECIDED, 0


@subroutine
def _most_violated(rows: Floats, needs: Floats, start: int, stop: int, scratch: Floats) -> int:
    d, stride = rows.shape
    worst, entering = 0.0, -1
    for i in range(start, stop, FLOAT_LANES):
        slack = spread(0.0) - load(needs, i)
        for j in range(d):
            slack = slack + load(rows, j * stride + i) * spread(scratch[POINT, j])
        if negative_lanes(slack - spread(worst)):
            store(scratch, _LANES * scratch.shape[1], slack)
            for lane in range(FLOAT_LANES):
                if scratch[_LANES, lane] < worst:
                    worst, entering = scratch[_LANES, lane], i + lane
    return entering


@subroutine
def _decompose(scratch: Floats, d: int, size: int) -> float:
    """Split the entering normal into active rows (`_STEP`) and a residual; return its square."""
    for j in range(d):
        scratch[_RESIDUAL, j] = scratch[_NORMAL, j]
        scratch[_ALONG, j] = 0.0
    square = 0.0
    for _ in range(2):  # Gram-Schmidt needs a second pass after cancellation
        for k in range(size):
            along = 0.0
            for j in range(d):
                along += scratch[_FACTORS + k, j] * scratch[_RESIDUAL, j]
            for j in range(d):
                scratch[_RESIDUAL, j] -= along * scratch[_FACTORS + k, j]
            scratch[_ALONG, k] += along
        square = 0.0
        for j in range(d):
            square += scratch[_RESIDUAL, j] ** 2
        if square > 0.01:
            break
    _back_substitute(scratch, d, size, _STEP)
    return square


@subroutine
def _back_substitute(scratch: Floats, d: int, size: int, target: int) -> None:
    for k in range(size - 1, -1, -1):
        value = scratch[_ALONG, k]
        for later in range(k + 1, size):
            value -= scratch[_FACTORS + d + k, later] * scratch[target, later]
        scratch[target, k] = value / scratch[_FACTORS + d + k, k]


@subroutine
def _place_point(scratch: Floats, d: int, size: int) -> float:
    """Recompute the point and multipliers from the factors, so that no error builds up."""
    square = 0.0
    for j in range(d):
        scratch[POINT, j] = 0.0
    for k in range(size):
        value = 1.0
        for earlier in range(k):
            value -= scratch[_FACTORS + d + earlier, k] * scratch[_ALONG, earlier]
        value /= scratch[_FACTORS + d + k, k]
        scratch[_ALONG, k] = value
        square += value * value
        for j in range(d):
            scratch[POINT, j] += value * scratch[_FACTORS + k, j]
    _back_substitute(scratch, d, size, MULTIPLIERS)
    for k in range(size):
        scratch[MULTIPLIERS, k] = max(scratch[MULTIPLIERS, k], 0.0)
    return np.sqrt(square)


@subroutine
def _drop(scratch: Floats, active: Integers, d: int, size: int, leaving: int) -> None:
    """Remove an active row and restore the triangular factor by Givens rotations."""
    upper = _FACTORS + d
    for k in range(leaving, size - 1):
        active[k] = active[k + 1]
        scratch[MULTIPLIERS, k] = scratch[MULTIPLIERS, k + 1]
        for row in range(k + 2):
            scratch[upper + row, k] = scratch[upper + row, k + 1]
    for k in range(leaving, size - 1):
        a, b = scratch[upper + k, k], scratch[upper + k + 1, k]
        length = np.sqrt(a * a + b * b)
        _rotate(scratch, upper + k, k, size - 1, a / length, b / length)
        _rotate(scratch, _FACTORS + k, 0, d, a / length, b / length)


@subroutine
def _rotate(scratch: Floats, row: int, start: int, stop: int, cosine: float, sine: float) -> None:
    for j in range(start, stop):
        a, b = scratch[row, j], scratch[row + 1, j]
        scratch[row, j], scratch[row + 1, j] = cosine * a + sine * b, cosine * b - sine * a


@subroutine
def _confirm_conflict(
    rows: Floats, scratch: Floats, shares: int, active: Integers, size: int
) -> int:
    """Check a conflict on the rows themselves; on success pack it into `active` and size it.

    If an average of the rows is shorter than `THINNEST`, every unit direction has a smaller margin
    than that on one of them. Nothing else about the factors has to be right for this to hold.
    """
    largest = 0.0
    for k in range(size):
        largest = max(largest, scratch[shares, k])
    floor = 1e-13 * largest
    weight, square = 0.0, 0.0
    for k in range(size):
        if scratch[shares, k] > floor:
            weight += scratch[shares, k]
    for j in range(len(rows)):
        entry = 0.0
        for k in range(size):
            if scratch[shares, k] > floor:
                entry += scratch[shares, k] * rows[j, active[k]]
        square += entry * entry
    if not np.sqrt(square) < THINNEST * weight:
        return 0
    kept = 0
    for k in range(size):
        if scratch[shares, k] > floor:
            active[kept], scratch[MULTIPLIERS, kept] = active[k], scratch[shares, k] / largest
            kept += 1
    return kept


@kernel
def _separate_all(rows: Floats, needs: Floats) -> tuple[int, Floats, Integers]:
    d, count = rows.shape
    scratch = np.zeros(scratch_shape(d), np.float64)
    active = np.zeros(d + 1, np.int64)
    outcome, size = separate(rows, needs, count, count, scratch, active)
    return outcome, scratch[POINT, :d], active[:size]


def pad_rows(rows: Floats) -> Floats:
    """Copy (d, n) rows into an array whose length is whole vectors."""
    copy = np.zeros((len(rows), -(-rows.shape[1] // FLOAT_LANES) * FLOAT_LANES))
    copy[:, : rows.shape[1]] = rows
    return copy


def widest_direction(
    rows: Floats, required: Booleans | None = None
) -> tuple[Floats | None, Integers | None]:
    """Return the unit direction with the widest margin on the required (d, n) rows, or a conflict.

    A conflict indexes at most d + 1 rows, one of which is wrong in every resolved cell. Both are
    None in the rare case that rounding leaves the question open.
    """
    n, copy = rows.shape[1], pad_rows(rows)
    needs = np.full(copy.shape[1], IGNORED)
    needs[:n] = np.where(True if required is None else required, 0.999, IGNORED)
    outcome, point, active = _separate_all(copy, needs)
    if outcome == SEPARABLE:
        length = np.sqrt(point @ point)
        return (point / length if length else np.eye(1, len(rows))[0]), None
    return None, active.copy() if outcome == CONFLICT else None
