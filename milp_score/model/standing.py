"""The inverse of a reduction: a fit's errors and bound, in the terms of its own estimator."""

from typing import NamedTuple

import numpy as np

from milp_score.base import Booleans, Floats
from milp_score.model.problem import Problem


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


def standing_of(problem: Problem, coefficients: Floats, gap: float) -> Standing:
    """Evaluate a fit of reduced rows, whose errors exceed their lower bound by `gap`."""
    reduction, weights = problem.origin.reduction, problem.weights
    assert reduction is not None
    estimator, index = reduction.estimator, problem.index(coefficients)
    is_zero = ~problem.X.any(axis=1) & (not problem.spec.intercept)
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
        credits[(problem.signs < 0) & _may_stay_tied(problem)] = 1.0  # a tie is not treated
    else:
        total = earned(index)
        alone = [max(earned(values), earned(-values)) for values in problem.X.T]
        baseline, column = max(alone), problem.spec.names[int(np.argmax(alone))]
    if estimator == "choice":
        assert reduction.units is not None
        cases = reduction.units[:, 0]
        missed = np.bincount(cases, index <= 0)[cases] > 0
        share = float(np.average(~missed, weights=weights / np.bincount(cases)[cases]))
    # Any fit's total is fixed by its errors, but for the credits beyond a half of its ties. Rows
    # of zeros are tied in every fit. Another fit could have any of the other ties that gain.
    beyond = credits - 0.5
    room = np.where(index == 0, np.maximum(-beyond, 0), np.maximum(beyond, 0))
    bound = total + gap + float(weights @ (room * ~is_zero))
    values = total / divisor, bound / divisor, baseline / divisor
    return Standing(estimator, *values, column, share, reduction.case, reduction.facts)


def _may_stay_tied(problem: Problem) -> Booleans:
    """Mark the rows that are 0 in each entry which every fit is free to move both ways."""
    spec = problem.spec
    moves = spec.is_free & ~spec.ends_at_zero & ~spec.is_constrained
    return np.count_nonzero(problem.design([j for j in spec.always if moves[j]]), axis=0) == 0
