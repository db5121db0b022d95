"""Sort a box's rows into wrong, right and undecided, and hand the undecided ones to a sweep.

A *table* is (d + FACTS, padded): the rows in a frame, then their counts, their numbers in the cone
and their doubts. A box's undecided rows are kept at the front, so a child looks only at a prefix.
A *box* is d centres and d half-widths. Safe: a row's range on it is widened by the row's doubt,
which covers all rounding, so a row is wrong or right only if it is so for every reliable rule.
"""

import numpy as np

from milp_score.base import (
    FLOAT_LANES,
    SEARCHED_EVALUATION,
    SEARCHED_NUDGE,
    SHORT_LANES,
    Array,
    Floats,
    bits_set,
    broadcast,
    larger,
    load,
    magnitude,
    negative_lanes,
    store,
    subroutine,
    total,
    where_negative,
)
from milp_score.engines.enumeration.sweep import FULL_RANGE
from milp_score.geometry import DOUBT, LENGTH, Grounds

_LANE_NUMBERS = np.arange(FLOAT_LANES, dtype=np.float64)
FACTS = 3
_TYPICAL_SHORT_COUNT = 256
LARGEST_SHORT_COUNT = 16384.0


@subroutine
def value_and_radius(table: Floats, box: Floats, i: int) -> tuple:
    """Return, for the vector of rows at i, the value at the centre and how far it can move."""
    d, stride = len(table) - FACTS, table.shape[1]
    value, radius = broadcast(0.0), load(table, (d + 2) * stride + i)
    for j in range(d):
        entries = load(table, j * stride + i)
        value = value + entries * broadcast(box[j])
        radius = radius + magnitude(entries) * broadcast(box[d + j])
    return value, radius


@subroutine
def discount_doubts(
    table: Floats, box: Floats, prefix: int, grounds: Grounds, sizes: Floats
) -> None:
    """Lower each row's doubt, even below 0, by the least margin of a reliable rule in the box.

    Safe: a row whose value stays below that margin is not reliably right, and one whose value stays
    above its negative is not reliably wrong. This tells where coefficients nearly cancel.
    """
    d, columns = grounds.axes.shape
    for j in range(columns):
        centre, radius = 0.0, 0.0
        for k in range(d):
            centre += grounds.axes[k, j] * box[k]
            radius += abs(grounds.axes[k, j]) * (box[d + k] + SEARCHED_EVALUATION)
        sizes[j] = SEARCHED_NUDGE * max(0.0, abs(centre) - radius) * grounds.is_decided[j]
    for i in range(prefix):
        number, margin = int(table[d + 1, i]), 0.0
        for j in range(columns):
            margin += grounds.computed[j, number] * sizes[j]
        table[d + 2, i] = grounds.facts[DOUBT, number] - margin / grounds.facts[LENGTH, number]


@subroutine
def _counts_before(table: Floats, i: int, stop: int) -> object:
    counts = load(table, (len(table) - FACTS) * table.shape[1] + i)
    return where_negative(load(_LANE_NUMBERS, 0) + broadcast(float(i - stop)), counts)


