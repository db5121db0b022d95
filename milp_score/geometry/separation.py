"""Get some rows right with the widest margin, or find a conflict among them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from milp_score.base import (
    FLOAT_LANES,
    SEARCHED_EVALUATION,
    SEARCHED_MARGIN,
    Booleans,
    Floats,
    Integers,
)
from milp_score.geometry.active_set import CONFLICT, IGNORED, SEPARABLE, THIN, Grounds, separate_all
from milp_score.geometry.frames import Frame
from milp_score.geometry.simplex import MAX_EXACT_DIMENSION, separate_exactly
from milp_score.geometry.subsystems import SHARE, SHARE_LOW


class Cell(NamedTuple):
    """Rows that can all be right together, and a vector for that, which may be too rounded."""

    vector: Floats
    right: Booleans


class Conflict(NamedTuple):
    """Rows that no reliable rule gets all right."""

    rows: Integers
    shares: Floats  # double-doubles


def pad_rows(rows: Floats) -> Floats:
    """Copy (d, n) rows into an array whose length is whole vectors."""
    copy = np.zeros((len(rows), -(-rows.shape[1] // FLOAT_LANES) * FLOAT_LANES))
    copy[:, : rows.shape[1]] = rows
    return copy


def grounds_of(frame: Frame) -> Grounds:
    """Return the grounds for a frame's own rows."""
    facts = np.array([frame.lengths, frame.rounding, frame.doubt])
    d, related = len(frame.source.entries), frame.relations
    is_decided = np.ones(d, bool) if related is None else (related.weights[:, :d] == 0).all(axis=0)
    axes, thin = frame.axes[:, :d].copy(), max(THIN, frame.noise)
    return Grounds(*frame.source, facts, axes, is_decided, thin)


_NONE = np.zeros((0, 0))
_NO_GROUNDS = Grounds(_NONE, _NONE, _NONE, _NONE, np.zeros(0, bool), THIN)


def widest_direction(
    rows: Floats, required: Booleans | None = None, grounds: Grounds = _NO_GROUNDS
) -> tuple[Floats | None, Conflict | None]:
    """Return the unit direction with the widest margin on the required (d, n) rows, or a conflict.

    Both are None where rounding leaves the question open. Without `grounds` a conflict proves
    nothing: its shares only add the given rows up to a short vector.
    """
    n, copy = rows.shape[1], pad_rows(rows)
    needs = np.full(copy.shape[1], IGNORED)
    needs[:n] = np.where(True if required is None else required, 0.999, IGNORED)
    outcome, point, active, work = separate_all(copy, needs, grounds)
    if outcome == SEPARABLE:
        length = np.sqrt(point @ point)
        return (point / length if length else np.eye(1, len(rows))[0]), None
    shares = np.append(work[:, SHARE], work[:, SHARE_LOW])
    return None, Conflict(active.copy(), shares) if outcome == CONFLICT else None


def cell_at(frame: Frame, point: Floats) -> Cell:
    """Return the rows that count as right at a point of a frame."""
    point = point if point.any() else np.eye(1, len(point))[0]
    # Asking a little less than the kernels do loses no row that they have credited.
    vector, least = frame.vector(point), frame.rounding - SEARCHED_EVALUATION / 2
    margins = 0.999 * SEARCHED_MARGIN * np.abs(vector) @ frame.source.computed / frame.lengths
    return Cell(vector, point @ frame.rows > least * np.abs(point).max() + margins)


def can_decide(frame: Frame) -> bool:
    """Say whether `decide` always has an answer."""
    return len(frame.source.entries) <= MAX_EXACT_DIMENSION


def decide(frame: Frame, required: Booleans, poll: Callable[[], None]) -> Cell | Conflict | None:
    """Get the required rows of a frame right, or prove that no reliable rule does."""
    point, conflict = widest_direction(frame.rows, required, grounds_of(frame))
    if point is not None and (cell := cell_at(frame, point)).right[required].all():
        return cell
    return conflict or (decide_exactly(frame, required, poll) if can_decide(frame) else None)


def decide_exactly(frame: Frame, required: Booleans, poll: Callable[[], None]) -> Cell | Conflict:
    """Like `decide`, but a conflict means that no cell would be credited either."""
    numbers = np.flatnonzero(required)
    entries, computed = frame.source.take(numbers)
    found = separate_exactly(entries, SEARCHED_MARGIN * computed, poll)
    if isinstance(found, tuple):
        return Conflict(numbers[found[0]], found[1])
    return Cell(found, required.copy())
