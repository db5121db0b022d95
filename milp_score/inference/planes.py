"""Solve one box of the reshaped search exactly, by branching on the planes that meet it.

This is finite, so planes that share a flat, as those of discrete covariates do, cannot stall it.
"""

import numpy as np

from milp_score.base import subroutine
from milp_score.inference.nearest import FOUND, SLACK, STUCK, nearest_point
from milp_score.inference.workspace import CLEARANCE, TOLERANCE, Workspace

_MAX_WORK = 100_000_000


@subroutine
def branch_on_planes(s: Workspace, top: int) -> int:
    """Solve the top box; return the work.

    A node confines the point to one side of the planes `order[:level]`. Its bound has every other
    plane on its better side, less the least quadratic. The nearest point attains that unless it is
    on some plane's worse side, and that plane is then won in one branch and given up in the other.
    """
    d, box, walls, order = len(s.best), s.boxes[top], s.walls, s.order
    count, potential = box.count, box.passed
    for k in range(count):
        order[k] = s.planes[box.start + k]
        potential += max(s.gains[order[k]], 0.0)
    floor = _box_walls(s, top)
    level, spent = 0, 0
    while spent < _MAX_WORK:
        ceiling, missed = potential - s.state.best - TOLERANCE, -1
        if ceiling > floor:
            spent += 2 * d * (2 * d + level) + count
            outcome = nearest_point(walls, 2 * d + level, ceiling, s.point, s.active, s.work)
            if outcome == STUCK:
                s.state.doubt = True
            if outcome == FOUND:
                missed = _worst_miss(s, level, count)
                if missed < 0:
                    s.state.best = potential
                    for j in range(d):
                        s.best[j] = s.point[j]
                        s.state.best -= s.point[j] ** 2 / 2
        if missed >= 0:
            i = order[missed]
            order[level], order[missed], s.given_up[level] = i, order[level], 0
            side = np.copysign(1.0, s.gains[i])
            for j in range(d):
                walls[2 * d + level, j] = side * s.normals[j, i]
            walls[2 * d + level, d] = side * s.offsets[i] + CLEARANCE
            level += 1
            continue
        while level > 0 and s.given_up[level - 1]:
            level -= 1
            potential += abs(s.gains[order[level]])
        if level == 0:
            return spent
        s.given_up[level - 1] = 1
        potential -= abs(s.gains[order[level - 1]])
        for j in range(d + 1):
            walls[2 * d + level - 1, j] *= -1
    s.state.doubt = True
    return spent


@subroutine
def _box_walls(s: Workspace, top: int) -> float:
    """Make the top box's faces the first walls, and return the least quadratic on it."""
    d, box, floor = len(s.best), s.boxes[top], 0.0
    s.walls[: 2 * d].fill(0.0)
    for j in range(d):
        half = s.shares[box.depth, j] * s.state.radius
        low = s.centres[top, j] - half if j else box.low
        high = s.centres[top, j] + half if j else box.high
        s.walls[2 * j, j], s.walls[2 * j, d] = 1.0, low
        s.walls[2 * j + 1, j], s.walls[2 * j + 1, d] = -1.0, -high
        floor += max(low, -high, 0.0) ** 2 / 2
    return floor


@subroutine
def _worst_miss(s: Workspace, first: int, count: int) -> int:
    """Return the position in `order[first:count]` of the plane that `point` most needs, or -1."""
    worst, largest = -1, 0.0
    for k in range(first, count):
        i = s.order[k]
        distance = s.offsets[i]
        for j in range(len(s.point)):
            distance -= s.normals[j, i] * s.point[j]
        distance = np.copysign(1.0, s.gains[i]) * distance + CLEARANCE
        if distance > SLACK and distance * abs(s.gains[i]) > largest:
            worst, largest = k, distance * abs(s.gains[i])
    return worst
