"""Refute one support by sweeping the faces of its cube, from its 16-bit columns."""

import numpy as np

from milp_score.base import (
    FLOAT_LANES,
    SHORT_LANES,
    Array,
    Floats,
    Integers,
    broadcast,
    larger,
    load,
    magnitude,
    store,
    subroutine,
    total,
    where_negative,
)
from milp_score.engines.enumeration.sweep import HALVINGS, MAX_SHORTFALL, SIDE, sweep

MAX_DIMENSION = 7
ROW_RANGE = 16_000
_ROUNDS = 4
RUNS = MAX_DIMENSION + 4 + 2 * _ROUNDS * MAX_DIMENSION  # the last holds each row's reach
_MAX_NODES = 20_000
_SHORT_TRY = 12
# An entry is within 1 of its true value, which can raise a largest value by 1 and its drops by 2.
_SLACK = 3

# Rows of the facts about each column: its number of values if they are few, and else 0; and
# whether most of its entries are zero.
LEVELS, MOSTLY_ZERO = 0, 1


@subroutine
def box_tests(
    short: Array,
    counts: Array,
    facts: Integers,
    columns: Integers,
    d: int,
    lanes: Array,
    floats: Floats,
    plan: Integers,
    need: int,
) -> tuple[bool, int]:
    """Sweep the cube's faces; return whether all close, and the work done.

    No box closes around the axis of a rare dummy. So a first try leaves out such columns with the
    rows that they touch, which is safe because the other rows' errors do not depend on them.
    The last try whitens the columns, for which `floats` is room.
    """
    rare = 0
    for j in range(d):
        rare |= facts[MOSTLY_ZERO, columns[j]] << j
    work = 0
    for attempt in range(3):
        left_out = rare if attempt == 0 else 0
        if (attempt == 0 and not 0 < rare < (1 << d) - 1) or (attempt == 2 and not len(floats)):
            continue
        size = _lay_out(short, counts, columns, d, left_out, lanes)
        if attempt == 2:
            _whiten(lanes, short.shape[1], size, floats)
            work += short.shape[1] * size * size // 2
        # Where whitening is to follow, the columns as they are get only a short try.
        nodes = _SHORT_TRY << size if attempt == 1 and len(floats) else _MAX_NODES
        refuted, spent = _sweep_faces(
            lanes, short.shape[1], size, len(counts) > 0, plan, need, nodes
        )
        work += spent
        if refuted:
            return True, work
    return False, work


@subroutine
def _lay_out(
    short: Array, counts: Array, columns: Integers, size: int, left_out: int, lanes: Array
) -> int:
    """Copy the columns for a sweep, with each row's largest value on the cube; count them."""
    width, zero, d = short.shape[1], broadcast(np.int16(0)), 0
    for i in range(0, width, SHORT_LANES):
        reach, touched, d = broadcast(np.int16(_SLACK * size)), zero, 0
        for j in range(size):
            entries = load(short, columns[j] * width + i)
            if (left_out >> j) & 1:
                touched = touched | (zero - larger(entries, zero - entries))
            else:
                store(lanes, d * width + i, entries)
                reach = reach + larger(entries, zero - entries)
                d += 1
        # A row that is left out starts so high that no drop can make it negative.
        reach = reach + where_negative(touched, broadcast(np.int16(ROW_RANGE)))
        store(lanes, (RUNS - 1) * width + i, reach)
        if len(counts):
            store(lanes, d * width + i, load(counts, i))
    return d


@subroutine
def _whiten(lanes: Array, width: int, d: int, floats: Floats) -> None:
    """Replace the laid-out columns by orthonormal combinations of them, which span the same fits.

    The rounding errors that the combinations carry along are added to each row's reach.
    """
    slack, errors = 0.0, floats[MAX_DIMENSION]
    for j in range(d):
        for i in range(width):
            floats[j, i] = lanes[j * width + i]
        error = 1.001
        for k in range(j + 1):
            products = broadcast(0.0)
            for i in range(0, width, FLOAT_LANES):
                products = products + load(floats, j * width + i) * load(floats, k * width + i)
            along = total(products)
            if k < j:
                error += abs(along) * errors[k]
                keep, take = broadcast(1.0), broadcast(along)
            else:
                factor = 1 / np.sqrt(along + 1.0)
                errors[j] = error * factor
                keep, take = broadcast(factor), broadcast(0.0)
            for i in range(0, width, FLOAT_LANES):
                entries = load(floats, j * width + i) * keep - load(floats, k * width + i) * take
                store(floats, j * width + i, entries)
        slack += _SLACK * errors[j]
    for i in range(0, width, FLOAT_LANES):
        reach = broadcast(slack)
        for j in range(d):
            reach = reach + magnitude(load(floats, j * width + i))
        scale = broadcast(float(ROW_RANGE)) / reach
        for j in range(d):
            store(lanes, j * width + i, load(floats, j * width + i) * scale)
        store(lanes, (RUNS - 1) * width + i, broadcast(ROW_RANGE + 1.0))


@subroutine
def _sweep_faces(
    lanes: Array, width: int, d: int, weighted: bool, plan: Integers, need: int, max_nodes: int
) -> tuple[bool, int]:
    levels, zero, nodes = max(1, _ROUNDS * (d - 1)), broadcast(np.int16(0)), 0
    for face in range(d):
        for level in range(levels):
            side = level % max(1, d - 1)
            # With one column there is nothing to halve: a shift by 15 bits drops nothing.
            plan[SIDE, level] = side + (side >= face) if d > 1 else 0
            plan[HALVINGS, level] = level // (d - 1) if d > 1 else 15
            plan[MAX_SHORTFALL, level] = need
        plan[MAX_SHORTFALL, levels] = 0
        for sign in range(2):
            for i in range(0, width, SHORT_LANES):
                entries = load(lanes, face * width + i)
                against = larger(entries if sign else zero - entries, zero)
                largest = load(lanes, (RUNS - 1) * width + i) - against - against
                store(lanes, (d + 1) * width + i, largest)
            found, spent = sweep(lanes, width, d, weighted, need, plan, max_nodes - nodes)
            nodes += spent + 1
            if found:
                return False, nodes * (6 + width // 32)
    return True, nodes * (6 + width // 32)
