"""Gather one support's columns for the screen, whiten parts of them, and round those to 16 bits."""

from typing import NamedTuple

import numpy as np

from milp_score.base import (
    FLOAT_LANES,
    SHORT_LANES,
    Array,
    Booleans,
    Floats,
    Integers,
    broadcast,
    kernel,
    load,
    magnitude,
    store,
    subroutine,
    total,
)

WHITENED_RANGE = 32_000
_ROUNDING = 1e-13  # exceeds the rounding of all the steps on one entry of size 1
_RIDGE = 1e-9  # keeps the rounding in a collinear column from being magnified


class Source(NamedTuple):
    """All the columns but the intercept."""

    values: Floats  # (n, p)
    signs: Floats
    centre: Floats  # 0 unless there is an intercept
    scale: Floats
    wall: Floats  # a row that every admissible fit gets right, or zeros
    repeats: Booleans  # whether a sample of the column holds a value twice


class Columns(NamedTuple):
    """The columns of one support, with any intercept last. Row 0 is the wall."""

    values: Floats  # (d, n + 1)
    signs: Floats
    centre: Floats
    scale: Floats
    counts: Array
    repeats: bool  # whether every column does, so that equal rows are likely


@kernel
def gather(source: Source, counts: Array, support: Integers) -> Columns:
    """Copy a support's columns. `counts` are in 16 bits, or empty if all are 1."""
    (n, p), d = source.values.shape, len(support)
    values, signs = np.empty((d, n + 1), np.float64), np.empty(n + 1, np.float64)
    centre, scale = np.zeros(d, np.float64), np.zeros(d, np.float64)
    own_counts = np.zeros(n + 1, np.int16)
    values[d - 1, 0], signs[0], scale[d - 1] = 0.0, 1.0, 1.0
    for i in range(n):
        values[d - 1, i + 1], signs[i + 1] = 1.0, source.signs[i]
        own_counts[i + 1] = counts[i] if len(counts) else 1
    j, repeats = 0, True
    for column in support:
        if column < p:
            centre[j], scale[j] = source.centre[column], source.scale[column]
            values[j, 0] = source.wall[column] / scale[j]
            for i in range(n):
                values[j, i + 1] = source.values[i, column]
            j, repeats = j + 1, repeats & source.repeats[column]
    return Columns(values, signs, centre, scale, own_counts, repeats)


@kernel
def cancel_opposites(data: Columns, kept: Integers) -> tuple[int, int]:
    """List the wall and the rows that keep a count; return their number, and the count settled.

    Safe: equal rows get one prediction, so the lesser count of their two outcomes is lost.
    """
    d, n = data.values.shape
    if not data.repeats:
        for i in range(n):
            kept[i] = i
        return n, 0
    keys, net, twins = np.zeros(n, np.float64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    first_with_key = np.zeros(1 << int(np.log2(8.0 * n)), np.int64)
    for j in range(d):
        factor = 1e6 * np.sqrt(j + np.pi) * data.scale[j]
        for i in range(n):
            keys[i] += (data.values[j, i] - data.centre[j]) * factor
    for i in range(1, n):
        slot = int(keys[i]) & (len(first_with_key) - 1)
        twin = first_with_key[slot] = first_with_key[slot] or i
        for j in range(d):  # a clash of keys only leaves a row on its own
            twin = twin if data.values[j, twin] == data.values[j, i] else i
        twins[i] = twin
        net[twin] += data.counts[i] * int(data.signs[i])
    kept[0], size, cancelled = 0, 1, 0
    for i in range(1, n):
        sign = int(data.signs[i])
        count = min(max(sign * net[twins[i]], 0), data.counts[i])
        net[twins[i]] -= sign * count
        cancelled += data.counts[i] - count
        data.counts[i], kept[size] = count, i
        size += count > 0
    return size, cancelled // 2


@subroutine
def padded(rows: int) -> int:
    return (rows + SHORT_LANES - 1) // SHORT_LANES * SHORT_LANES


@subroutine
def whiten(data: Columns, rows: Integers, columns: Integers, room: Floats, lanes: Array) -> None:
    """Fill `lanes` with orthonormal combinations of the columns, and then with the counts.

    They span the same fits. Each row is scaled so that its largest value on the cube, with all
    rounding, is at most `WHITENED_RANGE`. `room` has a padded run for each column and one more.
    """
    d, width = len(columns), padded(len(rows))
    last = len(data.values) - 1
    for j in range(d):
        values, scale = data.values[columns[j]], data.scale[columns[j]]
        # Only an intercept absorbs a shift. Its entry is 1, or 0 in the wall.
        shift = data.centre[columns[j]] if columns[d - 1] == last else 0.0
        for i, row in enumerate(rows):
            centred = values[row] - shift * data.values[last, row]
            room[j * width + i] = centred * scale * data.signs[row]
        for i in range(len(rows), width):
            room[j * width + i] = 0.0
    for i in range(width):
        lanes[d * width + i] = data.counts[rows[i]] if i < len(rows) else 0
    _scale_rows(room, d, width, 1e-150, 1.0, room)
    slack, errors = 0.0, room[d * width :]
    for j in range(d):
        error = _ROUNDING
        for k in range(j + 1):
            products = broadcast(0.0)
            for i in range(0, width, FLOAT_LANES):
                products = products + load(room, j * width + i) * load(room, k * width + i)
            along = total(products)
            if k < j:
                error += abs(along) * errors[k]
                keep, take = broadcast(1.0), broadcast(along)
            else:
                factor = 1 / np.sqrt(along + _RIDGE)
                errors[j] = error * factor + _ROUNDING
                keep, take = broadcast(factor), broadcast(0.0)
            for i in range(0, width, FLOAT_LANES):
                column = load(room, j * width + i) * keep - load(room, k * width + i) * take
                store(room, j * width + i, column)
        slack += errors[j]
    _scale_rows(room, d, width, slack, float(WHITENED_RANGE), lanes)


@subroutine
def _scale_rows(floats: Floats, d: int, width: int, slack: float, size: float, out: Array) -> None:
    """Scale each row so that its absolute entries and `slack` add up to `size`."""
    for i in range(0, width, FLOAT_LANES):
        reach = broadcast(slack)
        for j in range(d):
            reach = reach + magnitude(load(floats, j * width + i))
        factor = broadcast(size) / reach
        for j in range(d):
            store(out, j * width + i, load(floats, j * width + i) * factor)
