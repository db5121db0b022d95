"""The columns that play a part in a reduction, on the rows that a table's model keeps."""

from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import CANCELLING_NUDGE, Floats, InputError, Integers
from milp_score.io import Instance, as_typed, cell, numbers, per_row, without_blanks
from milp_score.model import outcome_signs, row_weights


def column_of(table: Instance, given: Any, argument: str) -> pd.Series:
    """Return the values that a column's name, or one value per row of the data, stands for."""
    values = per_row(table.origin.source, given, argument)
    return values if table.origin.rows is None else values.iloc[table.origin.rows]


def numbers_of(table: Instance, given: Any, argument: str) -> Floats:
    """Like `column_of`, for finite numbers."""
    return as_typed(numbers(column_of(table, given, argument)))


def groups_of(table: Instance, given: Any, argument: str) -> tuple[Integers, Any]:
    """Number the groups that some labels tell apart, and return the label of each."""
    source, rows = table.origin.source, table.origin.rows
    if isinstance(given, str):
        labels, kept = source.labels(given, f"`{argument}`"), np.zeros(len(source.frame), bool)
        kept[slice(None) if rows is None else rows] = True
        source.check_codes(labels := labels if rows is None else labels[kept], kept)
    else:
        labels = without_blanks(column_of(table, given, argument))
    try:
        codes, distinct = pd.factorize(labels.array)
    except TypeError as error:
        raise InputError(f"`{argument}` holds no labels ({error}); give numbers or text.") from None
    if (codes < 0).any():
        raise InputError(f"{cell(labels, codes < 0)}; give each row a label in `{argument}`.")
    return codes.astype(np.int64), np.asarray(distinct, object)


def weights_of(table: Instance, groups: Integers, unit: str) -> Floats:
    """Return the weight of each group, which all its rows must share."""
    weights, shared = row_weights(table.weights, len(groups)), np.zeros(groups.max() + 1)
    shared[groups] = weights
    if (differs := shared[groups] != weights).any():
        raise InputError(
            f"`weights` differ within the {unit} of row {table.X.index[np.argmax(differs)]}; give "
            f"all rows of a {unit} the same weight."
        )
    return shared


def levels_of(table: Instance) -> Integers:
    """Number the outcomes in their order. Those that differ only by rounding are tied."""
    if table.positive is not None:
        return (outcome_signs(table.y, len(table.y), table.positive)[0] > 0).astype(np.int64)
    distinct, places = np.unique(table.y, return_inverse=True)
    is_whole = distinct == np.rint(distinct)
    rises = np.diff(distinct) > CANCELLING_NUDGE * np.abs(distinct[1:])
    return np.cumsum(np.append(0, rises | (is_whole[1:] & is_whole[:-1])))[places]


def first_repeat(groups: Integers, members: Integers) -> int | None:
    """Return the first row that has the group and the member of an earlier one."""
    repeats = pd.Index(groups * (int(members.max()) + 1) + members).duplicated()
    return int(np.argmax(repeats)) if repeats.any() else None
