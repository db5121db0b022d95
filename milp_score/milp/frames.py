"""Coordinates for the directions of one cone, and the way from a set of right rows to a fit."""

from dataclasses import dataclass, replace

import numpy as np

from milp_score.arrays import Booleans, Floats, Integers
from milp_score.enumeration.margin import widest_direction
from milp_score.presolve import Cone, row_span
from milp_score.scaling import RESOLUTION

LARGEST_STRETCH = 1e3
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Frame:
    """A cone in whitened coordinates `b`, turned so that a promising direction is the first axis.

    `cone` is `origin` itself, or some of its rows in the fewer dimensions that they span.
    """

    cone: Cone
    rows: Floats  # (d, n) of unit length; 0 where no direction clears the resolution
    from_cone: Floats  # b = from_cone @ direction
    origin: Cone
    kept: Integers  # where this frame's rows are in `origin`
    right: Booleans  # the other rows of `origin` that must be right

    @property
    def data_rows(self) -> int:
        """How many rows are data. The rest are the walls of `fix` and `bounds`."""
        return self.rows.shape[1] - self.cone.constraints

    def realise(self, required: Booleans) -> tuple[Floats | None, Integers | None]:
        """Return a direction of `origin` that gets these rows right, or a conflict among them."""
        direction, conflict = widest_direction(self.origin.rows, self._with_right(required))
        return direction, None if conflict is None else np.flatnonzero(np.isin(self.kept, conflict))

    def flattened(self, open_rows: Integers, right: Booleans, errors: int) -> "Frame | None":
        """Return a frame of the open rows alone, if they span fewer dimensions.

        Their planes then meet in a flat, and a box that touches it keeps them all open however
        small it is. The other rows are `right`, or are counted in `errors`.
        """
        rows = self.cone.rows[:, open_rows]
        span = row_span(rows)
        if span is None or np.abs(span.T @ (span @ rows) - rows).max() > _ROUNDING:
            return None
        walls = int((open_rows >= self.data_rows).sum())
        counts = self.cone.counts[open_rows]
        cone = replace(self.cone, rows=span @ rows, counts=counts, constraints=walls, offset=errors)
        frame = _whitened(cone, np.linalg.pinv(cone.rows).sum(axis=0))
        kept, right = self.kept[open_rows], self._with_right(right)
        right[kept] = False
        return replace(frame, origin=self.origin, kept=kept, right=right)

    def _with_right(self, required: Booleans) -> Booleans:
        right = self.right.copy()
        right[self.kept] = required
        return right


def frame_of(cone: Cone, incumbent: Floats) -> Frame:
    """Return the frame of a cone, with the incumbent's coefficients on the first axis."""
    return _whitened(cone, cone.direction(incumbent))


def _whitened(cone: Cone, direction: Floats) -> Frame:
    spread, axes = np.linalg.eigh(cone.rows @ cone.rows.T)
    whiten = axes / np.sqrt(np.maximum(spread / (spread[-1] or 1.0), LARGEST_STRETCH**-2))
    first = np.linalg.solve(whiten, direction)
    turn = np.linalg.qr(np.column_stack([first, np.eye(cone.dimension)]))[0]
    to_cone = whiten @ turn * (-1.0 if first @ turn[:, 0] < 0 else 1.0)
    rows = to_cone.T @ cone.rows
    resolved = np.linalg.norm(cone.rows, axis=0) > RESOLUTION
    rows /= np.where(resolved, np.linalg.norm(rows, axis=0), np.inf)
    n = rows.shape[1]
    return Frame(cone, rows, np.linalg.inv(to_cone), cone, np.arange(n), np.zeros(n, dtype=bool))
