"""The big-M model. Every piece that HiGHS solves and every exported file is built here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from milp_score.base import Floats


@dataclass(frozen=True, eq=False)
class Wall:
    """`normal @ b >= floor`: always, or only while a group is selected or a choice is taken."""

    normal: Floats
    floor: float = 0.0
    group: int | None = None
    choice: int | None = None


@dataclass(frozen=True, eq=False)
class BigM:
    """Find `b` in a box with the least cost on the rows where `b @ rows < margin`."""

    rows: Floats  # (d, n)
    costs: Floats
    low: Floats
    high: Floats
    margin: float
    constant: float = 0.0
    walls: Sequence[Wall] = ()
    groups: Sequence[Sequence[int]] = ()  # entries of `b` that are 0 unless selected
    sparsity: int = 0
    choices: Sequence[Sequence[int]] = ()  # one choice of each set is taken
    ties: Sequence[int] = ()  # rows that may stay on the plane at half their cost
    needs: Sequence[tuple[int, Sequence[int]]] = ()  # a tie, and groups without which it is one
    ancestors: Mapping[int, Iterable[int]] = field(default_factory=dict)  # selected with a group

    @property
    def faces(self) -> list[tuple[int, int]]:
        """The (entry, sign) of each face `b[entry] = sign` to choose from, if the box holds 0."""
        if (self.low > 0).any() or (self.high < 0).any():
            return []
        ends = enumerate(zip(self.high, self.low, strict=True))
        return [(j, int(end)) for j, pair in ends for end in pair if abs(end) == 1]

    def least(self, rows: Floats) -> Floats:
        """Return each row's least value over the box, with at most `sparsity` groups selected."""
        terms = np.minimum(rows * self.low[:, None], rows * self.high[:, None])
        counted = np.zeros(len(terms), dtype=bool)
        optional, room = [], self.sparsity
        for group in map(list, self.groups):
            if (self.low[group] > 0).any() or (self.high[group] < 0).any():
                room -= 1  # the box forces this group in
            else:
                counted[group] = True
                optional.append(terms[group].sum(axis=0))
        least = terms[~counted].sum(axis=0)
        return least + np.sort(optional, axis=0)[:room].sum(axis=0) if optional else least

    def solution(self, b: Floats, support: Sequence[int] = ()) -> dict[str, Floats]:
        """Return the value of every variable of the model at `b`, with these groups selected."""
        wrong = b @ self.rows < self.margin / 2
        stuck = {i for i, groups in self.needs if set(support).isdisjoint(groups)}
        face = [b[j] == sign for j, sign in self.faces]
        misfit = np.zeros(sum(map(len, self.choices)))
        for wall in self.walls:
            if wall.choice is not None:
                misfit[wall.choice] += abs(wall.normal @ b)
        taken = [min(choices, key=misfit.__getitem__) for choices in self.choices]
        values = {
            "b": b,
            "wrong": wrong,
            "tied": [i in stuck for i in self.ties],
            "selected": np.isin(np.arange(len(self.groups)), support),
            "face": (np.cumsum(face) == 1) & np.array(face, dtype=bool),
            "choice": np.isin(np.arange(len(misfit)), taken),
        }
        return {name: np.asarray(value, dtype=float) for name, value in values.items()}


def formulate(data: BigM) -> pyo.ConcreteModel:
    """Build the Pyomo model."""
    d, n = data.rows.shape
    model = pyo.ConcreteModel("maximum_score")
    model.b = pyo.Var(range(d), bounds=lambda _, j: (float(data.low[j]), float(data.high[j])))
    model.wrong = pyo.Var(range(n), domain=pyo.Binary)
    model.tied = pyo.Var(data.ties, domain=pyo.Binary)
    model.selected = pyo.Var(range(len(data.groups)), domain=pyo.Binary)
    model.choice = pyo.Var(range(sum(map(len, data.choices))), domain=pyo.Binary)
    _add_rows(model, data)
    _add_faces(model, data)
    _add_walls(model, data)
    _add_selection(model, data)
    costs = [*data.costs.tolist(), *(data.costs[list(data.ties)] / 2).tolist()]
    indicators = [*model.wrong.values(), *model.tied.values()]
    model.errors = pyo.Objective(expr=_linear(costs, indicators) + data.constant)
    return model


