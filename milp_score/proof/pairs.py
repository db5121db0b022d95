"""Check a tree of simplices, whose leaves are closed by pairs of rows whose offsets cancel."""

import itertools

import numpy as np

from milp_score.base import (
    CHECKED_NUDGE,
    CHECKED_ZERO,
    MAX_SIMPLEX_DEPTH,
    Floats,
    Integers,
    accumulate,
    kernel,
    multiply_add,
)
from milp_score.model import SignedRows, levels_of, match_pairs, room_for
from milp_score.proof.format import Cursor, ProofRejected
from milp_score.proof.geometry import Rows

_MAX_SLOPES = 12
_SMALLEST = 1e-200  # above this, a corner's entry keeps all 32 digits
_ROUNDED_CORNERS = 0.9  # the rest of each margin covers the gaps that rounded corners leave


def check_pairs(rows: Rows, floor: int, offsets: Integers, reals: Cursor, tree: Integers) -> None:
    """Check that all rows have errors of at least `floor`, whatever the `offsets` coefficients."""
    signed, r = rows.signed, len(rows.signed.entries) - len(offsets)
    if not (0 < r <= _MAX_SLOPES and ((scales := reals.take(r)) > 0).all()):
        raise ProofRejected("a lemma is malformed")
    levels, records = levels_of(signed, rows.counts, offsets), Cursor(tree)
    room, table = room_for(levels), _table(signed, offsets)
    counts = np.append(rows.counts, 2**62)
    axes = np.eye(r, 2 * r) * scales[:, None]
    stack = [(axes * np.c_[list(signs)], 0) for signs in itertools.product((1, -1), repeat=r)]
    while stack:
        corners, depth = stack.pop()
        if edge := records.one():
            (a, b), shares = divmod(edge, r), records.take(3).view(np.float64)
            is_inside = shares[0] > 0 and abs(shares[2]) < 1e-15 * shares[1]
            if not (0 <= a < r and a != b and is_inside and depth < MAX_SIMPLEX_DEPTH):
                raise ProofRejected("a simplex is not cut through one of its edges")
            middle = _between(corners[a], corners[b], shares)
            is_entered = (corners[a, :r] != 0) | (corners[b, :r] != 0)
            if not (np.abs(middle[:r][is_entered]) > _SMALLEST).all():
                raise ProofRejected("a corner of a simplex is too close to an axis")
            for replaced in (b, a):
                stack.append((corners.copy(), depth + 1))
                stack[-1][0][replaced] = middle
            continue
        pairs = room.pairs[: match_pairs(levels, corners, room)[1]]
        if _confirmed(*table, counts, corners, levels.numbers[pairs[:, :2]], pairs[:, 2]) < floor:
            raise ProofRejected("the pairs in a simplex stop short of the bound")
    if not records.at_end:
        raise ProofRejected("a tree of simplices has records that belong to no simplex")


def _table(signed: SignedRows, offsets: Integers) -> tuple[Floats, Floats, Integers]:
    """Return, with a last row of zeros, the slopes, their margins and a name for the rest.

    The second name of a row is the first of every row with the opposite entries in `offsets`.
    """
    entries, computed = (np.vstack([array.T, np.zeros(len(array))]) for array in signed)
    patterns = np.vstack([entries[:, offsets], -entries[:, offsets]]) + 0.0
    first: dict[bytes, int] = {}
    names = np.array([first.setdefault(row.tobytes(), i) for i, row in enumerate(patterns)])
    margins = _ROUNDED_CORNERS * (CHECKED_NUDGE * computed + CHECKED_ZERO * np.abs(entries))
    slopes, margins = (np.delete(array, offsets, axis=1).copy() for array in (entries, margins))
    return slopes, margins, names.reshape(2, -1)


@kernel
def _between(a: Floats, b: Floats, shares: Floats) -> Floats:
    r, middle = len(a) // 2, np.zeros(len(a), np.float64)
    for j in range(r):
        high, low = multiply_add(0.0, 0.0, shares[0], 0.0, a[j], a[r + j])
        middle[j], middle[r + j] = multiply_add(high, low, shares[1], shares[2], b[j], b[r + j])
    return middle


@kernel
def _confirmed(
    slopes: Floats,
    margins: Floats,
    names: Integers,
    counts: Integers,
    corners: Floats,
    pairs: Integers,
    shares: Integers,
) -> int:
    """Add up the shares of the pairs that conflict at every corner, and use no count twice."""
    r, left, total = len(corners), counts.copy(), 0
    for number in range(len(pairs)):
        first, second, share = pairs[number, 0], pairs[number, 1], shares[number]
        left[first] -= share
        left[second] -= share
        holds = names[0, first] == names[1, second] and min(share, left[first], left[second]) >= 0
        for k in range(r):
            high, low, error, margin = 0.0, 0.0, 0.0, 0.0
            for row in (first, second):
                for j in range(r):
                    high, low, error = accumulate(high, low, error, slopes[row, j], corners[k, j])
                    rest = corners[k, r + j]
                    high, low, error = accumulate(high, low, error, slopes[row, j], rest)
                    margin += margins[row, j] * abs(corners[k, j])
            holds &= high + low + error <= margin < np.inf
        total += share * holds
    return total
