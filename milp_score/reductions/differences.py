"""Pair rows within groups, and subtract them so that rounding does not become data."""

import re
from dataclasses import replace
from fractions import Fraction
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from milp_score.base import CANCELLING_NUDGE, LAST_BITS, Floats, InputError, Integers, some
from milp_score.io import Instance
from milp_score.model import (
    MAX_ROWS,
    MAX_WHOLE,
    Reduction,
    design_matrix,
    typed_design,
    whole_columns,
)

MAX_PAIR_ENTRIES = 200_000_000  # pairs times columns, of which several copies are made
_MAX_SCALED = MAX_WHOLE / 16  # a decimal times its power of ten still rounds to the right integer
_MAX_STEPS = 1e7  # on a grid; a finer one would fit any numbers
_MAX_SINGLE_STEPS = 1e4  # the same in single precision
_SINGLE_BITS = 2.0**-22  # a few roundings in single precision
_DOUBT = 1e-4  # the most chance that unrelated numbers would fit a grid as well
_LEVEL = re.compile(r"\[.*?\]")  # in a dummy's name


def check_size(count: int, what: str, columns: int) -> None:
    """Refuse rows that are too many, before they are built."""
    if count > (most := min(MAX_ROWS, MAX_PAIR_ENTRIES // columns)):
        raise InputError(
            f"The data give {count:,} {what}, and with {columns:,} covariates the limit is "
            f"{most:,}; use a sample of the data."
        )


def ordered_pairs(groups: Integers, levels: Integers, columns: int) -> tuple[Integers, Integers]:
    """Return the higher and the lower row of each pair in one group whose levels differ."""
    keys = groups * (int(levels.max()) + 1) + levels
    order = np.argsort(keys, kind="stable")
    keys, groups = keys[order], groups[order]
    firsts = np.searchsorted(groups, groups)
    lower = np.searchsorted(keys, keys) - firsts
    check_size(int(lower.sum()), "pairs", columns)
    return np.repeat(order, lower), order[runs(firsts, lower)]


def runs(starts: Integers, lengths: Integers) -> Integers:
    """Return the ranges with these starts and lengths, one after another."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def subtraction(added: Integers, taken: Integers, rows: int, into: Integers | None = None) -> Any:
    """Return the matrix whose row k is `added[k]` less `taken[k]`, of this many rows of data.

    With `into`, that difference is added to the row `into[k]` instead.
    """
    into = np.arange(len(added)) if into is None else into
    entries = np.repeat([1.0, -1.0], len(added)), (np.tile(into, 2), np.append(added, taken))
    return sparse.csr_array(entries, shape=(into.max() + 1, rows))


def differenced(
    table: Instance, operator: Any, weights: Floats, reduction: Reduction, within: str
) -> Instance:
    """Return the rows `operator @ table.X`. `within` says where a covariate must vary."""
    stored, single_precision, names = design_matrix(table.X, table.feature_names)
    typed = typed_design(stored, single_precision, np.ones(len(stored), np.int64))
    X, sizes = _differences(operator, typed, stored)
    if not weights.any():
        raise InputError("Every pair has a weight of 0; give some more rows a positive weight.")
    if not (varies := weights @ (X != 0) > 0).all():
        return differenced(
            _without(table, varies.tolist(), within), operator, weights, reduction, within
        )
    origin, roundings = table.origin, {}
    kept = slice(None) if origin.rows is None else origin.rows
    for j, name in enumerate(names):
        moved = origin.roundings[name][kept] if name in origin.roundings else 0.0
        if (moved := moved + (stored[:, j] - typed[:, j])).any():
            roundings[name] = np.where(X[:, j] == 0, 0.0, operator @ moved)
    reduction = replace(reduction, term_sizes={names[j]: own for j, own in sizes.items()})
    origin = replace(
        origin, table=None, source=None, rows=None, roundings=roundings, reduction=reduction
    )
    return replace(table, X=X, y=np.ones(len(X)), weights=weights, intercept=False, origin=origin)


def _without(table: Instance, varies: list[bool], within: str) -> Instance:
    """Leave out the dummies that cancel where others of their categorical do not, or refuse."""
    names, origin = tuple(compress(table.feature_names, varies)), table.origin
    cancelled = [name for name in table.feature_names if name not in names]
    factors = {_LEVEL.sub("[]", name) for name in names}
    if whole := [repr(name) for name in cancelled if _LEVEL.sub("[]", name) not in factors]:
        raise InputError(
            f"Differencing cancels {some(whole)}, for lack of variation {within}; leave it "
            "out, or interact it with a covariate that varies."
        )
    encoding = replace(origin.encoding, recipes=tuple(compress(origin.encoding.recipes, varies)))
    terms = {term: tuple(n for n in own if n in names) for term, own in origin.terms.items()}
    note = f"Left out {some(map(repr, cancelled))}, for lack of variation {within}."
    origin = replace(origin, encoding=encoding, terms=terms)
    X, notes = table.X.loc[:, varies], (*table.notes, note)
    return replace(table, X=X, feature_names=names, notes=notes, origin=origin)


def _differences(operator: Any, X: Floats, stored: Floats) -> tuple[Floats, dict[int, Floats]]:
    """Return `operator @ X`, and the sizes of the terms where a column's rounding may remain.

    A small difference of large terms has far more rounding than its last bits, which is all that
    the search allows for. So columns are subtracted as whole numbers wherever they can be.
    """
    whole = whole_columns(X, np.ones(len(X), np.int64))
    differences, term_sizes = np.empty((operator.shape[0], X.shape[1])), {}
    magnitudes = abs(operator)
    for j, (values, scale) in enumerate(zip(whole.values.T, whole.scales, strict=False)):
        exact_below = MAX_WHOLE if scale == 1 else _MAX_SCALED
        grid = _on_single_grid(stored[:, j]) if whole.computed[j] or scale > 1 else None
        if whole.computed[j]:
            grid = grid or _on_grid(values, LAST_BITS, 2 * CANCELLING_NUDGE, _MAX_STEPS)
            values, scale, exact_below = (*grid, MAX_WHOLE) if grid else (values, 1.0, 0.0)
        elif grid and (grid[0] * np.ptp(values) != (values - values.min()) * grid[0].max()).any():
            values, scale, exact_below = *grid, MAX_WHOLE  # it passed for decimals by chance
        total, sizes = operator @ values, magnitudes @ np.abs(values)
        if (is_rounded := sizes >= exact_below).any():
            total[is_rounded & (np.abs(total) <= CANCELLING_NUDGE * sizes)] = 0.0
            term_sizes[j] = sizes * (is_rounded & (total != 0)) / scale
        differences[:, j] = total / scale
    return differences, term_sizes


def _on_single_grid(values: Floats) -> tuple[Floats, float] | None:
    """Like `_on_grid`, for single-precision values whose grid is beyond doubt."""
    with np.errstate(over="ignore"):
        is_single = (values.astype(np.float32) == values).all()
    if not (
        is_single and (grid := _on_grid(values, _SINGLE_BITS, _SINGLE_BITS, _MAX_SINGLE_STEPS))
    ):
        return None
    steps, scale = grid
    width = 2 * _SINGLE_BITS * np.abs(values).max() * scale  # that counts as a point, in steps
    if steps.max() * min(width, 1.0) ** (len(np.unique(steps)) - 2) > _DOUBT:
        return None
    # Columns in the same units, such as twelfths, must get the same scale.
    simple = float(Fraction(scale).limit_denominator(100))
    return steps, simple if abs(simple / scale - 1) * steps.max() <= width else scale


def _on_grid(
    values: Floats, rounding: float, same: float, most_steps: float
) -> tuple[Floats, float] | None:
    """Undo a change of units and origin, such as z-scoring, of a column of whole numbers.

    Returns those numbers and how many make a unit. As shares of their size, values may be off the
    grid by `rounding`, and are one point if they are as close as `same`.
    """
    distinct = np.unique(values)
    gaps, span = np.diff(distinct), distinct[-1] - distinct[0]
    gaps = gaps[gaps > same * np.abs(distinct[1:])]
    step = gaps.min(initial=np.inf)
    while step < np.inf and span < most_steps * step:  # Euclid's algorithm, on all gaps at once
        remainders = np.abs(gaps - np.rint(gaps / step) * step)
        if (is_left := remainders > step / np.sqrt(most_steps)).any():
            step = remainders[is_left].min()
            continue
        scale = np.rint(gaps / step).sum() / span
        steps = (values - distinct[0]) * scale
        if np.abs(steps - np.rint(steps)).max() <= rounding * np.abs(distinct).max() * scale:
            return np.rint(steps), scale
        break
    return None
