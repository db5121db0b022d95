"""Count errors exactly."""

from fractions import Fraction

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.problem import Problem


def halves(signed_rows: Floats, coefficients: Floats) -> Integers:
    """Return 0 for a row that is right, 1 for one on the plane and 2 for one that is wrong.

    Float64 decides where its rounding cannot reach the sign, and rationals decide the rest.
    """
    with np.errstate(all="ignore"):
        index, sizes = signed_rows @ coefficients, abs(signed_rows) @ abs(coefficients)
        settled = abs(index) > 2.3e-16 * (len(coefficients) + 1) * sizes + 1e-300
    sides = np.where(settled, np.sign(index), 0).astype(np.int64)
    for row in np.flatnonzero(~settled & signed_rows.any(axis=1)):
        terms = zip(signed_rows[row], coefficients, strict=True)
        exact = sum(Fraction(x) * Fraction(b) for x, b in terms)
        sides[row] = (exact > 0) - (exact < 0)
    return 1 - sides


def recount(problem: Problem, coefficients: Floats) -> Integers:
    """Return the `halves` of every row of the data."""
    used = np.flatnonzero(coefficients)
    return halves((problem.design(used.tolist()) * problem.signs).T, coefficients[used])
