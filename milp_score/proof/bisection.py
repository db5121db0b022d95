"""Bisect a box in whole numbers until the rows that are wrong on each part count enough."""

import numpy as np

from milp_score.base import Array, Integers, kernel, subroutine

DEPTH = 60
RANGE = 2.0**29


@kernel
def bisects(
    values: Array,
    slopes: Array,
    counts: Array,
    shares: Array,
    need: int,
    sides: Integers,
    skipped: Integers,
    budget: int,
) -> bool:
    """Say whether halving `sides` in turn closes every part, except for those `skipped`.

    Each of the `shares` belongs to a pair. The rows begin with the first of each pair, then the
    second, then the sum, and a share counts where only the sum is wrong.

    All but the last two arrays are int32. `values[0, i] + 1` exceeds row i's largest value on the
    box, and `slopes[j, i]` is at most its change from the centre to the end of side j. Rounding
    each drop toward zero keeps that so: a negative value proves the row wrong. A part's code is its
    lower corner, one bit per level from bit 59 down; `skipped` holds sorted `(code, level)`.
    """
    levels = len(sides)
    shifts = np.zeros(levels, np.int32)
    for level in range(levels):
        for earlier in range(level):
            shifts[level] += sides[earlier] == sides[level] and shifts[level] < 31
    stack = np.zeros((levels + 2, 2), np.int64)
    top, upcoming = 1, 0
    while top:
        top -= 1
        code, level = stack[top, 0], stack[top, 1]
        while upcoming < len(skipped) and skipped[upcoming, 0] < code:
            upcoming += 1
        if (
            upcoming < len(skipped)
            and skipped[upcoming, 0] == code
            and skipped[upcoming, 1] == level
        ):
            continue
        budget -= 1
        if level == levels or budget < 0:
            return False
        parent, side = 2 * level + ((code >> (DEPTH - level)) & 1), sides[level]
        low = high = np.int32(0)
        for i in range(len(counts)):
            slope, value = slopes[side, i], values[parent, i]
            lower = np.int32(value - (np.int32(max(slope, 0)) >> shifts[level]))
            upper = np.int32(value - (np.int32(-min(slope, 0)) >> shifts[level]))
            values[2 * level + 2, i], values[2 * level + 3, i] = lower, upper
            low = np.int32(low + (counts[i] & (lower >> 31)))
            high = np.int32(high + (counts[i] & (upper >> 31)))
        low += _shares_lost(values[2 * level + 2], shares)
        high += _shares_lost(values[2 * level + 3], shares)
        stack[top, 0], stack[top, 1] = code | (1 << (DEPTH - 1 - level)), level + 1
        top += int(high < need)
        stack[top, 0], stack[top, 1] = code, level + 1
        top += int(low < need)
    return True


@subroutine
def _shares_lost(values: Array, shares: Array) -> np.int32:
    seconds, sums, lost = values[len(shares) :], values[2 * len(shares) :], np.int32(0)
    for i in range(len(shares)):
        lost = np.int32(lost + (shares[i] & (np.int32(sums[i] & ~(values[i] | seconds[i])) >> 31)))
    return lost


@kernel
def shorten(counts: Integers, need: int, short: Array) -> int:
    """Scale counts down until they add up inside an int32; return `need` on that scale."""
    total, shift = 0.0, 0
    for i in range(len(counts)):
        total += min(counts[i], need)
    while max(total, need) > 2.0 ** (30 + shift):
        shift += 1
    need = (need + (1 << shift) - 1) >> shift
    for i in range(len(short)):
        short[i] = min(counts[i] >> shift, need) if i < len(counts) else 0
    return need
