"""Find a conflict by the dual simplex method in the caller's own columns, with about 32 digits.

Elimination does not depend on the sizes of rows or columns, so it works where no one frame suits
all the rows. Writing v = p - q with p, q >= 0 makes `a @ v >= 1 + margin @ |v|` linear. The method
only proposes a conflict, which `subsystems` then checks.
"""

import numpy as np

from milp_score.base import (
    SEARCHED_MARGIN,
    SEARCHED_ZERO,
    Floats,
    Integers,
    divide,
    multiply_add,
    subroutine,
    two_sum,
)
from milp_score.geometry.subsystems import SHARE, SHARE_LOW, cancels, confirm

# The tableau has a line for each edge of the current vertex, one for the vertex, and one for the
# entering constraint. A line holds the high and low parts of each p and q in turn, and then these:
# the row whose plane the edge leaves, and the rate at which it changes the entering constraint.
_LEFT, _RATE, _RATE_LOW = -1, -2, -3
_NOTES = 3
_A_BOUND, _NONE = -1, -2  # in place of a row
_PIVOTS_PER_COLUMN = 12
_NOISE = 1e-30


@subroutine
def tableau_shape(columns: int) -> tuple[int, int]:
    return 2 * columns + 2, 4 * columns + _NOTES


@subroutine
def pivot_to_conflict(
    entries: Floats,
    computed: Floats,
    numbers: Integers,
    needs: Floats,
    tableau: Floats,
    active: Integers,
    work: Floats,
) -> int:
    """Look for a conflict among the rows `numbers[needs > 0]`, and leave it as `confirm` does.

    `active` and `work` need room for twice as many rows as there are columns, and one more.
    """
    edges = 2 * len(entries)
    for k in range(edges + 1):
        for j in range(tableau.shape[1]):
            tableau[k, j] = j == 2 * k < 2 * edges
        tableau[k, _LEFT] = _A_BOUND
    for _ in range(_PIVOTS_PER_COLUMN * len(entries)):
        entering = _most_violated(entries, computed, numbers, needs, tableau)
        if entering == _NONE:
            return 0
        active[0], work[0, SHARE], work[0, SHARE_LOW] = entering, 1.0, 0.0
        least, leaving, size = np.inf, -1, int(entering >= 0)
        for k in range(edges):
            edge, cost = tableau[k], 0.0
            if edge[_LEFT] == entering >= 0:  # the digits have run out
                return 0
            edge[_RATE], edge[_RATE_LOW], _ = _dot(tableau[-1], edge)
            for j in range(edges):
                cost += edge[2 * j]
            if edge[_RATE] > 0 and cost / edge[_RATE] < least:
                least, leaving = cost / edge[_RATE], k
            if edge[_RATE] < 0 and edge[_LEFT] >= 0:
                active[size] = int(edge[_LEFT])
                work[size, SHARE], work[size, SHARE_LOW] = -edge[_RATE], -edge[_RATE_LOW]
                size += 1
        if size and cancels(entries, computed, numbers, active, size, work):
            return size
        if leaving < 0:
            return confirm(entries, computed, numbers, active, size, work)
        _pivot(tableau, leaving, entering)
    return 0


@subroutine
def _most_violated(
    entries: Floats, computed: Floats, numbers: Integers, needs: Floats, tableau: Floats
) -> int:
    """Write a constraint that the vertex breaks into the last line, and return its row."""
    edges, vertex, line = 2 * len(entries), tableau[-2], tableau[-1]
    for j in range(edges):
        if vertex[2 * j] < 0:
            for k in range(2 * edges):
                line[k] = k == 2 * j
            return _A_BOUND
    worst, row = 0.5, _NONE
    for i in range(len(numbers)):
        if needs[i] > 0:
            _write_row(entries, computed, numbers[i], line)
            value, _, terms = _dot(line, vertex)
            if value < 0.5 and value / (terms + 1) < worst:
                worst, row = value / (terms + 1), i
    _write_row(entries, computed, numbers[max(row, 0)], line)
    return row


@subroutine
def _write_row(entries: Floats, computed: Floats, number: int, line: Floats) -> None:
    for j in range(2 * len(entries)):
        entry = entries[j >> 1, number]
        margin = SEARCHED_MARGIN * computed[j >> 1, number] + SEARCHED_ZERO / 2 * abs(entry)
        line[2 * j], line[2 * j + 1] = two_sum(-entry if j & 1 else entry, -margin)


@subroutine
def _dot(first: Floats, second: Floats) -> tuple[float, float, float]:
    """Return the product of two lines, or 0 if it is only rounding, and the size of its terms."""
    high = low = terms = 0.0
    for j in range(0, len(first) - _NOTES, 2):
        high, low = multiply_add(high, low, first[j], first[j + 1], second[j], second[j + 1])
        terms += abs(first[j] * second[j])
    return (0.0, 0.0, terms) if abs(high) < _NOISE * terms else (high, low, terms)


@subroutine
def _pivot(tableau: Floats, leaving: int, entering: int) -> None:
    """Follow an edge until the entering constraint holds, and keep the others on its plane."""
    edge, vertex = tableau[leaving], tableau[-2]
    high, low, _ = _dot(tableau[-1], vertex)
    vertex[_RATE], vertex[_RATE_LOW] = two_sum(high - (entering >= 0), low)
    for j in range(0, len(edge) - _NOTES, 2):
        edge[j], edge[j + 1] = divide(edge[j], edge[j + 1], edge[_RATE], edge[_RATE_LOW])
    edge[_LEFT], edge[_RATE], edge[_RATE_LOW] = entering, 0.0, 0.0
    for k in range(len(tableau) - 1):
        line = tableau[k]
        for j in range(0, len(edge) - _NOTES, 2):
            high, low = multiply_add(
                line[j], line[j + 1], -line[_RATE], -line[_RATE_LOW], edge[j], edge[j + 1]
            )
            line[j], line[j + 1] = (0.0, 0.0) if abs(high) < _NOISE * abs(line[j]) else (high, low)
