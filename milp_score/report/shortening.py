"""Coefficients with few decimals that classify every row as a fit does."""

import itertools
import math
import time
from dataclasses import replace

import highspy
import numpy as np

from milp_score.base import Floats, InputError, Integers
from milp_score.model import Options, Problem, Result, enough_decimals, recount_test, rounded

_KEPT_MARGIN = 1e-3  # the share of its distance from the boundary that each row keeps
_NEW_ROWS = 60
_NODES = 200
_LARGEST_ENTRY = 1e9


def shortest(result: Result, time_limit: float | None = 10) -> Result:
    """Return the fit with admissible coefficients of few decimals and the same errors.

    The longest coefficient loses a decimal at a time, while all may move within the fit's cell,
    until a short search finds none to spare. After `time_limit` seconds, it keeps the best.
    """
    problem, fit = result.problem, result.coefficients
    if problem is None:
        raise InputError("A loaded result holds no data to recount; fit it again.")
    end = time.perf_counter() + (Options(time_limit=time_limit).time_limit or math.inf)
    spec, has_same_errors = problem.spec, recount_test(problem, fit)
    moving = np.array(
        [j for j in np.flatnonzero(fit) if j not in spec.fixed and spec.low[j] < spec.high[j]], int
    )

    def whole(values: Floats) -> Floats:
        coefficients = fit.copy()
        coefficients[moving] = values
        return coefficients

    def holds(values: Floats) -> bool:
        short = whole(values)
        # Decimals that land on a constraint could break it in float64, as 0.1 + 0.2 <= 0.3 does.
        is_clear = all(
            c.has_room(short) if c.has_room(fit) else abs(c.value(short)) <= abs(c.value(fit))
            for c in spec.constraints
        )
        return is_clear and spec.admits(short) and has_same_errors(short)

    decimals = enough_decimals(fit[moving], np.zeros(len(moving), int), holds)
    best, cell = rounded(fit[moving], decimals), _Cell(problem, fit, moving)
    may_shorten = decimals > 0
    while may_shorten.any() and time.perf_counter() < end:
        longest = np.argmax(decimals * may_shorten)
        fewer = decimals - (np.arange(len(moving)) == longest)
        found = rounded(best, fewer)
        if holds(found) or holds(found := cell.nearest(fewer, end)):
            best, decimals = found, fewer
        may_shorten[longest] = decimals is fewer and fewer[longest] > 0
    notes = [] if spec.fixed else ["The coefficients were shortened, so their length is not 1."]
    if time.perf_counter() >= end:
        notes.append("Time ran out while shortening the coefficients; shorter ones may exist.")
    p, short = len(result.coef), whole(best)
    return replace(
        result,
        coef=short[:p],
        intercept=float(short[p:].sum()),
        notes=tuple(dict.fromkeys([*result.notes, *notes])),
    )


class _Cell:
    """The changes of the moving entries that leave each row on its side: `changes @ rows > -1`."""

    def __init__(self, problem: Problem, fit: Floats, moving: Integers) -> None:
        spec, index = problem.spec, problem.index(fit)
        counted = np.flatnonzero((problem.weights > 0) & (index != 0))
        design = problem.design(moving.tolist(), counted)
        self.rows, self.sizes = design / index[counted], np.abs(design).mean(axis=1)
        for constraint in (c for c in spec.constraints if c.has_room(fit)):
            wall = [float(dict(constraint.terms).get(j, 0)) for j in moving.tolist()]
            self.rows = np.column_stack([self.rows, np.array(wall) / constraint.value(fit)])
        # Without `fix` the cell is a cone, which would reach whole numbers by growing.
        reach = np.inf if spec.fixed else 1.0
        self.low, self.high = (
            np.maximum(spec.low[moving], -reach),
            np.minimum(spec.high[moving], reach),
        )
        self.fit = fit[moving]

    def nearest(self, decimals: Integers, end: float) -> Floats:
        """Return a point of the cell with these decimals, near the fit, or NaN if none is found.

        It is an integer program in the steps from the rounded fit, which adds the rows it violates.
        """
        start, units = rounded(self.fit, decimals), 10.0**-decimals
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("mip_max_nodes", _NODES)
        highs.setOptionValue("mip_max_improving_sols", 1)  # any point will do
        highs.setOptionValue("mip_heuristic_run_feasibility_jump", False)
        size, costs = len(start), units * self.sizes
        columns = np.arange(size, dtype=np.int32)
        low, high = (self.low - start) / units, (self.high - start) / units
        highs.addVars(size, np.ceil(low - 1e-9), np.floor(high + 1e-9))
        highs.changeColsIntegrality(size, columns, np.ones(size, np.uint8))
        # One more variable is the largest move of the index that any step causes.
        highs.addCol(1.0, 0.0, np.inf, 0, columns[:0], costs[:0])
        for j, sign in itertools.product(columns, (-1, 1)):
            entries = np.array([sign * costs[j] / costs.max(), 1.0])
            highs.addRow(0.0, np.inf, 2, np.array([j, size], np.int32), entries)
        needed = _KEPT_MARGIN - 1 - (start - self.fit) @ self.rows
        added = np.zeros(len(needed), bool)
        while (left := end - time.perf_counter()) > 0:
            highs.setOptionValue("time_limit", left)
            highs.run()
            if not (solution := highs.getSolution()).value_valid:
                break
            change = np.rint(solution.col_value[:size]) * units
            shortfalls = np.where(added, 0, needed - change @ self.rows)
            if not (shortfalls > 0).any():
                return rounded(start + change, decimals)
            worst = np.argsort(-shortfalls)[: min(_NEW_ROWS, np.count_nonzero(shortfalls > 0))]
            added[worst] = True
            for i in worst:
                row = self.rows[:, i] * units
                divisor = max(1.0, np.abs(row).max() / _LARGEST_ENTRY)
                highs.addRow(needed[i] / divisor, np.inf, size, columns, row / divisor)
        return np.full(len(start), np.nan)
