"""Move coefficients to the middle of their cell, so that a plain recount cannot flip a row."""

import numpy as np

from milp_score.arrays import Floats
from milp_score.enumeration.margin import widest_direction
from milp_score.presolve import cone_around
from milp_score.problem import Problem
from milp_score.scaling import RESOLUTION, half_counts

_MAX_WORK = 5e7
_TIE_BREAKS = 4


def is_quick_to_centre(problem: Problem, coefficients: Floats) -> bool:
    """Say whether `centre` fits in the grace after a time limit."""
    n, size = len(problem.X), int(np.count_nonzero(coefficients))
    return bool(n * size * max(8, min(size, n)) <= _MAX_WORK)


def centre(problem: Problem, coefficients: Floats, errors: int) -> tuple[Floats, int]:
    """Return coefficients as far from every row and bound as their cell allows, and their errors.

    `errors` is in half-counts and never grows.
    """
    spec = problem.spec
    # Opposite and weightless rows cancel in the search, but must stay off the plane all the same.
    cone = cone_around(problem, coefficients, netted=False)
    direction = cone.direction(coefficients)
    values = direction @ cone.rows / (np.sqrt(direction @ direction) or 1.0)
    clear = np.abs(values) > RESOLUTION / 4
    walls = np.arange(len(values)) >= len(values) - cone.constraints
    sides = np.where(walls, 1.0, np.sign(values))
    for tie_break in _tie_breaks(cone.dimension):
        if not clear.all():
            inward = widest_direction(cone.rows, walls & ~clear)[0] if (walls & ~clear).any() else 0
            nudge = tie_break if inward is None else inward + 1e-3 * tie_break
            sides = np.where(clear | walls, sides, np.sign(nudge @ cone.rows))
        widest = widest_direction(cone.rows * sides)[0]
        if widest is not None:
            centred = cone.coefficients(widest)
            if spec.admits(centred) and (recount := half_counts(problem, centred)) <= errors:
                return centred, recount
        if clear.all():
            break
    return coefficients, errors


def _tie_breaks(dimension: int) -> Floats:
    """Return fixed directions with unrelated irrational entries, which lie on no row's plane."""
    steps = np.arange(1, _TIE_BREAKS * dimension + 1).reshape(_TIE_BREAKS, dimension)
    return np.modf(1e3 * np.sqrt(np.pi * steps))[0] - 0.5
