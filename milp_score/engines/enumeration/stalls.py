"""Settle a box that bisection cannot close, by solving some of its rows on their own."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from milp_score.base import Booleans, Floats, Integers
from milp_score.engines.enumeration.conflicts import INFINITE_COUNT
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.geometry import (
    NEARNESS,
    Cell,
    Conflict,
    Flat,
    Frame,
    cell_at,
    decide,
    decide_exactly,
    flats_within,
    widest_direction,
)
from milp_score.runtime import PIECE_OVERHEAD, Steps

_CHEAP_RANK = 4


@dataclass(frozen=True, eq=False)
class Stalls:
    """The help that one search by boxes needs. Its rows have these `numbers` in their cone.

    `solve(members, fence, cutoff)` finds a floor, as `ConeSearch.solve` does.
    """

    incumbent: Incumbent
    frame: Frame
    numbers: Integers
    counts: Integers
    heavy: int  # the count of a wall or a fence row
    solve: Callable[[Integers, Integers, int], Generator[int, None, Incumbent]]
    poll: Callable[[], None]

    def settle(self, centre: Floats, radii: Floats, blocked: bool) -> Steps:
        """Find a floor that closes a box, or a better direction."""
        rows = self.frame.rows
        values, reach = centre @ rows, radii @ np.abs(rows) + 2 * self.frame.doubt
        wrong, right = values < -reach, values > reach
        undecided = np.flatnonzero(~wrong & ~right)
        yield 10 * PIECE_OVERHEAD
        if not blocked:
            flats, is_exact = flats_within(rows, undecided, NEARNESS * radii.max())
            closed = yield from self._solve_flats(wrong, flats, is_exact)
            # Unless some of the data are decided, a fence would only pose the same problem again.
            is_smaller = bool((wrong | right)[self.counts < self.heavy].any())
            blocked = is_smaller and not (closed or is_exact)
        if blocked:
            yield from self._fence_in(wrong, right)

    def _solve_flats(
        self, wrong: Booleans, flats: list[Flat], is_exact: bool
    ) -> Generator[int, None, bool]:
        """Solve the flats behind a stalled box, and say if a floor closes it."""
        for flat in flats:
            own = flat.members
            gap = self.incumbent.cutoff - int(self.counts @ wrong - self.counts[own] @ wrong[own])
            if gap <= 0 or not 0 < len(own) < len(wrong):
                continue
            # A cheap flat is solved outright, so that its floor serves boxes with any gap.
            is_cheap = is_exact and flat.rank <= max(_CHEAP_RANK, self.frame.rank - 2)
            solved = yield from self.solve(own, own[:0], INFINITE_COUNT if is_cheap else gap)
            if solved.bound >= gap:
                return True
            if flat is flats[-1] and solved.solution is not None:  # try just off the flat
                required = ~wrong
                required[own] = np.isin(self.numbers[own], solved.solution)
                point = widest_direction(self.frame.rows, required)[0]
                if point is not None:
                    self._offer(cell_at(self.frame, point))
        return False

    def _fence_in(self, wrong: Booleans, right: Booleans) -> Steps:
        """Solve a box's undecided rows, inside more and more of the rows that are right on it.

        Safe: the fenced region holds the box. It ends when a floor closes the box, or when the
        best cell of those rows agrees with all the right ones, which makes it the box's best.
        """
        undecided, fence = np.flatnonzero(~wrong & ~right), np.zeros(0, np.int64)
        while (gap := self.incumbent.cutoff - int(self.counts @ wrong)) > 0:
            solved = yield from self.solve(undecided, fence, gap)
            if solved.bound >= gap or solved.solution is None:
                return
            required = right | np.isin(self.numbers, solved.solution)
            outside = np.setdiff1d(np.flatnonzero(right), fence)
            found = decide(self.frame, required, self.poll)
            if isinstance(found, Conflict) and not np.isin(found.rows, outside).any():
                found = decide_exactly(self.frame, required, self.poll)
            yield 10 * PIECE_OVERHEAD
            if isinstance(found, Cell):
                self._offer(found)
            if not (isinstance(found, Conflict) and np.isin(found.rows, outside).any()):
                return
            fence = np.union1d(fence, np.intersect1d(found.rows, outside))

    def _offer(self, cell: Cell) -> None:
        self.incumbent.offer(cell, int(self.counts @ ~cell.right))
