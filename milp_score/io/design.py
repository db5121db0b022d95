"""Which terms a table gives: those chosen for a fit, and the same again for its predictions."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Array, Booleans, Floats, InputError, Integers, some
from milp_score.io import columns
from milp_score.io.instance import Choices, Instance, read_data
from milp_score.io.matrix import Matrix, Term, Variable, complete_rows, stored_terms
from milp_score.io.results import Encoding
from milp_score.io.table import UNNAMED, Table
from milp_score.model import DIFFERENCED, Origin, Result, design_matrix

_FIRST = UNNAMED.format(0)  # as R and pandas write row labels
_MAX_LISTED = 20  # labels of an outcome


def table_instance(table: Table, choices: Choices, weights: Any, intercept: Any) -> Instance:
    """Build the design matrix of a formula, of a proof's recipes, or of each chosen column."""
    notes = list(table.notes)
    weights = None if weights is None else per_row(table, weights, "weights")
    for argument in ("columns", "drop", "categorical"):
        table.require(getattr(choices, argument), f"`{argument}`")
    groupings = [table.labels(name, f"`{key}`") for key, name in choices.groupings.items()]
    left_out = {getattr(weights, "name", None), choices.target, *choices.drop, *table.row_labels}
    left_out |= set(choices.groupings.values()) - set(choices.categorical)
    available = [name for name in table.frame.columns if name not in left_out and name != _FIRST]
    formula = None if choices.formula is None else _formula(table, available, choices, intercept)
    outcome = (formula and formula.outcome) or _target(table, available, choices, notes)
    target = outcome.name if outcome else ""
    for key, name in {"weights": getattr(weights, "name", None), **choices.groupings}.items():
        if name == target and key not in ("clusters", "gains"):
            raise InputError(f"`{key}` names the outcome {target!r}; choose another column.")
    if intercept != "cancels":
        intercept = intercept is not False and (formula is None or formula.intercept)
    terms = formula.terms if formula else _terms(table, available, target, choices)
    if _FIRST in table.frame and not (formula or choices.columns or _FIRST in choices.drop):
        notes.append("The first column has no name and labels the rows, so it is left out.")
    used = [variable.values for term in (*terms, [outcome]) for variable in term if variable]
    used += groupings if weights is None else [weights, *groupings]
    used += choices.needed
    rows = complete_rows(table, used, bool(choices.drop_missing))
    if dropped := int(np.count_nonzero(~rows)):
        notes.append(f"Dropped {dropped:,} of {len(rows):,} rows for missing values.")
    y, positive = (
        _outcomes(table, outcome, rows, choices.outcome, notes) if outcome else (None, None)
    )
    matrix = Matrix(table, terms, bool(intercept), rows)
    if not matrix.covariates:
        raise InputError(
            "There is no covariate besides the outcome; add one, or check the file's `delimiter`."
        )
    notes += [f"{name!r} never varies, so it is left out." for name, own in matrix.terms if not own]
    names, values, *_ = zip(*matrix.covariates, strict=True)
    for name in itertools.compress(names, map(_rises_like_an_id, values)):
        notes.append(f"Column {name!r} rises from row to row like an ID, and is a covariate.")
    kept = np.flatnonzero(rows) if dropped else None
    index = table.frame.index[kept] if dropped else table.frame.index
    X = pd.DataFrame(dict(enumerate(values)), index=index, copy=False)
    X.columns = names
    if weights is not None and (negative := (weights := columns.numbers(weights[rows])) < 0).any():
        raise InputError(f"{columns.cell(weights, negative)}; give nonnegative weights.")
    encoding = matrix.encoding(target, formula)
    members = {name: tuple(covariate.name for covariate in own) for name, own in matrix.terms}
    origin = Origin(
        encoding,
        table=table.frame,
        source=table,
        rows=kept,
        terms=members,
        roundings=matrix.roundings(),
    )
    return Instance(
        X,
        y,
        names,
        weights=None if weights is None else weights.to_numpy(),
        intercept=intercept is True,
        positive=positive,
        notes=tuple(notes),
        origin=origin,
        used_columns=tuple(
            sorted(formula.columns if formula else {v.name for t in terms for v in t})
        ),
        dropped_outcomes=table.kept(outcome.values, ~rows) if outcome and dropped else None,
    )


