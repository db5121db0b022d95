"""One column of a table as numbers, as categories or as an outcome, or why it is none of them."""

import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Array, Floats, InputError, some
from milp_score.model import default_positive, typed_values

MAX_LEVELS = 50  # of a column that the user did not call categorical
MAX_DECLARED_LEVELS = 1000
_LOOKS_NUMERIC = re.compile(
    r"[-+\u2212($€£\s]*[.,]?\d[\d\s.,'\u2019]*(e[-+]?\d+)?[-%)$€£\s]*", re.I
)


def inferred(column: pd.Series) -> pd.Series:
    """Give numbers, truth values and dates one type however they are stored; blanks are missing."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return column
    if isinstance(dtype, pd.SparseDtype):
        return inferred(column.sparse.to_dense())
    if isinstance(dtype, pd.CategoricalDtype):
        blanks = [level for level in dtype.categories if not str(level).strip()]
        return column.cat.remove_categories(blanks) if blanks else column
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        return column.astype("boolean")
    if dtype.kind in "iuf":
        return column.astype(float if dtype.kind != "f" and column.hasnans else dtype.numpy_dtype)
    if kind != "string" and all(isinstance(value, Real | Decimal) for value in column.dropna()):
        return column.astype(object).where(column.notna(), np.nan).astype(float)
    if kind in ("date", "datetime"):
        return pd.to_datetime(column, utc=True, errors="coerce").dt.tz_localize(None)
    return column.mask(column.astype(str).str.strip() == "")


def covariate(column: pd.Series, declared: bool) -> pd.Series:
    """Return a complete column as numbers or, if text, labelled or `declared` so, as categories."""
    if not declared and column.dtype.kind in "biuf":
        return numbers(column)
    if not declared and column.dtype.kind in "cmM":
        kind = "complex numbers" if column.dtype.kind == "c" else "dates or times"
        raise InputError(f"Column {column.name!r} holds {kind}; leave it out, or recode it.")
    coded = categories(column)
    levels = coded.cat.categories
    most, remedy = MAX_DECLARED_LEVELS, f"merge them into at most {MAX_DECLARED_LEVELS:,}"
    if not declared:
        _refuse_numbers_as_text(column, coded)
        most = min(MAX_LEVELS, len(column) // 2 + 2)
        remedy = "leave it out, or name it in `categorical` to get a dummy for each"
    if len(levels) > most:
        raise InputError(
            f"Column {column.name!r} has {len(levels):,} different values in {len(column):,} rows "
            f"({some(map(repr, levels[:2]))}, ...), like an ID, a date or free text; {remedy}."
        )
    twins = levels[levels.str.casefold().duplicated(keep=False)]
    if len(twins) and not declared:
        raise InputError(
            f"Column {column.name!r} has values that differ only in case "
            f"({some(map(repr, sorted(twins, key=str.casefold)), 2)}); spell them one way, or "
            "name it in `categorical` if they are different."
        )
    return coded


def numbers(column: pd.Series) -> pd.Series:
    """Return a complete column as finite numbers of a plain NumPy type; float32 stays float32."""
    if column.dtype.kind not in "biuf":
        raise InputError(f"{_non_number(column)}; give plain numbers, or their `decimal` mark.")
    if column.dtype.kind == "f" and not (finite := np.isfinite(column.to_numpy())).all():
        raise InputError(f"{cell(column, ~finite)}; give a finite value, or drop the row.")
    return column.astype(bool) if column.dtype.kind == "b" else column


def as_typed(column: pd.Series) -> Floats:
    """Return numbers as float64 with float32 decimals recovered, which products would spoil."""
    values, single = column.to_numpy(dtype=float), np.array([column.dtype == np.float32])
    if column.hasnans:  # zero is exact in any precision
        return np.where(np.isnan(values), np.nan, as_typed(column.fillna(0)))
    return typed_values(values[:, None], single)[:, 0] if column.dtype.kind == "f" else values


def categories(column: pd.Series) -> pd.Series:
    """Return a column as categories of text, in the order of its labels or else of its values."""
    is_coded = isinstance(column.dtype, pd.CategoricalDtype)
    if is_coded and column.head(10_000).nunique() == len(
        column.cat.categories
    ):  # its codes will do
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        try:
            codes, values = pd.factorize(column, sort=True)
        except TypeError:
            raise InputError(
                f"Column {column.name!r} holds lists or a mix of types; leave it out, or recode it."
            ) from None
    spelled = [level_text(value) for value in np.asarray(values)]
    levels = list(dict.fromkeys(spelled))
    if not is_coded and pd.api.types.is_string_dtype(values):
        levels.sort(key=str.casefold)
    if levels != spelled:
        codes = pd.Index(levels).get_indexer(spelled)[codes]
    recoded = pd.Categorical.from_codes(codes, levels, validate=False)
    return pd.Series(recoded, index=column.index, name=column.name)


def level_text(value: Any) -> str:
    """Spell a category the same in every format: 2.0 is "2", and padding does not count."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip())  # é has two spellings in Unicode


