"""Coefficients as functions on a cone, and how far they reach within one cell of it."""

import math
from functools import cached_property

import numpy as np
from scipy.optimize import linprog

from milp_score.base import Floats, Integers
from milp_score.geometry import Cone, Frame, frame_of

_FIRST_ROWS = 40  # per dimension
_VIOLATION = 1e-10
_THIN = 1e-5  # a cell with a smaller margin gets coordinates of its own
_SOLVED, _UNBOUNDED = 0, 3
_LP_OPTIONS = {
    "presolve": False,  # it may not tell unbounded from infeasible
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


class CoefficientMap:
    """At a vector `v` of the cone, entry j is `(entry(j) @ v) / (scale @ v)`.

    With nothing pinned, `scale` is zero, and only an entry's sign has a meaning.
    """

    def __init__(self, cone: Cone) -> None:
        self.cone, space = cone, cone.space
        self.free, self.pinned = space.free, space.pinned
        self._entries = dict(
            zip(space.columns, space.linear(np.eye(space.dimension)).T, strict=True)
        )
        self.scale = np.zeros(space.dimension)
        if space.pinned:
            reference = max(space.pinned, key=lambda j: abs(space.pinned[j]))
            self.scale = self._entries[reference] / space.pinned[reference]

    def unit(self, j: int) -> float:
        """Return the change in an entry that moves the index as much as the fixed terms do."""
        frame = self.cone.frame
        return _length(_along(frame, self._entries[j])) / _length(_along(frame, self.scale))

    def is_loose(self, j: int) -> bool:
        """Say whether an entry can take any value with no effect on a row or a bound."""
        return self._is_new_to(self.cone.frame, j)

    def is_collinear(self, j: int) -> bool:
        """Say whether an entry can change with no effect on a row, if only within its bounds."""
        return self._is_new_to(self._without_bounds, j)

    def _is_new_to(self, frame: Frame, j: int) -> bool:
        if frame.rank == len(self.scale):
            return False
        return frame_of(frame.source.joined(self._entries[j][:, None])).rank > frame.rank

    @cached_property
    def _without_bounds(self) -> Frame:
        cone = self.cone
        if cone.constraints < 2:  # the first wall holds the scale
            return cone.frame
        return frame_of(cone.rows.take(np.arange(len(cone.counts) - cone.constraints + 1)))

    def beyond(self, j: int, sign: int, value: float) -> Cone:
        """Return the part of the cone where `sign` times an entry exceeds `value`."""
        return self.cone.walled(sign * self._entries[j] - value * self.scale)

    def reach(self, fit: Floats, j: int, sign: int) -> float | None:
        """Return the supremum of `sign` times an entry over the cell of a coefficient vector.

        It is a linear program, which starts from the nearest rows and adds those it violates.
        None means that the program failed.
        """
        frame, vector = self.cone.frame, self.cone.space.vector(fit)
        margins = vector @ frame.source.entries / frame.lengths
        is_wall = np.arange(len(margins)) >= len(margins) - self.cone.constraints
        right = np.flatnonzero((margins > 0) | is_wall)
        right = right[np.argsort(margins[right], kind="stable")]
        frame = _around_cell(frame, right, margins[right] / margins.max())
        rows, entry = frame.rows[:, right], sign * _along(frame, self._entries[j])
        objective, scale = entry / _length(entry), _along(frame, self.scale)
        batch = _FIRST_ROWS * len(rows)
        used = np.arange(len(right)) < batch
        while True:
            found = linprog(
                -objective,
                A_ub=-rows[:, used].T,
                b_ub=np.zeros(used.sum()),
                A_eq=scale[None] / _length(scale),
                b_eq=[1.0],
                bounds=(None, None),
                options=_LP_OPTIONS,
            )
            if found.status == _SOLVED:
                slack = np.where(used, 0.0, found.x @ rows)
                violated = np.flatnonzero(slack < -_VIOLATION)
                if not len(violated):
                    return float(objective @ found.x) * _length(entry) / _length(scale)
                used[violated[np.argsort(slack[violated])[:batch]]] = True
            elif used.all():
                return math.inf if found.status == _UNBOUNDED else None
            else:
                used[: 4 * used.sum()] = True


def _around_cell(frame: Frame, right: Integers, margins: Floats) -> Frame:
    """Return a frame in which a thin cell is wide, by whitening its rows over their margins."""
    if not (margins[margins > 0] < _THIN).any() or len(right) < frame.rank:
        return frame
    rows = frame.rows[:, right] / np.where(margins > 0, margins, 1.0)
    _, sizes, principal = np.linalg.svd(np.linalg.qr(rows.T, mode="r"))
    return frame.turned(principal / np.maximum(sizes, 1.0)[:, None])


def _along(frame: Frame, function: Floats) -> Floats:
    """Return a linear function of the cone's vectors as one of a frame's points."""
    return frame.axes[:, : len(function)] @ function


def _length(vector: Floats) -> float:
    return float(np.hypot.reduce(vector, initial=0.0))
