"""A support with bounds on its fewest errors: as the searches hold it, and as users see it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from milp_score.base import Floats, HalfCounts
from milp_score.engines.enumeration import INFINITE_COUNT, Support
from milp_score.geometry import finished, is_quick_to_centre
from milp_score.model import Problem, Specification, Status, certify, entry_names


@dataclass(frozen=True, eq=False)
class Scored:
    """Bounds, in half-counts, on the fewest errors of some supports; `support` attains `high`."""

    support: Support
    low: int
    high: int
    coefficients: Floats | None = None

    @property
    def exact(self) -> bool:
        return self.low >= self.high

    def beats(self, other: "Scored", slack: int) -> bool | None:
        """Say whether these have fewer errors by more than `slack`; None if the bounds overlap."""
        if self.high + slack < other.low:
            return True
        return False if other.high <= self.low + slack else None


IMPOSSIBLE = Scored((), INFINITE_COUNT, INFINITE_COUNT)  # there is no such support
UNKNOWN = Scored((), 0, INFINITE_COUNT)


def best_of(candidates: Iterable[Scored]) -> Scored:
    """Return the bounds on the least of several counts, with the best support found."""
    listed = [*candidates, IMPOSSIBLE]
    best = min(listed, key=lambda scored: scored.high)
    return Scored(best.support, min(scored.low for scored in listed), best.high, best.coefficients)


@dataclass(frozen=True, eq=False)
class Model:
    """A set of selected columns and its best fit. Kept and fixed columns are not listed.

    `errors` is infinite where no fit exists or none was found in time.
    """

    names: tuple[str, ...]
    columns: tuple[int, ...]
    errors: float
    lower_bound: float
    coefficients: dict[str, float] = field(repr=False)  # the nonzero ones, by name

    @property
    def exact(self) -> bool:
        """Whether `errors` is proved to be the fewest."""
        return self.lower_bound == self.errors

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns": self.names,
            "errors": self.errors,
            "lower_bound": self.lower_bound,
            "exact": self.exact,
            "coefficients": self.coefficients,
        }


def selected_columns(spec: Specification, support: Iterable[int]) -> tuple[int, ...]:
    """Return the columns of these groups, in ascending order."""
    return tuple(sorted(j for group in support for j in spec.groups[group]))


def selected_names(spec: Specification, support: Iterable[int]) -> tuple[str, ...]:
    return tuple(spec.names[j] for j in selected_columns(spec, support))


def least_size(problem: Problem, start: int) -> int:
    """Return the least sparsity from `start` at which some fit meets the constraints."""
    return next(s for s in count(start) if replace(problem.spec, sparsity=s).is_feasible)


def weight_of(problem: Problem, half_counts: int) -> float:
    """Convert half-counts to the units of the weights, and `INFINITE_COUNT` to infinity."""
    return math.inf if half_counts >= INFINITE_COUNT else problem.weight_of(HalfCounts(half_counts))


def model_of(problem: Problem, scored: Scored) -> Model:
    """Name a support, and recount its errors from coefficients in the middle of their cell."""
    spec, coefficients = problem.spec, scored.coefficients
    names, columns = selected_names(spec, scored.support), selected_columns(spec, scored.support)
    if coefficients is None:
        low, high = min(scored.low, scored.high), scored.high
        return Model(names, columns, weight_of(problem, high), weight_of(problem, low), {})
    centred = scored.exact or is_quick_to_centre(problem, coefficients)
    coefficients = finished(problem, coefficients, HalfCounts(scored.high) if centred else None)
    entries = entry_names(spec)
    named = {entries[j]: float(coefficients[j]) for j in np.flatnonzero(coefficients)}
    verdict = certify(problem, coefficients, HalfCounts(scored.low), Status.TIME_LIMIT)
    return Model(names, columns, verdict.errors, verdict.lower_bound, named)