def outcome(column: pd.Series, dropped: int = 0) -> tuple[Array, Any]:
    """Return a complete column's two labels per row, and the label that is positive by default."""
    if column.dtype.kind in "biuf":
        values = numbers(column).to_numpy()
        codes, labels = pd.factorize(values, sort=True)
        if labels.dtype.kind == "f" and (labels == np.rint(labels)).all() and len(labels) == 2:
            labels = np.array([int(label) for label in labels])
    else:
        coded = categories(column).cat
        codes, labels = coded.codes.to_numpy(), np.array(list(coded.categories), dtype=str)
        merged, distinct = pd.factorize(coded.categories.str.casefold())  # "Yes" is "yes"
        if len(distinct) < len(labels):
            codes, labels = merged[codes], labels[np.unique(merged, return_index=True)[1]]
    start, classes = f"The outcome {column.name!r} has", some(map(repr, labels.tolist()))
    if len(labels) == 1:
        cause = f" once the {dropped:,} incomplete rows are dropped" * bool(dropped)
        remedy = "leave out the columns that are missing for" if dropped else "add rows of"
        raise InputError(f"{start} one class only ({classes}){cause}; {remedy} the other class.")
    if len(labels) != 2:
        rarest = int(np.argmin(np.bincount(codes)))
        row = column.index[np.argmax(codes == rarest)]
        raise InputError(
            f"{start} {len(labels):,} classes ({classes}), with {labels.item(rarest)!r} first in "
            f"row {row}; recode it to two, or choose another `target`."
        )
    return labels.take(codes), default_positive(labels.tolist())


def cell(column: pd.Series, where: Any) -> str:
    """Begin a message about the first of the marked cells."""
    row = int(np.argmax(where))
    value = column.iloc[row : row + 1].tolist()[0]
    return f"Column {column.name!r} has {value!r:.60} in row {column.index[row]}"


def _refuse_numbers_as_text(column: pd.Series, coded: pd.Series) -> None:
    """One stray mark makes text of a column of numbers, which must not then become dummies."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_number = np.array([isinstance(value, Real) for value in column.cat.categories])
        # Labels may cover only some values, such as 99 for "refused" or 8 for "8 or more".
        if is_number.any() and 0 < is_number[column.cat.codes].mean() < 1:
            raise InputError(
                f"{_non_number(column)} among unlabelled numbers; recode it, write "
                f"I({column.name}) in `formula` to use its codes, or name it in `categorical`."
            )
        return
    numeric = np.array([bool(_LOOKS_NUMERIC.fullmatch(level)) for level in coded.cat.categories])
    if numeric[coded.cat.codes].mean() >= 0.5 or 2 * numeric.sum() > len(numeric):
        raise InputError(
            f"{_non_number(column)}, so it reads as text; give plain numbers, name the "
            "`decimal` and `thousands` marks, or name the column in `categorical`."
        )


def _non_number(column: pd.Series) -> str:
    """Point at a word if there is one, and else at a number written in another way."""
    text = column.astype(str)
    words = ~text.map(_LOOKS_NUMERIC.fullmatch).astype(bool)
    marked = pd.to_numeric(text, errors="coerce").isna()
    pointed = text.str.contains(".", regex=False)  # in a file of decimal commas
    return cell(column, next((rows for rows in (words, marked) if rows.any()), pointed))
