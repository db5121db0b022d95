"""Find the columns that, on some rows, are combinations of the other columns."""

import math
from typing import NamedTuple

import numpy as np

from milp_score.base import (
    LAST_BITS,
    SEARCHED_NUDGE,
    Floats,
    Integers,
    double_doubles,
    product,
    whole_numbers,
)
from milp_score.geometry.scaling import normalise
from milp_score.model import SignedRows

_PLAINLY_INDEPENDENT = 1e-9
_MAX_WORK = 5e6  # rank cubed times columns, since the whole numbers grow with the rank
_MAX_LEAK = 0.1
_PIVOT_BITS = 10  # a computed pivot this far below the largest may be rounding
_NOISE = 1e-14


class Relations(NamedTuple):
    """Row k of `weights` combines column `dependent[k]` with independent columns to nearly 0.

    Subtracting multiples of these from a vector clears its dependent entries, and changes a row's
    index by those multiples of the row's *residuals*.
    """

    dependent: Integers
    weights: Floats  # (relations, 2d) double-doubles
    excess: Floats  # (relations, n): by how much each residual exceeds a nudge of its column
    spare: Floats  # (relations, n): what is left of the nudge, on rows with no excess at all

    def leak(self, norms: Floats) -> Floats:
        """Bound the excess in each row's index, for a reliable rule with indices below `norms`.

        Safe: a row with spare nudge has a reliable sign only while the multiple of a relation is
        below its index over that spare. Without such a row the multiple has no limit.
        """
        with np.errstate(all="ignore"):
            multiples = np.fmin.reduce(norms / self.spare, axis=1, initial=np.inf)
            return np.where(self.excess > 0, self.excess * multiples[:, None], 0.0).sum(axis=0)


def checked_relations(rows: SignedRows, dependent: Integers, weights: Floats) -> Relations:
    """Work out the residuals of some relations."""
    d = len(rows.entries)
    high, low, error = np.abs(product(weights, rows.entries))
    residuals = high + low + error + LAST_BITS / 4 * (np.abs(weights[:, :d]) @ rows.computed)
    own = np.abs(weights[np.arange(len(dependent)), dependent])
    spare = SEARCHED_NUDGE * own[:, None] * rows.computed[dependent] - residuals
    excess = np.where(spare >= 0, 0.0, np.fmin(-spare, np.inf))
    return Relations(dependent, weights, excess, np.where(excess.any(axis=0), 0.0, spare))


def find_relations(rows: SignedRows) -> Relations | None:
    """Return relations that hold on all rows, or None if none are found.

    They are solved in whole numbers on a few rows, and a row that breaks one joins those.
    """
    sizes = np.abs(rows.entries).max(axis=1, initial=1e-300)
    scaled = rows.entries / sizes[:, None]
    lengths = normalise(scaled)
    pivots, d = _independent_rows(scaled), len(sizes)
    computed = np.count_nonzero(rows.computed, axis=1).tolist()
    while len(pivots) < d and len(pivots) ** 3 * d <= _MAX_WORK:
        dependent, weights = _null_vectors(rows.entries[:, pivots].T.tolist(), computed, sizes)
        found = checked_relations(rows, dependent, weights)
        if not found.excess.any():
            return found
        found = _refitted(rows, found, sizes)
        if (found.leak(lengths) <= _MAX_LEAK * lengths).all():
            return found
        scale = np.abs(found.weights[:, :d]) @ sizes
        worst = int(((found.excess / scale[:, None]).max(axis=0) / lengths).argmax())
        if worst in pivots or len(dependent) > d - len(pivots):
            break
        pivots.append(worst)
    return None


def _refitted(rows: SignedRows, found: Relations, sizes: Floats) -> Relations:
    """Fit the relations of computed columns to all rows, since rounding disturbs any few of them.

    A weight near the size of rounding may be real or not, so each is tried both ways.
    """
    d, dependent, weights = len(sizes), found.dependent, found.weights.copy()
    kept = np.delete(np.arange(d), dependent)
    for k in np.flatnonzero(found.excess.any(axis=1) & rows.computed[dependent].any(axis=1)):
        terms = np.abs(weights[k, :d]) * sizes
        related = kept[terms[kept] > _NOISE * terms.max()]
        least = found.excess[k].sum()
        for columns in (related, kept):
            trial = np.zeros((2, d))
            trial[0, [*columns, dependent[k]]] = found.weights[k, [*columns, dependent[k]]]
            residuals = product(trial[:1], rows.entries)[0, 0]
            design = rows.entries[columns] / sizes[columns, None]
            trial[1, columns] = -np.linalg.lstsq(design.T, residuals)[0] / sizes[columns]
            refit = trial.sum(axis=0)
            pairs = np.append(refit, trial[1] - (refit - trial[0]))
            excess = checked_relations(rows, dependent[k : k + 1], pairs[None]).excess.sum()
            if excess < least:
                weights[k], least = pairs, excess
    return checked_relations(rows, dependent, weights)


def _independent_rows(rows: Floats) -> list[int]:
    """Pick rows by Gram-Schmidt with pivoting, which overwrites them."""
    chosen: list[int] = []
    while len(chosen) < min(rows.shape) and len(chosen) ** 3 * len(rows) <= _MAX_WORK:
        squares = np.einsum("ji,ji->i", rows, rows)
        longest = int(squares.argmax())
        if squares[longest] < _PLAINLY_INDEPENDENT**2:
            break
        chosen.append(longest)
        axis = rows[:, longest] / math.sqrt(squares[longest])
        rows -= axis[:, None] * (axis @ rows)
    return chosen


def _null_vectors(
    rows: list[list[float]], computed: list[int], sizes: Floats
) -> tuple[Integers, Floats]:
    """Return the dependent columns and their relations, by Bareiss's elimination.

    `computed` counts each column's computed entries. Those with the most are the last to become
    pivots, since only such entries can absorb a residual.
    """
    matrix = [whole_numbers(row)[0] for row in rows]
    logs, divisor = np.log2(sizes).tolist(), 1
    pivots: dict[int, int] = {}  # from column to row
    for r in range(len(matrix)):
        row = matrix[r]
        terms = {j: math.log2(abs(x)) - logs[j] for j, x in enumerate(row) if x}
        if terms:
            least = max(terms.values()) - _PIVOT_BITS
            usable = (j for j in terms if terms[j] >= least or not computed[j])
            column = min(usable, key=lambda j: (computed[j], -terms[j]))
            for k, other in enumerate(matrix):
                if k != r:
                    factor, pivot, pairs = other[column], row[column], zip(other, row, strict=True)
                    matrix[k] = [(pivot * a - factor * b) // divisor for a, b in pairs]
            pivots[column], divisor = r, row[column]
    dependent = [j for j in range(len(sizes)) if j not in pivots]
    weights = []
    for j in dependent:
        vector = [-matrix[pivots[k]][j] if k in pivots else 0 for k in range(len(sizes))]
        vector[j] = divisor
        common = math.gcd(*vector)
        bits = max(abs(x // common).bit_length() for x in vector)
        weights.append(double_doubles(vector, common << bits))
    return np.array(dependent, np.int64), np.array(weights).reshape(len(dependent), 2 * len(sizes))
