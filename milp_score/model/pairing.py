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
_SHELL_GAPS = (1, 3937, 701, 132, 23, 4, 1)


class Levels(NamedTuple):
    """Rows in order of level. Those of one level have the same offset entries, but for the sign."""

    slopes: Floats  # (n, r): the other entries, times that sign
    margins: Floats  # (n, r): times |v|, the least that a reliable rule v keeps from the plane
    counts: Integers  # times that sign
    starts: Integers  # of each level, and then n
    numbers: Integers  # of the rows in their cone


class Matching(NamedTuple):
    """Room for `match_pairs`, and what it leaves there."""

    values: Floats  # each row's value at each corner, and then how far that can be trusted
    keys: Floats  # each row's value at the centre
    order: Integers  # of the rows by level and key
    waiting: Integers  # a stack of (row, count left)
    pairs: Integers  # (positive row, negative row, count)


def levels_of(rows: SignedRows, counts: Integers, offsets: Integers) -> Levels:
    """Sort rows into levels by their entries in the columns `offsets`."""
    entries, computed = (np.pad(array, ((0, 0), (0, 1))).T for array in rows)
    patterns = entries[:, offsets]
    signs = np.sign(patterns[np.arange(len(patterns)), (patterns != 0).argmax(axis=1)])
    counts = np.append(counts, -counts[signs[:-1] == 0].sum())
    signs[signs == 0] = 1.0
    known: dict[bytes, int] = {}
    keys = map(np.ndarray.tobytes, patterns * signs[:, None] + 0.0)  # adding 0.0 removes -0.0
    level = np.array([known.setdefault(key, len(known)) for key in keys])
    order = np.argsort(level, kind="stable")
    slopes, computed = (np.delete(array, offsets, axis=1)[order] for array in (entries, computed))
    return Levels(
        np.ascontiguousarray(slopes * signs[order, None]),
        np.ascontiguousarray(SEARCHED_NUDGE * computed + SEARCHED_ZERO * np.abs(slopes)),
        (counts * signs.astype(np.int64))[order],
        np.append(0, np.cumsum(np.bincount(level))),
        np.where(order < len(order) - 1, order, NO_ROW),
    )


def room_for(levels: Levels) -> Matching:
    """Return a new `Matching`. Each thread needs its own."""
    n, r = levels.slopes.shape
    stacks = np.zeros((n, 2), np.int64), np.zeros((n, 3), np.int64)
    return Matching(np.zeros((n, r + 1)), np.zeros(n), np.arange(n), *stacks)


@subroutine
def centre_weight(corner: int) -> float:
    """Return a corner's share of the centre. Irrational ones keep that off the planes of ties."""
    return float(1 + 0.01 * np.sqrt(np.pi * (corner + 2)))


@kernel
def match_pairs(
    levels: Levels, corners: Floats, room: Matching, pick: int
) -> tuple[int, int, int, int, int]:
    """Match rows that conflict on the whole of a simplex, whose (r, 2r) corners are double-doubles.

    Returns the total count of the pairs, their number, the least errors at the centre, and a pair
    that conflicts there but not throughout, chosen by `pick`. Where there is no such pair, the
    matching is a largest one, and its count equals those errors.
    """
    _evaluate(levels, corners, room)
    order, waiting, pairs = room.order, room.waiting, room.pairs
    bound, matched, at_centre, failures, positive, negative = 0, 0, 0, 0, NO_ROW, NO_ROW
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
            left, depth = -count, 1
            at_centre, below = at_centre + min(below, left), below - min(below, left)
            # The nearest positive row below is tried first, which saves the others for later.
            while left > 0 and depth <= top:
                other = waiting[top - depth, 0]
                if not _conflict(levels, corners, room.values, other, row):
                    failures += 1
                    if failures <= pick:
                        positive, negative = other, row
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
    return bound, matched, at_centre, positive, negative


@subroutine
def difference_at(
    levels: Levels, corners: Floats, k: int, positive: int, negative: int
) -> tuple[float, float, float]:
    """Return a pair's sum at corner k as a double-double, and the margin that it has to exceed."""
    r, high, low, margin = len(corners), 0.0, 0.0, 0.0
    for j in range(r):
        entry, rest = corners[k, j], corners[k, r + j]
        high, low = multiply_add(high, low, levels.slopes[positive, j], 0.0, entry, rest)
        high, low = multiply_add(high, low, -levels.slopes[negative, j], 0.0, entry, rest)
        margin += (levels.margins[positive, j] + levels.margins[negative, j]) * abs(entry)
    return high, low, margin


@subroutine
def _conflict(
    levels: Levels, corners: Floats, values: Floats, positive: int, negative: int
) -> bool:
    r = len(corners)
    doubt, worst = values[positive, r] + values[negative, r], -np.inf
    for k in range(r):
        worst = max(worst, values[positive, k] - values[negative, k])
    if abs(worst) > doubt:
        return bool(worst < 0)
    for k in range(r):
        if values[positive, k] - values[negative, k] >= -doubt:
            high, _, margin = difference_at(levels, corners, k, positive, negative)
            if not high <= margin:
                return False
    return True


_ROUNDING = evaluation_error(32)


@subroutine
def _evaluate(levels: Levels, corners: Floats, room: Matching) -> None:
    r, slopes, values = len(corners), levels.slopes, room.values
    for i in range(len(slopes)):
        key, doubt = 0.0, 0.0
        for k in range(r):
            value = 0.0
            for j in range(r):
                value += slopes[i, j] * corners[k, j]
                doubt += (levels.margins[i, j] + _ROUNDING * abs(slopes[i, j])) * abs(corners[k, j])
            values[i, k], key = value, key + centre_weight(k) * value
        values[i, r] = doubt
        # Rows that tie at the centre conflict there, so the positive ones must come first.
        room.keys[i] = key - 1.1 * doubt if levels.counts[i] > 0 else key + 1.1 * doubt + 1e-300


@subroutine
def _sort(order: Integers, keys: Floats, first: int, last: int) -> None:
    """Sort by insertion, as the last simplex's order is nearly right, or else by Shell's method."""
    allowance = 8 * (last - first)
    for step in range(len(_SHELL_GAPS)):
        gap = _SHELL_GAPS[step]
        for place in range(first + gap, last):
            row = order[place]
            rank = keys[row], row
            while place >= first + gap and (keys[order[place - gap]], order[place - gap]) > rank:
                order[place] = order[place - gap]
                place, allowance = place - gap, allowance - 1
            order[place] = row
            if allowance < 0 and step == 0:
                break
        if allowance >= 0:
            return
