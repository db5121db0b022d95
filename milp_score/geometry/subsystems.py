"""Confirm an infeasible subsystem (a *conflict*) in the caller's own columns.

Safe: if positive shares add some rows up to less than a nudge in every column, the rows could be
nudged to add up to exactly 0. Then no reliable rule gets them all right. No frame is part of this.
"""

import numpy as np

from milp_score.base import (
    SEARCHED_NUDGE,
    SEARCHED_ZERO,
    Floats,
    Integers,
    accumulate,
    divide,
    multiply_add,
    subroutine,
)

# The work array has a line for each row of the subsystem: its share as a double-double, its guessed
# share, its pivot column, and then the high and low parts of its entries. The last line is shared.
SHARE, SHARE_LOW, _GUESS, _PIVOT, _ENTRIES = range(5)
_SPURIOUS = 1e-4  # of its guess, below which a share was rounding


@subroutine
def work_shape(rank: int, columns: int) -> tuple[int, int]:
    """Return the shape of the work array for subsystems of up to `rank + 1` rows."""
    return rank + 2, _ENTRIES + 2 * columns


@subroutine
def confirm(
    entries: Floats, computed: Floats, numbers: Integers, active: Integers, size: int, work: Floats
) -> int:
    """Refine the guesses in `work[:size, SHARE]` for the rows `numbers[active[:size]]`.

    Returns the size of the confirmed subsystem, which then leads `active` and `work`, or else 0.
    """
    for k in range(size):
        work[k, _GUESS] = work[k, SHARE]
    while size > 1:
        _allow(entries, computed, numbers, active, size, work)
        _solve_shares(entries, numbers, active, size, work)
        kept = 0
        for k in range(size):
            kept += work[k, SHARE] > _SPURIOUS * work[k, _GUESS]
        if kept == size:
            return size if cancels(entries, computed, numbers, active, size, work) else 0
        kept = 0
        for k in range(size):
            if work[k, SHARE] > _SPURIOUS * work[k, _GUESS]:
                active[kept] = active[k]
                work[kept, SHARE] = work[kept, _GUESS] = work[k, _GUESS]
                kept += 1
        size = kept
    return 0


@subroutine
def _allow(
    entries: Floats, computed: Floats, numbers: Integers, active: Integers, size: int, work: Floats
) -> None:
    """Write what each column may add up to into the last line."""
    for j in range(len(entries)):
        allowed = 0.0
        for k in range(size):
            i = numbers[active[k]]
            nudge = SEARCHED_NUDGE * computed[j, i] + SEARCHED_ZERO * abs(entries[j, i])
            allowed += work[k, SHARE] * nudge
        work[-1, j] = allowed


@subroutine
def cancels(
    entries: Floats, computed: Floats, numbers: Integers, active: Integers, size: int, work: Floats
) -> bool:
    """Say whether the positive shares in `work` make these rows a conflict as they stand."""
    _allow(entries, computed, numbers, active, size, work)
    for j in range(len(entries)):
        high = low = error = 0.0
        for k in range(2 * size):
            entry = entries[j, numbers[active[k >> 1]]]
            high, low, error = accumulate(high, low, error, work[k >> 1, SHARE + (k & 1)], entry)
        if not abs(high + low) + error <= work[-1, j] < np.inf:
            return False
    return True


@subroutine
def _solve_shares(
    entries: Floats, numbers: Integers, active: Integers, size: int, work: Floats
) -> None:
    """Eliminate in double-double, always on the term that is largest beside what is allowed."""
    d = len(entries)
    highs, lows = _ENTRIES, _ENTRIES + d
    for j in range(d):
        work[-1, j] = 1 / work[-1, j] if work[-1, j] > 0 else 0.0  # 0 also marks a used column
    for k in range(size):
        work[k, SHARE_LOW] = 0.0
        for j in range(d):
            work[k, highs + j], work[k, lows + j] = entries[j, numbers[active[k]]], 0.0
    solved = 0
    while solved < size - 1:
        largest, line, column = 0.5 / size, -1, 0
        for k in range(solved, size):
            for j in range(d):
                term = abs(work[k, highs + j]) * work[k, SHARE] * work[-1, j]
                if term > largest:
                    largest, line, column = term, k, j
        if line < 0:
            break
        active[solved], active[line] = active[line], active[solved]
        for j in range(work.shape[1]):
            work[solved, j], work[line, j] = work[line, j], work[solved, j]
        work[solved, _PIVOT], work[-1, column] = column, 0.0
        pivot, pivot_low = work[solved, highs + column], work[solved, lows + column]
        for j in range(d):
            if work[-1, j] and work[solved, highs + j]:
                a, a_low = divide(
                    -work[solved, highs + j], -work[solved, lows + j], pivot, pivot_low
                )
                for k in range(solved + 1, size):
                    work[k, highs + j], work[k, lows + j] = multiply_add(
                        work[k, highs + j],
                        work[k, lows + j],
                        a,
                        a_low,
                        work[k, highs + column],
                        work[k, lows + column],
                    )
        solved += 1
    for line in range(solved - 1, -1, -1):
        high, low, column = 0.0, 0.0, int(work[line, _PIVOT])
        for k in range(line + 1, size):
            share, share_low = work[k, SHARE], work[k, SHARE_LOW]
            entry, entry_low = work[k, highs + column], work[k, lows + column]
            high, low = multiply_add(high, low, -share, -share_low, entry, entry_low)
        pivot, pivot_low = work[line, highs + column], work[line, lows + column]
        work[line, SHARE], work[line, SHARE_LOW] = divide(high, low, pivot, pivot_low)