def _outcomes(
    table: Table, outcome: Variable, rows: Booleans, kind: str, notes: list[str]
) -> tuple[Array, Any]:
    """Return the outcomes of these rows and, if they are two labels, the one that is positive."""
    values = table.kept(outcome.values, rows)
    if kind == "binary" or (kind == "ordered" and values.nunique() == 2):
        return columns.outcome(values, int(np.count_nonzero(~rows)))
    if kind == "ordered" and getattr(outcome.values.dtype, "ordered", False):
        return outcome.values.cat.codes.to_numpy(float)[rows], None
    is_coded = isinstance(values.dtype, pd.CategoricalDtype)
    if is_coded and outcome.values.dtype.kind in "biuf":  # a labelled column
        codes, named = outcome.values[rows], table.value_labels[outcome.values.name]
        present = np.unique(codes).tolist()
        if len(present) == 2 and named.keys() >= set(present):
            labels, positive = columns.outcome(values)
            notes.append(f"The outcome {outcome.name!r} is 1 for {positive!r}, and otherwise 0.")
            return (labels == positive).astype(float), None
        listed = some(
            (f"{code:g} = {named[code]}" for code in present if code in named), _MAX_LISTED
        )
        notes.append(
            f"The outcome {outcome.name!r} is taken by its codes, of which higher is more "
            f"({listed}); recode any that are out of order or mean no answer."
        )
        values = codes
    elif kind == "ordered" and values.dtype.kind == "O":
        is_word = is_coded | ~values.astype(str).str.contains(r"\d")
        if is_word.any():
            raise InputError(
                f"{columns.cell(values, is_word)}, which has no order; give plain numbers, or an "
                "ordered pandas categorical."
            )
    return columns.as_typed(columns.numbers(values)), None


def _formula(table: Table, available: list[str], choices: Choices, intercept: Any) -> Any:
    from milp_score.io.formulas import Formula

    if choices.columns:
        raise InputError("`formula` and `columns` both choose the covariates; give only one.")
    formula = Formula(str(choices.formula), table, available, choices.categorical)
    target = choices.target if formula.outcome is None else formula.outcome.name
    is_lacking = target is None and choices.outcome != "optional"
    if is_lacking or (formula.outcome and formula.outcome.values.ndim > 1):
        raise InputError(f"`formula` {formula.text!r} has no outcome; write it as 'Y ~ A + B'.")
    if choices.target not in (None, target):
        raise InputError(
            f"`target` is {choices.target!r} but the outcome of `formula` is {target!r}; "
            "give only one."
        )
    outcome = formula.outcome_columns or {target or ""}
    if outcome <= formula.columns and len(outcome) == 1:
        raise InputError(f"`formula` has the outcome {min(outcome)!r} on both sides; drop one.")
    if both := (formula.columns | outcome) & set(choices.drop):
        raise InputError(f"`formula` uses {min(both)!r}, which `drop` names; take it out of one.")
    if intercept and intercept != "cancels" and not formula.intercept:
        raise InputError(f"`intercept` is on but `formula` {formula.text!r} removes it; drop one.")
    return formula


def _target(
    table: Table, available: list[str], choices: Choices, notes: list[str]
) -> Variable | None:
    if choices.outcome == "optional" and not choices.target:
        return None
    candidates = [name for name in available if name not in choices.columns]
    named = [choices.target] if choices.target else [c for c in candidates if c.casefold() == "y"]
    if len(named) != 1 and choices.outcome != "binary":
        raise InputError("Name the outcome's column, with `target` or in `formula`.")
    if len(named) != 1:
        named = candidates[-1:]
        if not (named and _is_binary(table, named[0])):
            binary = [repr(name) for name in candidates if _is_binary(table, name)]
            hint = f"two values are in {some(binary)}" if binary else "none has two values"
            raise InputError(f"Name the outcome's column with `target`; {hint}.")
        notes.append(f"No outcome was named, so it is the last column, {named[0]!r}.")
    if choices.recipes and named[0] not in table.frame.columns:
        raise InputError(f"The proof's outcome {named[0]!r} is no column; pass `formula` again.")
    return Variable(named[0], table.column(named[0], "`target`"))


def _is_binary(table: Table, name: str) -> bool:
    try:
        columns.outcome(table.column(name).dropna())
    except ValueError:
        return False
    return True


def _terms(table: Table, available: list[str], target: str, choices: Choices) -> list[Term]:
    if choices.recipes:
        return stored_terms(table, choices.recipes, {}, "The proof")
    if target in choices.columns:
        raise InputError(f"`columns` names the outcome {target!r}; take it out.")
    chosen = [name for name in choices.columns or available if name not in (target, *choices.drop)]
    kinds: dict[str, Any] = dict.fromkeys(choices.categorical, "category")
    return [(Variable(name, table.column(name), kind=kinds.get(name)),) for name in chosen]


def per_row(table: Table, given: Any, argument: str) -> pd.Series:
    """Return the column that `argument` names, or its own value for each row."""
    if isinstance(given, str):
        return table.column(given, f"`{argument}`")
    if np.shape(given) != (len(table.frame),):
        raise InputError(
            f"`{argument}` has shape {np.shape(given)} but the data have {len(table.frame)} rows; "
            "give one value per row, or a column's name."
        )
    values = np.asarray(given)
    if values.dtype.kind == "U":  # NumPy would make text of the numbers among it
        values = np.asarray(given, object)
    return columns.inferred(pd.Series(values, table.frame.index, name=f"({argument})"))


