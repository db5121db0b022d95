"""Coefficients as functions on a cone, and how far they reach within one cell of it."""

import math
from functools import cached_property

import numpy as np
from scipy.optimize import linprog

from milp_score.base import Floats, Integers
from milp_score.geometry import Cell, Cone, Frame, around_cell, decide, frame_of
from milp_score.model import CONSTANT

_FIRST_ROWS = 40  # per dimension
_VIOLATION = 1e-10
_SOLVED = 0
_CLOSE = 1e-7
_FAR = 1e9  # a cell that reaches this many times an entry's size is unbounded
_BISECTIONS = 70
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
        # An entry that an equation ties to others varies with them, or else is a constant.
        varying = [j for j, linear in space.face.tied.items() if linear.keys() - {CONSTANT}]
        self.free, self.pinned = sorted(space.free + varying), space.pinned
        self.constants = dict(space.pinned) | {
            j: float(linear.get(CONSTANT, 0)) for j, linear in space.face.tied.items()
        }
        functions = space.linear(np.eye(space.dimension)).T
        self._entries = dict(zip(space.columns, functions, strict=True))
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
        bounds = cone.constraints - bool(self.pinned)  # one wall holds the scale
        if not bounds:
            return cone.frame
        return frame_of(cone.rows.take(np.arange(len(cone.counts) - bounds)))

    def beyond(self, j: int, sign: int, value: float) -> Cone:
        """Return the part of the cone where `sign` times an entry exceeds `value`."""
        return self.cone.walled(sign * self._entries[j] - value * self.scale)

    def reach(self, fit: Floats, j: int, sign: int) -> float:
        """Return the supremum of `sign` times an entry over the cell of a coefficient vector.

        A linear program proposes it. Unless the cell comes close to that, bisection
        takes over, since the program's own tolerances can hide rows of very uneven size.
        """
        vector, low = self.cone.space.vector(fit), sign * fit[j]
        margins = vector @ self.cone.rows.entries / self.cone.frame.lengths
        right = (margins > 0) | (np.arange(len(margins)) >= len(margins) - self.cone.constraints)

        def passes(value: float) -> bool:
            frame = self.beyond(j, sign, value).frame
            return isinstance(decide(frame, np.append(right, True), lambda: None), Cell)

        order = np.flatnonzero(right)[np.argsort(margins[right], kind="stable")]
        proposed = self._by_linear_program(around_cell(self.cone.frame, vector), order, j, sign)
        size = abs(low) + self.unit(j)
        high = proposed - _CLOSE * (proposed - low) if math.isfinite(proposed) else _FAR * size
        if high <= low or passes(high):
            # The program may also have stopped short, and the next one would again, for ever.
            is_short = math.isfinite(proposed) and passes(_FAR * (size + abs(proposed)))
            return math.inf if is_short else max(low, proposed)
        for _ in range(_BISECTIONS):
            low, high = (middle, high) if passes(middle := (low + high) / 2) else (low, middle)
        return low

    def _by_linear_program(self, frame: Frame, right: Integers, j: int, sign: int) -> float:
        """Start from the nearest rows, and add those that the solution violates."""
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
                return math.inf
            else:
                used[: 4 * used.sum()] = True


def _along(frame: Frame, function: Floats) -> Floats:
    """Return a linear function of the cone's vectors as one of a frame's points."""
    return frame.axes[:, : len(function)] @ function


def _length(vector: Floats) -> float:
    return float(np.hypot.reduce(vector, initial=0.0))
