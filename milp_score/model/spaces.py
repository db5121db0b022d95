"""State one support's problem exactly: which vectors are admissible, and which rows they face.

This is the statement that the search and the checker both start from. It chooses no coordinates.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache, partial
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
from milp_score.model.decimals import MAX_WHOLE
from milp_score.model.polyhedra import CONSTANT, Face, Linear, Terms, common_factor, solved
from milp_score.model.problem import Problem
from milp_score.model.specification import bound_terms, typed

# Bounds become a dense matrix with two rows for each coefficient.
MAX_ENTRIES_WITH_FIX = 1000
MAX_IDLE_FACES = 5000
_NO_FACE = Face({}, (), (), {})

_MOST_NUDGED = 1e6  # fewer nudges are always safe
_SIMPLE, _LARGEST = 10**13, 10**300  # the terms of a simple fraction, and a number that is a float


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


class _Blend(NamedTuple):
    """The column that one entry of a vector multiplies: a sum of multiples of whole columns."""

    columns: list[int]
    multipliers: Floats
    unit: Fraction  # the vector's entry for a coefficient, or for t, of 1
    is_exact: bool


class Space:
    """The fits on some coefficient entries, of which the `pinned` have one value each.

    A fit is a vector with an entry for each `free` column, in the units of `Problem.whole`. Under
    `fix`, a first entry t > 0 multiplies all the pinned terms, and a bound on b becomes the *wall*
    `low * t < b` or `b < high * t`. Every positive multiple of a vector is then the same fit.

    A constraint is a wall too, unless it can only hold as an equation or is among `equations`. It
    then makes one entry *tied* to the others, and that entry's column is added to theirs.
    `sides` confines some of those others to one sign; see `rounded_entries`.
    """

    def __init__(
        self,
        problem: Problem,
        columns: Sequence[int],
        pinned: Mapping[int, float],
        equations: tuple[Terms, ...] = (),
        sides: Mapping[int, int] | None = None,
    ) -> None:
        if pinned and len(columns) > MAX_ENTRIES_WITH_FIX:
            raise InputError(
                f"`fix` works with at most {MAX_ENTRIES_WITH_FIX:,} coefficients, and this model "
                f"has {len(columns):,}; set `sparsity`, or drop `fix`."
            )
        self.problem, self.columns, self.pinned = problem, list(columns), pinned
        self.equations, self.sides = equations, sides or {}
        face = problem.spec.face(columns, pinned, equations, problem.constrained_sizes)
        self.is_empty, self.face = face is None, face or _NO_FACE
        self.free = [j for j in columns if j not in pinned and j not in self.face.tied]
        self._variables = [CONSTANT] * bool(pinned) + self.free
        self.dimension = len(self._variables)
        self._moves = _moves(pinned, self.face.tied)
        scales, is_short = problem.whole.scales, all(typed(v)[1] for v in pinned.values())
        self._blends = {
            k: _blend(tuple((j, own[j], scales[j]) for j in sorted(own)), is_short or k != CONSTANT)
            for k, own in self._moves.items()
        }
        self._scales = scales[self.free]
        for j in self._blends.keys() - {CONSTANT}:
            self._scales[self.free.index(j)] = 1 / self._blends[j].unit
        self._unit = float(self._blends[CONSTANT].unit) if pinned else 1.0

    @cached_property
    def walls(self) -> Floats:
        """The (dimension, walls) rows that every admissible vector gets right, t > 0 first."""
        return self._walls[0]

    @cached_property
    def _walls(self) -> tuple[Floats, bool]:
        """The walls, and whether any comes from a number that holds rounding."""
        spec, functions = self.problem.spec, list(self.face.walls)
        bounds = list(spec.inequalities(self.free))
        functions += [((j, Fraction(side)),) for j, side in self.sides.items()]
        if not (self.pinned or functions):
            return np.zeros((self.dimension, 0)), False
        covered = {j for terms in self.face.walls for j, _ in terms}
        functions += [bound_terms(*bound) for bound in bounds if bound[0] not in covered]
        walls = np.eye(self.dimension, bool(self.pinned) + len(functions))
        walls[:, bool(self.pinned) :] = 0.0
        places = {j: place for place, j in enumerate(self._variables)}
        for wall, terms in zip(walls.T[bool(self.pinned) :], functions, strict=True):
            factors = _wall(tuple((j == CONSTANT, a, self._unit_of(j)) for j, a in terms))
            wall[[places[j] for j, _ in terms]] = factors
        return walls, any(_is_rounded(a) for terms in functions for _, a in terms)

    def _unit_of(self, j: int) -> Fraction:
        if j in self._blends:
            return self._blends[j].unit
        return Fraction(1, int(self.problem.whole.scales[j]))

    def rows(self, chosen: slice | Array = slice(None)) -> SignedRows:
        """Return these rows of the data."""
        problem = self.problem
        entries = problem.design(self.free, chosen, whole=True)
        sizes = problem.sizes(entries, self.free, chosen, whole=True)
        computed = sizes * problem.whole.computed[self.free][:, None]
        if self.pinned:
            for_t = np.empty((1, entries.shape[1]))
            entries, computed = np.vstack([for_t, entries]), np.vstack([for_t, computed])
        for k in self._blends:
            place = self._variables.index(k)
            entries[place], computed[place] = self._blended(k, chosen)
        entries *= problem.signs[chosen]
        return SignedRows(entries, computed)

    def rounded_entries(self) -> list[int]:
        """Return the free entries whose column is a sum of whole numbers too large for a float.

        A nudge would hide the rules that cancel a huge code exactly. Where the entry's sign is
        known, as that of t always is, the sum is instead rounded in each row's favour.
        """
        sums = {k: b for k, b in self._blends.items() if k != CONSTANT and self._is_whole(k)}
        design = partial(self.problem.design, whole=True)
        return [k for k, b in sums.items() if _summed(b.multipliers, design(b.columns))[1:].any()]

    @cached_property
    def _majorities(self) -> Floats:
        """For each row, the heavier outcome among its equals, which must stay equal to cancel."""
        problem = self.problem
        group = np.unique(problem.design(self.columns).T, axis=0, return_inverse=True)[1].ravel()
        return np.where(np.bincount(group, problem.signs * problem.counts) < 0, -1.0, 1.0)[group]

    def _is_whole(self, k: int) -> bool:
        blend = self._blends[k]
        return blend.is_exact and not self.problem.whole.computed[blend.columns].any()

    def _blended(self, k: int, chosen: slice | Array) -> tuple[Floats, Floats]:
        columns, multipliers, *_ = self._blends[k]
        design = self.problem.design(columns, chosen, whole=True)
        sizes = np.abs(multipliers) @ self.problem.sizes(design, columns, chosen, whole=True)
        # Nudges make up for a rounded wall, but not on rows so large that they could hide a cell.
        nudged = sizes * (sizes < _MOST_NUDGED) * (k == CONSTANT and self._walls[1])
        if self._is_whole(k) and sizes.max(initial=0.0) < MAX_WHOLE:
            return multipliers @ design, nudged
        total, low, error = _summed(multipliers, design)
        side = 1 if k == CONSTANT else self.sides.get(k, 0)
        if self._is_whole(k) and (side or not (low.any() or error.any())):
            # Safe: a rule that gets the true rows' majority right gets it right after this too.
            favour = side * self._majorities[chosen] if low.any() or error.any() else 0.0
            above = np.nextafter(total + 2 * favour * error, np.copysign(np.inf, favour))
            return np.where(favour * low + error > 0, above, total), nudged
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
        j = max(sorted(self.pinned), key=lambda j: abs(self.pinned[j]))
        return np.append(self._unit * coefficients[j] / self.pinned[j], vector)

    def linear(self, vectors: Floats) -> Floats:
        """Return, along the last axis, coefficients on `columns` that give the same index."""
        return vectors * self._scales if self.free == self.columns else vectors @ self._to_columns

    def gradient(self, by_column: Floats) -> Floats:
        """Apply the transpose of `linear`."""
        is_plain = self.free == self.columns
        return by_column * self._scales if is_plain else self._to_columns @ by_column

    @cached_property
    def _to_columns(self) -> Floats:
        matrix = np.zeros((self.dimension, len(self.columns)))
        places = np.arange(bool(self.pinned), self.dimension)
        matrix[places, np.searchsorted(self.columns, self.free)] = self._scales
        for k, own in self._moves.items():
            values = [float(a) / float(self._blends[k].unit) for a in own.values()]
            matrix[self._variables.index(k), np.searchsorted(self.columns, list(own))] = values
        return matrix

    def coefficients(self, vector: Floats) -> Floats:
        """Return the coefficient vector of a vector inside the walls."""
        spec, coefficients = self.problem.spec, np.zeros(self.problem.spec.size)
        if not self.pinned:
            coefficients[self.free] = vector * self._scales
            return spec.completed(coefficients, self.face)
        with np.errstate(all="ignore"):  # what is not finite is not admitted
            free = vector[1:] / vector[0] * self._scales * self._unit
        coefficients[self.free] = spec.clipped(free, self.free)
        coefficients[list(self.pinned)] = list(self.pinned.values())
        tied = list(self.face.tied)
        coefficients[tied] = spec.clipped(spec.completed(coefficients, self.face)[tied], tied)
        return coefficients

    def with_bits(self, coefficients: Floats, bits: int) -> Floats:
        """Shorten the entries that others are tied to, so that float64 adds them up exactly."""
        shortened = coefficients.copy()
        for j in self._moves.keys() - {CONSTANT}:
            step = float(1 / common_factor(self._moves[j].values()))
            fraction, exponent = math.frexp(coefficients[j] / step)
            shortened[j] = math.ldexp(round(math.ldexp(fraction, bits)), exponent - bits) * step
        return self.problem.spec.completed(shortened, self.face)


def spaces_of(problem: Problem, columns: Sequence[int]) -> Iterator[Space]:
    """Yield spaces that together hold every admissible fit on these coefficient entries."""
    for choice in problem.spec.fixed_choices():
        whole = Space(problem, columns, problem.spec.pins(columns, choice))
        if not whole.is_empty:
            for space in itertools.chain([whole], _faces_with_ties(whole)):
                yield from _by_sides(space)


def _by_sides(space: Space) -> Iterator[Space]:
    """Yield a space, or its parts on which each of its `rounded_entries` has one sign."""
    if not (entries := space.rounded_entries()):
        yield space
        return
    for signs in itertools.product((1, -1), repeat=len(entries)):
        sides = dict(zip(entries, signs, strict=True))
        yield Space(space.problem, space.columns, space.pinned, space.equations, sides)


def space_around(problem: Problem, coefficients: Floats) -> Space:
    """Return the space that an admissible coefficient vector lies in."""
    spec = problem.spec
    columns = spec.columns_of(spec.groups_of(coefficients))
    pinned = spec.pinned_in(coefficients, columns)
    space = Space(problem, columns, pinned, spec.tight_at(coefficients, columns, pinned))
    # Walls that are a last bit apart look tight together, and are not.
    return Space(problem, columns, pinned) if space.is_empty else space


def on_plane_throughout(
    problem: Problem,
    rows: Integers,
    columns: Sequence[int],
    pinned: Mapping[int, float],
    equations: Iterable[Terms],
    tolerance: float,
) -> Booleans:
    """Say which rows have an index of 0 for all fits on some entries that meet the equations."""
    tied = solved(equations, dict(problem.constrained_sizes))
    moves = _moves(pinned, tied)
    alone = [j for j in columns if j not in pinned and j not in tied and j not in moves]
    stuck: Booleans = np.count_nonzero(problem.design(alone, rows), axis=0) == 0
    for own in (moves[k] for k in moves if k not in tied):
        entries = sorted(own)
        terms = problem.design(entries, rows) * np.array([[float(own[j])] for j in entries])
        stuck &= np.abs(terms.sum(axis=0)) <= tolerance * np.abs(terms).sum(axis=0)
    return stuck


def _faces_with_ties(whole: Space) -> Iterator[Space]:
    """Yield the faces of a space that must be searched too: on constraints, or on bounds of 0.

    A row that is on the plane throughout a face costs half there, which the one-sided nudge that
    the walls allow may not match. Any other row can be nudged both ways within the face. So a face
    matters only for such rows, and only with the walls that are linked to their columns. With
    fewer equations there are no new rows of that kind, so the walk goes from all walls to fewer.
    """
    problem, columns, pinned = whole.problem, whole.columns, whole.pinned
    spec, always = problem.spec, whole.face.tight
    unpinned = [j for j in columns if j not in pinned]
    walls = spec.constraints_on(columns, pinned)
    walls += [bound_terms(*bound) for bound in spec.inequalities(unpinned) if not bound[-1]]
    walls = [terms for terms in dict.fromkeys(walls) if terms not in always]
    if not walls:
        return

    def tying(rows: Integers, equations: Sequence[Terms]) -> Booleans:
        together = *always, *equations
        return on_plane_throughout(problem, rows, columns, pinned, together, RELIABLE)

    exposed = np.flatnonzero(problem.counts)
    exposed = exposed[tying(exposed, walls)]
    waiting = [(tuple(walls), exposed[whole.rows(exposed).entries.any(axis=0)])]
    seen, faces = set[tuple[Terms, ...]](), {frozenset(always)}
    while waiting:
        equations, rows = waiting.pop()
        rows = rows[tying(rows, equations)]
        entered = np.compress(problem.design(unpinned, rows).any(axis=1), unpinned)
        equations = _linked(equations, always, set(entered.tolist()))
        if not equations or equations in seen:
            continue
        seen.add(equations)
        waiting += [(equations[:k] + equations[k + 1 :], rows) for k in range(len(equations))]
        space = Space(problem, columns, pinned, equations)
        if not space.is_empty and (key := frozenset(space.face.tight)) not in faces:
            faces.add(key)
            yield space
        elif len(seen) > len(faces) + MAX_IDLE_FACES:
            raise InputError(
                "The `constraints` meet in too many ways that could put rows on the plane; give "
                "limits on single coefficients as `bounds`, or leave the intercept unconstrained."
            )


def _linked(
    equations: tuple[Terms, ...], others: tuple[Terms, ...], entries: set[int]
) -> tuple[Terms, ...]:
    """Return the equations that reach these entries, through each other or through the others."""
    involved = [{j for j, _ in terms} - {CONSTANT} for terms in (*equations, *others)]
    while further := [own for own in involved if own & entries and not own <= entries]:
        entries = entries.union(*further)
    return tuple(itertools.compress(equations, (own & entries for own in involved)))


def _summed(multipliers: Floats, design: Floats) -> Floats:
    """Return a blend's high parts, its low parts, and a bound on what those miss."""
    if len(design) > 1:
        return product(multipliers[None], design)[:, 0]
    return np.vstack([multipliers * design, np.zeros((2, design.shape[1]))])


