"""A cone in whitened coordinates, and boxes on its cube. A small box shrinks every M."""

from dataclasses import dataclass, replace

import numpy as np

from milp_score.base import Booleans, Floats, Integers
from milp_score.geometry import Cone, Frame, frame_of, row_span, scaled_frame

_LEAST_VARIANCE = 1e-6
ROOM = 1e-6  # by which every point of a box clears its walls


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
        """How many rows are data. The rest are the cone's walls."""
        return int(np.searchsorted(self.kept, len(self.cone.counts) - self.cone.constraints))

    def flattened(
        self, open_rows: Integers, right: Booleans, errors: int, nearness: float
    ) -> "View | None":
        """Return a view of the open rows alone, if they lie in or near a subspace.

        Their planes then meet in a flat, and a box that touches it keeps them all open however
        small it is. The other rows are `right`, or are counted in `errors`.
        """
        all_open = len(open_rows) == len(self.kept)
        if all_open or row_span(self.frame.rows[:, open_rows], nearness) is None:
            return None
        frame = frame_of(self.frame.source.take(open_rows))
        if not frame.spans:
            return None
        kept, right = self.kept[open_rows], self.in_cone(right)
        right[kept] = False
        frame = _whitened(frame, np.linalg.solve(frame.gram, frame.rows.sum(axis=1)))
        return View(self.cone, frame, kept, right, errors)

    def in_cone(self, required: Booleans) -> Booleans:
        """Return the rows of the cone that must be right, if these rows of the view must."""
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


@dataclass(frozen=True, eq=False)
class Signs:
    """What a box decides about the rows."""

    wrong: Booleans  # everywhere in the box
    open: Integers  # neither wrong everywhere nor right everywhere
    errors: int  # half-counts that every direction in the box makes


@dataclass(frozen=True, eq=False)
class Box:
    """The whole cube, or a box on one of its faces."""

    view: View
    low: Floats
    high: Floats
    face: int | None = None  # the entry that is -1 or +1

    @classmethod
    def whole(cls, view: View) -> "Box":
        return cls(view, -np.ones(view.frame.rank), np.ones(view.frame.rank))

    def signs(self) -> Signs:
        """Classify the rows. Safe: each row's range is widened by its doubt."""
        frame = self.view.frame
        centre = (self.low + self.high) @ frame.rows
        radius = (self.high - self.low) @ np.abs(frame.rows) + 2 * frame.doubt
        wrong = centre + radius < 0
        errors = self.view.offset + 2 * int(self.view.counts @ wrong)
        return Signs(wrong, np.flatnonzero(~wrong & (centre <= radius)), errors)

    def parts(self, open_rows: Integers) -> list["Box"]:
        """Return the cube's faces, or cut a box across the side that moves its open rows most."""
        if self.face is None:
            ends = [(j, end) for j in range(len(self.low)) for end in (1.0, -1.0)]
            return [replace(self._narrowed(j, end, end), face=j) for j, end in ends]
        reach = np.abs(self.view.frame.rows[:, open_rows]).sum(axis=1) * (self.high - self.low)
        j = int(reach.argmax())
        low, high = self.low[j], self.high[j]
        middle = (low + high) / 2
        return [self._narrowed(j, low, middle), self._narrowed(j, middle, high)]

    def point(self, vector: Floats) -> Floats | None:
        """Return where a vector of the cone meets the box, if it does."""
        b = self.view.frame.point(vector)
        b /= np.abs(b).max() or 1.0
        return b if b.any() and ((self.low <= b) & (b <= self.high)).all() else None

    def walls(self) -> Floats:
        """Return the (d, walls) unit normals of the box's sides, moved outward to leave `ROOM`."""
        axes = np.eye(len(self.low))
        if self.face is None:
            return axes[:, :0]
        outward = self.low[self.face] * axes[self.face]
        sides = np.arange(len(axes)) != self.face
        above = axes - (self.low - 2 * ROOM)[:, None] * outward
        below = (self.high + 2 * ROOM)[:, None] * outward - axes
        normals = np.vstack([outward, above[sides], below[sides]]).T
        return normals / np.linalg.norm(normals, axis=0)

    def _narrowed(self, entry: int, start: float, end: float) -> "Box":
        low, high = self.low.copy(), self.high.copy()
        low[entry], high[entry] = start, end
        return replace(self, low=low, high=high)
