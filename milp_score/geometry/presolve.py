"""Reduce one space of fits to distinct rows with counts: the problem that every engine solves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from milp_score.base import Booleans, Count, Floats, HalfCounts, Integers
from milp_score.geometry.frames import Frame, frame_of
from milp_score.geometry.netting import net_rows
from milp_score.geometry.scaling import Scaling, scaling_of
from milp_score.model import Problem, SignedRows, Space, spaces_of


@dataclass(frozen=True, eq=False)
class Cone:
    """Find the vector of a space with the least count on the rows that it does not get right.

    The last `constraints` rows are the walls of its space. Each outweighs all the data, so an
    engine needs no other notion of a constraint. `offset` is the half-counts of the rows that
    presolve has settled.
    """

    space: Space
    rows: SignedRows
    counts: Integers
    constraints: int
    offset: int
    scaling: Scaling
    twins: Integers  # for each row that counts and can leave the plane, the first on its own

    @cached_property
    def frame(self) -> Frame:
        return frame_of(self.rows, self.scaling)

    def count(self, right: Booleans) -> Count:
        return Count(int(self.counts @ ~right))

    def half_counts(self, count: Count) -> HalfCounts:
        return HalfCounts(self.offset + 2 * count)

    def cutoff(self, half_counts: HalfCounts) -> Count:
        """Return the count that a vector must stay below to beat `half_counts`."""
        cutoff = (half_counts - self.offset + 1) // 2
        return Count(min(cutoff, self.space.problem.heavy) if self.constraints else cutoff)

    def coefficients(self, point: Floats) -> Floats:
        """Return the coefficient vector of a point of the frame that meets the constraints."""
        return self.space.coefficients(self.frame.vector(point))

    def walled(self, wall: Floats) -> "Cone":
        """Return the part of the cone where `wall @ vector > 0`."""
        rows = self.rows.joined(wall[:, None])
        counts = np.append(self.counts, self.space.problem.heavy)
        return replace(self, rows=rows, counts=counts, constraints=self.constraints + 1)

    def blurred(self) -> "Cone":
        """Return the cone with all its data taken as computed, which leaves only reliable cells."""
        is_data = np.arange(len(self.counts)) < len(self.counts) - self.constraints
        computed = np.maximum(self.rows.computed, np.abs(self.rows.entries) * is_data)
        return replace(self, rows=self.rows._replace(computed=computed))


def cones_of(problem: Problem, columns: Sequence[int]) -> Iterator[Cone]:
    """Yield cones that together hold every admissible fit on these coefficient entries."""
    return map(make_cone, spaces_of(problem, columns))


def make_cone(space: Space, netted: bool = True) -> Cone:
    """Build the cone of a space. Unless `netted`, it keeps equal, opposite and weightless rows."""
    rows, counts = space.rows(), space.problem.counts
    scaling = scaling_of(rows.entries, space.walls)
    moves, offset = space.movable(rows, counts)
    kept = np.flatnonzero(moves & (counts > 0) if netted else moves)
    if len(kept) < len(counts):
        rows, counts = rows.take(kept), counts[kept]
    twins = kept[:0]
    if netted:
        twins, net = net_rows(rows.entries, counts)
        offset += int(counts.sum() - np.abs(net).sum())
        if not net.all():
            rows, net = rows.take(np.flatnonzero(net)), net[net != 0]
            np.multiply(rows.entries, np.sign(net), out=rows.entries)
        counts = np.abs(net)
    walls = space.walls.shape[1]
    if walls:
        rows = rows.joined(space.walls)
        counts = np.append(counts, np.full(walls, space.problem.heavy))
    return Cone(space, rows, counts, walls, offset, scaling, twins)
