"""A random walk on the true score, from vertex to vertex of the rows' planes.

At a vertex, dimension - 1 rows are only just right. Releasing one leaves a line, along which the
score changes only where another row's plane is crossed. The walk draws one of the nearby
crossings, favouring those with few errors, and pivots there as the simplex method would.

A row counts as right only beyond a small margin of its own. So every vertex is itself a fit with
no row on the plane, and no more planes meet in a point than must, even among dummies.
"""

import math

import numpy as np

from milp_score.base import Floats, Integers, kernel, subroutine

CANDIDATES = 32  # the most crossings that one step compares
NOISE_SIZE = 512


@subroutine
def _next_random(state: int) -> int:
    return state * 6364136223846793005 + 1442695040888963407


@subroutine
def _subtract(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] -= factor * source[i]


@subroutine
def _pivot(table: Floats, line: int, row: int) -> None:
    """Move along `line` to the plane of `row`, and make all other lines stay on that plane."""
    moving = table[line]
    inverse = 1 / moving[row]
    for i in range(len(moving)):
        moving[i] *= inverse
    moving[row] = 1.0
    for other in range(len(table)):
        if other != line:
            _subtract(table[other], table[other, row], moving)


@subroutine
def _crossings(slack: Floats, rate: Floats, low: float, high: float, found: Integers) -> int:
    """List in `found` the rows whose slack changes sign between steps `low` and `high`."""
    for i in range(len(found)):
        found[i] = (slack[i] + low * rate[i] < 0) != (slack[i] + high * rate[i] < 0)
    count = np.uint64(0)
    for i in range(len(found)):
        crosses = np.uint64(found[i])
        found[count] = i
        count += crosses
    return int(count)


@subroutine
def _wrong_at(step: float, count: int, crossing: Floats, weights: Integers) -> int:
    """Weigh the rows wrong after `step`. `crossing` holds their orientations, then their limits."""
    wrong = 0
    for i in range(count):
        weight = weights[i]
        wrong += weight if crossing[0, i] * step < crossing[1, i] else 0
    return wrong


@kernel
def walk(
    rows: Floats,
    counts: Integers,
    start: Floats,
    radius: float,
    margin: float,
    steps: int,
    window: float,
    temperature: float,
    noise: Floats,
    state: int,
    ends: Floats,
) -> None:
    """Walk in the tangent plane at the unit vector `start`, within `radius` of it.

    `rows` is (d, m). Each step looks at about `window` crossings, and costs O(m), or O(m d) if it
    moves. `noise` holds `NOISE_SIZE + CANDIDATES` Gumbel draws, which turn taking the best crossing
    into Gibbs sampling. Writes the best point to `ends[0]` and the last to `ends[1]`.
    """
    d, m = rows.shape
    # One row per line, holding the rate at which each slack, then each coordinate, changes along
    # it. The row `here` holds the slacks themselves, and the displacement from `start`.
    table = np.empty((d, m + d), np.float64)
    crossing = np.empty((2, m), np.float64)
    found = np.empty(m, np.int64)
    weights = np.empty(m, np.int64)
    here = 0
    for j in range(d):
        if abs(start[j]) > abs(start[here]):
            here = j
        ends[0, j] = start[j]
    slack = table[here]
    for i in range(m + d):
        slack[i] = 0.0
    for j in range(d):
        for i in range(m):
            slack[i] += start[j] * rows[j, i]
    for j in range(d):
        if j != here:
            for i in range(m):
                table[j, i] = rows[j, i] - start[j] * slack[i]
            for k in range(d):
                table[j, m + k] = (k == j) - start[j] * start[k]
    for i in range(m):
        state = _next_random(state)
        slack[i] -= margin * (1 + ((state >> 32) & 0xFFFFFF) / 0x1000000)

    change, least, reach, line = 0, 0, radius * window / m, here
    for _ in range(steps):
        line = line + 1 if line + 1 < d else 0
        if line == here:
            continue
        rate = table[line]
        speed, outward, room = 0.0, 0.0, radius * radius
        for i in range(m, m + d):
            speed += rate[i] * rate[i]
            outward += rate[i] * slack[i]
            room -= slack[i] * slack[i]
        chord = math.sqrt(outward * outward + speed * abs(room))
        span = reach / math.sqrt(speed)
        low, high = (-outward - chord) / speed, (chord - outward) / speed
        low, high = low if low > -span else -span, high if high < span else span
        count = _crossings(slack, rate, low, high, found)
        # Aim at `window` crossings, but never sink into a cluster of nearly equal planes.
        if count < window and reach < 2 * radius:
            reach *= 1.1
        elif reach * m > 0.1 * radius * window:
            reach *= 0.9
        for k in range(count):
            i = found[k]
            crossing[0, k] = 1.0 if rate[i] > 0 else -1.0
            crossing[1, k] = -slack[i] / abs(rate[i])
            weights[k] = counts[i]

        state = _next_random(state)
        luck = (state >> 40) & (NOISE_SIZE - 1)
        staying = _wrong_at(0.0, count, crossing, weights)
        chosen, chosen_wrong, lowest = -1, staying, staying - temperature * noise[luck]
        stride = 1 + (count - 1) // CANDIDATES if count else 1
        for k in range(((state >> 20) & 0xFFFFF) % stride, count, stride):
            luck += 1
            if crossing[1, k] != 0.0:
                wrong = _wrong_at(crossing[0, k] * crossing[1, k], count, crossing, weights)
                if wrong - temperature * noise[luck] < lowest:
                    chosen, chosen_wrong, lowest = k, wrong, wrong - temperature * noise[luck]
        if chosen >= 0:
            _pivot(table, line, found[chosen])
            change += chosen_wrong - staying
            if change < least:
                least = change
                for j in range(d):
                    ends[0, j] = start[j] + slack[m + j]
    for j in range(d):
        ends[1, j] = start[j] + slack[m + j]
