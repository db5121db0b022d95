"""Widen the ranges cell by cell, until the exact search finds no optimal cell beyond them."""

import math
from itertools import chain

import numpy as np

from milp_score.base import Booleans, Floats
from milp_score.engines.enumeration import Enumerator, Support
from milp_score.geometry import make_cone
from milp_score.model import Problem, half_counts, space_around, spaces_of, tie_width
from milp_score.ranges.cells import CoefficientMap
from milp_score.runtime import Run, Workers

TOLERANCE = 1e-6
_ROUNDING = 1e-11
SIGNS = (-1, 1)
Cells = list[tuple[CoefficientMap, Floats]]  # a cone, and an optimal fit in it


class RangeSearch:
    """`ends[sign][j]` is the largest value of `sign` times entry j that an optimal fit approaches.

    On the unit sphere, `reference` is the entry that is held at plus or minus its fitted value.
    """

    def __init__(self, problem: Problem, fit: Floats, reference: int | None) -> None:
        spec = problem.spec
        self.problem, self._fit, self._reference = problem, fit, reference
        self._scaled = problem if reference is None else _held(problem, reference, fit[reference])
        self._limit = half_counts(problem, fit) + tie_width(problem) + 1
        self._bounds = {-1: -spec.low, 1: spec.high}
        self.ends = {sign: sign * fit for sign in SIGNS}
        self.settled = {sign: np.zeros(spec.size, bool) for sign in SIGNS}
        self.doubtful = {sign: np.zeros(spec.size, bool) for sign in SIGNS}
        self.collinear = np.zeros(spec.size, bool)
        self.lacks_reference = False

    def own_cell(self) -> None:
        """Take in the fit's own cell, so that even an instant time limit gives a range."""
        self._take_cell(CoefficientMap(make_cone(space_around(self._scaled, self._fit))), self._fit)

    def other_cells(self, workers: Workers, run: Run) -> None:
        """Search every support that may hold an optimal fit."""
        enumerator, spec = Enumerator(self.problem, workers), self.problem.spec
        own = spec.groups_of(self._fit)
        is_single = sum(math.comb(len(spec.groups), size) for size in spec.sizes) == 1

        def visit(support: Support) -> None:
            if support != own:
                self._support(support, workers, only=is_single)

        self._support(own, workers, only=not spec.groups)
        enumerator.visit_supports(spec.sizes, lambda: self._limit, visit, run)
        for sign in SIGNS:
            self.settled[sign][:] = True

    def _support(self, support: Support, workers: Workers, only: bool) -> None:
        columns = self.problem.spec.columns_of(support)
        has_scale = self._reference is None or self._reference in columns
        enumerator = Enumerator(self._scaled if has_scale else self.problem, workers)
        cells: Cells = []
        spaces = spaces_of(enumerator.problem, columns)
        if has_scale and self._reference is not None:
            # On a face the reference can be 0, with ties that no fit of another size matches.
            faces = spaces_of(self.problem, columns)
            spaces = chain(spaces, (s for s in faces if s.face.tied.get(self._reference) == {}))
        for cone in map(make_cone, spaces):
            found = enumerator.any_in(cone, lambda: self._limit, self._fit)
            if found.coefficients is not None:
                cells.append((CoefficientMap(cone), found.coefficients))
                self._take_cell(*cells[-1])
            elif not found.is_complete:
                for sign in SIGNS:
                    self.doubtful[sign][:] = True
        self.lacks_reference |= any(not chart.pinned for chart, _ in cells)
        for j in columns:
            for sign in SIGNS:
                for chart, fit in cells:
                    if j in chart.free:
                        self._push(enumerator, chart, fit, j, sign)
                self.settled[sign][j] = only

    def _take_cell(self, chart: CoefficientMap, fit: Floats) -> None:
        """Widen every range by one optimal cell."""
        values = np.zeros(len(self._fit))  # a column that is not selected has the coefficient 0
        values[list(chart.constants)] = list(chart.constants.values())
        values[chart.free] = np.nan
        for sign in SIGNS:
            np.fmax(self.ends[sign], sign * values, out=self.ends[sign])
        for j in chart.free:
            self.collinear[j] |= chart.is_collinear(j)
            for sign in SIGNS:
                if chart.is_loose(j):
                    self.ends[sign][j] = math.inf
                elif chart.pinned and not self._is_widest(j, sign):
                    self._extend(chart, fit, j, sign)

    def _is_widest(self, j: int, sign: int) -> bool:
        return bool(self.ends[sign][j] >= self._bounds[sign][j])

    def _unit(self, chart: CoefficientMap, j: int) -> float:
        """Return an entry's natural size, or that of its range so far if that is smaller."""
        return min(chart.unit(j), max(abs(self.ends[sign][j]) for sign in SIGNS) or math.inf)

    def _extend(self, chart: CoefficientMap, fit: Floats, j: int, sign: int) -> None:
        reach, bound = chart.reach(fit, j, sign), self._bounds[sign][j]
        noise = _ROUNDING * self._unit(chart, j)
        if math.isclose(reach, bound, rel_tol=_ROUNDING, abs_tol=noise) or reach > bound:
            reach = bound
        self.ends[sign][j] = max(self.ends[sign][j], 0.0 if abs(reach) < noise else reach)

    def _push(
        self, enumerator: Enumerator, chart: CoefficientMap, fit: Floats, j: int, sign: int
    ) -> None:
        """Move one end outward until no optimal cell of the cone lies beyond it."""
        ends, hint = self.ends[sign], fit
        while not self._is_widest(j, sign):
            wall = (
                ends[j] + TOLERANCE * (abs(ends[j]) + self._unit(chart, j)) if chart.pinned else 0.0
            )
            found = enumerator.any_in(chart.beyond(j, sign, wall), lambda: self._limit, hint)
            if found.coefficients is None:
                self.doubtful[sign][j] |= not found.is_complete
                return
            hint, before = found.coefficients, ends[j]
            if chart.pinned:
                self._extend(chart, hint, j, sign)
            else:  # relative to a reference of 0, any nonzero coefficient is infinite
                ends[j] = math.inf
            if ends[j] == before:
                self.doubtful[sign][j] = True
                return

    def is_exact(self, sign: int) -> Booleans:
        """Say of each end whether it is proved. One that cannot move needs no search."""
        stuck = self.ends[sign] >= self._bounds[sign]
        if self.problem.spec.groups:  # beyond a bound that excludes 0, 0 is still to be had
            stuck &= (self.ends[sign] >= 0) | np.isin(range(len(stuck)), self.problem.spec.always)
        for j, values in self.problem.spec.fixed.items():
            stuck[j] = self.ends[sign][j] >= max(sign * value for value in values)
        return stuck | (self.settled[sign] & ~self.doubtful[sign])


def _held(problem: Problem, reference: int, value: float) -> Problem:
    """Return the problem with its scale fixed on one entry, of either sign."""
    spec = problem.spec
    group = next((group for group in spec.groups if reference in group), ())
    fixed = {reference: (float(value), -float(value))}
    return problem.with_spec(fixed=fixed, keep=spec.keep + group)
