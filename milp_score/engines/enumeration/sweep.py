"""Bisect one box many levels deep in 16-bit arithmetic. Nearly all of the search's time is here.

A row is wrong on a whole box when its largest value there is negative. Halving side j lowers that
value, in the half that the row points away from, by |g_j| times the side's half-width. So a child
costs one subtraction per row, 32 rows at a time.

Each row is scaled to fill an int16. Its largest value is stored rounded down, so the true value is
below the stored one plus 1, and every drop is rounded toward zero, which keeps that so. A negative
stored value therefore proves the row wrong. Counts are rounded down too. Rounding can only keep a
box open for longer, never close one.
"""

from typing import Any

import numpy as np

from milp_score.base import (
    SHORT_LANES,
    Array,
    Integers,
    broadcast,
    count_negative,
    highest_bit,
    kernel,
    larger,
    load,
    saturating_sum,
    store,
    subroutine,
    total,
    where_negative,
)

FULL_RANGE = 32766
MAX_LEVELS, MAX_BATCH = 60, 12
_MAX_SURVIVORS = 256
# Parts that survive the deepest level mostly lie along a flat, where more bisection is wasted.
_MAX_DEEP_SURVIVORS = 6
MAX_FOUND = _MAX_SURVIVORS + MAX_BATCH * (MAX_LEVELS + 4)
_NODES_PER_PLACE = 32  # batches grow slowly, so that a flat is met before many parts are open
_BLOCK = 32 * SHORT_LANES  # rows between two emptyings of the 16-bit sums

# The plan holds lists at these offsets. Per level: the side to halve, how often it was halved
# before, and the largest shortfall with which a part stays in this sweep. Then the survivors, the
# open parts and their runs, the free runs, and the halves of one batch.
PLAN_SHAPE = (8 * MAX_FOUND,)
SIDE, HALVINGS, MAX_SHORTFALL, FOUND, _PATH, _RUN, _FREE, _HALVES = range(0, *PLAN_SHAPE, MAX_FOUND)

# The runs of the parent, its two halves and the drops, and how often that side was halved before.
Halving = tuple[int, int, int, int, int]


