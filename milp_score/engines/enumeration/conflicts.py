"""Branch on conflicts: small sets of rows that cannot all be right.

The tree's size depends on the number of errors and hardly on the dimension, and it is finite on
any data. It proves fits with few errors, and closes the boxes that bisection alone never would.
"""

import numpy as np

from milp_score.base import Array, Floats, Integers, kernel, subroutine
from milp_score.engines.enumeration.proof_log import new_log, note_root, reserve, write
from milp_score.geometry import (
    CONFLICT,
    IGNORED,
    MAX_EXACT_DIMENSION,
    POINT,
    ROUGHLY,
    SEPARABLE,
    SHARE,
    UNDECIDED,
    Grounds,
    count_at,
    pivot_to_conflict,
    scratch_shape,
    separate,
    tableau_shape,
    work_shape,
)

FREE, RIGHT, WRONG = 0, 1, 2
INFINITE_COUNT = 2**62  # a count above all others
# Why a piece stopped at its last open node: its rows stay undecided, or rounding blocks it.
NOT_STUCK, ON_A_FLAT, BLOCKED = 0, 1, 2
_OVERRUN = 30


@kernel
def branch_on_conflicts(
    rows: Floats,
    counts: Integers,
    numbers: Integers,
    first: int,
    total: int,
    grounds: Grounds,
    stops_if_blocked: bool,
    known: Floats,
    nodes: Array,
    cutoff: int,
    budget: int,
    recording: bool,
) -> tuple[Array, int, Floats, int, int, Integers, int]:
    """Search depth-first for a direction whose count is below `cutoff`, for about `budget` ns.

    `rows` is (d, padded), and `numbers` names them in the log. Those from `len(counts)` to `total`
    must be right, and those from `first` on are looked at last. Each of `nodes` marks every counted
    row FREE, RIGHT or WRONG. `known` holds conflicts as runs of size, rows and shares. Returns the
    fields of a `frontier.PieceResult`.
    """
    d, free = len(rows), len(counts)
    scratch = np.zeros(scratch_shape(d), np.float64)
    best = np.zeros(d, np.float64)
    needs = np.zeros(rows.shape[1], np.float64)
    for i in range(len(needs)):
        needs[i] = ROUGHLY if i < total else IGNORED
    columns = len(grounds.entries)
    may_pivot = columns <= MAX_EXACT_DIMENSION
    tableau = np.empty(tableau_shape(columns * may_pivot), np.float64)
    widest = 2 * columns if may_pivot else d
    active = np.zeros((2, widest + 1), np.int64)
    shares = np.zeros(work_shape(widest, columns), np.float64)
    branches = np.zeros(widest + 1, np.int64)
    unspent = np.zeros(free, np.int64)
    node = np.zeros(free, np.int8)
    top = len(nodes)
    stack = _with_room(nodes, top, top + 4 * d + 4)
    log = new_log(top, recording)
    undecided, work, stuck = INFINITE_COUNT, 0, NOT_STUCK
    while top > 0 and work < budget:
        top -= 1
        note_root(log, top, len(nodes))
        log = reserve(log, 3)
        header = log[0] if recording else 0
        for _ in range(3):
            write(log, 0)
        bound = 0
        for i in range(free):
            node[i] = stack[top, i]
            unspent[i] = counts[i] if node[i] == FREE else INFINITE_COUNT
            needs[i] = IGNORED if node[i] == WRONG else ROUGHLY
            bound += counts[i] if node[i] == WRONG else 0
        width, found, chosen = 0, 0, 0
        # Each conflict holds an error. Charging it to counts that no earlier conflict has spent
        # keeps the sum a lower bound.
        while bound < cutoff and (width == 0 or work < _OVERRUN * budget):
            outcome, size = CONFLICT, _recall(known, needs, active[0], shares)
            if size == 0:
                outcome, size = separate(
                    rows, needs, first, total, grounds, numbers, scratch, active, shares
                )
            work += 300 + d * d * (total // 8 + 6 * d)
            if outcome == SEPARABLE:
                count = count_at(rows, counts, numbers[:total], grounds, scratch[POINT], shares[0])
                if count < cutoff:
                    cutoff = count
                    for j in range(d):
                        best[j] = scratch[POINT, j]
            # The frame may be too coarse for these rows, or their cell too thin to count.
            is_open = outcome == UNDECIDED or (outcome == SEPARABLE and width == 0)
            if is_open and may_pivot and bound < cutoff:
                entries, computed = grounds.entries, grounds.computed
                size = pivot_to_conflict(
                    entries, computed, numbers[:total], needs, tableau, active[0], shares
                )
                outcome, work = CONFLICT if size else outcome, work + 50 * columns**2 * total
            if outcome != CONFLICT:
                break
            found += 1
            log = reserve(log, 1 + 3 * size)
            _write_conflict(log, numbers, active[0], size, shares)
            charge, candidates = INFINITE_COUNT, 0
            for k in range(size):
                i = active[0, k]
                if i < free and unspent[i] < INFINITE_COUNT:
                    charge = min(charge, unspent[i])
                    active[0, candidates] = i
                    candidates += 1
            bound += charge
            for k in range(candidates):
                unspent[active[0, k]] -= charge
                if unspent[active[0, k]] == 0:
                    needs[active[0, k]] = IGNORED
            if width == 0 or candidates < width:
                width, chosen = candidates, found
                for k in range(width):
                    branches[k] = active[0, k]
        is_leaf = bound >= cutoff or width == 0
        if is_leaf and bound < cutoff and stops_if_blocked:
            if recording:
                log[0] = header
            top, stuck = top + 1, BLOCKED
            break
        if recording:
            log[header] = min(bound, cutoff) if is_leaf else cutoff
            log[header + 1], log[header + 2] = found, 0 if is_leaf else chosen
        if is_leaf:
            undecided = min(undecided, bound if bound < cutoff else INFINITE_COUNT)
            continue
        if top + width > len(stack):
            stack = _with_room(stack, top, 2 * (top + width))
        top = _push_children(stack, top, node, unspent, cutoff - bound, branches, width)
    return stack[:top], cutoff, best, undecided, work, log, stuck


@subroutine
def _recall(known: Floats, needs: Floats, active: Integers, shares: Floats) -> int:
    """Copy out a known conflict among the rows that must be right, and return its size or 0."""
    start = 0
    while start < len(known):
        size, applies = int(known[start]), True
        for k in range(size):
            active[k] = int(known[start + 1 + k])
            applies &= needs[active[k]] != IGNORED
            for part in range(2):
                shares[k, SHARE + part] = known[start + 1 + (1 + part) * size + k]
        if applies:
            return size
        start += 1 + 3 * size
    return 0


@subroutine
def _write_conflict(
    log: Integers, numbers: Integers, active: Integers, size: int, shares: Floats
) -> None:
    write(log, size)
    for k in range(size):
        write(log, numbers[active[k]])
    for k in range(2 * size):
        write(log, np.float64(shares[k >> 1, SHARE + (k & 1)]).view(np.int64))


@subroutine
def _push_children(
    stack: Array, top: int, node: Array, unspent: Integers, gap: int, branches: Integers, width: int
) -> int:
    """Push one child for each row that could be the conflict's first error."""
    for i in range(len(node)):
        # An error on this row would add its unspent count to the bound, and reach the cutoff.
        if node[i] == FREE and unspent[i] >= gap:
            node[i] = RIGHT
    for k in range(width):
        if node[branches[k]] == FREE:
            for i in range(len(node)):
                stack[top, i] = node[i]
            stack[top, branches[k]] = WRONG
            node[branches[k]] = RIGHT
            top += 1
    return top


@kernel
def _with_room(nodes: Array, used: int, capacity: int) -> Array:
    stack = np.empty((capacity, nodes.shape[1]), np.int8)
    for k in range(used):
        for i in range(nodes.shape[1]):
            stack[k, i] = nodes[k, i]
    return stack
