"""The rows that a proof speaks of, and a lemma's frame, of which nothing is taken on trust."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from milp_score.base import (
    CHECKED_EVALUATION,
    CHECKED_NUDGE,
    TWIN_NUDGE,
    Floats,
    Integers,
    product,
    whole_numbers,
)
from milp_score.model import Problem, SignedRows, spaces_of
from milp_score.proof.format import Cursor, ProofRejected

_PRIME = 2**61 - 1
_UNDECIDABLE = 1e3  # a doubt beyond every value on the cube


@dataclass(frozen=True, eq=False)
class Rows:
    """A vector's half-counts are `offset` plus twice the counts of the rows that it gets wrong."""

    signed: SignedRows
    counts: Integers
    offset: int


def cones(problem: Problem, columns: Sequence[int], integers: Cursor) -> Iterator[Rows]:
    """Yield one set of rows for each way to pin a support's coefficients."""
    for space in spaces_of(problem, columns):
        rows = space.rows()
        moves, offset = space.movable(rows, problem.counts)
        kept = np.flatnonzero(moves & (problem.counts > 0))
        rows, net, lost = _merged(rows.take(kept), problem.counts[kept], integers)
        counts = np.append(net, np.full(space.walls.shape[1], problem.heavy))
        yield Rows(rows.joined(space.walls), counts, offset + lost)


def _merged(
    rows: SignedRows, counts: Integers, integers: Cursor
) -> tuple[SignedRows, Integers, int]:
    """Merge the rows that the proof calls twins; return the rest, their counts, and what is lost.

    Of two opposite rows one is always wrong, so the smaller count is lost, twice in half-counts.
    """
    merged = integers.indices(len(counts), "rows")
    twins = integers.take(len(merged))
    if not ((twins >= 0) & (twins < len(counts))).all():
        raise ProofRejected("the proof merges a row with one that does not exist")
    (own, computed), other = rows.take(merged), rows.entries[:, twins]
    equal, opposite = ((abs(own - s * other) <= TWIN_NUDGE * computed).all(axis=0) for s in (1, -1))
    if not (equal | opposite).all():
        raise ProofRejected("the proof merges two rows that differ")
    net = counts.copy()
    net[merged] = 0
    np.add.at(net, twins, np.where(equal, 1, -1) * counts[merged])
    entries, computed = rows.take(np.flatnonzero(net))
    lost = int(counts.sum() - abs(net).sum())
    return SignedRows(entries * np.sign(net[net != 0]), computed), abs(net[net != 0]), lost


class Framed(NamedTuple):
    """Rows in a lemma's frame. A point u stands for a vector with the entries `u @ axes`."""

    coordinates: Floats  # (n, rank)
    doubt: Floats  # a value beyond this has the sign that the row has under a reliable rule
    axes: Floats  # (rank, d)
    nudges: Floats  # (n, d): a reliable rule's value is beyond these times its entries' sizes


def framed(rows: SignedRows, axes: Floats, dependent: Integers, relations: Floats) -> Framed:
    """Check a frame, and apply it to some rows.

    Every vector is `u @ axes + w @ relations`, because that square matrix is invertible. If the
    vector is a reliable rule, then each row has its sign at u, wherever that is beyond the doubt.
    """
    d = len(rows.entries)
    own = relations[np.arange(len(dependent)), dependent]
    in_dependent = np.vstack([axes, relations])[:, np.append(dependent, d + dependent)]
    lows = abs(relations[np.arange(len(dependent)), d + dependent])
    if np.count_nonzero(in_dependent) != np.count_nonzero(own) + np.count_nonzero(lows):
        raise ProofRejected("a frame mixes its dependent columns")
    if len(axes) + len(dependent) != d or not (abs(own) > 2 * lows).all():
        raise ProofRejected("a frame leaves out a direction")
    if not (abs(axes[:, d:]) <= 1e-15 * abs(axes[:, :d])).all():
        raise ProofRejected("a frame's numbers are malformed")
    kept = np.delete(np.arange(d), dependent)
    if not _is_invertible(axes[:, kept], axes[:, d + kept]):
        raise ProofRejected("a frame leaves out a direction")
    coordinates, _, lost = product(axes, rows.entries)
    norms = abs(coordinates).sum(axis=0)
    doubt = CHECKED_EVALUATION * norms + lost.sum(axis=0)
    # Only relation k has a weight on its own column, so w_k is that coefficient over the weight.
    allowed = CHECKED_NUDGE * (abs(own) - lows)[:, None] * rows.computed[dependent]
    spare = allowed - abs(product(relations, rows.entries)).sum(axis=0)
    # A residual within the nudge changes no reliable sign. A larger one adds to the doubt: w_k is
    # limited, because it would otherwise make a row with nudge to spare unreliable.
    has_spare = (spare > 0) & (spare >= 0).all(axis=0)
    limits = np.where(has_spare, (norms + doubt) / spare, np.inf).min(axis=1, keepdims=True)
    doubt += 1.001 * np.where(spare >= 0, 0.0, -spare * limits).sum(axis=0)
    usable = (doubt < _UNDECIDABLE * norms) & (norms < np.inf) & (norms > 1e-270)
    coordinates = np.where(usable, coordinates / norms, 0.0)
    doubt = np.where(usable, doubt / norms, _UNDECIDABLE)
    # Only the columns that no relation enters have entries that u alone decides.
    is_decided = np.count_nonzero(relations.reshape(-1, d), axis=0) == 0
    nudges = np.where(usable, CHECKED_NUDGE * rows.computed * is_decided[:, None] / norms, 0.0)
    return Framed(coordinates.T, doubt, axes[:, :d].copy(), nudges.T)


def _is_invertible(high: Floats, low: Floats) -> bool:
    """A determinant that is not 0 modulo a prime is not 0."""
    matrix, size = [], len(high)
    for parts in np.hstack([high, low]).tolist():
        whole = whole_numbers(parts)[0]
        matrix.append([(whole[j] + whole[size + j]) % _PRIME for j in range(size)])
    for j in range(size):
        place = next((k for k, row in enumerate(matrix) if row[j]), None)
        if place is None:
            return False
        pivot = matrix.pop(place)
        for k, row in enumerate(matrix):
            matrix[k] = [
                (pivot[j] * a - row[j] * b) % _PRIME for a, b in zip(row, pivot, strict=True)
            ]
    return True
