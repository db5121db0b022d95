"""Recover the decimals that people typed from the binary numbers that stand for them."""

from typing import NamedTuple

import numpy as np

from milp_score.base import DECIMAL_NUDGE, LAST_BITS, Booleans, Floats, Integers, kernel

# Half-counts of all rows, and one infinite weight per bound, must add up inside an int64.
MAX_TOTAL_COUNT = 2**46
_PROBE_ROWS, _RANK_ROWS, _MOST_PRODUCTS = 16, 1024, 500
_RELATED = 1e-12  # far from the rounding of both single and double precision
_PRINTED = 1e-14
MAX_WHOLE = 2.0**53  # up to here every whole number is a float
SHORT_DIGITS = 13  # a computed float seldom passes for a decimal of this many digits
_MAX_POWER_OF_TEN = 1e22  # the last that is a float
_POWERS_OF_TEN = [float(10**k) for k in range(23)]


class WholeColumns(NamedTuple):
    """The data with each column of short decimals multiplied into whole numbers, which are exact.

    `scales` and `computed` have a last entry for an intercept.
    """

    values: Floats  # (n, p)
    scales: Floats  # the power of ten that each column was multiplied by
    computed: Booleans  # the other columns, whose last bits may be rounding


def whole_columns(X: Floats, counts: Integers, elsewhere: Floats | None = None) -> WholeColumns:
    """Find the columns of short decimals, from the rows that count. Copies only on a change.

    `elsewhere` has another machine's scales, and 0 for a computed column. A column that is nearly
    but not quite short decimals can go either way with its last bits, and then follows that.
    """
    scales, changes = _decimal_scales(np.require(X, float, ["C", "W"]), counts)
    for j in () if elsewhere is None else np.flatnonzero(elsewhere[:-1] != scales[:-1]):
        assert elsewhere is not None
        column, scale = X[counts > 0, j], elsewhere[j] or scales[j]
        gaps = np.abs(column - np.rint(column * scale) / scale)
        is_near = (gaps <= (DECIMAL_NUDGE + LAST_BITS) * np.abs(column)).all()
        if scale in _POWERS_OF_TEN and is_near and gaps.any():
            scales[j], changes = elsewhere[j], True
    computed = scales == 0
    scales[computed] = 1.0
    if changes:
        X = X * scales[:-1]
        np.rint(X, out=X, where=~computed[:-1] & (counts > 0)[:, None])
    return WholeColumns(X, scales, computed)


@kernel
def _decimal_scales(X: Floats, counts: Integers) -> tuple[Floats, bool]:
    """Return the least power of ten that makes each column whole, or 0, and if any is not yet."""
    scales, changes = np.ones(X.shape[1] + 1, np.float64), False
    for j in range(X.shape[1]):
        huge, fractional = 0.0, False
        for i in range(len(X)):
            value, scale = abs(X[i, j]) * (counts[i] > 0), 1.0
            if value > MAX_WHOLE:
                # One such value is a code, and several are rounded measurements.
                scale, huge = 1.0 if huge == 0 or huge == value else np.inf, value
            elif value != np.rint(value):
                fractional = True
                # It ends by 2**52 at the latest, or for tiny values when the scale overflows.
                while abs(value * scale - np.rint(value * scale)) > DECIMAL_NUDGE * value * scale:
                    scale *= 10
                scale = scale if value * scale < 10.0**SHORT_DIGITS else np.inf
            scales[j] = max(scales[j], scale)
            if scale > _MAX_POWER_OF_TEN:
                scales[j] = 0.0
                break
        changes |= fractional and scales[j] > 0
    return scales, changes


def decimal_sum(first: Floats, second: Floats) -> Floats:
    """Add two columns, as the decimals that were typed in each row where both are short decimals.

    In float64, 100.3 - 100.1 misses 0.2 by far more than its last bit.
    """
    terms = np.array([first, second])
    with np.errstate(all="ignore"):
        powers = SHORT_DIGITS - 1 - np.floor(np.log10(np.abs(terms).max(axis=0)))
        scales = np.take(_POWERS_OF_TEN, np.nan_to_num(powers).clip(0, 22).astype(int))
        whole = np.rint(terms * scales)
        is_short = np.abs(terms * scales - whole) <= DECIMAL_NUDGE * np.abs(whole)
        return np.where(is_short.all(axis=0), whole.sum(axis=0) / scales, first + second)


def typed_values(values: Floats, single_precision: Booleans) -> Floats:
    """Return (n, p) `values` with each column of float32-rounded decimals put back as typed.

    Six digits always survive float32. Seven usually do, and are trusted only in the columns that
    arrived as float32: elsewhere a binary fraction could pass for one. Copies only on a change.
    """
    typed = values
    with np.errstate(all="ignore"):
        head = values[:_PROBE_ROWS]
        for j in np.flatnonzero(_is_single(head).all(axis=0)):
            digits = (6, 7) if single_precision[j] else (6,)
            if _decimals(head[:, j], digits) is None:
                continue
            column = _decimals(values[:, j], digits)
            if column is not None and (column != values[:, j]).any():
                typed = values.copy() if typed is values else typed
                typed[:, j] = column
    return typed


def typed_design(X: Floats, single_precision: Booleans, counts: Integers) -> Floats:
    """Like `typed_values`, unless another column was computed from the stored values.

    Moving x but not its square would give another model. Such a column shows as a relation that
    holds in the stored values alone: among the columns, their products or their logarithms.
    """
    typed = typed_values(X, single_precision)
    if typed is X or _decimal_scales(typed, counts)[0].all():
        return typed
    rows = slice(None, None, -(-len(X) // _RANK_ROWS))
    fractional = (X[rows] != np.rint(X[rows])).any(axis=0)
    as_stored, as_typed = (_ranks(values[rows], fractional) for values in (X, typed))
    return X if np.less(as_stored, as_typed).any() else typed


def _ranks(X: Floats, fractional: Booleans) -> list[int]:
    X = X / np.maximum(np.abs(X).max(axis=0), 1e-300)
    linear = np.column_stack([X, np.ones(len(X))])
    extras = [X[:, :0], np.log(np.where(X[:, fractional], np.abs(X[:, fractional]), 1.0))]
    if fractional.sum() * X.shape[1] <= _MOST_PRODUCTS:
        extras.append((X[:, fractional, None] * X[:, None]).reshape(len(X), -1))
    tolerance = _RELATED * np.sqrt(len(X))
    return [int(np.linalg.matrix_rank(np.hstack([linear, more]), tolerance)) for more in extras]


def _is_single(values: Floats) -> Booleans:
    """Say which values are float32 numbers, but for being printed with 15 digits."""
    return np.abs(values.astype(np.float32) - values) <= _PRINTED * np.abs(values)


def _decimals(column: Floats, digits: tuple[int, ...]) -> Floats | None:
    pending = np.flatnonzero(column != np.rint(column))
    if not len(pending):
        return column
    typed = column.copy()
    for count in digits:
        stored = column[pending]
        shift = 10.0 ** (count - 1 - np.floor(np.log10(np.abs(stored))))
        rounded = np.rint(stored * shift) / shift
        matches = (rounded.astype(np.float32) == stored.astype(np.float32)) & _is_single(stored)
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
