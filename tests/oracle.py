"""A brute force in exact arithmetic, sharing no code with the package."""

import itertools
import math
from fractions import Fraction
from functools import cache


def typed(value):
    """Return the decimal that a float was typed as."""
    return Fraction(repr(float(value)))


def _dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def _primitive(row):
    scale = math.lcm(*(Fraction(x).denominator for x in row))
    whole = [int(x * scale) for x in row]
    divisor = math.gcd(*whole) or 1
    return tuple(x // divisor for x in whole)


@cache
def _cells(rows):
    """Return the sign vectors of the open cells of nonzero integer rows, as masks of right rows.

    The last row's plane splits exactly the cells that the other rows leave on that plane.
    """
    if len(rows) == 1:
        return {0: tuple(-x for x in rows[0]), 1: rows[0]}
    *others, last = rows
    bit, cells = 1 << len(others), {}
    for mask, point in _cells(tuple(others)).items():
        if side := _dot(last, point):
            cells[mask | bit * (side > 0)] = point
    pivot = next(j for j, x in enumerate(last) if x)
    rest = [j for j in range(len(last)) if j != pivot]
    sign = 1 if last[pivot] > 0 else -1
    on_plane = [
        _primitive([sign * (row[j] * last[pivot] - row[pivot] * last[j]) for j in rest])
        for row in others
    ]
    if all(map(any, on_plane)):
        for mask, reduced in _cells(tuple(on_plane)).items():
            point = [x * abs(last[pivot]) for x in reduced]
            point.insert(pivot, -sign * _dot([last[j] for j in rest], reduced))
            far = 1 + max(abs(_dot(row, last)) for row in others)
            for side in (-1, 1):
                moved = tuple(far * x + side * y for x, y in zip(point, last, strict=True))
                cells[mask | bit * (side > 0)] = moved
    return cells


def _best_cell(rows, weights, walls):
    """Return the least weight of errors over the open cells that lie inside all the walls."""
    live = [(_primitive(row), w) for row, w in zip(rows, weights, strict=True) if any(row)]
    halves = sum(w for row, w in zip(rows, weights, strict=True) if not any(row)) / Fraction(2)
    planes = tuple(dict.fromkeys([*map(_primitive, walls), *(row for row, _ in live)]))
    if not planes:
        return halves
    inside = sum({1 << planes.index(_primitive(wall)) for wall in walls})
    costs = [(1 << planes.index(row), w) for row, w in live]
    masks = [mask for mask in _cells(planes) if mask & inside == inside]
    _cells.cache_clear()
    errors = (sum(w for bit, w in costs if not mask & bit) for mask in masks)
    return halves + min(errors, default=math.inf)


def _on_plane(vectors, normal):
    """Write linear functions in coordinates of the plane where another is 0."""
    pivot = next(j for j, x in enumerate(normal) if x)
    rest = [j for j in range(len(normal)) if j != pivot]
    return [[v[j] - v[pivot] * Fraction(normal[j]) / normal[pivot] for j in rest] for v in vectors]


def _best_face(rows, weights, walls, weak):
    """Like `_best_cell`, with more walls that a nonzero fit may also lie on. Tries every way."""
    if not len(rows[0]) or not all(map(any, walls)):
        return math.inf
    if not weak:
        return _best_cell(rows, weights, walls)
    first, *others = weak
    if not any(first):
        return _best_face(rows, weights, walls, others)
    flat_rows, flat_walls, flat_others = (_on_plane(v, first) for v in (rows, walls, others))
    return min(
        _best_face(rows, weights, [*walls, first], others),
        _best_face(flat_rows, weights, flat_walls, flat_others),
    )


def support_errors(
    X, y, columns, weights=None, intercept=False, fix=None, bounds=None, constraints=()
):
    """Return the fewest errors with these columns (fixed ones included), as a Fraction.

    `y` is -1 or +1. `bounds` is one pair, or a dict from column or "intercept" to a pair. Each
    of the `constraints` is a dict of multipliers and a number that their sum must reach.
    """
    columns = [*columns, *(["intercept"] if intercept else [])]
    weights = [Fraction(1)] * len(y) if weights is None else [typed(w) for w in weights]
    data = {
        j: [int(s) * (1 if j == "intercept" else typed(x[j])) for x, s in zip(X, y, strict=True)]
        for j in columns
    }
    if not fix:
        weak = [[typed(own.get(j, 0)) for j in data] for own, _ in constraints]
        return _best_face(list(zip(*data.values(), strict=True)), weights, [], weak)
    everywhere = (-math.inf, math.inf)
    limits = {
        j: bounds.get(j, everywhere) if isinstance(bounds, dict) else bounds or everywhere
        for j in columns
        if j not in fix
    }
    choices = {j: list(v) if isinstance(v, tuple | list) else [v] for j, v in fix.items()}
    for j, (low, high) in limits.items():
        choices[j] = [low] if low == high else [None, 0] if 0 in (low, high) else [None]
    best = math.inf
    for values in itertools.product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        free = [j for j, value in chosen.items() if value is None]
        pinned = {j: typed(value) for j, value in chosen.items() if value is not None}
        rows = [
            [sum(value * data[j][i] for j, value in pinned.items()), *(data[j][i] for j in free)]
            for i in range(len(y))
        ]
        walls = [[1] + [0] * len(free)]
        for j in free:
            for sign, limit in zip((1, -1), limits[j], strict=True):
                if math.isfinite(limit):
                    walls.append([-sign * typed(limit), *(sign * (k == j) for k in free)])
        weak = [
            [
                sum(value * typed(own.get(j, 0)) for j, value in pinned.items()) - typed(least),
                *(typed(own.get(j, 0)) for j in free),
            ]
            for own, least in constraints
        ]
        best = min(best, _best_face(rows, weights, walls, weak))
    return best


def errors_by_support(X, y, sparsity, keep=(), groups=None, hierarchy=None, **model):
    """Map every admissible set of selected columns to its fewest errors."""
    always = sorted({*keep, *(model.get("fix") or ())})
    joint = [tuple(group) for group in groups or () if group[0] not in always]
    taken = {*always, *itertools.chain(*joint)}
    units = joint + [(j,) for j in range(len(X[0])) if j not in taken]
    table = {}
    for size in range(0 if always or model.get("intercept") else 1, sparsity + 1):
        for chosen in itertools.combinations(units, size):
            selected = tuple(sorted(itertools.chain(*chosen)))
            needed = {parent for j in selected for parent in (hierarchy or {}).get(j, ())}
            if needed <= {*always, *selected}:
                table[selected] = support_errors(X, y, [*always, *selected], **model)
    return table


def fewest_errors(X, y, sparsity=None, keep=(), groups=None, **model):
    """Return the optimum of `solve` with the same arguments, as a Fraction."""
    if sparsity is None:
        return support_errors(X, y, range(len(X[0])), **model)
    return min(errors_by_support(X, y, sparsity, keep, groups, **model).values(), default=math.inf)
