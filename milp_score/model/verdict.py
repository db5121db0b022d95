"""Decide the status. Every `optimal` comes from here, whichever search or proof gave the bound."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from milp_score.base import HIDDEN_ERRORS, Floats, HalfCounts
from milp_score.model.counting import cancelling_entries, half_counts, recount
from milp_score.model.decimals import MAX_TOTAL_COUNT
from milp_score.model.problem import Problem
from milp_score.model.result import Result, Status
from milp_score.model.specification import INTERCEPT

_UNEVEN = "The largest weights dwarf the errors, which rounding then hides; cap those weights."
_OPEN = "Rounding kept the bound from meeting the errors; centre the columns, or use fewer."
_INEXPRESSIBLE = (
    "The best rule needs more digits than the numbers hold, because the terms of {} nearly cancel. "
    "Subtract a typical value before taking powers or products, recode a missing-value code to 0 "
    "beside its dummy, drop a nearly collinear column, or round float32 columns to their decimals."
)
_MISSED_TIE = (
    "The best rule ties some rows, where the terms of {} cancel exactly, but floating point misses "
    "those ties and `errors` may gain or lose by it. Rescale those columns to whole numbers."
)


class Certified(NamedTuple):
    """What is known of a fit, in the units of the weights."""

    errors: float
    lower_bound: float
    status: Status
    notes: tuple[str, ...]  # why the status is `numerical_limit`, if it is

    def result(
        self,
        problem: Problem,
        coefficients: Floats,
        seconds: float,
        method: str,
        engine: str,
        notes: Sequence[str],
        history: Sequence[tuple[float, float, float]] = (),
    ) -> Result:
        """Return the fit that this is about, as if it had needed no warm start."""
        p = problem.X.shape[1]
        return Result(
            coef=coefficients[:p],
            intercept=float(coefficients[p:].sum()),
            errors=self.errors,
            lower_bound=self.lower_bound,
            status=self.status,
            seconds=seconds,
            heuristic_errors=self.errors,
            heuristic_seconds=seconds,
            method=method,
            engine=engine,
            rows=len(problem.X),
            total_weight=float(problem.weights.sum()),
            labels=problem.origin.labels,
            notes=(*problem.origin.notes, *notes, *self.notes),
            spec=problem.spec,
            history=np.array([*history, (seconds, self.errors, self.lower_bound)]),
            problem=problem,
        )


def certify(
    problem: Problem,
    coefficients: Floats,
    bound: HalfCounts,
    stopped: Status | None = None,
    resolution: float = 0.0,
    inexpressible: Floats | None = None,
) -> Certified:
    """Recount final coefficients, and compare them with a dual bound.

    Args:
        stopped: Why the search ended early, if it did.
        resolution: The weight below which the search did not tell two fits apart.
        inexpressible: The rounding of a better fit that float64 cannot hold.
    """
    counted, errors = half_counts(problem, coefficients), problem.errors(coefficients)
    recounts = counted == recount(problem, coefficients)
    hidden = hidden_weight(problem, errors, resolution) if errors else 0.0
    closed = bound >= counted and stopped is not Status.HEURISTIC
    status = status_of(closed and recounts and not hidden, None if closed else stopped)
    if status is Status.OPTIMAL:
        return Certified(errors, errors, status, ())
    is_rounding = status is Status.NUMERICAL_LIMIT
    notes = [_UNEVEN] if hidden else [_OPEN] * is_rounding
    if not hidden and ((is_rounding and not recounts) or inexpressible is not None):
        entries = cancelling_entries(
            problem, coefficients if inexpressible is None else inexpressible
        )
        names = (*map(repr, problem.spec.names), f"the {INTERCEPT}")
        is_held = (problem.spec.is_constrained | ~problem.spec.is_free)[entries].all()
        is_tie = is_held and (problem.design(entries) % 1).any()
        note = _MISSED_TIE if is_tie else _INEXPRESSIBLE
        notes = [note.format(", ".join(names[j] for j in entries))]
    shown = problem.weight_of(min(bound, counted)) - hidden
    return Certified(errors, min(errors, max(0.0, shown)), status, tuple(notes))


def status_of(proved: bool, stopped: Status | None) -> Status:
    """Return `optimal` for a proof. A search that was not stopped can only have met rounding."""
    return Status.OPTIMAL if proved else stopped or Status.NUMERICAL_LIMIT


def hidden_weight(problem: Problem, errors: float, resolution: float = 0.0) -> float:
    """Return the errors that rounding the weights to counts could hide, or 0 if negligible."""
    hidden = float(np.abs(problem.weights - problem.unit * problem.counts).sum()) + resolution
    if hidden <= HIDDEN_ERRORS * errors:
        return 0.0
    return hidden if hidden > HIDDEN_ERRORS * problem.weights[problem.weights > 0].min() else 0.0


def tie_width(problem: Problem) -> int:
    """Return by how many half-counts two equal errors may differ, because weights were rounded."""
    return 2 * len(problem.counts) if problem.counts.sum() > MAX_TOTAL_COUNT / 2 else 0


def blurred_ties(problem: Problem, errors: float) -> float:
    """Like `hidden_weight`, for an analysis that takes fits within `tie_width` as equal."""
    return hidden_weight(problem, errors, problem.weight_of(HalfCounts(tie_width(problem))))
