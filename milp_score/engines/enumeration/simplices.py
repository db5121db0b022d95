"""Depth-first search over simplices of slopes, with each level's offset solved exactly.

A simplex is the cone of r corners in one orthant. Unlike a box it can be cut along the plane where
two rows tie, so ties need no other rule.
"""

import itertools

import numpy as np

from milp_score.base import MAX_SIMPLEX_DEPTH, Floats, Integers, kernel, multiply_add, subroutine
from milp_score.engines.enumeration.conflicts import INFINITE_COUNT, NOT_STUCK
from milp_score.engines.enumeration.cuts import SAMPLE, choose_cut
from milp_score.engines.enumeration.proof_log import new_log, note_root, reserve, write
from milp_score.model import Levels, Matching, match_pairs

# A simplex is its corners as double-doubles and these notes, indexed from the end:
# the pair whose plane is being cut along;
_POSITIVE, _NEGATIVE = -1, -2
# the bound's shortfall from the centre's errors at the last check, and planes tried since;
_CHECKED, _CUTS = -3, -4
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
    simplices: Floats,
    cutoff: int,
    budget: int,
    recording: bool,
) -> tuple[Floats, int, Floats, int, int, Integers, int]:
    """Search `simplices`, the last first, for a count below `cutoff`, for about `budget` ns.

    Returns the fields of a `frontier.PieceResult`, whose direction is in double-doubles.
    """
    (r, n), top = levels.slopes.shape, len(simplices)
    stack = np.empty((top + MAX_SIMPLEX_DEPTH + 2, simplices.shape[1]), np.float64)
    for k in range(top):
        for j in range(stack.shape[1]):
            stack[k, j] = simplices[k, j]
    corners, best = np.zeros((r, 2 * r), np.float64), np.zeros(2 * r, np.float64)
    sample = np.zeros((SAMPLE + 1, r + 1), np.float64)
    log, undecided, work = new_log(top, recording), INFINITE_COUNT, 0
    while top > 0 and work < budget:
        top -= 1
        note_root(log, top, len(simplices))
        log, node = reserve(log, 4), stack[top]
        for k in range(r):
            for j in range(2 * r):
                corners[k, j] = node[2 * r * k + j]
        bound, _, at_centre, misses = match_pairs(levels, corners, room)
        work += 2000 + n * (30 + r * r)
        if at_centre < cutoff:
            cutoff = at_centre
            for j in range(2 * r):
                best[j] = room.centre[j]
        # Safe: each pair holds an error of every reliable rule here, and no count is used twice.
        if bound >= cutoff:
            write(log, 0)
            continue
        is_stalled = _is_stalled(node, at_centre - bound, r)
        plane = int(node[_POSITIVE]), int(node[_NEGATIVE])
        a, b, factor, rest, chosen = choose_cut(levels, corners, room, misses, plane, sample)
        # Cutting every edge that one plane crosses decides its pair for good, and ends a stall.
        if is_stalled:
            node[_POSITIVE], node[_NEGATIVE] = chosen
        node[_CUTS], node[_DEPTH] = node[_CUTS] + (chosen != plane), node[_DEPTH] + 1
        scale = 1 / (1 + factor)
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
    """Say whether single cuts have stopped helping, as they do where many pairs tie."""
    is_due = node[_CUTS] >= 3 * r // 2 - 1
    if is_due and shortfall > _STALL * node[_CHECKED] > 0:
        return True
    if is_due or node[_CHECKED] == 0:
        node[_CHECKED], node[_CUTS] = shortfall, 0
    return False
