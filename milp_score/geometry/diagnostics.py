"""What the fitted cell alone shows: collinear columns, active bounds and thin levels."""

from collections.abc import Iterator, Sequence

import numpy as np

from milp_score.base import Floats
from milp_score.geometry.centring import is_quick_to_centre
from milp_score.geometry.effects import effects_around
from milp_score.geometry.presolve import make_cone
from milp_score.geometry.separation import widest_direction
from milp_score.model import Constraint, Problem, space_around

_SAMPLE_ROWS = 2000
_SINGULAR = 1e-12
_INVOLVED = 1e-6
_FEW_ROWS = 30  # for each level


def collinear_entries(problem: Problem, fit: Floats, entries: Sequence[int]) -> list[int]:
    """Return the free entries in a linear relation with each other or with the fixed terms."""
    spec, rows = problem.spec, np.flatnonzero(problem.weights)
    # An equation may identify collinear columns, so its entries count as known.
    equated = {j for c in spec.constraints if c.relation == "=" for j in c.entries}
    free = np.array([spec.is_free[j] and j not in equated for j in entries])
    if not free.any():
        return []
    for chosen in (rows[:: -(-len(rows) // _SAMPLE_ROWS)], rows):  # a sample usually has full rank
        design = problem.design(entries, chosen)
        offset = fit[list(entries)][~free] @ design[~free]
        columns = np.vstack([design[free], offset]) if offset.any() else design[free]
        sizes = np.abs(columns).max(axis=1, keepdims=True)
        triangle = np.linalg.qr((columns / np.where(sizes, sizes, 1)).T, mode="r")
        _, values, directions = np.linalg.svd(triangle)
        relations = directions[np.count_nonzero(values > _SINGULAR * values[0]) :]
        if not len(relations):
            return []
    involved = np.linalg.norm(relations, axis=0)[: free.sum()] > _INVOLVED
    return list(np.array(entries)[free][involved])


def entries_at_bound(problem: Problem, fit: Floats, entries: Sequence[int]) -> list[int]:
    """Return the entries whose bounds a fit's cell reaches."""
    low, high = problem.spec.low, problem.spec.high
    limited = [j for j in entries if low[j] < high[j] and np.isfinite([low[j], high[j]]).any()]
    reached = np.zeros(len(fit), dtype=bool)
    for point in _beyond_walls(problem, fit) if limited else ():
        reached |= (point <= low) | (point >= high)
    return [j for j in limited if reached[j]]


def binding_constraints(problem: Problem, fit: Floats) -> list[Constraint]:
    """Return the inequalities on selected columns that a fit lies on, or that its cell reaches."""
    spec = problem.spec
    free = {j for j in spec.columns_of(spec.groups_of(fit)) if spec.is_free[j]}
    weak = [c for c in spec.constraints if c.relation != "=" and free.intersection(c.entries)]
    points = [fit, *_beyond_walls(problem, fit)] if weak else []
    return [c for c in weak if not all(c.has_room(point) for point in points)]


def _beyond_walls(problem: Problem, fit: Floats) -> Iterator[Floats]:
    """A cell reaches a wall if its right rows can all stay right on the other side of it."""
    if not is_quick_to_centre(problem, fit):
        return
    cone = make_cone(space_around(problem, fit))
    right = cone.space.vector(fit) @ cone.rows.entries > 0
    first = len(right) - cone.constraints + bool(cone.space.pinned)  # one wall holds the scale
    for wall in range(first, len(right)):
        sides = np.where(np.arange(len(right)) == wall, -1.0, 1.0)
        rows = np.ascontiguousarray((cone.frame.rows * sides)[:, right | (sides < 0)])
        beyond = widest_direction(rows)[0]
        if beyond is not None and (beyond @ rows > 0).all():
            yield cone.coefficients(beyond)


def thin_levels(problem: Problem, fit: Floats) -> int:
    """Return the number of levels of a fixed effect, if they are many and have few rows each."""
    may_be_thin = len(problem.X) < _FEW_ROWS * len(fit)
    effects = effects_around(problem, fit, len(fit)) if may_be_thin else None
    levels = 0 if effects is None else len(effects.offsets)
    return levels if np.count_nonzero(problem.weights) < _FEW_ROWS * levels else 0