@subroutine
def sweep(
    lanes: Array,
    width: int,
    d: int,
    weighted: bool,
    paired: int,
    need: int,
    plan: Integers,
    max_nodes: int,
    batch: int,
) -> tuple[int, int]:
    """Bisect until each part has wrong rows that count `need`; list the parts that do not.

    `lanes` holds runs of `width` entries: d of drops, one of counts, and `batch * (levels + 1)` for
    largest values, the first being the root's. The first `paired` entries of a run are pairs, as
    `opposites` lays them out. A part is a path, whose bit k says which half was taken at level k,
    with a 1 above those. Returns the number of survivors and of nodes.

    Up to `batch` parts are halved before any result is read, which lets the processor overlap them.
    """
    plan[_PATH] = 1
    plan[_RUN] = last_run = (d + 1) * width
    top, free, found, deep, nodes = 1, 0, 0, 0, 0
    while top > 0 and nodes < max_nodes and found < _MAX_SURVIVORS and deep < _MAX_DEEP_SURVIVORS:
        size = min(top, batch, 2 + nodes // _NODES_PER_PLACE)
        while free < size:
            last_run += width
            plan[_at(_FREE + free)], free = last_run, free + 1
        top, free, nodes = top - size, free - size, nodes + size
        for k in range(size):
            path, run = plan[_at(_PATH + top + k)], plan[_at(_RUN + top + k)]
            level, other = highest_bit(path), plan[_at(_FREE + free + k)]
            halving = run, run, other, plan[_at(SIDE + level)] * width, plan[_at(HALVINGS + level)]
            if weighted:
                low, high = split_weighted(lanes, width, halving, d * width, paired)
            else:
                low, high = split_counted(lanes, width, halving)
            later = np.int64(high > low)  # the half with fewer wrong rows goes on top
            _note_half(plan, 2 * k + later, path + (1 << level), run, need - low)
            _note_half(plan, 2 * k + 1 - later, path + (2 << level), other, need - high)
        for k in range(_HALVES, _HALVES + 6 * size, 3):
            path, run, shortfall = plan[_at(k)], plan[_at(k + 1)], plan[_at(k + 2)]
            most = plan[_at(MAX_SHORTFALL + highest_bit(path))]
            if shortfall > most:
                plan[FOUND + found] = path
                found, deep, shortfall = found + 1, deep + (most == 0), 0
            # Writing to both lists and advancing one avoids a mispredicted branch.
            plan[_at(_PATH + top)], plan[_at(_RUN + top)], plan[_at(_FREE + free)] = path, run, run
            top, free = top + (shortfall > 0), free + (shortfall <= 0)
    for k in range(top):
        plan[FOUND + found + k] = plan[_PATH + top - 1 - k]
    return found + top, nodes


@subroutine
def _at(place: int) -> np.uint64:
    """Spare an index the test for a negative value."""
    return np.uint64(place)


@subroutine
def _note_half(plan: Integers, half: Any, path: int, run: int, shortfall: int) -> None:
    place = _HALVES + 3 * half
    plan[_at(place)], plan[_at(place + 1)], plan[_at(place + 2)] = path, run, shortfall


@subroutine
def _halve(lanes: Array, halving: Halving, i: int) -> tuple:
    parent, low, high, drops, halvings = halving
    values, signed = load(lanes, parent + i), load(lanes, drops + i)
    rising, shift = larger(signed, broadcast(np.int16(0))), broadcast(np.int16(halvings))
    lower, upper = values - (rising >> shift), values - ((rising - signed) >> shift)
    store(lanes, low + i, lower)
    store(lanes, high + i, upper)
    return lower, upper


@subroutine
def split_counted(lanes: Array, width: int, halving: Halving) -> tuple[int, int]:
    low, high, i = 0, 0, 0
    while i < width:
        lower, upper = _halve(lanes, halving, i)
        low += count_negative(lower)
        high += count_negative(upper)
        i += SHORT_LANES
    return low, high


@subroutine
def split_weighted(
    lanes: Array, width: int, halving: Halving, counts: int, paired: int
) -> tuple[int, int]:
    low, high, i = 0, 0, 0
    while i < width:
        low_sums = high_sums = broadcast(np.int16(0))
        stop = min(width, i + _BLOCK)
        while i < min(stop, paired):
            j, k = i + SHORT_LANES, i + 2 * SHORT_LANES
            first, second = _halve(lanes, halving, i), _halve(lanes, halving, j)
            sums = _halve(lanes, halving, k)
            weights = load(lanes, counts + i), load(lanes, counts + j), load(lanes, counts + k)
            low_sums = saturating_sum(low_sums, _lost(first[0], second[0], sums[0], weights))
            high_sums = saturating_sum(high_sums, _lost(first[1], second[1], sums[1], weights))
            i += 3 * SHORT_LANES
        while i < stop:
            lower, upper = _halve(lanes, halving, i)
            own = load(lanes, counts + i)
            low_sums = saturating_sum(low_sums, where_negative(lower, own))
            high_sums = saturating_sum(high_sums, where_negative(upper, own))
            i += SHORT_LANES
        low += total(low_sums)
        high += total(high_sums)
    return low, high


@subroutine
def _lost(first: Any, second: Any, sums: Any, counts: tuple) -> Any:
    """Return the counts of each pair's wrong rows, or else its share if their sum is wrong."""
    rows = saturating_sum(where_negative(first, counts[0]), where_negative(second, counts[1]))
    return rows | where_negative(sums - (sums & (first | second)), counts[2])


@kernel
def cache_aligned(lanes: Array) -> Array:
    """Skip to a cache line's start, so that no vector straddles two."""
    return lanes[(-np.int64(lanes.ctypes.data) % 64) // 2 :]
