"""Merge equal rows and cancel opposite ones."""

import numpy as np

from milp_score.base import Floats, Integers, kernel


@kernel
def net_rows(rows: Floats, counts: Integers) -> tuple[Integers, Integers]:
    """Return the twin of each of (d, n) rows, and its net count: 0 unless it is its own twin.

    A row's twin is the first row with the same entries or their negatives. Off their common plane
    exactly one of two opposite rows is wrong, so only the difference of their counts is at stake.
    """
    d, n = rows.shape
    slots = 2
    while slots < 2 * n:
        slots *= 2
    table = np.zeros(slots, np.int32)  # 1 + the first row with this key
    orientation = np.empty(n, np.float64)
    net, twins = np.zeros(n, np.int64), np.empty(n, np.int64)
    for i in range(n):
        sign, key = 0.0, np.int64(0)
        for j in range(d):
            if sign == 0.0 and rows[j, i] != 0.0:
                sign = 1.0 if rows[j, i] > 0.0 else -1.0
            bits = np.float64(rows[j, i] * sign + 0.0).view(np.int64)  # adding 0.0 removes -0.0
            key = (key ^ (key >> 29)) * 0x2545F4914F6CDD1D + (bits ^ (bits >> 32))
        orientation[i] = sign
        slot = (((key ^ (key >> 29)) * 0x2545F4914F6CDD1D) >> 32) & (slots - 1)
        while True:
            if table[slot] == 0:
                table[slot] = i + 1
            first = table[slot] - 1
            relative = sign * orientation[first]
            same = True
            for j in range(d):
                same &= rows[j, i] == relative * rows[j, first]
            if same:
                break
            slot = (slot + 1) & (slots - 1)
        net[first] += int(relative) * counts[i]
        twins[i] = first
    return twins, net
