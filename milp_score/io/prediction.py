"""Rebuild a fit's covariates from new data."""

from typing import Any

import numpy as np
import pandas as pd

from milp_score.arrays import Floats
from milp_score.errors import InputError
from milp_score.io import columns
from milp_score.io.encoding import Encoding, Factor, product
from milp_score.io.loading import read_data
from milp_score.problem import design_matrix
from milp_score.result import Result


def index_values(result: Result, data: Any, formula: str | None = None) -> Floats:
    """Return `X @ coef + intercept` for an array, a data frame or a file."""
    if not isinstance(data, np.ndarray | list | tuple) and not hasattr(data, "toarray"):
        data = read_data(data)
    if isinstance(data, dict):
        data = data["X"]
    names = list(result.feature_names)
    if isinstance(data, pd.DataFrame) and not _by_position(result, data):
        return _table_index(result, data, formula)
    X, _, _ = design_matrix(data)
    if X.shape[1] != len(names):
        raise InputError(
            f"The data have {X.shape[1]} columns but the fit has {len(names)} "
            f"({columns.listed(names)}); pass those, one row per observation."
        )
    return X @ result.coef + result.intercept


def needed_columns(result: Result, frame: pd.DataFrame, formula: str | None) -> list[str]:
    """Return the columns that a prediction reads; a sparse fit reads only those it selected."""
    if _by_position(result, frame):
        return list(frame.columns)
    recipes = _recipes(result)
    if None in recipes.values():
        return _model_formula(result, frame, formula).covariates
    needed = list(dict.fromkeys(f.column for recipe in recipes.values() for f in recipe or ()))
    columns.require(frame, needed, "The fit")
    return needed


def _by_position(result: Result, frame: pd.DataFrame) -> bool:
    """Say whether the fit was of an unnamed array, and the table has none of its names."""
    names = list(result.feature_names)
    unnamed = result.encoding is None and names == [f"x{j}" for j in range(len(names))]
    return unnamed and frame.columns.intersection(names).empty


def _table_index(result: Result, frame: pd.DataFrame, formula: str | None) -> Floats:
    columns.incomplete_rows(frame[needed_columns(result, frame, formula)], allowed=False)
    recipes, encoding = _recipes(result), result.encoding or Encoding("", (), {})
    if None in recipes.values():
        for name in encoding.levels.keys() & set(frame.columns):
            _known_categories(frame[name], encoding)
        X = _model_formula(result, frame, formula).covariates_as_fitted(
            frame, encoding, result.feature_names, result.spec.intercept
        )
        return X.to_numpy(dtype=float) @ result.coef + result.intercept
    factors = {factor for recipe in recipes.values() for factor in recipe or ()}
    numeric = {f.column: columns.numbers(frame[f.column]) for f in factors if f.level is None}
    labelled = {factor.column for factor in factors if factor.level is not None}
    coded = {name: _known_categories(frame[name], encoding) for name in sorted(labelled)}
    index = np.zeros(len(frame))
    for j, recipe in recipes.items():
        table = {f.column: (numeric if f.level is None else coded)[f.column] for f in recipe or ()}
        index += result.coef[j] * product(recipe or (), table).astype(float)
    return index + result.intercept


def _recipes(result: Result) -> dict[int, tuple[Factor, ...] | None]:
    if result.encoding is None:
        return {j: (Factor(result.feature_names[j]),) for j in result.support.tolist()}
    return {j: result.encoding.recipes[j] for j in result.support.tolist()}


def _known_categories(column: pd.Series, encoding: Encoding) -> pd.Series:
    coded, levels = columns.categories(column), encoding.levels[str(column.name)]
    if (unknown := ~coded.isin(levels)).any():
        raise InputError(
            f"{columns.cell(column, unknown)}, a category that the fit never saw; recode it as "
            f"one of {columns.listed(map(repr, levels))}, or drop the row."
        )
    return coded


def _model_formula(result: Result, frame: pd.DataFrame, formula: str | None) -> Any:
    assert result.encoding is not None
    formula = formula or result.encoding.formula
    if formula is None:
        computed = [result.feature_names[j] for j, r in _recipes(result).items() if r is None]
        raise InputError(
            f"A formula computed {columns.listed(computed, 2)}, and a saved fit keeps no formula "
            "because one can run code; pass `formula` again."
        )
    from milp_score.io.formulas import ModelFormula

    others = [name for name in frame.columns if name != result.encoding.target]
    fitted = [name for name in others if any(name in term for term in result.feature_names)]
    return ModelFormula(formula, frame, fitted)
