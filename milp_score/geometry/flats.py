"""Find the flats behind a stalled box: sets of rows that span fewer dimensions than the search."""

from dataclasses import dataclass

import numpy as np

from milp_score.base import Floats, Integers

NEGLIGIBLE = 2.5e-10  # a row this close to a subspace seems to lie in it
# Rows are near a flat if they are this much closer to it than their box is wide.
NEARNESS = 3e-3
_OUTLYING = 4  # times the mean leverage
_STRIPPINGS = 3


@dataclass(frozen=True, eq=False)
class Flat:
    """All the rows that lie in or very near one subspace."""

    members: Integers
    rank: int


def flats_within(rows: Floats, undecided: Integers, nearness: float) -> tuple[list[Flat], bool]:
    """Return flats that hold most of the undecided rows, and whether those lie exactly in them.

    The last holds all but the rows that are independent of the others, which can always be right.
    The smaller ones come first: they cost less to solve, and serve many more boxes.
    """
    flats: list[Flat] = []
    span = row_span(rows[:, undecided], max(nearness, NEGLIGIBLE))
    if span is None:
        return flats, True
    tolerance = max(NEGLIGIBLE, 2 * _distances(rows[:, undecided], span).max())
    coordinates = span @ rows[:, undecided]
    leverage = _leverage(coordinates)
    for stripping in range(_STRIPPINGS + 1):
        limit = _OUTLYING * leverage.mean() if stripping else 1.0
        kept = leverage < min(limit, 1 - 1e-7)
        if not kept.any() or (stripping and kept.all()):
            break
        if not kept.all():
            coordinates = coordinates[:, kept]
            if (inner := row_span(coordinates, tolerance)) is not None:
                span, coordinates = inner @ span, inner @ coordinates
            leverage = _leverage(coordinates)
        if not flats or len(span) < flats[0].rank:
            flats.insert(0, Flat(np.flatnonzero(_distances(rows, span) <= tolerance), len(span)))
    return flats, tolerance == NEGLIGIBLE


def _distances(rows: Floats, span: Floats) -> Floats:
    outside = rows - span.T @ (span @ rows)
    return np.sqrt(np.einsum("ji,ji->i", outside, outside))


def _leverage(rows: Floats) -> Floats:
    variances, axes = np.linalg.eigh(rows @ rows.T)
    return 1 / np.maximum(variances, 1e-14 * variances[-1]) @ (axes.T @ rows) ** 2


def row_span(rows: Floats, tolerance: float = NEGLIGIBLE) -> Floats | None:
    """Return an orthonormal basis that leaves no (d, n) row further out than `tolerance`.

    None stands for the whole space. This only suggests a flat, and proves nothing.
    """
    d, n = rows.shape
    if n >= d and np.linalg.eigvalsh(rows @ rows.T)[0] > max(1e-10, tolerance**2) * n:
        return None
    axes = np.linalg.svd(rows, full_matrices=False)[0].T
    # Entry k: the most that any row loses when the axes from k on are dropped.
    loss = np.sqrt(np.cumsum(((axes @ rows) ** 2)[::-1], axis=0).max(axis=1))[::-1]
    rank = max(1, int((loss > tolerance).sum()))
    return None if rank == d else np.ascontiguousarray(axes[:rank])
