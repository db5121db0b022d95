"""The point of a polyhedron that is nearest to the origin, by a dual active-set method."""

import numpy as np

from milp_score.base import Floats, Integers, subroutine

FOUND, NONE, STUCK = 0, 1, 2
SLACK = 1e-11  # a constraint that is missed by less than this holds
_DEPENDENT = 1e-20  # squared distance of a unit normal from the span of the active ones


@subroutine
def nearest_point(
    walls: Floats, count: int, ceiling: float, point: Floats, active: Integers, work: Floats
) -> int:
    """Minimise `|point|² / 2` subject to `walls[i, :d] @ point >= walls[i, d]` for `i < count`.

    Returns NONE if no such point is below `ceiling`. The objective only rises from step to step,
    so that is known early. `active` (d + 1) and `work` (2d + 3, d + 1) are scratch space.
    """
    d = len(point)
    multipliers, rates = 2 * d + 2, d + 1  # rows of `work`, the latter plus the number active
    point.fill(0.0)
    k, entering, shortfall = 0, -1, 0.0
    for _ in range(20 * (count + d)):
        if entering < 0:
            shortfall = SLACK
            for i in range(count):
                missed = walls[i, d]
                for j in range(d):
                    missed -= walls[i, j] * point[j]
                if missed > shortfall:
                    entering, shortfall = i, missed
            if entering < 0:
                return FOUND
            active[k], work[multipliers, k] = entering, 0.0
            distance = _orthogonalise(walls, active, k, work)
        else:  # a wall has just left, which changes the basis after it
            distance = 0.0
            for a in range(k + 1):
                distance = _orthogonalise(walls, active, a, work)
        step = shortfall / distance if distance > _DEPENDENT and k < d else np.inf
        leaving = -1
        for a in range(k):
            rate = -work[rates + k, a]
            if rate > 1e-12 and work[multipliers, a] < step * rate:
                step, leaving = work[multipliers, a] / rate, a
        if step == np.inf:
            return NONE
        size = 0.0
        for j in range(d):
            point[j] += step * work[k, j]
            size += point[j] * point[j]
        if size >= 2 * ceiling:
            return NONE
        shortfall -= step * distance
        for a in range(k + 1):
            work[multipliers, a] += step * work[rates + k, a]
        if leaving < 0:
            k, entering = k + 1, -1
        else:
            for a in range(leaving, k):
                active[a], work[multipliers, a] = active[a + 1], work[multipliers, a + 1]
            k -= 1
    return STUCK


@subroutine
def _orthogonalise(walls: Floats, active: Integers, k: int, work: Floats) -> float:
    """Set `work[k]` to the part of the k-th active normal outside the span of those before it.

    Row `d + 1 + k` gets that part as a combination of the normals, and `work[k, d]` its squared
    length, which is returned.
    """
    d = walls.shape[1] - 1
    for j in range(d):
        work[k, j] = walls[active[k], j]
        work[d + 1 + k, j] = 0.0
    work[d + 1 + k, k] = 1.0
    for a in range(k):
        share = 0.0
        for j in range(d):
            share += work[a, j] * work[k, j]
        share /= work[a, d]
        for j in range(d):
            work[k, j] -= share * work[a, j]
        for j in range(a + 1):
            work[d + 1 + k, j] -= share * work[d + 1 + a, j]
    length = 0.0
    for j in range(d):
        length += work[k, j] * work[k, j]
    work[k, d] = length
    return length
