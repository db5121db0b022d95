"""Reduce one support to a homogeneous problem of full rank, and map its answers back."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.enumeration.margin import CLEAR, widest_direction
from milp_score.errors import InputError
from milp_score.netting import net_rows
from milp_score.problem import Problem
from milp_score.scaling import RESOLUTION, Scaling, scaling_of

# A direction that moves no row's margin by more than this changes no sign in a resolved cell.
NEGLIGIBLE = RESOLUTION / 4
# Bounds become a dense matrix with two rows for each coefficient.
MAX_ENTRIES_WITH_FIX = 1000


@dataclass(frozen=True, eq=False)
class Cone:
    """Find the direction `u` with the least count on rows where `u @ rows <= 0`.

    The last `constraints` rows stand for `fix` and `bounds`. Each outweighs all the data, so an
    engine needs no other notion of a constraint. A direction's errors in half-counts are
    `offset + 2 * count`.
    """

    rows: Floats  # (dimension, n), each of length at most 1
    counts: Integers
    constraints: int
    offset: int
    scaling: Scaling
    basis: Floats | None  # orthonormal (dimension, columns) in scaled coordinates; None: identity
    pinned: Mapping[int, float]  # coefficient entries with one admissible value
    problem: Problem
    twins: Integers | None = None  # for each row that can leave the plane, the first on its own

    @property
    def dimension(self) -> int:
        return len(self.rows)

    def count(self, direction: Floats) -> int:
        """Return the count of the rows that are wrong or too close to the plane."""
        threshold = CLEAR * np.sqrt(direction @ direction)
        return int(self.counts @ (direction @ self.rows <= threshold))

    def cutoff(self, half_counts: int) -> int:
        """Return the count that a direction must stay below to beat `half_counts`."""
        cutoff = (half_counts - self.offset + 1) // 2
        return min(cutoff, int(self.counts[-1])) if self.constraints else cutoff

    def direction(self, coefficients: Floats) -> Floats:
        """Project a coefficient vector into the cone's coordinates."""
        scaled = self.scaling.forward(coefficients[list(self.scaling.columns)])
        scaled /= np.abs(scaled).max() or 1.0
        return scaled if self.basis is None else self.basis @ scaled

    def coefficients(self, direction: Floats) -> Floats:
        """Return the coefficient vector of a direction that meets the constraints."""
        spec, columns = self.problem.spec, list(self.scaling.columns)
        scaled = direction if self.basis is None else direction @ self.basis
        coefficients = np.zeros(spec.size)
        coefficients[columns] = self.scaling.backward(scaled)
        if self.pinned:
            reference = max(self.pinned, key=lambda j: abs(self.pinned[j]))
            coefficients *= self.pinned[reference] / coefficients[reference]
            coefficients[columns] = np.clip(coefficients, spec.low, spec.high)[columns]
            coefficients[list(self.pinned)] = list(self.pinned.values())
        return coefficients


def cones_of(problem: Problem, columns: Sequence[int]) -> Iterator[Cone]:
    """Yield cones that together hold every admissible fit on these coefficient entries."""
    spec = problem.spec
    scaling = scaling_of(problem, columns)
    single = {j: float(spec.low[j]) for j in columns if spec.low[j] == spec.high[j]}
    for choice in spec.fixed_choices():
        pinned = single | choice
        for zeros in _faces_at_zero(problem, columns, pinned):
            own = scaling_of(problem, columns, zeros) if zeros else scaling
            cone = make_cone(problem, own, pinned | dict.fromkeys(zeros, 0.0))
            _require_room(cone)
            yield cone


def _require_room(cone: Cone) -> None:
    """Refuse bounds that hold no resolved cell, since any fit in them would pass for optimal."""
    if cone.constraints > 1:
        walls = cone.rows[:, -cone.constraints :]
        inside = widest_direction(walls)[0]
        if inside is None or (inside @ walls).min() < 100 * RESOLUTION:
            raise InputError(
                "`bounds` leave a range too narrow to search, for the size of the columns; "
                "widen it, pin the coefficient with `fix`, or centre and rescale the columns."
            )


def cone_around(problem: Problem, coefficients: Floats, netted: bool = True) -> Cone:
    """Return the cone that an admissible coefficient vector lies in."""
    spec = problem.spec
    columns = spec.columns_of(spec.groups_of(coefficients))
    pinned = spec.pinned_in(coefficients, columns)
    return make_cone(problem, scaling_of(problem, columns, pinned), pinned, netted)


