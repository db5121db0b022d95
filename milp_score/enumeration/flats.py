"""Find the flats behind a stalled box: sets of rows that span fewer dimensions than the search."""

from dataclasses import dataclass

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.frames import NEGLIGIBLE, row_span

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
