"""The inverse of a reduction: a fit's errors and bound, in the terms of its own estimator."""

from typing import NamedTuple

import numpy as np

from milp_score.base import RELIABLE, Booleans, Floats
from milp_score.model.polyhedra import CONSTANT
from milp_score.model.problem import Problem
from milp_score.model.specification import Specification


class Standing(NamedTuple):
    """How a fit does by its estimator's objective."""

    estimator: str
    objective: float
    objective_bound: float
    baseline: float  # the objective of treating everyone, or else of the best covariate alone
    baseline_column: str | None  # that covariate
    share: float | None  # of the people treated, or of the cases whose choice is predicted
    case: str | None
    facts: tuple[tuple[str, str], ...]
    tied: float  # in the units of `objective`: the ties that earn nothing there, and half in errors


def standing_of(problem: Problem, coefficients: Floats, gap: float) -> Standing:
    """Evaluate a fit of reduced rows, whose errors exceed their lower bound by `gap`."""
    reduction, weights = problem.origin.reduction, problem.weights
    assert reduction is not None
    estimator, index = reduction.estimator, problem.index(coefficients)
    is_zero = (np.count_nonzero(problem.X, axis=1) == 0) & (not problem.spec.intercept)
    # What a row on the plane earns, where the errors give it a half.
    credits = np.full(len(weights), 0.5 if estimator == "rank" else 0.0)
    divisor, column, share = float(weights.sum()), None, None
    if estimator == "matching":
        credits[is_zero], divisor = 1.0, 1.0

    def earned(values: Floats) -> float:
        return float(weights @ np.where(values == 0, credits, values > 0))

    if estimator == "policy":
        assert reduction.units is not None
        assert reduction.unit_weights is not None
        people, gains = reduction.unit_weights[reduction.units[:, 0]], weights * problem.signs
        divisor, share = float(people.sum()), float(np.average(index > 0, weights=people))
        total, baseline = float(gains @ (index > 0)), float(gains.sum())
        tied, bound = 0.0, max(total, _welfare_bound(problem, index == 0, is_zero, total + gap))
    else:
        total, is_lost = earned(index), (index == 0) & (credits == 0)
        # Rows of zeros are tied in every fit. Another fit could break the other ties.
        tied, bound = (
            float(weights @ is_lost),
            total + gap + float(weights @ (is_lost & ~is_zero)) / 2,
        )
        alone = [max(earned(values), earned(-values)) for values in problem.X.T]
        baseline, column = max(alone), problem.spec.names[int(np.argmax(alone))]
    if estimator == "choice":
        assert reduction.units is not None
        cases = reduction.units[:, 0]
        missed = np.bincount(cases, index <= 0)[cases] > 0
        share = float(np.average(~missed, weights=weights / np.bincount(cases)[cases]))
    values, data = (
        (total / divisor, bound / divisor, baseline / divisor),
        (reduction.case, reduction.facts),
    )
    return Standing(estimator, *values, column, share, *data, tied / divisor)


def _welfare_bound(problem: Problem, is_tied: Booleans, is_zero: Booleans, reach: float) -> float:
    """Bound the total gain, given the fit's ties and its gain plus its gap, which is `reach`.

    A tie is not treated, so for a person who loses from treatment it is worth half more than the
    errors say. That counts only where no move of the rule can make such indices negative.
    """
    spec, weights = problem.spec, problem.weights
    loses = (problem.signs < 0) & (weights > 0) & ~is_zero

    def allowing(ties: Booleans) -> float:
        return reach + float(weights @ ((is_tied != ties) & ~is_zero)) / 2

    low, high = _limits(spec)
    may_tie, stops = loses.copy(), []
    for j in (j for j in spec.always if spec.is_free[j]):
        values = problem.design([j])[0] * loses
        if values.min() < 0 < values.max():
            continue  # either move would treat some of them
        step, end = (1, high[j]) if values.min() < 0 else (-1, low[j])
        against = [
            constraint
            for constraint in spec.constraints
            if any(step * dict(terms).get(j, 0) < 0 for terms in constraint.inequalities)
        ]
        if not against and end != 0:  # no bound covers a tie on one of the nonzero `bounds`
            may_tie &= values == 0
        elif all(constraint.entries == [j] for constraint in against):
            stops.append((j, end, values == 0))
    if not may_tie.any():
        return allowing(may_tie)

    def within(low: Floats, high: Floats, ties: Booleans) -> float:
        least, most = _index_limits(problem, low, high)
        gains = float(weights @ ((problem.signs > 0) & (most > 0)))
        return min(gains, allowing(ties & (least <= 0) & (most >= 0)))

    bound = within(low, high, may_tie)
    for j, end, is_unmoved in stops:  # the entry is either at that end, or free to move
        is_held = np.arange(spec.size) == j
        held = within(np.where(is_held, end, low), np.where(is_held, end, high), may_tie)
        bound = min(bound, max(held, within(low, high, may_tie & is_unmoved)))
    return bound


def _limits(spec: Specification) -> tuple[Floats, Floats]:
    """Return limits on each entry, from `fix`, `bounds` and the constraints on it alone."""
    low, high = spec.low.copy(), spec.high.copy()
    for j, values in spec.fixed.items():
        low[j], high[j] = min(values), max(values)
    for constraint in (own for own in spec.constraints if len(own.entries) == 1):
        (j,) = constraint.entries
        for terms in map(dict, constraint.inequalities):
            end = float(-terms.get(CONSTANT, 0) / terms[j])
            low[j], high[j] = (
                (max(low[j], end), high[j]) if terms[j] > 0 else (low[j], min(high[j], end))
            )
    optional = spec.group_index >= 0
    return np.where(optional, np.minimum(low, 0), low), np.where(
        optional, np.maximum(high, 0), high
    )


def _index_limits(problem: Problem, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return limits on each row's index, wide enough for any rounding."""
    least, most = np.zeros((2, len(problem.X)))
    for j, ends in enumerate(zip(low, high, strict=True)):
        values = problem.design([j])[0]
        lower, upper = np.sort([values * np.where(values, end, 0) for end in ends], axis=0)
        least += lower - RELIABLE * np.abs(lower)
        most += upper + RELIABLE * np.abs(upper)
    return least, most
