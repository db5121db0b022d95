"""Turn a cell into coefficients that are far enough inside it for plain float64 to recount."""

from collections.abc import Callable, Iterator

import numpy as np

from milp_score.base import RECOUNTED_MARGIN, SEARCHED_MARGIN, Floats, HalfCounts, evaluation_error
from milp_score.geometry.frames import Frame, around_cell, levelled
from milp_score.geometry.presolve import Cone, make_cone
from milp_score.geometry.separation import Cell, can_decide, widest_direction
from milp_score.geometry.simplex import separate_exactly
from milp_score.model import Problem, half_counts, recount, space_around

_MAX_WORK = 5e7
_TIE_BREAKS, _REFRAMINGS = 4, 4
_ON_THE_PLANE = 2.5e-10
_EVEN_BITS, _ALL_BITS = 36, 53
_WIDER_MARGINS = (1e-6, 1e-9, 1e-12, 1e-14)


def is_quick_to_centre(problem: Problem, coefficients: Floats) -> bool:
    """Say whether `centre` fits in the grace after a time limit."""
    n, size = len(problem.X), int(np.count_nonzero(coefficients))
    return bool(n * size * max(8, min(size, n)) <= _MAX_WORK)


def finished(problem: Problem, coefficients: Floats, errors: HalfCounts | None) -> Floats:
    """Return coefficients as users get them: of unit length unless one is fixed, and centred.

    Without their `errors`, the time of centring is saved.
    """
    if errors is not None:
        coefficients = centre(problem, coefficients, errors)
    scale = 1.0 if problem.spec.fixed else np.hypot.reduce(coefficients, initial=0.0)
    return _evened(problem, coefficients / scale) + 0.0  # adding 0.0 turns -0.0 into 0.0


def _evened(problem: Problem, coefficients: Floats) -> Floats:
    """Drop last bits, so that the equations which a fit meets, and its ties, hold in float64."""
    spec = problem.spec
    if not spec.constraints or not (space := space_around(problem, coefficients)).face.tied:
        return coefficients
    errors = half_counts(problem, coefficients)
    # Fewer bits would change the length of a fit that has no `fix`.
    lengths = (*range(_EVEN_BITS, 0 if spec.fixed else _EVEN_BITS - 8, -1), _ALL_BITS)
    fallback = None
    for shorter in (space.with_bits(coefficients, bits) for bits in lengths):
        if spec.admits(shorter) and (own := half_counts(problem, shorter)) <= errors:
            if recount(problem, shorter) == own:
                return shorter
            fallback = shorter if fallback is None else fallback
    return coefficients if fallback is None else fallback


def centre(problem: Problem, coefficients: Floats, errors: HalfCounts) -> Floats:
    """Move coefficients as far from every row and bound as their cell allows."""
    # Opposite and weightless rows cancel in the search, but must stay off the plane all the same.
    cone = make_cone(space_around(problem, coefficients), netted=False)
    frame, vector = cone.frame, cone.space.vector(coefficients)
    is_data = np.arange(len(cone.counts)) < len(cone.counts) - cone.constraints
    for attempt in range(_REFRAMINGS):
        for point in _middles(frame, vector, cone.constraints):
            centred = cone.space.coefficients(frame.vector(point))
            if _is_fit(problem, centred) and half_counts(problem, centred) <= errors:
                coefficients, vector = centred, cone.space.vector(centred)
                # Single precision needs far more room than the typed decimals do.
                if _recounts(problem, centred):
                    return centred
                break
        frame = around_cell(frame, vector) if attempt else levelled(frame, is_data, 0)
    if _recounts(problem, coefficients):
        return coefficients
    return _centre_on_both(problem, coefficients, errors)


def _recounts(problem: Problem, coefficients: Floats) -> bool:
    """Say whether single precision leaves a fit's errors as they are."""
    if problem.is_as_typed:
        return True
    return recount(problem, coefficients) == half_counts(problem, coefficients)


