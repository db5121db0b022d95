"""Validate the data of a binary choice model, and reduce them to signed rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from milp_score.base import Array, Booleans, Floats, InputError, some
from milp_score.model.decimals import typed_design, typed_values, whole_counts
from milp_score.model.outcomes import default_positive, in_order, quantile_factors
from milp_score.model.problem import MAX_COLUMNS, MAX_ENTRIES, MAX_ROWS, Origin, Problem
from milp_score.model.reduction import DIFFERENCED
from milp_score.model.specification import MAX_MAGNITUDE, specify

_SINGLE = re.compile(r"[Ff]loat32|^float\[pyarrow")  # as NumPy, pandas, polars and Arrow spell it
_NO_PARENTS = (
    "`hierarchy` is True, but no column is named like an interaction or a power of others, "
    "such as 'a:b'; pass a dict from each such column to its parents, such as {2: [0, 1]}."
)


def make_problem(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    positive: Any = None,
    feature_names: Sequence[str] | None = None,
    origin: Origin | None = None,
    **model: Any,
) -> Problem:
    """Validate the arguments of `solve` that define an instance; `model` goes to `specify`."""
    check_same_index(X=X, y=y, weights=weights)
    stored, single_precision, names = design_matrix(X, feature_names)
    origin = origin or Origin()
    if origin.reduction is None:
        signs, labels = outcome_signs(y, len(stored), positive)
    else:
        signs, labels = y, origin.labels
    weights = row_weights(weights, len(stored))
    counts, unit = whole_counts(weights)
    # Differences were taken of the typed values, and only chance would make them look like float32.
    is_typed = origin.reduction is not None and origin.reduction.estimator in DIFFERENCED
    typed = stored if is_typed else typed_design(stored, single_precision, counts)
    spec = specify(names, **model)
    origin = replace(origin, labels=labels)
    if model.get("hierarchy") is True and not spec.hierarchy and spec.sparsity is not None:
        if origin.encoding is None:
            raise InputError(_NO_PARENTS)
        origin = replace(origin, notes=(*origin.notes, _NO_PARENTS))
    if origin.table is None and (indexed := [given for given in (X, y) if hasattr(given, "iloc")]):
        origin = replace(origin, table=indexed[0].index.to_frame().iloc[:, :0])
    return Problem(typed, stored, signs, weights, counts, unit, spec, origin)


def check_same_index(**given: Any) -> None:
    """Refuse pandas objects whose rows would pair differently by position and by index."""
    indexes = [(name, value.index) for name, value in given.items() if hasattr(value, "iloc")]
    for (first, ours), (name, theirs) in pairwise(indexes):
        if len(ours) == len(theirs) and not ours.equals(theirs):
            raise InputError(
                f"`{first}` and `{name}` have different indexes; pass {name}.loc[{first}.index] to "
                f"pair the rows by label, or {name}.to_numpy() to pair them by position."
            )


def design_matrix(
    X: Any, feature_names: Sequence[str] | None = None
) -> tuple[Floats, Booleans, tuple[str, ...]]:
    """Return an array or data frame as float64, which columns were float32, and their names."""
    _check_size(getattr(X, "shape", ()))
    if hasattr(X, "toarray"):
        X = X.toarray()
    is_frame = hasattr(X, "columns") and hasattr(X, "dtypes")
    if is_frame and feature_names is None:
        feature_names = [str(name) for name in X.columns]
    matrix = _numbers(X, "X")
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(
            f"`X` has shape {matrix.shape}; pass one row per observation and one column per "
            "covariate, with at least one of each."
        )
    _check_size(matrix.shape)
    names = _column_names(feature_names, matrix.shape[1])
    if not max(-matrix.min(), matrix.max()) <= MAX_MAGNITUDE:  # also true with a NaN
        row, column = np.argwhere(~(np.abs(matrix) <= MAX_MAGNITUDE))[0]
        raise InputError(
            f"`X` has {matrix[row, column]} in row {row} (counting from 0), column "
            f"{names[column]!r}; drop the row or give a finite value below {MAX_MAGNITUDE:g}."
        )
    dtypes = X.dtypes if is_frame else [getattr(X, "dtype", None)]
    single = np.array([_is_single(dtype) for dtype in dtypes])
    return np.ascontiguousarray(matrix), np.broadcast_to(single, len(names)), names


@cache
def _is_single(dtype: Any) -> bool:
    return bool(_SINGLE.search(str(dtype)))


def outcome_signs(y: Any, rows: int, positive: Any = None) -> tuple[Floats, tuple[Any, Any]]:
    """Code two labels as -1 and +1. The one that is +1 is `positive`, or else the default."""
    outcome = _one_per_row(y, "y", rows)
    if outcome.dtype.kind in "fO":
        missing = _missing(outcome)
        if missing.any():
            row = int(np.argmax(missing))
            raise InputError(f"`y` is {outcome[row]} in row {row} (counting from 0); drop the row.")
    try:
        labels = np.unique(outcome).tolist()
    except TypeError:
        raise InputError("`y` mixes text with numbers; code both outcomes the same way.") from None
    if len(labels) == 1:
        raise InputError(f"`y` has one class only ({labels[0]!r}); add rows of the other outcome.")
    if len(labels) > 2:
        shown = some(map(repr, labels), 5)
        raise InputError(f"`y` has {len(labels)} classes ({shown}); recode it to two.")
    if positive is not None and positive not in labels:
        raise InputError(f"`positive` is {positive!r}; choose {labels[0]!r} or {labels[1]!r}.")
    if positive is None:
        positive = default_positive(in_order(labels, y))
    if positive == labels[0]:
        labels.reverse()
    return np.where(outcome == labels[1], 1.0, -1.0), (labels[0], labels[1])


def _missing(outcome: Array) -> Booleans:
    if outcome.dtype.kind == "f":
        return ~np.isfinite(outcome)
    import pandas as pd  # slow to import, and only object arrays need it

    return pd.isna(outcome)


def _check_size(shape: tuple[int, ...]) -> None:
    rows, columns = (*shape, 1, 1)[:2]
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_ENTRIES:
        raise InputError(
            f"`X` is {rows:,} by {columns:,}, and the limits are {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_ENTRIES:,} entries; use a subset."
        )


def _numbers(values: Any, argument: str) -> Floats:
    if np.ma.is_masked(values):
        raise InputError(f"`{argument}` has masked entries; drop those rows.")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"`{argument}` is not a full table of real numbers ({error}); "
            "drop missing values and code text as numbers."
        ) from None


def _one_per_row(values: Any, argument: str, rows: int) -> Array:
    if np.ma.is_masked(values):
        raise InputError(f"`{argument}` has masked entries; drop those rows.")
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"`{argument}` is ragged; give one value per row.") from None
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"`{argument}` has shape {array.shape} but `X` has {rows} rows; give one value per row."
        )
    return array.reshape(rows)


def row_weights(weights: Any, rows: int) -> Floats:
    """Return validated weights, which are all 1 if none are given."""
    if weights is None:
        return np.ones(rows)
    given = _one_per_row(weights, "weights", rows)
    values = _numbers(given, "weights")
    bad = ~((values >= 0) & (values <= MAX_MAGNITUDE))
    if bad.any():
        row = int(np.argmax(bad))
        raise InputError(
            f"`weights` is {values[row]} in row {row} (counting from 0); "
            "give finite, nonnegative weights."
        )
    if not values.any():
        raise InputError("`weights` are all zero; give some rows a positive weight.")
    return typed_values(values[:, None], np.array([given.dtype == np.float32]))[:, 0].copy()


def quantile_weights(y: Any, quantile: float, weights: Any = None, positive: Any = None) -> Floats:
    """Return the weights of Manski's estimator when this quantile of the latent error is zero."""
    signs, _ = outcome_signs(y, (*np.shape(y), 0)[0], positive)
    return row_weights(weights, len(signs)) * quantile_factors(signs, quantile)


def _column_names(given: Sequence[str] | None, columns: int) -> tuple[str, ...]:
    if given is None:
        return tuple(f"x{j}" for j in range(columns))
    names = tuple(map(str, given))
    if len(names) != columns:
        raise InputError(
            f"There are {len(names)} `feature_names` for {columns} columns; give one per column."
        )
    if len(set(names)) < columns:
        distinct, times = np.unique(names, return_counts=True)
        raise InputError(f"Two columns are named {str(distinct[times > 1][0])!r}; rename one.")
    return names
