"""Propose pairs of opposite rows, of one level of a fixed effect, that cannot both be right.

The level's offset drops out of the sum of such a pair, so only the slopes decide it. The search
bounds the errors by these pairs. The checker asks for them again, and trusts none until it has
confirmed it, so that a proof need not list them.
"""

from typing import NamedTuple

import numpy as np

from milp_score.base import (
    SEARCHED_NUDGE,
    SEARCHED_ZERO,
    Floats,
    Integers,
    evaluation_error,
    kernel,
    multiply_add,
    subroutine,
)
from milp_score.model.spaces import SignedRows

NO_ROW = -1  # a row of zeros, which is the partner of the rows that have no offset
# Two rows tie at a centre within this share of their margin. Beyond it, their cell is credited.
TIED = 0.85
_MISSES_PER_ROW = 8
_SHELL_GAPS = (1, 3937, 701, 132, 23, 4, 1)


class Levels(NamedTuple):
    """Rows in order of level. Those of one level have the same offset entries, but for the sign."""

    slopes: Floats  # (r, n): the other entries, times that sign
    margins: Floats  # (r, n): times |v|, the least that a reliable rule v keeps from the plane
    counts: Integers  # times that sign
    starts: Integers  # of each level, and then n
    numbers: Integers  # of the rows in their cone


class Matching(NamedTuple):
    """Room for `match_pairs`, and what it leaves there."""

    values: Floats  # the rows' values at each corner, and then how far those can be trusted
    centre: Floats  # its high parts, its low parts, and the sums of the corners' sizes
    keys: Floats  # the high and low parts of their values at the centre
    order: Integers  # of the rows by level and key
    waiting: Integers  # a stack of (row, count left)
    pairs: Integers  # (positive row, negative row, count)
    misses: Integers  # (positive row, negative row)


def levels_of(rows: SignedRows, counts: Integers, offsets: Integers) -> Levels:
    """Sort rows into levels by their entries in the columns `offsets`."""
    entries, computed = (np.pad(array, ((0, 0), (0, 1))).T for array in rows)
    patterns = np.pad(entries[:, offsets], ((0, 0), (0, 1)))  # there may be no offsets
    signs = np.sign(patterns[np.arange(len(patterns)), (patterns != 0).argmax(axis=1)])
    counts = np.append(counts, -counts[signs[:-1] == 0].sum())
    signs[signs == 0] = 1.0
    known: dict[bytes, int] = {}
    keys = map(np.ndarray.tobytes, patterns * signs[:, None] + 0.0)  # adding 0.0 removes -0.0
    level = np.array([known.setdefault(key, len(known)) for key in keys])
    order = np.argsort(level, kind="stable")
    slopes, computed = (np.delete(array, offsets, axis=1)[order] for array in (entries, computed))
    return Levels(
        np.ascontiguousarray(slopes.T * signs[order]),
        np.ascontiguousarray(SEARCHED_NUDGE * computed.T + SEARCHED_ZERO * np.abs(slopes.T)),
        (counts * signs.astype(np.int64))[order],
        np.append(0, np.cumsum(np.bincount(level))),
        np.where(order < len(order) - 1, order, NO_ROW),
    )


def room_for(levels: Levels) -> Matching:
    """Return a new `Matching`. Each thread needs its own."""
    r, n = levels.slopes.shape
    stacks = (np.zeros(shape, np.int64) for shape in ((n, 2), (n, 3), (_MISSES_PER_ROW * n, 2)))
    return Matching(np.zeros((r + 1, n)), np.zeros(3 * r), np.zeros((2, n)), np.arange(n), *stacks)


@subroutine
def _centre_weight(corner: int) -> float:
    """Return a corner's share of the centre. Irrational ones keep that off the planes of ties."""
    return float(1 + 0.01 * np.sqrt(np.pi * (corner + 2)))