def _centre_on_both(problem: Problem, coefficients: Floats, errors: HalfCounts) -> Floats:
    """Look for the part of a cell that is also in it with the values as stored."""
    used = problem.counts > 0
    versions = [X[used] for X in (problem.X, *problem.stored_versions())]
    sides = np.where(problem.index(coefficients, versions[0]) > 0, 1.0, -1.0)
    X, signs = np.vstack(versions), np.tile(sides, len(versions))
    both = Problem(X, X, signs, np.ones(len(X)), np.ones(len(X), np.int64), 1.0, problem.spec)
    cone = make_cone(space_around(both, coefficients))
    frame = around_cell(cone.frame, cone.space.vector(coefficients))
    if (point := widest_direction(frame.rows)[0]) is not None:
        moved = cone.space.coefficients(frame.vector(point))
        is_as_good = _is_fit(problem, moved) and half_counts(problem, moved) <= errors
        if is_as_good and _recounts(problem, moved):
            return moved
    return coefficients


def _middles(frame: Frame, vector: Floats, constraints: int) -> Iterator[Floats]:
    """Yield the point with the widest margin in a vector's cell, or in cells that touch it."""
    rows, values = frame.rows, vector @ frame.source.entries / frame.lengths
    clear = np.abs(values) > _ON_THE_PLANE * np.abs(values).max(initial=0.0)
    walls = np.arange(len(values)) >= len(values) - constraints
    sides = np.where(walls | (values >= 0), 1.0, -1.0)
    for tie_break in [None, *([] if clear.all() else _tie_breaks(len(rows)))]:
        if tie_break is not None:
            inward = widest_direction(rows, walls & ~clear)[0] if (walls & ~clear).any() else 0
            nudge = tie_break if inward is None else inward + 1e-3 * tie_break
            sides = np.where(clear | walls, sides, np.sign(nudge @ rows))
        if (widest := widest_direction(rows * sides)[0]) is not None:
            yield widest


def express(cone: Cone, cell: Cell, poll: Callable[[], None]) -> tuple[Floats, bool]:
    """Return coefficients for a cell, and whether a recount finds them as good as the cell.

    They are not only where float64 cannot express the cell in the caller's columns.
    """
    problem, errors = cone.space.problem, cone.half_counts(cone.count(cell.right))

    def holds(coefficients: Floats) -> bool:
        return _is_fit(problem, coefficients) and half_counts(problem, coefficients) <= errors

    rough = cone.space.coefficients(cell.vector)
    if holds(rough):
        return rough, True
    # The search never saw the rows that cancel, so it may have left them on the plane.
    if _is_fit(problem, rough) and holds(centred := centre(problem, rough, errors)):
        return centred, True
    if not can_decide(cone.frame):
        return rough, False
    right = np.flatnonzero(cell.right)
    entries, computed = cone.rows.take(right)
    sizes = cone.blurred().rows.computed[:, right]
    least = evaluation_error(len(cone.space.columns) + 4)
    needed = least * sizes + (RECOUNTED_MARGIN + SEARCHED_MARGIN) / 2 * computed
    found = rough, False
    for margin in (0.0, *reversed(_WIDER_MARGINS)):
        vector = separate_exactly(entries, needed + margin * sizes, poll)
        if isinstance(vector, tuple):
            break
        # A corner of the cell can leave the other rows on the plane.
        for jitter in _tie_breaks(len(vector)):
            if holds(coefficients := cone.space.coefficients(vector * (1 + margin * jitter))):
                found = coefficients, True
                break
    return found


def _is_fit(problem: Problem, coefficients: Floats) -> bool:
    is_rule = bool(np.isfinite(coefficients).all() and coefficients.any())
    return is_rule and problem.spec.meets_constraints(coefficients)


def _tie_breaks(dimension: int) -> Floats:
    """Return fixed directions with unrelated irrational entries, which lie on no row's plane."""
    steps = np.arange(1, _TIE_BREAKS * dimension + 1).reshape(_TIE_BREAKS, dimension)
    return np.modf(1e3 * np.sqrt(np.pi * steps))[0] - 0.5
