"""How many digits coefficients need, if a reader is to find the same errors from them."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from milp_score.base import Floats, Integers
from milp_score.model.counting import half_counts
from milp_score.model.problem import Problem

UNCHECKED = "The data are not loaded, so the digits shown may give other errors."
ALL_DIGITS = 17  # of a float64


def recount_test(problem: Problem, coefficients: Floats) -> Callable[[Floats], bool]:
    """Return a test of whether other coefficients have the same errors as these.

    Short decimals can put a row exactly on the boundary, where float64 gives it a sign by chance.
    So the errors must also agree when such rows count as wrong, and when they count as right.
    """
    errors = problem.errors(coefficients)
    counts = {sign: half_counts(problem, sign * coefficients) for sign in (1, -1)}

    def has_same_errors(other: Floats) -> bool:
        return (
            bool(other.any())
            and math.isclose(problem.errors(other), errors, rel_tol=1e-12)
            and all(half_counts(problem, sign * other) == counts[sign] for sign in counts)
        )

    return has_same_errors


def significant_digits(problem: Problem, coefficients: Floats, least: int) -> int:
    """Return the fewest significant digits, from `least`, that keep the errors."""
    has_same_errors, used = recount_test(problem, coefficients), np.flatnonzero(coefficients)
    shown = coefficients.copy()
    for digits in range(least, ALL_DIGITS):
        shown[used] = [float(f"{value:.{digits}g}") for value in coefficients[used]]
        if has_same_errors(shown):
            return digits
    return ALL_DIGITS


def enough_decimals(
    coefficients: Floats, least: Integers, holds: Callable[[Floats], bool]
) -> Integers:
    """Add the same number of decimals to each entry of `least`, until the rounded vector holds."""
    exact = np.maximum(least, decimals_for(coefficients, ALL_DIGITS))
    decimals = least
    while (decimals < exact).any() and not holds(rounded(coefficients, decimals)):
        decimals = np.minimum(decimals + 1, exact)
    return decimals


def decimals_for(values: Floats, digits: int) -> Integers:
    """Return the decimals that show each value to these significant digits; none for a zero."""
    magnitudes = np.floor(np.log10(np.abs(np.where(values == 0, 10.0**digits, values))))
    return np.maximum(digits - 1 - magnitudes, 0).astype(np.int64)


def rounded(values: Floats, decimals: Iterable[int]) -> Floats:
    """Return the numbers that a reader would type. NumPy's rounding misses their last bit."""
    pairs = zip(values.tolist(), decimals, strict=True)
    return np.array([round(value, int(places)) + 0.0 for value, places in pairs])
