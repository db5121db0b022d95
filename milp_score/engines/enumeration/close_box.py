"""Settle a small box exactly, and check a direction against all rows."""

import numpy as np

from milp_score.base import FLOAT_LANES, Floats, Integers, kernel, negative_lanes, subroutine
from milp_score.engines.enumeration.classify import FACTS, value_and_radius
from milp_score.engines.enumeration.conflicts import branch_on_conflicts
from milp_score.engines.enumeration.proof_log import BY_CONFLICTS, reserve, write
from milp_score.geometry import Grounds, count_at, padded

CLOSED, UNFINISHED, UNSURE = 0, 1, 2


@subroutine
def keep_if_better(
    table: Floats, n: int, grounds: Grounds, point: Floats, best: Floats, cutoff: int
) -> int:
    """`best` has room for a vector after its point."""
    d = len(table) - FACTS
    count = count_at(table, table[d], table[d + 1, :n], grounds, point, best[d:])
    if count < cutoff:
        for j in range(d):
            best[j] = point[j]
    return min(count, cutoff)


@kernel
def close_by_conflicts(
    grounds: Grounds,
    table: Floats,
    n: int,
    box: Floats,
    undecided: int,
    wrong: int,
    cutoff: int,
    budget: int,
    best: Floats,
    log: Integers,
) -> tuple[int, int, int, Integers]:
    """Try to settle a box exactly by conflicts among its undecided rows.

    Some rows that are right on the whole box fence it in. Safe: the fenced region holds the box.
    The fence grows while the best direction inside it is wrong on rows that were left out.
    Returns how that ended, the new cutoff, the work done, and the log.
    """
    d = len(table) - FACTS
    counts = np.zeros(undecided, np.int64)
    for i in range(undecided):
        counts[i] = int(table[d, i])
    root = np.zeros((1, undecided), np.int8)
    reach, work = min(n, 4 * undecided + 32 * d), 0
    while True:
        local = np.zeros((d, padded(reach)), np.float64)
        numbers = np.zeros(reach, np.int64)
        size, right = 0, 0
        for i in range(reach):
            if i % FLOAT_LANES == 0:
                value, radius = value_and_radius(table, box, i)
                right = ~negative_lanes(value - radius)
            if i < undecided or (right >> (i % FLOAT_LANES)) & 1:
                numbers[size] = int(table[d + 1, i])
                for j in range(d):
                    local[j, size] = table[j, i]
                size += 1
        gap = cutoff - wrong
        unfinished, least, direction, undecided_bound, spent, tree, _ = branch_on_conflicts(
            local,
            counts,
            numbers,
            undecided,
            size,
            grounds,
            False,
            best[:0],
            root,
            gap,
            budget,
            len(log) > 0,
        )
        work += spent + 2 * reach * d
        if least < gap:
            cutoff = keep_if_better(table, n, grounds, direction, best, cutoff)
            work += 2 * n * d
        if len(unfinished) or undecided_bound < least:
            return UNFINISHED if len(unfinished) else UNSURE, cutoff, work, log
        if wrong + least >= cutoff:
            if len(log):
                log = reserve(log, 4 + undecided + tree[0])
                _write_record(log, least, numbers, undecided, tree)
            return CLOSED, cutoff, work, log
        if reach == n:
            return UNSURE, cutoff, work, log
        reach = min(n, 8 * reach)


@subroutine
def _write_record(log: Integers, floor: int, numbers: Integers, size: int, tree: Integers) -> None:
    for entry in (BY_CONFLICTS, floor, size):
        write(log, entry)
    for i in range(size):
        write(log, numbers[i])
    write(log, tree[0] - tree[1])
    for k in range(tree[1], tree[0]):
        write(log, tree[k])
