"""One support in the coordinates where searching is easy: homogeneous, whitened, on a sphere."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from milp_score.base import Array, Floats, Integers
from milp_score.geometry import net_rows, normalise, scaling_of, widest_direction
from milp_score.heuristics.humps import Humps
from milp_score.heuristics.sigmoid import (
    blockwise_score,
    linear_index,
    row_blocks,
    sigmoid_terms,
    unit,
)
from milp_score.model import Problem, Space

MAX_HELD_ENTRIES = 1 << 22  # beyond this a sphere holds a sample, and reads the rest from X
_SAMPLE_ENTRIES = 1 << 20
_MAX_WHITENED = 400
_INSIDE_BOUNDS, _INSIDE_CONSTRAINTS = 1e-4, 1e-2


def sample_rows(problem: Problem, size: int, rng: np.random.Generator) -> Integers:
    """Draw at most `size` distinct rows of positive weight, in random order."""
    rows = problem.counts.nonzero()[0]
    return rng.permutation(rows) if size >= len(rows) else rng.choice(rows, size, replace=False)


class Sphere:
    """A fit is a unit direction `u`, and row `a` is right where `u @ a > 0`.

    Rows have length `sqrt(dimension)` and about unit variance along every direction, so one
    bandwidth or radius means the same on any data. `walls` are those of its space. The
    coefficients `near` choose between the scales of a column with a hump.
    """

    def __init__(
        self, space: Space, near: Floats | None, rng: np.random.Generator, poll: Callable[[], None]
    ) -> None:
        problem, columns, n = space.problem, space.columns, len(space.problem.X)
        self.problem, self.columns, self.pinned, self.poll = problem, columns, space.pinned, poll
        self._space = space
        self.complete = n * len(columns) <= MAX_HELD_ENTRIES
        sample = None
        if not self.complete:
            sample = np.sort(sample_rows(problem, max(2, _SAMPLE_ENTRIES // len(columns)), rng))
        entries, counts, halves = self._movable_rows(sample)
        self._scaling = scaling_of(entries, space.walls)
        self.humps = Humps(self._scaling, entries)
        if near is not None and self.humps.exist:
            self._scaling = self.humps.scaling_near(space.vector(near))
        rows, walls = self._scaled(entries), self._scaled(space.walls)
        # Rows that cancel still count here: they must end up off the plane.
        spanning = np.hstack([rows, walls]) if walls.size else rows
        self._whiten, self._colour, stretch = _whitening(spanning, self.complete)
        poll()
        rows, self.counts = _netted(entries, rows, counts)
        lost = int(counts.sum() - self.counts.sum())
        self.unavoidable = halves + lost if self.complete else 0  # in half-counts
        self.margin = max(1e-6, 1e-8 * stretch)  # well above rounding, once mapped back
        self.rows = self._whitened(rows)
        self.walls = self._whitened(walls) if walls.size else walls
        self.dimension = len(self.rows)
        self.size = len(self.counts) if self.complete else n
        self.weights = self.counts.astype(float)
        self.typical_count = float(self.weights.sum()) / max(1, len(self.weights)) or 1.0
        self.work = 1.5e5 + len(counts) * (30 + len(columns) * (10 + len(columns) / 20))
        poll()

    def direction(self, coefficients: Floats) -> Floats:
        """Return the unit direction of a coefficient vector, or some direction if it has none."""
        direction = self._scaling.forward(self._space.vector(coefficients))
        direction /= np.abs(direction).max() or 1.0
        if self._colour is not None:
            direction = self._colour @ direction
        return unit(direction if direction @ direction > 1e-30 else np.ones(self.dimension))

    def coefficients(self, direction: Floats) -> Floats:
        """Return the coefficient vector of a direction inside the walls."""
        return self._space.coefficients(self._vector(direction))

    def on_other_scales(self, direction: Floats, rng: np.random.Generator) -> Floats:
        """Return a direction's coefficients, with those of the humped columns drawn anew."""
        vector = self.humps.redrawn(self._vector(direction), rng)
        vector[0] = abs(vector[0]) if self.pinned else vector[0]
        return self._space.coefficients(vector)

    def inside(self, direction: Floats, rng: np.random.Generator) -> Floats:
        """Return the direction, or one near it if it is not inside the walls."""
        if self.pinned and not self._clears_walls(direction):
            direction = self._clipped(direction, rng)
        if self._space.face.walls and not self._clears_walls(direction):
            direction = self._projected(direction)
        return direction

    def _clears_walls(self, direction: Floats) -> bool:
        return bool((direction @ self.walls > self.margin / 4).all())

    def _projected(self, direction: Floats) -> Floats:
        """Step onto the most violated wall a few times, and then toward the middle of them all."""
        if self._middle is None:
            return direction
        for _ in range(2 * self.walls.shape[1]):
            values = direction @ self.walls
            if values.min() >= 0:
                break
            direction = direction - values.min() / self.dimension * self.walls[:, values.argmin()]
        step = np.max(-(direction @ self.walls) / (self._middle @ self.walls), initial=0.0)
        return unit(direction + (step + _INSIDE_CONSTRAINTS) * self._middle)

    @cached_property
    def _middle(self) -> Floats | None:
        middle = widest_direction(self.walls / math.sqrt(self.dimension))[0]
        return middle if middle is not None and (middle @ self.walls > 0).all() else None

    def _clipped(self, direction: Floats, rng: np.random.Generator) -> Floats:
        """Move the coefficients that break `fix` or `bounds`."""
        space, spread, vector = self._space, self._scaling.spread, self._vector(direction)
        # The first entry is positive under the sign that `fix` imposes.
        vector[0] = max(vector[0], 0.05 * np.abs(self._unwhitened(direction)).max() / spread[0])
        coefficients, columns = space.coefficients(vector), self.columns
        low, high = self.problem.spec.low[columns], self.problem.spec.high[columns]
        largest = np.abs(space.vector(coefficients) * spread).max()
        room = np.minimum(high - low, np.abs(space.linear(largest / spread)))
        room *= _INSIDE_BOUNDS * rng.uniform(1, 2, len(columns))
        coefficients[columns] = np.clip(coefficients[columns], low + room, high - room)
        return self.direction(coefficients)

    def errors(self, direction: Floats) -> int:
        """Return a unit direction's errors in half-counts; more than all, outside the walls."""
        least = self.margin / 16
        if self.complete:
            errors = self.unavoidable + 2 * int(self.counts @ (direction @ self.rows <= least))
        else:
            errors = int(self.problem.counts @ (1 - np.sign(self._margins(direction))).astype(int))
        if self.walls.size:
            errors += 2 * self.problem.heavy * int((direction @ self.walls <= least).sum())
        return errors

    def smoothed(self, weights: Floats, vector: Floats) -> tuple[Floats, Floats]:
        """Return the sigmoid score of the held rows at `vector`, and its gradient."""
        self.poll()
        value, slopes = sigmoid_terms(vector @ self.rows, weights)
        return value, self.rows @ slopes

    def smoothed_everywhere(self, vector: Floats) -> tuple[Floats, Floats]:
        """Like `smoothed`, in one pass over all of X."""
        signed = self.problem.signs * self.problem.counts
        value, gradient = blockwise_score(self._blocks(), signed, self._linear(vector))
        gradient = self._scaling.apply(self._space.gradient(gradient)[:, None])[:, 0]
        gradient /= self._index_scale
        return value, gradient if self._whiten is None else self._whiten @ gradient

    def near(self, direction: Floats, size: int) -> tuple[Floats, Integers, float]:
        """Return the walls and the `size` rows nearest the plane, their counts, and a distance.

        All other rows are at least that far from the plane.
        """
        rows, counts, width = self.rows, self.counts, math.inf
        if size < self.size:
            distance = np.abs(direction @ rows if self.complete else self._margins(direction))
            order = distance.argpartition(size)
            band, width = np.sort(order[:size]), float(distance[order[size]])
            if self.complete:
                rows, counts = rows.take(band, axis=1), counts[band]
            else:
                entries, counts, _ = self._movable_rows(band)
                rows, counts = _netted(entries, self._scaled(entries), counts)
                rows = self._whitened(rows)
        if self.walls.size:
            rows = np.hstack([rows, self.walls])
            counts = np.append(counts, np.full(self.walls.shape[1], self.problem.heavy))
        return np.ascontiguousarray(rows), counts, width

    def _movable_rows(self, chosen: Integers | None) -> tuple[Floats, Integers, int]:
        """Return the chosen rows (None for all) that can move, and the others' half-counts."""
        problem, step = self.problem, max(1, _SAMPLE_ENTRIES // self.problem.X.shape[1])
        counts = problem.counts if chosen is None else problem.counts[chosen]
        blocks, moves, halves = [], [], 0
        for start in range(0, len(counts), step := len(counts) if chosen is None else step):
            part = slice(start, start + step)
            rows = self._space.rows(part if chosen is None else chosen[part])
            movable, others = self._space.movable(rows, counts[part])
            blocks.append(rows.entries if movable.all() else rows.entries.compress(movable, axis=1))
            moves.append(movable)
            halves += others
            self.poll()
        entries = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        return entries, counts[np.concatenate(moves)], halves

    def _scaled(self, entries: Floats) -> Floats:
        rows = self._scaling.apply(entries)
        normalise(rows)
        return rows

    def _whitened(self, rows: Floats) -> Floats:
        rows = rows if self._whiten is None else self._whiten @ rows
        return rows * np.sqrt(len(rows) / (np.einsum("ji,ji->i", rows, rows) + 1e-200))

    def _unwhitened(self, direction: Floats) -> Floats:
        return direction if self._whiten is None else direction @ self._whiten

    def _vector(self, direction: Floats) -> Floats:
        return self._scaling.backward(self._unwhitened(direction))

    def _linear(self, vector: Floats) -> Floats:
        """Map to coefficients on `columns`, such that the index is about `vector @ rows`."""
        return self._space.linear(self._vector(vector)) / self._index_scale

    @cached_property
    def _index_scale(self) -> float:
        """The typical length that `rows` were divided by, which rows read from X still have."""
        sample = self._space.rows(slice(None, None, 1 + self.size // 128)).entries
        sample = self._scaling.apply(sample)
        sample = sample if self._whiten is None else self._whiten @ sample
        lengths = np.sqrt((sample * sample).mean(axis=0))
        return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        X = self.problem.X
        real = [j for j in self.columns if j < X.shape[1]]
        for block in row_blocks(X, None if len(real) == X.shape[1] else real):
            self.poll()
            yield block

    def _margins(self, direction: Floats) -> Floats:
        coefficients = self._linear(direction)
        index = np.concatenate([linear_index(block, coefficients) for _, block in self._blocks()])
        return index * self.problem.signs


def _netted(entries: Floats, rows: Floats, counts: Integers) -> tuple[Floats, Integers]:
    """Return the rows whose entries are distinct, and their net counts."""
    net = net_rows(entries, counts)[1]
    if net.all():
        return rows, net
    return rows.compress(net != 0, axis=1) * np.sign(net[net != 0]), np.abs(net[net != 0])


def _whitening(rows: Floats, complete: bool) -> tuple[Floats | None, Floats | None, float]:
    """Return the maps of rows and of directions that whiten (d, n) rows, and their condition.

    Directions that move no row are dropped, unless the rows are only a sample.
    With very many columns nothing is done.
    """
    if len(rows) > _MAX_WHITENED or not rows.size:
        return None, None, 1.0
    variances, axes = np.linalg.eigh(rows @ rows.T)
    variances /= variances[-1]
    rank = int((variances > 1e-14).sum()) if complete else len(variances)
    least = 1e-8 if complete else 1e-5
    sizes, axes = np.sqrt(np.maximum(variances[-rank:, None], least)), axes.T[-rank:]
    return axes / sizes, axes * sizes, 1 / float(sizes[0, 0])
