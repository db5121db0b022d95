"""Depth-first search over simplices of slopes, with each level's offset solved exactly.

A simplex is the cone of r corners in one orthant. Unlike a box it can be cut along the plane where
two rows tie, so ties need no other rule.
"""

import itertools

import numpy as np

from milp_score.base import (
    MAX_SIMPLEX_DEPTH,
    Floats,
    Integers,
    divide,
    kernel,
    multiply_add,
    subroutine,
)
from milp_score.engines.enumeration.conflicts import INFINITE_COUNT, NOT_STUCK
from milp_score.engines.enumeration.proof_log import new_log, note_root, reserve, write
from milp_score.model import Levels, Matching, centre_weight, difference_at, match_pairs

# A simplex is its corners as double-doubles and these notes, indexed from the end:
# the pair whose plane is being cut along;
_POSITIVE, _NEGATIVE = -1, -2
# the bound's shortfall from the centre's errors at the last check, and halvings since;
_CHECKED, _HALVINGS = -3, -4
_DEPTH = -5
_NOTES = 5

_SMALLEST_ENTRY = 1e-150
_STALL = 0.7


def orthants(scales: Floats) -> Floats:
    """Return the 2^r simplices whose corners lie on the axes."""
    r = len(scales)
    signs = np.array(list(itertools.product((1.0, -1.0), repeat=r)))
    corners = signs[:, :, None] * np.eye(r, 2 * r) * scales[:, None]
    return np.pad(corners.reshape(2**r, -1), ((0, 0), (0, _NOTES)))


@kernel
def explore_simplices(
    room: Matching,
    levels: Levels,
    metric: Floats,
    simplices: Floats,
    cutoff: int,
    budget: int,
    recording: bool,
) -> tuple[Floats, int, Floats, int, int, Integers, int]:
    """Search `simplices`, the last first, for a count below `cutoff`, for about `budget` ns.

    `metric` whitens the slopes. Returns the fields of a `frontier.PieceResult`.
    """
    (n, r), top = levels.slopes.shape, len(simplices)
    stack = np.empty((top + MAX_SIMPLEX_DEPTH + 2, simplices.shape[1]), np.float64)
    for k in range(top):
        for j in range(stack.shape[1]):
            stack[k, j] = simplices[k, j]
    corners, whitened = np.zeros((r, 2 * r), np.float64), np.zeros((r, r), np.float64)
    sums, best = np.zeros((r, 3), np.float64), np.zeros(r, np.float64)
    log, undecided, work = new_log(top, recording), INFINITE_COUNT, 0
    while top > 0 and work < budget:
        top -= 1
        note_root(log, top, len(simplices))
        log, node = reserve(log, 4), stack[top]
        for k in range(r):
            for j in range(2 * r):
                corners[k, j] = node[2 * r * k + j]
        pick = 1 + int(node[_DEPTH] * 0.618 % 1 * node[_CHECKED])
        bound, _, at_centre, positive, negative = match_pairs(levels, corners, room, pick)
        work += 200 + n * (20 + r * r)
        if at_centre < cutoff:
            cutoff = at_centre
            for j in range(r):
                best[j] = 0.0
                for k in range(r):
                    best[j] += centre_weight(k) * corners[k, j]
        # Safe: each pair holds an error of every reliable rule here, and no count is used twice.
        if bound >= cutoff:
            write(log, 0)
            continue
        _whiten(metric, corners, whitened)
        a, b, factor, rest = 0, 0, 1.0, 0.0
        if _is_stalled(node, at_centre - bound, r):
            for _ in range(2):
                pair = int(node[_POSITIVE]), int(node[_NEGATIVE])
                if a == b and pair[0] != pair[1]:
                    a, b, factor, rest = _crossing(levels, corners, whitened, pair, sums)
                if a == b:
                    node[_POSITIVE], node[_NEGATIVE] = positive, negative
        if a == b:
            a, b = _longest_edge(whitened, sums, False)
            node[_HALVINGS] += 1
        length = 0.0
        for j in range(r):
            length += (whitened[a, j] + factor * whitened[b, j]) ** 2
        scale, node[_DEPTH] = 1 / np.sqrt(length), node[_DEPTH] + 1
        factor, rest = multiply_add(0.0, 0.0, factor, rest, scale, 0.0)
        for j in range(len(node)):
            stack[top + 1, j] = node[j]
        is_fit = a != b and node[_DEPTH] <= MAX_SIMPLEX_DEPTH and scale > 0 and factor > 0
        for j in range(r):
            high, low = multiply_add(0.0, 0.0, scale, 0.0, corners[a, j], corners[a, r + j])
            high, low = multiply_add(high, low, factor, rest, corners[b, j], corners[b, r + j])
            node[2 * r * b + j], node[2 * r * b + r + j] = high, low
            stack[top + 1, 2 * r * a + j], stack[top + 1, 2 * r * a + r + j] = high, low
            is_zero = corners[a, j] == 0 and corners[b, j] == 0
            is_fit &= is_zero or _SMALLEST_ENTRY < abs(high) < 1 / _SMALLEST_ENTRY
        if not is_fit:
            undecided = min(undecided, bound)
            write(log, 0)
            continue
        write(log, a * r + b)
        for real in (scale, factor, rest):
            write(log, np.float64(real).view(np.int64))
        top += 2
    return stack[:top].copy(), cutoff, best, undecided, work, log, NOT_STUCK


@subroutine
def _is_stalled(node: Floats, shortfall: int, r: int) -> bool:
    """Say whether halving has stopped helping, as it does along a plane where many pairs tie."""
    if node[_HALVINGS] >= r - 1 and shortfall > _STALL * node[_CHECKED] > 0:
        return True
    if node[_HALVINGS] >= r - 1 or node[_CHECKED] == 0:
        node[_CHECKED], node[_HALVINGS] = shortfall, 0
    return False


@subroutine
def _whiten(metric: Floats, corners: Floats, whitened: Floats) -> None:
    for k in range(len(corners)):
        for i in range(len(corners)):
            whitened[k, i] = 0.0
            for j in range(len(corners)):
                whitened[k, i] += metric[i, j] * corners[k, j]


@subroutine
def _longest_edge(whitened: Floats, sums: Floats, crossed: bool) -> tuple[int, int]:
    """Return the longest edge, or if `crossed` the longest on which a pair's sum changes sign."""
    longest, edge = 0.0, (0, 0)
    for a in range(len(whitened)):
        for b in range(len(whitened)):
            if not crossed or (sums[a, 0] > sums[a, 2] and sums[b, 0] < -sums[b, 2]):
                length = 0.0
                for j in range(len(whitened)):
                    length += (whitened[a, j] - whitened[b, j]) ** 2
                if length > longest:
                    longest, edge = length, (a, b)
    return edge


@subroutine
def _crossing(
    levels: Levels, corners: Floats, whitened: Floats, pair: tuple[int, int], sums: Floats
) -> tuple[int, int, float, float]:
    """Return corners a and b and a double-double f, for which a pair ties at `a + f * b`."""
    for k in range(len(corners)):
        sums[k, 0], sums[k, 1], sums[k, 2] = difference_at(levels, corners, k, pair[0], pair[1])
    a, b = _longest_edge(whitened, sums, True)
    if a == b:
        return a, b, 1.0, 0.0
    factor, rest = divide(sums[a, 0], sums[a, 1], -sums[b, 0], -sums[b, 1])
    return a, b, factor, rest