def _moves(pinned: Mapping[int, float], tied: Mapping[int, Linear]) -> dict[int, Linear]:
    """Map t, and each entry that others are tied to, to the entries that it moves, and how far."""
    held = {j: typed(value)[0] for j, value in pinned.items() if value}
    moves = {CONSTANT: held} if pinned else {}
    for j, linear in tied.items():
        for k, multiplier in linear.items():
            moves.setdefault(k, {k: Fraction(1)})[j] = multiplier
    return moves


@lru_cache(maxsize=1024)
def _blend(terms: tuple[tuple[int, Fraction, float], ...], is_short: bool) -> _Blend:
    """Write (column, multiplier, the column's scale) triples as multiples of one unit."""
    ratios = [multiplier / int(scale) for _, multiplier, scale in terms]
    unit, largest = common_factor(ratios), max(map(abs, ratios))
    is_exact = largest < unit * int(MAX_WHOLE) and (len(terms) < 2 or is_short)
    unit = unit if is_exact else largest
    multipliers = np.array([float(ratio / unit) for ratio in ratios])
    return _Blend([j for j, *_ in terms], multipliers, unit, is_exact)


@lru_cache(maxsize=4096)
def _is_rounded(number: Fraction) -> bool:
    """Say whether a number is neither a short decimal nor a simple fraction."""
    is_simple = max(abs(number.numerator), number.denominator) < _SIMPLE
    return not (is_simple or (abs(number) < _LARGEST and typed(float(number))[1]))


@lru_cache(maxsize=4096)
def _wall(terms: tuple[tuple[bool, Fraction, Fraction], ...]) -> list[float]:
    """Turn (is t, multiplier, unit) triples into a wall's factors."""
    factors = [multiplier / unit for _, multiplier, unit in terms]
    common = common_factor(factors)
    if max(map(abs, factors)) <= common * int(MAX_WHOLE):
        return [float(factor / common) for factor in factors]
    has_t = terms[0][0]
    common = common_factor(factors[has_t:])
    common *= 2 ** min(int(max(map(abs, factors)) / common).bit_length(), 990)
    rounded = [float(factor / common) for factor in factors]
    if any(a != b / common for a, b in zip(rounded[has_t:], factors[has_t:], strict=True)):
        raise InputError(
            "A constraint cannot be held exactly in the units of its columns; round its "
            "multipliers to fewer digits, or rescale the columns to similar sizes."
        )
    if has_t:  # t is positive, so rounding its factor up keeps every admissible fit inside
        rounded[0] = math.nextafter(rounded[0], math.inf)
    return rounded
