"""From a table and the choice of its columns to an `Instance`."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Array, InputError, some
from milp_score.io import columns
from milp_score.io.encoding import Encoding
from milp_score.io.instance import Instance
from milp_score.io.matrix import Matrix, Term, Variable, complete_rows, stored_terms
from milp_score.io.table import UNNAMED, Table

_FIRST = UNNAMED.format(0)  # as R and pandas write row labels


@dataclass(frozen=True)
class Choices:
    """The arguments of `read_instance` that choose among a table's columns and rows."""

    target: str | None
    formula: str | None
    columns: tuple[str, ...]
    drop: tuple[str, ...]
    categorical: tuple[str, ...]
    drop_missing: bool
    recipes: Any


def table_instance(
    table: Table, choices: Choices, weights: Any, intercept: bool | None
) -> Instance:
    """Build the design matrix of a formula, of a proof's recipes, or of each chosen column."""
    notes, weights = list(table.notes), _weights(table, weights)
    for argument in ("columns", "drop", "categorical"):
        table.require(getattr(choices, argument), f"`{argument}`")
    left_out = {getattr(weights, "name", None), choices.target, *choices.drop, *table.row_labels}
    available = [name for name in table.frame.columns if name not in left_out and name != _FIRST]
    formula = None if choices.formula is None else _formula(table, available, choices, intercept)
    outcome = (formula and formula.outcome) or _target(table, available, choices, notes)
    if weights is not None and weights.name == outcome.name:
        raise InputError(f"`weights` names the outcome {outcome.name!r}; choose another column.")
    intercept = intercept is not False and (formula is None or formula.intercept)
    terms = formula.terms if formula else _terms(table, available, outcome.name, choices, notes)
    used = [variable.values for term in (*terms, [outcome]) for variable in term]
    used += [] if weights is None else [weights]
    rows = complete_rows(table, used, bool(choices.drop_missing))
    if dropped := int(np.count_nonzero(~rows)):
        notes.append(f"Dropped {dropped:,} of {len(rows):,} rows for missing values.")
    kept = rows if dropped else slice(None)
    y, positive = columns.outcome(table.kept(outcome.values, rows if dropped else None), dropped)
    matrix = Matrix(table, terms, intercept, rows)
    if not matrix.covariates:
        raise InputError(
            "There is no covariate besides the outcome; add one, or check the file's `delimiter`."
        )
    notes += [f"{name!r} never varies, so it is left out." for name, own in matrix.terms if not own]
    names, values, _ = zip(*matrix.covariates, strict=True)
    notes += [
        f"Column {name!r} rises from row to row like an ID, and is used as a covariate."
        for name in itertools.compress(names, map(_rises_like_an_id, values))
    ]
    X = pd.DataFrame(dict(enumerate(values)), index=table.frame.index[kept], copy=False)
    X.columns = names
    return Instance(
        X,
        y,
        names,
        weights=None if weights is None else _nonnegative(weights[kept]),
        intercept=intercept,
        positive=positive,
        terms={name: tuple(covariate.name for covariate in own) for name, own in matrix.terms},
        encoding=_encoding(table, outcome.name, matrix, formula),
        notes=tuple(notes),
        table=table.frame,
        table_rows=np.flatnonzero(rows) if dropped else None,
    )


def _formula(table: Table, available: list[str], choices: Choices, intercept: bool | None) -> Any:
    from milp_score.io.formulas import Formula

    if choices.columns:
        raise InputError("`formula` and `columns` both choose the covariates; give only one.")
    formula = Formula(str(choices.formula), table, available, choices.categorical)
    target = choices.target if formula.outcome is None else formula.outcome.name
    if target is None or (formula.outcome and formula.outcome.values.ndim > 1):
        raise InputError(f"`formula` {formula.text!r} has no outcome; write it as 'Y ~ A + B'.")
    if choices.target not in (None, target):
        raise InputError(
            f"`target` is {choices.target!r} but the outcome of `formula` is {target!r}; "
            "give only one."
        )
    outcome = formula.outcome_columns or {target}
    if outcome <= formula.columns and len(outcome) == 1:
        raise InputError(f"`formula` has the outcome {min(outcome)!r} on both sides; drop one.")
    if both := (formula.columns | outcome) & set(choices.drop):
        raise InputError(f"`formula` uses {min(both)!r}, which `drop` names; take it out of one.")
    if intercept and not formula.intercept:
        raise InputError(f"`intercept` is on but `formula` {formula.text!r} removes it; drop one.")
    return formula


