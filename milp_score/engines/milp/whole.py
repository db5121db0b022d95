"""A whole problem as one big-M model, in coordinates that keep the columns apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from milp_score.base import RELIABLE, Booleans, Floats, InputError, Integers
from milp_score.engines.milp.formulation import BigM, Wall
from milp_score.geometry import Scaling, normalise, scaling_of
from milp_score.model import CONSTANT, Problem, Space, Specification, on_plane_throughout

# `t` stays ahead of every fixed entry, so that those need no face of the cube.
_T_LEAD = 1.25
_LEAST_T = 1e-9
_ON_A_WALL = 1e-9
MAX_ROWS = 100_000
MAX_COLUMNS = 10_000
MAX_ENTRIES = 1_000_000
MAX_DENSE_COLUMNS = 1_000


@dataclass(frozen=True, eq=False)
class WholeModel:
    """`b` holds the scaled coefficients and then, under `fix`, their common factor `t`.

    Fixed values and bounds are multiples of `t`, so unbounded coefficients fit in the cube too.
    """

    problem: Problem
    data: BigM
    scaling: Scaling
    t_spread: float  # the last entry of `b` is `t * t_spread`

    def point(self, coefficients: Floats) -> Floats:
        """Return `b` for a coefficient vector."""
        b = self.scaling.forward(coefficients)
        if self.problem.spec.fixed:
            b = np.append(b, self.t_spread)
        return b / np.abs(b).max()

    def coefficients(self, b: Floats, selected: Booleans) -> Floats:
        """Invert `point`, and remove what a solver's tolerances let through."""
        spec = self.problem.spec
        columns = list(spec.columns_of(np.flatnonzero(selected)))
        scaled = np.zeros(spec.size)
        scaled[columns] = b[columns]
        coefficients = self.scaling.backward(scaled)
        if spec.fixed:
            coefficients *= self.t_spread / max(b[-1], _LEAST_T)
            coefficients[columns] = spec.clipped(coefficients[columns], columns)
            for j, values in spec.fixed.items():
                coefficients[j] = values[np.abs(np.array(values) - coefficients[j]).argmin()]
        if not spec.constraints:
            return coefficients
        pinned = spec.pinned_in(coefficients, columns)
        tight = tuple(
            terms
            for terms in spec.constraints_on(columns, pinned)
            if _normal(terms, self.scaling, self.t_spread)[: len(b)] @ b <= _ON_A_WALL
        )
        space = Space(self.problem, columns, pinned, tight)
        return coefficients if space.is_empty else space.coefficients(space.vector(coefficients))


def whole_model(problem: Problem, margin: float, costs: Floats) -> WholeModel:
    """Build the model in which each row of the problem costs its entry of `costs` when wrong."""
    spec = problem.spec
    rows, scaling = _scaled_rows(problem)
    movable = rows.any(axis=0)
    kept = np.flatnonzero(movable & (costs > 0))
    rows, low, high = rows[:, kept], -np.ones(spec.size), np.ones(spec.size)
    t_spread, walls, choices = 1.0, list[Wall](), list[range]()
    if spec.fixed:
        sizes = {j: np.array([0.0, *v]) * scaling.spread[j] for j, v in spec.fixed.items()}
        t_spread = _T_LEAD * max(np.abs(size).max() for size in sizes.values())
        for j, size in sizes.items():
            low[j], high[j] = size.min() / t_spread, size.max() / t_spread
        rows = np.vstack([rows, np.zeros(len(kept))])
        low, high = np.append(low, 0.0), np.append(high, 1.0)
        walls, choices = _walls(spec, scaling, t_spread, min(margin, 0.0))
        walls.append(Wall(np.eye(1, len(low), spec.size)[0], margin))
    for terms in spec.constraints_on(range(spec.size), {}):
        walls.append(Wall(_normal(terms, scaling, t_spread)[: len(low)], min(margin, 0.0)))
    entered = problem.design(range(spec.size), kept) != 0
    ties = np.flatnonzero(_can_tie(problem, kept, entered)).tolist()
    needs = [
        (i, spec.groups_of(entered[:, i])) for i in ties if not entered[list(spec.always), i].any()
    ]
    constant = float(costs[~movable].sum()) / 2
    selection = spec.groups, spec.sparsity or 0, choices, ties, needs, spec.ancestors
    data = BigM(rows, costs[kept], low, high, margin, constant, walls, *selection)
    return WholeModel(problem, data, scaling, t_spread)


