"""Coordinates in which some rows point in all directions, with a bound on their rounding.

Any invertible change of basis is valid, and a good one is faster. It is applied to the exact rows
with enough precision that a cell which is thin in the caller's columns can be wide in a frame.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from milp_score.base import (
    LAST_BITS,
    SEARCHED_EVALUATION,
    SEARCHED_NUDGE,
    Booleans,
    Floats,
    Integers,
    evaluation_error,
    product,
)
from milp_score.geometry.relations import Relations, find_relations
from milp_score.geometry.scaling import Scaling, normalise, scaling_of
from milp_score.model import SignedRows

_WELL_SPREAD = 1e-6  # the least variance of the rows along a direction, over the greatest
_SINGULAR = 1e-13
_NOISY = 1e-4  # a `noise` that suggests a column of pure rounding
_STRETCHES, _LONGEST_STRETCH = 8, 1e10
_MOST_NOISY_AXES = 16
_THIN = 1e-5  # a cell with a smaller margin gets coordinates of its own
_UNEVEN = 100
_PLAIN_ERROR = 1e-10  # up to this, plain float64 applies the axes well enough
_USELESS_ERROR = 1e-7
_MAX_PRECISE_WORK = 2e9
_NO_VALUE = 1e3  # beyond the value of any row on a cube


@dataclass(frozen=True, eq=False)
class Frame:
    """A point u stands for the vector `u @ axes`, and gives row i the sign of `u @ rows[:, i]`.

    That holds for every reliable rule wherever the value is beyond `doubt[i] * max |u|`.
    """

    source: SignedRows
    axes: Floats  # (rank, 2d) double-doubles, which are 0 in the dependent columns
    relations: Relations | None
    spans: bool  # whether every vector has a point; if not, the frame serves only as a guide
    rows: Floats  # (rank, n), each of length 1
    lengths: Floats  # what each row was divided by
    doubt: Floats
    rounding: Floats  # the part of the doubt that is the error in `rows`
    noise: float  # the most by which a nudge can move a row's value, over max |u|

    @property
    def rank(self) -> int:
        return len(self.axes)

    @cached_property
    def gram(self) -> Floats:
        return self.rows @ self.rows.T

    def vector(self, point: Floats) -> Floats:
        return point @ self.axes[:, : len(self.source.entries)]

    def point(self, vector: Floats) -> Floats:
        """Return the point that gives the rows nearly the same values as a vector, up to scale."""
        values = (vector / (np.abs(vector).max() or 1.0)) @ self.source.entries / self.lengths
        ridge = np.eye(self.rank) * (1e-15 * len(values) + 1e-300)
        target = self.rows @ values / (abs(values).max(initial=0) or 1)
        return np.asarray(np.linalg.solve(self.gram + ridge, target), float)

    def turned(self, matrix: Floats) -> "Frame":
        """Return the frame whose rows are `matrix @ rows`."""
        d = len(self.source.entries)
        high, low, _ = product(matrix.repeat(2, axis=1), self.axes.reshape(-1, d))
        axes = np.concatenate([high, low], axis=1)
        return in_frame(self.source, axes, self.relations, self.spans)


def in_frame(
    source: SignedRows, axes: Floats, relations: Relations | None = None, spans: bool = True
) -> Frame:
    """Apply some axes, as (rank, d) floats or (rank, 2d) double-doubles."""
    entries, (d, n) = source.entries, source.entries.shape
    if axes.shape[1] == d:
        axes = np.concatenate([axes, np.zeros(axes.shape)], axis=1)
    with np.errstate(all="ignore"):  # an overflow leaves a doubt that decides nothing
        rows, reach = axes[:, :d] @ entries, np.abs(axes[:, :d]).sum(axis=0)
        lengths = normalise(rows)
        error = 2 * evaluation_error(d) * (reach @ np.abs(entries)) / lengths
        worst = error.max(initial=0.0)
        if not worst <= _PLAIN_ERROR and axes.size * n <= _MAX_PRECISE_WORK:
            rows, _, lost = product(axes, entries)
            lengths = normalise(rows)
            error = 2 * lost.sum(axis=0) / lengths
            worst = error.max(initial=0.0)
        rounding, computed = error + SEARCHED_EVALUATION, reach @ source.computed / lengths
        doubt = rounding + np.minimum(LAST_BITS * computed, _USELESS_ERROR)
        if relations is not None and relations.excess.any():
            doubt += relations.leak((np.abs(rows).sum(axis=0) + doubt) * lengths) / lengths
        noise = SEARCHED_NUDGE * float(computed.max(initial=0.0))
        spans = spans and bool(worst < _USELESS_ERROR)
        if not math.isfinite(noise + doubt @ lengths):
            rows, spans, noise = np.nan_to_num(rows, posinf=0.0, neginf=0.0), False, 0.0
            doubt = rounding = np.full(n, _NO_VALUE)
    return Frame(source, axes, relations, spans, rows, lengths, doubt, rounding, noise)


def scaled_frame(source: SignedRows, scaling: Scaling | None = None) -> Frame:
    """Return the frame that only centres and scales the columns."""
    scaling = scaling or scaling_of(source.entries)
    return in_frame(source, scaling.backward(np.eye(len(source.entries))))


def frame_of(source: SignedRows, scaling: Scaling | None = None, is_flat: bool = False) -> Frame:
    """Return a frame with an axis for each dimension that the rows span, all of similar spread.

    `is_flat` says that they probably span fewer than there are columns.
    """
    d, n = source.entries.shape
    frame = None if is_flat or n < d else _stretched(scaled_frame(source, scaling), _SINGULAR)
    if frame is not None and frame.noise < _NOISY:
        return frame
    relations = find_relations(source) if n else None
    if relations is not None and len(relations.dependent) < d:
        kept = _independent(d, relations)
        axes = scaling_of(source.entries[kept]).backward(np.eye(len(kept)))
        frame = _stretched(in_frame(source, _on_columns(axes, kept, d), relations))
    elif frame is None and n >= d:
        frame = _stretched(scaled_frame(source, scaling))
    if frame is not None and frame.noise > 1 and frame.rank > _MOST_NOISY_AXES:
        frame = None  # too wide for boxes, which alone need every direction
    return frame or _guide(source, scaling or scaling_of(source.entries))


def focused_frame(source: SignedRows, focus: int) -> Frame:
    """Return a frame of all the rows in which the first `focus` of them are well spread."""
    d, whole = len(source.entries), frame_of(source)
    kept = _independent(d, whole.relations)
    own = frame_of(SignedRows(source.entries[kept, :focus], source.computed[kept, :focus]))
    if not (whole.spans and own.spans):
        return whole
    axes = own.axes
    if own.relations is not None:  # these directions move the other rows only
        others, weights = source.entries[kept, focus:], own.relations.weights
        sizes = np.abs(product(axes, others)[0]).max(axis=0)
        moved = np.abs(product(weights, others)[0]) / np.where(sizes > 0, sizes, np.inf)
        exponents = np.frexp(moved.max(axis=1, initial=0))[1]
        axes = np.vstack([axes, np.ldexp(weights, -exponents[:, None])])
    return _stretched(in_frame(source, _on_columns(axes, kept, d), whole.relations)) or whole


def levelled(frame: Frame, is_data: Booleans, few: int) -> Frame:
    """Return a frame in which no more than `few` rows are far longer than the typical one.

    A hump of large values, such as a missing-value code, makes its rows nearly parallel, and boxes
    stall all along their common plane. Shrunk to the size of the rest, it leaves only one direction
    where the other rows' planes nearly meet.
    """
    n = int(is_data.sum())
    for _ in range(_STRETCHES if frame.rank > 2 and n > 2 * few else 0):
        places = [n // 4, n - few - 1]
        short, long = np.partition(frame.lengths[is_data], places)[places]
        if long <= _UNEVEN * short:
            break
        weights = np.where(is_data, np.clip(frame.lengths, short, long), short) / long
        turned = _whitened(frame, frame.rows * np.maximum(weights, 1 / _LONGEST_STRETCH))
        if not turned.spans:
            break
        frame = turned
    return frame


def around_cell(frame: Frame, vector: Floats) -> Frame:
    """Return a frame in which a vector's cell is not thin, by whitening rows over their margins."""
    margins = np.abs(vector @ frame.source.entries / frame.lengths)
    margins = np.where(margins > 0, margins / (margins.max(initial=0.0) or 1.0), 1.0)
    if len(margins) < frame.rank or margins.min() > _THIN:
        return frame
    return _whitened(frame, frame.rows / np.maximum(margins, 1 / _LONGEST_STRETCH**2))


