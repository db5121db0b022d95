"""Merge equal rows and cancel opposite ones."""

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.compiled import kernel

# Rows that agree on this grid are one row. Merging moves a margin by far less than the resolution.
_GRID = 2.0**42


@kernel
def net_rows(rows: Floats, counts: Integers) -> tuple[Floats, Integers, int, Integers]:
    """Return a (d, n) array's distinct rows, their net counts, the count lost, and each row's twin.

    A row's twin is the first row on its plane.
    Off their common plane exactly one of two opposite rows is wrong, so the smaller count is
    always lost and only the difference is at stake. Rows that net to zero are dropped.
    """
    d, n = rows.shape
    slots = 2
    while slots < 2 * n:
        slots *= 2
    table = np.zeros(slots, np.int32)  # 1 + the first row with this key
    orientation = np.empty(n, np.float64)
    net = np.zeros(n, np.int64)
    firsts = np.empty(n, np.int64)
    total = 0
    for i in range(n):
        sign, key = 0.0, 0
        for j in range(d):
            step = np.rint(rows[j, i] * _GRID)
            if sign == 0.0 and step != 0.0:
                sign = 1.0 if step > 0.0 else -1.0
            key = (key ^ (key >> 29)) * 0x2545F4914F6CDD1D + int(step * sign)
        orientation[i] = sign
        slot = (((key ^ (key >> 29)) * 0x2545F4914F6CDD1D) >> 32) & (slots - 1)
        while True:
            if table[slot] == 0:
                table[slot] = i + 1
            first = table[slot] - 1
            relative = sign * orientation[first]
            same = True
            for j in range(d):
                same &= np.rint(rows[j, i] * _GRID) == relative * np.rint(rows[j, first] * _GRID)
            if same:
                break
            slot = (slot + 1) & (slots - 1)
        net[first] += int(relative) * counts[i]
        firsts[i] = first
        total += counts[i]
    kept = 0
    for i in range(n):
        kept += net[i] != 0
    merged = np.empty((d, kept), np.float64)
    at_stake = np.empty(kept, np.int64)
    kept = 0
    for i in range(n):
        if net[i] != 0:
            for j in range(d):
                merged[j, kept] = rows[j, i] if net[i] > 0 else -rows[j, i]
            at_stake[kept] = abs(net[i])
            total -= abs(net[i])
            kept += 1
    return merged, at_stake, total // 2, firsts