def _scaled_rows(problem: Problem) -> tuple[Floats, Scaling]:
    """Return the signed rows, scaled and of length 1, and that scaling in the caller's units."""
    spec = problem.spec
    rows = problem.design(range(spec.size), whole=True) * problem.signs
    # Only a free column that is in every support can absorb the centring.
    scaling = scaling_of(rows, may_anchor=_is_loose(spec))
    scales = problem.whole.scales[: spec.size]
    rows = scaling.apply(rows)
    normalise(rows)
    shift = scaling.shift * scales[scaling.anchor] / scales
    return rows, Scaling(shift, scaling.spread / scales, scaling.anchor)


def _walls(
    spec: Specification, scaling: Scaling, t_spread: float, floor: float
) -> tuple[list[Wall], list[range]]:
    """Write `fix` and `bounds` as walls, and number the choices among several fixed values."""

    def above(j: int, value: float) -> Floats:
        """Return the normal of `coefficient[j] >= value * t`."""
        return _normal([(CONSTANT, -value), (j, 1.0)], scaling, t_spread)

    walls, choices = [], list[range]()
    for j, values in spec.fixed.items():
        first = choices[-1].stop if choices else 0
        if len(values) > 1:
            choices.append(range(first, first + len(values)))
        for k, value in enumerate(values, first):
            choice = k if len(values) > 1 else None
            walls += [Wall(sign * above(j, value), floor, choice=choice) for sign in (1, -1)]
    for j, sign, end in sorted(spec.inequalities(range(spec.size)), key=lambda bound: -bound[1]):
        # A bound that excludes 0 holds only while its group is selected.
        group = int(spec.group_index[j]) if end > 0 and j not in spec.always else None
        walls.append(Wall(sign * above(j, sign * end), floor, group))
    return walls, choices


def _normal(terms: Iterable[tuple[int, Any]], scaling: Scaling, t_spread: float) -> Floats:
    """Write a function of the coefficients as one of `b`, with `t` for its constant."""
    normal = np.zeros(len(scaling.spread) + 1)
    for j, multiplier in terms:
        normal[j] = multiplier
    normal[:-1] = scaling.apply(normal[:-1, None])[:, 0]
    normal[CONSTANT] /= t_spread
    return normal / np.abs(normal).max()


def _is_loose(spec: Specification) -> Booleans:
    """Say which entries every fit can nudge both ways."""
    always = np.isin(range(spec.size), spec.always)
    return always & spec.is_free & ~spec.ends_at_zero & ~spec.is_constrained


def _can_tie(problem: Problem, rows: Integers, entered: Booleans) -> Booleans:
    """Say which rows may be on the plane with no admissible nudge to move them off it."""
    spec = problem.spec
    balanced = entered[spec.is_constrained].any(axis=0)
    if spec.fixed:
        balanced |= entered[list(spec.pins(range(spec.size), {}))].any(axis=0)
        for choice in spec.fixed_choices():
            balanced |= on_plane_throughout(problem, rows, (), choice, (), RELIABLE)
    else:
        balanced |= ~entered.all(axis=0)
    return np.logical_and(~entered[_is_loose(spec)].any(axis=0), balanced)


def check_size(problem: Problem) -> None:
    """Refuse a problem whose model is too large to build."""
    rows, columns = problem.X.shape
    widest = MAX_DENSE_COLUMNS if problem.spec.sparsity is None else MAX_COLUMNS
    if rows > MAX_ROWS or columns > widest or rows * columns > MAX_ENTRIES:
        raise InputError(
            f"`X` is {rows:,} by {columns:,}, and the MILP takes at most {MAX_ROWS:,} rows, "
            f"{MAX_DENSE_COLUMNS:,} columns ({MAX_COLUMNS:,} with `sparsity`) and "
            f"{MAX_ENTRIES:,} entries; solve with method 'auto', or use a subset."
        )
