"""Rebuild a fit's covariates from new data."""

from typing import Any

import numpy as np

from milp_score.base import Floats, InputError, Integers, some
from milp_score.io.encoding import Encoding, Factor
from milp_score.io.loading import read_data
from milp_score.io.matrix import Matrix, Term, complete_rows, stored_terms
from milp_score.io.table import Table
from milp_score.model import Result, design_matrix


def index_values(
    result: Result, data: Any, formula: str | None, drop_missing: bool | None = None, **layout: Any
) -> tuple[Floats, Integers]:
    """Return `X @ coef + intercept` for an array, a frame or a file, and the rows that it is of."""
    if not isinstance(data, np.ndarray | list | tuple) and not hasattr(data, "toarray"):
        data = read_data(data, **layout)
    if isinstance(data, Table):
        return _table_index(result, data, formula, drop_missing)
    X, _, _ = design_matrix(data["X"] if isinstance(data, dict) else data)
    _check_width(result, X.shape[1])
    return X @ result.coef + result.intercept, np.arange(len(X))


def _table_index(
    result: Result, table: Table, formula: str | None, drop_missing: bool | None
) -> tuple[Floats, Integers]:
    encoding = _encoding(result, table)
    recipes = [encoding.recipes[j] for j in result.support]  # a sparse fit reads only what it uses
    names = [result.feature_names[j] for j in result.support]
    if computed := [name for name, recipe in zip(names, recipes, strict=True) if recipe is None]:
        terms = _formula_terms(result, encoding, table, formula, computed)
    else:
        terms = stored_terms(table, recipes, encoding.levels, "The fit")
    rows = complete_rows(table, [v.values for term in terms for v in term], drop_missing)
    covariates = Matrix(table, terms, result.spec.intercept, rows).covariates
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
    return Encoding("", tuple((Factor(name),) for name in names), {})


def _formula_terms(
    result: Result, encoding: Encoding, table: Table, formula: str | None, computed: list[str]
) -> list[Term]:
    if (formula := formula or encoding.formula) is None:
        raise InputError(
            f"A formula computed {some(computed, 2)}, and a saved fit keeps no formula "
            "because one can run code; pass `formula` again."
        )
    from milp_score.io.formulas import Formula

    parts = {part.partition("[")[0] for name in result.feature_names for part in name.split(":")}
    dot = [name for name in table.frame.columns if name in parts or name in result.feature_names]
    return Formula(formula, table, dot, learnt=encoding.learnt or {}).terms


def _check_width(result: Result, width: int) -> None:
    if width != len(result.coef):
        raise InputError(
            f"The data have {width} columns but the fit has {len(result.coef)} "
            f"({some(result.feature_names)}); pass those, one row per observation."
        )
