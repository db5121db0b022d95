"""Bisect one box many levels deep in 16-bit arithmetic. Nearly all of the search's time is here.

A row is wrong on a whole box when its largest value there is negative. Halving side j lowers that
value, in the half that the row points away from, by |g_j| times the side's half-width. So a child
costs one subtraction per row, 32 rows at a time.

Each row is scaled to fill an int16. Its largest value is stored rounded down, so the true value is
below the stored one plus 1, and every drop is rounded toward zero, which keeps that so. A negative
stored value therefore proves the row wrong. Counts are rounded down too. Rounding can only keep a
box open for longer, never close one.
"""

import numpy as np

from milp_score.base import (
    SHORT_LANES,
    Array,
    Floats,
    Integers,
    bits_set,
    broadcast,
    kernel,
    larger,
    load,
    negative_lanes,
    saturating_sum,
    store,
    subroutine,
    total,
    where_negative,
)

FULL_RANGE = 32766
MAX_LEVELS = 60
MAX_SURVIVORS = 256
# Boxes that survive the deepest level mostly lie along a flat, where more bisection is wasted.
_MAX_DEEP_SURVIVORS = 6
_BLOCK = 32 * SHORT_LANES  # rows between two emptyings of the 16-bit sums

# Rows of the plan: per level, the side to halve, how often it was halved before, and the largest
# shortfall with which a box stays in this sweep. The stack and the survivors follow.
SIDE, HALVINGS, MAX_SHORTFALL, _LEVEL, _PATH, _SHORTFALL, FOUND_LEVEL, FOUND_PATH = range(8)
PLAN_SHAPE = (8, MAX_SURVIVORS + MAX_LEVELS + 4)


@subroutine
def sweep(
    lanes: Array, width: int, d: int, weighted: bool, need: int, plan: Integers, max_nodes: int
) -> tuple[int, int]:
    """Bisect until each part has wrong rows that count `need`; list the parts that do not.

    `lanes` holds runs of `width` entries: d of drops, one of counts, then two of largest values
    per level, the first being the root's. A part is a level and a path, whose bit k says which half
    was taken at level k. Returns the number of survivors and of nodes.
    """
    plan[_LEVEL, 0], plan[_PATH, 0], plan[_SHORTFALL, 0] = 0, 0, need
    top, found, deep, nodes = 1, 0, 0, 0
    while top > 0:
        top -= 1
        level, path = plan[_LEVEL, top], plan[_PATH, top]
        if plan[_SHORTFALL, top] > plan[MAX_SHORTFALL, level] or nodes >= max_nodes:
            plan[FOUND_LEVEL, found], plan[FOUND_PATH, found] = level, path
            found += 1
            deep += plan[MAX_SHORTFALL, level] == 0
            if found == MAX_SURVIVORS or deep == _MAX_DEEP_SURVIVORS:
                max_nodes = 0
            continue
        nodes += 1
        parent = (d + 1 + 2 * level + (((path << 1) >> level) & 1)) * width
        child = (d + 3 + 2 * level) * width
        drops, halvings = plan[SIDE, level] * width, plan[HALVINGS, level]
        if weighted:
            low, high = split_weighted(lanes, width, parent, child, drops, halvings, d * width)
        else:
            low, high = split_counted(lanes, width, parent, child, drops, halvings)
        # The half with fewer wrong rows goes on top. Branchless pushes avoid mispredictions.
        later = np.int64(high > low)
        most, fewest = max(low, high), min(low, high)
        plan[_LEVEL, top], plan[_PATH, top] = level + 1, path | (later << level)
        plan[_SHORTFALL, top] = need - most
        top += most < need
        plan[_LEVEL, top], plan[_PATH, top] = level + 1, path | ((1 - later) << level)
        plan[_SHORTFALL, top] = need - fewest
        top += fewest < need
    return found, nodes


@subroutine
def _halve(lanes: Array, parent: int, low: int, high: int, drops: int, halvings: int) -> tuple:
    values, signed = load(lanes, parent), load(lanes, drops)
    rising, shift = larger(signed, broadcast(np.int16(0))), broadcast(np.int16(halvings))
    lower, upper = values - (rising >> shift), values - ((rising - signed) >> shift)
    store(lanes, low, lower)
    store(lanes, high, upper)
    return lower, upper


@subroutine
def split_counted(
    lanes: Array, width: int, parent: int, child: int, drops: int, halvings: int
) -> tuple[int, int]:
    low, high, i = 0, 0, 0
    while i < width:
        lower, upper = _halve(lanes, parent + i, child + i, child + width + i, drops + i, halvings)
        low += bits_set(negative_lanes(lower))
        high += bits_set(negative_lanes(upper))
        i += SHORT_LANES
    return low, high


@subroutine
def split_weighted(
    lanes: Array, width: int, parent: int, child: int, drops: int, halvings: int, counts: int
) -> tuple[int, int]:
    low, high, i = 0, 0, 0
    while i < width:
        low_sums = high_sums = broadcast(np.int16(0))
        stop = min(width, i + _BLOCK)
        while i < stop:
            lower, upper = _halve(
                lanes, parent + i, child + i, child + width + i, drops + i, halvings
            )
            weights = load(lanes, counts + i)
            low_sums = saturating_sum(low_sums, where_negative(lower, weights))
            high_sums = saturating_sum(high_sums, where_negative(upper, weights))
            i += SHORT_LANES
        low += total(low_sums)
        high += total(high_sums)
    return low, high


@subroutine
def plan_levels(plan: Integers, scores: Floats, d: int, levels: int) -> int:
    """Always halve the side along which the rows vary most; return how many levels that gives.

    Overwrites `scores[:2 * d]`, whose first d entries measure that variation.
    """
    for j in range(d):
        scores[d + j] = 0.0
    for level in range(levels):
        side = 0
        for j in range(d):
            if scores[j] > scores[side]:
                side = j
        if scores[d + side] > 5:  # a drop would keep too few of its bits
            levels = level
            break
        plan[SIDE, level], plan[HALVINGS, level] = side, int(scores[d + side])
        plan[MAX_SHORTFALL, level] = 2**62
        scores[side] /= 2
        scores[d + side] += 1
    plan[MAX_SHORTFALL, levels] = 0
    return levels


@kernel
def cache_aligned(lanes: Array) -> Array:
    """Skip to a cache line's start, so that no vector straddles two."""
    return lanes[(-np.int64(lanes.ctypes.data) % 64) // 2 :]
