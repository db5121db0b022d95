"""From a table and the choice of its columns to an `Instance`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from milp_score.errors import InputError
from milp_score.io import columns
from milp_score.io.encoding import Encoding, Factor, product
from milp_score.io.instance import Instance
from milp_score.io.tables import unnamed

_WIDE = 100


@dataclass(frozen=True)
class Choices:
    """The arguments of `read_instance` that choose among a table's columns and rows."""

    target: str | None
    formula: str | None
    columns: tuple[str, ...]
    drop: tuple[str, ...]
    categorical: tuple[str, ...]
    drop_missing: bool

    @classmethod
    def of(cls, **given: Any) -> "Choices":
        """Accept one name, or None, in place of a list of names."""
        for key in ("columns", "drop", "categorical"):
            names = [given[key]] if isinstance(given[key], str) else given[key]
            given[key] = () if names is None else tuple(dict.fromkeys(map(str, names)))
        return cls(**given)


def table_instance(
    frame: pd.DataFrame, choices: Choices, weights: Any, intercept: bool | None
) -> Instance:
    """Build the design matrix, with a formula or with each chosen column as it is."""
    notes = list(frame.attrs.get("notes", ()))
    if frame.shape[1] > _WIDE:
        frame = frame.copy()  # joins the columns into blocks, which pandas then handles at once
    for argument in ("columns", "drop", "categorical"):
        columns.require(frame, getattr(choices, argument), f"`{argument}`")
    if choices.target is not None:
        columns.require(frame, [choices.target], "`target`")
    frame, weights = _with_weights(frame, weights)
    if weights is not None and weights == choices.target:
        raise InputError(f"`weights` names the outcome {weights!r}; choose another column.")
    left_out = {weights, choices.target, *choices.drop, *_row_labels(frame, choices, notes)}
    available = [name for name in frame.columns if name not in left_out]
    if choices.formula is None:
        target = choices.target or _default_target(frame, available, choices, notes)
        used = [*_covariates(available, target, choices), target]
    else:
        from milp_score.io.formulas import ModelFormula

        if choices.columns:
            raise InputError("`formula` and `columns` both choose the covariates; give only one.")
        formula = ModelFormula(choices.formula, frame, available, choices.target)
        used = formula.variables
        if both := [name for name in choices.drop if name in used]:
            raise InputError(f"`formula` uses {both[0]!r}, which `drop` names; take it out of one.")
    frame = frame[list(dict.fromkeys([*used, *[weights] * (weights is not None)]))]
    incomplete = columns.incomplete_rows(frame, allowed=choices.drop_missing)
    if incomplete.any():
        notes.append(f"Dropped {incomplete.sum():,} of {len(frame):,} rows for missing values.")
        frame = columns.without_rows(frame, incomplete)
    if choices.formula is None:
        instance = _plain_instance(frame, used[:-1], target, choices, intercept is not False)
    else:
        instance = formula.instance(frame, choices.categorical, intercept)
    _check_covariates(instance)
    return replace(
        instance,
        weights=None if weights is None else _weights(frame[weights]),
        notes=(*notes, *instance.notes, *_row_number_notes(instance.X)),
    )


def _with_weights(frame: pd.DataFrame, weights: Any) -> tuple[pd.DataFrame, str | None]:
    """Return the frame and the name of its column of weights, so that they lose the same rows."""
    if weights is None:
        return frame, None
    if isinstance(weights, str):
        columns.require(frame, [weights], "`weights`")
        return frame, weights
    if np.shape(weights) != (len(frame),):
        raise InputError(
            f"`weights` has shape {np.shape(weights)} but the data have {len(frame)} rows; give "
            "one weight per row, or a column's name."
        )
    return frame.assign(**{"(weights)": np.asarray(weights)}), "(weights)"


def _weights(column: pd.Series) -> Any:
    values = columns.numbers(column).to_numpy()
    if (values < 0).any():
        raise InputError(f"{columns.cell(column, values < 0)}; give nonnegative weights.")
    return values


