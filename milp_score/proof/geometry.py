"""The rows that a proof speaks of, derived from the data and the options alone."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.problem import Problem
from milp_score.proof.format import Cursor, ProofRejected
from milp_score.proof.recount import halves
from milp_score.proof.scales import scaled_rows

RESOLUTION = 1e-9
# What is left of it after the rounding of the rows and the merging of twins.
MARGIN = 0.995e-9
_TWIN_DISTANCE = 4e-12
_STILL = 1e-14  # a row this short stays where it is under every admissible direction


@dataclass(frozen=True, eq=False)
class Rows:
    """A direction's half-counts are `offset` plus twice the counts of its negative rows."""

    vectors: Floats  # (n, columns), none longer than 1
    counts: Integers
    offset: int


def cones(
    problem: Problem, columns: Sequence[int], integers: Cursor, reals: Cursor
) -> Iterator[Rows]:
    """Yield one set of rows for each way to pin a support's coefficients."""
    spec, design, counts = problem.spec, problem.design(columns).T, problem.counts
    low, high = spec.low[list(columns)], spec.high[list(columns)]
    for choice in spec.fixed_choices():
        pinned = np.where(low == high, low, [choice.get(j, np.nan) for j in columns])
        for zeros in _zero_faces(design[counts > 0], pinned, (low == 0) | (high == 0)):
            values = pinned.copy()
            values[list(zeros)] = 0.0
            spread, shift, scaled = scaled_rows(problem, columns, design, np.isnan(values))
            rows, walls = scaled, scaled[:0]
            if spec.fixed:
                rows, walls = _homogeneous(scaled, spread, shift, values, low, high)
            _check_room(rows, walls, reals)
            moves = np.linalg.norm(rows, axis=1) > _STILL
            still = design[~moves] * problem.signs[~moves, None]
            offset = _unavoidable(still, counts[~moves], values)
            vectors, net, lost = _merged(rows[moves], counts[moves], integers)
            wall_counts = np.full(len(walls), counts.sum() + 1)  # more than all rows together
            yield Rows(np.vstack([vectors, walls]), np.append(net, wall_counts), offset + lost)


def _zero_faces(design: Floats, pinned: Floats, one_sided: Floats) -> Iterator[tuple[int, ...]]:
    """Yield the sets of coefficients whose being exactly 0 could leave a row at half an error."""
    free = np.isnan(pinned)
    terms = design[:, ~free] * pinned[~free]
    balanced = abs(terms.sum(axis=1)) <= RESOLUTION * abs(terms).sum(axis=1)
    exposed = balanced & ~design[:, free & (one_sided == 0)].any(axis=1)
    involved = np.flatnonzero(free & design[exposed].any(axis=0)).tolist()
    for size in range(len(involved) + 1):
        yield from itertools.combinations(involved, size)


def _homogeneous(
    rows: Floats,
    spread: Floats,
    shift: dict[int, Floats],
    pinned: Floats,
    low: Floats,
    high: Floats,
) -> tuple[Floats, Floats]:
    """Let the pinned values be multiples of one t > 0; return the rows and walls in that space."""
    free = np.isnan(pinned)
    along = np.where(free, 0.0, pinned) * spread
    length = np.hypot.reduce(along, initial=0.0)
    projection = np.diag(free * 1.0) + np.outer(along / length, along / length)
    # These give t and each unscaled coefficient, as linear functions of a scaled direction.
    t, entries = along / length / length, projection / spread[:, None]
    for anchor, shares in shift.items():
        entries[anchor] -= shares @ entries
    walls = [t]
    for j in np.flatnonzero(free):
        walls += [entries[j] - low[j] * t] if low[j] > -np.inf else []
        walls += [high[j] * t - entries[j]] if high[j] < np.inf else []
    return rows @ projection, walls / np.hypot.reduce(walls, axis=1, initial=0.0)[:, None]


def _check_room(rows: Floats, walls: Floats, reals: Cursor) -> None:
    """Refuse a cone without resolved directions, where any bound at all would hold."""
    if not (np.isfinite(rows).all() and np.isfinite(walls).all()):
        raise ProofRejected("`fix` or `bounds` are out of range for the size of the columns")
    lengths = np.linalg.norm(rows, axis=1)
    if ((lengths > _STILL) & (lengths < 4 * RESOLUTION)).any():
        raise ProofRejected("`fix` holds a row too close to the plane to resolve")
    if len(walls) > 1:
        inside = reals.take(walls.shape[1])
        inside = inside / abs(inside).max()
        if not (walls @ inside > 50 * RESOLUTION * np.linalg.norm(inside)).all():
            raise ProofRejected("`bounds` are not shown to leave room for a resolved fit")


def _unavoidable(signed_rows: Floats, counts: Integers, pinned: Floats) -> int:
    """Return the half-counts of those rows whose side the pinned coefficients alone decide."""
    free = np.isnan(pinned)
    decided = ~signed_rows[:, free].any(axis=1)
    return int(counts[decided] @ halves(signed_rows[decided][:, ~free], pinned[~free]))


def _merged(rows: Floats, counts: Integers, integers: Cursor) -> tuple[Floats, Integers, int]:
    """Merge the rows that the proof calls twins; return the rest, their counts, and what is lost.

    Of two opposite rows one is always wrong, so the smaller count is lost, twice in half-counts.
    """
    twins = np.arange(len(rows))
    merged = integers.indices(len(rows), "rows")
    twins[merged] = integers.take(len(merged))
    if not ((twins >= 0) & (twins < len(rows))).all():
        raise ProofRejected("the proof merges a row with one that does not exist")
    sides = np.where((rows * rows[twins]).sum(axis=1) < 0, -1, 1)
    distances = np.linalg.norm(rows - sides[:, None] * rows[twins], axis=1)
    if not (distances <= _TWIN_DISTANCE).all():
        raise ProofRejected("the proof merges two rows that differ")
    net = np.zeros(len(rows), np.int64)
    np.add.at(net, twins, sides * counts)
    lost = int(counts.sum() - abs(net).sum())
    return (rows * np.sign(net)[:, None])[net != 0], abs(net[net != 0]), lost