def _rises_like_an_id(values: Array) -> bool:
    first = values[:10].tolist()
    steps = sum(later - earlier == 1 for earlier, later in itertools.pairwise(first))
    # Dropped rows leave gaps, so most steps of 1 are enough.
    return len(first) == 10 and steps > 4 and bool((values[1:] > values[:-1]).all())


def predictions(
    result: Result, data: Any, formula: str | None, drop_missing: bool | None = None, **layout: Any
) -> tuple[Array, Floats, Integers]:
    """Return each row's prediction, and then what `index_values` returns."""
    if result.labels[1] is None:
        raise InputError(
            f"A fit of `solve_{result.estimator}` only compares rows, and predicts no outcome; "
            "`decision_function` gives their index."
        )
    if not (case := result.standing and result.standing.case):
        index, rows = index_values(result, data, formula, drop_missing, **layout)
        return result.labels_at(index), index, rows
    if not isinstance(table := read_data(data, **layout), Table):
        raise InputError(f"{data} holds arrays; give a table with the column {case!r}.")
    index, rows = index_values(result, table, formula, drop_missing)
    cases = table.labels(case, "The fit")
    is_known = complete_rows(table, [cases], drop_missing)
    table.check_codes(cases[is_known], is_known)
    index, rows = index[is_known[rows]], rows[is_known[rows]]
    is_best = np.zeros(len(rows))
    is_best[pd.Series(index).groupby(pd.factorize(cases)[0][rows]).idxmax()] = 1
    return result.labels_at(is_best), index, rows


def index_values(
    result: Result, data: Any, formula: str | None, drop_missing: bool | None = None, **layout: Any
) -> tuple[Floats, Integers]:
    """Return `X @ coef + intercept` for an array, a frame or a file, and the rows that it is of."""
    if not isinstance(data, np.ndarray | list | tuple) and not hasattr(data, "toarray"):
        data = read_data(data, **layout)
    if not isinstance(table := data, Table):
        X, _, _ = design_matrix(data["X"] if isinstance(data, dict) else data)
        _check_width(result, X.shape[1])
        return X @ result.coef + result.intercept, np.arange(len(X))
    encoding = _encoding(result, table)
    recipes = [encoding.recipes[j] for j in result.support]  # a sparse fit reads only what it uses
    names = [result.feature_names[j] for j in result.support]
    if computed := [name for name, recipe in zip(names, recipes, strict=True) if recipe is None]:
        if (formula := formula or encoding.formula) is None:
            raise InputError(
                f"A formula computed {some(computed, 2)}, and a saved fit keeps no formula "
                "because one can run code; pass `formula` again."
            )
        from milp_score.io.formulas import Formula

        parts = {p.partition("[")[0] for name in result.feature_names for p in name.split(":")}
        dot = [c for c in table.frame.columns if c in parts or c in result.feature_names]
        terms = Formula(formula, table, dot, learnt=encoding.learnt or {}).terms
    else:
        terms = stored_terms(table, recipes, encoding.levels, "The fit")
    rows = complete_rows(table, [v.values for term in terms for v in term], drop_missing)
    has_constant = result.spec.intercept or result.estimator in DIFFERENCED
    covariates = Matrix(table, terms, has_constant, rows).covariates
    if computed:
        made = {covariate.name: covariate for covariate in covariates}
        if not made.keys() >= set(names):
            raise InputError(
                f"`formula` gives the columns {some(made)}, but the fit has {some(names)}; "
                "pass the formula that it was fitted with."
            )
        covariates = [made[name] for name in names]
    index = np.zeros(rows.sum())
    for j, covariate in zip(result.support, covariates, strict=True):
        index += result.coef[j] * covariate.values.astype(float)
    return index + result.intercept, np.flatnonzero(rows)


def _encoding(result: Result, table: Table) -> Encoding:
    """Return the fit's encoding, unless the table is a design matrix already."""
    names = list(result.feature_names)
    present = [name for name in table.frame.columns if name not in table.row_labels]
    if result.encoding is not None and not set(names) <= set(present):
        return result.encoding
    unnamed = result.encoding is None and names == [f"x{j}" for j in range(len(names))]
    if unnamed and set(names).isdisjoint(present):  # the fit was of an array
        _check_width(result, len(names := present))
    return Encoding("", tuple(((name, None),) for name in names), {})


def _check_width(result: Result, width: int) -> None:
    if width != len(result.coef):
        raise InputError(
            f"The data have {width} columns but the fit has {len(result.coef)} "
            f"({some(result.feature_names)}); pass those, one row per observation."
        )
