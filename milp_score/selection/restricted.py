"""The best fit among the supports that hold, or lack, given groups."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from milp_score.base import Floats, HalfCounts, InputError
from milp_score.engines.enumeration import Support
from milp_score.model import Result, Status, half_counts, tie_width
from milp_score.selection.models import IMPOSSIBLE, UNKNOWN, Scored, selected_columns
from milp_score.solving import Budget


class RestrictedFits:
    """Solves restrictions of one sparse problem, and remembers what holds for all of them."""

    def __init__(self, budget: Budget) -> None:
        problem = budget.problem
        if problem.spec.sparsity is None:
            raise InputError("`sparsity` is not given; say how many columns a model may select.")
        if budget.options.method == "heuristic":
            raise InputError("`method` is 'heuristic', but comparing models takes proofs; drop it.")
        self.problem, self.spec, self.budget = problem, problem.spec, budget
        self.size = min(problem.spec.sparsity, len(problem.spec.groups))
        self.slack = tie_width(problem)
        self.best = UNKNOWN
        self.ranked: Sequence[Scored] = ()  # the best irreducible supports in order, with no gap
        self.unranked_bound = 0  # holds for the supports that contain none of those
        self._without: dict[int, Scored] = {}

    def fit(self, share: float) -> Result:
        """Solve the whole problem."""
        result = self.budget.solve(self.problem, share)
        self.best = self._scored(result, result.coefficients, ())
        self.budget.run.offer(result.coefficients)
        self.budget.run.raise_bound(HalfCounts(self.best.low), result.engine)
        return result

    def containing(self, groups: Support, share: float, more: int = 0) -> Scored:
        """Return the best support of these groups and at most `more` others."""
        if not self.spec.columns_of(groups) and not more:
            return IMPOSSIBLE
        if self.budget.deadline.interrupted:
            return Scored(groups, self.best.low, UNKNOWN.high)
        keep = tuple(sorted(self.spec.keep + selected_columns(self.spec, groups)))
        narrower = self.problem.with_spec(keep=keep, sparsity=more)
        if not narrower.spec.is_feasible:
            return IMPOSSIBLE
        result = self.budget.solve(narrower, share, self.best.coefficients)
        return self._scored(result, result.coefficients, groups)

    def without(self, group: int, share: float) -> Scored:
        """Return the best support that lacks a group."""
        if group not in self._without:
            known = [scored for scored in (self.best, *self.ranked) if group not in scored.support]
            exact = known and known[0].exact
            self._without[group] = known[0] if exact else self._solve_without(group, share)
        return self._without[group]

    def _solve_without(self, group: int, share: float) -> Scored:
        spec = self.spec
        left_out = [group, *(g for g, own in spec.ancestors.items() if group in own)]
        if len(spec.groups) == len(left_out) or self.size == 0:
            return self.containing((), share)
        floor = max(self.best.low, self.unranked_bound)
        if self.budget.deadline.interrupted:
            return Scored((), floor, UNKNOWN.high)
        entries = np.delete(np.arange(spec.size), selected_columns(spec, left_out))
        start = None if self.best.coefficients is None else self.best.coefficients[entries]
        narrower = self.problem.take_entries(entries.tolist()).with_spec(sparsity=self.size)
        if not narrower.spec.is_feasible:
            return IMPOSSIBLE
        result = self.budget.solve(narrower, share, start)
        coefficients = np.zeros(spec.size)
        coefficients[entries] = result.coefficients
        scored = self._scored(result, coefficients, ())
        return replace(scored, low=min(scored.high, max(scored.low, floor)))

    def _scored(self, result: Result, coefficients: Floats, groups: Support) -> Scored:
        high = half_counts(self.problem, coefficients)
        low: int = high
        if result.status is not Status.OPTIMAL:
            low = math.floor(2 * result.lower_bound / self.problem.unit + 1e-6) - self.slack
        support = tuple(sorted({*groups, *self.spec.groups_of(coefficients)}))
        return Scored(support, min(high, max(low, self.best.low)), high, coefficients)

    def hint_on(self, support: Support) -> Floats | None:
        """Return the part of the best fit that lies on a support, to orient its search."""
        best = self.best.coefficients
        if best is None or set(support).isdisjoint(self.best.support):
            return None
        hint, columns = np.zeros(len(best)), list(self.spec.columns_of(support))
        hint[columns] = best[columns]
        return hint if hint.any() else None
