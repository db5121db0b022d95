"""Every tolerance that a bound or a status rests on. docs/mathematics.md explains the promise.

A rule b is *reliable* if each row has |x'b| >= RELIABLE * sum |x_j b_j|. Changing each entry of a
row by less than that share of itself cannot change such a rule's sign. So the steps below may
*nudge* the entries of computed columns, as long as their nudges add up to less than RELIABLE.
Whole numbers and short decimals are not nudged. No tolerance depends on coordinates.
"""

ROUNDOFF = 2.0**-53
RELIABLE = 1e-13

# Stating the problem: a value this close to a short decimal is that decimal,
DECIMAL_NUDGE = 4 * ROUNDOFF
# fixed terms that cancel to this share of their sizes cancel exactly,
CANCELLING_NUDGE = 1e-14
# and rows this close are one row.
TWIN_NUDGE = 4e-15

# The nudge that the checker allows in one step of a proof, and the smaller one that the search
# uses, so that a proof still holds where the data's last bits are computed differently.
CHECKED_NUDGE = 8e-14
SEARCHED_NUDGE = 5e-14
LAST_BITS = 16 * ROUNDOFF

# The margin, as a share of the computed terms, that makes a row count as right: in the search,
# and in the recount of finished coefficients. Rounding in the data creates no wider cell.
SEARCHED_MARGIN = 2e-14
RECOUNTED_MARGIN = 1e-14

# Infeasible subsystems are summed in double-double arithmetic, which leaves this much of a zero.
CHECKED_ZERO = 1e-26
SEARCHED_ZERO = CHECKED_ZERO / 2

# Evaluating a row of length 1 on a box, in at most 16 dimensions, errs by less than this.
CHECKED_EVALUATION = 1e-14
SEARCHED_EVALUATION = 100 * CHECKED_EVALUATION

# Each cut of a simplex rounds its new corner by about 1e-31, which this many keep far below a zero.
MAX_SIMPLEX_DEPTH = 1000

# HiGHS gets rows with a margin of minus this: ten times its own feasibility tolerance.
RELAXED_MARGIN = 1e-5
# It tells objectives apart down to this share of the total weight.
OBJECTIVE_RESOLUTION = 1e-9
# `optimal` is withheld where the rounding of the weights could hide this share of the errors.
HIDDEN_ERRORS = 1e-4

assert DECIMAL_NUDGE + CANCELLING_NUDGE + TWIN_NUDGE + CHECKED_NUDGE + LAST_BITS < RELIABLE
assert SEARCHED_NUDGE + TWIN_NUDGE + LAST_BITS < CHECKED_NUDGE
# Every cell is then either credited or closed, and what the search credits survives the recount.
assert LAST_BITS < RECOUNTED_MARGIN < SEARCHED_MARGIN < SEARCHED_NUDGE


def evaluation_error(terms: int) -> float:
    """Return the share of sum |x_j b_j| by which float64 can miss x'b, in any order of addition."""
    return (terms + 2) * ROUNDOFF