@subroutine
def classify(table: Floats, box: Floats, prefix: int, masks: Array) -> tuple[int, int, int]:
    """Return the counts wrong on the whole box and at its centre, and how many are undecided.

    Each vector of rows gets a bit mask of the undecided in `masks[0]`, of the wrong in `masks[1]`.
    """
    everywhere = at_centre = broadcast(0.0)
    undecided = 0
    for block in range((prefix + FLOAT_LANES - 1) // FLOAT_LANES):
        i = block * FLOAT_LANES
        value, radius = value_and_radius(table, box, i)
        counts = _counts_before(table, i, prefix)
        everywhere = everywhere + where_negative(value + radius, counts)
        at_centre = at_centre + where_negative(value, counts)
        wrong = negative_lanes(value + radius)
        mask = negative_lanes(value - radius) & ~wrong & ((1 << min(prefix - i, FLOAT_LANES)) - 1)
        masks[0, block], masks[1, block] = mask, wrong
        undecided += bits_set(mask)
    return int(total(everywhere)), int(total(at_centre)), undecided


@subroutine
def move_to_front(table: Floats, prefix: int, undecided: int, masks: Array, places: Array) -> None:
    """Swap the rows that `classify` left undecided to the front of the prefix."""
    holes, strays = 0, 0
    for i in range(undecided):
        places[0, holes] = i
        holes += 1 - ((masks[0, i >> 3] >> (i & 7)) & 1)
    for block in range(undecided >> 3, (prefix + 7) >> 3):
        mask = np.int64(masks[0, block])
        while mask:
            i = 8 * block + bits_set((mask & -mask) - 1)
            places[1, strays] = i
            strays += i >= undecided
            mask &= mask - 1
    for j in range(len(table)):
        row = table[j]
        for k in range(holes):
            a, b = places[0, k], places[1, k]
            row[a], row[b] = row[b], row[a]


@subroutine
def fill_lanes(
    table: Floats,
    box: Floats,
    undecided: int,
    gap: int,
    most_say: int,
    lanes: Array,
    scores: Floats,
) -> tuple[int, float, bool]:
    """Lay out the undecided rows for `sweep`, and score each side by how much they vary along it.

    A row has as much say in the scores as its count, up to `most_say`.
    Returns the width of a run, the factor applied to the counts, and whether any differs from 1.
    """
    d, stride = len(table) - FACTS, table.shape[1]
    width = (undecided + SHORT_LANES - 1) // SHORT_LANES * SHORT_LANES
    for j in range(d):
        store(scores, j * FLOAT_LANES, broadcast(0.0))
    at_stake, zero = broadcast(0.0), broadcast(0.0)
    for i in range(0, undecided, FLOAT_LANES):
        value, radius = value_and_radius(table, box, i)
        discount = larger(zero - load(table, (d + 2) * stride + i), zero)
        scale = broadcast(FULL_RANGE / 2) / larger(radius + discount, broadcast(1e-200))
        # The spare unit leaves a proof's checker room for rounding of its own.
        store(lanes, (d + 1) * width + i, (value + radius) * scale + broadcast(1.0))
        counts = zero - larger(zero - _counts_before(table, i, undecided), broadcast(-float(gap)))
        at_stake = at_stake + counts
        # The rows that are wrong at the centre are the first to be wrong on a whole part.
        say = zero - larger(zero - counts, broadcast(-float(most_say)))
        say = say * broadcast(0.2) + where_negative(value, say)
        for j in range(d):
            drops = load(table, j * stride + i) * broadcast(box[d + j]) * scale
            store(lanes, j * width + i, drops)
            lane = j * FLOAT_LANES
            store(scores, lane, load(scores, lane) + magnitude(drops) * say)
    for j in range(d):
        scores[j] = total(load(scores, j * FLOAT_LANES))
        for i in range(undecided, width):
            lanes[j * width + i] = 0
    for i in range(undecided, width):
        lanes[(d + 1) * width + i] = 0
    factor, weighted = 1.0, total(at_stake) > undecided
    while total(at_stake) * factor > _TYPICAL_SHORT_COUNT * undecided:
        factor /= 2  # a power of two scales the counts exactly
    for i in range(0, undecided, FLOAT_LANES):
        scaled = load(table, d * stride + i) * broadcast(-factor)
        store(lanes, d * width + i, zero - larger(scaled, broadcast(-LARGEST_SHORT_COUNT)))
    return width, factor, weighted


@subroutine
def span_is_smaller(table: Floats, undecided: int, tolerance: float, basis: Floats) -> bool:
    """Say whether the undecided rows seem to lie near a subspace of the frame."""
    d, rank = len(table) - FACTS, 0
    for i in range(undecided):
        for j in range(d):
            basis[rank, j] = table[j, i]
        for k in range(rank):
            along = 0.0
            for j in range(d):
                along += basis[k, j] * basis[rank, j]
            for j in range(d):
                basis[rank, j] -= along * basis[k, j]
        square = 0.0
        for j in range(d):
            square += basis[rank, j] ** 2
        if square > tolerance**2:
            for j in range(d):
                basis[rank, j] /= np.sqrt(square)
            rank += 1
            if rank == d:
                return False
    return True
