"""Check a tree of conflicts. A conflict is a set of rows that add up to 0, within a nudge."""

import itertools
from collections.abc import Callable

import numpy as np

from milp_score.base import CHECKED_NUDGE, CHECKED_ZERO, Floats, Integers, accumulate, kernel
from milp_score.proof.format import Cursor, ProofRejected
from milp_score.proof.geometry import Rows

_BATCH_SHARES = 1 << 16


def check_conflicts(
    rows: Rows,
    members: Integers,
    floor: int,
    records: Integers,
    are_right: Callable[[Integers], bool],
) -> None:
    """Check that `members` have errors of at least `floor`, in a region.

    `are_right` says whether some other rows are right in all of that region. At each node, a
    member is free, known to be wrong, or else known to be right.
    """
    cursor = Cursor(records)
    counts = dict(zip(members.tolist(), rows.counts[members].tolist(), strict=True))
    stack = [(counts, frozenset[int]())]
    conflicts: list[list[int]] = []
    shares: list[int] = []
    while stack:
        free, wrong = stack.pop()
        target, listed, chosen = cursor.take(3).tolist()
        bound, unspent, branches = sum(counts[row] for row in wrong), dict(free), None
        for number in range(1, 1 + listed):
            if not (conflict := cursor.run().tolist()):
                raise ProofRejected("a conflict has no rows")
            conflicts.append(conflict)
            shares += cursor.take(2 * len(conflict)).tolist()
            if wrong.intersection(conflict):
                raise ProofRejected("a conflict uses a row that is already wrong")
            # One free row of the conflict is wrong. No part of a count is charged twice.
            candidates = [row for row in dict.fromkeys(conflict) if row in free]
            charge = min((unspent[row] for row in candidates), default=2**62)
            bound += charge
            for row in candidates:
                unspent[row] -= charge
            branches = candidates if number == chosen else branches
        if target < floor or (bound < target and branches is None):
            raise ProofRejected("a branch of a tree of conflicts stops short of the bound")
        if bound < target and branches is not None:
            # An error on a row with enough unspent count would reach the target at once.
            free = {row: counts[row] for row in free if unspent[row] < target - bound}
            for row in branches:
                if free.pop(row, None) is not None:
                    stack.append((dict(free), wrong | {row}))
        if conflicts and (not stack or len(shares) > _BATCH_SHARES):
            _check_sums(rows, conflicts, np.array(shares, np.int64).view(float).reshape(-1, 2))
            fence = np.array(list(set(itertools.chain(*conflicts)) - counts.keys()), np.int64)
            if not are_right(fence):
                raise ProofRejected("a conflict uses a row that is not known to be right")
            conflicts, shares = [], []
    if not cursor.at_end:
        raise ProofRejected("a tree of conflicts has records that belong to no branch")


def _check_sums(rows: Rows, conflicts: list[list[int]], shares: Floats) -> None:
    """Rows that could be nudged to add up to 0 cannot all be right under a reliable rule."""
    numbers, high = np.concatenate(conflicts), shares[:, 0]
    if numbers.min() < 0 or numbers.max() >= len(rows.counts):
        raise ProofRejected("a conflict has a row that does not exist")
    if not (abs(shares[:, 1]) < 1e-15 * high).all():
        raise ProofRejected("a conflict has a share that is not positive")
    ends = np.cumsum([len(conflict) for conflict in conflicts])
    if not _all_cancel(*rows.signed, numbers, shares, ends):
        raise ProofRejected("the rows of a conflict can all be right")


@kernel
def _all_cancel(
    entries: Floats, computed: Floats, numbers: Integers, shares: Floats, ends: Integers
) -> bool:
    for conflict in range(len(ends)):
        for j in range(len(entries)):
            high = low = error = allowed = 0.0
            for k in range(ends[conflict - 1] if conflict else 0, ends[conflict]):
                entry, nudge = entries[j, numbers[k]], CHECKED_NUDGE * computed[j, numbers[k]]
                high, low, error = accumulate(high, low, error, shares[k, 0], entry)
                high, low, error = accumulate(high, low, error, shares[k, 1], entry)
                allowed += shares[k, 0] * (nudge + CHECKED_ZERO * abs(entry))
            if not abs(high + low) + error <= allowed < np.inf:
                return False
    return True
