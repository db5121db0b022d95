"""Count a fit's errors so that rounding wins nothing."""

import numpy as np

from milp_score.base import (
    CANCELLING_NUDGE,
    RECOUNTED_MARGIN,
    RELIABLE,
    Booleans,
    Floats,
    HalfCounts,
    Integers,
    evaluation_error,
)
from milp_score.model.problem import Problem
from milp_score.model.spaces import on_plane_throughout

_BLOCK_ENTRIES = 1 << 18


def half_counts(problem: Problem, coefficients: Floats) -> HalfCounts:
    """Count a coefficient vector's errors, with rows that rounding could flip counted as wrong.

    A row on the plane that no admissible change of these coefficients can move costs half.
    """
    used = np.flatnonzero(coefficients)
    terms, columns = coefficients[used], used.tolist()
    margin = evaluation_error(len(used)) + RECOUNTED_MARGIN * problem.whole.computed[used]
    total, step = 0, max(1, _BLOCK_ENTRIES // len(used))
    for start in range(0, len(problem.X), step):
        block = slice(start, start + step)
        design = problem.design(columns, block)
        index = terms @ design * problem.signs[block]
        sizes = problem.sizes(design, columns, block)
        halves = 2 * ~(index > (margin * np.abs(terms)) @ sizes)
        tied = np.flatnonzero(np.abs(index) <= (CANCELLING_NUDGE * np.abs(terms)) @ sizes)
        if len(tied):
            stuck = tied[~sizes[:, tied][problem.spec.is_free[used]].any(axis=0)]
            halves[stuck] = np.minimum(halves[stuck], 1)
            halves[tied[_held_by_constraints(problem, coefficients, start + tied)]] = 1
        total += int(problem.counts[block] @ halves)
    return HalfCounts(total)


def _held_by_constraints(problem: Problem, coefficients: Floats, rows: Integers) -> Booleans:
    """Say which rows stay on the plane for as long as a fit's tight constraints stay tight."""
    spec, used = problem.spec, np.flatnonzero(coefficients).tolist()
    pinned = spec.pinned_in(coefficients, used)
    if not (equations := spec.tight_at(coefficients, used, pinned)):
        return np.zeros(len(rows), bool)
    return on_plane_throughout(problem, rows, used, pinned, equations, CANCELLING_NUDGE)


def cancelling_entries(problem: Problem, coefficients: Floats) -> list[int]:
    """Return the entries whose terms are large on the rows where a fit cancels the most."""
    used = np.flatnonzero(coefficients)
    terms = problem.design(used.tolist(), np.flatnonzero(problem.counts)) * coefficients[used, None]
    sizes = np.abs(terms).sum(axis=0)
    margins = np.abs(terms.sum(axis=0)) / np.where(sizes > 0, sizes, np.nan)
    margins = np.nan_to_num(margins, nan=1.0)
    worst = np.abs(terms[:, margins <= max(margins.min(), RELIABLE)])
    return used[(worst >= 1e-3 * worst.max(axis=0)).any(axis=1)].tolist()


def recount(problem: Problem, coefficients: Floats) -> HalfCounts:
    """Count the errors in plain float64 on the data as stored, as a user would.

    Every row is lost if the count depends on whether terms come from stored or from typed values.
    """
    indices = (problem.index(coefficients, X) for X in problem.stored_versions())
    counts = {
        int(problem.counts @ (1 - problem.signs * np.sign(index)).astype(np.int64))
        for index in indices
    }
    return HalfCounts(counts.pop()) if len(counts) == 1 else problem.most_errors
