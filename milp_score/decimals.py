"""Recover the decimals that people typed from the binary numbers that stand for them."""

import numpy as np

from milp_score.arrays import Booleans, Floats, Integers

# Half-counts of all rows, and one infinite weight per bound, must add up inside an int64.
MAX_TOTAL_COUNT = 2**46
_PROBE_ROWS = 16


def typed_values(values: Floats, single_precision: Booleans) -> Floats:
    """Return (n, p) `values` with each column of float32-rounded decimals put back as typed.

    Six digits always survive float32. Seven usually do, and are trusted only in the columns that
    arrived as float32: elsewhere a binary fraction could pass for one. Copies only on a change.
    """
    typed = values
    with np.errstate(all="ignore"):
        head = values[:_PROBE_ROWS]
        for j in np.flatnonzero((head.astype(np.float32) == head).all(axis=0)):
            digits = (6, 7) if single_precision[j] else (6,)
            if _decimals(head[:, j], digits) is None:
                continue
            column = _decimals(values[:, j], digits)
            if column is not None and (column != values[:, j]).any():
                typed = values.copy() if typed is values else typed
                typed[:, j] = column
    return typed


def _decimals(column: Floats, digits: tuple[int, ...]) -> Floats | None:
    pending = np.flatnonzero(column != np.rint(column))
    if not len(pending):
        return column
    typed = column.copy()
    for count in digits:
        stored = column[pending]
        shift = 10.0 ** (count - 1 - np.floor(np.log10(np.abs(stored))))
        rounded = np.rint(stored * shift) / shift
        matches = rounded.astype(np.float32) == stored
        typed[pending[matches]] = rounded[matches]
        pending = pending[~matches]
    return None if len(pending) else typed


def whole_counts(weights: Floats) -> tuple[Integers, float]:
    """Write weights as whole numbers times one unit, so that the search adds them exactly.

    Multiples of the smallest weight and short decimals lose nothing. Other weights are rounded
    to 2**-46 of their total.
    """
    total = float(weights.sum())
    for unit in (float(weights[weights > 0].min()), 1.0, 1e-3, 1e-6):
        if total / MAX_TOTAL_COUNT <= unit:
            multiples = weights / unit
            counts = np.rint(multiples)
            if (np.abs(multiples - counts) <= 1e-15 * counts).all():
                divisor = int(np.gcd.reduce(counts.astype(np.int64)))
                return counts.astype(np.int64) // divisor, unit * divisor
    return np.rint(weights / total * MAX_TOTAL_COUNT).astype(np.int64), total / MAX_TOTAL_COUNT
