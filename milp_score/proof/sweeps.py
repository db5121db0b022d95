"""Check that a sweep closes a box, by its undecided rows and by sums of two of them."""

import numpy as np

from milp_score.base import Array, Floats, Integers, highest_bit, kernel
from milp_score.proof.bisection import DEPTH, RANGE, bisects, shorten

_MAX_SWEEP_NODES = 1 << 26


@kernel
def range_on(coordinates: Floats, row: int, box: Floats) -> tuple[float, float]:
    d, value, radius = coordinates.shape[1], 0.0, 0.0
    for j in range(d):
        value += coordinates[row, j] * box[j]
        radius += abs(coordinates[row, j]) * box[d + j]
    return value, radius


@kernel
def read_sweep(record: Integers, levels: int, box: Floats, stack: Floats) -> tuple[Integers, Array]:
    """Push the parts that have records of their own. A malformed record returns no sides."""
    d, first = len(box) // 2 - 1, (levels + 14) // 15
    sides = np.zeros(levels, np.int64)
    skipped = np.zeros((len(record) - first, 2), np.int64)
    for level in range(levels):
        sides[level] = (record[level // 15] >> (4 * (level % 15))) & 15
        if sides[level] >= d:
            return sides[:0], skipped
    for k in range(len(skipped)):
        path, code, level, part = record[first + k], 0, 0, stack[len(skipped) - 1 - k]
        for j in range(len(box)):
            part[j] = box[j]
        while path > 1 and level < levels:
            side = sides[level]
            part[d + side] /= 2
            part[side] += part[d + side] if path & 1 else -part[d + side]
            if 0 < part[d + side] < 2.0**-52:  # the centre would no longer be exact
                return sides[:0], skipped
            code, path, level = code | ((path & 1) << (DEPTH - 1 - level)), path >> 1, level + 1
        place = k
        while place and skipped[place - 1, 0] > code:
            skipped[place, 0], skipped[place, 1] = skipped[place - 1, 0], skipped[place - 1, 1]
            place -= 1
        skipped[place, 0], skipped[place, 1] = code, level
    return sides, skipped


@kernel
def packed_length(numbers: int, rows: int) -> int:
    """Return how many entries hold that many row numbers."""
    return -(-numbers // (63 // (highest_bit(rows) + 1)))


@kernel
def with_pairs(
    packed: Integers, pairs: int, undecided: Integers, counts: Integers, unused: Integers
) -> tuple[Integers, Integers, int]:
    """Lay out the rows of a sweep as `bisects` takes them; return them, their counts and the pairs.

    Each pair takes the smaller of the counts that its rows have left. The sums stand in as their
    first rows, with those shares. A pair is ignored unless both rows are undecided and differ.
    `unused` has two rows of zeros, and is left so.
    """
    bits, taken, uncounted = highest_bit(len(counts)) + 1, unused[0], unused[1]
    for row in undecided:
        uncounted[row] = counts[row]
    named = np.zeros(2 * pairs, np.int64)
    for k in range(2 * pairs):
        number = (packed[k // (63 // bits)] >> (k % (63 // bits) * bits)) & ((1 << bits) - 1)
        named[k] = min(number, len(counts) - 1)
    rows, own = np.zeros((2, 3 * pairs + len(undecided)), np.int64)
    for k in range(pairs):
        first, second = named[2 * k], named[2 * k + 1]
        left = min(counts[first] - taken[first], counts[second] - taken[second])
        share = left * (first != second)
        taken[first] += share
        taken[second] += share
        rows[k], rows[pairs + k], rows[2 * pairs + k] = first, second, first
        own[2 * pairs + k] = share * (uncounted[first] > 0 and uncounted[second] > 0)
    for k in range(2 * pairs):
        own[k], uncounted[rows[k]], taken[rows[k]] = uncounted[rows[k]], 0, 0
    size = 3 * pairs
    for row in undecided:
        rows[size], own[size], size = row, uncounted[row], size + (uncounted[row] > 0)
        uncounted[row] = 0
    return rows[:size], own[:size], pairs


@kernel
def sweeps_box(
    coordinates: Floats,
    doubt: Floats,
    rows: Integers,
    counts: Integers,
    pairs: int,
    box: Floats,
    need: int,
    sides: Integers,
    skipped: Array,
) -> bool:
    """Round what `with_pairs` laid out outward to whole numbers, and bisect the box.

    A sum adds its two rows, and their doubts, each over its radius. Where it is wrong, so is one of
    them. The doubts leave room for the rounding of this.
    """
    d, width = coordinates.shape[1], (len(rows) + 15) // 16 * 16
    values = np.zeros((2 * len(sides) + 2, width), np.int32)
    slopes, short = np.zeros((d, width), np.int32), np.empty(width, np.int32)
    radii, own = np.empty(len(rows), np.float64), np.empty((1, d), np.float64)
    for i, row in enumerate(rows):
        first, second = (i - 2 * pairs, i - pairs) if 2 * pairs <= i < 3 * pairs else (i, i)
        a, b = (1 / radii[first], 1 / radii[second]) if first != i else (1.0, 0.0)
        for j in range(d):
            own[0, j] = a * coordinates[row, j] + b * coordinates[rows[second], j]
        own_doubt = a * doubt[row] + b * doubt[rows[second]]
        value, radius = range_on(own, 0, box)
        radii[i], scale = radius + 1e-200, RANGE / (radius + abs(own_doubt) + 1e-200)
        # The drops add up to less than the ceiling, so a row that reaches it is never wrong.
        largest = (value + radius + own_doubt) * scale
        values[0, i] = np.floor(max(min(largest, 3 * RANGE), -1.0))
        for j in range(d):
            slopes[j, i] = int(own[0, j] * box[d + j] * scale)
    need = shorten(counts, need, short)
    shares = short[2 * pairs : 3 * pairs].copy()
    for k in range(2 * pairs, 3 * pairs):
        short[k] = 0
    return bisects(values, slopes, short, shares, need, sides, skipped, _MAX_SWEEP_NODES)
