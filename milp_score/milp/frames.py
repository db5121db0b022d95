"""Coordinates for the directions of one cone, and the way from a set of right rows to a fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from milp_score.arrays import Booleans, Floats, Integers
from milp_score.frames import Frame, frame_of, row_span, scaled_frame
from milp_score.presolve import Cone
from milp_score.separation import Cell, Conflict, decide

_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False)
class View:
    """Some rows of a cone in a whitened frame, whose first axis is a promising direction."""

    cone: Cone
    frame: Frame
    kept: Integers  # where these rows are in the cone
    right: Booleans  # the other rows of the cone that must be right
    offset: int  # the half-counts of the rest

    @property
    def counts(self) -> Integers:
        return self.cone.counts[self.kept]

    @property
    def data_rows(self) -> int:
        """How many rows are data. The rest are the walls of `fix` and `bounds`."""
        return int(np.searchsorted(self.kept, len(self.cone.counts) - self.cone.constraints))

    def realise(self, required: Booleans, poll: Callable[[], None]) -> Cell | Integers | None:
        """Return a cell of the cone that gets these rows right, or a conflict among them."""
        found = decide(self.cone.frame, self._with_right(required), poll)
        if isinstance(found, Conflict):
            return np.flatnonzero(np.isin(self.kept, found.rows))
        return found

    def flattened(
        self, open_rows: Integers, right: Booleans, errors: int, nearness: float
    ) -> "View | None":
        """Return a view of the open rows alone, if they lie in or near a subspace.

        Their planes then meet in a flat, and a box that touches it keeps them all open however
        small it is. The other rows are `right`, or are counted in `errors`.
        """
        if (
            len(open_rows) == len(self.kept)
            or row_span(self.frame.rows[:, open_rows], nearness) is None
        ):
            return None
        frame = frame_of(self.frame.source.take(open_rows))
        if not frame.spans:
            return None
        kept, right = self.kept[open_rows], self._with_right(right)
        right[kept] = False
        frame = _whitened(frame, np.linalg.solve(frame.gram, frame.rows.sum(axis=1)))
        return View(self.cone, frame, kept, right, errors)

    def _with_right(self, required: Booleans) -> Booleans:
        right = self.right.copy()
        right[self.kept] = required
        return right


def view_of(cone: Cone, incumbent: Floats) -> View:
    """Return the view of a whole cone, with the incumbent's coefficients on the first axis."""
    frame, n = cone.frame, len(cone.counts)
    frame = frame if frame.spans else scaled_frame(cone.rows, cone.scaling)
    frame = _whitened(frame, frame.point(cone.space.vector(incumbent)))
    return View(cone, frame, np.arange(n), np.zeros(n, dtype=bool), cone.offset)


def _whitened(frame: Frame, point: Floats) -> Frame:
    spread, axes = np.linalg.eigh(frame.gram)
    whiten = axes / np.sqrt(np.maximum(spread / (spread[-1] or 1.0), _LEAST_VARIANCE))
    first = np.linalg.solve(whiten, point)
    turn = np.linalg.qr(np.column_stack([first, np.eye(frame.rank)]))[0]
    return frame.turned((whiten @ turn * (-1.0 if first @ turn[:, 0] < 0 else 1.0)).T)
