"""The coordinates in which the resolution is measured, and the error count that respects it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from milp_score.arrays import Array, Floats
from milp_score.problem import Problem
from milp_score.spreads import is_confined, refuse_hidden_offset, spreads, widened

RESOLUTION = 1e-9
_SAMPLE_ROWS = 2048
_BLOCK_ENTRIES = 1 << 18
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Scaling:
    """Columns as `(x - centre) / spread`, and coefficients changed to give the same index.

    Medians keep one outlier from flattening the other rows, and keep equal values equal. Columns
    are centred only when a free constant column, the anchor, can absorb the shift.
    """

    columns: tuple[int, ...]
    centre: Floats
    spread: Floats
    anchor: int | None  # a position in `columns`
    anchor_value: float

    def rows(self, problem: Problem, rows: slice | Array = slice(None)) -> Floats:
        """Return (columns, rows): each row scaled, times its outcome, of length 1 or 0."""
        scaled = problem.design(self.columns, rows)
        scaled -= self.centre[:, None]
        scaled /= self.spread[:, None]
        largest = np.abs(scaled).max(axis=0)
        scaled /= np.where(largest > 0, largest, 1.0)  # so that the squares cannot underflow
        lengths = np.sqrt(np.einsum("ji,ji->i", scaled, scaled))
        scaled *= problem.signs[rows] / np.maximum(lengths, 1.0)
        return scaled

    def forward(self, coefficients: Floats) -> Floats:
        """Scale coefficients given for `columns`."""
        scaled = coefficients * self.spread
        if self.anchor is not None:
            shift = coefficients @ self.centre / self.anchor_value
            scaled[self.anchor] += shift * self.spread[self.anchor]
        return scaled

    def backward(self, scaled: Floats) -> Floats:
        """Invert `forward` on a vector, or on each row of a matrix."""
        coefficients = scaled / self.spread
        if self.anchor is not None:
            coefficients[..., self.anchor] -= coefficients @ self.centre / self.anchor_value
        return coefficients


def scaling_of(problem: Problem, columns: Sequence[int], pinned: Collection[int] = ()) -> Scaling:
    """Choose the scaling of one support, in which the `pinned` entries cannot be the anchor."""
    spec = problem.spec
    sample = problem.design(columns, slice(None, None, -(-len(problem.X) // _SAMPLE_ROWS)))
    anchor = _anchor(problem, columns, sample, pinned)
    centre = np.zeros(len(columns))
    if anchor is not None:
        centre = np.sort(sample, axis=1)[:, sample.shape[1] // 2]
        centre[anchor] = 0.0
    spread = spreads(problem, columns, sample, centre)
    if anchor is not None and spec.fixed and is_confined(spec, columns, spread, anchor):
        return scaling_of(problem, columns, {*pinned, columns[anchor]})
    if anchor is None:
        refuse_hidden_offset(problem, columns, sample)
    natural = np.where(spread > 0, spread, np.where(centre, np.abs(centre), 1.0))
    spread = widened(spec, columns, natural, spread > 0, anchor) if spec.fixed else natural
    anchor_value = 1.0 if anchor is None else float(sample[anchor, 0])
    return Scaling(tuple(columns), centre, spread, anchor, anchor_value)


def _anchor(
    problem: Problem, columns: Sequence[int], sample: Floats, pinned: Collection[int]
) -> int | None:
    spec, X = problem.spec, problem.X
    constant = (sample.min(axis=1) == sample.max(axis=1)) & (sample[:, 0] != 0)
    for position in np.flatnonzero(constant)[::-1].tolist():
        j = columns[position]
        is_free = j not in spec.fixed and j not in pinned and spec.low[j] < spec.high[j]
        if is_free and (j == X.shape[1] or (X[:, j] == X[0, j]).all()):
            return int(position)
    return None


def margins(problem: Problem, scaling: Scaling, coefficients: Floats) -> Iterator[Floats]:
    """Yield in blocks the sine of each row's angle to the plane: positive where the row is right.

    A row that no admissible change of these coefficients can move off the plane yields NaN.
    """
    spec = problem.spec
    direction = scaling.forward(coefficients[list(scaling.columns)])
    direction /= np.abs(direction).max()
    direction /= np.sqrt(direction @ direction)
    movable = [
        position
        for position, j in enumerate(scaling.columns)
        if coefficients[j] != 0 and j not in spec.fixed and spec.low[j] < spec.high[j]
    ]
    step = max(1, _BLOCK_ENTRIES // len(direction))
    for start in range(0, len(problem.X), step):
        block = slice(start, start + step)
        values = direction @ scaling.rows(problem, block)
        close = np.flatnonzero(np.abs(values) <= RESOLUTION / 4)
        if len(close):
            stuck = ~problem.design(scaling.columns, close + start)[movable].any(axis=0)
            values[close[stuck & (np.abs(values[close]) <= _ROUNDING)]] = np.nan
        yield values


def half_counts(problem: Problem, coefficients: Floats) -> int:
    """Count a coefficient vector's errors, with rows too close to the plane counted as wrong.

    A fit that is right only thanks to rounding therefore gains nothing.
    """
    columns = problem.spec.columns_of(problem.spec.groups_of(coefficients))
    scaling = scaling_of(problem, columns, problem.spec.pinned_in(coefficients, columns))
    values = np.concatenate(list(margins(problem, scaling, coefficients)))
    return int(problem.counts @ np.where(np.isnan(values), 1, 2 * (values <= RESOLUTION / 4)))
