"""Minimise the errors plus a price for each selected column."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

from milp_score import heuristics
from milp_score.base import Floats, HalfCounts, InputError
from milp_score.engines.enumeration import INFINITE_COUNT, Enumerator
from milp_score.model import (
    MAX_COLUMNS,
    MAX_MAGNITUDE,
    Problem,
    Result,
    Status,
    blurred_ties,
    tie_width,
)
from milp_score.runtime import Run, Workers
from milp_score.selection import text
from milp_score.selection.models import least_size
from milp_score.solving import Analysis, Budget

_PATIENCE = 3  # sizes that the warm starts try beyond the best so far
_SEARCH_SHARE = 0.9  # the rest is for the final fit


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedFit(Analysis):
    """What `solve_penalised` returns. `status` is about all sizes, and `fit.status` about one."""

    fit: Result
    penalty: float
    size: int  # how many columns or groups are selected
    objective: float  # errors + penalty * size
    lower_bound: float  # on the objective

    __str__ = text.penalised_text


def solve_penalised(
    X: Any,
    y: Any = None,
    penalty: float | None = None,
    sparsity: int | None = None,
    **arguments: Any,
) -> PenalisedFit:
    """Minimise `errors + penalty * size`. Among equals, the smallest model wins.

    Args:
        X, y: Covariates and outcomes, or a table and a formula as for `solve_table`.
        penalty: The errors, in the units of the weights, that a column or group must save.
        sparsity: The largest size allowed. Without it, every size is searched or ruled out.
        arguments: Those of `solve` or `solve_table`. `time_limit` covers all sizes.
    """
    is_number = isinstance(penalty, Real) and not isinstance(penalty, bool)
    if penalty is None or not (is_number and 0 <= penalty <= MAX_MAGNITUDE):
        raise InputError(f"`penalty` is {penalty!r}; give a finite number of errors, at least 0.")
    limit = MAX_COLUMNS if sparsity is None else sparsity
    budget = Budget.of(X, y, {"sparsity": limit, **arguments})
    return budget.conduct("The penalised fit", _penalised, budget, float(penalty))


def _penalised(budget: Budget, penalty: float) -> PenalisedFit:
    problem, sizes = budget.problem, _BestOfAllSizes(budget.problem, penalty)
    with budget.walk("penalised", _SEARCH_SHARE) as workers:
        sizes.warm_start(budget)
        if budget.options.method != "heuristic":
            sizes.prove(budget.run, workers)
    fit = budget.solve(problem.with_spec(sparsity=sizes.size), 1.0, sizes.coefficients)
    size = len(problem.spec.groups_of(fit.coefficients))
    objective = fit.errors + penalty * size
    hidden = blurred_ties(problem, objective) if objective else 0.0
    proved = sizes.open_size is None and fit.status is Status.OPTIMAL and not hidden
    bound = objective if proved else max(0.0, min(objective, sizes.lower_bound()) - hidden)
    return PenalisedFit(*budget.ending(proved), fit, penalty, size, objective, bound)


class _BestOfAllSizes:
    """The best fit over all sizes, and what a fit of another size must achieve to beat it."""

    def __init__(self, problem: Problem, penalty: float) -> None:
        spec = problem.spec
        self.problem, self.penalty, self._slack = problem, penalty, tie_width(problem)
        self.sizes = range(least_size(problem, 0), min(spec.sparsity or 0, len(spec.groups)) + 1)
        self.coefficients: Floats | None = None
        self.size, self.errors = self.sizes.start, INFINITE_COUNT
        self.open_size: int | None = self.sizes.start  # the least that is not yet ruled out

    def cutoff(self, size: int) -> int:
        """Return the half-counts that a fit of this size must stay below."""
        if self.coefficients is None:
            return INFINITE_COUNT
        saved = 2 * self.penalty / self.problem.unit * (self.size - size)
        saved = max(-INFINITE_COUNT / 2, min(INFINITE_COUNT / 2, saved))
        if math.isclose(saved, round(saved), rel_tol=1e-14):  # a penalty of 0.1 means a tenth
            saved = round(saved)
        if size < self.size:
            return self.errors + math.floor(saved) + 1 + self._slack
        return self.errors + math.ceil(saved) - self._slack * (size > self.size)

    def offer(self, coefficients: Floats, errors: int) -> None:
        size = max(self.sizes.start, len(self.problem.spec.groups_of(coefficients)))
        if errors < self.cutoff(size):
            self.coefficients, self.size, self.errors = coefficients, size, errors

    def warm_start(self, budget: Budget) -> None:
        previous = None
        for size in self.sizes:
            if size > self.size + _PATIENCE or self.cutoff(size) <= 0:
                break
            run = budget.run_of(self.problem.with_spec(sparsity=size), _SEARCH_SHARE)
            try:
                if previous is not None:
                    run.offer(previous)
                heuristics.warm_start(run)
            finally:
                if run.counted:
                    self.offer(run.incumbent, run.errors)
            previous = run.incumbent

    def prove(self, run: Run, workers: Workers) -> None:
        """Search each size only for fits that would win, which is far less than solving it."""

        def report(coefficients: Floats, errors: HalfCounts) -> None:
            self.offer(coefficients, errors)
            run.offer(coefficients)

        for size in self.sizes:
            self.open_size, cutoff = size, partial(self.cutoff, size)
            if cutoff() <= 0:
                break
            if self.coefficients is not None:
                run.offer(self.coefficients)
            run.begin(f"size {size}")
            enumerator = Enumerator(self.problem.with_spec(sparsity=size), workers)
            if enumerator.best_anywhere(cutoff, self.coefficients, report).dual_bound < cutoff():
                return
        self.open_size = None

    def lower_bound(self) -> float:
        best = self.problem.weight_of(HalfCounts(self.errors)) + self.penalty * self.size
        return best if self.open_size is None else min(best, self.penalty * self.open_size)
