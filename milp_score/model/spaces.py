"""State one support's problem exactly: which vectors are admissible, and which rows they face.

This is the statement that the search and the checker both start from. It chooses no coordinates.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from milp_score.base import (
    CANCELLING_NUDGE,
    RELIABLE,
    Array,
    Booleans,
    Floats,
    InputError,
    Integers,
    product,
)
from milp_score.model.decimals import MAX_WHOLE, SHORT_DIGITS
from milp_score.model.problem import Problem

# Bounds become a dense matrix with two rows for each coefficient.
MAX_ENTRIES_WITH_FIX = 1000


class SignedRows(NamedTuple):
    """Rows times their outcomes, as (d, n) arrays. A vector v gets row a right if `v @ a > 0`."""

    entries: Floats
    computed: Floats  # the size of the computed terms behind each entry, which limits a nudge

    def take(self, rows: Array) -> "SignedRows":
        return SignedRows(self.entries.take(rows, axis=1), self.computed.take(rows, axis=1))

    def joined(self, walls: Floats) -> "SignedRows":
        """Append rows that are never nudged."""
        computed = np.hstack([self.computed, np.zeros(walls.shape)])
        return SignedRows(np.hstack([self.entries, walls]), computed)


class Space:
    """The fits on some coefficient entries, of which the `pinned` have one value each.

    A fit is a vector with an entry for each `free` column, in the units of `Problem.whole`. Under
    `fix`, a first entry t > 0 multiplies all the pinned terms, and a bound on b becomes the *wall*
    `low * t < b` or `b < high * t`. Every positive multiple of a vector is then the same fit.
    """

    def __init__(
        self, problem: Problem, columns: Sequence[int], pinned: Mapping[int, float]
    ) -> None:
        if pinned and len(columns) > MAX_ENTRIES_WITH_FIX:
            raise InputError(
                f"`fix` works with at most {MAX_ENTRIES_WITH_FIX:,} coefficients, and this model "
                f"has {len(columns):,}; set `sparsity`, or drop `fix`."
            )
        self.problem, self.columns, self.pinned = problem, list(columns), pinned
        self.free = [j for j in columns if j not in pinned]
        self.dimension = len(self.free) + bool(pinned)
        self._held = [j for j in sorted(pinned) if pinned[j]]
        scales = problem.whole.scales
        self._scales = scales[self.free]
        terms = tuple((pinned[j], float(scales[j])) for j in self._held)
        self._multipliers, self._unit, self._exact = _common_unit(terms)

    @cached_property
    def walls(self) -> Floats:
        """The (dimension, walls) rows that every admissible vector gets right, t > 0 first."""
        return self._walls[0]

    @cached_property
    def _walls(self) -> tuple[Floats, bool]:
        if not self.pinned:
            return np.zeros((self.dimension, 0)), True
        exact, walls = True, [np.eye(1, self.dimension)[0]]
        for j, sign, end in self.problem.spec.inequalities(self.free):
            position = self.free.index(j)
            on_t, on_entry, is_exact = _wall(end, float(self._scales[position]), self._unit)
            walls.append(np.zeros(self.dimension))
            walls[-1][0], walls[-1][1 + position] = on_t, sign * on_entry
            exact &= is_exact
        return np.ascontiguousarray(np.array(walls).T), exact

    def rows(self, chosen: slice | Array = slice(None)) -> SignedRows:
        """Return these rows of the data."""
        problem = self.problem
        entries = problem.design(self.free, chosen, whole=True)
        computed = np.abs(entries) * problem.whole.computed[self.free][:, None]
        if self.pinned:
            pinned, sizes = self._pinned_terms(chosen)
            entries, computed = np.vstack([pinned, entries]), np.vstack([sizes, computed])
        entries *= problem.signs[chosen]
        return SignedRows(entries, computed)

    def _pinned_terms(self, chosen: slice | Array) -> tuple[Floats, Floats]:
        design = self.problem.design(self._held, chosen, whole=True)
        sizes = np.abs(self._multipliers) @ np.abs(design)
        exact = self._exact and not self.problem.whole.computed[self._held].any()
        if exact and sizes.max(initial=0.0) < MAX_WHOLE:
            total = self._multipliers @ design
            # Where a wall had to be rounded, the rows' nudges make up for it.
            return total, sizes * (not self._walls[1])
        total = design[0] * self._multipliers[0]
        if len(design) > 1:
            total = product(self._multipliers[None], design)[0, 0]
        return np.where(np.abs(total) > CANCELLING_NUDGE * sizes, total, 0.0), sizes

    def movable(self, rows: SignedRows, counts: Integers) -> tuple[Booleans, int]:
        """Say which rows the free entries can move, and return the half-counts of the others."""
        moves = np.logical_or.reduce(rows.entries[bool(self.pinned) :], axis=0)
        if moves.all():
            return moves, 0
        sides = np.sign(rows.entries[0, ~moves]).astype(np.int64)
        return moves, int(counts[~moves] @ (1 - sides))

    def vector(self, coefficients: Floats) -> Floats:
        """Return the vector of a coefficient vector, or its projection if it lies elsewhere."""
        vector = coefficients[self.free] / self._scales
        if not self.pinned:
            return vector
        j = max(self._held, key=lambda j: abs(self.pinned[j]))
        return np.append(float(self._unit) * coefficients[j] / self.pinned[j], vector)

    def linear(self, vectors: Floats) -> Floats:
        """Return, along the last axis, coefficients on `columns` that give the same index."""
        if not self.pinned:
            return vectors * self._scales
        return vectors @ self._to_columns

    def gradient(self, by_column: Floats) -> Floats:
        """Apply the transpose of `linear`."""
        return self._to_columns @ by_column if self.pinned else by_column * self._scales

    @cached_property
    def _to_columns(self) -> Floats:
        matrix = np.zeros((self.dimension, len(self.columns)))
        matrix[0] = [self.pinned.get(j, 0.0) / float(self._unit) for j in self.columns]
        matrix[np.arange(1, self.dimension), np.searchsorted(self.columns, self.free)] = (
            self._scales
        )
        return matrix

    def coefficients(self, vector: Floats) -> Floats:
        """Return the coefficient vector of a vector inside the walls."""
        spec, coefficients = self.problem.spec, np.zeros(self.problem.spec.size)
        if not self.pinned:
            coefficients[self.free] = vector * self._scales
            return coefficients
        with np.errstate(all="ignore"):  # what is not finite is not admitted
            free = vector[1:] / vector[0] * self._scales * float(self._unit)
        coefficients[self.free] = spec.clipped(free, self.free)
        coefficients[list(self.pinned)] = list(self.pinned.values())
        return coefficients


def spaces_of(problem: Problem, columns: Sequence[int]) -> Iterator[Space]:
    """Yield spaces that together hold every admissible fit on these coefficient entries."""
    for choice in problem.spec.fixed_choices():
        pinned = problem.spec.pinned_by_bounds(columns) | choice
        for zeros in _faces_at_zero(problem, columns, pinned):
            yield Space(problem, columns, pinned | dict.fromkeys(zeros, 0.0))


def space_around(problem: Problem, coefficients: Floats) -> Space:
    """Return the space that an admissible coefficient vector lies in."""
    spec = problem.spec
    columns = spec.columns_of(spec.groups_of(coefficients))
    return Space(problem, columns, spec.pinned_in(coefficients, columns))


def is_balanced(problem: Problem, pinned: Mapping[int, float]) -> Booleans:
    """Say on which rows some pinned terms may cancel."""
    terms = problem.design(sorted(pinned)) * np.array([[pinned[j]] for j in sorted(pinned)])
    return np.abs(terms.sum(axis=0)) <= RELIABLE * np.abs(terms).sum(axis=0)


def _faces_at_zero(
    problem: Problem, columns: Sequence[int], pinned: Mapping[int, float]
) -> Iterator[tuple[int, ...]]:
    """Yield the sets of coefficients that must be tried at a bound of exactly 0.

    A row with entries in those columns alone then costs half, which the one-sided nudge that the
    bound allows may not match. Any other row is off the plane already, or can be nudged both ways.
    """
    yield ()
    free = [j for j in columns if j not in pinned] if pinned else []
    one_sided = problem.spec.ends_at_zero[free]
    if not one_sided.any():
        return
    entered = problem.design(free) != 0
    exposed = is_balanced(problem, pinned) & ~entered[~one_sided].any(axis=0) & (problem.counts > 0)
    involved = [j for j, used in zip(free, entered[:, exposed].any(axis=1), strict=True) if used]
    for size in range(1, len(involved) + 1):
        yield from itertools.combinations(involved, size)


def _typed(value: float) -> tuple[Fraction, bool]:
    """Return the short decimal that a float stands for, or else its own value, and say which."""
    text = f"{value:.{SHORT_DIGITS}g}"
    return (Fraction(text), True) if float(text) == value else (Fraction(value), False)


@lru_cache(maxsize=1024)
def _common_unit(terms: tuple[tuple[float, float], ...]) -> tuple[Floats, Fraction, bool]:
    """Write (value, column's scale) pairs as multiples of one unit; say whether that is exact."""
    typed = [_typed(value) for value, _ in terms]
    ratios = [value / int(scale) for (value, _), (_, scale) in zip(typed, terms, strict=True)]
    numerator = math.gcd(*(ratio.numerator for ratio in ratios)) or 1
    unit = Fraction(numerator, math.lcm(*(ratio.denominator for ratio in ratios)))
    largest = max(map(abs, ratios), default=unit)
    exact = largest < unit * int(MAX_WHOLE) and (len(terms) < 2 or all(short for _, short in typed))
    unit = unit if exact else largest
    return np.array([float(ratio / unit) for ratio in ratios]), unit, exact


@lru_cache(maxsize=4096)
def _wall(end: float, scale: float, unit: Fraction) -> tuple[float, float, bool]:
    """Return the factors of t and of a free entry in `entry > end`, and whether they are exact."""
    value, is_short = _typed(end)
    ratio = value / int(scale) / unit
    if max(abs(ratio.numerator), ratio.denominator) <= MAX_WHOLE:
        return float(-ratio.numerator), float(ratio.denominator), is_short
    # Rounding outward keeps every admissible fit inside.
    size = max(abs(ratio), Fraction(1))
    on_entry = max(float(1 / size), 1e-300)
    return math.nextafter(float(-ratio * Fraction(on_entry)), math.inf), on_entry, False
