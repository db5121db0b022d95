"""Find the flats behind a stalled box: sets of rows that span fewer dimensions than the search."""

from dataclasses import dataclass

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.presolve import NEGLIGIBLE, row_span

_OUTLYING = 4  # times the mean leverage
_STRIPPINGS = 3


@dataclass(frozen=True, eq=False)
class Flat:
    """All the rows of a cone that lie in one subspace."""

    members: Integers
    rank: int


def flats_within(rows: Floats, undecided: Integers, rank: int) -> list[Flat]:
    """Return flats of rank below `rank` that hold most of the undecided rows, the smallest first.

    The last holds all but the rows that are independent of the others, which can always be right.
    The smaller ones cost less to solve, and serve many more boxes.
    """
    flats: list[Flat] = []
    span = row_span(rows[:, undecided])
    if span is None or len(span) >= rank:
        return flats
    coordinates = span @ rows[:, undecided]
    leverage = _leverage(coordinates)
    for stripping in range(_STRIPPINGS + 1):
        limit = _OUTLYING * leverage.mean() if stripping else 1.0
        kept = leverage < min(limit, 1 - 1e-7)
        if not kept.any() or (stripping and kept.all()):
            break
        if not kept.all():
            coordinates = coordinates[:, kept]
            if (inner := row_span(coordinates)) is not None:
                span, coordinates = inner @ span, inner @ coordinates
            leverage = _leverage(coordinates)
        if not flats or len(span) < flats[0].rank:
            outside = rows - span.T @ (span @ rows)
            inside = np.einsum("ji,ji->i", outside, outside) <= NEGLIGIBLE**2
            flats.insert(0, Flat(np.flatnonzero(inside), len(span)))
    return flats


def _leverage(rows: Floats) -> Floats:
    variances, axes = np.linalg.eigh(rows @ rows.T)
    return 1 / np.maximum(variances, 1e-14 * variances[-1]) @ (axes.T @ rows) ** 2
