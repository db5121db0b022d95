"""Boxes on the surface of a cube of directions. A smaller box fixes rows and shrinks every M."""

from dataclasses import dataclass, replace

import numpy as np

from milp_score.arrays import Booleans, Floats, Integers
from milp_score.milp.frames import View

_CORE = 0.3
ROOM = 1e-6  # by which every point of a box clears its walls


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
        sides = [(low, middle), (middle, high)]
        if middle == 0 and self.low[0] == 1:
            # Halving would put the incumbent, where the bound is weakest, in both halves.
            core = _CORE * high
            sides = [(-core, core), (low, -core), (core, high)]
        return [self._narrowed(j, *side) for side in sides]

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