def _target(table: Table, available: list[str], choices: Choices, notes: list[str]) -> Variable:
    name = choices.target or _default_target(table, available, choices, notes)
    if choices.recipes and name not in table.frame.columns:
        raise InputError(f"The proof's outcome {name!r} is no column; pass `formula` again.")
    table.require([name], "`target`")
    return Variable(name, table.column(name))


def _default_target(table: Table, available: list[str], choices: Choices, notes: list[str]) -> str:
    candidates = [name for name in available if name not in choices.columns]
    named = [name for name in candidates if name.casefold() == "y"]
    if len(named) == 1:
        return named[0]
    if candidates and _is_binary(table, candidates[-1]):
        notes.append(f"No outcome was named, so it is the last column, {candidates[-1]!r}.")
        return candidates[-1]
    binary = [repr(name) for name in candidates if _is_binary(table, name)]
    hint = f"two values are in {some(binary)}" if binary else "none has two values"
    raise InputError(f"Name the outcome's column with `target`; {hint}.")


def _is_binary(table: Table, name: str) -> bool:
    try:
        columns.outcome(table.column(name).dropna())
    except ValueError:
        return False
    return True


def _terms(
    table: Table, available: list[str], target: str, choices: Choices, notes: list[str]
) -> list[Term]:
    if choices.recipes:
        return stored_terms(table, choices.recipes, {}, "The proof")
    if target in choices.columns:
        raise InputError(f"`columns` names the outcome {target!r}; take it out.")
    if _FIRST in table.frame.columns and _FIRST not in choices.drop and not choices.columns:
        notes.append("The first column has no name and labels the rows, so it is left out.")
    chosen = [name for name in choices.columns or available if name not in (target, *choices.drop)]
    kinds: dict[str, Any] = dict.fromkeys(choices.categorical, "category")
    return [(Variable(name, table.column(name), kind=kinds.get(name)),) for name in chosen]


def _weights(table: Table, weights: Any) -> pd.Series | None:
    if weights is None:
        return None
    if isinstance(weights, str):
        table.require([weights], "`weights`")
        return table.column(weights)
    if np.shape(weights) != (len(table.frame),):
        raise InputError(
            f"`weights` has shape {np.shape(weights)} but the data have {len(table.frame)} rows; "
            "give one weight per row, or a column's name."
        )
    return columns.inferred(pd.Series(np.asarray(weights), table.frame.index, name="(weights)"))


def _nonnegative(weights: pd.Series) -> Array:
    values = columns.numbers(weights).to_numpy()
    if (values < 0).any():
        raise InputError(f"{columns.cell(weights, values < 0)}; give nonnegative weights.")
    return values


def _encoding(table: Table, target: str, matrix: Matrix, formula: Any) -> Encoding:
    recipes = tuple(covariate.recipe for covariate in matrix.covariates)
    coded = matrix.levels.items()
    levels = {v.values.name: tuple(own) for v, own in coded if not (v.computed or v.contrasts)}
    learnt = None
    if None in recipes:
        learnt = formula.expressions.learnt() | {"categories": {v.name: own for v, own in coded}}
    used = {factor.column for recipe in recipes for factor in recipe or ()}
    labels = {name: label for name, label in table.variable_labels.items() if name in used}
    return Encoding(target, recipes, levels, learnt, labels, formula and formula.text)


def _rises_like_an_id(values: Array) -> bool:
    first = values[:10].tolist()
    steps = sum(later - earlier == 1 for earlier, later in itertools.pairwise(first))
    # Dropped rows leave gaps, so most steps of 1 are enough.
    return len(first) == 10 and steps > 4 and bool((values[1:] > values[:-1]).all())
