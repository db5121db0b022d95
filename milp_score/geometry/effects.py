"""Recognise fixed effects among a cone's columns, and choose their offsets for given slopes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from milp_score.base import RELIABLE, SEARCHED_MARGIN, Booleans, Floats, Integers, evaluation_error
from milp_score.geometry.presolve import Cone, make_cone
from milp_score.geometry.separation import Cell
from milp_score.model import NO_ROW, Levels, Problem, levels_of, match_pairs, room_for, space_around

_MANY_LEVELS = 10
_PROBE_ROWS = 32
_UNEVEN = 100
_ILL_CONDITIONED = 1e-9
_LARGEST_ENTRY = 1e100  # and its inverse the smallest, so that no product underflows


@dataclass(frozen=True, eq=False)
class FixedEffects:
    """Columns that together give each level of a categorical an offset of its own."""

    cone: Cone
    offsets: Integers
    levels: Levels
    metric: Floats  # whitens the slopes, by how they vary within the levels

    @property
    def slopes(self) -> int:
        return int(self.metric.shape[1])

    @property
    def scales(self) -> Floats:
        """The slopes that each move the index about as much."""
        spreads = np.linalg.norm(self.metric, axis=0)
        return 1 / np.where(spreads > 0, spreads, 1.0)

    @property
    def is_regular(self) -> bool:
        """Whether the slopes are far from collinear within the levels."""
        sizes = np.linalg.svd(self.metric * self.scales, compute_uv=False)
        return len(sizes) == self.slopes and bool(sizes[-1] > _ILL_CONDITIONED)

    @cached_property
    def is_uneven(self) -> bool:
        """Whether some slope's column has a range far beyond what its typical gap would give."""
        gaps = (np.sort(np.diff(np.unique(column))) for column in self.levels.slopes)
        return any(g.mean() > _UNEVEN * g[(len(g) - 1) // 2] for g in gaps if len(g))

    def cell(self, slopes: Floats) -> Cell:
        """Give each level its best offset, whatever the bounds on those, and see what is right."""
        levels, rows = self.levels, self.cone.rows
        values = slopes @ levels.slopes
        spread = float(np.ptp(values)) or 1.0
        thresholds = np.zeros(len(levels.starts) - 1)
        for level, own in enumerate(map(slice, levels.starts[:-1], levels.starts[1:])):
            distinct, places = np.unique(values[own], return_inverse=True)
            errors = np.append(0, np.cumsum(np.bincount(places, levels.counts[own])))
            ends = np.concatenate([[distinct[0] - spread], distinct, [distinct[-1] + spread]])
            gaps = np.diff(ends)
            best = np.lexsort((-gaps, errors, gaps < RELIABLE * np.abs(ends[1:])))[0]
            thresholds[level] = ends[best] + gaps[best] / 2
        vector = np.zeros(len(rows.entries))
        vector[np.delete(np.arange(len(vector)), self.offsets)] = slopes
        vector[self.offsets] = -self._from_levels @ thresholds
        rounding = evaluation_error(len(vector)) * np.abs(rows.entries)
        margins = np.abs(vector) @ (rounding + SEARCHED_MARGIN * rows.computed)
        return Cell(vector, vector @ rows.entries > margins)

    def right_at(self, slopes: Floats) -> Booleans:
        """Return the rows that the best offsets get right, for slopes in double-doubles."""
        levels, room = self.levels, room_for(self.levels)
        match_pairs(levels, np.tile(slopes, (self.slopes, 1)), room)
        right = np.zeros(len(room.order), bool)  # the last entry takes `NO_ROW`
        for own in np.split(room.order, levels.starts[1:-1]):
            counts = levels.counts[own]
            is_above = np.arange(len(own)) >= np.append(0, np.cumsum(counts)).argmin()
            right[levels.numbers[own]] = is_above == (counts > 0)
        return right[:-1]

    @cached_property
    def _from_levels(self) -> Floats:
        """The matrix that turns the levels' offsets into coefficients."""
        first = self.levels.starts[:-1]
        numbers, signs = self.levels.numbers[first], np.sign(self.levels.counts[first])
        is_data = (numbers != NO_ROW) & (numbers < len(self.cone.counts) - self.cone.constraints)
        patterns = self.cone.rows.entries[np.ix_(self.offsets, numbers)] * signs * is_data
        sizes = np.abs(patterns).max(axis=1, keepdims=True)
        sizes[sizes == 0] = 1.0
        return np.linalg.pinv((patterns / sizes).T) / sizes


def effects_around(problem: Problem, coefficients: Floats, most_slopes: int) -> FixedEffects | None:
    """Return the fixed effects among a fit's columns, if they have many levels."""
    columns = problem.spec.columns_of(problem.spec.groups_of(coefficients))
    if len(columns) <= _MANY_LEVELS:
        return None
    # A dummy has two sizes at most, so a few rows spare most wide fits the building of a cone.
    sizes = np.sort(np.abs(problem.design(columns, slice(_PROBE_ROWS))), axis=1)
    if (np.count_nonzero(np.diff(sizes), axis=1) < 2).sum() < _MANY_LEVELS:
        return None
    cone = make_cone(space_around(problem, coefficients))
    effects = fixed_effects_of(cone, _MANY_LEVELS, most_slopes)
    return effects if effects is not None and effects.is_regular else None


def fixed_effects_of(
    cone: Cone, least: int, most_slopes: int, with_dummies: bool = True
) -> FixedEffects | None:
    """Find the categorical with the most dummies, if they and the intercept are at least `least`.

    The choice affects speed only: rows with the same entries in any columns share an offset.
    Unless `with_dummies`, the intercept is the only one.
    """
    entries = cone.rows.entries[:, : len(cone.counts) - cone.constraints]
    if len(entries) <= least or not entries.size:
        return None
    sizes = np.abs(entries)
    constant = np.flatnonzero((sizes == sizes[:, :1]).all(axis=1) & (sizes[:, 0] > 0))[-1:]
    values = entries * np.sign(entries[constant]) if len(constant) else sizes
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    is_high = values == high
    dummies = np.flatnonzero(
        (is_high | (values == low)).all(axis=1) & (low < high)[:, 0] & with_dummies
    )
    # Beside an intercept a dummy may be coded in any way. Without one it must be 0 elsewhere.
    dummies = dummies if len(constant) else dummies[low[dummies, 0] == 0]
    if len(dummies) + len(constant) < least:
        return None
    marks = is_high[dummies]
    if len(constant):
        marks ^= 2 * marks.sum(axis=1, keepdims=True) > marks.shape[1]
    chosen = _disjoint(marks)
    level = np.vstack([marks[chosen], np.ones(marks.shape[1], bool)]).argmax(axis=0)
    # The offsets absorb every column that is constant within the levels.
    example = np.zeros(len(chosen) + 1, int)
    example[level] = np.arange(len(level))
    signs = np.sign(entries[np.append(constant, dummies[chosen])].sum(axis=0))
    oriented = values if len(constant) else entries * signs
    is_offset = (oriented == oriented[:, example[level]]).all(axis=1)
    if not len(constant):  # then the rows that no dummy marks have no offset
        is_offset &= ~entries[:, signs == 0].any(axis=1)
    is_offset[0] &= not cone.space.pinned
    offsets = np.flatnonzero(is_offset)
    if len(chosen) + len(constant) < least or not 0 < (~is_offset).sum() <= most_slopes:
        return None
    levels = levels_of(cone.rows, cone.counts, offsets)
    sizes = np.abs(levels.slopes[levels.slopes != 0])
    if not ((sizes > 1 / _LARGEST_ENTRY) & (sizes < _LARGEST_ENTRY)).all():
        return None
    return FixedEffects(cone, offsets, levels, _metric(levels, len(level)))


def _disjoint(marks: Booleans) -> Integers:
    """Choose many dummies of which no two mark one row, by taking the least entangled first."""
    crowding = marks @ (marks.sum(axis=0) - 1.0) / marks.sum(axis=1)
    taken, chosen = np.zeros(marks.shape[1], bool), []
    for dummy in np.lexsort((crowding, marks.sum(axis=1))):
        if not taken[marks[dummy]].any():
            taken |= marks[dummy]
            chosen.append(dummy)
    return np.array(chosen, int)


def _metric(levels: Levels, data_rows: int) -> Floats:
    slopes, lengths = levels.slopes.T, np.diff(levels.starts)
    counted = (levels.numbers < data_rows)[:, None]
    totals = np.add.reduceat(slopes * counted, levels.starts[:-1])
    means = totals / np.maximum(np.add.reduceat(counted, levels.starts[:-1], dtype=int), 1)
    return np.asarray(np.linalg.qr((slopes - means.repeat(lengths, axis=0)) * counted, mode="r"))
