"""Refute one support by sweeping the faces of its cube, from its 16-bit columns."""

import numpy as np

from milp_score.base import (
    SHORT_LANES,
    Array,
    Integers,
    broadcast,
    larger,
    load,
    store,
    subroutine,
    where_negative,
)
from milp_score.engines.enumeration.sweep import HALVINGS, MAX_BATCH, MAX_SHORTFALL, SIDE, sweep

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
    plan: Integers,
    need: int,
    plain: bool,
) -> tuple[bool, int]:
    """Sweep the cube's faces; return whether all close, and the work done.

    No box closes around the axis of a rare dummy. So a first try leaves out such columns with the
    rows that they touch, which is safe because the other rows' errors do not depend on them.
    """
    rare = 0
    for j in range(d):
        rare |= facts[MOSTLY_ZERO, columns[j]] << j
    work = 0
    for attempt in range(2):
        left_out = rare if attempt == 0 else 0
        if attempt == 0 and not 0 < rare < (1 << d) - 1:
            continue
        size = _lay_out(short, counts, columns, d, left_out, lanes)
        # Where whitening is to follow, the columns as they are get only a short try.
        nodes = _SHORT_TRY << size if attempt == 1 and not plain else _MAX_NODES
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
def _sweep_faces(
    lanes: Array, width: int, d: int, weighted: bool, plan: Integers, need: int, max_nodes: int
) -> tuple[bool, int]:
    levels, zero, nodes = max(1, _ROUNDS * (d - 1)), broadcast(np.int16(0)), 0
    batch = min((RUNS - 2 - d) // (levels + 1), MAX_BATCH)
    for face in range(d):
        for level in range(levels):
            side = level % max(1, d - 1)
            # With one column there is nothing to halve: a shift by 15 bits drops nothing.
            plan[SIDE + level] = side + (side >= face) if d > 1 else 0
            plan[HALVINGS + level] = level // (d - 1) if d > 1 else 15
            plan[MAX_SHORTFALL + level] = need
        plan[MAX_SHORTFALL + levels] = 0
        for sign in range(2):
            for i in range(0, width, SHORT_LANES):
                entries = load(lanes, face * width + i)
                against = larger(entries if sign else zero - entries, zero)
                largest = load(lanes, (RUNS - 1) * width + i) - against - against
                store(lanes, (d + 1) * width + i, largest)
            found, spent = sweep(lanes, width, d, weighted, 0, need, plan, max_nodes - nodes, batch)
            nodes += spent + 1
            if found:
                return False, nodes * (6 + width // 32)
    return True, nodes * (6 + width // 32)
