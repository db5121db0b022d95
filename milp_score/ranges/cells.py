"""Coefficients as functions on a cone, and how far they reach within one cell of it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.optimize import linprog

from milp_score.arrays import Floats
from milp_score.presolve import Cone, admissible_space, row_span

_FIRST_ROWS = 40  # per dimension
_VIOLATION = 1e-10
_OUTSIDE_SPAN = 1e-7
_SOLVED, _UNBOUNDED = 0, 3
_LP_OPTIONS = {
    "presolve": False,  # it may not tell unbounded from infeasible
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


class Chart:
    """At a direction `u` of the cone, entry j is `(entry(j) @ u) / (scale @ u)`.

    With nothing pinned, `scale` is zero, and only an entry's sign has a meaning.
    """

    def __init__(self, cone: Cone) -> None:
        self.cone, columns = cone, cone.scaling.columns
        self.free = [j for j in columns if j not in cone.pinned]
        self._scaled = dict(
            zip(columns, cone.scaling.backward(np.eye(len(columns))).T, strict=True)
        )
        self.scale = np.zeros(cone.dimension)
        if cone.pinned:
            reference = max(cone.pinned, key=lambda j: abs(cone.pinned[j]))
            self.scale = self.entry(reference) / cone.pinned[reference]

    def entry(self, j: int) -> Floats:
        return self._scaled[j] if self.cone.basis is None else self.cone.basis @ self._scaled[j]

    def unit(self, j: int) -> float:
        """Return the change in an entry that moves the index as much as the fixed terms do."""
        return _length(self.entry(j)) / _length(self.scale)

    def is_loose(self, j: int) -> bool:
        """Say whether an entry can take any value with no effect on a row or a bound."""
        return self._leaves(j, self.cone.basis)

    def is_collinear(self, j: int) -> bool:
        """Say whether an entry can change with no effect on a row, if only within its bounds."""
        return self._leaves(j, self._data_span)

    def _leaves(self, j: int, span: Floats | None) -> bool:
        if span is None:
            return False
        entry, space = self._scaled[j], self._space
        entry = entry if space is None else space @ entry @ space
        return _length(entry - span @ entry @ span) > _OUTSIDE_SPAN * _length(entry)

    @cached_property
    def _space(self) -> Floats | None:
        return admissible_space(self.cone.problem, self.cone.scaling, self.cone.pinned)[0]

    @cached_property
    def _data_span(self) -> Floats | None:
        cone = self.cone
        # The first wall holds the scale, and the others are bounds.
        span = row_span(cone.rows[:, : len(cone.counts) - max(0, cone.constraints - 1)])
        if span is None or cone.basis is None:
            return cone.basis if span is None else span
        return span @ cone.basis

    def beyond(self, j: int, sign: int, value: float) -> Cone:
        """Return the part of the cone where `sign` times an entry exceeds `value`."""
        cone, wall = self.cone, sign * self.entry(j) - value * self.scale
        return replace(
            cone,
            rows=np.column_stack([cone.rows, wall / _length(wall)]),
            counts=np.append(cone.counts, cone.problem.counts.sum() + 1),
            constraints=cone.constraints + 1,
        )

    def reach(self, direction: Floats, j: int, sign: int) -> float | None:
        """Return the supremum of `sign` times an entry over a direction's cell.

        It is a linear program, which starts from the nearest rows and adds those it violates.
        None means that the program failed.
        """
        margins = direction @ self.cone.rows
        right = np.flatnonzero(margins > 0)
        rows = self.cone.rows[:, right[np.argsort(margins[right], kind="stable")]]
        objective, scale = sign * self.entry(j) / _length(self.entry(j)), self.scale[None]
        batch = _FIRST_ROWS * len(rows)
        used = np.arange(len(right)) < batch
        while True:
            found = linprog(
                -objective,
                A_ub=-rows[:, used].T,
                b_ub=np.zeros(used.sum()),
                A_eq=scale / _length(self.scale),
                b_eq=[1.0],
                bounds=(None, None),
                options=_LP_OPTIONS,
            )
            if found.status == _SOLVED:
                slack = np.where(used, 0.0, found.x @ rows)
                violated = np.flatnonzero(slack < -_VIOLATION)
                if not len(violated):
                    return float(objective @ found.x) * self.unit(j)
                used[violated[np.argsort(slack[violated])[:batch]]] = True
            elif used.all():
                return math.inf if found.status == _UNBOUNDED else None
            else:
                used[: 4 * used.sum()] = True


def _length(vector: Floats) -> float:
    return float(np.hypot.reduce(vector, initial=0.0))
