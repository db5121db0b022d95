"""The coordinates in which the resolution is measured, and the error count that respects it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from milp_score.arrays import Array, Floats
from milp_score.problem import Problem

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


def scaling_of(problem: Problem, columns: Sequence[int]) -> Scaling:
    """Choose the scaling of one support."""
    spec, n, entries = problem.spec, len(problem.X), list(columns)
    sample = problem.design(columns, slice(None, None, -(-n // _SAMPLE_ROWS)))
    constant = sample.min(axis=1) == sample.max(axis=1)
    anchor = None
    for position in np.flatnonzero(constant & (sample[:, 0] != 0))[::-1]:
        j = columns[position]
        # At a bound of 0 a coefficient may be pinned there, and could then absorb nothing.
        is_free = j not in spec.fixed and 0 != spec.low[j] < spec.high[j] != 0
        if is_free and (j == problem.X.shape[1] or (problem.X[:, j] == problem.X[0, j]).all()):
            anchor = int(position)
            break
    centre = np.zeros(len(columns))
    if anchor is not None:
        centre = np.sort(sample, axis=1)[:, sample.shape[1] // 2]
        centre[anchor] = 0.0
    spread = _typical_deviation(sample, centre)
    for position in np.flatnonzero(spread == 0).tolist():  # the sample may have missed a rare value
        whole = problem.design([columns[position]])
        found = _typical_deviation(whole, centre[position : position + 1])[0]
        spread[position] = found or abs(centre[position]) or 1.0
    if spec.fixed:
        _widen_thin_bounds(problem, entries, spread)
    anchor_value = 1.0 if anchor is None else float(sample[anchor, 0])
    return Scaling(tuple(columns), centre, spread, anchor, anchor_value)


def _typical_deviation(sample: Floats, centre: Floats) -> Floats:
    """Return each column's median distance from its centre, among those that are not rounding."""
    deviation = np.sort(np.abs(sample - centre[:, None]), axis=1)
    noise = _ROUNDING * np.maximum(np.abs(centre), deviation[:, -1] / 100)
    negligible = (deviation <= noise[:, None]).sum(axis=1)
    middle = (negligible + sample.shape[1] - 1) // 2
    return np.where(negligible < sample.shape[1], deviation[np.arange(len(sample)), middle], 0.0)


def _widen_thin_bounds(problem: Problem, entries: list[int], spread: Floats) -> None:
    """Raise spreads so that mismatched units cannot make the admissible box a sliver."""
    spec = problem.spec
    low, high = spec.low[entries], spec.high[entries]
    fixed = np.array([max(map(abs, spec.fixed.get(j, (0.0,)))) for j in entries])
    fixed_size = (fixed * spread).max()
    forced_size = (np.abs(np.clip(0.0, low, high)) * spread).max()
    if forced_size > fixed_size:
        spread[fixed > 0] *= forced_size / fixed_size
    reach = np.maximum(-low, high)
    np.maximum(
        spread, max(fixed_size, forced_size) / np.where(reach > 0, reach, np.inf), out=spread
    )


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
    values = np.concatenate(list(margins(problem, scaling_of(problem, columns), coefficients)))
    return int(problem.counts @ np.where(np.isnan(values), 1, 2 * (values <= RESOLUTION / 4)))
