"""The fit's cell: the coefficients that make the same prediction for every row.

No resample can tell them apart. The cell is negligible if rows crowd the boundary, but not if the
covariates lie on a lattice or leave a gap there.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from milp_score.base import Booleans, Floats
from milp_score.inference.sample import Sample

_OBLIQUE_DIRECTIONS = 4  # besides those of the coefficients
_FAR = 1e4  # in standard deviations of the index; a cell that reaches this far has no end
_ROWS_PER_ROUND = 100
_SLACK = 1e-6  # above the linear program's own tolerance


class UnmeasuredCell(ArithmeticError):
    """A linear program failed, so the cell may be of any size."""


@dataclass(frozen=True, eq=False)
class CellExtent:
    """The corners of a cell, and the coefficients in which it has no lower or no upper end."""

    corners: Floats  # (corners, coefficients), less the estimate
    below: Booleans
    above: Booleans

    def widen(self, errors: Floats, seed: int) -> Floats:
        """Add to each draw of the error a random corner, with a random sign."""
        if not len(self.corners):
            return errors
        both_ways = np.vstack([self.corners, -self.corners])
        return errors + np.random.default_rng(seed).choice(both_ways, len(errors))


def cell_extent(sample: Sample, poll: Callable[[], object] = bool) -> CellExtent:
    """Find the farthest corner in each coefficient, and in a few other directions, both ways."""
    spread, free = sample.index.std(), np.flatnonzero(sample.free)
    room = np.abs(sample.index) / spread
    approach = sample.covariates * np.where(sample.index > 0, -1, 1)[:, None]
    watched = room <= np.sort(room)[:_ROWS_PER_ROUND][-1]

    def farthest(direction: Floats) -> Floats:
        """Maximise over the watched rows, and watch more until no other row changes side."""
        while True:
            poll()
            found = linprog(
                -direction / np.linalg.norm(direction),
                approach[watched],
                room[watched],
                bounds=(-_FAR, _FAR),
            )
            if not found.success:
                raise UnmeasuredCell(
                    "The coefficients that predict as the fit does could not be measured "
                    f"({found.message}); drop outlying rows or nearly collinear columns."
                )
            step = found.x
            overshoot = np.where(watched, 0, approach @ step - room)
            crossed = np.flatnonzero(overshoot > _SLACK)
            if not crossed.size:
                return np.asarray(step)
            watched[crossed[np.argsort(room[crossed])[:_ROWS_PER_ROUND]]] = True

    oblique = np.random.default_rng(0).normal(size=(_OBLIQUE_DIRECTIONS, sample.dimension))
    directions = np.vstack([sample.axes[free], oblique])
    steps = np.array([[farthest(way * direction) for direction in directions] for way in (-1, 1)])
    # A coefficient has no end only if it moves far itself: others may run away while it stays.
    moved = np.abs(np.sum(steps * directions, axis=2)) / np.linalg.norm(directions, axis=1)
    endless = np.zeros((2, len(sample.names)), bool)
    endless[:, free] = moved[:, : len(free)] > np.sqrt(_FAR)
    corners = steps[np.abs(steps).max(axis=2) < np.sqrt(_FAR)]
    return CellExtent(spread * corners @ sample.axes.T, *endless)
