"""Decide whether some rows can all be right, and find their widest margin.

This is Goldfarb and Idnani's dual method for the shortest `x` with `a @ x >= 1` on every row, so
the margin is `1 / |x|`. It works in a frame, and only proposes a conflict for `subsystems` to
confirm.
"""

from typing import NamedTuple

import numpy as np

from milp_score.base import (
    FLOAT_LANES,
    SEARCHED_MARGIN,
    Array,
    Booleans,
    Floats,
    Integers,
    broadcast,
    kernel,
    load,
    negative_lanes,
    store,
    subroutine,
)
from milp_score.geometry.subsystems import SHARE, confirm, work_shape

SEPARABLE, CONFLICT, UNDECIDED = 0, 1, 2
ROUGHLY = 0.6  # a separating direction reaches this share of the widest margin
IGNORED = -1e300
THIN = 1e-9  # a margin that suggests a conflict
_THINNEST = 1e-12  # the method is too inaccurate to go on below this margin
_NEGLIGIBLE_SHARE = 1e-13

# Rows of the scratch array, which is followed by the two factors.
POINT, MULTIPLIERS, _RESIDUAL, _ALONG, _STEP, _NORMAL, _LANES, _FACTORS = range(8)


LENGTH, ROUNDING, DOUBT = range(3)


class Grounds(NamedTuple):
    """What confirms a conflict or credits a row. Arrays are indexed by the rows' numbers."""

    entries: Floats  # (d, n), in the caller's columns; with d = 0 a thin margin is a conflict
    computed: Floats
    facts: Floats  # a frame's lengths, rounding and doubt
    axes: Floats  # the high parts
    is_decided: Booleans  # the columns whose entries a point decides, as no relation enters them
    thin: float  # the margin below which a conflict is worth a try


@subroutine
def padded(count: int) -> int:
    """Round up to whole vectors."""
    return (count + FLOAT_LANES - 1) // FLOAT_LANES * FLOAT_LANES


@subroutine
def count_at(
    rows: Floats, counts: Array, numbers: Array, grounds: Grounds, point: Floats, sizes: Floats
) -> int:
    """Count the rows that do not count as right at a point. Those beyond `counts` must be right.

    A row needs a margin that rounding could not give it. `sizes` is room for a vector.
    """
    largest, count, columns = 0.0, 0, len(grounds.entries)
    for k in range(len(grounds.axes)):
        largest = max(largest, abs(point[k]))
    for j in range(columns):
        entry = 0.0
        for k in range(len(grounds.axes)):
            entry += point[k] * grounds.axes[k, j]
        sizes[j] = SEARCHED_MARGIN * abs(entry)
    for i in range(len(numbers)):
        number, value = int(numbers[i]), 0.0
        for k in range(len(grounds.axes)):
            value += rows[k, i] * point[k]
        value -= grounds.facts[ROUNDING, number] * largest
        if 0 < value < grounds.thin * largest:
            for j in range(columns):
                value -= grounds.computed[j, number] * sizes[j] / grounds.facts[LENGTH, number]
        if not value > 0:
            if i >= len(counts):
                return 2**62
            count += int(counts[i])
    return count


@subroutine
def scratch_shape(dimension: int) -> tuple[int, int]:
    """Return the shape of the scratch array of `separate`."""
    return _FACTORS + 2 * dimension, dimension + FLOAT_LANES


@subroutine
def separate(
    rows: Floats,
    needs: Floats,
    first: int,
    count: int,
    grounds: Grounds,
    numbers: Integers,
    scratch: Floats,
    active: Integers,
    work: Floats,
) -> tuple[int, int]:
    """Look for `x` with `x @ rows[:, i] >= needs[i]` for i below `count`.

    `rows` is (d, padded). `needs[i]` is at most 1, and `IGNORED` for rows left out and for
    padding. Rows below `first` are tried before the rest. Returns the outcome and a size k:
    `SEPARABLE` leaves x in `scratch[POINT]`; `CONFLICT` leaves its rows in `active[0, :k]` and
    their shares in `work`.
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
            active[1, size] = entering
            if residual < max(1e-8, grounds.thin**2):
                # The row is nearly a combination of the active ones, perhaps with no positive term.
                for k in range(size):
                    scratch[_LANES, k] = -scratch[_STEP, k]
                scratch[_LANES, size] = 1.0
                conflict = _confirmed(
                    rows, grounds, numbers, scratch, _LANES, active, size + 1, work
                )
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
        margin = 1 / _place_point(scratch, d, size)
        if margin < grounds.thin:
            conflict = _confirmed(rows, grounds, numbers, scratch, MULTIPLIERS, active, size, work)
            if conflict or margin < _THINNEST:
                return CONFLICT if conflict else UNDECIDED, conflict
    return UNDECIDED, 0


@subroutine
def _most_violated(rows: Floats, needs: Floats, start: int, stop: int, scratch: Floats) -> int:
    d, stride = rows.shape
    worst, entering = 0.0, -1
    for i in range(start, stop, FLOAT_LANES):
        slack = broadcast(0.0) - load(needs, i)
        for j in range(d):
            slack = slack + load(rows, j * stride + i) * broadcast(scratch[POINT, j])
        if negative_lanes(slack - broadcast(worst)):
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
        active[1, k] = active[1, k + 1]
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
def _confirmed(
    rows: Floats,
    grounds: Grounds,
    numbers: Integers,
    scratch: Floats,
    shares: int,
    active: Integers,
    size: int,
    work: Floats,
) -> int:
    """Return the size of the conflict that these shares of the active rows stand for, or 0."""
    largest, weight, square, kept = 0.0, 0.0, 0.0, 0
    for k in range(size):
        largest = max(largest, scratch[shares, k])
    for k in range(size):
        if scratch[shares, k] > _NEGLIGIBLE_SHARE * largest:
            active[0, kept], work[kept, SHARE] = active[1, k], scratch[shares, k] / largest
            weight += work[kept, SHARE]
            kept += 1
    for j in range(len(rows)):
        entry = 0.0
        for k in range(kept):
            entry += work[k, SHARE] * rows[j, active[0, k]]
        square += entry * entry
    if not np.sqrt(square) < grounds.thin * weight:
        return 0
    if not len(grounds.entries):
        return kept
    for k in range(kept):
        work[k, SHARE] /= grounds.facts[LENGTH, numbers[active[0, k]]]
    return confirm(grounds.entries, grounds.computed, numbers, active[0], kept, work)


@kernel
def separate_all(
    rows: Floats, needs: Floats, grounds: Grounds
) -> tuple[int, Floats, Integers, Floats]:
    d, count = rows.shape
    scratch = np.zeros(scratch_shape(d), np.float64)
    active, numbers = np.zeros((2, d + 1), np.int64), np.zeros(count, np.int64)
    for i in range(count):
        numbers[i] = i
    work = np.zeros(work_shape(d, len(grounds.entries)), np.float64)
    outcome, size = separate(rows, needs, count, count, grounds, numbers, scratch, active, work)
    return outcome, scratch[POINT, :d], active[0, :size], work[:size]
