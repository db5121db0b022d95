"""The rows that a proof speaks of, derived from the data and the options alone."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.problem import Problem
from milp_score.proof.format import Cursor, ProofRejected

RESOLUTION = 1e-9
# What is left of it after the rounding of the rows and the merging of twins.
MARGIN = 0.995e-9
_TWIN_DISTANCE = 4e-12


@dataclass(frozen=True, eq=False)
class Rows:
    """A direction's half-counts are `offset` plus twice the counts of its rows that are negative."""

    vectors: Floats  # (n, columns), none longer than 1
    counts: Integers
    offset: int


def cones(problem: Problem, columns: Sequence[int], integers: Cursor) -> Iterator[Rows]:
    """Yield one set of rows for each way to pin a support's coefficients."""
    spec, design = problem.spec, problem.design(columns).T
    low, high = spec.low[list(columns)], spec.high[list(columns)]
    to_scaled, scaled = _scaled(problem, columns, design)
    for choice in spec.fixed_choices():
        pinned = np.array([choice.get(j, np.nan) for j in columns])
        pinned = np.where(low == high, low, pinned)
        for zeros in _zero_faces(design[problem.counts > 0], pinned, (low == 0) | (high == 0)):
            values = pinned.copy()
            values[list(zeros)] = 0.0
            rows, walls = _homogeneous(scaled, to_scaled, values, low, high)
            yield _merged(rows, problem.counts, walls, integers)


def _scaled(problem: Problem, columns: Sequence[int], design: Floats) -> tuple[Floats, Floats]:
    """Return the map from coefficients to scaled ones, and the scaled, signed unit rows."""
    spec, entries = problem.spec, list(columns)
    low, high = spec.low[entries], spec.high[entries]
    fixed = np.array([max(map(abs, spec.fixed.get(j, (0.0,)))) for j in entries])
    free = (
        np.array([j not in spec.fixed for j in entries]) & (low < high) & (low != 0) & (high != 0)
    )
    anchors = np.flatnonzero(free & (design == design[0]).all(axis=0) & (design[0] != 0))
    sample = design[:: -(-len(design) // 2048)]
    centre = np.sort(sample, axis=0)[len(sample) // 2] * (len(anchors) > 0)
    centre[anchors[-1:]] = 0.0
    spread = np.array(
        [
            _deviation(sample[:, j], middle)
            or _deviation(design[:, j], middle)
            or abs(middle)
            or 1.0
            for j, middle in enumerate(centre)
        ]
    )
    if spec.fixed:
        fixed_size, forced_size = (
            (fixed * spread).max(),
            (abs(np.clip(0, low, high)) * spread).max(),
        )
        spread[fixed > 0] *= max(1.0, forced_size / fixed_size)
        reach = np.maximum(-low, high)
        spread = np.maximum(spread, max(fixed_size, forced_size) / np.where(reach, reach, np.inf))
    to_scaled = np.diag(spread)
    for anchor in anchors[-1:]:
        to_scaled[anchor] += centre * spread[anchor] / design[0, anchor]
    rows = (design - centre) / spread * problem.signs[:, None]
    lengths = np.hypot.reduce(rows, axis=1, initial=0.0)
    return to_scaled, rows / np.where(lengths > 0, lengths, 1.0)[:, None]


def _deviation(column: Floats, centre: float) -> float:
    distances = np.sort(abs(column - centre))
    real = distances[distances > 1e-14 * max(abs(centre), distances[-1] / 100)]
    return float(real[(len(real) - 1) // 2]) if len(real) else 0.0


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
    rows: Floats, to_scaled: Floats, pinned: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """Let the pinned values be multiples of one t > 0; return the rows and walls in that space."""
    free = np.isnan(pinned)
    if free.all():
        return rows, rows[:0]
    along = np.where(free, 0.0, pinned) * np.diag(to_scaled)
    length = np.hypot.reduce(along, initial=0.0)
    projection = np.diag(free * 1.0) + np.outer(along / length, along / length)
    t, entries = along / length / length, np.linalg.inv(to_scaled) @ projection
    walls = [t]
    for j in np.flatnonzero(free):
        walls += [entries[j] - low[j] * t] if low[j] > -np.inf else []
        walls += [high[j] * t - entries[j]] if high[j] < np.inf else []
    return rows @ projection, walls / np.hypot.reduce(walls, axis=1, initial=0.0)[:, None]


def _merged(rows: Floats, counts: Integers, walls: Floats, integers: Cursor) -> Rows:
    """Merge the rows that the proof calls twins. Of two opposite rows, one is always wrong."""
    wall_counts = np.full(len(walls), counts.sum() + 1)  # crossing one costs more than all rows
    moves = (rows**2).sum(axis=1) > 1e-28
    halves, rows, counts = int(counts[~moves].sum()), rows[moves], counts[moves]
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
    vectors = np.vstack([(rows * np.sign(net)[:, None])[net != 0], walls])
    return Rows(vectors, np.append(abs(net[net != 0]), wall_counts), halves + lost)
