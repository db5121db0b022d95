"""Linear inequalities in exact arithmetic: which hold as equations, and a point inside the rest."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

# Stands for 1. Taken as a positive variable, it makes every polyhedron a cone.
CONSTANT = -1

Linear = dict[int, Fraction]  # the nonzero multipliers of some variables
Terms = tuple[tuple[int, Fraction], ...]  # the same in order, which can be hashed


class Face(NamedTuple):
    """The points that meet some equations and inequalities, but for its own boundary."""

    tied: Mapping[int, Linear]  # some variables in terms of the others
    walls: tuple[Terms, ...]  # distinct functions of those others, which are positive
    tight: tuple[Terms, ...]  # the inequalities that hold as equations throughout
    point: Linear  # at which every wall is at least 1


def terms_of(linear: Linear) -> Terms:
    return tuple(sorted(linear.items()))


def combined(parts: Iterable[tuple[Fraction | int, Linear]]) -> Linear:
    """Add up multiples of linear functions."""
    total: Linear = {}
    for factor, linear in parts:
        for j, multiplier in linear.items():
            total[j] = total.get(j, 0) + factor * multiplier
    return {j: multiplier for j, multiplier in total.items() if multiplier}


def substituted(linear: Linear, values: Mapping[int, Linear]) -> Linear:
    """Replace some variables by functions of others."""
    if values.keys().isdisjoint(linear):
        return linear
    return combined((a, values.get(j, {j: Fraction(1)})) for j, a in linear.items())


def common_factor(numbers: Iterable[Fraction]) -> Fraction:
    """Return the largest number of which all are whole multiples, or 1 if all are 0."""
    ratios = [number.as_integer_ratio() for number in numbers]
    return Fraction(math.gcd(*(n for n, _ in ratios)) or 1, math.lcm(*(d for _, d in ratios)))


def solved(equations: Iterable[Terms], sizes: Mapping[int, Fraction]) -> dict[int, Linear]:
    """Eliminate a variable by each equation, and `CONSTANT` if they contradict each other.

    The one to go has the largest multiplier beside its column's size. Its column then adds the
    least to those of the others.
    """
    tied: dict[int, Linear] = {}
    for terms in equations:
        if equation := substituted(dict(terms), tied):
            ranks = ((j != CONSTANT, abs(a) / sizes.get(j, 1), j) for j, a in equation.items())
            tied = _pivoted(tied, equation, max(ranks)[-1])
    return tied


@lru_cache(maxsize=4096)
def face_of(
    inequalities: tuple[Terms, ...], equations: tuple[Terms, ...], sizes: Terms = ()
) -> Face | None:
    """Return where the equations are 0 and the inequalities at least 0, or None if nowhere."""
    while CONSTANT not in (tied := solved(equations, dict(sizes))):
        left = [substituted(dict(terms), tied) for terms in inequalities]
        scale: Terms = ((CONSTANT, Fraction(1)),)
        walls = tuple(dict.fromkeys([scale, *map(_primitive, filter(None, left))]))
        found = _inside(walls)
        if isinstance(found, dict):
            tight = tuple(terms for terms, rest in zip(inequalities, left, strict=True) if not rest)
            return Face(tied, walls[1:], tight, found)
        equations += found
    return None


def _primitive(linear: Linear) -> Terms:
    return terms_of(combined([(1 / common_factor(linear.values()), linear)]))


def _pivoted(tied: Mapping[int, Linear], equation: Linear, j: int) -> dict[int, Linear]:
    """Solve an equation for variable j, and put that into the earlier solutions."""
    value = {j: {k: -a / equation[j] for k, a in equation.items() if k != j}}
    return {k: substituted(linear, value) for k, linear in tied.items()} | value


def _inside(walls: Sequence[Terms]) -> Linear | tuple[Terms, ...]:
    """Return a point where every wall is at least 1, or else walls that can only be 0 together.

    This is the simplex method, and taking the least number at each choice keeps it from cycling.
    Each wall is 1 plus a slack, which must not be negative.
    """
    one = CONSTANT - 1
    slacks = range(one - len(walls), one)
    basic = {k: dict(wall) | {one: Fraction(-1)} for k, wall in zip(slacks, walls, strict=True)}
    eliminated = []  # a variable has no limit, so it never leaves and its row can wait
    while short := [k for k in slacks if basic.get(k, {}).get(one, 0) < 0]:
        row = basic.pop(short[0])
        helpful = [j for j, a in row.items() if j > one or a > 0]
        if not helpful:  # so positive multiples of these walls add up to 0
            return tuple(walls[slacks.index(k)] for k in (short[0], *row) if k != one)
        entering = min(helpful, key=lambda j: (j < one, j))
        basic = _pivoted(basic, row | {short[0]: Fraction(-1)}, entering)
        if entering > one:
            eliminated.append((entering, basic.pop(entering)))
    values = {one: Fraction(1)} | {k: row.get(one, Fraction(0)) for k, row in basic.items()}
    for j, row in reversed(eliminated):
        values[j] = sum((a * values.get(k, 0) for k, a in row.items()), Fraction(0))
    return {j: value for j, value in values.items() if j > one and value}
