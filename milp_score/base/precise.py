"""Sums of products beyond float64: in double-double with an error bound, and in whole numbers.

A *double-double* is a pair of floats that stands for their exact sum. A matrix of them holds all
the high parts and then all the low parts in each row.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import extending

from milp_score.base.arrays import Floats
from milp_score.base.jit import kernel, subroutine

_UNDERFLOW = 1e-280  # below this the rounding error of a product is no longer a float
_intrinsic: Any = extending.intrinsic


@_intrinsic
def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c with one rounding."""
    return a(a, a, a), lambda _, builder, __, values: builder.fma(*values)


@subroutine
def two_sum(a: float, b: float) -> tuple[float, float]:
    """Return a + b as a double-double (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@subroutine
def accumulate(
    high: float, low: float, error: float, a: float, b: float
) -> tuple[float, float, float]:
    """Add a * b to a double-double, and all that this loses to `error`."""
    term = a * b
    high, carry = two_sum(high, term)
    carry, first_loss = two_sum(carry, _fused(a, b, -term))
    low, second_loss = two_sum(low, carry)
    underflows = (abs(term) < _UNDERFLOW) & (a != 0) & (b != 0)
    return high, low, error + abs(first_loss) + abs(second_loss) + _UNDERFLOW * underflows


@subroutine
def multiply_add(
    high: float, low: float, a: float, a_low: float, b: float, b_low: float
) -> tuple[float, float]:
    """Return one double-double plus the product of two others, with no bound on the error."""
    term = a * b
    high, carry = two_sum(high, term)
    return two_sum(high, carry + low + _fused(a, b, -term) + (a * b_low + a_low * b))


@subroutine
def divide(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    """Return the quotient of two double-doubles."""
    first = a / b
    return two_sum(first, multiply_add(a, a_low, -first, 0.0, b, b_low)[0] / b)


@kernel
def _product(matrix: Floats, columns: Floats) -> Floats:
    d, n = columns.shape
    parts = np.zeros((3, len(matrix), n), np.float64)
    for k in range(len(matrix)):
        high, low, error = parts[0, k], parts[1, k], parts[2, k]
        for j in range(matrix.shape[1]):
            factor, entries = matrix[k, j], columns[j % d]
            for i in range(n if factor != 0 else 0):
                high[i], low[i], error[i] = accumulate(
                    high[i], low[i], error[i], factor, entries[i]
                )
        for i in range(n):
            high[i], low[i] = two_sum(high[i], low[i])
            error[i] *= 1.001  # its own sum was rounded
    return parts


def product(matrix: Floats, columns: Floats) -> Floats:
    """Return the high part, low part and error bound of `matrix @ columns`, as (3, k, n).

    `matrix` is (k, d) floats or (k, 2d) double-doubles. The bound is 0 where nothing was lost.
    """
    return _product(np.array(matrix, float, order="C"), np.require(columns, float, ["C", "W"]))


def whole_numbers(values: Iterable[float]) -> tuple[list[int], int]:
    """Return floats as exact whole numbers over one denominator, and that denominator."""
    ratios = [value.as_integer_ratio() for value in values]
    common = max(denominator for _, denominator in ratios)
    return [numerator * (common // denominator) for numerator, denominator in ratios], common


def double_doubles(numerators: Iterable[int], denominator: int) -> list[float]:
    """Return fractions as all their high parts, then all their low parts."""
    highs, lows = [], []
    for numerator in numerators:
        highs.append(numerator / denominator)
        top, bottom = highs[-1].as_integer_ratio()
        lows.append((numerator * bottom - top * denominator) / (bottom * denominator))
    return highs + lows