def _whitened(frame: Frame, rows: Floats) -> Frame:
    _, sizes, principal = np.linalg.svd(np.linalg.qr(rows.T, mode="r"))
    stretch = 1 / np.maximum(sizes / (sizes[0] or 1.0), 1 / _LONGEST_STRETCH)
    return frame.turned(principal * stretch[:, None])


def _independent(d: int, relations: Relations | None) -> Integers:
    return np.delete(np.arange(d), [] if relations is None else relations.dependent)


def _on_columns(axes: Floats, kept: Integers, d: int) -> Floats:
    """Spread axes on some of d columns, as floats or double-doubles, over all of them."""
    wide = np.zeros((len(axes), 2 * d))
    wide[:, np.append(kept, d + kept)[: axes.shape[1]]] = axes
    return wide


def _stretched(frame: Frame, singular: float = -1.0) -> Frame | None:
    """Whiten the rows until they are well spread, unless their least variance is `singular`.

    None means that they seem to lie in a subspace.
    """
    for _ in range(_STRETCHES):
        if not frame.spans or frame.rows.shape[1] < frame.rank:
            break
        variances = np.linalg.eigvalsh(frame.gram)
        if variances[0] > _WELL_SPREAD * variances[-1]:
            return frame
        if variances[0] <= singular * variances[-1]:
            break
        frame = _whitened(frame, frame.rows)
    return None


def _guide(source: SignedRows, scaling: Scaling) -> Frame:
    """Return a frame that leaves out the directions along which the rows hardly vary."""
    rows = scaling.apply(source.entries)
    normalise(rows)
    principal = np.eye(1, len(rows))
    if rows.size:
        vectors, sizes, _ = np.linalg.svd(rows, full_matrices=False)
        principal = vectors.T[sizes >= _SINGULAR * sizes[0]]
    return in_frame(source, scaling.backward(principal), spans=False)