def _linear(coefficients: Iterable[float], variables: Iterable[Any]) -> LinearExpression:
    pairs = zip(coefficients, variables, strict=True)
    return LinearExpression([MonomialTermExpression(pair) for pair in pairs if pair[0]])


def _add_rows(model: pyo.ConcreteModel, data: BigM) -> None:
    b, ties = list(model.b.values()), set(data.ties)
    # M is how far a row can fall short of the margin, so a wrong row constrains nothing.
    big_m = np.maximum(data.margin - data.least(data.rows), 0.0).tolist()
    entries = data.rows.T.tolist()

    def right_unless_wrong(_: Any, i: int) -> Any:
        if not big_m[i]:
            return pyo.Constraint.Skip
        coefficients, variables = [*entries[i], big_m[i]], [*b, model.wrong[i]]
        if i in ties and data.margin > 0:
            coefficients, variables = [*coefficients, data.margin], [*variables, model.tied[i]]
        return data.margin, _linear(coefficients, variables), None

    model.right_unless_wrong = pyo.Constraint(range(len(entries)), rule=right_unless_wrong)


def _add_faces(model: pyo.ConcreteModel, data: BigM) -> None:
    """Put `b` on the surface of the cube, which holds every direction once and excludes 0."""
    faces = data.faces
    model.face = pyo.Var(range(len(faces)), domain=pyo.Binary)
    if not faces:
        return
    model.one_face = pyo.Constraint(expr=sum(model.face.values()) == 1)
    model.on_face = pyo.ConstraintList()
    for face, (j, sign) in zip(model.face.values(), faces, strict=True):
        far_end = float(data.low[j] if sign > 0 else -data.high[j])
        model.on_face.add(sign * model.b[j] - (1 - far_end) * face >= far_end)


def _add_walls(model: pyo.ConcreteModel, data: BigM) -> None:
    b = list(model.b.values())
    model.admissible = pyo.ConstraintList()
    for wall in data.walls:
        entries = np.flatnonzero(wall.normal)
        normal = wall.normal[entries]
        value = _linear(normal.tolist(), [b[j] for j in entries])
        least = np.minimum(normal * data.low[entries], normal * data.high[entries]).sum()
        big_m = float(wall.floor - least)
        if big_m <= 0:
            continue
        if wall.group is not None:
            value = value + big_m * (1 - model.selected[wall.group])
        elif wall.choice is not None:
            value = value + big_m * (1 - model.choice[wall.choice])
        model.admissible.add(value >= wall.floor)
    model.one_choice = pyo.ConstraintList()
    for choices in data.choices:
        model.one_choice.add(sum(model.choice[k] for k in choices) == 1)


def _add_selection(model: pyo.ConcreteModel, data: BigM) -> None:
    if not data.groups:
        return
    model.at_most_s0 = pyo.Constraint(expr=sum(model.selected.values()) <= data.sparsity)
    model.zero_unless_selected = pyo.ConstraintList()
    for selected, group in zip(model.selected.values(), data.groups, strict=True):
        for j in group:
            model.zero_unless_selected.add(model.b[j] <= max(float(data.high[j]), 0) * selected)
            model.zero_unless_selected.add(model.b[j] >= min(float(data.low[j]), 0) * selected)
    model.hierarchy = pyo.ConstraintList()
    for child, ancestors in data.ancestors.items():
        for ancestor in sorted(ancestors):
            model.hierarchy.add(model.selected[child] <= model.selected[ancestor])
    model.tied_unless_selected = pyo.ConstraintList()
    for i, groups in data.needs:
        remedies = [model.wrong[i], model.tied[i], *(model.selected[g] for g in groups)]
        model.tied_unless_selected.add(sum(remedies) >= 1)