@kernel
def match_pairs(levels: Levels, corners: Floats, room: Matching) -> tuple[int, int, int, int]:
    """Match rows that conflict on the whole of a simplex, whose (r, 2r) corners are double-doubles.

    Returns the total count of the pairs, their number, the least errors at the centre, and the
    number of *misses*: pairs that conflict there but not throughout, and leave a row unmatched.
    Without a miss the matching is a largest one, and its count equals those errors.
    """
    _evaluate(levels, corners, room)
    r, values = len(corners), room.values
    order, waiting, pairs = room.order, room.waiting, room.pairs
    bound, matched, at_centre, misses = 0, 0, 0, 0
    for level in range(len(levels.starts) - 1):
        first, last = levels.starts[level], levels.starts[level + 1]
        _sort(order, room.keys, first, last)
        top, below = 0, 0
        for place in range(first, last):
            row = order[place]
            count = levels.counts[row]
            if count > 0:
                waiting[top, 0], waiting[top, 1] = row, count
                top, below = top + 1, below + count
                continue
            left, depth, earlier_misses = -count, 1, misses
            at_centre, below = at_centre + min(below, left), below - min(below, left)
            # The nearest positive row below is tried first, which saves the others for later.
            while left > 0 and depth <= top:
                other = waiting[top - depth, 0]
                doubt, worst = values[r, other] + values[r, row], -np.inf
                for k in range(r):
                    worst = max(worst, values[k, other] - values[k, row])
                if worst > doubt or not (worst < -doubt or _conflict(levels, corners, other, row)):
                    if misses < len(room.misses):
                        room.misses[misses, 0], room.misses[misses, 1] = other, row
                        misses += 1
                    depth = top if depth < top < depth + 1 + depth // 2 else depth + 1 + depth // 2
                    continue
                shared = min(left, waiting[top - depth, 1])
                pairs[matched, 0], pairs[matched, 1], pairs[matched, 2] = other, row, shared
                bound, matched, left = bound + shared, matched + 1, left - shared
                waiting[top - depth, 1] -= shared
                if waiting[top - depth, 1] == 0:
                    for k in range(top - depth, top - 1):
                        waiting[k, 0], waiting[k, 1] = waiting[k + 1, 0], waiting[k + 1, 1]
                    top -= 1
            misses = misses if left else earlier_misses
    return bound, matched, at_centre, misses


@subroutine
def difference_at(
    levels: Levels, corners: Floats, k: int, positive: int, negative: int
) -> tuple[float, float, float]:
    """Return a pair's sum at corner k as a double-double, and the margin that it has to exceed."""
    r, high, low, margin = len(corners), 0.0, 0.0, 0.0
    for j in range(r):
        entry, rest = corners[k, j], corners[k, r + j]
        high, low = multiply_add(high, low, levels.slopes[j, positive], 0.0, entry, rest)
        high, low = multiply_add(high, low, -levels.slopes[j, negative], 0.0, entry, rest)
        margin += (levels.margins[j, positive] + levels.margins[j, negative]) * abs(entry)
    return high, low, margin


@subroutine
def _conflict(levels: Levels, corners: Floats, positive: int, negative: int) -> bool:
    for k in range(len(corners)):
        high, _, margin = difference_at(levels, corners, k, positive, negative)
        if not high <= margin:
            return False
    return True


_ROUNDING = evaluation_error(32)


@subroutine
def _evaluate(levels: Levels, corners: Floats, room: Matching) -> None:
    r, slopes, values, centre = len(corners), levels.slopes, room.values, room.centre
    for j in range(r):
        high = low = size = 0.0
        for k in range(r):
            weight = _centre_weight(k)
            high, low = multiply_add(high, low, weight, 0.0, corners[k, j], corners[k, r + j])
            size += weight * abs(corners[k, j])
        centre[j], centre[r + j], centre[2 * r + j] = high, low, size
    # Each inner loop runs over the rows, so that it is vectorised.
    n, doubts, highs, lows = len(room.order), values[r], room.keys[0], room.keys[1]
    for i in range(n):
        doubts[i] = 0.0
    for j in range(r):
        for i in range(n):
            doubts[i] += levels.margins[j, i] * centre[2 * r + j]
    for i in range(n):
        # Rows that tie at the centre conflict there, so the positive ones must come first.
        highs[i] = -TIED * doubts[i] if levels.counts[i] > 0 else TIED * doubts[i] + 1e-300
        lows[i] = 0.0
    for j in range(r):
        entries, high, low, size = slopes[j], centre[j], centre[r + j], centre[2 * r + j]
        for i in range(n):
            highs[i], lows[i] = multiply_add(highs[i], lows[i], entries[i], 0.0, high, low)
            doubts[i] += _ROUNDING * size * abs(entries[i])
        for k in range(r):
            at_corner, entry = values[k], corners[k, j]
            for i in range(n):
                at_corner[i] = (at_corner[i] if j else 0.0) + entries[i] * entry


@subroutine
def _sort(order: Integers, keys: Floats, first: int, last: int) -> None:
    """Sort by insertion, as the last simplex's order is nearly right, or else by Shell's method."""
    allowance = 8 * (last - first)
    for step in range(len(_SHELL_GAPS)):
        gap = _SHELL_GAPS[step]
        for place in range(first + gap, last):
            row = order[place]
            rank = keys[0, row], keys[1, row], row
            while place >= first + gap:
                other = order[place - gap]
                if keys[0, other] <= rank[0] and (keys[0, other], keys[1, other], other) < rank:
                    break
                order[place], place, allowance = other, place - gap, allowance - 1
            order[place] = row
            if allowance < 0 and step == 0:
                break
        if allowance >= 0:
            return