def _faces_at_zero(
    problem: Problem, columns: Sequence[int], pinned: Mapping[int, float]
) -> Iterator[tuple[int, ...]]:
    """Yield the sets of coefficients that must be tried at a bound of exactly 0.

    A row with entries in those columns alone then costs half, which the one-sided nudge that the
    bound allows may not match. Any other row is off the plane already, or can be nudged both ways.
    """
    yield ()
    spec = problem.spec
    free = [j for j in columns if j not in pinned]
    one_sided = np.array([0 in (spec.low[j], spec.high[j]) for j in free], dtype=bool)
    if not one_sided.any():
        return
    entered = problem.design(free) != 0
    terms = problem.design(sorted(pinned)) * np.array([[pinned[j]] for j in sorted(pinned)])
    balanced = np.abs(terms.sum(axis=0)) <= RESOLUTION * np.abs(terms).sum(axis=0)
    exposed = balanced & ~entered[~one_sided].any(axis=0) & (problem.counts > 0)
    involved = [j for j, used in zip(free, entered[:, exposed].any(axis=1), strict=True) if used]
    for size in range(1, len(involved) + 1):
        yield from itertools.combinations(involved, size)


def make_cone(
    problem: Problem, scaling: Scaling, pinned: Mapping[int, float], netted: bool = True
) -> Cone:
    """Build the cone of one support with some entries pinned to values."""
    rows, counts = scaling.rows(problem), problem.counts
    basis, walls = admissible_space(problem, scaling, pinned)
    if basis is not None:
        rows = basis @ rows
    movable = np.einsum("ji,ji->i", rows, rows) > 1e-28
    offset, twins = 0, None
    if not movable.all():
        offset = int(counts[~movable].sum())
        rows, counts = np.ascontiguousarray(rows[:, movable]), counts[movable]
    if netted:
        rows, counts, lost, twins = net_rows(rows, counts)
        offset += 2 * lost
    if walls.size:
        rows = np.hstack([rows, walls])
        counts = np.append(counts, np.full(walls.shape[1], problem.counts.sum() + 1))
    span = row_span(rows)
    if span is not None:
        rows, basis = span @ rows, span if basis is None else span @ basis
    return Cone(rows, counts, walls.shape[1], offset, scaling, basis, pinned, problem, twins)


def admissible_space(
    problem: Problem, scaling: Scaling, pinned: Mapping[int, float]
) -> tuple[Floats | None, Floats]:
    """Homogenise `fix` and `bounds`.

    All pinned entries move together, as multiples of one coordinate t > 0, and a bound becomes
    `low * t <= b <= high * t`. Returns an orthonormal basis of that space in scaled coordinates
    (None for the whole space) and the unit normals of its walls, as (dimension, walls).
    """
    spec, columns = problem.spec, scaling.columns
    if not pinned:
        return None, np.empty((len(columns), 0))
    if len(columns) > MAX_ENTRIES_WITH_FIX:
        raise InputError(
            f"`fix` works with at most {MAX_ENTRIES_WITH_FIX:,} coefficients, and this model has "
            f"{len(columns):,}; set `sparsity`, or drop `fix`."
        )
    free = [position for position, j in enumerate(columns) if j not in pinned]
    along_t = np.array([pinned.get(j, 0.0) for j in columns]) * scaling.spread
    length = float(np.hypot.reduce(along_t))
    basis = np.zeros((len(free) + 1, len(columns)))
    basis[0] = along_t / length
    basis[np.arange(1, len(free) + 1), free] = 1.0
    entries = scaling.backward(basis).T
    t = np.zeros(len(basis))
    t[0] = 1 / length
    walls = [t]
    for position in free:
        low, high = spec.low[columns[position]], spec.high[columns[position]]
        if low > -np.inf:
            walls.append(entries[position] - low * t)
        if high < np.inf:
            walls.append(high * t - entries[position])
    normals = np.array(walls).T
    return basis, normals / np.hypot.reduce(normals, axis=0, initial=0.0)


def row_span(rows: Floats) -> Floats | None:
    """Return an orthonormal basis of the span of (d, n) rows, or None if it is the whole space."""
    d, n = rows.shape
    if n == 0:
        return np.eye(1, d) if d > 1 else None
    if n >= d and np.linalg.eigvalsh(rows @ rows.T)[0] > 1e-10 * n:
        return None
    axes = np.linalg.svd(rows, full_matrices=False)[0].T
    # Entry k: the most that any row loses when the axes from k on are dropped.
    loss = np.sqrt(np.cumsum(((axes @ rows) ** 2)[::-1], axis=0).max(axis=1))[::-1]
    rank = max(1, int((loss > NEGLIGIBLE).sum()))
    return None if rank == d else np.ascontiguousarray(axes[:rank])