def _row_labels(frame: pd.DataFrame, choices: Choices, notes: list[str]) -> list[str]:
    """R and pandas write row labels as a first column without a name."""
    first = unnamed(0)
    if first not in frame.columns or first in choices.drop:
        return []
    if not choices.columns and choices.formula is None:
        notes.append("The first column has no name and labels the rows, so it is left out.")
    return [first]


def _default_target(
    frame: pd.DataFrame, available: list[str], choices: Choices, notes: list[str]
) -> str:
    candidates = [name for name in available if name not in choices.columns]
    named = [name for name in candidates if name.casefold() == "y"]
    if len(named) == 1:
        return named[0]
    if candidates and _is_binary(frame[candidates[-1]]):
        notes.append(f"No outcome was named, so it is the last column, {candidates[-1]!r}.")
        return candidates[-1]
    binary = [repr(name) for name in candidates if _is_binary(frame[name])]
    hint = f"two values are in {columns.listed(binary)}" if binary else "none has two values"
    raise InputError(f"Name the outcome's column with `target`; {hint}.")


def _is_binary(column: pd.Series) -> bool:
    try:
        columns.outcome(column.dropna())
    except ValueError:
        return False
    return True


def _covariates(available: list[str], target: str, choices: Choices) -> list[str]:
    if target in choices.columns:
        raise InputError(f"`columns` names the outcome {target!r}; take it out.")
    chosen = choices.columns or available
    return [name for name in chosen if name != target and name not in choices.drop]


def _plain_instance(
    frame: pd.DataFrame, covariates: list[str], target: str, choices: Choices, intercept: bool
) -> Instance:
    y, positive = columns.outcome(frame[target])
    declared = set(choices.categorical)
    ready = columns.plain_numbers(frame) - declared
    table = {
        name: frame[name] if name in ready else columns.covariate(frame[name], name in declared)
        for name in covariates
    }
    recipes: list[tuple[str, Factor]] = []
    levels, terms, notes = {}, {}, []
    spans_constant = intercept
    for name, column in table.items():
        if not isinstance(column.dtype, pd.CategoricalDtype):
            recipes.append((name, Factor(name)))
            continue
        levels[name] = tuple(column.cat.categories)
        # As in R: without an intercept, the first categorical keeps its reference level.
        mark, kept = ("T.", levels[name][1:]) if spans_constant else ("", levels[name])
        spans_constant = True
        terms[name] = tuple(f"{name}[{mark}{level}]" for level in kept)
        recipes += zip(terms[name], (Factor(name, level) for level in kept), strict=True)
        if not kept:
            notes.append(f"Column {name!r} is always {levels[name][0]!r}, so it is left out.")
    names = tuple(name for name, _ in recipes)
    values = {j: product([factor], table) for j, (_, factor) in enumerate(recipes)}
    return Instance(
        pd.DataFrame(values, index=frame.index, copy=False).set_axis(names, axis=1),
        y,
        names,
        intercept=intercept,
        positive=positive,
        terms=terms,
        encoding=Encoding(target, tuple((factor,) for _, factor in recipes), levels),
        notes=tuple(notes),
    )


def _check_covariates(instance: Instance) -> None:
    if not instance.feature_names:
        raise InputError(
            "There is no covariate besides the outcome; add one, or check the file's `delimiter`."
        )


def _row_number_notes(X: pd.DataFrame) -> list[str]:
    if len(X) < 10:
        return []
    steps = np.diff(X.iloc[:10].to_numpy(dtype=float), axis=0)
    suspects = np.flatnonzero((steps == 1).mean(axis=0) > 0.5)  # dropped rows leave gaps
    return [
        f"Column {X.columns[j]!r} rises from row to row like an ID, and is used as a covariate."
        for j in suspects
        if X.iloc[:, j].is_monotonic_increasing and X.iloc[:, j].is_unique
    ]
