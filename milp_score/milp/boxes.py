"""Boxes on the surface of a cube of directions. A smaller box fixes rows and shrinks every M."""

from dataclasses import dataclass, replace

import numpy as np

from milp_score.arrays import Booleans, Floats, Integers
from milp_score.milp.frames import LARGEST_STRETCH, Frame
from milp_score.scaling import RESOLUTION

_CORE = 0.3


@dataclass(frozen=True, eq=False)
class Signs:
    """What a box decides about the rows."""

    wrong: Booleans  # everywhere in the box
    open: Integers  # neither wrong everywhere nor right everywhere
    errors: int  # half-counts that every direction in the box makes


@dataclass(frozen=True, eq=False)
class Box:
    """The whole cube, or a box on one of its faces."""

    frame: Frame
    low: Floats
    high: Floats
    face: int | None = None  # the entry that is -1 or +1

    @classmethod
    def whole(cls, frame: Frame) -> "Box":
        return cls(frame, -np.ones(len(frame.rows)), np.ones(len(frame.rows)))

    def signs(self) -> Signs:
        """Classify the rows. Rounding can misjudge only one far inside the resolution."""
        rows, cone = self.frame.rows, self.frame.cone
        centre, radius = (self.low + self.high) @ rows, (self.high - self.low) @ np.abs(rows)
        wrong = centre + radius <= 0
        errors = cone.offset + 2 * int(cone.counts @ wrong)
        return Signs(wrong, np.flatnonzero(~wrong & (centre < radius)), errors)

    def parts(self, open_rows: Integers) -> list["Box"]:
        """Return the cube's faces, or cut a box across the side that moves its open rows most."""
        if self.face is None:
            ends = [(j, end) for j in range(len(self.low)) for end in (1.0, -1.0)]
            return [replace(self._narrowed(j, end, end), face=j) for j, end in ends]
        reach = np.abs(self.frame.rows[:, open_rows]).sum(axis=1) * (self.high - self.low)
        j = int(reach.argmax())
        low, high = self.low[j], self.high[j]
        middle = (low + high) / 2
        sides = [(low, middle), (middle, high)]
        if middle == 0 and self.low[0] == 1:
            # Halving would put the incumbent, where the bound is weakest, in both halves.
            core = _CORE * high
            sides = [(-core, core), (low, -core), (core, high)]
        return [self._narrowed(j, *side) for side in sides]

    def point(self, direction: Floats) -> Floats | None:
        """Return where a direction of the cone meets the box, if it does."""
        b = self.frame.from_cone @ direction
        b /= np.abs(b).max() or 1.0
        return b if b.any() and ((self.low <= b) & (b <= self.high)).all() else None

    def walls(self) -> Floats:
        """Return the (d, walls) unit normals of the box's sides, in the cone's coordinates.

        They are moved outward until every point of the box clears them by the resolution, so that
        no conflict can lose a cell whose centre is close to a side.
        """
        axes, d = self.frame.from_cone, len(self.low)
        if self.face is None:
            return np.empty((d, 0))
        room = 2 * RESOLUTION * LARGEST_STRETCH * np.sqrt(d)
        outward = self.low[self.face] * axes[self.face]
        sides = np.arange(d) != self.face
        above = axes - (self.low - room)[:, None] * outward
        below = (self.high + room)[:, None] * outward - axes
        normals = np.vstack([outward, above[sides], below[sides]]).T
        return normals / np.linalg.norm(normals, axis=0)

    def _narrowed(self, entry: int, start: float, end: float) -> "Box":
        low, high = self.low.copy(), self.high.copy()
        low[entry], high[entry] = start, end
        return replace(self, low=low, high=high)
